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
    /// `[r, g?, b?]`: each less 0.5. This and all that follow are for [`ps_1_x`](crate::ps1).
    Bias,
    /// `[r, g?, b?]`: twice each, less 1.
    Expand,
    /// `[r, g?, b?]`: 1 less each.
    Complement,
    /// `[r, g, b, x0, y0, z0, x1?, y1?, z1?, x2?, y2?, z2?]`: the dot product of a texel with each
    /// row, as the coordinates of a texture read.
    TexelMatrix,
    /// `[a0, a1?, a2?, b0, b1?, b2?]`: the differences.
    Subtract,
    /// `[x, y, z]`: a copy of texture coordinates, which a texture instruction makes.
    Coordinates,
    /// Ends the first phase of `ps_1_4`.
    Phase,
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
        let colour = |lane: &dyn Fn(usize) -> u32| Some([lane(0), lane(1), lane(2), 0]);
        let affine = |factor: f32, offset: f32| {
            colour(&|lane| {
                let scaled = Alu::FMul.evaluate(&[args[lane], factor.to_bits()]);
                Alu::FAdd.evaluate(&[scaled, offset.to_bits()])
            })
        };
        let result = match self {
            Self::Bias => return affine(1.0, -0.5),
            Self::Expand => return affine(2.0, -1.0),
            Self::Complement => return affine(-1.0, 1.0),
            Self::TexelMatrix => {
                return colour(&|row| arithmetic::dot(&args[..3], &args[3 + 3 * row..][..3]));
            }
            Self::Subtract => {
                return colour(&|lane| {
                    let negative = Alu::FNeg.evaluate(&[args[3 + lane]]);
                    Alu::FAdd.evaluate(&[args[lane], negative])
                });
            }
            Self::Coordinates => return colour(&|lane| args[lane]),
            Self::Phase => 0,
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
