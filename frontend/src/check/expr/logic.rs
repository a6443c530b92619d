//! The operators as DXC's dialect has them: enumerations as operands, and from HLSL 2021 on logic
//! that short-circuits.

use hlslc_common::{Diag, HlslVersion, Span};
use hlslc_hir::{BinaryOp, ExprId, ExprKind, Form, Scalar, TypeId, UnaryOp};

use super::{convert, operator};
use crate::check::{Builder, INVALID, Number};

/// How deep an operand is searched to show that evaluating it is harmless.
const DEEPEST_HARMLESS: u8 = 12;

/// `left op right`. Arithmetic on two values of one enumeration gives a third.
pub fn binary(
    builder: &mut Builder,
    op: BinaryOp,
    left: ExprId,
    right: ExprId,
    span: Span,
) -> ExprId {
    if matches!(op, BinaryOp::And | BinaryOp::Or) && short_circuits(builder) {
        return logical(builder, op, [left, right], span);
    }
    let ty = builder.ty(left);
    let compares = matches!(op, BinaryOp::Equal | BinaryOp::NotEqual);
    if ty.enumeration().is_none()
        || ty != builder.ty(right)
        || (builder.types().is_scoped(ty) && !compares)
    {
        return operator::binary(builder, op, left, right, span);
    }
    let [left, right] =
        [left, right].map(|value| convert::unchecked(builder, value, ty.underlying()));
    let value = operator::binary(builder, op, left, right, span);
    as_enumeration(builder, value, ty)
}

/// `op operand`
pub fn unary(builder: &mut Builder, op: UnaryOp, operand: ExprId, span: Span) -> ExprId {
    let ty = builder.ty(operand);
    if ty.enumeration().is_none() {
        return operator::unary(builder, op, operand, span);
    }
    let operand = convert::implicit(builder, operand, ty.underlying());
    let value = operator::unary(builder, op, operand, span);
    as_enumeration(builder, value, ty)
}

/// `value` as the enumeration `ty`, if it has the type that underlies that.
fn as_enumeration(builder: &mut Builder, value: ExprId, ty: TypeId) -> ExprId {
    if builder.ty(value) == ty.underlying() {
        convert::unchecked(builder, value, ty)
    } else {
        value
    }
}

fn short_circuits(builder: &Builder) -> bool {
    builder.options.dialect.at_least(HlslVersion::V2021)
}

/// Reports `operand` if it is a vector or a matrix, which the function `instead` takes.
fn needs_scalar(builder: &mut Builder, operand: ExprId, symbol: &str, instead: &str) -> bool {
    let is_refused = builder
        .numeric(operand)
        .is_some_and(|ty| ty.form != Form::Scalar);
    if is_refused {
        let message = format!(
            "in HLSL 2021 '{symbol}' short-circuits, so it needs a scalar: '{instead}' takes a '{}'",
            builder.type_name_of(operand)
        );
        builder.error(builder.span(operand), Diag::ScalarNeeded, message);
    }
    is_refused
}

fn logical(builder: &mut Builder, op: BinaryOp, operands: [ExprId; 2], span: Span) -> ExprId {
    let instead = if op == BinaryOp::And { "and" } else { "or" };
    if operands
        .iter()
        .any(|&operand| needs_scalar(builder, operand, op.symbol(), instead))
    {
        return INVALID;
    }
    let value = operator::binary(builder, op, operands[0], operands[1], span);
    let ExprKind::Binary(_, left, right) = builder.kind(value) else {
        return value;
    };
    if !builder.is_constant(left) && is_harmless(builder, right, DEEPEST_HARMLESS) {
        return value;
    }
    let decided = builder.number(Number::Bool(op == BinaryOp::Or), Scalar::Bool, span);
    match op {
        BinaryOp::And => branch(builder, [left, right, decided], span),
        _ => branch(builder, [left, decided, right], span),
    }
}

/// `condition ? accept : reject`
pub fn conditional(builder: &mut Builder, mut operands: [ExprId; 3], span: Span) -> ExprId {
    let ty = builder.ty(operands[1]);
    if !builder.is_dxc() {
        return operator::select(builder, operands, span);
    }
    if ty.enumeration().is_some() && ty == builder.ty(operands[2]) {
        for value in &mut operands[1..] {
            *value = convert::unchecked(builder, *value, ty.underlying());
        }
        let value = conditional(builder, operands, span);
        return as_enumeration(builder, value, ty);
    }
    // A constant condition rules an operand out in any version.
    if !short_circuits(builder) && builder.integer_value(operands[0]).is_none() {
        return operator::select(builder, operands, span);
    }
    if short_circuits(builder) && needs_scalar(builder, operands[0], "?", "select") {
        return INVALID;
    }
    let value = operator::select(builder, operands, span);
    let select = match builder.kind(value) {
        ExprKind::Convert(select) => select,
        _ => value,
    };
    let ExprKind::Select {
        condition,
        accept,
        reject,
    } = builder.kind(select)
    else {
        return value;
    };
    if !builder.is_constant(condition)
        && [accept, reject]
            .iter()
            .all(|&arm| is_harmless(builder, arm, DEEPEST_HARMLESS))
    {
        return value;
    }
    let chosen = branch(builder, [condition, accept, reject], span);
    convert::unchecked(builder, chosen, builder.ty(value))
}

/// Evaluates only the operand that the condition chooses.
fn branch(builder: &mut Builder, operands: [ExprId; 3], span: Span) -> ExprId {
    let [condition, accept, reject] = operands;
    let known = builder.integer_value(condition);
    let chosen = known.map(|test| if test == 0 { reject } else { accept });
    // DXC minds a bad index only where control can go. The function's last faults are those of the
    // operands.
    if let (Some(_), Some(function)) = (known, builder.function()) {
        let deferred = &mut builder.module[function].deferred;
        while deferred
            .pop_if(|last| last.kind == Diag::IndexOutOfBounds)
            .is_some()
        {}
    }
    // Any other operand would become something that can be stored to.
    if let Some(constant) = chosen.filter(|&chosen| builder.is_constant(chosen)) {
        return constant;
    }
    let kind = ExprKind::Conditional {
        condition,
        accept,
        reject,
    };
    builder.node(kind, builder.ty(accept), span, &operands)
}

/// Whether nothing can tell that `expr` was evaluated needlessly: it has no effect, and it neither
/// divides integers nor reads at an address that a condition may be guarding.
fn is_harmless(builder: &Builder, expr: ExprId, depth: u8) -> bool {
    use ExprKind::*;
    builder.types().budget().spend(1);
    let all = |operands: &[ExprId]| {
        depth > 0
            && operands
                .iter()
                .all(|&operand| is_harmless(builder, operand, depth - 1))
    };
    match builder.kind(expr) {
        Constant(_) | Variable(_) => true,
        Field { base, .. } | Swizzle { base, .. } | Convert(base) | Unary(_, base) => all(&[base]),
        Index { base, index } => builder.is_constant(index) && all(&[base]),
        Binary(op, left, right) => {
            let divides = matches!(op, BinaryOp::Divide | BinaryOp::Remainder)
                && builder
                    .numeric(right)
                    .is_some_and(|ty| !ty.scalar.is_float());
            !divides && all(&[left, right])
        }
        Select {
            condition,
            accept,
            reject,
        } => all(&[condition, accept, reject]),
        Construct(parts) => all(&builder.module[parts]),
        _ => false,
    }
}
