//! Keeps computed indices inside the arrays that belong to one invocation.
//!
//! Out of bounds, Direct3D's drivers read zero and write nothing, while SPIR-V's behaviour is
//! undefined. So each array with a computed index gets a *spare row* after its last, and an index
//! out of bounds is clamped to that. The spare row starts as zeros. If the array is written it may
//! not stay so, and each load then selects zero in its place.

use hlslc_vsir::{Function, InstId, Op, Program, Symbol, Value, Variable, VariableId, formula};

use super::editor::Editor;
use crate::analysis::{Preserved, Uses};
use crate::{Context, Outcome, Pass};

pub(in crate::vulkan) const PASS: Pass = Pass::new(
    "guard-indices",
    "Makes a local array read zero and ignore writes where its index is out of bounds.",
    run,
)
.required()
.preserves(Preserved::CFG);

/// What the code does with a variable.
#[derive(Clone, Copy, Default)]
struct Accesses {
    is_indexed: bool,
    is_written: bool,
}

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    if program.variables.len() == 0 {
        return Ok(false);
    }
    let accesses = find_accesses(program);
    if !accesses.iter().any(|it| it.is_indexed) {
        return Ok(false);
    }
    for (function_id, function) in program.functions.iter_mut() {
        let uses = context.analyses.of(function_id).uses(function);
        Editor::new(function).run(|editor, id| {
            let Some(variable_id) = indexed_variable(editor.function, id) else {
                return editor.keep(id);
            };
            let variable = &program.variables[variable_id];
            let index = clamp_index(editor, id, variable.rows);
            if accesses[variable_id.index()].is_written && editor.function[id].lanes() != 0 {
                load_or_zero(editor, id, variable, index, uses);
            } else {
                editor.keep(id);
            }
        });
    }
    for (id, variable) in program.variables.iter_mut() {
        if accesses[id.index()].is_indexed {
            add_spare_row(variable);
        }
    }
    Ok(true)
}

/// By variable.
fn find_accesses(program: &Program) -> Vec<Accesses> {
    let mut accesses = vec![Accesses::default(); program.variables.len()];
    for (_, function) in program.functions.iter() {
        for id in function.placed() {
            if let Some(variable) = indexed_variable(function, id) {
                accesses[variable.index()].is_indexed = true;
            }
            if let Op::Store { variable, .. } = function[id].op {
                accesses[variable.index()].is_written = true;
            }
        }
    }
    accesses
}

/// The variable that `id` reads or writes with an index.
fn indexed_variable(function: &Function, id: InstId) -> Option<VariableId> {
    match function[id].op.symbol()? {
        Symbol::Variable(variable) if function.args(id)[0].is_some() => Some(variable),
        _ => None,
    }
}

/// Moves the row of the access `id` into its index, and clamps that. Returns the new index.
fn clamp_index(editor: &mut Editor<'_>, id: InstId, spare_row: u32) -> Value {
    let mut index = editor.function.args(id)[0];
    let row = editor.function[id].op.row_mut().map_or(0, std::mem::take);
    if row != 0 {
        index = formula!(editor, (IAdd index {row}));
    }
    // The comparison is unsigned, so a negative index goes to the spare row too.
    index = formula!(editor, (UMin index {spare_row}));
    editor.function.args_mut(id)[0] = index;
    index
}

/// Replaces the load `id` with one that gives zero if `index` is that of the spare row.
fn load_or_zero(
    editor: &mut Editor<'_>,
    id: InstId,
    variable: &Variable,
    index: Value,
    uses: &Uses,
) {
    if uses.lanes(id).next().is_none() {
        return;
    }
    let inst = editor.function[id];
    let loaded = editor.emit(inst.op, variable.ty, inst.lanes(), &[index]);
    let is_outside = formula!(editor, (IEq index {variable.rows}));
    let zero = editor.zero(variable.ty);
    for value in uses.lanes(id) {
        let lane = loaded.lane(value.lane());
        let guarded = formula!(editor, (Select is_outside zero lane));
        let guarded = editor.bitcast(guarded, inst.ty);
        editor.replace(value, guarded);
    }
}

fn add_spare_row(variable: &mut Variable) {
    if !variable.initial.is_empty() {
        variable.initial.resize(variable.rows as usize, [0; 4]);
        variable.initial.push([0; 4]);
    }
    variable.rows = variable.rows.saturating_add(1);
}
