//! What preprocessing gives.

use std::fmt::Write;
use std::hash::{Hash, Hasher};

use hlslc_common::{Name, WarningLevel};

use crate::literal;
use crate::symbols::Symbols;
use crate::token::Token;

/// A pragma that changes how the tokens after it are checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Pragma {
    /// `pack_matrix`. `None` goes back to the default.
    RowMajor(Option<bool>),
    Warning(u16, WarningLevel),
}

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
            bytes.extend((u32::from(token.span.file) << 16 | u32::from(token.span.column)).to_le_bytes());
            bytes.extend(self.symbols.spelling(token).as_bytes());
            bytes.push(0xff);
        }
        (bytes, &self.pragmas, &self.files).hash(hasher);
    }
}

impl Tokens {
    /// The text that `/P` writes. Compiling it gives what compiling the source does, on the same lines.
    pub fn to_text(&self) -> String {
        const MOST_BLANK_LINES: u32 = 8;
        let mut text = String::new();
        let mut pragmas = self.pragmas.iter().peekable();
        let mut place = None;
        for (index, &token) in self.tokens.iter().enumerate() {
            while let Some((_, pragma)) = pragmas.next_if(|(at, _)| *at <= index) {
                end_line(&mut text);
                write_pragma(&mut text, *pragma);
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
                    text.extend(std::iter::repeat_n('\n', line.wrapping_sub(last_line) as usize));
                }
                _ => {
                    end_line(&mut text);
                    let _ = writeln!(text, "#line {line} {}", literal::quote(&self.files[usize::from(file)]));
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

fn write_pragma(text: &mut String, pragma: Pragma) {
    let _ = match pragma {
        Pragma::RowMajor(row_major) => {
            let order = row_major.map_or("", |row_major| if row_major { "row_major" } else { "column_major" });
            writeln!(text, "#pragma pack_matrix({order})")
        }
        Pragma::Warning(code, level) => {
            let level = match level {
                WarningLevel::Default => "default",
                WarningLevel::Off => "disable",
                WarningLevel::Once => "once",
                WarningLevel::Error => "error",
            };
            writeln!(text, "#pragma warning({level}: {code})")
        }
    };
}
