//! The words, strings and punctuation of one line.

use std::str::FromStr;

use super::error::{Parsed, Problem, unexpected};

const PUNCTUATION: [char; 9] = ['=', ':', '(', ')', '[', ']', '{', '}', '|'];

/// How deep brackets may nest.
const DEEPEST: u32 = 256;

/// The rest of a line. Commas count as blanks, and `//` starts a comment.
#[derive(Clone, Copy)]
pub(super) struct Tokens<'a> {
    rest: &'a str,
    depth: u32,
}

fn is_blank(letter: char) -> bool {
    letter.is_whitespace() || letter == ','
}

impl<'a> Tokens<'a> {
    pub fn new(line: &'a str) -> Self {
        Self {
            rest: line,
            depth: 0,
        }
    }

    /// The next token, which is empty at the end of the line.
    pub fn take(&mut self) -> &'a str {
        let rest = self.rest.trim_start_matches(is_blank);
        let rest = if rest.starts_with("//") { "" } else { rest };
        let len = if rest.starts_with(PUNCTUATION) {
            1
        } else if let Some(inside) = rest.strip_prefix('"') {
            closing_quote(inside).map_or(rest.len(), |end| end + "\"\"".len())
        } else {
            rest.find(|letter| is_blank(letter) || PUNCTUATION.contains(&letter))
                .unwrap_or(rest.len())
        };
        self.rest = &rest[len..];
        &rest[..len]
    }

    pub fn peek(&self) -> &'a str {
        let mut ahead = *self;
        ahead.take()
    }

    pub fn is_empty(&self) -> bool {
        self.peek().is_empty()
    }

    /// Takes the next token if it is `token`.
    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.peek() == token;
        if found {
            self.take();
        }
        found
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) {
            Ok(())
        } else {
            Err(unexpected(self.peek(), &format!("`{token}`")))
        }
    }

    pub fn expect_end(&self) -> Parsed<()> {
        if self.is_empty() {
            Ok(())
        } else {
            Err(unexpected(self.peek(), "the end of the line"))
        }
    }

    /// The key, if `key=` comes next.
    pub fn peek_key(&self) -> Option<&'a str> {
        let mut ahead = *self;
        ahead.key()
    }

    /// Takes `key=`, if that comes next.
    pub fn key(&mut self) -> Option<&'a str> {
        let mut ahead = *self;
        let key = ahead.take();
        if !ahead.eat("=") {
            return None;
        }
        *self = ahead;
        Some(key)
    }

    /// Takes a token that is a `T`. `wanted` describes those, for the error.
    pub fn word<T: FromStr>(&mut self, wanted: &str) -> Parsed<T> {
        let word = self.take();
        word.parse().map_err(|_| unexpected(word, wanted))
    }

    /// A string in the form that Rust's `{:?}` gives.
    pub fn string(&mut self) -> Parsed<String> {
        let token = self.take();
        let inside = token
            .strip_prefix('"')
            .and_then(|rest| rest.strip_suffix('"'));
        inside
            .and_then(unescape)
            .ok_or_else(|| unexpected(token, "a string"))
    }

    /// Reads a list in brackets, calling `item` until the closing one comes.
    pub fn between(
        &mut self,
        [open, close]: [&str; 2],
        mut item: impl FnMut(&mut Self) -> Parsed<()>,
    ) -> Parsed<()> {
        self.expect(open)?;
        self.depth += 1;
        if self.depth > DEEPEST {
            return Err(Problem::TooDeep(DEEPEST));
        }
        while !self.eat(close) {
            if self.is_empty() {
                return self.expect(close);
            }
            item(self)?;
        }
        self.depth -= 1;
        Ok(())
    }
}

/// The position of the first quote in `inside` that no backslash escapes.
fn closing_quote(inside: &str) -> Option<usize> {
    let mut is_escaped = false;
    inside.find(|letter| {
        let closes = letter == '"' && !is_escaped;
        is_escaped = letter == '\\' && !is_escaped;
        closes
    })
}

fn unescape(mut rest: &str) -> Option<String> {
    let mut text = String::new();
    while let Some((plain, escape)) = rest.split_once('\\') {
        text += plain;
        let (letter, after) = match escape.split_at_checked(1)? {
            ("n", after) => ('\n', after),
            ("r", after) => ('\r', after),
            ("t", after) => ('\t', after),
            ("0", after) => ('\0', after),
            ("u", after) => {
                let (digits, after) = after.strip_prefix('{')?.split_once('}')?;
                (
                    char::from_u32(u32::from_str_radix(digits, 16).ok()?)?,
                    after,
                )
            }
            (itself, after) => (itself.chars().next()?, after),
        };
        text.push(letter);
        rest = after;
    }
    Some(text + rest)
}
