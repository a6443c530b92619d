//! The passes that fit scalar SSA to a machine whose registers have four components.
//!
//! | Step | Passes |
//! |---|---|
//! | Instruction selection | `fuse`, `join-accesses`, `pair` |
//! | Vectorisation | `sink-outputs` and `lift` prepare for `pack` |
//! | Scheduling | `schedule` |
//! | Register allocation | `allocate-registers`, on the parts in [`registers`] |
//!
//! DXBC and Direct3D 9 share this code, so it imports nothing from either's folder. What differs
//! between their machines is in [`Machine`].
//!
//! A *lane* is one result of an instruction, and a *component* is one quarter of a register.

mod accesses;
mod allocate;
mod description;
mod fuse;
mod lift;
mod pack;
mod pair;
pub(crate) mod registers;
mod schedule;
mod sink;

use hlslc_vsir::{Function, InstId, Op, Value};

pub(crate) use self::description::Machine;
use crate::Pass;

/// The passes of this folder.
pub const PASSES: &[Pass] = &[
    fuse::PASS,
    accesses::PASS,
    sink::PASS,
    lift::PASS,
    pack::PASS,
    pair::PASS,
    schedule::PASS,
    allocate::PASS,
];

/// The components of a register, and so the most lanes of an instruction.
pub(crate) const COMPONENTS: usize = 4;

/// Whether a value is present and needs a temporary register, which a machine operand does not.
#[inline]
pub(crate) fn is_temporary(function: &Function, value: Value) -> bool {
    value.is_some() && !function.op(value).is_machine_operand()
}

/// Whether an operand is present and not undefined. A machine may read anything for any other.
#[inline]
pub(crate) fn is_defined(function: &Function, value: Value) -> bool {
    value.is_some() && !matches!(function.op(value), Op::Undef)
}

/// Whether one operation of the source made both instructions, as `a.xy * b` makes two products.
/// This only guides choices between forms that compute the same.
#[inline]
fn have_same_origin(function: &Function, a: InstId, b: InstId) -> bool {
    function[a].span.origin == function[b].span.origin
}

/// Puts new instructions into the blocks. Each pair is an instruction in a block, and a new one to
/// go before it. The pairs are in the order of the code.
pub(crate) fn insert_before(function: &mut Function, additions: Vec<(InstId, InstId)>) {
    let mut additions = additions.into_iter().peekable();
    for (_, block) in function.blocks.iter_mut() {
        let Some((next_anchor, _)) = additions.peek() else {
            return;
        };
        if !block.insts.contains(next_anchor) {
            continue;
        }
        let room = block.insts.len() + additions.len().min(block.insts.len());
        for id in std::mem::replace(&mut block.insts, Vec::with_capacity(room)) {
            while let Some((_, new)) = additions.next_if(|&(anchor, _)| anchor == id) {
                block.insts.push(new);
            }
            block.insts.push(id);
        }
    }
}

/// Replaces each of `values` that has an entry in `new`, a table by [`Value::index`]. Modifiers are
/// kept.
#[inline]
pub(crate) fn rename(values: &mut [Value], new: &[Value]) {
    for value in values {
        if let Some(&found) = new.get(value.index())
            && found.is_some()
        {
            *value = found.modified_like(*value);
        }
    }
}

/// Does [`rename`] to every operand.
pub(crate) fn substitute(function: &mut Function, new: &[Value]) {
    for block in function.block_ids() {
        for position in 0..function[block].insts.len() {
            rename(function.args_mut(function[block].insts[position]), new);
        }
        rename(function[block].terminator.args_mut(), new);
    }
    function.rebind(|_, value| {
        let entry = |lane: Value| new.get(lane.index()).copied().filter(|it| it.is_some());
        // Where some lanes of an instruction have moved, the others may have lost their meaning.
        let has_moved = |lane| entry(lane).is_some_and(|to| to.inst() == value.inst());
        match entry(value) {
            Some(found) => found,
            None if value.inst().lanes().into_iter().any(has_moved) => Value::NONE,
            None => value,
        }
    });
}
