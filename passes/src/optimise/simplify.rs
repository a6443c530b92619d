//! Copy and constant propagation, algebraic rules and value numbering, all by building the function again.

use hlslc_vsir::Program;

use super::rebuild::rebuild;
use super::replace_functions;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "simplify",
    "Propagates copies and constants, applies the algebraic rules and numbers values.",
    run,
)
.required();

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    Ok(replace_functions(program, |_, function| {
        if function.is_simplified {
            return None;
        }
        let mut simpler = rebuild(function, true, &mut ());
        // Each round shows the needless parameters of one more level of loops.
        for _ in 0..4 {
            if !simpler.is_simplified {
                simpler = rebuild(&simpler, true, &mut ());
            }
        }
        Some(simpler)
    }))
}
