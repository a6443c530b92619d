//! Bytes as text, without loss.
//!
//! HLSL has no encoding: a string in Shift-JIS or Windows-1252 must reach an effect, an include
//! handler or the output of the preprocessor byte for byte. So that the compiler can still work on
//! `str`, each byte that is not part of valid UTF-8 is *escaped* as one of the last 128 code
//! points, which are private. This is the scheme of Python's `surrogateescape` (PEP 383), with code
//! points that Rust allows.

use std::borrow::Cow;

/// The byte `b`, which is at least 0x80, is escaped as the code point `ESCAPES + b`.
const ESCAPES: u32 = 0x10_ff00;

/// The first byte of every escape in UTF-8. Text without it needs no work.
const ESCAPE_LEAD: u8 = 0xf4;

/// The byte that `character` stands for, if it is an escape.
pub fn escaped_byte(character: char) -> Option<u8> {
    u8::try_from(u32::from(character).checked_sub(ESCAPES)?)
        .ok()
        .filter(|byte| !byte.is_ascii())
}

fn push_escaped(text: &mut String, bytes: &[u8]) {
    let escape = |&byte: &u8| char::from_u32(ESCAPES + u32::from(byte));
    text.extend(bytes.iter().filter_map(escape));
}

/// A real use of one of our code points is escaped byte by byte, so that it does not turn into a
/// single byte on the way back.
fn push_valid(text: &mut String, valid: &str) {
    if !valid.as_bytes().contains(&ESCAPE_LEAD) {
        return text.push_str(valid);
    }
    for character in valid.chars() {
        match escaped_byte(character) {
            Some(_) => push_escaped(text, character.encode_utf8(&mut [0; 4]).as_bytes()),
            None => text.push(character),
        }
    }
}

/// The text for which [`to_bytes`] gives `bytes`. Ordinary UTF-8 is its own text.
pub fn from_bytes(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes)
        && !bytes.contains(&ESCAPE_LEAD)
    {
        return text.into();
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        push_valid(&mut text, chunk.valid());
        push_escaped(&mut text, chunk.invalid());
    }
    text.into()
}

/// The bytes that `text` stands for: its UTF-8, with each escape as its byte.
pub fn to_bytes(text: &str) -> Cow<'_, [u8]> {
    if !text.as_bytes().contains(&ESCAPE_LEAD) {
        return text.as_bytes().into();
    }
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match escaped_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes.into()
}

#[cfg(test)]
mod tests {
    use super::{from_bytes, to_bytes};

    #[test]
    fn any_bytes_come_back() {
        let escape_itself = "\u{10ff80}\u{10ffff}".as_bytes();
        for bytes in [
            b"\x82\xa0 \x95\\ caf\xe9 \xf4\x8f",
            "é€\u{fffd}\u{10ff7f}".as_bytes(),
            escape_itself,
        ] {
            assert_eq!(to_bytes(&from_bytes(bytes)), bytes);
        }
    }

    #[test]
    fn utf8_is_its_own_text() {
        assert_eq!(from_bytes("é€\u{100000}".as_bytes()), "é€\u{100000}");
    }
}
