//! `Load<T>` and `Store<T>` of a raw buffer, which move a value of any type that holds only numbers.

use hlslc_common::reflection::Shape;
use hlslc_common::{Diag, HlslVersion, Span};
use hlslc_hir::{Access, ExprId, ExprKind, MatrixOrder, Method, Object, Type, TypeId, View};

use super::method::{Bound, finish};
use super::{Call, Parameter, no_matching_overload};
use crate::check::expr::convert;
use crate::check::types::concrete;
use crate::check::{Builder, INVALID};

/// Which way a method moves its value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RawAccess {
    Load,
    Store,
}

impl RawAccess {
    /// What `object.name` does, if it is a method that takes a type.
    pub fn of(builder: &Builder, object: ExprId, name: &str) -> Option<Self> {
        let Type::Object(Object::View(View {
            shape: Shape::Raw,
            access,
            ..
        })) = builder.module.ty(builder.ty(object))
        else {
            return None;
        };
        match name {
            _ if !builder.options.dialect.at_least(HlslVersion::V2018) => None,
            "Load" => Some(Self::Load),
            "Store" if access != Access::Read => Some(Self::Store),
            _ => None,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Load => "Load",
            Self::Store => "Store",
        }
    }
}

/// The type that `Store` moves where the source names none: that of its value.
pub fn deduced_type(builder: &Builder, value: ExprId) -> TypeId {
    let ty = concrete(builder.ty(value));
    // Only a declaration says how its matrix lies. Any other has the default order.
    let is_declared = matches!(
        builder.kind(value),
        ExprKind::Variable(_) | ExprKind::Field { .. } | ExprKind::Index { .. }
    );
    let majority = builder.options.majority().filter(|_| !is_declared);
    majority.and_then(|it| it.apply(ty)).unwrap_or(ty)
}

/// `object.Load<ty>(arguments)` or `object.Store<ty>(arguments)`
pub fn raw_access(
    builder: &mut Builder,
    object: ExprId,
    access: RawAccess,
    ty: TypeId,
    arguments: &mut [ExprId],
    span: Span,
) -> ExprId {
    if ty == TypeId::ERROR || arguments.contains(&INVALID) {
        return INVALID;
    }
    if ty == TypeId::VOID || builder.types().has_objects(ty) {
        let name = builder.types().name(ty);
        let message = format!("a raw buffer holds only numbers, and so no '{name}'");
        return builder.invalid(span, Diag::NonNumericType, message);
    }
    let mut call = Call::new(builder, arguments, span);
    match bind(&mut call, access, ty) {
        Some(bound) => finish(call, object, bound),
        None => no_matching_overload(builder, access.name(), arguments, span),
    }
}

fn bind(call: &mut Call, access: RawAccess, ty: TypeId) -> Option<Bound> {
    let mut order = matrix_order(call.builder);
    if access == RawAccess::Load {
        if loads_by_rows(call.builder, ty) {
            order = MatrixOrder::Rows;
        }
        let fits = call.bind(0, &[Parameter::UINT, Parameter::OutUint], 1);
        return fits.then_some(Bound {
            method: Method::LoadValue(order),
            result: ty,
            has_status: call.arguments.len() > 1,
        });
    }
    let [address, value] = call.arguments else {
        return None;
    };
    let builder = &mut *call.builder;
    let converts = builder.types().conversion(builder.ty(*value), ty);
    if !converts.is_implicit() {
        return None;
    }
    Call::new(builder, std::slice::from_mut(address), call.span)
        .bind_all(&[Parameter::UINT], TypeId::VOID)?;
    *value = convert::implicit(builder, *value, ty);
    // A conversion takes no notice of the order of a matrix, but the store does.
    if builder.ty(*value) != ty && *value != INVALID {
        *value = builder.node(ExprKind::Convert(*value), ty, call.span, &[*value]);
    }
    Some(Bound::giving_nothing(Method::StoreValue(order)))
}

/// For SPIR-V, DXC gives every matrix in a raw buffer one order, whatever its type says.
fn matrix_order(builder: &Builder) -> MatrixOrder {
    match builder.options {
        options if !options.is_for_spirv => MatrixOrder::Declared,
        options if options.has_row_major_raw_buffers() => MatrixOrder::Rows,
        _ => MatrixOrder::Columns,
    }
}

/// For DXIL, DXC's `Load` reads a matrix that is in no struct row by row, whatever its type says. That
/// holds for structured buffers too, though not for their `operator[]`.
pub(super) fn loads_by_rows(builder: &Builder, ty: TypeId) -> bool {
    builder.options.dialect.is_dxc()
        && !builder.options.is_for_spirv
        && matches!(builder.module.ty(ty), Type::Numeric(it) if it.is_matrix())
}
