//! The numbers that every format of effect stores: four types, all 32 bits wide.

use hlslc_common::arithmetic::Alu;

/// The type of a number. The discriminants are those of `fx_4_0` and later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::FromRepr, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
#[repr(u32)]
pub enum Scalar {
    Float = 1,
    Int,
    Uint,
    Bool,
}

/// A number with its type. True is 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Number {
    pub scalar: Scalar,
    pub bits: u32,
}

impl Number {
    pub(crate) fn new(scalar: Scalar, bits: u32) -> Self {
        Self { scalar, bits }
    }

    pub(crate) fn int(bits: u32) -> Self {
        Self::new(Scalar::Int, bits)
    }

    /// The bits of this number after a conversion to `wanted`.
    pub(crate) fn bits_as(self, wanted: Scalar) -> u32 {
        let bits = self.bits;
        match (self.scalar, wanted) {
            (Scalar::Float, Scalar::Bool) => (f32::from_bits(bits) != 0.0).into(),
            (_, Scalar::Bool) => (bits != 0).into(),
            (Scalar::Float, Scalar::Float) => bits,
            (Scalar::Float, _) => f32::from_bits(bits) as i64 as u32,
            (Scalar::Int, Scalar::Float) => Alu::IToF.evaluate(&[bits]),
            (_, Scalar::Float) => Alu::UToF.evaluate(&[bits]),
            _ => bits,
        }
    }
}
