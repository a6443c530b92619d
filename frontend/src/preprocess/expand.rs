//! Expanding macros.

use std::ops::Range;

use smallvec::SmallVec;

use hlslc_common::Diag;

use super::define::{Macro, MacroKind};
use super::{Outcome, Preprocessor};
use crate::lexer::Lexer;
use crate::token::{Kind, Token};
use crate::{limits, literal};

/// Where each argument lies in [`Preprocessor::arguments`].
type Arguments = SmallVec<[Range<usize>; 8]>;

impl Preprocessor<'_> {
    /// Replaces the macro `name`, and its arguments, with pending tokens. If it is no call, it goes to the output.
    #[inline(never)]
    pub(super) fn expand(&mut self, mut name: Token, lexer: &mut Lexer) -> Outcome {
        let definition = self.macro_named(name.symbol);
        if name.inert || definition.expanding || definition.names_itself {
            name.inert = true;
            self.output.push(name);
            return Ok(());
        }
        match definition.kind {
            MacroKind::Line => self.output_made(name, Kind::Integer, &name.span.line.to_string()),
            MacroKind::File => {
                let file = literal::quote(&self.diagnostics.files()[usize::from(name.span.file)]);
                self.spend_text(name, file.len())?;
                self.output_made(name, Kind::String, &file);
            }
            MacroKind::Function => {
                let base = self.arguments.len();
                let mut arguments = None;
                if self.opens_call(lexer) && self.read_arguments(name, lexer)? {
                    self.expand_arguments(name, base, lexer)?;
                    arguments = self.split_arguments(name, definition, base);
                }
                match arguments {
                    Some(arguments) => self.substitute(name, definition, &arguments)?,
                    None => self.output.push(name),
                }
                self.arguments.truncate(base);
            }
            _ => self.substitute(name, definition, &[])?,
        }
        Ok(())
    }

    fn output_made(&mut self, place: Token, kind: Kind, text: &str) {
        let symbol = self.symbols.intern(text);
        self.output.push(Token {
            kind,
            symbol,
            ..place
        });
    }

    /// Takes the parenthesis after the name of a macro. FXC looks for it only on the same line.
    fn opens_call(&mut self, lexer: &mut Lexer) -> bool {
        let next = loop {
            match self.pending.pop() {
                Some(token) if token.kind == Kind::MacroEnd => {
                    self.macros[token.symbol.index()].expanding = false
                }
                Some(token) => break token,
                None if lexer.at_line_end() => return false,
                None => break lexer.next(&mut self.symbols),
            }
        };
        if next.kind != Kind::OpenParen {
            self.pending.push(next);
        }
        next.kind == Kind::OpenParen
    }

    /// Reads up to the closing parenthesis, and says whether there is one.
    fn read_arguments(&mut self, name: Token, lexer: &mut Lexer) -> Outcome<bool> {
        let mut depth = 0u32;
        loop {
            let mut token = self.next(lexer)?;
            match token.kind {
                Kind::End => {
                    let message = format!(
                        "the call of the macro {} is never closed",
                        self.symbols.describe(name)
                    );
                    self.diagnostics
                        .error(name.span, Diag::UnclosedMacroCall, message);
                    self.pending.push(token);
                    return Ok(false);
                }
                Kind::CloseParen if depth == 0 => return Ok(true),
                kind => depth = depth.saturating_add_signed(kind.nesting()),
            }
            token.inert |= token.kind.is_word() && self.macro_named(token.symbol).expanding;
            self.spend_tokens(name, 1)?;
            self.arguments.push(token);
        }
    }

    /// Unlike C, FXC expands the arguments before it looks for their commas, and even where `#` or `##` takes them.
    fn expand_arguments(&mut self, name: Token, base: usize, lexer: &mut Lexer) -> Outcome {
        if !self.arguments[base..]
            .iter()
            .any(|&token| self.names_macro(token))
        {
            return Ok(());
        }
        self.spent.macro_depth += 1;
        if self.spent.macro_depth > limits::MACRO_DEPTH {
            return Err(self.past_limit(
                name.span,
                limits::MACRO_DEPTH as usize,
                "nested macro calls",
            ));
        }
        self.pending.push(Token {
            kind: Kind::End,
            ..name
        });
        self.pending.extend(self.arguments.drain(base..).rev());
        let written = self.output.len();
        self.expand_all(lexer)?;
        self.arguments.extend(self.output.drain(written..));
        self.spent.macro_depth -= 1;
        Ok(())
    }

    fn split_arguments(
        &mut self,
        name: Token,
        definition: Macro,
        base: usize,
    ) -> Option<Arguments> {
        let (mut arguments, mut start, mut depth) = (Arguments::new(), base, 0u32);
        for (at, token) in (base..).zip(&self.arguments[base..]) {
            depth = depth.saturating_add_signed(token.kind.nesting());
            if token.kind == Kind::Comma && depth == 0 {
                arguments.push(std::mem::replace(&mut start, at + 1)..at);
            }
        }
        if definition.parameters > 0 || base < self.arguments.len() {
            arguments.push(start..self.arguments.len());
        }
        if arguments.len() != definition.parameters as usize {
            let (called, wanted) = (self.symbols.describe(name), definition.parameters);
            let message = format!(
                "the macro {called} takes {wanted} arguments, not {}",
                arguments.len()
            );
            self.diagnostics
                .error(name.span, Diag::MacroArgumentCount, message);
            return None;
        }
        Some(arguments)
    }

    fn spend_tokens(&mut self, name: Token, count: usize) -> Outcome {
        self.spent.macro_tokens += count;
        if self.spent.macro_tokens > limits::TOKENS {
            return Err(self.past_limit(name.span, limits::TOKENS, "tokens in macro expansions"));
        }
        Ok(())
    }

    /// Makes the body pending. Its own tokens take the place of the call, where a reader will look for them.
    fn substitute(
        &mut self,
        name: Token,
        definition: Macro,
        arguments: &[Range<usize>],
    ) -> Outcome {
        self.spend_tokens(name, definition.body().len() + 1)?;
        self.macros[name.symbol.index()].expanding = true;
        self.pending.push(Token {
            kind: Kind::MacroEnd,
            ..name
        });
        let start = self.pending.len();
        // Where the last piece of the body began among the pending tokens, and whether `##` follows it.
        let (mut piece, mut pasting) = (start, false);
        let mut body = definition.body();
        while let Some(index) = body.next() {
            let token = Token {
                span: name.span,
                ..self.bodies[index]
            };
            let here = self.pending.len();
            match token.kind {
                Kind::Paste if definition.has_operators => {
                    pasting = true;
                    continue;
                }
                Kind::Hash if definition.has_operators => match self.bodies[body.clone()] {
                    [
                        Token {
                            kind: Kind::Parameter,
                            symbol,
                            ..
                        },
                        ..,
                    ] => {
                        body.next();
                        self.stringify(token, arguments[symbol.index()].clone(), Kind::String)?;
                    }
                    [
                        at,
                        Token {
                            kind: Kind::Parameter,
                            symbol,
                            ..
                        },
                        ..,
                    ] if self.symbols.spelling(at) == "@" => {
                        body.nth(1);
                        self.stringify(token, arguments[symbol.index()].clone(), Kind::Character)?;
                    }
                    _ => self.pending.push(token),
                },
                Kind::Parameter => {
                    let argument = arguments[token.symbol.index()].clone();
                    self.spend_tokens(name, argument.len())?;
                    self.pending.extend_from_slice(&self.arguments[argument]);
                    if let Some(first) = self.pending.get_mut(here) {
                        first.spaced = token.spaced;
                    }
                }
                _ => self.pending.push(token),
            }
            if !std::mem::take(&mut pasting) {
                piece = here;
            } else if piece < here && here < self.pending.len() {
                // The `2D` of `name##2D` is two tokens.
                let goes_on = |next: &Token| !next.spaced && next.kind.is_word();
                pasting = token.kind.has_symbol()
                    && self.bodies[body.clone()].first().is_some_and(goes_on);
                let first = here - self.number_prefix(&self.pending[start..here]).unwrap_or(1);
                let made = self.paste(&SmallVec::<[Token; 4]>::from_slice(
                    &self.pending[first..=here],
                ))?;
                self.pending.splice(first..=here, made);
            }
        }
        if !arguments.is_empty()
            && self.pending[start..]
                .iter()
                .any(|token| token.kind == Kind::Paste)
        {
            self.paste_from_arguments(start)?;
        }
        if let Some(first) = self.pending.get_mut(start) {
            first.spaced = name.spaced;
        }
        self.pending[start..].reverse();
        Ok(())
    }

    /// Unlike C, FXC also obeys a `##` that an argument brings into the body, which is pending from `start` on.
    #[cold]
    fn paste_from_arguments(&mut self, start: usize) -> Outcome {
        for token in self.pending.split_off(start) {
            if let [
                ..,
                left,
                Token {
                    kind: Kind::Paste, ..
                },
            ] = self.pending[start..]
            {
                let made = self.paste(&[left, token])?;
                self.pending.splice(self.pending.len() - 2.., made);
            } else {
                self.pending.push(token);
            }
        }
        Ok(())
    }
}
