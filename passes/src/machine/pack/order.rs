//! The packs of a function, kept in an order in which each comes after all that it reads.

use hlslc_vsir::{BlockId, Effect, Function, InstId};

/// How far apart two instructions may be and still be packed, which keeps packing linear and lifetimes short.
const FARTHEST: usize = 160;

#[derive(Clone, Copy)]
struct Node {
    leader: InstId,
    block: BlockId,
    /// In the block's list; for a parameter, among the parameters.
    position: u32,
    /// The last merge for which it was found to depend on the earlier pack.
    mark: u32,
    members: [InstId; 4],
    len: u8,
}

impl Node {
    fn single(id: InstId) -> Self {
        Self {
            leader: id,
            block: Function::ENTRY,
            position: 0,
            mark: 0,
            members: [id; 4],
            len: 1,
        }
    }
}

pub(super) struct Order {
    /// By instruction.
    nodes: Vec<Node>,
    /// By block. An entry that is no longer a leader is a gap.
    lists: Vec<Vec<InstId>>,
    merges: u32,
    delayed: Vec<InstId>,
}

impl Order {
    /// Starts with each instruction as a pack of its own.
    pub(super) fn new(function: &Function) -> Self {
        let mut nodes: Vec<Node> = function
            .insts
            .iter()
            .map(|(id, _)| Node::single(id))
            .collect();
        for (id, block) in function.blocks.iter() {
            for (position, inst) in (0..).zip(&block.params).chain((0..).zip(&block.insts)) {
                (nodes[inst.index()].block, nodes[inst.index()].position) = (id, position);
            }
        }
        Self {
            nodes,
            lists: function
                .blocks
                .iter()
                .map(|(_, block)| block.insts.clone())
                .collect(),
            merges: 0,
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
        &node.members[..node.len.into()]
    }

    #[inline]
    pub(super) fn block_of(&self, id: InstId) -> BlockId {
        self.nodes[id.index()].block
    }

    #[inline]
    pub(super) fn position(&self, id: InstId) -> usize {
        self.nodes[id.index()].position as usize
    }

    pub(super) fn leaders(&self, block: BlockId) -> impl Iterator<Item = InstId> + '_ {
        self.lists[block.index()]
            .iter()
            .copied()
            .filter(|&id| self.leader(id) == id)
    }

    /// Joins two packs of one block, unless one depends on the other, and returns the leader. The result stands where
    /// the later one did, and what lay between them and needs the earlier one moves behind it.
    pub(super) fn merge(&mut self, function: &Function, a: InstId, b: InstId) -> Option<InstId> {
        let (early, late) = if self.position(a) < self.position(b) {
            (a, b)
        } else {
            (b, a)
        };
        let (block, from, to) = (
            self.block_of(a).index(),
            self.position(early),
            self.position(late),
        );
        if to - from > FARTHEST {
            return None;
        }
        self.merges += 1;
        self.nodes[early.index()].mark = self.merges;
        self.delayed.clear();
        let mut delays_memory = false;
        for position in from + 1..to {
            let id = self.lists[block][position];
            let touches_memory = function[id].op.effect() >= Effect::Reads;
            if self.leader(id) == id
                && ((touches_memory && delays_memory) || self.reads_marked(function, id))
            {
                self.nodes[id.index()].mark = self.merges;
                self.delayed.push(id);
                delays_memory |= touches_memory;
            }
        }
        if self.reads_marked(function, late) {
            return None;
        }
        let Node { members, len, .. } = self.nodes[early.index()];
        for &member in &members[..len.into()] {
            let node = &mut self.nodes[late.index()];
            node.members[usize::from(node.len)] = member;
            node.len += 1;
            self.nodes[member.index()].leader = late;
        }
        if !self.delayed.is_empty() {
            let mut next = from + 1;
            for position in from + 1..=to + self.delayed.len() {
                let id = if position <= to {
                    self.lists[block][position]
                } else {
                    self.delayed[position - to - 1]
                };
                if position > to || self.nodes[id.index()].mark != self.merges {
                    self.lists[block][next] = id;
                    self.nodes[id.index()].position = next as u32;
                    next += 1;
                }
            }
        }
        Some(late)
    }

    #[inline]
    fn reads_marked(&self, function: &Function, leader: InstId) -> bool {
        let is_marked = |arg: &hlslc_vsir::Value| {
            arg.is_some() && self.nodes[self.leader(arg.inst()).index()].mark == self.merges
        };
        self.members(leader)
            .iter()
            .any(|&member| function.args(member).iter().any(is_marked))
    }
}
