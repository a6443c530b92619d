//! What preprocessing gives.

use std::fmt::Write;
use std::hash::{Hash, Hasher};

use hlslc_common::Name;

use super::Pragma;
use crate::literal;
use crate::symbols::Symbols;
use crate::token::Token;

/// A preprocessed source. Two that hash alike check alike, with the same diagnostics.
#[derive(Debug)]
pub struct Tokens {
    /// The last is the end.
    pub(crate) tokens: Vec<Token>,
    pub(crate) symbols: Symbols,
    /// Each with the number of tokens before it.
    pub(crate) pragmas: Vec<(usize, Pragma)>,
    pub(super) files: Vec<Name>,
}

impl Hash for Tokens {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        // A strong hasher is slow to take a few bytes at a time.
        let mut bytes = Vec::with_capacity(self.tokens.len() * 16);
        for &token in &self.tokens {
            bytes.extend([token.kind as u8, token.spaced.into()]);
            bytes.extend(token.span.line.to_le_bytes());
            bytes.extend(
                (u32::from(token.span.file) << 16 | u32::from(token.span.column)).to_le_bytes(),
            );
            bytes.extend(self.symbols.spelling(token).as_bytes());
            bytes.push(0xff);
        }
        (bytes, &self.pragmas, &self.files).hash(hasher);
    }
}

impl Tokens {
    /// The bytes that `/P` writes: those of [`Self::to_text`], with strings in the encoding of the source.
    pub fn to_bytes(&self) -> Vec<u8> {
        hlslc_common::text::to_bytes(&self.to_text()).into_owned()
    }

    /// The tokens as text. Compiling it gives what compiling the source does, on the same lines.
    pub fn to_text(&self) -> String {
        const MOST_BLANK_LINES: u32 = 8;
        let mut text = String::new();
        let mut pragmas = self.pragmas.iter().peekable();
        let mut place = None;
        for (index, &token) in self.tokens.iter().enumerate() {
            while let Some((_, pragma)) = pragmas.next_if(|(at, _)| *at <= index) {
                end_line(&mut text);
                let _ = writeln!(text, "#pragma {pragma}");
                place = None;
            }
            if index + 1 == self.tokens.len() {
                break;
            }
            let (file, line) = (token.span.file, token.span.line);
            match place.replace((file, line)) {
                Some(last) if last == (file, line) => text.push(' '),
                Some((last_file, last_line))
                    if last_file == file && line.wrapping_sub(last_line) <= MOST_BLANK_LINES =>
                {
                    text.extend(std::iter::repeat_n(
                        '\n',
                        line.wrapping_sub(last_line) as usize,
                    ));
                }
                _ => {
                    end_line(&mut text);
                    let _ = writeln!(
                        text,
                        "#line {line} {}",
                        literal::quote(&self.files[usize::from(file)])
                    );
                }
            }
            text.push_str(self.symbols.spelling(token));
        }
        end_line(&mut text);
        text
    }
}

fn end_line(text: &mut String) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
}
