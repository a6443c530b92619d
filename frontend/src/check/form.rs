//! Whether an operator gives a scalar, a vector or a matrix, where its result has only one row.
//!
//! FXC reuses the type of an operand if both operands are alike. Otherwise it makes a type from the numbers of rows and
//! columns, so `float1x4 * int` is a `float4` and `float1 * int` a `float`. That decides values: `mul` treats a vector
//! otherwise than a matrix, and `max` spreads a `float` over a vector but truncates the vector to a `float1`.

use hlslc_hir::{ExprId, ExprKind, Form, Method, Modifiers, Numeric, Storage};

use super::Checker;
use super::access::scalar_or_vector;

/// Where an operand comes from. FXC keeps this in its type.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    /// A variable that can be written, a number, a constructor or a texel.
    Plain,
    /// A uniform or a `const` variable.
    Const,
    /// The result of an operator or a function.
    Computed,
}

impl Checker<'_> {
    /// The `value` of an operator in its final type. `may_keep_form` says whether that can be an operand's.
    #[inline]
    pub(super) fn with_result_form(
        &mut self,
        value: ExprId,
        may_keep_form: impl FnOnce(&Self) -> bool,
    ) -> ExprId {
        let Some(Numeric {
            scalar,
            rows: 1,
            columns,
            ..
        }) = self.numeric(value)
        else {
            return value;
        };
        let simplest = scalar_or_vector(scalar, columns.into());
        if self.ty(value) == simplest || may_keep_form(self) {
            value
        } else {
            self.convert(value, simplest)
        }
    }

    /// Whether two operands have one scalar type and one origin. A constant vector or matrix is like nothing else.
    pub(super) fn are_alike(&self, left: ExprId, right: ExprId) -> bool {
        let (Some(first), Some(second)) = (self.numeric(left), self.numeric(right)) else {
            return false;
        };
        let is_folded =
            |expr, ty: Numeric| ty.form != Form::Scalar && self.constant_run(expr).is_some();
        first.scalar == second.scalar
            && self.origin(left) == self.origin(right)
            && !is_folded(left, first)
            && !is_folded(right, second)
    }

    fn origin(&self, expr: ExprId) -> Origin {
        match self.module[self.root(expr)].kind {
            ExprKind::Convert(operand) => self.origin(operand),
            ExprKind::Variable(id) => {
                let variable = &self.module[id];
                let is_const = variable.storage == Storage::Uniform
                    || variable.modifiers.contains(Modifiers::CONST);
                if is_const {
                    Origin::Const
                } else {
                    Origin::Plain
                }
            }
            ExprKind::Method {
                method: Method::CalculateLevelOfDetail | Method::CalculateLevelOfDetailUnclamped,
                ..
            } => Origin::Computed,
            ExprKind::Constant(_) | ExprKind::Construct(_) | ExprKind::Method { .. } => {
                Origin::Plain
            }
            _ => Origin::Computed,
        }
    }
}
