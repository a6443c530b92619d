//! The few functions that take doubles.

use hlslc_common::arithmetic::Alu;
use hlslc_hir::{BinaryOp, Intrinsic, Scalar};
use hlslc_vsir::Type;

use super::components::sign;
use super::lanewise;
use crate::emit::Emitter;
use crate::{Lanes, Result};

pub(super) fn apply(
    code: &mut Emitter<'_>,
    intrinsic: Intrinsic,
    inputs: &[Lanes],
) -> Result<Lanes> {
    Ok(match intrinsic {
        Intrinsic::Abs => lanewise(code, Alu::FAbs, inputs),
        Intrinsic::Fma => lanewise(code, Alu::Fma, inputs),
        Intrinsic::Max => lanewise(code, Alu::FMax, inputs),
        Intrinsic::Min => lanewise(code, Alu::FMin, inputs),
        Intrinsic::Rcp => lanewise(code, Alu::Rcp, inputs),
        Intrinsic::Saturate => lanewise(code, Alu::Saturate, inputs),
        Intrinsic::Clamp => {
            let raised = lanewise(code, Alu::FMax, &inputs[..2]);
            lanewise(code, Alu::FMin, &[raised, inputs[2].clone()])
        }
        Intrinsic::Mad => {
            let product = lanewise(code, Alu::FMul, &inputs[..2]);
            lanewise(code, Alu::FAdd, &[product, inputs[2].clone()])
        }
        Intrinsic::Sign => {
            let value = &inputs[0];
            let zeros = Lanes::from_elem(code.constant(Type::Double, 0), value.len());
            let above = code.binary(BinaryOp::Greater, Scalar::Double, value, &zeros)?;
            let below = code.binary(BinaryOp::Less, Scalar::Double, value, &zeros)?;
            let signs = above.into_iter().zip(below);
            signs
                .map(|(above, below)| sign(code, above, below))
                .collect()
        }
        _ => return code.refuse_doubles(intrinsic.name()),
    })
}
