//! The tree of constructs, as side tables.
//!
//! A *construct* is an `if`, loop, switch or call. It is named by its *head*: the block whose
//! terminator opens it. Neither the head nor the merge block is inside it.

use std::ops::Range;

use hlslc_vsir::{BlockId, Function, InstId, Terminator};

use super::equal_but_for_padding;

/// Which construct each block is in, and which block each instruction is in.
pub struct Nesting {
    /// By block: see [`Self::parent`].
    parents: Vec<Option<BlockId>>,
    /// By block: see [`Self::owner`].
    owners: Vec<Option<BlockId>>,
    /// By instruction.
    blocks: Vec<Option<BlockId>>,
}

impl Nesting {
    /// One sweep will do, since a head comes before the blocks that it names.
    pub(super) fn new(function: &Function) -> Self {
        let mut parents = vec![None; function.blocks.len()];
        let mut owners = vec![None; function.blocks.len()];
        let mut blocks = vec![None; function.insts.len()];
        for (id, block) in function.blocks.iter() {
            for inst in block.params.iter().chain(&block.insts) {
                blocks[inst.index()] = Some(id);
            }
            let Some(merge) = block.terminator.merge() else {
                continue;
            };
            for first in block.terminator.successors() {
                parents[first.index()] = Some(id);
                owners[first.index()] = Some(id);
            }
            parents[merge.index()] = parents[id.index()];
            owners[merge.index()] = Some(id);
        }
        Self {
            parents,
            owners,
            blocks,
        }
    }

    /// The innermost construct around `block`.
    pub fn parent(&self, block: BlockId) -> Option<BlockId> {
        self.parents[block.index()]
    }

    /// The constructs around `block`, innermost first.
    pub fn ancestors(&self, block: BlockId) -> impl Iterator<Item = BlockId> + '_ {
        std::iter::successors(self.parent(block), |&head| self.parent(head))
    }

    /// The construct whose head names `block`: as its merge block, its header or an arm.
    pub fn owner(&self, block: BlockId) -> Option<BlockId> {
        self.owners[block.index()]
    }

    /// The block that holds an instruction or parameter; `None` for a leaf.
    pub fn block_of(&self, inst: InstId) -> Option<BlockId> {
        self.blocks.get(inst.index()).copied().flatten()
    }

    /// The indices of the blocks inside the construct that `head` opens. Blocks stand in source
    /// order, so these are the ones between the head and the merge block.
    pub fn inside(function: &Function, head: BlockId) -> Range<usize> {
        let merge = function[head].terminator.merge();
        head.index() + 1..merge.map_or(0, BlockId::index)
    }

    /// The blocks inside the construct that `head` opens.
    pub fn blocks_inside(
        function: &Function,
        head: BlockId,
    ) -> impl Iterator<Item = BlockId> + use<> {
        Self::inside(function, head).map(BlockId::new)
    }

    /// Whether the function has a loop.
    pub fn has_loops(function: &Function) -> bool {
        let mut blocks = function.blocks.iter();
        blocks.any(|(_, block)| matches!(block.terminator, Terminator::Loop { .. }))
    }
}

impl PartialEq for Nesting {
    fn eq(&self, other: &Self) -> bool {
        self.parents == other.parents
            && self.owners == other.owners
            && equal_but_for_padding(&self.blocks, &other.blocks, &None)
    }
}
