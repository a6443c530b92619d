//! The values of constant expressions.
//!
//! Each component is kept twice: as an exact [`Number`], with which further folding computes, and
//! as the bits that go into code. As in FXC, the exact value of a floating-point constant has
//! double precision whatever its type, so it is rounded only once.

pub mod intrinsics;
mod number;

use hlslc_hir::{Bits, Run, Scalar};
use smallvec::SmallVec;

pub use self::number::Number;
use crate::limits;

/// The exact components of one constant.
pub type Numbers = SmallVec<[Number; 16]>;

/// One component of a constant that exists already.
#[derive(Clone, Copy)]
pub struct Component {
    position: u32,
    scalar: Scalar,
}

pub type Components = SmallVec<[Component; 16]>;

impl Component {
    /// The component of `constant` that has the number `index` and the type `scalar`.
    #[inline]
    pub fn of(constant: Run<Bits>, index: usize, scalar: Scalar) -> Self {
        Self {
            position: (constant.range().start + index) as u32,
            scalar,
        }
    }
}

/// The components of all constants. The two lists always have the same length.
pub struct Constants {
    exact: Vec<Number>,
    bits: Vec<Bits>,
}

impl Constants {
    pub fn with_capacity(components: usize) -> Self {
        Self {
            exact: Vec::with_capacity(components),
            bits: Vec::with_capacity(components),
        }
    }

    /// What the finished module keeps.
    pub fn into_bits(self) -> Vec<Bits> {
        self.bits
    }

    #[inline]
    pub fn has_room_for(&self, components: usize) -> bool {
        self.exact.len() + components <= limits::CONSTANT_COMPONENTS.max
    }

    #[inline]
    pub fn values(&self, constant: Run<Bits>) -> &[Number] {
        &self.exact[constant.range()]
    }

    #[inline]
    fn push(&mut self, value: Number, bits: Bits) {
        self.exact.push(value);
        self.bits.push(bits);
    }

    #[inline]
    fn added_since(&self, start: usize) -> Run<Bits> {
        Run::from_range(start..self.bits.len())
    }

    #[inline]
    pub fn add_one(&mut self, value: Number, scalar: Scalar) -> Run<Bits> {
        let start = self.bits.len();
        self.push(value, value.to_bits(scalar));
        self.added_since(start)
    }

    /// Adds `values`, which have the types `scalars`.
    pub fn add(
        &mut self,
        values: &[Number],
        scalars: impl IntoIterator<Item = Scalar>,
    ) -> Run<Bits> {
        let start = self.bits.len();
        for (&value, scalar) in values.iter().zip(scalars) {
            self.push(value, value.to_bits(scalar));
        }
        self.added_since(start)
    }

    /// Adds `sources`, each converted to its type among `targets`.
    pub fn add_converted(
        &mut self,
        sources: &[Component],
        targets: impl IntoIterator<Item = Scalar>,
    ) -> Run<Bits> {
        let start = self.bits.len();
        for (source, to) in sources.iter().zip(targets) {
            let position = source.position as usize;
            if source.scalar == to {
                // The bits may say more than the exact value does: see `add_as_floats`.
                self.push(self.exact[position], self.bits[position]);
                continue;
            }
            let value = self.exact[position].convert(source.scalar, to);
            // A `float` or an unsuffixed number that is only converted to `double` gets the bits of
            // the nearest `float`. Arithmetic on it still sees all of its digits.
            let stored = if to == Scalar::Double && source.scalar.is_float() {
                value.rounded_to_float()
            } else {
                value
            };
            self.push(value, stored.to_bits(to));
        }
        self.added_since(start)
    }

    /// Adds the floats that have the bits of `source`. A NaN keeps its payload in the bits.
    pub fn add_as_floats(&mut self, source: Run<Bits>) -> Run<Bits> {
        let start = self.bits.len();
        for position in source.range() {
            let bits = self.bits[position];
            self.push(Number::Float(f32::from_bits(bits as u32).into()), bits);
        }
        self.added_since(start)
    }
}
