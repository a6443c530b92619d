//! What a source can say to Vulkan alone. Other targets ignore it.

use strum::{EnumString, IntoStaticStr, VariantNames};

/// A built-in variable that has no semantic in HLSL: the argument of `[[vk::builtin]]`.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, Default, EnumString, IntoStaticStr, VariantNames,
)]
pub enum BuiltIn {
    #[default]
    PointSize,
    HelperInvocation,
    BaseVertex,
    BaseInstance,
    DrawIndex,
    DeviceIndex,
    ViewportMaskNV,
}

bitflags::bitflags! {
    /// The attributes of a pixel shader about its depth, stencil and coverage tests. Each is
    /// spelled as its name in lower case, as in `[[vk::depth_unchanged]]`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct FragmentModes: u16 {
        const POST_DEPTH_COVERAGE = 1 << 0;
        const EARLY_AND_LATE_TESTS = 1 << 1;
        const DEPTH_UNCHANGED = 1 << 2;
        const STENCIL_REF_UNCHANGED_FRONT = 1 << 3;
        const STENCIL_REF_GREATER_EQUAL_FRONT = 1 << 4;
        const STENCIL_REF_LESS_EQUAL_FRONT = 1 << 5;
        const STENCIL_REF_UNCHANGED_BACK = 1 << 6;
        const STENCIL_REF_GREATER_EQUAL_BACK = 1 << 7;
        const STENCIL_REF_LESS_EQUAL_BACK = 1 << 8;
    }
}

/// Where a buffer of constants is, if it has no descriptor. Each is spelled as its attribute.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum InlineBuffer {
    #[default]
    PushConstant,
    ShaderRecordExt,
    ShaderRecordNv,
}

/// The argument of `[[vk::image_format]]`. Each has SPIR-V's number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum ImageFormat {
    #[default]
    Unknown,
    Rgba32f,
    Rgba16f,
    R32f,
    Rgba8,
    Rgba8Snorm,
    Rg32f,
    Rg16f,
    R11G11B10f,
    R16f,
    Rgba16,
    Rgb10A2,
    Rg16,
    Rg8,
    R16,
    R8,
    Rgba16Snorm,
    Rg16Snorm,
    Rg8Snorm,
    R16Snorm,
    R8Snorm,
    Rgba32i,
    Rgba16i,
    Rgba8i,
    R32i,
    Rg32i,
    Rg16i,
    Rg8i,
    R16i,
    R8i,
    Rgba32ui,
    Rgba16ui,
    Rgba8ui,
    R32ui,
    Rgb10A2ui,
    Rg32ui,
    Rg16ui,
    Rg8ui,
    R16ui,
    R8ui,
    R64ui,
    R64i,
}

/// The `[[vk::...]]` attributes of one declaration. The checker has seen that each suits it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attributes {
    // On a parameter, a field, or a function for its result.
    pub location: Option<u32>,
    /// The source, 0 or 1, of dual-source blending.
    pub index: Option<u32>,
    pub built_in: Option<BuiltIn>,

    /// On a function.
    pub modes: FragmentModes,

    /// On a field: its offset in bytes from the start of its struct.
    pub offset: Option<u32>,

    // On a global or a buffer.
    pub binding: Option<u32>,
    /// The second argument of `binding`.
    pub set: Option<u32>,
    pub counter_binding: Option<u32>,
    pub inline_buffer: Option<InlineBuffer>,
    pub constant_id: Option<u32>,
    pub input_attachment_index: Option<u32>,
    pub image_format: Option<ImageFormat>,
    pub combined_image_sampler: bool,

    /// On a buffer pointer: others may point to the same memory.
    pub aliased_pointer: bool,
}

impl Attributes {
    /// Those of a declaration that has none.
    pub const NONE: Self = Self {
        location: None,
        index: None,
        built_in: None,
        modes: FragmentModes::empty(),
        offset: None,
        binding: None,
        set: None,
        counter_binding: None,
        inline_buffer: None,
        constant_id: None,
        input_attachment_index: None,
        image_format: None,
        combined_image_sampler: false,
        aliased_pointer: false,
    };
}
