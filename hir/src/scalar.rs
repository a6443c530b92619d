//! The types of numeric components, with their widths and ranks.

use hlslc_common::arithmetic::Width;

/// The type of one numeric component.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Bool,
    Int,
    Uint,
    /// Computes as a float; Direct3D 9 marks it with partial precision. With 16-bit types the word
    /// `half` names [`Self::Float16`] instead.
    Half,
    Float,
    Double,
    Min16Float,
    Min10Float,
    Min16Int,
    Min12Int,
    Min16Uint,
    Float16,
    Int16,
    Uint16,
    Int64,
    Uint64,
    /// Four bytes in a word. It computes as a `uint`, like [`Self::Uint8x4Packed`].
    Int8x4Packed,
    Uint8x4Packed,
    /// An integer with no suffix, until its context gives it a type. Only the checker has these.
    LiteralInt,
    /// The same for a floating-point number.
    LiteralFloat,
}

impl Scalar {
    /// Every scalar type, in declaration order.
    pub const ALL: [Self; 20] = {
        use Scalar::*;
        [
            Bool,
            Int,
            Uint,
            Half,
            Float,
            Double,
            Min16Float,
            Min10Float,
            Min16Int,
            Min12Int,
            Min16Uint,
            Float16,
            Int16,
            Uint16,
            Int64,
            Uint64,
            Int8x4Packed,
            Uint8x4Packed,
            LiteralInt,
            LiteralFloat,
        ]
    };

    /// The name in HLSL.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Uint => "uint",
            Self::Half => "half",
            Self::Float => "float",
            Self::Double => "double",
            Self::Min16Float => "min16float",
            Self::Min10Float => "min10float",
            Self::Min16Int => "min16int",
            Self::Min12Int => "min12int",
            Self::Min16Uint => "min16uint",
            Self::Float16 => "float16_t",
            Self::Int16 => "int16_t",
            Self::Uint16 => "uint16_t",
            Self::Int64 => "int64_t",
            Self::Uint64 => "uint64_t",
            Self::Int8x4Packed => "int8_t4_packed",
            Self::Uint8x4Packed => "uint8_t4_packed",
            Self::LiteralInt => "literal int",
            Self::LiteralFloat => "literal float",
        }
    }

    /// Floating point of any width, `double` included.
    pub const fn is_float(self) -> bool {
        use Scalar::*;
        matches!(
            self,
            Half | Float | Double | Min16Float | Min10Float | Float16 | LiteralFloat
        )
    }

    /// Signed or unsigned, but not `bool`.
    pub const fn is_integer(self) -> bool {
        !self.is_float() && !matches!(self, Self::Bool)
    }

    /// An unsigned integer of any width, or a packed type.
    pub const fn is_unsigned(self) -> bool {
        use Scalar::*;
        matches!(self, Uint | Min16Uint | Uint16 | Uint64) || self.is_packed()
    }

    /// `int8_t4_packed` or `uint8_t4_packed`.
    pub const fn is_packed(self) -> bool {
        matches!(self, Self::Int8x4Packed | Self::Uint8x4Packed)
    }

    /// The bits that a value takes in memory. For `bool` and the `min*` types those are 32.
    #[inline]
    pub const fn width(self) -> Width {
        match self {
            Self::Float16 | Self::Int16 | Self::Uint16 => Width::W16,
            Self::Double | Self::Int64 | Self::Uint64 => Width::W64,
            _ => Width::W32,
        }
    }

    /// The signed integer of a width.
    pub const fn signed(width: Width) -> Self {
        match width {
            Width::W16 => Self::Int16,
            Width::W32 => Self::Int,
            Width::W64 => Self::Int64,
        }
    }

    /// The unsigned integer of a width.
    pub const fn unsigned(width: Width) -> Self {
        match width {
            Width::W16 => Self::Uint16,
            Width::W32 => Self::Uint,
            Width::W64 => Self::Uint64,
        }
    }

    /// One of the `min*` types.
    pub const fn is_minimum_precision(self) -> bool {
        use Scalar::*;
        matches!(
            self,
            Min16Float | Min10Float | Min16Int | Min12Int | Min16Uint
        )
    }

    /// The type of a number with no suffix, before its context decides.
    pub const fn is_literal(self) -> bool {
        matches!(self, Self::LiteralInt | Self::LiteralFloat)
    }
}
