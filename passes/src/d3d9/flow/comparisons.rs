//! Finds the comparison behind a float of 0 or 1, by undoing the forms of `floats/logic.rs`.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{Function, Op, Value};

use crate::d3d9::operands::{number, operands};

/// A comparison of two floats.
#[derive(Clone, Copy)]
pub(super) struct Comparison {
    /// One of the four that an `if` can make.
    pub op: LegacyOp,
    pub sides: [Side; 2],
    /// The float was itself the condition, or its inverse: no instruction compared it.
    pub is_direct: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Side {
    Value(Value),
    Number(f32),
}

const ZERO: Side = Side::Number(0.0);

impl Side {
    fn of(function: &Function, value: Value) -> Self {
        number(function, value).map_or(Self::Value(value), Self::Number)
    }
}

impl Comparison {
    /// The comparison that holds where `indicator` is 1.
    pub fn behind(function: &Function, indicator: Value) -> Self {
        use LegacyOp::{AtLeast, Less};
        let numbers = |values: [Value; 2]| values.map(|value| number(function, value));
        let found = match (function.op(indicator), function.args(indicator.inst())) {
            (Op::Alu(Alu::Slt), &[a, b]) => Some(Self::of_sides(function, Less, a, b)),
            (Op::Alu(Alu::Sge), &[a, b]) => Some(Self::of_sides(function, AtLeast, a, b)),
            (Op::Alu(Alu::Cmp), &[tested, at_least, less]) => match numbers([at_least, less]) {
                [Some(1.0), Some(0.0)] => Some(Self::of_sign(function, AtLeast, tested)),
                [Some(0.0), Some(1.0)] => Some(Self::of_sign(function, Less, tested)),
                _ => None,
            },
            // `1 - x` is the inverse of `x`.
            (Op::Alu(Alu::FAdd), &[negative, one]) if number(function, one) == Some(1.0) => {
                negated(function, negative).map(|inner| Self::behind(function, inner).inverted())
            }
            _ => None,
        };
        found.unwrap_or(Self {
            op: LegacyOp::Unequal,
            sides: [Side::Value(indicator), ZERO],
            is_direct: true,
        })
    }

    fn computed(op: LegacyOp, sides: [Side; 2]) -> Self {
        Self {
            op,
            sides,
            is_direct: false,
        }
    }

    /// `a` against `b`, by the order `op`.
    fn of_sides(function: &Function, op: LegacyOp, a: Value, b: Value) -> Self {
        if negated(function, a) == Some(b)
            && let Some(equality) = Self::of_distance(function, op, b)
        {
            return equality;
        }
        Self::computed(op, [a, b].map(|side| Side::of(function, side)))
    }

    /// `tested` against zero, by the order `op`.
    fn of_sign(function: &Function, op: LegacyOp, tested: Value) -> Self {
        negated(function, tested)
            .and_then(|distance| Self::of_distance(function, op, distance))
            .unwrap_or_else(|| Self::computed(op, split_difference(function, tested)))
    }

    /// `-distance` against zero or `distance`, by the order `op`. If the distance is `|x|` or `x²`,
    /// its negative is less unless `x` is zero.
    fn of_distance(function: &Function, op: LegacyOp, distance: Value) -> Option<Self> {
        let difference = match (function.op(distance), function.args(distance.inst())) {
            (Op::Alu(Alu::FAbs), &[x]) => x,
            (Op::Alu(Alu::FMul), &[x, y]) if x == y => x,
            _ => return None,
        };
        let op = match op {
            LegacyOp::Less => LegacyOp::Unequal,
            _ => LegacyOp::Equal,
        };
        Some(Self::computed(op, split_difference(function, difference)))
    }

    pub fn inverted(self) -> Self {
        let op = match self.op {
            LegacyOp::Less => LegacyOp::AtLeast,
            LegacyOp::AtLeast => LegacyOp::Less,
            LegacyOp::Equal => LegacyOp::Unequal,
            _ => LegacyOp::Equal,
        };
        Self { op, ..self }
    }

    /// The value that is tested for being zero, or for not being zero.
    pub fn tested_for_zero(self) -> Option<Value> {
        match (self.op, self.sides) {
            (LegacyOp::Equal | LegacyOp::Unequal, [Side::Value(value), Side::Number(0.0)]) => {
                Some(value)
            }
            _ => None,
        }
    }

    /// Whether it holds with these numbers for its sides.
    pub fn holds(self, sides: [f32; 2]) -> bool {
        let result = Op::Legacy(self.op).evaluate(1, &sides.map(f32::to_bits));
        result.is_some_and(|[bits, ..]| bits != 0)
    }
}

/// What `value` is the negation of.
fn negated(function: &Function, value: Value) -> Option<Value> {
    operands(function, value, Alu::FNeg).map(|[inner]| inner)
}

/// Two sides whose difference is `value`.
fn split_difference(function: &Function, value: Value) -> [Side; 2] {
    let opposite = |term: Value| match number(function, term) {
        Some(number) => Some(Side::Number(-number)),
        None => negated(function, term).map(Side::Value),
    };
    if let Some([a, b]) = operands(function, value, Alu::FAdd) {
        if let Some(subtracted) = negated(function, a) {
            return [Side::of(function, b), Side::Value(subtracted)];
        }
        if let Some(subtracted) = opposite(b) {
            return [Side::of(function, a), subtracted];
        }
    }
    match opposite(value) {
        Some(subtracted) => [ZERO, subtracted],
        None => [Side::Value(value), ZERO],
    }
}
