//! The passes that fit scalar SSA to a machine with four-component registers, shared by DXBC and Direct3D 9.

mod accesses;
mod allocate;
mod fuse;
mod lift;
mod pack;
mod pair;
mod schedule;
mod sink;

use hlslc_common::Span;
use hlslc_vsir::{BlockId, Function, Inst, InstId, Op, Type, Value};

pub(crate) use self::allocate::liveness;
use crate::Pass;

/// The passes of this folder.
pub const PASSES: &[Pass] =
    &[fuse::PASS, accesses::PASS, sink::PASS, lift::PASS, pack::PASS, pair::PASS, schedule::PASS, allocate::PASS];

/// Whether a value is present and needs a register of its own, not being an operand to the machine.
#[inline]
fn is_temporary(function: &Function, value: Value) -> bool {
    value.is_some() && !function.op(value).is_operand()
}

/// Whether an operand is present and defined.
#[inline]
fn matters(function: &Function, value: Value) -> bool {
    value.is_some() && function.op(value) != Op::Undef
}

/// A new constant. From the legal stage on, equal constants need not be one instruction.
pub(crate) fn constant(function: &mut Function, ty: Type, bits: u32) -> Value {
    function.add(Inst::new(Op::Const(bits), ty, 1, Span::default()), &[]).lane(0)
}

fn block_ids(function: &Function) -> impl DoubleEndedIterator<Item = BlockId> + use<> {
    (0..function.blocks.len()).map(BlockId::new)
}

/// Puts new instructions into a block. Each pair is an instruction of the block, in order, and one to go before it.
fn insert_before(function: &mut Function, block: BlockId, additions: Vec<(InstId, InstId)>) {
    if additions.is_empty() {
        return;
    }
    let mut insts = Vec::with_capacity(function[block].insts.len() + additions.len());
    let mut additions = additions.into_iter().peekable();
    for &id in &function[block].insts {
        insts.extend(std::iter::from_fn(|| additions.next_if(|next| next.0 == id)).map(|next| next.1));
        insts.push(id);
    }
    function[block].insts = insts;
}

/// Replaces every operand that has an entry in `new`, a table by [`Value::index`], keeping its modifiers.
fn substitute(function: &mut Function, new: &[Value]) {
    let replace = |values: &mut [Value]| {
        for value in values {
            if let Some(&found) = new.get(value.index()).filter(|found| found.is_some()) {
                *value = found.modified_like(*value);
            }
        }
    };
    for block in block_ids(function) {
        for position in 0..function[block].insts.len() {
            replace(function.args_mut(function[block].insts[position]));
        }
        replace(function[block].end.args_mut());
    }
}
