//! Spreads `precise` from the values that the source marks to everything that feeds them: through
//! operands, block parameters and variables.

use hlslc_common::Flags;
use hlslc_vsir::{Function, InstFlags, InstId, Op, Program, VariableId};

use super::incoming_values;
use crate::analysis::{FunctionAnalyses, Preserved};
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "propagate-precise",
    "Marks all that feeds a precise value as precise; under /Gis, everything.",
    run,
)
.required()
.preserves(Preserved::all());

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let is_strict = program.flags.contains(Flags::IEEE_STRICT);
    let mut changed = false;
    for (id, function) in program.functions.iter_mut() {
        let is_root = |&id: &InstId| is_strict || function[id].flags.contains(InstFlags::PRECISE);
        let roots: Vec<InstId> = function.placed().filter(is_root).collect();
        if !roots.is_empty() {
            let marked = spread(function, context.analyses.of(id), roots);
            context.count("instructions-marked", marked);
            changed = true;
        }
    }
    Ok(changed)
}

/// Returns how many instructions are precise afterwards.
fn spread(function: &mut Function, analyses: &FunctionAnalyses, mut work: Vec<InstId>) -> usize {
    let cfg = analyses.cfg(function);
    let nesting = analyses.nesting(function);
    let mut is_visited = vec![false; function.insts.len()];
    let mut variables = Vec::new();
    let mut marked = 0;
    while let Some(id) = work.pop() {
        let Some(block) = nesting.block_of(id) else {
            continue;
        };
        if std::mem::replace(&mut is_visited[id.index()], true) {
            continue;
        }
        let operands = function.args(id).iter().filter(|arg| arg.is_some());
        work.extend(operands.map(|arg| arg.inst()));
        match function[id].op {
            Op::Param => {
                work.extend(incoming_values(function, cfg, block, id).map(|value| value.inst()));
            }
            Op::Load { variable, .. } if !variables.contains(&variable) => {
                variables.push(variable);
                work.extend(stores_to(function, variable));
            }
            _ => {
                function[id].flags |= InstFlags::PRECISE;
                marked += 1;
            }
        }
    }
    // The copies that only carried the mark can go now.
    function.is_simplified = false;
    marked
}

fn stores_to(function: &Function, wanted: VariableId) -> impl Iterator<Item = InstId> {
    function.placed().filter(move |&id| match function[id].op {
        Op::Store { variable, .. } => variable == wanted,
        _ => false,
    })
}
