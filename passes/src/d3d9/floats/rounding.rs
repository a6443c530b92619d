//! Rounding and integer division. The only instruction that rounds is `frc`, which gives
//! `x - floor(x)`.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Function, InstId, Op, Program, Value};
use rustc_hash::FxHashSet;

use super::logic::Test;
use super::{Emitter, Lowering};
use crate::analysis::{FunctionAnalyses, Interval};

/// How many operations deep the search for a value's sign goes.
const DEEPEST_SEARCH: u32 = 6;

/// The type of an integer. An unsigned one is taken not to be negative.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Signedness {
    Signed,
    Unsigned,
}

/// The conversions to `uint` whose operand has no negative values by its range.
pub(super) fn find_safe_conversions(
    program: &Program,
    function: &Function,
    analyses: &FunctionAnalyses,
) -> FxHashSet<InstId> {
    let mut safe = FxHashSet::default();
    for (block, contents) in function.blocks.iter() {
        for &id in &contents.insts {
            if matches!(function[id].op, Op::Alu(Alu::FToU))
                && let ranges = analyses.ranges_with_floats(program, function)
                && let Interval::Float(range) = ranges.interval_within(function.args(id)[0], block)
                && range.low >= 0.0
            {
                safe.insert(id);
            }
        }
    }
    safe
}

impl Emitter<'_> {
    pub(super) fn floor(&mut self, value: Value) -> Value {
        let fraction = self.unary(Alu::Frac, value);
        self.subtract(value, fraction)
    }

    pub(super) fn ceiling(&mut self, value: Value) -> Value {
        let negative = self.negate(value);
        let gap = self.unary(Alu::Frac, negative);
        self.add(value, gap)
    }

    /// Rounds a value of either sign towards zero.
    fn truncate(&mut self, value: Value) -> Value {
        if self.is_pixel {
            // The fraction of the magnitude is taken off towards zero.
            let magnitude = self.unary(Alu::FAbs, value);
            let fraction = self.unary(Alu::Frac, magnitude);
            let args = [value, self.negate(fraction), fraction];
            let change = self.builder.alu(Alu::Cmp, &args);
            return self.add(value, change);
        }
        // The floor is one too low for a negative value that is not whole.
        let floor = self.floor(value);
        let fraction = self.unary(Alu::Frac, value);
        let negated = self.negate(value);
        let negated_fraction = self.negate(fraction);
        let is_negative = self.indicator(Test::Less, value, negated);
        let has_fraction = self.indicator(Test::Less, negated_fraction, fraction);
        let correction = self.multiply(is_negative, has_fraction);
        self.add(correction, floor)
    }

    /// Whether the operations that make a value show that it is never negative. This looks at the
    /// new code, which has no ranges yet.
    pub(super) fn is_non_negative(&self, value: Value) -> bool {
        self.is_non_negative_within(value, DEEPEST_SEARCH)
    }

    fn is_non_negative_within(&self, value: Value, depth: u32) -> bool {
        use Alu::*;
        let args = self.function().args(value.inst());
        let holds = |&arg: &Value| depth > 0 && self.is_non_negative_within(arg, depth - 1);
        let is_floor = || {
            let subtracted = self.operand(args[1], FNeg);
            subtracted.and_then(|fraction| self.operand(fraction, Frac)) == Some(args[0])
        };
        match self.function().op(value) {
            Op::Const(bits) => f32::from_bits(bits.word()) >= 0.0,
            Op::Alu(FAbs | Saturate | Frac | Exp2 | Rsq | Slt | Sge) => true,
            Op::Alu(FMul) if args[0] == args[1] => true,
            Op::Alu(FAdd) if is_floor() => holds(&args[0]),
            Op::Alu(FAdd | FMul | FMad | FMin | Rcp) => args.iter().all(holds),
            Op::Alu(FMax) => args.iter().any(holds),
            Op::Alu(Cmp) => args[1..].iter().all(holds),
            Op::Dot => args[..args.len() / 2] == args[args.len() / 2..],
            _ => false,
        }
    }
}

impl Lowering<'_> {
    /// Rounds down, and remembers that the result is whole.
    pub(super) fn floor(&mut self, out: &mut Emitter<'_>, value: Value) -> Value {
        let whole = out.floor(value);
        self.floors.insert(whole, value);
        whole
    }

    /// Rounds towards zero.
    pub(super) fn truncate(
        &mut self,
        out: &mut Emitter<'_>,
        value: Value,
        signedness: Signedness,
    ) -> Value {
        if signedness == Signedness::Unsigned || out.is_non_negative(value) {
            self.floor(out, value)
        } else {
            out.truncate(value)
        }
    }

    /// The quotient of two whole floats, rounded towards zero.
    pub(super) fn quotient(
        &mut self,
        out: &mut Emitter<'_>,
        dividend: Value,
        divisor: Value,
        signedness: Signedness,
    ) -> Value {
        // A reciprocal may be rounded down, so that `41 * rcp(41)` is below 1. Moving the dividend
        // half a unit away from zero makes up for that, and never reaches the next multiple.
        let dividend = if out.number(divisor).is_some_and(has_exact_reciprocal) {
            dividend
        } else if signedness == Signedness::Unsigned || out.is_non_negative(dividend) {
            out.offset(dividend, 0.5)
        } else {
            let [zero, up, down] = [0.0, 0.5, -0.5].map(|number| out.float(number));
            let is_positive = out.indicator(Test::AtLeast, dividend, zero);
            let margin = out.select(is_positive, up, down);
            out.add(dividend, margin)
        };
        let ratio = out.divide(dividend, divisor);
        self.truncate(out, ratio, signedness)
    }
}

/// Whether the magnitude is a power of two.
fn has_exact_reciprocal(number: f32) -> bool {
    const MANTISSA: u32 = (1 << (f32::MANTISSA_DIGITS - 1)) - 1;
    number.to_bits() & MANTISSA == 0
}
