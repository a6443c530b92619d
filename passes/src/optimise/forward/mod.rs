//! Within each block, gives loads of arrays the values that were just stored, and drops stores that are overwritten.
//! Also drops the stores to buffers that change nothing.

mod overwritten;
mod words;
mod write_backs;

use hlslc_common::OptimisationLevel;
use hlslc_vsir::{BlockId, Function, InstId, Op, Program, Value, VariableId};
use rustc_hash::FxHashMap;

use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "forward-stores",
    "Reads what an array was just given without loading it, and drops overwritten stores.",
    run,
)
.keeps_cfg();

/// The last write of one lane at a fixed row.
#[derive(Clone, Copy)]
struct Written {
    store: InstId,
    value: Value,
    /// The variable's [`Accesses`] at that time.
    then: Accesses,
}

/// How many loads and stores with a computed index a variable has had.
#[derive(Clone, Copy, Default)]
struct Accesses {
    loads: u32,
    stores: u32,
}

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let count = program.variables.len();
    let flags = program.flags;
    let mut changed = false;
    for (_, function) in program.functions.iter_mut() {
        changed |= count > 0 && forward(function, count);
        changed |= write_backs::remove(function, flags);
        changed |=
            flags.level() != OptimisationLevel::Disabled && overwritten::remove(function, flags);
    }
    Ok(changed)
}

fn forward(function: &mut Function, variables: usize) -> bool {
    let mut written: FxHashMap<(VariableId, u32, usize), (BlockId, Written)> = FxHashMap::default();
    let mut accesses = vec![Accesses::default(); variables];
    let (mut loaded, mut changed) = (FxHashMap::<Value, Value>::default(), false);
    for block in (0..function.blocks.len()).map(BlockId::new) {
        for position in 0..function[block].insts.len() {
            let id = function[block].insts[position];
            if !loaded.is_empty() {
                replace(function.args_mut(id), &loaded);
            }
            let (Op::Load { variable, row } | Op::Store { variable, row }) = function[id].op else {
                continue;
            };
            let (now, is_load) = (
                &mut accesses[variable.index()],
                function.args(id).len() == 1,
            );
            if function.args(id)[0].is_some() {
                *(if is_load {
                    &mut now.loads
                } else {
                    &mut now.stores
                }) += 1;
                continue;
            }
            for lane in 0..if is_load { function[id].lanes() } else { 4 } {
                let last = written
                    .get(&(variable, row, lane))
                    .filter(|last| last.0 == block)
                    .map(|last| last.1);
                if is_load {
                    let is_fresh = |last: &Written| {
                        last.then.stores == now.stores && function.ty(last.value) == function[id].ty
                    };
                    match last.filter(is_fresh) {
                        Some(last) => drop(loaded.insert(id.lane(lane), last.value)),
                        None => drop(written.remove(&(variable, row, lane))),
                    }
                } else if let Some(&value) = function
                    .args(id)
                    .get(1 + lane)
                    .filter(|value| value.is_some())
                {
                    if let Some(last) = last.filter(|last| last.then.loads == now.loads) {
                        function.args_mut(last.store)[1 + lane] = Value::NONE;
                        changed = true;
                    }
                    written.insert(
                        (variable, row, lane),
                        (
                            block,
                            Written {
                                store: id,
                                value,
                                then: *now,
                            },
                        ),
                    );
                }
            }
        }
        replace(function[block].terminator.args_mut(), &loaded);
        if changed {
            let mut insts = std::mem::take(&mut function[block].insts);
            let is_empty = |id: InstId| {
                matches!(function[id].op, Op::Store { .. })
                    && function.args(id)[1..].iter().all(|value| value.is_none())
            };
            insts.retain(|&id| !is_empty(id));
            function[block].insts = insts;
        }
    }
    if !loaded.is_empty() {
        function.is_simplified = false;
        changed |= super::remove_dead_code(function);
    }
    changed
}

fn replace(values: &mut [Value], loaded: &FxHashMap<Value, Value>) {
    values
        .iter_mut()
        .for_each(|value| *value = loaded.get(value).copied().unwrap_or(*value));
}
