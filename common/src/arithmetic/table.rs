//! The rows.
//!
//! A row reads: the variant, its name, its [`WidthRule`], whether it commutes, its types, and its
//! value. The Rust type of each operand says how its bits are read: `f64` as a float, `i64` with
//! its sign extended, and `u64` as they are. The value is rounded or cut to the result's width.

use super::{AluInfo, OperandType, TRUE, Width, WidthRule, Widths};

/// A Rust type that rows compute with.
trait Number {
    fn from_bits_at(bits: u64, width: Width) -> Self;
    fn to_bits_at(self, width: Width) -> u64;
}

macro_rules! numbers {
    ($($ty:ty: |$bits:ident, $from:pat_param| $read:expr, |$value:ident, $to:pat_param| $write:expr;)*) => {$(
        impl Number for $ty {
            #[inline]
            fn from_bits_at($bits: u64, $from: Width) -> Self {
                $read
            }

            #[inline]
            fn to_bits_at(self, $to: Width) -> u64 {
                let $value = self;
                $write
            }
        }
    )*};
}

numbers! {
    f64: |bits, width| width.to_float(bits), |value, width| width.float_bits(value);
    i64: |bits, width| width.to_signed(bits), |value, width| value.cast_unsigned() & width.mask();
    u64: |bits, _| bits, |value, width| value & width.mask();
    u32: |bits, _| bits as u32, |value, _| value.into();
    bool: |bits, _| bits != 0, |value, _| if value { TRUE.into() } else { 0 };
}

macro_rules! operations {
    (@commutes) => { false };
    (@commutes commutes) => { true };
    (
        widths: $from:ident -> $to:ident;
        $(
            $(#[$doc:meta])*
            $op:ident $name:literal $widths:ident $($commutes:ident)? [$($operand_type:ident),*] -> $result:ident
            |$($operand:ident: $ty:ty),*| $value:expr;
        )*
    ) => {
        /// An operation on one lane.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Alu { $($(#[$doc])* $op,)* }

        const TABLE: &[AluInfo] = &[$(AluInfo {
            name: $name,
            operands: &[$(OperandType::$operand_type),*],
            result: OperandType::$result,
            widths: WidthRule::$widths,
            commutes: operations!(@commutes $($commutes)?),
        },)*];

        impl Alu {
            /// Every operation, in table order.
            pub const ALL: &[Alu] = &[$(Alu::$op,)*];

            /// The operation's row.
            #[inline]
            pub const fn info(self) -> &'static AluInfo {
                &TABLE[self as usize]
            }

            /// Computes the operation. Operands that the row does not ask for are ignored.
            pub fn evaluate_at(self, widths: Widths, operands: &[u64; 4]) -> u64 {
                let Widths { operands: $from, result: $to } = widths;
                match self {
                    $(Alu::$op => {
                        let [$($operand,)* ..] = *operands;
                        $(let $operand = <$ty>::from_bits_at($operand, $from);)*
                        Number::to_bits_at($value, $to)
                    })*
                }
            }
        }
    };
}

operations! {
    widths: width -> result_width;

    /// A copy. Between types it keeps the bits, so from a boolean it gives 0 or all ones. It never
    /// makes a boolean of a number.
    Mov "mov" Uniform [Any] -> Same |a: u64| a;
    Select "select" Uniform [Bool, Same, Same] -> Same |c: bool, a: u64, b: u64| if c { a } else { b };

    FNeg "fneg" Uniform [Float] -> Float |a: u64| a ^ width.sign_bit();
    FAbs "fabs" Uniform [Float] -> Float |a: u64| a & !width.sign_bit();
    /// NaN gives 0.
    Saturate "saturate" Uniform [Float] -> Float |a: f64| if a > 0.0 { a.min(1.0) } else { 0.0 };
    FAdd "fadd" Uniform commutes [Float, Float] -> Float |a: f64, b: f64| a + b;
    FMul "fmul" Uniform commutes [Float, Float] -> Float |a: f64, b: f64| a * b;
    FDiv "fdiv" Uniform [Float, Float] -> Float |a: f64, b: f64| a / b;
    /// Rounds the product, then the sum.
    FMad "fmad" Uniform commutes [Float, Float, Float] -> Float |a: f64, b: f64, c: f64| width.round(a * b) + c;
    /// A fused multiply-add, which rounds once.
    Fma "fma" Uniform commutes [Float, Float, Float] -> Float |a: f64, b: f64, c: f64| fused(width, a, b, c);
    /// If one operand is NaN, the result is the other.
    FMin "fmin" Uniform commutes [Float, Float] -> Float |a: f64, b: f64| if a < b || b.is_nan() { a } else { b };
    /// If one operand is NaN, the result is the other.
    FMax "fmax" Uniform commutes [Float, Float] -> Float |a: f64, b: f64| if a >= b || b.is_nan() { a } else { b };
    Rcp "rcp" Uniform [Float] -> Float |a: f64| 1.0 / a;
    Rsq "rsq" Uniform [Float] -> Float |a: f64| 1.0 / a.sqrt();
    Sqrt "sqrt" Uniform [Float] -> Float |a: f64| a.sqrt();
    Exp2 "exp2" Uniform [Float] -> Float |a: f64| function(width, a, libm::exp2f, libm::exp2);
    Log2 "log2" Uniform [Float] -> Float |a: f64| function(width, a, libm::log2f, libm::log2);
    Sin "sin" Uniform [Float] -> Float |a: f64| function(width, a, libm::sinf, libm::sin);
    Cos "cos" Uniform [Float] -> Float |a: f64| function(width, a, libm::cosf, libm::cos);
    Frac "frac" Uniform [Float] -> Float |a: f64| a - a.floor();
    Floor "floor" Uniform [Float] -> Float |a: f64| a.floor();
    Ceil "ceil" Uniform [Float] -> Float |a: f64| a.ceil();
    Trunc "trunc" Uniform [Float] -> Float |a: f64| a.trunc();
    RoundEven "round_even" Uniform [Float] -> Float |a: f64| a.round_ties_even();

    FEq "feq" Uniform commutes [Float, Float] -> Bool |a: f64, b: f64| a == b;
    /// True if either operand is NaN.
    FNe "fne" Uniform commutes [Float, Float] -> Bool |a: f64, b: f64| a != b;
    FLt "flt" Uniform [Float, Float] -> Bool |a: f64, b: f64| a < b;
    FGe "fge" Uniform [Float, Float] -> Bool |a: f64, b: f64| a >= b;
    IEq "ieq" Uniform commutes [Int, Int] -> Bool |a: u64, b: u64| a == b;
    INe "ine" Uniform commutes [Int, Int] -> Bool |a: u64, b: u64| a != b;
    ILt "ilt" Uniform [Int, Int] -> Bool |a: i64, b: i64| a < b;
    IGe "ige" Uniform [Int, Int] -> Bool |a: i64, b: i64| a >= b;
    ULt "ult" Uniform [Int, Int] -> Bool |a: u64, b: u64| a < b;
    UGe "uge" Uniform [Int, Int] -> Bool |a: u64, b: u64| a >= b;

    INeg "ineg" Uniform [Int] -> Int |a: u64| a.wrapping_neg();
    IAdd "iadd" Uniform commutes [Int, Int] -> Int |a: u64, b: u64| a.wrapping_add(b);
    IMul "imul" Uniform commutes [Int, Int] -> Int |a: u64, b: u64| a.wrapping_mul(b);
    /// An index times the stride of its array. No rule looks into it, so a writer that declares
    /// buffers as structs can still tell the index from the rest of an address.
    Stride "stride" Uniform [Int, Int] -> Int |a: u64, b: u64| a.wrapping_mul(b);
    IMad "imad" Uniform commutes [Int, Int, Int] -> Int |a: u64, b: u64, c: u64| a.wrapping_mul(b).wrapping_add(c);
    IMulHigh "imul_high" Uniform commutes [Int, Int] -> Int
        |a: i64, b: i64| ((i128::from(a) * i128::from(b)) >> width.bits()) as i64;
    UMulHigh "umul_high" Uniform commutes [Int, Int] -> Int
        |a: u64, b: u64| ((u128::from(a) * u128::from(b)) >> width.bits()) as u64;
    /// [`Alu::UDiv`] of the magnitudes, negated if the signs differ.
    IDiv "idiv" Uniform [Int, Int] -> Int
        |a: i64, b: i64| with_sign_of(a ^ b, quotient(a.unsigned_abs(), b.unsigned_abs()));
    /// [`Alu::URem`] of the magnitudes, with the sign of the first operand.
    IRem "irem" Uniform [Int, Int] -> Int
        |a: i64, b: i64| with_sign_of(a, remainder(a.unsigned_abs(), b.unsigned_abs()));
    /// Division by zero gives all ones.
    UDiv "udiv" Uniform [Int, Int] -> Int |a: u64, b: u64| quotient(a, b);
    /// Division by zero gives all ones.
    URem "urem" Uniform [Int, Int] -> Int |a: u64, b: u64| remainder(a, b);
    IMin "imin" Uniform commutes [Int, Int] -> Int |a: i64, b: i64| a.min(b);
    IMax "imax" Uniform commutes [Int, Int] -> Int |a: i64, b: i64| a.max(b);
    UMin "umin" Uniform commutes [Int, Int] -> Int |a: u64, b: u64| a.min(b);
    UMax "umax" Uniform commutes [Int, Int] -> Int |a: u64, b: u64| a.max(b);

    /// On integers or booleans, like `or`, `xor` and `not`.
    And "and" Uniform commutes [Same, Same] -> Same |a: u64, b: u64| a & b;
    Or "or" Uniform commutes [Same, Same] -> Same |a: u64, b: u64| a | b;
    Xor "xor" Uniform commutes [Same, Same] -> Same |a: u64, b: u64| a ^ b;
    Not "not" Uniform [Same] -> Same |a: u64| !a;
    /// Shifts take their count modulo the width.
    Shl "shl" Uniform [Int, Int] -> Int |a: u64, count: u64| a << width.shift_count(count);
    IShr "ishr" Uniform [Int, Int] -> Int |a: i64, count: u64| a >> width.shift_count(count);
    UShr "ushr" Uniform [Int, Int] -> Int |a: u64, count: u64| a >> width.shift_count(count);
    CountBits "count_bits" Counts [Int] -> Int |a: u64| a.count_ones();
    /// Counts from the top bit, unlike HLSL's `firstbithigh`. All ones if no bit is set.
    FirstBitHigh "first_bit_high" Counts [Int] -> Int |a: u64| zeros_above(width, a);
    /// [`Alu::FirstBitHigh`] for the first bit that differs from the sign.
    FirstBitSigned "first_bit_signed" Counts [Int] -> Int |a: i64| zeros_above(width, a.max(!a).cast_unsigned());
    FirstBitLow "first_bit_low" Counts [Int] -> Int |a: u64| if a == 0 { u32::MAX } else { a.trailing_zeros() };
    ReverseBits "reverse_bits" Uniform [Int] -> Int |a: u64| a.reverse_bits() >> width.spare_bits();
    /// The operands are the field's length, its offset and the value.
    UBitExtract "ubfe" Only32 [Int, Int, Int] -> Int |len: u32, at: u32, a: u32| a.wrapping_shr(at) & low_bits(len);
    /// The operands are the field's length, its offset and the value.
    IBitExtract "ibfe" Only32 [Int, Int, Int] -> Int |len: u32, at: u32, a: u32| extract_signed(len, at, a);
    /// The operands are the field's length, its offset, the bits to insert and the base.
    BitInsert "bfi" Only32 [Int, Int, Int, Int] -> Int
        |len: u32, at: u32, a: u32, base: u32| insert(len, at, a, base);
    /// The operands are the reference, the source and the accumulator.
    Msad "msad" Only32 [Int, Int, Int] -> Int |a: u32, b: u32, sum: u32| sum.wrapping_add(masked_differences(a, b));
    /// Adds the products of the signed bytes of two words to the third operand.
    IDot4Add "idot4_add" Only32 [Int, Int, Int] -> Int
        |a: u32, b: u32, sum: u32| sum.wrapping_add_signed(dot_of_bytes(a, b, |byte| byte.cast_signed().into()));
    /// The same for unsigned bytes.
    UDot4Add "udot4_add" Only32 [Int, Int, Int] -> Int
        |a: u32, b: u32, sum: u32| sum.wrapping_add_signed(dot_of_bytes(a, b, i32::from));

    /// Truncates and clamps; NaN gives 0.
    FToI "ftoi" Converts [Float] -> Int |a: f64| clamp_signed(result_width, a as i64);
    /// Truncates and clamps; NaN gives 0.
    FToU "ftou" Converts [Float] -> Int |a: f64| (a as u64).min(result_width.mask());
    IToF "itof" Converts [Int] -> Float |a: i64| nearest_float(result_width, a.into());
    UToF "utof" Converts [Int] -> Float |a: u64| nearest_float(result_width, a.into());
    /// Rounds to the nearest float of another width.
    FToF "ftof" Resizes [Float] -> Float |a: f64| a;
    /// Extends the sign, or drops the top bits.
    IToI "itoi" Resizes [Int] -> Int |a: i64| a;
    /// Extends with zeros, or drops the top bits.
    UToU "utou" Resizes [Int] -> Int |a: u64| a;
    /// The integer or float whose bits are the two operands, the low half first.
    Pack "pack" Packs [Int, Int] -> Any |low: u64, high: u64| low | high.wrapping_shl(width.bits());
    /// The low half of the bits of an integer or a float.
    LowHalf "low_half" Unpacks [Any] -> Int |a: u64| a;
    /// The high half of the bits of an integer or a float.
    HighHalf "high_half" Unpacks [Any] -> Int |a: u64| a >> (width.bits() / 2);
    /// Gives the bits of a 16-bit float in the low half of an integer. It rounds towards zero, so a
    /// finite value stays finite.
    F32ToF16 "f32tof16" Only32 [Float] -> Int |a: u32| truncate_to_half(f32::from_bits(a));
    F16ToF32 "f16tof32" Only32 [Int] -> Float |a: u64| Width::W16.to_float(a);

    /// Direct3D 9: the second operand if the first is zero or more, else the third.
    Cmp "cmp" Only32 [Float, Float, Float] -> Float |c: f64, a: u32, b: u32| if c >= 0.0 { a } else { b };
    /// Direct3D 9: the second operand if the first is above one half, else the third.
    Cnd "cnd" Only32 [Float, Float, Float] -> Float |c: f64, a: u32, b: u32| if c > 0.5 { a } else { b };
    /// Direct3D 9: 1 or 0.
    Slt "slt" Only32 [Float, Float] -> Float |a: f64, b: f64| f64::from(a < b);
    /// Direct3D 9: 1 or 0.
    Sge "sge" Only32 [Float, Float] -> Float |a: f64, b: f64| f64::from(a >= b);
    /// Direct3D 9: the operands are the weight, the value at 1 and the value at 0.
    Lrp "lrp" Only32 [Float, Float, Float] -> Float |t: f64, a: f64, b: f64| width.round(t * width.round(a - b)) + b;
    /// Direct3D 9: raises the magnitude of the first operand.
    Pow "pow" Only32 [Float, Float] -> Float |a: f64, b: f64| f64::from(libm::powf(a.abs() as f32, b as f32));

    /// Shader model 6 has this and the rest. FXC's code approximates them by other operations.
    Tan "tan" Uniform [Float] -> Float |a: f64| function(width, a, libm::tanf, libm::tan);
    ArcSin "arc_sin" Uniform [Float] -> Float |a: f64| function(width, a, libm::asinf, libm::asin);
    ArcCos "arc_cos" Uniform [Float] -> Float |a: f64| function(width, a, libm::acosf, libm::acos);
    ArcTan "arc_tan" Uniform [Float] -> Float |a: f64| function(width, a, libm::atanf, libm::atan);
    Sinh "sinh" Uniform [Float] -> Float |a: f64| function(width, a, libm::sinhf, libm::sinh);
    Cosh "cosh" Uniform [Float] -> Float |a: f64| function(width, a, libm::coshf, libm::cosh);
    Tanh "tanh" Uniform [Float] -> Float |a: f64| function(width, a, libm::tanhf, libm::tanh);
    /// The remainder of a division, with the sign of the first operand.
    FRem "frem" Uniform [Float, Float] -> Float |a: f64, b: f64| libm::fmod(a, b);
}

/// A transcendental function: `single` for 32 bits, and `double` for the other widths.
fn function(width: Width, value: f64, single: fn(f32) -> f32, double: fn(f64) -> f64) -> f64 {
    match width {
        Width::W32 => single(value as f32).into(),
        Width::W16 | Width::W64 => double(value),
    }
}

fn fused(width: Width, a: f64, b: f64, c: f64) -> f64 {
    match width {
        // Going through `f64` could round twice here. A 16-bit sum that is near a tie is exact.
        Width::W32 => libm::fmaf(a as f32, b as f32, c as f32).into(),
        Width::W16 | Width::W64 => libm::fma(a, b, c),
    }
}

fn nearest_float(width: Width, integer: i128) -> f64 {
    match width {
        // Going through `f64` would round a 64-bit integer twice.
        Width::W32 => (integer as f32).into(),
        Width::W16 | Width::W64 => integer as f64,
    }
}

fn clamp_signed(width: Width, value: i64) -> i64 {
    let greatest = (width.sign_bit() - 1).cast_signed();
    value.clamp(!greatest, greatest)
}

fn quotient(dividend: u64, divisor: u64) -> u64 {
    dividend.checked_div(divisor).unwrap_or(u64::MAX)
}

fn remainder(dividend: u64, divisor: u64) -> u64 {
    dividend.checked_rem(divisor).unwrap_or(u64::MAX)
}

fn with_sign_of(sign: i64, magnitude: u64) -> u64 {
    if sign < 0 {
        magnitude.wrapping_neg()
    } else {
        magnitude
    }
}

/// The zeros above the highest set bit; all ones if there is none.
fn zeros_above(width: Width, bits: u64) -> u32 {
    if bits == 0 {
        u32::MAX
    } else {
        bits.leading_zeros() - width.spare_bits()
    }
}

fn low_bits(len: u32) -> u32 {
    (1 << (len % u32::BITS)) - 1
}

fn extract_signed(len: u32, offset: u32, value: u32) -> u32 {
    let len = len % u32::BITS;
    let offset = offset % u32::BITS;
    if len == 0 {
        return 0;
    }
    // A field that passes the top of the word ends there.
    let above = u32::BITS.saturating_sub(len + offset);
    ((value << above).cast_signed() >> (above + offset)).cast_unsigned()
}

fn insert(len: u32, offset: u32, value: u32, base: u32) -> u32 {
    let field = low_bits(len).wrapping_shl(offset);
    value.wrapping_shl(offset) & field | base & !field
}

/// The sum of the differences between the bytes, leaving out those that are zero in `reference`.
fn masked_differences(reference: u32, source: u32) -> u32 {
    let pairs = std::iter::zip(reference.to_le_bytes(), source.to_le_bytes());
    pairs
        .filter(|&(wanted, _)| wanted != 0)
        .map(|(wanted, got)| u32::from(wanted.abs_diff(got)))
        .sum()
}

fn dot_of_bytes(a: u32, b: u32, extend: fn(u8) -> i32) -> i32 {
    let pairs = std::iter::zip(a.to_le_bytes(), b.to_le_bytes());
    pairs.map(|(a, b)| extend(a) * extend(b)).sum()
}

fn truncate_to_half(value: f32) -> u32 {
    let nearest = half::f16::from_f32(value);
    let is_rounded_up = nearest.to_f32().abs() > value.abs();
    u32::from(nearest.to_bits()) - u32::from(is_rounded_up)
}
