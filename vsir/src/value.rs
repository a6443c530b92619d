//! Values and their types.

use std::fmt;

use hlslc_common::arithmetic::Class;

hlslc_common::arena_id! {
    /// An instruction of a function.
    pub struct InstId;
}

impl InstId {
    /// One of the instruction's results.
    #[inline]
    pub const fn lane(self, lane: usize) -> Value {
        Value(self.0 << 4 | lane as u32)
    }

    /// All four result lanes, whether or not the instruction has so many.
    #[inline]
    pub const fn lanes(self) -> [Value; 4] {
        [self.lane(0), self.lane(1), self.lane(2), self.lane(3)]
    }
}

/// The type of a lane.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, strum::EnumString, strum::IntoStaticStr,
)]
#[strum(serialize_all = "lowercase")]
pub enum Type {
    Bool,
    /// Signed or unsigned, or half of a double. Also the type of an instruction with no result.
    #[default]
    Int,
    Float,
    /// A resource. After optimisation every handle comes straight from [`crate::Op::Resource`].
    Handle,
}

impl Type {
    /// The type that a class of the arithmetic table fixes, if it fixes one.
    #[inline]
    pub const fn of(class: Class) -> Option<Self> {
        match class {
            Class::Float => Some(Self::Float),
            Class::Int => Some(Self::Int),
            Class::Bool => Some(Self::Bool),
            Class::Same | Class::Any => None,
        }
    }
}

/// One result lane of an instruction and, from the legal stage on, the modifiers with which it is read.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);

const NEGATED: u32 = 4;
const ABSOLUTE: u32 = 8;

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
        InstId(self.0 >> 4)
    }

    #[inline]
    pub const fn lane(self) -> usize {
        (self.0 & 3) as usize
    }

    /// The position in a side table with four entries an instruction.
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

    /// Applies the modifiers to `bits`, for an operand of `class`.
    ///
    /// Negation is two's complement for an integer operand, and "is zero" for a condition (that of an `if` or a
    /// discard). Every other operand is modified as a float.
    #[inline]
    pub const fn modify(self, bits: u32, class: Class) -> u32 {
        match class {
            Class::Int if self.is_negated() => bits.wrapping_neg(),
            Class::Bool if self.is_negated() => ((bits == 0) as u32).wrapping_neg(),
            Class::Int | Class::Bool => bits,
            _ => bits & !((self.is_absolute() as u32) << 31) ^ (self.is_negated() as u32) << 31,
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
        let (sign, bar) = (
            if self.is_negated() { "-" } else { "" },
            if self.is_absolute() { "|" } else { "" },
        );
        write!(
            out,
            "{sign}{bar}%{}.{}{bar}",
            self.inst().index(),
            self.lane()
        )
    }
}
