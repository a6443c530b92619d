//! What an application can ask about a shader's uniforms and resources, whatever the binary format.
//!
//! Enums that Direct3D also has carry its numbers.

use strum::{EnumString, FromRepr, IntoStaticStr};

use crate::declaration::Declaration;
use crate::{Name, Span};

/// `D3D_SHADER_VARIABLE_CLASS`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, FromRepr, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[repr(u16)]
pub enum TypeClass {
    #[default]
    Scalar,
    Vector,
    RowMajor,
    ColumnMajor,
    Object,
    Struct,
    InterfaceClass,
    InterfacePointer,
}

/// `D3D_SHADER_VARIABLE_TYPE`. Objects have too many numbers to name them all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct BaseType(pub u16);

impl BaseType {
    pub const VOID: Self = Self(0);
    pub const BOOL: Self = Self(1);
    pub const INT: Self = Self(2);
    pub const FLOAT: Self = Self(3);
    pub const STRING: Self = Self(4);
    pub const TEXTURE: Self = Self(5);
    pub const TEXTURE_1D: Self = Self(6);
    pub const TEXTURE_2D: Self = Self(7);
    pub const TEXTURE_3D: Self = Self(8);
    pub const TEXTURE_CUBE: Self = Self(9);
    pub const SAMPLER: Self = Self(10);
    pub const SAMPLER_1D: Self = Self(11);
    pub const SAMPLER_2D: Self = Self(12);
    pub const SAMPLER_3D: Self = Self(13);
    pub const SAMPLER_CUBE: Self = Self(14);
    pub const UINT: Self = Self(19);
    pub const INTERFACE_POINTER: Self = Self(37);
    pub const DOUBLE: Self = Self(39);
    pub const MIN10_FLOAT: Self = Self(53);
    pub const MIN16_FLOAT: Self = Self(54);
    pub const MIN12_INT: Self = Self(55);
    pub const MIN16_INT: Self = Self(56);
    pub const MIN16_UINT: Self = Self(57);
    pub const INT16: Self = Self(58);
    pub const UINT16: Self = Self(59);
    pub const FLOAT16: Self = Self(60);
    pub const INT64: Self = Self(61);
    pub const UINT64: Self = Self(62);

    /// The bytes that one number of this type takes in a buffer.
    pub const fn bytes(self) -> u32 {
        match self {
            Self::INT16 | Self::UINT16 | Self::FLOAT16 => 2,
            Self::INT64 | Self::UINT64 | Self::DOUBLE => 8,
            _ => 4,
        }
    }

    /// The type that Direct3D 9 reflects for a texture of this shape.
    pub fn legacy_texture(shape: Shape) -> Self {
        match shape {
            Shape::Texture1D => Self::TEXTURE_1D,
            Shape::Texture2D => Self::TEXTURE_2D,
            Shape::Texture3D => Self::TEXTURE_3D,
            Shape::Cube => Self::TEXTURE_CUBE,
            _ => Self::TEXTURE,
        }
    }

    /// The type that Direct3D 9 reflects for a sampler of this shape.
    pub fn legacy_sampler(shape: Shape) -> Self {
        Self(Self::legacy_texture(shape).0 - Self::TEXTURE.0 + Self::SAMPLER.0)
    }
}

/// The type of a constant or of a member of one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TypeInfo {
    /// As in `float4` or `Light`. Empty where the format has none.
    pub name: Name,
    pub class: TypeClass,
    pub base: BaseType,
    pub rows: u16,
    pub columns: u16,
    /// The product of the array dimensions; 0 if this is not an array.
    pub elements: u32,
    pub members: Vec<Member>,
    /// A class's base and the interfaces that it names itself, or the interface of a pointer. From
    /// shader model 5 on.
    pub supertypes: Vec<TypeInfo>,
    /// Of an integer member: the bit fields that it holds. It has the name of the first.
    pub bit_fields: Vec<BitField>,
}

/// Some bits of an integer member.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct BitField {
    pub name: Name,
    pub base: BaseType,
    /// In bits, like the width.
    pub offset: u8,
    pub width: u8,
}

/// A member of a struct.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Member {
    pub name: Name,
    /// In bytes, from the start of the struct.
    pub offset: u32,
    pub ty: TypeInfo,
}

/// A variable in a buffer.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Constant {
    pub name: Name,
    /// In bytes, from the start of the buffer.
    pub offset: u32,
    /// In bytes.
    pub size: u32,
    pub ty: TypeInfo,
    /// The default value, laid out as in the buffer.
    pub default: Option<Vec<u8>>,
    /// Whether the code reads it.
    pub used: bool,
    /// `D3D_SVF_USERPACKED`, which today's FXC never sets.
    pub user_packed: bool,
    /// Whether it is an interface that is a parameter of the entry point.
    pub is_parameter: bool,
    /// For a struct that also holds textures: the first one's register, and how many there are.
    pub textures: Option<(u32, u32)>,
    /// The same for samplers.
    pub samplers: Option<(u32, u32)>,
}

/// The register file that a resource is bound in.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, EnumString, IntoStaticStr,
)]
#[non_exhaustive]
pub enum RegisterClass {
    #[strum(serialize = "s")]
    Sampler,
    #[default]
    #[strum(serialize = "t")]
    View,
    #[strum(serialize = "u")]
    Unordered,
    #[strum(serialize = "cb")]
    ConstantBuffer,
    /// `groupshared` memory, which applications do not see.
    #[strum(serialize = "g")]
    Shared,
    /// Direct3D 9's `c` registers.
    #[strum(serialize = "c")]
    LegacyFloat,
    /// Direct3D 9's `i` registers.
    #[strum(serialize = "i")]
    LegacyInt,
    /// Direct3D 9's `b` registers.
    #[strum(serialize = "b")]
    LegacyBool,
}

/// How a resource is addressed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Shape {
    /// A sampler with no texture of its own, or a Direct3D 9 `sampler` before its use gives it a
    /// shape.
    #[default]
    None,
    /// Rows of sixteen bytes: a `cbuffer`, a `tbuffer` or Direct3D 9 constants.
    Constants,
    Buffer,
    Raw,
    Structured,
    Texture1D,
    Texture1DArray,
    Texture2D,
    Texture2DArray,
    Texture2DMs,
    Texture2DMsArray,
    Texture3D,
    Cube,
    CubeArray,
    /// The geometry that rays are traced through.
    AccelerationStructure,
    /// An attachment of Vulkan's render pass, which is read at the pixel's own place.
    Subpass,
    SubpassMs,
}

impl Shape {
    /// The number of coordinates within one layer, which is also the size of a gradient.
    pub fn dimensions(self) -> usize {
        use Shape::*;
        match self {
            None | AccelerationStructure => 0,
            Constants | Buffer | Raw | Structured | Texture1D | Texture1DArray => 1,
            Texture2D | Texture2DArray | Texture2DMs | Texture2DMsArray => 2,
            Subpass | SubpassMs => 2,
            Texture3D | Cube | CubeArray => 3,
        }
    }

    /// Whether a layer number follows the coordinates.
    pub fn is_array(self) -> bool {
        matches!(
            self,
            Self::Texture1DArray | Self::Texture2DArray | Self::Texture2DMsArray | Self::CubeArray
        )
    }

    /// Whether texels have several samples.
    pub fn is_multisampled(self) -> bool {
        matches!(
            self,
            Self::Texture2DMs | Self::Texture2DMsArray | Self::SubpassMs
        )
    }

    /// Whether it is an input attachment.
    pub fn is_subpass(self) -> bool {
        matches!(self, Self::Subpass | Self::SubpassMs)
    }

    /// The number of coordinates, the layer included.
    pub fn coordinates(self) -> usize {
        self.dimensions() + usize::from(self.is_array())
    }
}

/// `D3D_RESOURCE_RETURN_TYPE`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, FromRepr, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[repr(u8)]
#[non_exhaustive]
pub enum TexelType {
    #[default]
    None,
    Unorm,
    Snorm,
    Sint,
    Uint,
    Float,
    Mixed,
    Double,
    Continued,
}

bitflags::bitflags! {
    /// The yes-or-no properties of a resource.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct ResourceFlags: u16 {
        /// The source names its register.
        const USER_BOUND = 1 << 0;
        const COMPARISON = 1 << 1;
        const GLOBALLY_COHERENT = 1 << 2;
        const RASTERIZER_ORDERED = 1 << 3;
        /// A structured buffer on which the code calls `IncrementCounter` or `DecrementCounter`.
        const COUNTER = 1 << 4;
        const APPEND = 1 << 5;
        const CONSUME = 1 << 6;
        /// Reflection lists it, though the code does not use it.
        const UNUSED = 1 << 7;
        /// The texture that shader model 4 makes for a Direct3D 9 sampler.
        #[doc(hidden)]
        const COMBINED = 1 << 8;
        /// A later member of a struct: its registers follow those of the resource before it in its
        /// register class.
        #[doc(hidden)]
        const FOLLOWS = 1 << 9;
        /// A `ConstantBuffer<T>` or a `TextureBuffer<T>`.
        #[doc(hidden)]
        const TEMPLATED = 1 << 10;
        /// In `hs_5_0`, a `cbuffer` with no register that only the patch constant function reads.
        /// It is bound and listed after the others. A `tbuffer` with this flag is only listed so.
        #[doc(hidden)]
        const PATCH_ONLY = 1 << 11;
        /// A feedback texture that records the least level of detail that is sampled.
        const MIN_MIP_FEEDBACK = 1 << 12;
        /// One that records which regions of each level are sampled.
        const MIP_REGION_FEEDBACK = 1 << 13;
        /// `ResourceDescriptorHeap` or `SamplerDescriptorHeap`, as an unbounded array of one type.
        /// It has no register.
        const HEAP = 1 << 14;
        /// A structured buffer that stands for all of the device's memory: the index of an element
        /// is its 64-bit address. It has no register.
        const ADDRESSED = 1 << 15;
    }
}

/// Something that is bound to a register: a buffer of uniforms, a texture, a sampler, a UAV or
/// shared memory.
///
/// Before shader model 4 each uniform variable is a resource of its own, holding one [`Constant`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Resource {
    pub name: Name,
    pub class: RegisterClass,
    pub shape: Shape,
    pub flags: ResourceFlags,
    pub texel: TexelType,
    /// From shader model 6 on: the declared type of a texel's components, which [`Self::texel`]
    /// gives without its width. For shared memory it is a type with the width of all its numbers.
    pub scalar: BaseType,
    /// The components of a texel; 0 where there are no typed texels.
    pub components: u8,
    /// The declared sample count of a multisampled texture; 0 if none is declared.
    pub samples: u32,
    /// The bytes of a structured element.
    pub stride: u32,
    /// The bytes of a buffer of constants, or of shared memory.
    pub size: u32,
    /// The registers that it takes: 1 unless it is an array, and 0 for an unbounded one.
    pub count: u32,
    /// The lengths of an array's dimensions, outermost first, for naming its elements. Empty if it
    /// is not an array.
    pub dimensions: Vec<u32>,
    pub space: u32,
    /// The first register, once the source or a pass has chosen it.
    pub register: Option<u32>,
    /// In shader model 5.1, the number by which the code names its range.
    pub range_id: u32,
    /// The variables of a buffer of constants, or the `$Element` of a structured buffer.
    pub constants: Vec<Constant>,
    /// Registers that the source names in Direct3D 9's other register classes: a `bool` may have
    /// both a `c` and a `b` one.
    pub other_registers: Vec<(RegisterClass, u32)>,
    /// What SPIR-V needs to know besides. Only a compile from source to SPIR-V may have it.
    #[doc(hidden)]
    pub declaration: Option<Box<Declaration>>,
    /// The declaration.
    pub span: Span,
}

impl Resource {
    /// The resource as an item for [`Diagnostics::note_largest`](crate::Diagnostics::note_largest).
    #[doc(hidden)]
    pub fn taking(&self, amount: u32) -> (Span, String, u32) {
        (self.span, format!("'{}'", self.name), amount)
    }

    /// The name of the buffer of the globals that are in no other.
    pub const GLOBALS: &str = "$Globals";

    /// The name of the buffer that lists interface variables.
    pub const INTERFACES: &str = "$ThisPointer";

    /// The texture that `tex2D` and its kin read until the pass `find-legacy-textures` knows
    /// which sampler each call names. It gives only the shape.
    pub fn placeholder(shape: Shape) -> Self {
        Self {
            shape,
            flags: ResourceFlags::COMBINED,
            texel: TexelType::Float,
            components: 4,
            count: 1,
            ..Self::default()
        }
    }

    /// Whether [`Self::placeholder`] made this.
    pub fn is_placeholder(&self) -> bool {
        self.flags.contains(ResourceFlags::COMBINED) && self.name.is_empty()
    }
}
