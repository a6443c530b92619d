//! Inputs and outputs. This file declares their variables.
//!
//! A system value is in one of Vulkan's built-in variables if there is one. Every other element is
//! a *varying*: a variable of its own, at a location. At shader model 6 the elements of a matrix or
//! an array share one, which `declared` makes.

mod access;
mod built_ins;
mod captures;
mod declared;
mod defaults;
mod locations;
mod numbering;
mod registers;

use hlslc_common::arithmetic::Width;
use hlslc_common::signature::{ComponentType, Element, Interpolation, Port, SystemValue};
use hlslc_common::{Flags, ShaderKind};
use hlslc_vsir::{ElementId, InterpolateAt, Op, Program, Value};
use smallvec::SmallVec;
use spirv::{BuiltIn, Capability, Decoration, StorageClass};

use self::built_ins::{BuiltInPart, built_in};
use self::captures::Captured;
use crate::encoder::Id;
use crate::encoder::Scalar::{self, Float, Uint};
use crate::writer::{Problem, Writer};
use crate::{Varying, Vulkan};

/// The vertices of a triangle, which a pixel shader may read one by one.
const CORNERS: u32 = 3;

/// The type of a variable, for one vertex.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// One to four components.
    Vector(usize),
    Array(u32),
}

/// Whether the shader writes the element.
fn is_output(kind: ShaderKind, element: &Element) -> bool {
    element.port == Port::Output
        || (element.port == Port::PatchConstant
            && matches!(kind, ShaderKind::Hull | ShaderKind::Mesh))
}

fn scalar_of_element(element: &Element) -> Scalar {
    match element.component_type {
        ComponentType::Uint => Uint,
        ComponentType::Sint => Scalar::Sint,
        ComponentType::Uint16 => Scalar::Uint16,
        ComponentType::Sint16 => Scalar::Sint16,
        ComponentType::Float16 => Scalar::Half,
        ComponentType::Uint64 => Scalar::Uint64,
        ComponentType::Sint64 => Scalar::Sint64,
        ComponentType::Float64 => Scalar::Double,
        _ => Float,
    }
}

/// Only the rasteriser reads Vulkan's layer and viewport index, so a hull or geometry shader needs
/// them at a location.
fn is_also_varying(kind: ShaderKind, element: &Element) -> bool {
    matches!(
        (kind, element.port),
        (ShaderKind::Vertex | ShaderKind::Domain, Port::Output)
    ) && matches!(
        element.system_value,
        SystemValue::RenderTargetArrayIndex | SystemValue::ViewportArrayIndex
    )
}

/// The variable that holds an element.
#[derive(Clone, Copy)]
pub struct Storage {
    pub variable: Id,
    pub class: StorageClass,
    pub scalar: Scalar,
    pub form: Form,
    /// The position of the element's first lane.
    pub first: u32,
    /// If the variable is an array with an entry for each vertex: its length.
    pub vertices: Option<u32>,
}

/// The variables that have been declared so far.
pub struct Io {
    /// By element, once it is declared. An output that nothing reads has no storage.
    storages: Vec<Option<Option<Storage>>>,
    built_ins: SmallVec<[built_ins::Declared; 4]>,
    /// The variable that says which run of a patch phase this is.
    pub phase_instance: Option<Id>,
    /// The outputs that go to a location as well as to their built-in variable.
    copies: Vec<(ElementId, Storage)>,
    captured: Vec<Captured>,
    /// The variables of whole registers, by their port and location.
    registers: Vec<((Port, u32), Id)>,
    /// By declaration, at shader model 6: where those are that are not built in, and their variables.
    numbered: Vec<Option<numbering::Numbered>>,
    variables: Vec<Option<declared::Variable>>,
}

impl Io {
    pub fn new(program: &Program) -> Self {
        Self {
            storages: vec![None; program.elements.len()],
            built_ins: SmallVec::new(),
            phase_instance: None,
            copies: Vec::new(),
            captured: Vec::new(),
            registers: Vec::new(),
            numbered: Vec::new(),
            variables: Vec::new(),
        }
    }
}

impl Writer<'_> {
    /// The variable of an element, which is declared at its first use.
    fn storage(&mut self, id: ElementId) -> Option<Storage> {
        if let Some(known) = self.io.storages[id.index()] {
            return known;
        }
        let storage = self.declare_element(&self.program.elements[id]);
        self.io.storages[id.index()] = Some(storage);
        storage
    }

    /// The number of vertices, if the element has a value for each.
    fn vertices(&self, element: &Element, part: Option<BuiltInPart>) -> Option<u32> {
        use BuiltIn::{ClipDistance, CullDistance, PointSize, Position};
        let attributes = &self.program.attributes;
        let count = match (self.kind(), element.port) {
            (ShaderKind::Hull | ShaderKind::Domain | ShaderKind::Geometry, Port::Input) => {
                attributes.input_vertices
            }
            (ShaderKind::Hull, Port::Output) => attributes.output_vertices,
            (ShaderKind::Mesh, Port::Output) => attributes.output_vertices,
            (ShaderKind::Mesh, Port::PatchConstant) => {
                return Some(attributes.output_primitives.max(1));
            }
            _ => return None,
        };
        part.is_none_or(|part| {
            matches!(
                part.built_in,
                Position | PointSize | ClipDistance | CullDistance
            )
        })
        .then_some(count.max(1))
    }

    /// An index into `count` entries. SPIR-V refuses a constant one that is out of bounds.
    pub fn vertex_index(&mut self, index: Value, count: u32) -> Id {
        match self.constant_or_zero(index) {
            Some(fixed) => self.out.uint(fixed.min(count - 1)),
            None => self.value_as(index, Uint),
        }
    }

    /// The entry that an output goes to: the one that a mesh shader names, or else the invocation's
    /// own control point.
    fn written_vertex(&mut self, vertex: Value, count: u32) -> Id {
        if vertex.is_some() {
            self.vertex_index(vertex, count)
        } else {
            self.built_in_number(BuiltIn::InvocationId)
        }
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
    fn declare_element(&mut self, element: &Element) -> Option<Storage> {
        let class = if is_output(self.kind(), element) {
            StorageClass::Output
        } else {
            StorageClass::Input
        };
        if element.system_value == SystemValue::PhaseInstanceId {
            return Some(self.phase_instance());
        }
        let part = built_in(self.program, element);
        let vertices = self.vertices(element, part);
        let Some(part) = part else {
            return self.declare_varying(element, class, vertices);
        };
        Some(Storage {
            variable: self.built_in_variable(part, class, vertices, Some(element)),
            class,
            scalar: part.scalar,
            form: part.form,
            first: part.first,
            vertices,
        })
    }

    /// Vulkan has no phases, so the entry point sets this variable before each run of one.
    fn phase_instance(&mut self) -> Storage {
        let class = StorageClass::Private;
        let form = Form::Vector(1);
        let known = self.io.phase_instance;
        let variable = known.unwrap_or_else(|| self.interface_variable(class, Uint, form, None));
        self.io.phase_instance = Some(variable);
        Storage {
            variable,
            class,
            scalar: Uint,
            form,
            first: 0,
            vertices: None,
        }
    }

    fn declare_varying(
        &mut self,
        element: &Element,
        class: StorageClass,
        vertices: Option<u32>,
    ) -> Option<Storage> {
        if locations::meets_control_point(self.program, element) {
            let Element {
                semantic, index, ..
            } = element;
            self.refuse(format!(
                "the control point leaves no location for the patch constant {semantic}{index}"
            ));
        }
        let mut varying = locations::place(self.program, self.options, element)?;
        if locations::lacks_explicit_location(self.program, element) {
            self.span = element.span;
            let semantic = &element.semantic;
            self.refuse(format!(
                "'{semantic}' needs a vk::location, since others beside it have one"
            ));
        }
        if class == StorageClass::Input
            && let Some(duplicate) = self.duplicate(element)
        {
            return Some(duplicate);
        }
        let scalar = if self.program.profile.is_d3d9() {
            Float
        } else {
            scalar_of_element(element)
        };
        if self.is_in_whole_register(element) {
            return Some(self.part_of_register(element, varying, scalar, class, vertices));
        }
        let is_target = (self.kind(), element.port) == (ShaderKind::Pixel, Port::Output);
        if self.swizzle(element).is_some() {
            varying.component = 0;
            varying.components = 4;
        }
        let form = Form::Vector(varying.components.into());
        let is_read_by_vertex = self.is_read_by_vertex(element);
        let vertices = vertices.or(is_read_by_vertex.then_some(CORNERS));
        let variable = self.interface_variable(class, scalar, form, vertices);
        let declaration = locations::declaration_of(self.program, element);
        if let Some(index) = declaration.and_then(|it| it.blend_index) {
            self.out.decorate(variable, Decoration::Index, &[index]);
        } else if is_target && self.options.dual_source_blending && varying.location < 2 {
            // Both sources are at location 0, and their index tells them apart.
            self.out
                .decorate(variable, Decoration::Index, &[varying.location]);
            varying.location = 0;
        }
        if is_read_by_vertex {
            self.name_element(variable, element);
            self.decorate_per_vertex(variable);
        } else {
            self.describe_varying(variable, element, scalar);
        }
        if scalar.width() == Width::W16 {
            self.allow_16_bit_varyings();
        }
        if varying.is_per_primitive {
            self.decorate_per_primitive(variable, element, varying.location);
        }
        self.add_varying(variable, class, varying);
        Some(Storage {
            variable,
            class,
            scalar,
            form,
            first: 0,
            vertices,
        })
    }

    /// The storage of another input with the same semantic: a shader may name one input twice.
    fn duplicate(&self, element: &Element) -> Option<Storage> {
        let is_same = |other: &Element| {
            other.port == element.port
                && other.index == element.index
                && other.register == element.register
                && other.first_component == element.first_component
                && other.semantic.eq_ignore_ascii_case(&element.semantic)
        };
        let mut declared = self.io.storages.iter().zip(self.program.elements.iter());
        declared.find_map(|(storage, (_, other))| storage.flatten().filter(|_| is_same(other)))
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
        list.push(Varying {
            is_per_primitive: false,
            ..varying
        });
    }

    fn name_element(&mut self, variable: Id, element: &Element) {
        // A result has the name of its function, which in source is taken.
        if element.name.is_empty() || (self.options.for_source && element.name == "main") {
            self.out
                .name_numbered(variable, &element.semantic, element.index, "");
        } else {
            self.out.name(variable, &element.name);
        }
    }

    fn describe_varying(&mut self, variable: Id, element: &Element, scalar: Scalar) {
        self.name_element(variable, element);
        match (self.kind(), element.port) {
            (ShaderKind::Mesh, _) => {}
            (_, Port::PatchConstant) => self.out.decorate(variable, Decoration::Patch, &[]),
            (ShaderKind::Pixel, Port::Input) if scalar == Float => {
                self.decorate_interpolation(variable, element.interpolation);
            }
            (ShaderKind::Pixel, Port::Input) => self.out.decorate(variable, Decoration::Flat, &[]),
            _ => {}
        }
        self.put_in_stream(variable, element.stream);
    }

    fn allow_16_bit_varyings(&mut self) {
        self.out.extension(
            Capability::StorageInputOutput16,
            "SPV_KHR_16bit_storage",
            Some(Vulkan::V1_1),
        );
    }

    /// Whether any code asks for `element`, or for another of its declaration, at a vertex of the
    /// triangle.
    fn is_read_by_vertex(&self, element: &Element) -> bool {
        let program = self.program;
        let reads_it = |op| match op {
            Op::Interpolate(id, InterpolateAt::Vertex) if element.declaration.is_some() => {
                program.elements[id].declaration == element.declaration
            }
            Op::Interpolate(id, InterpolateAt::Vertex) => {
                std::ptr::eq(&program.elements[id], element)
            }
            _ => false,
        };
        let mut functions = program.roots().map(|id| &program.functions[id]);
        self.kind() == ShaderKind::Pixel
            && program.profile.at_least(6, 0)
            && functions.any(|function| function.placed().any(|id| reads_it(function[id].op)))
    }

    fn decorate_per_vertex(&mut self, variable: Id) {
        self.allow_barycentrics();
        self.out.decorate(variable, Decoration::PerVertexKHR, &[]);
    }

    /// Vulkan wants both stages to mark what a mesh shader gives for each primitive. A pixel
    /// shader's DXIL does not say which of its inputs those are, so the caller has to.
    fn decorate_per_primitive(&mut self, variable: Id, element: &Element, location: u32) {
        self.allow_meshes();
        self.out
            .decorate(variable, Decoration::PerPrimitiveEXT, &[]);
        if self.kind() == ShaderKind::Mesh && self.options.next_stage.is_none() {
            let Element {
                semantic, index, ..
            } = element;
            self.warnings.push(Problem {
                span: element.span,
                message: format!(
                    "{semantic}{index} is for each primitive, at location {location}; the pixel \
                     shader's translation has to be told so"
                ),
            });
        }
    }

    fn decorate_interpolation(&mut self, variable: Id, interpolation: Interpolation) {
        use Decoration::{Centroid, Flat, NoPerspective, Sample};
        let decorations: &[Decoration] = match interpolation {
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
    }

    /// Declares every output, since the next stage may read one that is never written. An input is
    /// declared when code reads it, unless all are to be kept.
    pub fn declare_interface(&mut self) {
        let is_model_6 = self.is_model_6();
        if is_model_6 {
            self.number_declarations();
        }
        let is_unoptimised = self.program.flags.contains(Flags::SKIP_OPTIMISATION);
        let keeps_inputs = self.options.preserve_interface || (is_model_6 && is_unoptimised);
        for (id, element) in self.program.elements.iter() {
            use SystemValue::{CullPrimitive, HelperInvocation, Register};
            let has_variable = !matches!(
                element.system_value,
                CullPrimitive | HelperInvocation | Register
            );
            let is_kept = is_output(self.kind(), element) || (keeps_inputs && has_variable);
            if is_kept && self.declared_variable(id).is_none() {
                self.storage(id);
            }
            if !is_model_6
                && is_also_varying(self.kind(), element)
                && self.program.declarations.is_empty()
            {
                let copy = self.declare_varying(element, StorageClass::Output, None);
                self.io.copies.extend(copy.map(|copy| (id, copy)));
            }
        }
    }

    /// The swizzle that the caller gives a render target.
    fn swizzle(&self, element: &Element) -> Option<[u8; 4]> {
        let is_target =
            self.kind() == ShaderKind::Pixel && element.system_value == SystemValue::Target;
        self.options
            .target_swizzles
            .get(element.index as usize)
            .copied()
            .filter(|_| is_target)
    }
}
