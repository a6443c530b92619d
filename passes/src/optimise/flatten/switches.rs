//! Turns a switch into a chain of `if`s, where the target has no switches or an attribute says so.

use hlslc_vsir::{Block, Hint, Program, Terminator};

use crate::optimise::rebuild::{Plan, Plans};
use crate::optimise::replace_analysed_functions;
use crate::target::Target;
use crate::{Context, Outcome, Pass};

pub(in crate::optimise) const PASS: Pass = Pass::new(
    "chain-switches",
    "Replaces a switch by `if`s where the target lacks it, or under [flatten] and [branch].",
    run,
)
.required()
.implied_before("flatten");

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let target = Target::of(program.profile);
    let has_to_go = |block: &Block| match block.terminator {
        Terminator::Switch { hint, .. } => {
            !target.switches || matches!(hint, Hint::Flatten | Hint::IfChain)
        }
        _ => false,
    };
    let changed = replace_analysed_functions(program, context.analyses, |_, function, analyses| {
        if !function.blocks.iter().any(|(_, block)| has_to_go(block)) {
            return None;
        }
        let mut plans = Plans::new(function);
        for (head, _) in function.blocks.iter().filter(|(_, block)| has_to_go(block)) {
            plans[head] = Plan::Chain;
            context.log.count("switches-chained", 1);
        }
        plans.carry_out(function, analyses.nesting(function))
    });
    Ok(changed)
}
