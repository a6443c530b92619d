//! The tokens of a file, kept for the compiles of a batch that share it.
//!
//! Directives and macro names are always read from the text. The runs of plain tokens between them are replayed.

use std::sync::Arc;

use crate::lexer::{Lexer, Position};
use crate::symbols::{Symbol, Symbols};
use crate::token::{Kind, Token};

#[derive(Debug)]
pub struct Recording {
    /// Each with the position after it.
    tokens: Vec<(Token, Position)>,
    symbols: Symbols,
}

impl Recording {
    pub fn new(text: &str) -> Self {
        let (mut lexer, mut symbols) = (Lexer::new(text, 0), Symbols::new());
        let all = std::iter::repeat_with(|| (lexer.next(&mut symbols), lexer.position()));
        let tokens = all
            .take_while(|(token, _)| token.kind != Kind::End)
            .take(crate::limits::TOKENS)
            .collect();
        Self { tokens, symbols }
    }
}

/// One compile's reading of a [`Recording`].
pub struct Replay {
    recording: Arc<Recording>,
    /// The compile's symbol for each of the recording's, once it is needed.
    symbols: Vec<Option<Symbol>>,
}

impl Replay {
    pub fn new(recording: Arc<Recording>) -> Self {
        Self {
            symbols: vec![None; recording.symbols.len()],
            recording,
        }
    }

    /// Offers `accept` the tokens that follow the one that `lexer` has just read, and moves past those that it takes.
    #[inline]
    pub fn play(
        &mut self,
        lexer: &mut Lexer,
        symbols: &mut Symbols,
        mut accept: impl FnMut(Token) -> bool,
    ) {
        let (
            Recording {
                tokens,
                symbols: spellings,
            },
            here,
        ) = (&*self.recording, lexer.position());
        // The recording can be out of step after the likes of `#include <a/*b>`, but not where a token ends.
        let Ok(last) = tokens.binary_search_by_key(&here.at, |(_, after)| after.at) else {
            return;
        };
        let mut reached = tokens[last].1;
        let shift = here.line.wrapping_sub(reached.line);
        for &(mut token, after) in &tokens[last + 1..] {
            (token.span.line, token.span.file) = (token.span.line.wrapping_add(shift), lexer.file);
            if token.kind.has_symbol() {
                let known = &mut self.symbols[token.symbol.index()];
                token.symbol =
                    *known.get_or_insert_with(|| symbols.intern(spellings.text(token.symbol)));
            }
            if !accept(token) {
                break;
            }
            reached = after;
        }
        lexer.resume(Position {
            line: reached.line.wrapping_add(shift),
            ..reached
        });
    }
}
