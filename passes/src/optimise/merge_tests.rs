//! Merges the tests that were kept apart so that the same resources are bound as in FXC: see [`InstFlags::DISTINCT`].

use hlslc_vsir::{Function, InstFlags, Program};

use super::rebuild::rebuild;
use super::remove_dead_code;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "merge-tests",
    "Merges repeated tests of an integer, once the resources have their registers.",
    run,
)
.after(&["bind-resources"]);

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    Ok(program
        .functions
        .iter_mut()
        .fold(false, |changed, (_, function)| merge(function) | changed))
}

fn merge(function: &mut Function) -> bool {
    if !function
        .placed()
        .any(|id| function[id].flags.contains(InstFlags::DISTINCT))
    {
        return false;
    }
    for (_, inst) in function.insts.iter_mut() {
        inst.flags.remove(InstFlags::DISTINCT);
    }
    *function = rebuild(function, true, &mut ());
    remove_dead_code(function);
    true
}
