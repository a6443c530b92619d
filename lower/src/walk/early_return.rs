//! Early returns on a `bool` uniform in Direct3D 9. How FXC guards the code after one decides whether
//! the uniform is in a `b` or a `c` register, whatever the size of that code:
//!
//! | Source | Register |
//! |---|---|
//! | `if (flag) return x; x += y; return x;` | `b`: the rest overwrites a variable from before the `if` |
//! | `if (flag) return x; return x + y;`, or `x.rgb += y` | By size, as for any branch |
//! | `if (!flag) return x; return tex2D(s, uv);` | `c`: the guard is a computed value |
//!
//! These spellings can give the same VSIR, so only lowering can tell them apart.

use hlslc_common::arithmetic::Alu;
use hlslc_hir::{
    BinaryOp, Block, ExprId, ExprKind, Modifiers, Statement, StatementKind, Storage, TypeId,
    UnaryOp, Variable,
};
use hlslc_vsir::{Hint, Op, Value};

use super::Lowerer;
use crate::Result;
use crate::types::Holds;

impl<'a> Lowerer<'a> {
    /// Lowers `statement` and the `rest` of its block as the two arms of one branch, if they have
    /// one of the forms that need it. Returns whether they had.
    pub(super) fn early_return(
        &mut self,
        statement: &Statement,
        rest: &'a [Statement],
    ) -> Result<bool> {
        let StatementKind::If {
            hints,
            condition,
            accept,
            reject,
        } = statement.kind
        else {
            return Ok(false);
        };
        // An `else` that does not return comes before the rest, and is no part of what is guarded.
        let otherwise = &self.module[reject];
        let (before_rest, other_path) = match result_of(otherwise) {
            Some(_) => (&[][..], otherwise),
            None => (otherwise, rest),
        };
        if !self.returns_a_value(accept) || result_of(other_path).is_none() {
            return Ok(false);
        }
        let names = |flag: &Variable, letter| {
            self.cx
                .rules
                .find_register(&flag.registers, letter)
                .is_some()
        };
        let (test, hint) = if let Some(flag) = self.flag(condition)
            && (names(flag, b'b') || !names(flag, b'c'))
            && self.changes_outer_variable(other_path)
        {
            let test = self.scalar(condition)?;
            let stays = self.tested_uniform(test).is_some();
            (test, if stays { Hint::Keep } else { Hint::None })
        } else if let Some(flag) = self.negated(condition).and_then(|it| self.flag(it))
            && !names(flag, b'b')
            && hints.is_empty()
            && reject.is_empty()
            && self.code.open_loops == 0
            && self.is_short(accept)
        {
            let mut test = self.scalar(condition)?;
            if let Some([uniform, zero]) = self.tested_uniform(test) {
                // No pass takes this for a test that a `b` register can do.
                let magnitude = self.code.alu(Alu::FAbs, &[uniform]);
                test = self.code.alu(Alu::FGe, &[zero, magnitude]);
            }
            (test, Hint::None)
        } else {
            return Ok(false);
        };
        self.code.span = statement.span;
        self.code.begin_if(test, hint);
        self.arm(&self.module[accept])?;
        self.code.begin_else();
        self.arm(before_rest)?;
        self.arm(other_path)?;
        self.code.span = statement.span;
        self.code.end_if();
        Ok(true)
    }

    /// The uniform that `test` compares with zero, and that zero. An effect's `uniform` parameter is
    /// a constant by now, and so may a flag be that has been assigned.
    fn tested_uniform(&self, test: Value) -> Option<[Value; 2]> {
        let function = self.code.function();
        match (function.op(test), function.args(test.inst())) {
            (Op::Alu(Alu::Not), &[inverse]) => self.tested_uniform(inverse),
            (Op::Alu(Alu::FEq | Alu::FNe), &[uniform, zero])
                if matches!(function.op(uniform), Op::Uniform { .. })
                    && function.constant(zero) == Some(0) =>
            {
                Some([uniform, zero])
            }
            _ => None,
        }
    }

    /// The `x` of `!x` or `x == false`.
    fn negated(&self, condition: ExprId) -> Option<ExprId> {
        match self.module[condition].kind {
            ExprKind::Unary(UnaryOp::Not, operand) => Some(operand),
            ExprKind::Binary(BinaryOp::Equal, left, right)
                if matches!(self.module.constant(right), Some([0])) =>
            {
                Some(match self.module[left].kind {
                    ExprKind::Convert(operand) => operand,
                    _ => left,
                })
            }
            _ => None,
        }
    }

    /// Whether `block` has no control flow, and neither samples nor indexes.
    fn is_short(&mut self, block: Block) -> bool {
        use StatementKind::{Declare, Expr, Return};
        let statements = &self.module[block];
        let footprint = self.footprints.of_statements(statements);
        let is_costly = |id| {
            let variable: &Variable = &self.module[id];
            variable.dynamically_indexed
                || self.cx.types.holds(variable.ty).contains(Holds::RESOURCES)
        };
        (statements.iter()).all(|it| matches!(it.kind, Declare(_) | Expr(_) | Return(_)))
            && !footprint.variables().any(is_costly)
    }

    fn returns_a_value(&self, block: Block) -> bool {
        result_of(&self.module[block]).is_some()
    }

    /// The uniform of which `condition` is a `bool` at a fixed place.
    fn flag(&self, mut condition: ExprId) -> Option<&'a Variable> {
        let module = self.module;
        if module[condition].ty != TypeId::BOOL {
            return None;
        }
        loop {
            condition = match module[condition].kind {
                ExprKind::Field { base, .. } | ExprKind::Swizzle { base, .. } => base,
                ExprKind::Index { base, index } if module.constant(index).is_some() => base,
                ExprKind::Variable(id)
                    if module[id].storage == Storage::Uniform
                        || module[id].modifiers.contains(Modifiers::UNIFORM) =>
                {
                    return Some(&module[id]);
                }
                _ => return None,
            };
        }
    }

    /// Whether `statements` end by returning a value, after a store to a variable that they do not
    /// declare. An output parameter counts only if the result is made from it.
    fn changes_outer_variable(&mut self, statements: &'a [Statement]) -> bool {
        let Some(result) = result_of(statements) else {
            return false;
        };
        let result = self.footprints.of_value(result);
        let footprint = self.footprints.of_statements(statements);
        let mut changed = footprint.assigned_outer_variables();
        changed.any(|id| {
            !self.module[id].modifiers.contains(Modifiers::OUT)
                || result.variables().any(|it| it == id)
        })
    }
}

/// The value that the last of `statements` returns, if it does.
fn result_of(statements: &[Statement]) -> Option<ExprId> {
    match statements.last()?.kind {
        StatementKind::Return(value) => value,
        _ => None,
    }
}
