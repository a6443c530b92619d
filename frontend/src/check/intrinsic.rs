//! The signatures of the built-in functions.

use hlslc_common::reflection::Shape;
use hlslc_common::{Severity, Span};
use hlslc_hir::{BinaryOp, ExprId, ExprKind, Form, Intrinsic, Numeric, Object, Scalar, Type, TypeId};

use super::access::scalar_or_vector;
use super::operator::common_scalar;

use super::{Arguments, Checker, Model, concrete};

/// A parameter of a built-in function or method that has one type.
#[derive(Clone, Copy)]
pub(super) enum Slot {
    In(TypeId),
    /// Unlike `In`, it does not take the first component of a vector.
    Scalar(Scalar),
    Out(TypeId),
    /// A place that must be a `uint`.
    OutUint,
    /// The shape that a Direct3D 9 sampler may have.
    Sampler(Shape),
    ComparisonSampler,
}

impl Slot {
    pub const UINT: Self = Self::Scalar(Scalar::Uint);

    pub fn floats(count: usize) -> Self {
        Self::In(scalar_or_vector(Scalar::Float, count))
    }

    pub fn ints(count: usize) -> Self {
        Self::In(scalar_or_vector(Scalar::Int, count))
    }

    pub fn uints(count: usize) -> Self {
        Self::In(scalar_or_vector(Scalar::Uint, count))
    }
}

/// The shapes that the inputs of a generic function may have.
#[derive(Clone, Copy)]
enum Layout {
    Any,
    Vector,
    Matrix,
    /// A vector of this length.
    Exactly(u8),
}

/// The scalar types that a generic function computes in.
#[derive(Clone, Copy)]
enum Elements {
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
enum Gives {
    Same,
    /// The shape of the inputs, with this scalar type.
    Each(Scalar),
    /// One component of the inputs' type.
    One,
    Fixed(TypeId),
}

/// The number of inputs, which share one type, and how that and the result are chosen.
fn generic_signature(intrinsic: Intrinsic) -> Option<(usize, Layout, Elements, Gives)> {
    use Elements::*;
    use Gives::*;
    use Intrinsic::*;
    use Layout::{Any, Exactly, Vector};
    Some(match intrinsic {
        Acos | Asin | Atan | Ceil | Cos | Cosh | Ddx | DdxCoarse | DdxFine | Ddy | DdyCoarse | DdyFine | Degrees
        | Exp | Exp2 | Floor | Frac | Fwidth | Log | Log10 | Log2 | Radians | Round | Rsqrt | Sin | Sinh | Sqrt
        | Tan | Tanh | Trunc => (1, Any, Float, Same),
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
    fn choose(self, given: Scalar) -> Option<Scalar> {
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

/// For a Direct3D 9 texture function: the sampler's shape, whether it takes four coordinates, and its `grad` form.
fn texture_function(intrinsic: Intrinsic) -> Option<(Shape, bool, Intrinsic)> {
    use Intrinsic::*;
    let (shape, plain, grad) = match intrinsic {
        Tex1D | Tex1DBias | Tex1DGrad | Tex1DLod | Tex1DProj => (Shape::Texture1D, Tex1D, Tex1DGrad),
        Tex2D | Tex2DBias | Tex2DGrad | Tex2DLod | Tex2DProj => (Shape::Texture2D, Tex2D, Tex2DGrad),
        Tex3D | Tex3DBias | Tex3DGrad | Tex3DLod | Tex3DProj => (Shape::Texture3D, Tex3D, Tex3DGrad),
        TexCube | TexCubeBias | TexCubeGrad | TexCubeLod | TexCubeProj => (Shape::Cube, TexCube, TexCubeGrad),
        _ => return None,
    };
    Some((shape, intrinsic != plain && intrinsic != grad, grad))
}

/// For an `Interlocked` function: the number of operands, and whether the old value may and must be asked for.
pub(super) fn interlocked_signature(intrinsic: Intrinsic) -> Option<(usize, bool, bool)> {
    use Intrinsic::*;
    match intrinsic {
        InterlockedAdd | InterlockedAnd | InterlockedMax | InterlockedMin | InterlockedOr | InterlockedXor => {
            Some((1, true, false))
        }
        InterlockedExchange => Some((1, true, true)),
        InterlockedCompareExchange => Some((2, true, true)),
        InterlockedCompareStore => Some((2, false, false)),
        _ => None,
    }
}

impl Checker<'_> {
    pub(super) fn intrinsic(&mut self, mut intrinsic: Intrinsic, mut arguments: Arguments, span: Span) -> ExprId {
        let result = match generic_signature(intrinsic) {
            Some((inputs, layout, elements, gives)) if inputs == arguments.len() => {
                self.unify(&mut arguments, layout, elements).map(|ty| match gives {
                    Gives::Same => ty.id(),
                    Gives::Each(scalar) => ty.id().with_scalar(scalar),
                    Gives::One => TypeId::scalar(ty.scalar),
                    Gives::Fixed(fixed) => fixed,
                })
            }
            _ if intrinsic == Intrinsic::Mul && arguments.len() == 2 => match self.mul_form(&arguments) {
                Some(MulForm::Scale(ty)) => {
                    let [left, right] = [0, 1].map(|index| self.coerce(arguments[index], ty));
                    return self.binary(BinaryOp::Multiply, left, right, span);
                }
                Some(MulForm::Dot) => return self.intrinsic(Intrinsic::Dot, arguments, span),
                Some(MulForm::Product([left, right, result])) => {
                    self.bind_slots(&mut arguments, &[Slot::In(left), Slot::In(right)], 2).then_some(result)
                }
                None => None,
            },
            _ => self.special(&mut intrinsic, &mut arguments, span),
        };
        let Some(result) = result else { return self.no_match(intrinsic.name(), &arguments, span) };

        self.fold_intrinsic(intrinsic, &arguments, result, span).unwrap_or_else(|| {
            let operands = self.operands(&arguments);
            self.storing(ExprKind::Intrinsic(intrinsic, operands), result, span, &arguments)
        })
    }

    /// The one type that all `inputs` can take. Only scalars stretch; vectors and matrices do not mix.
    fn common_type(&self, inputs: &[ExprId], layout: Layout, elements: Elements) -> Option<Numeric> {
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
            (Layout::Vector, Form::Scalar) => Numeric { form: Form::Vector, ..common },
            (Layout::Matrix, Form::Scalar) => Numeric { form: Form::Matrix, ..common },
            (Layout::Exactly(columns), form)
                if form == Form::Scalar || (form == Form::Vector && common.columns >= columns) =>
            {
                Numeric { form: Form::Vector, columns, ..common }
            }
            _ => return None,
        };
        self.settle_literal(common.id().with_scalar(elements.choose(common.scalar)?), inputs).numeric()
    }

    /// Converts `inputs` to their common type.
    fn unify(&mut self, inputs: &mut [ExprId], layout: Layout, elements: Elements) -> Option<Numeric> {
        let common = self.common_type(inputs, layout, elements)?;
        for input in inputs {
            *input = self.coerce(*input, common.id());
        }
        Some(common)
    }

    fn fits(&self, argument: ExprId, slot: Slot) -> bool {
        let ty = self.ty(argument);
        match (slot, self.module.ty(ty)) {
            (Slot::Scalar(_), Type::Numeric(given)) => given.form == Form::Scalar,
            (Slot::OutUint, _) => ty == TypeId::UINT || ty == TypeId::scalar(Scalar::LiteralInt),
            (Slot::Out(wanted), Type::Numeric(given))
                if wanted.numeric().is_some_and(|wanted| wanted.form == Form::Scalar) =>
            {
                given.form == Form::Scalar
            }
            (Slot::In(wanted) | Slot::Out(wanted), Type::Numeric(given)) => wanted.numeric().is_some_and(|wanted| {
                given.form == Form::Scalar
                    || (given.is_matrix() == wanted.is_matrix()
                        && given.rows >= wanted.rows
                        && given.columns >= wanted.columns)
            }),

            (Slot::Sampler(wanted), Type::Object(Object::Sampler { shape, comparison: false })) => {
                shape == Shape::None || shape == wanted
            }
            (Slot::ComparisonSampler, Type::Object(Object::Sampler { comparison, .. })) => comparison,
            _ => false,
        }
    }

    /// Converts the arguments if they fit the first `required` or more of `slots`.
    pub(super) fn bind_slots(&mut self, arguments: &mut [ExprId], slots: &[Slot], required: usize) -> bool {
        if !(required..=slots.len()).contains(&arguments.len())
            || !arguments.iter().zip(slots).all(|(&argument, &slot)| self.fits(argument, slot))
        {
            return false;
        }
        for (argument, &slot) in arguments.iter_mut().zip(slots) {
            match slot {
                Slot::In(ty) => *argument = self.coerce(*argument, ty),
                Slot::Scalar(scalar) => *argument = self.coerce(*argument, TypeId::scalar(scalar)),
                Slot::Out(ty) if self.module.components(ty) != self.module.components(self.ty(*argument)) => {
                    let message = format!("this output must have the components of '{}'", self.type_name(ty));
                    *argument = self.error(self.span(*argument), 3017, message);
                }
                Slot::Out(_) | Slot::OutUint => *argument = self.output(*argument),
                _ => {}
            }
        }
        true
    }

    fn bind_all(&mut self, arguments: &mut [ExprId], slots: &[Slot], result: TypeId) -> Option<TypeId> {
        self.bind_slots(arguments, slots, slots.len()).then_some(result)
    }

    fn mul_form(&self, arguments: &[ExprId]) -> Option<MulForm> {
        let (left, right) = (self.numeric(arguments[0])?, self.numeric(arguments[1])?);
        let scalar = Elements::Number.choose(common_scalar(left.scalar, right.scalar))?;
        let inner = left.columns.min(if right.is_matrix() { right.rows } else { right.columns });
        let matrix = |like: Numeric, rows, columns| Numeric { scalar, form: like.form, rows, columns }.id();
        let vector = |columns| TypeId::vector(scalar, columns);
        Some(match (left.form, right.form) {
            (Form::Scalar, _) => MulForm::Scale(right.id().with_scalar(scalar)),
            (_, Form::Scalar) => MulForm::Scale(left.id().with_scalar(scalar)),
            (Form::Vector, Form::Vector) => MulForm::Dot,
            (Form::Vector, _) => {
                MulForm::Product([vector(inner), matrix(right, inner, right.columns), vector(right.columns)])
            }
            (_, Form::Vector) => MulForm::Product([matrix(left, left.rows, inner), vector(inner), vector(left.rows)]),
            _ => MulForm::Product([
                matrix(left, left.rows, inner),
                matrix(right, inner, right.columns),
                matrix(left, left.rows, right.columns),
            ]),
        })
    }

    /// The functions whose inputs do not all have one type. It gives the type of the result.
    fn special(&mut self, intrinsic: &mut Intrinsic, arguments: &mut [ExprId], span: Span) -> Option<TypeId> {
        use Intrinsic::*;
        if let Some(function) = texture_function(*intrinsic) {
            return self.texture_call(intrinsic, function, arguments, span);
        }
        if interlocked_signature(*intrinsic).is_some() {
            let (place, operands) = arguments.split_first_mut()?;
            self.numeric(*place).filter(|numeric| numeric.form == Form::Scalar)?;
            self.bind_interlocked(*intrinsic, operands)?;
            if self.mark_written(*place).is_err() {
                *place = self.error(span, 3549, "only groupshared memory or an element of a UAV can be interlocked");
            }
            return Some(TypeId::VOID);
        }
        let out = |count| Slot::Out(scalar_or_vector(Scalar::Float, count));
        match (*intrinsic, arguments.len()) {
            (
                Abort
                | AllMemoryBarrier
                | AllMemoryBarrierWithGroupSync
                | DeviceMemoryBarrier
                | DeviceMemoryBarrierWithGroupSync
                | GroupMemoryBarrier
                | GroupMemoryBarrierWithGroupSync,
                0,
            ) => Some(TypeId::VOID),
            (GetRenderTargetSampleCount, 0) => Some(TypeId::vector(Scalar::Uint, 1)),
            (GetRenderTargetSamplePosition, _) => {
                self.bind_all(arguments, &[Slot::ints(1)], TypeId::vector(Scalar::Float, 2))
            }
            (CheckAccessFullyMapped, 1)
                if matches!(self.numeric(arguments[0])?.scalar, Scalar::Uint | Scalar::LiteralInt) =>
            {
                self.bind_all(arguments, &[Slot::UINT], TypeId::BOOL)
            }
            (Msad4, _) => {
                self.bind_all(arguments, &[Slot::UINT, Slot::uints(2), Slot::uints(4)], TypeId::vector(Scalar::Uint, 4))
            }
            (Printf | Errorf, 1..) => {
                let printable = self.ty(arguments[0]) == TypeId::STRING
                    && arguments[1..].iter().all(|&value| self.numeric(value).is_some());
                printable.then_some(TypeId::VOID)
            }
            (EvaluateAttributeAtSample | EvaluateAttributeSnapped, 2) => {
                let ty = concrete(self.numeric(arguments[0])?.id());
                let second = if *intrinsic == EvaluateAttributeAtSample { Slot::UINT } else { Slot::ints(2) };
                self.bind_all(arguments, &[Slot::In(ty), second], ty)
            }
            (Transpose, 1) => {
                let matrix = self.unify(arguments, Layout::Matrix, Elements::Unchanged)?;
                Some(Numeric { rows: matrix.columns, columns: matrix.rows, ..matrix }.id())
            }
            (Determinant, 1) => {
                let matrix = self.common_type(arguments, Layout::Matrix, Elements::Float)?;
                let size = matrix.rows.min(matrix.columns);
                self.bind_all(
                    arguments,
                    &[Slot::In(Numeric { rows: size, columns: size, ..matrix }.id())],
                    TypeId::scalar(matrix.scalar),
                )
            }
            (Lit, 3) => {
                let common = self
                    .common_type(arguments, Layout::Any, Elements::Float)
                    .filter(|common| common.form == Form::Scalar)?;
                self.bind_all(arguments, &[Slot::In(common.id()); 3], TypeId::vector(common.scalar, 4))
            }
            (Refract, 3) => {
                let scalar = self.common_type(arguments, Layout::Vector, Elements::Float)?.scalar;
                let ty = self.common_type(&arguments[..2], Layout::Vector, Elements::Float)?.id().with_scalar(scalar);
                self.bind_all(arguments, &[Slot::In(ty), Slot::In(ty), Slot::In(TypeId::scalar(scalar))], ty)
            }
            (Modf | Frexp, 2) | (SinCos, 3) => {
                let scalar = self.common_type(&arguments[..1], Layout::Any, Elements::Float)?.scalar;
                let ty = concrete(self.common_type(arguments, Layout::Any, Elements::Float)?.id().with_scalar(scalar));
                let result = if *intrinsic == SinCos { TypeId::VOID } else { ty };
                self.bind_slots(arguments, &[Slot::In(ty), Slot::Out(ty), Slot::Out(ty)], 2).then_some(result)
            }
            (AsUint, 3) => {
                let ty = self.common_type(arguments, Layout::Any, Elements::Only(Scalar::Double))?.id();
                let half = Slot::Out(ty.with_scalar(Scalar::Uint));
                self.bind_all(arguments, &[Slot::In(ty), half, half], TypeId::VOID)
            }
            (ProcessIsolineTessFactors, _) => {
                self.bind_all(arguments, &[Slot::floats(1), Slot::floats(1), out(1), out(1)], TypeId::VOID)
            }
            (Process2DQuadTessFactorsAvg | Process2DQuadTessFactorsMax | Process2DQuadTessFactorsMin, _) => {
                self.bind_all(arguments, &[Slot::floats(4), Slot::floats(2), out(4), out(2), out(2)], TypeId::VOID)
            }
            (ProcessQuadTessFactorsAvg | ProcessQuadTessFactorsMax | ProcessQuadTessFactorsMin, _) => {
                self.bind_all(arguments, &[Slot::floats(4), Slot::floats(1), out(4), out(2), out(2)], TypeId::VOID)
            }
            (ProcessTriTessFactorsAvg | ProcessTriTessFactorsMax | ProcessTriTessFactorsMin, _) => {
                self.bind_all(arguments, &[Slot::floats(3), Slot::floats(1), out(3), out(1), out(1)], TypeId::VOID)
            }
            _ => None,
        }
    }

    fn texture_call(
        &mut self,
        intrinsic: &mut Intrinsic,
        (shape, four, grad): (Shape, bool, Intrinsic),
        arguments: &mut [ExprId],
        span: Span,
    ) -> Option<TypeId> {
        let coordinates = Slot::floats(if four { 4 } else { shape.dimensions() });
        if !four && arguments.len() == 4 {
            *intrinsic = grad;
        }
        let slots = [Slot::Sampler(shape), coordinates, coordinates, coordinates];
        let result = self.bind_all(
            arguments,
            &slots[..if *intrinsic == grad { 4 } else { 2 }],
            TypeId::vector(Scalar::Float, 4),
        )?;
        if self.options.model != Model::Direct3d9 && !self.options.compatible() {
            self.note(
                Severity::Error,
                span,
                3523,
                format!("'{}' is of Direct3D 9, and needs /Gec at this profile", intrinsic.name()),
            );
        }
        Some(result)
    }

    /// Converts what follows the place or address of an `Interlocked` call.
    pub(super) fn bind_interlocked(&mut self, intrinsic: Intrinsic, arguments: &mut [ExprId]) -> Option<()> {
        let (operands, may_return, must_return) = interlocked_signature(intrinsic)?;
        if let (Intrinsic::InterlockedExchange, [value, old]) = (intrinsic, &mut *arguments)
            && self.numeric(*value)?.scalar.is_float()
            && !self.numeric(*old)?.scalar.is_float()
        {
            *value = self.intrinsic(Intrinsic::AsUint, Arguments::from_slice(&[*value]), self.span(*value));
        }
        let given = self.numeric(*arguments.first()?)?.scalar;
        // The operand, not the place, gives the type: a float is exchanged as its bits.
        let scalar = match intrinsic {
            Intrinsic::InterlockedExchange if given.is_float() => Scalar::Float,
            Intrinsic::InterlockedMax | Intrinsic::InterlockedMin if given.is_float() => Scalar::Int,
            _ if given.is_unsigned() || given.is_float() => Scalar::Uint,
            _ => Scalar::Int,
        };
        let slots = [Slot::Scalar(scalar), Slot::Scalar(scalar), Slot::Out(TypeId::scalar(scalar))];
        self.bind_slots(
            arguments,
            &slots[2 - operands..2 + usize::from(may_return)],
            operands + usize::from(must_return),
        )
        .then_some(())
    }
}

enum MulForm {
    Scale(TypeId),
    Dot,
    /// The types of the operands and of the result.
    Product([TypeId; 3]),
}
