//! The values of number, character and string tokens.

use std::borrow::Cow;

use hlslc_common::text;
use hlslc_hir::Scalar;
use memchr::memchr;

/// The radix, the digits and the suffix of an integer token.
fn parts(text: &str) -> (u32, &str, &str) {
    let (digits, suffix) = text.split_at(text.trim_end_matches(['u', 'U', 'l', 'L']).len());
    match digits.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &digits[2..], suffix),
        [b'0', _, ..] => (8, digits, suffix),
        _ => (10, digits, suffix),
    }
}

/// The value and type of an integer token, if it has a value in 32 bits. Hexadecimal and octal ones are unsigned.
pub fn integer(text: &str) -> Option<(u32, Scalar)> {
    let (radix, digits, suffix) = parts(text);
    let scalar = match suffix {
        "" if radix == 10 => Scalar::LiteralInt,
        "l" | "L" => Scalar::Int,
        _ => Scalar::Uint,
    };
    Some((u32::from_str_radix(digits, radix).ok()?, scalar))
}

/// The low 32 bits of an integer token, which is all that an `#if` sees.
pub fn wrapped_integer(text: &str) -> Option<u32> {
    let (radix, digits, _) = parts(text);
    digits.chars().try_fold(0u32, |value, digit| {
        Some(
            value
                .wrapping_mul(radix)
                .wrapping_add(digit.to_digit(radix)?),
        )
    })
}

/// The value and type of a floating-point token. Whatever the type, the value is not rounded to it.
pub fn float(text: &str) -> (f64, Scalar) {
    let scalar = match text.as_bytes() {
        [.., b'I', b'N', b'F'] => Scalar::LiteralFloat,
        [.., b'f' | b'F'] => Scalar::Float,
        [.., b'h' | b'H'] => Scalar::Half,
        [.., b'l' | b'L'] => Scalar::Double,
        _ => Scalar::LiteralFloat,
    };
    // Rust reads every spelling but `1.#INF`, `1.#IND`, `1.#QNAN` and `1.#SNAN`.
    let special = |_| {
        if text.contains("#INF") {
            f64::INFINITY
        } else {
            f64::NAN
        }
    };
    (
        text[..text.len() - usize::from(scalar != Scalar::LiteralFloat)]
            .parse()
            .unwrap_or_else(special),
        scalar,
    )
}

/// The text between the quotes of a string or character token, with its escapes replaced.
pub fn unquote(token: &str) -> Cow<'_, str> {
    let inner = &token[1..token.len() - 1];
    if !inner.contains('\\') {
        return inner.into();
    }
    let written = text::to_bytes(inner);
    let (mut bytes, mut rest) = (Vec::new(), &*written);
    while let Some(backslash) = memchr(b'\\', rest) {
        bytes.extend(&rest[..backslash]);
        let (value, length) = escaped(&rest[backslash + 1..]);
        bytes.extend(value.map(|value| value as u8));
        rest = &rest[backslash + 1 + length..];
    }
    bytes.extend(rest);
    text::from_bytes(&bytes).into_owned().into()
}

/// What the bytes after a backslash stand for, and how many of them do. A string keeps the low byte of the value.
fn escaped(bytes: &[u8]) -> (Option<u32>, usize) {
    let number = |skip: usize, radix: u32, most: usize| {
        let digits = bytes[skip..]
            .iter()
            .take(most)
            .map_while(|&digit| char::from(digit).to_digit(radix));
        let value = digits.clone().fold(0u32, |value, digit| {
            value.wrapping_mul(radix).wrapping_add(digit)
        });
        (Some(value), skip + digits.count())
    };
    let byte = match *bytes {
        [] => return (None, 0),
        [b'0'..=b'7', ..] => return number(0, 8, 3),
        [b'x', digit, ..] if digit.is_ascii_hexdigit() => return number(1, 16, usize::MAX),
        [b'\n', ..] => return (None, 1),
        [b'\r', b'\n', ..] => return (None, 2),
        [b'a', ..] => 0x07,
        [b'b', ..] => 0x08,
        [b'f', ..] => 0x0c,
        [b'n', ..] => b'\n',
        [b'r', ..] => b'\r',
        [b't', ..] => b'\t',
        [b'v', ..] => 0x0b,
        [other, ..] => other,
    };
    (Some(byte.into()), 1)
}

/// The value of a character token. As in FXC, a byte that stands for itself is signed.
pub fn character(token: &str) -> u32 {
    match *text::to_bytes(&token[1..token.len() - 1]) {
        [b'\\', ref escape @ ..] => escaped(escape).0.unwrap_or(0),
        [byte, ..] => i32::from(byte.cast_signed()).cast_unsigned(),
        [] => 0,
    }
}

/// `text` as a string token.
pub fn quote(text: &str) -> String {
    format!(
        "\"{}\"",
        text.replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('\n', "\\n")
    )
}
