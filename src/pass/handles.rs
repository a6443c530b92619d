//! The names by which a pass refers to the parts of a function, and the types of values.

use hlslc_vsir::{self as vsir, InstId};

/// A basic block: parameters, instructions and an end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(pub(super) usize);

/// An instruction, with up to four results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Instruction(pub(super) InstId);

/// One result of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub(super) vsir::Value);

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    Bool,
    /// 32 bits, signed or unsigned: the operation decides.
    Int,
    /// 32 bits.
    Float,
    /// A texture, buffer or sampler.
    Handle,
    /// A float of 64 bits. It takes the same operations as [`Self::Float`].
    Double,
    /// A float of 16 bits, which only VSIR text has. HLSL's `half` is a [`Self::Float`].
    Half,
    /// An integer of 16 bits, which only VSIR text has.
    Int16,
    /// An integer of 64 bits, which only VSIR text has.
    Int64,
}

/// A value that is known when compiling.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Constant {
    Bool(bool),
    Int(u32),
    Float(f32),
    Double(f64),
}

/// From the legal stage on, an operand may carry modifiers. In the generic stage, use `fneg` and `fabs`.
impl Value {
    /// The same with the opposite sign.
    #[must_use]
    pub fn negated(self) -> Self {
        Self(self.0.negated())
    }

    /// Its magnitude.
    #[must_use]
    pub fn absolute(self) -> Self {
        Self(self.0.absolute())
    }

    /// The same without modifiers.
    #[must_use]
    pub fn plain(self) -> Self {
        Self(self.0.plain())
    }

    /// Whether its sign is turned, after any magnitude is taken.
    pub fn is_negated(self) -> bool {
        self.0.is_negated()
    }

    /// Whether its magnitude is taken.
    pub fn is_absolute(self) -> bool {
        self.0.is_absolute()
    }
}

impl Type {
    pub(super) fn of(ty: vsir::Type) -> Self {
        match ty {
            vsir::Type::Bool => Self::Bool,
            vsir::Type::Int => Self::Int,
            vsir::Type::Float => Self::Float,
            vsir::Type::Handle => Self::Handle,
            vsir::Type::Double => Self::Double,
            vsir::Type::Half => Self::Half,
            vsir::Type::Int16 => Self::Int16,
            vsir::Type::Int64 => Self::Int64,
        }
    }

    pub(super) fn internal(self) -> vsir::Type {
        match self {
            Self::Bool => vsir::Type::Bool,
            Self::Int => vsir::Type::Int,
            Self::Float => vsir::Type::Float,
            Self::Handle => vsir::Type::Handle,
            Self::Double => vsir::Type::Double,
            Self::Half => vsir::Type::Half,
            Self::Int16 => vsir::Type::Int16,
            Self::Int64 => vsir::Type::Int64,
        }
    }
}
