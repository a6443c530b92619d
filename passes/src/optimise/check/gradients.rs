//! Refuses a derivative of what was read from a UAV.
//!
//! The helper pixels that fill a quad do not access UAVs, so such a value is undefined in them, and
//! with it the derivative in their real neighbours. As in FXC, the value is followed through
//! arithmetic and control flow, but not into an array.

use hlslc_common::reflection::RegisterClass;
use hlslc_common::{Diag, ShaderKind};
use hlslc_vsir::{Function, Hint, InstId, Op, Program, Terminator, Traits, Value};

use crate::analysis::{Arrays, FunctionAnalyses, Uniformity};
use crate::target::Target;
use crate::{Context, Outcome, Pass};

pub(in crate::optimise) const PASS: Pass = Pass::new(
    "check-gradients",
    "Reports a derivative, or a sample that takes one, of what was read from a UAV.",
    run,
)
.required()
.implied_before("diagnose");

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut resources = program.resources.iter();
    let has_uavs = resources.any(|(_, resource)| resource.class == RegisterClass::Unordered);
    let is_checked = Target::of(program.profile).restricts_divergence;
    if program.profile.kind != ShaderKind::Pixel || !has_uavs || !is_checked {
        return Ok(false);
    }
    for (id, function) in program.functions.iter() {
        if let Some(inst) = find_fault(program, function, context.analyses.of(id)) {
            let message = "a derivative, or a sample that takes one, must not depend on what is \
                read from a UAV, which helper pixels lack";
            let diagnostics = &mut context.diagnostics;
            return Err(diagnostics.error(function[inst].span, Diag::GradientOfUavValue, message));
        }
    }
    Ok(false)
}

fn find_fault(
    program: &Program,
    function: &Function,
    analyses: &FunctionAnalyses,
) -> Option<InstId> {
    let derives = |id: InstId| match function[id].op {
        Op::Derivative(_) => true,
        Op::Texture(op) => op.needs_derivatives(),
        _ => false,
    };
    let reads_uav = |id: InstId| {
        let op = function[id].op;
        op.has(Traits::READS_RESOURCE) || matches!(op, Op::IncrementCounter | Op::DecrementCounter)
    };
    if !function.placed().any(derives) || !function.placed().any(reads_uav) {
        return None;
    }
    let tainted = Uniformity::spread(program, function, analyses, &reads_uav, Arrays::Stop);
    let nesting = analyses.nesting(function);
    // A helper pixel may take the other arm, and then lacks what this one computes. FXC flattens an
    // `if` that would cause this, unless it is marked `[branch]`.
    let is_under_tainted_branch = |value: Value| {
        let block = nesting.block_of(value.inst());
        let mut around = block.into_iter().flat_map(|block| nesting.ancestors(block));
        around.any(|head| match function[head].terminator {
            Terminator::If { hint, .. } => hint == Hint::Keep && tainted.diverges(head),
            _ => false,
        })
    };
    let is_missing = |&value: &Value| {
        value.is_some() && (tainted.varies(value) || is_under_tainted_branch(value))
    };
    let mut insts = function.placed();
    insts.find(|&id| derives(id) && function.args(id).iter().any(is_missing))
}
