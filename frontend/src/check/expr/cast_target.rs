//! Finds the place that a store reaches through casts, as in `((int4)colour).yz = 1`.
//!
//! A cast maps each of its components to one component of its operand. So the fields, indices and
//! swizzles that follow the cast are applied to the operand instead, and only the components that
//! they name are written.
//!
//! [`without_casts`] does that where one place of HIR can name those components. Where none can, as
//! with several fields of different types, [`destinations`] lists them one by one.

use hlslc_hir::{BinaryOp, Expr, ExprId, ExprKind, Numeric, Scalar, Type, TypeId};

use super::access::{self, Swizzle};
use super::{convert, operator};
use crate::check::types::{kept_component, scalar_or_vector};
use crate::check::{Builder, Number};
use crate::limits;

/// The steps of the budget for the nodes that store to one [`Destination`].
const STEPS_PER_DESTINATION: usize = 64;

/// What `expr` is a cast, a field, an element or a swizzle of.
pub fn base(builder: &Builder, expr: ExprId) -> Option<ExprId> {
    match builder.kind(expr) {
        ExprKind::Convert(base)
        | ExprKind::Field { base, .. }
        | ExprKind::Index { base, .. }
        | ExprKind::Swizzle { base, .. } => Some(base),
        _ => None,
    }
}

/// `expr`, its [`base`], the base of that, and so on.
pub fn steps(builder: &Builder, expr: ExprId) -> impl Iterator<Item = ExprId> {
    std::iter::successors(Some(expr), |&step| base(builder, step))
}

/// The last of the [`steps`]: a variable or an element of a resource, if `expr` is an l-value.
pub fn origin(builder: &Builder, expr: ExprId) -> ExprId {
    steps(builder, expr).last().unwrap_or(expr)
}

/// Whether a cast among the steps of `expr` does more than to drop components.
pub fn has_converting_cast(builder: &Builder, expr: ExprId) -> bool {
    steps(builder, expr).any(|step| match builder.kind(step) {
        ExprKind::Convert(operand) => !only_drops(builder, step, operand),
        _ => false,
    })
}

/// Whether `cast` gives any component of its `operand` another scalar type.
fn changes_values(builder: &Builder, cast: ExprId, operand: ExprId) -> bool {
    let seen = builder.types().scalars(builder.ty(cast));
    let stored = builder.types().scalars(builder.ty(operand));
    std::iter::zip(seen, stored).any(|(seen, stored)| seen != stored)
}

/// Whether `cast` at most drops components of its `operand`. HIR allows such a step in a place.
pub fn only_drops(builder: &Builder, cast: ExprId, operand: ExprId) -> bool {
    let seen = builder.types().scalars(builder.ty(cast));
    builder
        .types()
        .scalars(builder.ty(operand))
        .starts_with(&seen)
}

/// Whether `cast` can be stored to as it is. In DXC one between a vector and a matrix cannot.
pub fn is_place(builder: &Builder, cast: ExprId, operand: ExprId) -> bool {
    let is_matrix = |expr| builder.numeric(expr).map(Numeric::is_matrix);
    let changes_form = is_matrix(cast)
        .zip(is_matrix(operand))
        .is_some_and(|(to, from)| to != from);
    let is_refused = builder.is_dxc() && changes_form && builder.components(cast) > 1;
    !is_refused && only_drops(builder, cast, operand)
}

/// The components that `expr` names in the place under its casts, with the scalar types that they
/// have there. For `((int4)colour).yz` that is `colour.yz`. Casts that only drop components stay.
pub fn without_casts(builder: &mut Builder, expr: ExprId) -> ExprId {
    match component_under_casts(builder, expr) {
        Some((whole, index)) => component(builder, whole, index),
        None => strip_casts(builder, expr),
    }
}

/// If `expr` is one fixed component of a cast that changes values: the operand of the innermost
/// cast, and the number of the component there.
fn component_under_casts(builder: &Builder, mut expr: ExprId) -> Option<(ExprId, u32)> {
    if builder.components(expr) != 1 {
        return None;
    }
    let mut index = 0;
    let mut found = None;
    while let Some((base, in_base)) = component_in_base(builder, expr, index) {
        if matches!(builder.kind(expr), ExprKind::Convert(_))
            && (found.is_some() || changes_values(builder, expr, base))
        {
            found = Some((base, in_base));
        }
        expr = base;
        index = in_base;
    }
    found.filter(|&(whole, _)| !builder.types().has_objects(builder.ty(whole)))
}

/// If `expr` is a cast or a fixed part of another expression: that expression, and the number there
/// of the component `index`.
pub fn component_in_base(builder: &Builder, expr: ExprId, index: u32) -> Option<(ExprId, u32)> {
    match builder.kind(expr) {
        ExprKind::Swizzle {
            base, components, ..
        } => Some((base, components[index as usize].into())),
        ExprKind::Field { base, .. } | ExprKind::Index { base, .. } => {
            let first = first_component(builder, expr)?;
            (first < builder.components(base)).then_some((base, first + index))
        }
        ExprKind::Convert(base) => {
            let index = match (builder.numeric(base), builder.numeric(expr)) {
                _ if builder.components(base) == 1 => 0,
                (Some(source), Some(target)) => kept_component(source, target, index as u8).into(),
                _ => index,
            };
            Some((base, index))
        }
        _ => None,
    }
}

/// Where a field, or an element with a constant index, starts among the components of its base.
fn first_component(builder: &Builder, part: ExprId) -> Option<u32> {
    match builder.kind(part) {
        ExprKind::Field { base, field } => match builder.module.ty(builder.ty(base)) {
            Type::Struct(id) => Some(builder.module[id].fields[field as usize].first_component),
            _ => None,
        },
        ExprKind::Index { index, .. } => {
            let index = u32::try_from(builder.integer_value(index)?).ok()?;
            index.checked_mul(builder.components(part))
        }
        _ => None,
    }
}

/// The place of the component of `whole` that has the number `index`.
pub fn component(builder: &mut Builder, whole: ExprId, index: u32) -> ExprId {
    let span = builder.span(whole);
    match builder.module.ty(builder.ty(whole)) {
        Type::Struct(id) => {
            let fields = &builder.module[id].fields;
            let field = fields.partition_point(|field| field.first_component <= index) - 1;
            let in_field = index - fields[field].first_component;
            let part = access::field(builder, whole, field as u32, span);
            component(builder, part, in_field)
        }
        Type::Array { element, .. } => {
            let size = builder.module.components(element);
            let at = builder.number(Number::Signed((index / size).into()), Scalar::Int, span);
            let part = access::index(builder, whole, at, span);
            component(builder, part, index % size)
        }
        Type::Numeric(numeric) if numeric.components() > 1 => {
            access::swizzle(builder, whole, Swizzle::one(index as u8), span)
        }
        _ => whole,
    }
}

/// [`without_casts`] for several components, or for a computed index. It gives `expr` itself if it
/// finds no such place.
fn strip_casts(builder: &mut Builder, expr: ExprId) -> ExprId {
    let Some(base) = base(builder, expr) else {
        return expr;
    };
    let is_cast = matches!(builder.kind(expr), ExprKind::Convert(_));
    let inner = strip_casts(builder, base);
    if inner == base && !is_cast {
        return expr;
    }
    // Every component of a splat is the one scalar.
    if builder.numeric(inner).is_some() && builder.components(inner) == 1 {
        return inner;
    }
    if inner == base && only_drops(builder, expr, base) {
        return expr;
    }
    let stored = builder.types().scalars(builder.ty(inner));
    if builder.types().has_objects(builder.ty(inner)) || stored.is_empty() {
        expr
    } else if stored.iter().all(|&scalar| scalar == stored[0]) {
        repeat_step(builder, expr, inner, stored[0]).unwrap_or(expr)
    } else if is_cast && stored.len() == builder.components(expr) as usize {
        inner
    } else {
        expr
    }
}

/// Applies the last step of `expr` to `inner`, which is the base of that step without its casts.
///
/// All components of `inner` have the type `scalar`. A struct or an array that a cast asks for is
/// therefore taken as a vector, or as an array of scalars if it is too long for that.
fn repeat_step(
    builder: &mut Builder,
    expr: ExprId,
    inner: ExprId,
    scalar: Scalar,
) -> Option<ExprId> {
    let Expr { kind, ty, span } = builder.module[expr];
    let count = builder.components(expr);
    match kind {
        ExprKind::Convert(_) => {
            let flat = match (ty.numeric(), count) {
                (Some(_), _) => ty.with_scalar(scalar),
                (None, 1..=4) => scalar_or_vector(scalar, count as usize),
                (None, _) => builder.module.intern(Type::Array {
                    element: TypeId::scalar(scalar),
                    length: count,
                }),
            };
            return Some(convert::unchecked(builder, inner, flat));
        }
        ExprKind::Swizzle {
            components, count, ..
        } => {
            let swizzle = Swizzle::new(components, count);
            return Some(access::swizzle(builder, inner, swizzle, span));
        }
        ExprKind::Index { base, index } if count == 1 || builder.numeric(base).is_some() => {
            return Some(access::index(builder, inner, index, span));
        }
        _ => {}
    }
    let first = first_component(builder, expr)?;
    match builder.numeric(inner) {
        Some(whole) if count > 0 && first < whole.components() => {
            let swizzle = Swizzle::run(first as u8, count as u8);
            Some(access::swizzle(builder, inner, swizzle, span))
        }
        None if count == 1 => {
            let index = builder.number(Number::Signed(first.into()), Scalar::Int, span);
            Some(access::index(builder, inner, index, span))
        }
        _ => None,
    }
}

/// One component that a store through casts may write.
#[derive(Clone, Copy)]
pub struct Destination {
    /// Its number in the value that is stored.
    pub source: u32,
    /// Its number in the operand of the innermost cast.
    pub component: u32,
    /// What the computed indices must satisfy for it to be written, if there are any.
    pub condition: Option<ExprId>,
}

/// The operand of the innermost cast of `expr`, and the components there that `expr` may name.
///
/// The indices of `expr` are evaluated once for each condition. `None` means that a constant index
/// is out of range, or that a limit has been reported.
pub fn destinations(builder: &mut Builder, mut expr: ExprId) -> Option<(ExprId, Vec<Destination>)> {
    let is_cast = |&step: &ExprId| matches!(builder.kind(step), ExprKind::Convert(_));
    let whole = base(builder, steps(builder, expr).filter(is_cast).last()?)?;
    check_count(builder, expr, builder.components(expr).into())?;
    let mut found: Vec<Destination> = (0..builder.components(expr))
        .map(|source| Destination {
            source,
            component: source,
            condition: None,
        })
        .collect();
    // Invariant: each `component` is a number in `expr`.
    while expr != whole {
        match builder.kind(expr) {
            ExprKind::Index { index, .. } if !builder.is_constant(index) => {
                found = in_each_element(builder, expr, index, &found)?;
            }
            _ => {
                for destination in &mut found {
                    destination.component =
                        component_in_base(builder, expr, destination.component)?.1;
                }
            }
        }
        expr = base(builder, expr)?;
    }
    Some((whole, found))
}

/// Repeats `in_element` for each element that `element`, whose index is computed, may be.
fn in_each_element(
    builder: &mut Builder,
    element: ExprId,
    index: ExprId,
    in_element: &[Destination],
) -> Option<Vec<Destination>> {
    let span = builder.span(element);
    let size = builder.components(element);
    let length = builder
        .components(base(builder, element)?)
        .checked_div(size)?;
    check_count(
        builder,
        element,
        u64::from(length) * in_element.len() as u64,
    )?;
    let mut found = Vec::new();
    for position in 0..length {
        let number = builder.number(Number::Signed(position.into()), Scalar::LiteralInt, span);
        let is_chosen = operator::binary(builder, BinaryOp::Equal, index, number, span);
        for inner in in_element {
            let condition = match inner.condition {
                Some(inner) => operator::binary(builder, BinaryOp::And, is_chosen, inner, span),
                None => is_chosen,
            };
            found.push(Destination {
                source: inner.source,
                component: position * size + inner.component,
                condition: Some(condition),
            });
        }
    }
    Some(found)
}

/// Each destination becomes an assignment in one chain of commas, which has a limit.
fn check_count(builder: &mut Builder, expr: ExprId, count: u64) -> Option<()> {
    if count > limits::OPERATOR_CHAIN.max as u64 {
        builder
            .report
            .stop(builder.span(expr), limits::OPERATOR_CHAIN);
        return None;
    }
    builder
        .types()
        .budget()
        .spend(count as usize * STEPS_PER_DESTINATION);
    Some(())
}
