//! Loop-invariant code motion, for pure instructions that stand under no condition in their loop.
//! Being pure, they do no harm if the loop leaves before it gets to them.

use hlslc_vsir::{BlockId, Effect, Function, InstId, Program, Terminator};

use crate::analysis::{Nesting, Preserved};
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "hoist",
    "Moves arithmetic that is the same on every iteration out of its loop.",
    run,
)
.preserves(Preserved::CFG);

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut hoisted = 0;
    for (id, function) in program.functions.iter_mut() {
        if Nesting::has_loops(function) {
            hoisted += hoist(function, context.analyses.of(id).nesting(function));
        }
    }
    context.count("instructions-hoisted", hoisted);
    Ok(hoisted > 0)
}

/// Returns how many instructions have moved.
fn hoist(function: &mut Function, nesting: &Nesting) -> usize {
    // By instruction: its block, kept up to date. Operands come before their users, so one walk
    // moves whole expressions.
    let ids = function.insts.iter().map(|(id, _)| id);
    let mut blocks: Vec<Option<BlockId>> = ids.map(|id| nesting.block_of(id)).collect();
    let mut hoisted = 0;
    for block in function.block_ids() {
        let loops: Vec<BlockId> = nesting
            .ancestors(block)
            .take_while(|&head| matches!(function[head].terminator, Terminator::Loop { .. }))
            .collect();
        if loops.is_empty() {
            continue;
        }
        for id in std::mem::take(&mut function[block].insts) {
            let destination = outermost_place(function, id, &loops, &blocks).unwrap_or(block);
            function[destination].insts.push(id);
            blocks[id.index()] = Some(destination);
            if destination != block {
                function.is_simplified = false;
                hoisted += 1;
            }
        }
    }
    hoisted
}

/// The head of the outermost of `loops` in which an instruction is invariant. `loops` has the
/// innermost first.
fn outermost_place(
    function: &Function,
    id: InstId,
    loops: &[BlockId],
    blocks: &[Option<BlockId>],
) -> Option<BlockId> {
    if function[id].op.effect() != Effect::Pure || function[id].lanes() == 0 {
        return None;
    }
    let operands = function.args(id).iter().filter(|arg| arg.is_some());
    let latest = operands.filter_map(|arg| blocks[arg.inst().index()]).max();
    // Blocks stand in source order, so an operand from a block up to the head is from before the
    // loop.
    let mut outermost_first = loops.iter().rev().copied();
    outermost_first.find(|&head| latest.is_none_or(|latest| latest <= head))
}
