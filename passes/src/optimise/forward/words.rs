//! The single words that loads and stores of buffers touch.

use hlslc_common::Flags;
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Function, Inst, InstId, Op, Type, Value};

use crate::analysis::split_offset;
use crate::machine::constant;

/// Where a word is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Address {
    pub handle: Value,
    element: Value,
    /// The computed part of the byte offset, if it has one.
    base: Value,
    bytes: u32,
}

impl Address {
    /// Of a word of the load or store `id`.
    pub fn of(function: &Function, id: InstId, word: usize) -> Self {
        let args = function.args(id);
        let (base, bytes) = match (function.constant(args[2]), split_offset(function, args[2])) {
            (Some(bytes), _) => (Value::NONE, bytes),
            (None, (base, bytes)) => (base, bytes.cast_unsigned()),
        };
        Self {
            handle: args[0],
            element: args[1],
            base,
            bytes: bytes.wrapping_add(4 * word as u32),
        }
    }

    pub fn may_be(self, other: Self, function: &Function, flags: Flags) -> bool {
        // Different fields are apart in any two elements.
        let is_other_field =
            self.handle == other.handle && self.base == other.base && self.bytes != other.bytes;
        !is_other_field && may_share_memory(function, [self.handle, other.handle], flags)
    }
}

/// Whether two handles may stand for the same memory.
pub(super) fn may_share_memory(function: &Function, handles: [Value; 2], flags: Flags) -> bool {
    match handles.map(|handle| function.op(handle)) {
        [Op::Resource(a), Op::Resource(b)] => a == b || flags.contains(Flags::RESOURCES_MAY_ALIAS),
        _ => true,
    }
}

/// Appends what replaces `store` if only `words` are left of it: a store for each run of those that are present.
pub(super) fn store_runs(
    function: &mut Function,
    store: InstId,
    words: [Value; 4],
    insts: &mut Vec<InstId>,
) {
    let inst = function[store];
    let mut first = 0;
    for run in words.split(|word| word.is_none()) {
        if !run.is_empty() {
            let Address {
                handle,
                element,
                base,
                bytes,
            } = Address::of(function, store, first);
            let mut offset = constant(function, Type::Int, bytes);
            if base.is_some() {
                let sum = function.add(
                    Inst::new(Op::Alu(Alu::IAdd), Type::Int, 1, inst.span),
                    &[base, offset],
                );
                insts.push(sum);
                offset = sum.lane(0);
            }
            let mut args = [
                handle,
                element,
                offset,
                Value::NONE,
                Value::NONE,
                Value::NONE,
                Value::NONE,
            ];
            args[3..][..run.len()].copy_from_slice(run);
            insts.push(function.add(inst, &args));
        }
        first += run.len() + 1;
    }
}
