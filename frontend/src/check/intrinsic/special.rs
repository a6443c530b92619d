//! The functions whose inputs do not all have one type.

use hlslc_common::reflection::Shape;
use hlslc_common::{Diag, Severity, Span};
use hlslc_hir::{ExprId, Form, Intrinsic, Numeric, Scalar, TypeId};

use super::Slot;
use super::generic::{Elements, Layout};
use crate::check::access::scalar_or_vector;
use crate::check::{Arguments, Checker, Model, concrete};

/// For a Direct3D 9 texture function: the sampler's shape, whether it takes four coordinates, and its `grad` form.
fn texture_function(intrinsic: Intrinsic) -> Option<(Shape, bool, Intrinsic)> {
    use Intrinsic::*;
    let (shape, plain, grad) = match intrinsic {
        Tex1D | Tex1DBias | Tex1DGrad | Tex1DLod | Tex1DProj => {
            (Shape::Texture1D, Tex1D, Tex1DGrad)
        }
        Tex2D | Tex2DBias | Tex2DGrad | Tex2DLod | Tex2DProj => {
            (Shape::Texture2D, Tex2D, Tex2DGrad)
        }
        Tex3D | Tex3DBias | Tex3DGrad | Tex3DLod | Tex3DProj => {
            (Shape::Texture3D, Tex3D, Tex3DGrad)
        }
        TexCube | TexCubeBias | TexCubeGrad | TexCubeLod | TexCubeProj => {
            (Shape::Cube, TexCube, TexCubeGrad)
        }
        _ => return None,
    };
    Some((shape, intrinsic != plain && intrinsic != grad, grad))
}

/// For an `Interlocked` function: the number of operands, and whether the old value may and must be asked for.
pub(in crate::check) fn interlocked_signature(intrinsic: Intrinsic) -> Option<(usize, bool, bool)> {
    use Intrinsic::*;
    match intrinsic {
        InterlockedAdd | InterlockedAnd | InterlockedMax | InterlockedMin | InterlockedOr
        | InterlockedXor => Some((1, true, false)),
        InterlockedExchange => Some((1, true, true)),
        InterlockedCompareExchange => Some((2, true, true)),
        InterlockedCompareStore => Some((2, false, false)),
        _ => None,
    }
}

impl Checker<'_> {
    /// Converts the arguments, and gives the type of the result.
    pub(super) fn special(
        &mut self,
        intrinsic: &mut Intrinsic,
        arguments: &mut [ExprId],
        span: Span,
    ) -> Option<TypeId> {
        use Intrinsic::*;
        if let Some(function) = texture_function(*intrinsic) {
            return self.texture_call(intrinsic, function, arguments, span);
        }
        if interlocked_signature(*intrinsic).is_some() {
            let (place, operands) = arguments.split_first_mut()?;
            self.numeric(*place)
                .filter(|numeric| numeric.form == Form::Scalar)?;
            self.bind_interlocked(*intrinsic, operands)?;
            *place = self.interlocked_word(*place, span);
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
                | GroupMemoryBarrierWithGroupSync
                | SourceMark,
                0,
            ) => Some(TypeId::VOID),
            (GetRenderTargetSampleCount, 0) => Some(TypeId::vector(Scalar::Uint, 1)),
            (GetRenderTargetSamplePosition, _) => self.bind_all(
                arguments,
                &[Slot::ints(1)],
                TypeId::vector(Scalar::Float, 2),
            ),
            (CheckAccessFullyMapped, 1)
                if matches!(
                    self.numeric(arguments[0])?.scalar,
                    Scalar::Uint | Scalar::LiteralInt
                ) =>
            {
                self.bind_all(arguments, &[Slot::UINT], TypeId::BOOL)
            }
            (AddUint64, 2) => {
                let ty = self.unify(arguments, Layout::Vector, Elements::Only(Scalar::Uint))?;
                if !matches!(ty.columns, 2 | 4) {
                    self.note(
                        Severity::Error,
                        span,
                        Diag::OperationNotInProfile,
                        "'AddUint64' takes two or four components",
                    );
                }
                Some(ty.id())
            }
            (Msad4, _) => self.bind_all(
                arguments,
                &[Slot::UINT, Slot::uints(2), Slot::uints(4)],
                TypeId::vector(Scalar::Uint, 4),
            ),
            (Printf | Errorf, 1..) => {
                let printable = self.ty(arguments[0]) == TypeId::STRING
                    && arguments[1..]
                        .iter()
                        .all(|&value| self.numeric(value).is_some());
                printable.then_some(TypeId::VOID)
            }
            (EvaluateAttributeAtSample | EvaluateAttributeSnapped, 2) => {
                let ty = concrete(self.numeric(arguments[0])?.id());
                let second = if *intrinsic == EvaluateAttributeAtSample {
                    Slot::UINT
                } else {
                    Slot::ints(2)
                };
                self.bind_all(arguments, &[Slot::In(ty), second], ty)
            }
            (Transpose, 1) => {
                let matrix = self.unify(arguments, Layout::Matrix, Elements::Unchanged)?;
                Some(
                    Numeric {
                        rows: matrix.columns,
                        columns: matrix.rows,
                        ..matrix
                    }
                    .id(),
                )
            }
            (Determinant, 1) => {
                let matrix = self.common_type(arguments, Layout::Matrix, Elements::Float)?;
                let size = matrix.rows.min(matrix.columns);
                self.bind_all(
                    arguments,
                    &[Slot::In(
                        Numeric {
                            rows: size,
                            columns: size,
                            ..matrix
                        }
                        .id(),
                    )],
                    TypeId::scalar(matrix.scalar),
                )
            }
            (Lit, 3) => {
                let common = self
                    .common_type(arguments, Layout::Any, Elements::Float)
                    .filter(|common| common.form == Form::Scalar)?;
                self.bind_all(
                    arguments,
                    &[Slot::In(common.id()); 3],
                    TypeId::vector(common.scalar, 4),
                )
            }
            (Refract, 3) => {
                let scalar = self
                    .common_type(arguments, Layout::Vector, Elements::Float)?
                    .scalar;
                let ty = self
                    .common_type(&arguments[..2], Layout::Vector, Elements::Float)?
                    .id()
                    .with_scalar(scalar);
                self.bind_all(
                    arguments,
                    &[Slot::In(ty), Slot::In(ty), Slot::In(TypeId::scalar(scalar))],
                    ty,
                )
            }
            (Modf | Frexp, 2) | (SinCos, 3) => {
                let scalar = self
                    .common_type(&arguments[..1], Layout::Any, Elements::Float)?
                    .scalar;
                let ty = concrete(
                    self.common_type(arguments, Layout::Any, Elements::Float)?
                        .id()
                        .with_scalar(scalar),
                );
                let result = if *intrinsic == SinCos {
                    TypeId::VOID
                } else {
                    ty
                };
                self.bind_slots(arguments, &[Slot::In(ty), Slot::Out(ty), Slot::Out(ty)], 2)
                    .then_some(result)
            }
            (AsUint, 3) => {
                let ty = self
                    .common_type(arguments, Layout::Any, Elements::Only(Scalar::Double))?
                    .id();
                let half = Slot::Out(ty.with_scalar(Scalar::Uint));
                self.bind_all(arguments, &[Slot::In(ty), half, half], TypeId::VOID)
            }
            (ProcessIsolineTessFactors, _) => self.bind_all(
                arguments,
                &[Slot::floats(1), Slot::floats(1), out(1), out(1)],
                TypeId::VOID,
            ),
            (
                Process2DQuadTessFactorsAvg
                | Process2DQuadTessFactorsMax
                | Process2DQuadTessFactorsMin,
                _,
            ) => self.bind_all(
                arguments,
                &[Slot::floats(4), Slot::floats(2), out(4), out(2), out(2)],
                TypeId::VOID,
            ),
            (
                ProcessQuadTessFactorsAvg | ProcessQuadTessFactorsMax | ProcessQuadTessFactorsMin,
                _,
            ) => self.bind_all(
                arguments,
                &[Slot::floats(4), Slot::floats(1), out(4), out(2), out(2)],
                TypeId::VOID,
            ),
            (ProcessTriTessFactorsAvg | ProcessTriTessFactorsMax | ProcessTriTessFactorsMin, _) => {
                self.bind_all(
                    arguments,
                    &[Slot::floats(3), Slot::floats(1), out(3), out(1), out(1)],
                    TypeId::VOID,
                )
            }
            _ => None,
        }
    }

    /// The first argument of an `Interlocked` function. A cast there says only whether the word is signed.
    fn interlocked_word(&mut self, argument: ExprId, span: Span) -> ExprId {
        let place = self.without_casts(argument);
        if self.mark_written(place).is_err() {
            return self.error(
                span,
                Diag::InvalidInterlockedTarget,
                "only groupshared memory or an element of a UAV can be interlocked",
            );
        }
        self.convert(place, self.ty(argument))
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
                Diag::LegacyFeature,
                format!(
                    "'{}' is of Direct3D 9, and needs /Gec at this profile",
                    intrinsic.name()
                ),
            );
        }
        Some(result)
    }

    /// Converts what follows the place or address of an `Interlocked` call.
    pub(in crate::check) fn bind_interlocked(
        &mut self,
        intrinsic: Intrinsic,
        arguments: &mut [ExprId],
    ) -> Option<()> {
        let (operands, may_return, must_return) = interlocked_signature(intrinsic)?;
        if let (Intrinsic::InterlockedExchange, [value, old]) = (intrinsic, &mut *arguments)
            && self.numeric(*value)?.scalar.is_float()
            && !self.numeric(*old)?.scalar.is_float()
        {
            *value = self.intrinsic(
                Intrinsic::AsUint,
                Arguments::from_slice(&[*value]),
                self.span(*value),
            );
        }
        let given = self.numeric(*arguments.first()?)?.scalar;
        // The operand, not the place, gives the type: a float is exchanged as its bits.
        let scalar = match intrinsic {
            Intrinsic::InterlockedExchange if given.is_float() => Scalar::Float,
            Intrinsic::InterlockedMax | Intrinsic::InterlockedMin if given.is_float() => {
                Scalar::Int
            }
            _ if given.is_unsigned() || given.is_float() => Scalar::Uint,
            _ => Scalar::Int,
        };
        let slots = [
            Slot::Scalar(scalar),
            Slot::Scalar(scalar),
            Slot::Out(TypeId::scalar(scalar)),
        ];
        self.bind_slots(
            arguments,
            &slots[2 - operands..2 + usize::from(may_return)],
            operands + usize::from(must_return),
        )
        .then_some(())
    }
}
