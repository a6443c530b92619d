//! Spreads `precise` from the values that the source marks to everything that feeds them.

use hlslc_common::Flags;
use hlslc_vsir::{Cfg, Function, InstFlags, InstId, Op, Program};

use crate::analysis::Nesting;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "propagate-precise",
    "Marks all that feeds a precise value as precise; under /Gis, everything.",
    run,
)
.required();

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let strict = program.flags.contains(Flags::IEEE_STRICT);
    let mut changed = false;
    for (_, function) in program.functions.iter_mut() {
        let is_marked = |&id: &InstId| strict || function[id].flags.contains(InstFlags::PRECISE);
        let marked: Vec<InstId> = function.placed().filter(is_marked).collect();
        if !marked.is_empty() {
            spread(function, marked);
            changed = true;
        }
    }
    Ok(changed)
}

fn spread(function: &mut Function, mut work: Vec<InstId>) {
    let (cfg, nesting) = (Cfg::new(function), Nesting::new(function));
    let mut seen = vec![false; function.insts.len()];
    let mut variables = Vec::new();
    while let Some(id) = work.pop() {
        let Some(block) = nesting
            .block_of(id)
            .filter(|_| !std::mem::replace(&mut seen[id.index()], true))
        else {
            continue;
        };
        work.extend(
            function
                .args(id)
                .iter()
                .filter(|arg| arg.is_some())
                .map(|arg| arg.inst()),
        );
        match function[id].op {
            Op::Param => {
                let position = function[block]
                    .params
                    .iter()
                    .position(|&param| param == id)
                    .unwrap_or(0);
                work.extend(cfg.predecessors(block).filter_map(|from| {
                    Some(function[from].terminator.args().get(position)?.inst())
                }));
            }
            Op::Load { variable, .. } if !variables.contains(&variable) => {
                variables.push(variable);
                work.extend(
                    function.placed().filter(
                        |&id| matches!(function[id].op, Op::Store { variable: stored, .. } if stored == variable),
                    ),
                );
            }
            _ => function[id].flags |= InstFlags::PRECISE,
        }
    }
    function.is_simplified = false;
}
