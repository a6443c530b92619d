//! Removes what cannot run: the code after a construct that nothing leaves, and the arms that a
//! constant rules out.

use hlslc_vsir::{Function, Program, Terminator};

use crate::optimise::rebuild::{Folding, rebuild};
use crate::optimise::{remove_dead_code, replace_functions};
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "remove-unreachable",
    "Removes the code that no path reaches, and decides constant branches.",
    run,
)
.required();

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    // With calls left, a store may be for another function.
    let has_calls = program.functions.len() > program.roots().count();
    Ok(replace_functions(program, |_, function| {
        has_unreachable_code(function).then(|| {
            // The builder takes no code where control cannot be.
            let mut smaller = rebuild(function, Folding::Exact, &mut ());
            if !has_calls {
                remove_dead_code(&mut smaller);
            }
            smaller
        })
    }))
}

/// One sweep is enough, since in source order every block but the entry follows one that leads to
/// it.
fn has_unreachable_code(function: &Function) -> bool {
    let mut is_reached = vec![false; function.blocks.len()];
    is_reached[Function::ENTRY.index()] = true;
    for (id, block) in function.blocks.iter() {
        if !is_reached[id.index()] {
            if !block.insts.is_empty() || block.terminator != Terminator::Unreachable {
                return true;
            }
            continue;
        }
        if let Terminator::If {
            condition: tested, ..
        }
        | Terminator::Switch {
            selector: tested, ..
        } = block.terminator
            && function.constant(tested).is_some()
        {
            return true;
        }
        for next in block.terminator.successors() {
            is_reached[next.index()] = true;
        }
    }
    false
}
