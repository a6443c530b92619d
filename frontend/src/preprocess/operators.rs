//! `#`, `#@` and `##`, which make new tokens from the text of others.

use std::ops::Range;

use hlslc_common::Span;
use smallvec::SmallVec;

use super::expand::Argument;
use super::macros::Macro;
use super::{Outcome, Preprocessor};
use crate::token::{Kind, Token};
use crate::{limits, literal};

/// `#operand`, which makes a string, or `#@operand`, which makes a character.
struct Quotation {
    kind: Kind,
    /// Unlike C, FXC takes any token here, and not only a parameter.
    operand: Token,
    /// How many tokens of the body it takes.
    length: usize,
}

impl Preprocessor<'_> {
    pub(super) fn count_macro_text(&mut self, bytes: usize, span: Span) -> Outcome {
        self.usage.macro_text = self.usage.macro_text.saturating_add(bytes);
        self.check_limit(self.usage.macro_text, limits::MACRO_TEXT, span)
    }

    /// A token with the spelling `text`, in the position of `replaced`.
    pub(super) fn new_token(&mut self, kind: Kind, text: &str, replaced: Token) -> Token {
        Token {
            kind,
            symbol: self.symbols.intern(text),
            ..replaced
        }
    }

    /// Pushes the body of a macro in reading order, and applies its operators. `span` is the
    /// call's.
    pub(super) fn push_body_with_operators(
        &mut self,
        definition: Macro,
        arguments: &[Argument],
        span: Span,
    ) -> Outcome {
        let start = self.pending.len();
        // Where the left operand of a `##` would begin among the pending tokens.
        let mut left = start;
        let mut follows_paste = false;
        let mut rest = definition.body();
        while !rest.is_empty() {
            let token = self.macros.body_tokens()[rest.start];
            if token.kind == Kind::Paste {
                follows_paste = true;
                rest.start += 1;
                continue;
            }
            let right = self.pending.len();
            match self.quotation(&self.macros.body_tokens()[rest.clone()]) {
                Some(quotation) => {
                    let hash = Token { span, ..token };
                    self.push_quoted(quotation.kind, quotation.operand, arguments, hash)?;
                    rest.start += quotation.length;
                }
                // FXC drops a `#` that ends the body.
                None if token.kind == Kind::Hash => break,
                None => {
                    self.push_body_token(rest.start, arguments, span)?;
                    rest.start += 1;
                }
            }
            if !follows_paste {
                left = right;
                continue;
            }
            follows_paste = false;
            // If either operand is an empty argument, the other stays as it is.
            if left < right && right < self.pending.len() {
                let first = right - self.left_operand_length(&self.pending[start..right]);
                self.paste(first..right + 1)?;
                // The `2D` of `name##2D` is two tokens, and both are pasted.
                let next = self.macros.body_tokens()[rest.clone()].first();
                follows_paste = token.kind.has_symbol()
                    && next.is_some_and(|next| !next.after_space && next.kind.is_word());
            }
        }
        Ok(())
    }

    /// The quotation that `body` starts with, if it starts with one.
    fn quotation(&self, body: &[Token]) -> Option<Quotation> {
        let (kind, operand, length) = match *body {
            [first, ..] if first.kind != Kind::Hash => return None,
            [_, at, operand, ..] if at.kind == Kind::Stray && self.symbols.spelling(at) == "@" => {
                (Kind::Character, operand, 3)
            }
            [_, operand, ..] => (Kind::String, operand, 2),
            _ => return None,
        };
        Some(Quotation {
            kind,
            operand,
            length,
        })
    }

    /// Pushes the text of `operand` as a string or a character, in the position of `hash`.
    pub(super) fn push_quoted(
        &mut self,
        kind: Kind,
        operand: Token,
        arguments: &[Argument],
        hash: Token,
    ) -> Outcome {
        let tokens = match operand.kind {
            Kind::Parameter => &self.arguments[arguments[operand.symbol.index()].clone()],
            _ => &[operand][..],
        };
        let mut text = String::new();
        for &token in tokens {
            if text.len() > limits::MACRO_TEXT.max {
                break;
            }
            if token.after_space && !text.is_empty() {
                text.push(' ');
            }
            text.push_str(self.symbols.spelling(token));
        }
        self.count_macro_text(text.len(), hash.span)?;
        let quoted = match kind {
            Kind::String => literal::quote(&text),
            _ => format!("'{text}'"),
        };
        let token = self.new_token(kind, &quoted, hash);
        self.pending.push(token);
        Ok(())
    }

    /// How many of the last `tokens` take part in a `##` that follows them.
    ///
    /// That is one, except after an unfinished number such as `1e`, `1.0e-` or `0x`. The lexer
    /// makes several tokens of those, where C's makes one.
    fn left_operand_length(&self, tokens: &[Token]) -> usize {
        let is_unfinished = |digits: Token, letter: Token| {
            matches!(digits.kind, Kind::Integer | Kind::Float)
                && !letter.after_space
                && matches!(self.symbols.spelling(letter), "e" | "E" | "x" | "X")
        };
        let is_sign =
            |sign: Token| matches!(sign.kind, Kind::Plus | Kind::Minus) && !sign.after_space;
        match *tokens {
            [.., digits, letter, sign] if is_sign(sign) && is_unfinished(digits, letter) => 3,
            [.., digits, letter] if is_unfinished(digits, letter) => 2,
            _ => 1,
        }
    }

    /// Joins the pending tokens at `positions`. Where the text is not one token, it gives several.
    pub(super) fn paste(&mut self, positions: Range<usize>) -> Outcome {
        let first = self.pending[positions.start];
        let text = self.join_spellings(&self.pending[positions.clone()]);
        self.count_macro_text(text.len(), first.span)?;
        let mut lexer = self.fragment(&text);
        let mut joined = SmallVec::<[Token; 2]>::new();
        loop {
            let token = lexer.next(&mut self.symbols);
            if token.kind == Kind::End {
                break;
            }
            joined.push(Token {
                span: first.span,
                after_space: first.after_space,
                ..token
            });
        }
        self.pending.splice(positions, joined);
        Ok(())
    }

    /// Unlike C, FXC also obeys a `##` that an argument brings into a body. That body is pending
    /// from the position `start` on, in reading order.
    #[cold]
    pub(super) fn paste_from_arguments(&mut self, start: usize) -> Outcome {
        for token in self.pending.split_off(start) {
            match self.pending[start..] {
                [.., _, ref mut operator] if operator.kind == Kind::Paste => {
                    *operator = token;
                    let end = self.pending.len();
                    self.paste(end - 2..end)?;
                }
                _ => self.pending.push(token),
            }
        }
        Ok(())
    }
}
