//! Values, and the modifiers with which they are read.

use std::fmt;

use hlslc_common::arithmetic::{OperandType, TRUE};
use smallvec::SmallVec;

hlslc_common::arena_id! {
    /// An instruction of a function.
    pub struct InstId;
}

impl InstId {
    /// One of the instruction's results.
    #[inline]
    pub const fn lane(self, lane: usize) -> Value {
        Value(self.0 << INST_SHIFT | lane as u32)
    }

    /// All four result lanes, whether or not the instruction has so many.
    #[inline]
    pub const fn lanes(self) -> [Value; 4] {
        [self.lane(0), self.lane(1), self.lane(2), self.lane(3)]
    }
}

/// A short list of values.
pub type Values = SmallVec<[Value; 4]>;

/// One result lane of an instruction and, from the legal stage on, the modifiers with which it is
/// read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);

// The bits of a value, from the lowest: the lane, the two modifiers, and the instruction.
const LANE: u32 = 0b0011;
const NEGATED: u32 = 0b0100;
const ABSOLUTE: u32 = 0b1000;
const INST_SHIFT: u32 = 4;

impl Value {
    /// An absent operand.
    pub const NONE: Self = Self(!(NEGATED | ABSOLUTE));

    #[inline]
    pub const fn is_none(self) -> bool {
        self.0 == Self::NONE.0
    }

    #[inline]
    pub const fn is_some(self) -> bool {
        !self.is_none()
    }

    /// The instruction that makes the value.
    #[inline]
    pub const fn inst(self) -> InstId {
        InstId(self.0 >> INST_SHIFT)
    }

    #[inline]
    pub const fn lane(self) -> usize {
        (self.0 & LANE) as usize
    }

    /// The position in a side table that has four entries for each instruction.
    #[inline]
    pub const fn index(self) -> usize {
        self.inst().index() * 4 + self.lane()
    }

    /// Whether the operand is negated, after any absolute value is taken.
    #[inline]
    pub const fn is_negated(self) -> bool {
        self.0 & NEGATED != 0
    }

    #[inline]
    pub const fn is_absolute(self) -> bool {
        self.0 & ABSOLUTE != 0
    }

    #[inline]
    pub const fn has_modifiers(self) -> bool {
        self.0 & (NEGATED | ABSOLUTE) != 0
    }

    /// The operand with its sign flipped.
    #[inline]
    pub const fn negated(self) -> Self {
        Self(self.0 ^ NEGATED)
    }

    /// The operand's magnitude.
    #[inline]
    pub const fn absolute(self) -> Self {
        Self(self.0 & !NEGATED | ABSOLUTE)
    }

    /// The value without modifiers.
    #[inline]
    pub const fn plain(self) -> Self {
        Self(self.0 & !(NEGATED | ABSOLUTE))
    }

    /// This operand, read through the modifiers of `outer` as well.
    #[inline]
    pub const fn modified_like(self, outer: Self) -> Self {
        let inner = if outer.is_absolute() {
            self.absolute()
        } else {
            self
        };
        if outer.is_negated() {
            inner.negated()
        } else {
            inner
        }
    }

    /// Applies the modifiers to `bits`, for an operand that is read as `ty`.
    ///
    /// Negation is two's complement for an integer operand, and "is zero" for a condition (that of
    /// an `if` or a discard). Every other operand is modified as a float.
    #[inline]
    pub const fn modify(self, bits: u32, ty: OperandType) -> u32 {
        const SIGN: u32 = 1 << 31;
        match ty {
            OperandType::Int if self.is_negated() => bits.wrapping_neg(),
            OperandType::Bool if self.is_negated() && bits == 0 => TRUE,
            OperandType::Bool if self.is_negated() => 0,
            OperandType::Int | OperandType::Bool => bits,
            _ => {
                let bits = if self.is_absolute() {
                    bits & !SIGN
                } else {
                    bits
                };
                if self.is_negated() { bits ^ SIGN } else { bits }
            }
        }
    }
}

impl Default for Value {
    fn default() -> Self {
        Self::NONE
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_none() {
            return out.write_str("_");
        }
        let sign = if self.is_negated() { "-" } else { "" };
        let bar = if self.is_absolute() { "|" } else { "" };
        write!(
            out,
            "{sign}{bar}%{}.{}{bar}",
            self.inst().index(),
            self.lane()
        )
    }
}
