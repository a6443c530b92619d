//! `fx_2_0`, the effects of Direct3D 9: the model of a binary, its writer, reader and listing.
//!
//! A binary has three parts: types, names and values; the records that point into those; and the
//! data of objects (strings, shaders, expressions and links), which the loader attaches by object
//! number or by a state's position.

mod list;
mod read;
pub(crate) mod states;
mod write;

use hlslc_common::Name;
use hlslc_common::reflection::{BaseType, TypeClass};

use crate::expression::Code;

/// The first word of a binary.
pub(crate) const TAG: u32 = 0xfeff_0901;
/// `D3DXPT_PIXELSHADER`.
pub(crate) const PIXEL_SHADER: BaseType = BaseType(15);
/// `D3DXPT_VERTEXSHADER`.
pub(crate) const VERTEX_SHADER: BaseType = BaseType(16);
/// The index of every state of a sampler.
pub(crate) const SAMPLER_INDEX: u32 = 0x100;
/// In a [`StateAddress`]: there is no such thing.
const NONE: u32 = u32::MAX;
/// The flag of a parameter that is `shared`.
const SHARED: u32 = 1;

/// What a list of states belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub(crate) enum Owner {
    Pass,
    Sampler,
}

/// How a binary names the state that a piece of data is for.
#[derive(Clone, Copy)]
struct StateAddress {
    /// [`NONE`] for the state of a sampler.
    technique: u32,
    /// The pass within the technique, or the sampler among the parameters.
    owner: u32,
    /// The element of a sampler array; [`NONE`] for the state of a pass.
    element: u32,
    /// The position among the owner's states.
    position: u32,
}

/// How a binary says what a state's data holds.
#[derive(Clone, Copy, strum::FromRepr)]
#[repr(u32)]
enum DataKind {
    /// A shader if the state takes one, and otherwise an expression.
    Code,
    Parameter,
    Selector,
}

/// A whole effect.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Effect {
    pub parameters: Vec<Parameter>,
    pub techniques: Vec<Technique>,
    /// The bytecode that [`Object::Shader`] and [`Source::Shader`] number.
    pub shaders: Vec<Vec<u8>>,
}

/// The type of a parameter or member, which also carries its name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Type {
    pub name: Name,
    pub semantic: Name,
    pub class: TypeClass,
    pub base: BaseType,
    /// 0 if this is not an array.
    pub elements: u32,
    /// A matrix's rows and columns; a vector's length and 1.
    pub extent: [u32; 2],
    pub members: Vec<Type>,
}

impl Type {
    pub(crate) fn is_sampler(&self) -> bool {
        (BaseType::SAMPLER.0..=BaseType::SAMPLER_CUBE.0).contains(&self.base.0)
    }

    pub(crate) fn is_shader(&self) -> bool {
        matches!(self.base, PIXEL_SHADER | VERTEX_SHADER)
    }

    /// The numbers or objects in a value.
    pub(crate) fn components(&self) -> u32 {
        let each = match self.class {
            TypeClass::Object => 1,
            TypeClass::Struct => self
                .members
                .iter()
                .map(Self::components)
                .fold(0, u32::saturating_add),
            _ => self.extent[0].saturating_mul(self.extent[1]),
        };
        each.saturating_mul(self.elements.max(1))
    }
}

/// A parameter or an annotation.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub ty: Type,
    pub shared: bool,
    pub annotations: Vec<Parameter>,
    pub value: Value,
}

/// The contents of a parameter or state.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// Tightly packed, with matrices row by row.
    Numbers(Vec<u32>),
    Objects(Vec<Object>),
    /// The states of each element.
    Samplers(Vec<Vec<State>>),
}

/// A string, texture or shader.
#[derive(Clone, Debug, PartialEq)]
pub enum Object {
    Empty,
    String(String),
    Shader(usize),
}

/// One assignment of a pass or sampler.
#[derive(Clone, Debug, PartialEq)]
pub struct State {
    /// The state's position in the loader's table.
    pub operation: u32,
    pub index: u32,
    pub ty: Type,
    /// Only a placeholder unless `source` is [`Source::Constant`].
    pub value: Value,
    pub source: Source,
}

/// Where a state gets its value.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Constant,
    Shader(usize),
    Expression(Code),
    /// A parameter or an element of one, as in `shaders[1]`.
    Parameter(String),
    /// The element of `array` that `index` computes.
    Selector {
        array: String,
        index: Code,
    },
}

/// A technique.
#[derive(Clone, Debug, PartialEq)]
pub struct Technique {
    pub name: Name,
    pub annotations: Vec<Parameter>,
    pub passes: Vec<Pass>,
}

/// A pass.
#[derive(Clone, Debug, PartialEq)]
pub struct Pass {
    pub name: Name,
    pub annotations: Vec<Parameter>,
    pub states: Vec<State>,
}
