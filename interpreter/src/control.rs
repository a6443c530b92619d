//! The control flow of one thread.

use hlslc_common::arithmetic::OperandType;
use hlslc_vsir::{
    Allocation, Barrier, BlockId, Effect, Function, FunctionId, InstId, JumpKind, Op, Terminator,
    Traits, Type,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::machine::Machine;
use super::outcome::Stopped;
use super::thread::{Frame, Level, Thread};

/// Whether a thread must wait at `op` for the others that will come to it.
fn involves_other_threads(op: Op) -> bool {
    match op {
        Op::Barrier(barrier) => barrier.contains(Barrier::THREADS),
        Op::Invoke(invocation, _) => invocation == hlslc_vsir::Invocation::DispatchMesh,
        _ => op.has(Traits::DERIVES) || op.effect() == Effect::Wave,
    }
}

/// The leaves that `function` reads. Constants come first, since they are the indices of others.
fn leaves_in_use(function: &Function) -> Vec<InstId> {
    let mut leaves = Vec::new();
    for value in function.uses() {
        for used in function.args(value.inst()).iter().chain([&value]) {
            if used.is_some() && function.is_leaf(used.inst()) {
                leaves.push(used.inst());
            }
        }
    }
    leaves.sort_by_key(|&leaf| (!function.args(leaf).is_empty(), leaf));
    leaves.dedup();
    leaves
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
        // Leaves stand in no block, so they are evaluated now.
        let known = self.leaves[id.index()].take();
        let leaves = known.unwrap_or_else(|| leaves_in_use(function));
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
                if thread.has_ended {
                    thread.frames.clear();
                    return Ok(());
                }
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
            self.terminate(thread, function, &block.terminator);
        }
        Ok(())
    }

    /// Runs the terminator of the current block.
    fn terminate(&mut self, thread: &mut Thread, function: &'a Function, terminator: &Terminator) {
        let args = self.terminator_operands(thread, function, terminator);
        if let Terminator::Loop { merge, .. } | Terminator::Call { merge, .. } = *terminator {
            let opener = thread.top().block;
            thread.nesting.push(Level {
                opener,
                iteration: 0,
                merge,
            });
        }
        match *terminator {
            Terminator::If {
                then, otherwise, ..
            } => {
                let mut arm = if args[0] != 0 { then } else { otherwise };
                if self.settings.obeys_unroll_counts {
                    arm = super::promises::forced_exit(thread, function).unwrap_or(arm);
                }
                self.arrive(thread, function, arm, &[]);
            }
            Terminator::Switch {
                ref cases, merge, ..
            } => {
                let selector = args[0] as u32;
                let labelled = cases.iter().find(|case| case.labels.contains(&selector));
                let case = labelled.or_else(|| cases.iter().find(|case| case.is_default));
                self.arrive(thread, function, case.map_or(merge, |case| case.block), &[]);
            }
            Terminator::Loop { header, .. } => self.arrive(thread, function, header, &args),
            Terminator::Jump { kind, target, .. } => {
                let outermost = thread.top().nesting;
                match thread.nesting[outermost..].last_mut() {
                    Some(innermost) if kind == JumpKind::Continue => innermost.iteration += 1,
                    // A break of a switch has another target, and leaves the loop open.
                    Some(innermost) if innermost.merge == target => {
                        thread.nesting.pop();
                    }
                    _ => {}
                }
                self.arrive(thread, function, target, &args);
            }
            Terminator::Call {
                function: callee, ..
            } => self.enter(thread, callee, &args),
            Terminator::Return(_) | Terminator::Unreachable => self.leave(thread, &args),
        }
    }

    fn terminator_operands(
        &mut self,
        thread: &mut Thread,
        function: &Function,
        terminator: &Terminator,
    ) -> SmallVec<[u64; 8]> {
        let ty = match terminator {
            Terminator::If { .. } => OperandType::Bool,
            _ => OperandType::Float,
        };
        let mut operands = SmallVec::new();
        for &arg in terminator.args() {
            let mut bits = self.read(thread, function, arg, 0);
            if arg.has_modifiers() {
                bits = arg.modify(bits as u32, ty).into();
            }
            operands.push(bits);
        }
        operands
    }

    /// Returns from the current function. With no caller, the thread has ended.
    fn leave(&mut self, thread: &mut Thread, results: &[u64]) {
        let outermost = thread.top().nesting;
        thread.nesting.truncate(outermost);
        thread.frames.pop();
        if let Some(call) = thread.nesting.pop() {
            let caller = &self.program.functions[thread.top().function];
            self.arrive(thread, caller, call.merge, results);
        }
    }

    /// Goes to the start of `block`, and gives its parameters the values `args`.
    fn arrive(&mut self, thread: &mut Thread, function: &Function, block: BlockId, args: &[u64]) {
        let is_helper = thread.identity.is_helper;
        let frame = thread.top();
        for (param, &bits) in function[block].params.iter().zip(args) {
            // An argument that has a register is already there.
            if function.allocation(param.lane(0)) == Allocation::None {
                frame.values[param.lane(0).index()] = bits;
            }
        }
        frame.block = block;
        frame.next = 0;
        if !is_helper {
            self.outcome.visits[frame.function.index()][block.index()] += 1;
        }
    }
}
