//! Where a number ends in DXC's dialect.
//!
//! C's preprocessor takes the letters that follow a number as part of it, so that the `D` of `2D` is
//! no macro, and the whole can be pasted.

use super::Lexer;
use crate::token::Kind;

impl Lexer<'_> {
    /// Corrects the kind and the end of a number at `start` that was read by FXC's rules.
    pub(super) fn preprocessing_number(
        &self,
        start: usize,
        kind: Kind,
        end: usize,
    ) -> (Kind, usize) {
        // `1.xxx` is a swizzle of an integer.
        if let [digits @ .., b'.'] = &self.text.as_bytes()[start..end]
            && matches!(self.byte(end), b'x' | b'r')
        {
            return (Kind::Integer, start + digits.len());
        }
        let mut at = end;
        loop {
            match (self.byte(at), self.byte(at + 1)) {
                (b'e' | b'E', b'+' | b'-') => at += 2,
                (byte, _) if byte.is_ascii_alphanumeric() || byte == b'_' => at += 1,
                _ if at == end => return (kind, end),
                _ => return (Kind::Stray, at),
            }
        }
    }
}
