//! Statements. Each is pushed onto the parser's stack, until [`Parser::block`] takes it off.

use hlslc_common::{Diag, HlslVersion, Span};
use hlslc_hir::{Block, Case, ExprId, ExprKind, Hints, Run, Statement, StatementKind, TypeId};
use rustc_hash::FxHashSet;

use super::declaration::Subject;
use super::{Parsed, Parser};
use crate::check::INVALID;
use crate::check::declare::Site;
use crate::check::statement::{self, Attributed, DeadCode, Requests};
use crate::limits;
use crate::token::Kind;

/// What `break` and `continue` would leave.
#[derive(Clone, Copy, Default)]
pub(super) struct JumpTargets {
    in_loop: bool,
    /// Directly, with no loop between.
    in_switch: bool,
}

/// What a loop evaluates besides its body.
#[derive(Default)]
struct LoopControl {
    /// The condition is known to be false the first time.
    is_never_entered: bool,
    condition: Option<ExprId>,
    step: Option<ExprId>,
}

impl Parser<'_> {
    #[inline]
    pub(super) fn push(&mut self, kind: StatementKind, span: Span) {
        self.statements.push(Statement { kind, span });
    }

    /// The block of the statements that `parse` reads.
    #[inline]
    pub(super) fn block(&mut self, parse: impl FnOnce(&mut Self) -> Parsed) -> Parsed<Block> {
        let start = self.statements.len();
        let result = parse(self);
        let pool = &mut self.checker.builder.module.statements;
        let block = Run::append(pool, self.statements.drain(start..));
        result.map(|()| block)
    }

    /// A statement that is a part of another.
    fn substatement(&mut self) -> Parsed {
        if self.is_dxc() && self.kind() != Kind::OpenBrace {
            return self.in_block(|parser| parser.nested(Self::statement));
        }
        self.nested(Self::statement)
    }

    /// Runs `parse` in a scope of its own if the dialect has reached `version`.
    fn in_block_from(
        &mut self,
        version: HlslVersion,
        parse: impl FnOnce(&mut Self) -> Parsed,
    ) -> Parsed {
        if self.options().dialect.at_least(version) {
            self.in_block(parse)
        } else {
            parse(self)
        }
    }

    pub(super) fn statement(&mut self) -> Parsed {
        let requests = match self.kind() {
            Kind::OpenBracket => self.statement_attributes()?,
            _ => Requests::default(),
        };
        let span = self.span();
        let kind = match self.kind() {
            Kind::OpenBrace => {
                self.take();
                return self.in_block(|parser| parser.items(Kind::CloseBrace, Self::statement));
            }
            Kind::If => {
                return self.in_block_from(HlslVersion::V2016, |parser| {
                    parser.if_statement(requests.hints)
                });
            }
            Kind::For => {
                return self
                    .in_block_from(HlslVersion::V2021, |parser| parser.loop_statement(requests));
            }
            Kind::While | Kind::Do => {
                return self
                    .in_block_from(HlslVersion::V2016, |parser| parser.loop_statement(requests));
            }
            Kind::Switch => {
                return self.in_block_from(HlslVersion::V2016, |parser| {
                    parser.switch_statement(requests.hints)
                });
            }
            Kind::Typedef => return self.typedef(),
            Kind::Break => self.break_statement(),
            Kind::Continue => self.continue_statement(),
            Kind::Discard => {
                self.take();
                StatementKind::Discard
            }
            Kind::Return => {
                self.take();
                let value = self.expression_unless(Kind::Semicolon)?;
                self.return_statement(value, span)
            }
            _ if let Some(result) = self.dxc_declaration() => return result,
            _ => return self.simple_statement(Site::Local),
        };
        self.push(kind, span);
        self.expect(Kind::Semicolon)
    }

    #[inline(never)]
    fn statement_attributes(&mut self) -> Parsed<Requests> {
        let attributes = self.attributes()?;
        let on = match self.kind() {
            Kind::If => Attributed::If,
            Kind::Switch => Attributed::Switch,
            Kind::For | Kind::While | Kind::Do => Attributed::Loop,
            _ if self.at_type() => Attributed::Declaration,
            _ => Attributed::Other,
        };
        if !matches!(on, Attributed::Declaration) {
            self.refuse_waiting_vulkan();
        }
        Ok(statement::requests(self.builder(), &attributes, on))
    }

    /// A declaration, an expression or nothing, and a semicolon.
    fn simple_statement(&mut self, site: Site) -> Parsed {
        let span = self.span();
        // Two names in a row can only be a declaration, even if the first is no known type.
        let at_two_names = self.kind() == Kind::Identifier && self.ahead(1) == Kind::Identifier;
        if at_two_names || self.at_type() {
            let spec = self.type_spec()?;
            if self.ahead(1) == Kind::OpenParen && self.is_dxc() && self.at_name() {
                return self.local_prototype(spec);
            }
            return self.variables(spec, site);
        }
        if let Some(expr) = self.expression_unless(Kind::Semicolon)? {
            self.push(StatementKind::Expr(expr), span);
        }
        self.expect(Kind::Semicolon)
    }

    /// An expression, unless `close` comes next.
    #[inline]
    fn expression_unless(&mut self, close: Kind) -> Parsed<Option<ExprId>> {
        if self.kind() == close {
            Ok(None)
        } else {
            self.expression().map(Some)
        }
    }

    fn return_statement(&mut self, mut value: Option<ExprId>, span: Span) -> StatementKind {
        // DXC lets a function that gives nothing return a call of another.
        if self.is_dxc()
            && let Some(nothing) = value.take_if(|value| self.builder().ty(*value) == TypeId::VOID)
        {
            self.push(StatementKind::Expr(nothing), span);
        }
        StatementKind::Return(statement::returned(self.builder(), value, span))
    }

    fn break_statement(&mut self) -> StatementKind {
        let span = self.take().span;
        if !self.jump_targets.in_loop && !self.jump_targets.in_switch {
            let message = "'break' needs a loop or a switch";
            self.builder()
                .statement_error(span, Diag::MisplacedBreak, message);
        }
        StatementKind::Break
    }

    fn continue_statement(&mut self) -> StatementKind {
        let span = self.take().span;
        if !self.jump_targets.in_loop {
            let message = "'continue' needs a loop";
            self.builder()
                .statement_error(span, Diag::MisplacedContinue, message);
        } else if self.jump_targets.in_switch && !self.is_dxc() {
            let message = "'continue' cannot leave a switch";
            self.builder()
                .defer_error(span, Diag::ContinueInSwitch, message);
        }
        StatementKind::Continue
    }

    fn with_jump_targets<T>(
        &mut self,
        targets: JumpTargets,
        parse: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let outer = std::mem::replace(&mut self.jump_targets, targets);
        let result = parse(self);
        self.jump_targets = outer;
        result
    }

    fn parenthesised(&mut self) -> Parsed<ExprId> {
        self.expect(Kind::OpenParen)?;
        let expr = if self.is_dxc() && self.at_type() {
            self.declared_condition()?
        } else {
            self.expression()?
        };
        self.expect(Kind::CloseParen)?;
        Ok(expr)
    }

    /// The `int n = count()` of a condition. The variable is declared before the statement, and the
    /// condition assigns it, so that a loop does that each time.
    fn declared_condition(&mut self) -> Parsed<ExprId> {
        let spec = self.type_spec()?;
        let declarator = self.declarator(spec, Subject::Other)?;
        let span = declarator.name.span;
        if self.kind() != Kind::Assign {
            return Err(self.missing(Kind::Assign));
        }
        let variable = self.checker.variables().begin(declarator, Site::Local);
        self.initialise(variable)?;
        self.push(StatementKind::Declare(variable.id), span);
        let builder = self.builder();
        let declared = &mut builder.module[variable.id];
        declared.written = true;
        let ty = declared.ty;
        let value = declared.initialiser.take().unwrap_or(INVALID);
        let target = builder.leaf(ExprKind::Variable(variable.id), ty, span);
        Ok(builder.node(
            ExprKind::Assign { target, value },
            ty,
            span,
            &[target, value],
        ))
    }

    fn condition(&mut self) -> Parsed<ExprId> {
        let expr = self.parenthesised()?;
        Ok(statement::condition(self.builder(), expr))
    }

    #[inline(never)]
    fn if_statement(&mut self, hints: Hints) -> Parsed {
        let span = self.take().span;
        let condition = self.condition()?;
        let known = statement::known_condition(self.builder(), condition);
        let accept = match known {
            Some(false) => self.dead_block(Self::substatement)?,
            _ => self.block(Self::substatement)?,
        };
        let reject = match known {
            _ if !self.eat(Kind::Else) => Block::EMPTY,
            Some(true) => self.dead_block(Self::else_statement)?,
            _ => self.block(Self::else_statement)?,
        };
        let kind = StatementKind::If {
            hints,
            condition,
            accept,
            reject,
        };
        self.push(kind, span);
        Ok(())
    }

    /// [`Self::block`] for an arm that a constant condition rules out.
    fn dead_block(&mut self, parse: fn(&mut Self) -> Parsed) -> Parsed<Block> {
        let dead_code = DeadCode::begin(self.builder());
        let block = self.block(parse)?;
        Ok(dead_code.end(self.builder(), block))
    }

    /// The statement after `else`. Another `if` goes on with a chain, which has a limit of its own.
    fn else_statement(&mut self) -> Parsed {
        if !matches!(self.kind(), Kind::If | Kind::OpenBracket) {
            return self.substatement();
        }
        if self.open_else_ifs == limits::ELSE_IF_CHAIN.max {
            return Err(self.stop(limits::ELSE_IF_CHAIN));
        }
        self.open_else_ifs += 1;
        let result = self.statement();
        self.open_else_ifs -= 1;
        result
    }

    #[inline(never)]
    fn loop_statement(&mut self, requests: Requests) -> Parsed {
        let keyword = self.take();
        let mut control = match keyword.kind {
            Kind::For => self.for_clauses()?,
            Kind::While => self.while_clause()?,
            _ => LoopControl::default(),
        };
        let dead_code = DeadCode::begin(self.builder());
        let targets = JumpTargets {
            in_loop: true,
            in_switch: false,
        };
        let mut body = self.with_jump_targets(targets, |parser| {
            parser.block(|parser| parser.loop_body(keyword.kind))
        })?;
        // FXC unrolls such a loop to nothing, unless it is told to keep it.
        if control.is_never_entered && !requests.hints.contains(Hints::LOOP) {
            body = dead_code.end_of_loop(self.builder(), body);
        }
        if keyword.kind == Kind::Do {
            self.expect(Kind::While)?;
            control.condition = Some(self.condition()?);
            self.expect(Kind::Semicolon)?;
        }
        let kind = StatementKind::Loop {
            hints: requests.hints,
            unroll_limit: requests.unroll_limit,
            test_first: !matches!(keyword.kind, Kind::Do),
            condition: control.condition,
            step: control.step,
            body,
        };
        self.push(kind, keyword.span);
        Ok(())
    }

    /// From HLSL 2021 on, the body of a `for` shares the scope of its first clause.
    fn loop_body(&mut self, keyword: Kind) -> Parsed {
        if keyword == Kind::For
            && self.options().dialect.at_least(HlslVersion::V2021)
            && self.eat(Kind::OpenBrace)
        {
            return self.items(Kind::CloseBrace, Self::statement);
        }
        self.substatement()
    }

    fn while_clause(&mut self) -> Parsed<LoopControl> {
        let condition = self.condition()?;
        Ok(LoopControl {
            is_never_entered: statement::known_condition(self.builder(), condition) == Some(false),
            condition: Some(condition),
            step: None,
        })
    }

    /// The parentheses of a `for`. The first clause is a statement of the enclosing block and
    /// scope.
    fn for_clauses(&mut self) -> Parsed<LoopControl> {
        self.expect(Kind::OpenParen)?;
        let first_counter = self.builder().module.variables.len();
        self.simple_statement(Site::Loop)?;
        let counters = first_counter..self.builder().module.variables.len();
        let test = if self.is_dxc() && self.at_type() {
            Some(self.declared_condition()?)
        } else {
            self.expression_unless(Kind::Semicolon)?
        };
        let condition = test.map(|test| statement::condition(self.builder(), test));
        // This has to precede the step, which writes the counters.
        let is_never_entered = condition
            .is_some_and(|test| statement::is_never_entered(self.builder(), test, counters));
        self.expect(Kind::Semicolon)?;
        let step = self.expression_unless(Kind::CloseParen)?;
        self.expect(Kind::CloseParen)?;
        Ok(LoopControl {
            is_never_entered,
            condition,
            step,
        })
    }

    #[inline(never)]
    fn switch_statement(&mut self, hints: Hints) -> Parsed {
        let span = self.take().span;
        let selector = self.parenthesised()?;
        let targets = JumpTargets {
            in_switch: true,
            ..self.jump_targets
        };
        if self.is_dxc() {
            return self
                .with_jump_targets(targets, |parser| parser.c_switch(selector, hints, span));
        }
        let selector = statement::selector(self.builder(), selector);
        self.expect(Kind::OpenBrace)?;
        let cases = self.in_block(|parser| parser.with_jump_targets(targets, Self::cases))?;
        let kind = StatementKind::Switch {
            hints,
            selector,
            cases: Run::append(&mut self.builder().module.cases, cases),
        };
        self.push(kind, span);
        Ok(())
    }

    /// One or more cases, and the closing brace.
    fn cases(&mut self) -> Parsed<Vec<Case>> {
        let mut cases = Vec::new();
        let mut labels = FxHashSet::default();
        loop {
            let span = self.span();
            let label = self.label()?;
            if !labels.insert(label) {
                let message = "the switch has this label already";
                self.builder()
                    .defer_error(span, Diag::RepeatedCase, message);
            }
            let mut body = Block::EMPTY;
            if !self.at_label() {
                body = self.block(Self::case_statements)?;
                if !statement::always_leaves(self.builder(), body) {
                    let message = "a case with statements must end in 'break' or 'return'";
                    self.builder()
                        .defer_error(span, Diag::CaseFallsThrough, message);
                }
            }
            cases.push(Case { label, body, span });
            if self.eat(Kind::CloseBrace) {
                return Ok(cases);
            }
        }
    }

    fn at_label(&self) -> bool {
        matches!(self.kind(), Kind::Case | Kind::Default)
    }

    /// One or more statements, up to a label or the closing brace.
    fn case_statements(&mut self) -> Parsed {
        loop {
            self.substatement()?;
            if self.at_label() || self.kind() == Kind::CloseBrace {
                return Ok(());
            }
        }
    }

    /// The value of `case value:`, or `None` for `default:`.
    fn label(&mut self) -> Parsed<Option<u32>> {
        if !self.at_label() {
            return Err(self.unexpected("'case' or 'default'"));
        }
        let keyword = self.take();
        let mut label = None;
        if keyword.kind == Kind::Case {
            let expr = self.expression()?;
            label = self.builder().integer_value(expr).map(|value| value as u32);
            if label.is_none() {
                let message = "a case must be a constant scalar";
                self.refuse(expr, keyword.span, Diag::CaseNotConstant, message);
            }
        }
        self.expect(Kind::Colon)?;
        Ok(label)
    }
}
