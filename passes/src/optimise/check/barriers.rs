//! Every thread of a group must reach a barrier that waits for them all. As in FXC, one that breaks
//! this rule is dropped if it only orders shared memory and the shader uses none. Any other is an
//! error.

use hlslc_common::{Diag, ShaderKind};
use hlslc_vsir::{Barrier, BlockId, Function, InstId, Op, Program, Terminator};

use super::races::find_racing_loads;
use crate::analysis::{Among, Arrays, FunctionAnalyses, Preserved, Uniformity};
use crate::optimise::{function_ids, is_shared_memory};
use crate::target::Target;
use crate::{Context, Outcome, Pass};

pub(in crate::optimise) const DROP: Pass = Pass::new(
    "drop-idle-barriers",
    "Drops a barrier for shared memory that not all threads reach, if there is no such memory.",
    drop_idle,
)
.required()
.implied_before("diagnose")
.preserves(Preserved::CFG);

pub(in crate::optimise) const CHECK: Pass = Pass::new(
    "check-barriers",
    "Reports a barrier that not all threads of a group may reach.",
    check,
)
.required()
.implied_before("diagnose");

fn drop_idle(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut dropped = 0;
    for id in function_ids(program) {
        let function = &program.functions[id];
        let mut idle = find_divergent(program, function, context.analyses.of(id));
        let for_shared_memory = Op::Barrier(Barrier::THREADS | Barrier::SHARED_MEMORY);
        idle.retain(|barrier| function[barrier.inst].op == for_shared_memory);
        let is_shared = |value| is_shared_memory(program, function, value);
        if idle.is_empty() || function.uses().any(is_shared) {
            continue;
        }
        for barrier in &idle {
            let block = &mut program.functions[id][barrier.block];
            block.insts.retain(|&inst| inst != barrier.inst);
        }
        dropped += idle.len();
    }
    context.count("barriers-dropped", dropped);
    Ok(dropped > 0)
}

fn check(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    if !Target::of(program.profile).restricts_divergence {
        return Ok(false);
    }
    for (id, function) in program.functions.iter() {
        for barrier in find_divergent(program, function, context.analyses.of(id)) {
            let message = "a barrier must not be under a condition that varies between threads, \
                is read from a UAV, or is read from shared memory while that may be written";
            let span = function[barrier.inst].span;
            context.diagnostics.error(span, barrier.fault, message);
        }
    }
    context.diagnostics.check()?;
    Ok(false)
}

/// A barrier that waits for the group, and that only some of its threads may reach.
struct Divergent {
    block: BlockId,
    inst: InstId,
    fault: Diag,
}

fn find_divergent(
    program: &Program,
    function: &Function,
    analyses: &FunctionAnalyses,
) -> Vec<Divergent> {
    let waits = |id: InstId| match function[id].op {
        Op::Barrier(kind) => kind.contains(Barrier::THREADS),
        _ => false,
    };
    let mut found = Vec::new();
    if program.profile.kind != ShaderKind::Compute
        || function.blocks.len() == 1
        || !function.placed().any(waits)
    {
        return found;
    }
    let nesting = analyses.nesting(function);
    let mut uniformity = analyses.uniformity(program, function, Among::ThreadGroup);
    // That takes all threads to read the same from one address of shared memory, which a race undoes.
    let racing = find_racing_loads(program, function, analyses);
    let with_races;
    if !racing.is_empty() {
        let varies =
            |id: InstId| uniformity.varies(id.lane(0)) || racing.binary_search(&id).is_ok();
        with_races = Uniformity::spread(program, function, analyses, &varies, Arrays::Follow);
        uniformity = &with_races;
    }
    let mut some_have_returned = false;
    for (id, block) in function.blocks.iter() {
        let fault = if some_have_returned {
            Diag::BarrierAfterDivergence
        } else if nesting.ancestors(id).any(|head| uniformity.diverges(head)) {
            Diag::BarrierInVaryingFlow
        } else {
            continue;
        };
        for &inst in block.insts.iter().filter(|&&inst| waits(inst)) {
            found.push(Divergent {
                block: id,
                inst,
                fault,
            });
        }
        some_have_returned |= matches!(block.terminator, Terminator::Return(_));
    }
    found
}
