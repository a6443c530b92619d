//! Interval arithmetic on floats. Rounding never reverses an order, so the bounds are computed as
//! the values are.
//!
//! As in FXC, a range says nothing of NaN: an operation that may give one has the range of its
//! other results.

use std::f32::consts::{FRAC_PI_2, PI, TAU};

use hlslc_common::arithmetic::Alu;

/// Up to this angle, a device's sine and cosine are within [`WAVE_ERROR`] of the true ones.
const LARGEST_ANGLE: f32 = 100.0;
const WAVE_ERROR: f32 = 0.001;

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

    fn has_one_sign(self) -> bool {
        self.low.is_sign_negative() == self.high.is_sign_negative()
    }

    /// The range of a sine or a cosine, which has a crest at `crest`.
    fn wave(self, op: Alu, crest: f32) -> Self {
        if self.low.abs().max(self.high.abs()) > LARGEST_ANGLE {
            return Self::SIGNED_UNIT;
        }
        // Between a crest and a trough it only rises or only falls.
        let passes = |angle: f32| ((self.high - angle) / TAU).floor() >= (self.low - angle) / TAU;
        let ends = self.through(op);
        let low = if passes(crest + PI) { -1.0 } else { ends.low };
        let high = if passes(crest) { 1.0 } else { ends.high };
        Self::between((low - WAVE_ERROR).max(-1.0), (high + WAVE_ERROR).min(1.0))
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
            Rcp if a.has_one_sign() => a.through(op),
            FAbs if a.has_zero() => Self::between(0.0, a.through(op).high),
            FAbs => a.through(op),
            Frac if a.low.is_finite() && a.low.floor() == a.high.floor() => a.through(op),
            Frac => Self::between(0.0, 1f32.next_down()),
            Sin => a.wave(op, FRAC_PI_2),
            Cos => a.wave(op, 0.0),
            FAdd => Self::between(a.low + b.low, a.high + b.high),
            // An infinite bound stands for large numbers, whose product with zero is zero.
            FMul => a.corners(b, |a, b| {
                if a == 0.0 || b == 0.0 {
                    a.signum() * b.signum() * 0.0
                } else {
                    a * b
                }
            }),
            // An infinite bound stands for large numbers, and a zero for small ones too.
            FDiv if b.has_one_sign() => a.corners(b, |a, b| match a / b {
                quotient if quotient.is_nan() => a * b.signum(),
                quotient => quotient,
            }),
            FMin => Self::between(a.low.min(b.low), a.high.min(b.high)),
            FMax => Self::between(a.low.max(b.low), a.high.max(b.high)),
            _ => Self::ANY,
        }
    }
}
