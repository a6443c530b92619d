//! Packing stays inside a block. This moves arithmetic up across `if`s and loops, to a like instruction on the same
//! operand that it can be packed with: the tests of an unrolled reduction, say.

use hlslc_vsir::{BlockId, Function, InstId, Op, Program, Stage, Value};
use rustc_hash::FxHashMap;

use super::block_ids;
use crate::analysis::Nesting;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "lift",
    "Moves arithmetic up to an earlier block, where it can be packed.",
    run,
)
.stages(Stage::Legal, Stage::Legal)
.keeps_cfg();

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let branching = program
        .functions
        .iter_mut()
        .map(|(_, function)| function)
        .filter(|function| function.blocks.len() > 1);
    Ok(branching.fold(false, |changed, function| lift(function) | changed))
}

/// Instructions that could be one.
#[derive(Clone, Copy)]
struct Family {
    first: InstId,
    block: BlockId,
    size: u8,
}

/// How many instructions may lie between the first of a family and the end of its block.
const FARTHEST: usize = 32;

fn lift(function: &mut Function) -> bool {
    let nesting = Nesting::new(function);
    let mut homes: Vec<Option<BlockId>> = function
        .insts
        .iter()
        .map(|(id, _)| nesting.block_of(id))
        .collect();
    let mut firsts: Vec<InstId> = function.insts.iter().map(|(id, _)| id).collect();
    // By the first block of the arm or body, the operation, and the families of the operands.
    let mut families: FxHashMap<(BlockId, Op, [Value; 4]), Family> = FxHashMap::default();
    let mut starts: Vec<BlockId> = block_ids(function).collect();
    let mut changed = false;
    for block in block_ids(function) {
        if let Some(merge) = function[block].terminator.merge() {
            starts[merge.index()] = starts[block.index()];
        }
        let mut insts = std::mem::take(&mut function[block].insts);
        let mut left = insts.len();
        insts.retain(|&id| {
            left -= 1;
            if !matches!(function[id].op, Op::Alu(_)) {
                return true;
            }
            let (args, mut sources) = (function.args(id), [Value::NONE; 4]);
            for (source, &arg) in sources
                .iter_mut()
                .zip(args)
                .filter(|(_, arg)| function.constant(**arg).is_none())
            {
                *source = firsts[arg.inst().index()].lane(0).modified_like(arg);
            }
            let key = (starts[block.index()], function[id].op, sources);
            let is_ready = |family: &&mut Family| {
                args.iter()
                    .all(|arg| homes[arg.inst().index()] <= Some(family.block))
            };
            let Some(family) = families
                .get_mut(&key)
                .filter(|family| family.size < 4)
                .filter(is_ready)
            else {
                if left < FARTHEST {
                    families.insert(
                        key,
                        Family {
                            first: id,
                            block,
                            size: 1,
                        },
                    );
                }
                return true;
            };
            family.size += 1;
            (firsts[id.index()], homes[id.index()]) = (family.first, Some(family.block));
            if family.block != block {
                function[family.block].insts.push(id);
                changed = true;
            }
            family.block == block
        });
        function[block].insts = insts;
    }
    changed
}
