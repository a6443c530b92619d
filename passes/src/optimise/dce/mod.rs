//! Aggressive dead code elimination, by mark and sweep.
//!
//! Everything is taken for dead until a write or a return needs it. So values that only feed each
//! other round a loop go, and so do constructs that compute nothing. Control dependence needs no
//! analysis here: code depends on the constructs around it.

mod mark;

use hlslc_common::reflection::RegisterClass;
use hlslc_vsir::{Effect, Function, InstId, Op, Program, ResourceId, Terminator, Value};

use self::mark::{Marks, mark};
use super::function_ids;
use super::rebuild::{Folding, Plan, Rewrite, Site, rebuild};
use crate::analysis::{FunctionAnalyses, Preserved};
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "dce",
    "Removes instructions, lanes, parameters, stores and control flow that no result needs.",
    run,
)
.partly_required()
.preserves(Preserved::CFG);

/// What may be removed besides instructions without effects, and parameters.
#[derive(Clone, Copy)]
pub(super) struct Removable<'a> {
    /// The stores to the lanes of a variable that nothing reads.
    pub stores: bool,
    /// The stores and atomics on these resources, if nothing reads them.
    pub shared_memory: &'a [ResourceId],
    pub constructs: bool,
}

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    // Dead code may be illegal, and holds registers, so most of this pass is required. With calls
    // left, another function may read what this one stores.
    let stores = !context.only_required() && program.functions.len() == program.roots().count();
    let shared = shared_memory(program);
    let removable = Removable {
        stores,
        shared_memory: if stores { &shared } else { &[] },
        constructs: true,
    };
    let mut changed = false;
    for id in function_ids(program) {
        let function = &mut program.functions[id];
        let swept = sweep(function, context.analyses.of(id), removable);
        if swept.constructs > 0 {
            context.analyses.invalidate(id, Preserved::empty());
        }
        context.count("constructs-removed", swept.constructs);
        context.count("instructions-removed", swept.insts);
        context.count("lanes-removed", swept.lanes);
        changed |= swept.constructs + swept.insts + swept.lanes > 0;
    }
    Ok(changed)
}

/// The `groupshared` variables.
pub(super) fn shared_memory(program: &Program) -> Vec<ResourceId> {
    let resources = program.resources.iter();
    let shared = resources.filter(|(_, resource)| resource.class == RegisterClass::Shared);
    shared.map(|(id, _)| id).collect()
}

/// Removes the unused instructions and parameters of a function with no calls, in any stage before
/// allocation, and leaves its control flow as it is. Returns whether there were any.
pub fn remove_dead_code(function: &mut Function) -> bool {
    let removable = Removable {
        stores: true,
        shared_memory: &[],
        constructs: false,
    };
    let swept = sweep(function, &FunctionAnalyses::default(), removable);
    swept.insts + swept.lanes > 0
}

/// How much one sweep has removed.
#[derive(Clone, Copy, Default)]
pub(super) struct Swept {
    /// Parameters included.
    insts: usize,
    /// Of stores that stay.
    lanes: usize,
    constructs: usize,
}

pub(super) fn sweep(
    function: &mut Function,
    analyses: &FunctionAnalyses,
    removable: Removable<'_>,
) -> Swept {
    let mut swept = Swept::default();
    if function.blocks.len() == 1
        && removable.shared_memory.is_empty()
        && let Some(insts) = sweep_straight_code(function)
    {
        return Swept { insts, ..swept };
    }
    let marks = mark(function, analyses, removable);
    // Removing code gives the builder nothing new to fold.
    let was_simplified = function.is_simplified;
    drop_dead_arguments(function, &marks);
    for (_, block) in function.blocks.iter_mut() {
        let before = block.insts.len() + block.params.len();
        block.insts.retain(|&id| marks.is_live(id));
        block.params.retain(|&id| marks.is_live(id));
        swept.insts += before - block.insts.len() - block.params.len();
    }
    if removable.stores && !marks.read_lanes.is_empty() {
        swept.lanes = drop_unread_lanes(function, &marks);
    }
    function.is_simplified = was_simplified;

    let heads = function.blocks.iter();
    swept.constructs = heads
        .filter(|&(id, block)| block.terminator.merge().is_some() && !marks.constructs[id.index()])
        .count();
    if swept.constructs > 0 {
        remove_constructs(function, &marks);
    }
    swept
}

/// Does a function of one block in one backward walk, and returns how many instructions went. It
/// gives up, with nothing changed, at a store to a variable.
fn sweep_straight_code(function: &mut Function) -> Option<usize> {
    let mut is_live = vec![false; function.insts.len()];
    let need = |is_live: &mut [bool], values: &[Value]| {
        for value in values {
            // An absent operand lies past the end.
            if let Some(flag) = is_live.get_mut(value.inst().index()) {
                *flag = true;
            }
        }
    };
    let block = &function[Function::ENTRY];
    need(&mut is_live, block.terminator.args());
    let mut dead = 0;
    for &id in block.insts.iter().rev() {
        match function[id].op {
            _ if is_live[id.index()] => {}
            Op::Store { .. } => return None,
            op if op.effect() == Effect::Writes => is_live[id.index()] = true,
            _ => {
                dead += 1;
                continue;
            }
        }
        need(&mut is_live, function.args(id));
    }
    if dead > 0 {
        let block = &mut function[Function::ENTRY];
        block.insts.retain(|id| is_live[id.index()]);
    }
    Some(dead)
}

/// Takes from each jump the arguments of dead parameters.
fn drop_dead_arguments(function: &mut Function, marks: &Marks) {
    for block in function.block_ids() {
        let Some(target) = function[block].terminator.receiver() else {
            continue;
        };
        if function[target].params.iter().all(|&id| marks.is_live(id)) {
            continue;
        }
        let mut params = function[target].params.clone().into_iter();
        if let Some(args) = function[block].terminator.passed_values_mut() {
            args.retain(|_| params.next().is_some_and(|id| marks.is_live(id)));
        }
    }
}

/// Takes from each store the lanes that no load reads, and returns their number.
fn drop_unread_lanes(function: &mut Function, marks: &Marks) -> usize {
    let is_store = |&id: &InstId| matches!(function[id].op, Op::Store { .. });
    let stores: Vec<InstId> = function.placed().filter(is_store).collect();
    let mut dropped = 0;
    for id in stores {
        let Op::Store { variable, .. } = function[id].op else {
            continue;
        };
        let read = marks.read_lanes.get(&variable).copied().unwrap_or(0);
        for (lane, value) in function.args_mut(id)[1..].iter_mut().enumerate() {
            if read >> lane & 1 == 0 && value.is_some() {
                *value = Value::NONE;
                dropped += 1;
            }
        }
    }
    dropped
}

fn remove_constructs(function: &mut Function, marks: &Marks) {
    // Their conditions have been removed, so the copy must not look for them.
    for (id, block) in function.blocks.iter_mut() {
        if !marks.constructs[id.index()]
            && let Terminator::If { .. } | Terminator::Switch { .. } = block.terminator
        {
            block.terminator.args_mut()[0] = Value::NONE;
        }
    }
    // Relaxed rules are only safe once `precise` has spread, which a simplified function shows.
    let folding = if function.is_simplified {
        Folding::Relaxed
    } else {
        Folding::Exact
    };
    *function = rebuild(function, folding, &mut Remover(marks));
    remove_dead_code(function);
}

struct Remover<'a>(&'a Marks);

impl<'a> Rewrite<'a> for Remover<'_> {
    fn plan(&mut self, site: &Site<'_>) -> Plan<'a> {
        if self.0.constructs[site.head.index()] {
            Plan::Copy
        } else {
            Plan::Remove
        }
    }
}
