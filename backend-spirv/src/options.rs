//! What a caller chooses about a module, and what it learns about the module's interface.

use hlslc_common::reflection::RegisterClass;
use hlslc_common::signature::{Partitioning, TessellatorOutput};
use serde::{Deserialize, Serialize};

use crate::{Denormals, Offsets, OpenGl, SpecialisedBuffer};

/// The Vulkan version that a module is for. It decides the SPIR-V version: 1.0, 1.3, 1.4, 1.5 or 1.6.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Vulkan {
    #[default]
    V1_0,
    V1_1,
    /// Vulkan 1.1 with `VK_KHR_spirv_1_4`.
    V1_1Spirv1_4,
    V1_2,
    V1_3,
    V1_4,
}

impl Vulkan {
    /// Reads a name such as `vulkan1.2`. DXC's `universal1.5` takes the modules of Vulkan 1.2.
    pub fn parse(name: &str) -> Option<Self> {
        use Vulkan::{V1_0, V1_1, V1_1Spirv1_4, V1_2, V1_3, V1_4};
        let mut all = [V1_0, V1_1, V1_1Spirv1_4, V1_2, V1_3, V1_4].into_iter();
        match name {
            "universal1.5" => Some(V1_2),
            _ => all.find(|version| version.name() == name),
        }
    }

    /// What `-fspv-target-env` calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::V1_0 => "vulkan1.0",
            Self::V1_1 => "vulkan1.1",
            Self::V1_1Spirv1_4 => "vulkan1.1spirv1.4",
            Self::V1_2 => "vulkan1.2",
            Self::V1_3 => "vulkan1.3",
            Self::V1_4 => "vulkan1.4",
        }
    }

    /// The `N` of SPIR-V 1.N.
    pub fn spirv_minor_version(self) -> u32 {
        match self {
            Self::V1_0 => 0,
            Self::V1_1 => 3,
            Self::V1_1Spirv1_4 => 4,
            Self::V1_2 => 5,
            Self::V1_3 | Self::V1_4 => 6,
        }
    }
}

/// A Direct3D register. Direct3D 9's `c`, `i` and `b` registers are constant buffers 0, 1 and 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Register {
    #[serde(with = "class_by_name")]
    pub bank: RegisterClass,
    pub space: u32,
    pub index: u32,
}

mod class_by_name {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    use super::RegisterClass;

    pub fn serialize<S: Serializer>(class: &RegisterClass, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(class.into())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<RegisterClass, D::Error> {
        let name = String::deserialize(input)?;
        name.parse().map_err(D::Error::custom)
    }
}

/// A Vulkan descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Slot {
    pub set: u32,
    pub binding: u32,
}

/// One `-fvk-{b,t,s,u}-shift`: what to add to the registers of a bank.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Shift {
    pub bank: RegisterClass,
    /// `None` for every space.
    pub space: Option<u32>,
    pub amount: u32,
}

impl Shift {
    /// Adds `amount` to the registers of `bank` in one space, or with `None` in all.
    pub fn new(bank: RegisterClass, space: Option<u32>, amount: u32) -> Self {
        Self {
            bank,
            space,
            amount,
        }
    }
}

/// Which of the things that can be in a register a [`Binding`] is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Usage {
    /// The resource, whatever its shape.
    #[default]
    Resource,
    /// The resource, if it is a buffer.
    Buffer,
    /// The resource, if it is a texture.
    Texture,
    /// The hidden counter of a UAV.
    Counter,
}

/// One row of a full binding map.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Binding {
    pub first: Register,
    /// How many registers the row covers. More than one makes the descriptor an array; `u32::MAX`
    /// is unbounded.
    pub count: u32,
    pub usage: Usage,
    pub slot: Slot,
    pub offsets: Offsets,
}

impl Binding {
    /// Binds one register's resource.
    pub fn new(first: Register, slot: Slot) -> Self {
        Self {
            first,
            count: 1,
            usage: Usage::Resource,
            slot,
            offsets: Offsets::default(),
        }
    }
}

/// A constant buffer that lives in push constants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct PushConstants {
    pub register: Register,
    /// In bytes; a multiple of four.
    pub offset: u32,
    /// In bytes; a multiple of four.
    pub size: u32,
}

impl PushConstants {
    /// Puts the buffer of `register` in `size` bytes from `offset`.
    pub fn new(register: Register, offset: u32, size: u32) -> Self {
        Self {
            register,
            offset,
            size,
        }
    }
}

/// An input or output that has a location.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Varying {
    /// Letter case does not matter.
    pub semantic: String,
    pub index: u32,
    pub location: u32,
    /// The first of the location's components that it takes.
    pub component: u8,
    /// How many it takes.
    pub components: u8,
    /// In `next_stage`: the lane of the output that goes to `component`.
    #[serde(skip)]
    pub first_lane: u8,
    /// In a pixel shader's `input_locations`: a mesh shader gives it for each primitive.
    #[serde(skip)]
    pub is_per_primitive: bool,
}

impl Varying {
    /// Places the semantic `semantic` with the number `index` in all of a location.
    pub fn new(semantic: &str, index: u32, location: u32) -> Self {
        Self {
            semantic: semantic.into(),
            index,
            location,
            component: 0,
            components: 4,
            first_lane: 0,
            is_per_primitive: false,
        }
    }
}

/// One entry of a stream output declaration. Those of a buffer follow each other with no padding.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Capture {
    pub stream: u8,
    /// Empty for a gap, which is left as it is.
    pub semantic: String,
    pub index: u32,
    /// The output's first component that is captured.
    pub component: u8,
    pub components: u8,
    pub buffer: u8,
}

impl Capture {
    /// Captures the first `components` of an output of stream 0 in `buffer`.
    pub fn new(semantic: &str, index: u32, components: u8, buffer: u8) -> Self {
        Self {
            stream: 0,
            semantic: semantic.into(),
            index,
            component: 0,
            components,
            buffer,
        }
    }
}

/// A number that only the pipeline knows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Parameter {
    Value(u32),
    /// The specialisation constant with this id.
    Specialisation(u32),
    /// The word that is `offset` bytes into a uniform buffer, which the interface does not list.
    Buffer {
        slot: Slot,
        offset: u32,
    },
}

/// The rules by which the members of buffers get their offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BufferLayout {
    /// As [`Self::OpenGl`], but a vector is aligned only to its components, unless it would then
    /// straddle a multiple of 16 bytes. It is the default at shader model 6.
    Relaxed,
    /// Direct3D's offsets. The device needs `scalarBlockLayout`.
    DirectX,
    /// `std140` for constant buffers, and `std430` for all others.
    OpenGl,
    /// Everything is aligned only to its scalars. The device needs `scalarBlockLayout`.
    Scalar,
}

/// The order in which inputs and outputs get their locations at shader model 6.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum IoOrder {
    #[default]
    Declaration,
    /// That of their semantics.
    Alphabetical,
}

/// What a module with `NonSemantic.Shader.DebugInfo.100` has of its files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DebugInfo {
    /// Only their names.
    WithoutSource,
    WithSource,
}

/// How to write a module. Start from the default and set fields.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Options {
    pub vulkan: Vulkan,
    /// The entry point's name in the module. Without one it is `main`, or at shader model 6 the
    /// name of its function.
    pub entry_point: Option<String>,
    /// Leaves out the names of variables and blocks, and source lines.
    pub strip_debug: bool,
    /// Gives each instruction its source line, as `/Zi` asks.
    pub source_lines: bool,
    /// Describes functions, inlined calls and variables to a debugger. The compile needs the flag
    /// for debug data too.
    pub debug_info: Option<DebugInfo>,
    /// With any of these, a binding is its register plus its bank's shift, as in DXC. A resource
    /// that names no register takes the lowest free binding if another resource wants its own.
    pub shifts: Vec<Shift>,
    /// A full map, in place of the default and the shifts. A resource that it lacks is an error.
    pub bindings: Option<Vec<Binding>>,
    pub push_constants: Vec<PushConstants>,
    /// Raw and structured `t` buffers are `r32ui` uniform texel buffers, not storage buffers.
    pub texel_buffer_views: bool,
    /// Raw and structured `u` buffers and counters are `r32ui` storage texel buffers, not storage
    /// buffers.
    pub texel_buffer_uavs: bool,
    /// Typed UAVs that are read have a 32-bit format of one component, so
    /// `shaderStorageImageReadWithoutFormat` is not needed.
    pub read_uavs_as_r32: bool,
    /// The registers of `Texture2DMS` resources whose image has one sample. Direct3D allows that,
    /// but in Vulkan they must be plain textures. For an array of descriptors, name its first
    /// register.
    pub single_sampled: Vec<Register>,
    /// Lets the driver assume that no float is NaN or infinite, so
    /// `shaderSignedZeroInfNanPreserveFloat32` is not needed.
    pub finite_math: bool,
    /// `discard` may use `SPV_EXT_demote_to_helper_invocation`. Vulkan 1.3 always does.
    pub demote: bool,
    /// The render target's sample count. By default it is specialisation constant 0.
    pub sample_count: Option<Parameter>,
    /// `SV_Target1` is the second source of target 0.
    pub dual_source_blending: bool,
    /// For each render target, the component of the shader's result that each of its components
    /// takes.
    pub target_swizzles: Vec<[u8; 4]>,
    /// For a domain shader: what the hull shader says. Vulkan takes it from either.
    pub tessellator: Option<(Partitioning, TessellatorOutput)>,
    /// Geometry and domain shaders that make points write a size of 1, which needs a device
    /// feature.
    pub tessellation_and_geometry_point_size: bool,
    /// Locations for inputs, in place of the default ones.
    pub input_locations: Vec<Varying>,
    /// Links a vertex shader by semantic, as Direct3D 9 does: the pixel shader's
    /// [`Interface::inputs`]. Exactly those are written.
    pub next_stage: Option<Vec<Varying>>,
    /// Stream output, through `VK_EXT_transform_feedback`. Each entry takes a location beyond those
    /// of the outputs.
    pub captures: Vec<Capture>,
    /// The bytes of a vertex in each buffer of stream output. By default they are those of its
    /// entries.
    pub capture_strides: Vec<u32>,
    pub opengl: Option<OpenGl>,
    /// The module is to become GLSL or Metal, whose rules are stricter in places.
    #[doc(hidden)]
    pub for_source: bool,
    /// `SV_Position.y` counts up from the bottom of the target. Only OpenGL allows that.
    pub lower_left_origin: bool,
    /// For floats of 16, 32 and 64 bits. Any choice needs `VK_KHR_shader_float_controls`.
    pub denormals: [Denormals; 3],
    pub specialised_buffers: Vec<SpecialisedBuffer>,

    /// Declares buffers as structs with named members, laid out by these rules. Without any,
    /// shader model 6 has [`BufferLayout::Relaxed`], and the buffers of older models are plain
    /// arrays with Direct3D's offsets.
    pub layout: Option<BufferLayout>,
    /// The extensions that the module may use, where `KHR` stands for all of Khronos's. With none,
    /// it may use any.
    pub extensions: Vec<String>,
    /// Keeps semantics, the HLSL types of resources and the owners of counters, as decorations.
    pub reflect: bool,
    /// The set of a resource that names neither a set nor a space.
    pub default_set: u32,
    /// A resource that names no register takes the lowest free binding from its bank's shift on.
    pub auto_shift_bindings: bool,
    /// `-fvk-bind-register`: the descriptor of each register that the source names. With any of
    /// these, every resource needs a register that is listed.
    pub register_bindings: Vec<Binding>,
    /// The descriptor of `$Globals`.
    pub globals: Option<Slot>,
    /// The descriptors of `ResourceDescriptorHeap`.
    pub resource_heap: Option<Slot>,
    /// The descriptors of `SamplerDescriptorHeap`.
    pub sampler_heap: Option<Slot>,
    /// The descriptors of the counters of the buffers in `ResourceDescriptorHeap`.
    pub counter_heap: Option<Slot>,
    /// Each element of an array of textures or samplers has a binding of its own.
    pub flatten_resource_arrays: bool,
    /// Resources that the code does not use are declared too.
    pub preserve_bindings: bool,
    /// Inputs that the code does not read are declared too.
    pub preserve_interface: bool,
    /// At shader model 6, an image's format does not follow from the type of its texels.
    pub unknown_image_format: bool,
    /// The `y` of the position that a shader writes is negated.
    pub invert_y: bool,
    /// At shader model 6, `SV_Position.w` of a pixel shader is `w` and not its reciprocal, as it
    /// always is at the older models.
    pub dx_position_w: bool,
    /// At shader model 6, `SV_InstanceID` leaves out the draw's first instance, as it always does
    /// at the older models.
    pub nonzero_base_instance: bool,
    /// The same for `SV_VertexID` and the first vertex.
    pub nonzero_base_vertex: bool,
    pub io_order: IoOrder,
    /// At shader model 6, varyings share locations where their components fit.
    pub pack_signatures: bool,
    /// A library's exported functions are written for a SPIR-V linker. Vulkan does not take that.
    pub exports_functions: bool,
    /// The entry point has the mode `MaximallyReconvergesKHR`.
    pub maximal_reconvergence: bool,
}

impl Options {
    /// The switch of an option that is set, and that the older models cannot honour: they bind
    /// registers as FXC does.
    pub(crate) fn needing_model_6(&self) -> Option<&'static str> {
        if self.preserve_bindings {
            Some("-fspv-preserve-bindings")
        } else {
            (self.default_set != 0).then_some("-auto-binding-space")
        }
    }

    /// Whether [`Self::extensions`] lets a module use the extension called `name`.
    pub fn allows_extension(&self, name: &str) -> bool {
        let names_it = |it: &String| it == name || (it == "KHR" && name.starts_with("SPV_KHR_"));
        self.extensions.is_empty() || self.extensions.iter().any(names_it)
    }
}

/// The Vulkan type of a descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum DescriptorType {
    Sampler,
    SampledImage,
    StorageImage,
    UniformTexelBuffer,
    StorageTexelBuffer,
    UniformBuffer,
    StorageBuffer,
    /// Only in OpenGL.
    AtomicCounter,
    CombinedImageSampler,
    InputAttachment,
    AccelerationStructure,
}

/// A descriptor that a module uses.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Descriptor {
    pub name: String,
    /// The register of the first element.
    pub register: Register,
    /// Whether it is the counter of that UAV.
    pub counter: bool,
    /// The number of elements; 0 if unbounded.
    pub count: u32,
    pub ty: DescriptorType,
    pub slot: Slot,
}

/// What a pipeline needs to know about a module. The cache of batches stores it through serde.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Interface {
    pub inputs: Vec<Varying>,
    pub outputs: Vec<Varying>,
    pub descriptors: Vec<Descriptor>,
}

/// A finished module.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Module {
    pub words: Vec<u32>,
    pub interface: Interface,
}
