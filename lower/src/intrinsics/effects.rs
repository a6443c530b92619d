//! The functions that are called for what they do: atomics, barriers and `clip`.

use hlslc_common::arithmetic::Alu;
use hlslc_common::{Diag, ShaderKind};
use hlslc_hir::{Intrinsic, Scalar};
use hlslc_vsir::{AtomicOp, Barrier, Builder, Op, Value, formula};

use super::reduce;
use crate::emit::{Emitter, Floats};
use crate::{Lanes, Result};

/// The operation of an `Interlocked` function, on signed operands.
pub(crate) fn atomic_op(intrinsic: Intrinsic) -> Option<AtomicOp> {
    use Intrinsic::*;
    Some(match intrinsic {
        InterlockedAdd => AtomicOp::Add,
        InterlockedAnd => AtomicOp::And,
        InterlockedOr => AtomicOp::Or,
        InterlockedXor => AtomicOp::Xor,
        InterlockedMin => AtomicOp::IMin,
        InterlockedMax => AtomicOp::IMax,
        InterlockedExchange => AtomicOp::Exchange,
        InterlockedCompareExchange | InterlockedCompareStore => AtomicOp::CompareExchange,
        _ => return None,
    })
}

/// Makes a minimum or a maximum unsigned if `scalar` is.
pub(crate) fn with_sign_of(op: AtomicOp, scalar: Scalar) -> AtomicOp {
    match op {
        AtomicOp::IMin if scalar.is_unsigned() => AtomicOp::UMin,
        AtomicOp::IMax if scalar.is_unsigned() => AtomicOp::UMax,
        _ => op,
    }
}

pub(crate) fn barrier_of(intrinsic: Intrinsic) -> Option<Barrier> {
    use Intrinsic::*;
    let group = Barrier::SHARED_MEMORY;
    let device = Barrier::UAV_GLOBAL;
    Some(match intrinsic {
        GroupMemoryBarrier => group,
        DeviceMemoryBarrier => device,
        AllMemoryBarrier => group | device,
        GroupMemoryBarrierWithGroupSync => group | Barrier::THREADS,
        DeviceMemoryBarrierWithGroupSync => device | Barrier::THREADS,
        AllMemoryBarrierWithGroupSync => group | device | Barrier::THREADS,
        _ => return None,
    })
}

pub(super) fn barrier(code: &mut Emitter<'_>, kind: Barrier) -> Result {
    let rules = code.cx.rules;
    let has_groups = rules.stage() == ShaderKind::Compute;
    let is_allowed = has_groups || kind == Barrier::UAV_GLOBAL;
    code.require(is_allowed, Diag::BarrierNotInProfile, "this barrier")?;
    // Before shader model 5 the other stages have no UAVs, so there is nothing to wait for.
    if has_groups || rules.has_model_5_intrinsics() {
        code.effect(Op::Barrier(kind), &[]);
    }
    Ok(())
}

/// Discards the pixel if any of `lanes` is negative.
pub(super) fn clip(b: &mut Builder, lanes: &[Value]) {
    let b = &mut Floats::like(b, lanes[0]);
    let is_negative: Lanes = lanes.iter().map(|&x| formula!(b, (FLt x [0.0]))).collect();
    let any = reduce(b, Alu::Or, &is_negative);
    b.effect(Op::Discard, &[any]);
}
