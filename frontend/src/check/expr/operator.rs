//! The operators that store nothing, and the type in which their operands meet.

use std::cmp::Ordering;

use hlslc_common::{Diag, Span};
use hlslc_hir::{BinaryOp, ExprId, ExprKind, Numeric, Scalar, Type, TypeId, UnaryOp};

use super::{choice, convert, form, store};
use crate::check::constants::{Numbers, folding_type};
use crate::check::types::{common_scalar, concrete, is_linear};
use crate::check::{Builder, INVALID};

/// Of two shapes, the one in which they meet: a scalar is splatted, and otherwise the larger
/// operand is truncated.
#[inline]
fn common_shape(left: Numeric, right: Numeric) -> Option<Numeric> {
    if right.components() == 1 {
        return Some(left);
    }
    if left.components() == 1 {
        return Some(right);
    }
    if left.is_matrix() == right.is_matrix() {
        return if fits_in(left, right) {
            Some(left)
        } else {
            fits_in(right, left).then_some(right)
        };
    }
    match left.components().cmp(&right.components()) {
        Ordering::Equal => Some(left),
        _ if !is_linear(left) || !is_linear(right) => None,
        Ordering::Less => Some(left),
        Ordering::Greater => Some(right),
    }
}

#[inline]
fn fits_in(inner: Numeric, outer: Numeric) -> bool {
    inner.rows <= outer.rows && inner.columns <= outer.columns
}

/// Arithmetic takes a `bool` as an `int`.
#[inline]
fn promoted(scalar: Scalar) -> Scalar {
    match scalar {
        Scalar::Bool => Scalar::Int,
        _ => scalar,
    }
}

#[inline]
fn is_bitwise(op: BinaryOp) -> bool {
    use BinaryOp::*;
    matches!(op, ShiftLeft | ShiftRight | BitAnd | BitOr | BitXor)
}

/// `ty`, the common type of `operands`, made concrete unless all of them are constants.
#[inline]
pub fn literal_if_constant(builder: &Builder, ty: TypeId, operands: &[ExprId]) -> TypeId {
    let concrete = concrete(ty);
    if concrete == ty || operands.iter().all(|&operand| builder.is_constant(operand)) {
        ty
    } else if builder.is_dxc() {
        choice::settled(builder, ty, operands)
    } else {
        concrete
    }
}

/// `+operand`
pub fn plus(builder: &mut Builder, operand: ExprId) -> ExprId {
    let Some(numeric) = builder.numeric(operand) else {
        return not_numeric(builder, operand);
    };
    let ty = numeric.id().with_scalar(promoted(numeric.scalar));
    convert::unchecked(builder, operand, ty)
}

pub fn unary(builder: &mut Builder, op: UnaryOp, operand: ExprId, span: Span) -> ExprId {
    let Some(numeric) = builder.numeric(operand) else {
        return not_numeric(builder, operand);
    };
    let scalar = match op {
        UnaryOp::Not => Scalar::Bool,
        UnaryOp::Complement if numeric.scalar.is_float() => return not_integers(builder, span),
        _ => promoted(numeric.scalar),
    };
    let dialect = builder.options.dialect;
    if op == UnaryOp::Negate && scalar.is_unsigned() && !dialect.is_dxc() {
        let message = "the negative of an unsigned value is unsigned too";
        builder.report.warning(span, Diag::NegatedUnsigned, message);
    }
    let ty = literal_if_constant(builder, numeric.id().with_scalar(scalar), &[operand]);
    let operand = convert::unchecked(builder, operand, ty);
    let Some(values) = builder.values(operand) else {
        return builder.node(ExprKind::Unary(op, operand), ty, span, &[operand]);
    };
    let scalar = folding_type(dialect, scalar);
    let values: Numbers = values.iter().map(|value| value.unary(op, scalar)).collect();
    let result = builder.constant(ty, &values, span);
    if dialect.is_dxc() && op == UnaryOp::Negate && ty == TypeId::scalar(Scalar::LiteralInt) {
        builder.negated_literals.insert(result);
    }
    result
}

/// The type to which both operands of `op` are converted. `None` comes after an error.
#[inline]
pub(super) fn operand_type(
    builder: &mut Builder,
    op: BinaryOp,
    [left, right]: [ExprId; 2],
    span: Span,
) -> Option<Numeric> {
    let (Some(first), Some(second)) = (builder.numeric(left), builder.numeric(right)) else {
        refuse_operands(builder, op, [left, right], span);
        return None;
    };
    let Some(shape) = common_shape(first, second) else {
        mismatch(builder, left, right, span);
        return None;
    };
    if is_bitwise(op) && (first.scalar.is_float() || second.scalar.is_float()) {
        not_integers(builder, span);
        return None;
    }
    let dialect = builder.options.dialect;
    let common = |left, right| common_scalar(dialect, left, right);
    let scalar = match op {
        BinaryOp::And | BinaryOp::Or => Scalar::Bool,
        // DXC gives a literal the sign of a count that is none.
        BinaryOp::ShiftLeft | BinaryOp::ShiftRight
            if dialect.is_dxc() && first.scalar.is_literal() && !second.scalar.is_literal() =>
        {
            if second.scalar == Scalar::Uint {
                Scalar::Uint
            } else {
                Scalar::Int
            }
        }
        BinaryOp::ShiftLeft | BinaryOp::ShiftRight => promoted(first.scalar),
        BinaryOp::Equal | BinaryOp::NotEqual => common(first.scalar, second.scalar),
        _ if dialect.is_dxc() => promoted(common(first.scalar, second.scalar)),
        _ => common(promoted(first.scalar), promoted(second.scalar)),
    };
    Some(Numeric { scalar, ..shape })
}

pub fn binary(
    builder: &mut Builder,
    op: BinaryOp,
    left: ExprId,
    right: ExprId,
    span: Span,
) -> ExprId {
    let written = [left, right];
    let Some(common) = operand_type(builder, op, written, span) else {
        return INVALID;
    };
    if op.is_comparison() && common.scalar.is_unsigned() {
        super::suspect::check_signs(builder, written, span);
    }
    let common = literal_if_constant(builder, common.id(), &written);
    let left = convert::implicit(builder, left, common);
    let right = convert::implicit(builder, right, common);
    let ty = if op.is_comparison() {
        common.with_scalar(Scalar::Bool)
    } else {
        common
    };
    let value = match fold_binary(builder, op, [left, right], ty, span) {
        Some(folded) => folded,
        None => builder.node(ExprKind::Binary(op, left, right), ty, span, &[left, right]),
    };
    let is_logical = op.is_comparison() || matches!(op, BinaryOp::And | BinaryOp::Or);
    let operands = if is_logical { None } else { Some(written) };
    form::of_result(builder, value, operands)
}

/// Folds an operator whose operands have one type, if both are constants.
///
/// A division by zero is left to the optimiser, which knows whether it runs. The exception is one
/// of floats outside a function, where the value may be needed as a constant.
#[inline]
pub fn fold_binary(
    builder: &mut Builder,
    op: BinaryOp,
    operands: [ExprId; 2],
    ty: TypeId,
    span: Span,
) -> Option<ExprId> {
    let left = builder.values(operands[0])?;
    let right = builder.values(operands[1])?;
    let scalar = folding_type(
        builder.options.dialect,
        builder.numeric(operands[0])?.scalar,
    );
    let divides_by_zero = matches!(op, BinaryOp::Divide | BinaryOp::Remainder)
        && right.iter().any(|value| value.is_zero());
    if divides_by_zero && (!scalar.is_float() || builder.function().is_some()) {
        return None;
    }
    let values: Numbers = std::iter::zip(left, right)
        .map(|(left, &right)| left.binary(op, right, scalar))
        .collect();
    if divides_by_zero {
        let message = "a floating-point number is divided by zero";
        builder
            .report
            .warning(span, Diag::FloatDivisionByZero, message);
    }
    Some(builder.constant(ty, &values, span))
}

/// `first, second`
pub fn comma(builder: &mut Builder, first: ExprId, second: ExprId, span: Span) -> ExprId {
    if first == INVALID || second == INVALID {
        return INVALID;
    }
    if store::is_pure(builder, first) && !matches!(builder.kind(first), ExprKind::Binary(..)) {
        let message = "the value before this comma is dropped: is a constructor meant?";
        builder.report.warning(span, Diag::CommaDropsValue, message);
    }
    if builder.is_constant(first) && matches!(builder.kind(second), ExprKind::Constant(_)) {
        return second;
    }
    builder.then(first, second, span)
}

/// `condition ? accept : reject`
pub fn select(builder: &mut Builder, operands: [ExprId; 3], span: Span) -> ExprId {
    if operands.contains(&INVALID) {
        return INVALID;
    }
    let [condition, accept, reject] = operands;
    let Some(test) = builder.numeric(condition) else {
        let message = "the condition of '?' must be numeric";
        return builder.invalid(builder.span(condition), Diag::TypeMismatch, message);
    };
    let Some(ty) = selected_type(builder, test, [accept, reject], span) else {
        return INVALID;
    };
    // In DXC's dialect a choice between literals is a literal too.
    let ty = if builder.is_dxc() {
        ty
    } else {
        literal_if_constant(builder, ty, &operands)
    };
    let condition_type = match test.components() {
        1 => TypeId::BOOL,
        _ => ty.with_scalar(Scalar::Bool),
    };
    let written = [accept, reject];
    let condition = convert::unchecked(builder, condition, condition_type);
    let accept = convert::implicit(builder, accept, ty);
    let reject = convert::implicit(builder, reject, ty);
    let operands = [condition, accept, reject];
    let value = match fold_select(builder, operands) {
        Some(values) => builder.constant(ty, &values, span),
        None => {
            let kind = ExprKind::Select {
                condition,
                accept,
                reject,
            };
            builder.node(kind, ty, span, &operands)
        }
    };
    form::of_result(builder, value, Some(written))
}

/// The type of a `?:` whose condition has the type `test`. `None` comes after an error.
fn selected_type(
    builder: &mut Builder,
    test: Numeric,
    [accept, reject]: [ExprId; 2],
    span: Span,
) -> Option<TypeId> {
    let (Some(first), Some(second)) = (builder.numeric(accept), builder.numeric(reject)) else {
        // One condition can choose between two objects of one type, but not arrays or structs.
        let ty = builder.ty(accept);
        let is_object = matches!(
            builder.module.ty(ty),
            Type::Object(_) | Type::Interface(_) | Type::String
        );
        if test.components() == 1 && is_object && builder.types().same(ty, builder.ty(reject)) {
            return Some(ty);
        }
        mismatch(builder, accept, reject, span);
        return None;
    };
    let Some(values) = common_shape(first, second) else {
        mismatch(builder, accept, reject, span);
        return None;
    };
    let scalar = common_scalar(builder.options.dialect, first.scalar, second.scalar);
    if test.components() > 1 && values.components() == 1 {
        return Some(test.id().with_scalar(scalar));
    }
    if test.components() == 1 || (test.rows, test.columns) == (values.rows, values.columns) {
        return Some(values.id().with_scalar(scalar));
    }
    if fits_in(values, test) {
        convert::refuse(builder, values.id(), test.id(), span);
    } else {
        let message = "the condition of '?' does not have the shape of the values";
        builder.error(span, Diag::TypeMismatch, message);
    }
    None
}

fn fold_select(builder: &Builder, [condition, accept, reject]: [ExprId; 3]) -> Option<Numbers> {
    // A scalar condition serves every component.
    let tests = builder.values(condition)?.iter().cycle();
    let choices = std::iter::zip(builder.values(accept)?, builder.values(reject)?);
    let chosen = choices
        .zip(tests)
        .map(|((&accepted, &rejected), test)| if test.is_zero() { rejected } else { accepted });
    Some(chosen.collect())
}

/// Reports operands of which at least one is not a scalar, a vector or a matrix.
#[cold]
fn refuse_operands(builder: &mut Builder, op: BinaryOp, [left, right]: [ExprId; 2], span: Span) {
    if left == INVALID || right == INVALID {
        return;
    }
    if matches!(op, BinaryOp::Equal | BinaryOp::NotEqual) {
        mismatch(builder, left, right, span);
    } else if is_bitwise(op) {
        not_integers(builder, span);
    } else if builder.numeric(left).is_none() {
        not_numeric(builder, left);
    } else {
        not_numeric(builder, right);
    }
}

#[cold]
fn not_numeric(builder: &mut Builder, operand: ExprId) -> ExprId {
    if operand == INVALID {
        return INVALID;
    }
    let name = builder.type_name_of(operand);
    let message = format!("a scalar, vector or matrix is needed here, not '{name}'");
    builder.invalid(builder.span(operand), Diag::NumericNeeded, message)
}

#[cold]
fn not_integers(builder: &mut Builder, span: Span) -> ExprId {
    builder.invalid(
        span,
        Diag::IntegerNeeded,
        "a bitwise operator needs integers",
    )
}

#[cold]
fn mismatch(builder: &mut Builder, left: ExprId, right: ExprId, span: Span) {
    let left = builder.type_name_of(left);
    let right = builder.type_name_of(right);
    let message = format!("the types '{left}' and '{right}' do not match");
    builder.error(span, Diag::TypeMismatch, message);
}
