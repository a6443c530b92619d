//! Copy and constant propagation, algebraic rules and value numbering. The builder does all of
//! them, so this pass only builds the function again.

use hlslc_vsir::{Function, Program};

use super::rebuild::{Folding, rebuild};
use super::replace_functions;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "simplify",
    "Propagates copies and constants, applies the algebraic rules and numbers values.",
    run,
)
.partly_required();

/// How often one run builds a function. Each time shows the needless parameters of one more level
/// of loops.
const MOST_ROUNDS: usize = 5;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let folding = Folding::of(context);
    Ok(replace_functions(program, |_, function| {
        if function.is_simplified {
            return None;
        }
        let mut simpler = rebuild(function, folding, &mut ());
        context.count("rebuilds", 1);
        if folding == Folding::Exact {
            // Exact rules never mark a function as simplified, so its size has to tell.
            return (size(&simpler) != size(function)).then_some(simpler);
        }
        for _ in 1..MOST_ROUNDS {
            if simpler.is_simplified {
                break;
            }
            simpler = rebuild(&simpler, folding, &mut ());
            context.count("rebuilds", 1);
        }
        Some(simpler)
    }))
}

/// The numbers of blocks, of instructions in the arena, and of those in blocks.
fn size(function: &Function) -> [usize; 3] {
    let blocks = function.blocks.iter();
    let contents = blocks.map(|(_, block)| block.params.len() + block.insts.len());
    [function.blocks.len(), function.insts.len(), contents.sum()]
}
