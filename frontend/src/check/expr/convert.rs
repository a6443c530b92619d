//! The expressions that change a type: implicit conversions, casts, constructors and lists.

use hlslc_common::{Diag, Dialect, Span};
use hlslc_hir::{ExprId, ExprKind, Numeric, Object, Scalar, Type, TypeId};

use super::choice;
use crate::check::constants::{Component, Components};
use crate::check::types::{Conversion, concrete, kept_component, numbers};
use crate::check::{Builder, INVALID, Model, addresses, heaps};

/// Converts implicitly, with FXC's warnings and errors.
#[inline]
pub fn implicit(builder: &mut Builder, expr: ExprId, to: TypeId) -> ExprId {
    if builder.ty(expr) == to {
        expr
    } else {
        implicit_to_other_type(builder, expr, to)
    }
}

fn implicit_to_other_type(builder: &mut Builder, expr: ExprId, to: TypeId) -> ExprId {
    let from = builder.ty(expr);
    let span = builder.span(expr);
    match builder.types().conversion(from, to) {
        Conversion::Implicit => {}
        Conversion::Truncating => warn_of_truncation(builder, from, to, span),
        Conversion::CastOnly | Conversion::Impossible => return refuse(builder, from, to, span),
    }
    if !builder.options.dialect.is_dxc() || !builder.is_constant(expr) {
        warn_of_precision(builder, from, to, span);
    }
    unchecked(builder, expr, to)
}

/// `(to) expr`
pub fn cast(builder: &mut Builder, expr: ExprId, to: TypeId, span: Span) -> ExprId {
    let from = builder.ty(expr);
    match builder.types().conversion(from, to) {
        Conversion::Impossible if to == TypeId::VOID && builder.is_dxc() => {
            let nothing = builder.constant(to, &[], span);
            builder.then(expr, nothing, span)
        }
        Conversion::Impossible => refuse(builder, from, to, span),
        _ => unchecked(builder, expr, to),
    }
}

/// Converts where that is known to be possible, and gives no warning.
pub fn unchecked(builder: &mut Builder, expr: ExprId, to: TypeId) -> ExprId {
    let from = builder.ty(expr);
    if from == TypeId::ERROR || to == TypeId::ERROR {
        return INVALID;
    }
    if builder.types().same(from, to) {
        return expr;
    }
    if from.numeric().is_none()
        && let Type::Object(Object::Descriptor(heap)) = builder.module.ty(from)
    {
        return heaps::convert(builder, expr, heap, to);
    }
    if let Some(retyped) = choice::retyped(builder, expr, to) {
        return unchecked(builder, retyped, to);
    }
    if from.numeric().is_none() && builder.module.patch_points(to).is_none() {
        let points = patch_as_array(builder, expr);
        if points != expr {
            return unchecked(builder, points, to);
        }
    }
    let span = builder.span(expr);
    if to
        .numeric()
        .is_some_and(|to| to.rows > 1 && to.columns == 1)
    {
        check_column(builder, from, to, span);
    }
    match (builder.kind(expr), builder.module.ty(to)) {
        // A literal has the bits of its concrete type already. In DXC's dialect its value is wider.
        (kind @ ExprKind::Constant(_), _)
            if concrete(from) == to && !builder.options.dialect.is_dxc() =>
        {
            return builder.leaf(kind, to, span);
        }
        // These have no type of their own, and take whichever is asked for.
        (
            kind @ (ExprKind::States(_)
            | ExprKind::Compile(_)
            | ExprKind::Asm(_)
            | ExprKind::Null
            | ExprKind::EffectCall { .. }),
            Type::Object(_),
        ) => return builder.node(kind, to, span, &[expr]),
        (_, Type::Numeric(_) | Type::Array { .. } | Type::Struct(_)) => {
            if let Some(folded) = fold_conversion(builder, expr, to) {
                return folded;
            }
        }
        _ => {}
    }
    builder.node(ExprKind::Convert(expr), to, span, &[expr])
}

/// The control points of a patch, as an array. Any other expression stays as it is.
pub fn patch_as_array(builder: &mut Builder, expr: ExprId) -> ExprId {
    let Some((element, length)) = builder.module.patch_points(builder.ty(expr)) else {
        return expr;
    };
    let ty = builder.module.intern(Type::Array { element, length });
    let operands = builder.operands(&[expr]);
    builder.node(
        ExprKind::Construct(operands),
        ty,
        builder.span(expr),
        &[expr],
    )
}

/// Only a matrix can be truncated to a matrix of one column.
fn check_column(builder: &mut Builder, from: TypeId, to: TypeId, span: Span) {
    let truncates = builder.module.components(from) > builder.module.components(to);
    if truncates && !builder.is_dxc() && !from.numeric().is_some_and(Numeric::is_matrix) {
        let message = format!(
            "'{}' cannot be truncated to the column '{}'",
            builder.types().name(from),
            builder.types().name(to)
        );
        builder.defer_error(span, Diag::InvalidConversion, message);
    }
}

fn fold_conversion(builder: &mut Builder, expr: ExprId, to: TypeId) -> Option<ExprId> {
    let constant = builder.constant_run(expr)?;
    let span = builder.span(expr);
    let count = builder.module.components(to) as usize;
    if let (Some(source), Some(target)) = (builder.numeric(expr), to.numeric())
        && source.scalar.is_float()
        && constant.len() <= count
    {
        super::suspect::check_range(builder, expr, target.scalar);
    }
    let sources: Components = match (builder.ty(expr).numeric(), to.numeric()) {
        (Some(source), _) if constant.len() == 1 => {
            Components::from_elem(Component::of(constant, 0, source.scalar), count)
        }
        (Some(source), Some(target)) => (0..count as u8)
            .map(|index| kept_component(source, target, index))
            .map(|kept| Component::of(constant, kept.into(), source.scalar))
            .collect(),
        _ => return fold_list(builder, &[expr], to, span),
    };
    Some(builder.converted_constant(to, &sources, span))
}

/// `float3(a, b)`
pub fn construct(builder: &mut Builder, ty: TypeId, parts: &mut [ExprId], span: Span) -> ExprId {
    if ty == TypeId::ERROR || parts.contains(&INVALID) {
        return INVALID;
    }
    // In DXC, any other type before one value is a cast.
    if let [part] = *parts
        && builder.is_dxc()
        && (ty.numeric().is_none() || ty.enumeration().is_some())
    {
        return cast(builder, part, ty, span);
    }
    let Some(target) = ty.numeric() else {
        if builder.module.buffer_pointer(ty).is_some() {
            return addresses::pointer_from(builder, ty, parts, span);
        }
        let name = builder.types().name(ty);
        let message = format!("'{name}' has no constructor: only numeric types do");
        return builder.invalid(span, Diag::NonNumericType, message);
    };
    for &part in &*parts {
        let from = builder.ty(part);
        if from == TypeId::VOID || builder.types().has_objects(from) {
            let to = TypeId::scalar(target.scalar);
            return refuse(builder, from, to, builder.span(part));
        }
    }
    let given = total_components(builder, parts);
    let wanted = target.components();
    if given != wanted.into() {
        let name = builder.types().name(ty);
        let message = format!("'{name}' has {wanted} components, but is given {given}");
        return builder.invalid(span, Diag::ConstructorArgumentCount, message);
    }
    concatenate(builder, parts, ty, span)
}

/// The value of an initialiser list that has as many components as `ty`, or `None` if those do not
/// convert.
pub fn list(builder: &mut Builder, items: &mut [ExprId], ty: TypeId, span: Span) -> Option<ExprId> {
    if builder.types().has_objects(ty) {
        heaps::convert_items(builder, items, ty);
    }
    let types = builder.types();
    let item_types = || items.iter().map(|&item| builder.ty(item));
    if item_types().any(|ty| ty == TypeId::VOID) {
        return None;
    }
    if types.has_objects(ty) || item_types().any(|ty| types.has_objects(ty)) {
        let sources = types.component_types(item_types());
        if !types.components_convert(&sources, &types.component_types([ty])) {
            return None;
        }
    }
    Some(concatenate(builder, items, ty, span))
}

#[inline]
pub fn total_components(builder: &Builder, items: &[ExprId]) -> u64 {
    let counts = items.iter().map(|&item| builder.components(item));
    counts.map(u64::from).sum()
}

/// The value of type `ty` that holds the components of `parts` in order.
fn concatenate(builder: &mut Builder, parts: &mut [ExprId], ty: TypeId, span: Span) -> ExprId {
    if let Some(folded) = fold_list(builder, parts, ty, span) {
        return folded;
    }
    // HIR wants the parts of a numeric value in its scalar type.
    if let Some(target) = ty.numeric() {
        for part in parts.iter_mut() {
            let to = match builder.numeric(*part) {
                Some(from) => from.id().with_scalar(target.scalar),
                None => builder.module.intern(Type::Array {
                    element: TypeId::scalar(target.scalar),
                    length: builder.components(*part),
                }),
            };
            *part = unchecked(builder, *part, to);
        }
    }
    let operands = builder.operands(parts);
    builder.node(ExprKind::Construct(operands), ty, span, parts)
}

/// The constant of type `ty` that holds the first components of `parts`, if all are constants.
fn fold_list(builder: &mut Builder, parts: &[ExprId], ty: TypeId, span: Span) -> Option<ExprId> {
    if !parts.iter().all(|&part| builder.is_constant(part)) || builder.types().has_objects(ty) {
        return None;
    }
    let mut sources = Components::new();
    for &part in parts {
        let constant = builder.constant_run(part)?;
        let component = |(index, scalar)| Component::of(constant, index, scalar);
        match builder.ty(part).numeric() {
            Some(numeric) => {
                let scalars = std::iter::repeat_n(numeric.scalar, constant.len());
                sources.extend(scalars.enumerate().map(component));
            }
            None => {
                let scalars = builder.types().scalars(builder.ty(part));
                sources.extend(scalars.into_iter().enumerate().map(component));
            }
        }
    }
    sources.truncate(builder.module.components(ty) as usize);
    Some(builder.converted_constant(ty, &sources, span))
}

/// The bits of precision by which FXC ranks a type.
fn precision(scalar: Scalar) -> u8 {
    match scalar {
        Scalar::Bool => 1,
        Scalar::Min10Float => 10,
        Scalar::Min12Int => 12,
        Scalar::Min16Float | Scalar::Min16Int | Scalar::Min16Uint => 16,
        Scalar::Half => 24,
        Scalar::Double => 64,
        _ => 32,
    }
}

/// FXC warns only of what leaves a `double`, or goes into a type of minimum precision. DXC warns of
/// every narrower type.
#[inline]
fn loses_precision(dialect: Dialect, from: Scalar, to: Scalar) -> bool {
    if dialect.is_dxc() {
        return numbers::rank(to) < numbers::rank(from);
    }
    (from == Scalar::Double || to.is_minimum_precision()) && precision(to) < precision(from)
}

#[inline]
pub fn warn_of_precision(builder: &mut Builder, from: TypeId, to: TypeId, span: Span) {
    if let (Some(source), Some(target)) = (from.numeric(), to.numeric())
        && loses_precision(builder.options.dialect, source.scalar, target.scalar)
        && target.scalar != Scalar::Bool
        && !source.scalar.is_literal()
    {
        let message = format!(
            "the conversion from '{}' to '{}' may lose precision",
            builder.types().name(from),
            builder.types().name(to)
        );
        builder.report.warning(span, Diag::PrecisionLoss, message);
    }
}

/// Direct3D 9 holds integers in floats, so a negative constant that is stored to a `uint` cannot
/// wrap round.
#[inline]
pub fn check_stored_sign(builder: &mut Builder, value: ExprId, to: TypeId) {
    if builder.options.model == Model::Direct3d9
        && to.numeric().is_some_and(|to| to.scalar.is_unsigned())
        && let Some(values) = builder.values(value)
        && values.iter().any(|value| value.is_negative())
    {
        let message = "before shader model 4 a 'uint' cannot be negative";
        builder.defer_error(builder.span(value), Diag::UnsignedNotInProfile, message);
    }
}

#[cold]
fn warn_of_truncation(builder: &mut Builder, from: TypeId, to: TypeId, span: Span) {
    let message = format!(
        "'{}' is implicitly truncated to '{}'",
        builder.types().name(from),
        builder.types().name(to)
    );
    builder
        .report
        .warning(span, Diag::ImplicitTruncation, message);
}

/// Reports that `from` does not convert to `to`.
#[cold]
pub fn refuse(builder: &mut Builder, from: TypeId, to: TypeId, span: Span) -> ExprId {
    let types = builder.types();
    let mut message = format!(
        "cannot convert from '{}' to '{}'",
        types.name(from),
        types.name(to)
    );
    if types.conversion(from, to) == Conversion::CastOnly {
        message.push_str(" without a cast");
    }
    builder.invalid(span, Diag::InvalidConversion, message)
}
