//! Splits aggregates: takes variables out of memory wherever that is possible.
//!
//! - With only constant indices, a variable becomes SSA values.
//! - One that only ever holds one constant in each lane becomes a table.
//! - One that only ever holds a copy of an array of uniforms, vertices or resources is read from those.
//! - On a target with no indexable memory, the rest become SSA values too, with a select for each row.

mod accesses;
mod origins;
mod survey;

use hlslc_vsir::{Function, FunctionId, Op, Program, Terminator, Value, VariableId};

use self::accesses::replace_accesses;
use self::survey::{Fate, Usage, fate, survey};
use crate::target::Target;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "promote-variables",
    "Turns arrays and static variables into SSA values or constant tables.",
    promote,
)
.required();

pub(super) const SELECT_PASS: Pass = Pass::new(
    "index-by-select",
    "Replaces computed indices into arrays by selects where a target cannot index them.",
    select,
)
.required();

fn promote(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    Ok(run(program, false))
}

fn select(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    Ok(!Target::of(program.profile).indexable_temps && run(program, true))
}

fn run(program: &mut Program, by_select: bool) -> bool {
    let has_calls = |function: &Function| {
        function
            .blocks
            .iter()
            .any(|(_, block)| matches!(block.terminator, Terminator::Call { .. }))
    };
    if program.variables.len() == 0
        || program
            .functions
            .iter()
            .any(|(_, function)| has_calls(function))
    {
        return false;
    }
    let mut changed = false;
    for id in (0..program.functions.len()).map(FunctionId::new) {
        let mut usages = survey(program, &program.functions[id]);
        // Another function, such as a phase of a hull shader, may still read what a variable starts with.
        if program.functions.len() == 1 {
            for ((_, variable), usage) in program.variables.iter_mut().zip(&usages) {
                if usage.hides_initial(variable) {
                    variable.initial.clear();
                    changed = true;
                }
            }
        }
        let decide = |(index, usage)| {
            fate(
                program,
                &program.functions[id],
                VariableId::new(index),
                usage,
                by_select,
            )
        };
        let fates: Vec<Fate> = usages.iter_mut().enumerate().map(decide).collect();
        let is_fixed_row = |value: Value| {
            let function = &program.functions[id];
            matches!(function.op(value), Op::Table { variable, row } if row < program.variables[variable].rows && function.is_leaf(value.inst()))
        };
        let has_tables = || {
            program.functions[id]
                .insts
                .iter()
                .any(|(_, inst)| matches!(inst.op, Op::Table { .. }))
        };
        if fates.iter().all(|&fate| fate == Fate::Memory)
            && !(has_tables() && program.functions[id].uses().any(is_fixed_row))
        {
            continue;
        }
        let mut tables = Vec::new();
        for (index, usage) in usages.iter().enumerate() {
            let is_filled = fates[index] == Fate::Table && !usage.contents.is_empty();
            tables.push(if is_filled {
                fill_table(program, id, VariableId::new(index), usage)
            } else {
                VariableId::new(index)
            });
        }
        program.functions[id] =
            replace_accesses(program, &program.functions[id], &usages, fates, tables);
        changed = true;
    }
    changed
}

/// Makes a new variable of the constants that a function stores, since another function may store others.
fn fill_table(
    program: &mut Program,
    function: FunctionId,
    id: VariableId,
    usage: &Usage,
) -> VariableId {
    let mut table = program.variables[id].clone();
    table.initial.resize(table.rows as usize, [0; 4]);
    for (&(row, lane), &value) in &usage.contents {
        if let Some(row) = table.initial.get_mut(row as usize) {
            row[lane] = program.functions[function].constant(value).unwrap_or(0);
        }
    }
    program.variables.alloc(table)
}
