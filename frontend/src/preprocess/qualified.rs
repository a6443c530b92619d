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
        while read < tokens.len() {
            while let Some(pragma) = self.pragmas.get_mut(next_pragma)
                && pragma.position <= read
            {
                pragma.position = kept;
                next_pragma += 1;
            }
            let mut token = tokens[read];
            let has_scope = qualifies(token, &tokens[read + 1..]);
            if has_scope || starts_with_qualifier(&tokens[read..]) {
                text.clear();
                if has_scope {
                    text.push_str(self.symbols.spelling(token));
                    read += 1;
                }
                loop {
                    let word = tokens[read + QUALIFIER_LENGTH - 1];
                    text.push_str("::");
                    text.push_str(self.symbols.spelling(word));
                    self.count_macro_text(self.symbols.spelling(word).len(), token.span)?;
                    read += QUALIFIER_LENGTH;
                    if !qualifies(word, &tokens[read..]) {
                        break;
                    }
                }
                token = self.new_token(Kind::Identifier, &text, token);
            } else {
                read += 1;
            }
            tokens[kept] = token;
            kept += 1;
        }
        for pragma in &mut self.pragmas[next_pragma..] {
            pragma.position = kept;
        }
        tokens.truncate(kept);
        self.output = tokens;
        Ok(())
    }
}
