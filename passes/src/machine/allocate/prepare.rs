//! Establishes what the allocator assumes, before liveness is computed:
//!
//! - A residency status stands directly behind its access, since one instruction makes both.
//! - An index is a constant or a temporary, not an input or a uniform.
//! - The halves of a double operand are constants, or an aligned pair of lanes of one result.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Function, Inst, InstId, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::machine::{insert_before, substitute};

/// How many of the latest copies of indices are searched for one that can serve again.
const COPIES_SEARCHED: usize = 8;

/// Returns whether anything changed.
pub(super) fn prepare(function: &mut Function) -> bool {
    let has_statuses = attach_statuses(function);
    let mut copier = Copier::default();
    for block in function.block_ids() {
        copier.index_copies.clear();
        for position in 0..function[block].insts.len() {
            let id = function[block].insts[position];
            match function[id].op {
                Op::Double(_) => copier.align_doubles(function, id),
                op => {
                    for operand in 0..index_count(op) {
                        copier.copy_index(function, id, operand);
                    }
                }
            }
        }
    }
    let has_copies = !copier.additions.is_empty();
    insert_before(function, copier.additions);
    has_statuses || has_copies
}

/// Moving a status up is safe, because its access is all that it reads. Several statuses of one
/// access become one. Returns whether there are any.
fn attach_statuses(function: &mut Function) -> bool {
    let is_status = |function: &Function, id: InstId| matches!(function[id].op, Op::Residency);
    if !function.placed().any(|id| is_status(function, id)) {
        return false;
    }
    let mut by_access = FxHashMap::default();
    let mut renamed = vec![Value::NONE; function.value_count()];
    for status in function.placed().filter(|&id| is_status(function, id)) {
        let access = function.args(status)[0].inst();
        let first = *by_access.entry(access).or_insert(status);
        renamed[status.lane(0).index()] = first.lane(0);
    }
    substitute(function, &renamed);
    for block in function.block_ids() {
        for id in std::mem::take(&mut function[block].insts) {
            if !is_status(function, id) {
                function[block].insts.push(id);
                function[block].insts.extend(by_access.get(&id));
            }
        }
    }
    true
}

/// How many of the first operands are indices into a register file.
fn index_count(op: Op) -> usize {
    match op {
        Op::Uniform { .. } => 2,
        Op::IndexedInput { .. } | Op::IndexedInterpolate { .. } => 1,
        Op::Input(_) | Op::Table { .. } | Op::Resource(_) | Op::Load { .. } | Op::Store { .. } => 1,
        _ => 0,
    }
}

#[derive(Default)]
struct Copier {
    /// For [`insert_before`].
    additions: Vec<(InstId, InstId)>,
    /// The indices that the current block has copied, each with its copy.
    index_copies: Vec<(Value, Value)>,
}

impl Copier {
    fn copy_index(&mut self, function: &mut Function, user: InstId, position: usize) {
        let index = function.args(user)[position];
        if index.is_none()
            || !function.op(index).is_machine_operand()
            || function.constant(index).is_some()
        {
            return;
        }
        let mut recent = self.index_copies.iter().rev().take(COPIES_SEARCHED);
        let copy = match recent.find(|&&(copied, _)| copied == index) {
            Some(&(_, copy)) => copy,
            None => {
                let copy = self.copy(function, user, &[index]).lane(0);
                self.index_copies.push((index, copy));
                copy
            }
        };
        function.args_mut(user)[position] = copy;
    }

    fn align_doubles(&mut self, function: &mut Function, user: InstId) {
        let doubles: SmallVec<[[Value; 2]; 3]> = function.args(user).as_chunks().0.into();
        for (position, [low, high]) in doubles.into_iter().enumerate() {
            let is_aligned = matches!(function.op(low), Op::Double(_) | Op::Uniform { .. })
                && low.lane() % 2 == 0
                && high == low.inst().lane(low.lane() + 1);
            let is_literal = function.constant(low).is_some() && function.constant(high).is_some();
            if !is_aligned && !is_literal {
                let copy = self.copy(function, user, &[low, high]);
                function.args_mut(user)[2 * position..][..2].copy_from_slice(&copy.lanes()[..2]);
            }
        }
    }

    /// Makes a copy of `values`, to go before `user`.
    fn copy(&mut self, function: &mut Function, user: InstId, values: &[Value]) -> InstId {
        let span = function[user].span;
        let inst = Inst::new(Op::Alu(Alu::Mov), Type::Int, values.len(), span);
        let copy = function.add(inst, values);
        self.additions.push((user, copy));
        copy
    }
}
