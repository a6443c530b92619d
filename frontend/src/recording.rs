//! The tokens of a file, kept for the compiles of a batch that share it.
//!
//! Macros differ between those compiles, so directives and macro names are always read from the
//! text. Only the runs of plain tokens between them are replayed.

use std::sync::Arc;

use hlslc_common::Dialect;

use crate::lexer::{Lexer, Position};
use crate::limits;
use crate::symbols::{Symbol, Symbols};
use crate::token::{Kind, Token};

/// All tokens of a file, as if it had no directives.
#[derive(Debug)]
pub struct Recording {
    tokens: Vec<Recorded>,
    symbols: Symbols,
}

#[derive(Clone, Copy, Debug)]
struct Recorded {
    token: Token,
    /// Where the lexer stood after it.
    end: Position,
}

impl Recording {
    pub fn new(text: &str, dialect: Dialect) -> Self {
        let mut lexer = Lexer::new(text, 0).in_dialect(dialect);
        let mut symbols = Symbols::new();
        let mut tokens = Vec::new();
        while tokens.len() < limits::TOKENS.max {
            let token = lexer.next(&mut symbols);
            if token.kind == Kind::End {
                break;
            }
            let end = lexer.position();
            tokens.push(Recorded { token, end });
        }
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

    /// Offers `accept` the tokens after the one that `lexer` has just read, until it refuses one.
    /// The lexer moves past those that were accepted.
    #[inline]
    pub fn play(
        &mut self,
        lexer: &mut Lexer,
        symbols: &mut Symbols,
        mut accept: impl FnMut(Token) -> bool,
    ) {
        let recording = &*self.recording;
        let here = lexer.position();
        // After the likes of `#include <a/*b>` the recording is out of step with the lexer. Once a
        // token of each ends at the same byte, both read the rest alike.
        let end_of = |recorded: &Recorded| recorded.end.at;
        let Ok(last) = recording.tokens.binary_search_by_key(&here.at, end_of) else {
            return;
        };
        let mut reached = recording.tokens[last].end;
        // `#line` may have changed the numbers of the lines.
        let line_shift = here.line.wrapping_sub(reached.line);
        for &Recorded { mut token, end } in &recording.tokens[last + 1..] {
            token.span.line = token.span.line.wrapping_add(line_shift);
            token.span.file = lexer.file;
            token.span.origin = token.span.origin.wrapping_add(lexer.first_origin);
            if token.kind.has_symbol() {
                let intern = || symbols.intern(recording.symbols.text(token.symbol));
                token.symbol = *self.symbols[token.symbol.index()].get_or_insert_with(intern);
            }
            if !accept(token) {
                break;
            }
            reached = end;
        }
        reached.line = reached.line.wrapping_add(line_shift);
        lexer.resume(reached);
    }
}
