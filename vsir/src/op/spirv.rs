//! SPIR-V's own arithmetic, which only the passes of `spirv-legalise` make.
//!
//! Some of it VSIR has no other way to say. The rest is like an [`Alu`] operation, but is undefined
//! for some operands. The interpreter gives garbage for those, so checking the pass shows a missing
//! guard.

use hlslc_common::arithmetic::{Alu, TRUE, Widths};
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
    /// Undefined for a count of the width or more, like the other two shifts.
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
    /// Between any widths. Undefined outside the integer's range, like [`Self::FToU`].
    FToS,
    FToU,
    /// The bits of a 16-bit float. Undefined if the value would have to be rounded.
    PackHalf,
}

impl SpirvOp {
    /// The result; `None` where it is undefined. The width of the operands is that of the first.
    pub fn evaluate(self, widths: Widths, operands: [u64; 4]) -> Option<u64> {
        let width = widths.operands;
        let [a, b, ..] = operands;
        let like = |op: Alu| op.evaluate_at(widths, &operands);
        let is_short = b < width.bits().into();
        let whole = || width.to_float(a).trunc();
        // A power of two, which a float holds exactly.
        let half_range = widths.result.sign_bit() as f64;
        match self {
            Self::ISub => Some(a.wrapping_sub(b) & width.mask()),
            Self::SAbs => Some(width.to_signed(a).unsigned_abs()),
            Self::IsNan => Some(if whole().is_nan() { TRUE.into() } else { 0 }),
            Self::UDiv => a.checked_div(b),
            Self::UMod => a.checked_rem(b),
            Self::Shl => is_short.then(|| like(Alu::Shl)),
            Self::IShr => is_short.then(|| like(Alu::IShr)),
            Self::UShr => is_short.then(|| like(Alu::UShr)),
            Self::FToS => (-half_range..half_range)
                .contains(&whole())
                .then(|| like(Alu::FToI)),
            Self::FToU => (0.0..2.0 * half_range)
                .contains(&whole())
                .then(|| like(Alu::FToU)),
            _ => self
                .of_words(operands.map(|bits| bits as u32))
                .map(u64::from),
        }
    }

    /// [`Self::evaluate`] for the operations that take and give only 32 bits.
    fn of_words(self, [a, b, c, d]: [u32; 4]) -> Option<u32> {
        let number = f32::from_bits(a);
        let word = |op: Alu, operands: &[u32]| op.evaluate(operands);
        let fits = |offset: u32, length: u32| offset.saturating_add(length) <= u32::BITS;
        // A field of the whole word is the one that Direct3D cannot name.
        let field = |op: Alu, operands: &[u32]| match operands {
            &[u32::BITS, _, value, ..] => value,
            _ => op.evaluate(operands),
        };
        let highest_bit = |bits: u32| bits.checked_ilog2().unwrap_or(u32::MAX);
        match self {
            Self::FSub => Some(word(Alu::FAdd, &[a, word(Alu::FNeg, &[b])])),
            Self::FClamp => {
                (!number.is_nan()).then(|| word(Alu::FMin, &[word(Alu::FMax, &[a, b]), c]))
            }
            Self::Pow => {
                let is_indeterminate =
                    f32::from_bits(b) == 0.0 && (number == 0.0 || !number.is_finite());
                let is_undefined = number < 0.0 || is_indeterminate;
                (!is_undefined).then(|| word(Alu::Pow, &[a, b]))
            }
            Self::FindUMsb => Some(highest_bit(a)),
            Self::FindSMsb => Some(highest_bit(a.min(!a))),
            Self::UExtract => fits(b, c).then(|| field(Alu::UBitExtract, &[c, b, a])),
            Self::SExtract => fits(b, c).then(|| field(Alu::IBitExtract, &[c, b, a])),
            Self::Insert => fits(c, d).then(|| field(Alu::BitInsert, &[d, c, b, a])),
            Self::PackHalf => {
                let half = word(Alu::F32ToF16, &[a]);
                let is_exact = number.is_nan() || word(Alu::F16ToF32, &[half]) == a;
                is_exact.then_some(half)
            }
            _ => unreachable!("{self:?} works at every width"),
        }
    }
}
