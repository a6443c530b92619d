//! The sets of instructions whose results are meant to share a register.

use hlslc_vsir::{Function, InstId, Op};
use petgraph::unionfind::UnionFind;
use smallvec::SmallVec;

use crate::analysis::Uses;

type Params = SmallVec<[InstId; 4]>;

pub(super) struct Classes {
    sets: UnionFind<u32>,
    /// By representative: the lanes in use.
    sizes: Vec<u8>,
    /// By representative: the block parameters among the members. Empty if the function has none.
    params: Vec<Params>,
}

impl Classes {
    pub(super) fn new(function: &Function, uses: &Uses) -> Self {
        let size =
            |(id, inst): (InstId, &hlslc_vsir::Inst)| if inst.lanes() > 1 { uses.lanes(id).count() as u8 } else { 1 };
        let own = |(id, inst): (InstId, &hlslc_vsir::Inst)| (inst.op == Op::Param).then_some(id).into_iter().collect();
        let params = if function.blocks.len() > 1 { function.insts.iter().map(own).collect() } else { Vec::new() };
        Self { sets: UnionFind::new(function.insts.len()), sizes: function.insts.iter().map(size).collect(), params }
    }

    #[inline]
    pub(super) fn find(&mut self, id: InstId) -> InstId {
        InstId::new(self.sets.find_mut(id.index() as u32) as usize)
    }

    pub(super) fn size(&mut self, id: InstId) -> usize {
        let class = self.find(id);
        self.sizes[class.index()].into()
    }

    /// Whether `a` and `b` are in one class, or could be.
    #[inline]
    pub(super) fn fit(&mut self, a: InstId, b: InstId) -> bool {
        let (a, b) = (self.find(a), self.find(b));
        a == b || self.sizes[a.index()] + self.sizes[b.index()] <= 4
    }

    /// Joins two different classes if they fit, and returns the parameters that this brings together.
    pub(super) fn unite(&mut self, a: InstId, b: InstId) -> Option<Params> {
        let (a, b) = (self.find(a), self.find(b));
        let size = Some(self.sizes[a.index()] + self.sizes[b.index()]).filter(|&size| size <= 4)?;
        self.sets.union(a.index() as u32, b.index() as u32);
        let class = self.find(a).index();
        self.sizes[class] = size;
        if self.params.is_empty() {
            return Some(Params::new());
        }
        let (first, second) =
            (std::mem::take(&mut self.params[a.index()]), std::mem::take(&mut self.params[b.index()]));
        let is_new = !first.is_empty() && !second.is_empty();
        self.params[class] = first.into_iter().chain(second).collect();
        Some(if is_new { self.params[class].clone() } else { Params::new() })
    }
}
