//! Dead code and dead lanes. Everything is taken for dead until a write or a return needs it, so values that only feed
//! each other round a loop go, and so do constructs that compute nothing.

mod mark;

use hlslc_common::reflection::{RegisterClass, Resource};
use hlslc_vsir::{
    BlockId, Effect, Function, InstId, Op, Program, ResourceId, Stage, Terminator, Value,
    VariableId,
};
use rustc_hash::FxHashMap;

use self::mark::{Marks, mark};
use super::rebuild::{Plan, Rewrite, Site, rebuild};
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "dce",
    "Removes instructions, lanes, parameters, stores and control flow that no result needs.",
    run,
)
.required();

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    // With calls left, another function may read what this one stores.
    let keeps_stores = program.functions.len() > program.roots().count();
    let restructures = program.stage == Stage::Generic;
    let is_shared = |(id, resource): (ResourceId, &Resource)| {
        (resource.class == RegisterClass::Shared && !keeps_stores).then_some(id)
    };
    let shared: Vec<ResourceId> = program.resources.iter().filter_map(is_shared).collect();
    Ok(program
        .functions
        .iter_mut()
        .fold(false, |changed, (_, function)| {
            sweep(function, &shared, keeps_stores, restructures) | changed
        }))
}

/// Removes the unused instructions and parameters of a function with no calls, in any stage before allocation, and
/// leaves its control flow as it is. Returns whether there were any.
pub fn remove_dead_code(function: &mut Function) -> bool {
    sweep(function, &[], false, false)
}

fn sweep(
    function: &mut Function,
    shared: &[ResourceId],
    keeps_stores: bool,
    restructures: bool,
) -> bool {
    if function.blocks.len() == 1
        && shared.is_empty()
        && let Some(changed) = sweep_straight_code(function)
    {
        return changed;
    }
    let Marks {
        insts: live,
        constructs,
        read_lanes,
    } = mark(function, shared, keeps_stores, restructures);

    let (settled, mut changed) = (function.is_simplified, false);
    for id in (0..function.blocks.len()).map(BlockId::new) {
        let has_dead_params = |&target: &BlockId| {
            function[target]
                .params
                .iter()
                .any(|param| !live[param.index()])
        };
        if let Some(target) = function[id].terminator.receiver().filter(has_dead_params) {
            let mut is_live = function[target]
                .params
                .iter()
                .map(|param| live[param.index()])
                .collect::<Vec<_>>()
                .into_iter();
            if let Terminator::Jump { args, .. } | Terminator::Loop { args, .. } =
                &mut function[id].terminator
            {
                args.retain(|_| is_live.next() == Some(true));
            }
        }
    }
    for (_, block) in function.blocks.iter_mut() {
        let before = block.insts.len() + block.params.len();
        block.insts.retain(|id| live[id.index()]);
        block.params.retain(|id| live[id.index()]);
        changed |= block.insts.len() + block.params.len() < before;
    }
    if !keeps_stores && !read_lanes.is_empty() {
        drop_unread_lanes(function, &read_lanes);
    }
    function.is_simplified = settled;
    if function
        .blocks
        .iter()
        .any(|(id, block)| block.terminator.merge().is_some() && !constructs[id.index()])
    {
        *function = rebuild_without(function, &constructs);
        changed = true;
    }
    changed
}

/// Does one block in one walk. Gives up, with nothing changed, at a store to a variable.
fn sweep_straight_code(function: &mut Function) -> Option<bool> {
    let (mut live, mut changed) = (vec![false; function.insts.len()], false);
    let need = |live: &mut [bool], values: &[Value]| {
        for value in values {
            if let Some(flag) = live.get_mut(value.inst().index()) {
                *flag = true;
            }
        }
    };
    need(&mut live, function[Function::ENTRY].terminator.args());
    for &id in function[Function::ENTRY].insts.iter().rev() {
        match function[id].op {
            _ if live[id.index()] => {}
            Op::Store { .. } => return None,
            op if op.effect() == Effect::Writes => live[id.index()] = true,
            _ => {
                changed = true;
                continue;
            }
        }
        need(&mut live, function.args(id));
    }
    if changed {
        function[Function::ENTRY]
            .insts
            .retain(|id| live[id.index()]);
    }
    Some(changed)
}

fn drop_unread_lanes(function: &mut Function, read_lanes: &FxHashMap<VariableId, u8>) {
    let stores: Vec<InstId> = function
        .placed()
        .filter(|&id| matches!(function[id].op, Op::Store { .. }))
        .collect();
    for id in stores {
        let Op::Store { variable, .. } = function[id].op else {
            continue;
        };
        let read = read_lanes.get(&variable).copied().unwrap_or(0);
        for (_, value) in function.args_mut(id)[1..]
            .iter_mut()
            .enumerate()
            .filter(|(lane, _)| read >> lane & 1 == 0)
        {
            *value = Value::NONE;
        }
    }
}

fn rebuild_without(function: &mut Function, is_live: &[bool]) -> Function {
    struct Remover<'a>(&'a [bool]);
    impl<'a> Rewrite<'a> for Remover<'_> {
        fn plan(&mut self, site: &Site<'_>) -> Plan<'a> {
            if self.0[site.head.index()] {
                Plan::Copy
            } else {
                Plan::Remove
            }
        }
    }
    for (id, block) in function.blocks.iter_mut() {
        if let (
            false,
            Terminator::If {
                condition: value, ..
            }
            | Terminator::Switch {
                selector: value, ..
            },
        ) = (is_live[id.index()], &mut block.terminator)
        {
            *value = Value::NONE;
        }
    }
    let mut smaller = rebuild(function, function.is_simplified, &mut Remover(is_live));
    remove_dead_code(&mut smaller);
    smaller
}
