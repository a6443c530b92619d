//! The parser: recursive descent that hands each construct straight to the checker.
//!
//! `Err` means a syntax error, after which the parser skips to the next statement or declaration. An error of meaning
//! does not interrupt it.

mod declaration;
mod effect;
mod expression;
mod function;
mod register;
mod statement;
mod structure;
mod types;

use hlslc_common::{Diag, Diagnostics, Reported, Span};
use hlslc_hir::{BufferKind, Module, Statement};

use self::statement::Jumps;
use crate::check::{CheckOptions, Checker};
use crate::limits;
use crate::preprocess::{Pragma, Tokens};
use crate::token::{Kind, Token};

type Parsed<T = ()> = Result<T, Reported>;

/// Parses and checks a whole source. `diagnostics` is that of preprocessing, or a clone of it.
pub fn check(
    tokens: &Tokens,
    options: CheckOptions,
    diagnostics: &mut Diagnostics,
) -> Result<Module, Reported> {
    let _span = tracing::info_span!("check").entered();
    diagnostics.reset_warning_levels();
    let mut parser = Parser {
        tokens: &tokens.tokens,
        at: 0,
        current: tokens.tokens[0],
        pragmas: &tokens.pragmas,
        checker: Checker::new(&tokens.symbols, tokens.tokens.len(), options, diagnostics),
        depth: 0,
        open_else_ifs: 0,
        statements: Vec::with_capacity(64),
        jumps: Jumps::default(),
        templated_buffer: None,
    };
    parser.declarations(None, Kind::End)?;
    if parser.checker.is_overworked() {
        return Err(parser.stop());
    }
    parser.obey_pragmas();
    parser.checker.finish()
}

struct Parser<'a> {
    /// The last is [`Kind::End`], which is never passed.
    tokens: &'a [Token],
    at: usize,
    /// The token at `at`.
    current: Token,
    /// Those not yet obeyed.
    pragmas: &'a [(usize, Pragma)],
    checker: Checker<'a>,
    depth: u32,
    /// How many `else if` enclose this point.
    open_else_ifs: u32,
    /// The statements of the blocks that are still open.
    statements: Vec<Statement>,
    jumps: Jumps,
    /// Set by a `ConstantBuffer<T>` type, for the declaration that it starts.
    templated_buffer: Option<BufferKind>,
}

impl<'a> Parser<'a> {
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
            (self.at, self.current) = (at, token);
        }
    }

    #[inline]
    fn take(&mut self) -> Token {
        let token = self.current;
        self.seek(self.at + 1);
        token
    }

    #[inline]
    fn eat(&mut self, kind: Kind) -> bool {
        if self.kind() != kind {
            return false;
        }
        self.take();
        true
    }

    #[inline]
    fn expect(&mut self, kind: Kind) -> Parsed<Token> {
        if self.kind() == kind {
            Ok(self.take())
        } else {
            Err(self.missing(kind))
        }
    }

    #[inline]
    fn text(&self, token: Token) -> &'a str {
        self.checker.text(token)
    }

    #[cold]
    fn missing(&mut self, kind: Kind) -> Reported {
        let wanted = match (kind.punctuation(), kind) {
            (Some(mark), _) => format!("'{mark}'"),
            (_, Kind::Identifier) => "a name".into(),
            (_, Kind::Integer) => "an integer".into(),
            _ => format!("'{kind:?}'").to_lowercase(),
        };
        self.unexpected(&wanted)
    }

    #[cold]
    fn unexpected(&mut self, wanted: &str) -> Reported {
        let token = self.peek();
        match (self.checker.stopped, token.kind) {
            (Some(reported), _) => reported,
            (_, Kind::OpenString) => self.checker.diagnostics.error(
                token.span,
                Diag::UnclosedString,
                "this string is not closed on its line",
            ),
            _ => {
                let message = format!(
                    "syntax error: expected {wanted}, found {}",
                    self.checker.symbols.describe(token)
                );
                self.checker
                    .diagnostics
                    .error(token.span, Diag::Syntax, message)
            }
        }
    }

    /// Runs `parse` one level deeper. Every recursion of the parser but `else if` goes through here.
    #[inline]
    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= limits::NESTING
            || self.checker.is_overworked()
            || self.checker.stopped.is_some()
        {
            return Err(self.stop());
        }
        self.obey_pragmas();
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    #[cold]
    fn stop(&mut self) -> Reported {
        match self.checker.is_overworked() {
            true => self
                .checker
                .past_limit(self.span(), limits::STEPS, "steps of checking"),
            false => {
                self.checker
                    .past_limit(self.span(), limits::NESTING.into(), "levels of nesting")
            }
        };
        self.unexpected("")
    }

    /// Calls `parse` until `close`, which it takes. After a syntax error it goes on with the next item.
    fn items(&mut self, close: Kind, mut parse: impl FnMut(&mut Self) -> Parsed) -> Parsed {
        while self.kind() != close {
            let start = self.at;
            if let Err(reported) = self.nested(&mut parse) {
                self.skip_item(start);
                if self.checker.stopped.is_some() || self.kind() == Kind::End {
                    return Err(reported);
                }
            }
            if self.checker.diagnostics.error_count() >= limits::ERRORS {
                self.checker
                    .past_limit(self.span(), limits::ERRORS as u64, "errors");
            }
        }
        self.take();
        Ok(())
    }

    /// Moves past the statement or declaration that begins at `start`.
    #[cold]
    fn skip_item(&mut self, start: usize) {
        let (fault, mut braces) = (self.at, 0u32);
        self.seek(start);
        while self.checker.stopped.is_none() {
            match self.kind() {
                Kind::End => return,
                Kind::CloseBrace if braces == 0 && self.at > start => return,
                Kind::OpenBrace => braces += 1,
                Kind::CloseBrace => braces = braces.saturating_sub(1),
                _ => {}
            }
            if matches!(self.take().kind, Kind::Semicolon | Kind::CloseBrace)
                && braces == 0
                && self.at > fault
            {
                return;
            }
        }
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

    #[inline]
    fn obey_pragmas(&mut self) {
        self.obey_pragmas_up_to(self.at);
    }

    /// Obeys the pragmas that precede the token at `position`.
    #[inline]
    fn obey_pragmas_up_to(&mut self, position: usize) {
        while let [(at, pragma), rest @ ..] = self.pragmas
            && *at <= position
        {
            self.obey(pragma);
            self.pragmas = rest;
        }
    }

    fn obey(&mut self, pragma: &Pragma) {
        let checker = &mut self.checker;
        match *pragma {
            Pragma::PackMatrix(majority) => {
                checker.majority = majority.or(checker.options.majority())
            }
            Pragma::Warning(code, level) => checker.diagnostics.set_warning_level(code, level),
            Pragma::Def(ref def) => checker.preset_constant(def),
        }
    }
}
