//! Ray queries, and the stages of a ray tracing pipeline.

use hlslc_common::library::RayStage;
use hlslc_vsir::{
    InstId, Invocation, Op as Operation, RayOp, RayValue, RecordId, Terminator, Value,
};
use spirv::{BuiltIn, Capability, Decoration, Op, RayFlags, RayQueryIntersection, StorageClass};

use super::Vendor;
use super::records::Variables;
use crate::Vulkan;
use crate::encoder::Id;
use crate::encoder::Scalar::{self, Bool, Float, Uint};
use crate::values::scalar_of;
use crate::writer::Writer;

const NV: &str = "SPV_NV_ray_tracing";

/// The flags that need a capability of their own.
const CULLS_PRIMITIVES: u32 =
    RayFlags::SKIP_TRIANGLES_KHR.bits() | RayFlags::SKIP_AAB_BS_KHR.bits();

fn built_in(value: RayValue) -> Option<BuiltIn> {
    use RayValue::*;
    Some(match value {
        LaunchIndex => BuiltIn::LaunchIdKHR,
        LaunchSize => BuiltIn::LaunchSizeKHR,
        HitKind => BuiltIn::HitKindKHR,
        Flags => BuiltIn::IncomingRayFlagsKHR,
        WorldOrigin => BuiltIn::WorldRayOriginKHR,
        WorldDirection => BuiltIn::WorldRayDirectionKHR,
        Start => BuiltIn::RayTminKHR,
        Distance => BuiltIn::RayTmaxKHR,
        ObjectOrigin => BuiltIn::ObjectRayOriginKHR,
        ObjectDirection => BuiltIn::ObjectRayDirectionKHR,
        InstanceIndex => BuiltIn::InstanceId,
        InstanceId => BuiltIn::InstanceCustomIndexKHR,
        GeometryIndex => BuiltIn::RayGeometryIndexKHR,
        PrimitiveIndex => BuiltIn::PrimitiveId,
        ObjectToWorldX | ObjectToWorldY | ObjectToWorldZ => BuiltIn::ObjectToWorldKHR,
        WorldToObjectX | WorldToObjectY | WorldToObjectZ => BuiltIn::WorldToObjectKHR,
        Status | HitGroupOffset | Barycentrics | IsFrontFace | IsNonOpaque => return None,
    })
}

/// The instruction that asks a query for a value.
fn getter(value: RayValue) -> Option<Op> {
    use RayValue::*;
    Some(match value {
        Flags => Op::RayQueryGetRayFlagsKHR,
        WorldOrigin => Op::RayQueryGetWorldRayOriginKHR,
        WorldDirection => Op::RayQueryGetWorldRayDirectionKHR,
        Start => Op::RayQueryGetRayTMinKHR,
        Distance => Op::RayQueryGetIntersectionTKHR,
        ObjectOrigin => Op::RayQueryGetIntersectionObjectRayOriginKHR,
        ObjectDirection => Op::RayQueryGetIntersectionObjectRayDirectionKHR,
        InstanceIndex => Op::RayQueryGetIntersectionInstanceIdKHR,
        InstanceId => Op::RayQueryGetIntersectionInstanceCustomIndexKHR,
        GeometryIndex => Op::RayQueryGetIntersectionGeometryIndexKHR,
        PrimitiveIndex => Op::RayQueryGetIntersectionPrimitiveIndexKHR,
        ObjectToWorldX | ObjectToWorldY | ObjectToWorldZ => {
            Op::RayQueryGetIntersectionObjectToWorldKHR
        }
        WorldToObjectX | WorldToObjectY | WorldToObjectZ => {
            Op::RayQueryGetIntersectionWorldToObjectKHR
        }
        Status => Op::RayQueryGetIntersectionTypeKHR,
        HitGroupOffset => Op::RayQueryGetIntersectionInstanceShaderBindingTableRecordOffsetKHR,
        Barycentrics => Op::RayQueryGetIntersectionBarycentricsKHR,
        IsFrontFace => Op::RayQueryGetIntersectionFrontFaceKHR,
        IsNonOpaque => Op::RayQueryGetIntersectionCandidateAABBOpaqueKHR,
        LaunchIndex | LaunchSize | HitKind => return None,
    })
}

impl Writer<'_> {
    /// As in DXC, NVIDIA's extension serves only where the caller names it.
    pub fn ray_vendor(&self) -> Vendor {
        if self.options.extensions.iter().any(|name| name == NV) {
            Vendor::Nvidia
        } else {
            Vendor::Khronos
        }
    }

    pub(super) fn allow_ray_tracing(&mut self) {
        if self.ray_vendor() == Vendor::Nvidia {
            return self.out.extension(Capability::RayTracingNV, NV, None);
        }
        if self.options.vulkan < Vulkan::V1_1Spirv1_4 {
            self.refuse("ray tracing needs -fspv-target-env=vulkan1.1spirv1.4 or later");
        }
        self.out
            .extension(Capability::RayTracingKHR, "SPV_KHR_ray_tracing", None);
    }

    fn allow_queries(&mut self) {
        self.out
            .extension(Capability::RayQueryKHR, "SPV_KHR_ray_query", None);
    }

    pub fn acceleration_structure_type(&mut self) -> Id {
        if self.program.attributes.ray_stage == RayStage::None {
            self.allow_queries();
        }
        self.out.shared_type(Op::TypeAccelerationStructureKHR, &[])
    }

    /// The type in which Vulkan gives a value. A row comes in its whole matrix, which is transposed.
    fn type_of_ray_value(&mut self, value: RayValue) -> Id {
        if value.row().is_some() {
            let column = self.out.vector(Float, 3);
            return self.out.shared_type(Op::TypeMatrix, &[column, 4]);
        }
        let (ty, lanes) = value.lanes();
        self.out.vector(scalar_of(ty), lanes)
    }

    fn set_ray_value(&mut self, id: InstId, value: RayValue, given: Id) {
        let (ty, lanes) = value.lanes();
        let Some(row) = value.row() else {
            return self.set_vector(id, given, scalar_of(ty), lanes);
        };
        self.set_lanes(id, Float, |this, lane| {
            let operands = [given, lane as u32, row as u32];
            Some(this.out.op(Op::CompositeExtract, Float, &operands))
        });
    }

    /// Fails in a function that is exported, where no stage's built-in variables exist.
    fn require_ray_stage(&mut self) {
        if self.program.attributes.ray_stage == RayStage::None {
            self.refuse("in SPIR-V only a shader of a ray tracing stage can do this");
        }
    }

    pub fn ray_value(&mut self, id: InstId, value: RayValue) {
        self.require_ray_stage();
        let Some(built_in) = built_in(value) else {
            return;
        };
        if value == RayValue::GeometryIndex && self.ray_vendor() == Vendor::Nvidia {
            self.refuse(format!("{NV} has no GeometryIndex"));
        }
        let ty = self.type_of_ray_value(value);
        let is_new = !self.stage_variables.has(built_in);
        let variable = self.stage_built_in(built_in, StorageClass::Input, ty);
        // Reporting a hit changes it.
        let may_change = self.program.attributes.ray_stage == RayStage::Intersection;
        if is_new && may_change && value == RayValue::Distance {
            self.out.decorate(variable, Decoration::Volatile, &[]);
        }
        let given = self.out.typed(Op::Load, ty, &[variable]);
        self.set_ray_value(id, value, given);
    }

    pub fn new_query(&mut self, id: InstId) {
        self.allow_queries();
        let ty = self.out.shared_type(Op::TypeRayQueryKHR, &[]);
        let variable = self.out.variable(StorageClass::Private, ty, None);
        self.out.name(variable, "query");
        self.values.define(id.lane(0), variable);
    }

    /// The variable of a query, and the flags of its type.
    fn query(&mut self, handle: Value) -> (Id, u32) {
        let Operation::NewQuery(flags) = self.function.op(handle) else {
            self.refuse("SPIR-V needs to know which ray query this is");
            return (0, 0);
        };
        (self.values.get(handle), flags)
    }

    pub fn query_value(&mut self, id: InstId, value: RayValue, hit: RayQueryIntersection) {
        let (query, _) = self.query(self.function.args(id)[0]);
        let Some(op) = getter(value) else { return };
        let operands = [query, self.out.uint(hit as u32)];
        let is_of_either_hit = value.is_committed() && value.is_of_candidate();
        let count = if is_of_either_hit { 2 } else { 1 };
        let ty = self.type_of_ray_value(value);
        let mut given = self.out.typed(op, ty, &operands[..count]);
        if value == RayValue::IsNonOpaque {
            given = self.out.op(Op::LogicalNot, Bool, &[given]);
        }
        self.set_ray_value(id, value, given);
    }

    /// The flags of a ray: those of `value`, and `more`.
    fn ray_flags(&mut self, value: Value, more: u32) -> Id {
        let fixed = self.function.constant(value);
        if (fixed.unwrap_or(0) | more) & CULLS_PRIMITIVES != 0 {
            self.out
                .capability(Capability::RayTraversalPrimitiveCullingKHR);
        }
        match fixed {
            Some(fixed) => self.out.uint(fixed | more),
            None if more == 0 => self.value_as(value, Uint),
            None => {
                let computed = self.value_as(value, Uint);
                self.out.with_constant(Op::BitwiseOr, computed, more)
            }
        }
    }

    /// The operands for the eight lanes of a `RayDesc`.
    fn ray_operands(&mut self, ray: &[Value]) -> [Id; 4] {
        [&ray[..3], &ray[3..4], &ray[4..7], &ray[7..]].map(|part| self.vector(part, Float))
    }

    pub fn ray(&mut self, id: InstId, op: RayOp, args: &[Value]) {
        let is_nvidia = self.ray_vendor() == Vendor::Nvidia;
        match op {
            RayOp::IgnoreHit if is_nvidia => self.end_any_hit(id, Op::IgnoreIntersectionNV),
            RayOp::AcceptHit if is_nvidia => self.end_any_hit(id, Op::TerminateRayNV),
            RayOp::IgnoreHit => self.end_any_hit(id, Op::IgnoreIntersectionKHR),
            RayOp::AcceptHit => self.end_any_hit(id, Op::TerminateRayKHR),
            RayOp::StartQuery => {
                let structure = self.acceleration_structure(args[0]);
                let (query, flags) = self.query(args[1]);
                let flags = self.ray_flags(args[2], flags);
                let mut operands = vec![query, structure, flags, self.value_as(args[3], Uint)];
                operands.extend(self.ray_operands(&args[4..]));
                self.out.effect(Op::RayQueryInitializeKHR, &operands);
            }
            RayOp::Proceed => {
                let (query, _) = self.query(args[0]);
                let goes_on = self.out.op(Op::RayQueryProceedKHR, Bool, &[query]);
                self.set(id, goes_on, Bool);
            }
            RayOp::AbortQuery => self.step_query(Op::RayQueryTerminateKHR, args),
            RayOp::CommitTriangle => self.step_query(Op::RayQueryConfirmIntersectionKHR, args),
            RayOp::CommitProcedural => self.step_query(Op::RayQueryGenerateIntersectionKHR, args),
        }
    }

    fn step_query(&mut self, op: Op, args: &[Value]) {
        let mut operands = vec![self.query(args[0]).0];
        operands.extend(args[1..].iter().map(|&it| self.value_as(it, Float)));
        self.out.effect(op, &operands);
    }

    /// Khronos's instructions end their block, so what follows `id` needs another.
    fn end_any_hit(&mut self, id: InstId, op: Op) {
        self.require_ray_stage();
        if self.ray_vendor() == Vendor::Nvidia {
            return self.out.effect(op, &[]);
        }
        let precedes_return = self.function.blocks.iter().any(|(_, block)| {
            block.insts.last() == Some(&id) && matches!(block.terminator, Terminator::Return(_))
        });
        // A block that nothing reaches may hold a return, but no jump out of a construct.
        let after = if precedes_return {
            self.out.id()
        } else {
            let always = self.out.constant(Scalar::Bool, 1);
            self.out.begin_if(always)
        };
        self.out.effect(op, &[]);
        self.out.begin_block(after);
    }

    /// The operand that names a payload, and the instruction that goes with it.
    fn payload_operand(&mut self, record: RecordId, [khronos, nvidia]: [Op; 2]) -> (Id, Op) {
        let declared = self.record(record);
        match (self.ray_vendor(), declared.variables) {
            (Vendor::Khronos, Variables::Whole(variable)) => (variable, khronos),
            _ => (self.out.uint(declared.location), nvidia),
        }
    }

    pub fn invoke(&mut self, id: InstId, invocation: Invocation, record: RecordId) {
        let args = self.function.args(id);
        match invocation {
            Invocation::DispatchMesh => return self.dispatch_mesh(record, args),
            // Declaring the record reports that SPIR-V has no such calls.
            Invocation::Function => return drop(self.record(record)),
            Invocation::TraceRay => {
                let (payload, op) = self.payload_operand(record, [Op::TraceRayKHR, Op::TraceNV]);
                let mut operands = vec![
                    self.acceleration_structure(args[0]),
                    self.ray_flags(args[1], 0),
                ];
                operands.extend(args[2..6].iter().map(|&it| self.value_as(it, Uint)));
                operands.extend(self.ray_operands(&args[6..]));
                operands.push(payload);
                self.out.effect(op, &operands);
            }
            Invocation::CallShader => {
                let ops = [Op::ExecuteCallableKHR, Op::ExecuteCallableNV];
                let (data, op) = self.payload_operand(record, ops);
                let shader = self.value_as(args[0], Uint);
                self.out.effect(op, &[shader, data]);
            }
            Invocation::ReportHit => {
                self.record(record);
                let operands = [self.value_as(args[0], Float), self.value_as(args[1], Uint)];
                let is_accepted = self.out.op(Op::ReportIntersectionKHR, Bool, &operands);
                self.set(id, is_accepted, Bool);
            }
        }
        self.require_ray_stage();
    }
}
