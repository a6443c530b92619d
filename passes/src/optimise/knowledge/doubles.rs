//! The ranges of doubles, which [`Interval`](crate::analysis::Interval) does not hold.
//!
//! Rounding never reverses an order, so the bounds of a result are computed from those of the
//! operands in the very arithmetic that the shader uses.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Op, Type, Value};

use super::Knowledge;
use super::conditions::{Bounds, Order};

/// How long a chain of operations is followed. Nothing is remembered, so it must be short.
const DEEPEST: u32 = 6;

impl Knowledge<'_> {
    /// The bounds of a double, if it has any. It is taken not to be NaN.
    pub(super) fn double_bounds(&self, value: Value) -> Option<Bounds> {
        self.double_bounds_at(value, 0)
    }

    fn double_bounds_at(&self, value: Value, depth: u32) -> Option<Bounds> {
        use Alu::*;
        let function = self.function;
        if let Some(bits) = function.constant_bits(value) {
            return hull([f64::from_bits(bits)]);
        }
        let Op::Alu(op) = function.op(value) else {
            return None;
        };
        if depth == DEEPEST || self.is_precise(value.inst()) {
            return None;
        }
        let args = function.args(value.inst());
        let operand = |position: usize| self.double_bounds_at(args[position], depth + 1);
        let widened = |order: Order| Some(order.bounds(self.of(args[0]).interval));
        match op {
            FToF if function.ty(args[0]) == Type::Float => widened(Order::Float),
            IToF => widened(Order::Signed),
            UToF => widened(Order::Unsigned),
            Saturate => hull([0.0, 1.0]),
            FNeg => operand(0).and_then(|a| hull([-a.low, -a.high])),
            FAbs => hull([
                0.0,
                operand(0).map_or(f64::INFINITY, |a| a.high.max(-a.low)),
            ]),
            FAdd | FMul | FMin | FMax => {
                let [a, b] = [operand(0)?, operand(1)?];
                let corners = [a.low, a.high].map(|a| [b.low, b.high].map(|b| (a, b)));
                hull(corners.as_flattened().iter().map(|&(a, b)| match op {
                    FAdd => a + b,
                    FMul => a * b,
                    FMin => a.min(b),
                    _ => a.max(b),
                }))
            }
            Select => {
                let [a, b] = [operand(1)?, operand(2)?];
                hull([a.low, a.high, b.low, b.high])
            }
            _ => None,
        }
    }
}

/// The least bounds around `numbers`. `None` if one is NaN, as zero times infinity is.
fn hull(numbers: impl IntoIterator<Item = f64>) -> Option<Bounds> {
    let mut bounds = Bounds {
        low: f64::INFINITY,
        high: f64::NEG_INFINITY,
    };
    for number in numbers {
        if number.is_nan() {
            return None;
        }
        bounds.low = bounds.low.min(number);
        bounds.high = bounds.high.max(number);
    }
    Some(bounds)
}
