//! Reads of constant buffers, texture buffers and push constants.

use hlslc_common::reflection::Resource;
use hlslc_common::vulkan::InlineBuffer;
use hlslc_vsir::{InstId, ResourceId, Value};
use smallvec::SmallVec;
use spirv::{Decoration, GlslStd450Op, Op, StorageClass};

use super::Aspect;
use super::attributes::attributes;
use super::types::{ROW_BYTES, WORD_BYTES};
use crate::encoder::Scalar::{Float, Uint};
use crate::encoder::{BufferArray, Id};
use crate::writer::Writer;
use crate::{PushConstants, Register};

/// The greatest offset or size of push constants. No device comes near it.
const MOST_PUSH_BYTES: u32 = 1 << 20;

impl Writer<'_> {
    pub fn uniform(&mut self, id: InstId, resource: ResourceId, row: u32, args: &[Value]) {
        let element = args[1];
        let buffer = &self.program.resources[resource];
        if let Some(first_id) = self.first_specialisation_id(buffer) {
            return self.specialised_row(id, first_id, row, args[0]);
        }
        if let Some(number) = attributes(buffer).constant_id {
            return self.specialisation_constant(id, resource, number);
        }
        if attributes(buffer).inline_buffer == Some(InlineBuffer::PushConstant) {
            self.use_push_constants(resource);
        }
        let range = self.push_range(buffer, element);
        if let Some(contents) = self.contents(resource).filter(|_| range.is_none()) {
            if let Some(handle) = self.element(id, resource, element, Aspect::Contents) {
                self.load_member_row(id, &handle, &contents, (row, args[0]));
            }
            return;
        }
        let index = self.optional(args[0]);
        if let Some(range) = range {
            return self.push_constant(id, range, index, row);
        }
        let Some(handle) = self.element(id, resource, element, Aspect::Contents) else {
            return;
        };
        let at = self.out.offset(index, row);
        let ty = self.out.vector(handle.ty.scalar, 4);
        let loaded = if handle.is_image() {
            let image = self.load_object(&handle);
            self.out.typed(Op::ImageFetch, ty, &[image, at])
        } else {
            let member = self.out.uint(0);
            let pointer = self.pointer_into(&handle, ty, &[member, at]);
            self.out.typed(Op::Load, ty, &[pointer])
        };
        self.set_vector(id, loaded, handle.ty.scalar, 4);
        if !self.options.strip_debug {
            self.name_uniforms(id, buffer, row);
        }
    }

    /// A buffer is an array of rows, so it is the values read from it that carry its variables'
    /// names.
    fn name_uniforms(&mut self, id: InstId, buffer: &Resource, row: u32) {
        let start = row.wrapping_mul(ROW_BYTES);
        let last_byte = start + (ROW_BYTES - 1);
        let ids = id.lanes().map(|value| self.values.get(value));
        // The constants are sorted by offset. Going back from the end of the row, each names its
        // lanes among the first `unnamed`.
        let candidates = buffer
            .constants
            .partition_point(|it| it.offset <= last_byte);
        let mut unnamed = 4;
        for constant in buffer.constants[..candidates].iter().rev().take(4) {
            let lane_at = |offset: u32| {
                let lane = offset.saturating_sub(start).div_ceil(WORD_BYTES);
                unnamed.min(lane as usize)
            };
            let end = constant.offset.saturating_add(constant.size);
            let lanes = lane_at(constant.offset)..lane_at(end);
            unnamed = lanes.start;
            let read: SmallVec<[Id; 4]> =
                ids[lanes].iter().copied().filter(|&id| id != 0).collect();
            self.out.name_all(&read, &constant.name);
            if unnamed == 0 {
                break;
            }
        }
    }

    /// The push constants that hold an element of `buffer`, if the caller has put it there.
    fn push_range(&self, buffer: &Resource, element: Value) -> Option<PushConstants> {
        let register = Register {
            bank: buffer.class,
            space: buffer.space,
            index: buffer
                .register?
                .wrapping_add(self.constant_or_zero(element)?),
        };
        let mut ranges = self.options.push_constants.iter();
        ranges.find(|range| range.register == register).copied()
    }

    /// All ranges are in one array of words, as a range need not start on a row. Returns its
    /// variable, and the offset of its first word.
    fn push_constant_block(&mut self) -> Option<(Id, u32)> {
        if let Some(known) = self.descriptors.push_constants {
            return Some(known);
        }
        if self.options.opengl.is_some() {
            self.refuse("OpenGL has no push constants");
            return None;
        }
        let rows = self.options.bindings.iter().flatten();
        let pushed_elements = rows.filter_map(|row| {
            let offset = row.offsets.pushed_element?;
            Some(PushConstants::new(row.first, offset, WORD_BYTES))
        });
        let buffers = self.options.push_constants.iter().copied();
        let ranges: Vec<PushConstants> = buffers.chain(pushed_elements).collect();
        let is_allowed = |bytes: u32| bytes.is_multiple_of(WORD_BYTES) && bytes <= MOST_PUSH_BYTES;
        if !ranges
            .iter()
            .all(|it| is_allowed(it.offset) && is_allowed(it.size) && it.size != 0)
        {
            self.refuse(
                "push constants must have an offset and a size in whole words, within 1 MB",
            );
            return None;
        }
        let start = ranges.iter().map(|it| it.offset).min()?;
        let end = ranges.iter().map(|it| it.offset + it.size).max()?;
        let array = BufferArray {
            element: self.out.scalar(Float),
            stride: WORD_BYTES,
            length: Some((end - start) / WORD_BYTES),
            offset: start,
        };
        let block = self.out.block(Decoration::Block, &array);
        let variable = self.out.variable(StorageClass::PushConstant, block, None);
        self.out.name(variable, "push_constants");
        self.descriptors.push_constants = Some((variable, start));
        self.descriptors.push_constants
    }

    /// Reads the integer that is `offset` bytes into the push constants.
    pub(super) fn pushed_number(&mut self, offset: u32) -> Option<Id> {
        let (variable, start) = self.push_constant_block()?;
        let word = self.out.scalar(Float);
        let position = (offset - start) / WORD_BYTES;
        let path = [variable, self.out.uint(0), self.out.uint(position)];
        let bits = self.out.load(StorageClass::PushConstant, word, &path);
        Some(self.out.cast(bits, Float, Uint))
    }

    fn push_constant(&mut self, id: InstId, range: PushConstants, index: Option<Id>, row: u32) {
        let Some((variable, start)) = self.push_constant_block() else {
            return;
        };
        let word = self.out.scalar(Float);
        let first_word = (range.offset - start) / WORD_BYTES;
        let words = range.size / WORD_BYTES;
        let index = index.map(|index| self.out.with_constant(Op::IMul, index, 4));
        self.set_lanes(id, Float, |this, lane| {
            let fixed = row.wrapping_mul(4).wrapping_add(lane as u32);
            let at = if index.is_some() {
                // Nothing makes reads of push constants robust.
                let operands = [this.out.offset(index, fixed), this.out.uint(words - 1)];
                let inside = this.out.glsl(GlslStd450Op::UMin, Uint, &operands);
                this.out.offset(Some(inside), first_word)
            } else if fixed < words {
                this.out.uint(first_word + fixed)
            } else {
                return None;
            };
            let path = [variable, this.out.uint(0), at];
            Some(this.out.load(StorageClass::PushConstant, word, &path))
        });
    }
}
