//! Vulkan's built-in variables: which holds each system value, and what declaring it takes.

use hlslc_common::ShaderKind::{Domain, Geometry, Mesh, Pixel, Vertex};
use hlslc_common::signature::{Element, Interpolation, Port, SystemValue};
use hlslc_vsir::Program;
use spirv::{BuiltIn, Capability, Decoration, Op, StorageClass};

use super::locations::siblings;
use super::{Form, is_output};
use crate::Vulkan;
use crate::encoder::Id;
use crate::encoder::Scalar::{self, Bool, Float, Uint};
use crate::writer::Writer;

/// A built-in variable, and the position in it of an element's first lane.
#[derive(Clone, Copy)]
pub struct BuiltInPart {
    pub built_in: BuiltIn,
    pub scalar: Scalar,
    pub form: Form,
    pub first: u32,
}

impl BuiltInPart {
    /// All of a scalar or a vector.
    pub fn vector(built_in: BuiltIn, scalar: Scalar, components: usize) -> Self {
        Self {
            built_in,
            scalar,
            form: Form::Vector(components),
            first: 0,
        }
    }

    /// An array, from the entry `first` on.
    fn array(built_in: BuiltIn, scalar: Scalar, length: u32, first: u32) -> Self {
        Self {
            built_in,
            scalar,
            form: Form::Array(length),
            first,
        }
    }
}

/// A built-in variable that has been declared.
pub struct Declared {
    built_in: BuiltIn,
    class: StorageClass,
    variable: Id,
}

/// The built-in variable that holds an element, if Vulkan has one for it at that place in the
/// pipeline.
pub fn built_in(program: &Program, element: &Element) -> Option<BuiltInPart> {
    use SystemValue::*;
    let kind = program.profile.kind;
    let writes = is_output(kind, element);
    let is_rasterised = if writes {
        matches!(kind, Vertex | Domain | Geometry | Mesh)
    } else {
        kind == Pixel
    };
    // What a vertex shader reads is plain data, whatever its semantic.
    let is_vertex_data = element.port != Port::PatchConstant && (kind != Vertex || writes);
    let has_primitive_id =
        matches!(kind, Geometry | Mesh) || (kind != Vertex && element.port == Port::Input);
    let is_in_perspective = element.interpolation.without_perspective() != element.interpolation;
    let vector = BuiltInPart::vector;
    let single = |built_in, scalar| vector(built_in, scalar, 1);
    let outer_level = |first| BuiltInPart::array(BuiltIn::TessLevelOuter, Float, 4, first);
    let inner_level = |first| BuiltInPart::array(BuiltIn::TessLevelInner, Float, 2, first);
    Some(match element.system_value {
        _ if element.stream != 0 => return Option::None,
        Position | LegacyPosition if kind == Pixel => vector(BuiltIn::FragCoord, Float, 4),
        Position | LegacyPosition if is_vertex_data => vector(BuiltIn::Position, Float, 4),
        ClipDistance if is_vertex_data => distances(program, element, BuiltIn::ClipDistance),
        CullDistance if is_vertex_data => distances(program, element, BuiltIn::CullDistance),
        RenderTargetArrayIndex if is_rasterised => single(BuiltIn::Layer, Uint),
        ViewportArrayIndex if is_rasterised => single(BuiltIn::ViewportIndex, Uint),
        VertexId if kind == Vertex && !writes => single(BuiltIn::VertexIndex, Uint),
        InstanceId if kind == Vertex && !writes => single(BuiltIn::InstanceIndex, Uint),
        PrimitiveId if has_primitive_id => single(BuiltIn::PrimitiveId, Uint),
        IsFrontFace | LegacyFace if kind == Pixel => single(BuiltIn::FrontFacing, Bool),
        SampleIndex if kind == Pixel => single(BuiltIn::SampleId, Uint),
        QuadEdgeFactor | TriangleEdgeFactor => outer_level(element.index),
        LineDensityFactor => outer_level(0),
        LineDetailFactor => outer_level(1),
        QuadInsideFactor | TriangleInsideFactor => inner_level(element.index),
        Depth | DepthGreaterEqual | DepthLessEqual => single(BuiltIn::FragDepth, Float),
        Coverage => BuiltInPart::array(BuiltIn::SampleMask, Uint, 1, 0),
        StencilRef => single(BuiltIn::FragStencilRefEXT, Uint),
        InnerCoverage => single(BuiltIn::FullyCoveredEXT, Bool),
        DispatchThreadId => vector(BuiltIn::GlobalInvocationId, Uint, 3),
        GroupId => vector(BuiltIn::WorkgroupId, Uint, 3),
        GroupThreadId => vector(BuiltIn::LocalInvocationId, Uint, 3),
        GroupIndex => single(BuiltIn::LocalInvocationIndex, Uint),
        DomainLocation => vector(BuiltIn::TessCoord, Float, 3),
        OutputControlPointId | GeometryInstanceId => single(BuiltIn::InvocationId, Uint),
        PointSize if writes || element.declaration.is_some() => single(BuiltIn::PointSize, Float),
        ViewId => single(BuiltIn::ViewIndex, Uint),
        Barycentrics if is_in_perspective => vector(BuiltIn::BaryCoordKHR, Float, 3),
        Barycentrics => vector(BuiltIn::BaryCoordNoPerspKHR, Float, 3),
        ShadingRate if kind == Pixel => single(BuiltIn::ShadingRateKHR, Uint),
        ShadingRate if is_rasterised && kind != Domain => {
            single(BuiltIn::PrimitiveShadingRateKHR, Uint)
        }
        CullPrimitive => single(BuiltIn::CullPrimitiveEXT, Bool),
        StartVertexLocation => single(BuiltIn::BaseVertex, Uint),
        StartInstanceLocation => single(BuiltIn::BaseInstance, Uint),
        DrawIndex => single(BuiltIn::DrawIndex, Uint),
        DeviceIndex => single(BuiltIn::DeviceIndex, Uint),
        HelperInvocation => single(BuiltIn::HelperInvocation, Bool),
        ViewportMask => BuiltInPart::array(BuiltIn::ViewportMaskNV, Uint, 1, 0),
        PointCoordinate => vector(BuiltIn::PointCoord, Float, 2),
        _ => return Option::None,
    })
}

/// All clip distances make one array, in the order of their semantics' numbers, and so do cull
/// distances.
fn distances(program: &Program, element: &Element, built_in: BuiltIn) -> BuiltInPart {
    // The elements of an array stay together, even if another semantic has one of their numbers.
    let order = |it: &Element| (it.index.wrapping_sub(it.row), it.declaration, it.row);
    let mut length = 0;
    let mut first = 0;
    for other in siblings(program, element.port) {
        if other.system_value == element.system_value && other.stream == 0 {
            length += u32::from(other.lanes);
            if order(other) < order(element) {
                first += u32::from(other.lanes);
            }
        }
    }
    BuiltInPart::array(built_in, Float, length.max(1), first)
}

impl Writer<'_> {
    /// The variable of `part`, which is declared at its first use. It gets the name of the element
    /// that it is `of`, if there is one.
    pub(super) fn built_in_variable(
        &mut self,
        part: BuiltInPart,
        class: StorageClass,
        vertices: Option<u32>,
        of: Option<&Element>,
    ) -> Id {
        let BuiltInPart {
            built_in,
            scalar,
            form,
            ..
        } = part;
        let mut declared = self.io.built_ins.iter();
        if let Some(known) = declared.find(|it| it.built_in == built_in && it.class == class) {
            return known.variable;
        }
        let variable = self.interface_variable(class, scalar, form, vertices);
        self.io.built_ins.push(Declared {
            built_in,
            class,
            variable,
        });
        let declared_as = match built_in {
            BuiltIn::VertexIndex if self.options.opengl.is_some() => BuiltIn::VertexId,
            BuiltIn::InstanceIndex if self.options.opengl.is_some() => BuiltIn::InstanceId,
            other => other,
        };
        self.out
            .decorate(variable, Decoration::BuiltIn, &[declared_as as u32]);
        self.allow_built_in(built_in);
        if matches!(built_in, BuiltIn::TessLevelInner | BuiltIn::TessLevelOuter) {
            self.out.decorate(variable, Decoration::Patch, &[]);
        }
        if self.kind() == Pixel && class == StorageClass::Input && scalar == Uint {
            self.out.decorate(variable, Decoration::Flat, &[]);
        }
        // In a ray tracing stage, a call may move the invocation to another wave.
        let is_of_wave = matches!(
            built_in,
            BuiltIn::SubgroupSize | BuiltIn::SubgroupLocalInvocationId
        );
        if is_of_wave && self.kind() == hlslc_common::ShaderKind::Library {
            self.out.decorate(variable, Decoration::Volatile, &[]);
        }
        if let Some(element) = of {
            self.name_element(variable, element);
            self.describe_semantic(variable, element);
            if (self.kind(), element.port) == (Mesh, Port::PatchConstant) {
                self.out
                    .decorate(variable, Decoration::PerPrimitiveEXT, &[]);
            }
            if element.system_value == SystemValue::Barycentrics {
                // The built-in itself says whether they are in perspective.
                let position = match element.interpolation.without_perspective() {
                    Interpolation::NoPerspectiveCentroid => Interpolation::LinearCentroid,
                    Interpolation::NoPerspectiveSample => Interpolation::LinearSample,
                    _ => Interpolation::None,
                };
                self.decorate_interpolation(variable, position);
            }
            if built_in == BuiltIn::Position && class == StorageClass::Output && self.is_exact() {
                self.out.decorate(variable, Decoration::Invariant, &[]);
            }
            if built_in == BuiltIn::FragCoord && element.is_per_sample() {
                self.out.capability(Capability::SampleRateShading);
                self.out.decorate(variable, Decoration::Sample, &[]);
            }
        }
        variable
    }

    pub(super) fn allow_barycentrics(&mut self) {
        let extension = "SPV_KHR_fragment_shader_barycentric";
        self.out
            .extension(Capability::FragmentBarycentricKHR, extension, None);
    }

    /// Asks for the capabilities and extensions that a built-in variable needs.
    fn allow_built_in(&mut self, built_in: BuiltIn) {
        let kind = self.kind();
        let is_nvidia = self.mesh_vendor() == crate::stage::Vendor::Nvidia;
        let out = &mut self.out;
        // Whether the stage comes before the geometry shader, which alone sets layers in core
        // Vulkan 1.0.
        let is_early = matches!(kind, Vertex | Domain);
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
            BuiltIn::Layer | BuiltIn::PrimitiveId if kind == Pixel => {
                out.capability(Capability::Geometry)
            }
            BuiltIn::ViewIndex => out.extension(
                Capability::MultiView,
                "SPV_KHR_multiview",
                Some(Vulkan::V1_1),
            ),
            BuiltIn::DeviceIndex => out.extension(
                Capability::DeviceGroup,
                "SPV_KHR_device_group",
                Some(Vulkan::V1_1),
            ),
            BuiltIn::ShadingRateKHR | BuiltIn::PrimitiveShadingRateKHR => {
                out.extension(
                    Capability::FragmentShadingRateKHR,
                    "SPV_KHR_fragment_shading_rate",
                    None,
                );
            }
            BuiltIn::BaryCoordKHR | BuiltIn::BaryCoordNoPerspKHR => self.allow_barycentrics(),
            BuiltIn::CullPrimitiveEXT if is_nvidia => {
                self.refuse("SV_CullPrimitive needs SPV_EXT_mesh_shader, and so SPIR-V 1.4");
            }
            BuiltIn::ViewportMaskNV if !is_nvidia => {
                self.refuse("ViewportMaskNV needs SPV_NV_mesh_shader")
            }
            BuiltIn::BaseVertex | BuiltIn::BaseInstance | BuiltIn::DrawIndex => {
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
            BuiltIn::PointSize if kind == Geometry => out.capability(Capability::GeometryPointSize),
            BuiltIn::PointSize if kind == Domain => {
                out.capability(Capability::TessellationPointSize)
            }
            _ => {}
        }
    }

    /// Reads a built-in integer that the shader has no element for.
    pub fn built_in_number(&mut self, built_in: BuiltIn) -> Id {
        let part = BuiltInPart::vector(built_in, Uint, 1);
        let variable = self.built_in_variable(part, StorageClass::Input, None, None);
        self.out.op(Op::Load, Uint, &[variable])
    }
}
