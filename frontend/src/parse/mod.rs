//! The parser: recursive descent that hands each construct straight to the checker.
//!
//! HLSL cannot be parsed without knowing which names are types, so the two run together. Code that
//! has to be checked later, such as the body of a method, is skipped and its tokens are read again.
//!
//! `Err` means a syntax error, after which the parser skips to the next statement or declaration.
//! A semantic error does not interrupt it.

mod arrays;
mod call;
mod declaration;
mod dialect;
mod effect;
mod expression;
mod function;
mod numbers;
mod paths;
mod rays;
mod register;
mod statement;
mod structure;
mod switch;
mod template;
mod types;
mod vulkan;
mod vulkan_names;

use hlslc_common::{Diag, Diagnostics, Reported, Span};
use hlslc_hir::{BufferKind, ExprId, Module, Statement, VulkanId};

use self::function::PendingBody;
use self::statement::JumpTargets;
use self::template::Templates;
use crate::check::names::UnknownNames;
use crate::check::types::Majority;
use crate::check::{Budget, Builder, CheckOptions, Checker, INVALID};
use crate::limits::{self, Limit};
use crate::preprocess::{Pragma, PragmaAt, Tokens};
use crate::symbols::Symbols;
use crate::token::{Kind, Token};
use crate::words::Meaning;

type Parsed<T = ()> = Result<T, Reported>;

/// Parses and checks a whole source. `diagnostics` is that of preprocessing, or a clone of it.
pub fn check(
    tokens: &Tokens,
    options: CheckOptions,
    diagnostics: &mut Diagnostics,
) -> Result<Module, Reported> {
    let _span = tracing::info_span!("check").entered();
    // Each `#pragma warning` is obeyed again when the parser comes to it.
    diagnostics.reset_warning_levels();
    let budget = Budget::default();
    let joined = options
        .dialect
        .is_dxc()
        .then(|| paths::join(tokens))
        .flatten();
    let (tokens, symbols, pragmas) = match &joined {
        Some(joined) => (&joined.tokens, &joined.symbols, &joined.pragmas),
        None => (&tokens.tokens, &tokens.symbols, &tokens.pragmas),
    };
    let mut parser = Parser {
        tokens,
        symbols,
        at: 0,
        current: tokens[0],
        pragmas,
        templates: Templates::default(),
        inner_bodies: None,
        default_majority: options.majority(),
        checker: Checker::new(symbols, tokens.len(), options, diagnostics, &budget),
        budget: &budget,
        depth: 0,
        open_else_ifs: 0,
        statements: Vec::with_capacity(64),
        jump_targets: JumpTargets::default(),
        unknown_names: UnknownNames::Report,
        templated_buffer: None,
        waiting_vulkan: None,
    };
    if options.dialect.is_dxc() {
        parser.checker.declare_predefined_structs(symbols);
    }
    parser.declarations(None, Kind::End)?;
    if !parser.templates.is_empty() {
        parser.instantiate_bodies()?;
    }
    if budget.is_exhausted() {
        return Err(parser.stop(limits::STEPS));
    }
    parser.obey_pragmas();
    parser.checker.finish()
}

/// A point in the tokens, which may lie inside a `>>`.
#[derive(Clone, Copy)]
struct Cursor {
    at: usize,
    current: Token,
}

struct Parser<'a> {
    /// The last is [`Kind::End`], which is never passed.
    tokens: &'a [Token],
    symbols: &'a Symbols,
    at: usize,
    /// The token at `at`.
    current: Token,
    /// Those not yet obeyed.
    pragmas: &'a [PragmaAt],
    /// What `#pragma pack_matrix` says at this point, or else the switches.
    default_majority: Option<Majority>,
    checker: Checker<'a>,
    templates: Templates,
    /// In DXC's dialect, while a struct is open: the bodies of the methods of the structs inside it.
    inner_bodies: Option<Vec<PendingBody>>,
    budget: &'a Budget,
    /// How many calls of [`Self::nested`] are running.
    depth: usize,
    /// How many `else if` enclose this point.
    open_else_ifs: usize,
    /// The statements of the blocks that are still open.
    statements: Vec<Statement>,
    jump_targets: JumpTargets,
    unknown_names: UnknownNames,
    /// Set by a `ConstantBuffer<T>` type, for the declaration that it starts.
    templated_buffer: Option<BufferKind>,
    /// The `[[vk::...]]` attributes that have been read, and that no declaration has taken yet.
    waiting_vulkan: Option<VulkanId>,
}

impl<'a> Parser<'a> {
    // Reading tokens.

    #[inline]
    fn peek(&self) -> Token {
        self.current
    }

    #[inline]
    fn kind(&self) -> Kind {
        self.current.kind
    }

    #[inline]
    fn span(&self) -> Span {
        self.current.span
    }

    /// The kind of the token `distance` further on.
    #[inline]
    fn ahead(&self, distance: usize) -> Kind {
        self.tokens
            .get(self.at + distance)
            .map_or(Kind::End, |token| token.kind)
    }

    /// Moves to the token at `at`, unless that is past the end.
    #[inline]
    fn seek(&mut self, at: usize) {
        if let Some(&token) = self.tokens.get(at) {
            self.at = at;
            self.current = token;
        }
    }

    fn cursor(&self) -> Cursor {
        Cursor {
            at: self.at,
            current: self.current,
        }
    }

    fn go_to(&mut self, cursor: Cursor) {
        self.at = cursor.at;
        self.current = cursor.current;
    }

    #[inline]
    fn take(&mut self) -> Token {
        let token = self.current;
        self.seek(self.at + 1);
        token
    }

    /// Takes the next token if it is of this kind, and says whether it was.
    #[inline]
    fn eat(&mut self, kind: Kind) -> bool {
        if self.kind() != kind {
            return false;
        }
        self.take();
        true
    }

    /// Takes the next token, which must be of this kind.
    #[inline]
    fn expect_token(&mut self, kind: Kind) -> Parsed<Token> {
        if self.kind() == kind {
            Ok(self.take())
        } else {
            Err(self.missing(kind))
        }
    }

    /// [`Self::expect_token`] for a token that is of no further use.
    #[inline]
    fn expect(&mut self, kind: Kind) -> Parsed {
        match self.expect_token(kind) {
            // After the error, a line that lacks its semicolon ends as if it had one. So what the
            // next line declares is known.
            Err(_)
                if kind == Kind::Semicolon
                    && self.at_new_line()
                    && self.kind().is_word()
                    && self.stopped().is_none() =>
            {
                Ok(())
            }
            result => result.map(drop),
        }
    }

    fn at_new_line(&self) -> bool {
        self.at > 0 && self.tokens[self.at - 1].span.line != self.span().line
    }

    #[inline]
    fn identifier(&mut self) -> Parsed<Token> {
        if self.at_name() && !self.at_reserved_name() {
            Ok(Token {
                kind: Kind::Identifier,
                ..self.take()
            })
        } else {
            Err(self.missing(Kind::Identifier))
        }
    }

    #[inline]
    fn text(&self, token: Token) -> &'a str {
        self.symbols.text(token.symbol)
    }

    #[inline]
    fn meaning(&self, word: Token) -> Meaning {
        self.symbols.meaning(word.symbol)
    }

    /// Moves past the braces that open here.
    fn skip_braces(&mut self) -> Parsed {
        self.expect(Kind::OpenBrace)?;
        let mut depth = 1u32;
        while depth > 0 {
            match self.take().kind {
                Kind::OpenBrace => depth += 1,
                Kind::CloseBrace => depth -= 1,
                Kind::End => return Err(self.missing(Kind::CloseBrace)),
                _ => {}
            }
        }
        Ok(())
    }

    // The checker.

    #[inline]
    fn builder(&mut self) -> &mut Builder<'a> {
        &mut self.checker.builder
    }

    #[inline]
    fn options(&self) -> CheckOptions {
        self.checker.builder.options
    }

    /// Runs `parse` in a block scope of its own.
    #[inline]
    fn in_block<T>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T {
        self.checker.scopes.open_block();
        let result = parse(self);
        self.checker.scopes.close_block();
        result
    }

    // Errors, and going on after them.

    /// Reports an error. Parsing goes on unless the caller returns the result as `Err`.
    #[cold]
    fn error(&mut self, span: Span, kind: Diag, message: impl Into<String>) -> Reported {
        self.builder().report.error(span, kind, message)
    }

    /// Reports an error about `expr`, unless that has had one already.
    fn refuse(&mut self, expr: ExprId, span: Span, kind: Diag, message: &str) {
        if expr != INVALID {
            self.error(span, kind, message);
        }
    }

    #[cold]
    fn missing(&mut self, kind: Kind) -> Reported {
        let wanted = match (kind.punctuation(), kind) {
            (Some(spelling), _) => format!("'{spelling}'"),
            (None, Kind::Identifier) => "a name".into(),
            (None, Kind::Integer) => "an integer".into(),
            (None, keyword) => format!("'{keyword:?}'").to_lowercase(),
        };
        let was_stopped = self.stopped().is_some();
        let reported = self.unexpected(&wanted);
        // The next token may be lines away from where the semicolon belongs.
        if kind == Kind::Semicolon && !was_stopped && self.at_new_line() {
            let last = self.tokens[self.at - 1].span;
            self.builder().report.note(last, "it belongs after this");
        }
        reported
    }

    /// Reports that the next token is not what `wanted` describes.
    #[cold]
    fn unexpected(&mut self, wanted: &str) -> Reported {
        if let Some(reported) = self.stopped() {
            return reported;
        }
        let token = self.peek();
        if token.kind == Kind::UnclosedString {
            let message = "this string is not closed on its line";
            return self.error(token.span, Diag::UnclosedString, message);
        }
        let found = self.symbols.describe(token);
        let mut message = format!("syntax error: expected {wanted}, found {found}");
        if token.kind.is_keyword_of_dxc() && !self.is_dxc() {
            message.push_str(", which needs shader model 6");
        }
        self.error(token.span, Diag::Syntax, message)
    }

    /// Reports `limit` at the next token, and ends parsing.
    #[cold]
    fn stop(&mut self, limit: Limit) -> Reported {
        let span = self.span();
        self.builder().report.stop(span, limit)
    }

    #[inline]
    fn stopped(&self) -> Option<Reported> {
        self.checker.builder.report.stopped()
    }

    /// Runs `parse` one level deeper. Every recursion but that of `else if` goes through here, so
    /// this is where the limits take effect.
    #[inline]
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.budget.is_exhausted() {
            return Err(self.stop(limits::STEPS));
        }
        if self.depth >= limits::NESTING.max || self.stopped().is_some() {
            return Err(self.stop(limits::NESTING));
        }
        self.obey_pragmas();
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// Calls `parse` until `close`, which it takes. After a syntax error it goes on with the next
    /// item.
    fn items(&mut self, close: Kind, mut parse: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        let opening = self.tokens[self.at.saturating_sub(1)];
        while self.kind() != close {
            if self.kind() == Kind::End {
                let reported = self.missing(close);
                self.builder()
                    .report
                    .note(opening.span, "this brace is still open");
                return Err(reported);
            }
            let start = self.at;
            if let Err(reported) = self.nested(&mut parse) {
                if self.stopped().is_some() {
                    return Err(reported);
                }
                self.skip_item(start);
                if self.kind() == Kind::End {
                    return Err(reported);
                }
            }
            if self.checker.builder.report.error_count() >= limits::ERRORS.max {
                self.stop(limits::ERRORS);
            }
        }
        self.take();
        Ok(())
    }

    /// Moves past the statement or declaration that begins at `start`, and has an error here.
    ///
    /// That ends with the first semicolon or closing brace after the error that is in none of the
    /// item's own braces. A brace that closes the enclosing block is left for it.
    #[cold]
    fn skip_item(&mut self, start: usize) {
        let error_position = self.at;
        let mut open_braces = 0u32;
        self.waiting_vulkan = None;
        self.seek(start);
        loop {
            match self.kind() {
                Kind::End => return,
                Kind::CloseBrace if open_braces == 0 && self.at > start => return,
                Kind::OpenBrace => open_braces += 1,
                Kind::CloseBrace => open_braces = open_braces.saturating_sub(1),
                _ => {}
            }
            let may_end = matches!(self.take().kind, Kind::Semicolon | Kind::CloseBrace);
            if may_end && open_braces == 0 && self.at > error_position {
                return;
            }
        }
    }

    // Pragmas.

    #[inline]
    fn obey_pragmas(&mut self) {
        self.obey_pragmas_up_to(self.at);
    }

    /// Obeys the pragmas that precede the token at `position`.
    #[inline]
    fn obey_pragmas_up_to(&mut self, position: usize) {
        while let [next, rest @ ..] = self.pragmas
            && next.position <= position
        {
            self.obey(&next.pragma);
            self.pragmas = rest;
        }
    }

    #[cold]
    fn obey(&mut self, pragma: &Pragma) {
        match *pragma {
            Pragma::PackMatrix(majority) => {
                self.default_majority = majority.or(self.options().majority());
            }
            Pragma::Warning(code, level) => self.builder().report.set_warning_level(code, level),
            Pragma::NamedWarning(ref pragma) => self.builder().report.obey(pragma),
            Pragma::Def(ref def) => self.checker.variables().preset_constant(def),
        }
    }
}
