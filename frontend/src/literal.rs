//! The values of number, character and string tokens.

use std::borrow::Cow;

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
    digits.chars().try_fold(0u32, |value, digit| Some(value.wrapping_mul(radix).wrapping_add(digit.to_digit(radix)?)))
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
    let special = |_| if text.contains("#INF") { f64::INFINITY } else { f64::NAN };
    (text[..text.len() - usize::from(scalar != Scalar::LiteralFloat)].parse().unwrap_or_else(special), scalar)
}

/// The text between the quotes of a string or character token, with its escapes replaced.
pub fn unquote(token: &str) -> Cow<'_, str> {
    let (mut text, mut rest) = (String::new(), &token[1..token.len() - 1]);
    while let Some(backslash) = memchr(b'\\', rest.as_bytes()) {
        text.push_str(&rest[..backslash]);
        let (character, length) = escaped(&rest[backslash + 1..]);
        text.extend(character);
        rest = &rest[backslash + 1 + length..];
    }
    if text.is_empty() { rest.into() } else { (text + rest).into() }
}

/// What the text after a backslash stands for, and how much of it does.
fn escaped(text: &str) -> (Option<char>, usize) {
    let number = |skip: usize, radix: u32, most: usize| {
        let length = text[skip..].chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
        let value = u32::from_str_radix(&text[skip..skip + length], radix).unwrap_or(u32::from(b'x'));
        (Some(char::from(value as u8)), skip + length)
    };
    let Some(first) = text.chars().next() else { return (None, 0) };
    let character = match first {
        '0'..='7' => return number(0, 8, 3),
        'x' => return number(1, 16, 2),
        '\n' => return (None, 1),
        '\r' if text.starts_with("\r\n") => return (None, 2),
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0c',
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'v' => '\x0b',
        other => other,
    };
    (Some(character), first.len_utf8())
}

/// The value of a character token.
pub fn character(token: &str) -> u32 {
    unquote(token).chars().next().map_or(0, u32::from)
}

/// `text` as a string token.
pub fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}
