//! The single words that loads and stores of buffers touch. A *word* here is one lane of an access,
//! which from shader model 6 on may have 16 or 64 bits.

use hlslc_common::Flags;
use hlslc_common::arithmetic::{Alu, Width};
use hlslc_vsir::{Function, Inst, InstId, Op, Type, Value};

use crate::analysis::split_offset;

/// The position of the first word among the operands of [`Op::StoreBuffer`]. Before it come the
/// handle, the element and the byte offset.
pub(in crate::optimise) const FIRST_WORD: usize = 3;

/// Where a word is. Equal addresses are the same word, but so may different ones be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Address {
    pub handle: Value,
    pub element: Value,
    /// The computed part of the byte offset, if it has one.
    base: Value,
    /// The constant part.
    bytes: u32,
    width: Width,
}

impl Address {
    /// Of one word of a load or a store.
    pub fn of(function: &Function, access: InstId, word: usize) -> Self {
        let args = function.args(access);
        let offset = args[2];
        let (base, bytes) = match function.constant(offset) {
            Some(bytes) => (Value::NONE, bytes),
            None => {
                let (base, bytes) = split_offset(function, offset);
                (base, bytes.cast_unsigned())
            }
        };
        let width = function.moved_width(access);
        Self {
            handle: args[0],
            element: args[1],
            base,
            bytes: bytes.wrapping_add(width.bytes() * word as u32),
            width,
        }
    }

    /// Whether the constant part of `other` is that of a byte of this word.
    fn covers_start_of(self, other: Self) -> bool {
        other.bytes.wrapping_sub(self.bytes) < self.width.bytes()
    }

    pub fn may_alias(self, other: Self, function: &Function, flags: Flags) -> bool {
        // Elements at addresses may overlap in any way, whatever their types.
        let is_addressed =
            |it: Self| it.element.is_some() && function.ty(it.element) == Type::Int64;
        if (is_addressed(self) || is_addressed(other))
            && (self.handle, self.element) != (other.handle, other.element)
        {
            return true;
        }
        // Different fields are apart in any two elements.
        let is_other_field = self.handle == other.handle
            && self.base == other.base
            && !self.covers_start_of(other)
            && !other.covers_start_of(self);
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

/// The words that a store writes.
pub(super) fn stored_words(function: &Function, store: InstId) -> [Value; 4] {
    std::array::from_fn(|word| function.args(store)[FIRST_WORD + word])
}

/// Appends to `insts` what replaces `store` if only `words` are left of it. A store writes
/// consecutive words, so there is one for each run of those that are present.
pub(super) fn split_store(
    function: &mut Function,
    store: InstId,
    words: [Value; 4],
    insts: &mut Vec<InstId>,
) {
    let inst = function[store];
    let mut first = 0;
    for run in words.split(|word| word.is_none()) {
        if !run.is_empty() {
            let address = Address::of(function, store, first);
            let mut offset = function.add_constant(Type::Int, address.bytes);
            if address.base.is_some() {
                let add = Inst::new(Op::Alu(Alu::IAdd), Type::Int, 1, inst.span);
                let sum = function.add(add, &[address.base, offset]);
                insts.push(sum);
                offset = sum.lane(0);
            }
            let mut args = [Value::NONE; FIRST_WORD + 4];
            args[..FIRST_WORD].copy_from_slice(&[address.handle, address.element, offset]);
            args[FIRST_WORD..][..run.len()].copy_from_slice(run);
            insts.push(function.add(inst, &args));
        }
        first += run.len() + 1;
    }
}
