//! Reorders each block so that fewer lanes are live at once: bottom-up list scheduling for register
//! pressure. Latency is left to the driver.
//!
//! The order is built from the end of the block towards its start. An instruction is *ready* once
//! all that must follow it has been scheduled. Scheduling it ends the live range of its result and
//! starts those of its operands. If that does not raise the pressure, it goes directly before its
//! first user. Otherwise it waits, and of those that wait the one that came last goes next, so the
//! source's order is kept where nothing is gained.
//!
//! **Invariants.** An instruction stays before its users, and those that touch memory or outputs
//! keep their order. No instruction leaves its block, so derivatives see the same control flow.
//! A block keeps its old order unless the new one has a lower peak.

use std::collections::BinaryHeap;
use std::ops::Range;

use hlslc_vsir::{Effect, Function, InstId, Op, Program, Stage, Value};

use super::COMPONENTS;
use crate::analysis::{Preserved, Uses};
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "schedule",
    "Moves instructions towards their users where that saves registers.",
    run,
)
.stages(Stage::Legal, Stage::Legal)
.preserves(Preserved::CFG.union(Preserved::NESTING));

/// Shorter blocks have nothing to gain.
const SHORTEST_BLOCK: usize = 6;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut reordered = 0;
    for (id, function) in program.functions.iter_mut() {
        let mut blocks = function.blocks.iter();
        if blocks.all(|(_, block)| block.insts.len() < SHORTEST_BLOCK) {
            continue;
        }
        let mut scheduler =
            Scheduler::new(function, context.analyses.of_mut(id).take_uses(function));
        for block in function.block_ids() {
            if let Some(order) = scheduler.improve(function, &function[block].insts) {
                function[block].insts = order;
                reordered += 1;
            }
        }
    }
    context.count("blocks-reordered", reordered);
    Ok(reordered > 0)
}

/// Some lanes of one result.
#[derive(Clone, Copy, Default)]
struct LaneSet(u8);

impl LaneSet {
    fn of(value: Value) -> Self {
        Self(1 << value.lane())
    }

    fn add(&mut self, other: Self) {
        self.0 |= other.0;
    }

    fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// A table is faster than `count_ones` where the processor is not known to count bits.
    fn len(self) -> u32 {
        [0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4][usize::from(self.0 & 0xf)]
    }
}

/// An instruction in the dependence graph of a block. It is named by its old position.
#[derive(Clone, Copy, Default)]
struct Node {
    /// Where its edges end in [`Scheduler::edges`], and those of the next node start.
    edges_end: u32,
    /// How many nodes that must follow it are not scheduled yet.
    unscheduled_users: u32,
    /// The lanes that the terminator or another block reads.
    live_out: LaneSet,
    /// Those, and the lanes that scheduled nodes read.
    live: LaneSet,
    touches_memory: bool,
}

/// Leads from a node to one that it reads.
#[derive(Clone, Copy)]
struct Edge {
    source: u32,
    /// The lanes that take a register for the sake of this read.
    lanes: LaneSet,
}

struct Scheduler {
    /// Building a block's graph takes the uses inside that block out of these counts.
    uses: Uses,
    /// By instruction: one more than its position in the current block, and 0 outside it.
    positions: Vec<u32>,
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    /// How many of the block's own lanes are live just before all that is scheduled. Values from
    /// other blocks are not counted.
    pressure: u32,
}

impl Scheduler {
    fn new(function: &Function, uses: Uses) -> Self {
        Self {
            uses,
            positions: vec![0; function.insts.len()],
            nodes: Vec::new(),
            edges: Vec::new(),
            pressure: 0,
        }
    }

    /// A better order for the instructions of one block, if it finds one.
    fn improve(&mut self, function: &Function, insts: &[InstId]) -> Option<Vec<InstId>> {
        if insts.len() < SHORTEST_BLOCK {
            return None;
        }
        self.build_graph(function, insts);
        self.find_live_out(function, insts);

        self.restart();
        let mut old_peak = 0;
        for node in (0..insts.len()).rev() {
            old_peak = old_peak.max(self.schedule(node));
        }
        // Nothing takes less than one register.
        if old_peak <= COMPONENTS as u32 {
            return None;
        }
        self.restart();
        let backwards = self.find_order(old_peak)?;
        Some(backwards.iter().rev().map(|&node| insts[node]).collect())
    }

    /// The node that makes `value`, if that is in the current block.
    fn node_of(&self, value: Value) -> Option<u32> {
        self.positions.get(value.inst().index())?.checked_sub(1)
    }

    fn build_graph(&mut self, function: &Function, insts: &[InstId]) {
        self.nodes.clear();
        self.nodes.reserve(insts.len());
        self.edges.clear();
        self.edges.reserve(2 * insts.len());
        for &id in insts {
            let op = function[id].op;
            let first_edge = self.edges.len();
            for &arg in function.args(id) {
                let Some(source) = self.node_of(arg) else {
                    continue;
                };
                // What only an output reads is written straight to it.
                let needs_no_register = function.op(arg).is_machine_operand()
                    || (matches!(op, Op::Output(_)) && self.uses.of(arg) == 1);
                let lanes = if needs_no_register {
                    LaneSet::default()
                } else {
                    LaneSet::of(arg)
                };
                let mut own_edges = self.edges[first_edge..].iter_mut();
                if let Some(edge) = own_edges.find(|edge| edge.source == source) {
                    edge.lanes.add(lanes);
                } else {
                    self.edges.push(Edge { source, lanes });
                    self.nodes[source as usize].unscheduled_users += 1;
                }
            }
            self.nodes.push(Node {
                edges_end: self.edges.len() as u32,
                touches_memory: op.effect() >= Effect::Reads,
                ..Node::default()
            });
            self.positions[id.index()] = self.nodes.len() as u32;
        }
    }

    /// Goes backwards and takes each use out of the counts. All users in the block come after an
    /// instruction, so when it is reached, the uses that it has left are those outside.
    fn find_live_out(&mut self, function: &Function, insts: &[InstId]) {
        for (node, &id) in insts.iter().enumerate().rev() {
            for lane in self.uses.lanes(id) {
                self.nodes[node].live_out.add(LaneSet::of(lane));
            }
            self.positions[id.index()] = 0;
            for &arg in function.args(id) {
                if self.node_of(arg).is_some() {
                    self.uses.remove(arg);
                }
            }
        }
    }

    fn edges_of(&self, node: usize) -> Range<usize> {
        let before = node.checked_sub(1);
        let start = before.map_or(0, |before| self.nodes[before].edges_end);
        start as usize..self.nodes[node].edges_end as usize
    }

    /// Goes back to the end of the block, with nothing scheduled.
    fn restart(&mut self) {
        self.pressure = 0;
        for node in &mut self.nodes {
            node.live = node.live_out;
            self.pressure += node.live.len();
        }
    }

    /// Puts `node` before all that is scheduled, and returns the pressure just before it.
    fn schedule(&mut self, node: usize) -> u32 {
        self.pressure -= self.nodes[node].live.len();
        for edge in &self.edges[self.edges_of(node)] {
            let live = &mut self.nodes[edge.source as usize].live;
            self.pressure += edge.lanes.without(*live).len();
            live.add(edge.lanes);
        }
        self.pressure
    }

    fn would_raise_pressure(&self, node: usize) -> bool {
        let mut newly_live = 0;
        for edge in &self.edges[self.edges_of(node)] {
            let live = self.nodes[edge.source as usize].live;
            newly_live += edge.lanes.without(live).len();
        }
        newly_live > self.nodes[node].live.len()
    }

    /// The new order, last first, if it keeps the pressure below `old_peak`.
    fn find_order(&mut self, old_peak: u32) -> Option<Vec<usize>> {
        let all = 0..self.nodes.len();
        // The nodes that touch memory form a chain, in which each counts the next as a user. So
        // they are scheduled last to first, and the top of this stack is the next to be released.
        let mut memory_chain: Vec<usize> = all.clone().collect();
        memory_chain.retain(|&node| self.nodes[node].touches_memory);
        memory_chain.pop();
        for &node in &memory_chain {
            self.nodes[node].unscheduled_users += 1;
        }

        let without_users = all.filter(|&node| self.nodes[node].unscheduled_users == 0);
        let mut waiting: BinaryHeap<usize> = without_users.collect();
        // The nodes that have just become ready. Taking them from a stack finishes one operand's
        // tree before the next begins.
        let mut just_ready = Vec::with_capacity(16);
        let mut order = Vec::with_capacity(self.nodes.len());
        loop {
            let next = match just_ready.pop() {
                Some(node) if self.would_raise_pressure(node) => {
                    waiting.push(node);
                    continue;
                }
                Some(node) => Some(node),
                None => waiting.pop(),
            };
            // Edges only lead backwards, so there is no cycle and every node has become ready.
            let Some(node) = next else {
                return Some(order);
            };
            if self.schedule(node) >= old_peak {
                return None;
            }
            order.push(node);

            let first_released = just_ready.len();
            for edge in self.edges_of(node) {
                self.release(self.edges[edge].source as usize, &mut just_ready);
            }
            if self.nodes[node].touches_memory
                && let Some(previous) = memory_chain.pop()
            {
                self.release(previous, &mut just_ready);
            }
            just_ready[first_released..].sort_unstable();
        }
    }

    /// Notes that one user of `node` has been scheduled.
    fn release(&mut self, node: usize, ready: &mut Vec<usize>) {
        self.nodes[node].unscheduled_users -= 1;
        if self.nodes[node].unscheduled_users == 0 {
            ready.push(node);
        }
    }
}
