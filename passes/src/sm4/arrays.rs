//! Fills the arrays that have initial values, since an indexable temporary starts undefined.

use hlslc_common::Span;
use hlslc_vsir::{Function, Inst, InstId, Op, Program, Stage, Type, Value, Variable, VariableId};

use crate::analysis::Preserved;
use crate::machine::COMPONENTS;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "initialise-arrays",
    "Stores the initial values of writable arrays at the start of each function that reads them.",
    run,
)
.stages(Stage::Allocated, Stage::Allocated)
.required()
.preserves(Preserved::CFG);

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut variables = program.variables.iter();
    if variables.all(|(_, variable)| variable.initial.is_empty()) {
        return Ok(false);
    }
    let mut filled = Vec::new();
    for (_, function) in program.functions.iter_mut() {
        let mut loaded = Vec::new();
        for id in function.placed() {
            if let Op::Load { variable, .. } = function[id].op
                && !program.variables[variable].initial.is_empty()
                && !loaded.contains(&variable)
            {
                loaded.push(variable);
            }
        }
        let mut stores = Vec::new();
        for &variable in &loaded {
            add_stores(
                function,
                variable,
                &program.variables[variable],
                &mut stores,
            );
        }
        context.count("rows-stored", stores.len());
        function[Function::ENTRY].insts.splice(..0, stores);
        filled.extend(loaded);
    }
    filled.sort_unstable();
    filled.dedup();
    for &variable in &filled {
        move_tables_to_copy(program, variable);
        program.variables[variable].initial.clear();
        program.variables[variable].lanes = COMPONENTS as u8;
    }
    Ok(!filled.is_empty())
}

/// The operands are constants, so the stores need no registers.
fn add_stores(function: &mut Function, id: VariableId, array: &Variable, stores: &mut Vec<InstId>) {
    for (row, words) in (0..).zip(&array.initial) {
        let [x, y, z, w] = words.map(|bits| function.add_constant(array.ty, bits));
        let op = Op::Store { variable: id, row };
        let store = Inst::new(op, Type::Int, 0, Span::default());
        stores.push(function.add(store, &[Value::NONE, x, y, z, w]));
    }
}

/// A table is never stored to. So if `array` is read as one too, those reads get a copy of it.
fn move_tables_to_copy(program: &mut Program, array: VariableId) {
    let mut copy = None;
    for (_, function) in program.functions.iter_mut() {
        for (_, inst) in function.insts.iter_mut() {
            if let Op::Table { variable, .. } = &mut inst.op
                && *variable == array
            {
                let variables = &mut program.variables;
                *variable = *copy.get_or_insert_with(|| variables.alloc(variables[array].clone()));
            }
        }
    }
}
