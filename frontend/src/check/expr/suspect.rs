//! FXC's warnings on legal expressions whose value is seldom the one that was meant.

use hlslc_common::{Diag, Span};
use hlslc_hir::{BinaryOp, ExprId, ExprKind, Scalar};

use crate::check::Builder;
use crate::check::options::Model;

/// How deep in an operand the origin of its type is looked for.
const DEEPEST: u32 = 8;

/// A comparison in unsigned integers takes a negative operand for a very large one.
pub(super) fn check_signs(builder: &mut Builder, operands: [ExprId; 2], span: Span) {
    let is_signed = |&operand: &ExprId| {
        let is_typed_by_source = match builder.kind(operand) {
            ExprKind::Constant(_) | ExprKind::Convert(_) => true,
            _ => has_declared_type(builder, operand, DEEPEST),
        };
        is_typed_by_source && has_signed_type(builder, operand)
    };
    if operands.iter().any(is_signed) {
        let message = "a signed value is compared as unsigned, \
            so if it is negative it counts as very large";
        builder.report.warning(span, Diag::SignMismatch, message);
    }
}

fn has_signed_type(builder: &Builder, expr: ExprId) -> bool {
    builder.numeric(expr).is_some_and(|numeric| {
        let scalar = numeric.scalar;
        scalar.is_integer() && !scalar.is_unsigned() && !scalar.is_literal()
    })
}

/// Whether the type of `expr` surely comes from a declaration. What is computed from literals
/// alone, as in `flag ? 1 : 2`, is an `int` here, but FXC gives it the sign that is wanted.
fn has_declared_type(builder: &Builder, expr: ExprId, depth: u32) -> bool {
    let of = |operand| depth != 0 && has_declared_type(builder, operand, depth - 1);
    match builder.kind(expr) {
        ExprKind::Variable(_)
        | ExprKind::Field { .. }
        | ExprKind::Element { .. }
        | ExprKind::Update { .. } => true,
        ExprKind::Index { base, .. } | ExprKind::Swizzle { base, .. } => of(base),
        ExprKind::Unary(_, operand)
        | ExprKind::Binary(BinaryOp::ShiftLeft | BinaryOp::ShiftRight, operand, _) => of(operand),
        ExprKind::Binary(_, left, right) => of(left) || of(right),
        ExprKind::Select { accept, reject, .. } => of(accept) || of(reject),
        _ => false,
    }
}

/// For a constant of floats that is converted to `to`. Direct3D 9's integers are floats, and so
/// hold any.
pub(super) fn check_range(builder: &mut Builder, constant: ExprId, to: Scalar) {
    if !to.is_integer()
        || builder.is_dxc()
        || builder.options.model == Model::Direct3d9
        || builder.function().is_none()
    {
        return;
    }
    let (kind, name, range) = match to.is_unsigned() {
        true => (Diag::ConstantBeyondUint, "a uint", 0.0..=u32::MAX.into()),
        false => (
            Diag::ConstantBeyondInt,
            "an int",
            i32::MIN.into()..=i32::MAX.into(),
        ),
    };
    let values = builder.values(constant).unwrap_or_default().iter();
    let is_outside = |value: &f64| !value.is_nan() && !range.contains(&value.trunc());
    if let Some(value) = values.map(|value| value.to_f64()).find(is_outside) {
        let message = format!("{value:?} is outside the range of {name}");
        builder.defer_warning(builder.span(constant), kind, message);
    }
}
