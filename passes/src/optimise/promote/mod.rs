//! Takes variables out of memory wherever that is possible: scalar replacement of aggregates, and
//! what LLVM calls `mem2reg`. The builder places the block parameters.
//!
//! - With only constant indices, a variable becomes SSA values.
//! - One that only ever holds one constant in each lane becomes a table.
//! - One that only ever holds a copy of an array of uniforms, vertices or resources is read from
//!   those.
//! - On a target with no indexable memory the rest become SSA values too, with a select for each
//!   row. That is a pass of its own, which waits until unrolling has done what it can.

mod accesses;
mod origins;
mod storage;
mod usage;

use hlslc_vsir::{Function, FunctionId, Op, Program, Value, VariableId};

use self::accesses::replace_accesses;
use self::storage::{Scope, Storage, choose_storage};
use self::usage::{Usage, find_usages};
use super::function_ids;
use super::inline::has_calls;
use super::rebuild::Folding;
use crate::target::Target;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "promote-variables",
    "Turns arrays and static variables into SSA values or constant tables.",
    promote,
)
.partly_required();

pub(super) const BY_SELECT: Pass = Pass::new(
    "index-by-select",
    "Replaces computed indices into arrays by selects where a target cannot index them.",
    index_by_select,
)
.required();

fn promote(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    // Without indexable memory nothing may stay in it, so there is no optional work.
    let scope = if context.only_required() && Target::of(program.profile).indexable_temps {
        Scope::Required
    } else {
        Scope::Profitable
    };
    Ok(run(program, context, scope))
}

fn index_by_select(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let is_needed = !Target::of(program.profile).indexable_temps;
    Ok(is_needed && run(program, context, Scope::All))
}

fn run(program: &mut Program, context: &Context<'_>, scope: Scope) -> bool {
    // A callee may read or write any variable.
    if program.variables.len() == 0 || has_calls(program) {
        return false;
    }
    let mut changed = false;
    for id in function_ids(program) {
        let usages = find_usages(program, &program.functions[id]);
        changed |= drop_hidden_initial_values(program, &usages);

        let mut storages = Vec::with_capacity(usages.len());
        for (variable, usage) in (0..).map(VariableId::new).zip(&usages) {
            storages.push(choose_storage(program, id, variable, usage, scope));
        }
        let promoted = storages.iter().filter(|it| !it.is_memory()).count();
        if promoted == 0 && !reads_fixed_table_row(program, &program.functions[id]) {
            continue;
        }
        for (storage, usage) in storages.iter_mut().zip(&usages) {
            if let Storage::Table(table) = storage
                && !usage.contents.is_empty()
            {
                *table = fill_table(program, id, *table, usage);
            }
        }
        let folding = Folding::of(context);
        program.functions[id] =
            replace_accesses(program, &program.functions[id], &storages, folding);
        context.count("variables-promoted", promoted);
        changed = true;
    }
    changed
}

/// Forgets what a variable starts with, if all of it is overwritten before it can be read.
fn drop_hidden_initial_values(program: &mut Program, usages: &[Usage]) -> bool {
    // Another function, such as a phase of a hull shader, may still read it.
    if program.functions.len() > 1 {
        return false;
    }
    let mut changed = false;
    for ((_, variable), usage) in program.variables.iter_mut().zip(usages) {
        if usage.hides_initial_values(variable) {
            variable.initial.clear();
            changed = true;
        }
    }
    changed
}

/// Whether the index into a table has become a constant. The builder does not see the program's
/// variables, so it is this pass that turns such a read into constants.
fn reads_fixed_table_row(program: &Program, function: &Function) -> bool {
    let is_fixed_row = |value: Value| match function.op(value) {
        Op::Table { variable, row } => {
            row < program.variables[variable].rows && function.is_leaf(value.inst())
        }
        _ => false,
    };
    // The first search is the faster one, and mostly fails.
    let mut insts = function.insts.iter();
    insts.any(|(_, inst)| matches!(inst.op, Op::Table { .. })) && function.uses().any(is_fixed_row)
}

/// Makes a new variable of the constants that a function stores to `original`, since another
/// function may store others.
fn fill_table(
    program: &mut Program,
    function: FunctionId,
    original: VariableId,
    usage: &Usage,
) -> VariableId {
    let mut table = program.variables[original].clone();
    table.initial.resize(table.rows as usize, [0; 4]);
    for (cell, &value) in &usage.contents {
        if let Some(row) = table.initial.get_mut(cell.row as usize) {
            row[cell.lane] = program.functions[function].constant(value).unwrap_or(0);
        }
    }
    program.variables.alloc(table)
}
