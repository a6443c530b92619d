//! The classes of bytes: blank space, the bytes of words, and marks.

use crate::token::Kind;

/// What a byte begins, as far as the usual tokens go.
#[derive(Clone, Copy)]
pub enum Start {
    Blank,
    Newline,
    Word,
    /// A token of one byte.
    Mark(Kind),
    /// A token of one byte, if a word, a space or a parenthesis follows.
    Operator(Kind),
    Other,
}

pub static STARTS: [Start; 256] = {
    let mut table = [Start::Other; 256];
    let mut byte = 1u8;
    while byte < 128 {
        table[byte as usize] = match (byte, punctuation(byte, b' ', b' ')) {
            (b'\n', _) => Start::Newline,
            _ if is_blank(byte) => Start::Blank,
            (b'(' | b')' | b'[' | b']' | b'{' | b'}' | b',' | b';', Some((kind, _))) => {
                Start::Mark(kind)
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

/// Old editors end a file with a zero or with Control-Z.
#[inline]
pub const fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | 0x0b | 0x0c | 0 | 0x1a)
}

/// Eight copies of a byte.
#[inline]
pub const fn each(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

/// How many of eight bytes, from the first, are letters, digits or underscores. A loop would mispredict at every word.
#[inline]
pub fn word_bytes(bytes: u64) -> usize {
    let within =
        |bytes: u64, low: u8, high: u8| (bytes + each(0x80 - low)) & !(bytes + each(0x7f - high));
    let ascii = bytes & each(0x7f);
    let belongs = within(ascii | each(0x20), b'a', b'z')
        | within(ascii, b'0', b'9')
        | within(ascii, b'_', b'_');
    ((bytes | !belongs) & each(0x80)).trailing_zeros() as usize / 8
}

/// The mark that three bytes begin with, and its length.
pub const fn punctuation(first: u8, second: u8, third: u8) -> Option<(Kind, usize)> {
    use Kind::*;
    let (plain, assign, length) = match (first, second) {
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
        (assign, length + 1)
    } else {
        (plain, length)
    })
}
