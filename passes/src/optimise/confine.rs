//! Makes legal the accesses whose index has become a literal that is out of bounds.
//!
//! No target accepts one. An unrolled copy of a loop may have such an access behind a condition
//! that is only known at run time, and as in FXC it is taken never to run. At shader model 6 any
//! such access is undefined and no error, so the pass mends those that are left at the end.

use hlslc_vsir::{Function, InstFlags, InstId, Op, Program, Type};

use super::indices::names_missing_element;
use super::{ROW_BYTES, replace_functions};
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "confine-accesses",
    "Moves inside its variable each access whose literal index is outside.",
    run,
)
.required();

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    Ok(replace_functions(program, |program, function| {
        let is_outside = |id| names_missing_element(program, function, id);
        function.placed().any(is_outside).then(|| {
            let mut confined = function.clone();
            confine_accesses(program, &mut confined);
            confined
        })
    }))
}

/// A read out of bounds takes the first element, as in FXC, and a store goes.
pub(super) fn confine_accesses(program: &Program, function: &mut Function) {
    let mut stray_stores = Vec::new();
    for id in (0..function.insts.len()).map(InstId::new) {
        if !is_out_of_bounds(program, function, id) {
            continue;
        }
        match &mut function[id].op {
            Op::Load { row, .. } | Op::Table { row, .. } => *row = 0,
            Op::Resource(_) => function.args_mut(id)[0] = function.add_constant(Type::Int, 0u32),
            // Which array a row of uniforms belongs to is no longer known.
            Op::Uniform { .. } => {
                function.rewrite(id, Op::Undef, &[]);
                function[id].flags = InstFlags::UNREAD;
            }
            _ => stray_stores.push(id),
        }
        function.is_simplified = false;
    }
    if !stray_stores.is_empty() {
        for (_, block) in function.blocks.iter_mut() {
            block
                .insts
                .retain(|id| stray_stores.binary_search(id).is_err());
        }
    }
}

fn is_out_of_bounds(program: &Program, function: &Function, id: InstId) -> bool {
    match function[id].op {
        Op::Uniform { resource, row } => {
            let size = program.resources[resource].size;
            function.args(id)[0].is_none() && size > 0 && row >= size.div_ceil(ROW_BYTES)
        }
        _ => names_missing_element(program, function, id),
    }
}
