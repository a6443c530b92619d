//! Operations across a wave or a quad.

use hlslc_vsir::{self as vsir, WaveOp};
use smallvec::smallvec;

use super::{Emitter, Lanes, args};
use crate::operations::Opcode;
use crate::operations::meaning::wave_call;

impl Emitter<'_, '_> {
    pub(super) fn wave(&mut self, op: WaveOp, args: &[vsir::Value]) -> Lanes {
        let (opcode, modes) = wave_call(op);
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
