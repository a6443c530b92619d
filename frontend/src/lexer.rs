//! Text to tokens, and the quick way past text that an `#if` leaves out.

use hlslc_common::Span;
use memchr::{memchr, memchr_iter, memchr3, memrchr};

use crate::token::{Kind, Symbol, Symbols, Token};

static IS_WORD_BYTE: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] = (byte as u8).is_ascii_alphanumeric() || byte as u8 == b'_';
        byte += 1;
    }
    table
};

fn starts_word(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_'
}

#[derive(Clone)]
pub struct Lexer<'a> {
    text: &'a str,
    at: usize,
    line_start: usize,
    /// No token precedes on this line.
    fresh_line: bool,
    pub line: u32,
    pub file: u16,
    /// While set, the end of the line is the end of the input.
    pub in_directive: bool,
    /// Where a comment opened that the text does not close.
    pub open_comment: Option<Span>,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str, file: u16) -> Self {
        Self { text, at: 0, line_start: 0, fresh_line: true, line: 1, file, in_directive: false, open_comment: None }
    }

    /// A lexer for text that holds no directives, such as the value of a `/D` option.
    pub fn fragment(text: &'a str) -> Self {
        Self { fresh_line: false, ..Self::new(text, 0) }
    }

    /// The byte at `at`, or 0 past the end.
    #[inline]
    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(0)
    }

    #[inline]
    fn span(&self, at: usize) -> Span {
        Span { line: self.line, column: (at - self.line_start + 1).min(0xffff) as u16, file: self.file }
    }

    #[inline]
    fn start_line(&mut self, at: usize) {
        self.line = self.line.wrapping_add(1);
        self.line_start = at;
    }

    /// Counts the lines that end in `from..to`.
    fn pass_lines(&mut self, from: usize, to: usize) {
        let passed = &self.text.as_bytes()[from..to];
        if let Some(last) = memrchr(b'\n', passed) {
            self.line = self.line.wrapping_add(memchr_iter(b'\n', passed).count() as u32);
            self.line_start = from + last + 1;
        }
    }

    /// Whether a backslash joins the line that ends at `newline` to the next.
    fn is_continued(&self, newline: usize) -> bool {
        matches!(self.text.as_bytes()[..newline], [.., b'\\'] | [.., b'\\', b'\r'])
    }

    /// Where the line ends that holds `at`, with its continuations, and whether it has any.
    fn line_end(&self, mut at: usize) -> (usize, bool) {
        let mut continued = false;
        while let Some(offset) = memchr(b'\n', &self.text.as_bytes()[at..]) {
            if !self.is_continued(at + offset) {
                return (at + offset, continued);
            }
            (at, continued) = (at + offset + 1, true);
        }
        (self.text.len(), continued)
    }

    /// Where the text goes on after the block comment that opens at `at`.
    fn comment_end(&self, at: usize) -> Option<usize> {
        let body = &self.text.as_bytes()[at + 2..];
        memchr_iter(b'/', body).find(|&slash| slash > 0 && body[slash - 1] == b'*').map(|slash| at + 3 + slash)
    }

    /// Where the string ends that opens at `at`, and whether it is closed.
    fn string_end(&self, mut at: usize) -> (usize, bool) {
        let bytes = self.text.as_bytes();
        at += 1;
        loop {
            match bytes.get(at..).unwrap_or_default() {
                [b'"', ..] => return (at + 1, true),
                [b'\\', b'\r', b'\n', ..] => at += 3,
                [b'\\', _, ..] => at += 2,
                [] | [b'\n', ..] => return (at, false),
                _ => at += 1,
            }
        }
    }

    /// Moves past blank space and comments, and gives the position after them.
    #[inline]
    fn skip_blank(&mut self) -> usize {
        let bytes = self.text.as_bytes();
        let mut at = self.at;
        while let Some(&byte) = bytes.get(at) {
            match byte {
                b'\n' if self.in_directive => break,
                b'\n' => {
                    at += 1;
                    self.start_line(at);
                    self.fresh_line = true;
                }
                0..=b' ' => at += 1,
                b'/' | b'\\' => match self.skip_comment_or_continuation(at) {
                    Some(after) => at = after,
                    None => break,
                },
                _ => break,
            }
        }
        at
    }

    fn skip_comment_or_continuation(&mut self, at: usize) -> Option<usize> {
        let (end, has_lines) = match self.text.as_bytes()[at..] {
            [b'/', b'/', ..] => self.line_end(at),
            [b'/', b'*', ..] => {
                let end = self.comment_end(at);
                if end.is_none() {
                    self.open_comment = Some(self.span(at));
                }
                (end.unwrap_or(self.text.len()), true)
            }
            [b'\\', b'\n', ..] => (at + 2, true),
            [b'\\', b'\r', b'\n', ..] => (at + 3, true),
            _ => return None,
        };
        if has_lines {
            self.pass_lines(at, end);
        }
        Some(end)
    }

    #[inline]
    pub fn next(&mut self, symbols: &mut Symbols) -> Token {
        let start = self.skip_blank();
        let mut token = Token {
            kind: Kind::End,
            spaced: start != self.at,
            inert: false,
            symbol: Symbol::default(),
            span: self.span(start),
        };
        let (first, second) = (self.byte(start), self.byte(start + 1));
        let end;
        if starts_word(first) || (first == b':' && second == b':' && starts_word(self.byte(start + 2))) {
            end = self.word_end(start);
            (token.symbol, token.kind) = symbols.intern(&self.text[start..end]);
        } else if let Some((kind, length)) = self.punctuation(first, second, start) {
            (token.kind, end) = (kind, start + length);
        } else {
            (token.kind, end) = self.literal(first, start);
            token.symbol = symbols.intern(&self.text[start..end]).0;
        }
        self.at = end;
        self.fresh_line = false;
        token
    }

    #[inline]
    fn word_end(&self, mut at: usize) -> usize {
        loop {
            while IS_WORD_BYTE[usize::from(self.byte(at))] {
                at += 1;
            }
            if self.byte(at) != b':' || self.byte(at + 1) != b':' || !starts_word(self.byte(at + 2)) {
                return at;
            }
            at += 2;
        }
    }

    #[inline]
    fn punctuation(&self, first: u8, second: u8, start: usize) -> Option<(Kind, usize)> {
        use Kind::*;
        let or_assign = |plain, assign| if second == b'=' { (assign, 2) } else { (plain, 1) };
        let shift = |plain, assign| if self.byte(start + 2) == b'=' { (assign, 3) } else { (plain, 2) };
        Some(match first {
            0 | b'\n' => (End, 0),
            b'(' => (OpenParen, 1),
            b')' => (CloseParen, 1),
            b'[' => (OpenBracket, 1),
            b']' => (CloseBracket, 1),
            b'{' => (OpenBrace, 1),
            b'}' => (CloseBrace, 1),
            b',' => (Comma, 1),
            b';' => (Semicolon, 1),
            b':' => (Colon, 1),
            b'?' => (Question, 1),
            b'~' => (Tilde, 1),
            b'.' if !second.is_ascii_digit() => (Dot, 1),
            b'#' if second == b'#' => (Paste, 2),
            b'#' if self.fresh_line => (Directive, 1),
            b'#' => (Hash, 1),
            b'+' if second == first => (Increment, 2),
            b'-' if second == first => (Decrement, 2),
            b'&' if second == first => (AndAnd, 2),
            b'|' if second == first => (OrOr, 2),
            b'<' if second == first => shift(ShiftLeft, ShiftLeftAssign),
            b'>' if second == first => shift(ShiftRight, ShiftRightAssign),
            b'+' => or_assign(Plus, PlusAssign),
            b'-' => or_assign(Minus, MinusAssign),
            b'*' => or_assign(Star, StarAssign),
            b'/' => or_assign(Slash, SlashAssign),
            b'%' => or_assign(Percent, PercentAssign),
            b'&' => or_assign(Ampersand, AmpersandAssign),
            b'|' => or_assign(Bar, BarAssign),
            b'^' => or_assign(Caret, CaretAssign),
            b'<' => or_assign(Less, LessEqual),
            b'>' => or_assign(Greater, GreaterEqual),
            b'=' => or_assign(Assign, EqualEqual),
            b'!' => or_assign(Bang, NotEqual),
            _ => return None,
        })
    }

    fn literal(&mut self, first: u8, start: usize) -> (Kind, usize) {
        match first {
            b'0'..=b'9' | b'.' => self.number(start),
            b'"' => {
                let (end, closed) = self.string_end(start);
                self.pass_lines(start, end);
                (if closed { Kind::String } else { Kind::OpenString }, end)
            }
            _ => match self.text.as_bytes()[start..] {
                [b'\'', b'\\', b' '..=b'~', ..] => {
                    let end = self.run(start + 3, u8::is_ascii_hexdigit);
                    if self.byte(end) == b'\'' { (Kind::Character, end + 1) } else { (Kind::Stray, start + 1) }
                }
                [b'\'', b' '..=b'~', b'\'', ..] => (Kind::Character, start + 3),
                _ => (Kind::Stray, self.text.ceil_char_boundary(start + 1)),
            },
        }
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
        if self.byte(start) == b'0' && lower(start + 1) == b'x' && self.byte(start + 2).is_ascii_hexdigit() {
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
        (Kind::Float, end + usize::from(matches!(lower(end), b'f' | b'h' | b'l')))
    }

    /// Takes the next word without interning it. It is empty if something else comes first.
    pub fn raw_word(&mut self) -> &'a str {
        let start = self.skip_blank();
        self.at = if starts_word(self.byte(start)) { self.word_end(start) } else { start };
        &self.text[start..self.at]
    }

    /// Whether the line has no more tokens.
    pub fn at_line_end(&self) -> bool {
        self.byte(self.at) != b'(' && self.byte(Self { in_directive: true, ..self.clone() }.skip_blank()) == b'\n'
    }

    /// Takes a `(` that follows with no space before it.
    pub fn take_adjacent_parenthesis(&mut self) -> bool {
        let found = self.byte(self.at) == b'(';
        self.at += usize::from(found);
        found
    }

    /// Takes a file name in quotes or angle brackets, where a backslash is no escape. It gives the opening mark too.
    pub fn header_name(&mut self) -> Option<(u8, &'a str)> {
        self.at = self.skip_blank();
        let open = self.byte(self.at);
        let close = match open {
            b'"' => '"',
            b'<' => '>',
            _ => return None,
        };
        let rest = &self.text[self.at + 1..];
        let length = rest.find([close, '\n']).filter(|&length| rest[length..].starts_with(close))?;
        self.at += length + 2;
        Some((open, &rest[..length]))
    }

    /// Takes the rest of a directive's line as it is written.
    pub fn rest_of_line(&mut self) -> &'a str {
        let (start, (end, _)) = (self.at, self.line_end(self.at));
        self.pass_lines(start, end);
        self.at = end;
        self.text[start..end].trim()
    }

    /// Moves to just after the `#` of the next directive and gives its place, or moves to the end.
    pub fn skip_to_directive(&mut self) -> Option<Span> {
        let bytes = self.text.as_bytes();
        let mut at = self.at;
        // The end of the last block comment, if only blank space precedes that on its line.
        let mut leading_comment_end = None;
        let found = loop {
            let Some(offset) = memchr3(b'#', b'/', b'"', &bytes[at..]) else { break None };
            let mark = at + offset;
            let leads = || {
                let before = bytes[..mark].iter().rposition(|&byte| byte > b' ' || byte == b'\n');
                before.is_none_or(|last| {
                    (bytes[last] == b'\n' && !self.is_continued(last)) || leading_comment_end == Some(last + 1)
                })
            };
            at = match bytes[mark..] {
                [b'#', ..] if leads() => break Some(mark),
                [b'/', b'/', ..] => self.line_end(mark).0,
                [b'/', b'*', ..] => {
                    let end = self.comment_end(mark).unwrap_or(bytes.len());
                    leading_comment_end = leads().then_some(end);
                    end
                }
                [b'"', ..] => self.string_end(mark).0,
                _ => mark + 1,
            };
        };
        let end = found.map_or(bytes.len(), |mark| mark + 1);
        self.pass_lines(self.at, end);
        self.at = end;
        self.fresh_line = false;
        found.map(|mark| self.span(mark))
    }
}
