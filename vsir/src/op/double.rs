//! DXBC's instructions on doubles, whose registers hold a double as two words, the low one first.

use hlslc_common::arithmetic::{Alu, Widths};
use strum::{EnumString, IntoStaticStr, VariantArray};

use crate::Type;

/// An operation with a double among its operands or as its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, EnumString, IntoStaticStr, VariantArray)]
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
    /// The arithmetic on whole values that computes the same.
    pub fn alu(self) -> Alu {
        match self {
            Self::Add => Alu::FAdd,
            Self::Mul => Alu::FMul,
            Self::Div => Alu::FDiv,
            Self::Fma => Alu::Fma,
            Self::Rcp => Alu::Rcp,
            Self::Min => Alu::FMin,
            Self::Max => Alu::FMax,
            Self::Neg => Alu::FNeg,
            Self::Abs => Alu::FAbs,
            Self::Saturate => Alu::Saturate,
            Self::Eq => Alu::FEq,
            Self::Ne => Alu::FNe,
            Self::Lt => Alu::FLt,
            Self::Ge => Alu::FGe,
            Self::FromFloat | Self::ToFloat => Alu::FToF,
            Self::FromInt => Alu::IToF,
            Self::FromUint => Alu::UToF,
            Self::ToInt => Alu::FToI,
            Self::ToUint => Alu::FToU,
        }
    }

    /// The type of the operands of [`Self::alu`].
    pub fn operand_type(self) -> Type {
        match self {
            Self::FromFloat => Type::Float,
            Self::FromInt | Self::FromUint => Type::Int,
            _ => Type::Double,
        }
    }

    /// The type of the result of [`Self::alu`].
    pub fn result_type(self) -> Type {
        match self {
            Self::Eq | Self::Ne | Self::Lt | Self::Ge => Type::Bool,
            Self::ToFloat => Type::Float,
            Self::ToInt | Self::ToUint => Type::Int,
            _ => Type::Double,
        }
    }

    /// The instruction for `op` with operands and a result of these types, if DXBC has one.
    pub fn for_alu(op: Alu, operand_type: Type, result_type: Type) -> Option<Self> {
        Self::VARIANTS.iter().copied().find(|it| {
            it.alu() == op && it.operand_type() == operand_type && it.result_type() == result_type
        })
    }

    /// Computes the operation. A result of one word comes first, followed by zero.
    pub fn evaluate(self, words: &[u32]) -> [u32; 2] {
        let widths = Widths {
            operands: self.operand_type().width(),
            result: self.result_type().width(),
        };
        let mut operands = [0; 4];
        for (operand, words) in operands.iter_mut().zip(words.chunks(2)) {
            let high = words.get(1).copied().unwrap_or(0);
            *operand = (u64::from(high) << 32 | u64::from(words[0])) & widths.operands.mask();
        }
        let result = self.alu().evaluate_at(widths, &operands);
        [result as u32, (result >> 32) as u32]
    }
}
