//! The tokens of assembly, taken from the front of the text as the parser asks for them.

use hlslc_common::Diag;

use super::{AssemblyError, Result};

pub(super) struct Scanner<'a> {
    rest: &'a str,
    line: u32,
}

impl<'a> Scanner<'a> {
    /// `text` is in lower case.
    pub fn new(text: &'a str) -> Self {
        Self {
            rest: text,
            line: 1,
        }
    }

    /// The line that has been reached, from 1.
    pub fn line(&self) -> u32 {
        self.line
    }

    pub fn error(&self, kind: Diag, message: impl Into<String>) -> AssemblyError {
        AssemblyError {
            line: self.line,
            kind,
            message: message.into(),
        }
    }

    /// What follows the blanks and comments that come next.
    fn after_blanks(&self) -> &'a str {
        let mut rest = self.rest.trim_ascii_start();
        loop {
            let end = match rest.as_bytes() {
                [b';', ..] | [b'/', b'/', ..] => "\n",
                [b'/', b'*', ..] => {
                    rest = &rest[2..];
                    "*/"
                }
                _ => return rest,
            };
            let (_comment, after) = rest.split_once(end).unwrap_or_default();
            rest = after.trim_ascii_start();
        }
    }

    /// Moves on until only `rest` is left.
    fn advance_to(&mut self, rest: &'a str) {
        let passed = &self.rest[..self.rest.len() - rest.len()];
        self.line += passed.matches('\n').count() as u32;
        self.rest = rest;
    }

    pub fn at_end(&mut self) -> bool {
        self.advance_to(self.after_blanks());
        self.rest.is_empty()
    }

    pub fn is_at(&self, text: &str) -> bool {
        self.after_blanks().starts_with(text)
    }

    /// Takes `text` if it comes next. If it does not, the line stays that of the last token.
    pub fn eat(&mut self, text: &str) -> bool {
        let Some(rest) = self.after_blanks().strip_prefix(text) else {
            return false;
        };
        self.advance_to(rest);
        true
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if !self.eat(text) {
            return Err(self.error(Diag::AssemblySyntax, format!("expected '{text}'")));
        }
        Ok(())
    }

    fn take(&mut self, mut belongs: impl FnMut(char) -> bool) -> &'a str {
        let start = self.after_blanks();
        let length = start.find(|c| !belongs(c)).unwrap_or(start.len());
        self.advance_to(&start[length..]);
        &start[..length]
    }

    /// Letters, digits and underscores. It is empty if something else comes next.
    pub fn word(&mut self) -> &'a str {
        self.take(|c| c.is_ascii_alphanumeric() || c == '_')
    }

    /// The text of a number without its sign, such as `1.5e-3` or `1.#inf`.
    pub fn number(&mut self) -> &'a str {
        let mut previous = ' ';
        self.take(|c| {
            let is_exponent_sign = previous == 'e' && matches!(c, '+' | '-');
            previous = c;
            c.is_ascii_alphanumeric() || matches!(c, '.' | '#') || is_exponent_sign
        })
    }
}
