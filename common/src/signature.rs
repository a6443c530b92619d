//! A shader's inputs and outputs, and the attributes of its stage.
//!
//! Enums that DXBC also has carry its numbers.

use strum::{EnumString, FromRepr, IntoStaticStr};

use crate::data_type::DataType;
use crate::library::RayStage;
use crate::reflection::TypeClass;
use crate::vulkan::FragmentModes;
use crate::{Name, Span};

/// An enum with a name in VSIR text and a number in DXBC for each variant.
macro_rules! named_enum {
    ($(#[$doc:meta])* $name:ident { $($body:tt)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, FromRepr, EnumString, IntoStaticStr)]
        #[strum(serialize_all = "snake_case")]
        #[repr(u8)]
        pub enum $name { $($body)* }
    };
}

named_enum! {
    /// The signature that an element belongs to. What a mesh shader writes for each primitive is
    /// among the patch constants, as in DXIL.
    Port { #[default] Input, Output, PatchConstant }
}

named_enum! {
    /// `D3D_REGISTER_COMPONENT_TYPE`. A `bool` is a `Uint`.
    #[non_exhaustive]
    ComponentType {
        Unknown, Uint, Sint, #[default] Float, Uint16, Sint16, Float16, Uint64, Sint64, Float64,
    }
}

impl ComponentType {
    /// Whether it is floating point, of any width.
    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self, Self::Float | Self::Float16 | Self::Float64)
    }
}

named_enum! {
    /// The least precision that a value may be computed in.
    #[non_exhaustive]
    Precision {
        #[default] Full,
        Min16Float,
        Min10Float,
        Min16Int = 4,
        Min16Uint,
        /// `half` before shader model 4, which gives `_pp`.
        Partial = 8,
    }
}

impl Precision {
    /// Whether it is that of `min16float` or one of its kin.
    #[inline]
    pub fn is_minimum(self) -> bool {
        !matches!(self, Self::Full | Self::Partial)
    }

    /// The precision that DXBC states for it, where `half` is a `float`.
    #[inline]
    pub fn in_dxbc(self) -> Self {
        if self.is_minimum() { self } else { Self::Full }
    }
}

named_enum! {
    /// How a pixel shader's input varies over a primitive.
    Interpolation {
        #[default] None,
        Constant,
        Linear,
        LinearCentroid,
        NoPerspective,
        NoPerspectiveCentroid,
        LinearSample,
        NoPerspectiveSample,
    }
}

impl Interpolation {
    /// The same mode in screen space, as the position has it.
    pub fn without_perspective(self) -> Self {
        match self {
            Self::Linear => Self::NoPerspective,
            Self::LinearCentroid => Self::NoPerspectiveCentroid,
            Self::LinearSample => Self::NoPerspectiveSample,
            other => other,
        }
    }
}

named_enum! {
    /// The meaning that the pipeline gives an element in this stage. A vertex shader's
    /// `SV_Position` input has none.
    #[non_exhaustive]
    SystemValue {
        #[default] None,
        Position,
        ClipDistance,
        CullDistance,
        RenderTargetArrayIndex,
        ViewportArrayIndex,
        VertexId,
        PrimitiveId,
        InstanceId,
        IsFrontFace,
        SampleIndex,
        QuadEdgeFactor,
        QuadInsideFactor,
        TriangleEdgeFactor,
        TriangleInsideFactor,
        LineDetailFactor,
        LineDensityFactor,
        Barycentrics = 23,
        ShadingRate,
        CullPrimitive,
        Target = 64,
        Depth,
        Coverage,
        DepthGreaterEqual,
        DepthLessEqual,
        StencilRef,
        InnerCoverage,
        // The rest never appear in a DXBC signature.
        DispatchThreadId = 128,
        GroupId,
        GroupThreadId,
        GroupIndex,
        DomainLocation,
        OutputControlPointId,
        GeometryInstanceId,
        /// Which run of a hull shader's fork or join phase this is.
        PhaseInstanceId,
        PointSize,
        /// The position within a point sprite.
        PointCoordinate,
        /// Direct3D 9's `VPOS`: pixel centres are at whole numbers.
        LegacyPosition,
        /// Direct3D 9's `VFACE`: a float, positive for the front.
        LegacyFace,
        /// A whole register, as DXBC names it. It stands for the elements of its port and stream
        /// that lie in it.
        Register,
        ViewId,
        StartVertexLocation,
        StartInstanceLocation,
        // Only `vk::builtin` names the rest.
        DrawIndex,
        DeviceIndex,
        HelperInvocation,
        ViewportMask,
    }
}

/// One input or output: at most one register's worth. Arrays and matrices take several elements.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Element {
    pub port: Port,
    /// The semantic without its trailing number, spelt as the signature has it.
    pub semantic: Name,
    pub index: u32,
    pub system_value: SystemValue,
    pub component_type: ComponentType,
    pub precision: Precision,
    pub interpolation: Interpolation,
    /// `None` for what has a register of its own (depth, thread ids), and before shader model 4
    /// until it is bound.
    pub register: Option<u32>,
    /// The register's component that holds lane 0.
    pub first_component: u8,
    pub lanes: u8,
    /// The lanes that the code reads (of an input) or writes (of an output), lane 0 in bit 0.
    /// Writers work it out.
    pub used: u8,
    /// The geometry shader's output stream.
    pub stream: u8,
    /// The position of its [`Declaration`] among the program's. At shader model 6 every element has
    /// one, and before that those that the source places for Vulkan.
    pub declaration: Option<u32>,
    /// Which of the declaration's vectors it is.
    pub row: u32,
    /// The variable's name in the source, for debug data.
    pub name: Name,
    pub span: Span,
}

impl Element {
    /// Whether reading this input makes a pixel shader run once for each sample.
    pub fn is_per_sample(&self) -> bool {
        use Interpolation::{LinearSample, NoPerspectiveSample};
        self.system_value == SystemValue::SampleIndex
            || matches!(self.interpolation, LinearSample | NoPerspectiveSample)
    }

    /// Whether this is one of the elements that `register`, a [`SystemValue::Register`], stands
    /// for.
    #[inline]
    pub fn lies_in(&self, register: &Self) -> bool {
        self.register == register.register
            && self.port == register.port
            && self.stream == register.stream
            && self.system_value != SystemValue::Register
    }

    /// What sorts the elements of one signature: their registers, then coverage, depth and stencil,
    /// which have none.
    pub fn order(&self) -> impl Ord + use<> {
        let among_own_registers = (
            self.system_value != SystemValue::Coverage,
            self.system_value as u8,
        );
        (
            self.register.unwrap_or(u32::MAX),
            self.first_component,
            among_own_registers,
        )
    }
}

/// A scalar, vector or matrix among the inputs and outputs, with the arrays around it. Each of its
/// vectors is an [`Element`]: the columns of a column-major matrix, and else the rows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Declaration {
    /// As the source has it, with its number.
    pub semantic: Name,
    /// Without the array of vertices or primitives. The elements of a system value have the type
    /// that the pipeline gives it, whatever this says.
    pub ty: DataType,
    /// What `vk::location` and `vk::index` say.
    pub location: Option<u32>,
    pub blend_index: Option<u32>,
}

impl Declaration {
    /// The number of vectors in one element of its arrays.
    pub fn vectors(&self) -> u32 {
        match self.ty.class {
            TypeClass::ColumnMajor => self.ty.columns.into(),
            _ => self.ty.rows.into(),
        }
    }

    /// The number of all its vectors.
    pub fn rows(&self) -> u32 {
        self.vectors().saturating_mul(self.ty.elements())
    }
}

named_enum! {
    /// What a mesh shader makes.
    MeshPrimitive { #[default] None, Line, Triangle, Point }
}

impl MeshPrimitive {
    /// How many vertices it has.
    pub fn vertices(self) -> u8 {
        match self {
            Self::None | Self::Point => 1,
            Self::Line => 2,
            Self::Triangle => 3,
        }
    }
}

named_enum! {
    /// What a geometry shader takes.
    InputPrimitive { #[default] None, Point, Line, Triangle, LineAdjacent = 6, TriangleAdjacent, Patch }
}

named_enum! {
    /// What a geometry shader's stream holds.
    Topology { #[default] None, PointList, LineStrip = 3, TriangleStrip = 5 }
}

named_enum! {
    /// What is tessellated.
    Domain { #[default] None, Isoline, Triangle, Quad }
}

named_enum! {
    /// How tessellation factors are rounded.
    Partitioning { #[default] None, Integer, Pow2, FractionalOdd, FractionalEven }
}

named_enum! {
    /// What the tessellator makes.
    TessellatorOutput { #[default] None, Point, Line, TriangleCw, TriangleCcw }
}

/// The attributes of an entry point. Those of other stages keep their defaults.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StageAttributes {
    pub thread_group: [u32; 3],
    pub early_depth_stencil: bool,
    pub input_primitive: InputPrimitive,
    /// The vertices of a geometry shader's primitive, or the control points of the input patch.
    pub input_vertices: u32,
    /// A geometry shader's `maxvertexcount`, a hull shader's `outputcontrolpoints`, or the length of
    /// a mesh shader's array of vertices.
    pub output_vertices: u32,
    /// The length of a mesh shader's arrays of indices and primitives.
    pub output_primitives: u32,
    pub mesh_primitive: MeshPrimitive,
    /// With a library's profile: the stage, or none for an exported function.
    pub ray_stage: RayStage,
    pub fragment_modes: FragmentModes,
    /// By stream.
    pub topologies: [Topology; 4],
    /// A geometry shader's `instance` count, if it has the attribute.
    pub instances: Option<u32>,
    pub domain: Domain,
    pub partitioning: Partitioning,
    pub tessellator_output: TessellatorOutput,
    pub max_tessellation_factor: Option<f32>,
    /// The source has minimum precision where FXC asks for that feature, whether or not the code
    /// still shows it.
    pub needs_minimum_precision: bool,
    /// The same for doubles.
    pub needs_doubles: bool,
    /// `WaveSize`: the least size, the greatest and the preferred. Each is zero if it is not given.
    pub wave_size: [u32; 3],
    /// `WaveOpsIncludeHelperLanes`
    pub waves_include_helpers: bool,
    /// The name by which DXIL links an exported function, a shader of ray tracing, or the patch
    /// constant function of a hull shader.
    pub symbol: Name,
    /// Whether the program is one of a library's.
    pub is_unit: bool,
    /// `-auto-binding-space`: the space of the resources that name none.
    pub binding_space: Option<u32>,
    /// The text of the `RootSignature` attribute, and where it stands.
    pub root_signature: Option<(String, Span)>,
}

impl StageAttributes {
    /// Whether the thread group is made of quads of two by two threads.
    pub fn divides_into_tiles(&self) -> bool {
        let [width, height, _] = self.thread_group;
        width > 0 && width.is_multiple_of(2) && height.is_multiple_of(2)
    }
}
