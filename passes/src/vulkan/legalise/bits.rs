//! Searches, counts and reversals of bits. Vulkan has them only for 32 bits, so a 16-bit integer is
//! widened and a 64-bit one is taken in halves.
//!
//! A search gives all ones if it finds nothing. That stays all ones under an `or`, and loses an
//! unsigned minimum, so two searches of halves combine without a test.

use hlslc_common::arithmetic::{Alu, Width};
use hlslc_vsir::{SpirvOp, Type, Value, formula};

use super::editor::Editor;

/// The position of a word's highest bit.
const TOP: u32 = u32::BITS - 1;

fn width_of(e: &Editor<'_>, value: Value) -> Width {
    e.function.ty(value).width()
}

fn widened(e: &mut Editor<'_>, value: Value) -> Value {
    e.alu_as(Alu::UToU, Type::Int, &[value])
}

fn halves(e: &mut Editor<'_>, value: Value) -> [Value; 2] {
    [Alu::LowHalf, Alu::HighHalf].map(|half| e.alu_as(half, Type::Int, &[value]))
}

/// A word whose top bits are those of a 16-bit integer.
fn in_top_half(e: &mut Editor<'_>, value: Value) -> Value {
    let operands = [widened(e, value), e.int(u16::BITS)];
    e.spirv(SpirvOp::Shl, &operands)
}

/// Searches a word. Direct3D counts from the highest bit, and SPIR-V from the lowest.
fn search_from_top(e: &mut Editor<'_>, find: SpirvOp, word: Value) -> Value {
    let found = e.spirv(find, &[word]);
    let from_top = formula!(e, (Xor found {TOP}));
    // Where no bit was found, `found` is all ones, and the result must be too.
    let sign_position = e.int(TOP);
    let none = e.spirv(SpirvOp::IShr, &[found, sign_position]);
    formula!(e, (Or from_top none))
}

/// [`Alu::FirstBitHigh`] at any width.
pub(super) fn first_high(e: &mut Editor<'_>, value: Value) -> Value {
    match width_of(e, value) {
        Width::W16 => {
            let word = in_top_half(e, value);
            first_high(e, word)
        }
        Width::W32 => search_from_top(e, SpirvOp::FindUMsb, value),
        Width::W64 => {
            let [in_low, in_high] = halves(e, value).map(|word| first_high(e, word));
            formula!(e, (UMin in_high (Or in_low {u32::BITS})))
        }
    }
}

/// [`Alu::FirstBitSigned`] at any width.
pub(super) fn first_signed(e: &mut Editor<'_>, value: Value) -> Value {
    let width = width_of(e, value);
    if width == Width::W32 {
        return search_from_top(e, SpirvOp::FindSMsb, value);
    }
    let sign_position = e.constant_like(value, (width.bits() - 1).into());
    let signs = e.spirv(SpirvOp::IShr, &[value, sign_position]);
    let differences = formula!(e, (Xor value signs));
    first_high(e, differences)
}

/// [`Alu::FirstBitLow`] of 16 or 64 bits.
pub(super) fn first_low(e: &mut Editor<'_>, value: Value) -> Value {
    if width_of(e, value) == Width::W16 {
        let word = widened(e, value);
        return formula!(e, (FirstBitLow word));
    }
    let [low, high] = halves(e, value);
    formula!(e, (UMin (FirstBitLow low) (Or (FirstBitLow high) {u32::BITS})))
}

/// [`Alu::CountBits`] of 16 or 64 bits.
pub(super) fn count(e: &mut Editor<'_>, value: Value) -> Value {
    if width_of(e, value) == Width::W16 {
        let word = widened(e, value);
        return formula!(e, (CountBits word));
    }
    let [low, high] = halves(e, value);
    formula!(e, (IAdd (CountBits low) (CountBits high)))
}

/// [`Alu::ReverseBits`] of 16 or 64 bits.
pub(super) fn reverse(e: &mut Editor<'_>, value: Value) -> Value {
    if width_of(e, value) == Width::W16 {
        let word = in_top_half(e, value);
        let reversed = formula!(e, (ReverseBits word));
        return e.alu_as(Alu::UToU, Type::Int16, &[reversed]);
    }
    let [high, low] = halves(e, value).map(|word| formula!(e, (ReverseBits word)));
    e.alu_as(Alu::Pack, Type::Int64, &[low, high])
}
