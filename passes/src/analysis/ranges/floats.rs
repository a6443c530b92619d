//! Interval arithmetic on floats. Rounding never reverses an order, so the bounds are computed as
//! the values are.
//!
//! As in FXC, a range says nothing of NaN: an operation that may give one has the range of its
//! other results.

use hlslc_common::arithmetic::Alu;

/// The numbers from `low` to `high`, where -0 is below +0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FloatRange {
    pub low: f32,
    pub high: f32,
}

impl FloatRange {
    pub(super) const ANY: Self = Self {
        low: f32::NEG_INFINITY,
        high: f32::INFINITY,
    };
    pub(super) const UNIT: Self = Self {
        low: 0.0,
        high: 1.0,
    };
    pub(super) const SIGNED_UNIT: Self = Self {
        low: -1.0,
        high: 1.0,
    };

    /// The range between two numbers in either order.
    pub(super) fn between(a: f32, b: f32) -> Self {
        if a.is_nan() || b.is_nan() {
            return Self::ANY;
        }
        Self {
            low: std::cmp::min_by(a, b, f32::total_cmp),
            high: std::cmp::max_by(a, b, f32::total_cmp),
        }
    }

    pub(super) fn or(self, other: Self) -> Self {
        Self {
            low: Self::between(self.low, other.low).low,
            high: Self::between(self.high, other.high).high,
        }
    }

    /// The range of an operation that only rises or only falls.
    fn through(self, op: Alu) -> Self {
        let at = |value: f32| f32::from_bits(op.evaluate(&[value.to_bits()]));
        Self::between(at(self.low), at(self.high))
    }

    /// The same for one that only rises or only falls with each of two operands.
    fn corners(self, other: Self, op: fn(f32, f32) -> f32) -> Self {
        let row = |a: f32| Self::between(op(a, other.low), op(a, other.high));
        row(self.low).or(row(self.high))
    }

    fn has_zero(self) -> bool {
        self.low <= 0.0 && self.high >= 0.0
    }

    /// The range of a number's product with itself, which is never negative.
    pub(super) fn squared(self) -> Self {
        let magnitude = Self::apply(Alu::FAbs, self, self);
        Self::apply(Alu::FMul, magnitude, magnitude)
    }

    /// The result of an operation that takes and gives floats. `b` is ignored if it has one
    /// operand.
    pub(super) fn apply(op: Alu, a: Self, b: Self) -> Self {
        use Alu::*;
        match op {
            FNeg | Saturate | Exp2 | Floor | Ceil | Trunc | RoundEven => a.through(op),
            Sqrt | Rsq | Log2 => {
                Self::between(if a.low > 0.0 { a.low } else { 0.0 }, a.high.max(0.0)).through(op)
            }
            Rcp if !a.has_zero() => a.through(op),
            FAbs if a.has_zero() => Self::between(0.0, a.through(op).high),
            FAbs => a.through(op),
            Frac => Self::between(0.0, 1f32.next_down()),
            Sin | Cos => Self::SIGNED_UNIT,
            FAdd => Self::between(a.low + b.low, a.high + b.high),
            // An infinite bound stands for large numbers, whose product with zero is zero.
            FMul => a.corners(b, |a, b| {
                if a == 0.0 || b == 0.0 {
                    a.signum() * b.signum() * 0.0
                } else {
                    a * b
                }
            }),
            FDiv if !b.has_zero() => a.corners(b, |a, b| a / b),
            FMin => Self::between(a.low.min(b.low), a.high.min(b.high)),
            FMax => Self::between(a.low.max(b.low), a.high.max(b.high)),
            _ => Self::ANY,
        }
    }
}
