//! The enums and flags of DXIL's metadata, with its numbers.

use hlslc_common::ShaderKind;
use strum::{FromRepr, IntoStaticStr};

macro_rules! numbered {
    ($($(#[$doc:meta])* $name:ident { $($body:tt)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, FromRepr, IntoStaticStr)]
        #[repr(u8)]
        pub enum $name { $($body)* }
    )*};
}

numbered! {
    /// What runs a function. A function that a library only exports is a `Library`.
    Stage {
        #[default] Pixel, Vertex, Geometry, Hull, Domain, Compute, Library, RayGeneration,
        Intersection, AnyHit, ClosestHit, Miss, Callable, Mesh, Amplification, Node,
    }

    /// The type of a texel's channels, of a signature's element or of a field.
    Component {
        #[default] None, I1, I16, U16, I32, U32, I64, U64, F16, F32, F64, SnormF16, UnormF16,
        SnormF32, UnormF32, SnormF64, UnormF64, PackedS8x32, PackedU8x32,
    }

    /// What the pipeline takes an element for. Each is spelt as its semantic is after `SV_`.
    Semantic {
        #[default] Arbitrary, VertexID, InstanceID, Position, RenderTargetArrayIndex,
        ViewportArrayIndex, ClipDistance, CullDistance, OutputControlPointID, DomainLocation,
        PrimitiveID, GSInstanceID, SampleIndex, IsFrontFace, Coverage, InnerCoverage, Target, Depth,
        DepthLessEqual, DepthGreaterEqual, StencilRef, DispatchThreadID, GroupID, GroupIndex,
        GroupThreadID, TessFactor, InsideTessFactor, ViewID, Barycentrics, ShadingRate,
        CullPrimitive,
    }

    /// The register file of a resource.
    ResourceClass { #[default] View, Unordered, Constants, Sampler }

    /// How a resource is addressed.
    ResourceKind {
        #[default] None, Texture1D, Texture2D, Texture2DMs, Texture3D, Cube, Texture1DArray,
        Texture2DArray, Texture2DMsArray, CubeArray, TypedBuffer, RawBuffer, StructuredBuffer,
        ConstantBuffer, Sampler, TextureBuffer, AccelerationStructure, Feedback2D, Feedback2DArray,
    }
}

impl Stage {
    /// The stage of a profile, if it is one that model 6 has.
    pub fn of(kind: ShaderKind) -> Option<Self> {
        Self::PROFILES.iter().find(|it| it.1 == kind).map(|it| it.0)
    }

    /// The kind of profile that compiles a function of this stage.
    pub fn kind(self) -> ShaderKind {
        let found = Self::PROFILES.iter().find(|it| it.0 == self);
        found.map_or(ShaderKind::Library, |it| it.1)
    }

    /// Whether it runs in groups of threads.
    pub fn has_groups(self) -> bool {
        matches!(
            self,
            Self::Compute | Self::Mesh | Self::Amplification | Self::Node
        )
    }

    const PROFILES: [(Self, ShaderKind); 9] = [
        (Self::Pixel, ShaderKind::Pixel),
        (Self::Vertex, ShaderKind::Vertex),
        (Self::Geometry, ShaderKind::Geometry),
        (Self::Hull, ShaderKind::Hull),
        (Self::Domain, ShaderKind::Domain),
        (Self::Compute, ShaderKind::Compute),
        (Self::Library, ShaderKind::Library),
        (Self::Mesh, ShaderKind::Mesh),
        (Self::Amplification, ShaderKind::Amplification),
    ];
}

impl ResourceClass {
    /// In the order of their lists in metadata.
    pub const ALL: [Self; 4] = [Self::View, Self::Unordered, Self::Constants, Self::Sampler];
    /// In the order in which the parts of a container, and listings, have them.
    pub const LISTED: [Self; 4] = [Self::Constants, Self::Sampler, Self::View, Self::Unordered];
}

impl ResourceKind {
    /// Whether it holds texels, whose format is converted.
    pub fn is_typed(self) -> bool {
        (Self::Texture1D as u8..=Self::TypedBuffer as u8).contains(&(self as u8))
    }

    pub fn is_multisampled(self) -> bool {
        matches!(self, Self::Texture2DMs | Self::Texture2DMsArray)
    }

    pub fn is_feedback(self) -> bool {
        matches!(self, Self::Feedback2D | Self::Feedback2DArray)
    }
}

macro_rules! shader_flags {
    ($($name:ident = $bit:literal $(=> $feature:literal $text:literal)?;)*) => {
        bitflags::bitflags! {
            /// The options of a shader, and what its code needs of a device. The validator works
            /// them out again, and refuses any other value.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
            pub struct ShaderFlags: u64 {
                $(const $name = 1 << $bit;)*
            }
        }

        /// The flags that are also features of the SFI0 part: the bit there, and what DXC's listings
        /// call it.
        pub(crate) const FEATURES: &[(ShaderFlags, u32, &str)] = &[$($((ShaderFlags::$name, $feature, $text),)?)*];
    };
}

shader_flags! {
    NO_OPTIMISATION = 0;
    NO_REFACTORING = 1;
    EARLY_DEPTH_STENCIL = 3;
    RAW_BUFFERS = 4;
    ALL_RESOURCES_BOUND = 8;
    RESOURCES_DO_NOT_ALIAS = 33;
    DOUBLES = 2 => 0 "Double-precision floating point";
    RAW_BUFFERS_IN_MODEL_4 = 17 => 1 "Raw and Structured buffers";
    UAVS_AT_EVERY_STAGE = 16 => 2 "UAVs at every shader stage";
    UAVS_64 = 15 => 3 "64 UAV slots";
    LOW_PRECISION = 5 => 4 "Minimum-precision data types";
    DOUBLE_EXTENSIONS = 6 => 5 "Double-precision extensions for 11.1";
    MSAD = 7 => 6 "Shader extensions for 11.1";
    LEVEL_9_COMPARISON = 14 => 7 "Comparison filtering for feature level 9";
    TILED_RESOURCES = 12 => 8 "Tiled resources";
    STENCIL_REF = 11 => 9 "PS Output Stencil Ref";
    INNER_COVERAGE = 10 => 10 "PS Inner Coverage";
    TYPED_UAV_LOADS = 13 => 11 "Typed UAV Load Additional Formats";
    RASTERIZER_ORDERED_VIEWS = 18 => 12 "Raster Ordered UAVs";
    ARRAY_INDEX_FROM_ANY_STAGE = 9 => 13 "SV_RenderTargetArrayIndex or SV_ViewportArrayIndex from any shader feeding rasterizer";
    WAVES = 19 => 14 "Wave level operations";
    INT64 = 20 => 15 "64-Bit integer";
    VIEW_ID = 21 => 16 "View Instancing";
    BARYCENTRICS = 22 => 17 "Barycentrics";
    NATIVE_LOW_PRECISION = 23 => 18 "Use native low precision";
    SHADING_RATE = 24 => 19 "Shading Rate";
    RAYTRACING_1_1 = 25 => 20 "Raytracing tier 1.1 features";
    SAMPLER_FEEDBACK = 26 => 21 "Sampler feedback";
    TYPED_ATOMICS_64 = 27 => 22 "64-bit Atomics on Typed Resources";
    SHARED_ATOMICS_64 = 28 => 23 "64-bit Atomics on Group Shared";
    MESH_DERIVATIVES = 29 => 24 "Derivatives in mesh and amplification shaders";
    RESOURCE_HEAP = 30 => 25 "Resource descriptor heap indexing";
    SAMPLER_HEAP = 31 => 26 "Sampler descriptor heap indexing";
    HEAP_ATOMICS_64 = 32 => 28 "64-bit Atomic on Heap Resources";
    ADVANCED_TEXTURES = 34 => 29 "Advanced Texture Ops";
    WRITABLE_MULTISAMPLED = 35 => 30 "Writeable MSAA Textures";
    COMPARE_WITH_GRADIENT_OR_BIAS = 37 => 31 "SampleCmp with gradient or bias";
    START_LOCATIONS = 38 => 32 "Extended command info";
    DERIVATIVES = 39 => 40 "Uses derivatives";
    NEEDS_GROUP = 40 => 41 "Requires a thread group";
}

impl ShaderFlags {
    /// The bits of the SFI0 part.
    pub fn features(mut self) -> u64 {
        // Code with 16-bit types has either minimum precision or native types.
        let is_native = self.contains(Self::LOW_PRECISION | Self::NATIVE_LOW_PRECISION);
        self.remove(if is_native {
            Self::LOW_PRECISION
        } else {
            Self::NATIVE_LOW_PRECISION
        });
        let present = FEATURES.iter().filter(|(flag, ..)| self.contains(*flag));
        present.map(|(_, bit, _)| 1 << bit).sum()
    }
}

/// The tags in lists of properties, where each stands before its value.
pub(super) mod tag {
    // Of a signature's element.
    pub const STREAM: u32 = 0;
    pub const INDEXED_COLUMNS: u32 = 2;
    pub const USED_COLUMNS: u32 = 3;
    // Of a resource.
    pub const COMPONENT: u32 = 0;
    pub const STRIDE: u32 = 1;
    pub const FEEDBACK: u32 = 2;
    pub const ATOMICS_64: u32 = 3;
    // Of an entry point.
    pub const FLAGS: u32 = 0;
    pub const GEOMETRY: u32 = 1;
    pub const DOMAIN: u32 = 2;
    pub const HULL: u32 = 3;
    pub const THREADS: u32 = 4;
    pub const BINDING_SPACE: u32 = 5;
    pub const PAYLOAD_BYTES: u32 = 6;
    pub const ATTRIBUTE_BYTES: u32 = 7;
    pub const STAGE: u32 = 8;
    pub const MESH: u32 = 9;
    pub const AMPLIFICATION: u32 = 10;
    pub const WAVE_SIZE: u32 = 11;
    pub const WAVE_SIZES: u32 = 23;
}
