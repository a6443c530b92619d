//! Text to tokens, and the quick way past text that an `#if` leaves out.

mod classes;
mod directives;
mod literals;

use hlslc_common::Span;
use memchr::{memchr, memchr_iter, memchr3, memrchr};

use self::classes::{STARTS, Start, each, is_blank, punctuation, starts_word, word_bytes};
use crate::symbols::{Symbol, Symbols};
use crate::token::{Kind, Token};

/// Where a lexer stands between two tokens.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    pub at: u32,
    pub line: u32,
    pub line_start: u32,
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
        Self {
            text,
            at: 0,
            line_start: 0,
            fresh_line: true,
            line: 1,
            file,
            in_directive: false,
            open_comment: None,
        }
    }

    /// A lexer for text that holds no directives, such as the value of a `/D` option.
    pub fn fragment(text: &'a str) -> Self {
        Self {
            fresh_line: false,
            ..Self::new(text, 0)
        }
    }

    pub fn position(&self) -> Position {
        Position {
            at: self.at as u32,
            line: self.line,
            line_start: self.line_start as u32,
        }
    }

    pub fn resume(&mut self, position: Position) {
        (self.at, self.line, self.line_start) = (
            position.at as usize,
            position.line,
            position.line_start as usize,
        );
    }

    /// The byte at `at`, or 0 past the end.
    #[inline]
    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(0)
    }

    /// The eight bytes from `at`, with zeros past the end.
    #[inline]
    fn chunk(&self, at: usize) -> u64 {
        match self
            .text
            .as_bytes()
            .get(at..at + 8)
            .and_then(<[u8]>::first_chunk)
        {
            Some(&bytes) => u64::from_le_bytes(bytes),
            None => self.last_chunk(at),
        }
    }

    #[cold]
    fn last_chunk(&self, at: usize) -> u64 {
        u64::from_le_bytes(std::array::from_fn(|index| self.byte(at + index)))
    }

    #[inline]
    fn span(&self, at: usize) -> Span {
        Span {
            line: self.line,
            column: (at - self.line_start + 1).min(0xffff) as u16,
            file: self.file,
        }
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
            self.line = self
                .line
                .wrapping_add(memchr_iter(b'\n', passed).count() as u32);
            self.line_start = from + last + 1;
        }
    }

    /// Whether a backslash joins the line that ends at `newline` to the next.
    fn is_continued(&self, newline: usize) -> bool {
        matches!(
            self.text.as_bytes()[..newline],
            [.., b'\\'] | [.., b'\\', b'\r']
        )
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
        memchr_iter(b'/', body)
            .find(|&slash| slash > 0 && body[slash - 1] == b'*')
            .map(|slash| at + 3 + slash)
    }

    /// Where the string ends that opens at `at`, and whether it is closed.
    fn string_end(&self, mut at: usize) -> (usize, bool) {
        let bytes = self.text.as_bytes();
        at += 1;
        while let Some(offset) = memchr3(b'"', b'\\', b'\n', &bytes[at..]) {
            at += offset;
            at += match bytes[at..] {
                [b'"', ..] => return (at + 1, true),
                [b'\\', b'\r', b'\n', ..] => 3,
                [b'\\', _, ..] => 2,
                [b'\\'] => 1,
                _ => return (at, false),
            };
        }
        (bytes.len(), false)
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
                _ if is_blank(byte) => at += 1,
                b'/' | b'\\' => match self.skip_comment_or_continuation(at) {
                    Some(after) => at = after,
                    None => break,
                },
                _ => break,
            }
        }
        at
    }

    #[inline]
    fn skip_comment_or_continuation(&mut self, at: usize) -> Option<usize> {
        if matches!(self.text.as_bytes().get(at), Some(b'/' | b'\\' | 0)) {
            self.skip_ignored(at)
        } else {
            None
        }
    }

    fn skip_ignored(&mut self, at: usize) -> Option<usize> {
        let (end, has_lines) = match self.text.as_bytes()[at..] {
            [b'/', b'/', ..] => self.line_end(at),
            [b'/', b'*', ..] => {
                let end = self.comment_end(at);
                if end.is_none() {
                    self.open_comment = Some(self.span(at));
                }
                (end.unwrap_or(self.text.len()), true)
            }
            [0, ..] => (at + 1, false),
            [b'\\', b'\n', ..] => (at + 2, true),
            [b'\\', b'\r', b'\n', ..] => (at + 3, true),
            _ => return None,
        };
        if has_lines {
            self.pass_lines(at, end);
        }
        Some(end)
    }

    pub fn next(&mut self, symbols: &mut Symbols) -> Token {
        self.next_inlined(symbols)
    }

    /// [`Self::next`], for the one loop that reads nearly all tokens.
    #[inline(always)]
    pub fn next_inlined(&mut self, symbols: &mut Symbols) -> Token {
        let mut start = self.at;
        let (kind, symbol, end) = loop {
            match STARTS[usize::from(self.byte(start))] {
                Start::Blank => start += 1,
                Start::Newline if !self.in_directive => {
                    self.start_line(start + 1);
                    self.fresh_line = true;
                    start += 1 + (self.chunk(start + 1) ^ each(b' ')).trailing_zeros() as usize / 8;
                }
                Start::Word => {
                    let end = self.word_end(start);
                    let (symbol, kind) = symbols.intern_part(self.text, start..end);
                    break (kind, symbol, end);
                }
                Start::Mark(kind) => break (kind, Symbol::default(), start + 1),
                Start::Operator(kind)
                    if matches!(self.byte(start + 1), b' ' | b'(' | b'A'..)
                        && self.byte(start + 1) != b'|' =>
                {
                    break (kind, Symbol::default(), start + 1);
                }
                _ => match self.skip_comment_or_continuation(start) {
                    Some(after) => start = after,
                    None => return self.unusual(start, symbols),
                },
            }
        };
        self.token(kind, symbol, start, end)
    }

    #[inline]
    fn token(&mut self, kind: Kind, symbol: Symbol, start: usize, end: usize) -> Token {
        let token = Token {
            kind,
            spaced: start != self.at,
            inert: false,
            symbol,
            span: self.span(start),
        };
        (self.at, self.fresh_line) = (end, false);
        token
    }

    /// The token at `start`, where [`STARTS`] does not tell.
    #[inline(never)]
    fn unusual(&mut self, start: usize, symbols: &mut Symbols) -> Token {
        let [first, second, third, ..] = self.chunk(start).to_le_bytes();
        let (kind, end) = match (first, punctuation(first, second, third)) {
            (b'\n', _) => return self.token(Kind::End, Symbol::default(), start, start),
            _ if start == self.text.len() => {
                return self.token(Kind::End, Symbol::default(), start, start);
            }
            (b':', _) if second == b':' && starts_word(third) => {
                (Kind::Identifier, self.word_end(start))
            }
            (_, Some((Kind::Hash, _))) if self.fresh_line => {
                return self.token(Kind::Directive, Symbol::default(), start, start + 1);
            }
            (_, Some((kind, length))) => {
                return self.token(kind, Symbol::default(), start, start + length);
            }
            _ => self.literal(first, start),
        };
        let token = self.token(
            kind,
            symbols.intern_part(self.text, start..end).0,
            start,
            end,
        );
        if matches!(kind, Kind::String | Kind::OpenString) {
            self.pass_lines(start, end);
        }
        token
    }

    #[inline(always)]
    fn word_end(&self, mut at: usize) -> usize {
        loop {
            let length = word_bytes(self.chunk(at));
            at += length;
            if length < 8 {
                if self.byte(at) != b':'
                    || self.byte(at + 1) != b':'
                    || !starts_word(self.byte(at + 2))
                {
                    return at;
                }
                at += 2;
            }
        }
    }
}
