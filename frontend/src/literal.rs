//! The values of number, character and string tokens.

use std::borrow::Cow;

use hlslc_common::text;
use hlslc_hir::Scalar;
use memchr::memchr;

/// The value of a number token, and the type that its spelling asks for.
#[derive(Clone, Copy)]
pub struct Literal<T> {
    pub value: T,
    pub scalar: Scalar,
}

/// The parts of an integer token.
struct IntegerParts<'a> {
    radix: u32,
    digits: &'a str,
    suffix: &'a str,
}

impl<'a> IntegerParts<'a> {
    fn of(text: &'a str) -> Self {
        let (number, suffix) = text.split_at(text.trim_end_matches(['u', 'U', 'l', 'L']).len());
        let (radix, digits) = match number.as_bytes() {
            [b'0', b'x' | b'X', ..] => (16, &number[2..]),
            [b'0', b'b' | b'B', ..] => (2, &number[2..]),
            [b'0', _, ..] => (8, number),
            _ => (10, number),
        };
        Self {
            radix,
            digits,
            suffix,
        }
    }

    /// Whether the suffix has `ll`.
    fn is_wide(&self) -> bool {
        self.suffix.matches(['l', 'L']).count() == 2
    }
}

/// An integer token in DXC's dialect, if its value fits into 64 bits. Only `ll` makes its type that
/// wide, so the value may not fit the type.
pub fn wide_integer(text: &str) -> Option<Literal<u64>> {
    let parts = IntegerParts::of(text);
    let value = u64::from_str_radix(parts.digits, parts.radix).ok()?;
    let is_unsigned = parts.suffix.contains(['u', 'U']);
    let scalar = match (parts.is_wide(), is_unsigned) {
        _ if parts.suffix.is_empty() => Scalar::LiteralInt,
        (true, true) => Scalar::Uint64,
        (true, false) => Scalar::Int64,
        (false, false) if parts.radix == 10 || i32::try_from(value).is_ok() => Scalar::Int,
        (false, _) => Scalar::Uint,
    };
    Some(Literal { value, scalar })
}

/// An integer token in HLSL 202x, where `l` means 64 bits. As in C, it has the first type that its
/// spelling allows and its value fits.
pub fn conforming_integer(text: &str) -> Option<Literal<u64>> {
    let parts = IntegerParts::of(text);
    let value = u64::from_str_radix(parts.digits, parts.radix).ok()?;
    let is_unsigned = parts.suffix.contains(['u', 'U']);
    let is_long = parts.suffix.contains(['l', 'L']);
    let scalar = if !is_long && !is_unsigned && i32::try_from(value).is_ok() {
        Scalar::Int
    } else if !is_long && (is_unsigned || parts.radix != 10) && u32::try_from(value).is_ok() {
        Scalar::Uint
    } else if !is_unsigned && i64::try_from(value).is_ok() {
        Scalar::Int64
    } else {
        Scalar::Uint64
    };
    Some(Literal { value, scalar })
}

/// An integer token, if its value fits into 32 bits. Hexadecimal and octal ones are unsigned.
pub fn integer(text: &str) -> Option<Literal<u32>> {
    let parts = IntegerParts::of(text);
    let scalar = match parts.suffix {
        _ if parts.radix == 2 || parts.is_wide() => return None,
        "" if parts.radix == 10 => Scalar::LiteralInt,
        "l" | "L" => Scalar::Int,
        _ => Scalar::Uint,
    };
    let value = u32::from_str_radix(parts.digits, parts.radix).ok()?;
    Some(Literal { value, scalar })
}

/// The low 32 bits of an integer token, which is all that an `#if` sees.
pub fn wrapped_integer(text: &str) -> Option<u32> {
    let IntegerParts { radix, digits, .. } = IntegerParts::of(text);
    let (value, length) = leading_digits(digits.as_bytes(), radix);
    (length == digits.len()).then_some(value)
}

/// The low 32 bits of the number that `bytes` start with, and how many digits it has.
fn leading_digits(bytes: &[u8], radix: u32) -> (u32, usize) {
    let mut value = 0u32;
    for (length, &byte) in bytes.iter().enumerate() {
        match char::from(byte).to_digit(radix) {
            Some(digit) => value = value.wrapping_mul(radix).wrapping_add(digit),
            None => return (value, length),
        }
    }
    (value, bytes.len())
}

/// A floating-point token without its suffix, and the type that the suffix asks for.
fn without_float_suffix(text: &str) -> (&str, Scalar) {
    let scalar = match text.as_bytes() {
        [.., b'#', b'I', b'N', b'F'] => return (text, Scalar::LiteralFloat),
        [.., b'f' | b'F'] => Scalar::Float,
        [.., b'h' | b'H'] => Scalar::Half,
        [.., b'l' | b'L'] => Scalar::Double,
        _ => return (text, Scalar::LiteralFloat),
    };
    (&text[..text.len() - 1], scalar)
}

/// [`float`], unless the token is hexadecimal.
pub fn decimal_float(text: &str) -> Option<Literal<f64>> {
    let is_hexadecimal = matches!(text.as_bytes(), [b'0', b'x' | b'X', ..]);
    (!is_hexadecimal).then(|| float(text))
}

/// A floating-point token such as `0x1.8p3`.
pub fn hex_float(text: &str) -> Option<Literal<f64>> {
    const DIGIT_BITS: i32 = 4;
    let (number, scalar) = without_float_suffix(text);
    let (digits, exponent) = number.get(2..)?.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut significand = 0.0;
    for digit in whole.chars().chain(fraction.chars()) {
        significand = significand * 16.0 + f64::from(digit.to_digit(16)?);
    }
    let scale = i32::try_from(fraction.len())
        .ok()?
        .checked_mul(DIGIT_BITS)?;
    let exponent = exponent.parse::<i32>().ok()?.checked_sub(scale)?;
    let value = libm::ldexp(significand, exponent);
    Some(Literal { value, scalar })
}

/// A decimal floating-point token. Whatever its type, the value is not rounded to it.
pub fn float(text: &str) -> Literal<f64> {
    let (number, scalar) = without_float_suffix(text);
    // Rust reads every spelling but `1.#INF`, `1.#IND`, `1.#QNAN` and `1.#SNAN`.
    let value = match number.parse() {
        Ok(value) => value,
        Err(_) if number.contains("#INF") => f64::INFINITY,
        Err(_) => f64::NAN,
    };
    Literal { value, scalar }
}

/// The text between the quotes of a string or character token, with its escapes replaced.
pub fn unquote(token: &str) -> Cow<'_, str> {
    let inner = &token[1..token.len() - 1];
    if !inner.contains('\\') {
        return inner.into();
    }
    let written = text::to_bytes(inner);
    let mut rest = &*written;
    let mut bytes = Vec::new();
    while let Some(backslash) = memchr(b'\\', rest) {
        bytes.extend(&rest[..backslash]);
        let escape = Escape::read(&rest[backslash + 1..]);
        // A string keeps only the low byte.
        bytes.extend(escape.value.map(|value| value as u8));
        rest = &rest[backslash + 1 + escape.length..];
    }
    bytes.extend(rest);
    text::from_bytes(&bytes).into_owned().into()
}

/// Whether a string token has a `\x` without digits, or an escape whose value is more than a byte.
pub fn has_bad_escape(token: &str) -> bool {
    let mut rest = token.as_bytes();
    while let Some(backslash) = memchr(b'\\', rest) {
        rest = &rest[backslash + 1..];
        let escape = Escape::read(rest);
        if (rest.first() == Some(&b'x') && escape.length == 1)
            || escape.value > Some(u8::MAX.into())
        {
            return true;
        }
        rest = &rest[escape.length..];
    }
    false
}

/// What follows a backslash.
struct Escape {
    /// `None` for the end of a line, which the backslash only joins to the next.
    value: Option<u32>,
    /// In bytes, without the backslash.
    length: usize,
}

impl Escape {
    fn read(bytes: &[u8]) -> Self {
        const MAX_OCTAL_DIGITS: usize = 3;
        let (value, length) = match *bytes {
            [] => (None, 0),
            [b'\n', ..] => (None, 1),
            [b'\r', b'\n', ..] => (None, 2),
            [b'0'..=b'7', ..] => {
                let (value, digits) =
                    leading_digits(&bytes[..bytes.len().min(MAX_OCTAL_DIGITS)], 8);
                (Some(value), digits)
            }
            [b'x', digit, ..] if digit.is_ascii_hexdigit() => {
                let (value, digits) = leading_digits(&bytes[1..], 16);
                (Some(value), 1 + digits)
            }
            [letter, ..] => (Some(escaped_letter(letter).into()), 1),
        };
        Self { value, length }
    }
}

/// C's simple escapes. Any other byte stands for itself.
fn escaped_letter(letter: u8) -> u8 {
    match letter {
        b'a' => b'\x07',
        b'b' => b'\x08',
        b'f' => b'\x0c',
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'v' => b'\x0b',
        _ => letter,
    }
}

/// The value of a character token. As in FXC, a byte that stands for itself is signed.
pub fn character(token: &str) -> u32 {
    match *text::to_bytes(&token[1..token.len() - 1]) {
        [b'\\', ref escape @ ..] => Escape::read(escape).value.unwrap_or(0),
        [byte, ..] => i32::from(byte.cast_signed()).cast_unsigned(),
        [] => 0,
    }
}

/// `text` as a string token.
pub fn quote(text: &str) -> String {
    let escaped = text
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('\n', "\\n");
    format!("\"{escaped}\"")
}
