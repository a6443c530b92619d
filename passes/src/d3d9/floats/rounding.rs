//! Rounding and integer division, from `frc`.

use std::cell::LazyCell;

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Function, InstId, Op, Program, Value};
use rustc_hash::FxHashSet;

use super::{Emitter, Lowering, Test};
use crate::analysis::{Interval, Ranges};

/// How far the search for a value's sign goes.
const DEEPEST_SEARCH: u32 = 6;

/// The conversions to `uint` whose operand has no negative values by its range.
pub(super) fn safe_conversions(program: &Program, function: &Function) -> FxHashSet<InstId> {
    let ranges = LazyCell::new(|| Ranges::with_floats(program, function));
    let mut safe = FxHashSet::default();
    for (block, contents) in function.blocks.iter() {
        for &id in contents
            .insts
            .iter()
            .filter(|&&id| function[id].op == Op::Alu(Alu::FToU))
        {
            let interval = ranges.interval_within(function.args(id)[0], block);
            safe.extend(
                matches!(interval, Interval::Float(range) if range.low >= 0.0).then_some(id),
            );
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

    pub(super) fn is_non_negative(&self, value: Value) -> bool {
        self.is_non_negative_within(value, DEEPEST_SEARCH)
    }

    fn is_non_negative_within(&self, value: Value, depth: u32) -> bool {
        use Alu::*;
        let args = self.function().args(value.inst());
        let holds = |&arg: &Value| depth > 0 && self.is_non_negative_within(arg, depth - 1);
        match self.function().op(value) {
            Op::Const(bits) => f32::from_bits(bits.word()) >= 0.0,
            Op::Alu(FAbs | Saturate | Frac | Exp2 | Rsq | Slt | Sge) => true,
            Op::Alu(FMul) if args[0] == args[1] => true,
            Op::Alu(FAdd)
                if self
                    .operands(args[1], FNeg)
                    .and_then(|[it]| self.operands(it, Frac))
                    == Some([args[0]]) =>
            {
                holds(&args[0])
            }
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
    pub(super) fn floor(&mut self, e: &mut Emitter<'_>, value: Value) -> Value {
        let whole = e.floor(value);
        self.floors.insert(whole, value);
        whole
    }

    /// Rounds towards zero.
    pub(super) fn truncate(
        &mut self,
        e: &mut Emitter<'_>,
        value: Value,
        is_unsigned: bool,
    ) -> Value {
        if is_unsigned || e.is_non_negative(value) {
            self.floor(e, value)
        } else if e.is_pixel {
            let magnitude = e.unary(Alu::FAbs, value);
            let fraction = e.unary(Alu::Frac, magnitude);
            let args = [value, e.negate(fraction), fraction];
            let change = e.b.alu(Alu::Cmp, &args);
            e.add(value, change)
        } else {
            let (floor, fraction) = (e.floor(value), e.unary(Alu::Frac, value));
            let (negated, negated_fraction) = (e.negate(value), e.negate(fraction));
            let is_negative = e.indicator(Test::Less, value, negated);
            let has_fraction = e.indicator(Test::Less, negated_fraction, fraction);
            let correction = e.multiply(is_negative, has_fraction);
            e.add(correction, floor)
        }
    }

    pub(super) fn quotient(
        &mut self,
        e: &mut Emitter<'_>,
        a: Value,
        b: Value,
        is_unsigned: bool,
    ) -> Value {
        // A reciprocal may be rounded down, so that `41 * rcp(41)` is below 1. Half a unit away from zero lifts it.
        let dividend = if e
            .number(b)
            .is_some_and(|divisor| divisor.to_bits() << 9 == 0)
        {
            a
        } else if is_unsigned || e.is_non_negative(a) {
            e.offset(a, 0.5)
        } else {
            let (zero, up, down) = (e.b.float(0.0), e.b.float(0.5), e.b.float(-0.5));
            let is_positive = e.indicator(Test::AtLeast, a, zero);
            let margin = e.select(is_positive, up, down);
            e.add(a, margin)
        };
        let ratio = e.divide(dividend, b);
        self.truncate(e, ratio, is_unsigned)
    }
}
