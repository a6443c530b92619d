//! Whether an operator gives a scalar, a vector or a matrix, where its result has only one row.
//!
//! FXC reuses the type of an operand if both operands are alike. Otherwise it makes a type from the
//! numbers of rows and columns, so `float1x4 * int` is a `float4` and `float1 * int` a `float`.
//! This changes values: `mul` treats a vector differently from a matrix, and `max` splats a `float`
//! over a vector but truncates the vector to a `float1`.

use hlslc_hir::{ExprId, ExprKind, Form, Method, Modifiers, Numeric, Storage};

use super::{access, convert};
use crate::check::Builder;
use crate::check::types::scalar_or_vector;

/// Where an operand comes from. FXC keeps this in its type.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// A variable that can be written, a number, a constructor or a texel.
    Plain,
    /// A uniform or a `const` variable.
    Const,
    /// The result of an operator or a function.
    Computed,
}

/// Gives `value`, the result of an operator, its final form. `operands` are those of the source,
/// or `None` for an operator whose result never has their type.
#[inline]
pub fn of_result(builder: &mut Builder, value: ExprId, operands: Option<[ExprId; 2]>) -> ExprId {
    let Some(numeric @ Numeric { rows: 1, .. }) = builder.numeric(value) else {
        return value;
    };
    let simplest = scalar_or_vector(numeric.scalar, numeric.columns.into());
    // DXC always keeps the form of an operand.
    if builder.ty(value) == simplest
        || builder.options.dialect.is_dxc()
        || operands.is_some_and(|pair| are_alike(builder, pair))
    {
        value
    } else {
        convert::unchecked(builder, value, simplest)
    }
}

/// Whether two operands have one scalar type and one origin. A constant vector or matrix is like
/// nothing else.
fn are_alike(builder: &Builder, [left, right]: [ExprId; 2]) -> bool {
    let (Some(first), Some(second)) = (builder.numeric(left), builder.numeric(right)) else {
        return false;
    };
    let is_folded = |expr, ty: Numeric| ty.form != Form::Scalar && builder.is_constant(expr);
    first.scalar == second.scalar
        && origin(builder, left) == origin(builder, right)
        && !is_folded(left, first)
        && !is_folded(right, second)
}

fn origin(builder: &Builder, expr: ExprId) -> Origin {
    match builder.kind(access::root(builder, expr)) {
        ExprKind::Convert(operand) => origin(builder, operand),
        ExprKind::Variable(id) => {
            let variable = &builder.module[id];
            if variable.storage == Storage::Uniform || variable.modifiers.contains(Modifiers::CONST)
            {
                Origin::Const
            } else {
                Origin::Plain
            }
        }
        ExprKind::Method {
            method: Method::CalculateLevelOfDetail | Method::CalculateLevelOfDetailUnclamped,
            ..
        } => Origin::Computed,
        ExprKind::Constant(_) | ExprKind::Construct(_) | ExprKind::Method { .. } => Origin::Plain,
        _ => Origin::Computed,
    }
}
