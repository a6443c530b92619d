//! What the source promises about its loops. The unroller relies on both promises, as FXC's does.
//!
//! - An index inside a loop stays within its array, so a loop over an array of 4 is unrolled 4
//!   times. A run that breaks this has no defined result.
//! - A loop marked `[unroll(n)]` runs `n` iterations at most. It is ended there, at its first exit.

use hlslc_vsir::{BlockId, Function, Hint, InstId, JumpKind, Op, Program, Terminator, Value};

use crate::machine::Machine;
use crate::thread::Thread;

/// How deep an index that is no longer in the code is followed to values that are.
const DEEPEST: u32 = 8;

impl Machine<'_> {
    /// Whether `thread`, which has just run the instructions of a block, has left an array inside a loop
    /// there.
    pub fn breaks_promise(&self, thread: &Thread, function: &Function) -> bool {
        let frame = thread.frames.last().expect("the thread is running");
        let block = frame.block;
        if thread.nesting[frame.nesting..].is_empty() {
            return false;
        }
        let checks = function.index_checks_in(block.index()..block.index() + 1);
        let in_source = checks.iter().map(|check| (check.index, check.length));
        let instructions = function[block].insts.iter();
        let in_code = instructions.filter_map(|&id| indexed_access(self.program, function, id));
        in_source.chain(in_code).any(|(index, length)| {
            value_of(function, &frame.values, index, 0).is_some_and(|index| index >= length)
        })
    }
}

/// The arm that `thread` has to take, whatever the condition, because the `if` that ends its block
/// is the first exit of an `[unroll(n)]` loop and passing it would start an iteration too many.
pub(super) fn forced_exit(thread: &Thread, function: &Function) -> Option<BlockId> {
    let frame = thread.frames.last()?;
    let level = thread.nesting[frame.nesting..].last()?;
    let Terminator::Loop {
        header,
        hint: Hint::Unroll(Some(count)),
        ..
    } = function[level.opener].terminator
    else {
        return None;
    };
    let breaks = |arm: &BlockId| function[*arm].terminator.jump_kind() == Some(JumpKind::Break);
    let mut top_level = std::iter::successors(Some(header), |&at| function[at].terminator.merge());
    let (exit, arm) = top_level.find_map(|at| match function[at].terminator {
        Terminator::If {
            then, otherwise, ..
        } => Some((at, [then, otherwise].into_iter().find(breaks)?)),
        _ => None,
    })?;
    // The test of a `do` loop starts the next iteration, and that of any other the present one.
    let rest = &function[function[exit].terminator.merge()?];
    let tests_last = rest.insts.is_empty() && rest.terminator.merge().is_none();
    let started = level.iteration + if tests_last { 2 } else { 1 };
    (exit == frame.block && started > count).then_some(arm)
}

/// The computed index of an instruction, and the number of rows or resources that it may reach.
fn indexed_access(program: &Program, function: &Function, id: InstId) -> Option<(Value, u32)> {
    let index = *function.args(id).first().filter(|index| index.is_some())?;
    let length = match function[id].op {
        Op::Load { variable, row } | Op::Store { variable, row } | Op::Table { variable, row } => {
            program.variables[variable].rows.checked_sub(row)?
        }
        Op::Uniform { resource, row } => {
            let constants = program.resources[resource].constants.iter();
            let ends = constants.map(|it| it.offset.saturating_add(it.size).div_ceil(16));
            ends.filter(|&end| end > row).min()? - row
        }
        _ => return None,
    };
    Some((index, length))
}

/// The bits of an index. An index check keeps nothing alive, so its value may have left the code,
/// and then has to be computed from its operands.
fn value_of(function: &Function, values: &[u64], value: Value, depth: u32) -> Option<u32> {
    let id = value.inst();
    if !function[id].ty.is_word() {
        return None;
    }
    if let Some(bits) = function.constant(value) {
        return Some(bits);
    }
    if function.is_leaf(id) {
        // A leaf is computed only if the code reads it.
        return function
            .uses()
            .any(|used| used == value)
            .then(|| values[value.index()] as u32);
    }
    let mut blocks = function.blocks.iter();
    if blocks.any(|(_, block)| block.params.contains(&id) || block.insts.contains(&id)) {
        return Some(values[value.index()] as u32);
    }
    let op = match function[id].op {
        Op::Alu(op) if depth < DEEPEST => op,
        _ => return None,
    };
    let operands = function.args(id).iter();
    let operands = operands.map(|&operand| value_of(function, values, operand, depth + 1));
    Some(op.evaluate(&operands.collect::<Option<Vec<_>>>()?))
}
