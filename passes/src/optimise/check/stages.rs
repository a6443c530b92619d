//! Which stages have which operations of ray tracing and of meshes.

use hlslc_common::library::RayStage::{self, *};
use hlslc_common::{Diag, Diagnostics, ShaderKind};
use hlslc_vsir::{Inst, Invocation, Op, Program, RayOp, RayValue};

const ALL: &[RayStage] = &[
    RayGeneration,
    Intersection,
    AnyHit,
    ClosestHit,
    Miss,
    Callable,
];
const WITH_RAY: &[RayStage] = &[Intersection, AnyHit, ClosestHit, Miss];
const WITH_OBJECT: &[RayStage] = &[Intersection, AnyHit, ClosestHit];

/// The stages that have `op`, if only some stages of ray tracing have it, and its name in a message.
fn stages_of(op: Op) -> Option<(&'static [RayStage], &'static str)> {
    use RayValue::*;
    Some(match op {
        Op::RayValue(LaunchIndex | LaunchSize) => {
            (ALL, "the index and the size of a dispatch of rays")
        }
        Op::RayValue(Flags | WorldOrigin | WorldDirection | Start | Distance) => {
            (WITH_RAY, "a ray")
        }
        Op::RayValue(HitKind) => (&[AnyHit, ClosestHit], "HitKind"),
        Op::RayValue(_) => (WITH_OBJECT, "an object that a ray has come to"),
        Op::Ray(RayOp::IgnoreHit) => (&[AnyHit], "IgnoreHit"),
        Op::Ray(RayOp::AcceptHit) => (&[AnyHit], "AcceptHitAndEndSearch"),
        Op::Invoke(Invocation::TraceRay, _) => (&[RayGeneration, ClosestHit, Miss], "TraceRay"),
        Op::Invoke(Invocation::CallShader, _) => {
            (&[RayGeneration, ClosestHit, Miss, Callable], "CallShader")
        }
        Op::Invoke(Invocation::ReportHit, _) => (&[Intersection], "ReportHit"),
        _ => return Option::None,
    })
}

/// Reports `inst` if the program's stage does not have it. An exported function may be called from
/// any stage of ray tracing.
pub(super) fn check(program: &Program, inst: &Inst, diagnostics: &mut Diagnostics) {
    let kind = program.profile.kind;
    let stage = program.attributes.ray_stage;
    let lacking = match (inst.op, stages_of(inst.op)) {
        (Op::Invoke(Invocation::DispatchMesh, _), _) if kind != ShaderKind::Amplification => {
            "DispatchMesh"
        }
        (_, Some((stages, name)))
            if kind != ShaderKind::Library || !(stage == None || stages.contains(&stage)) =>
        {
            name
        }
        _ => return,
    };
    let message = match stage {
        None => format!("{} does not have {lacking}", program.profile),
        _ => format!(
            "the stage '{}' does not have {lacking}",
            <&str>::from(stage)
        ),
    };
    diagnostics.error(inst.span, Diag::OperationNotInProfile, message);
}
