//! Evaluates expressions. Operands are evaluated from left to right, but for those of an
//! assignment in DXC's dialect.

use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::Shape;
use hlslc_common::{Diag, Span};
use hlslc_hir::{BinaryOp, Expr, ExprId, ExprKind, Method, Run, Scalar, TypeId};
use hlslc_vsir::Value;
use smallvec::SmallVec;

use super::Lowerer;
use crate::footprint::Call;
use crate::place::Place;
use crate::types::{Scalars, scalar_of};
use crate::{Lanes, Result};

/// An operator, and what stands on its right.
#[derive(Clone, Copy)]
struct Operation {
    op: BinaryOp,
    operand: ExprId,
    span: Span,
}

/// Which value of its target an update gives.
#[derive(Clone, Copy)]
enum Yields {
    Old,
    New,
}

impl Lowerer<'_> {
    pub(super) fn value(&mut self, id: ExprId) -> Result<Lanes> {
        let module = self.module;
        let expr = &module[id];
        let span = expr.span;
        self.code.spend(1)?;
        if !self.cx.rules.has_doubles() && scalar_of(expr.ty) == Scalar::Double {
            return self.cx.lacks(span, Diag::DoublesNotInProfile, "doubles");
        }
        match expr.kind {
            ExprKind::Constant(bits) => {
                let mut lanes = Lanes::with_capacity(self.code.spend_on(expr.ty)?);
                self.code.push_constant(expr.ty, &module[bits], &mut lanes);
                Ok(lanes)
            }
            ExprKind::Variable(_)
            | ExprKind::Field { .. }
            | ExprKind::Index { .. }
            | ExprKind::Swizzle { .. }
            | ExprKind::Element { .. } => self.read(id),
            ExprKind::Convert(operand) => self.cast(expr, operand),
            ExprKind::Construct(operands) => self.construct(expr, operands),
            ExprKind::Unary(op, operand) => {
                let lanes = self.value(operand)?;
                self.code.span = span;
                Ok(self.code.unary(op, scalar_of(expr.ty), &lanes))
            }
            ExprKind::Binary(..) => self.binary_chain(id),
            ExprKind::Select {
                condition,
                accept,
                reject,
            } => self.select(condition, accept, reject, span),
            ExprKind::Conditional {
                condition,
                accept,
                reject,
            } => self.conditional(condition, [accept, reject], expr),
            ExprKind::Assign { target, value } => self.assign(target, value, span),
            ExprKind::Update {
                op,
                target,
                value: operand,
                postfix,
            } => {
                let yields = if postfix { Yields::Old } else { Yields::New };
                self.update(target, Operation { op, operand, span }, yields)
            }
            ExprKind::Comma(first, second) => {
                self.value(first)?;
                self.value(second)
            }
            ExprKind::Call {
                function,
                this,
                arguments,
            } => {
                let call = Call {
                    function,
                    this,
                    arguments: &module[arguments],
                };
                self.call(call, span)
            }
            ExprKind::Intrinsic(intrinsic, arguments) => {
                self.intrinsic(intrinsic, &module[arguments], expr)
            }
            ExprKind::Method {
                method: Method::LoadValue(order) | Method::StoreValue(order),
                object,
                arguments,
                status,
            } if matches!(module.ty(module[object].ty), hlslc_hir::Type::Object(hlslc_hir::Object::View(view)) if view.shape == Shape::Raw) => {
                self.raw_access(expr, order, object, &module[arguments], status)
            }
            ExprKind::Method {
                method,
                object,
                arguments,
                status,
            } => self.method(method, object, &module[arguments], status, span),
            // These mean something only to an effect.
            ExprKind::String(_)
            | ExprKind::Null
            | ExprKind::States(_)
            | ExprKind::Compile(_)
            | ExprKind::Asm(_) => self.code.undefined(expr.ty),
            ExprKind::EffectCall { .. } | ExprKind::Unresolved(_) | ExprKind::Invalid => {
                let message = "a shader cannot evaluate this";
                self.cx.fail(span, Diag::Undeclared, message)
            }
        }
    }

    /// The first lane of an expression.
    pub(super) fn scalar(&mut self, id: ExprId) -> Result<Value> {
        Ok(self.value(id)?[0])
    }

    #[inline(never)]
    fn read(&mut self, id: ExprId) -> Result<Lanes> {
        let place = self.place(id)?;
        self.load_as(&place, self.module[id].ty)
    }

    #[inline(never)]
    fn cast(&mut self, cast: &Expr, operand: ExprId) -> Result<Lanes> {
        if self.cx.types.is_interface(cast.ty) {
            let message = "an interface gets its instance where it is declared or passed";
            return self.cx.fail(cast.span, Diag::InvalidObjectUse, message);
        }
        let lanes = self.value(operand)?;
        self.code.span = cast.span;
        self.code.convert(lanes, self.module[operand].ty, cast.ty)
    }

    #[inline(never)]
    fn construct(&mut self, expr: &Expr, operands: Run<ExprId>) -> Result<Lanes> {
        let operands = &self.module[operands];
        let mut lanes = Lanes::new();
        for &operand in operands {
            lanes.extend_from_slice(&self.value(operand)?);
        }
        // The checker has converted the operands of a numeric constructor already.
        if expr.ty.numeric().is_some() {
            return Ok(lanes);
        }
        let mut scalars = Scalars::new();
        for &operand in operands {
            let ty = self.module[operand].ty;
            self.cx.types.push_scalars(ty, &mut scalars);
        }
        self.code.span = expr.span;
        self.code.fill_from(&lanes, &scalars, expr.ty)
    }

    /// A chain such as `a + b + c` can be far longer than expressions may nest, so a loop walks
    /// down its left side.
    #[inline(never)]
    fn binary_chain(&mut self, chain: ExprId) -> Result<Lanes> {
        let mut operations = SmallVec::<[Operation; 4]>::new();
        let mut leftmost = chain;
        while let ExprKind::Binary(op, left, operand) = self.module[leftmost].kind {
            let span = self.module[leftmost].span;
            operations.push(Operation { op, operand, span });
            leftmost = left;
        }
        self.code.spend(operations.len() - 1)?;
        let mut lanes = self.value(leftmost)?;
        for &Operation { op, operand, span } in operations.iter().rev() {
            let right = self.value(operand)?;
            let scalar = scalar_of(self.module[operand].ty);
            self.code.span = span;
            lanes = self.code.binary(op, scalar, &lanes, &right)?;
        }
        Ok(lanes)
    }

    #[inline(never)]
    fn select(
        &mut self,
        condition: ExprId,
        accept: ExprId,
        reject: ExprId,
        span: Span,
    ) -> Result<Lanes> {
        let conditions = self.value(condition)?;
        let mut lanes = self.value(accept)?;
        let rejected = self.value(reject)?;
        let scalar = scalar_of(self.module[accept].ty);
        self.code.span = span;
        self.code.with_precision(scalar, |code| {
            // There is one condition for all lanes, or one for each.
            let conditions = conditions.iter().cycle();
            for ((lane, &rejected), &condition) in lanes.iter_mut().zip(&rejected).zip(conditions) {
                *lane = code.alu(Alu::Select, &[condition, *lane, rejected]);
            }
        });
        Ok(lanes)
    }

    #[inline(never)]
    fn assign(&mut self, target: ExprId, value: ExprId, span: Span) -> Result<Lanes> {
        let (place, lanes) = self.place_and_value(target, value)?;
        self.code.span = span;
        self.storage().store(&place, &lanes)?;
        Ok(lanes)
    }

    /// Evaluates the two sides of an assignment, in the order of the dialect.
    #[inline]
    fn place_and_value(&mut self, target: ExprId, value: ExprId) -> Result<(Place, Lanes)> {
        if self.cx.rules.evaluates_as_cpp() {
            let lanes = self.value(value)?;
            return Ok((self.place(target)?, lanes));
        }
        Ok((self.place(target)?, self.value(value)?))
    }

    /// `target += value`, `target++` and the like. The target is read after `value` is evaluated.
    #[inline(never)]
    fn update(&mut self, target: ExprId, operation: Operation, yields: Yields) -> Result<Lanes> {
        let (place, operand) = self.place_and_value(target, operation.operand)?;
        self.code.span = operation.span;
        let old = self.storage().load(&place)?;
        let stored = scalar_of(self.module[target].ty);
        let computed = scalar_of(self.module[operation.operand].ty);
        let left = self.code.convert_each(&old, stored, computed);
        let result = self.code.binary(operation.op, computed, &left, &operand)?;
        let new = self.code.convert_each(&result, computed, stored);
        self.storage().store(&place, &new)?;
        Ok(match yields {
            Yields::Old => old,
            Yields::New => new,
        })
    }

    /// Stores a value of type `ty` to the output argument of a built-in function.
    pub(super) fn store_output(&mut self, target: ExprId, lanes: &[Value], ty: TypeId) -> Result {
        let place = self.place(target)?;
        let lanes = self
            .code
            .convert(lanes.into(), ty, self.module[target].ty)?;
        self.storage().store(&place, &lanes)
    }
}
