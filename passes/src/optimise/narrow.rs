//! Uses the ranges of integers: decides comparisons, drops clamps and masks that change nothing, makes divisions
//! unsigned, and marks loops that cannot repeat.

use hlslc_common::OptimisationLevel;
use hlslc_common::arithmetic::{Alu, TRUE};
use hlslc_vsir::{End, Function, FunctionId, Hint, InstId, Op, Program, Value};

use crate::analysis::Ranges;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new("narrow", "Simplifies what the ranges of integers decide.", run).keeps_cfg();

enum Simpler {
    Truth(bool),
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
        let candidates: Vec<InstId> = function.placed().filter(|&inst| can_gain(function[inst].op)).collect();
        if candidates.is_empty() {
            continue;
        }
        let ranges = Ranges::new(program, function);
        let changes: Vec<_> =
            candidates.into_iter().filter_map(|inst| Some((inst, simpler(function, &ranges, inst)?))).collect();
        let (single_trips, function) = (ranges.single_trips, &mut program.functions[id]);
        changed |= !changes.is_empty();
        changes.into_iter().for_each(|(inst, change)| apply(function, inst, change));
        for head in single_trips {
            if let End::Loop { hint: hint @ Hint::None, .. } = &mut function[head].end {
                (*hint, changed) = (Hint::Once, true);
            }
        }
    }
    Ok(changed)
}

fn can_gain(op: Op) -> bool {
    use Alu::*;
    matches!(op, Op::Alu(ILt | IGe | ULt | UGe | IEq | INe | IMin | IMax | UMin | UMax | And | IDiv | IRem | URem))
}

fn simpler(function: &Function, ranges: &Ranges<'_>, id: InstId) -> Option<Simpler> {
    use Alu::*;
    let (Op::Alu(op), &[x, y]) = (function[id].op, function.args(id)) else { return None };
    let (a, b) = (ranges.of(x), ranges.of(y));
    let are_natural = a.is_natural() && b.is_natural();
    (are_natural || matches!(op, ILt | IGe | IEq | INe | IMin | IMax)).then_some(())?;
    let (is_below, is_not_below) = (a.high < b.low, a.low >= b.high);
    Some(match op {
        ILt | ULt if is_below || is_not_below => Simpler::Truth(is_below),
        IGe | UGe if is_below || is_not_below => Simpler::Truth(is_not_below),
        IEq | INe if is_below || a.low > b.high => Simpler::Truth(op == INe),
        IMin | UMin if a.high <= b.low || is_not_below => Simpler::Operand(if is_not_below { y } else { x }),
        IMax | UMax if a.high <= b.low || is_not_below => Simpler::Operand(if is_not_below { x } else { y }),
        And if b.low == b.high && (b.low as u64 + 1).is_power_of_two() && a.high <= b.low => Simpler::Operand(x),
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
            (function[id].op, function.settled) = (Op::Alu(op), false);
            return;
        }
        Simpler::Operand(value) => value,
        Simpler::Truth(truth) => {
            crate::machine::constant(function, hlslc_vsir::Type::Bool, if truth { TRUE } else { 0 })
        }
    };
    function.rewrite(id, Op::Alu(Alu::Or), &[result, result]);
}
