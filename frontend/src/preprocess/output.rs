//! The result of preprocessing, and its text.

use std::hash::{Hash, Hasher};

use hlslc_common::{Name, Span};

use super::PragmaAt;
use crate::literal;
use crate::symbols::Symbols;
use crate::token::Token;

/// The most lines that the text skips with line ends. For more it writes a `#line`.
const MAX_LINE_GAP: u32 = 8;

/// A preprocessed source. Two that hash alike check alike, with the same diagnostics.
#[derive(Debug)]
pub struct Tokens {
    /// The last is the end.
    pub(crate) tokens: Vec<Token>,
    pub(crate) symbols: Symbols,
    pub(crate) pragmas: Vec<PragmaAt>,
    pub(super) provenance: super::Provenance,
    /// The names of the files that spans refer to.
    pub(super) files: Vec<Name>,
    /// What [`ROOT_SIGNATURE_MACRO`](super::ROOT_SIGNATURE_MACRO) gives at the end of the source.
    pub root_signature: Option<String>,
    /// The main file, then each include once. Their text is not part of the hash.
    pub sources: Vec<super::ReadFile>,
}

impl Hash for Tokens {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        /// It ends a spelling, because UTF-8 never has it.
        const TERMINATOR: u8 = 0xff;
        // A strong hasher is slow to take a few bytes at a time.
        let mut bytes = Vec::with_capacity(self.tokens.len() * 16);
        for &token in &self.tokens {
            let Span {
                line, column, file, ..
            } = token.span;
            bytes.extend([token.kind as u8, token.after_space.into()]);
            bytes.extend(line.to_le_bytes());
            bytes.extend((u32::from(file) << u16::BITS | u32::from(column)).to_le_bytes());
            bytes.extend(self.symbols.spelling(token).as_bytes());
            bytes.push(TERMINATOR);
        }
        (bytes, &self.pragmas, &self.files, &self.root_signature).hash(hasher);
    }
}

impl Tokens {
    /// Adds to each error the macros and the includes that its position is in.
    pub fn explain(&self, diagnostics: &mut hlslc_common::Diagnostics) {
        self.provenance.explain(&self.symbols, diagnostics);
    }

    /// The bytes that `/P` writes: those of [`Self::to_text`], with strings in the encoding of the
    /// source.
    pub fn to_bytes(&self) -> Vec<u8> {
        hlslc_common::text::to_bytes(&self.to_text()).into_owned()
    }

    /// The tokens as text. Compiling it gives what compiling the source does, on the same lines.
    pub fn to_text(&self) -> String {
        let mut text = String::new();
        let mut pragmas = self.pragmas.iter().peekable();
        // The span of the last token, unless a pragma has been written since.
        let mut previous = None;
        for (position, &token) in self.tokens.iter().enumerate() {
            while let Some(next) = pragmas.next_if(|next| next.position <= position) {
                push_line(&mut text, &format!("#pragma {}", next.pragma));
                previous = None;
            }
            if position + 1 < self.tokens.len() {
                self.push_separator(&mut text, previous, token.span);
                text.push_str(self.symbols.spelling(token));
                previous = Some(token.span);
            }
        }
        end_line(&mut text);
        text
    }

    /// Writes what leads from the line of `previous` to that of `next`.
    fn push_separator(&self, text: &mut String, previous: Option<Span>, next: Span) {
        let in_same_file = previous.filter(|previous| previous.file == next.file);
        match in_same_file.map(|previous| next.line.wrapping_sub(previous.line)) {
            Some(0) => text.push(' '),
            Some(gap @ ..=MAX_LINE_GAP) => text.extend(std::iter::repeat_n('\n', gap as usize)),
            _ => {
                let file = literal::quote(&self.files[usize::from(next.file)]);
                push_line(text, &format!("#line {} {file}", next.line));
            }
        }
    }
}

/// Writes `line` on a line of its own.
fn push_line(text: &mut String, line: &str) {
    end_line(text);
    text.push_str(line);
    text.push('\n');
}

fn end_line(text: &mut String) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
}
