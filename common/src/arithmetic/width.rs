//! The widths of numbers, and the conversions between their bits and Rust's widest types.
//!
//! The table computes in `f64` and rounds to the result's width. Rounding twice does no harm for
//! sums, products, quotients and square roots, because an `f64` has more than twice the digits of
//! the narrower floats (Figueroa, "When is double rounding innocuous?", 1995).

use half::f16;

use super::NAN;

const HALF_NAN: u64 = 0x7e00;
const DOUBLE_NAN: u64 = 0x7ff8 << 48;

/// The number of bits of an integer or a float.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Width {
    W16 = 16,
    W32 = 32,
    W64 = 64,
}

impl Width {
    /// Every width, narrowest first.
    pub const ALL: [Self; 3] = [Self::W16, Self::W32, Self::W64];

    #[inline]
    pub const fn bits(self) -> u32 {
        self as u32
    }

    #[inline]
    pub const fn bytes(self) -> u32 {
        self.bits() / u8::BITS
    }

    /// All bits of a number of this width.
    #[inline]
    pub const fn mask(self) -> u64 {
        u64::MAX >> self.spare_bits()
    }

    /// The top bit of a number of this width.
    #[inline]
    pub const fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// The bits of a `u64` that lie above this width.
    #[inline]
    pub(super) const fn spare_bits(self) -> u32 {
        u64::BITS - self.bits()
    }

    /// The signed integer with these bits.
    #[inline]
    pub const fn to_signed(self, bits: u64) -> i64 {
        (bits << self.spare_bits()).cast_signed() >> self.spare_bits()
    }

    /// The part of a shift's count that the shift uses.
    #[inline]
    pub const fn shift_count(self, count: u64) -> u32 {
        count as u32 & (self.bits() - 1)
    }

    /// The float with these bits.
    #[inline]
    pub fn to_float(self, bits: u64) -> f64 {
        match self {
            Self::W16 => f16::from_bits(bits as u16).to_f64(),
            Self::W32 => f32::from_bits(bits as u32).into(),
            Self::W64 => f64::from_bits(bits),
        }
    }

    /// The bits of the float that is nearest to `value`.
    #[inline]
    pub fn float_bits(self, value: f64) -> u64 {
        match (self, value.is_nan()) {
            (Self::W16, true) => HALF_NAN,
            (Self::W32, true) => NAN.into(),
            (Self::W64, true) => DOUBLE_NAN,
            (Self::W16, false) => f16::from_f32(round_to_odd(value)).to_bits().into(),
            (Self::W32, false) => (value as f32).to_bits().into(),
            (Self::W64, false) => value.to_bits(),
        }
    }

    /// Whether these are the bits of a float that is neither zero, denormal, infinite nor NaN.
    pub fn is_normal(self, bits: u64) -> bool {
        match self {
            Self::W16 => f16::from_bits(bits as u16).is_normal(),
            Self::W32 => f32::from_bits(bits as u32).is_normal(),
            Self::W64 => f64::from_bits(bits).is_normal(),
        }
    }

    /// The float of this width that is nearest to `value`.
    pub(super) fn round(self, value: f64) -> f64 {
        self.to_float(self.float_bits(value))
    }
}

/// `value` as an `f32` whose last bit is set if any was lost. Rounding that to 16 bits gives what
/// rounding `value` would. `f16::from_f64` is no use here: it drops low bits before it rounds.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    let is_odd = nearest.to_bits() & 1 == 1;
    if is_odd || f64::from(nearest) == value {
        nearest
    } else if f64::from(nearest) < value {
        nearest.next_up()
    } else {
        nearest.next_down()
    }
}
