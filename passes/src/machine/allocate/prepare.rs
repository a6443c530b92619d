//! Copies the operands that the machine cannot read where they are: indices, and doubles that are split or misaligned.
//! Puts each residency status behind its access, since one machine instruction makes both.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Function, Inst, InstId, Op, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::machine::{block_ids, substitute};

pub(super) fn prepare(function: &mut Function) {
    attach_statuses(function);
    let mut index_copies: Vec<(Value, Value)> = Vec::new();
    for block in block_ids(function) {
        let needs_look =
            |&id: &InstId| indices(function[id].op) > 0 || matches!(function[id].op, Op::Double(_));
        if !function[block].insts.iter().any(needs_look) {
            continue;
        }
        index_copies.clear();
        let mut insts = Vec::new();
        for id in std::mem::take(&mut function[block].insts) {
            for position in 0..indices(function[id].op) {
                let index = function.args(id)[position];
                if index.is_none()
                    || !function.op(index).is_machine_operand()
                    || function.constant(index).is_some()
                {
                    continue;
                }
                let known = index_copies
                    .iter()
                    .rev()
                    .take(8)
                    .find(|known| known.0 == index)
                    .map(|known| known.1);
                let copy =
                    known.unwrap_or_else(|| copy(function, id, &[index], &mut insts).lane(0));
                index_copies.extend(known.is_none().then_some((index, copy)));
                function.args_mut(id)[position] = copy;
            }
            if matches!(function[id].op, Op::Double(_)) {
                align_doubles(function, id, &mut insts);
            }
            insts.push(id);
        }
        function[block].insts = insts;
    }
}

/// Moving a status up is safe, because its access is all that it reads. Several of one access become one.
fn attach_statuses(function: &mut Function) {
    let statuses: Vec<InstId> = function
        .placed()
        .filter(|&id| function[id].op == Op::Residency)
        .collect();
    if statuses.is_empty() {
        return;
    }
    let mut by_access = FxHashMap::default();
    let mut renamed = vec![Value::NONE; function.value_count()];
    for status in statuses {
        let first = *by_access
            .entry(function.args(status)[0].inst())
            .or_insert(status);
        renamed[status.lane(0).index()] = first.lane(0);
    }
    substitute(function, &renamed);
    for block in block_ids(function) {
        let others = function[block]
            .insts
            .iter()
            .filter(|&&id| function[id].op != Op::Residency);
        function[block].insts = others
            .flat_map(|id| [Some(id), by_access.get(id)])
            .flatten()
            .copied()
            .collect();
    }
}

/// How many of the first operands are indices into a register file.
fn indices(op: Op) -> usize {
    match op {
        Op::Uniform { .. } => 2,
        Op::IndexedInput { .. } | Op::IndexedInterpolate { .. } => 1,
        Op::Input(_) | Op::Table { .. } | Op::Resource(_) | Op::Load { .. } | Op::Store { .. } => 1,
        _ => 0,
    }
}

/// Appends a copy of `values`, for `user`.
fn copy(
    function: &mut Function,
    user: InstId,
    values: &[Value],
    insts: &mut Vec<InstId>,
) -> InstId {
    let id = function.add(
        Inst::new(
            Op::Alu(Alu::Mov),
            Type::Int,
            values.len(),
            function[user].span,
        ),
        values,
    );
    insts.push(id);
    id
}

fn align_doubles(function: &mut Function, id: InstId, insts: &mut Vec<InstId>) {
    let pairs: SmallVec<[[Value; 2]; 3]> = function.args(id).as_chunks().0.into();
    for (position, [low, high]) in pairs.into_iter().enumerate() {
        let is_whole = matches!(function.op(low), Op::Double(_) | Op::Uniform { .. })
            && low.lane() % 2 == 0
            && high == low.inst().lane(low.lane() + 1);
        if !is_whole && (function.constant(low).is_none() || function.constant(high).is_none()) {
            let pair = copy(function, id, &[low, high], insts);
            function.args_mut(id)[2 * position..][..2].copy_from_slice(&pair.lanes()[..2]);
        }
    }
}
