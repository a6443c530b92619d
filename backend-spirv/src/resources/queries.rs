//! The questions that code asks about a resource: its size, and its samples.

use hlslc_common::reflection::{RegisterClass, Shape};
use hlslc_vsir::{InstId, Type, Value};
use spirv::{Capability, Decoration, GlslStd450Op, Op, StorageClass};

use super::types::WORD_BYTES;
use crate::encoder::Id;
use crate::encoder::Scalar::{Bool, Float, Uint};
use crate::writer::Writer;
use crate::{Parameter, Slot};

/// The lane of a texture's size that holds its number of levels.
const LEVELS_LANE: usize = 3;

/// Direct3D's standard sample positions, in sixteenths of a pixel. Those for `n` samples start at
/// `n`.
#[rustfmt::skip]
const SAMPLE_POSITIONS: [[i8; 2]; 32] = [
    [0, 0],
    [0, 0],
    [4, 4], [-4, -4],
    [-2, -6], [6, -2], [-6, 2], [2, 6],
    [1, -3], [-1, 3], [5, 1], [-3, -5], [-5, 5], [-7, -1], [3, 7], [7, -7],
    [1, 1], [-1, -3], [-3, 2], [4, -1], [-5, -2], [2, 5], [5, 3], [3, -5],
    [-2, 6], [0, -7], [-4, -6], [-6, 4], [-8, 0], [7, -4], [6, 7], [-7, -8],
];

impl Writer<'_> {
    pub fn buffer_size(&mut self, id: InstId, buffer: Value) {
        let Some(handle) = self.handle(buffer) else {
            return;
        };
        let length = if handle.is_image() {
            self.out.capability(Capability::ImageQuery);
            let image = self.load_object(&handle);
            self.out.op(Op::ImageQuerySize, Uint, &[image])
        } else {
            let block = self.pointer_into(&handle, handle.ty.id, &[]);
            self.out.op(Op::ArrayLength, Uint, &[block, 0])
        };
        let real_stride = self.real_stride(handle.id);
        let size = match handle.resource.shape {
            _ if real_stride.is_some() => length,
            Shape::Raw => self.out.with_constant(Op::IMul, length, WORD_BYTES),
            Shape::Structured => self.out.with_constant(
                Op::UDiv,
                length,
                (handle.resource.stride / WORD_BYTES).max(1),
            ),
            _ => length,
        };
        let stride = real_stride.unwrap_or(handle.resource.stride);
        self.set_lanes(id, Uint, |this, lane| {
            Some(if lane == 0 {
                size
            } else {
                this.out.uint(stride)
            })
        });
    }

    /// Defines the lanes of a query, which may be wanted as floats.
    fn set_counts(&mut self, id: InstId, mut count: impl FnMut(&mut Self, usize) -> Option<Id>) {
        if self.function[id].ty != Type::Float {
            return self.set_lanes(id, Uint, count);
        }
        self.set_lanes(id, Float, |this, lane| {
            let count = count(this, lane)?;
            Some(this.out.op(Op::ConvertUToF, Float, &[count]))
        });
    }

    pub fn texture_size(&mut self, id: InstId, args: &[Value]) {
        let Some(texture) = self.handle(args[0]) else {
            return;
        };
        self.out.capability(Capability::ImageQuery);
        let image = self.load_object(&texture);
        let shape = texture.image_shape();
        // A cube has three coordinates, but only a width and a height.
        let components =
            shape.coordinates() - usize::from(matches!(shape, Shape::Cube | Shape::CubeArray));
        let ty = self.out.vector(Uint, components);
        let level = self.value_as(args[1], Uint);
        let has_levels = texture.resource.class == RegisterClass::View
            && shape != Shape::Buffer
            && !shape.is_multisampled();
        let size = if has_levels {
            self.out.typed(Op::ImageQuerySizeLod, ty, &[image, level])
        } else {
            self.out.typed(Op::ImageQuerySize, ty, &[image])
        };
        self.set_counts(id, |this, lane| match lane {
            // Only code that reads the levels asks for them, since OpenGL ES cannot.
            LEVELS_LANE if has_levels => Some(this.out.op(Op::ImageQueryLevels, Uint, &[image])),
            LEVELS_LANE => Some(this.out.uint(1)),
            _ if lane < components => Some(this.out.extract(Uint, size, components, lane)),
            _ => None,
        });
    }

    /// The samples of `texture` or, if that is absent, of the render target.
    fn samples(&mut self, texture: Value) -> Id {
        if texture.is_none() {
            return self.render_target_samples();
        }
        let Some(texture) = self
            .handle(texture)
            .filter(|it| it.ty.shape.is_multisampled())
        else {
            return self.out.uint(1);
        };
        self.out.capability(Capability::ImageQuery);
        let image = self.load_object(&texture);
        self.out.op(Op::ImageQuerySamples, Uint, &[image])
    }

    /// A shader cannot ask Vulkan for this, so the caller or the pipeline gives it.
    fn render_target_samples(&mut self) -> Id {
        let number = match self.options.sample_count {
            Some(Parameter::Value(count)) => return self.out.uint(count),
            Some(Parameter::Specialisation(number)) => number,
            Some(Parameter::Buffer { slot, offset }) => return self.sample_count_in(slot, offset),
            None => 0,
        };
        *self.descriptors.sample_count.get_or_insert_with(|| {
            let ty = self.out.scalar(Uint);
            let constant = self.out.global(Op::SpecConstant, ty, &[1]);
            self.out.decorate(constant, Decoration::SpecId, &[number]);
            self.out.name(constant, "sample_count");
            constant
        })
    }

    fn sample_count_in(&mut self, slot: Slot, offset: u32) -> Id {
        if !offset.is_multiple_of(WORD_BYTES) {
            self.refuse("the sample count must be at a whole word of its buffer");
        }
        let out = &mut self.out;
        let word = out.scalar(Uint);
        let variable = *self.descriptors.sample_count.get_or_insert_with(|| {
            let block = out.distinct_type(Op::TypeStruct, &[word]);
            out.decorate(block, Decoration::Block, &[]);
            out.decorate_member(block, Decoration::Offset, &[offset]);
            let variable = out.variable(StorageClass::Uniform, block, None);
            out.decorate(variable, Decoration::DescriptorSet, &[slot.set]);
            out.decorate(variable, Decoration::Binding, &[slot.binding]);
            out.name(variable, "sample_count");
            variable
        });
        let member = out.uint(0);
        out.load(StorageClass::Uniform, word, &[variable, member])
    }

    pub fn clock(&mut self, id: InstId, scope: Value) {
        let clocks = [spirv::Scope::Device as u32, spirv::Scope::Subgroup as u32];
        let Some(scope) = self
            .function
            .constant(scope)
            .filter(|it| clocks.contains(it))
        else {
            return self.refuse(
                "the scope of a clock must be the constant for the device or the subgroup",
            );
        };
        self.out
            .extension(Capability::ShaderClockKHR, "SPV_KHR_shader_clock", None);
        let words = self.out.vector(Uint, 2);
        let scope = self.out.uint(scope);
        let time = self.out.typed(Op::ReadClockKHR, words, &[scope]);
        self.set_vector(id, time, Uint, 2);
    }

    pub fn sample_count(&mut self, id: InstId, texture: Value) {
        let count = self.samples(texture);
        self.set_counts(id, |_, _| Some(count));
    }

    /// Nor can a shader ask for a position, so it looks up the standard one. A sample that does not
    /// exist is at the centre, which is the table's first row.
    pub fn sample_position(&mut self, id: InstId, args: &[Value]) {
        let count = self.samples(args[0]);
        let sample = self.value_as(args[1], Uint);
        let ty = self.out.vector(Float, 2);
        let table = self.position_table(ty);
        let out = &mut self.out;
        let exists = out.op(Op::ULessThan, Bool, &[sample, count]);
        let centre = out.uint(0);
        let row = out.op(Op::IAdd, Uint, &[count, sample]);
        let row = out.select(Uint, exists, row, centre);
        let last_row = out.uint(SAMPLE_POSITIONS.len() as u32 - 1);
        let row = out.glsl(GlslStd450Op::UMin, Uint, &[row, last_row]);
        let position = out.load(StorageClass::Private, ty, &[table, row]);
        self.set_vector(id, position, Float, 2);
    }

    fn position_table(&mut self, row_type: Id) -> Id {
        let out = &mut self.out;
        *self.descriptors.sample_positions.get_or_insert_with(|| {
            let in_pixels = |sixteenths| (f32::from(sixteenths) / 16.0).to_bits();
            let rows = SAMPLE_POSITIONS.map(|row| out.constant_vector(Float, &row.map(in_pixels)));
            let array = out.array(row_type, rows.len() as u32);
            let initial = out.global(Op::ConstantComposite, array, &rows);
            out.variable(StorageClass::Private, array, Some(initial))
        })
    }
}
