//! The values of constant expressions.
//!
//! Each component is kept twice: as an exact [`Number`], with which further folding computes, and
//! as the bits that go into code. As in FXC, the exact value of a floating-point constant has
//! double precision whatever its type, so it is rounded only once. In DXC's dialect that holds only
//! for literals with no suffix, which have 64 bits. Any other constant is rounded to its type.

pub mod intrinsics;
mod number;

use hlslc_common::Dialect;
use hlslc_hir::{Bits, Run, Scalar};
use smallvec::SmallVec;

pub use self::number::Number;
use crate::limits;

/// The exact components of one constant.
pub type Numbers = SmallVec<[Number; 16]>;

/// The type whose arithmetic folds the constants of the type `scalar`.
#[inline]
pub fn folding_type(dialect: Dialect, scalar: Scalar) -> Scalar {
    match scalar {
        Scalar::LiteralInt if dialect.is_dxc() => Scalar::Int64,
        Scalar::LiteralFloat if dialect.is_dxc() => Scalar::Double,
        _ => scalar,
    }
}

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
    dialect: Dialect,
    exact: Vec<Number>,
    bits: Vec<Bits>,
}

impl Constants {
    /// With room for so many `components`.
    pub fn new(dialect: Dialect, components: usize) -> Self {
        Self {
            dialect,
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

    /// Adds a component of the type `scalar`.
    #[inline]
    fn push_as(&mut self, value: Number, scalar: Scalar) {
        let bits = value.to_bits(scalar);
        if self.dialect.is_dxc() && scalar.is_float() && !scalar.is_literal() {
            self.push(Number::Float(scalar.width().to_float(bits)), bits);
        } else {
            self.push(value, bits);
        }
    }

    #[inline]
    fn added_since(&self, start: usize) -> Run<Bits> {
        Run::from_range(start..self.bits.len())
    }

    #[inline]
    pub fn add_one(&mut self, value: Number, scalar: Scalar) -> Run<Bits> {
        let start = self.bits.len();
        self.push_as(value, scalar);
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
            self.push_as(value, scalar);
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
            let types = [source.scalar, to].map(|scalar| folding_type(self.dialect, scalar));
            let value = self.exact[position].convert(types[0], types[1]);
            if self.dialect.is_dxc() {
                self.push_as(value, to);
                continue;
            }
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
