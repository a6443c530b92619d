//! Finds the comparison behind a float of 0 or 1.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{Op, Value};

use super::Selector;
use crate::d3d9::operands::operands;

/// A comparison of two floats.
#[derive(Clone, Copy)]
pub(super) struct Comparison {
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

impl Comparison {
    pub(super) fn inverted(self) -> Self {
        use LegacyOp::*;
        let pairs = [(Less, AtLeast), (AtLeast, Less), (Equal, Unequal)];
        Self {
            op: pairs
                .iter()
                .find(|pair| pair.0 == self.op)
                .map_or(Equal, |pair| pair.1),
            ..self
        }
    }

    pub(super) fn holds(self, a: f32, b: f32) -> bool {
        Op::Legacy(self.op)
            .evaluate(1, &[a.to_bits(), b.to_bits()])
            .is_some_and(|result| result[0] != 0)
    }
}

impl Selector<'_> {
    pub(super) fn number(&self, value: Value) -> Option<f32> {
        self.function.constant(value).map(f32::from_bits)
    }

    fn side(&self, value: Value) -> Side {
        self.number(value).map_or(Side::Value(value), Side::Number)
    }

    /// Two sides whose difference is `value`.
    fn difference(&self, value: Value) -> [Side; 2] {
        let negated =
            |value| operands(&self.function, value, Alu::FNeg).map(|[inner]| Side::Value(inner));
        let negated =
            |value| negated(value).or(self.number(value).map(|number| Side::Number(-number)));
        let sum = operands(&self.function, value, Alu::FAdd);
        let split = sum.and_then(|[a, b]| match (negated(a), negated(b)) {
            (Some(a @ Side::Value(_)), _) => Some([self.side(b), a]),
            (_, b) => Some([self.side(a), b?]),
        });
        split
            .or(negated(value).map(|inner| [Side::Number(0.0), inner]))
            .unwrap_or([Side::Value(value), Side::Number(0.0)])
    }

    /// The comparison that makes a float of 0 or 1.
    pub(super) fn comparison(&self, condition: Value) -> Comparison {
        let function = &self.function;
        let ordered = match (function.op(condition), function.args(condition.inst())) {
            (Op::Alu(Alu::Slt), &[a, b]) => Some((LegacyOp::Less, [self.side(a), self.side(b)], a)),
            (Op::Alu(Alu::Sge), &[a, b]) => {
                Some((LegacyOp::AtLeast, [self.side(a), self.side(b)], a))
            }
            (Op::Alu(Alu::Cmp), &[test, yes, no]) => match (self.number(yes), self.number(no)) {
                (Some(1.0), Some(0.0)) => Some((LegacyOp::AtLeast, self.difference(test), test)),
                (Some(0.0), Some(1.0)) => Some((LegacyOp::Less, self.difference(test), test)),
                _ => None,
            },
            (Op::Alu(Alu::FAdd), &[negative, one]) if self.number(one) == Some(1.0) => {
                match operands(function, negative, Alu::FNeg) {
                    Some([inner]) => return self.comparison(inner).inverted(),
                    None => None,
                }
            }
            _ => None,
        };
        let Some((op, sides, first)) = ordered else {
            let sides = [Side::Value(condition), Side::Number(0.0)];
            return Comparison {
                op: LegacyOp::Unequal,
                sides,
                is_direct: true,
            };
        };
        // `-|x|` and `-x²` are below zero, and below their own negatives, unless `x` is zero.
        let magnitude = operands(function, first, Alu::FNeg).filter(|&[it]| {
            sides[1] == Side::Value(it) || function.op(condition) == Op::Alu(Alu::Cmp)
        });
        let square = |it| {
            operands(function, it, Alu::FMul)
                .filter(|[a, b]| a == b)
                .map(|[a, _]| [a])
        };
        match magnitude.and_then(|[it]| operands(function, it, Alu::FAbs).or(square(it))) {
            Some([inner]) => {
                let op = if op == LegacyOp::Less {
                    LegacyOp::Unequal
                } else {
                    LegacyOp::Equal
                };
                Comparison {
                    op,
                    sides: self.difference(inner),
                    is_direct: false,
                }
            }
            None => Comparison {
                op,
                sides,
                is_direct: false,
            },
        }
    }
}
