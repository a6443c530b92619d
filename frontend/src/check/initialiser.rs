//! The initial values of variables, parameters and annotations.

use hlslc_common::{Diag, Span};
use hlslc_hir::{ExprId, ExprKind, Modifiers, StateBlockId, Storage, Type, TypeId};

use super::{Checker, INVALID};

pub enum Initialiser {
    None,
    Expr(ExprId),
    /// Nested lists are flattened.
    List(Vec<ExprId>),
    /// One block for each object. `listed` says that braces enclose the blocks.
    States {
        blocks: Vec<StateBlockId>,
        listed: bool,
    },
}

impl Checker<'_> {
    /// The final type of a declaration, and its value.
    pub(super) fn initial_value(
        &mut self,
        mut ty: TypeId,
        implicit_length: bool,
        initialiser: Initialiser,
        span: Span,
    ) -> (TypeId, Option<ExprId>) {
        let (mut items, is_list) = match initialiser {
            Initialiser::Expr(value) if !implicit_length => {
                if matches!(self.initialising, Some(Storage::Local | Storage::Static)) {
                    self.check_stored_sign(value, ty);
                }
                let value = self.coerce(value, ty);
                return (ty, Some(self.as_constant(value)));
            }
            Initialiser::Expr(value)
                if self.has_descriptor_array(self.ty(value)) && self.is_descriptor(ty) =>
            {
                let Type::Array { length, .. } = self.module.ty(self.ty(value)) else {
                    return (TypeId::ERROR, Some(self.list_mismatch(ty, span)));
                };
                let ty = self.array_type(ty, length, span);
                return (ty, Some(self.coerce(value, ty)));
            }
            Initialiser::None => (Vec::new(), false),
            Initialiser::Expr(value) => (vec![value], false),
            Initialiser::List(items) => (items, true),
            Initialiser::States { blocks, listed } => {
                if implicit_length {
                    ty = self.implied_array(ty, Some(blocks.len() as u64), span);
                }
                return (ty, self.states_value(ty, &blocks, listed, span));
            }
        };
        if ty == TypeId::ERROR || items.contains(&INVALID) {
            return (
                if implicit_length { TypeId::ERROR } else { ty },
                Some(INVALID),
            );
        }
        if implicit_length {
            ty = self.implied_array(
                ty,
                (!items.is_empty()).then(|| self.total_components(&items)),
                span,
            );
        }
        let value = match items[..] {
            _ if ty == TypeId::ERROR => Some(INVALID),
            [] => None,
            [value] if !is_list => Some(self.coerce(value, ty)),
            _ => self.list_value(&mut items, ty, span),
        };
        (ty, value)
    }

    fn list_value(&mut self, items: &mut [ExprId], ty: TypeId, span: Span) -> Option<ExprId> {
        let element = self.module.innermost(ty).0;
        if let Type::Interface(_) = self.module.ty(element) {
            for item in items.iter_mut() {
                if let Type::Struct(_) = self.module.ty(self.ty(*item)) {
                    *item = self.coerce(*item, element);
                }
            }
        }
        if self.total_components(items) != self.module.components(ty).into()
            || self.has_descriptor_array(ty)
        {
            return Some(self.list_mismatch(ty, span));
        }
        if self.has_objects(ty)
            && matches!(self.initialising, Some(Storage::Local | Storage::Static))
        {
            self.leave_objects_unset(items, ty);
        }
        // For a uniform FXC drops a list that has numbers for objects, or objects for numbers.
        let may_drop = self.function.is_none() && items.iter().all(|&item| self.is_literal(item));
        self.list(items, ty, span)
            .or_else(|| (!may_drop).then(|| self.list_mismatch(ty, span)))
    }

    /// Takes a constant in the place of an object, as in `Material m = { 0, 1.0 };`, for no object.
    fn leave_objects_unset(&mut self, items: &mut [ExprId], ty: TypeId) {
        let targets = self.component_types(&[ty]);
        let mut first = 0;
        for item in items {
            let count = self.module.components(self.ty(*item)) as usize;
            if self.integer_value(*item).is_some()
                && matches!(self.module.ty(targets[first]), Type::Object(_))
            {
                *item = self.leaf(ExprKind::Null, targets[first], self.span(*item));
            }
            first += count;
        }
    }

    #[cold]
    fn list_mismatch(&mut self, ty: TypeId, span: Span) -> ExprId {
        self.error(
            span,
            Diag::InvalidConversion,
            format!(
                "the initialiser does not have the components of '{}'",
                self.type_name(ty)
            ),
        )
    }

    fn implied_array(&mut self, element: TypeId, components: Option<u64>, span: Span) -> TypeId {
        let size = u64::from(self.module.components(element));
        let (code, message) = match components {
            _ if size == 0 || components == Some(0) => (
                Diag::ArrayLengthOutOfRange,
                "an array needs at least one element",
            ),
            None => (
                Diag::UnsizedArray,
                "an array needs either a length or an initial value",
            ),
            Some(given) if given % size != 0 => (
                Diag::PartialElement,
                "the initialiser does not fill a whole number of elements",
            ),
            Some(given) => {
                return self.array_type(
                    element,
                    (given / size).try_into().unwrap_or(u32::MAX),
                    span,
                );
            }
        };
        self.error(span, code, message);
        TypeId::ERROR
    }

    /// FXC reads states on any variable, and keeps them only on global objects.
    fn states_value(
        &mut self,
        ty: TypeId,
        blocks: &[StateBlockId],
        listed: bool,
        span: Span,
    ) -> Option<ExprId> {
        let element = self.module.innermost(ty).0;
        let is_range = self.has_descriptor_array(ty);
        let wanted = if is_range || (ty == element && !listed) {
            1
        } else {
            self.module.components(ty) as usize
        };
        if wanted != blocks.len() && ty != TypeId::ERROR {
            return Some(self.list_mismatch(ty, span));
        }
        if is_range
            || self.function.is_some()
            || !matches!(self.module.ty(element), Type::Object(_))
        {
            return None;
        }
        let states: Vec<ExprId> = blocks
            .iter()
            .map(|&block| self.leaf(ExprKind::States(block), element, span))
            .collect();
        if ty == element {
            return Some(states[0]);
        }
        let operands = self.operands(&states);
        Some(self.node(ExprKind::Construct(operands), ty, span, &states))
    }

    /// A `const` array or struct as its value.
    fn as_constant(&mut self, expr: ExprId) -> ExprId {
        match (self.module[expr].kind, self.constant_run(expr)) {
            (ExprKind::Variable(_), Some(run)) => {
                self.leaf(ExprKind::Constant(run), self.ty(expr), self.span(expr))
            }
            (ExprKind::Variable(id), None)
                if self.module[id]
                    .modifiers
                    .contains(Modifiers::STATIC | Modifiers::CONST) =>
            {
                self.module[id]
                    .initialiser
                    .filter(|&value| self.module.string(value).is_some())
                    .unwrap_or(expr)
            }
            _ => expr,
        }
    }

    /// Whether the value needs no shader to compute it.
    pub(super) fn is_literal(&self, expr: ExprId) -> bool {
        use ExprKind::*;
        match self.module[expr].kind {
            Constant(_)
            | String(_)
            | Null
            | Compile(_)
            | Asm(_)
            | States(_)
            | EffectCall { .. }
            | Invalid => true,
            Construct(parts) => self.module[parts].iter().all(|&part| self.is_literal(part)),
            Convert(operand) => self.is_literal(operand),
            _ => false,
        }
    }
}
