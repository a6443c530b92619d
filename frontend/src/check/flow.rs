//! Whether control can reach the end of some statements, by C++'s rule: a constant condition
//! counts, and no other value does.

use hlslc_hir::{ExprId, ExprKind, Statement, StatementKind};

use super::Builder;
use super::statement::known_condition;

/// The ways in which control can leave some statements, other than by `return`.
#[derive(Clone, Copy, Default)]
struct Exits {
    completes: bool,
    breaks: bool,
    continues: bool,
}

impl Exits {
    const COMPLETES: Self = Self {
        completes: true,
        breaks: false,
        continues: false,
    };

    fn or(self, other: Self) -> Self {
        Self {
            completes: self.completes || other.completes,
            breaks: self.breaks || other.breaks,
            continues: self.continues || other.continues,
        }
    }
}

/// Whether control can run past the last of `statements`.
pub fn can_complete(builder: &Builder, statements: &[Statement]) -> bool {
    exits(builder, statements, Switches::MayMiss).completes
}

/// The same for the body of a function. There DXC trusts a `switch` on an enumeration to have a
/// case for the value.
pub fn can_end(builder: &Builder, statements: &[Statement]) -> bool {
    exits(builder, statements, Switches::CoverEnumerations).completes
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Switches {
    MayMiss,
    CoverEnumerations,
}

fn exits(builder: &Builder, statements: &[Statement], switches: Switches) -> Exits {
    let budget = builder.types().budget();
    budget.spend(statements.len());
    let mut all = Exits::COMPLETES;
    for statement in statements {
        if !all.completes || budget.is_exhausted() {
            break;
        }
        all.completes = false;
        all = all.or(statement_exits(builder, statement.kind, switches));
    }
    all
}

fn statement_exits(builder: &Builder, statement: StatementKind, switches: Switches) -> Exits {
    let module = &builder.module;
    let of = |block| exits(builder, &module[block], switches);
    let mut found = Exits::default();
    match statement {
        StatementKind::Return(_) => {}
        StatementKind::Break => found.breaks = true,
        StatementKind::Continue => found.continues = true,
        StatementKind::If {
            condition,
            accept,
            reject,
            ..
        } => {
            found = match known_condition(builder, condition) {
                Some(true) => of(accept),
                Some(false) => of(reject),
                None => of(accept).or(of(reject)),
            };
        }
        StatementKind::Loop {
            test_first,
            condition,
            body,
            ..
        } => {
            let body = of(body);
            let may_fail =
                condition.is_some_and(|test| known_condition(builder, test) != Some(true));
            let is_tested = test_first || body.completes || body.continues;
            found.completes = body.breaks || (may_fail && is_tested);
        }
        StatementKind::Switch {
            selector, cases, ..
        } => {
            let cases = &module[cases];
            let known = builder.integer_value(selector).map(|value| value as u32);
            let chosen = cases
                .iter()
                .position(|case| known.is_some() && case.label == known);
            let is_covered = chosen.is_some()
                || cases.iter().any(|case| case.label.is_none())
                || (switches == Switches::CoverEnumerations && is_enumeration(builder, selector));
            found.completes = !is_covered || cases.last().is_none_or(|last| last.body.is_empty());
            let bodies = cases[chosen.unwrap_or(0)..]
                .iter()
                .filter(|case| !case.body.is_empty());
            for case in bodies.take(if chosen.is_some() { 1 } else { cases.len() }) {
                let inner = of(case.body);
                found.completes |= inner.breaks || inner.completes;
                found.continues |= inner.continues;
            }
        }
        _ => found.completes = true,
    }
    found
}

fn is_enumeration(builder: &Builder, selector: ExprId) -> bool {
    matches!(builder.kind(selector), ExprKind::Convert(value) if builder.ty(value).enumeration().is_some())
}
