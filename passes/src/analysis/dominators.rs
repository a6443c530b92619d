//! The dominator tree. A block dominates another if every path from the entry to the other passes
//! through it.

use hlslc_vsir::{BlockId, Cfg};

/// The dominator tree of one function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dominators {
    /// By block.
    parents: Vec<Option<BlockId>>,
}

impl Dominators {
    pub(super) fn new(cfg: &Cfg) -> Self {
        Self {
            parents: cfg.immediate_dominators(),
        }
    }

    /// The closest dominator other than `block`; `None` for the entry and for unreachable blocks.
    pub fn immediate(&self, block: BlockId) -> Option<BlockId> {
        self.parents[block.index()]
    }

    /// Whether `dominator` dominates `block`. A block dominates itself.
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        // Blocks stand in source order, so each comes after its dominators.
        let mut upwards = std::iter::successors(Some(block), |&block| self.immediate(block));
        upwards.find(|&block| block <= dominator) == Some(dominator)
    }
}
