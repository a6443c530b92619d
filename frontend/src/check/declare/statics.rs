//! The static variables of functions in DXC's dialect, which get their values when control first
//! comes to them. In HIR every static gets its value before the entry point.

use hlslc_hir::{
    Block, ExprId, ExprKind, Hints, Modifiers, Run, Scalar, Statement, StatementKind, Storage,
    TypeId, Variable, VariableId,
};

use crate::check::{Builder, Number};

/// If the time at which the static `id` gets its value can matter: takes that value from it, and
/// gives the statement that assigns it once. The expressions of the value start at `first_expr`.
pub fn initialise_once(
    builder: &mut Builder,
    id: VariableId,
    first_expr: usize,
) -> Option<Statement> {
    let module = &builder.module;
    let may_vary = |index| match module[ExprId::new(index)].kind {
        ExprKind::Variable(read) => match module[read].storage {
            Storage::Uniform => false,
            Storage::Static => {
                module[read].written || !module[read].modifiers.contains(Modifiers::CONST)
            }
            _ => true,
        },
        ExprKind::Call { .. } | ExprKind::Method { .. } | ExprKind::Element { .. } => true,
        _ => false,
    };
    let value = module[id].initialiser?;
    if builder.is_constant(value) || !(first_expr..module.exprs.len()).any(may_vary) {
        return None;
    }
    let Variable { ty, span, .. } = module[id];
    builder.module[id].initialiser = None;
    let flag = Variable::new("$initialised".into(), TypeId::BOOL, Storage::Static, span);
    let flag = builder.module.variables.alloc(flag);
    builder.module.globals.push(flag);
    let yes = builder.number(Number::Bool(true), Scalar::Bool, span);
    let assignments = [(id, ty, value), (flag, TypeId::BOOL, yes)].map(|(id, ty, value)| {
        builder.module[id].written = true;
        let target = builder.leaf(ExprKind::Variable(id), ty, span);
        let assignment = builder.node(
            ExprKind::Assign { target, value },
            ty,
            span,
            &[target, value],
        );
        Statement {
            kind: StatementKind::Expr(assignment),
            span,
        }
    });
    let kind = StatementKind::If {
        hints: Hints::empty(),
        condition: builder.leaf(ExprKind::Variable(flag), TypeId::BOOL, span),
        accept: Block::EMPTY,
        reject: Run::append(&mut builder.module.statements, assignments),
    };
    Some(Statement { kind, span })
}
