//! The parts of a directive's line that are read as text, and the search for the next directive.

use hlslc_common::Span;
use memchr::memchr3;

use super::Lexer;
use super::classes::starts_word;
use crate::IncludeKind;

/// The file name of an `#include`.
pub struct HeaderName<'a> {
    pub kind: IncludeKind,
    pub path: &'a str,
}

impl<'a> Lexer<'a> {
    /// Takes the next word without interning it. It is empty if something else comes first.
    pub fn raw_word(&mut self) -> &'a str {
        let start = self.skip_blank();
        self.at = if starts_word(self.byte(start)) {
            self.word_end(start)
        } else {
            start
        };
        &self.text[start..self.at]
    }

    /// Whether the line has no more tokens.
    pub fn at_line_end(&self) -> bool {
        // The caller looks for the parenthesis of a macro call, which usually comes at once.
        if self.byte(self.at) == b'(' {
            return false;
        }
        let mut lookahead = self.clone();
        lookahead.in_directive = true;
        self.byte(lookahead.skip_blank()) == b'\n'
    }

    /// Takes a `(` that follows with no space before it.
    pub fn take_adjacent_parenthesis(&mut self) -> bool {
        if self.byte(self.at) != b'(' {
            return false;
        }
        self.at += 1;
        true
    }

    /// Takes a file name in quotes or angle brackets. A backslash is no escape there.
    pub fn header_name(&mut self) -> Option<HeaderName<'a>> {
        self.at = self.skip_blank();
        let (kind, close) = match self.byte(self.at) {
            b'"' => (IncludeKind::Local, '"'),
            b'<' => (IncludeKind::System, '>'),
            _ => return None,
        };
        let rest = &self.text[self.at + 1..];
        let (path, after) = rest.split_at(rest.find([close, '\n'])?);
        if !after.starts_with(close) {
            return None;
        }
        self.at += path.len() + 2;
        Some(HeaderName { kind, path })
    }

    /// Takes the rest of a directive's line as it is written.
    pub fn rest_of_line(&mut self) -> &'a str {
        let start = self.at;
        self.at = self.rest_of_logical_line(start).end;
        self.count_lines(start, self.at);
        self.text[start..self.at].trim()
    }

    /// Moves to just after the `#` of the next directive and gives its span, or moves to the end.
    ///
    /// This is how text is passed over that an `#if` leaves out. It makes no tokens.
    pub fn skip_to_directive(&mut self) -> Option<Span> {
        let hash = self.find_directive();
        let end = hash.map_or(self.text.len(), |hash| hash + 1);
        self.count_lines(self.at, end);
        self.at = end;
        self.fresh_line = false;
        Some(self.span(hash?))
    }

    /// The position of the next `#` that starts a line, outside comments and strings.
    fn find_directive(&self) -> Option<usize> {
        let bytes = self.text.as_bytes();
        let mut at = self.at;
        // The end of the last block comment, if that starts its line.
        let mut leading_comment_end = None;
        loop {
            at += memchr3(b'#', b'/', b'"', &bytes[at..])?;
            at = match bytes[at..] {
                [b'#', ..] if self.starts_line(at, leading_comment_end) => return Some(at),
                [b'/', b'/', ..] => self.rest_of_logical_line(at).end,
                [b'/', b'*', ..] => {
                    let end = self.comment_end(at)?;
                    leading_comment_end = self.starts_line(at, leading_comment_end).then_some(end);
                    end
                }
                [b'"', ..] => self.string(at).1,
                _ => at + 1,
            };
        }
    }

    /// Whether only blank space lies between `at` and the start of its line, or the end of a
    /// comment that starts the line.
    fn starts_line(&self, at: usize, leading_comment_end: Option<usize>) -> bool {
        let before = &self.text.as_bytes()[..at];
        let Some(last) = before
            .iter()
            .rposition(|&byte| byte > b' ' || byte == b'\n')
        else {
            return true;
        };
        (before[last] == b'\n' && !self.is_continued(last)) || leading_comment_end == Some(last + 1)
    }
}
