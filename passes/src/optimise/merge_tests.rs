//! Merges the tests that were kept apart so that the same resources are bound as in FXC: see
//! [`InstFlags::DISTINCT`] and [`Builder::knows_cases`].

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Builder, Function, InstFlags, InstId, Op, Program, Terminator};

use super::rebuild::{Folding, Rewrite, rebuild};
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
        if count == 0 && !tests_a_selector(function) {
            continue;
        }
        for (_, inst) in function.insts.iter_mut() {
            inst.flags.remove(InstFlags::DISTINCT);
        }
        *function = rebuild(function, Folding::Relaxed, &mut WithCases);
        remove_dead_code(function);
        context.count("tests-released", count);
        changed = true;
    }
    Ok(changed)
}

/// Whether the selector of a switch is also tested for equality.
fn tests_a_selector(function: &Function) -> bool {
    let blocks = function.blocks.iter();
    let selectors: Vec<_> = blocks
        .filter_map(|(_, block)| match block.terminator {
            Terminator::Switch { selector, .. } => Some(selector),
            _ => None,
        })
        .collect();
    let is_test = |id: InstId| {
        matches!(function[id].op, Op::Alu(Alu::IEq | Alu::INe))
            && selectors.contains(&function.args(id)[0])
    };
    !selectors.is_empty() && function.placed().any(is_test)
}

struct WithCases;

impl Rewrite<'_> for WithCases {
    fn begin(&mut self, builder: &mut Builder) {
        builder.knows_cases = true;
    }
}
