//! Ray queries, and what the shaders of a ray tracing pipeline ask of their ray.

use hlslc_vsir::{self as vsir, InstId, Op, RayOp};
use smallvec::smallvec;

use super::{Args, Emitter, Lanes, args};
use crate::operations::Opcode;
use crate::operations::meaning::ray_opcodes;

impl Emitter<'_, '_> {
    pub(super) fn ray_value(&mut self, id: InstId) -> Lanes {
        let inst = self.function[id];
        let (value, source) = match inst.op {
            Op::RayValue(value) => (value, 0),
            Op::Candidate(value) => (value, 1),
            Op::Committed(value) => (value, 2),
            _ => return Lanes::new(),
        };
        let Some(opcode) = ray_opcodes(value)[source] else {
            return self.refuse(format_args!("'{}' here", <&str>::from(value)));
        };
        let mut leading: Args = args![..self.function.args(id)];
        leading.extend(value.row().map(|row| (row as u32).into()));
        let lanes = (0..inst.lanes() as u32).map(|lane| {
            let args = args![..leading, lane];
            self.call(
                opcode,
                self.b.types.of(inst.ty),
                &args[..opcode.class().parameters.len()],
            )
        });
        lanes.collect()
    }

    pub(super) fn ray(&mut self, op: RayOp, args: &[vsir::Value]) -> Lanes {
        let opcode = match op {
            RayOp::StartQuery if self.resource_of(args[0]).is_none() => return Lanes::new(),
            RayOp::StartQuery => {
                return smallvec![self.call_plain(
                    Opcode::RayQueryTraceRayInline,
                    &args![args[1], args[0], ..args[2..]]
                )];
            }
            RayOp::Proceed => Opcode::RayQueryProceed,
            RayOp::AbortQuery => Opcode::RayQueryAbort,
            RayOp::CommitTriangle => Opcode::RayQueryCommitNonOpaqueTriangleHit,
            RayOp::CommitProcedural => Opcode::RayQueryCommitProceduralPrimitiveHit,
            RayOp::IgnoreHit => Opcode::IgnoreHit,
            RayOp::AcceptHit => Opcode::AcceptHitAndEndSearch,
        };
        smallvec![self.call(opcode, self.b.types.i1, &args![..args])]
    }
}
