//! The packs of a function, in an order that can always be written out.
//!
//! **Invariant:** in each block, every pack stands after all that its members read, and the
//! instructions that touch memory are in their old order. Keeping a valid schedule at every merge
//! is what rules out a cycle between packs, which SLP otherwise has to find and break at the end.

use hlslc_vsir::{BlockId, Effect, Function, InstId, Value};

use super::remarks::Obstacle;
use crate::machine::COMPONENTS;

/// How far apart two packs may be and still merge. This keeps the time linear and live ranges
/// short.
const FARTHEST: usize = 160;

/// What is known of one instruction. Only a leader's position and members are kept up to date.
#[derive(Clone, Copy)]
struct Node {
    /// The member that stands for its pack.
    leader: InstId,
    block: BlockId,
    /// In the block's order. For a parameter, among the parameters.
    position: u32,
    /// The latest [`Packs::attempt`] in which it was found to have to follow the earlier pack.
    mark: u32,
    members: [InstId; COMPONENTS],
    member_count: u8,
}

impl Node {
    fn single(id: InstId) -> Self {
        Self {
            leader: id,
            block: Function::ENTRY,
            position: 0,
            mark: 0,
            members: [id; COMPONENTS],
            member_count: 1,
        }
    }
}

pub(super) struct Packs {
    /// By instruction.
    nodes: Vec<Node>,
    /// By block. An entry that is no longer a leader is a gap.
    orders: Vec<Vec<InstId>>,
    /// Numbers the attempts to merge, so that marks need no clearing.
    attempt: u32,
    /// The packs that the current attempt would move behind the merged one.
    delayed: Vec<InstId>,
}

impl Packs {
    /// Starts with each instruction as a pack of its own.
    pub(super) fn new(function: &Function) -> Self {
        let ids = (0..function.insts.len()).map(InstId::new);
        let mut nodes: Vec<Node> = ids.map(Node::single).collect();
        let mut orders = Vec::with_capacity(function.blocks.len());
        for (id, block) in function.blocks.iter() {
            for list in [&block.params, &block.insts] {
                for (position, inst) in (0..).zip(list) {
                    nodes[inst.index()].block = id;
                    nodes[inst.index()].position = position;
                }
            }
            orders.push(block.insts.clone());
        }
        Self {
            nodes,
            orders,
            attempt: 0,
            delayed: Vec::new(),
        }
    }

    /// Makes room for a leaf that has just been added to the function.
    pub(super) fn grow(&mut self, leaf: InstId) {
        self.nodes.push(Node::single(leaf));
    }

    /// The instruction that stands for the pack of `id`.
    #[inline]
    pub(super) fn leader(&self, id: InstId) -> InstId {
        self.nodes[id.index()].leader
    }

    #[inline]
    pub(super) fn members(&self, leader: InstId) -> &[InstId] {
        let node = &self.nodes[leader.index()];
        &node.members[..node.member_count.into()]
    }

    #[inline]
    pub(super) fn block_of(&self, id: InstId) -> BlockId {
        self.nodes[id.index()].block
    }

    #[inline]
    pub(super) fn position(&self, id: InstId) -> usize {
        self.nodes[id.index()].position as usize
    }

    /// The packs of a block, in order.
    pub(super) fn leaders(&self, block: BlockId) -> impl Iterator<Item = InstId> + '_ {
        let order = self.orders[block.index()].iter().copied();
        order.filter(|&id| self.leader(id) == id)
    }

    /// Merges the packs of two leaders in one block, and returns the leader of the result.
    ///
    /// The earlier pack moves down to the later one, where the operands of both exist. Whatever lay
    /// between them and needs the earlier pack moves behind the merged one.
    pub(super) fn merge(
        &mut self,
        function: &Function,
        a: InstId,
        b: InstId,
    ) -> Result<InstId, Obstacle> {
        let (early, late) = if self.position(a) < self.position(b) {
            (a, b)
        } else {
            (b, a)
        };
        if self.position(late) - self.position(early) > FARTHEST {
            return Err(Obstacle::TooFarApart);
        }
        self.mark_dependents(function, early, late);
        // The later pack would have to follow itself.
        if self.reads_marked(function, late) {
            return Err(Obstacle::Dependent);
        }
        let absorbed = self.nodes[early.index()];
        for &member in &absorbed.members[..absorbed.member_count.into()] {
            let node = &mut self.nodes[late.index()];
            node.members[usize::from(node.member_count)] = member;
            node.member_count += 1;
            self.nodes[member.index()].leader = late;
        }
        if !self.delayed.is_empty() {
            self.move_delayed_behind(early, late);
        }
        Ok(late)
    }

    /// Marks `early`, and each pack before `late` that must stay after it. Packs stand after what
    /// they read, so one forward sweep finds the indirect dependents too.
    fn mark_dependents(&mut self, function: &Function, early: InstId, late: InstId) {
        self.attempt += 1;
        self.nodes[early.index()].mark = self.attempt;
        self.delayed.clear();
        let block = self.block_of(early).index();
        // Once one access to memory is delayed, all later ones are, so they keep their order.
        let mut delays_memory = false;
        for position in self.position(early) + 1..self.position(late) {
            let id = self.orders[block][position];
            if self.leader(id) != id {
                continue;
            }
            let touches_memory = function[id].op.effect() >= Effect::Reads;
            if (touches_memory && delays_memory) || self.reads_marked(function, id) {
                self.nodes[id.index()].mark = self.attempt;
                self.delayed.push(id);
                delays_memory |= touches_memory;
            }
        }
    }

    #[inline]
    fn reads_marked(&self, function: &Function, leader: InstId) -> bool {
        let is_marked = |arg: &Value| {
            arg.is_some() && self.nodes[self.leader(arg.inst()).index()].mark == self.attempt
        };
        let mut members = self.members(leader).iter();
        members.any(|&member| function.args(member).iter().any(is_marked))
    }

    /// A stable partition of the entries after `early` and up to `late`: the unmarked ones first.
    /// No unmarked pack reads a marked one, so the invariant holds.
    fn move_delayed_behind(&mut self, early: InstId, late: InstId) {
        let between = self.position(early) + 1..self.position(late) + 1;
        let block = self.block_of(late);
        let order = &mut self.orders[block.index()];
        let mut next = between.start;
        for position in between.clone() {
            let id = order[position];
            if self.nodes[id.index()].mark != self.attempt {
                order[next] = id;
                next += 1;
            }
        }
        order[next..between.end].copy_from_slice(&self.delayed);
        for position in between {
            self.nodes[order[position].index()].position = position as u32;
        }
    }
}
