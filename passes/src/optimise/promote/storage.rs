//! Chooses where each variable is to live.

use hlslc_vsir::{Function, FunctionId, Op, Program, Type, Value, Variable, VariableId};
use rustc_hash::FxHashMap;

use super::origins::{Origin, Rows};
use super::usage::{Cell, Usage};
use crate::target::Target;

/// The longest array that is indexed by selects.
const MOST_SELECTED_ROWS: u32 = 1024;

/// Which variables are to leave memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    /// Those that a literal or a resource may come through.
    Required,
    /// Also those that are only copies of constants, uniforms or inputs.
    Profitable,
    /// All, if need be by selects.
    All,
}

/// Where a variable is to live.
pub(super) enum Storage {
    Memory,
    /// In SSA values.
    Values,
    /// In the initial values of this variable, which nothing stores to.
    Table(VariableId),
    /// Row `r` is vertex `r` of an input, or element `r` of an array of resources. This operation
    /// reads it, with this type.
    Alias(Op, Type),
    /// In the uniforms that it is a copy of. Each load has an origin for the rows that it may read.
    Uniforms(FxHashMap<Rows, Origin>),
}

impl Storage {
    pub fn is_memory(&self) -> bool {
        matches!(self, Self::Memory)
    }
}

pub(super) fn choose_storage(
    program: &Program,
    function: FunctionId,
    id: VariableId,
    usage: &Usage,
    scope: Scope,
) -> Storage {
    let function = &program.functions[function];
    let variable = &program.variables[id];
    if !usage.is_used {
        return Storage::Memory;
    }
    if !usage.has_indexed_load && !usage.has_indexed_store {
        return Storage::Values;
    }
    let holds_handles = variable.ty == Type::Handle;
    if scope == Scope::Required && !holds_handles && !usage.contents.is_empty() {
        return Storage::Memory;
    }

    if usage.has_fixed_contents(variable) {
        let mut contents = usage.contents.values();
        if !holds_handles && contents.all(|&value| function.constant(value).is_some()) {
            let is_undefined = usage.contents.is_empty() && variable.initial.is_empty();
            return if is_undefined {
                Storage::Memory
            } else {
                Storage::Table(id)
            };
        }
        if usage.covers(variable) {
            let copied = as_alias(function, usage);
            let copied = copied.or_else(|| as_uniforms(program, function, variable, usage));
            if let Some(storage) = copied {
                return storage;
            }
        }
    }
    if scope == Scope::All && variable.rows <= MOST_SELECTED_ROWS {
        Storage::Values
    } else {
        Storage::Memory
    }
}

fn as_alias(function: &Function, usage: &Usage) -> Option<Storage> {
    let any = *usage.contents.values().next()?;
    let op = function.op(any);
    let ty = function.ty(any);
    let is_in_place = |(cell, &value): (&Cell, &Value)| {
        function.op(value) == op
            && function.ty(value) == ty
            && value.lane() == cell.lane
            && function.constant(function.args(value.inst())[0]) == Some(cell.row)
    };
    let is_array = matches!(op, Op::Input(_) | Op::Resource(_));
    (is_array && usage.contents.iter().all(is_in_place)).then_some(Storage::Alias(op, ty))
}

fn as_uniforms(
    program: &Program,
    function: &Function,
    variable: &Variable,
    usage: &Usage,
) -> Option<Storage> {
    // A target that cannot index uniforms selects among the copies. Then the rows that it never
    // reads take no registers.
    if !Target::of(program.profile).indexable_constants {
        return None;
    }
    let mut origins = FxHashMap::default();
    for &rows in &usage.loads {
        let origin = Origin::find(program, function, variable, &usage.contents, rows)?;
        origins.insert(rows, origin);
    }
    Some(Storage::Uniforms(origins))
}
