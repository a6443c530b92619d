//! Operators, and the type in which two operands meet.

use hlslc_common::{Diag, Severity, Span};
use hlslc_hir::{BinaryOp, ExprId, ExprKind, Numeric, Scalar, Type, TypeId, UnaryOp};

use super::constant::{self, Values};
use super::convert::is_linear;
use super::place::Use;
use super::{Checker, INVALID, Model};

/// The scalar type in which two others meet.
#[inline]
pub(super) fn common_scalar(left: Scalar, right: Scalar) -> Scalar {
    use Scalar::*;
    match (left, right) {
        _ if left == right => left,
        (Bool, LiteralInt) | (LiteralInt, Bool) => LiteralInt,
        (Bool, Half) | (Half, Bool) => Float,
        (Bool | LiteralInt, other) | (other, Bool | LiteralInt) => other,
        (LiteralFloat, other) | (other, LiteralFloat) => {
            if other.is_float() {
                other
            } else {
                Float
            }
        }
        (Double, _) | (_, Double) => Double,
        (Float | Half, _) | (_, Float | Half) => Float,
        (Min16Float, _) | (_, Min16Float) => Min16Float,
        (Min10Float, _) | (_, Min10Float) => Min10Float,
        (Uint, _) | (_, Uint) | (Int, Min16Uint) | (Min16Uint, Int) => Uint,
        (Int, _) | (_, Int) => Int,
        (Min16Uint, _) | (_, Min16Uint) => Min16Uint,
        _ => Min16Int,
    }
}

/// Of two shapes, the one in which they meet.
#[inline]
fn common_shape(left: Numeric, right: Numeric) -> Option<Numeric> {
    let within =
        |inner: Numeric, outer: Numeric| inner.rows <= outer.rows && inner.columns <= outer.columns;
    match (left.components(), right.components()) {
        (_, 1) => Some(left),
        (1, _) => Some(right),
        _ if left.is_matrix() != right.is_matrix() => {
            match left.components().cmp(&right.components()) {
                std::cmp::Ordering::Equal => Some(left),
                _ if !is_linear(left) || !is_linear(right) => None,
                order => Some(if order.is_lt() { left } else { right }),
            }
        }
        _ if within(left, right) => Some(left),
        _ => within(right, left).then_some(right),
    }
}

fn arithmetic(scalar: Scalar) -> Scalar {
    if scalar == Scalar::Bool {
        Scalar::Int
    } else {
        scalar
    }
}

fn is_bitwise(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, ShiftLeft | ShiftRight | BitAnd | BitOr | BitXor)
}

impl Checker<'_> {
    #[inline]
    fn numeric_operand(&mut self, expr: ExprId) -> Option<Numeric> {
        let numeric = self.numeric(expr);
        if numeric.is_none() && expr != INVALID {
            let message = format!(
                "a scalar, vector or matrix is needed here, not '{}'",
                self.type_name(self.ty(expr))
            );
            self.error(self.span(expr), Diag::NumericNeeded, message);
        }
        numeric
    }

    #[cold]
    fn needs_integers(&mut self, span: Span) -> ExprId {
        self.error(
            span,
            Diag::IntegerNeeded,
            "a bitwise operator needs integers",
        )
    }

    /// `None` is the unary plus.
    pub fn unary(&mut self, op: Option<UnaryOp>, operand: ExprId, span: Span) -> ExprId {
        let Some(numeric) = self.numeric_operand(operand) else {
            return INVALID;
        };
        let scalar = match op {
            Some(UnaryOp::Not) => Scalar::Bool,
            Some(UnaryOp::Complement) if numeric.scalar.is_float() => {
                return self.needs_integers(span);
            }
            _ => arithmetic(numeric.scalar),
        };
        if op == Some(UnaryOp::Negate) && scalar.is_unsigned() {
            self.diagnostics.warning(
                span,
                Diag::NegatedUnsigned,
                "the negative of an unsigned value is unsigned too",
            );
        }
        let ty = numeric.id().with_scalar(scalar);
        let operand = self.convert(operand, ty);
        let Some(op) = op else { return operand };
        if let Some(values) = self.values(operand) {
            let values: Values = values
                .iter()
                .map(|&value| constant::unary(op, value, scalar))
                .collect();
            return self.constant(ty, &values, span);
        }
        self.node(ExprKind::Unary(op, operand), ty, span, &[operand])
    }

    /// The type that both operands are converted to.
    #[inline]
    fn operation_type(
        &mut self,
        op: BinaryOp,
        left: ExprId,
        right: ExprId,
        span: Span,
    ) -> Option<TypeId> {
        let (Some(first), Some(second)) = (self.numeric(left), self.numeric(right)) else {
            if left == INVALID || right == INVALID {
                return None;
            }
            if matches!(op, BinaryOp::Equal | BinaryOp::NotEqual) {
                self.mismatch(left, right, span);
            } else if is_bitwise(op) {
                self.needs_integers(span);
            } else {
                self.numeric_operand(left)
                    .and_then(|_| self.numeric_operand(right));
            }
            return None;
        };
        let Some(shape) = common_shape(first, second) else {
            self.mismatch(left, right, span);
            return None;
        };
        let scalar = match op {
            _ if is_bitwise(op) && (first.scalar.is_float() || second.scalar.is_float()) => {
                self.needs_integers(span);
                return None;
            }
            BinaryOp::And | BinaryOp::Or => Scalar::Bool,
            BinaryOp::ShiftLeft | BinaryOp::ShiftRight => arithmetic(first.scalar),
            BinaryOp::Equal | BinaryOp::NotEqual => common_scalar(first.scalar, second.scalar),
            _ => common_scalar(arithmetic(first.scalar), arithmetic(second.scalar)),
        };
        Some(shape.id().with_scalar(scalar))
    }

    #[cold]
    fn mismatch(&mut self, left: ExprId, right: ExprId, span: Span) -> ExprId {
        let (left, right) = (
            self.type_name(self.ty(left)),
            self.type_name(self.ty(right)),
        );
        self.error(
            span,
            Diag::TypeMismatch,
            format!("the types '{left}' and '{right}' do not match"),
        )
    }

    pub fn binary(&mut self, op: BinaryOp, left: ExprId, right: ExprId, span: Span) -> ExprId {
        let Some(ty) = self.operation_type(op, left, right, span) else {
            return INVALID;
        };
        let ty = self.settle_literal(ty, &[left, right]);
        let operands = [self.coerce(left, ty), self.coerce(right, ty)];
        let result = if op.is_comparison() {
            ty.with_scalar(Scalar::Bool)
        } else {
            ty
        };
        let value = self
            .fold_binary(op, operands, result, span)
            .unwrap_or_else(|| {
                self.node(
                    ExprKind::Binary(op, operands[0], operands[1]),
                    result,
                    span,
                    &operands,
                )
            });
        let is_logical = op.is_comparison() || matches!(op, BinaryOp::And | BinaryOp::Or);
        self.with_result_form(value, |this| !is_logical && this.are_alike(left, right))
    }

    /// A result stays literal only if it is a constant.
    #[inline]
    pub(super) fn settle_literal(&self, ty: TypeId, operands: &[ExprId]) -> TypeId {
        let concrete = super::concrete(ty);
        if concrete == ty
            || operands
                .iter()
                .all(|&operand| self.constant_run(operand).is_some())
        {
            ty
        } else {
            concrete
        }
    }

    pub fn assign(&mut self, target: ExprId, value: ExprId, span: Span) -> ExprId {
        if target == INVALID || value == INVALID {
            return INVALID;
        }
        if let ExprKind::Index { base, .. } = self.module[target].kind
            && self.is_descriptor(self.ty(base))
        {
            let message = "in shader model 5.1 an array of resources is a range, whose elements cannot be assigned";
            self.note(Severity::Error, span, Diag::InvalidObjectUse, message);
        }
        self.check_stored_sign(value, self.ty(target));
        let value = self.coerce(value, self.ty(target));
        let target = self.writable(target, Use::Write);
        let value = self.convert(value, self.ty(target));
        self.storing(
            ExprKind::Assign { target, value },
            self.ty(target),
            span,
            &[target, value],
        )
    }

    /// `target op= value`
    pub fn update(
        &mut self,
        op: BinaryOp,
        target: ExprId,
        value: ExprId,
        postfix: bool,
        span: Span,
    ) -> ExprId {
        let Some(working) = self.operation_type(op, target, value, span) else {
            return INVALID;
        };
        let (Some(place), Some(numeric)) = (self.numeric(target), working.numeric()) else {
            return INVALID;
        };
        if place.scalar == Scalar::Bool {
            return self.error(
                span,
                Diag::TypeMismatch,
                "this operator cannot store to a 'bool'",
            );
        }
        if numeric.components() < place.components() {
            return self.cannot_convert(working, place.id(), span);
        }
        self.warn_precision(working, place.id(), span);
        let target = self.writable(target, Use::ReadWrite);
        let value = self.coerce(
            value,
            super::concrete(self.ty(target).with_scalar(numeric.scalar)),
        );
        self.storing(
            ExprKind::Update {
                op,
                target,
                value,
                postfix,
            },
            self.ty(target),
            span,
            &[target, value],
        )
    }

    /// `++` and `--`
    pub fn step(&mut self, op: BinaryOp, target: ExprId, postfix: bool, span: Span) -> ExprId {
        let one = self.number(1.0, Scalar::LiteralInt, span);
        self.update(op, target, one, postfix, span)
    }

    pub fn comma(&mut self, first: ExprId, second: ExprId, span: Span) -> ExprId {
        if first == INVALID || second == INVALID {
            return INVALID;
        }
        if self.is_plain(first) && !matches!(self.module[first].kind, ExprKind::Binary(..)) {
            self.diagnostics.warning(
                span,
                Diag::CommaDropsValue,
                "the value before this comma is dropped: is a constructor meant?",
            );
        }
        if self.constant_run(first).is_some() && self.module.constant(second).is_some() {
            return second;
        }
        self.node(
            ExprKind::Comma(first, second),
            self.ty(second),
            span,
            &[first, second],
        )
    }

    /// `condition ? accept : reject`
    pub fn select(
        &mut self,
        condition: ExprId,
        accept: ExprId,
        reject: ExprId,
        span: Span,
    ) -> ExprId {
        if [condition, accept, reject].contains(&INVALID) {
            return INVALID;
        }
        let Some(test) = self.numeric(condition) else {
            return self.error(
                self.span(condition),
                Diag::TypeMismatch,
                "the condition of '?' must be numeric",
            );
        };
        let ty = match (self.numeric(accept), self.numeric(reject)) {
            (Some(first), Some(second)) => {
                let Some(mut shape) = common_shape(first, second) else {
                    return self.mismatch(accept, reject, span);
                };
                if test.components() > 1 && shape.components() == 1 {
                    shape = test;
                } else if test.components() > 1
                    && (test.rows, test.columns) != (shape.rows, shape.columns)
                {
                    if shape.rows <= test.rows && shape.columns <= test.columns {
                        return self.cannot_convert(shape.id(), test.id(), span);
                    }
                    return self.error(
                        span,
                        Diag::TypeMismatch,
                        "the condition of '?' does not have the shape of the values",
                    );
                }
                self.settle_literal(
                    shape
                        .id()
                        .with_scalar(common_scalar(first.scalar, second.scalar)),
                    &[condition, accept, reject],
                )
            }
            _ if test.components() == 1
                && matches!(
                    self.module.ty(self.ty(accept)),
                    Type::Object(_) | Type::Interface(_) | Type::String
                )
                && self.same_type(self.ty(accept), self.ty(reject)) =>
            {
                self.ty(accept)
            }
            _ => return self.mismatch(accept, reject, span),
        };
        let condition = self.convert(
            condition,
            if test.components() == 1 {
                TypeId::BOOL
            } else {
                ty.with_scalar(Scalar::Bool)
            },
        );
        let written = [accept, reject];
        let (accept, reject) = (self.coerce(accept, ty), self.coerce(reject, ty));
        let value = self
            .fold_select([condition, accept, reject], ty, span)
            .unwrap_or_else(|| {
                self.node(
                    ExprKind::Select {
                        condition,
                        accept,
                        reject,
                    },
                    ty,
                    span,
                    &[condition, accept, reject],
                )
            });
        self.with_result_form(value, |this| this.are_alike(written[0], written[1]))
    }

    fn fold_select(
        &mut self,
        [condition, accept, reject]: [ExprId; 3],
        ty: TypeId,
        span: Span,
    ) -> Option<ExprId> {
        let choices = self
            .values(accept)?
            .iter()
            .zip(self.values(reject)?)
            .zip(self.values(condition)?.iter().cycle());
        let values: Values = choices
            .map(|((&accepted, &rejected), &test)| if test != 0.0 { accepted } else { rejected })
            .collect();
        Some(self.constant(ty, &values, span))
    }

    /// The condition of an `if` or a loop.
    pub fn condition(&mut self, expr: ExprId) -> ExprId {
        match self.numeric(expr) {
            Some(numeric) if numeric.components() == 1 => self.convert(expr, TypeId::BOOL),
            Some(_) => self.error(
                self.span(expr),
                Diag::ScalarNeeded,
                "a condition must be a scalar",
            ),
            None if expr == INVALID => expr,
            None => {
                let code = if self.has_objects(self.ty(expr)) {
                    Diag::ScalarNeeded
                } else {
                    Diag::TypeMismatch
                };
                self.error(
                    self.span(expr),
                    code,
                    format!("'{}' cannot be a condition", self.type_name(self.ty(expr))),
                )
            }
        }
    }

    /// The selector of a `switch`.
    pub fn selector(&mut self, expr: ExprId) -> ExprId {
        match self.numeric(expr) {
            Some(numeric) if numeric.components() == 1 && numeric.scalar.is_float() => {
                self.convert(expr, TypeId::UINT)
            }
            Some(numeric) if numeric.components() == 1 => {
                self.convert(expr, self.index_type(numeric.scalar))
            }
            None if expr == INVALID => expr,
            _ => self.error(
                self.span(expr),
                Diag::ScalarNeeded,
                "a selector must be a scalar",
            ),
        }
    }

    /// The type to which an index or a selector is converted. Direct3D 9 has no unsigned arithmetic.
    pub(super) fn index_type(&self, scalar: Scalar) -> TypeId {
        let is_unsigned =
            scalar.is_unsigned() || (scalar.is_float() && self.options.model != Model::Direct3d9);
        if is_unsigned {
            TypeId::UINT
        } else {
            TypeId::INT
        }
    }
}
