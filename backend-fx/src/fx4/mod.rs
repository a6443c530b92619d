//! `fx_4_0`, `fx_4_1` and `fx_5_0`, the effects of Direct3D 10 and 11: the model of a binary, its
//! writer, reader and listing.
//!
//! A binary is a header of counts, a part of names, types, values and shaders, and the records that
//! point into that part. Before `fx_5_0` it is the `FX10` chunk of a container.

mod codes;
mod description;
mod list;
mod read;
pub(crate) mod states;
mod write;

use hlslc_common::Name;

use self::states::Block;
use crate::expression::Code;
pub use crate::number::{Number, Scalar};

/// The streams of a geometry shader.
pub(crate) const STREAMS: u32 = 4;

/// A version of the format, by the first word of its header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::FromRepr)]
#[repr(u32)]
pub enum Version {
    Fx40 = 0xfeff_1001,
    Fx41 = 0xfeff_1011,
    Fx50 = 0xfeff_2001,
}

/// A whole effect.
#[derive(Clone, Debug, PartialEq)]
pub struct Effect {
    pub version: Version,
    pub local: Variables,
    /// What a child effect takes from its pool. These have no annotations or initial values.
    pub shared: Variables,
    pub interfaces: Vec<Interface>,
    /// Before `fx_5_0` there is one, with no name.
    pub groups: Vec<Group>,
    /// The bytecode that [`Shader::code`] numbers.
    pub shaders: Vec<Vec<u8>>,
}

impl Effect {
    pub(crate) fn variables_mut(&mut self, scope: Scope) -> &mut Variables {
        match scope {
            Scope::Local => &mut self.local,
            Scope::Shared => &mut self.shared,
        }
    }

    /// The techniques of all groups, in order.
    pub(crate) fn techniques(&self) -> impl Iterator<Item = &Technique> {
        self.groups.iter().flat_map(|group| &group.techniques)
    }

    /// The passes of all techniques, in order.
    pub(crate) fn passes(&self) -> impl Iterator<Item = &Pass> {
        self.techniques().flat_map(|technique| &technique.passes)
    }
}

/// Whether a variable is among [`Effect::local`] or [`Effect::shared`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    Local,
    Shared,
}

/// The variables of an effect or of its pool.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variables {
    pub buffers: Vec<Buffer>,
    pub objects: Vec<Object>,
}

/// The type of a variable, member or annotation.
#[derive(Clone, Debug, PartialEq)]
pub struct Type {
    pub name: Name,
    pub kind: Kind,
    /// 0 if this is not an array.
    pub elements: u32,
    /// The bytes that it takes in a buffer.
    pub size: u32,
    pub stride: u32,
    /// The bytes of its default value, which has no padding.
    pub packed_size: u32,
}

impl Type {
    /// The number of elements, or 1 if this is not an array.
    pub(crate) fn count(&self) -> u32 {
        self.elements.max(1)
    }

    /// Whether a buffer can hold the type.
    pub(crate) fn holds_numbers(&self) -> bool {
        matches!(self.kind, Kind::Numeric { .. } | Kind::Struct { .. })
    }
}

/// What a [`Type`] is made of.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Numeric {
        scalar: Scalar,
        layout: Layout,
        rows: u8,
        columns: u8,
    },
    Object(ObjectType),
    Struct {
        members: Vec<Member>,
        base: Option<Box<Type>>,
        interfaces: Vec<Type>,
    },
    Interface,
}

/// How a numeric type is arranged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Scalar,
    Vector,
    RowMajor,
    ColumnMajor,
}

/// The format's number for a type of object. `build/fx4/types.rs` gives each its name in HLSL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ObjectType(pub u32);

impl ObjectType {
    pub const STRING: Self = Self(1);
    pub const BLEND: Self = Self(2);
    pub const DEPTH_STENCIL: Self = Self(3);
    pub const RASTERIZER: Self = Self(4);
    pub const PIXEL_SHADER: Self = Self(5);
    pub const VERTEX_SHADER: Self = Self(6);
    pub const GEOMETRY_SHADER: Self = Self(7);
    pub(crate) const STREAMING_SHADER: Self = Self(8);
    pub const TEXTURE: Self = Self(9);
    pub(crate) const RENDER_TARGET_VIEW: Self = Self(19);
    pub(crate) const DEPTH_STENCIL_VIEW: Self = Self(20);
    pub const SAMPLER: Self = Self(21);
    pub(crate) const PIXEL_SHADER_5: Self = Self(25);
    pub(crate) const VERTEX_SHADER_5: Self = Self(26);
    pub(crate) const GEOMETRY_SHADER_5: Self = Self(27);
    pub(crate) const COMPUTE_SHADER: Self = Self(28);
    pub(crate) const HULL_SHADER: Self = Self(29);
    pub(crate) const DOMAIN_SHADER: Self = Self(30);

    pub(crate) fn needs_fx5(self) -> bool {
        self.0 >= Self::PIXEL_SHADER_5.0
    }

    /// Which states the type has, if it is a state block.
    pub(crate) fn block(self) -> Option<Block> {
        match self {
            Self::BLEND => Some(Block::Blend),
            Self::DEPTH_STENCIL => Some(Block::DepthStencil),
            Self::RASTERIZER => Some(Block::Rasterizer),
            Self::SAMPLER => Some(Block::Sampler),
            _ => None,
        }
    }

    /// Whether it is a texture or a buffer that shaders only read.
    pub(crate) fn is_resource(self) -> bool {
        matches!(self.0, 9..=17 | 22 | 23 | 37 | 39)
    }

    /// Whether it is a UAV.
    pub(crate) fn is_unordered(self) -> bool {
        matches!(self.0, 31..=36 | 38 | 40..=44)
    }

    /// The record that each element has, if this is a shader.
    pub(crate) fn shader_record(self) -> Option<ShaderRecord> {
        match self {
            Self::PIXEL_SHADER | Self::VERTEX_SHADER | Self::GEOMETRY_SHADER => {
                Some(ShaderRecord::Plain)
            }
            Self::STREAMING_SHADER => Some(ShaderRecord::Streaming),
            Self::PIXEL_SHADER_5
            | Self::VERTEX_SHADER_5
            | Self::GEOMETRY_SHADER_5
            | Self::COMPUTE_SHADER
            | Self::HULL_SHADER
            | Self::DOMAIN_SHADER => Some(ShaderRecord::Full),
            _ => None,
        }
    }
}

/// How much of a [`Shader`] a record holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum ShaderRecord {
    /// The bytecode alone.
    Plain,
    /// With one stream's declaration.
    Streaming,
    /// With all streams, and the instances for its interfaces.
    Full,
}

impl ShaderRecord {
    /// The declarations of stream output that it has room for.
    pub fn streams(self) -> u32 {
        match self {
            Self::Plain => 0,
            Self::Streaming => 1,
            Self::Full => STREAMS,
        }
    }
}

/// A member of a struct.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub name: Name,
    pub semantic: Name,
    pub offset: u32,
    pub ty: Type,
}

/// What every variable has.
#[derive(Clone, Debug, PartialEq)]
pub struct Declaration {
    pub name: Name,
    pub ty: Type,
    pub semantic: Name,
    pub annotations: Vec<Annotation>,
}

/// An annotation.
#[derive(Clone, Debug, PartialEq)]
pub struct Annotation {
    pub name: Name,
    pub ty: Type,
    pub value: AnnotationValue,
}

/// The contents of an annotation.
#[derive(Clone, Debug, PartialEq)]
pub enum AnnotationValue {
    Numbers(Vec<u32>),
    Strings(Vec<String>),
}

/// A `cbuffer` or `tbuffer`.
#[derive(Clone, Debug, PartialEq)]
pub struct Buffer {
    pub name: Name,
    pub size: u32,
    pub is_texture: bool,
    /// Clones of the effect share the buffer. Only `fx_5_0` has this.
    pub single: bool,
    pub register: Option<u32>,
    pub annotations: Vec<Annotation>,
    pub constants: Vec<Constant>,
}

/// A variable in a buffer.
#[derive(Clone, Debug, PartialEq)]
pub struct Constant {
    pub declaration: Declaration,
    pub offset: u32,
    /// The source gives the offset.
    pub user_packed: bool,
    /// Tightly packed, with matrices row by row.
    pub default: Option<Vec<u32>>,
}

/// A variable that is not in a buffer.
#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub declaration: Declaration,
    pub contents: Contents,
}

/// The initial value of each element of an [`Object`].
#[derive(Clone, Debug, PartialEq)]
pub enum Contents {
    None,
    Strings(Vec<String>),
    Blocks(Vec<Vec<State>>),
    Shaders(Vec<Shader>),
}

/// A shader, with what `ConstructGSWithSO` and `BindInterfaces` added.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shader {
    /// `None` for `NULL`.
    pub code: Option<usize>,
    /// None, one or four declarations of stream output.
    pub streams: Vec<Option<String>>,
    pub rasterized_stream: u32,
    pub bindings: Vec<Instance>,
}

impl Shader {
    /// The smallest record that holds this.
    pub(crate) fn record(&self) -> ShaderRecord {
        match (self.streams.len(), self.bindings.len()) {
            (0, 0) => ShaderRecord::Plain,
            (1, 0) => ShaderRecord::Streaming,
            _ => ShaderRecord::Full,
        }
    }
}

/// A variable of a class, or an element of one. An empty name is `NULL`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Instance {
    pub name: Name,
    pub element: Option<u32>,
}

/// A variable of an interface type.
#[derive(Clone, Debug, PartialEq)]
pub struct Interface {
    pub declaration: Declaration,
    /// Empty, or one for each element.
    pub instances: Vec<Instance>,
}

/// One assignment of a pass or state block.
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    /// The state's position in the loader's table.
    pub operation: u32,
    pub index: u32,
    pub source: Source,
}

/// Where a state gets its value.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// Each number keeps the type that it was written with.
    Constant(Vec<Number>),
    Variable(Name),
    Element {
        array: Name,
        index: u32,
    },
    ElementByVariable {
        array: Name,
        index: Name,
    },
    ElementByExpression {
        array: Name,
        index: Code,
    },
    Expression(Code),
    Shader(Shader),
}

/// An `fxgroup`, or the techniques that are in none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Group {
    pub name: Name,
    pub annotations: Vec<Annotation>,
    pub techniques: Vec<Technique>,
}

/// A technique.
#[derive(Clone, Debug, PartialEq)]
pub struct Technique {
    pub name: Name,
    pub annotations: Vec<Annotation>,
    pub passes: Vec<Pass>,
}

/// A pass.
#[derive(Clone, Debug, PartialEq)]
pub struct Pass {
    pub name: Name,
    pub annotations: Vec<Annotation>,
    pub states: Vec<State>,
}
