//! Marks the loops whose counter ends them before a second iteration, so that `unroll` turns each
//! into an `if`.

use hlslc_vsir::{BlockId, Function, Hint, Program, Terminator};

use crate::analysis::{FunctionAnalyses, Loop, Nesting, Preserved};
use crate::optimise::{function_ids, loop_heads};
use crate::target::{LoopSupport, Target};
use crate::{Context, Outcome, Pass};

pub(in crate::optimise) const PASS: Pass = Pass::new(
    "mark-single-trips",
    "Marks for unrolling the loops that run at most once, by the range of their counter.",
    run,
)
.implied_before("narrow")
.preserves(Preserved::all());

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut marked = 0;
    for id in function_ids(program) {
        let function = &program.functions[id];
        if !Nesting::has_loops(function) {
            continue;
        }
        let analyses = context.analyses.of(id);
        let mut heads = analyses.ranges(program, function).single_trips.to_vec();
        heads.retain(|&head| function[head].terminator.hint() == Some(Hint::None));
        let overrides = |&head: &BlockId| overrides_attribute(program, function, analyses, head);
        heads.extend(loop_heads(function).filter(overrides));
        for head in heads {
            if let Terminator::Loop { hint, .. } = &mut program.functions[id][head].terminator {
                *hint = Hint::SingleTrip;
                marked += 1;
            }
        }
    }
    context.count("loops-marked", marked);
    Ok(marked > 0)
}

/// As in FXC, `[loop]` gives way if the target cannot run the loop, and it runs at most once.
fn overrides_attribute(
    program: &Program,
    function: &Function,
    analyses: &FunctionAnalyses,
    head: BlockId,
) -> bool {
    let support = || {
        Target::of(program.profile)
            .flow
            .loop_support(program, function, head)
    };
    if function[head].terminator.hint() != Some(Hint::Keep)
        || support() != Some(LoopSupport::Unsupported)
    {
        return false;
    }
    let subject = Loop {
        program,
        function,
        nesting: analyses.nesting(function),
        head,
    };
    let ranges = analyses.ranges(program, function);
    let interval_of = |value| ranges.interval(value);
    // The second entry must leave at the header's own test. Two entries need no limit on steps.
    let mut steps_left = usize::MAX;
    match subject.most_entries(2, &interval_of, &mut steps_left) {
        Some((_, Some(exit))) => Some(exit.block) == function[head].terminator.receiver(),
        _ => false,
    }
}
