//! The functions whose inputs share one type, and how that type is chosen.

use hlslc_hir::{ExprId, Form, Intrinsic, Numeric, Scalar, TypeId};

use crate::check::Checker;
use crate::check::operator::common_scalar;

/// The shapes that the inputs of a generic function may have.
#[derive(Clone, Copy)]
pub(super) enum Layout {
    Any,
    Vector,
    Matrix,
    /// A vector of this length.
    Exactly(u8),
}

/// The scalar types that a generic function computes in.
#[derive(Clone, Copy)]
pub(super) enum Elements {
    Float,
    FloatOrDouble,
    Double,
    /// Anything but `bool`.
    Number,
    Integer,
    /// 32 bits, not converted.
    Word,
    Only(Scalar),
    /// `uint`, not converted.
    Uint,
    Unchanged,
}

#[derive(Clone, Copy)]
pub(super) enum Gives {
    Same,
    /// The shape of the inputs, with this scalar type.
    Each(Scalar),
    /// One component of the inputs' type.
    One,
    Fixed(TypeId),
}

/// The number of inputs, which share one type, and how that and the result are chosen.
pub(super) fn generic_signature(intrinsic: Intrinsic) -> Option<(usize, Layout, Elements, Gives)> {
    use Elements::*;
    use Gives::*;
    use Intrinsic::*;
    use Layout::{Any, Exactly, Vector};
    Some(match intrinsic {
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
        IsFinite | IsInf | IsNan => (1, Any, Float, Each(Scalar::Bool)),
        All | Intrinsic::Any => (1, Layout::Any, Only(Scalar::Bool), One),
        Clip => (1, Any, Float, Fixed(TypeId::VOID)),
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
        Cross => (2, Exactly(3), Float, Same),
        Dst => (2, Exactly(4), Number, Same),
        ColorToUbyte4 => (1, Exactly(4), Float, Each(Scalar::Int)),
        _ => return None,
    })
}

impl Elements {
    pub(super) fn choose(self, given: Scalar) -> Option<Scalar> {
        use Scalar::*;
        Some(match (self, given) {
            (Self::Only(scalar), _) => scalar,
            (Self::Unchanged, _)
            | (Self::Word, Int | Uint | Float | LiteralInt | LiteralFloat)
            | (Self::Double, Double) => given,
            (Self::Word, Half) => Float,
            (Self::Uint, Uint | LiteralInt) => Uint,
            (Self::Word | Self::Double | Self::Uint, _) => return None,
            (Self::Integer, _) => {
                if given.is_unsigned() {
                    Uint
                } else {
                    Int
                }
            }
            (Self::Number, Bool) | (Self::Float, Double) => Float,
            (Self::Number, _) => given,
            (_, LiteralInt) => LiteralFloat,
            _ => {
                if given.is_float() {
                    given
                } else {
                    Float
                }
            }
        })
    }
}

impl Checker<'_> {
    /// The one type that all `inputs` can take. Only scalars stretch; vectors and matrices do not mix.
    pub(super) fn common_type(
        &self,
        inputs: &[ExprId],
        layout: Layout,
        elements: Elements,
    ) -> Option<Numeric> {
        let mut common = self.numeric(inputs[0])?;
        for &input in &inputs[1..] {
            let next = self.numeric(input)?;
            let scalar = common_scalar(common.scalar, next.scalar);
            common = match (common.form, next.form) {
                (_, Form::Scalar) => Numeric { scalar, ..common },
                (Form::Scalar, _) => Numeric { scalar, ..next },
                _ if common.is_matrix() != next.is_matrix() => return None,
                _ => Numeric {
                    scalar,
                    rows: common.rows.min(next.rows),
                    columns: common.columns.min(next.columns),
                    ..common
                },
            };
        }
        common = match (layout, common.form) {
            (Layout::Any, _)
            | (Layout::Vector, Form::Vector)
            | (Layout::Matrix, Form::Matrix | Form::RowMajorMatrix) => common,
            (Layout::Vector, Form::Scalar) => Numeric {
                form: Form::Vector,
                ..common
            },
            (Layout::Matrix, Form::Scalar) => Numeric {
                form: Form::Matrix,
                ..common
            },
            (Layout::Exactly(columns), form)
                if form == Form::Scalar || (form == Form::Vector && common.columns >= columns) =>
            {
                Numeric {
                    form: Form::Vector,
                    columns,
                    ..common
                }
            }
            _ => return None,
        };
        self.settle_literal(
            common.id().with_scalar(elements.choose(common.scalar)?),
            inputs,
        )
        .numeric()
    }

    /// Converts `inputs` to their common type.
    pub(super) fn unify(
        &mut self,
        inputs: &mut [ExprId],
        layout: Layout,
        elements: Elements,
    ) -> Option<Numeric> {
        let common = self.common_type(inputs, layout, elements)?;
        for input in inputs {
            *input = self.coerce(*input, common.id());
        }
        Some(common)
    }
}
