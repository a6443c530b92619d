//! Evaluates expressions.
//!
//! Each kind has a function of its own, which keeps the frames of the recursion small.

use hlslc_common::arithmetic::Alu;
use hlslc_common::{Diag, Span};
use hlslc_hir::{BinaryOp, Expr, ExprId, ExprKind, Run, Scalar, Type, TypeId};
use hlslc_vsir::Value;
use smallvec::SmallVec;

use super::convert::Kinds;
use super::lanes::scalar_of;
use super::{Lanes, Lowerer, Result};

impl Lowerer<'_> {
    pub(super) fn value(&mut self, id: ExprId) -> Result<Lanes> {
        let expr = &self.module[id];
        self.spend(1)?;
        if self.profile.major == 4 && scalar_of(expr.ty) == Scalar::Double {
            return self.fail_at(
                expr.span,
                Diag::DoublesNotInProfile,
                format!("{} does not have doubles", self.profile),
            );
        }
        match expr.kind {
            ExprKind::Constant(bits) => {
                let mut lanes = Lanes::with_capacity(self.reserve(expr.ty)?);
                self.constant(expr.ty, &self.module[bits], &mut lanes);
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
                self.b.span = expr.span;
                Ok(self.unary(op, scalar_of(expr.ty), &lanes))
            }
            ExprKind::Binary(op, left, right) => self.operate(op, left, right, expr.span),
            ExprKind::Select {
                condition,
                accept,
                reject,
            } => self.select([condition, accept, reject], expr.span),
            ExprKind::Assign { target, value } => self.assign(target, value, expr.span),
            ExprKind::Update {
                op,
                target,
                value,
                postfix,
            } => self.update(op, target, value, postfix, expr.span),
            ExprKind::Comma(first, second) => {
                self.value(first)?;
                self.value(second)
            }
            ExprKind::Call {
                function,
                this,
                arguments,
            } => self.call(function, this, &self.module[arguments], expr.span),
            ExprKind::Intrinsic(intrinsic, arguments) => {
                self.intrinsic(intrinsic, &self.module[arguments], expr)
            }
            ExprKind::Method {
                method,
                object,
                arguments,
                status,
            } => self.method(method, object, &self.module[arguments], status, expr),
            ExprKind::String(_)
            | ExprKind::Null
            | ExprKind::States(_)
            | ExprKind::Compile(_)
            | ExprKind::Asm(_) => self.undefined(expr.ty),
            ExprKind::EffectCall { .. } | ExprKind::Unresolved(_) | ExprKind::Invalid => {
                self.fail_at(expr.span, Diag::Undeclared, "a shader cannot evaluate this")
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
    fn cast(&mut self, expr: &Expr, operand: ExprId) -> Result<Lanes> {
        if matches!(self.module.ty(expr.ty), Type::Interface(_)) {
            return self.fail_at(
                expr.span,
                Diag::InvalidObjectUse,
                "an interface gets its instance where it is declared or passed",
            );
        }
        let lanes = self.value(operand)?;
        self.b.span = expr.span;
        self.convert(lanes, self.module[operand].ty, expr.ty)
    }

    #[inline(never)]
    fn construct(&mut self, expr: &Expr, operands: Run<ExprId>) -> Result<Lanes> {
        let mut lanes = Lanes::new();
        for &operand in &self.module[operands] {
            lanes.extend_from_slice(&self.value(operand)?);
        }
        if expr.ty.numeric().is_some() {
            return Ok(lanes);
        }
        let mut kinds = Kinds::new();
        self.module[operands]
            .iter()
            .for_each(|&operand| self.kinds(self.module[operand].ty, &mut kinds));
        self.b.span = expr.span;
        self.convert_components(&lanes, &kinds, expr.ty)
    }

    #[inline(never)]
    fn operate(
        &mut self,
        op: BinaryOp,
        mut left: ExprId,
        right: ExprId,
        span: Span,
    ) -> Result<Lanes> {
        // A chain such as `a + b + c` can be far longer than expressions nest, so a loop walks down its left side.
        let mut links = SmallVec::<[_; 4]>::from_elem((op, right, span), 1);
        while let ExprKind::Binary(op, inner, right) = self.module[left].kind {
            links.push((op, right, self.module[left].span));
            left = inner;
        }
        self.spend(links.len() - 1)?;
        let mut lanes = self.value(left)?;
        for &(op, right, span) in links.iter().rev() {
            let operand = self.value(right)?;
            self.b.span = span;
            lanes = self.binary(op, scalar_of(self.module[right].ty), &lanes, &operand)?;
        }
        Ok(lanes)
    }

    #[inline(never)]
    fn select(&mut self, [condition, accept, reject]: [ExprId; 3], span: Span) -> Result<Lanes> {
        let (conditions, mut lanes, others) = (
            self.value(condition)?,
            self.value(accept)?,
            self.value(reject)?,
        );
        self.b.span = span;
        let lanes_per_condition = (lanes.len() / conditions.len()).max(1);
        self.computing_in(scalar_of(self.module[accept].ty), |this| {
            for (index, (lane, other)) in lanes.iter_mut().zip(others).enumerate() {
                *lane = this.b.alu(
                    Alu::Select,
                    &[conditions[index / lanes_per_condition], *lane, other],
                );
            }
        });
        Ok(lanes)
    }

    #[inline(never)]
    fn assign(&mut self, target: ExprId, value: ExprId, span: Span) -> Result<Lanes> {
        let place = self.place(target)?;
        let lanes = self.value(value)?;
        self.b.span = span;
        self.store(&place, &lanes)?;
        Ok(lanes)
    }

    #[inline(never)]
    fn update(
        &mut self,
        op: BinaryOp,
        target: ExprId,
        value: ExprId,
        postfix: bool,
        span: Span,
    ) -> Result<Lanes> {
        let place = self.place(target)?;
        let operand = self.value(value)?;
        self.b.span = span;
        let old = self.load(&place)?;
        let (stored, computed) = (
            scalar_of(self.module[target].ty),
            scalar_of(self.module[value].ty),
        );
        let widened = self.convert_all(&old, stored, computed);
        let result = self.binary(op, computed, &widened, &operand)?;
        let new = self.convert_all(&result, computed, stored);
        self.store(&place, &new)?;
        Ok(if postfix { old } else { new })
    }

    /// Writes a value of type `ty` to the output argument `target`.
    pub(super) fn output(&mut self, target: ExprId, lanes: &[Value], ty: TypeId) -> Result {
        let place = self.place(target)?;
        let lanes = self.convert(lanes.into(), ty, self.module[target].ty)?;
        self.store(&place, &lanes)
    }
}
