//! Operands and literals in a listing.

use hlslc_common::signature::Precision;

use super::put;
use crate::token::{File, Literals, Operand, Selection};

/// How the operands of one instruction are shown.
#[derive(Clone, Copy)]
pub(super) struct Style {
    pub literals: Literals,
    /// Literals are shown as their bits.
    pub is_hex: bool,
    /// Shader model 5.1: resources are named by their range, in capitals.
    pub has_ranges: bool,
    /// The precision that the instruction computes in, if its sources are converted to it.
    pub converts_to: Option<Precision>,
}

/// Writes the register's name and indices.
pub(super) fn register(out: &mut String, operand: &Operand, style: Style) {
    let is_range = matches!(
        operand.file,
        File::Sampler | File::Resource | File::Unordered | File::ConstantBuffer
    );
    if is_range && style.has_ranges {
        out.push_str(&operand.file.name().to_uppercase());
    } else {
        out.push_str(operand.file.name());
    }
    let starts_with_bracket = match operand.file {
        File::ImmediateBuffer | File::This => true,
        File::Input | File::InputControlPoint | File::OutputControlPoint => operand.dimensions > 1,
        _ => false,
    };
    for (dimension, &offset) in operand.indices().iter().enumerate() {
        match operand.relative(dimension) {
            Some(relative) => {
                out.push('[');
                write(
                    out,
                    relative,
                    Style {
                        converts_to: None,
                        ..style
                    },
                );
                put!(out, " + {}]", offset as i32);
            }
            None if dimension == 0 && !starts_with_bracket => put!(out, "{offset}"),
            None => put!(out, "[{offset}]"),
        }
    }
}

/// Writes a whole operand.
pub(super) fn write(out: &mut String, operand: &Operand, style: Style) {
    let bar = if operand.absolute { "|" } else { "" };
    put!(out, "{}{bar}", if operand.negate { "-" } else { "" });
    if operand.file.is_immediate() {
        literal(out, operand, style);
    } else {
        register(out, operand, style);
        match operand.selection {
            Selection::None | Selection::Scalar | Selection::Mask(0) => {}
            Selection::Mask(mask) => {
                components(out, (0..4).filter(|component| mask >> component & 1 != 0))
            }
            Selection::Swizzle(swizzle) => components(out, swizzle),
            Selection::Select(component) => components(out, [component]),
        }
    }
    match style.converts_to {
        Some(wanted) if wanted != operand.precision => {
            put!(
                out,
                " {{{} as {}}}",
                precision(operand.precision),
                precision(wanted)
            );
        }
        _ if operand.precision != Precision::Full => {
            put!(out, " {{{}}}", precision(operand.precision))
        }
        _ => {}
    }
    out.push_str(bar);
    if operand.non_uniform {
        out.push_str(" { nonuniform }");
    }
}

fn components(out: &mut String, components: impl IntoIterator<Item = u8>) {
    out.push('.');
    out.extend(components.into_iter().map(letter));
}

pub(super) fn letter(component: u8) -> char {
    ['x', 'y', 'z', 'w'][usize::from(component)]
}

pub(super) fn precision(precision: Precision) -> &'static str {
    match precision {
        Precision::Min16Float => "min16f",
        Precision::Min10Float => "min2_8f",
        Precision::Min16Int => "min16i",
        Precision::Min16Uint => "min16u",
        _ => "def32",
    }
}

fn literal(out: &mut String, operand: &Operand, style: Style) {
    let words = &operand.values[..operand.literal_words()];
    put!(out, "{}(", operand.file.name());
    if operand.file == File::Immediate64 {
        for (position, &[low, high]) in words.as_chunks::<2>().0.iter().enumerate() {
            out.push_str(if position == 0 { "" } else { ", " });
            if style.is_hex {
                put!(out, "{low:#010x}, {high:#010x}");
                continue;
            }
            let bits = u64::from(high) << 32 | u64::from(low);
            float(out, f64::from_bits(bits));
            out.push('l');
        }
    } else {
        let separator = if style.literals == Literals::Untyped {
            ","
        } else {
            ", "
        };
        for (position, &bits) in words.iter().enumerate() {
            out.push_str(if position == 0 { "" } else { separator });
            number(out, bits, style);
        }
    }
    out.push(')');
}

/// Writes a word as a float or as an integer, by the style.
pub(super) fn number(out: &mut String, bits: u32, style: Style) {
    const LARGEST_DECIMAL: u32 = 10_000;
    let value = f32::from_bits(bits);
    let is_float = match style.literals {
        Literals::Float => true,
        Literals::Int => false,
        Literals::Untyped => value.is_normal() || bits == (-0f32).to_bits(),
    };
    if is_float && !style.is_hex {
        float(out, widen(value));
    } else if bits.cast_signed().unsigned_abs() <= LARGEST_DECIMAL && !style.is_hex {
        put!(out, "{}", bits.cast_signed());
    } else {
        put!(out, "{bits:#010x}");
    }
}

/// A conversion may change the sign and the payload of a NaN, and a listing shows both.
fn widen(value: f32) -> f64 {
    const MANTISSA: u32 = (1 << (f32::MANTISSA_DIGITS - 1)) - 1;
    if !value.is_nan() {
        return value.into();
    }
    let sign = u64::from(value.to_bits() >> 31) << 63;
    let payload =
        u64::from(value.to_bits() & MANTISSA) << (f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS);
    f64::from_bits(sign | f64::INFINITY.to_bits() | payload)
}

/// What is not a number is spelt as Microsoft's C library spells it.
fn float(out: &mut String, value: f64) {
    /// The NaN that an x86 processor makes.
    const INDEFINITE: u64 = 0xfff8 << 48;
    if value.is_finite() {
        return put!(out, "{value:.6}");
    }
    let name = match value.to_bits() {
        _ if value.is_infinite() => "INF00",
        INDEFINITE => "IND00",
        _ => "QNAN0",
    };
    let sign = if value.is_sign_negative() { "-" } else { "" };
    put!(out, "{sign}1.#{name}");
}
