//! Uses the ranges of integers: decides comparisons, drops clamps and masks that change nothing, makes divisions
//! unsigned, marks loops that cannot repeat, drops the cases that a switch cannot take, and settles the checks of indices.

use hlslc_common::OptimisationLevel;
use hlslc_common::arithmetic::{Alu, TRUE};
use hlslc_vsir::{
    Block, BlockId, Case, Function, FunctionId, Hint, IndexCheck, InstId, JumpKind, Op, Program,
    Terminator, Type, Value,
};

use super::rebuild::rebuild;
use crate::analysis::{Range, Ranges, split_offset};
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "narrow",
    "Simplifies what the ranges of integers decide.",
    run,
);

enum Simpler {
    Constant(u32),
    Operand(Value),
    Unsigned(Alu),
}

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    if program.flags.level() == OptimisationLevel::Disabled {
        return Ok(false);
    }
    let mut changed = false;
    for id in (0..program.functions.len()).map(FunctionId::new) {
        let function = &program.functions[id];
        let candidates: Vec<InstId> = function
            .placed()
            .filter(|&inst| can_gain(function[inst].op) && function[inst].ty.is_word())
            .collect();
        let switches = || {
            function
                .blocks
                .iter()
                .filter(|(_, block)| matches!(block.terminator, Terminator::Switch { .. }))
        };
        if candidates.is_empty() && function.index_checks.is_empty() && switches().next().is_none()
        {
            continue;
        }
        let ranges = Ranges::new(program, function);
        let changes: Vec<_> = candidates
            .into_iter()
            .filter_map(|inst| Some((inst, simpler(function, &ranges, inst)?)))
            .collect();
        let checks: Vec<_> = function
            .index_checks
            .iter()
            .map(|check| (*check, ranges.within(check.index, check.block).unsigned()))
            .collect();
        let selectors: Vec<_> = switches()
            .map(|(head, block)| (head, ranges.of(block.terminator.args()[0])))
            .collect();
        let (single_trips, function) = (ranges.single_trips, &mut program.functions[id]);
        changed |= !changes.is_empty();
        changes
            .into_iter()
            .for_each(|(inst, change)| apply(function, inst, change));
        settle_checks(function, checks);
        for head in single_trips {
            if let Terminator::Loop {
                hint: hint @ Hint::None,
                ..
            } = &mut function[head].terminator
            {
                (*hint, changed) = (Hint::SingleTrip, true);
            }
        }
        if selectors.into_iter().fold(false, |any, (head, range)| {
            close_cases(function, head, range) | any
        }) {
            *function = rebuild(function, true, &mut ());
            changed = true;
        }
    }
    Ok(changed)
}

/// Drops the checks whose indices are always inside, and gives a constant to those whose indices never are.
fn settle_checks(function: &mut Function, checks: Vec<(IndexCheck, Range)>) {
    function.index_checks.clear();
    for (mut check, range) in checks
        .into_iter()
        .filter(|(check, range)| range.high >= check.length.into())
    {
        if range.low >= check.length.into() && range.low < range.high {
            check.index = crate::machine::constant(function, Type::Int, range.low as u32);
        }
        function.index_checks.push(check);
    }
}

/// Takes every way in from the cases that no selector in `range` chooses, so that a copy of the function leaves them
/// out. Returns whether there were any.
fn close_cases(function: &mut Function, head: BlockId, range: Range) -> bool {
    let Terminator::Switch { cases, .. } = &function[head].terminator else {
        return false;
    };
    let is_possible = |label: &u32| (range.low..=range.high).contains(&label.cast_signed().into());
    let is_chosen = |case: &Case| case.labels.iter().any(is_possible);
    let labelled = cases
        .iter()
        .flat_map(|case| &case.labels)
        .filter(|label| is_possible(label))
        .count();
    let needs_default = (labelled as i64) <= range.high - range.low;
    let is_dead = |case: &Case| !(is_chosen(case) || (case.is_default && needs_default));
    // A switch always has a default, so one that only breaks would come back.
    let only_breaks = |block: &Block| {
        block.insts.is_empty()
            && matches!(
                block.terminator,
                Terminator::Jump {
                    kind: JumpKind::Break,
                    ..
                }
            )
    };
    if !cases
        .iter()
        .any(|case| is_dead(case) && !(case.is_default && only_breaks(&function[case.block])))
    {
        return false;
    }
    if let Terminator::Switch { cases, .. } = &mut function[head].terminator {
        for case in cases.iter_mut().filter(|case| is_dead(case)) {
            case.labels.clear();
            case.is_default = false;
        }
    }
    true
}

fn can_gain(op: Op) -> bool {
    use Alu::*;
    matches!(
        op,
        Op::Alu(
            ILt | IGe
                | ULt
                | UGe
                | IEq
                | INe
                | IMin
                | IMax
                | UMin
                | UMax
                | And
                | IDiv
                | UDiv
                | IRem
                | URem
                | UShr
                | IShr
        )
    )
}

fn simpler(function: &Function, ranges: &Ranges<'_>, id: InstId) -> Option<Simpler> {
    use Alu::*;
    let (Op::Alu(op), &[x, y]) = (function[id].op, function.args(id)) else {
        return None;
    };
    // A division by zero stays, to be reported if it survives.
    if matches!(op, IDiv | UDiv | IRem | URem) && ranges.interval(y).bits() == Some(0) {
        return None;
    }
    if let Some(bits) = ranges.interval(id.lane(0)).bits() {
        return Some(Simpler::Constant(bits));
    }
    let truth = |holds: bool| Simpler::Constant(if holds { TRUE } else { 0 });
    let (mut a, mut b) = (ranges.of(x), ranges.of(y));
    (function.ty(x) == Type::Int).then_some(())?;
    let ((base, left), (other_base, right)) =
        (split_offset(function, x), split_offset(function, y));
    // Sums of one number that do not wrap compare as their constants do.
    if base == other_base
        && a.is_natural()
        && b.is_natural()
        && ranges.of(base).is_natural()
        && function[id].ty == Type::Bool
    {
        let distance = i64::from(left) - i64::from(right);
        a = Range {
            low: distance.max(0),
            high: distance.max(0),
        };
        b = Range {
            low: (-distance).max(0),
            high: (-distance).max(0),
        };
    }
    let are_natural = a.is_natural() && b.is_natural();
    (are_natural || matches!(op, ILt | IGe | IEq | INe | IMin | IMax)).then_some(())?;
    let (is_below, is_not_below) = (a.high < b.low, a.low >= b.high);
    Some(match op {
        ILt | ULt if is_below || is_not_below => truth(is_below),
        IGe | UGe if is_below || is_not_below => truth(is_not_below),
        IEq | INe if is_below || a.low > b.high => truth(op == INe),
        IEq | INe if a.low == a.high && a == b => truth(op == IEq),
        IMin | UMin if a.high <= b.low || is_not_below => {
            Simpler::Operand(if is_not_below { y } else { x })
        }
        IMax | UMax if a.high <= b.low || is_not_below => {
            Simpler::Operand(if is_not_below { x } else { y })
        }
        And if b.low == b.high && (b.low as u64 + 1).is_power_of_two() && a.high <= b.low => {
            Simpler::Operand(x)
        }
        IRem | URem if is_below => Simpler::Operand(x),
        IDiv => Simpler::Unsigned(UDiv),
        IRem => Simpler::Unsigned(URem),
        _ => return None,
    })
}

/// What is left is `x | x` where `x` is the result, which is well typed and which `simplify` removes.
fn apply(function: &mut Function, id: InstId, change: Simpler) {
    let result = match change {
        Simpler::Unsigned(op) => {
            (function[id].op, function.is_simplified) = (Op::Alu(op), false);
            return;
        }
        Simpler::Operand(value) => value,
        Simpler::Constant(bits) => crate::machine::constant(function, function[id].ty, bits),
    };
    function.rewrite(id, Op::Alu(Alu::Or), &[result, result]);
}
