//! SPIR-V's own arithmetic, which only the passes of `spirv-legalise` make.
//!
//! Some of it VSIR has no other way to say. The rest is like an [`Alu`] operation, but is undefined
//! for some operands. The interpreter gives garbage for those, so checking the pass shows a missing
//! guard.

use hlslc_common::arithmetic::{Alu, Width, Widths};
use strum::{EnumString, IntoStaticStr, VariantArray};

/// An instruction of SPIR-V, or of its set `GLSL.std.450`. The operands are in SPIR-V's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum SpirvOp {
    ISub,
    FSub,
    SAbs,
    IsNan,
    /// Undefined for NaN.
    FClamp,
    /// Undefined for a negative base, and for a zeroth power of zero, infinity or NaN.
    Pow,
    /// Undefined for a divisor of zero, like [`Self::UMod`].
    UDiv,
    UMod,
    /// Undefined for a count of 32 or more, like the other two shifts.
    Shl,
    IShr,
    UShr,
    /// Counts from the lowest bit, and gives -1 if there is none, like [`Self::FindSMsb`].
    FindUMsb,
    FindSMsb,
    /// The operands are the value, the field's offset and its length. Like the next two, it is
    /// undefined for a field that passes the top of the word.
    UExtract,
    SExtract,
    /// The operands are the base, the bits to insert, the field's offset and its length.
    Insert,
    /// From a float or a double. Undefined outside the integer's range, like [`Self::FToU`].
    FToS,
    FToU,
    /// The bits of a 16-bit float. Undefined if the value would have to be rounded.
    PackHalf,
}

impl SpirvOp {
    /// The result, which is 32 bits wide; `None` where it is undefined. `width` is that of the
    /// first operand.
    pub fn evaluate(self, width: Width, operands: [u64; 4]) -> Option<u32> {
        let [a, b, c, d] = operands.map(|bits| bits as u32);
        let number = width.to_float(operands[0]);
        let word = |op: Alu, operands: &[u32]| op.evaluate(operands);
        let convert = |op: Alu| {
            let widths = Widths {
                operands: width,
                result: Width::W32,
            };
            op.evaluate_at(widths, &operands) as u32
        };
        let lies_in = |least: f64, greatest: f64| (least..=greatest).contains(&number.trunc());
        let fits = |offset: u32, length: u32| offset.saturating_add(length) <= u32::BITS;
        // A field of the whole word is the one that Direct3D cannot name.
        let field = |op: Alu, operands: &[u32]| match operands {
            &[u32::BITS, _, value, ..] => value,
            _ => op.evaluate(operands),
        };
        let highest_bit = |bits: u32| bits.checked_ilog2().unwrap_or(u32::MAX);
        match self {
            Self::ISub => Some(a.wrapping_sub(b)),
            Self::FSub => Some(word(Alu::FAdd, &[a, word(Alu::FNeg, &[b])])),
            Self::SAbs => Some(a.cast_signed().unsigned_abs()),
            Self::IsNan => Some(if number.is_nan() { u32::MAX } else { 0 }),
            Self::FClamp => {
                (!number.is_nan()).then(|| word(Alu::FMin, &[word(Alu::FMax, &[a, b]), c]))
            }
            Self::Pow => {
                let is_indeterminate =
                    f32::from_bits(b) == 0.0 && (number == 0.0 || !number.is_finite());
                let is_undefined = number < 0.0 || is_indeterminate;
                (!is_undefined).then(|| word(Alu::Pow, &[a, b]))
            }
            Self::UDiv => a.checked_div(b),
            Self::UMod => a.checked_rem(b),
            Self::Shl => a.checked_shl(b),
            Self::IShr => a.cast_signed().checked_shr(b).map(i32::cast_unsigned),
            Self::UShr => a.checked_shr(b),
            Self::FindUMsb => Some(highest_bit(a)),
            Self::FindSMsb => Some(highest_bit(a.min(!a))),
            Self::UExtract => fits(b, c).then(|| field(Alu::UBitExtract, &[c, b, a])),
            Self::SExtract => fits(b, c).then(|| field(Alu::IBitExtract, &[c, b, a])),
            Self::Insert => fits(c, d).then(|| field(Alu::BitInsert, &[d, c, b, a])),
            Self::FToS => lies_in(i32::MIN.into(), i32::MAX.into()).then(|| convert(Alu::FToI)),
            Self::FToU => lies_in(0.0, u32::MAX.into()).then(|| convert(Alu::FToU)),
            Self::PackHalf => {
                let half = word(Alu::F32ToF16, &[a]);
                let is_exact = number.is_nan() || word(Alu::F16ToF32, &[half]) == a;
                is_exact.then_some(half)
            }
        }
    }
}
