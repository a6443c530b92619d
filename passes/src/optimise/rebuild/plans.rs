//! Plans that are all made before anything is copied.

use std::ops::{Index, IndexMut};

use hlslc_vsir::{BlockId, Function, Terminator};

use super::{Folding, Plan, Rewrite, Site, rebuild};
use crate::analysis::Nesting;

/// A plan for each construct of a function, by its head.
pub(crate) struct Plans {
    by_head: Vec<Plan<'static>>,
    /// Relaxed at first.
    pub folding: Folding,
}

impl Plans {
    /// Plans that copy everything.
    pub fn new(function: &Function) -> Self {
        Self {
            by_head: vec![Plan::Copy; function.blocks.len()],
            folding: Folding::Relaxed,
        }
    }

    /// The function as planned, or `None` if the plans change nothing. An `if` in a flattened arm
    /// is flattened with it, unless its plan is [`Plan::Stay`].
    pub fn carry_out(mut self, function: &Function, nesting: &Nesting) -> Option<Function> {
        let changes_nothing = |plan: &Plan<'_>| matches!(plan, Plan::Copy | Plan::Stay);
        if self.by_head.iter().all(changes_nothing) {
            return None;
        }
        // Outer constructs come first, so this reaches every depth.
        for (head, block) in function.blocks.iter() {
            if let Terminator::If { .. } = block.terminator
                && let Some(parent) = nesting.parent(head)
                && matches!(self[parent], Plan::Flatten)
                && !matches!(self[head], Plan::Stay)
            {
                self[head] = Plan::Flatten;
            }
        }
        Some(rebuild(function, self.folding, &mut self))
    }
}

impl Index<BlockId> for Plans {
    type Output = Plan<'static>;

    fn index(&self, head: BlockId) -> &Plan<'static> {
        &self.by_head[head.index()]
    }
}

impl IndexMut<BlockId> for Plans {
    fn index_mut(&mut self, head: BlockId) -> &mut Plan<'static> {
        &mut self.by_head[head.index()]
    }
}

impl<'a> Rewrite<'a> for Plans {
    fn plan(&mut self, site: &Site<'_>) -> Plan<'a> {
        self[site.head]
    }
}
