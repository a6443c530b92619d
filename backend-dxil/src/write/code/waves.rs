//! Operations across a wave or a quad.

use hlslc_vsir::{self as vsir, WaveOp};
use smallvec::smallvec;

use super::{Emitter, Lanes, args};
use crate::operations::Opcode;

impl Emitter<'_, '_> {
    pub(super) fn wave(&mut self, op: WaveOp, args: &[vsir::Value]) -> Lanes {
        // The constants after the operands: what combines them, and then 1 if they are unsigned.
        let (opcode, modes): (_, &[u32]) = match op {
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
        };
        let ty = args
            .first()
            .map_or(self.b.types.i1, |&first| self.ty(first));
        // Most classes that move any value have no function for booleans.
        let moves_booleans = matches!(opcode, Opcode::QuadVote | Opcode::IsHelperLane);
        let overload = if ty == self.b.types.i1 && !moves_booleans {
            self.b.types.i32
        } else {
            ty
        };
        let result = self.call(opcode, overload, &args![..args, ..modes]);
        match opcode.class().result {
            crate::operations::Slot::FourWords => self.fields(result, 4),
            crate::operations::Slot::Overload => smallvec![self.b.reinterpret(result, ty)],
            _ => smallvec![result],
        }
    }
}
