//! Expands macros: reads the arguments of a call, and substitutes them into the body.

use std::ops::Range;

use hlslc_common::{Diag, Span};
use smallvec::SmallVec;

use super::macros::{Macro, MacroKind};
use super::{Outcome, Preprocessor};
use crate::lexer::Lexer;
use crate::token::{Kind, Token};
use crate::{limits, literal};

/// Where one argument lies in [`Preprocessor::arguments`].
pub(super) type Argument = Range<usize>;

impl Preprocessor<'_> {
    /// Replaces the macro `name`, and its arguments, with pending tokens. If the name is not to be
    /// expanded here, it goes to the output.
    #[inline(never)]
    pub(super) fn expand(&mut self, mut name: Token, lexer: &mut Lexer) -> Outcome {
        let definition = self.macros.get(name.symbol);
        if name.no_expand || definition.is_expanding || definition.names_itself {
            name.no_expand = true;
            self.output.push(name);
            return Ok(());
        }
        let (kind, text) = match definition.kind {
            MacroKind::Function => return self.expand_call(name, definition, lexer),
            MacroKind::Object | MacroKind::Undefined => {
                return self.substitute(name, definition, &[]);
            }
            MacroKind::Line => (Kind::Integer, name.span.line.to_string()),
            MacroKind::File => {
                let file = literal::quote(&self.diagnostics.files()[usize::from(name.span.file)]);
                self.count_macro_text(file.len(), name.span)?;
                (Kind::String, file)
            }
        };
        let token = self.new_token(kind, &text, name);
        self.output.push(token);
        Ok(())
    }

    fn expand_call(&mut self, name: Token, definition: Macro, lexer: &mut Lexer) -> Outcome {
        let first = self.arguments.len();
        let mut arguments = None;
        if self.take_call_parenthesis(lexer) && self.read_arguments(name, lexer)? {
            self.expand_arguments(name, first, lexer)?;
            arguments = self.split_arguments(name, definition, first);
        }
        match arguments {
            Some(arguments) => self.substitute(name, definition, &arguments)?,
            None => self.output.push(name),
        }
        self.arguments.truncate(first);
        Ok(())
    }

    /// Takes the parenthesis after the name of a macro, and says whether there is one. FXC looks
    /// for it only on the same line.
    fn take_call_parenthesis(&mut self, lexer: &mut Lexer) -> bool {
        let next = loop {
            match self.pending.pop() {
                Some(end) if end.kind == Kind::MacroEnd => self.macros.end_expansion(end.symbol),
                Some(token) => break token,
                None if lexer.at_line_end() => return false,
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
    fn read_arguments(&mut self, name: Token, lexer: &mut Lexer) -> Outcome<bool> {
        let mut depth = 0u32;
        loop {
            let mut token = self.next(lexer)?;
            match token.kind {
                Kind::End => {
                    let called = self.symbols.describe(name);
                    let message = format!("the call of the macro {called} is never closed");
                    self.error(name.span, Diag::UnclosedMacroCall, message);
                    self.pending.push(token);
                    return Ok(false);
                }
                Kind::CloseParen if depth == 0 => return Ok(true),
                kind => depth = depth.saturating_add_signed(kind.nesting()),
            }
            // The expansion that this name stands in may end before the arguments do.
            token.no_expand |= token.kind.is_word() && self.macros.get(token.symbol).is_expanding;
            self.count_expanded_tokens(1, name.span)?;
            self.arguments.push(token);
        }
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
        self.usage.macro_depth += 1;
        self.check_limit(self.usage.macro_depth, limits::MACRO_DEPTH, name.span)?;
        // The end token keeps the expansion from reading past the arguments.
        self.pending.push(Token {
            kind: Kind::End,
            ..name
        });
        self.pending.extend(self.arguments.drain(first..).rev());
        let start = self.output.len();
        self.expand_all(lexer)?;
        self.arguments.extend(self.output.drain(start..));
        self.usage.macro_depth -= 1;
        Ok(())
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
        let given = arguments.len();
        if given != wanted {
            let called = self.symbols.describe(name);
            let message = format!("the macro {called} takes {wanted} arguments, not {given}");
            self.error(name.span, Diag::MacroArgumentCount, message);
            return None;
        }
        Some(arguments)
    }

    #[inline]
    fn count_expanded_tokens(&mut self, count: usize, span: Span) -> Outcome {
        self.usage.expanded_tokens += count;
        self.check_limit(self.usage.expanded_tokens, limits::EXPANDED_TOKENS, span)
    }

    /// Makes the body of the macro `name` pending, with `arguments` in place of its parameters.
    ///
    /// The expansion is built in reading order on top of the pending tokens, and then reversed.
    fn substitute(&mut self, name: Token, definition: Macro, arguments: &[Argument]) -> Outcome {
        self.count_expanded_tokens(definition.body().len() + 1, name.span)?;
        self.macros.begin_expansion(name.symbol);
        self.pending.push(Token {
            kind: Kind::MacroEnd,
            ..name
        });
        let start = self.pending.len();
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
        if let Some(first) = self.pending.get_mut(start) {
            first.after_space = name.after_space;
        }
        self.pending[start..].reverse();
        Ok(())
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
