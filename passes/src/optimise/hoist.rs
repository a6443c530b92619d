//! Loop-invariant code motion. Only what every iteration computes moves, so no path runs more than it did.

use hlslc_common::OptimisationLevel;
use hlslc_vsir::{BlockId, Effect, Function, Program, Terminator};

use crate::analysis::Nesting;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "hoist",
    "Moves arithmetic that is the same on every iteration out of its loop.",
    run,
);

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    if program.flags.level() == OptimisationLevel::Disabled {
        return Ok(false);
    }
    let looping = program
        .functions
        .iter_mut()
        .map(|(_, function)| function)
        .filter(|function| Nesting::has_loops(function));
    Ok(looping.fold(false, |changed, function| hoist(function) | changed))
}

fn hoist(function: &mut Function) -> bool {
    let nesting = Nesting::new(function);
    let mut homes: Vec<Option<BlockId>> = function
        .insts
        .iter()
        .map(|(id, _)| nesting.block_of(id))
        .collect();
    let mut changed = false;
    for block in (0..function.blocks.len()).map(BlockId::new) {
        let loops: Vec<BlockId> = nesting
            .ancestors(block)
            .take_while(|&head| matches!(function[head].terminator, Terminator::Loop { .. }))
            .collect();
        if loops.is_empty() {
            continue;
        }
        let mut insts = std::mem::take(&mut function[block].insts);
        insts.retain(|&id| {
            // A visible value from a block up to the head is from before the loop.
            let latest = function
                .args(id)
                .iter()
                .filter(|arg| arg.is_some())
                .filter_map(|arg| homes[arg.inst().index()])
                .max();
            let is_movable = function[id].op.effect() == Effect::Pure && function[id].lanes() > 0;
            let Some(&head) = loops
                .iter()
                .rev()
                .find(|&&head| is_movable && latest.is_none_or(|latest| latest <= head))
            else {
                return true;
            };
            function[head].insts.push(id);
            homes[id.index()] = Some(head);
            changed = true;
            false
        });
        function[block].insts = insts;
    }
    function.is_simplified &= !changed;
    changed
}
