//! `#` and `##`, which make new tokens from text.

use std::ops::Range;

use smallvec::SmallVec;

use super::{Outcome, Preprocessor};
use crate::lexer::Lexer;
use crate::token::{Kind, Token};
use crate::{limits, literal};

impl Preprocessor<'_> {
    pub(super) fn spend_text(&mut self, place: Token, bytes: usize) -> Outcome {
        self.spent.pasted_bytes += bytes;
        if self.spent.pasted_bytes > limits::PASTED_BYTES {
            return Err(self.past_limit(
                place.span,
                limits::PASTED_BYTES,
                "bytes of text made by macros",
            ));
        }
        Ok(())
    }

    /// `#name` makes a string, and `#@name` a character.
    pub(super) fn stringify(
        &mut self,
        place: Token,
        argument: Range<usize>,
        kind: Kind,
    ) -> Outcome {
        let mut text = String::new();
        for &token in &self.arguments[argument] {
            if text.len() > limits::PASTED_BYTES {
                break;
            }
            if token.spaced && !text.is_empty() {
                text.push(' ');
            }
            text.push_str(self.symbols.spelling(token));
        }
        self.spend_text(place, text.len())?;
        let quoted = if kind == Kind::String {
            literal::quote(&text)
        } else {
            format!("'{text}'")
        };
        let symbol = self.symbols.intern(&quoted);
        self.pending.push(Token {
            kind,
            symbol,
            ..place
        });
        Ok(())
    }

    /// How many of the last `tokens` are an unfinished number, such as `1e`, `1.0e-` or `0x`.
    pub(super) fn number_prefix(&self, tokens: &[Token]) -> Option<usize> {
        let has_sign = tokens
            .last()
            .is_some_and(|last| matches!(last.kind, Kind::Plus | Kind::Minus) && !last.spaced);
        let [.., digits, letter] = tokens[..tokens.len() - usize::from(has_sign)] else {
            return None;
        };
        let goes_on =
            !letter.spaced && matches!(self.symbols.spelling(letter), "e" | "E" | "x" | "X");
        (goes_on && matches!(digits.kind, Kind::Integer | Kind::Float))
            .then_some(2 + usize::from(has_sign))
    }

    /// Joins tokens. Where the text is not one token, it gives several.
    pub(super) fn paste(&mut self, parts: &[Token]) -> Outcome<SmallVec<[Token; 2]>> {
        let (left, text) = (
            parts[0],
            parts
                .iter()
                .map(|&part| self.symbols.spelling(part))
                .collect::<String>(),
        );
        self.spend_text(left, text.len())?;
        let mut lexer = Lexer::fragment(&text);
        let made = std::iter::repeat_with(|| lexer.next(&mut self.symbols))
            .take_while(|token| token.kind != Kind::End);
        Ok(made
            .map(|token| Token {
                span: left.span,
                spaced: left.spaced,
                ..token
            })
            .collect())
    }
}
