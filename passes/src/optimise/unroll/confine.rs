//! Makes legal the accesses that unrolling has put out of bounds.
//!
//! A copy may index past the end of an array behind a condition that is only known at run time. As
//! in FXC, that access is taken never to run. But its index is now a literal, which no target
//! accepts, so the unroller has to mend it for its output to be valid.

use hlslc_vsir::{Function, InstFlags, InstId, Op, Program, Type};

use crate::optimise::ROW_BYTES;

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
        _ => crate::optimise::indices::names_missing_element(program, function, id),
    }
}
