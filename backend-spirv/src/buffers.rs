//! Constant buffers, push constants, raw and structured buffers, shared memory, atomics and counters.

use hlslc_common::reflection::{RegisterClass, Resource, Shape};
use hlslc_vsir::{AtomicOp, InstId, ResourceId, Value};
use smallvec::SmallVec;
use spirv::{Capability, Decoration, GlslStd450Op, Op, Scope, StorageClass};

use crate::descriptors::Handle;
use crate::encoder::Id;
use crate::encoder::Scalar::{self, Float, Uint};
use crate::writer::Writer;
use crate::{PushConstants, Register};

/// The index of a word: a computed part, if there is one, and a constant.
type Address = (Option<Id>, u32);

impl Writer<'_> {
    pub fn uniform(&mut self, id: InstId, resource: ResourceId, row: u32, args: &[Value]) {
        let (index, element) = (self.optional(args[0]), args[1]);
        let declared = &self.program.resources[resource];
        if let Some(range) = self.push_range(declared, element) {
            return self.push_constant(id, range, index, row);
        }
        let Some(handle) = self.element(resource, element, self.function[id].flags, false) else {
            return;
        };
        let (at, ty) = (
            self.out.offset(index, row),
            self.out.vector(handle.scalar, 4),
        );
        let loaded = if handle.is_image() {
            let image = self.object(&handle);
            self.out.typed(Op::ImageFetch, ty, &[image, at])
        } else {
            let member = self.out.uint(0);
            let pointer = self.reach(&handle, ty, &[member, at]);
            self.out.typed(Op::Load, ty, &[pointer])
        };
        self.split(id, loaded, handle.scalar, 4);
        if !self.options.strip_debug {
            self.name_uniforms(id, declared, row);
        }
    }

    /// A buffer is an array of rows, so it is the values read from it that carry its variables' names.
    fn name_uniforms(&mut self, id: InstId, buffer: &Resource, row: u32) {
        let (start, ids) = (
            row.wrapping_mul(16),
            id.lanes().map(|value| self.ids[value.index()]),
        );
        let before_end = &buffer.constants[..buffer
            .constants
            .partition_point(|it| it.offset <= start | 15)];
        let mut unnamed = 4;
        for constant in before_end.iter().rev().take(4) {
            let lane =
                |offset: u32| (offset.saturating_sub(start).div_ceil(4) as usize).min(unnamed);
            let lanes = lane(constant.offset)..lane(constant.offset.saturating_add(constant.size));
            unnamed = lanes.start;
            let read: SmallVec<[Id; 4]> =
                ids[lanes].iter().copied().filter(|&id| id != 0).collect();
            self.out.name_all(&read, &constant.name);
            if unnamed == 0 {
                break;
            }
        }
    }

    fn push_range(&self, buffer: &Resource, element: Value) -> Option<PushConstants> {
        let element = if element.is_none() {
            0
        } else {
            self.function.constant(element)?
        };
        let register = Register {
            bank: buffer.class,
            space: buffer.space,
            index: buffer.register?.wrapping_add(element),
        };
        self.options
            .push_constants
            .iter()
            .copied()
            .find(|range| range.register == register)
    }

    /// All ranges are in one array of words, as a range need not start on a row.
    fn push_constant(&mut self, id: InstId, range: PushConstants, index: Option<Id>, row: u32) {
        let ranges = &self.options.push_constants;
        if ranges.iter().any(|it| {
            (it.offset | it.size) % 4 != 0 || it.size == 0 || (it.offset | it.size) > 1 << 20
        }) {
            return self.refuse(
                "push constants must have an offset and a size in whole words, within 1 MB",
            );
        }
        let start = ranges.iter().map(|range| range.offset).min().unwrap_or(0);
        let (word, class) = (self.out.scalar(Float), StorageClass::PushConstant);
        let variable = *self.descriptors.push_constants.get_or_insert_with(|| {
            let end = ranges
                .iter()
                .map(|range| range.offset + range.size)
                .max()
                .unwrap_or(0);
            let block = self
                .out
                .block(Decoration::Block, word, 4, Some((end - start) / 4), start);
            let variable = self.out.variable(class, block, None);
            self.out.name(variable, "push_constants");
            variable
        });
        let (base, words) = ((range.offset - start) / 4, range.size / 4);
        let index = index.map(|index| self.out.with_constant(Op::IMul, index, 4));
        self.set_lanes(id, Float, |this, lane| {
            let fixed = row.wrapping_mul(4).wrapping_add(lane as u32);
            let at = if index.is_some() {
                // Nothing makes reads of push constants robust.
                let operands = [this.out.offset(index, fixed), this.out.uint(words - 1)];
                let inside = this.out.glsl(GlslStd450Op::UMin, Uint, &operands);
                this.out.offset(Some(inside), base)
            } else {
                (fixed < words).then(|| this.out.uint(base + fixed))?
            };
            let member = this.out.uint(0);
            Some(this.out.load(class, word, &[variable, member, at]))
        });
    }

    fn address(&mut self, resource: &Resource, element: Value, bytes: Value) -> Address {
        let stride = resource.stride / 4;
        // A huge index must stay out of bounds, and not wrap round to the start of the buffer.
        let last_element = (u32::MAX / resource.stride.max(1)).saturating_sub(1);
        let mut fixed = self
            .function
            .constant(element)
            .map_or(0, |index| index.min(last_element) * stride);
        let mut computed = None;
        if element.is_some() && self.function.constant(element).is_none() {
            let mut index = self.value_as(element, Uint);
            if resource.class != RegisterClass::Shared {
                let last = self.out.uint(last_element);
                index = self.out.glsl(GlslStd450Op::UMin, Uint, &[index, last]);
            }
            computed = Some(if stride == 1 {
                index
            } else {
                self.out.with_constant(Op::IMul, index, stride)
            });
        }
        if let Some(bytes) = self.function.constant(bytes) {
            fixed += bytes / 4;
        } else if bytes.is_some() {
            let bytes = self.value_as(bytes, Uint);
            let words = self.out.with_constant(Op::ShiftRightLogical, bytes, 2);
            computed =
                Some(computed.map_or(words, |sum| self.out.op(Op::IAdd, Uint, &[sum, words])));
        }
        (computed, fixed)
    }

    fn word_index(&mut self, handle: &Handle, (computed, fixed): Address, word: usize) -> Id {
        let (fixed, words) = (
            fixed.wrapping_add(word as u32),
            handle.resource.size.div_ceil(4).max(1),
        );
        // Direct3D leaves shared memory undefined out of bounds, but SPIR-V refuses a constant index there.
        let is_outside =
            handle.resource.class == RegisterClass::Shared && computed.is_none() && fixed >= words;
        self.out
            .offset(computed, if is_outside { words - 1 } else { fixed })
    }

    /// A pointer to a word of a storage buffer or of shared memory.
    fn word_pointer(&mut self, handle: &Handle, index: Id) -> Id {
        let (word, member) = (self.out.scalar(Uint), self.out.uint(0));
        let indices = [member, index];
        self.reach(
            handle,
            word,
            &indices[usize::from(handle.class == StorageClass::Workgroup)..],
        )
    }

    pub fn load_buffer(&mut self, id: InstId, args: &[Value]) {
        let Some(handle) = self.handle(args[0]) else {
            return;
        };
        let address = self.address(handle.resource, args[1], args[2]);
        let image = handle.is_image().then(|| self.object(&handle));
        self.set_lanes(id, Uint, |this, lane| {
            let index = this.word_index(&handle, address, lane);
            Some(if let Some(image) = image {
                let (op, texel) = (read_op(handle.resource), this.out.vector(Uint, 4));
                let texel = this.out.typed(op, texel, &[image, index]);
                this.out.extract(Uint, texel, 4, 0)
            } else {
                let pointer = this.word_pointer(&handle, index);
                this.out.op(Op::Load, Uint, &[pointer])
            })
        });
    }

    pub fn store_buffer(&mut self, args: &[Value]) {
        let Some(handle) = self.handle(args[0]) else {
            return;
        };
        let address = self.address(handle.resource, args[1], args[2]);
        let image = handle.is_image().then(|| self.object(&handle));
        for (lane, &value) in args[3..]
            .iter()
            .enumerate()
            .filter(|(_, value)| value.is_some())
        {
            let (value, index) = (
                self.value_as(value, Uint),
                self.word_index(&handle, address, lane),
            );
            if let Some(image) = image {
                let texel = self.out.construct(Uint, &[value; 4]);
                self.write_unless_discarded(Op::ImageWrite, &[image, index, texel]);
            } else {
                let pointer = self.word_pointer(&handle, index);
                self.write_unless_discarded(Op::Store, &[pointer, value]);
            }
        }
    }

    pub fn buffer_size(&mut self, id: InstId, buffer: Value) {
        let Some(handle) = self.handle(buffer) else {
            return;
        };
        let length = if handle.is_image() {
            self.out.capability(Capability::ImageQuery);
            let image = self.object(&handle);
            self.out.op(Op::ImageQuerySize, Uint, &[image])
        } else {
            let block = self.reach(&handle, handle.ty, &[]);
            self.out.op(Op::ArrayLength, Uint, &[block, 0])
        };
        let size = match handle.resource.shape {
            Shape::Raw => self.out.with_constant(Op::IMul, length, 4),
            Shape::Structured => {
                self.out
                    .with_constant(Op::UDiv, length, (handle.resource.stride / 4).max(1))
            }
            _ => length,
        };
        self.set_lanes(id, Uint, |_, _| Some(size));
    }

    /// A pointer for atomics, to the word or texel at `at`.
    fn atomic_pointer(&mut self, handle: &Handle, at: Id) -> Id {
        if !handle.is_image() {
            return self.word_pointer(handle, at);
        }
        let (component, sample) = (self.out.scalar(handle.scalar), self.out.uint(0));
        let (image, ty) = (
            self.reach(handle, handle.ty, &[]),
            self.out.pointer(StorageClass::Image, component),
        );
        let pointer = self
            .out
            .typed(Op::ImageTexelPointer, ty, &[image, at, sample]);
        self.mark(handle, pointer)
    }

    pub fn atomic(&mut self, id: InstId, op: AtomicOp, args: &[Value]) {
        let Some(handle) = self.handle(args[0]) else {
            return;
        };
        let (resource, scalar) = (handle.resource, handle.scalar);
        if scalar == Scalar::Float && op != AtomicOp::Exchange {
            return self.refuse("the only atomic operation on floats is an exchange");
        }
        let at = match resource.shape {
            Shape::Raw | Shape::Structured => {
                let (element, bytes) = if resource.shape == Shape::Raw {
                    (Value::NONE, args[1])
                } else {
                    (args[1], args[2])
                };
                let address = self.address(resource, element, bytes);
                self.word_index(&handle, address, 0)
            }
            _ => self.texel_address(&handle, args),
        };
        let (pointer, value) = (
            self.atomic_pointer(&handle, at),
            self.value_as(args[4], scalar),
        );
        let scope = if resource.class == RegisterClass::Shared {
            Scope::Workgroup
        } else {
            Scope::Device
        };
        let (scope, relaxed) = (self.out.uint(scope as u32), self.out.uint(0));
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
            let expected = self.value_as(args[5], scalar);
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

    pub fn count(&mut self, id: InstId, upwards: bool, buffer: Value) {
        let Some(handle) = self.handle_or_counter(buffer, true) else {
            return;
        };
        let (zero, scope) = (self.out.uint(0), self.out.uint(Scope::Device as u32));
        let (pointer, step) = (
            self.atomic_pointer(&handle, zero),
            if upwards { 1 } else { u32::MAX },
        );
        let operands = [pointer, scope, zero, self.out.uint(step)];
        let old = self.update_unless_discarded(Op::AtomicIAdd, Uint, &operands);
        let result = self.out.offset(Some(old), if upwards { 0 } else { step });
        self.set(id, result, Uint);
    }
}

fn read_op(resource: &Resource) -> Op {
    if resource.class == RegisterClass::Unordered {
        Op::ImageRead
    } else {
        Op::ImageFetch
    }
}
