//! Joins the parts of qualified names, once the macros among them have been expanded.
//!
//! The parser takes `A::b` as one token. FXC's lexer makes it one from the start, but in C each part
//! may be a macro, so in DXC's dialect the parts stay apart until preprocessing is over.

use super::{Outcome, Preprocessor};
use crate::token::{Kind, Token};

/// Whether `tokens` start with `::` and a word.
fn starts_with_qualifier(tokens: &[Token]) -> bool {
    matches!(tokens, [first, second, word, ..]
        if first.kind == Kind::Colon
            && second.kind == Kind::Colon
            && !second.after_space
            && word.kind.is_word())
}

/// Whether `name` is the scope that `rest` is looked up in. In `return ::a` and `float ::b` it is
/// not.
fn qualifies(name: Token, rest: &[Token]) -> bool {
    if !name.kind.is_word() || !starts_with_qualifier(rest) {
        return false;
    }
    !rest[0].after_space || (name.kind == Kind::Identifier && rest[2].after_space)
}

impl Preprocessor<'_> {
    pub(super) fn join_qualified_names(&mut self) -> Outcome {
        const QUALIFIER_LENGTH: usize = 3;
        let mut tokens = std::mem::take(&mut self.output);
        let mut text = String::new();
        let mut next_pragma = 0;
        let mut read = 0;
        let mut kept = 0;
        while let Some(plain) = (tokens[read..].iter().enumerate()).position(|(at, token)| {
            token.kind == Kind::Colon && starts_with_qualifier(&tokens[read + at..])
        }) {
            let colons = read + plain;
            let has_scope = plain > 0 && qualifies(tokens[colons - 1], &tokens[colons..]);
            let start = colons - usize::from(has_scope);
            self.move_pragmas(&mut next_pragma, start, read, kept);
            tokens.copy_within(read..start, kept);
            kept += start - read;

            let first = tokens[start];
            text.clear();
            if has_scope {
                text.push_str(self.symbols.spelling(first));
            }
            read = colons;
            loop {
                let word = tokens[read + QUALIFIER_LENGTH - 1];
                text.push_str("::");
                text.push_str(self.symbols.spelling(word));
                self.count_macro_text(self.symbols.spelling(word).len(), first.span)?;
                read += QUALIFIER_LENGTH;
                if !qualifies(word, &tokens[read..]) {
                    break;
                }
            }
            tokens[kept] = self.new_token(Kind::Identifier, &text, first);
            kept += 1;
        }
        self.move_pragmas(&mut next_pragma, usize::MAX, read, kept);
        tokens.drain(kept..read);
        self.output = tokens;
        Ok(())
    }

    /// Moves the pragmas from `next` up to the position `last`, as the token at `from` moves to `to`.
    fn move_pragmas(&mut self, next: &mut usize, last: usize, from: usize, to: usize) {
        while let Some(pragma) = self.pragmas.get_mut(*next)
            && pragma.position <= last
        {
            pragma.position = to + pragma.position.saturating_sub(from);
            *next += 1;
        }
    }
}
