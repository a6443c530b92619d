//! Finds the place that a store reaches through casts, as in `((int4)colour).yz = 1`.
//!
//! A cast maps each of its components to one of its operand. So the steps after the cast are taken again on the operand,
//! and only the components that they name are written.

use hlslc_hir::{Expr, ExprId, ExprKind, Scalar, Type, TypeId};

use super::Checker;
use super::access::scalar_or_vector;
use super::convert::kept_component;

impl Checker<'_> {
    /// The components that `expr` names in the place under its casts, with the scalar types that they have there.
    /// For `((int4)colour).yz` that is `colour.yz`. Casts that only drop components are steps of a place, and stay.
    pub(super) fn without_casts(&mut self, expr: ExprId) -> ExprId {
        match self.component_under_casts(expr) {
            Some((whole, index)) => self.component(whole, index),
            None => self.strip_casts(expr),
        }
    }

    /// If `expr` is one fixed component of a cast that changes values: what is cast, and the component's number there.
    fn component_under_casts(&self, mut expr: ExprId) -> Option<(ExprId, u32)> {
        if self.module.components(self.ty(expr)) != 1 {
            return None;
        }
        let (mut index, mut found) = (0u32, None);
        loop {
            let Expr { kind, ty, .. } = self.module[expr];
            (expr, index) = match kind {
                ExprKind::Swizzle {
                    base, components, ..
                } => (base, components[index as usize].into()),
                ExprKind::Field { base, field } => {
                    (base, self.first_component(base, field)? + index)
                }
                ExprKind::Index { base, index: at } => {
                    let size = self.module.components(ty);
                    let start = self
                        .integer_value(at)
                        .and_then(|at| u32::try_from(at).ok()?.checked_mul(size));
                    match start.filter(|&start| start < self.module.components(self.ty(base))) {
                        Some(start) => (base, start + index),
                        None => break,
                    }
                }
                ExprKind::Convert(base) => {
                    let index = match (self.numeric(base), ty.numeric()) {
                        _ if self.module.components(self.ty(base)) == 1 => 0,
                        (Some(source), Some(target)) => {
                            kept_component(source, target, index as u8).into()
                        }
                        _ => index,
                    };
                    if found.is_some() || self.changes_values(expr, base) {
                        found = Some((base, index));
                    }
                    (base, index)
                }
                _ => break,
            };
        }
        found.filter(|&(whole, _)| !self.has_objects(self.ty(whole)))
    }

    /// The place of the component of `whole` that has this number.
    fn component(&mut self, whole: ExprId, index: u32) -> ExprId {
        let span = self.span(whole);
        match self.module.ty(self.ty(whole)) {
            Type::Struct(id) => {
                let fields = &self.module[id].fields;
                let field = fields.partition_point(|field| field.first_component <= index) - 1;
                let rest = index - fields[field].first_component;
                let part = self.field(whole, field as u32, span);
                self.component(part, rest)
            }
            Type::Array { element, .. } => {
                let size = self.module.components(element);
                let at = self.number((index / size).into(), Scalar::Int, span);
                let part = self.index(whole, at, span);
                self.component(part, index % size)
            }
            Type::Numeric(numeric) if numeric.components() > 1 => self.swizzle(
                whole,
                [index as u8; 4],
                TypeId::scalar(numeric.scalar),
                span,
            ),
            _ => whole,
        }
    }

    fn first_component(&self, base: ExprId, field: u32) -> Option<u32> {
        let Type::Struct(id) = self.module.ty(self.ty(base)) else {
            return None;
        };
        Some(self.module[id].fields[field as usize].first_component)
    }

    /// [`Self::without_casts`] for several components, or for a computed index.
    fn strip_casts(&mut self, expr: ExprId) -> ExprId {
        let Expr { kind, ty, .. } = self.module[expr];
        let (ExprKind::Convert(base)
        | ExprKind::Field { base, .. }
        | ExprKind::Index { base, .. }
        | ExprKind::Swizzle { base, .. }) = kind
        else {
            return expr;
        };
        let inner = self.strip_casts(base);
        if inner == base && !matches!(kind, ExprKind::Convert(_)) {
            return expr;
        }
        let count = self.module.components(ty);
        if self.numeric(inner).is_some() && self.module.components(self.ty(inner)) == 1 {
            return inner;
        }
        let stored = self.scalars(self.ty(inner));
        if matches!(kind, ExprKind::Convert(_))
            && inner == base
            && stored.starts_with(&self.scalars(ty))
        {
            return expr;
        }
        if self.has_objects(self.ty(inner)) || stored.is_empty() {
            expr
        } else if stored.iter().all(|&scalar| scalar == stored[0]) {
            self.step_over(expr, inner, stored[0]).unwrap_or(expr)
        } else if matches!(kind, ExprKind::Convert(_)) && stored.len() == count as usize {
            inner
        } else {
            expr
        }
    }

    /// Takes the last step of `expr` from `inner`, which is the base of that step without its casts and is all of
    /// type `scalar`. There a struct or an array is seen as a plain run of components.
    fn step_over(&mut self, expr: ExprId, inner: ExprId, scalar: Scalar) -> Option<ExprId> {
        let Expr { kind, ty, span } = self.module[expr];
        let count = self.module.components(ty);
        let retyped = match (ty.numeric(), count) {
            (Some(_), _) => ty.with_scalar(scalar),
            (None, 1..=4) => scalar_or_vector(scalar, count as usize),
            (None, _) => self.module.intern(Type::Array {
                element: TypeId::scalar(scalar),
                length: count,
            }),
        };
        let first = match kind {
            ExprKind::Convert(_) => return Some(self.convert(inner, retyped)),
            ExprKind::Swizzle { components, .. } => {
                return Some(self.swizzle(inner, components, retyped, span));
            }
            ExprKind::Index { base, index } if count == 1 || self.numeric(base).is_some() => {
                return Some(self.index(inner, index, span));
            }
            ExprKind::Index { index, .. } => u32::try_from(self.integer_value(index)?)
                .ok()?
                .checked_mul(count)?,
            ExprKind::Field { base, field } => self.first_component(base, field)?,
            _ => return None,
        };
        match self.numeric(inner) {
            Some(whole) if count > 0 && first < whole.components() => {
                let components = [0, 1, 2, 3].map(|index| (first + index.min(count - 1)) as u8);
                Some(self.swizzle(
                    inner,
                    components,
                    scalar_or_vector(scalar, count as usize),
                    span,
                ))
            }
            None if count == 1 => {
                let index = self.number(first.into(), Scalar::Int, span);
                Some(self.index(inner, index, span))
            }
            _ => None,
        }
    }

    /// Whether `cast` gives any component of its `operand` another scalar type.
    pub(super) fn changes_values(&self, cast: ExprId, operand: ExprId) -> bool {
        self.scalars(self.ty(cast))
            .iter()
            .zip(self.scalars(self.ty(operand)))
            .any(|(&seen, stored)| seen != stored)
    }
}
