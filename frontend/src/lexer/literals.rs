//! Where numbers, characters and strings end.

use hlslc_common::text;

use super::Lexer;
use crate::token::Kind;

impl Lexer<'_> {
    pub(super) fn literal(&self, first: u8, start: usize) -> (Kind, usize) {
        match first {
            b'0'..=b'9' | b'.' => self.number(start),
            b'"' => {
                let (end, closed) = self.string_end(start);
                (
                    if closed {
                        Kind::String
                    } else {
                        Kind::OpenString
                    },
                    end,
                )
            }
            _ => match self.text.as_bytes()[start..] {
                [b'\'', b'\\', b' '..=b'~', ..] => {
                    let end = self.run(start + 3, u8::is_ascii_hexdigit);
                    if self.byte(end) == b'\'' {
                        (Kind::Character, end + 1)
                    } else {
                        (Kind::Stray, start + 1)
                    }
                }
                [b'\'', b' '..=b'~', b'\'', ..] => (Kind::Character, start + 3),
                _ => match self.quoted_byte_end(start) {
                    Some(end) => (Kind::Character, end),
                    None => (Kind::Stray, self.text.ceil_char_boundary(start + 1)),
                },
            },
        }
    }

    /// Where a character ends that is one byte of a legacy code page.
    fn quoted_byte_end(&self, start: usize) -> Option<usize> {
        let mut rest = self.text[start..].strip_prefix('\'')?.chars();
        text::escaped_byte(rest.next()?)?;
        Some(self.text.len() - rest.as_str().strip_prefix('\'')?.len())
    }

    fn run(&self, mut at: usize, belongs: impl Fn(&u8) -> bool) -> usize {
        while belongs(&self.byte(at)) {
            at += 1;
        }
        at
    }

    fn number(&self, start: usize) -> (Kind, usize) {
        let lower = |at: usize| self.byte(at).to_ascii_lowercase();
        let integer = |end: usize| match (lower(end), lower(end + 1)) {
            (b'u', b'l') | (b'l', b'u') => (Kind::Integer, end + 2),
            (b'u' | b'l', _) => (Kind::Integer, end + 1),
            _ => (Kind::Integer, end),
        };
        if self.byte(start) == b'0'
            && lower(start + 1) == b'x'
            && self.byte(start + 2).is_ascii_hexdigit()
        {
            return integer(self.run(start + 2, u8::is_ascii_hexdigit));
        }
        let whole = self.run(start, u8::is_ascii_digit);
        let mut end = whole;
        if self.byte(end) == b'.' {
            end = match &self.text.as_bytes()[end + 1..] {
                [b'#', b'I', b'N', b'F' | b'D', ..] => end + 5,
                [b'#', b'Q' | b'S', b'N', b'A', b'N', ..] => end + 6,
                _ => self.run(end + 1, u8::is_ascii_digit),
            };
        }
        if lower(end) == b'e' {
            let digits = end + 1 + usize::from(matches!(self.byte(end + 1), b'+' | b'-'));
            if self.byte(digits).is_ascii_digit() {
                end = self.run(digits, u8::is_ascii_digit);
            }
        }
        if end == whole {
            return integer(end);
        }
        (
            Kind::Float,
            end + usize::from(matches!(lower(end), b'f' | b'h' | b'l')),
        )
    }
}
