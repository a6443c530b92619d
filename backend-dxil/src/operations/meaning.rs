//! What VSIR's operations are in DXIL. The writer looks a row up, and the reader searches for it.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Barrier, RayValue, WaveOp};

use super::Opcode;
use crate::llvm::{BinaryOp, CastOp, Predicate};

/// The bits of the operand of [`Opcode::Barrier`].
pub const BARRIER_MODES: [(Barrier, u32); 4] = [
    (Barrier::THREADS, 1),
    (Barrier::UAV_GLOBAL, 2),
    (Barrier::UAV_IN_GROUP, 4),
    (Barrier::SHARED_MEMORY, 8),
];

/// How an operation of VSIR is written, where that is one instruction.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Binary(BinaryOp),
    Compare(Predicate),
    Cast(CastOp),
    /// Overloaded for the type of its operands.
    Call(Opcode),
}

pub fn form_of(op: Alu) -> Option<Form> {
    use Form::*;
    Some(match op {
        Alu::FAdd | Alu::IAdd => Binary(BinaryOp::Add),
        Alu::FMul | Alu::IMul => Binary(BinaryOp::Mul),
        Alu::FDiv | Alu::IDiv => Binary(BinaryOp::SDiv),
        Alu::FRem | Alu::IRem => Binary(BinaryOp::SRem),
        Alu::UDiv => Binary(BinaryOp::UDiv),
        Alu::URem => Binary(BinaryOp::URem),
        Alu::And => Binary(BinaryOp::And),
        Alu::Or => Binary(BinaryOp::Or),
        Alu::Xor => Binary(BinaryOp::Xor),
        Alu::FEq => Compare(Predicate::Oeq),
        Alu::FNe => Compare(Predicate::Une),
        Alu::FLt => Compare(Predicate::Olt),
        Alu::FGe => Compare(Predicate::Oge),
        Alu::IEq => Compare(Predicate::Eq),
        Alu::INe => Compare(Predicate::Ne),
        Alu::ILt => Compare(Predicate::Slt),
        Alu::IGe => Compare(Predicate::Sge),
        Alu::ULt => Compare(Predicate::Ult),
        Alu::UGe => Compare(Predicate::Uge),
        Alu::FToI => Cast(CastOp::FpToSi),
        Alu::FToU => Cast(CastOp::FpToUi),
        Alu::IToF => Cast(CastOp::SiToFp),
        Alu::UToF => Cast(CastOp::UiToFp),
        Alu::FAbs => Call(Opcode::FAbs),
        Alu::Saturate => Call(Opcode::Saturate),
        Alu::FMad => Call(Opcode::FMad),
        Alu::Fma => Call(Opcode::Fma),
        Alu::FMin => Call(Opcode::FMin),
        Alu::FMax => Call(Opcode::FMax),
        Alu::Rsq => Call(Opcode::Rsqrt),
        Alu::Sqrt => Call(Opcode::Sqrt),
        Alu::Exp2 => Call(Opcode::Exp),
        Alu::Log2 => Call(Opcode::Log),
        Alu::Sin => Call(Opcode::Sin),
        Alu::Cos => Call(Opcode::Cos),
        Alu::Tan => Call(Opcode::Tan),
        Alu::ArcSin => Call(Opcode::Asin),
        Alu::ArcCos => Call(Opcode::Acos),
        Alu::ArcTan => Call(Opcode::Atan),
        Alu::Sinh => Call(Opcode::Hsin),
        Alu::Cosh => Call(Opcode::Hcos),
        Alu::Tanh => Call(Opcode::Htan),
        Alu::Frac => Call(Opcode::Frc),
        Alu::Floor => Call(Opcode::RoundDown),
        Alu::Ceil => Call(Opcode::RoundUp),
        Alu::Trunc => Call(Opcode::RoundToZero),
        Alu::RoundEven => Call(Opcode::RoundEven),
        Alu::IMad => Call(Opcode::IMad),
        Alu::IMin => Call(Opcode::IMin),
        Alu::IMax => Call(Opcode::IMax),
        Alu::UMin => Call(Opcode::UMin),
        Alu::UMax => Call(Opcode::UMax),
        Alu::CountBits => Call(Opcode::Countbits),
        Alu::FirstBitHigh => Call(Opcode::FirstbitHi),
        Alu::FirstBitSigned => Call(Opcode::FirstbitSHi),
        Alu::FirstBitLow => Call(Opcode::FirstbitLo),
        Alu::ReverseBits => Call(Opcode::Bfrev),
        Alu::UBitExtract => Call(Opcode::Ubfe),
        Alu::IBitExtract => Call(Opcode::Ibfe),
        Alu::BitInsert => Call(Opcode::Bfi),
        Alu::Msad => Call(Opcode::Msad),
        Alu::F32ToF16 => Call(Opcode::LegacyF32ToF16),
        Alu::F16ToF32 => Call(Opcode::LegacyF16ToF32),
        _ => return None,
    })
}

/// The operation, and the constants after its operands: what combines them, and then 1 if they are
/// unsigned.
pub fn wave_call(op: WaveOp) -> (Opcode, &'static [u32]) {
    match op {
        WaveOp::LaneCount => (Opcode::WaveGetLaneCount, &[]),
        WaveOp::LaneIndex => (Opcode::WaveGetLaneIndex, &[]),
        WaveOp::IsHelperLane => (Opcode::IsHelperLane, &[]),
        WaveOp::IsFirstLane => (Opcode::WaveIsFirstLane, &[]),
        WaveOp::ReadFirstLane => (Opcode::WaveReadLaneFirst, &[]),
        WaveOp::ReadLaneAt => (Opcode::WaveReadLaneAt, &[]),
        WaveOp::AnyTrue => (Opcode::WaveAnyTrue, &[]),
        WaveOp::AllTrue => (Opcode::WaveAllTrue, &[]),
        WaveOp::AllEqual => (Opcode::WaveActiveAllEqual, &[]),
        WaveOp::Ballot => (Opcode::WaveActiveBallot, &[]),
        WaveOp::Match => (Opcode::WaveMatch, &[]),
        WaveOp::CountBits => (Opcode::WaveAllBitCount, &[]),
        WaveOp::Sum => (Opcode::WaveActiveOp, &[0, 0]),
        WaveOp::Product => (Opcode::WaveActiveOp, &[1, 0]),
        WaveOp::Min => (Opcode::WaveActiveOp, &[2, 0]),
        WaveOp::Max => (Opcode::WaveActiveOp, &[3, 0]),
        WaveOp::UMin => (Opcode::WaveActiveOp, &[2, 1]),
        WaveOp::UMax => (Opcode::WaveActiveOp, &[3, 1]),
        WaveOp::And => (Opcode::WaveActiveBit, &[0]),
        WaveOp::Or => (Opcode::WaveActiveBit, &[1]),
        WaveOp::Xor => (Opcode::WaveActiveBit, &[2]),
        WaveOp::PrefixCountBits => (Opcode::WavePrefixBitCount, &[]),
        WaveOp::PrefixSum => (Opcode::WavePrefixOp, &[0, 0]),
        WaveOp::PrefixProduct => (Opcode::WavePrefixOp, &[1, 0]),
        WaveOp::MultiPrefixCountBits => (Opcode::WaveMultiPrefixBitCount, &[]),
        WaveOp::MultiPrefixSum => (Opcode::WaveMultiPrefixOp, &[0, 0]),
        WaveOp::MultiPrefixAnd => (Opcode::WaveMultiPrefixOp, &[1, 0]),
        WaveOp::MultiPrefixOr => (Opcode::WaveMultiPrefixOp, &[2, 0]),
        WaveOp::MultiPrefixXor => (Opcode::WaveMultiPrefixOp, &[3, 0]),
        WaveOp::MultiPrefixProduct => (Opcode::WaveMultiPrefixOp, &[4, 0]),
        WaveOp::QuadReadLaneAt => (Opcode::QuadReadLaneAt, &[]),
        WaveOp::QuadReadAcrossX => (Opcode::QuadOp, &[0]),
        WaveOp::QuadReadAcrossY => (Opcode::QuadOp, &[1]),
        WaveOp::QuadReadAcrossDiagonal => (Opcode::QuadOp, &[2]),
        WaveOp::QuadAny => (Opcode::QuadVote, &[0]),
        WaveOp::QuadAll => (Opcode::QuadVote, &[1]),
    }
}

/// The operations that give a value: in a pipeline, of a query's candidate, and of its committed hit.
#[rustfmt::skip]
pub fn ray_opcodes(value: RayValue) -> [Option<Opcode>; 3] {
    use Opcode::*;
    use RayValue as V;
    let all = |pipeline, candidate, committed| [Some(pipeline), Some(candidate), Some(committed)];
    match value {
        V::LaunchIndex => [Some(DispatchRaysIndex), None, None],
        V::LaunchSize => [Some(DispatchRaysDimensions), None, None],
        V::HitKind => [Some(HitKind), None, None],
        V::Flags => [Some(RayFlags), None, Some(RayQueryRayFlags)],
        V::WorldOrigin => [Some(WorldRayOrigin), None, Some(RayQueryWorldRayOrigin)],
        V::WorldDirection => [Some(WorldRayDirection), None, Some(RayQueryWorldRayDirection)],
        V::Start => [Some(RayTMin), None, Some(RayQueryRayTMin)],
        V::Distance => all(RayTCurrent, RayQueryCandidateTriangleRayT, RayQueryCommittedRayT),
        V::ObjectOrigin => all(ObjectRayOrigin, RayQueryCandidateObjectRayOrigin, RayQueryCommittedObjectRayOrigin),
        V::ObjectDirection => all(ObjectRayDirection, RayQueryCandidateObjectRayDirection, RayQueryCommittedObjectRayDirection),
        V::InstanceIndex => all(InstanceIndex, RayQueryCandidateInstanceIndex, RayQueryCommittedInstanceIndex),
        V::InstanceId => all(InstanceID, RayQueryCandidateInstanceID, RayQueryCommittedInstanceID),
        V::GeometryIndex => all(GeometryIndex, RayQueryCandidateGeometryIndex, RayQueryCommittedGeometryIndex),
        V::PrimitiveIndex => all(PrimitiveIndex, RayQueryCandidatePrimitiveIndex, RayQueryCommittedPrimitiveIndex),
        V::ObjectToWorldX | V::ObjectToWorldY | V::ObjectToWorldZ =>
            all(ObjectToWorld, RayQueryCandidateObjectToWorld3x4, RayQueryCommittedObjectToWorld3x4),
        V::WorldToObjectX | V::WorldToObjectY | V::WorldToObjectZ =>
            all(WorldToObject, RayQueryCandidateWorldToObject3x4, RayQueryCommittedWorldToObject3x4),
        V::Status => [None, Some(RayQueryCandidateType), Some(RayQueryCommittedStatus)],
        V::HitGroupOffset => [
            None,
            Some(RayQueryCandidateInstanceContributionToHitGroupIndex),
            Some(RayQueryCommittedInstanceContributionToHitGroupIndex),
        ],
        V::Barycentrics => [None, Some(RayQueryCandidateTriangleBarycentrics), Some(RayQueryCommittedTriangleBarycentrics)],
        V::IsFrontFace => [None, Some(RayQueryCandidateTriangleFrontFace), Some(RayQueryCommittedTriangleFrontFace)],
        V::IsNonOpaque => [None, Some(RayQueryCandidateProceduralPrimitiveNonOpaque), None],
    }
}
