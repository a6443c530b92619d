//! Orders each block's instructions so that fewer lanes are live at once.
//!
//! The order is built from the end. An instruction that frees at least as many lanes as it makes live goes directly
//! before its first user; the others keep their order. A block keeps its old order unless the new one is better.

use std::collections::BinaryHeap;

use hlslc_vsir::{BlockId, Effect, Function, InstId, Op, Program, Stage, Value};

use super::block_ids;
use crate::analysis::Uses;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass =
    Pass::new("schedule", "Moves instructions towards their users where that saves registers.", run)
        .stages(Stage::Legal, Stage::Legal);

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let mut changed = false;
    for (_, function) in program.functions.iter_mut() {
        if function.blocks.iter().all(|(_, block)| block.insts.len() < SHORTEST) {
            continue;
        }
        let mut scheduler = Scheduler::new(function);
        for block in block_ids(function).filter(|&block| function[block].insts.len() >= SHORTEST).collect::<Vec<_>>() {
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

struct Scheduler {
    uses: Uses,
    /// By instruction: one more than its position in the current block; 0 outside it.
    positions: Vec<u32>,
    /// By instruction: its readers in the block that have not been placed.
    waiting: Vec<u32>,
    /// By instruction: the lanes that are live, as a mask.
    live: Vec<u8>,
    pressure: i32,
}

impl Scheduler {
    fn new(function: &Function) -> Self {
        let count = function.insts.len();
        Self {
            uses: Uses::new(function),
            positions: vec![0; count],
            waiting: vec![0; count],
            live: vec![0; count],
            pressure: 0,
        }
    }

    fn is_local(&self, value: Value) -> bool {
        value.is_some() && self.positions[value.inst().index()] != 0
    }

    fn improve(&mut self, function: &Function, block: BlockId) -> Option<Vec<InstId>> {
        let insts = &function[block].insts;
        if insts.iter().any(|&id| function[id].op == Op::Residency) {
            return None;
        }
        for (position, id) in (1..).zip(insts) {
            self.positions[id.index()] = position;
        }
        let escaping = self.escaping(function, insts);
        self.start(insts, &escaping);
        let old_peak = insts.iter().rev().map(|&id| self.place(function, id)).max().unwrap_or(0);
        let mut better = None;
        if old_peak > 4 {
            self.start(insts, &escaping);
            let (order, peak) = self.order(function, insts);
            better = (peak < old_peak).then_some(order);
        }
        insts.iter().for_each(|id| self.positions[id.index()] = 0);
        better
    }

    /// For each instruction of the block, the lanes that something after the block's instructions reads.
    fn escaping(&mut self, function: &Function, insts: &[InstId]) -> Vec<u8> {
        for &arg in insts.iter().flat_map(|&id| function.args(id)).filter(|arg| arg.is_some()) {
            self.uses.remove(arg);
        }
        let masks =
            insts.iter().map(|&id| self.uses.lanes(id).fold(0, |mask, value| mask | 1 << value.lane())).collect();
        insts.iter().for_each(|&id| self.uses.add(function.args(id)));
        masks
    }

    fn start(&mut self, insts: &[InstId], escaping: &[u8]) {
        for (id, &mask) in insts.iter().zip(escaping) {
            self.live[id.index()] = mask;
        }
        self.pressure = escaping.iter().map(|mask| mask.count_ones() as i32).sum();
    }

    /// Whether an operand of `user` takes a register. What only an output reads is written straight to it.
    fn takes_register(&self, function: &Function, user: InstId, arg: Value) -> bool {
        self.is_local(arg)
            && !function.op(arg).is_operand()
            && !(matches!(function[user].op, Op::Output(_)) && self.uses.of(arg) == 1)
    }

    /// Accounts for `id` coming just before all that is placed, and returns the pressure there.
    fn place(&mut self, function: &Function, id: InstId) -> i32 {
        self.pressure -= std::mem::take(&mut self.live[id.index()]).count_ones() as i32;
        for &arg in function.args(id) {
            if self.takes_register(function, id, arg) && self.live[arg.inst().index()] >> arg.lane() & 1 == 0 {
                self.live[arg.inst().index()] |= 1 << arg.lane();
                self.pressure += 1;
            }
        }
        self.pressure
    }

    fn frees_lanes(&self, function: &Function, id: InstId) -> bool {
        let args = function.args(id);
        let is_new = |&(position, &arg): &(usize, &Value)| {
            self.takes_register(function, id, arg)
                && self.live[arg.inst().index()] >> arg.lane() & 1 == 0
                && !args[..position].contains(&arg)
        };
        args.iter().enumerate().filter(is_new).count() as u32 <= self.live[id.index()].count_ones()
    }

    fn order(&mut self, function: &Function, insts: &[InstId]) -> (Vec<InstId>, i32) {
        // Instructions that touch memory keep their order: each waits for the next.
        let mut in_memory: Vec<InstId> =
            insts.iter().copied().filter(|&id| function[id].op.effect() >= Effect::Reads).collect();
        in_memory.pop();
        for id in insts
            .iter()
            .flat_map(|&id| function.args(id))
            .filter(|&&arg| self.is_local(arg))
            .map(|arg| arg.inst())
            .chain(in_memory.clone())
            .collect::<Vec<_>>()
        {
            self.waiting[id.index()] += 1;
        }
        let mut ready: BinaryHeap<u32> =
            (0..).zip(insts).filter(|(_, id)| self.waiting[id.index()] == 0).map(|(position, _)| position).collect();
        let (mut order, mut peak, mut fresh) = (Vec::with_capacity(insts.len()), 0, Vec::new());
        loop {
            let id = match fresh.pop() {
                Some(id) if self.frees_lanes(function, id) => id,
                Some(id) => {
                    ready.push(self.positions[id.index()] - 1);
                    continue;
                }
                None => match ready.pop() {
                    Some(position) => insts[position as usize],
                    None => break,
                },
            };
            peak = peak.max(self.place(function, id));
            order.push(id);
            let before = (function[id].op.effect() >= Effect::Reads).then(|| in_memory.pop()).flatten();
            let first_fresh = fresh.len();
            for needed in function
                .args(id)
                .iter()
                .filter(|&&arg| self.positions.get(arg.inst().index()) > Some(&0))
                .map(|arg| arg.inst())
                .chain(before)
            {
                self.waiting[needed.index()] -= 1;
                if self.waiting[needed.index()] == 0 {
                    fresh.push(needed);
                }
            }
            fresh[first_fresh..].sort_unstable_by_key(|id| self.positions[id.index()]);
        }
        order.reverse();
        (order, peak)
    }
}
