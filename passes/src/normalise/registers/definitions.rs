//! Finds the value that each load sees: SSA construction on demand (Braun and others, "Simple and
//! Efficient Construction of Static Single Assignment Form", 2013), on the tree of constructs in
//! place of the CFG.
//!
//! The search goes outwards through the constructs around the load, so its cost is their depth. A
//! construct that stores to the lane gets a parameter for it when a load first asks, so there are
//! none that nothing reads.

use hlslc_vsir::{BlockId, Function, Inst, InstId, Op, Terminator, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::accesses::Accesses;
use crate::normalise::recast_from;

/// A value that the terminator of a block gives to a parameter.
pub(super) struct Argument {
    pub from: BlockId,
    pub param: InstId,
    pub value: Value,
}

/// Where a block is in the tree of constructs.
#[derive(Clone, Default)]
struct Surroundings {
    /// The first block of the innermost arm, case or loop body around it, or else the entry.
    arm: BlockId,
    /// The block whose terminator opens that construct.
    head: Option<BlockId>,
    /// The blocks whose terminators pass values to this one.
    sources: SmallVec<[BlockId; 4]>,
}

pub(super) struct Definitions<'a> {
    function: &'a mut Function,
    accesses: &'a Accesses,
    surroundings: Vec<Surroundings>,
    undefined: Value,
    /// By instruction: what a load sees.
    seen: Vec<Value>,
    params: FxHashMap<(u32, BlockId), Value>,
    /// Each new parameter with its lane and block, oldest first.
    made: Vec<(InstId, u32, BlockId)>,
}

impl<'a> Definitions<'a> {
    /// The only instructions that are added from here on are parameters.
    pub fn new(function: &'a mut Function, accesses: &'a Accesses) -> Self {
        let mut surroundings = vec![Surroundings::default(); function.blocks.len()];
        for (id, block) in function.blocks.iter() {
            if let Some(target) = block.terminator.receiver() {
                surroundings[target.index()].sources.push(id);
            }
            let Some(merge) = block.terminator.merge() else {
                continue;
            };
            for arm in block.terminator.successors() {
                surroundings[arm.index()].arm = arm;
                surroundings[arm.index()].head = Some(id);
            }
            surroundings[merge.index()].arm = surroundings[id.index()].arm;
            surroundings[merge.index()].head = surroundings[id.index()].head;
        }
        let undefined = function
            .add(Inst::new(Op::Undef, Type::Int, 1, Default::default()), &[])
            .lane(0);
        let seen = vec![Value::NONE; function.insts.len()];
        Self {
            function,
            accesses,
            surroundings,
            undefined,
            seen,
            params: FxHashMap::default(),
            made: Vec::new(),
        }
    }

    /// Gives what each load sees, by instruction, and what the new parameters receive, in their
    /// order. No such value is a load or a cast. `None` if there would be more than `most`
    /// arguments.
    pub fn find(mut self, most: usize) -> Option<(Vec<Value>, Vec<Argument>)> {
        for load in &self.accesses.loads {
            self.seen[load.inst.index()] = self.value_at(load.lane, load.block, load.position);
        }
        let mut arguments = Vec::with_capacity(4 * self.made.len());
        let mut done = 0;
        // Finding an argument can make further parameters, which join the queue.
        while let Some(&(param, lane, block)) = self.made.get(done) {
            for source in 0..self.surroundings[block.index()].sources.len() {
                let from = self.surroundings[block.index()].sources[source];
                let value = self.value_at(lane, from, self.accesses.block_ends[from.index()]);
                arguments.push(Argument { from, param, value });
            }
            if arguments.len() > most {
                return None;
            }
            done += 1;
        }
        Some((self.seen, arguments))
    }

    /// What `lane` holds in `block`, before the access at `position`.
    fn value_at(&mut self, lane: u32, mut block: BlockId, mut position: u32) -> Value {
        let stores = self.accesses.stores_to(lane);
        loop {
            let (before, after) =
                stores.split_at(stores.partition_point(|store| store.position < position));
            let Surroundings { arm, head, .. } = self.surroundings[block.index()];
            // The latest store in this arm decides. If it is inside a construct, paths meet after
            // that.
            if let Some(last) = before.last().filter(|last| last.block >= arm) {
                return match self.merge_after(last.block, arm) {
                    Some(merge) => self.param(lane, merge),
                    None => self.origin(self.function.args(last.inst)[1]),
                };
            }
            let Some(head) = head else {
                return self.undefined;
            };
            // A later store in the same loop reaches here by way of the header.
            if let Terminator::Loop { header, merge, .. } = self.function[head].terminator
                && after.first().is_some_and(|next| next.block < merge)
            {
                return self.param(lane, header);
            }
            block = head;
            position = self.accesses.block_ends[head.index()];
        }
    }

    /// The merge block of the outermost construct that lies within `arm` and holds `block`.
    fn merge_after(&self, mut block: BlockId, arm: BlockId) -> Option<BlockId> {
        let mut merge = None;
        while self.surroundings[block.index()].arm != arm {
            block = self.surroundings[block.index()].head?;
            merge = self.function[block].terminator.merge();
        }
        merge
    }

    /// Looks through casts, and through loads, which come before the stores of their values.
    fn origin(&self, mut value: Value) -> Value {
        while let Some(inner) = recast_from(self.function, value) {
            value = inner;
        }
        Some(self.seen[value.inst().index()])
            .filter(|seen| seen.is_some())
            .unwrap_or(value)
    }

    fn param(&mut self, lane: u32, block: BlockId) -> Value {
        *self.params.entry((lane, block)).or_insert_with(|| {
            let param = self.function.add(
                Inst::new(Op::Param, Type::Int, 1, self.function[block].span),
                &[],
            );
            self.function[block].params.push(param);
            self.made.push((param, lane, block));
            param.lane(0)
        })
    }
}
