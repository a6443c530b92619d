//! Raw and structured buffers, shared memory, atomics and counters.
//!
//! All of these are arrays of words: a storage buffer, a texel buffer of `r32ui`, or a variable of
//! the workgroup. From shader model 6 on the words of the last may have 16 or 64 bits.

use hlslc_common::reflection::{RegisterClass, Resource, Shape};
use hlslc_vsir::{AtomicOp, InstId, Value};
use spirv::{GlslStd450Op, MemorySemantics, Op, Scope, StorageClass};

use super::types::{WORD_BYTES, shared_words};
use super::{Aspect, Handle};
use crate::encoder::Id;
use crate::encoder::Scalar::{self, Uint};
use crate::writer::Writer;

/// The index of a word: the sum of a computed part, if there is one, and a constant.
#[derive(Clone, Copy, Default)]
pub(super) struct Address {
    pub computed: Option<Id>,
    pub fixed: u32,
}

impl Writer<'_> {
    /// The word that is `bytes` into `element`. Either may be absent.
    pub(super) fn address(&mut self, handle: &Handle, element: Value, bytes: Value) -> Address {
        let unit = handle.ty.scalar.width().bytes();
        self.address_in_units(handle.resource, element, bytes, unit)
    }

    /// The same for words of `unit` bytes.
    pub(super) fn address_in_units(
        &mut self,
        resource: &Resource,
        element: Value,
        bytes: Value,
        unit: u32,
    ) -> Address {
        let stride = resource.stride / unit;
        // A huge index must stay out of bounds when it is multiplied, and not wrap round.
        let last_element = (u32::MAX / resource.stride.max(1)).saturating_sub(1);
        let mut address = Address::default();
        if let Some(index) = self.constant_or_zero(element) {
            address.fixed = index.min(last_element) * stride;
        } else {
            let mut index = self.value_as(element, Uint);
            if resource.class != RegisterClass::Shared {
                let last = self.out.uint(last_element);
                index = self.out.glsl(GlslStd450Op::UMin, Uint, &[index, last]);
            }
            if stride != 1 {
                index = self.out.with_constant(Op::IMul, index, stride);
            }
            address.computed = Some(index);
        }
        if let Some(bytes) = self.constant_or_zero(bytes) {
            address.fixed = address.fixed.wrapping_add(bytes / unit);
        } else {
            let bytes = self.value_as(bytes, Uint);
            let mut words = self
                .out
                .with_constant(Op::ShiftRightLogical, bytes, unit.ilog2());
            if let Some(start) = address.computed {
                words = self.out.op(Op::IAdd, Uint, &[start, words]);
            }
            address.computed = Some(words);
        }
        address
    }

    /// The index of the word that is `lane` words after `address`.
    pub(super) fn word_index(&mut self, handle: &Handle, address: Address, lane: usize) -> Id {
        let mut fixed = address.fixed.wrapping_add(lane as u32);
        // Direct3D leaves shared memory undefined out of bounds, but SPIR-V refuses a constant
        // index there.
        if handle.resource.class == RegisterClass::Shared && address.computed.is_none() {
            fixed = fixed.min(shared_words(handle.resource) - 1);
        }
        self.out.offset(address.computed, fixed)
    }

    /// A pointer to a word of a storage buffer or of shared memory.
    fn word_pointer(&mut self, handle: &Handle, index: Id) -> Id {
        let word = self.out.scalar(handle.ty.scalar);
        let member = self.out.uint(0);
        // Shared memory is a bare array, and a buffer a struct that holds one. The struct of a
        // counter may hold just its word.
        if handle.ty.class == StorageClass::Workgroup || handle.ty.shape == Shape::Constants {
            self.pointer_into(handle, word, &[index])
        } else {
            self.pointer_into(handle, word, &[member, index])
        }
    }

    pub fn load_buffer(&mut self, id: InstId, args: &[Value]) {
        if let Some((handle, contents)) = self.struct_buffer(args[0], args[1]) {
            return self.load_members(id, &handle, &contents, [args[1], args[2]]);
        }
        let Some(handle) = self.handle(args[0]) else {
            return;
        };
        let width = self.function[id].ty.width();
        let handle = self.for_width(handle, width);
        if width != handle.ty.scalar.width() {
            return self.load_from_words(id, &handle, args);
        }
        let address = self.address(&handle, args[1], args[2]);
        let image = handle.is_image().then(|| self.load_object(&handle));
        self.set_lanes(id, handle.ty.scalar, |this, lane| {
            let index = this.word_index(&handle, address, lane);
            Some(this.load_word(&handle, image, index))
        });
    }

    /// `image` is the loaded resource, if it is a texel buffer.
    pub(super) fn load_word(&mut self, handle: &Handle, image: Option<Id>, index: Id) -> Id {
        if let Some(image) = image {
            let ty = self.out.vector(Uint, 4);
            let texel = self
                .out
                .typed(read_op(handle.resource), ty, &[image, index]);
            self.out.extract(Uint, texel, 4, 0)
        } else {
            let pointer = self.word_pointer(handle, index);
            self.out.op(Op::Load, handle.ty.scalar, &[pointer])
        }
    }

    /// `image` is as for [`Self::load_word`].
    pub(super) fn store_word(&mut self, handle: &Handle, image: Option<Id>, index: Id, word: Id) {
        if let Some(image) = image {
            let texel = self.out.construct(Uint, &[word; 4]);
            self.write_unless_discarded(Op::ImageWrite, &[image, index, texel]);
        } else {
            let pointer = self.word_pointer(handle, index);
            self.write_unless_discarded(Op::Store, &[pointer, word]);
        }
    }

    pub fn store_buffer(&mut self, args: &[Value]) {
        if let Some((handle, contents)) = self.struct_buffer(args[0], args[1]) {
            return self.store_members(&handle, &contents, [args[1], args[2]], &args[3..]);
        }
        let Some(handle) = self.handle(args[0]) else {
            return;
        };
        let width = self.function.ty(args[3]).width();
        let handle = self.for_width(handle, width);
        if width != handle.ty.scalar.width() {
            return self.store_to_words(&handle, args);
        }
        let address = self.address(&handle, args[1], args[2]);
        let image = handle.is_image().then(|| self.load_object(&handle));
        for (lane, &value) in args[3..].iter().enumerate() {
            if value.is_none() {
                continue;
            }
            let value = self.value_as(value, handle.ty.scalar);
            let index = self.word_index(&handle, address, lane);
            self.store_word(&handle, image, index, value);
        }
    }

    /// A pointer for atomics, to the word or texel at `at`.
    pub(super) fn atomic_pointer(&mut self, handle: &Handle, at: Id) -> Id {
        if !handle.is_image() {
            return self.word_pointer(handle, at);
        }
        let component = self.out.scalar(handle.ty.scalar);
        let sample = self.out.uint(0);
        let image = self.pointer_into(handle, handle.ty.id, &[]);
        let ty = self.out.pointer(StorageClass::Image, component);
        let pointer = self
            .out
            .typed(Op::ImageTexelPointer, ty, &[image, at, sample]);
        self.mark_non_uniform(handle, pointer)
    }

    /// A pointer to what an atomic with these operands changes, its type, and its resource's class.
    fn atomic_target(&mut self, args: &[Value]) -> Option<(Id, Scalar, RegisterClass)> {
        let is_wide = !self.function.ty(args[4]).is_word();
        if let Some((handle, contents)) = self.struct_buffer(args[0], args[1]) {
            if is_wide {
                self.out.capability(spirv::Capability::Int64Atomics);
            }
            let (pointer, scalar) = self.member_pointer(&handle, &contents, [args[1], args[2]])?;
            return Some((pointer, scalar, handle.resource.class));
        }
        let mut handle = self.handle(args[0])?;
        if is_wide {
            handle = self.for_wide_atomic(handle)?;
        }
        let at = match handle.resource.shape {
            Shape::Raw => {
                let address = self.address(&handle, Value::NONE, args[1]);
                self.word_index(&handle, address, 0)
            }
            Shape::Structured => {
                let address = self.address(&handle, args[1], args[2]);
                self.word_index(&handle, address, 0)
            }
            _ => self.texel_address(&handle, args),
        };
        let pointer = self.atomic_pointer(&handle, at);
        Some((pointer, handle.ty.scalar, handle.resource.class))
    }

    pub fn atomic(&mut self, id: InstId, op: AtomicOp, args: &[Value]) {
        let Some((pointer, scalar, class)) = self.atomic_target(args) else {
            return;
        };
        let scope = if class == RegisterClass::Shared {
            Scope::Workgroup
        } else {
            Scope::Device
        };
        self.atomic_at(id, op, (pointer, scalar), scope, &args[4..]);
    }

    /// Changes the number at `pointer`. `values` are the operand, and what an exchange expects.
    pub fn atomic_at(
        &mut self,
        id: InstId,
        op: AtomicOp,
        (pointer, scalar): (Id, Scalar),
        scope: Scope,
        values: &[Value],
    ) {
        if scalar == Scalar::Float && op != AtomicOp::Exchange {
            return self.refuse("the only atomic operation on floats is an exchange");
        }
        let value = self.value_as(values[0], scalar);
        let scope = self.out.uint(scope as u32);
        let relaxed = self.out.uint(MemorySemantics::empty().bits());
        let code = match op {
            AtomicOp::Add => Op::AtomicIAdd,
            AtomicOp::And => Op::AtomicAnd,
            AtomicOp::Or => Op::AtomicOr,
            AtomicOp::Xor => Op::AtomicXor,
            AtomicOp::IMin => Op::AtomicSMin,
            AtomicOp::IMax => Op::AtomicSMax,
            AtomicOp::UMin => Op::AtomicUMin,
            AtomicOp::UMax => Op::AtomicUMax,
            AtomicOp::Exchange => Op::AtomicExchange,
            AtomicOp::CompareExchange => Op::AtomicCompareExchange,
        };
        let old = if op == AtomicOp::CompareExchange {
            let expected = self.value_as(values[1], scalar);
            self.update_unless_discarded(
                code,
                scalar,
                &[pointer, scope, relaxed, relaxed, value, expected],
            )
        } else {
            self.update_unless_discarded(code, scalar, &[pointer, scope, relaxed, value])
        };
        self.set(id, old, scalar);
    }

    /// Adds `step` to the counter of a UAV. The result is the lower of its two values: the old one
    /// after an increment, and the new one after a decrement.
    pub fn step_counter(&mut self, id: InstId, buffer: Value, step: i32) {
        let Some(handle) = self.aspect_of(buffer, Aspect::Counter) else {
            return;
        };
        let old = if handle.ty.class == StorageClass::AtomicCounter {
            self.step_atomic_counter(&handle, step)
        } else {
            let word = self.out.uint(handle.counter_offset / WORD_BYTES);
            let scope = self.out.uint(Scope::Device as u32);
            let relaxed = self.out.uint(MemorySemantics::empty().bits());
            let pointer = self.atomic_pointer(&handle, word);
            let operands = [pointer, scope, relaxed, self.out.uint(step.cast_unsigned())];
            self.update_unless_discarded(Op::AtomicIAdd, Uint, &operands)
        };
        let lower = self.out.offset(Some(old), step.min(0).cast_unsigned());
        self.set(id, lower, Uint);
    }
}

fn read_op(resource: &Resource) -> Op {
    if resource.class == RegisterClass::Unordered {
        Op::ImageRead
    } else {
        Op::ImageFetch
    }
}
