//! Plans that are all made before anything is copied.

use std::ops::{Index, IndexMut};

use hlslc_vsir::{BlockId, Function, Terminator};

use super::{Plan, Rewrite, Site, rebuild};
use crate::analysis::Nesting;

/// A plan for each construct of a function, by its head.
pub(crate) struct Plans(Vec<Plan<'static>>);

impl Plans {
    /// Plans that copy everything.
    pub fn new(function: &Function) -> Self {
        Self(vec![Plan::Copy; function.blocks.len()])
    }

    /// The function as planned, unless that is how it is. An `if` in a flattened arm is flattened with it, unless
    /// it is to stay.
    pub fn carry_out(mut self, function: &Function, nesting: &Nesting) -> Option<Function> {
        self.0
            .iter()
            .find(|plan| !matches!(plan, Plan::Copy | Plan::Stay))?;
        for (id, _) in function
            .blocks
            .iter()
            .filter(|(_, block)| matches!(block.terminator, Terminator::If { .. }))
        {
            if nesting
                .parent(id)
                .is_some_and(|head| matches!(self[head], Plan::Flatten))
                && !matches!(self[id], Plan::Stay)
            {
                self[id] = Plan::Flatten;
            }
        }
        Some(rebuild(function, true, &mut self))
    }
}

impl Index<BlockId> for Plans {
    type Output = Plan<'static>;

    fn index(&self, head: BlockId) -> &Plan<'static> {
        &self.0[head.index()]
    }
}

impl IndexMut<BlockId> for Plans {
    fn index_mut(&mut self, head: BlockId) -> &mut Plan<'static> {
        &mut self.0[head.index()]
    }
}

impl<'a> Rewrite<'a> for Plans {
    fn plan(&mut self, site: &Site<'_>) -> Plan<'a> {
        self[site.head]
    }
}
