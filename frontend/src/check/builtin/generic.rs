//! The built-in functions whose inputs share one type, and how that type is chosen.

use hlslc_common::Dialect;
use hlslc_common::arithmetic::Width;
use hlslc_hir::{ExprId, Form, Intrinsic, Numeric, Scalar, TypeId};

use super::Call;
use crate::check::Builder;
use crate::check::expr::{choice, convert, operator};
use crate::check::types::common_scalar;

/// The shapes that the inputs of a function may have. A scalar can become any of them.
#[derive(Clone, Copy)]
pub enum Shapes {
    Any,
    Vector,
    Matrix,
    /// A vector of this length. A longer one is truncated.
    VectorOf(u8),
}

/// The scalar types that a function computes in.
#[derive(Clone, Copy)]
pub enum Scalars {
    /// Any floating-point type but `double`.
    Float,
    FloatOrDouble,
    /// `double`, and nothing is converted to it.
    Double,
    /// Any type but `bool`.
    Number,
    /// `int` or `uint`.
    Integer,
    /// An integer of any width.
    AnyInteger,
    /// Any type of 32 bits, whose bits are not changed.
    Word,
    /// The same for 16 bits.
    HalfWord,
    /// This one, to which anything is converted.
    Only(Scalar),
    /// `uint`, and nothing is converted to it.
    Uint,
    Unchanged,
}

/// The type of the result, from that of the inputs.
#[derive(Clone, Copy)]
enum Gives {
    Same,
    /// Their shape, with this scalar type.
    Each(Scalar),
    /// One component of their type.
    One,
    Nothing,
}

#[derive(Clone, Copy)]
pub struct Signature {
    /// How many there are.
    pub inputs: usize,
    shapes: Shapes,
    scalars: Scalars,
    gives: Gives,
}

#[inline]
pub fn signature(dialect: Dialect, intrinsic: Intrinsic) -> Option<Signature> {
    use Gives::*;
    use Intrinsic::*;
    use Scalars::*;
    use Shapes::{Any, Vector, VectorOf};
    let (inputs, shapes, scalars, gives) = match intrinsic {
        AsDouble if dialect.is_dxc() => (2, Any, Only(Scalar::Uint), Each(Scalar::Double)),
        CountBits | FirstBitHigh | FirstBitLow if dialect.is_dxc() => {
            (1, Any, AnyInteger, Each(Scalar::Uint))
        }
        ReverseBits if dialect.is_dxc() => (1, Any, AnyInteger, Same),
        AsFloat16 => (1, Any, HalfWord, Each(Scalar::Float16)),
        AsInt16 => (1, Any, HalfWord, Each(Scalar::Int16)),
        AsUint16 => (1, Any, HalfWord, Each(Scalar::Uint16)),
        And | Or => (2, Any, Only(Scalar::Bool), Same),
        Acos | Asin | Atan | Ceil | Cos | Cosh | Ddx | DdxCoarse | DdxFine | Ddy | DdyCoarse
        | DdyFine | Degrees | Exp | Exp2 | Floor | Frac | Fwidth | Log | Log10 | Log2 | Radians
        | Round | Rsqrt | Sin | Sinh | Sqrt | Tan | Tanh | Trunc => (1, Any, Float, Same),
        Atan2 | Fmod | Ldexp | Pow | Step => (2, Any, Float, Same),
        Lerp | SmoothStep => (3, Any, Float, Same),
        Rcp | Saturate => (1, Any, FloatOrDouble, Same),
        Abs => (1, Any, Number, Same),
        Max | Min => (2, Any, Number, Same),
        Clamp | Mad => (3, Any, Number, Same),
        Fma => (3, Any, Double, Same),
        Sign => (1, Any, Number, Each(Scalar::Int)),
        IsFinite | IsInf | IsNan | IsNormal => (1, Any, Float, Each(Scalar::Bool)),
        All | Intrinsic::Any => (1, Any, Only(Scalar::Bool), One),
        Clip => (1, Any, Float, Nothing),
        AsFloat => (1, Any, Word, Each(Scalar::Float)),
        AsInt => (1, Any, Word, Each(Scalar::Int)),
        AsUint => (1, Any, Word, Each(Scalar::Uint)),
        AsDouble => (2, Any, Uint, Each(Scalar::Double)),
        CountBits | FirstBitLow | ReverseBits => (1, Any, Only(Scalar::Uint), Same),
        FirstBitHigh => (1, Any, Integer, Each(Scalar::Uint)),
        F16ToF32 => (1, Any, Only(Scalar::Uint), Each(Scalar::Float)),
        F32ToF16 => (1, Any, Only(Scalar::Float), Each(Scalar::Uint)),
        EvaluateAttributeCentroid | NonUniformResourceIndex => (1, Any, Unchanged, Same),
        Length | Noise => (1, Vector, Float, One),
        Normalize => (1, Vector, Float, Same),
        Distance => (2, Vector, Float, One),
        Dot => (2, Vector, Number, One),
        Reflect => (2, Vector, Float, Same),
        FaceForward => (3, Vector, Float, Same),
        Cross => (2, VectorOf(3), Float, Same),
        Dst => (2, VectorOf(4), Number, Same),
        ColorToUbyte4 => (1, VectorOf(4), Float, Each(Scalar::Int)),
        _ => return None,
    };
    Some(Signature {
        inputs,
        shapes,
        scalars,
        gives,
    })
}

impl Signature {
    /// Converts the arguments, and gives the type of the result if they fit.
    pub fn bind(self, call: &mut Call) -> Option<TypeId> {
        let common = unify(call, self.shapes, self.scalars)?;
        Some(match self.gives {
            Gives::Same => common.id(),
            Gives::Each(scalar) => common.id().with_scalar(scalar),
            Gives::One => TypeId::scalar(common.scalar),
            Gives::Nothing => TypeId::VOID,
        })
    }
}

impl Scalars {
    /// The type to compute in, for inputs that meet in the type `given`.
    pub fn choose(self, dialect: Dialect, given: Scalar) -> Option<Scalar> {
        use Scalar::*;
        Some(match (self, given) {
            (Self::Only(scalar), _) => scalar,
            (Self::Float | Self::FloatOrDouble, LiteralInt) if dialect.is_dxc() => Float,
            (Self::Double, LiteralFloat) if dialect.is_dxc() => given,
            (Self::HalfWord, LiteralInt) => Int16,
            (Self::HalfWord, LiteralFloat) => Float16,
            (Self::HalfWord, _) => return (given.width() == Width::W16).then_some(given),
            (Self::AnyInteger, Int16 | Uint16 | Int64 | Uint64) => given,
            (Self::AnyInteger, _) if given.is_unsigned() => Uint,
            (Self::AnyInteger, _) => Int,
            (Self::Unchanged, _)
            | (Self::Word, Int | Uint | Float | LiteralInt | LiteralFloat)
            | (Self::Double, Double) => given,
            (Self::Word, Half) => Float,
            (Self::Uint, Uint | LiteralInt) => Uint,
            (Self::Word | Self::Double | Self::Uint, _) => return None,
            (Self::Integer, Uint | Min16Uint) => Uint,
            (Self::Integer, _) => Int,
            (Self::Number, Bool) | (Self::Float, Double) => Float,
            (Self::Number, _) => given,
            (Self::Float | Self::FloatOrDouble, LiteralInt) => LiteralFloat,
            (Self::Float | Self::FloatOrDouble, _) if given.is_float() => given,
            (Self::Float | Self::FloatOrDouble, _) => Float,
        })
    }
}

impl Shapes {
    /// The shape to compute in, for inputs that meet in the shape `given`.
    fn choose(self, given: Numeric) -> Option<Numeric> {
        let (form, columns) = match (self, given.form) {
            (Self::Any, _) | (Self::Matrix, Form::Matrix | Form::RowMajorMatrix) => {
                return Some(given);
            }
            (Self::Vector, Form::Scalar | Form::Vector) => (Form::Vector, given.columns),
            (Self::Matrix, Form::Scalar) => (Form::Matrix, 1),
            (Self::VectorOf(length), Form::Scalar) => (Form::Vector, length),
            (Self::VectorOf(length), Form::Vector) if given.columns >= length => {
                (Form::Vector, length)
            }
            _ => return None,
        };
        Some(Numeric {
            form,
            columns,
            ..given
        })
    }
}

/// The one type that all `inputs` can take. Only a true scalar is splatted, so a `float1` truncates
/// the others. Vectors and matrices do not mix.
pub fn common_type(
    builder: &Builder,
    inputs: &[ExprId],
    shapes: Shapes,
    scalars: Scalars,
) -> Option<Numeric> {
    let dialect = builder.options.dialect;
    let mut common = common_shape_and_scalar(builder, inputs)?;
    match scalars {
        Scalars::AnyInteger if common.scalar == Scalar::LiteralInt => {
            common = choice::settled(builder, common.id(), inputs).numeric()?;
        }
        Scalars::Double if dialect.is_dxc() => {
            let is_double = |ty: Numeric| ty.scalar == Scalar::Double || ty.scalar.is_literal();
            let mut types = inputs.iter().filter_map(|&input| builder.numeric(input));
            types.all(is_double).then_some(())?;
        }
        _ => {}
    }
    // DXC has no intrinsic that gives a vector of `half`, unless that has 16 bits.
    if dialect.is_dxc() && common.scalar == Scalar::Half && common.form != Form::Scalar {
        common.scalar = Scalar::Float;
    }
    let scalar = scalars.choose(dialect, common.scalar)?;
    let ty = shapes.choose(common)?.id().with_scalar(scalar);
    operator::literal_if_constant(builder, ty, inputs).numeric()
}

/// The type in which `inputs` meet, whatever the function.
pub fn common_shape_and_scalar(builder: &Builder, inputs: &[ExprId]) -> Option<Numeric> {
    let dialect = builder.options.dialect;
    let mut common = builder.numeric(inputs[0])?;
    for &input in &inputs[1..] {
        let next = builder.numeric(input)?;
        let scalar = common_scalar(dialect, common.scalar, next.scalar);
        common = match (common.form, next.form) {
            (_, Form::Scalar) => Numeric { scalar, ..common },
            (Form::Scalar, _) => Numeric { scalar, ..next },
            _ if common.is_matrix() != next.is_matrix() => return None,
            (form, _) => Numeric {
                scalar,
                form,
                rows: common.rows.min(next.rows),
                columns: common.columns.min(next.columns),
            },
        };
    }
    Some(common)
}

/// Converts all arguments to their [`common_type`], and gives that.
pub fn unify(call: &mut Call, shapes: Shapes, scalars: Scalars) -> Option<Numeric> {
    let common = common_type(call.builder, call.arguments, shapes, scalars)?;
    for argument in call.arguments.iter_mut() {
        *argument = convert::implicit(call.builder, *argument, common.id());
    }
    Some(common)
}
