//! Reads inputs and writes outputs, with Direct3D's meaning where Vulkan's built-in variables have another.

use hlslc_common::ShaderKind;
use hlslc_common::signature::{Port, SystemValue};
use hlslc_vsir::{ElementId, InstId, InterpolateAt, Value};
use smallvec::{SmallVec, smallvec};
use spirv::{BuiltIn, Capability, GlslStd450Op, Op};

use crate::encoder::Id;
use crate::encoder::Scalar::{Float, Uint};
use crate::interface::Holder;
use crate::locations::{self, Form};
use crate::writer::Writer;

impl Writer<'_> {
    /// Reads one lane. `vector` remembers the whole vector for the other lanes.
    fn read_lane(
        &mut self,
        holder: Holder,
        path: &[Id],
        vector: &mut Option<Id>,
        lane: usize,
    ) -> Option<Id> {
        let position = holder.first.saturating_add(lane as u32);
        match holder.form {
            Form::Vector(components) if (position as usize) < components => {
                let ty = self.out.vector(holder.scalar, components);
                let vector = *vector.get_or_insert_with(|| self.out.load(holder.class, ty, path));
                Some(
                    self.out
                        .extract(holder.scalar, vector, components, position as usize),
                )
            }
            Form::Array(length) if position < length => {
                let path: SmallVec<[Id; 3]> = path
                    .iter()
                    .copied()
                    .chain([self.out.uint(position)])
                    .collect();
                let ty = self.out.scalar(holder.scalar);
                Some(self.out.load(holder.class, ty, &path))
            }
            _ => None,
        }
    }

    pub fn input(&mut self, id: InstId, element: ElementId, vertex: Value) {
        let Some(holder) = self.holder(element) else {
            return self.set_lanes(id, Float, |_, _| None);
        };
        let mut path: SmallVec<[Id; 2]> = smallvec![holder.variable];
        if let Some(count) = holder.vertices {
            path.push(match self.function.constant(vertex) {
                Some(fixed) => self.out.uint(fixed.min(count - 1)),
                None => self.value_as(vertex, Uint),
            });
        }
        let element = &self.program.elements[element];
        let meaning = element.system_value;
        let mut vector = self.centred_input(element, holder);
        let scalar = match meaning {
            SystemValue::LegacyFace => Float,
            SystemValue::InnerCoverage => Uint,
            _ => holder.scalar,
        };
        self.set_lanes(id, scalar, |this, lane| {
            let read = this.read_lane(holder, &path, &mut vector, lane)?;
            let read = this.centred_position(element, lane, read);
            Some(this.as_direct3d(meaning, lane, read))
        });
    }

    /// Turns a lane of one of Vulkan's built-in inputs into Direct3D's.
    fn as_direct3d(&mut self, meaning: SystemValue, lane: usize, read: Id) -> Id {
        match (self.kind(), meaning, lane) {
            (ShaderKind::Pixel, SystemValue::Position | SystemValue::LegacyPosition, 3) => {
                let one = self.out.float(1.0);
                self.out.op(Op::FDiv, Float, &[one, read])
            }
            (ShaderKind::Pixel, SystemValue::LegacyPosition, 0 | 1) => {
                let half = self.out.float(0.5);
                self.out.op(Op::FSub, Float, &[read, half])
            }
            (ShaderKind::Pixel, SystemValue::LegacyFace, _) => {
                let (front, back) = (self.out.float(1.0), self.out.float(-1.0));
                self.out.select(Float, read, front, back)
            }
            (ShaderKind::Pixel, SystemValue::InnerCoverage, _) => {
                let (one, zero) = (self.out.uint(1), self.out.uint(0));
                self.out.select(Uint, read, one, zero)
            }
            (ShaderKind::Vertex, SystemValue::VertexId | SystemValue::InstanceId, _) => {
                let base = if meaning == SystemValue::VertexId {
                    BuiltIn::BaseVertex
                } else {
                    BuiltIn::BaseInstance
                };
                let base = self.built_in_number(base);
                self.out.op(Op::ISub, Uint, &[read, base])
            }
            _ => read,
        }
    }

    pub fn interpolate(
        &mut self,
        id: InstId,
        element: ElementId,
        at: InterpolateAt,
        args: &[Value],
    ) {
        let is_varying =
            locations::built_in(self.program, &self.program.elements[element]).is_none();
        let Some(
            holder @ Holder {
                scalar: Float,
                form: Form::Vector(components),
                ..
            },
        ) = self.holder(element).filter(|_| is_varying)
        else {
            return self.input(id, element, Value::NONE);
        };
        self.out.capability(Capability::InterpolationFunction);
        let mut operands: SmallVec<[Id; 2]> = smallvec![holder.variable];
        let op = match at {
            InterpolateAt::Centroid => GlslStd450Op::InterpolateAtCentroid,
            InterpolateAt::Sample => {
                operands.push(self.value_as(args[0], Uint));
                GlslStd450Op::InterpolateAtSample
            }
            InterpolateAt::Snapped => {
                let offset = [args[0], args[1]].map(|sixteenths| {
                    let operands = [
                        self.value_as(sixteenths, Uint),
                        self.out.uint(0),
                        self.out.uint(4),
                    ];
                    let signed = self.out.op(Op::BitFieldSExtract, Uint, &operands);
                    let operands = [
                        self.out.op(Op::ConvertSToF, Float, &[signed]),
                        self.out.float(1.0 / 16.0),
                    ];
                    self.out.op(Op::FMul, Float, &operands)
                });
                operands.push(self.out.construct(Float, &offset));
                GlslStd450Op::InterpolateAtOffset
            }
        };
        let ty = self.out.vector(Float, components);
        let mut vector = Some(self.out.glsl_typed(op, ty, &operands));
        self.set_lanes(id, Float, |this, lane| {
            this.read_lane(holder, &[], &mut vector, lane)
        });
    }

    /// The variable of an output, and for a control point the index of this invocation's.
    fn own_path(&mut self, holder: Holder) -> SmallVec<[Id; 3]> {
        let vertex = holder
            .vertices
            .map(|_| self.built_in_number(BuiltIn::InvocationId));
        [holder.variable].into_iter().chain(vertex).collect()
    }

    fn write_lane(&mut self, holder: Holder, path: &[Id], lane: usize, value: Id) {
        let (mut path, position) = (
            SmallVec::<[Id; 3]>::from_slice(path),
            holder.first.saturating_add(lane as u32),
        );
        match holder.form {
            Form::Vector(1) if position == 0 => {}
            Form::Vector(components) if (position as usize) < components => {
                path.push(self.out.uint(position))
            }
            Form::Array(length) if position < length => path.push(self.out.uint(position)),
            _ => return,
        }
        let ty = self.out.scalar(holder.scalar);
        self.out.store(holder.class, ty, &path, value);
    }

    pub fn output(&mut self, element: ElementId, args: &[Value]) {
        self.capture(element, args);
        if let Some(&(_, copy)) = self.ports.copies.iter().find(|(of, _)| *of == element) {
            self.store_lanes(copy.class, &[copy.variable], copy.scalar, &args[..1]);
        }
        let Some(holder) = self.holder(element) else {
            return;
        };
        let swizzle = self
            .swizzle(&self.program.elements[element])
            .unwrap_or([0, 1, 2, 3]);
        let (values, path) = (
            swizzle.map(|lane| args[usize::from(lane & 3)]),
            self.own_path(holder),
        );
        if let (Form::Vector(components), 0) = (holder.form, holder.first)
            && (components > 1 || values[0].is_some())
        {
            return self.store_lanes(holder.class, &path, holder.scalar, &values[..components]);
        }
        for (lane, &value) in values
            .iter()
            .enumerate()
            .filter(|(_, value)| value.is_some())
        {
            let value = self.value_as(value, holder.scalar);
            self.write_lane(holder, &path, lane, value);
        }
    }

    /// The control point phase of a hull shader that has none: each output is the input in its place.
    pub fn pass_control_point(&mut self) {
        let elements = &self.program.elements;
        for (output, element) in elements
            .iter()
            .filter(|(_, element)| element.port == Port::Output)
        {
            let place = (Port::Input, element.register, element.first_component);
            let input = elements
                .iter()
                .find(|(_, it)| (it.port, it.register, it.first_component) == place);
            let (Some(from), Some(to)) = (
                input.and_then(|(id, _)| self.holder(id)),
                self.holder(output),
            ) else {
                continue;
            };
            let (source, destination, mut vector) = (self.own_path(from), self.own_path(to), None);
            for lane in 0..element.lanes.into() {
                if let Some(value) = self.read_lane(from, &source, &mut vector, lane) {
                    let value = self.out.cast(value, from.scalar, to.scalar);
                    self.write_lane(to, &destination, lane, value);
                }
            }
        }
    }
}
