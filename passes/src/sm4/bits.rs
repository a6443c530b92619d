//! Shader model 5's operations on bits and 16-bit floats, from those of shader model 4.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Builder, Type, Value, formula};

const INFINITY: u32 = f32::INFINITY.to_bits();
/// The difference between the exponent biases of 32-bit and 16-bit floats, in the place of a 32-bit
/// exponent.
const REBIAS: u32 = (127 - 15) << 23;
/// The reciprocal of the smallest 16-bit float.
const DENORMAL_SCALE: f32 = (1 << 24) as f32;

pub(super) fn needs_model_5(op: Alu) -> bool {
    use Alu::*;
    matches!(
        op,
        CountBits | FirstBitHigh | FirstBitSigned | FirstBitLow | ReverseBits | F16ToF32 | F32ToF16
    )
}

/// Computes an operation that [`needs_model_5`].
pub(super) fn expand(b: &mut Builder, op: Alu, x: Value) -> Value {
    match op {
        Alu::CountBits => {
            // Sums the bits of each pair, each nibble and each byte. The product adds up the bytes.
            let pairs = formula!(b, (IAdd x (INeg (And (UShr x {1}) {0x5555_5555}))));
            let nibbles =
                formula!(b, (IAdd (And pairs {0x3333_3333}) (And (UShr pairs {2}) {0x3333_3333})));
            let bytes = formula!(b, (And (IAdd nibbles (UShr nibbles {4})) {0x0f0f_0f0f}));
            formula!(b, (UShr (IMul bytes {0x0101_0101}) {24}))
        }
        Alu::FirstBitHigh => {
            // The exponent of the number as a float is the position of its highest bit.
            // With the second highest bit clear, the conversion cannot round up to the next power.
            let safe = formula!(b, (And x (Not (UShr x {1}))));
            let exponent = biased_exponent(b, safe);
            formula!(b, (Select (INe x {0}) (IAdd (INeg exponent) {127 + 31}) {u32::MAX}))
        }
        Alu::FirstBitSigned => {
            let magnitude = formula!(b, (Xor x (IShr x {31})));
            expand(b, Alu::FirstBitHigh, magnitude)
        }
        Alu::FirstBitLow => {
            let lowest = formula!(b, (And x (INeg x)));
            let exponent = biased_exponent(b, lowest);
            formula!(b, (IMax (IAdd exponent {127u32.wrapping_neg()}) {u32::MAX}))
        }
        Alu::ReverseBits => {
            let swaps = [
                (1, 0x5555_5555),
                (2, 0x3333_3333),
                (4, 0x0f0f_0f0f),
                (8, 0x00ff_00ff),
            ];
            // Neighbouring bits change places, then pairs, nibbles, bytes and halves.
            let mut halves = x;
            for (by, mask) in swaps {
                let down = formula!(b, (And (UShr halves {by}) {mask}));
                halves = formula!(b, (IAdd down (Shl (And halves {mask}) {by})));
            }
            formula!(b, (IAdd (UShr halves {16}) (Shl halves {16})))
        }
        Alu::F16ToF32 => widen(b, x),
        _ => narrow(b, x),
    }
}

fn biased_exponent(b: &mut Builder, x: Value) -> Value {
    let float = formula!(b, (UToF x));
    let bits = b.bitcast(float, Type::Int);
    formula!(b, (UShr bits {23}))
}

/// In a 16-bit float, `0x0400` is the smallest normal number and `0x7c00` is infinity.
fn widen(b: &mut Builder, half: Value) -> Value {
    let magnitude = formula!(b, (And half {0x7fff}));
    let denormal = formula!(b, (FMul (UToF magnitude) [DENORMAL_SCALE.recip()]));
    let denormal = b.bitcast(denormal, Type::Int);
    let shifted = formula!(b, (Shl magnitude {13}));
    let bias = formula!(b, (Select (ULt magnitude {0x7c00}) {REBIAS} {2 * REBIAS}));
    let normal = formula!(b, (IAdd shifted bias));
    let unsigned = formula!(b, (Select (ULt magnitude {0x0400}) denormal normal));
    let bits = formula!(b, (IAdd unsigned (Shl (And half {0x8000}) {16})));
    b.bitcast(bits, Type::Float)
}

/// Rounds towards zero, so a finite number gives at most `0x7bff`, the largest finite result.
fn narrow(b: &mut Builder, float: Value) -> Value {
    let bits = b.bitcast(float, Type::Int);
    let magnitude = formula!(b, (And bits {0x7fff_ffff}));
    let denormal = formula!(b, (FToU (FMul (FAbs float) [DENORMAL_SCALE])));
    let normal = formula!(b, (UMin (UShr (IAdd magnitude {REBIAS.wrapping_neg()}) {13}) {0x7bff}));
    let finite = formula!(b, (Select (ULt magnitude {REBIAS + (1 << 23)}) denormal normal));
    let special = formula!(b, (Select (ULt {INFINITY} magnitude) {0x7e00} {0x7c00}));
    let unsigned = formula!(b, (Select (ULt magnitude {INFINITY}) finite special));
    formula!(b, (IAdd unsigned (And (UShr bits {16}) {0x8000})))
}

#[cfg(test)]
mod tests {
    use hlslc_common::arithmetic::{Alu, NAN};
    use hlslc_vsir::{Builder, Type};

    #[test]
    fn expansions_give_what_the_instructions_give() {
        let edges = [
            0,
            1,
            0x3ff,
            0x400,
            0x7bff,
            0x7c00,
            0xfc00,
            0x00ff_ffff,
            0x01ff_ffff,
            0x7f80_0000,
            1 << 31,
            u32::MAX,
        ];
        let floats = [
            1e-8f32, 6e-8, 6.1e-5, 6.2e-5, -1.0009, 65504.0, 65535.0, -1e9,
        ]
        .map(f32::to_bits);
        let scattered = (0..2000u32).map(|step| step.wrapping_mul(0x9e37_79b9) >> (step % 32));
        for bits in edges.into_iter().chain(floats).chain(scattered) {
            for &op in Alu::ALL.iter().filter(|&&op| super::needs_model_5(op)) {
                let is_nan = |bits| f32::from_bits(bits).is_nan();
                let bits = if op == Alu::F32ToF16 && is_nan(bits) {
                    NAN
                } else {
                    bits
                };
                let mut b = Builder::new("test".into(), 64);
                let operand = b.constant(
                    if op == Alu::F32ToF16 {
                        Type::Float
                    } else {
                        Type::Int
                    },
                    bits,
                );
                let result = super::expand(&mut b, op, operand);
                let found = b.function().constant(result).map(|found| {
                    if op == Alu::F16ToF32 && is_nan(found) {
                        NAN
                    } else {
                        found
                    }
                });
                assert_eq!(found, Some(op.evaluate(&[bits])), "{op:?} of {bits:#x}");
            }
        }
    }
}
