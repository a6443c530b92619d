//! A choice between literals, such as `far ? 1.0 : 0.5`, in DXC's dialect.
//!
//! It is the one expression besides a constant that has a literal type. A conversion of it is made
//! of its literals, so those keep all their digits. Arithmetic on it gives it a type first.

use hlslc_hir::{ExprId, ExprKind, Scalar, TypeId};

use super::convert;
use crate::check::Builder;
use crate::check::types::{concrete, numbers};

/// The condition and the two values of `expr`, if it is a choice between literals.
#[inline]
fn parts(builder: &Builder, expr: ExprId) -> Option<[ExprId; 3]> {
    match builder.kind(expr) {
        ExprKind::Select {
            condition,
            accept,
            reject,
        }
        | ExprKind::Conditional {
            condition,
            accept,
            reject,
        } if builder.numeric(expr)?.scalar.is_literal() => Some([condition, accept, reject]),
        _ => None,
    }
}

/// `expr` with the scalar type of `to`, if it is a choice between literals and `to` has another.
pub fn retyped(builder: &mut Builder, expr: ExprId, to: TypeId) -> Option<ExprId> {
    let [condition, accept, reject] = parts(builder, expr)?;
    let from = builder.ty(expr);
    let ty = match to.numeric() {
        Some(numeric) => from.with_scalar(numeric.scalar),
        None => settled(builder, from, &[expr]),
    };
    if ty == from {
        return None;
    }
    let [accept, reject] = [accept, reject].map(|value| convert::unchecked(builder, value, ty));
    let kind = match builder.kind(expr) {
        ExprKind::Select { .. } => ExprKind::Select {
            condition,
            accept,
            reject,
        },
        _ => ExprKind::Conditional {
            condition,
            accept,
            reject,
        },
    };
    Some(builder.node(kind, ty, builder.span(expr), &[condition, accept, reject]))
}

/// `expr`, with a concrete type if it is a choice between literals.
#[inline]
pub fn with_type(builder: &mut Builder, expr: ExprId) -> ExprId {
    if parts(builder, expr).is_none() {
        return expr;
    }
    let ty = settled(builder, builder.ty(expr), &[expr]);
    convert::unchecked(builder, expr, ty)
}

/// The concrete type for the literal type `ty` of `operands`. For integers it is the first of `int`,
/// `uint` and `int64_t` that holds all their values.
pub fn settled(builder: &Builder, ty: TypeId, operands: &[ExprId]) -> TypeId {
    if ty
        .numeric()
        .is_none_or(|ty| ty.scalar != Scalar::LiteralInt)
    {
        return concrete(ty);
    }
    let mut values = Vec::new();
    let mut unseen = operands.to_vec();
    while let Some(expr) = unseen.pop() {
        unseen.extend(parts(builder, expr).iter().flat_map(|parts| &parts[1..]));
        values.extend(
            builder
                .values(expr)
                .unwrap_or(&[])
                .iter()
                .map(|it| it.to_i64()),
        );
    }
    ty.with_scalar(numbers::narrowest_integer(values.into_iter()))
}
