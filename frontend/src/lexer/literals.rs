//! Where numbers, characters and strings end. Each function gives a kind of token and its end.

use hlslc_common::text;
use memchr::memchr3;

use super::Lexer;
use crate::token::Kind;

impl Lexer<'_> {
    /// The token at `start`, where no word or punctuator starts.
    pub(super) fn literal(&self, start: usize) -> (Kind, usize) {
        match self.byte(start) {
            b'0'..=b'9' | b'.' => self.number(start),
            b'"' => self.string(start),
            _ => match self.character_end(start) {
                Some(end) => (Kind::Character, end),
                None => (Kind::Stray, self.text.ceil_char_boundary(start + 1)),
            },
        }
    }

    pub(super) fn string(&self, start: usize) -> (Kind, usize) {
        let bytes = self.text.as_bytes();
        let mut at = start + 1;
        while let Some(offset) = memchr3(b'"', b'\\', b'\n', &bytes[at..]) {
            at += offset;
            at += match bytes[at..] {
                [b'"', ..] => return (Kind::String, at + 1),
                [b'\\', b'\r', b'\n', ..] => 3,
                [b'\\', _, ..] => 2,
                [b'\\'] => 1,
                _ => return (Kind::UnclosedString, at),
            };
        }
        (Kind::UnclosedString, bytes.len())
    }

    /// Where the character literal at `start` ends, if there is one.
    fn character_end(&self, start: usize) -> Option<usize> {
        let closing_quote = match self.text.as_bytes()[start..] {
            [b'\'', b'\\', b' '..=b'~', ..] => self.skip_while(start + 3, u8::is_ascii_hexdigit),
            [b'\'', b' '..=b'~', ..] => start + 2,
            // One byte of a legacy code page, which the text holds as a private character.
            [b'\'', ..] => {
                let character = self.text[start + 1..].chars().next()?;
                text::escaped_byte(character)?;
                start + 1 + character.len_utf8()
            }
            _ => return None,
        };
        (self.byte(closing_quote) == b'\'').then_some(closing_quote + 1)
    }

    fn skip_while(&self, mut at: usize, belongs: impl Fn(&u8) -> bool) -> usize {
        while belongs(&self.byte(at)) {
            at += 1;
        }
        at
    }

    fn lower_case(&self, at: usize) -> u8 {
        self.byte(at).to_ascii_lowercase()
    }

    fn number(&self, start: usize) -> (Kind, usize) {
        if self.byte(start) == b'0'
            && self.lower_case(start + 1) == b'x'
            && self.byte(start + 2).is_ascii_hexdigit()
        {
            let digits_end = self.skip_while(start + 2, u8::is_ascii_hexdigit);
            return match self.binary_exponent_end(digits_end) {
                Some(end) => (Kind::Float, self.skip_float_suffix(end)),
                None => (Kind::Integer, self.skip_integer_suffix(digits_end)),
            };
        }
        if let [b'0', b'b' | b'B', b'0' | b'1', ..] = self.text.as_bytes()[start..] {
            let digits_end = self.skip_while(start + 2, u8::is_ascii_digit);
            return (Kind::Integer, self.skip_integer_suffix(digits_end));
        }
        let digits_end = self.skip_while(start, u8::is_ascii_digit);
        let end = self.skip_exponent(self.skip_fraction(digits_end));
        if end == digits_end {
            return (Kind::Integer, self.skip_integer_suffix(end));
        }
        (Kind::Float, self.skip_float_suffix(end))
    }

    fn skip_float_suffix(&self, at: usize) -> usize {
        at + usize::from(matches!(self.lower_case(at), b'f' | b'h' | b'l'))
    }

    fn skip_integer_suffix(&self, at: usize) -> usize {
        match [0, 1, 2].map(|offset| self.lower_case(at + offset)) {
            [b'u', b'l', b'l'] | [b'l', b'l', b'u'] => at + 3,
            [b'u' | b'l', b'l', _] | [b'l', b'u', _] => at + 2,
            [b'u' | b'l', ..] => at + 1,
            _ => at,
        }
    }

    /// Where a hexadecimal float ends, if the digits that end at `at` are the start of one.
    fn binary_exponent_end(&self, mut at: usize) -> Option<usize> {
        if self.byte(at) == b'.' {
            at = self.skip_while(at + 1, u8::is_ascii_hexdigit);
        }
        match self.text.as_bytes()[at..] {
            [b'p' | b'P', b'0'..=b'9', ..] | [b'p' | b'P', b'+' | b'-', b'0'..=b'9', ..] => {
                Some(self.skip_while(at + 2, u8::is_ascii_digit))
            }
            _ => None,
        }
    }

    /// A point and digits, or one of the forms in which Microsoft's C library prints infinity and
    /// NaN.
    fn skip_fraction(&self, at: usize) -> usize {
        match self.text.as_bytes()[at..] {
            [b'.', b'#', b'I', b'N', b'F' | b'D', ..] => at + ".#INF".len(),
            [b'.', b'#', b'Q' | b'S', b'N', b'A', b'N', ..] => at + ".#QNAN".len(),
            [b'.', ..] => self.skip_while(at + 1, u8::is_ascii_digit),
            _ => at,
        }
    }

    fn skip_exponent(&self, at: usize) -> usize {
        match self.text.as_bytes()[at..] {
            [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => {
                self.skip_while(at + 2, u8::is_ascii_digit)
            }
            _ => at,
        }
    }
}
