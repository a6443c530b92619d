//! The operators that store: `=`, the compound assignments, `++` and `--`.

use hlslc_common::{Diag, Span};
use hlslc_hir::{BinaryOp, ExprId, ExprKind, Scalar};

use super::store::{Stores, Usage};
use super::{convert, operator};
use crate::check::types::concrete;
use crate::check::{Builder, INVALID, Number};

/// Which contents of its target an operator yields.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Yields {
    /// `x += 1` and `++x`
    New,
    /// `x++`
    Old,
}

/// `target = value`
pub fn simple(builder: &mut Builder, target: ExprId, value: ExprId, span: Span) -> ExprId {
    if target == INVALID || value == INVALID {
        return INVALID;
    }
    if let ExprKind::Index { base, .. } = builder.kind(target)
        && !builder.is_dxc()
        && builder.types().is_descriptor(builder.ty(base))
    {
        let message = "in shader model 5.1 an array of resources is a range, whose elements \
                       cannot be assigned";
        builder.defer_error(span, Diag::InvalidObjectUse, message);
    }
    let written = target;
    let written_type = builder.ty(target);
    convert::check_stored_sign(builder, value, written_type);
    let mut value = convert::implicit(builder, value, written_type);

    let mut stores = Stores::default();
    let target = stores.target(builder, target, Usage::Write);
    let ty = builder.ty(target);
    if ty != written_type {
        value = convert::unchecked(builder, value, ty);
    }
    let kind = ExprKind::Assign { target, value };
    let assignment = stores.finish(builder, kind, ty, span, &[target, value]);
    new_contents(builder, assignment, written)
}

/// `assignment`, which yields what it has stored to `target`. A bit field may keep only a part of
/// that, so it is read again.
#[inline]
fn new_contents(builder: &mut Builder, assignment: ExprId, target: ExprId) -> ExprId {
    if assignment != INVALID && builder.bit_fields.contains_key(&target) {
        builder.then(assignment, target, builder.span(assignment))
    } else {
        assignment
    }
}

/// `target op= value`
pub fn compound(
    builder: &mut Builder,
    op: BinaryOp,
    [target, value]: [ExprId; 2],
    yields: Yields,
    span: Span,
) -> ExprId {
    let computed = operator::operand_type(builder, op, [target, value], span);
    let (Some(computed), Some(stored)) = (computed, builder.numeric(target)) else {
        return INVALID;
    };
    let is_logic = matches!(op, BinaryOp::BitAnd | BinaryOp::BitOr | BinaryOp::BitXor);
    if stored.scalar == Scalar::Bool && !(is_logic && builder.options.dialect.is_dxc()) {
        let message = "this operator cannot store to a 'bool'";
        return builder.invalid(span, Diag::TypeMismatch, message);
    }
    let written = target;
    let is_foreign =
        builder.ty(target).enumeration().is_some() && builder.ty(value) != builder.ty(target);
    if is_foreign {
        return convert::refuse(builder, builder.ty(value), builder.ty(target), span);
    }
    if computed.components() < stored.components() {
        return convert::refuse(builder, computed.id(), stored.id(), span);
    }
    convert::warn_of_precision(builder, computed.id(), stored.id(), span);

    let mut stores = Stores::default();
    let target = stores.target(builder, target, Usage::ReadWrite);
    let ty = builder.ty(target);
    let value = convert::implicit(builder, value, concrete(ty.with_scalar(computed.scalar)));
    let kind = ExprKind::Update {
        op,
        target,
        value,
        postfix: yields == Yields::Old,
    };
    let update = stores.finish(builder, kind, ty, span, &[target, value]);
    match yields {
        Yields::New => new_contents(builder, update, written),
        Yields::Old => update,
    }
}

/// `++` if `op` adds, and `--` if it subtracts.
pub fn increment(
    builder: &mut Builder,
    op: BinaryOp,
    target: ExprId,
    yields: Yields,
    span: Span,
) -> ExprId {
    let one = builder.number(Number::Signed(1), Scalar::LiteralInt, span);
    compound(builder, op, [target, one], yields, span)
}
