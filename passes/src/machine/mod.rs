//! The passes that fit scalar SSA to a machine with four-component registers, shared by DXBC and Direct3D 9.

mod accesses;
mod allocate;
mod fuse;
mod lift;
mod pack;
mod pair;
pub(crate) mod registers;
mod schedule;
mod sink;

use hlslc_common::Span;
use hlslc_vsir::{BlockId, Function, Inst, InstId, Op, Type, Value};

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

/// Whether a value is present and needs a register of its own, not being an operand to the machine.
#[inline]
pub(crate) fn is_temporary(function: &Function, value: Value) -> bool {
    value.is_some() && !function.op(value).is_machine_operand()
}

/// Whether an operand is present and defined.
#[inline]
fn matters(function: &Function, value: Value) -> bool {
    value.is_some() && !matches!(function.op(value), Op::Undef)
}

/// A new constant. From the legal stage on, equal constants need not be one instruction.
pub(crate) fn constant(function: &mut Function, ty: Type, bits: u32) -> Value {
    function
        .add(
            Inst::new(Op::Const(bits.into()), ty, 1, Span::default()),
            &[],
        )
        .lane(0)
}

pub(crate) fn block_ids(function: &Function) -> impl DoubleEndedIterator<Item = BlockId> + use<> {
    (0..function.blocks.len()).map(BlockId::new)
}

/// Puts new instructions into the blocks. Each pair is a placed instruction, in order, and one to go before it.
pub(crate) fn insert_before(function: &mut Function, additions: Vec<(InstId, InstId)>) {
    let mut additions = additions.into_iter().peekable();
    for (_, block) in function.blocks.iter_mut() {
        if !additions
            .peek()
            .is_some_and(|next| block.insts.contains(&next.0))
        {
            continue;
        }
        let room = block.insts.len() + additions.len().min(block.insts.len());
        for id in std::mem::replace(&mut block.insts, Vec::with_capacity(room)) {
            while let Some((_, new)) = additions.next_if(|next| next.0 == id) {
                block.insts.push(new);
            }
            block.insts.push(id);
        }
    }
}

/// Replaces each of `values` that has an entry in `new`, a table by [`Value::index`], keeping its modifiers.
#[inline]
pub(crate) fn rename(values: &mut [Value], new: &[Value]) {
    for value in values {
        if let Some(&found) = new.get(value.index()).filter(|found| found.is_some()) {
            *value = found.modified_like(*value);
        }
    }
}

/// Does [`rename`] to every operand.
fn substitute(function: &mut Function, new: &[Value]) {
    for block in block_ids(function) {
        for position in 0..function[block].insts.len() {
            rename(function.args_mut(function[block].insts[position]), new);
        }
        rename(function[block].terminator.args_mut(), new);
    }
}
