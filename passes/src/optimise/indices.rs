//! The passes that judge the source's indices while the code is optimised.
//!
//! An [`IndexCheck`] stands beside the code, and `diagnose` reports it if its index is a constant
//! that is out of bounds. These passes give a check such a constant where its index is sure to be
//! bad. They report nothing themselves, because the code may yet prove dead.

use hlslc_vsir::{BlockId, Function, IndexCheck, InstId, Op, Program, Type};

use super::{function_ids, loop_heads};
use crate::analysis::{Loop, Nesting, Preserved, Range};
use crate::{Context, Outcome, Pass};

pub(super) const BY_RANGE: Pass = Pass::new(
    "settle-index-checks",
    "Drops the checks of indices that are always inside, and fails those that never are.",
    settle_by_range,
)
.implied_before("narrow")
.preserves(Preserved::all());

/// As in FXC, an index is an error if a loop surely gets to it, whether or not the loop is
/// unrolled. It is none if a condition that is only known at run time comes first.
pub(super) const IN_LOOPS: Pass = Pass::new(
    "find-bad-indices",
    "Fails the checks of indices that a loop surely takes out of bounds.",
    find_in_loops,
)
.required()
.implied_before("unroll")
.preserves(Preserved::all());

/// The values that may be computed in search of bad indices in one function.
const MOST_STEPS: usize = 1 << 18;

/// The code stays as it is, so this pass and the next report no change.
fn settle_by_range(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    for id in function_ids(program) {
        let function = &program.functions[id];
        if function.index_checks.is_empty() {
            continue;
        }
        let ranges = context.analyses.of(id).ranges(program, function);
        let with_range =
            |check: &IndexCheck| (*check, ranges.within(check.index, check.block).unsigned());
        let checks: Vec<(IndexCheck, Range)> =
            function.index_checks.iter().map(with_range).collect();

        let function = &mut program.functions[id];
        function.index_checks.clear();
        for (mut check, range) in checks {
            let length = i64::from(check.length);
            if range.high < length {
                context.count("checks-dropped", 1);
                continue;
            }
            if range.low >= length && range.low < range.high {
                check.index = function.add_constant(Type::Int, range.low as u32);
            }
            function.index_checks.push(check);
        }
    }
    Ok(false)
}

fn find_in_loops(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    for id in function_ids(program) {
        let function = &program.functions[id];
        if function.index_checks.is_empty() || !Nesting::has_loops(function) {
            continue;
        }
        let nesting = context.analyses.of(id).nesting(function);
        let mut steps_left = MOST_STEPS;
        let mut found = Vec::new();
        for head in loop_heads(function) {
            let subject = Loop {
                program,
                function,
                nesting,
                head,
            };
            let constants = |value| function.constant_bits(value);
            if let Some((check, index)) = subject.bad_index(&constants, &mut steps_left) {
                found.push((head, check, index));
            }
        }
        for (head, check, index) in found {
            fail_before_loop(&mut program.functions[id], head, check, index);
        }
    }
    Ok(false)
}

/// Puts a copy of `check` with the constant `index` in front of the loop, where it outlives
/// unrolling.
fn fail_before_loop(function: &mut Function, head: BlockId, check: IndexCheck, index: u32) {
    let before_loop = function.index_checks_in(head.index()..head.index() + 1);
    if before_loop.iter().any(|known| known.span == check.span) {
        return;
    }
    let failing = IndexCheck {
        block: head,
        index: function.add_constant(Type::Int, index),
        ..check
    };
    let checks = &mut function.index_checks;
    let position = checks.partition_point(|earlier| earlier.block <= head);
    checks.insert(position, failing);
}

/// Whether `access` has a literal index past the end of a variable or of an array of resources.
pub(super) fn names_missing_element(
    program: &Program,
    function: &Function,
    access: InstId,
) -> bool {
    match function[access].op {
        Op::Load { variable, row } | Op::Store { variable, row } | Op::Table { variable, row } => {
            function.args(access)[0].is_none() && row >= program.variables[variable].rows
        }
        Op::Resource(resource) => {
            // An unbounded array has a count of 0.
            let count = program.resources[resource].count;
            let index = function.constant(function.args(access)[0]);
            index.is_some_and(|index| count > 0 && index >= count)
        }
        _ => false,
    }
}
