//! The types of values, and the bits of constants.

use std::fmt;

use hlslc_common::arithmetic::{Alu, OperandType, TRUE, Width, WidthRule};
use strum::{EnumString, IntoStaticStr, VariantArray};

/// What a type holds, whatever its width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Bool,
    /// Signed or unsigned: the operation decides.
    Int,
    Float,
    Handle,
}

/// The type of a lane: a [`Kind`] and a [`Width`]. The names are HLSL's, so `Int` and `Float` are
/// 32 bits wide. So are booleans and handles.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, EnumString, IntoStaticStr, VariantArray,
)]
#[strum(serialize_all = "lowercase")]
pub enum Type {
    Bool,
    /// Also the type of an instruction with no result.
    #[default]
    Int,
    Float,
    /// A resource. After optimisation every handle comes straight from [`crate::Op::Resource`].
    Handle,
    #[strum(serialize = "int16_t")]
    Int16,
    #[strum(serialize = "int64_t")]
    Int64,
    Half,
    Double,
}

impl Type {
    /// The type of this kind and width. Booleans and handles have only one width.
    #[inline]
    pub const fn new(kind: Kind, width: Width) -> Self {
        match (kind, width) {
            (Kind::Bool, _) => Self::Bool,
            (Kind::Handle, _) => Self::Handle,
            (Kind::Int, Width::W16) => Self::Int16,
            (Kind::Int, Width::W32) => Self::Int,
            (Kind::Int, Width::W64) => Self::Int64,
            (Kind::Float, Width::W16) => Self::Half,
            (Kind::Float, Width::W32) => Self::Float,
            (Kind::Float, Width::W64) => Self::Double,
        }
    }

    #[inline]
    pub const fn kind(self) -> Kind {
        match self {
            Self::Bool => Kind::Bool,
            Self::Int16 | Self::Int | Self::Int64 => Kind::Int,
            Self::Half | Self::Float | Self::Double => Kind::Float,
            Self::Handle => Kind::Handle,
        }
    }

    #[inline]
    pub const fn width(self) -> Width {
        match self {
            Self::Int16 | Self::Half => Width::W16,
            Self::Bool | Self::Int | Self::Float | Self::Handle => Width::W32,
            Self::Int64 | Self::Double => Width::W64,
        }
    }

    /// Whether the type is 32 bits wide.
    #[inline]
    pub const fn is_word(self) -> bool {
        matches!(self, Self::Bool | Self::Int | Self::Float | Self::Handle)
    }

    /// The name in VSIR text.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The 32-bit type that a row of the arithmetic table asks for, if it fixes the kind.
    #[inline]
    pub const fn of(wanted: OperandType) -> Option<Self> {
        Self::of_width(wanted, Width::W32)
    }

    /// [`Self::of`] for any width.
    #[inline]
    pub const fn of_width(wanted: OperandType, width: Width) -> Option<Self> {
        match wanted {
            OperandType::Float => Some(Self::new(Kind::Float, width)),
            OperandType::Int => Some(Self::new(Kind::Int, width)),
            OperandType::Bool => Some(Self::Bool),
            OperandType::Same | OperandType::Any => None,
        }
    }

    /// The type of the result of `op`, given that of its last operand. Where the row lets the width
    /// change, the result is 32 bits wide.
    #[inline]
    pub fn of_result(op: Alu, last_operand: Self) -> Self {
        let info = op.info();
        let width = match info.widths {
            WidthRule::Uniform => last_operand.width(),
            _ => Width::W32,
        };
        Self::of_width(info.result, width).unwrap_or(last_operand)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(self.name())
    }
}

/// The types that an operand, a result or a target allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TypeSet(u8);

impl TypeSet {
    pub const BOOL: Self = Self::only(Type::Bool);
    pub const INT: Self = Self::only(Type::Int);
    pub const FLOAT: Self = Self::only(Type::Float);
    pub const HANDLE: Self = Self::only(Type::Handle);
    /// What untyped memory holds.
    pub const INT_OR_FLOAT: Self = Self::INT.with(Type::Float);
    /// The 32-bit types but handles.
    pub const DATA_WORDS: Self = Self::INT_OR_FLOAT.with(Type::Bool);
    /// The 32-bit types.
    pub const WORDS: Self = Self::DATA_WORDS.with(Type::Handle);
    /// What inputs, outputs and untyped variables hold: numbers of 16 and 32 bits.
    pub const NARROW_NUMBERS: Self = Self::INT_OR_FLOAT.with(Type::Int16).with(Type::Half);
    /// Every type but handles.
    pub const DATA: Self = Self(!Self::HANDLE.0);
    /// Integers and floats of every width.
    pub const NUMBERS: Self = Self(Self::DATA.0 & !Self::BOOL.0);
    pub const ALL: Self = Self(u8::MAX);

    pub const fn only(ty: Type) -> Self {
        Self(1 << ty as u8)
    }

    /// The integer and the float of one width.
    pub const fn numbers_of(width: Width) -> Self {
        Self::only(Type::new(Kind::Int, width)).with(Type::new(Kind::Float, width))
    }

    #[must_use]
    pub const fn with(self, ty: Type) -> Self {
        Self(self.0 | Self::only(ty).0)
    }

    #[inline]
    pub const fn contains(self, ty: Type) -> bool {
        self.0 & Self::only(ty).0 != 0
    }
}

impl fmt::Display for TypeSet {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let members = Type::VARIANTS.iter().filter(|&&ty| self.contains(ty));
        let names: Vec<_> = members.map(|ty| ty.name()).collect();
        out.write_str(&names.join(" or "))
    }
}

/// The bits of a constant, with zeros above its width. It is aligned like a `u32`, which keeps an
/// [`Op`](crate::Op) at twelve bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C, packed(4))]
pub struct Bits(u64);

impl Bits {
    /// Zero of any type, and false.
    pub const ZERO: Self = Self(0);
    /// True, and the 32-bit integer -1.
    pub const TRUE: Self = Self(TRUE as u64);

    #[inline]
    pub const fn new(bits: u64) -> Self {
        Self(bits)
    }

    #[inline]
    pub const fn get(self) -> u64 {
        self.0
    }

    /// The bits of a constant that is known to be 32 bits wide.
    #[inline]
    pub const fn word(self) -> u32 {
        self.0 as u32
    }
}

impl From<u32> for Bits {
    #[inline]
    fn from(word: u32) -> Self {
        Self(word.into())
    }
}
