//! Reads inputs and writes outputs.
//!
//! VSIR has only Direct3D's system values. Where one of Vulkan's built-in variables holds the same
//! thing in another form, reading it includes the conversion.

use hlslc_common::ShaderKind;
use hlslc_common::signature::{Element, Port, SystemValue};
use hlslc_vsir::{ElementId, InstId, InterpolateAt, Value};
use smallvec::smallvec;
use spirv::{BuiltIn, Capability, GlslStd450Op, Op};

use super::built_ins::built_in;
use super::{Form, Storage};
use crate::encoder::Scalar::{self, Float, Uint};
use crate::encoder::{Id, Path};
use crate::writer::Writer;

/// An offset within a pixel is a signed number of this many bits.
const SNAPPED_BITS: u32 = 4;
/// The unit of that offset, in pixels.
const SNAPPED_UNIT: f32 = 1.0 / 16.0;

impl Writer<'_> {
    /// Reads one lane. `vector` remembers the whole vector for the other lanes.
    fn read_lane(
        &mut self,
        storage: Storage,
        path: &[Id],
        vector: &mut Option<Id>,
        lane: usize,
    ) -> Option<Id> {
        let position = storage.first.saturating_add(lane as u32);
        match storage.form {
            Form::Vector(components) if (position as usize) < components => {
                let ty = self.out.vector(storage.scalar, components);
                let vector = *vector.get_or_insert_with(|| self.out.load(storage.class, ty, path));
                Some(
                    self.out
                        .extract(storage.scalar, vector, components, position as usize),
                )
            }
            Form::Array(length) if position < length => {
                let mut path = Path::from_slice(path);
                path.push(self.out.uint(position));
                let ty = self.out.scalar(storage.scalar);
                Some(self.out.load(storage.class, ty, &path))
            }
            _ => None,
        }
    }

    pub fn input(&mut self, id: InstId, element: ElementId, vertex: Value) {
        if let Some(variable) = self.declared_variable(element) {
            return self.input_declared(id, element, variable, vertex);
        }
        if self.program.elements[element].system_value == SystemValue::HelperInvocation {
            // With demotion the built-in variable would have to be volatile.
            self.allow_demotion();
            let is_helper = self.out.op(Op::IsHelperInvocationEXT, Scalar::Bool, &[]);
            return self.set(id, is_helper, Scalar::Bool);
        }
        let Some(storage) = self.storage(element) else {
            return self.set_lanes(id, Float, |_, _| None);
        };
        let mut path: Path = smallvec![storage.variable];
        if let Some(count) = storage.vertices {
            path.push(self.vertex_index(vertex, count));
        }
        let meaning = self.program.elements[element].system_value;
        let mut vector = None;
        let scalar = match meaning {
            SystemValue::LegacyFace => Float,
            SystemValue::InnerCoverage => Uint,
            SystemValue::IsFrontFace if self.is_model_6() => Uint,
            _ => storage.scalar,
        };
        self.set_lanes(id, scalar, |this, lane| {
            let read = this.read_lane(storage, &path, &mut vector, lane)?;
            Some(this.as_direct3d(meaning, lane, read))
        });
    }

    /// Turns a lane of one of Vulkan's built-in inputs into Direct3D's.
    fn as_direct3d(&mut self, meaning: SystemValue, lane: usize, read: Id) -> Id {
        let options = self.options;
        let converts = match meaning {
            SystemValue::Position => options.dx_position_w,
            SystemValue::VertexId => options.nonzero_base_vertex,
            SystemValue::InstanceId => options.nonzero_base_instance,
            _ => true,
        };
        match (self.kind(), meaning, lane) {
            // DXC gives these as Vulkan has them, unless an option says otherwise.
            _ if self.is_model_6() && !converts => read,
            (ShaderKind::Pixel, SystemValue::IsFrontFace, _) if self.is_model_6() => {
                self.as_direct3d(SystemValue::InnerCoverage, lane, read)
            }
            // Vulkan has the reciprocal of w.
            (ShaderKind::Pixel, SystemValue::Position | SystemValue::LegacyPosition, 3) => {
                let one = self.out.float(1.0);
                self.out.op(Op::FDiv, Float, &[one, read])
            }
            // Direct3D 9's pixel centres are at whole coordinates.
            (ShaderKind::Pixel, SystemValue::LegacyPosition, 0 | 1) => {
                let half = self.out.float(0.5);
                self.out.op(Op::FSub, Float, &[read, half])
            }
            (ShaderKind::Pixel, SystemValue::LegacyFace, _) => {
                let front = self.out.float(1.0);
                let back = self.out.float(-1.0);
                self.out.select(Float, read, front, back)
            }
            (ShaderKind::Pixel, SystemValue::InnerCoverage, _) => {
                let one = self.out.uint(1);
                let zero = self.out.uint(0);
                self.out.select(Uint, read, one, zero)
            }
            // Vulkan's indices include the base that the draw gives. OpenGL 4.5 cannot tell it.
            (ShaderKind::Vertex, SystemValue::VertexId | SystemValue::InstanceId, _)
                if self.options.opengl.is_none() =>
            {
                let base = if meaning == SystemValue::VertexId {
                    BuiltIn::BaseVertex
                } else {
                    BuiltIn::BaseInstance
                };
                let base = self.built_in_number(base);
                self.out.op(Op::ISub, Uint, &[read, base])
            }
            (_, SystemValue::OutputControlPointId | SystemValue::GeometryInstanceId, _) => {
                self.unsigned_invocation(read)
            }
            _ => read,
        }
    }

    /// `read`, which is the built-in `InvocationId`, for use as a number. GLSL's is an `int`, which
    /// SPIRV-Cross does not convert and ES does not mix with a `uint`, so the casts are spelled out.
    /// The index of an output must stay the bare variable.
    pub fn unsigned_invocation(&mut self, read: Id) -> Id {
        if !self.options.for_source || self.options.opengl.is_none() {
            return read;
        }
        let signed = self.out.op(Op::Bitcast, Scalar::Sint, &[read]);
        self.out.op(Op::Bitcast, Uint, &[signed])
    }

    pub fn interpolate(
        &mut self,
        id: InstId,
        element: ElementId,
        at: InterpolateAt,
        args: &[Value],
    ) {
        if let Some(variable) = self.declared_variable(element) {
            return self.interpolate_declared(id, element, variable, at, args);
        }
        let is_varying = built_in(self.program, &self.program.elements[element]).is_none();
        match at {
            InterpolateAt::Vertex if is_varying => return self.input(id, element, args[0]),
            InterpolateAt::Vertex => return self.refuse("this input has no value for each vertex"),
            _ => {}
        }
        let storage = self
            .storage(element)
            .filter(|it| is_varying && it.scalar == Float);
        // Vulkan interpolates only varyings that are floats.
        let Some(
            storage @ Storage {
                form: Form::Vector(components),
                ..
            },
        ) = storage
        else {
            return self.input(id, element, Value::NONE);
        };
        let (op, position) = self.interpolation_function(at, args);
        let operands: Path = [storage.variable].into_iter().chain(position).collect();
        let ty = self.out.vector(Float, components);
        let mut vector = Some(self.out.glsl_typed(op, ty, &operands));
        self.set_lanes(id, Float, |this, lane| {
            this.read_lane(storage, &[], &mut vector, lane)
        });
    }

    /// The instruction that evaluates an input within the pixel, and its operand after the input.
    pub(super) fn interpolation_function(
        &mut self,
        at: InterpolateAt,
        args: &[Value],
    ) -> (GlslStd450Op, Option<Id>) {
        self.out.capability(Capability::InterpolationFunction);
        match at {
            // GLSL's function takes an `int`.
            InterpolateAt::Sample if self.options.for_source => (
                GlslStd450Op::InterpolateAtSample,
                Some(self.value_as(args[0], Scalar::Sint)),
            ),
            InterpolateAt::Sample => (
                GlslStd450Op::InterpolateAtSample,
                Some(self.value_as(args[0], Uint)),
            ),
            InterpolateAt::Snapped => (
                GlslStd450Op::InterpolateAtOffset,
                Some(self.snapped_offset([args[0], args[1]])),
            ),
            _ => (GlslStd450Op::InterpolateAtCentroid, None),
        }
    }

    /// An offset in Direct3D's sixteenths of a pixel, as the vector of floats that SPIR-V takes.
    fn snapped_offset(&mut self, steps: [Value; 2]) -> Id {
        if let [Some(x), Some(y)] = steps.map(|value| self.constant_or_zero(value)) {
            const UNUSED_BITS: u32 = u32::BITS - SNAPPED_BITS;
            let signed = [x, y].map(|bits| (bits << UNUSED_BITS).cast_signed() >> UNUSED_BITS);
            let offset = signed.map(|steps| (steps as f32 * SNAPPED_UNIT).to_bits());
            return self.out.constant_vector(Float, &offset);
        }
        let offset = steps.map(|value| {
            let field = [
                self.value_as(value, Uint),
                self.out.uint(0),
                self.out.uint(SNAPPED_BITS),
            ];
            let signed = self.out.op(Op::BitFieldSExtract, Uint, &field);
            let steps = self.out.op(Op::ConvertSToF, Float, &[signed]);
            let unit = self.out.float(SNAPPED_UNIT);
            self.out.op(Op::FMul, Float, &[steps, unit])
        });
        self.out.construct(Float, &offset)
    }

    /// The variable of an output, and the entry that [`Self::written_vertex`] gives if it has any.
    fn own_path(&mut self, storage: Storage, vertex: Value) -> Path {
        let vertex = storage
            .vertices
            .map(|count| self.written_vertex(vertex, count));
        [storage.variable].into_iter().chain(vertex).collect()
    }

    fn write_lane(&mut self, storage: Storage, path: &[Id], lane: usize, value: Id) {
        let mut path = Path::from_slice(path);
        let position = storage.first.saturating_add(lane as u32);
        match storage.form {
            Form::Vector(1) if position == 0 => {}
            Form::Vector(components) if (position as usize) < components => {
                path.push(self.out.uint(position))
            }
            Form::Array(length) if position < length => path.push(self.out.uint(position)),
            _ => return,
        }
        let ty = self.out.scalar(storage.scalar);
        self.out.store(storage.class, ty, &path, value);
    }

    /// The lane of an output that each component of its variable takes.
    fn lanes_for_next_stage(&self, element: ElementId) -> [u8; 4] {
        let element = &self.program.elements[element];
        let wanted = self.options.next_stage.iter().flatten().find(|it| {
            it.index == element.index && it.semantic.eq_ignore_ascii_case(&element.semantic)
        });
        let first = wanted.map_or(0, |it| it.first_lane & 3);
        [0, 1, 2, 3].map(|component| first + component)
    }

    /// `vertex` is absent unless the shader makes a mesh.
    pub fn output(&mut self, element: ElementId, vertex: Value, args: &[Value]) {
        self.capture(element, args);
        if let Some(variable) = self.declared_variable(element) {
            return self.output_declared(element, variable, vertex, args);
        }
        if let Some(&(_, copy)) = self.io.copies.iter().find(|(of, _)| *of == element)
            && args[0].is_some()
        {
            let value = self.value_as(args[0], copy.scalar);
            self.write_lane(copy, &[copy.variable], 0, value);
        }
        let Some(storage) = self.storage(element) else {
            return;
        };
        let swizzle = self
            .swizzle(&self.program.elements[element])
            .unwrap_or_else(|| self.lanes_for_next_stage(element));
        let mut values = swizzle.map(|lane| args[usize::from(lane & 3)]);
        let path = self.own_path(storage, vertex);
        let is_position = self.program.elements[element].system_value == SystemValue::Position;
        if is_position
            && self.options.invert_y
            && self.kind() != ShaderKind::Hull
            && values[1].is_some()
        {
            let y = self.value_as(std::mem::take(&mut values[1]), Float);
            let inverted = self.out.op(Op::FNegate, Float, &[y]);
            self.write_lane(storage, &path, 1, inverted);
        }
        if let (Form::Vector(components), 0) = (storage.form, storage.first)
            && (components > 1 || values[0].is_some())
        {
            return self.store_lanes(storage.class, &path, storage.scalar, &values[..components]);
        }
        for (lane, &value) in values
            .iter()
            .enumerate()
            .filter(|(_, value)| value.is_some())
        {
            let value = self.value_as(value, storage.scalar);
            self.write_lane(storage, &path, lane, value);
        }
    }

    /// The control point phase of a hull shader that has none: each output is the input in the same
    /// register.
    pub fn pass_control_point(&mut self) {
        let elements = &self.program.elements;
        for (output, element) in elements.iter().filter(|(_, it)| it.port == Port::Output) {
            let is_source = |it: &Element| {
                it.port == Port::Input
                    && it.register == element.register
                    && it.first_component == element.first_component
            };
            if let Some((input, _)) = elements.iter().find(|(_, it)| is_source(it))
                && let Some(from) = self.storage(input)
                && let Some(to) = self.storage(output)
            {
                self.copy_lanes(from, to, element.lanes.into());
            }
        }
    }

    fn copy_lanes(&mut self, from: Storage, to: Storage, lanes: usize) {
        let source = self.own_path(from, Value::NONE);
        let destination = self.own_path(to, Value::NONE);
        let mut vector = None;
        for lane in 0..lanes {
            if let Some(value) = self.read_lane(from, &source, &mut vector, lane) {
                let value = self.out.cast(value, from.scalar, to.scalar);
                self.write_lane(to, &destination, lane, value);
            }
        }
    }
}
