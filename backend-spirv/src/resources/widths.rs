//! Numbers of 16 and 64 bits in buffers that are arrays of words, and images of 64-bit integers.
//!
//! A 64-bit number is two words. A 16-bit one is half of a word whose other half may belong to
//! another invocation, so it is stored by atomics, unless one store fills the whole word. Where
//! that will not do, the buffer gets an *alias*: another variable, whose numbers have that width.

use hlslc_common::arithmetic::{Alu, Width};
use hlslc_common::reflection::RegisterClass;
use hlslc_vsir::{Function, InstId, Value};
use spirv::{Capability, Decoration, MemorySemantics, Op, Scope};

use super::buffers::Address;
use super::types::WORD_BYTES;
use super::{Handle, ResourceType};
use crate::encoder::Id;
use crate::encoder::Scalar::{self, Uint, Uint16, Uint64};
use crate::values::scalar_of;
use crate::writer::Writer;
use crate::{Descriptor, Vulkan};

const HALF_BYTES: u32 = Width::W16.bytes();
const HALF_MASK: u32 = u16::MAX as u32;
/// How many operations deep [`remainder`] looks.
const MOST_DEPTH: u32 = 4;

/// What is left of `value` when it is divided by the bytes of a word, if its arithmetic shows that.
fn remainder(function: &Function, value: Value, depth: u32) -> Option<u32> {
    if let Some(constant) = function.constant(value) {
        return Some(constant % WORD_BYTES);
    }
    let hlslc_vsir::Op::Alu(op @ (Alu::IAdd | Alu::IMul)) = function.op(value) else {
        return None;
    };
    let depth = depth.checked_sub(1)?;
    let args = function.args(value.inst());
    match (op, [0, 1].map(|at| remainder(function, args[at], depth))) {
        (Alu::IMul, [Some(0), _] | [_, Some(0)]) => Some(0),
        (_, [Some(a), Some(b)]) => Some(op.evaluate(&[a, b]) % WORD_BYTES),
        _ => None,
    }
}

/// Where a 16-bit number lies.
struct HalfWord {
    /// The index of its word.
    index: Id,
    /// The position of its lowest bit there.
    shift: Id,
}

impl<'a> Writer<'a> {
    /// The position in bytes of the first lane of a load or a store that has the operands `args`.
    fn byte_address(&mut self, handle: &Handle, args: &[Value]) -> Address {
        self.address_in_units(handle.resource, args[1], args[2], 1)
    }

    fn half_word(&mut self, bytes: Address, lane: usize) -> HalfWord {
        let fixed = bytes.fixed.wrapping_add(HALF_BYTES * lane as u32);
        if bytes.computed.is_none() {
            return HalfWord {
                index: self.out.uint(fixed / WORD_BYTES),
                shift: self.out.uint((fixed & HALF_BYTES) * u8::BITS),
            };
        }
        let out = &mut self.out;
        let byte = out.offset(bytes.computed, fixed);
        let within = out.with_constant(Op::BitwiseAnd, byte, HALF_BYTES);
        HalfWord {
            index: out.with_constant(Op::ShiftRightLogical, byte, WORD_BYTES.ilog2()),
            shift: out.with_constant(Op::IMul, within, u8::BITS),
        }
    }

    /// A load of 16- or 64-bit lanes from an array of words.
    pub(super) fn load_from_words(&mut self, id: InstId, handle: &Handle, args: &[Value]) {
        let scalar = scalar_of(self.function[id].ty);
        let image = handle.is_image().then(|| self.load_object(handle));
        if scalar.width() == Width::W64 {
            let address = self.address(handle, args[1], args[2]);
            return self.set_lanes(id, scalar, |this, lane| {
                let words = [2 * lane, 2 * lane + 1].map(|word| {
                    let index = this.word_index(handle, address, word);
                    this.load_word(handle, image, index)
                });
                Some(this.join_halves(scalar, words))
            });
        }
        let bytes = self.byte_address(handle, args);
        self.set_lanes(id, Uint16, |this, lane| {
            let HalfWord { index, shift } = this.half_word(bytes, lane);
            let word = this.load_word(handle, image, index);
            let lowered = this.out.op(Op::ShiftRightLogical, Uint, &[word, shift]);
            Some(this.out.op(Op::UConvert, Uint16, &[lowered]))
        });
    }

    /// A store of 16- or 64-bit lanes to an array of words.
    pub(super) fn store_to_words(&mut self, handle: &Handle, args: &[Value]) {
        let values = args[3..].iter().copied();
        let mut lanes = values
            .enumerate()
            .filter(|(_, value)| value.is_some())
            .peekable();
        let image = handle.is_image().then(|| self.load_object(handle));
        if self.function.ty(args[3]).width() == Width::W64 {
            let address = self.address(handle, args[1], args[2]);
            for (lane, value) in lanes {
                let whole = self.value(value);
                for half in 0..2 {
                    let word = self.half_of(whole, scalar_of(self.function.ty(value)), half);
                    let index = self.word_index(handle, address, 2 * lane + half);
                    self.store_word(handle, image, index, word);
                }
            }
            return;
        }
        let bytes = self.byte_address(handle, args);
        let are_elements_aligned = handle.resource.stride.is_multiple_of(WORD_BYTES);
        let start = remainder(self.function, args[2], MOST_DEPTH).filter(|_| are_elements_aligned);
        while let Some((lane, value)) = lanes.next() {
            let place = self.half_word(bytes, lane);
            let low = self.value_as(value, Uint16);
            let starts_word =
                start.is_some_and(|it| (it + HALF_BYTES * lane as u32).is_multiple_of(WORD_BYTES));
            match lanes.next_if(|&(next, _)| starts_word && next == lane + 1) {
                Some((_, high)) => {
                    let high = self.value_as(high, Uint16);
                    let word = self.join_halves(Uint, [low, high]);
                    self.store_word(handle, image, place.index, word);
                }
                None => self.store_half(handle, place, low),
            }
        }
    }

    /// Clears the half, and then sets its bits. Neither step can undo a write to the other half.
    fn store_half(&mut self, handle: &Handle, place: HalfWord, bits: Id) {
        let pointer = self.atomic_pointer(handle, place.index);
        let out = &mut self.out;
        let scope = out.uint(Scope::Device as u32);
        let relaxed = out.uint(MemorySemantics::empty().bits());
        let field = [out.uint(HALF_MASK), out.op(Op::UConvert, Uint, &[bits])];
        let [mask, set] = field.map(|it| out.op(Op::ShiftLeftLogical, Uint, &[it, place.shift]));
        let kept = out.op(Op::Not, Uint, &[mask]);
        self.update_unless_discarded(Op::AtomicAnd, Uint, &[pointer, scope, relaxed, kept]);
        self.update_unless_discarded(Op::AtomicOr, Uint, &[pointer, scope, relaxed, set]);
    }

    /// What a 64-bit atomic works on.
    pub(super) fn for_wide_atomic(&mut self, handle: Handle<'a>) -> Option<Handle<'a>> {
        self.out.capability(Capability::Int64Atomics);
        if handle.ty.scalar.width() == Width::W64 {
            return Some(handle);
        }
        if handle.is_image() || handle.resource.class == RegisterClass::Shared {
            self.refuse(
                "an atomic of 64 bits needs a storage buffer, or an image of such integers",
            );
            return None;
        }
        let alias = self.alias(&handle, Uint64);
        if alias.is_none() {
            self.refuse("an atomic of 64 bits needs a buffer with a descriptor of its own");
        }
        alias
    }

    /// What an access to numbers of `width` works on.
    ///
    /// Only a translation has an alias for 16 bits. Direct3D 12 lets a view end in the middle of a
    /// word, and a robust device gives zero for all of that word. From source, as in DXC, a raw
    /// buffer asks for no feature of storage.
    pub(super) fn for_width(&mut self, handle: Handle<'a>, width: Width) -> Handle<'a> {
        let is_in_storage = !handle.is_image() && handle.resource.class != RegisterClass::Shared;
        if width != Width::W16 || !is_in_storage || self.follows_dxc() {
            return handle;
        }
        self.out.extension(
            Capability::StorageBuffer16BitAccess,
            "SPV_KHR_16bit_storage",
            Some(Vulkan::V1_1),
        );
        self.alias(&handle, Uint16).unwrap_or(handle)
    }

    /// A buffer of words as an array of `scalar`: a second variable with the same descriptor.
    fn alias(&mut self, handle: &Handle<'a>, scalar: Scalar) -> Option<Handle<'a>> {
        let key = (handle.path[0], scalar.width());
        let (variable, ty) = match self.descriptors.aliases.get(&key) {
            Some(&known) => known,
            None => self.declare_alias(handle, scalar)?,
        };
        self.descriptors.aliases.insert(key, (variable, ty));
        let mut path = handle.path.clone();
        path[0] = variable;
        Some(Handle {
            ty,
            path,
            ..*handle
        })
    }

    /// The variable, and the type of one of its buffers.
    fn declare_alias(&mut self, handle: &Handle, scalar: Scalar) -> Option<(Id, ResourceType)> {
        let words = handle.path[0];
        let position = *self.descriptors.positions.get(&words)?;
        let Descriptor { slot, count, .. } = self.interface.descriptors[position];
        let ty = self.storage_buffer_type(handle.resource, handle.ty.shape, scalar);
        let whole = match count {
            _ if handle.path.len() == 1 => ty.id,
            0 => self.out.distinct_type(Op::TypeRuntimeArray, &[ty.id]),
            count => self.out.array(ty.id, count),
        };
        let out = &mut self.out;
        let variable = out.variable(ty.class, whole, None);
        out.decorate(variable, Decoration::DescriptorSet, &[slot.set]);
        out.decorate(variable, Decoration::Binding, &[slot.binding]);
        out.decorate(variable, Decoration::Aliased, &[]);
        if self.descriptors.aliases.keys().all(|&(it, _)| it != words) {
            out.decorate(words, Decoration::Aliased, &[]);
        }
        Some((variable, ty))
    }

    /// Defines the lanes of `id`, which are words, from a texel of four 64-bit integers.
    pub(super) fn set_from_wide_texel(&mut self, id: InstId, texel: Id, scalar: Scalar) {
        let mut components = [None; 2];
        self.set_lanes(id, Uint, |this, lane| {
            let component = *components[lane / 2]
                .get_or_insert_with(|| this.out.extract(scalar, texel, 4, lane / 2));
            Some(this.half_of(component, scalar, lane % 2))
        });
    }

    /// The texel to write for four words.
    pub(super) fn texel(&mut self, words: &[Value], scalar: Scalar) -> Id {
        if scalar.width() != Width::W64 {
            return self.vector(words, scalar);
        }
        let [first, second] = [0, 2].map(|low| {
            let halves = [low, low + 1].map(|word| self.value_as(words[word], Uint));
            self.join_halves(scalar, halves)
        });
        self.out.construct(scalar, &[first, second, first, first])
    }
}
