//! Macro calls as the C standard has them, which is how DXC expands them.
//!
//! The arguments are split before they are expanded. Beside `#` or `##` an argument is used as it
//! was written, and elsewhere it is expanded first, by itself. `expand.rs` has FXC's way, and the
//! parts that both share.

use hlslc_common::{Diag, Span};
use smallvec::SmallVec;

use super::expand::Argument;
use super::macros::{Macro, MacroKind};
use super::{Outcome, Preprocessor};
use crate::lexer::Lexer;
use crate::token::{Kind, Token};

/// The arguments of one call.
#[derive(Default)]
struct Arguments {
    written: SmallVec<[Argument; 8]>,
    /// Only those that the body uses away from `#` and `##` are expanded.
    expanded: SmallVec<[Argument; 8]>,
    /// Whether the call gives nothing for `...`, not even an empty argument.
    omits_variadic: bool,
}

impl Preprocessor<'_> {
    /// Replaces the macro `name` and its arguments with pending tokens.
    pub(super) fn expand_as_c(
        &mut self,
        name: Token,
        definition: Macro,
        lexer: &mut Lexer,
    ) -> Outcome {
        if definition.kind == MacroKind::Object {
            return self.substitute_as_c(name, definition, &Arguments::default());
        }
        let first = self.arguments.len();
        let mut arguments = None;
        if self.take_call_parenthesis(lexer) && self.read_arguments(name, lexer)? {
            arguments = self.split_as_c(name, definition, first);
        }
        match arguments {
            Some(mut arguments) => {
                self.expand_used_arguments(name, definition, &mut arguments, lexer)?;
                self.substitute_as_c(name, definition, &arguments)?;
            }
            None => self.output.push(name),
        }
        self.arguments.truncate(first);
        Ok(())
    }

    /// Splits the tokens from the position `first` on at their commas. `None` comes after an error.
    fn split_as_c(&mut self, name: Token, definition: Macro, first: usize) -> Option<Arguments> {
        let wanted = definition.parameters as usize;
        let end = self.arguments.len();
        let mut written = SmallVec::<[Argument; 8]>::new();
        let mut start = first;
        let mut depth = 0u32;
        for (position, token) in (first..).zip(&self.arguments[first..]) {
            depth = depth.saturating_add_signed(self.argument_nesting(token.kind));
            let is_in_variadic = definition.is_variadic && written.len() + 1 == wanted;
            if token.kind == Kind::Comma && depth == 0 && !is_in_variadic {
                written.push(start..position);
                start = position + 1;
            }
        }
        // `F()` has one empty argument, unless `F` names no parameter.
        let named = wanted - usize::from(definition.is_variadic);
        if named > 0 || first < end {
            written.push(start..end);
        }
        let omits_variadic = definition.is_variadic && written.len() == named;
        if omits_variadic {
            written.push(end..end);
        }
        if written.len() != wanted {
            self.report_argument_count(name, named, written.len());
            return None;
        }
        Some(Arguments {
            expanded: written.clone(),
            written,
            omits_variadic,
        })
    }

    fn expand_used_arguments(
        &mut self,
        name: Token,
        definition: Macro,
        arguments: &mut Arguments,
        lexer: &mut Lexer,
    ) -> Outcome {
        let mut is_done = SmallVec::<[bool; 8]>::from_elem(false, arguments.written.len());
        for position in definition.body() {
            let token = self.macros.body_tokens()[position];
            if token.kind != Kind::Parameter || self.is_operand(definition, position) {
                continue;
            }
            let index = token.symbol.index();
            let written = &self.arguments[arguments.written[index].clone()];
            if !std::mem::replace(&mut is_done[index], true)
                && written.iter().any(|&token| self.macros.is_named_by(token))
            {
                let expansion = self.expanded(written.to_vec(), name, lexer)?;
                let start = self.arguments.len();
                self.arguments.extend(expansion);
                arguments.expanded[index] = start..self.arguments.len();
            }
        }
        Ok(())
    }

    /// Whether `#` or `##` takes the token at `position` of a body as it was written.
    fn is_operand(&self, definition: Macro, position: usize) -> bool {
        let kind_at = |at: usize| {
            let is_inside = definition.body().contains(&at);
            is_inside.then(|| self.macros.body_tokens()[at].kind)
        };
        let [before, after] = [position.wrapping_sub(1), position + 1].map(kind_at);
        let is_pasted = before == Some(Kind::Paste) || after == Some(Kind::Paste);
        definition.has_operators
            && (before == Some(Kind::Hash) || (is_pasted && !self.options.expands_before_pasting))
    }

    fn substitute_as_c(
        &mut self,
        name: Token,
        definition: Macro,
        arguments: &Arguments,
    ) -> Outcome {
        let start = self.begin_substitution(name, definition)?;
        // Where the left operand of a `##` would begin among the pending tokens.
        let mut left = start;
        let mut follows_paste = false;
        let mut rest = definition.body();
        while let Some(position) = rest.next() {
            let token = self.macros.body_tokens()[position];
            let right = self.pending.len();
            match token.kind {
                Kind::Paste => {
                    follows_paste = true;
                    continue;
                }
                // The definition was checked for a parameter after each `#`.
                Kind::Hash if definition.kind == MacroKind::Function => {
                    let operand = self.macros.body_tokens()[position + 1];
                    let hash = Token {
                        span: name.span,
                        ..token
                    };
                    self.push_quoted(Kind::String, operand, &arguments.written, hash)?;
                    rest.next();
                }
                _ if self.is_operand(definition, position) => {
                    self.push_body_token(position, &arguments.written, name.span)?;
                }
                _ => self.push_body_token(position, &arguments.expanded, name.span)?,
            }
            if !std::mem::take(&mut follows_paste) {
                left = right;
            } else if left < right && self.is_variadic_after_comma(definition, token, right) {
                // GNU's `, ## __VA_ARGS__` pastes nothing, and drops a comma that nothing follows.
                if arguments.omits_variadic {
                    self.pending.pop();
                }
            } else if left < right && right < self.pending.len() {
                // Where either operand is an empty argument, the other stays as it is.
                self.paste_as_c(right - 1, name.span)?;
            }
        }
        self.end_substitution(name, start);
        Ok(())
    }

    /// Whether `token` stands for `...`, and a comma is pending before the position `at`.
    fn is_variadic_after_comma(&self, definition: Macro, token: Token, at: usize) -> bool {
        definition.is_variadic
            && token.kind == Kind::Parameter
            && token.symbol.0 + 1 == definition.parameters
            && self.pending[at - 1].kind == Kind::Comma
    }

    /// Joins the pending token at `left` with the next, which must give one token.
    fn paste_as_c(&mut self, left: usize, span: Span) -> Outcome {
        let before = self.pending.len();
        let text = self.join_spellings(&self.pending[left..left + 2]);
        self.paste(left..left + 2)?;
        // These are one token in C, and two here.
        let is_split = matches!(&*text, "::" | "->") || text.contains('.');
        if self.pending.len() != before - 1 && !is_split {
            let message = format!("pasting gives '{text}', which is not one token");
            self.error(span, Diag::DirectiveSyntax, message);
        }
        Ok(())
    }

    /// Reports a body in which `#` or `##` lacks an operand, and says whether there was none.
    pub(super) fn check_operators(&mut self, definition: Macro) -> bool {
        let body = &self.macros.body_tokens()[definition.body()];
        let mut ends = body.first().into_iter().chain(body.last());
        let lacks_parameter = |&(at, token): &(usize, &Token)| {
            definition.kind == MacroKind::Function
                && token.kind == Kind::Hash
                && body
                    .get(at + 1)
                    .is_none_or(|next| next.kind != Kind::Parameter)
        };
        let (span, message) = if let Some(end) = ends.find(|end| end.kind == Kind::Paste) {
            (end.span, "'##' cannot stand at either end of a macro")
        } else if let Some((_, hash)) = body.iter().enumerate().find(lacks_parameter) {
            (
                hash.span,
                "'#' must be followed by a parameter of the macro",
            )
        } else {
            return true;
        };
        self.error(span, Diag::DirectiveSyntax, message);
        false
    }
}
