//! Calls of the built-in functions.

mod generic;
mod slots;
mod special;

use hlslc_common::Span;
use hlslc_hir::{BinaryOp, ExprId, ExprKind, Form, Intrinsic, Numeric, TypeId};

use self::generic::{Elements, Gives, generic_signature};
pub(super) use self::slots::Slot;
pub(super) use self::special::interlocked_signature;
use super::operator::common_scalar;
use super::{Arguments, Checker};

enum MulForm {
    Scale(TypeId),
    Dot,
    /// The types of the operands and of the result.
    Product([TypeId; 3]),
}

impl Checker<'_> {
    pub(super) fn intrinsic(
        &mut self,
        mut intrinsic: Intrinsic,
        mut arguments: Arguments,
        span: Span,
    ) -> ExprId {
        let result = match generic_signature(intrinsic) {
            Some((inputs, layout, elements, gives)) if inputs == arguments.len() => self
                .unify(&mut arguments, layout, elements)
                .map(|ty| match gives {
                    Gives::Same => ty.id(),
                    Gives::Each(scalar) => ty.id().with_scalar(scalar),
                    Gives::One => TypeId::scalar(ty.scalar),
                    Gives::Fixed(fixed) => fixed,
                }),
            _ if intrinsic == Intrinsic::Mul && arguments.len() == 2 => {
                match self.mul_form(&arguments) {
                    Some(MulForm::Scale(ty)) => {
                        let [left, right] = [0, 1].map(|index| self.coerce(arguments[index], ty));
                        return self.binary(BinaryOp::Multiply, left, right, span);
                    }
                    Some(MulForm::Dot) => return self.intrinsic(Intrinsic::Dot, arguments, span),
                    Some(MulForm::Product([left, right, result])) => self
                        .bind_slots(&mut arguments, &[Slot::In(left), Slot::In(right)], 2)
                        .then_some(result),
                    None => None,
                }
            }
            _ => self.special(&mut intrinsic, &mut arguments, span),
        };
        let Some(result) = result else {
            return self.no_match(intrinsic.name(), &arguments, span);
        };

        self.fold_intrinsic(intrinsic, &arguments, result, span)
            .unwrap_or_else(|| {
                let operands = self.operands(&arguments);
                self.storing(
                    ExprKind::Intrinsic(intrinsic, operands),
                    result,
                    span,
                    &arguments,
                )
            })
    }

    fn mul_form(&self, arguments: &[ExprId]) -> Option<MulForm> {
        let (left, right) = (self.numeric(arguments[0])?, self.numeric(arguments[1])?);
        let scalar = Elements::Number.choose(common_scalar(left.scalar, right.scalar))?;
        let inner = left.columns.min(if right.is_matrix() {
            right.rows
        } else {
            right.columns
        });
        let matrix = |like: Numeric, rows, columns| {
            Numeric {
                scalar,
                form: like.form,
                rows,
                columns,
            }
            .id()
        };
        let vector = |columns| TypeId::vector(scalar, columns);
        Some(match (left.form, right.form) {
            (Form::Scalar, _) => MulForm::Scale(right.id().with_scalar(scalar)),
            (_, Form::Scalar) => MulForm::Scale(left.id().with_scalar(scalar)),
            (Form::Vector, Form::Vector) => MulForm::Dot,
            (Form::Vector, _) => MulForm::Product([
                vector(inner),
                matrix(right, inner, right.columns),
                vector(right.columns),
            ]),
            (_, Form::Vector) => MulForm::Product([
                matrix(left, left.rows, inner),
                vector(inner),
                vector(left.rows),
            ]),
            _ => MulForm::Product([
                matrix(left, left.rows, inner),
                matrix(right, inner, right.columns),
                matrix(left, left.rows, right.columns),
            ]),
        })
    }
}
