//! The functions that are called for what they do: atomics, barriers and `clip`.

use hlslc_common::Diag;
use hlslc_common::arithmetic::Alu;
use hlslc_hir::{BarrierScopes, Intrinsic, MemoryKinds, Scalar};
use hlslc_vsir::{AtomicOp, Barrier, Builder, Op, Value, formula};

use super::{Application, reduce};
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
    use hlslc_vsir::Barrier;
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
    let has_groups = code.cx.rules.has_thread_groups();
    let is_allowed = has_groups || kind == Barrier::UAV_GLOBAL;
    code.require(is_allowed, Diag::BarrierNotInProfile, "this barrier")?;
    // Before shader model 5 the other stages have no UAVs, so there is nothing to wait for.
    if has_groups || rules.has_model_5_intrinsics() {
        code.effect(Op::Barrier(kind), &[]);
    }
    Ok(())
}

/// `Barrier`. One for a single UAV waits for them all.
pub(super) fn described_barrier(code: &mut Emitter<'_>, call: Application<'_>) -> Result {
    let constant = |position: usize| code.function().constant(call.inputs[position][0]);
    let memory = match call.types[0].numeric() {
        Some(_) => constant(0).map(MemoryKinds::from_bits_retain),
        None => Some(MemoryKinds::UAV_MEMORY),
    };
    let scopes = constant(1).map(BarrierScopes::from_bits_retain);
    let (Some(mut memory), Some(scopes)) = (memory, scopes) else {
        return code.fail(
            Diag::NotConstant,
            "the flags of 'Barrier' must be constants",
        );
    };
    let has_groups = code.cx.rules.has_thread_groups();
    if memory == MemoryKinds::ALL_MEMORY && !has_groups {
        memory = MemoryKinds::UAV_MEMORY;
    }
    let needs_group = memory.contains(MemoryKinds::GROUP_SHARED_MEMORY)
        || scopes.intersects(BarrierScopes::GROUP_SYNC | BarrierScopes::GROUP_SCOPE);
    let is_allowed = has_groups || !needs_group;
    code.require(is_allowed, Diag::BarrierNotInProfile, "a group's barrier")?;

    let mut kind = Barrier::empty();
    if memory.contains(MemoryKinds::UAV_MEMORY) {
        if scopes.contains(BarrierScopes::DEVICE_SCOPE) {
            kind = Barrier::UAV_GLOBAL;
        } else if scopes.contains(BarrierScopes::GROUP_SCOPE) {
            kind = Barrier::UAV_IN_GROUP;
        }
    }
    // A barrier for threads always names some memory, and the group's own costs least.
    let meets = scopes.contains(BarrierScopes::GROUP_SYNC);
    if memory.contains(MemoryKinds::GROUP_SHARED_MEMORY) || (meets && kind.is_empty()) {
        kind |= Barrier::SHARED_MEMORY;
    }
    kind.set(Barrier::THREADS, meets);
    if !kind.is_empty() && !scopes.is_empty() {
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
