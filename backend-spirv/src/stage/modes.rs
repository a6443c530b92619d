//! Execution modes: what a stage declares about itself.

use hlslc_common::signature::{
    Domain, InputPrimitive, Partitioning, SystemValue, TessellatorOutput, Topology,
};
use hlslc_common::vulkan::FragmentModes;
use hlslc_common::{Flags, ShaderKind};
use spirv::{Capability, ExecutionMode as Mode};

use crate::writer::Writer;
use crate::{Denormals, Vulkan};

impl Writer<'_> {
    pub(super) fn declare_modes(&mut self) {
        self.float_modes();
        self.wave_modes();
        self.denormal_modes();
        match self.kind() {
            ShaderKind::Pixel => self.pixel_modes(),
            ShaderKind::Geometry => self.geometry_modes(),
            ShaderKind::Hull | ShaderKind::Domain => self.tessellation_modes(),
            ShaderKind::Compute => self.group_mode(),
            ShaderKind::Amplification => {
                self.allow_meshes();
                self.group_mode();
            }
            ShaderKind::Mesh => {
                self.allow_meshes();
                self.group_mode();
                self.mesh_modes();
            }
            ShaderKind::Library => self.allow_ray_tracing(),
            _ => {}
        }
    }

    fn group_mode(&mut self) {
        let size = self.program.attributes.thread_group.map(|it| it.max(1));
        self.out.mode(Mode::LocalSize, &size);
    }

    /// Without this mode a driver may assume that no value is NaN or infinite. Before Vulkan 1.2 it
    /// is an extension, which a host enables only if it knows of the need, so there it takes `/Gis`
    /// on a compile from source. So it does at shader model 6, as in DXC.
    fn float_modes(&mut self) {
        let is_wanted = if self.options.vulkan >= Vulkan::V1_2 && !self.is_model_6() {
            // Direct3D 9 promises nothing about NaN.
            self.is_exact() || !self.program.profile.is_d3d9()
        } else {
            self.program.flags.contains(Flags::IEEE_STRICT) && self.is_from_source()
        };
        if is_wanted && !self.options.finite_math {
            self.out.extension(
                Capability::SignedZeroInfNanPreserve,
                "SPV_KHR_float_controls",
                Some(Vulkan::V1_2),
            );
            self.out.mode(Mode::SignedZeroInfNanPreserve, &[u32::BITS]);
            if self.survey.has_halves {
                self.out.mode(Mode::SignedZeroInfNanPreserve, &[u16::BITS]);
            }
            if self.survey.has_doubles {
                self.out.mode(Mode::SignedZeroInfNanPreserve, &[u64::BITS]);
            }
        }
    }

    fn denormal_modes(&mut self) {
        for (denormals, width) in self.options.denormals.into_iter().zip([16, 32, 64]) {
            let (capability, mode) = match denormals {
                Denormals::Any => continue,
                Denormals::Preserve => (Capability::DenormPreserve, Mode::DenormPreserve),
                Denormals::FlushToZero => (Capability::DenormFlushToZero, Mode::DenormFlushToZero),
            };
            self.out
                .extension(capability, "SPV_KHR_float_controls", Some(Vulkan::V1_2));
            self.out.mode(mode, &[width]);
        }
    }

    fn pixel_modes(&mut self) {
        let origin = if self.options.lower_left_origin {
            Mode::OriginLowerLeft
        } else {
            Mode::OriginUpperLeft
        };
        self.out.mode(origin, &[]);
        self.test_modes();
        for (_, element) in self.program.elements.iter() {
            let modes: &[Mode] = match element.system_value {
                SystemValue::Depth => &[Mode::DepthReplacing],
                SystemValue::DepthGreaterEqual => &[Mode::DepthReplacing, Mode::DepthGreater],
                SystemValue::DepthLessEqual => &[Mode::DepthReplacing, Mode::DepthLess],
                SystemValue::StencilRef => &[Mode::StencilRefReplacingEXT],
                _ => &[],
            };
            for &mode in modes {
                self.out.mode(mode, &[]);
            }
        }
        if self.is_rasteriser_ordered() {
            let (capability, mode) = if self.program.runs_per_sample() {
                (
                    Capability::FragmentShaderSampleInterlockEXT,
                    Mode::SampleInterlockOrderedEXT,
                )
            } else {
                (
                    Capability::FragmentShaderPixelInterlockEXT,
                    Mode::PixelInterlockOrderedEXT,
                )
            };
            self.out
                .extension(capability, "SPV_EXT_fragment_shader_interlock", None);
            self.out.mode(mode, &[]);
        }
    }

    /// Says when the depth and stencil tests run, and what they may assume.
    fn test_modes(&mut self) {
        use FragmentModes as F;
        const DEPTH_AND_STENCIL: [(F, Mode); 8] = [
            (F::EARLY_AND_LATE_TESTS, Mode::EarlyAndLateFragmentTestsAMD),
            (F::DEPTH_UNCHANGED, Mode::DepthUnchanged),
            (
                F::STENCIL_REF_UNCHANGED_FRONT,
                Mode::StencilRefUnchangedFrontAMD,
            ),
            (
                F::STENCIL_REF_GREATER_EQUAL_FRONT,
                Mode::StencilRefGreaterFrontAMD,
            ),
            (
                F::STENCIL_REF_LESS_EQUAL_FRONT,
                Mode::StencilRefLessFrontAMD,
            ),
            (
                F::STENCIL_REF_UNCHANGED_BACK,
                Mode::StencilRefUnchangedBackAMD,
            ),
            (
                F::STENCIL_REF_GREATER_EQUAL_BACK,
                Mode::StencilRefGreaterBackAMD,
            ),
            (F::STENCIL_REF_LESS_EQUAL_BACK, Mode::StencilRefLessBackAMD),
        ];
        let attributes = &self.program.attributes;
        let asked = attributes.fragment_modes;
        if attributes.early_depth_stencil {
            self.out.mode(Mode::EarlyFragmentTests, &[]);
        }
        if asked.contains(F::POST_DEPTH_COVERAGE) {
            let extension = "SPV_KHR_post_depth_coverage";
            self.out
                .extension(Capability::SampleMaskPostDepthCoverage, extension, None);
            self.out.mode(Mode::PostDepthCoverage, &[]);
        }
        let of_stencil =
            asked - F::POST_DEPTH_COVERAGE - F::DEPTH_UNCHANGED - F::EARLY_AND_LATE_TESTS;
        if !of_stencil.is_empty() {
            self.out.extension(
                Capability::StencilExportEXT,
                "SPV_EXT_shader_stencil_export",
                None,
            );
        }
        if !of_stencil.is_empty() || asked.contains(F::EARLY_AND_LATE_TESTS) {
            let extension = "SPV_AMD_shader_early_and_late_fragment_tests";
            self.out.extension(Capability::Shader, extension, None);
        }
        let of_front = F::STENCIL_REF_UNCHANGED_FRONT
            | F::STENCIL_REF_GREATER_EQUAL_FRONT
            | F::STENCIL_REF_LESS_EQUAL_FRONT;
        if [of_stencil & of_front, of_stencil - of_front]
            .iter()
            .any(|face| face.bits().count_ones() > 1)
        {
            self.refuse("a face can have only one of the vk::stencil_ref attributes");
        }
        for (attribute, mode) in DEPTH_AND_STENCIL {
            if asked.contains(attribute) {
                self.out.mode(mode, &[]);
            }
        }
    }

    fn geometry_modes(&mut self) {
        let attributes = &self.program.attributes;
        self.out.capability(Capability::Geometry);
        let input = match attributes.input_primitive {
            InputPrimitive::None if self.is_model_6() => {
                return self.refuse("no parameter of the geometry shader names its primitive");
            }
            InputPrimitive::Point | InputPrimitive::None => Mode::InputPoints,
            InputPrimitive::Line => Mode::InputLines,
            InputPrimitive::Triangle => Mode::Triangles,
            InputPrimitive::LineAdjacent => Mode::InputLinesAdjacency,
            InputPrimitive::TriangleAdjacent => Mode::InputTrianglesAdjacency,
            InputPrimitive::Patch => {
                return self.refuse("Vulkan has no geometry shaders that take patches");
            }
        };
        let mut topologies = attributes.topologies.iter();
        let output = match topologies.find(|&&it| it != Topology::None) {
            Some(Topology::LineStrip) => Mode::OutputLineStrip,
            Some(Topology::TriangleStrip) => Mode::OutputTriangleStrip,
            _ => Mode::OutputPoints,
        };
        self.out.mode(input, &[]);
        self.out.mode(output, &[]);
        self.out
            .mode(Mode::OutputVertices, &[attributes.output_vertices.max(1)]);
        self.out.mode(
            Mode::Invocations,
            &[attributes.instances.unwrap_or(1).max(1)],
        );
    }

    fn tessellation_modes(&mut self) {
        let attributes = &self.program.attributes;
        self.out.capability(Capability::Tessellation);
        let (partitioning, output) = if self.program.profile.kind == ShaderKind::Hull {
            self.out
                .mode(Mode::OutputVertices, &[attributes.output_vertices.max(1)]);
            // In OpenGL only the domain shader sets up the tessellator.
            if self.options.opengl.is_some() {
                return;
            }
            (attributes.partitioning, attributes.tessellator_output)
        } else {
            self.options.tessellator.unwrap_or_default()
        };
        let domain = match attributes.domain {
            Domain::None => None,
            Domain::Isoline => Some(Mode::Isolines),
            Domain::Triangle => Some(Mode::Triangles),
            Domain::Quad => Some(Mode::Quads),
        };
        let spacing = match partitioning {
            Partitioning::None => None,
            Partitioning::Integer | Partitioning::Pow2 => Some(Mode::SpacingEqual),
            Partitioning::FractionalOdd => Some(Mode::SpacingFractionalOdd),
            Partitioning::FractionalEven => Some(Mode::SpacingFractionalEven),
        };
        let primitive = match output {
            TessellatorOutput::None | TessellatorOutput::Line => None,
            TessellatorOutput::Point => Some(Mode::PointMode),
            TessellatorOutput::TriangleCw => Some(Mode::VertexOrderCw),
            TessellatorOutput::TriangleCcw => Some(Mode::VertexOrderCcw),
        };
        for mode in [domain, spacing, primitive].into_iter().flatten() {
            self.out.mode(mode, &[]);
        }
    }
}
