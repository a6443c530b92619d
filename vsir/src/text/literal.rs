//! Constants that are written as their values.
//!
//! A float has a point or an exponent, or is `inf` or `nan` with its bits. A suffix gives a width
//! other than 32 bits.

use std::fmt::{self, Formatter};

use hlslc_common::arithmetic::{TRUE, Width};

use crate::{Kind, Type};

/// `ll` comes before `l`, which it ends with.
const SUFFIXES: [(Type, &str); 4] = [
    (Type::Int64, "ll"),
    (Type::Double, "l"),
    (Type::Half, "h"),
    (Type::Int16, "s"),
];

/// Larger integers are printed in hexadecimal.
const GREATEST_DECIMAL: u64 = 0xf_ffff;
/// So are the bits of negative ones below this.
const LEAST_DECIMAL: i64 = -0xffff;

pub(super) fn print(out: &mut Formatter<'_>, ty: Type, bits: u64) -> fmt::Result {
    let width = ty.width();
    let float = width.to_float(bits);
    let signed = width.to_signed(bits);
    match ty.kind() {
        Kind::Bool => write!(out, "{}", bits != 0),
        Kind::Float if float.is_nan() => write!(out, "nan{bits:#x}"),
        Kind::Float if width == Width::W64 => write!(out, "{float:?}"),
        Kind::Float => write!(out, "{:?}", float as f32),
        _ if (LEAST_DECIMAL..0).contains(&signed) => write!(out, "{signed}"),
        _ => print_unsigned(out, bits),
    }?;
    match SUFFIXES.iter().find(|(known, _)| *known == ty) {
        Some((_, suffix)) => out.write_str(suffix),
        None => Ok(()),
    }
}

pub(super) fn print_unsigned(out: &mut Formatter<'_>, bits: u64) -> fmt::Result {
    if bits > GREATEST_DECIMAL {
        write!(out, "{bits:#x}")
    } else {
        write!(out, "{bits}")
    }
}

/// The type and the bits of a literal.
pub(super) fn parse(word: &str) -> Option<(Type, u64)> {
    if let Ok(truth) = word.parse::<bool>() {
        return Some((Type::Bool, if truth { TRUE.into() } else { 0 }));
    }
    let read = |ty: Type, digits| {
        let bits = match ty.kind() {
            Kind::Float => float(digits, ty.width()),
            _ => integer(digits, ty.width()),
        };
        Some((ty, bits?))
    };
    for (ty, suffix) in SUFFIXES {
        if let Some(digits) = word.strip_suffix(suffix) {
            return read(ty, digits);
        }
    }
    read(Type::Int, word).or_else(|| read(Type::Float, word))
}

/// The bits of an integer that fits in `width`: decimal with or without a sign, or hexadecimal.
pub(super) fn integer(word: &str, width: Width) -> Option<u64> {
    let value: i128 = match word.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok()?.into(),
        None => word.parse().ok()?,
    };
    let range = -i128::from(width.sign_bit())..=width.mask().into();
    range
        .contains(&value)
        .then_some(value as u64 & width.mask())
}

fn float(word: &str, width: Width) -> Option<u64> {
    if let Some(bits) = word.strip_prefix("nan") {
        return integer(bits, width);
    }
    let is_whole = word
        .trim_start_matches('-')
        .bytes()
        .all(|it| it.is_ascii_digit());
    if is_whole {
        return None;
    }
    match width {
        // Going through `f64` would round twice.
        Width::W32 => Some(word.parse::<f32>().ok()?.to_bits().into()),
        Width::W16 | Width::W64 => Some(width.float_bits(word.parse().ok()?)),
    }
}
