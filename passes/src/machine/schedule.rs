//! Orders each block's instructions so that fewer lanes are live at once.
//!
//! The order is built from the end. An instruction that frees at least as many lanes as it makes live goes directly
//! before its first user; the others keep their order. A block keeps its old order unless the new one is better.

use std::collections::BinaryHeap;
use std::ops::Range;

use hlslc_vsir::{BlockId, Effect, Function, InstId, Op, Program, Stage};

use super::block_ids;
use crate::analysis::Uses;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "schedule",
    "Moves instructions towards their users where that saves registers.",
    run,
)
.stages(Stage::Legal, Stage::Legal);

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let mut changed = false;
    for (_, function) in program.functions.iter_mut() {
        if function
            .blocks
            .iter()
            .all(|(_, block)| block.insts.len() < SHORTEST)
        {
            continue;
        }
        let mut scheduler = Scheduler::new(function);
        for block in block_ids(function) {
            if let Some(order) = scheduler.improve(function, block) {
                function[block].insts = order;
                changed = true;
            }
        }
    }
    Ok(changed)
}

/// Shorter blocks have nothing to gain.
const SHORTEST: usize = 6;

/// An instruction of the current block, which is named by its position.
#[derive(Clone, Copy, Default)]
struct Node {
    /// Where its sources end among those of the block.
    sources_end: u32,
    /// Its readers that have not been placed.
    waiting: u32,
    /// The lanes that something after the block's instructions reads, as a mask.
    escaping: u8,
    live: u8,
    touches_memory: bool,
}

/// An instruction of the block that another reads, and the lanes of it that take a register for that.
#[derive(Clone, Copy)]
struct Source {
    position: u32,
    lanes: u8,
}

fn count(lanes: u8) -> u32 {
    [0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4][usize::from(lanes & 15)]
}

struct Scheduler {
    /// Those in a value's own block stop counting when that has been surveyed.
    uses: Uses,
    /// By instruction: one more than its position in the current block; 0 outside it.
    positions: Vec<u32>,
    nodes: Vec<Node>,
    sources: Vec<Source>,
    /// The lanes that are live before all that is placed.
    pressure: u32,
}

impl Scheduler {
    fn new(function: &Function) -> Self {
        let (uses, positions) = (Uses::new(function), vec![0; function.insts.len()]);
        Self {
            uses,
            positions,
            nodes: Vec::new(),
            sources: Vec::new(),
            pressure: 0,
        }
    }

    fn improve(&mut self, function: &Function, block: BlockId) -> Option<Vec<InstId>> {
        let insts = &function[block].insts;
        if insts.len() < SHORTEST {
            return None;
        }
        self.survey(function, insts);
        self.start();
        let old_peak = (0..insts.len())
            .rev()
            .map(|position| self.place(position))
            .max()
            .filter(|&peak| peak > 4)?;
        self.start();
        Some(
            self.order(old_peak)?
                .iter()
                .rev()
                .map(|&position| insts[position])
                .collect(),
        )
    }

    /// Makes the nodes and sources of a block.
    fn survey(&mut self, function: &Function, insts: &[InstId]) {
        self.nodes.clear();
        self.nodes.reserve(insts.len());
        self.sources.clear();
        self.sources.reserve(2 * insts.len());
        for (after, &id) in (1..).zip(insts) {
            let (op, first) = (function[id].op, self.sources.len());
            for &arg in function.args(id) {
                let Some(position) = self
                    .positions
                    .get(arg.inst().index())
                    .and_then(|it| it.checked_sub(1))
                else {
                    continue;
                };
                // What only an output reads is written straight to it.
                let is_free = function.op(arg).is_machine_operand()
                    || (matches!(op, Op::Output(_)) && self.uses.of(arg) == 1);
                let lanes = if is_free { 0 } else { 1 << arg.lane() };
                if let Some(known) = self.sources[first..]
                    .iter_mut()
                    .find(|source| source.position == position)
                {
                    known.lanes |= lanes;
                } else {
                    self.sources.push(Source { position, lanes });
                    self.nodes[position as usize].waiting += 1;
                }
            }
            let (sources_end, touches_memory) =
                (self.sources.len() as u32, op.effect() >= Effect::Reads);
            self.nodes.push(Node {
                sources_end,
                touches_memory,
                ..Node::default()
            });
            self.positions[id.index()] = after;
        }
        for (node, &id) in self.nodes.iter_mut().zip(insts).rev() {
            node.escaping = self
                .uses
                .lanes(id)
                .fold(0, |mask, value| mask | 1 << value.lane());
            self.positions[id.index()] = 0;
            for &arg in function.args(id) {
                if self
                    .positions
                    .get(arg.inst().index())
                    .is_some_and(|&after| after != 0)
                {
                    self.uses.remove(arg);
                }
            }
        }
    }

    fn sources_of(&self, position: usize) -> Range<usize> {
        let start = position
            .checked_sub(1)
            .map_or(0, |before| self.nodes[before].sources_end);
        start as usize..self.nodes[position].sources_end as usize
    }

    fn start(&mut self) {
        self.nodes
            .iter_mut()
            .for_each(|node| node.live = node.escaping);
        self.pressure = self.nodes.iter().map(|node| count(node.live)).sum();
    }

    /// Accounts for an instruction coming just before all that is placed, and returns the pressure there.
    fn place(&mut self, position: usize) -> u32 {
        self.pressure -= count(self.nodes[position].live);
        for source in &self.sources[self.sources_of(position)] {
            let live = &mut self.nodes[source.position as usize].live;
            self.pressure += count(source.lanes & !*live);
            *live |= source.lanes;
        }
        self.pressure
    }

    fn frees_lanes(&self, position: usize) -> bool {
        let new =
            |source: &Source| count(source.lanes & !self.nodes[source.position as usize].live);
        self.sources[self.sources_of(position)]
            .iter()
            .map(new)
            .sum::<u32>()
            <= count(self.nodes[position].live)
    }

    /// The new order, last first, if it keeps the pressure below `old_peak`.
    fn order(&mut self, old_peak: u32) -> Option<Vec<usize>> {
        // Instructions that touch memory keep their order: each waits for the next.
        let positions = 0..self.nodes.len();
        let mut in_memory: Vec<usize> = positions
            .clone()
            .filter(|&at| self.nodes[at].touches_memory)
            .collect();
        in_memory.pop();
        in_memory.iter().for_each(|&at| self.nodes[at].waiting += 1);
        let mut ready: BinaryHeap<usize> = positions
            .filter(|&at| self.nodes[at].waiting == 0)
            .collect();
        let (mut order, mut fresh) = (Vec::with_capacity(self.nodes.len()), Vec::with_capacity(16));
        loop {
            let next = match fresh.pop() {
                Some(at) if !self.frees_lanes(at) => {
                    ready.push(at);
                    continue;
                }
                freeing => freeing.or_else(|| ready.pop()),
            };
            let Some(position) = next else {
                return Some(order);
            };
            if self.place(position) >= old_peak {
                return None;
            }
            order.push(position);
            let before = if self.nodes[position].touches_memory {
                in_memory.pop()
            } else {
                None
            };
            let (first_fresh, sources) = (fresh.len(), &self.sources[self.sources_of(position)]);
            sources
                .iter()
                .map(|source| source.position as usize)
                .chain(before)
                .for_each(|needed| {
                    self.nodes[needed].waiting -= 1;
                    if self.nodes[needed].waiting == 0 {
                        fresh.push(needed);
                    }
                });
            fresh[first_fresh..].sort_unstable();
        }
    }
}
