//! Expands macros: reads the arguments of a call, and substitutes them into the body.
//!
//! The calls here are FXC's. `standard.rs` has C's, and shares the steps.

use std::ops::Range;

use hlslc_common::{Diag, Span};
use smallvec::SmallVec;

use super::macros::{Macro, MacroKind};
use super::{Outcome, Preprocessor};
use crate::lexer::Lexer;
use crate::limits;
use crate::token::{Kind, Token};

/// Where one argument lies in [`Preprocessor::arguments`].
pub(super) type Argument = Range<usize>;

/// The token that keeps an expansion from reading past the arguments of `name`.
fn end_of_arguments(name: Token) -> Token {
    Token {
        kind: Kind::End,
        ..name
    }
}

impl Preprocessor<'_> {
    /// Replaces the macro `name`, and its arguments, with pending tokens. If the name is not to be
    /// expanded here, it goes to the output.
    #[inline(never)]
    pub(super) fn expand(&mut self, mut name: Token, lexer: &mut Lexer) -> Outcome {
        let definition = self.macros.get(name.symbol);
        if name.no_expand || definition.is_expanding || (definition.names_itself && !self.is_c()) {
            name.no_expand = true;
            self.output.push(name);
            return Ok(());
        }
        match definition.kind {
            MacroKind::Function | MacroKind::Object if self.is_c() => {
                self.expand_as_c(name, definition, lexer)
            }
            MacroKind::Function => self.expand_call(name, definition, lexer),
            MacroKind::Object | MacroKind::Undefined => self.substitute(name, definition, &[]),
            builtin => self.expand_builtin(name, builtin, lexer),
        }
    }

    fn expand_call(&mut self, name: Token, definition: Macro, lexer: &mut Lexer) -> Outcome {
        let first = self.arguments.len();
        let mut arguments = None;
        if self.take_call_parenthesis(lexer) {
            match self.read_up_to_parenthesis(name, lexer)? {
                None => {
                    self.expand_arguments(name, first, lexer)?;
                    arguments = self.split_arguments(name, definition, first);
                }
                Some(end) if self.ends_an_include(lexer) => {
                    self.resume_after_include(name, first, end);
                    return Ok(());
                }
                Some(end) => self.report_unclosed_call(name, end),
            }
        }
        match arguments {
            Some(arguments) => self.substitute(name, definition, &arguments)?,
            None => self.output.push(name),
        }
        self.arguments.truncate(first);
        Ok(())
    }

    /// Whether the [`Kind::End`] that was just read is that of an included file.
    fn ends_an_include(&self, lexer: &Lexer) -> bool {
        self.open_files.len() > 1 && self.usage.macro_depth == 0 && !lexer.in_directive
    }

    /// In FXC a call may go on in the file that included its start. So what has been read of it,
    /// with the arguments from the position `first` on, is read again after `end`.
    #[cold]
    fn resume_after_include(&mut self, name: Token, first: usize, end: Token) {
        let parenthesis = Token {
            kind: Kind::OpenParen,
            ..name
        };
        self.pending.extend(self.arguments.drain(first..).rev());
        self.pending.extend([parenthesis, name, end]);
    }

    #[cold]
    fn report_unclosed_call(&mut self, name: Token, end: Token) {
        let called = self.symbols.describe(name);
        let message = format!("the call of the macro {called} is never closed");
        self.error(name.span, Diag::UnclosedMacroCall, message);
        self.pending.push(end);
    }

    /// Takes the parenthesis after the name of a macro, and says whether there is one. FXC looks
    /// for it only on the same line.
    pub(super) fn take_call_parenthesis(&mut self, lexer: &mut Lexer) -> bool {
        let next = loop {
            match self.pending.pop() {
                Some(end) if end.kind == Kind::MacroEnd => self.macros.end_expansion(end.symbol),
                Some(token) => break token,
                None if !self.is_c() && lexer.at_line_end() => return false,
                None => break lexer.next(&mut self.symbols),
            }
        };
        if next.kind != Kind::OpenParen {
            self.pending.push(next);
            return false;
        }
        true
    }

    /// Reads up to the closing parenthesis, and says whether there is one.
    pub(super) fn read_arguments(&mut self, name: Token, lexer: &mut Lexer) -> Outcome<bool> {
        let end = self.read_up_to_parenthesis(name, lexer)?;
        if let Some(end) = end {
            self.report_unclosed_call(name, end);
        }
        Ok(end.is_none())
    }

    /// Gives the [`Kind::End`] that comes before the closing parenthesis, if one does.
    fn read_up_to_parenthesis(&mut self, name: Token, lexer: &mut Lexer) -> Outcome<Option<Token>> {
        let mut depth = 0u32;
        loop {
            let mut token = self.next(lexer)?;
            match token.kind {
                Kind::End => return Ok(Some(token)),
                Kind::CloseParen if depth == 0 => return Ok(None),
                kind => depth = depth.saturating_add_signed(self.argument_nesting(kind)),
            }
            // The expansion that this name stands in may end before the arguments do.
            token.no_expand |= token.kind.is_word() && self.macros.get(token.symbol).is_expanding;
            self.count_expanded_tokens(1, name.span)?;
            self.arguments.push(token);
        }
    }

    /// How a token changes the depth of the brackets that hide commas. In C only parentheses do.
    pub(super) fn argument_nesting(&self, kind: Kind) -> i32 {
        if self.is_c() && !matches!(kind, Kind::OpenParen | Kind::CloseParen) {
            return 0;
        }
        kind.nesting()
    }

    /// Expands the arguments from the position `first` on.
    ///
    /// Unlike C, FXC does that before it looks for their commas, and even where `#` or `##` takes
    /// them.
    fn expand_arguments(&mut self, name: Token, first: usize, lexer: &mut Lexer) -> Outcome {
        let is_macro = |&token: &Token| self.macros.is_named_by(token);
        if !self.arguments[first..].iter().any(is_macro) {
            return Ok(());
        }
        self.pending.push(end_of_arguments(name));
        self.pending.extend(self.arguments.drain(first..).rev());
        let start = self.expand_pending_arguments(name, lexer)?;
        self.arguments.extend(self.output.drain(start..));
        Ok(())
    }

    /// Expands `tokens` by themselves, as an argument of `name`.
    pub(super) fn expanded(
        &mut self,
        tokens: Vec<Token>,
        name: Token,
        lexer: &mut Lexer,
    ) -> Outcome<Vec<Token>> {
        self.pending.push(end_of_arguments(name));
        self.pending.extend(tokens.into_iter().rev());
        let start = self.expand_pending_arguments(name, lexer)?;
        Ok(self.output.split_off(start))
    }

    /// Expands up to the pending [`end_of_arguments`], and gives where that starts in the output.
    fn expand_pending_arguments(&mut self, name: Token, lexer: &mut Lexer) -> Outcome<usize> {
        self.usage.macro_depth += 1;
        self.check_limit(self.usage.macro_depth, limits::MACRO_DEPTH, name.span)?;
        let start = self.output.len();
        self.expand_all(lexer)?;
        self.usage.macro_depth -= 1;
        Ok(start)
    }

    /// Splits the tokens from the position `first` on at their commas. `None` comes after an error.
    fn split_arguments(
        &mut self,
        name: Token,
        definition: Macro,
        first: usize,
    ) -> Option<SmallVec<[Argument; 8]>> {
        let mut arguments = SmallVec::new();
        let mut start = first;
        let mut depth = 0u32;
        for (position, token) in (first..).zip(&self.arguments[first..]) {
            depth = depth.saturating_add_signed(token.kind.nesting());
            if token.kind == Kind::Comma && depth == 0 {
                arguments.push(start..position);
                start = position + 1;
            }
        }
        // `F()` has one empty argument, unless `F` takes none.
        let wanted = definition.parameters as usize;
        if wanted > 0 || first < self.arguments.len() {
            arguments.push(start..self.arguments.len());
        }
        if arguments.len() != wanted {
            self.report_argument_count(name, wanted, arguments.len());
            return None;
        }
        Some(arguments)
    }

    pub(super) fn report_argument_count(&mut self, name: Token, wanted: usize, given: usize) {
        let called = self.symbols.describe(name);
        let message = format!("the macro {called} takes {wanted} arguments, not {given}");
        self.error(name.span, Diag::MacroArgumentCount, message);
    }

    #[inline]
    fn count_expanded_tokens(&mut self, count: usize, span: Span) -> Outcome {
        self.usage.expanded_tokens += count;
        self.check_limit(self.usage.expanded_tokens, limits::EXPANDED_TOKENS, span)
    }

    /// Makes the body of the macro `name` pending, with `arguments` in place of its parameters.
    fn substitute(&mut self, name: Token, definition: Macro, arguments: &[Argument]) -> Outcome {
        let start = self.begin_substitution(name, definition)?;
        if definition.has_operators {
            self.push_body_with_operators(definition, arguments, name.span)?;
        } else {
            for position in definition.body() {
                self.push_body_token(position, arguments, name.span)?;
            }
        }
        let is_paste = |token: &Token| token.kind == Kind::Paste;
        if !arguments.is_empty() && self.pending[start..].iter().any(is_paste) {
            self.paste_from_arguments(start)?;
        }
        self.end_substitution(name, start);
        Ok(())
    }

    /// Gives where the expansion of `name` starts. It is built in reading order on top of the
    /// pending tokens, and [`Self::end_substitution`] reverses it.
    #[inline]
    pub(super) fn begin_substitution(&mut self, name: Token, definition: Macro) -> Outcome<usize> {
        self.count_expanded_tokens(definition.body().len() + 1, name.span)?;
        let place = self.macros.place_of(definition);
        self.provenance.add_expansion(name.span, name.symbol, place);
        self.macros.begin_expansion(name.symbol);
        self.pending.push(Token {
            kind: Kind::MacroEnd,
            ..name
        });
        Ok(self.pending.len())
    }

    #[inline]
    pub(super) fn end_substitution(&mut self, name: Token, start: usize) {
        if let Some(first) = self.pending.get_mut(start) {
            first.after_space = name.after_space;
        }
        self.pending[start..].reverse();
    }

    /// Pushes the token of a body that is at `position`, or the argument that it stands for.
    ///
    /// The body's own tokens get the span of the call, since a reader looks for errors there.
    #[inline]
    pub(super) fn push_body_token(
        &mut self,
        position: usize,
        arguments: &[Argument],
        span: Span,
    ) -> Outcome {
        let token = self.macros.body_tokens()[position];
        if token.kind != Kind::Parameter {
            self.pending.push(Token { span, ..token });
            return Ok(());
        }
        let argument = arguments[token.symbol.index()].clone();
        self.count_expanded_tokens(argument.len(), span)?;
        let start = self.pending.len();
        self.pending.extend_from_slice(&self.arguments[argument]);
        if let Some(first) = self.pending.get_mut(start) {
            first.after_space = token.after_space;
        }
        Ok(())
    }
}
