//! The 32-bit arithmetic of the shader machine: one table row an operation, with its name, types and value.
//!
//! The checker, the folder and the interpreter all compute through [`Alu::evaluate`], so a folded value is the value
//! that the shader would compute. Values are bit patterns; true is all ones. Results are the same on every machine:
//! transcendental functions come from `libm`, and a computed NaN is always [`NAN`].

/// The bits of true.
pub const TRUE: u32 = u32::MAX;
/// The bits of every NaN that arithmetic produces.
pub const NAN: u32 = 0x7fc0_0000;

/// The type of an operand or result in the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Float,
    /// Signed or unsigned: the operation decides.
    Int,
    Bool,
    /// The type of the instruction's result, whichever that is.
    Same,
    /// Any type.
    Any,
}

/// One row of the table.
#[derive(Clone, Copy, Debug)]
pub struct AluInfo {
    pub name: &'static str,
    pub operands: &'static [Class],
    pub result: Class,
    /// The first two operands may change places.
    pub commutes: bool,
}

/// Conversion between bit patterns and the Rust types that the rows compute with.
trait Bits {
    fn read(bits: u32) -> Self;
    fn bits(self) -> u32;
}

impl Bits for u32 {
    fn read(bits: u32) -> Self {
        bits
    }
    fn bits(self) -> u32 {
        self
    }
}

impl Bits for i32 {
    fn read(bits: u32) -> Self {
        bits as i32
    }
    fn bits(self) -> u32 {
        self as u32
    }
}

impl Bits for f32 {
    fn read(bits: u32) -> Self {
        f32::from_bits(bits)
    }
    fn bits(self) -> u32 {
        if self.is_nan() { NAN } else { self.to_bits() }
    }
}

impl Bits for bool {
    fn read(bits: u32) -> Self {
        bits != 0
    }
    fn bits(self) -> u32 {
        if self { TRUE } else { 0 }
    }
}

macro_rules! operations {
    ($($(#[$doc:meta])* $op:ident $name:literal $commutes:literal [$($class:ident),*] -> $result:ident
        |$($operand:ident: $ty:ty),*| $value:expr;)*) => {
        /// An operation on one lane.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Alu { $($(#[$doc])* $op,)* }

        const TABLE: &[AluInfo] = &[$(AluInfo {
            name: $name, operands: &[$(Class::$class),*], result: Class::$result, commutes: $commutes,
        },)*];

        impl Alu {
            /// Every operation, in table order.
            pub const ALL: &[Alu] = &[$(Alu::$op,)*];

            /// Computes the operation.
            ///
            /// # Panics
            /// If `operands` is shorter than the row asks for.
            pub fn evaluate(self, operands: &[u32]) -> u32 {
                match (self, operands) {
                    $((Alu::$op, &[$($operand,)* ..]) => {
                        $(let $operand = <$ty as Bits>::read($operand);)*
                        Bits::bits($value)
                    })*
                    _ => panic!("too few operands for {}", self.info().name),
                }
            }
        }
    };
}

operations! {
    /// A copy. Between types it keeps the bits, so from a boolean it gives 0 or all ones. It never makes a boolean.
    Mov "mov" false [Any] -> Same |a: u32| a;
    Select "select" false [Bool, Same, Same] -> Same |c: bool, a: u32, b: u32| if c { a } else { b };

    FNeg "fneg" false [Float] -> Float |a: u32| a ^ 0x8000_0000;
    FAbs "fabs" false [Float] -> Float |a: u32| a & 0x7fff_ffff;
    /// NaN gives 0.
    Saturate "saturate" false [Float] -> Float |a: f32| if a > 0.0 { a.min(1.0) } else { 0.0 };
    FAdd "fadd" true [Float, Float] -> Float |a: f32, b: f32| a + b;
    FMul "fmul" true [Float, Float] -> Float |a: f32, b: f32| a * b;
    FDiv "fdiv" false [Float, Float] -> Float |a: f32, b: f32| a / b;
    FMad "fmad" true [Float, Float, Float] -> Float |a: f32, b: f32, c: f32| a * b + c;
    /// If one operand is NaN, the result is the other.
    FMin "fmin" true [Float, Float] -> Float |a: f32, b: f32| if a < b || b.is_nan() { a } else { b };
    /// If one operand is NaN, the result is the other.
    FMax "fmax" true [Float, Float] -> Float |a: f32, b: f32| if a >= b || b.is_nan() { a } else { b };
    Rcp "rcp" false [Float] -> Float |a: f32| 1.0 / a;
    Rsq "rsq" false [Float] -> Float |a: f32| (1.0 / f64::from(a).sqrt()) as f32;
    Sqrt "sqrt" false [Float] -> Float |a: f32| a.sqrt();
    Exp2 "exp2" false [Float] -> Float |a: f32| libm::exp2f(a);
    Log2 "log2" false [Float] -> Float |a: f32| libm::log2f(a);
    Sin "sin" false [Float] -> Float |a: f32| libm::sinf(a);
    Cos "cos" false [Float] -> Float |a: f32| libm::cosf(a);
    Frac "frac" false [Float] -> Float |a: f32| a - a.floor();
    Floor "floor" false [Float] -> Float |a: f32| a.floor();
    Ceil "ceil" false [Float] -> Float |a: f32| a.ceil();
    Trunc "trunc" false [Float] -> Float |a: f32| a.trunc();
    RoundEven "round_even" false [Float] -> Float |a: f32| a.round_ties_even();

    FEq "feq" true [Float, Float] -> Bool |a: f32, b: f32| a == b;
    /// True if either operand is NaN.
    FNe "fne" true [Float, Float] -> Bool |a: f32, b: f32| a != b;
    FLt "flt" false [Float, Float] -> Bool |a: f32, b: f32| a < b;
    FGe "fge" false [Float, Float] -> Bool |a: f32, b: f32| a >= b;
    IEq "ieq" true [Int, Int] -> Bool |a: u32, b: u32| a == b;
    INe "ine" true [Int, Int] -> Bool |a: u32, b: u32| a != b;
    ILt "ilt" false [Int, Int] -> Bool |a: i32, b: i32| a < b;
    IGe "ige" false [Int, Int] -> Bool |a: i32, b: i32| a >= b;
    ULt "ult" false [Int, Int] -> Bool |a: u32, b: u32| a < b;
    UGe "uge" false [Int, Int] -> Bool |a: u32, b: u32| a >= b;

    INeg "ineg" false [Int] -> Int |a: i32| a.wrapping_neg();
    IAdd "iadd" true [Int, Int] -> Int |a: u32, b: u32| a.wrapping_add(b);
    IMul "imul" true [Int, Int] -> Int |a: u32, b: u32| a.wrapping_mul(b);
    IMad "imad" true [Int, Int, Int] -> Int |a: u32, b: u32, c: u32| a.wrapping_mul(b).wrapping_add(c);
    IMulHigh "imul_high" true [Int, Int] -> Int |a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32;
    UMulHigh "umul_high" true [Int, Int] -> Int |a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32;
    /// [`Alu::UDiv`] of the magnitudes, negated if the signs differ.
    IDiv "idiv" false [Int, Int] -> Int
        |a: i32, b: i32| negate_if((a ^ b) < 0, a.unsigned_abs().checked_div(b.unsigned_abs()).unwrap_or(u32::MAX));
    /// [`Alu::URem`] of the magnitudes, with the sign of the first operand.
    IRem "irem" false [Int, Int] -> Int
        |a: i32, b: i32| negate_if(a < 0, a.unsigned_abs().checked_rem(b.unsigned_abs()).unwrap_or(u32::MAX));
    /// Division by zero gives all ones.
    UDiv "udiv" false [Int, Int] -> Int |a: u32, b: u32| a.checked_div(b).unwrap_or(u32::MAX);
    /// Division by zero gives all ones.
    URem "urem" false [Int, Int] -> Int |a: u32, b: u32| a.checked_rem(b).unwrap_or(u32::MAX);
    IMin "imin" true [Int, Int] -> Int |a: i32, b: i32| a.min(b);
    IMax "imax" true [Int, Int] -> Int |a: i32, b: i32| a.max(b);
    UMin "umin" true [Int, Int] -> Int |a: u32, b: u32| a.min(b);
    UMax "umax" true [Int, Int] -> Int |a: u32, b: u32| a.max(b);

    /// On integers or booleans, like `or`, `xor` and `not`.
    And "and" true [Same, Same] -> Same |a: u32, b: u32| a & b;
    Or "or" true [Same, Same] -> Same |a: u32, b: u32| a | b;
    Xor "xor" true [Same, Same] -> Same |a: u32, b: u32| a ^ b;
    Not "not" false [Same] -> Same |a: u32| !a;
    /// Shifts use the low five bits of their count.
    Shl "shl" false [Int, Int] -> Int |a: u32, n: u32| a.wrapping_shl(n);
    IShr "ishr" false [Int, Int] -> Int |a: i32, n: u32| a.wrapping_shr(n);
    UShr "ushr" false [Int, Int] -> Int |a: u32, n: u32| a.wrapping_shr(n);
    CountBits "count_bits" false [Int] -> Int |a: u32| a.count_ones();
    /// Counts from the top bit, unlike HLSL's `firstbithigh`. All ones if no bit is set.
    FirstBitHigh "first_bit_high" false [Int] -> Int |a: u32| if a == 0 { u32::MAX } else { a.leading_zeros() };
    /// [`Alu::FirstBitHigh`] for the first bit that differs from the sign.
    FirstBitSigned "first_bit_signed" false [Int] -> Int |a: i32| Alu::FirstBitHigh.evaluate(&[(a ^ (a >> 31)) as u32]);
    FirstBitLow "first_bit_low" false [Int] -> Int |a: u32| if a == 0 { u32::MAX } else { a.trailing_zeros() };
    ReverseBits "reverse_bits" false [Int] -> Int |a: u32| a.reverse_bits();
    /// Width, offset, value.
    UBitExtract "ubfe" false [Int, Int, Int] -> Int |width: u32, at: u32, a: u32| a.wrapping_shr(at) & low_bits(width);
    /// Width, offset, value.
    IBitExtract "ibfe" false [Int, Int, Int] -> Int |width: u32, at: u32, a: i32| extract_signed(width & 31, at & 31, a);
    /// Width, offset, the bits to insert, the base.
    BitInsert "bfi" false [Int, Int, Int, Int] -> Int
        |width: u32, at: u32, a: u32, b: u32| (a & low_bits(width)).wrapping_shl(at) | (b & !low_bits(width).wrapping_shl(at));
    /// Reference, source, accumulator.
    Msad "msad" false [Int, Int, Int] -> Int |a: u32, b: u32, sum: u32| sum.wrapping_add(masked_differences(a, b));

    /// Truncates and clamps; NaN gives 0.
    FToI "ftoi" false [Float] -> Int |a: f32| a as i32;
    /// Truncates and clamps; NaN gives 0.
    FToU "ftou" false [Float] -> Int |a: f32| a as u32;
    IToF "itof" false [Int] -> Float |a: i32| a as f32;
    UToF "utof" false [Int] -> Float |a: u32| a as f32;
    /// Rounds towards zero, so a finite value stays finite.
    F32ToF16 "f32tof16" false [Float] -> Int |a: f32| to_half(a);
    F16ToF32 "f16tof32" false [Int] -> Float |a: u32| half::f16::from_bits(a as u16).to_f32();

    /// Direct3D 9: the second operand if the first is zero or more, else the third.
    Cmp "cmp" false [Float, Float, Float] -> Float |c: f32, a: u32, b: u32| if c >= 0.0 { a } else { b };
    /// Direct3D 9: the second operand if the first is above one half, else the third.
    Cnd "cnd" false [Float, Float, Float] -> Float |c: f32, a: u32, b: u32| if c > 0.5 { a } else { b };
    /// Direct3D 9: 1 or 0.
    Slt "slt" false [Float, Float] -> Float |a: f32, b: f32| f32::from(a < b);
    /// Direct3D 9: 1 or 0.
    Sge "sge" false [Float, Float] -> Float |a: f32, b: f32| f32::from(a >= b);
    /// Direct3D 9: the weight, the value at 1, the value at 0.
    Lrp "lrp" false [Float, Float, Float] -> Float |t: f32, a: f32, b: f32| t * (a - b) + b;
    /// Direct3D 9: raises the magnitude of the first operand.
    Pow "pow" false [Float, Float] -> Float |a: f32, b: f32| libm::powf(a.abs(), b);
}

impl Alu {
    /// The operation's row.
    #[inline]
    pub const fn info(self) -> &'static AluInfo {
        &TABLE[self as usize]
    }

    /// The number of operands.
    #[inline]
    pub const fn arity(self) -> usize {
        self.info().operands.len()
    }

    /// The operation called `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|op| op.info().name == name)
    }
}

/// The sum of the products of `left` and `right`, added from first to last.
pub fn dot(left: &[u32], right: &[u32]) -> u32 {
    let products = left
        .iter()
        .zip(right)
        .map(|(&a, &b)| f32::from_bits(a) * f32::from_bits(b));
    products
        .reduce(|sum, product| sum + product)
        .unwrap_or(0.0)
        .bits()
}

fn negate_if(negate: bool, value: u32) -> u32 {
    if negate { value.wrapping_neg() } else { value }
}

fn low_bits(width: u32) -> u32 {
    (1 << (width & 31)) - 1
}

fn extract_signed(width: u32, offset: u32, value: i32) -> i32 {
    match width {
        0 => 0,
        _ if width + offset < 32 => (value << (32 - width - offset)) >> (32 - width),
        _ => value >> offset,
    }
}

fn masked_differences(reference: u32, source: u32) -> u32 {
    let pairs = reference
        .to_le_bytes()
        .into_iter()
        .zip(source.to_le_bytes());
    pairs
        .filter(|&(wanted, _)| wanted != 0)
        .map(|(wanted, got)| u32::from(wanted.abs_diff(got)))
        .sum()
}

fn to_half(value: f32) -> u32 {
    let nearest = half::f16::from_f32(value);
    u32::from(nearest.to_bits()) - u32::from(nearest.to_f32().abs() > value.abs())
}

#[cfg(test)]
mod tests {
    use super::{Alu, NAN};

    #[test]
    fn integer_edges_follow_direct3d() {
        let (min, minus_one) = (i32::MIN as u32, u32::MAX);
        assert_eq!(Alu::IDiv.evaluate(&[min, minus_one]), min);
        assert_eq!(Alu::IRem.evaluate(&[min, minus_one]), 0);
        assert_eq!(Alu::IRem.evaluate(&[-7i32 as u32, 2]), minus_one);
        assert_eq!(Alu::UDiv.evaluate(&[5, 0]), u32::MAX);
        assert_eq!(Alu::Shl.evaluate(&[1, 33]), 2);
        assert_eq!(Alu::IBitExtract.evaluate(&[4, 4, 0xf0]), minus_one);
        assert_eq!(Alu::BitInsert.evaluate(&[4, 8, 0xab, 0xffff]), 0xfbff);
    }

    #[test]
    fn float_edges_follow_direct3d() {
        assert_eq!(Alu::FMin.evaluate(&[NAN, 2f32.to_bits()]), 2f32.to_bits());
        assert_eq!(Alu::Saturate.evaluate(&[NAN]), 0);
        assert_eq!(Alu::FToU.evaluate(&[(-3f32).to_bits()]), 0);
        assert_eq!(Alu::F32ToF16.evaluate(&[1e9f32.to_bits()]), 0x7bff);
        assert_eq!(Alu::F32ToF16.evaluate(&[1.0009f32.to_bits()]), 0x3c00);
    }
}
