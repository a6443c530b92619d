//! What the ranges of its operands make of one instruction.

use hlslc_common::arithmetic::{Alu, TRUE};
use hlslc_vsir::{Function, InstId, Op, Type, Value};

use crate::analysis::{Range, Ranges, split_offset};

/// What can stand for an instruction of one lane.
#[derive(Clone, Copy)]
pub(in crate::optimise) enum Simpler {
    Constant(u32),
    /// A value that is visible where the instruction stands.
    Value(Value),
    /// This operation, on the same operands.
    Unsigned(Alu),
}

impl Simpler {
    /// The result's users stay as they are: the instruction becomes a copy, which `simplify` removes.
    pub fn apply(self, function: &mut Function, id: InstId) {
        let result = match self {
            Self::Constant(bits) => function.add_constant(function[id].ty, bits),
            Self::Value(value) => value,
            Self::Unsigned(op) => {
                function[id].op = Op::Alu(op);
                function.is_simplified = false;
                return;
            }
        };
        // A `mov` would not do for a boolean.
        function.rewrite(id, Op::Alu(Alu::Or), &[result, result]);
    }

    pub fn truth(holds: bool) -> Self {
        Self::Constant(if holds { TRUE } else { 0 })
    }
}

/// Whether [`simpler`] may find anything for an operation.
pub(super) fn can_gain(op: Op) -> bool {
    use Alu::*;
    let Op::Alu(op) = op else {
        return false;
    };
    matches!(op, ILt | IGe | ULt | UGe | IEq | INe)
        || matches!(op, IMin | IMax | UMin | UMax | And | UShr | IShr)
        || op.is_integer_division()
}

pub(super) fn simpler(function: &Function, ranges: &Ranges<'_>, id: InstId) -> Option<Simpler> {
    use Alu::*;
    let (Op::Alu(op), &[left, right]) = (function[id].op, function.args(id)) else {
        return None;
    };
    // A division by zero stays, to be reported if it survives.
    if op.is_integer_division() && ranges.interval(right).bits() == Some(0) {
        return None;
    }
    if let Some(bits) = ranges.interval(id.lane(0)).bits() {
        return Some(Simpler::Constant(bits));
    }
    if function.ty(left) != Type::Int {
        return None;
    }

    let mut operands = [ranges.of(left), ranges.of(right)];
    if function[id].ty == Type::Bool {
        operands = compared_offsets(function, ranges, [left, right]).unwrap_or(operands);
    }
    let [a, b] = operands;
    // Ranges are signed. They say something of an unsigned operation only if neither is negative.
    let is_signed = matches!(op, ILt | IGe | IEq | INe | IMin | IMax);
    if !(is_signed || a.is_natural() && b.is_natural()) {
        return None;
    }
    let is_less = a.high < b.low;
    let is_at_most = a.high <= b.low;
    let is_at_least = a.low >= b.high;
    let is_greater = a.low > b.high;
    let is_low_mask = || b.low == b.high && (b.low as u64 + 1).is_power_of_two();
    Some(match op {
        ILt | ULt if is_less || is_at_least => Simpler::truth(is_less),
        IGe | UGe if is_less || is_at_least => Simpler::truth(is_at_least),
        IEq | INe if is_less || is_greater => Simpler::truth(op == INe),
        IEq | INe if is_at_most && is_at_least => Simpler::truth(op == IEq),
        IMin | UMin if is_at_least => Simpler::Value(right),
        IMin | UMin if is_at_most => Simpler::Value(left),
        IMax | UMax if is_at_least => Simpler::Value(left),
        IMax | UMax if is_at_most => Simpler::Value(right),
        And if is_at_most && is_low_mask() => Simpler::Value(left),
        IRem | URem if is_less => Simpler::Value(left),
        IDiv => Simpler::Unsigned(UDiv),
        IRem => Simpler::Unsigned(URem),
        _ => return None,
    })
}

/// Two sums of one number compare as their constants do, if they do not wrap. Gives two exact
/// ranges that are in that order.
fn compared_offsets(
    function: &Function,
    ranges: &Ranges<'_>,
    sums: [Value; 2],
) -> Option<[Range; 2]> {
    let [(base, left), (other_base, right)] = sums.map(|sum| split_offset(function, sum));
    let is_natural = |value| ranges.of(value).is_natural();
    if base != other_base || !is_natural(base) || !sums.into_iter().all(is_natural) {
        return None;
    }
    let least = i64::from(left.min(right));
    Some([left, right].map(|offset| {
        let distance = i64::from(offset) - least;
        Range {
            low: distance,
            high: distance,
        }
    }))
}
