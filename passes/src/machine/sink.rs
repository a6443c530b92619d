//! Writes outputs in the arms of an `if`, where that is all that its results are for. Each arm's last instructions can
//! then write the output themselves, and the copy after the `if` goes.

use hlslc_vsir::{BlockId, Function, JumpKind, Op, Program, Stage, Terminator, Value};
use smallvec::SmallVec;

use super::block_ids;
use crate::analysis::Uses;
use crate::optimise::remove_dead_code;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "sink-outputs",
    "Moves writes of outputs into the arms that compute them.",
    run,
)
.stages(Stage::Legal, Stage::Legal);

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let branching = program
        .functions
        .iter_mut()
        .map(|(_, function)| function)
        .filter(|function| function.blocks.len() > 1);
    Ok(branching.fold(false, |changed, function| sink(function) | changed))
}

fn sink(function: &mut Function) -> bool {
    let mut arms = vec![SmallVec::<[BlockId; 2]>::new(); function.blocks.len()];
    for (id, block) in function.blocks.iter() {
        if let Terminator::Jump {
            kind: JumpKind::Merge,
            target,
            ..
        } = block.terminator
        {
            arms[target.index()].push(id);
        }
    }
    let (uses, mut changed) = (Uses::new(function), false);
    for block in block_ids(function).rev() {
        if !function[block].params.is_empty() && !arms[block.index()].is_empty() {
            changed |= sink_into(function, &uses, block, &arms[block.index()]);
        }
    }
    if changed {
        remove_dead_code(function);
    }
    changed
}

fn sink_into(function: &mut Function, uses: &Uses, block: BlockId, arms: &[BlockId]) -> bool {
    let before_emit = function[block]
        .insts
        .iter()
        .take_while(|&&id| !matches!(function[id].op, Op::Emit(_)));
    let outputs: Vec<_> = before_emit
        .copied()
        .filter(|&id| matches!(function[id].op, Op::Output(_)))
        .collect();
    let mut changed = false;
    for (position, &output) in outputs.iter().enumerate() {
        let sole_param = |value: &Value| {
            function[block]
                .params
                .iter()
                .position(|param| param.lane(0) == *value)
                .filter(|_| uses.of(*value) == 1)
        };
        let params: SmallVec<[Option<usize>; 4]> =
            function.args(output).iter().map(sole_param).collect();
        let is_rewritten = outputs[..position]
            .iter()
            .any(|&earlier| function[earlier].op == function[output].op);
        // An arm that only passes a register on would need a copy, where now it needs none.
        let computes = |arm: &BlockId| {
            let mut args = params
                .iter()
                .flatten()
                .map(|&param| function[*arm].terminator.args()[param]);
            args.all(|arg| {
                function.op(arg).is_machine_operand()
                    || function[*arm].insts.contains(&arg.inst())
                    || function[*arm].params.contains(&arg.inst())
            })
        };
        if is_rewritten || params.iter().all(Option::is_none) || !arms.iter().all(computes) {
            continue;
        }
        for &arm in arms {
            let args: SmallVec<[Value; 4]> = params
                .iter()
                .map(|param| {
                    param.map_or(Value::NONE, |param| function[arm].terminator.args()[param])
                })
                .collect();
            let copy = function.add(function[output], &args);
            function[arm].insts.push(copy);
        }
        for (value, _) in function
            .args_mut(output)
            .iter_mut()
            .zip(params)
            .filter(|(_, param)| param.is_some())
        {
            *value = Value::NONE;
        }
        changed = true;
    }
    let mut insts = std::mem::take(&mut function[block].insts);
    insts.retain(|&id| {
        !matches!(function[id].op, Op::Output(_))
            || function.args(id).iter().any(|value| value.is_some())
    });
    function[block].insts = insts;
    changed
}
