//! One component of a constant, and the operators on it.

use hlslc_common::arithmetic::{TRUE, Width};
use hlslc_hir::{BinaryOp, Bits, Scalar, UnaryOp};

/// The exact value of one component. Its scalar type, which is kept elsewhere, decides the variant.
///
/// Integers are held and computed in 64 bits, and [`Self::wrapped`] then cuts each result to the
/// width of its type. Those of minimum precision are folded in 32 bits. Comparing two numbers makes
/// sense only if they have one type.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Number {
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Float(f64),
}

impl Number {
    /// The integer of type `scalar` that has the low bits of `bits`.
    #[inline]
    pub fn wrapped(bits: u64, scalar: Scalar) -> Self {
        let width = scalar.width();
        if scalar.is_unsigned() {
            Self::Unsigned(bits & width.mask())
        } else {
            Self::Signed(width.to_signed(bits))
        }
    }

    /// The small whole number `value` in any scalar type.
    pub fn whole(value: i32, scalar: Scalar) -> Self {
        Self::Signed(value.into()).convert(Scalar::Int, scalar)
    }

    #[inline]
    pub fn to_f64(self) -> f64 {
        match self {
            Self::Bool(value) => value.into(),
            Self::Signed(value) => value as f64,
            Self::Unsigned(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    /// The value without its fraction, or the nearest `i64` if that is too large.
    #[inline]
    pub fn to_i64(self) -> i64 {
        match self {
            Self::Bool(value) => value.into(),
            Self::Signed(value) => value,
            Self::Unsigned(value) => value.try_into().unwrap_or(i64::MAX),
            Self::Float(value) => value as i64,
        }
    }

    /// The two's complement form of an integer.
    #[inline]
    fn integer_bits(self) -> u64 {
        match self {
            Self::Unsigned(value) => value,
            _ => self.to_i64().cast_unsigned(),
        }
    }

    /// The bits that code gets for this number, whose type is `scalar`. All NaNs get the same.
    #[inline]
    pub fn to_bits(self, scalar: Scalar) -> Bits {
        match self {
            Self::Bool(true) => TRUE.into(),
            Self::Float(value) => scalar.width().float_bits(value),
            _ => self.integer_bits() & scalar.width().mask(),
        }
    }

    #[inline]
    pub fn is_zero(self) -> bool {
        self.to_f64() == 0.0
    }

    #[inline]
    pub fn is_negative(self) -> bool {
        self.to_f64() < 0.0
    }

    pub fn is_nan(self) -> bool {
        self.to_f64().is_nan()
    }

    /// The nearest number that 32-bit floating point has.
    pub fn rounded_to_float(self) -> Self {
        Self::Float((self.to_f64() as f32).into())
    }

    /// Converts this number from the type `from` to the type `to`.
    #[inline]
    pub fn convert(self, from: Scalar, to: Scalar) -> Self {
        if to.is_float() {
            // Going through `f64` would round a 64-bit integer twice.
            let rounds_directly = from.width() == Width::W64 && to.width() == Width::W32;
            return Self::Float(match self {
                Self::Signed(value) if rounds_directly => (value as f32).into(),
                Self::Unsigned(value) if rounds_directly => (value as f32).into(),
                _ => self.to_f64(),
            });
        }
        // A float is rounded to its own type first, so `(int)(0.29 * 100)` is 29.
        let source = if from.is_float() && from != Scalar::Double {
            self.rounded_to_float()
        } else {
            self
        };
        match source {
            _ if to == Scalar::Bool => Self::Bool(!source.is_zero()),
            // As on a GPU, a float that is out of range gives the nearest integer, and NaN gives 0.
            Self::Float(value) if to.is_unsigned() => {
                Self::Unsigned((value as u64).min(to.width().mask()))
            }
            Self::Float(value) => {
                let greatest = (to.width().sign_bit() - 1).cast_signed();
                Self::Signed((value as i64).clamp(!greatest, greatest))
            }
            _ => Self::wrapped(source.integer_bits(), to),
        }
    }

    /// Applies `op` to this number, whose type is `scalar`.
    pub fn unary(self, op: UnaryOp, scalar: Scalar) -> Self {
        match (op, self) {
            (UnaryOp::Not, _) => Self::Bool(self.is_zero()),
            (UnaryOp::Negate, Self::Float(value)) => Self::Float(-value),
            (UnaryOp::Negate, _) => Self::wrapped(self.integer_bits().wrapping_neg(), scalar),
            (UnaryOp::Complement, _) => Self::wrapped(!self.integer_bits(), scalar),
        }
    }

    /// Applies `op` to two numbers of the type `scalar`.
    ///
    /// # Panics
    /// If an integer is divided by zero.
    pub fn binary(self, op: BinaryOp, right: Self, scalar: Scalar) -> Self {
        use BinaryOp::*;
        match (op, self, right) {
            (Less, ..) => Self::Bool(self < right),
            (LessEqual, ..) => Self::Bool(self <= right),
            (Greater, ..) => Self::Bool(self > right),
            (GreaterEqual, ..) => Self::Bool(self >= right),
            (Equal, ..) => Self::Bool(self == right),
            (NotEqual, ..) => Self::Bool(self != right),
            (And, ..) => Self::Bool(!self.is_zero() && !right.is_zero()),
            (Or, ..) => Self::Bool(!self.is_zero() || !right.is_zero()),
            (Add, Self::Float(a), Self::Float(b)) => Self::Float(a + b),
            (Subtract, Self::Float(a), Self::Float(b)) => Self::Float(a - b),
            (Multiply, Self::Float(a), Self::Float(b)) => Self::Float(a * b),
            (Divide, Self::Float(a), Self::Float(b)) => Self::Float(a / b),
            (Remainder, Self::Float(a), Self::Float(b)) => Self::Float(libm::fmod(a, b)),
            _ => {
                let bits = integer_arithmetic(op, self, right, scalar.width());
                let result = Self::wrapped(bits, scalar);
                // Unsuffixed integers do not wrap: in FXC whatever overflows is the least `int`.
                let overflows = scalar == Scalar::LiteralInt
                    && matches!(op, Add | Subtract | Multiply)
                    && result.integer_bits() != bits;
                if overflows {
                    Self::Signed(i32::MIN.into())
                } else {
                    result
                }
            }
        }
    }

    /// The greater of two numbers of one type. If one is NaN, it gives the other.
    pub fn max(self, other: Self) -> Self {
        match (self, other) {
            (Self::Float(a), Self::Float(b)) => Self::Float(a.max(b)),
            _ if self < other => other,
            _ => self,
        }
    }

    /// The lesser of two numbers of one type. If one is NaN, it gives the other.
    pub fn min(self, other: Self) -> Self {
        match (self, other) {
            (Self::Float(a), Self::Float(b)) => Self::Float(a.min(b)),
            _ if other < self => other,
            _ => self,
        }
    }
}

/// The low 64 bits of the result of an arithmetic or bitwise operator.
fn integer_arithmetic(op: BinaryOp, left: Number, right: Number, width: Width) -> u64 {
    use BinaryOp::*;
    use Number::Signed;
    let a = left.integer_bits();
    let b = right.integer_bits();
    // As on a GPU, a shift takes only the low bits of its count.
    let count = width.shift_count(b);
    match (op, left, right) {
        (Add, ..) => a.wrapping_add(b),
        (Subtract, ..) => a.wrapping_sub(b),
        (Multiply, ..) => a.wrapping_mul(b),
        (Divide, Signed(a), Signed(b)) => a.wrapping_div(b).cast_unsigned(),
        (Divide, ..) => a / b,
        (Remainder, Signed(a), Signed(b)) => a.wrapping_rem(b).cast_unsigned(),
        (Remainder, ..) => a % b,
        (ShiftLeft, ..) => a << count,
        (ShiftRight, Signed(a), _) => (a >> count).cast_unsigned(),
        (ShiftRight, ..) => a >> count,
        (BitAnd, ..) => a & b,
        (BitOr, ..) => a | b,
        (BitXor, ..) => a ^ b,
        _ => unreachable!("{op:?} gives a bool"),
    }
}

#[cfg(test)]
mod tests {
    use hlslc_common::arithmetic::Alu;

    use super::*;

    #[test]
    fn integers_are_held_and_computed_in_64_bits() {
        // An `f64` cannot tell these two apart.
        let odd = Number::Unsigned(u64::MAX);
        let even = Number::Unsigned(u64::MAX - 1);
        assert!(even < odd);
        assert_eq!(
            integer_arithmetic(BinaryOp::Subtract, odd, even, Width::W64),
            1
        );
        assert_eq!(
            integer_arithmetic(BinaryOp::Remainder, odd, even, Width::W64),
            1
        );
        assert_eq!(Number::Signed(i64::MIN + 1).to_i64(), i64::MIN + 1);
    }

    #[test]
    fn integer_operators_give_what_the_shader_would_compute() {
        let operators = [
            (BinaryOp::Multiply, Alu::IMul, Alu::IMul),
            (BinaryOp::Divide, Alu::IDiv, Alu::UDiv),
            (BinaryOp::Remainder, Alu::IRem, Alu::URem),
            (BinaryOp::ShiftLeft, Alu::Shl, Alu::Shl),
            (BinaryOp::ShiftRight, Alu::IShr, Alu::UShr),
            (BinaryOp::BitXor, Alu::Xor, Alu::Xor),
        ];
        let words: [u32; 6] = [1, 7, 33, 0x7fff_ffff, 0x8000_0000, 0xffff_ffff];
        for (op, signed, unsigned) in operators {
            for (scalar, alu) in [(Scalar::Int, signed), (Scalar::Uint, unsigned)] {
                for pair in words.iter().flat_map(|&a| words.map(|b| [a, b])) {
                    let [a, b] = pair.map(|word| Number::wrapped(word.into(), scalar));
                    assert_eq!(
                        a.binary(op, b, scalar).to_bits(scalar),
                        Bits::from(alu.evaluate(&pair)),
                        "{a:?} {op:?} {b:?}"
                    );
                }
            }
        }
    }
}
