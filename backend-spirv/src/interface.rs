//! Declares, reads and writes inputs and outputs. Each element that is not built in is a variable of its own.

use hlslc_common::ShaderKind;
use hlslc_common::signature::{ComponentType, Element, Interpolation, Port, SystemValue};
use hlslc_vsir::{ElementId, InstId, InterpolateAt, Program, Value};
use smallvec::{SmallVec, smallvec};
use spirv::{BuiltIn, Capability, Decoration, GlslStd450Op, Op, StorageClass};

use crate::encoder::Id;
use crate::encoder::Scalar::{self, Float, Uint};
use crate::locations::{self, Form, Part};
use crate::writer::Writer;
use crate::{Varying, Vulkan};

/// The variable that holds an element.
#[derive(Clone, Copy)]
struct Holder {
    variable: Id,
    class: StorageClass,
    scalar: Scalar,
    form: Form,
    /// The position of the element's first lane.
    first: u32,
    /// If the variable is an array with an entry for each vertex: its length.
    vertices: Option<u32>,
}

pub struct Ports {
    /// By element, once it is declared. An output that nothing reads has no holder.
    holders: Vec<Option<Option<Holder>>>,
    built_ins: SmallVec<[(BuiltIn, StorageClass, Id); 4]>,
    /// The variable that says which run of a patch phase this is.
    pub phase_instance: Option<Id>,
}

impl Ports {
    pub fn new(program: &Program) -> Self {
        Self { holders: vec![None; program.elements.len()], built_ins: SmallVec::new(), phase_instance: None }
    }
}

impl Writer<'_> {
    fn kind(&self) -> ShaderKind {
        self.program.profile.kind
    }

    fn holder(&mut self, id: ElementId) -> Option<Holder> {
        self.ports.holders[id.index()].unwrap_or_else(|| {
            let holder = self.declare_element(&self.program.elements[id]);
            *self.ports.holders[id.index()].insert(holder)
        })
    }

    fn vertices(&self, element: &Element, part: Option<Part>) -> Option<u32> {
        use BuiltIn::{ClipDistance, CullDistance, Position};
        let attributes = &self.program.attributes;
        let count = match (self.kind(), element.port) {
            (ShaderKind::Hull | ShaderKind::Domain | ShaderKind::Geometry, Port::Input) => attributes.input_vertices,
            (ShaderKind::Hull, Port::Output) => attributes.output_vertices,
            _ => return None,
        };
        part.is_none_or(|part| matches!(part.built_in, Position | ClipDistance | CullDistance)).then_some(count.max(1))
    }

    fn interface_variable(&mut self, class: StorageClass, scalar: Scalar, form: Form, vertices: Option<u32>) -> Id {
        let ty = match form {
            Form::Vector(components) => self.out.vector(scalar, components),
            Form::Array(length) => {
                let component = self.out.scalar(scalar);
                self.out.array(component, length)
            }
        };
        let ty = vertices.map_or(ty, |count| self.out.array(ty, count));
        self.out.variable(class, ty, None)
    }

    #[cold]
    fn declare_element(&mut self, element: &Element) -> Option<Holder> {
        let class = if locations::is_output(self.kind(), element) { StorageClass::Output } else { StorageClass::Input };
        if element.system_value == SystemValue::PhaseInstanceId {
            let (class, form) = (StorageClass::Private, Form::Vector(1));
            let variable =
                self.ports.phase_instance.unwrap_or_else(|| self.interface_variable(class, Uint, form, None));
            self.ports.phase_instance = Some(variable);
            return Some(Holder { variable, class, scalar: Uint, form, first: 0, vertices: None });
        }
        let part = locations::built_in(self.program, element);
        let vertices = self.vertices(element, part);
        if let Some(part @ Part { scalar, form, first, .. }) = part {
            let variable = self.built_in_variable(part, class, vertices, Some(element));
            return Some(Holder { variable, class, scalar, form, first, vertices });
        }

        let mut varying = locations::place(self.program, self.options, element)?;
        if class == StorageClass::Input
            && let Some(twin) = self.twin(element)
        {
            return Some(twin);
        }
        let scalar = match element.component_type {
            _ if self.program.profile.is_d3d9() => Float,
            ComponentType::Uint => Uint,
            ComponentType::Sint => Scalar::Sint,
            _ => Float,
        };
        let is_target = (self.kind(), element.port) == (ShaderKind::Pixel, Port::Output);
        if self.swizzle(element).is_some() {
            (varying.component, varying.components) = (0, 4);
        }
        let form = Form::Vector(varying.components.into());
        let variable = self.interface_variable(class, scalar, form, vertices);
        if is_target && self.options.dual_source_blending && varying.location < 2 {
            self.out.decorate(variable, Decoration::Index, &[std::mem::take(&mut varying.location)]);
        }
        self.describe_varying(variable, element, scalar);
        self.add_varying(variable, class, varying);
        Some(Holder { variable, class, scalar, form, first: 0, vertices })
    }

    /// The holder of another input with the same semantic: a shader may name one input twice.
    fn twin(&self, element: &Element) -> Option<Holder> {
        let is_same = |other: &Element| {
            (other.port, other.index, other.register, other.first_component)
                == (element.port, element.index, element.register, element.first_component)
                && other.semantic.eq_ignore_ascii_case(&element.semantic)
        };
        let mut declared = self.ports.holders.iter().zip(self.program.elements.iter());
        declared.find_map(|(holder, (_, other))| holder.flatten().filter(|_| is_same(other)))
    }

    fn add_varying(&mut self, variable: Id, class: StorageClass, varying: Varying) {
        self.out.decorate(variable, Decoration::Location, &[varying.location]);
        if varying.component != 0 {
            self.out.decorate(variable, Decoration::Component, &[varying.component.into()]);
        }
        let list = if class == StorageClass::Output { &mut self.interface.outputs } else { &mut self.interface.inputs };
        list.push(varying);
    }

    fn name_element(&mut self, variable: Id, element: &Element) {
        if element.name.is_empty() {
            self.out.name_with(variable, format_args!("{}{}", element.semantic, element.index));
        } else {
            self.out.name(variable, &element.name);
        }
    }

    fn describe_varying(&mut self, variable: Id, element: &Element, scalar: Scalar) {
        use Decoration::{Centroid, Flat, NoPerspective, Sample};
        self.name_element(variable, element);
        let decorations: &[Decoration] = match element.interpolation {
            _ if element.port == Port::PatchConstant => &[Decoration::Patch],
            _ if (self.kind(), element.port) != (ShaderKind::Pixel, Port::Input) => &[],
            _ if scalar != Float => &[Flat],
            Interpolation::None | Interpolation::Linear => &[],
            Interpolation::Constant => &[Flat],
            Interpolation::LinearCentroid => &[Centroid],
            Interpolation::LinearSample => &[Sample],
            Interpolation::NoPerspective => &[NoPerspective],
            Interpolation::NoPerspectiveCentroid => &[NoPerspective, Centroid],
            Interpolation::NoPerspectiveSample => &[NoPerspective, Sample],
        };
        for &decoration in decorations {
            self.out.decorate(variable, decoration, &[]);
        }
        if decorations.contains(&Sample) {
            self.out.capability(Capability::SampleRateShading);
        }
        self.put_in_stream(variable, element.stream);
    }

    fn built_in_variable(
        &mut self,
        part: Part,
        class: StorageClass,
        vertices: Option<u32>,
        of: Option<&Element>,
    ) -> Id {
        let Part { built_in, scalar, form, .. } = part;
        if let Some(known) = self.ports.built_ins.iter().find(|known| (known.0, known.1) == (built_in, class)) {
            return known.2;
        }
        let variable = self.interface_variable(class, scalar, form, vertices);
        self.ports.built_ins.push((built_in, class, variable));
        self.out.decorate(variable, Decoration::BuiltIn, &[built_in as u32]);
        self.allow_built_in(built_in);
        if matches!(built_in, BuiltIn::TessLevelInner | BuiltIn::TessLevelOuter) {
            self.out.decorate(variable, Decoration::Patch, &[]);
        }
        if (self.kind(), class, scalar) == (ShaderKind::Pixel, StorageClass::Input, Uint) {
            self.out.decorate(variable, Decoration::Flat, &[]);
        }
        if let Some(element) = of {
            self.name_element(variable, element);
            let by_sample =
                matches!(element.interpolation, Interpolation::LinearSample | Interpolation::NoPerspectiveSample);
            if built_in == BuiltIn::FragCoord && by_sample {
                self.out.capability(Capability::SampleRateShading);
                self.out.decorate(variable, Decoration::Sample, &[]);
            }
        }
        variable
    }

    fn allow_built_in(&mut self, built_in: BuiltIn) {
        let kind = self.kind();
        let (out, is_early) = (&mut self.out, matches!(kind, ShaderKind::Vertex | ShaderKind::Domain));
        match built_in {
            BuiltIn::ClipDistance => out.capability(Capability::ClipDistance),
            BuiltIn::CullDistance => out.capability(Capability::CullDistance),
            BuiltIn::SampleId => out.capability(Capability::SampleRateShading),
            BuiltIn::Layer if is_early && self.options.vulkan >= Vulkan::V1_2 => {
                out.capability(Capability::ShaderLayer)
            }
            BuiltIn::ViewportIndex if is_early && self.options.vulkan >= Vulkan::V1_2 => {
                out.capability(Capability::ShaderViewportIndex);
            }
            BuiltIn::Layer | BuiltIn::ViewportIndex if is_early => {
                out.extension(Capability::ShaderViewportIndexLayerEXT, "SPV_EXT_shader_viewport_index_layer", None);
                out.capability(if built_in == BuiltIn::Layer {
                    Capability::Geometry
                } else {
                    Capability::MultiViewport
                });
            }
            BuiltIn::ViewportIndex => out.capability(Capability::MultiViewport),
            BuiltIn::Layer | BuiltIn::PrimitiveId if kind == ShaderKind::Pixel => out.capability(Capability::Geometry),
            BuiltIn::BaseVertex | BuiltIn::BaseInstance => {
                out.extension(Capability::DrawParameters, "SPV_KHR_shader_draw_parameters", Some(Vulkan::V1_1));
            }
            BuiltIn::FragStencilRefEXT => {
                out.extension(Capability::StencilExportEXT, "SPV_EXT_shader_stencil_export", None)
            }
            BuiltIn::FullyCoveredEXT => {
                out.extension(Capability::FragmentFullyCoveredEXT, "SPV_EXT_fragment_fully_covered", None);
            }
            BuiltIn::PointSize if kind == ShaderKind::Geometry => out.capability(Capability::GeometryPointSize),
            BuiltIn::PointSize if kind == ShaderKind::Domain => out.capability(Capability::TessellationPointSize),
            _ => {}
        }
    }

    /// Reads a built-in integer that the shader has no element for.
    pub fn built_in_number(&mut self, built_in: BuiltIn) -> Id {
        let part = Part { built_in, scalar: Uint, form: Form::Vector(1), first: 0 };
        let variable = self.built_in_variable(part, StorageClass::Input, None, None);
        self.out.op(Op::Load, Uint, &[variable])
    }

    /// Direct3D's points are one pixel wide unless the shader says otherwise; Vulkan's have no size of their own.
    pub fn write_default_point_size(&mut self) {
        let gives_size =
            |element: &Element| element.port == Port::Output && element.system_value == SystemValue::PointSize;
        if !self.program.elements.iter().any(|(_, element)| gives_size(element)) {
            let part = Part { built_in: BuiltIn::PointSize, scalar: Float, form: Form::Vector(1), first: 0 };
            let operands = [self.built_in_variable(part, StorageClass::Output, None, None), self.out.float(1.0)];
            self.out.effect(Op::Store, &operands);
        }
    }

    /// Declares every output, since the next stage may read one that is never written.
    pub fn declare_outputs(&mut self) {
        for (id, element) in self.program.elements.iter() {
            if locations::is_output(self.kind(), element) {
                self.holder(id);
            }
        }
    }

    /// Gives Direct3D 9's varyings the values that they have where the shader does not write them.
    pub fn write_default_outputs(&mut self) {
        let program = self.program;
        let outputs = program.elements.iter().filter(|(_, element)| element.port == Port::Output);
        for (id, _) in outputs.filter(|_| program.profile.is_d3d9()) {
            if let Some(Holder { variable, form: Form::Vector(components @ 2..), .. }) = self.holder(id) {
                self.fill(variable, components, 0.0);
            }
        }
        for wanted in self.options.next_stage.iter().flatten() {
            let place = |varying: &Varying| (varying.location, varying.component);
            if self.interface.outputs.iter().all(|written| place(written) != place(wanted)) {
                let is_diffuse =
                    program.profile.major < 3 && wanted.index == 0 && wanted.semantic.eq_ignore_ascii_case("color");
                let components = usize::from(wanted.components).clamp(1, 4);
                let variable = self.interface_variable(StorageClass::Output, Float, Form::Vector(components), None);
                self.add_varying(variable, StorageClass::Output, wanted.clone());
                self.fill(variable, components, if is_diffuse { 1.0 } else { 0.0 });
            }
        }
    }

    fn fill(&mut self, variable: Id, components: usize, value: f32) {
        let vector = self.out.constant_vector(Float, &[value.to_bits(); 4][..components]);
        self.out.effect(Op::Store, &[variable, vector]);
    }

    /// Reads one lane. `vector` remembers the whole vector for the other lanes.
    fn read_lane(&mut self, holder: Holder, path: &[Id], vector: &mut Option<Id>, lane: usize) -> Option<Id> {
        let position = holder.first.saturating_add(lane as u32);
        match holder.form {
            Form::Vector(components) if (position as usize) < components => {
                let ty = self.out.vector(holder.scalar, components);
                let vector = *vector.get_or_insert_with(|| self.out.load(holder.class, ty, path));
                Some(self.out.extract(holder.scalar, vector, components, position as usize))
            }
            Form::Array(length) if position < length => {
                let path: SmallVec<[Id; 3]> = path.iter().copied().chain([self.out.uint(position)]).collect();
                let ty = self.out.scalar(holder.scalar);
                Some(self.out.load(holder.class, ty, &path))
            }
            _ => None,
        }
    }

    pub fn input(&mut self, id: InstId, element: ElementId, vertex: Value) {
        let Some(holder) = self.holder(element) else { return self.set_lanes(id, Float, |_, _| None) };
        let mut path: SmallVec<[Id; 2]> = smallvec![holder.variable];
        if let Some(count) = holder.vertices {
            path.push(match self.function.constant(vertex) {
                Some(fixed) => self.out.uint(fixed.min(count - 1)),
                None => self.value_as(vertex, Uint),
            });
        }
        let (meaning, mut vector) = (self.program.elements[element].system_value, None);
        let scalar = match meaning {
            SystemValue::LegacyFace => Float,
            SystemValue::InnerCoverage => Uint,
            _ => holder.scalar,
        };
        self.set_lanes(id, scalar, |this, lane| {
            let read = this.read_lane(holder, &path, &mut vector, lane)?;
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
                let base = if meaning == SystemValue::VertexId { BuiltIn::BaseVertex } else { BuiltIn::BaseInstance };
                let base = self.built_in_number(base);
                self.out.op(Op::ISub, Uint, &[read, base])
            }
            _ => read,
        }
    }

    pub fn interpolate(&mut self, id: InstId, element: ElementId, at: InterpolateAt, args: &[Value]) {
        let is_varying = locations::built_in(self.program, &self.program.elements[element]).is_none();
        let Some(holder @ Holder { scalar: Float, form: Form::Vector(components), .. }) =
            self.holder(element).filter(|_| is_varying)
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
                    let operands = [self.value_as(sixteenths, Uint), self.out.uint(0), self.out.uint(4)];
                    let signed = self.out.op(Op::BitFieldSExtract, Uint, &operands);
                    let operands = [self.out.op(Op::ConvertSToF, Float, &[signed]), self.out.float(1.0 / 16.0)];
                    self.out.op(Op::FMul, Float, &operands)
                });
                operands.push(self.out.construct(Float, &offset));
                GlslStd450Op::InterpolateAtOffset
            }
        };
        let ty = self.out.vector(Float, components);
        let mut vector = Some(self.out.glsl_typed(op, ty, &operands));
        self.set_lanes(id, Float, |this, lane| this.read_lane(holder, &[], &mut vector, lane));
    }

    fn swizzle(&self, element: &Element) -> Option<[u8; 4]> {
        let is_target = self.kind() == ShaderKind::Pixel && element.system_value == SystemValue::Target;
        self.options.target_swizzles.get(element.index as usize).copied().filter(|_| is_target)
    }

    /// The variable of an output, and for a control point the index of this invocation's.
    fn own_path(&mut self, holder: Holder) -> SmallVec<[Id; 3]> {
        let vertex = holder.vertices.map(|_| self.built_in_number(BuiltIn::InvocationId));
        [holder.variable].into_iter().chain(vertex).collect()
    }

    fn write_lane(&mut self, holder: Holder, path: &[Id], lane: usize, value: Id) {
        let (mut path, position) = (SmallVec::<[Id; 3]>::from_slice(path), holder.first.saturating_add(lane as u32));
        match holder.form {
            Form::Vector(1) if position == 0 => {}
            Form::Vector(components) if (position as usize) < components => path.push(self.out.uint(position)),
            Form::Array(length) if position < length => path.push(self.out.uint(position)),
            _ => return,
        }
        let ty = self.out.scalar(holder.scalar);
        self.out.store(holder.class, ty, &path, value);
    }

    pub fn output(&mut self, element: ElementId, args: &[Value]) {
        self.capture(element, args);
        let Some(holder) = self.holder(element) else { return };
        let swizzle = self.swizzle(&self.program.elements[element]).unwrap_or([0, 1, 2, 3]);
        let (values, path) = (swizzle.map(|lane| args[usize::from(lane & 3)]), self.own_path(holder));
        if let (Form::Vector(components), 0) = (holder.form, holder.first)
            && (components > 1 || values[0].is_some())
        {
            return self.store_lanes(holder.class, &path, holder.scalar, &values[..components]);
        }
        for (lane, &value) in values.iter().enumerate().filter(|(_, value)| value.is_some()) {
            let value = self.value_as(value, holder.scalar);
            self.write_lane(holder, &path, lane, value);
        }
    }

    /// The control point phase of a hull shader that has none: each output is the input in its place.
    pub fn pass_control_point(&mut self) {
        let elements = &self.program.elements;
        for (output, element) in elements.iter().filter(|(_, element)| element.port == Port::Output) {
            let place = (Port::Input, element.register, element.first_component);
            let input = elements.iter().find(|(_, it)| (it.port, it.register, it.first_component) == place);
            let (Some(from), Some(to)) = (input.and_then(|(id, _)| self.holder(id)), self.holder(output)) else {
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
