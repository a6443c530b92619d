//! Moves writes of outputs from the merge block of an `if` into its arms.
//!
//! If a parameter of the merge block is only written to an output, each arm can write its argument
//! there instead. The instruction that computes the argument can then write the output itself, and
//! the copy after the `if` goes.

use hlslc_vsir::{BlockId, Function, InstId, JumpKind, Op, Program, Stage, Terminator, Value};
use smallvec::SmallVec;

use super::COMPONENTS;
use crate::analysis::Uses;
use crate::optimise::remove_dead_code;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "sink-outputs",
    "Moves writes of outputs into the arms that compute them.",
    run,
)
.stages(Stage::Legal, Stage::Legal);

/// For each lane of an output: the position of the parameter that it writes, if that has no other
/// use.
type SoleParams = SmallVec<[Option<usize>; COMPONENTS]>;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut moved = 0;
    for (id, function) in program.functions.iter_mut() {
        if function.blocks.len() > 1 {
            moved += sink(function, context.analyses.of(id).uses(function));
        }
    }
    context.count("outputs-moved", moved);
    Ok(moved > 0)
}

/// Returns the number of writes that moved.
fn sink(function: &mut Function, uses: &Uses) -> usize {
    // By merge block: the last blocks of the arms that reach it.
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
    // From the last block back, so that a write can go on into a nested `if`. The counts stay
    // right for that: a write replaces the jump as the one use of each argument.
    let mut moved = 0;
    for merge in function.block_ids().rev() {
        let arms = &arms[merge.index()];
        if !function[merge].params.is_empty() && !arms.is_empty() {
            moved += sink_from(function, uses, merge, arms);
        }
    }
    if moved > 0 {
        remove_dead_code(function);
    }
    moved
}

fn sink_from(function: &mut Function, uses: &Uses, merge: BlockId, arms: &[BlockId]) -> usize {
    // A write moves up, so it must pass neither an `emit` nor another write of the same output.
    let mut outputs = Vec::new();
    for &id in &function[merge].insts {
        match function[id].op {
            Op::Emit(_) => break,
            Op::Output(_) => outputs.push(id),
            _ => {}
        }
    }
    let mut moved = 0;
    for (position, &output) in outputs.iter().enumerate() {
        let mut earlier = outputs[..position].iter();
        if earlier.any(|&earlier| function[earlier].op == function[output].op) {
            continue;
        }
        let params = sole_params(function, uses, merge, output);
        if params.iter().any(Option::is_some)
            && arms.iter().all(|&arm| computes(function, arm, &params))
        {
            move_into_arms(function, output, &params, arms);
            moved += 1;
        }
    }
    let mut insts = std::mem::take(&mut function[merge].insts);
    insts.retain(|&id| {
        !matches!(function[id].op, Op::Output(_))
            || function.args(id).iter().any(|value| value.is_some())
    });
    function[merge].insts = insts;
    moved
}

fn sole_params(function: &Function, uses: &Uses, merge: BlockId, output: InstId) -> SoleParams {
    let position_of = |&value: &Value| {
        let mut params = function[merge].params.iter();
        let position = params.position(|param| param.lane(0) == value)?;
        (uses.of(value) == 1).then_some(position)
    };
    function.args(output).iter().map(position_of).collect()
}

/// Whether `arm` makes its arguments for `params` itself, or would have to copy them anyway. An arm
/// that only passes a register on needs no copy now, and would need one to write the output.
fn computes(function: &Function, arm: BlockId, params: &SoleParams) -> bool {
    let block = &function[arm];
    params.iter().flatten().all(|&param| {
        let arg = block.terminator.args()[param];
        function.op(arg).is_machine_operand()
            || block.insts.contains(&arg.inst())
            || block.params.contains(&arg.inst())
    })
}

fn move_into_arms(function: &mut Function, output: InstId, params: &SoleParams, arms: &[BlockId]) {
    for &arm in arms {
        let passed = function[arm].terminator.args();
        let args: SmallVec<[Value; COMPONENTS]> = params
            .iter()
            .map(|param| param.map_or(Value::NONE, |param| passed[param]))
            .collect();
        let write = function.add(function[output], &args);
        function[arm].insts.push(write);
    }
    for (value, param) in function.args_mut(output).iter_mut().zip(params) {
        if param.is_some() {
            *value = Value::NONE;
        }
    }
}
