//! Double-precision arithmetic. A double is two 32-bit words, the low one first, as in a DXBC register.

use crate::arithmetic::{Class, NAN, TRUE};

/// An operation with a double among its operands or as its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum DoubleOp {
    Add,
    Mul,
    Div,
    Fma,
    Rcp,
    Min,
    Max,
    Neg,
    Abs,
    Saturate,
    Eq,
    Ne,
    Lt,
    Ge,
    FromFloat,
    FromInt,
    FromUint,
    ToFloat,
    ToInt,
    ToUint,
}

impl DoubleOp {
    /// The type and number of the operand words. The halves of a double are integers.
    pub fn operands(self) -> (Class, usize) {
        use DoubleOp::*;
        match self {
            FromFloat => (Class::Float, 1),
            FromInt | FromUint => (Class::Int, 1),
            Rcp | Neg | Abs | Saturate | ToFloat | ToInt | ToUint => (Class::Int, 2),
            Add | Mul | Div | Min | Max | Eq | Ne | Lt | Ge => (Class::Int, 4),
            Fma => (Class::Int, 6),
        }
    }

    /// The type and number of the result words.
    pub fn results(self) -> (Class, usize) {
        use DoubleOp::*;
        match self {
            Eq | Ne | Lt | Ge => (Class::Bool, 1),
            ToFloat => (Class::Float, 1),
            ToInt | ToUint => (Class::Int, 1),
            _ => (Class::Int, 2),
        }
    }

    /// Computes the operation. A result of one word comes first, followed by zero.
    ///
    /// # Panics
    /// If `words` is shorter than [`Self::operands`] asks for.
    pub fn evaluate(self, words: &[u32]) -> [u32; 2] {
        use DoubleOp::*;
        let at = |index: usize| join([words[2 * index], words[2 * index + 1]]);
        let truth = |holds: bool| [if holds { TRUE } else { 0 }, 0];
        let double = |value: f64| split(if value.is_nan() { f64::NAN } else { value });
        match self {
            Add => double(at(0) + at(1)),
            Mul => double(at(0) * at(1)),
            Div => double(at(0) / at(1)),
            Fma => double(at(0).mul_add(at(1), at(2))),
            Rcp => double(1.0 / at(0)),
            Min => double(if at(0) < at(1) || at(1).is_nan() {
                at(0)
            } else {
                at(1)
            }),
            Max => double(if at(0) >= at(1) || at(1).is_nan() {
                at(0)
            } else {
                at(1)
            }),
            Neg => split(-at(0)),
            Abs => split(at(0).abs()),
            Saturate => double(if at(0) > 0.0 { at(0).min(1.0) } else { 0.0 }),
            Eq => truth(at(0) == at(1)),
            Ne => truth(at(0) != at(1)),
            Lt => truth(at(0) < at(1)),
            Ge => truth(at(0) >= at(1)),
            FromFloat => double(f32::from_bits(words[0]).into()),
            FromInt => double((words[0] as i32).into()),
            FromUint => double(words[0].into()),
            ToFloat => [
                if at(0).is_nan() {
                    NAN
                } else {
                    (at(0) as f32).to_bits()
                },
                0,
            ],
            ToInt => [at(0) as i32 as u32, 0],
            ToUint => [at(0) as u32, 0],
        }
    }
}

/// The low and high words of `value`.
pub fn split(value: f64) -> [u32; 2] {
    [value.to_bits() as u32, (value.to_bits() >> 32) as u32]
}

/// The double with these low and high words.
pub fn join([low, high]: [u32; 2]) -> f64 {
    f64::from_bits(u64::from(high) << 32 | u64::from(low))
}
