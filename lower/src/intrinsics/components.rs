//! The functions that work on each component alone.

use std::f32::consts::{FRAC_PI_2, LN_2, LOG2_E, LOG10_2, PI};

use hlslc_common::arithmetic::Alu;
use hlslc_common::{Diag, Flags};
use hlslc_hir::{Intrinsic, Scalar};
use hlslc_vsir::{Builder, Derivative, Op, Type, Value, formula};

use super::Application;
use crate::emit::{Emitter, Floats};
use crate::types::by_kind;
use crate::{Lanes, Result};

// The polynomials 4.4.45 and 4.4.49 of Abramowitz and Stegun's Handbook of Mathematical Functions,
// highest power first. FXC's results show the same coefficients.
const ARC_COSINE: [f32; 4] = [-0.018_729_3, 0.074_261, -0.212_114_4, 1.570_728_8];
const ARC_TANGENT: [f32; 5] = [0.020_835_1, -0.085_133, 0.180_141, -0.330_299_5, 0.999_866];

// The fields of a float.
const MANTISSA_WIDTH: u32 = f32::MANTISSA_DIGITS - 1;
pub(super) const MANTISSA_BITS: u32 = (1 << MANTISSA_WIDTH) - 1;
pub(super) const EXPONENT_BITS: u32 = f32::INFINITY.to_bits();

pub(super) fn apply(code: &mut Emitter<'_>, call: Application<'_>) -> Result<Lanes> {
    use Intrinsic::*;
    let Application {
        intrinsic, inputs, ..
    } = call;
    let rules = code.cx.rules;
    match intrinsic {
        F16ToF32 | F32ToF16 => {
            let has_bits = !rules.numbers_are_floats();
            code.require(has_bits, Diag::HalfConversionNotInProfile, "16-bit floats")?;
        }
        DdxCoarse | DdxFine | DdyCoarse | DdyFine => {
            let has_them = rules.has_model_5_intrinsics();
            code.require(has_them, Diag::CannotExpress, intrinsic.name())?;
        }
        _ => {}
    }
    let count = inputs[0].len();
    let slots = count * rules.logarithm_slots();
    if intrinsic == Pow && !rules.computes_as_dxc() {
        super::negative::check_power(code, &inputs[0], &inputs[1], slots);
    }
    let mut results = Lanes::new();
    for lane in 0..count {
        let operands = std::array::from_fn(|at| inputs.get(at).map_or(Value::NONE, |it| it[lane]));
        let [x, y, _] = operands;
        let result = match intrinsic {
            Pow => Some(power(&mut Floats::like(code, x), x, y, slots)),
            IsNan | IsInf | IsFinite | IsNormal => Some(classify(code, intrinsic, x)),
            Atan2 if rules.computes_as_dxc() => Some(angle(&mut Floats::like(code, x), x, y)),
            _ if rules.computes_as_dxc()
                && let Some(op) = operation(intrinsic) =>
            {
                Some(code.alu(op, &operands[..inputs.len()]))
            }
            _ => of_numbers(code, intrinsic, call.scalar(), operands)
                .or_else(|| of_floats(&mut Floats::like(code, x), intrinsic, operands)),
        };
        let Some(result) = result else {
            let what = format!("'{}'", intrinsic.name());
            return code.cx.lacks(code.span, Diag::CannotExpress, &what);
        };
        results.push(result);
    }
    Ok(results)
}

/// The operation of shader model 6 for a function that FXC computes by a formula.
fn operation(intrinsic: Intrinsic) -> Option<Alu> {
    Some(match intrinsic {
        Intrinsic::Acos => Alu::ArcCos,
        Intrinsic::Asin => Alu::ArcSin,
        Intrinsic::Atan => Alu::ArcTan,
        Intrinsic::Cosh => Alu::Cosh,
        Intrinsic::Fmod => Alu::FRem,
        Intrinsic::Sinh => Alu::Sinh,
        Intrinsic::Tan => Alu::Tan,
        Intrinsic::Tanh => Alu::Tanh,
        _ => return None,
    })
}

/// The angle of the point `(x, y)`, by the operation for the arc tangent. As in DXC, that of the
/// origin is a right angle.
fn angle(b: &mut Floats<'_>, y: Value, x: Value) -> Value {
    let on_the_right = formula!(b, (ArcTan (FDiv y x)));
    let half_turn = formula!(b, (Select (FLt y [0.0]) [-PI] [PI]));
    let off_axis = formula!(b, (Select (FLt x [0.0]) (FAdd on_the_right half_turn) on_the_right));
    formula!(b, (Select (FEq x [0.0]) (FMul half_turn [0.5]) off_axis))
}

/// The functions that take integers, and perhaps floats too.
fn of_numbers(
    b: &mut Builder,
    intrinsic: Intrinsic,
    scalar: Scalar,
    [x, y, z]: [Value; 3],
) -> Option<Value> {
    use Intrinsic::*;
    let min = by_kind(scalar, Alu::FMin, Alu::IMin, Alu::UMin);
    let max = by_kind(scalar, Alu::FMax, Alu::IMax, Alu::UMax);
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
            let less = by_kind(scalar, Alu::FLt, Alu::ILt, Alu::ULt);
            let zero = b.constant(b.function().ty(x), 0);
            let above = b.alu(less, &[zero, x]);
            let below = b.alu(less, &[x, zero]);
            sign(b, above, below)
        }
        CountBits => formula!(b, (CountBits x)),
        ReverseBits => formula!(b, (ReverseBits x)),
        FirstBitLow => formula!(b, (FirstBitLow x)),
        FirstBitHigh => {
            let from_top = if scalar.is_unsigned() {
                formula!(b, (FirstBitHigh x))
            } else {
                formula!(b, (FirstBitSigned x))
            };
            // The `xor` counts from the bottom instead. It turns the -1 that stands for no bit
            // into minus the width, and the maximum turns that back.
            formula!(b, (IMax (Xor from_top {scalar.width().bits() - 1}) {u32::MAX}))
        }
        F16ToF32 => formula!(b, (F16ToF32 x)),
        _ => return None,
    })
}

/// 1, -1 or 0, given whether a number is above and below zero. As an integer, true is -1.
pub(super) fn sign(b: &mut Builder, above: Value, below: Value) -> Value {
    let above = b.bitcast(above, Type::Int);
    let below = b.bitcast(below, Type::Int);
    b.subtract(below, above)
}

/// The functions that take only floats.
fn of_floats(b: &mut Floats<'_>, intrinsic: Intrinsic, [x, y, z]: [Value; 3]) -> Option<Value> {
    use Intrinsic::*;
    let derive = |b: &mut Floats<'_>, kind| {
        b.in_32_bits(x, |b, x| {
            b.emit(Op::Derivative(kind), Type::Float, 1, &[x])[0]
        })
    };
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
            let rising = formula!(b, (Exp2 scaled));
            let falling = formula!(b, (Exp2 (FNeg scaled)));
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
            let across = derive(b, Derivative::X);
            let down = derive(b, Derivative::Y);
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

/// Horner's rule.
fn polynomial(b: &mut Builder, x: Value, coefficients: &[f32]) -> Value {
    let mut sum = b.float(coefficients[0]);
    for &coefficient in &coefficients[1..] {
        sum = formula!(b, (FAdd (FMul sum x) [coefficient]));
    }
    sum
}

fn arc_cosine(b: &mut Builder, x: Value) -> Value {
    let magnitude = formula!(b, (FAbs x));
    let factor = polynomial(b, magnitude, &ARC_COSINE);
    let angle = formula!(b, (FMul factor (Sqrt (FAdd (FNeg magnitude) [1.0]))));
    formula!(b, (Select (FLt x [0.0]) (FAdd (FNeg angle) [PI]) angle))
}

/// The angle of the point `(x, y)`. The polynomial covers one octant, which is then reflected.
fn arc_tangent(b: &mut Builder, y: Value, x: Value) -> Value {
    let rise = formula!(b, (FAbs y));
    let run = formula!(b, (FAbs x));
    let slope = formula!(b, (FDiv (FMin rise run) (FMax rise run)));
    let square = formula!(b, (FMul slope slope));
    let factor = polynomial(b, square, &ARC_TANGENT);
    let octant = formula!(b, (FMul slope factor));
    let quadrant = formula!(b, (Select (FLt run rise) (FAdd (FNeg octant) [FRAC_PI_2]) octant));
    let half = formula!(b, (Select (FLt x [0.0]) (FAdd (FNeg quadrant) [PI]) quadrant));
    formula!(b, (Select (FLt y [0.0]) (FNeg half) half))
}

/// `pow`. A small whole exponent becomes products, so a negative base gives no NaN.
///
/// Shaders rely on FXC doing that wherever it costs no more than the other way: a logarithm, a
/// product and an exponential. The first and last of those take `slots` for the whole vector.
pub(super) fn power(b: &mut Floats<'_>, base: Value, exponent: Value, slots: usize) -> Value {
    if let Some(whole) = b.value_of(exponent).filter(|it| it.fract() == 0.0) {
        let times = whole.abs() as u32;
        if times == 0 {
            return b.float(1.0);
        }
        if is_cheaper_as_product(times, slots) {
            let product = square_and_multiply(b, base, times);
            return if whole < 0.0 {
                formula!(b, (FDiv [1.0] product))
            } else {
                product
            };
        }
    }
    formula!(b, (Exp2 (FMul (Log2 base) exponent)))
}

/// Whether a power with the whole exponent `times` is computed by products. `slots` is as above.
pub(super) fn is_cheaper_as_product(times: u32, slots: usize) -> bool {
    times == 0 || (times.ilog2() + times.count_ones() - 1) as usize <= 2 * slots + 1
}

fn square_and_multiply(b: &mut Builder, base: Value, exponent: u32) -> Value {
    let mut product = base;
    for bit in (0..exponent.ilog2()).rev() {
        product = formula!(b, (FMul product product));
        if exponent >> bit & 1 != 0 {
            product = formula!(b, (FMul product base));
        }
    }
    product
}

/// `isnan`, `isinf`, `isfinite` or `isnormal`.
fn classify(code: &mut Emitter<'_>, intrinsic: Intrinsic, x: Value) -> Value {
    if code.cx.rules.numbers_are_floats() {
        // There is no NaN, and no constant for infinity.
        return match intrinsic {
            Intrinsic::IsInf => formula!(code, (FEq (Rcp x) [0.0])),
            _ => code.boolean(intrinsic == Intrinsic::IsFinite),
        };
    }
    if matches!(
        code.function().op(x),
        Op::Alu(Alu::IToF | Alu::UToF | Alu::Saturate)
    ) && !code.cx.settings.flags.contains(Flags::IEEE_STRICT)
        && code.is_reachable()
    {
        let message = format!(
            "'{}' always gives the same here: an integer or a saturated value is finite",
            intrinsic.name()
        );
        code.cx
            .warn(code.span, Diag::NeedlessClassification, message);
    }
    const LEAST_NORMAL_HALF: f32 = 1.0 / 16384.0;
    let least_normal = match code.function().ty(x) {
        Type::Half => LEAST_NORMAL_HALF,
        _ => f32::MIN_POSITIVE,
    };
    let code = &mut Floats::like(code, x);
    match intrinsic {
        Intrinsic::IsNormal => {
            formula!(code, (And (FGe (FAbs x) [least_normal]) (FLt (FAbs x) [f32::INFINITY])))
        }
        Intrinsic::IsNan => formula!(code, (FNe x x)),
        Intrinsic::IsInf => formula!(code, (FEq (FAbs x) [f32::INFINITY])),
        _ => formula!(code, (FLt (FAbs x) [f32::INFINITY])),
    }
}

/// The two results of `sincos`, `modf`, `frexp`, or `asuint` of a double.
pub(crate) fn split(code: &mut Emitter<'_>, intrinsic: Intrinsic, x: Value) -> [Value; 2] {
    match intrinsic {
        Intrinsic::SinCos => [formula!(code, (Sin x)), formula!(code, (Cos x))],
        Intrinsic::Modf => {
            let whole = formula!(code, (Trunc x));
            [formula!(code, (FAdd x (FNeg whole))), whole]
        }
        Intrinsic::Frexp if code.cx.rules.numbers_are_floats() => {
            let exponent = formula!(code, (Ceil (Log2 (Select (FEq x [0.0]) [1.0] (FAbs x)))));
            [formula!(code, (FMul x (Exp2 (FNeg exponent)))), exponent]
        }
        Intrinsic::Frexp => mantissa_and_exponent(code, x),
        _ => code.words_of(x),
    }
}

/// The mantissa lies between a half and one. As in FXC, it has no sign.
fn mantissa_and_exponent(b: &mut Builder, x: Value) -> [Value; 2] {
    const HALF: u32 = 0.5f32.to_bits();
    const MINUS_BIAS: u32 = (HALF >> MANTISSA_WIDTH).wrapping_neg();
    let bits = b.bitcast(x, Type::Int);
    let nonzero = formula!(b, (FNe x [0.0]));
    let mantissa = formula!(b, (Select nonzero (Or (And bits {MANTISSA_BITS}) {HALF}) {0}));
    let biased = formula!(b, (UShr (And bits {EXPONENT_BITS}) {MANTISSA_WIDTH}));
    let exponent = formula!(b, (IAdd biased {MINUS_BIAS}));
    [
        b.bitcast(mantissa, Type::Float),
        formula!(b, (Select nonzero (IToF exponent) [0.0])),
    ]
}
