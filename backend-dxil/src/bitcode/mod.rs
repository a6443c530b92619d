//! LLVM 3.7's bitcode: a stream of bits that holds nested blocks of records.
//!
//! Values are numbered through the module: globals, functions, constants and, within a function,
//! its parameters, its own constants and its results. An instruction names an operand by how far
//! back it lies. The type follows the number only where the operand lies ahead.

mod codes;
mod debug;
mod read;
mod stream;
mod write;

pub use self::read::read;
pub use self::write::write;

/// The number that stands for a signed one: its magnitude, with the sign in the lowest bit.
fn fold_sign(value: i64) -> u64 {
    value.unsigned_abs() << 1 | u64::from(value < 0)
}

fn unfold_sign(folded: u64) -> i64 {
    let magnitude = (folded >> 1).cast_signed();
    match folded & 1 {
        0 => magnitude,
        // Minus zero stands for the one number whose magnitude does not fit.
        _ if magnitude == 0 => i64::MIN,
        _ => -magnitude,
    }
}

/// The integer whose low `bits` bits are those of `value`.
pub(crate) fn sign_extended(value: u64, bits: u32) -> i64 {
    let spare = u64::BITS - bits;
    (value << spare).cast_signed() >> spare
}
