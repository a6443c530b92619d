//! Ray queries, and what the shaders of a ray tracing pipeline ask of their ray.

use hlslc_vsir::{self as vsir, InstId, Op, RayOp, RayValue};
use smallvec::smallvec;

use super::{Args, Emitter, Lanes, args};
use crate::operations::Opcode;

/// The operations that give a value: in a pipeline, of a query's candidate, and of its committed hit.
#[rustfmt::skip]
fn opcodes(value: RayValue) -> [Option<Opcode>; 3] {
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

impl Emitter<'_, '_> {
    pub(super) fn ray_value(&mut self, id: InstId) -> Lanes {
        let inst = self.function[id];
        let (value, source) = match inst.op {
            Op::RayValue(value) => (value, 0),
            Op::Candidate(value) => (value, 1),
            Op::Committed(value) => (value, 2),
            _ => return Lanes::new(),
        };
        let Some(opcode) = opcodes(value)[source] else {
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
