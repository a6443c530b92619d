//! The parts of a directive's line that are read as text, and the search for the next directive.

use hlslc_common::Span;
use memchr::memchr3;

use super::Lexer;
use super::classes::starts_word;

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
        self.byte(self.at) != b'('
            && self.byte(
                Self {
                    in_directive: true,
                    ..self.clone()
                }
                .skip_blank(),
            ) == b'\n'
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
        let length = rest
            .find([close, '\n'])
            .filter(|&length| rest[length..].starts_with(close))?;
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
            let Some(offset) = memchr3(b'#', b'/', b'"', &bytes[at..]) else {
                break None;
            };
            let mark = at + offset;
            let leads = || {
                let before = bytes[..mark]
                    .iter()
                    .rposition(|&byte| byte > b' ' || byte == b'\n');
                before.is_none_or(|last| {
                    (bytes[last] == b'\n' && !self.is_continued(last))
                        || leading_comment_end == Some(last + 1)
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
