//! The classes of bytes: blank space, the bytes of words, and punctuation.

use crate::token::Kind;

/// What a byte begins, as far as the usual tokens go.
#[derive(Clone, Copy)]
pub enum Start {
    Blank,
    Newline,
    Word,
    /// A token of one byte, whatever follows.
    Delimiter(Kind),
    /// A token of one byte, if the next [`ends_operator`].
    Operator(Kind),
    Other,
}

/// By byte.
pub static STARTS: [Start; 256] = {
    let mut table = [Start::Other; 256];
    let mut byte = 1u8;
    while byte < 128 {
        table[byte as usize] = match (byte, punctuation(byte, b' ', b' ')) {
            (b'\n', _) => Start::Newline,
            _ if is_blank(byte) => Start::Blank,
            (b'(' | b')' | b'[' | b']' | b'{' | b'}' | b',' | b';', Some((kind, _))) => {
                Start::Delimiter(kind)
            }
            (b'#', _) => Start::Other,
            (_, Some((kind, _))) => Start::Operator(kind),
            _ if starts_word(byte) => Start::Word,
            _ => Start::Other,
        };
        byte += 1;
    }
    table
};

#[inline]
pub const fn starts_word(byte: u8) -> bool {
    byte.is_ascii_alphabetic() || byte == b'_'
}

/// Whether `next` surely is no part of an operator or a comment that starts just before it. This is
/// a quick test for the usual cases, so `false` says nothing.
#[inline]
pub const fn ends_operator(next: u8) -> bool {
    matches!(next, b' ' | b'(' | b'A'..) && next != b'|'
}

/// Old editors end a file with a zero or with Control-Z.
#[inline]
pub const fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | 0x0b | 0x0c | 0 | 0x1a)
}

/// Eight copies of a byte.
#[inline]
const fn each(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

/// How many of eight bytes, from the first, are spaces.
#[inline]
pub fn leading_spaces(bytes: u64) -> usize {
    (bytes ^ each(b' ')).trailing_zeros() as usize / 8
}

/// How many of eight bytes, from the first, are letters, digits or underscores.
///
/// A loop over the bytes would be mispredicted at the end of every word. This tests all eight at
/// once in one integer (SWAR), with the answer for each byte in its top bit.
#[inline]
pub fn word_bytes(bytes: u64) -> usize {
    const TOP_BITS: u64 = each(0x80);
    const LOWER_CASE_BITS: u64 = each(0x20);
    // Each byte is below 0x80, so no sum carries into the next. The first sum reaches the top bit
    // if the byte is at least `low`, and the second if it is above `high`.
    let within =
        |bytes: u64, low: u8, high: u8| (bytes + each(0x80 - low)) & !(bytes + each(0x7f - high));
    let ascii = bytes & !TOP_BITS;
    let is_word = within(ascii | LOWER_CASE_BITS, b'a', b'z')
        | within(ascii, b'0', b'9')
        | within(ascii, b'_', b'_');
    // A byte whose own top bit is set is not ASCII, and ends the word too.
    ((bytes | !is_word) & TOP_BITS).trailing_zeros() as usize / 8
}

/// The punctuator that three bytes begin with, and its length.
pub const fn punctuation(first: u8, second: u8, third: u8) -> Option<(Kind, usize)> {
    use Kind::*;
    // What does not return at once becomes another token if `=` follows.
    let (plain, with_equals, length) = match (first, second) {
        (b'(', _) => return Some((OpenParen, 1)),
        (b')', _) => return Some((CloseParen, 1)),
        (b'[', _) => return Some((OpenBracket, 1)),
        (b']', _) => return Some((CloseBracket, 1)),
        (b'{', _) => return Some((OpenBrace, 1)),
        (b'}', _) => return Some((CloseBrace, 1)),
        (b',', _) => return Some((Comma, 1)),
        (b';', _) => return Some((Semicolon, 1)),
        (b':', _) => return Some((Colon, 1)),
        (b'?', _) => return Some((Question, 1)),
        (b'~', _) => return Some((Tilde, 1)),
        (b'.', _) if !second.is_ascii_digit() => return Some((Dot, 1)),
        (b'#', b'#') => return Some((Paste, 2)),
        (b'#', _) => return Some((Hash, 1)),
        (b'+', b'+') => return Some((Increment, 2)),
        (b'-', b'-') => return Some((Decrement, 2)),
        (b'&', b'&') => return Some((AndAnd, 2)),
        (b'|', b'|') => return Some((OrOr, 2)),
        (b'<', b'<') => (ShiftLeft, ShiftLeftAssign, 2),
        (b'>', b'>') => (ShiftRight, ShiftRightAssign, 2),
        (b'+', _) => (Plus, PlusAssign, 1),
        (b'-', _) => (Minus, MinusAssign, 1),
        (b'*', _) => (Star, StarAssign, 1),
        (b'/', _) => (Slash, SlashAssign, 1),
        (b'%', _) => (Percent, PercentAssign, 1),
        (b'&', _) => (Ampersand, AmpersandAssign, 1),
        (b'|', _) => (Bar, BarAssign, 1),
        (b'^', _) => (Caret, CaretAssign, 1),
        (b'<', _) => (Less, LessEqual, 1),
        (b'>', _) => (Greater, GreaterEqual, 1),
        (b'=', _) => (Assign, EqualEqual, 1),
        (b'!', _) => (Bang, NotEqual, 1),
        _ => return None,
    };
    let next = if length == 1 { second } else { third };
    Some(if next == b'=' {
        (with_equals, length + 1)
    } else {
        (plain, length)
    })
}
