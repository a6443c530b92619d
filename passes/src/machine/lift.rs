//! Moves arithmetic up across `if`s and loops, to an instruction that it can be packed with.
//!
//! `pack` works inside one block, but like operations are often spread over several: the tests of
//! an unrolled reduction, say. A *family* is up to four instructions with the same operation whose
//! operands come from the same instructions or families. All move to the block of the first.
//!
//! An instruction only moves within its *region*: the blocks of one arm or body, with the
//! constructs between them left out. An earlier block of the region always runs before a later one.
//! If a jump leaves in between, the instruction runs in vain, which arithmetic may.

use hlslc_vsir::{BlockId, Function, InstId, Op, Program, Stage, Value};
use rustc_hash::FxHashMap;

use super::COMPONENTS;
use crate::analysis::{Nesting, Preserved};
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "lift",
    "Moves arithmetic up to an earlier block, where it can be packed.",
    run,
)
.stages(Stage::Legal, Stage::Legal)
.preserves(Preserved::CFG);

/// The others go to the end of the block, so the first of a family must be within this many
/// instructions of it.
const FARTHEST_FROM_END: usize = 32;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut lifted = 0;
    for (id, function) in program.functions.iter_mut() {
        if function.blocks.len() > 1 {
            lifted += lift(function, context.analyses.of(id).nesting(function));
        }
    }
    context.count("instructions-lifted", lifted);
    Ok(lifted > 0)
}

/// What the members of a family have in common.
#[derive(PartialEq, Eq, Hash)]
struct FamilyKey {
    /// The first block of the region.
    region: BlockId,
    op: Op,
    /// For each operand, the first of its family, with its modifiers. Any constant is absent.
    sources: [Value; 4],
}

struct Family {
    first: InstId,
    block: BlockId,
    size: usize,
}

struct Families {
    open: FxHashMap<FamilyKey, Family>,
    /// By instruction: the first of its family, or itself.
    firsts: Vec<InstId>,
    /// By instruction: the block that it is in now.
    blocks: Vec<Option<BlockId>>,
}

/// Returns the number of instructions that moved.
fn lift(function: &mut Function, nesting: &Nesting) -> usize {
    let ids = || (0..function.insts.len()).map(InstId::new);
    let mut families = Families {
        open: FxHashMap::default(),
        firsts: ids().collect(),
        blocks: ids().map(|id| nesting.block_of(id)).collect(),
    };
    let mut regions: Vec<BlockId> = function.block_ids().collect();
    let mut lifted = 0;
    for block in function.block_ids() {
        let region = regions[block.index()];
        if let Some(merge) = function[block].terminator.merge() {
            regions[merge.index()] = region;
        }
        let mut insts = std::mem::take(&mut function[block].insts);
        let mut following = insts.len();
        insts.retain(|&id| {
            following -= 1;
            if !matches!(function[id].op, Op::Alu(_)) {
                return true;
            }
            let key = families.key(function, id, region);
            match families.join(function, id, &key) {
                Some(destination) if destination != block => {
                    function[destination].insts.push(id);
                    lifted += 1;
                    return false;
                }
                None if following < FARTHEST_FROM_END => families.start(key, id, block),
                _ => {}
            }
            true
        });
        function[block].insts = insts;
    }
    lifted
}

impl Families {
    fn key(&self, function: &Function, id: InstId, region: BlockId) -> FamilyKey {
        let mut sources = [Value::NONE; 4];
        for (source, &arg) in sources.iter_mut().zip(function.args(id)) {
            if function.constant(arg).is_none() {
                *source = self.firsts[arg.inst().index()].lane(0).modified_like(arg);
            }
        }
        FamilyKey {
            region,
            op: function[id].op,
            sources,
        }
    }

    fn start(&mut self, key: FamilyKey, first: InstId, block: BlockId) {
        let size = 1;
        self.open.insert(key, Family { first, block, size });
    }

    /// Adds `id` to the family of `key` if it can, and returns the block of that.
    fn join(&mut self, function: &Function, id: InstId, key: &FamilyKey) -> Option<BlockId> {
        let family = self.open.get_mut(key)?;
        // Blocks stand in source order. So an operand that is visible here, and is a leaf or is
        // made no later than the family's block, is visible at the end of that block too.
        let is_available = |arg: &Value| self.blocks[arg.inst().index()] <= Some(family.block);
        if family.size == COMPONENTS || !function.args(id).iter().all(is_available) {
            return None;
        }
        family.size += 1;
        self.firsts[id.index()] = family.first;
        self.blocks[id.index()] = Some(family.block);
        Some(family.block)
    }
}
