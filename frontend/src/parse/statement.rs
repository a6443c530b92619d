//! Statements.

use hlslc_common::{Diag, Severity, Span};
use hlslc_hir::{
    Attribute, Block, Case, ExprId, Hints, MAX_ELSE_IF_CHAIN, Run, Statement, StatementKind,
};
use rustc_hash::FxHashSet;

use super::{Parsed, Parser};
use crate::check::Site;
use crate::token::Kind;

/// What `break` and `continue` would leave.
#[derive(Clone, Copy, Default)]
pub(super) struct Jumps {
    in_loop: bool,
    /// Directly, with no loop between.
    in_switch: bool,
}

const HINTS: &[(&str, Hints)] = &[
    ("branch", Hints::BRANCH),
    ("flatten", Hints::FLATTEN),
    ("loop", Hints::LOOP),
    ("unroll", Hints::UNROLL),
    ("fastopt", Hints::FASTOPT),
    ("allow_uav_condition", Hints::ALLOW_UAV_CONDITION),
    ("forcecase", Hints::FORCECASE),
    ("call", Hints::CALL),
];

const IF_HINTS: Hints = Hints::BRANCH.union(Hints::FLATTEN);
const SWITCH_HINTS: Hints = IF_HINTS.union(Hints::FORCECASE).union(Hints::CALL);
const LOOP_HINTS: Hints = Hints::LOOP
    .union(Hints::UNROLL)
    .union(Hints::FASTOPT)
    .union(Hints::ALLOW_UAV_CONDITION);

/// Whether two different hints cannot stand on one statement.
fn conflict(earlier: Hints, hint: Hints) -> bool {
    let rolled = Hints::LOOP | Hints::FASTOPT;
    (earlier.intersects(SWITCH_HINTS) && hint.intersects(SWITCH_HINTS))
        || ((earlier | hint).contains(Hints::UNROLL) && (earlier | hint).intersects(rolled))
}

impl Parser<'_> {
    #[inline]
    pub(super) fn push(&mut self, kind: StatementKind, span: Span) {
        self.statements.push(Statement { kind, span });
    }

    /// The block of the statements that `parse` reads.
    #[inline]
    pub(super) fn collect(&mut self, parse: impl FnOnce(&mut Self) -> Parsed) -> Parsed<Block> {
        let start = self.statements.len();
        let result = parse(self);
        let block = Run::append(
            &mut self.checker.module.statements,
            self.statements.drain(start..),
        );
        result.map(|()| block)
    }

    fn statement(&mut self) -> Parsed {
        self.nested(Self::any_statement)
    }

    pub(super) fn any_statement(&mut self) -> Parsed {
        let (hints, unroll_limit) = if self.kind() == Kind::OpenBracket {
            self.hints()?
        } else {
            (Hints::empty(), None)
        };
        let span = self.span();
        let kind = match self.kind() {
            Kind::OpenBrace => {
                self.take();
                self.checker.open_scope();
                let result = self.items(Kind::CloseBrace, Self::any_statement);
                self.checker.close_scope();
                return result;
            }
            Kind::If => return self.conditional(hints),
            Kind::For | Kind::While | Kind::Do => return self.repetition(hints, unroll_limit),
            Kind::Switch => return self.switch(hints),
            Kind::Typedef => return self.typedef(),
            Kind::Break | Kind::Continue => self.jump(),
            Kind::Discard => {
                self.take();
                StatementKind::Discard
            }
            Kind::Return => {
                self.take();
                let value = self.optional_expression(Kind::Semicolon)?;
                StatementKind::Return(self.checker.returned(value, span))
            }
            _ => return self.simple_statement(Site::Local),
        };
        self.push(kind, span);
        self.expect(Kind::Semicolon).map(drop)
    }

    /// A declaration, an expression or nothing, and a semicolon.
    fn simple_statement(&mut self, site: Site) -> Parsed {
        let span = self.span();
        if self.at_type() || (self.kind() == Kind::Identifier && self.ahead(1) == Kind::Identifier)
        {
            let spec = self.type_spec()?;
            return self.variables(spec, site);
        }
        if let Some(expr) = self.optional_expression(Kind::Semicolon)? {
            self.push(StatementKind::Expr(expr), span);
        }
        self.expect(Kind::Semicolon).map(drop)
    }

    #[inline]
    fn optional_expression(&mut self, close: Kind) -> Parsed<Option<ExprId>> {
        if self.kind() == close {
            Ok(None)
        } else {
            self.expression().map(Some)
        }
    }

    fn jump(&mut self) -> StatementKind {
        let token = self.take();
        let fault = match (token.kind, self.jumps) {
            (
                Kind::Break,
                Jumps {
                    in_loop: false,
                    in_switch: false,
                },
            ) => Some((Diag::MisplacedBreak, "'break' needs a loop or a switch")),
            (Kind::Continue, Jumps { in_loop: false, .. }) => {
                Some((Diag::MisplacedContinue, "'continue' needs a loop"))
            }
            (
                Kind::Continue,
                Jumps {
                    in_switch: true, ..
                },
            ) => Some((Diag::ContinueInSwitch, "'continue' cannot leave a switch")),
            _ => None,
        };
        if let Some((code, message)) = fault {
            self.checker
                .note(Severity::Error, token.span, code, message);
        }
        if token.kind == Kind::Break {
            StatementKind::Break
        } else {
            StatementKind::Continue
        }
    }

    /// The attributes of a statement, and the count of `[unroll(count)]`.
    #[inline(never)]
    fn hints(&mut self) -> Parsed<(Hints, Option<u32>)> {
        let attributes = self.attributes()?;
        self.checker.refuse_repeated_attributes(&attributes);
        let allowed = match self.kind() {
            Kind::If => IF_HINTS,
            Kind::Switch => SWITCH_HINTS,
            Kind::For | Kind::While | Kind::Do => LOOP_HINTS,
            _ => Hints::empty(),
        };
        let (mut hints, mut unroll_limit) = (Hints::empty(), None);
        for Attribute {
            name,
            arguments,
            span,
        } in attributes
        {
            let suits = |&&(known, hint): &&(&str, Hints)| {
                known == name
                    && allowed.contains(hint)
                    && arguments.len() <= usize::from(hint == Hints::UNROLL)
            };
            let count = arguments
                .first()
                .filter(|_| name == "unroll")
                .map(|&count| self.checker.unroll_count(count));
            let Some(&(_, hint)) = HINTS.iter().find(suits).filter(|_| count != Some(None)) else {
                if !self.at_type() {
                    let message = format!(
                        "the attribute '{name}' does not suit this statement, and is ignored"
                    );
                    self.checker
                        .note(Severity::Warning, span, Diag::IgnoredAttribute, message);
                }
                continue;
            };
            if conflict(hints, hint) {
                self.checker.note(
                    Severity::Error,
                    span,
                    Diag::ConflictingAttributes,
                    format!("the attribute '{name}' contradicts an earlier one"),
                );
            }
            unroll_limit = unroll_limit.or(count.flatten().filter(|&count| count > 0));
            hints |= hint;
        }
        Ok((hints, unroll_limit))
    }

    fn parenthesised(&mut self) -> Parsed<ExprId> {
        self.expect(Kind::OpenParen)?;
        let expr = self.expression()?;
        self.expect(Kind::CloseParen).map(|_| expr)
    }

    fn condition(&mut self) -> Parsed<ExprId> {
        self.parenthesised()
            .map(|expr| self.checker.condition(expr))
    }

    #[inline(never)]
    fn conditional(&mut self, hints: Hints) -> Parsed {
        let span = self.take().span;
        let condition = self.condition()?;
        let known = self.checker.integer_value(condition);
        let accept = self.arm(known == Some(0), Self::statement)?;
        let reject = if self.eat(Kind::Else) {
            self.arm(known == Some(1), Self::else_statement)?
        } else {
            Run::EMPTY
        };
        self.push(
            StatementKind::If {
                hints,
                condition,
                accept,
                reject,
            },
            span,
        );
        Ok(())
    }

    /// The statement after `else`. Another `if` goes on with a chain, which has a limit of its own.
    fn else_statement(&mut self) -> Parsed {
        if !matches!(self.kind(), Kind::If | Kind::OpenBracket) {
            return self.statement();
        }
        if self.open_else_ifs == MAX_ELSE_IF_CHAIN {
            self.checker.past_limit(
                self.span(),
                MAX_ELSE_IF_CHAIN.into(),
                "arms in one 'else if' chain",
            );
            return Err(self.stop());
        }
        self.open_else_ifs += 1;
        let result = self.any_statement();
        self.open_else_ifs -= 1;
        result
    }

    /// FXC never looks again at an arm that a constant rules out, so its notes go, and with them the arm.
    fn arm(&mut self, is_dead: bool, parse: fn(&mut Self) -> Parsed) -> Parsed<Block> {
        let Some(function) = self.checker.function.filter(|_| is_dead) else {
            return self.collect(parse);
        };
        let before = self.checker.module[function].notes.len();
        let block = self.collect(parse)?;
        let had_error = self.checker.module[function]
            .notes
            .drain(before..)
            .any(|note| note.severity == Severity::Error);
        Ok(if had_error { Run::EMPTY } else { block })
    }

    fn within<T>(&mut self, jumps: Jumps, parse: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.jumps, jumps);
        let result = parse(self);
        self.jumps = outer;
        result
    }

    #[inline(never)]
    fn repetition(&mut self, hints: Hints, unroll_limit: Option<u32>) -> Parsed {
        let keyword = self.take();
        let (mut condition, mut step) = (None, None);
        if keyword.kind == Kind::While {
            condition = Some(self.condition()?);
        } else if keyword.kind == Kind::For {
            self.expect(Kind::OpenParen)?;
            self.simple_statement(Site::Loop)?;
            condition = self
                .optional_expression(Kind::Semicolon)?
                .map(|expr| self.checker.condition(expr));
            self.expect(Kind::Semicolon)?;
            step = self.optional_expression(Kind::CloseParen)?;
            self.expect(Kind::CloseParen)?;
        }
        let body = self.within(
            Jumps {
                in_loop: true,
                in_switch: false,
            },
            |parser| parser.collect(Self::statement),
        )?;
        if keyword.kind == Kind::Do {
            self.expect(Kind::While)?;
            condition = Some(self.condition()?);
            self.expect(Kind::Semicolon)?;
        }
        let test_first = keyword.kind != Kind::Do;
        self.push(
            StatementKind::Loop {
                hints,
                unroll_limit,
                test_first,
                condition,
                step,
                body,
            },
            keyword.span,
        );
        Ok(())
    }

    #[inline(never)]
    fn switch(&mut self, hints: Hints) -> Parsed {
        let span = self.take().span;
        let selector = self
            .parenthesised()
            .map(|expr| self.checker.selector(expr))?;
        self.expect(Kind::OpenBrace)?;
        self.checker.open_scope();
        let cases = self.within(
            Jumps {
                in_switch: true,
                ..self.jumps
            },
            Self::cases,
        );
        self.checker.close_scope();
        let cases = Run::append(&mut self.checker.module.cases, cases?);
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

    fn cases(&mut self) -> Parsed<Vec<Case>> {
        let (mut cases, mut labels) = (Vec::new(), FxHashSet::default());
        let at_label = |parser: &Self| matches!(parser.kind(), Kind::Case | Kind::Default);
        loop {
            if !at_label(self) {
                return Err(self.unexpected("'case' or 'default'"));
            }
            let span = self.span();
            let label = self.label()?;
            if !labels.insert(label) {
                self.checker.note(
                    Severity::Error,
                    span,
                    Diag::RepeatedCase,
                    "the switch has this label already",
                );
            }
            let mut body = Run::EMPTY;
            if !at_label(self) {
                body = self.collect(|parser| {
                    parser.statement()?;
                    while !at_label(parser) && parser.kind() != Kind::CloseBrace {
                        parser.statement()?;
                    }
                    Ok(())
                })?;
                if !self.always_leaves(body) {
                    self.checker.note(
                        Severity::Error,
                        span,
                        Diag::CaseFallsThrough,
                        "a case with statements must end in 'break' or 'return'",
                    );
                }
            }
            cases.push(Case { label, body, span });
            if self.eat(Kind::CloseBrace) {
                return Ok(cases);
            }
        }
    }

    fn label(&mut self) -> Parsed<Option<u32>> {
        let keyword = self.take();
        let mut label = None;
        if keyword.kind == Kind::Case {
            let expr = self.expression()?;
            label = self.checker.integer_value(expr).map(|value| value as u32);
            if label.is_none() {
                self.refuse(
                    expr,
                    keyword.span,
                    Diag::TypeMismatch,
                    "a case must be a constant scalar",
                );
            }
        }
        self.expect(Kind::Colon).map(|_| label)
    }

    /// Whether control never reaches the end of `block`.
    fn always_leaves(&self, block: Block) -> bool {
        let module = &self.checker.module;
        module[block]
            .iter()
            .rev()
            .any(|statement| match statement.kind {
                StatementKind::Break | StatementKind::Continue | StatementKind::Return(_) => true,
                StatementKind::If {
                    condition,
                    accept,
                    reject,
                    ..
                } => match self.checker.integer_value(condition) {
                    Some(known) => self.always_leaves(if known != 0 { accept } else { reject }),
                    None => self.always_leaves(accept) && self.always_leaves(reject),
                },
                StatementKind::Switch { cases, .. } => {
                    let returns =
                        |case: &Case| case.body.is_empty() || self.only_returns(case.body);
                    module[cases].iter().any(|case| case.label.is_none())
                        && module[cases].iter().all(returns)
                }
                StatementKind::Loop {
                    test_first,
                    condition,
                    body,
                    ..
                } => {
                    let is_entered = !test_first
                        || condition.is_none_or(|test| self.checker.integer_value(test) == Some(1));
                    is_entered && self.always_leaves(body) && self.only_returns(body)
                }
                _ => false,
            })
    }

    /// Whether no `break` or `continue` leaves `block`, which is a case or the body of a loop.
    fn only_returns(&self, block: Block) -> bool {
        self.checker.module[block]
            .iter()
            .all(|statement| match statement.kind {
                StatementKind::Break | StatementKind::Continue => false,
                StatementKind::If { accept, reject, .. } => {
                    self.only_returns(accept) && self.only_returns(reject)
                }
                _ => true,
            })
    }
}
