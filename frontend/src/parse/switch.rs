//! The `switch` of DXC's dialect, which is C's: a label can stand in inner braces, and control
//! falls from one case into the next.
//!
//! In HIR only an empty case falls through. So any other that does gets a copy of the statements
//! that it falls into.

use hlslc_common::{Diag, Span};
use hlslc_hir::{Block, Case, ExprId, Hints, Run, Statement, StatementKind};
use rustc_hash::FxHashSet;

use super::{Parsed, Parser};
use crate::check::{flow, statement};
use crate::token::Kind;

/// The steps of the budget for each statement of a case.
const STEPS_PER_STATEMENT: usize = 16;

struct Label {
    /// `None` for `default`.
    value: Option<i64>,
    span: Span,
    /// That of the first statement after it, on the parser's stack.
    position: usize,
}

/// A `switch` whose body is being read.
struct Switch {
    selector: ExprId,
    labels: Vec<Label>,
    values: FxHashSet<Option<i64>>,
    /// A variable with an initial value is in scope, so no label may follow.
    has_initialised: bool,
}

impl Parser<'_> {
    /// The body of a `switch`, whose selector has been read.
    pub(super) fn c_switch(&mut self, selector: ExprId, hints: Hints, span: Span) -> Parsed {
        let mut switch = Switch {
            selector,
            labels: Vec::new(),
            values: FxHashSet::default(),
            has_initialised: false,
        };
        let start = self.statements.len();
        let result = self.nested(|parser| parser.switch_item(&mut switch));
        let mut cases = self.cases_at(&switch.labels);
        self.statements.truncate(start);
        result?;
        let values: Vec<Option<i64>> = switch.labels.iter().map(|label| label.value).collect();
        let selector = statement::labelled_selector(self.builder(), selector, &values, &mut cases);
        let cases = Run::append(&mut self.builder().module.cases, cases);
        self.push(
            StatementKind::Switch {
                hints,
                selector,
                cases,
            },
            span,
        );
        Ok(())
    }

    /// A statement with any labels.
    fn switch_item(&mut self, switch: &mut Switch) -> Parsed {
        while matches!(self.kind(), Kind::Case | Kind::Default) {
            self.c_label(switch)?;
        }
        if self.eat(Kind::OpenBrace) {
            let outer = switch.has_initialised;
            let result = self.in_block(|parser| {
                parser.items(Kind::CloseBrace, |parser| parser.switch_item(switch))
            });
            switch.has_initialised = outer;
            return result;
        }
        let start = self.statements.len();
        let is_declaration = self.at_type();
        self.statement()?;
        let module = &self.checker.builder.module;
        let initialises = |statement: &Statement| matches!(statement.kind, StatementKind::Declare(id) if module[id].initialiser.is_some());
        switch.has_initialised |=
            is_declaration && self.statements[start..].iter().any(initialises);
        Ok(())
    }

    fn c_label(&mut self, switch: &mut Switch) -> Parsed {
        let keyword = self.take();
        let span = keyword.span;
        let mut value = None;
        if keyword.kind == Kind::Case {
            let expr = self.expression()?;
            value = statement::label(self.builder(), expr, switch.selector);
        }
        self.expect(Kind::Colon)?;
        if keyword.kind == Kind::Case && value.is_none() {
            return Ok(());
        }
        if !switch.values.insert(value) {
            self.error(
                span,
                Diag::RepeatedCase,
                "the switch has this label already",
            );
        }
        if switch.has_initialised {
            let message = "this label skips the initial value of a variable: put that in braces";
            self.error(span, Diag::Syntax, message);
        }
        let position = self.statements.len();
        switch.labels.push(Label {
            value,
            span,
            position,
        });
        Ok(())
    }

    /// A case for each of `labels`, which has yet to get its value.
    fn cases_at(&mut self, labels: &[Label]) -> Vec<Case> {
        let mut cases = Vec::new();
        // The cases are made from the last. `end` is where the one after this stops running.
        let mut next = self.statements.len();
        let mut end = next;
        for &Label { span, position, .. } in labels.iter().rev() {
            let builder = &mut self.checker.builder;
            let mut body = Block::EMPTY;
            if position < next && !self.budget.is_exhausted() {
                if !flow::can_complete(builder, &self.statements[position..next]) {
                    end = next;
                }
                let run = &self.statements[position..end];
                self.budget.spend(STEPS_PER_STATEMENT * run.len());
                let exit = Statement {
                    kind: StatementKind::Break,
                    span,
                };
                let exit = flow::can_complete(builder, run).then_some(exit);
                body = Run::append(
                    &mut builder.module.statements,
                    run.iter().copied().chain(exit),
                );
            }
            cases.push(Case {
                label: None,
                body,
                span,
            });
            next = position;
        }
        cases.reverse();
        cases
    }
}
