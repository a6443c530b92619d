//! What can be stored to.
//!
//! FXC stores to more than HIR's places: to a cast, an assignment, `++x` and a constructor such as `float2(a, b)`. Those
//! become a plain place, with copies before and after the operation that stores.

use hlslc_common::{Diag, Severity, Span};
use hlslc_hir::{ExprId, ExprKind, Modifiers, Run, Storage, Type, TypeId, VariableId};

use super::access::scalar_or_vector;
use super::{Checker, Declarator, INVALID, Model};
use crate::token::Token;

/// What an operation does with its place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Write,
    ReadWrite,
}

/// Why a place cannot be stored to.
pub(super) enum Fault {
    NotAPlace,
    Constant,
    Uniform,
    Unbounded,
}

/// What has to run around the operation whose places are being checked.
#[derive(Default)]
pub(super) struct Copies {
    before: Vec<ExprId>,
    /// Each place, and the value to give it.
    after: Vec<(ExprId, ExprId)>,
}

impl Checker<'_> {
    /// Takes `expr` as the place of a store, and reports it if it is none. [`Self::storing`] must follow.
    pub(super) fn writable(&mut self, expr: ExprId, usage: Use) -> ExprId {
        let place = self.without_casts(expr);
        if place == expr {
            return self.plain_place(place, usage);
        }
        self.check_casts(expr);
        self.through_cast(expr, place, usage)
    }

    /// From model 4 on, FXC refuses to store through a cast that changes values, unless an index follows it.
    fn check_casts(&mut self, mut expr: ExprId) {
        let span = self.span(expr);
        while self.options.model != Model::Direct3d9 {
            expr = match self.module[expr].kind {
                ExprKind::Convert(base) if self.changes_values(expr, base) => {
                    return self.note(
                        Severity::Error,
                        span,
                        Diag::InvalidTypeForUse,
                        "a cast that changes values cannot be stored to",
                    );
                }
                ExprKind::Convert(base)
                | ExprKind::Field { base, .. }
                | ExprKind::Swizzle { base, .. } => base,
                _ => return,
            };
        }
    }

    /// [`Self::writable`] for an expression that no cast changes.
    fn plain_place(&mut self, place: ExprId, usage: Use) -> ExprId {
        let root = self.root(place);
        match self.module[root].kind {
            ExprKind::Construct(parts) if self.function.is_some() => {
                self.stand_in(root, parts, usage == Use::ReadWrite || root != place);
            }
            ExprKind::Assign { target, .. }
            | ExprKind::Update {
                target,
                postfix: false,
                ..
            } if self.is_plain(target) => {
                let first = self.replace(root, target);
                self.copies.before.push(first);
            }
            _ => {}
        }
        let message = match self.mark_written(place) {
            Ok(()) => return place,
            Err(_) if place == INVALID => return INVALID,
            Err(Fault::NotAPlace) => "this is a value, not something that can be stored to",
            Err(Fault::Constant) => "this is constant, and cannot be stored to",
            Err(Fault::Unbounded) => "an array of resources with no length cannot be assigned",
            Err(Fault::Uniform) => {
                "a uniform cannot be stored to: declare it 'static', or compile with /Gec"
            }
        };
        self.error(self.span(place), Diag::NotAssignable, message)
    }

    /// Takes `expr` as the argument of an `out` or `inout` parameter. [`Self::storing`] must follow.
    pub(super) fn output(&mut self, expr: ExprId, usage: Use) -> ExprId {
        match self.module[expr].kind {
            // In every model, the outermost cast of an `out` argument converts the value on its way out.
            ExprKind::Convert(inner) if usage == Use::Write => {
                self.check_casts(inner);
                let place = self.without_casts(expr);
                self.through_cast(expr, place, usage)
            }
            _ => self.writable(expr, usage),
        }
    }

    /// Whether `part` of the uniform `id` may be stored to. FXC allows it for UAVs, and with `/Gec` for everything.
    fn may_store_to_uniform(&self, id: VariableId, part: ExprId) -> bool {
        !self.module[id].modifiers.contains(Modifiers::CONST)
            && (self.options.compatible() || self.is_writable_view(part))
    }

    /// The `place` under `cast`, or a temporary that stands for `cast` and is converted into it afterwards.
    fn through_cast(&mut self, cast: ExprId, place: ExprId, usage: Use) -> ExprId {
        // What is read has gone through every cast, even where those end in the type of the place.
        if self.same_type(self.ty(cast), self.ty(place)) && usage == Use::Write {
            return self.plain_place(place, usage);
        }
        let span = self.span(cast);
        if self.function.is_none() || (usage == Use::ReadWrite && !self.is_plain(place)) {
            return self.error(span, Diag::NotAssignable, "this cast cannot be stored to");
        }
        let temporary = if usage == Use::ReadWrite {
            self.saved(cast)
        } else {
            self.temporary(self.ty(cast), span)
        };
        let mut value = temporary;
        if let (Some(spread), 1) = (self.numeric(cast), self.module.components(self.ty(place))) {
            // Every component of `(float4)x` is `x`, so the last one stays.
            let last = spread.components() as u8 - 1;
            value = self.swizzle(temporary, [last; 4], TypeId::scalar(spread.scalar), span);
        }
        let value = self.convert(value, self.ty(place));
        self.copies.after.push((place, value));
        temporary
    }

    /// Adds a node among whose operands may be places.
    #[inline]
    pub(super) fn storing(
        &mut self,
        kind: ExprKind,
        ty: TypeId,
        span: Span,
        operands: &[ExprId],
    ) -> ExprId {
        let node = if operands.contains(&INVALID) {
            INVALID
        } else {
            self.node(kind, ty, span, operands)
        };
        if self.copies.before.is_empty() && self.copies.after.is_empty() {
            node
        } else {
            self.with_copies(node)
        }
    }

    #[cold]
    fn with_copies(&mut self, node: ExprId) -> ExprId {
        let (
            Copies {
                before: mut steps,
                after,
            },
            span,
        ) = (std::mem::take(&mut self.copies), self.span(node));
        if node == INVALID {
            return node;
        }
        let mut result = None;
        if after.is_empty() || self.ty(node) == TypeId::VOID {
            steps.push(node);
        } else {
            let kept = self.temporary(self.ty(node), span);
            steps.push(self.assign(kept, node, span));
            result = Some(kept);
        }
        steps.extend(
            after
                .into_iter()
                .map(|(place, value)| self.assign(place, value, span)),
        );
        steps.extend(result);
        self.sequence(&steps, span)
    }

    /// Evaluates `steps` in order, and yields the last.
    pub(super) fn sequence(&mut self, steps: &[ExprId], span: Span) -> ExprId {
        let join = |first, second| {
            self.node(
                ExprKind::Comma(first, second),
                self.ty(second),
                span,
                &[first, second],
            )
        };
        steps.iter().copied().reduce(join).unwrap_or(INVALID)
    }

    /// A new variable of the current function.
    pub(super) fn temporary(&mut self, ty: TypeId, span: Span) -> ExprId {
        let declarator = Declarator::new(Token { span, ..Token::END }, ty, Modifiers::empty());
        let id = self.new_variable("$temporary".into(), Storage::Local, declarator);
        self.module[id].written = true;
        self.temporaries.push(id);
        self.leaf(ExprKind::Variable(id), ty, span)
    }

    /// A temporary that is given `value` before the operation.
    fn saved(&mut self, value: ExprId) -> ExprId {
        let (ty, span) = (self.ty(value), self.span(value));
        let target = self.temporary(ty, span);
        let store = self.node(
            ExprKind::Assign { target, value },
            ty,
            span,
            &[target, value],
        );
        self.copies.before.push(store);
        target
    }

    /// Makes the node `old` compute what `new` does, and gives a node that computes what it did.
    fn replace(&mut self, old: ExprId, new: ExprId) -> ExprId {
        let (node, kind) = (self.module[old], self.module[new].kind);
        let moved = self.node(node.kind, node.ty, node.span, &[old]);
        self.module[old].kind = kind;
        moved
    }

    /// Puts a temporary in the place of a constructor, and hands its components to the parts afterwards.
    fn stand_in(&mut self, constructor: ExprId, parts: Run<ExprId>, is_read: bool) {
        let (parts, span) = (self.module[parts].to_vec(), self.span(constructor));
        let Some(whole) = self.numeric(constructor) else {
            return;
        };
        let can_split = |&part: &ExprId| {
            self.numeric(part)
                .is_some_and(|part| part.components() <= 4)
                && (!is_read || self.is_plain(part))
        };
        if !parts.iter().all(can_split) {
            return;
        }
        let temporary = self.temporary(whole.id(), span);
        let value = self.replace(constructor, temporary);
        if is_read {
            let store = self.node(
                ExprKind::Assign {
                    target: temporary,
                    value,
                },
                whole.id(),
                span,
                &[value],
            );
            self.copies.before.push(store);
        }
        let mut first = 0;
        for part in parts {
            let count = self.module.components(self.ty(part)) as u8;
            let components = [0, 1, 2, 3].map(|index| first + index.min(count - 1));
            let value = self.swizzle(
                temporary,
                components,
                scalar_or_vector(whole.scalar, count.into()),
                span,
            );
            self.copies.after.push((part, value));
            first += count;
        }
    }

    /// Whether `expr` only reads variables and computes, so that it can run twice.
    pub(super) fn is_plain(&self, expr: ExprId) -> bool {
        use ExprKind::*;
        match self.module[expr].kind {
            Constant(_) | Variable(_) => true,
            Field { base, .. } | Swizzle { base, .. } | Convert(base) | Unary(_, base) => {
                self.is_plain(base)
            }
            Index {
                base: left,
                index: right,
            }
            | Binary(_, left, right) => self.is_plain(left) && self.is_plain(right),
            _ => false,
        }
    }

    fn is_writable_view(&self, expr: ExprId) -> bool {
        let is_const = matches!(self.module[self.root(expr)].kind,
            ExprKind::Variable(id) if self.module[id].modifiers.contains(Modifiers::CONST));
        !is_const && self.is_uav(self.ty(expr))
    }

    pub(super) fn mark_written(&mut self, place: ExprId) -> Result<(), Fault> {
        let mut expr = place;
        loop {
            expr = match self.module[expr].kind {
                ExprKind::Variable(id) => {
                    if self.module[id].modifiers.contains(Modifiers::CONST) {
                        return Err(Fault::Constant);
                    }
                    if self.module[id].storage == Storage::Uniform
                        && !self.may_store_to_uniform(id, place)
                    {
                        return Err(Fault::Uniform);
                    }
                    if let Type::Array { length: 0, .. } = self.module.ty(self.module[id].ty) {
                        return Err(Fault::Unbounded);
                    }
                    self.module[id].written = true;
                    return Ok(());
                }
                ExprKind::Element { view, .. } => {
                    return self
                        .is_writable_view(view)
                        .then_some(())
                        .ok_or(Fault::Constant);
                }
                ExprKind::Swizzle {
                    components, count, ..
                } if (1..usize::from(count))
                    .any(|index| components[..index].contains(&components[index])) =>
                {
                    return Err(Fault::Constant);
                }
                ExprKind::Index { base, .. }
                    if matches!(self.module.ty(self.ty(base)), Type::Object(_)) =>
                {
                    return Err(Fault::Constant);
                }
                ExprKind::Field { base, .. }
                | ExprKind::Index { base, .. }
                | ExprKind::Swizzle { base, .. } => base,
                ExprKind::Convert(base)
                    if self
                        .scalars(self.ty(base))
                        .starts_with(&self.scalars(self.ty(expr))) =>
                {
                    base
                }
                ExprKind::Constant(_) => return Err(Fault::Constant),
                _ => return Err(Fault::NotAPlace),
            };
        }
    }
}
