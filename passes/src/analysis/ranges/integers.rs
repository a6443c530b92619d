//! Interval arithmetic on 32-bit integers. A result holds every value that the operation can give,
//! wrapping included.

use hlslc_common::arithmetic::Alu;

/// The values from `low` to `high`, read as signed. True is -1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: i64,
    pub high: i64,
}

const WRAP: i64 = 1 << 32;

impl Range {
    pub(crate) const ANY: Self = Self {
        low: i32::MIN as i64,
        high: i32::MAX as i64,
    };
    pub(super) const BOOLEAN: Self = Self { low: -1, high: 0 };

    /// A result that may wrap could be anything.
    pub(crate) fn new(low: i64, high: i64) -> Self {
        if Self::ANY.low <= low && low <= high && high <= Self::ANY.high {
            Self { low, high }
        } else {
            Self::ANY
        }
    }

    pub(super) fn exactly(bits: u32) -> Self {
        let value = i64::from(bits.cast_signed());
        Self {
            low: value,
            high: value,
        }
    }

    pub(super) fn or(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
        }
    }

    /// Whether the integer with these bits is among the values.
    pub fn contains(self, bits: u32) -> bool {
        (self.low..=self.high).contains(&bits.cast_signed().into())
    }

    /// Whether some value is in both.
    pub fn overlaps(self, other: Self) -> bool {
        self.low <= other.high && other.low <= self.high
    }

    /// How many values there are.
    pub fn value_count(self) -> u64 {
        self.high.abs_diff(self.low) + 1
    }

    /// Whether signed and unsigned operations agree on it.
    pub fn is_natural(self) -> bool {
        self.low >= 0
    }

    /// The same bits read as unsigned, so the bounds may pass those of an `i32`.
    pub fn unsigned(self) -> Self {
        match self {
            Self { low: 0.., .. } => self,
            Self {
                low,
                high: high @ ..0,
            } => Self {
                low: low + WRAP,
                high: high + WRAP,
            },
            _ => Self {
                low: 0,
                high: WRAP - 1,
            },
        }
    }

    /// The inverse of [`Self::unsigned`]. A range across the sign bit becomes anything.
    fn from_unsigned(low: i64, high: i64) -> Self {
        if low > Self::ANY.high {
            Self::new(low - WRAP, high - WRAP)
        } else {
            Self::new(low, high)
        }
    }

    /// The range of an operation that only rises or only falls with each operand, so that its
    /// extremes are at corners.
    fn corners(self, other: Self, op: fn(i64, i64) -> i64) -> Self {
        let [a, b, c, d] = [
            op(self.low, other.low),
            op(self.low, other.high),
            op(self.high, other.low),
            op(self.high, other.high),
        ];
        Self::new(a.min(b).min(c).min(d), a.max(b).max(c).max(d))
    }

    /// The low five bits, which are all that a shift takes of its count.
    fn as_count(self) -> Self {
        let low = self.low & 31;
        let high = self.high & 31;
        // The range keeps its length unless it crosses a multiple of 32.
        if high - low == self.high - self.low {
            Self { low, high }
        } else {
            Self { low: 0, high: 31 }
        }
    }

    /// The result of an operation that takes and gives integers. `b` is ignored if it has one
    /// operand.
    pub(super) fn apply(op: Alu, a: Self, b: Self) -> Self {
        use Alu::*;
        let ua = a.unsigned();
        let ub = b.unsigned();
        match op {
            INeg => Self::new(-a.high, -a.low),
            Not => Self::new(!a.high, !a.low),
            IAdd => Self::new(a.low + b.low, a.high + b.high),
            IMul => a.corners(b, |a, b| a * b),
            Shl => a.corners(b.as_count(), |a, count| a << count),
            IShr => a.corners(b.as_count(), |a, count| a >> count),
            UShr => Self::from_unsigned(ua.low >> b.as_count().high, ua.high >> b.as_count().low),
            IDiv if b.low > 0 => a.corners(b, |a, b| a / b),
            UDiv if ub.low > 0 => Self::from_unsigned(ua.low / ub.high, ua.high / ub.low),
            IRem if b.low > 0 => Self::new(a.low.clamp(1 - b.high, 0), a.high.clamp(0, b.high - 1)),
            URem if ub.low > 0 => Self::from_unsigned(0, ua.high.min(ub.high - 1)),
            And => Self::from_unsigned(0, ua.high.min(ub.high)),
            Or | Xor => {
                // No bit above the highest of either operand can be set.
                let all_bits = (ua.high.max(ub.high).cast_unsigned() + 1)
                    .next_power_of_two()
                    .cast_signed()
                    - 1;
                Self::from_unsigned(if op == Or { ua.low.max(ub.low) } else { 0 }, all_bits)
            }
            IMin => Self::new(a.low.min(b.low), a.high.min(b.high)),
            IMax => Self::new(a.low.max(b.low), a.high.max(b.high)),
            UMin => Self::from_unsigned(ua.low.min(ub.low), ua.high.min(ub.high)),
            UMax => Self::from_unsigned(ua.low.max(ub.low), ua.high.max(ub.high)),
            // The position of a bit, or -1 if there is none.
            FirstBitLow | FirstBitHigh if ua.low > 0 => Self::new(0, 31),
            FirstBitLow | FirstBitHigh => Self::new(-1, 31),
            CountBits => Self::new(0, (i64::BITS - ua.high.leading_zeros()).into()),
            _ => Self::ANY,
        }
    }
}
