//! Turns text into tokens, one at a time as the preprocessor asks for them.
//!
//! The lexer reports nothing. What it cannot read becomes a token such as [`Kind::Stray`], because
//! that is no error in a macro that is never used.

mod classes;
mod directives;
mod literals;
mod pp_number;

use hlslc_common::{Dialect, Span};
use memchr::{memchr, memchr_iter, memrchr};

use self::classes::{
    STARTS, Start, ends_operator, is_blank, leading_spaces, punctuation, starts_word, word_bytes,
};
use crate::symbols::{Symbol, Symbols};
use crate::token::{Kind, Token};

/// Where a lexer stands between two tokens.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    /// In bytes, as `line_start` is.
    pub at: u32,
    pub line: u32,
    pub line_start: u32,
}

/// Where a comment or a line ends.
struct Extent {
    end: usize,
    /// Whether a line may end before that.
    spans_lines: bool,
}

#[derive(Clone)]
pub struct Lexer<'a> {
    text: &'a str,
    /// The position of the next byte to read.
    at: usize,
    line_start: usize,
    /// No token precedes on this line.
    fresh_line: bool,
    /// What spans get, which `#line` can change.
    pub line: u32,
    pub file: u16,
    /// The origin of a token at the first byte. Each byte after that has the next one.
    pub first_origin: u32,
    /// While set, the end of the line is the end of the input.
    pub in_directive: bool,
    /// Where a comment opened that the text does not close.
    pub unclosed_comment: Option<Span>,
    /// Numbers and qualified names are split into tokens as in C.
    is_c: bool,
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
            first_origin: 0,
            in_directive: false,
            unclosed_comment: None,
            is_c: false,
        }
    }

    /// This lexer, with the rules of `dialect` in place of FXC's.
    pub fn in_dialect(mut self, dialect: Dialect) -> Self {
        self.is_c = dialect.is_dxc();
        self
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
        self.at = position.at as usize;
        self.line = position.line;
        self.line_start = position.line_start as usize;
    }

    /// The byte at `at`, or 0 past the end.
    #[inline]
    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(0)
    }

    /// The eight bytes from `at`, with zeros past the end.
    #[inline]
    fn chunk(&self, at: usize) -> u64 {
        let bytes = self.text.as_bytes().get(at..at + 8);
        match bytes.and_then(<[u8]>::first_chunk) {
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
            column: (at - self.line_start + 1).min(u16::MAX.into()) as u16,
            file: self.file,
            origin: self.first_origin.wrapping_add(at as u32),
            ..Span::default()
        }
    }

    #[inline]
    fn start_line(&mut self, at: usize) {
        self.line = self.line.wrapping_add(1);
        self.line_start = at;
    }

    /// Counts the lines that end in `from..to`.
    fn count_lines(&mut self, from: usize, to: usize) {
        let passed = &self.text.as_bytes()[from..to];
        if let Some(last) = memrchr(b'\n', passed) {
            let lines = memchr_iter(b'\n', passed).count();
            self.line = self.line.wrapping_add(lines as u32);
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

    /// The rest of the line that holds `at`, with its continuations.
    fn rest_of_logical_line(&self, mut at: usize) -> Extent {
        let mut line = Extent {
            end: self.text.len(),
            spans_lines: false,
        };
        while let Some(offset) = memchr(b'\n', &self.text.as_bytes()[at..]) {
            if !self.is_continued(at + offset) {
                line.end = at + offset;
                break;
            }
            line.spans_lines = true;
            at += offset + 1;
        }
        line
    }

    /// Where the text goes on after the block comment that opens at `at`.
    fn comment_end(&self, at: usize) -> Option<usize> {
        let body = &self.text.as_bytes()[at + 2..];
        let is_end = |&slash: &usize| slash > 0 && body[slash - 1] == b'*';
        let slash = memchr_iter(b'/', body).find(is_end)?;
        Some(at + 2 + slash + 1)
    }

    /// The position after the blank space and comments that come next. It counts their lines.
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

    /// If a comment or a line continuation starts at `at`: the position after it. It counts the
    /// lines.
    #[inline]
    fn skip_comment_or_continuation(&mut self, at: usize) -> Option<usize> {
        match self.text.as_bytes().get(at) {
            Some(b'/' | b'\\' | 0) => self.skip_ignored_text(at),
            _ => None,
        }
    }

    fn skip_ignored_text(&mut self, at: usize) -> Option<usize> {
        let end = match self.text.as_bytes()[at..] {
            [b'/', b'/', ..] => {
                let comment = self.rest_of_logical_line(at);
                if !comment.spans_lines {
                    return Some(comment.end);
                }
                comment.end
            }
            [b'/', b'*', ..] => self.comment_end(at).unwrap_or_else(|| {
                self.unclosed_comment = Some(self.span(at));
                self.text.len()
            }),
            // A zero is blank, but `STARTS` cannot tell it from the end of the text.
            [0, ..] => at + 1,
            [b'\\', b'\n', ..] => at + 2,
            [b'\\', b'\r', b'\n', ..] => at + 3,
            _ => return None,
        };
        self.count_lines(at, end);
        Some(end)
    }

    /// The next token. At the end of the text, or of a directive's line, that is [`Kind::End`].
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
                    start += 1 + leading_spaces(self.chunk(start + 1));
                }
                Start::Word => {
                    let end = self.word_end(start);
                    let (symbol, kind) = symbols.intern_part(self.text, start..end);
                    break (kind, symbol, end);
                }
                Start::Delimiter(kind) => break (kind, Symbol::default(), start + 1),
                Start::Operator(kind) if ends_operator(self.byte(start + 1)) => {
                    break (kind, Symbol::default(), start + 1);
                }
                _ => match self.skip_comment_or_continuation(start) {
                    Some(after) => start = after,
                    None => return self.other_token(start, symbols),
                },
            }
        };
        self.token(kind, symbol, start, end)
    }

    /// The token in `start..end`, past which it moves.
    #[inline]
    fn token(&mut self, kind: Kind, symbol: Symbol, start: usize, end: usize) -> Token {
        let token = Token {
            kind,
            after_space: start != self.at,
            no_expand: false,
            symbol,
            span: self.span(start),
        };
        self.at = end;
        self.fresh_line = false;
        token
    }

    /// The token at `start`, where [`STARTS`] does not tell.
    #[inline(never)]
    fn other_token(&mut self, start: usize, symbols: &mut Symbols) -> Token {
        let [first, second, third, ..] = self.chunk(start).to_le_bytes();
        if first == b'\n' || start == self.text.len() {
            return self.token(Kind::End, Symbol::default(), start, start);
        }
        let (kind, end) = match punctuation(first, second, third) {
            Some((Kind::Colon, _)) if self.at_qualifier(start) => {
                (Kind::Identifier, self.word_end(start))
            }
            Some((Kind::Hash, _)) if self.fresh_line => {
                return self.token(Kind::Directive, Symbol::default(), start, start + 1);
            }
            Some((kind, length)) => {
                return self.token(kind, Symbol::default(), start, start + length);
            }
            None => match self.literal(start) {
                (kind @ (Kind::Integer | Kind::Float), end) if self.is_c => {
                    self.preprocessing_number(start, kind, end)
                }
                other => other,
            },
        };
        let (symbol, _) = symbols.intern_part(self.text, start..end);
        let token = self.token(kind, symbol, start, end);
        if matches!(kind, Kind::String | Kind::UnclosedString) {
            self.count_lines(start, end);
        }
        token
    }

    /// Whether `::` and a word start at `at`, as part of one token.
    #[inline(always)]
    fn at_qualifier(&self, at: usize) -> bool {
        self.byte(at) == b':'
            && self.byte(at + 1) == b':'
            && starts_word(self.byte(at + 2))
            && !self.is_c
    }

    /// Where the word ends that goes on at `at`. It takes in any `::` that another word follows.
    #[inline(always)]
    fn word_end(&self, mut at: usize) -> usize {
        loop {
            let length = word_bytes(self.chunk(at));
            at += length;
            if length < size_of::<u64>() {
                if !self.at_qualifier(at) {
                    return at;
                }
                at += "::".len();
            }
        }
    }
}
