//! Effect syntax: techniques, passes and state blocks. The checker does not know which states exist
//! or what they take. The writer of effects checks that.

use hlslc_common::{Name, Span};

use crate::{Annotation, ExprId, FunctionId};

/// `compile ps_2_0 main(1)` or `CompileShader(ps_4_0, main(1))`.
#[derive(Clone, Debug)]
pub struct Compile {
    /// As written.
    pub profile: Name,
    pub function: FunctionId,
    /// One for each `uniform` parameter, converted to its type. They may read uniforms.
    pub arguments: Vec<ExprId>,
    pub span: Span,
}

/// The states between two braces.
#[derive(Clone, Debug, Default)]
pub struct StateBlock {
    pub states: Vec<State>,
    pub span: Span,
}

/// `Name[index] = value;` or `Name(arguments);`.
#[derive(Clone, Debug)]
pub struct State {
    /// As written.
    pub name: Name,
    pub index: Option<u32>,
    pub value: StateValue,
    pub span: Span,
}

/// The right side of a state. Values keep their own types, an untyped number being an `int` or
/// `float`.
#[derive(Clone, Debug)]
pub enum StateValue {
    Expr(ExprId),
    /// `<value>`
    Angled(ExprId),
    /// `(value)`
    Parenthesised(ExprId),
    /// `{ a, b }`
    List(Vec<ExprId>),
    /// `SetBlendState(a, b, c)` and the like.
    Call(Vec<ExprId>),
}

/// A `pass`.
#[derive(Clone, Debug)]
pub struct Pass {
    /// Empty if it has none.
    pub name: Name,
    pub annotations: Vec<Annotation>,
    pub states: Vec<State>,
    pub span: Span,
}

/// A `technique`, `technique10` or `technique11`.
#[derive(Clone, Debug)]
pub struct Technique {
    /// Empty if it has none.
    pub name: Name,
    /// The version of Direct3D that the keyword names: 9, 10 or 11.
    pub version: u8,
    /// An index into [`Module::groups`](crate::Module::groups).
    pub group: Option<usize>,
    pub annotations: Vec<Annotation>,
    pub passes: Vec<Pass>,
    pub span: Span,
}

/// An `fxgroup`.
#[derive(Clone, Debug)]
pub struct Group {
    pub name: Name,
    pub annotations: Vec<Annotation>,
    pub span: Span,
}
