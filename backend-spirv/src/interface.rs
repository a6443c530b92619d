//! Declares the variables of inputs and outputs. Each element that is not built in is a variable of its own.

use hlslc_common::ShaderKind;
use hlslc_common::signature::{ComponentType, Element, Interpolation, Port, SystemValue};
use hlslc_vsir::{ElementId, Program};
use smallvec::SmallVec;
use spirv::{BuiltIn, Capability, Decoration, Op, StorageClass};

use crate::encoder::Id;
use crate::encoder::Scalar::{self, Float, Uint};
use crate::locations::{self, Form, Part};
use crate::sample_rate::is_by_sample;
use crate::writer::Writer;
use crate::{Varying, Vulkan};

/// The variable that holds an element.
#[derive(Clone, Copy)]
pub struct Holder {
    pub variable: Id,
    pub class: StorageClass,
    pub scalar: Scalar,
    pub form: Form,
    /// The position of the element's first lane.
    pub first: u32,
    /// If the variable is an array with an entry for each vertex: its length.
    pub vertices: Option<u32>,
}

pub struct Ports {
    /// By element, once it is declared. An output that nothing reads has no holder.
    holders: Vec<Option<Option<Holder>>>,
    built_ins: SmallVec<[(BuiltIn, StorageClass, Id); 4]>,
    /// The variable that says which run of a patch phase this is.
    pub phase_instance: Option<Id>,
    /// The outputs that go to a location as well as to their built-in variable.
    pub copies: Vec<(ElementId, Holder)>,
}

impl Ports {
    pub fn new(program: &Program) -> Self {
        Self {
            holders: vec![None; program.elements.len()],
            built_ins: SmallVec::new(),
            phase_instance: None,
            copies: Vec::new(),
        }
    }
}

impl Writer<'_> {
    pub fn kind(&self) -> ShaderKind {
        self.program.profile.kind
    }

    pub fn holder(&mut self, id: ElementId) -> Option<Holder> {
        self.ports.holders[id.index()].unwrap_or_else(|| {
            let holder = self.declare_element(&self.program.elements[id]);
            *self.ports.holders[id.index()].insert(holder)
        })
    }

    fn vertices(&self, element: &Element, part: Option<Part>) -> Option<u32> {
        use BuiltIn::{ClipDistance, CullDistance, Position};
        let attributes = &self.program.attributes;
        let count = match (self.kind(), element.port) {
            (ShaderKind::Hull | ShaderKind::Domain | ShaderKind::Geometry, Port::Input) => {
                attributes.input_vertices
            }
            (ShaderKind::Hull, Port::Output) => attributes.output_vertices,
            _ => return None,
        };
        part.is_none_or(|part| matches!(part.built_in, Position | ClipDistance | CullDistance))
            .then_some(count.max(1))
    }

    fn interface_variable(
        &mut self,
        class: StorageClass,
        scalar: Scalar,
        form: Form,
        vertices: Option<u32>,
    ) -> Id {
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
        let class = if locations::is_output(self.kind(), element) {
            StorageClass::Output
        } else {
            StorageClass::Input
        };
        if element.system_value == SystemValue::PhaseInstanceId {
            let (class, form) = (StorageClass::Private, Form::Vector(1));
            let variable = self
                .ports
                .phase_instance
                .unwrap_or_else(|| self.interface_variable(class, Uint, form, None));
            self.ports.phase_instance = Some(variable);
            return Some(Holder {
                variable,
                class,
                scalar: Uint,
                form,
                first: 0,
                vertices: None,
            });
        }
        let part = locations::built_in(self.program, element);
        let vertices = self.vertices(element, part);
        if let Some(
            part @ Part {
                scalar,
                form,
                first,
                ..
            },
        ) = part
        {
            let variable = self.built_in_variable(part, class, vertices, Some(element));
            return Some(Holder {
                variable,
                class,
                scalar,
                form,
                first,
                vertices,
            });
        }
        self.declare_varying(element, class, vertices)
    }

    fn declare_varying(
        &mut self,
        element: &Element,
        class: StorageClass,
        vertices: Option<u32>,
    ) -> Option<Holder> {
        if locations::meets_control_point(self.program, element) {
            let Element {
                semantic, index, ..
            } = element;
            self.refuse(format!(
                "the control point leaves no location for the patch constant {semantic}{index}"
            ));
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
            self.out.decorate(
                variable,
                Decoration::Index,
                &[std::mem::take(&mut varying.location)],
            );
        }
        self.describe_varying(variable, element, scalar);
        self.add_varying(variable, class, varying);
        Some(Holder {
            variable,
            class,
            scalar,
            form,
            first: 0,
            vertices,
        })
    }

    /// The holder of another input with the same semantic: a shader may name one input twice.
    fn twin(&self, element: &Element) -> Option<Holder> {
        let is_same = |other: &Element| {
            (
                other.port,
                other.index,
                other.register,
                other.first_component,
            ) == (
                element.port,
                element.index,
                element.register,
                element.first_component,
            ) && other.semantic.eq_ignore_ascii_case(&element.semantic)
        };
        let mut declared = self.ports.holders.iter().zip(self.program.elements.iter());
        declared.find_map(|(holder, (_, other))| holder.flatten().filter(|_| is_same(other)))
    }

    fn add_varying(&mut self, variable: Id, class: StorageClass, varying: Varying) {
        self.out
            .decorate(variable, Decoration::Location, &[varying.location]);
        if varying.component != 0 {
            self.out
                .decorate(variable, Decoration::Component, &[varying.component.into()]);
        }
        let list = if class == StorageClass::Output {
            &mut self.interface.outputs
        } else {
            &mut self.interface.inputs
        };
        list.push(varying);
    }

    fn name_element(&mut self, variable: Id, element: &Element) {
        if element.name.is_empty() {
            self.out
                .name_numbered(variable, &element.semantic, element.index, "");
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
        let Part {
            built_in,
            scalar,
            form,
            ..
        } = part;
        if let Some(known) = self
            .ports
            .built_ins
            .iter()
            .find(|known| (known.0, known.1) == (built_in, class))
        {
            return known.2;
        }
        let variable = self.interface_variable(class, scalar, form, vertices);
        self.ports.built_ins.push((built_in, class, variable));
        self.out
            .decorate(variable, Decoration::BuiltIn, &[built_in as u32]);
        self.allow_built_in(built_in);
        if matches!(built_in, BuiltIn::TessLevelInner | BuiltIn::TessLevelOuter) {
            self.out.decorate(variable, Decoration::Patch, &[]);
        }
        if (self.kind(), class, scalar) == (ShaderKind::Pixel, StorageClass::Input, Uint) {
            self.out.decorate(variable, Decoration::Flat, &[]);
        }
        if let Some(element) = of {
            self.name_element(variable, element);
            if built_in == BuiltIn::Position && class == StorageClass::Output && self.is_exact() {
                self.out.decorate(variable, Decoration::Invariant, &[]);
            }
            if built_in == BuiltIn::FragCoord && is_by_sample(element) {
                self.out.capability(Capability::SampleRateShading);
                self.out.decorate(variable, Decoration::Sample, &[]);
            }
        }
        variable
    }

    fn allow_built_in(&mut self, built_in: BuiltIn) {
        let kind = self.kind();
        let (out, is_early) = (
            &mut self.out,
            matches!(kind, ShaderKind::Vertex | ShaderKind::Domain),
        );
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
                out.extension(
                    Capability::ShaderViewportIndexLayerEXT,
                    "SPV_EXT_shader_viewport_index_layer",
                    None,
                );
                if built_in == BuiltIn::ViewportIndex {
                    out.capability(Capability::MultiViewport);
                }
            }
            BuiltIn::ViewportIndex => out.capability(Capability::MultiViewport),
            BuiltIn::Layer | BuiltIn::PrimitiveId if kind == ShaderKind::Pixel => {
                out.capability(Capability::Geometry)
            }
            BuiltIn::BaseVertex | BuiltIn::BaseInstance => {
                out.extension(
                    Capability::DrawParameters,
                    "SPV_KHR_shader_draw_parameters",
                    Some(Vulkan::V1_1),
                );
            }
            BuiltIn::FragStencilRefEXT => out.extension(
                Capability::StencilExportEXT,
                "SPV_EXT_shader_stencil_export",
                None,
            ),
            BuiltIn::FullyCoveredEXT => {
                out.extension(
                    Capability::FragmentFullyCoveredEXT,
                    "SPV_EXT_fragment_fully_covered",
                    None,
                );
            }
            BuiltIn::PointSize if kind == ShaderKind::Geometry => {
                out.capability(Capability::GeometryPointSize)
            }
            BuiltIn::PointSize if kind == ShaderKind::Domain => {
                out.capability(Capability::TessellationPointSize)
            }
            _ => {}
        }
    }

    /// Reads a built-in integer that the shader has no element for.
    pub fn built_in_number(&mut self, built_in: BuiltIn) -> Id {
        let part = Part {
            built_in,
            scalar: Uint,
            form: Form::Vector(1),
            first: 0,
        };
        let variable = self.built_in_variable(part, StorageClass::Input, None, None);
        self.out.op(Op::Load, Uint, &[variable])
    }

    /// Direct3D's points are one pixel wide unless the shader says otherwise; Vulkan's have no size of their own.
    pub fn write_default_point_size(&mut self) {
        let gives_size = |element: &Element| {
            element.port == Port::Output && element.system_value == SystemValue::PointSize
        };
        if !self
            .program
            .elements
            .iter()
            .any(|(_, element)| gives_size(element))
        {
            let part = Part {
                built_in: BuiltIn::PointSize,
                scalar: Float,
                form: Form::Vector(1),
                first: 0,
            };
            let operands = [
                self.built_in_variable(part, StorageClass::Output, None, None),
                self.out.float(1.0),
            ];
            self.out.effect(Op::Store, &operands);
        }
    }

    /// Declares every output, since the next stage may read one that is never written.
    pub fn declare_outputs(&mut self) {
        for (id, element) in self.program.elements.iter() {
            if locations::is_output(self.kind(), element) {
                self.holder(id);
            }
            if locations::is_also_varying(self.kind(), element) {
                let copy = self.declare_varying(element, StorageClass::Output, None);
                self.ports.copies.extend(copy.map(|copy| (id, copy)));
            }
        }
    }

    /// Gives Direct3D 9's varyings the values that they have where the shader does not write them.
    pub fn write_default_outputs(&mut self) {
        let program = self.program;
        let outputs = program
            .elements
            .iter()
            .filter(|(_, element)| element.port == Port::Output);
        for (id, _) in outputs.filter(|_| program.profile.is_d3d9()) {
            if let Some(Holder {
                variable,
                form: Form::Vector(components @ 2..),
                ..
            }) = self.holder(id)
            {
                self.fill(variable, components, 0.0);
            }
        }
        for wanted in self.options.next_stage.iter().flatten() {
            let place = |varying: &Varying| (varying.location, varying.component);
            if self
                .interface
                .outputs
                .iter()
                .all(|written| place(written) != place(wanted))
            {
                let is_diffuse = program.profile.major < 3
                    && wanted.index == 0
                    && wanted.semantic.eq_ignore_ascii_case("color");
                let components = usize::from(wanted.components).clamp(1, 4);
                let variable = self.interface_variable(
                    StorageClass::Output,
                    Float,
                    Form::Vector(components),
                    None,
                );
                self.add_varying(variable, StorageClass::Output, wanted.clone());
                self.fill(variable, components, if is_diffuse { 1.0 } else { 0.0 });
            }
        }
    }

    fn fill(&mut self, variable: Id, components: usize, value: f32) {
        let vector = self
            .out
            .constant_vector(Float, &[value.to_bits(); 4][..components]);
        self.out.effect(Op::Store, &[variable, vector]);
    }

    pub fn swizzle(&self, element: &Element) -> Option<[u8; 4]> {
        let is_target =
            self.kind() == ShaderKind::Pixel && element.system_value == SystemValue::Target;
        self.options
            .target_swizzles
            .get(element.index as usize)
            .copied()
            .filter(|_| is_target)
    }
}
