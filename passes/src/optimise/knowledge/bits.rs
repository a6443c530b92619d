//! The bits of an integer that are the same for every input, as in LLVM's `KnownBits`.

use hlslc_common::arithmetic::Alu;

use crate::analysis::Range;

/// No bit is in both masks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct KnownBits {
    zeros: u32,
    ones: u32,
}

impl KnownBits {
    pub const NONE: Self = Self { zeros: 0, ones: 0 };

    pub fn exactly(value: u32) -> Self {
        Self {
            zeros: !value,
            ones: value,
        }
    }

    /// The leading zeros of a range that has no negative numbers.
    pub fn of_range(range: Range) -> Self {
        if !range.is_natural() {
            return Self::NONE;
        }
        let width = u32::BITS - (range.high as u32).leading_zeros();
        Self::zeros(!low_mask(width))
    }

    fn zeros(zeros: u32) -> Self {
        Self { zeros, ones: 0 }
    }

    pub fn constant(self) -> Option<u32> {
        (self.zeros | self.ones == u32::MAX).then_some(self.ones)
    }

    pub fn admits(self, value: u32) -> bool {
        !self.contradicts(Self::exactly(value))
    }

    /// Whether no number has both.
    pub fn contradicts(self, other: Self) -> bool {
        self.zeros & other.ones != 0 || self.ones & other.zeros != 0
    }

    /// Of a number that has both. If they contradict each other, its code cannot run.
    pub fn and(self, other: Self) -> Self {
        let ones = self.ones | other.ones;
        Self {
            zeros: (self.zeros | other.zeros) & !ones,
            ones,
        }
    }

    /// Of a number that has either.
    pub fn or(self, other: Self) -> Self {
        Self {
            zeros: self.zeros & other.zeros,
            ones: self.ones & other.ones,
        }
    }

    /// The result of an operation on integers. `b` is ignored if it has one operand.
    pub fn apply(op: Alu, a: Self, b: Self) -> Self {
        use Alu::*;
        let count = b.constant().map(|count| count % u32::BITS);
        match (op, count) {
            (Not, _) => Self {
                zeros: a.ones,
                ones: a.zeros,
            },
            (And, _) => Self {
                zeros: a.zeros | b.zeros,
                ones: a.ones & b.ones,
            },
            (Or, _) => Self {
                zeros: a.zeros & b.zeros,
                ones: a.ones | b.ones,
            },
            (Xor, _) => Self::exactly(a.ones ^ b.ones).within(a.known() & b.known()),
            (Shl, Some(count)) => a
                .map(|mask| mask << count)
                .and(Self::zeros(low_mask(count))),
            (Shl, None) => Self::zeros(low_mask(a.trailing_zeros())),
            (UShr, Some(count)) => {
                let vacated = !(u32::MAX >> count);
                a.map(|mask| mask >> count).and(Self::zeros(vacated))
            }
            (IShr, Some(count)) => a.map(|mask| (mask.cast_signed() >> count).cast_unsigned()),
            // A carry only goes upwards, so a sum is known as far as both operands are from below.
            (IAdd, _) => {
                let known = low_mask((a.known() & b.known()).trailing_ones());
                Self::exactly(a.ones.wrapping_add(b.ones)).within(known)
            }
            (INeg, _) => Self::zeros(low_mask(a.trailing_zeros())),
            // The counts would add up, but FXC takes only the greater.
            (IMul, _) => Self::zeros(low_mask(a.trailing_zeros().max(b.trailing_zeros()))),
            // A remainder keeps the factors of two that both operands have.
            (IRem | URem, _) if b.ones != 0 => {
                Self::zeros(low_mask(a.trailing_zeros().min(b.trailing_zeros())))
            }
            (IMin | IMax | UMin | UMax, _) => a.or(b),
            _ => Self::NONE,
        }
    }

    fn known(self) -> u32 {
        self.zeros | self.ones
    }

    fn within(self, mask: u32) -> Self {
        self.map(|bits| bits & mask)
    }

    fn map(self, change: impl Fn(u32) -> u32) -> Self {
        Self {
            zeros: change(self.zeros),
            ones: change(self.ones),
        }
    }

    fn trailing_zeros(self) -> u32 {
        self.zeros.trailing_ones()
    }
}

/// The lowest `count` bits, of up to 32.
fn low_mask(count: u32) -> u32 {
    !u32::MAX.unbounded_shl(count)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_result_has_the_bits_that_are_claimed_for_it() {
        use Alu::*;
        const VALUES: [u32; 9] = [0, 1, 2, 4, 6, 12, 33, 0x8000_0000, 0xffff_fff8];
        const MASKS: [u32; 5] = [0, 1, 7, 0xf000_00f0, u32::MAX];
        let samples = || {
            VALUES
                .into_iter()
                .flat_map(|value| MASKS.map(|mask| (value, mask)))
        };
        let operations = [
            Not, And, Or, Xor, Shl, UShr, IShr, IAdd, INeg, IMul, IRem, URem, IMin, UMax,
        ];
        for op in operations {
            for (x, x_mask) in samples() {
                for (y, y_mask) in samples() {
                    let a = KnownBits::exactly(x).within(x_mask);
                    let b = KnownBits::exactly(y).within(y_mask);
                    let claimed = KnownBits::apply(op, a, b);
                    let result = op.evaluate(&[x, y]);
                    assert!(claimed.admits(result), "{op:?} {x:#x} {y:#x}: {claimed:x?}");
                }
            }
        }
    }
}
