//! The operations that only Direct3D 9's shaders and an effect's preshaders have.

use hlslc_common::arithmetic::{self, Alu};

use crate::Op;

/// `lit` limits its exponent to this magnitude.
pub const GREATEST_EXPONENT: f32 = 127.9961;

/// A Direct3D 9 operation that is not lanewise. The brackets list the lanes of its operands; those
/// marked `?` may be absent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::VariantArray)]
pub enum LegacyOp {
    /// `[a0, a1, b0, b1, c]`: a dot product plus `c`, the same in every lane.
    Dot2Add,
    /// `[x, y, z]`: three lanes.
    Normalise,
    /// `[x]`: the fraction, as `vs_1_1` has it from `expp`.
    Fraction,
    /// `[diffuse, specular, _, exponent]`: the specular term of `lit`.
    Lit,
    /// `[x, y?, z?, w?]`: discards the pixel if any is negative.
    Kill,
    /// `[x, y?, z?, w?]`: Perlin noise.
    Noise,
    /// `[x]`, like the next two.
    Asin,
    Acos,
    Atan,
    /// `[y, x]`
    Atan2,
    /// `[float]`: the nearest integer, as an index in `a0`.
    Address,
    /// `[float]`: the same, but rounded down, as in `vs_1_1`.
    AddressFloor,
    /// `[a, b]`: a comparison of floats as the condition of an `if`, like the next three.
    Less,
    AtLeast,
    Equal,
    Unequal,
    /// `[counter, count]`: whether a loop has run `count` times. It opens a counted loop, as the
    /// condition of an `if` whose first arm only breaks. The counter is the loop's last parameter,
    /// starts at zero, and may be an index (`aL`).
    Exhausted,
    /// The inverse of [`Self::Exhausted`], for an `if` whose second arm breaks.
    Running,
    /// `[counter]`: the counter's next value.
    Step,
}

impl LegacyOp {
    /// The name in VSIR text.
    pub fn name(self) -> &'static str {
        Op::Legacy(self).name()
    }

    /// Whether this is the test that opens a counted loop.
    pub fn counts(self) -> bool {
        matches!(self, Self::Exhausted | Self::Running)
    }

    /// `None` for `kill`, which has no result, and for what only an effect's runtime computes.
    pub(super) fn evaluate(self, args: &[u32]) -> Option<[u32; 4]> {
        let result = match self {
            Self::Dot2Add => {
                let product = arithmetic::dot(&args[..2], &args[2..4]);
                return Some([Alu::FAdd.evaluate(&[product, args[4]]); 4]);
            }
            Self::Normalise => {
                let scale = Alu::Rsq.evaluate(&[arithmetic::dot(args, args)]);
                let [x, y, z] = [0, 1, 2].map(|lane| Alu::FMul.evaluate(&[args[lane], scale]));
                return Some([x, y, z, 0]);
            }
            Self::Kill | Self::Noise | Self::Asin | Self::Acos | Self::Atan | Self::Atan2 => {
                return None;
            }
            Self::Fraction => Alu::Frac.evaluate(args),
            Self::Lit if args[..2].iter().all(|&bits| f32::from_bits(bits) > 0.0) => {
                let exponent = f32::from_bits(args[3]).clamp(-GREATEST_EXPONENT, GREATEST_EXPONENT);
                Alu::Pow.evaluate(&[args[1], exponent.to_bits()])
            }
            Self::Lit => 0,
            Self::Address => Alu::FToI.evaluate(&[Alu::RoundEven.evaluate(args)]),
            Self::AddressFloor => Alu::FToI.evaluate(&[Alu::Floor.evaluate(args)]),
            Self::Less => Alu::FLt.evaluate(args),
            Self::AtLeast => Alu::FGe.evaluate(args),
            Self::Equal => Alu::FEq.evaluate(args),
            Self::Unequal => Alu::FNe.evaluate(args),
            Self::Exhausted => Alu::IGe.evaluate(args),
            Self::Running => Alu::ILt.evaluate(args),
            Self::Step => args[0].wrapping_add(1),
        };
        Some([result, 0, 0, 0])
    }
}
