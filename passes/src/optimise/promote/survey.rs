//! Finds what the code does with each variable, and so what can become of it.

use hlslc_vsir::{Function, Op, Program, Type, Value, VariableId};
use rustc_hash::FxHashMap;

use crate::target::Target;

/// The longest array that is indexed by selects.
const MOST_SELECTED: u32 = 1024;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    Memory,
    Values,
    Table,
    Alias(Alias),
}

/// The uniforms, vertices or resources that a variable is a copy of.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Alias {
    /// Row `r` is row `r * stride` after this uniform, or element `r` of this input or resource.
    pub origin: Op,
    pub ty: Type,
    pub stride: u32,
    /// The lane of the origin that the variable's first lane holds.
    pub first_lane: usize,
}

/// What the code does with one variable.
#[derive(Clone, Default)]
pub(super) struct Usage {
    is_used: bool,
    has_indexed_load: bool,
    has_indexed_store: bool,
    /// Some lane is given two different values, or a computed one.
    is_rewritten: bool,
    has_load: bool,
    /// A load may run before one of the stores, and see what the variable starts with.
    shows_initial: bool,
    /// The leaf that is stored in each row and lane.
    pub contents: FxHashMap<(u32, usize), Value>,
}

pub(super) fn survey(program: &Program, function: &Function) -> Vec<Usage> {
    let mut usages = vec![Usage::default(); program.variables.len()];
    for (position, id) in function.placed().enumerate() {
        let (Op::Load { variable, row } | Op::Store { variable, row }) = function[id].op else { continue };
        let (usage, args) = (&mut usages[variable.index()], function.args(id));
        usage.is_used |= args[0].is_some() || row < program.variables[variable].rows;
        usage.has_load |= args.len() == 1;
        usage.shows_initial |= args.len() > 1 && (usage.has_load || position >= function[Function::ENTRY].insts.len());
        usage.has_indexed_load |= args[0].is_some() && args.len() == 1;
        usage.has_indexed_store |= args[0].is_some() && args.len() > 1;
        for (lane, &value) in args[1..].iter().enumerate().filter(|(_, value)| value.is_some()) {
            if !usage.is_rewritten && function.op(value) != Op::Undef {
                usage.is_rewritten = !function.is_leaf(value.inst())
                    || usage.contents.insert((row, lane), value).is_some_and(|old| old != value);
            }
        }
    }
    usages
}

pub(super) fn fate(program: &Program, function: &Function, id: VariableId, usage: &Usage, by_select: bool) -> Fate {
    let variable = &program.variables[id];
    let is_fixed =
        !usage.has_indexed_store && !usage.is_rewritten && (!usage.shows_initial || variable.initial.is_empty());
    let is_covered =
        variable.initial.is_empty() || usage.contents.len() == variable.rows as usize * usize::from(variable.lanes);
    if !usage.is_used {
        Fate::Memory
    } else if !usage.has_indexed_load && !usage.has_indexed_store {
        Fate::Values
    } else if is_fixed
        && variable.ty != Type::Handle
        && usage.contents.values().all(|&value| function.constant(value).is_some())
    {
        if usage.contents.is_empty() && variable.initial.is_empty() { Fate::Memory } else { Fate::Table }
    } else if let Some(alias) = (is_fixed && is_covered).then(|| alias(program, function, usage)).flatten() {
        alias
    } else if by_select && variable.rows <= MOST_SELECTED {
        Fate::Values
    } else {
        Fate::Memory
    }
}

/// Reflection takes an index to stay inside one uniform, so the rows must all be from the same.
fn alias(program: &Program, function: &Function, usage: &Usage) -> Option<Fate> {
    let rows_of = |(&(row, _), &value): (&(u32, usize), &Value)| match function.op(value) {
        Op::Uniform { row: from, .. } => Some((row, from)),
        _ => None,
    };
    // A field of an array of structs is a variable of its own, so its rows lie apart.
    let uniform_rows = || usage.contents.iter().filter_map(rows_of);
    let stride = match (uniform_rows().min(), uniform_rows().max()) {
        (Some(first), Some(last)) if first.0 < last.0 => last.1.checked_sub(first.1)? / (last.0 - first.0),
        _ => 1,
    };
    // A target that cannot index uniforms selects among the copies, so the rows that it never reads take no registers.
    let indexes_uniforms = Target::of(program.profile).indexable_constants;
    let mut origins = usage.contents.iter().map(|(&(row, lane), &value)| {
        let args = function.args(value.inst());
        let (origin, uniform) = match function.op(value) {
            Op::Uniform { resource, row: from } if args[1].is_none() && indexes_uniforms => (
                Op::Uniform { resource, row: from.checked_sub(row.checked_mul(stride)?)? },
                program.resources[resource].constant_at(16 * from + 4 * value.lane() as u32),
            ),
            op @ (Op::Input(_) | Op::Resource(_)) if function.constant(args[0]) == Some(row) => (op, None),
            _ => return None,
        };
        let first_lane = value.lane().checked_sub(lane)?;
        Some((Alias { origin, ty: function.ty(value), stride, first_lane }, uniform))
    });
    let first = origins.next()??;
    origins.all(|origin| origin == Some(first)).then_some(Fate::Alias(first.0))
}
