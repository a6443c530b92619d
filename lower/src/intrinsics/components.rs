//! The functions that work on each component alone.

use std::f32::consts::{FRAC_PI_2, LN_2, LOG2_E, LOG10_2, PI};

use hlslc_common::arithmetic::Alu;
use hlslc_common::{Diag, ShaderKind};
use hlslc_hir::{Intrinsic, Scalar};
use hlslc_vsir::{Builder, Derivative, Op, Type, Value};

use super::formula;
use crate::convert::by_kind;
use crate::{Lanes, Lowerer, Result};

/// Abramowitz and Stegun, 4.4.45 and 4.4.49, highest power first. FXC's results show the same coefficients.
const ARC_COSINE: [f32; 4] = [-0.018_729_3, 0.074_261, -0.212_114_4, 1.570_728_8];
const ARC_TANGENT: [f32; 5] = [0.020_835_1, -0.085_133, 0.180_141, -0.330_299_5, 0.999_866];

const EXPONENT: u32 = 0x7f80_0000;

impl Lowerer<'_> {
    pub(super) fn each_component(
        &mut self,
        intrinsic: Intrinsic,
        scalar: Scalar,
        inputs: &[Lanes],
    ) -> Result<Lanes> {
        use Intrinsic::*;
        let (count, is_legacy) = (inputs[0].len(), self.profile.is_d3d9());
        match intrinsic {
            F16ToF32 | F32ToF16 => self.require(
                !is_legacy,
                Diag::HalfConversionNotInProfile,
                "16-bit floats",
            )?,
            DdxCoarse | DdxFine | DdyCoarse | DdyFine => {
                self.require(
                    self.profile.major >= 5,
                    Diag::CannotExpress,
                    intrinsic.name(),
                )?;
            }
            _ => {}
        }
        let is_vs_1_1 = (self.profile.kind, self.profile.major) == (ShaderKind::Vertex, 1);
        let slots = count.min(4) * if is_vs_1_1 { 10 } else { 1 };
        let mut results = Lanes::new();
        for lane in 0..count {
            let operands =
                std::array::from_fn(|at| inputs.get(at).map_or(Value::NONE, |input| input[lane]));
            let b = &mut self.b;
            let result = match intrinsic {
                Pow => Some(power(b, operands[0], operands[1], slots)),
                IsNan | IsInf | IsFinite => Some(classify(b, intrinsic, operands[0], is_legacy)),
                _ => of_numbers(b, intrinsic, scalar, operands)
                    .or_else(|| of_floats(b, intrinsic, operands)),
            };
            match result {
                Some(result) => results.push(result),
                None => {
                    return self.fail(
                        Diag::CannotExpress,
                        format!("{} does not have '{}'", self.profile, intrinsic.name()),
                    );
                }
            }
        }
        Ok(results)
    }
}

/// The functions that take integers, and perhaps floats too.
fn of_numbers(
    b: &mut Builder,
    intrinsic: Intrinsic,
    scalar: Scalar,
    [x, y, z]: [Value; 3],
) -> Option<Value> {
    use Intrinsic::*;
    let (min, max) = (
        by_kind(scalar, Alu::FMin, Alu::IMin, Alu::UMin),
        by_kind(scalar, Alu::FMax, Alu::IMax, Alu::UMax),
    );
    Some(match intrinsic {
        Abs if scalar.is_float() => formula!(b, (FAbs x)),
        Abs if scalar.is_unsigned() => x,
        Abs => formula!(b, (IMax x (INeg x))),
        Min => b.alu(min, &[x, y]),
        Max => b.alu(max, &[x, y]),
        Clamp => {
            let raised = b.alu(max, &[x, y]);
            b.alu(min, &[raised, z])
        }
        Mad => b.alu(by_kind(scalar, Alu::FMad, Alu::IMad, Alu::IMad), &[x, y, z]),
        Sign => {
            let (less, zero) = (
                by_kind(scalar, Alu::FLt, Alu::ILt, Alu::ULt),
                b.constant(b.function().ty(x), 0),
            );
            let (above, below) = (b.alu(less, &[zero, x]), b.alu(less, &[x, zero]));
            sign(b, above, below)
        }
        CountBits => formula!(b, (CountBits x)),
        ReverseBits => formula!(b, (ReverseBits x)),
        FirstBitLow => formula!(b, (FirstBitLow x)),
        // The machine counts from the top. All ones, for no bit, has to stay.
        FirstBitHigh => {
            let found = b.alu(
                if scalar.is_unsigned() {
                    Alu::FirstBitHigh
                } else {
                    Alu::FirstBitSigned
                },
                &[x],
            );
            formula!(b, (IMax (Xor found {31}) {u32::MAX}))
        }
        F16ToF32 => formula!(b, (F16ToF32 x)),
        _ => return None,
    })
}

/// 1, -1 or 0.
pub(super) fn sign(b: &mut Builder, above: Value, below: Value) -> Value {
    let (above, below) = (b.bitcast(above, Type::Int), b.bitcast(below, Type::Int));
    b.subtract(below, above)
}

fn of_floats(b: &mut Builder, intrinsic: Intrinsic, [x, y, z]: [Value; 3]) -> Option<Value> {
    use Intrinsic::*;
    let derive = |b: &mut Builder, kind| b.emit(Op::Derivative(kind), Type::Float, 1, &[x])[0];
    Some(match intrinsic {
        Acos => arc_cosine(b, x),
        Asin => {
            let angle = arc_cosine(b, x);
            formula!(b, (FAdd (FNeg angle) [FRAC_PI_2]))
        }
        Atan => {
            let one = b.float(1.0);
            arc_tangent(b, x, one)
        }
        Atan2 => arc_tangent(b, x, y),
        Ceil => formula!(b, (Ceil x)),
        Cos => formula!(b, (Cos x)),
        Cosh | Sinh | Tanh => {
            let scaled = formula!(b, (FMul x [LOG2_E]));
            let (rising, falling) = (
                formula!(b, (Exp2 scaled)),
                formula!(b, (Exp2 (FNeg scaled))),
            );
            match intrinsic {
                Cosh => formula!(b, (FMul (FAdd rising falling) [0.5])),
                Sinh => formula!(b, (FMul (FAdd rising (FNeg falling)) [0.5])),
                _ => formula!(b, (FDiv (FAdd rising (FNeg falling)) (FAdd rising falling))),
            }
        }
        Ddx => derive(b, Derivative::X),
        Ddy => derive(b, Derivative::Y),
        DdxCoarse => derive(b, Derivative::CoarseX),
        DdyCoarse => derive(b, Derivative::CoarseY),
        DdxFine => derive(b, Derivative::FineX),
        DdyFine => derive(b, Derivative::FineY),
        Degrees => formula!(b, (FMul x [1f32.to_degrees()])),
        Exp => formula!(b, (Exp2 (FMul x [LOG2_E]))),
        Exp2 => formula!(b, (Exp2 x)),
        F32ToF16 => formula!(b, (F32ToF16 x)),
        Floor => formula!(b, (Floor x)),
        Fmod => {
            let quotient = formula!(b, (FDiv x y));
            let fraction = formula!(b, (Frac (FAbs quotient)));
            formula!(b, (FMul (Select (FGe quotient [0.0]) fraction (FNeg fraction)) y))
        }
        Frac => formula!(b, (Frac x)),
        Fwidth => {
            let (across, down) = (derive(b, Derivative::X), derive(b, Derivative::Y));
            formula!(b, (FAdd (FAbs across) (FAbs down)))
        }
        Ldexp => formula!(b, (FMul x (Exp2 y))),
        Lerp => formula!(b, (FAdd (FMul z (FAdd y (FNeg x))) x)),
        Log => formula!(b, (FMul (Log2 x) [LN_2])),
        Log10 => formula!(b, (FMul (Log2 x) [LOG10_2])),
        Log2 => formula!(b, (Log2 x)),
        Radians => formula!(b, (FMul x [1f32.to_radians()])),
        Rcp => formula!(b, (Rcp x)),
        Round => formula!(b, (RoundEven x)),
        Rsqrt => formula!(b, (Rsq x)),
        Saturate => formula!(b, (Saturate x)),
        Sin => formula!(b, (Sin x)),
        SmoothStep => {
            let along = formula!(b, (Saturate (FDiv (FAdd z (FNeg x)) (FAdd y (FNeg x)))));
            formula!(b, (FMul (FAdd (FMul along [-2.0]) [3.0]) (FMul along along)))
        }
        Sqrt => formula!(b, (Sqrt x)),
        Step => formula!(b, (Select (FGe y x) [1.0] [0.0])),
        Tan => formula!(b, (FDiv (Sin x) (Cos x))),
        Trunc => formula!(b, (Trunc x)),
        _ => return None,
    })
}

fn polynomial(b: &mut Builder, x: Value, coefficients: &[f32]) -> Value {
    let first = b.float(coefficients[0]);
    coefficients[1..]
        .iter()
        .fold(first, |sum, &next| formula!(b, (FAdd (FMul sum x) [next])))
}

fn arc_cosine(b: &mut Builder, x: Value) -> Value {
    let magnitude = formula!(b, (FAbs x));
    let factor = polynomial(b, magnitude, &ARC_COSINE);
    let angle = formula!(b, (FMul factor (Sqrt (FAdd (FNeg magnitude) [1.0]))));
    formula!(b, (Select (FLt x [0.0]) (FAdd (FNeg angle) [PI]) angle))
}

fn arc_tangent(b: &mut Builder, y: Value, x: Value) -> Value {
    let (rise, run) = (formula!(b, (FAbs y)), formula!(b, (FAbs x)));
    let slope = formula!(b, (FDiv (FMin rise run) (FMax rise run)));
    let square = formula!(b, (FMul slope slope));
    let factor = polynomial(b, square, &ARC_TANGENT);
    let octant = formula!(b, (FMul slope factor));
    let quadrant = formula!(b, (Select (FLt run rise) (FAdd (FNeg octant) [FRAC_PI_2]) octant));
    let half = formula!(b, (Select (FLt x [0.0]) (FAdd (FNeg quadrant) [PI]) quadrant));
    formula!(b, (Select (FLt y [0.0]) (FNeg half) half))
}

/// Small whole exponents multiply, so a negative base gives no NaN. Shaders rely on FXC doing that wherever it costs
/// no more than the logarithms and the exponentials, which each take `slots` for the whole vector.
pub(super) fn power(b: &mut Builder, base: Value, exponent: Value, slots: usize) -> Value {
    let known = b
        .function()
        .constant(exponent)
        .map(f32::from_bits)
        .filter(|known| known.fract() == 0.0);
    let times = known.map_or(0, |known| known.abs() as u32);
    if times == 0 || (times.ilog2() + times.count_ones() - 1) as usize > 2 * slots + 1 {
        return if known == Some(0.0) {
            b.float(1.0)
        } else {
            formula!(b, (Exp2 (FMul (Log2 base) exponent)))
        };
    }
    let mut product = base;
    for bit in (0..times.ilog2()).rev() {
        product = formula!(b, (FMul product product));
        if times >> bit & 1 != 0 {
            product = formula!(b, (FMul product base));
        }
    }
    if known.is_some_and(f32::is_sign_negative) {
        formula!(b, (FDiv [1.0] product))
    } else {
        product
    }
}

/// Direct3D 9 cannot look at bits, and has no NaN.
fn classify(b: &mut Builder, intrinsic: Intrinsic, x: Value, is_legacy: bool) -> Value {
    match intrinsic {
        Intrinsic::IsInf if is_legacy => formula!(b, (FEq (Rcp x) [0.0])),
        _ if is_legacy => b.boolean(intrinsic == Intrinsic::IsFinite),
        Intrinsic::IsNan => formula!(b, (FNe x x)),
        Intrinsic::IsInf => formula!(b, (FEq (FAbs x) [f32::INFINITY])),
        _ => formula!(b, (FLt (FAbs x) [f32::INFINITY])),
    }
}

/// The two results of `sincos`, `modf`, `frexp` or `asuint` for one component.
pub(super) fn parts(
    b: &mut Builder,
    intrinsic: Intrinsic,
    x: Value,
    is_legacy: bool,
) -> (Value, Value) {
    match intrinsic {
        Intrinsic::SinCos => (formula!(b, (Sin x)), formula!(b, (Cos x))),
        Intrinsic::Modf => (
            formula!(b, (FAdd x (FNeg (Trunc x)))),
            formula!(b, (Trunc x)),
        ),
        Intrinsic::Frexp if is_legacy => {
            let exponent = formula!(b, (Ceil (Log2 (Select (FEq x [0.0]) [1.0] (FAbs x)))));
            (formula!(b, (FMul x (Exp2 (FNeg exponent)))), exponent)
        }
        // As in FXC, the mantissa has no sign.
        Intrinsic::Frexp => {
            let (bits, nonzero) = (b.bitcast(x, Type::Int), formula!(b, (FNe x [0.0])));
            let mantissa =
                formula!(b, (Select nonzero (Or (And bits {0x007f_ffff}) {0.5f32.to_bits()}) {0}));
            let exponent =
                formula!(b, (IAdd (UShr (And bits {EXPONENT}) {23}) {126u32.wrapping_neg()}));
            (
                b.bitcast(mantissa, Type::Float),
                formula!(b, (Select nonzero (IToF exponent) [0.0])),
            )
        }
        _ => b.words_of(x).into(),
    }
}
