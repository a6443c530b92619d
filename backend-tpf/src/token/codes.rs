//! The numbers in opcode tokens and declarations. Control bits are given as
//! [`super::Instruction::controls`] has them.

use hlslc_common::ShaderKind;
use hlslc_common::reflection::{ResourceFlags, Shape};
use hlslc_common::signature::SystemValue;
use hlslc_dxbc::Features;

use super::File;

pub const SATURATE: u32 = 1 << 2;
pub const TEST_NONZERO: u32 = 1 << 7;
/// Four bits from here mark the components that are `precise`.
pub const PRECISE_SHIFT: u32 = 8;

pub const RESINFO_RECIPROCAL: u32 = 1;
pub const RESINFO_UINT: u32 = 2;
pub const SAMPLEINFO_UINT: u32 = 1;

pub const SYNC_THREADS: u32 = 1 << 0;
pub const SYNC_SHARED: u32 = 1 << 1;
pub const SYNC_UAV_GROUP: u32 = 1 << 2;
pub const SYNC_UAV_GLOBAL: u32 = 1 << 3;

/// Of a constant buffer or an interface.
pub const DYNAMICALLY_INDEXED: u32 = 1;
pub const SAMPLER_COMPARISON: u32 = 1;
pub const DIMENSION_MASK: u32 = 0x1f;
pub const SAMPLE_COUNT_SHIFT: u32 = 5;
pub const SAMPLE_COUNT_MASK: u32 = 0x7f;
pub const UAV_GLOBALLY_COHERENT: u32 = 1 << 5;
pub const UAV_RASTERIZER_ORDERED: u32 = 1 << 6;
pub const UAV_COUNTER: u32 = 1 << 12;

/// The properties of a UAV that its declaration has a bit for.
pub const UAV_FLAGS: [(ResourceFlags, u32); 3] = [
    (ResourceFlags::GLOBALLY_COHERENT, UAV_GLOBALLY_COHERENT),
    (ResourceFlags::RASTERIZER_ORDERED, UAV_RASTERIZER_ORDERED),
    (ResourceFlags::COUNTER, UAV_COUNTER),
];

/// `dcl_inputprimitive` of a patch is this plus its number of control points.
pub const PATCH_PRIMITIVE_BASE: u32 = 7;

pub const CUSTOM_COMMENT: u32 = 0;
pub const CUSTOM_IMMEDIATE_BUFFER: u32 = 3;
pub const CUSTOM_MESSAGE: u32 = 4;

bitflags::bitflags! {
    /// The controls of `dcl_globalFlags`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct GlobalFlags: u32 {
        const REFACTORING_ALLOWED = 1 << 0;
        const DOUBLES = 1 << 1;
        const EARLY_DEPTH_STENCIL = 1 << 2;
        const RAW_AND_STRUCTURED_BUFFERS = 1 << 3;
        const SKIP_OPTIMISATION = 1 << 4;
        const MINIMUM_PRECISION = 1 << 5;
        const DOUBLE_EXTENSIONS = 1 << 6;
        const SHADER_EXTENSIONS = 1 << 7;
        const ALL_RESOURCES_BOUND = 1 << 8;
    }
}

impl GlobalFlags {
    /// The flags that repeat `features`.
    pub fn of(features: Features) -> Self {
        const REPEATED: [(Features, GlobalFlags); 5] = [
            (Features::DOUBLES, GlobalFlags::DOUBLES),
            (
                Features::RAW_BUFFERS_IN_MODEL_4,
                GlobalFlags::RAW_AND_STRUCTURED_BUFFERS,
            ),
            (Features::MINIMUM_PRECISION, GlobalFlags::MINIMUM_PRECISION),
            (Features::DOUBLE_EXTENSIONS, GlobalFlags::DOUBLE_EXTENSIONS),
            (Features::SHADER_EXTENSIONS, GlobalFlags::SHADER_EXTENSIONS),
        ];
        REPEATED
            .iter()
            .filter(|(feature, _)| features.contains(*feature))
            .map(|(_, flag)| *flag)
            .collect()
    }
}

/// By their number in the version token.
pub const PROGRAM_TYPES: [ShaderKind; 6] = [
    ShaderKind::Pixel,
    ShaderKind::Vertex,
    ShaderKind::Geometry,
    ShaderKind::Hull,
    ShaderKind::Domain,
    ShaderKind::Compute,
];

/// Resource dimensions by number, with their names in a listing.
pub const DIMENSIONS: [(Shape, &str); 13] = [
    (Shape::None, "unknown"),
    (Shape::Buffer, "buffer"),
    (Shape::Texture1D, "texture1d"),
    (Shape::Texture2D, "texture2d"),
    (Shape::Texture2DMs, "texture2dms"),
    (Shape::Texture3D, "texture3d"),
    (Shape::Cube, "texturecube"),
    (Shape::Texture1DArray, "texture1darray"),
    (Shape::Texture2DArray, "texture2darray"),
    (Shape::Texture2DMsArray, "texture2dmsarray"),
    (Shape::CubeArray, "texturecubearray"),
    (Shape::Raw, "raw_buffer"),
    (Shape::Structured, "structured_buffer"),
];

/// The number of a resource dimension. A `tbuffer` is a buffer.
pub fn dimension(shape: Shape) -> u8 {
    DIMENSIONS
        .iter()
        .position(|row| row.0 == shape)
        .unwrap_or(1) as u8
}

/// The return type of a component that a resource lacks.
pub const RETURN_UNUSED: u16 = 9;

/// The names in `_siv` and `_sgv` declarations, by number: the meaning, the semantic index that a
/// tessellation factor has, and the text in a listing.
pub const SYSTEM_NAMES: [(SystemValue, u32, &str); 23] = [
    (SystemValue::None, 0, "undefined"),
    (SystemValue::Position, 0, "position"),
    (SystemValue::ClipDistance, 0, "clip_distance"),
    (SystemValue::CullDistance, 0, "cull_distance"),
    (
        SystemValue::RenderTargetArrayIndex,
        0,
        "rendertarget_array_index",
    ),
    (SystemValue::ViewportArrayIndex, 0, "viewport_array_index"),
    (SystemValue::VertexId, 0, "vertex_id"),
    (SystemValue::PrimitiveId, 0, "primitive_id"),
    (SystemValue::InstanceId, 0, "instance_id"),
    (SystemValue::IsFrontFace, 0, "is_front_face"),
    (SystemValue::SampleIndex, 0, "sampleIndex"),
    (
        SystemValue::QuadEdgeFactor,
        0,
        "finalQuadUeq0EdgeTessFactor",
    ),
    (
        SystemValue::QuadEdgeFactor,
        1,
        "finalQuadVeq0EdgeTessFactor",
    ),
    (
        SystemValue::QuadEdgeFactor,
        2,
        "finalQuadUeq1EdgeTessFactor",
    ),
    (
        SystemValue::QuadEdgeFactor,
        3,
        "finalQuadVeq1EdgeTessFactor",
    ),
    (
        SystemValue::QuadInsideFactor,
        0,
        "finalQuadUInsideTessFactor",
    ),
    (
        SystemValue::QuadInsideFactor,
        1,
        "finalQuadVInsideTessFactor",
    ),
    (
        SystemValue::TriangleEdgeFactor,
        0,
        "finalTriUeq0EdgeTessFactor",
    ),
    (
        SystemValue::TriangleEdgeFactor,
        1,
        "finalTriVeq0EdgeTessFactor",
    ),
    (
        SystemValue::TriangleEdgeFactor,
        2,
        "finalTriWeq0EdgeTessFactor",
    ),
    (
        SystemValue::TriangleInsideFactor,
        0,
        "finalTriInsideTessFactor",
    ),
    (
        SystemValue::LineDetailFactor,
        1,
        "finalLineDetailTessFactor",
    ),
    (
        SystemValue::LineDensityFactor,
        0,
        "finalLineDensityTessFactor",
    ),
];

/// The register files that hold one system value each, with that value and its number of
/// components.
pub const SPECIAL_FILES: [(File, SystemValue, u8); 17] = [
    (
        File::OutputControlPointId,
        SystemValue::OutputControlPointId,
        1,
    ),
    (File::ForkInstanceId, SystemValue::PhaseInstanceId, 1),
    (File::JoinInstanceId, SystemValue::PhaseInstanceId, 1),
    (File::GroupIndex, SystemValue::GroupIndex, 1),
    (File::GroupId, SystemValue::GroupId, 3),
    (File::GroupThreadId, SystemValue::GroupThreadId, 3),
    (File::ThreadId, SystemValue::DispatchThreadId, 3),
    (File::DomainPoint, SystemValue::DomainLocation, 3),
    (File::GeometryInstanceId, SystemValue::GeometryInstanceId, 1),
    (File::PrimitiveId, SystemValue::PrimitiveId, 1),
    (File::InputCoverage, SystemValue::Coverage, 1),
    (File::InnerCoverage, SystemValue::InnerCoverage, 1),
    (File::OutputCoverage, SystemValue::Coverage, 1),
    (File::Depth, SystemValue::Depth, 1),
    (File::DepthGreaterEqual, SystemValue::DepthGreaterEqual, 1),
    (File::DepthLessEqual, SystemValue::DepthLessEqual, 1),
    (File::StencilRef, SystemValue::StencilRef, 1),
];
