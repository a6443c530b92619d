//! The control flow of one thread.

use hlslc_common::arithmetic::OperandType;
use hlslc_vsir::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::machine::Machine;
use super::outcome::Stopped;
use super::thread::{Frame, Level, Thread};

/// Whether a thread must wait at `op` for the others that will come to it.
fn involves_other_threads(op: Op) -> bool {
    match op {
        Op::Barrier(barrier) => barrier.contains(Barrier::THREADS),
        _ => op.has(Traits::DERIVES) || op.effect() == Effect::Wave,
    }
}

impl<'a> Machine<'a> {
    /// Calls a function.
    pub fn enter(&mut self, thread: &mut Thread, id: FunctionId, args: &[u64]) {
        let function = &self.program.functions[id];
        let count = function.value_count() + 4 * function.temps as usize;
        let values = vec![self.garbage(Type::Float).into(); count];
        thread.frames.push(Frame {
            function: id,
            block: Function::ENTRY,
            next: 0,
            values,
            statuses: FxHashMap::default(),
            nesting: thread.nesting.len(),
        });
        let leaves = self.leaves[id.index()].take().unwrap_or_else(|| {
            let with_indices = function
                .uses()
                .flat_map(|value| function.args(value.inst()).iter().copied().chain([value]));
            let used = with_indices
                .filter(|value| value.is_some())
                .map(Value::inst);
            let mut leaves: Vec<_> = used.filter(|&inst| function.is_leaf(inst)).collect();
            leaves.sort_by_key(|&inst| (!function.args(inst).is_empty(), inst));
            leaves.dedup();
            leaves
        });
        for &leaf in &leaves {
            let results = self.execute(thread, function, leaf);
            thread.top().values[leaf.lane(0).index()..][..4].copy_from_slice(&results);
        }
        thread.steps += leaves.len() as u64;
        self.leaves[id.index()] = Some(leaves);
        self.arrive(thread, function, Function::ENTRY, args);
    }

    /// Runs until the thread ends, or comes to an instruction that involves other threads.
    pub fn advance(&mut self, thread: &mut Thread) -> Result<(), Stopped> {
        if let Some(tracker) = &mut self.memory.tracker {
            tracker.thread = thread.identity.index;
        }
        while let Some(frame) = thread.frames.last() {
            let function = &self.program.functions[frame.function];
            let block = &function[frame.block];
            for &id in &block.insts[frame.next..] {
                if involves_other_threads(function[id].op) {
                    return Ok(());
                }
                let results = self.execute(thread, function, id);
                self.finish(thread, function, id, results);
            }
            thread.steps += 1;
            self.total_steps += block.insts.len() as u64 + 1;
            if self.total_steps > self.settings.total_step_limit {
                return Err(Stopped::TotalStepLimit);
            }
            if thread.steps > self.settings.step_limit {
                if !thread.is_discarded {
                    return Err(Stopped::StepLimit);
                }
                // Nothing that a discarded pixel does can be seen, so it need not end by itself.
                thread.frames.clear();
                return Ok(());
            }
            if self.settings.checks_promises && self.breaks_promise(thread, function) {
                return Err(Stopped::BrokenPromise);
            }
            self.end(thread, function, &block.terminator);
        }
        Ok(())
    }

    fn end(&mut self, thread: &mut Thread, function: &'a Function, end: &Terminator) {
        let class = if matches!(end, Terminator::If { .. }) {
            OperandType::Bool
        } else {
            OperandType::Float
        };
        let read = |&arg: &Value| match self.read(thread, function, arg, 0) {
            bits if arg.has_modifiers() => arg.modify(bits as u32, class).into(),
            bits => bits,
        };
        let args: SmallVec<[u64; 8]> = end.args().iter().map(read).collect();
        let opener = thread.top().block;
        match *end {
            Terminator::If {
                then, otherwise, ..
            } => self.arrive(
                thread,
                function,
                if args[0] != 0 { then } else { otherwise },
                &[],
            ),
            Terminator::Switch {
                ref cases, merge, ..
            } => {
                let labelled = cases
                    .iter()
                    .find(|case| case.labels.contains(&(args[0] as u32)));
                let case = labelled.or_else(|| cases.iter().find(|case| case.is_default));
                self.arrive(thread, function, case.map_or(merge, |case| case.block), &[]);
            }
            Terminator::Loop { header, merge, .. } => {
                thread.nesting.push(Level {
                    opener,
                    iteration: 0,
                    merge,
                });
                self.arrive(thread, function, header, &args);
            }
            Terminator::Jump { kind, target, .. } => {
                let outermost = thread.top().nesting;
                match thread.nesting[outermost..].last_mut() {
                    Some(level) if kind == JumpKind::Continue => level.iteration += 1,
                    Some(level) if level.merge == target => drop(thread.nesting.pop()),
                    _ => {}
                }
                self.arrive(thread, function, target, &args);
            }
            Terminator::Call {
                function: callee,
                merge,
                ..
            } => {
                thread.nesting.push(Level {
                    opener,
                    iteration: 0,
                    merge,
                });
                self.enter(thread, callee, &args);
            }
            Terminator::Return(_) | Terminator::Unreachable => {
                let outermost = thread.top().nesting;
                thread.nesting.truncate(outermost);
                thread.frames.pop();
                if let Some(call) = thread.nesting.pop() {
                    let caller = &self.program.functions[thread.top().function];
                    self.arrive(thread, caller, call.merge, &args);
                }
            }
        }
    }

    fn arrive(&mut self, thread: &mut Thread, function: &Function, block: BlockId, args: &[u64]) {
        for (param, &bits) in function[block]
            .params
            .iter()
            .map(|param| param.lane(0))
            .zip(args)
        {
            // An argument that has a register is already there.
            if function.allocation(param) == Allocation::None {
                thread.top().values[param.index()] = bits;
            }
        }
        let counts = u64::from(!thread.identity.is_helper);
        let frame = thread.top();
        (frame.block, frame.next) = (block, 0);
        self.outcome.visits[frame.function.index()][block.index()] += counts;
    }
}
