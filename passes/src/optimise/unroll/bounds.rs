//! Indices that a loop's counter takes past the end of an array.
//!
//! As in FXC, that is an error if the loop surely gets there, whether or not it is unrolled. If a condition that is
//! only known at run time comes first, the access is taken never to run, and only has to be legal.

use hlslc_vsir::{
    BlockId, Function, FunctionId, IndexCheck, InstFlags, InstId, Op, Program, Terminator, Type,
    Value,
};

use crate::analysis::{Loop, Nesting};
use crate::machine::{block_ids, constant};

/// The values that may be computed in search of bad indices in one function.
const MOST_STEPS: usize = 1 << 18;

/// Puts a check that fails before each loop with such an error. `diagnose` reports it unless the loop proves dead.
pub(super) fn find_bad_indices(program: &mut Program) {
    for id in (0..program.functions.len()).map(FunctionId::new) {
        let function = &program.functions[id];
        if function.index_checks.is_empty() || !Nesting::has_loops(function) {
            continue;
        }
        let nesting = Nesting::new(function);
        let mut steps = MOST_STEPS;
        let search = |head: BlockId| {
            matches!(function[head].terminator, Terminator::Loop { .. }).then_some(())?;
            let subject = Loop {
                program,
                function,
                nesting: &nesting,
                head,
            };
            Some((
                head,
                subject.bad_index(&|value| function.constant_bits(value), &mut steps)?,
            ))
        };
        let found: Vec<_> = block_ids(function).filter_map(search).collect();
        let function = &mut program.functions[id];
        for (head, (check, index)) in found {
            let position = function
                .index_checks
                .partition_point(|earlier| earlier.block <= head);
            if !function
                .index_checks_in(head.index()..head.index() + 1)
                .iter()
                .any(|known| known.span == check.span)
            {
                let index = constant(function, Type::Int, index);
                function.index_checks.insert(
                    position,
                    IndexCheck {
                        block: head,
                        index,
                        ..check
                    },
                );
            }
        }
    }
}

/// Makes the accesses that unrolling has left out of bounds legal: a read takes the first element, as in FXC, and a
/// store goes.
pub(super) fn confine_accesses(program: &Program, function: &mut Function) {
    let is_stray = |op: Op, args: &[Value], index: Option<u32>| match op {
        Op::Load { variable, row } | Op::Store { variable, row } | Op::Table { variable, row } => {
            args[0].is_none() && row >= program.variables[variable].rows
        }
        Op::Resource(resource) => {
            index.is_some_and(|index| (1..=index).contains(&program.resources[resource].count))
        }
        Op::Uniform { resource, row } => {
            let size = program.resources[resource].size;
            args[0].is_none() && size > 0 && row >= size.div_ceil(16)
        }
        _ => false,
    };
    let strays: Vec<InstId> = (0..function.insts.len())
        .map(InstId::new)
        .filter(|&id| {
            let args = function.args(id);
            is_stray(
                function[id].op,
                args,
                args.first().and_then(|&index| function.constant(index)),
            )
        })
        .collect();
    for &id in &strays {
        match &mut function[id].op {
            Op::Load { row, .. } | Op::Table { row, .. } => *row = 0,
            Op::Resource(_) => function.args_mut(id)[0] = constant(function, Type::Int, 0),
            // Which array a row of uniforms belongs to is no longer known.
            Op::Uniform { .. } => {
                function.rewrite(id, Op::Undef, &[]);
                function[id].flags = InstFlags::UNREAD;
            }
            _ => {}
        }
        function.is_simplified = false;
    }
    for block in block_ids(function).filter(|_| !strays.is_empty()) {
        let mut insts = std::mem::take(&mut function[block].insts);
        insts.retain(|&id| {
            !matches!(function[id].op, Op::Store { .. }) || strays.binary_search(&id).is_err()
        });
        function[block].insts = insts;
    }
}
