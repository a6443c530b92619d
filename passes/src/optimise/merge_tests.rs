//! Merges the tests that were kept apart so that the same resources are bound as in FXC: see
//! [`InstFlags::DISTINCT`].

use hlslc_vsir::{InstFlags, InstId, Program};

use super::rebuild::{Folding, rebuild};
use super::remove_dead_code;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "merge-tests",
    "Merges repeated tests of an integer, once the resources have their registers.",
    run,
)
.after(&["bind-resources"]);

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut changed = false;
    for (_, function) in program.functions.iter_mut() {
        let is_distinct = |&id: &InstId| function[id].flags.contains(InstFlags::DISTINCT);
        let count = function.placed().filter(is_distinct).count();
        if count == 0 {
            continue;
        }
        for (_, inst) in function.insts.iter_mut() {
            inst.flags.remove(InstFlags::DISTINCT);
        }
        *function = rebuild(function, Folding::Relaxed, &mut ());
        remove_dead_code(function);
        context.count("tests-released", count);
        changed = true;
    }
    Ok(changed)
}
