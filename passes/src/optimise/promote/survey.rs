//! Finds what the code does with each variable, and so what can become of it.

use hlslc_vsir::{Function, Op, Program, Type, Value, Variable, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::origins::{Origin, Rows};
use crate::target::Target;

/// The longest array that is indexed by selects.
const MOST_SELECTED: u32 = 1024;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    Memory,
    Values,
    Table,
    /// Row `r` is vertex `r` of this input, or element `r` of this array of resources.
    Alias(Op, Type),
    /// It is read from the uniforms that it is a copy of: see [`Usage::origins`].
    Uniforms,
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
    /// The rows that each load may read.
    loads: FxHashSet<Rows>,
    /// Where to read them instead, for [`Fate::Uniforms`].
    pub origins: FxHashMap<Rows, Origin>,
    /// The lanes that are stored in the entry block before any load, of a variable that starts with values.
    first_stores: FxHashSet<(u32, usize)>,
}

impl Usage {
    /// Whether all that the variable starts with is overwritten before it can be read.
    pub fn hides_initial(&self, variable: &Variable) -> bool {
        let lanes = usize::from(variable.lanes);
        !variable.initial.is_empty()
            && (0..variable.rows)
                .all(|row| (0..lanes).all(|lane| self.first_stores.contains(&(row, lane))))
    }
}

pub(super) fn survey(program: &Program, function: &Function) -> Vec<Usage> {
    let mut usages = vec![Usage::default(); program.variables.len()];
    for (position, id) in function.placed().enumerate() {
        let (Op::Load { variable, row } | Op::Store { variable, row }) = function[id].op else {
            continue;
        };
        let (usage, args) = (&mut usages[variable.index()], function.args(id));
        usage.is_used |= args[0].is_some() || row < program.variables[variable].rows;
        usage.has_load |= args.len() == 1;
        if args.len() == 1 && !usage.is_rewritten {
            usage.loads.insert(Rows::of(function, row, args[0]));
        }
        let is_first_store = !usage.has_load
            && args[0].is_none()
            && position < function[Function::ENTRY].insts.len();
        if is_first_store && !program.variables[variable].initial.is_empty() {
            usage.first_stores.extend(
                (0..4)
                    .filter(|lane| args[1 + lane].is_some())
                    .map(|lane| (row, lane)),
            );
        }
        usage.shows_initial |=
            args.len() > 1 && (usage.has_load || position >= function[Function::ENTRY].insts.len());
        usage.has_indexed_load |= args[0].is_some() && args.len() == 1;
        usage.has_indexed_store |= args[0].is_some() && args.len() > 1;
        for (lane, &value) in args[1..]
            .iter()
            .enumerate()
            .filter(|(_, value)| value.is_some())
        {
            if !usage.is_rewritten && function.op(value) != Op::Undef {
                usage.is_rewritten = !function.is_leaf(value.inst())
                    || usage
                        .contents
                        .insert((row, lane), value)
                        .is_some_and(|old| old != value);
            }
        }
    }
    usages
}

pub(super) fn fate(
    program: &Program,
    function: &Function,
    id: VariableId,
    usage: &mut Usage,
    by_select: bool,
) -> Fate {
    let variable = &program.variables[id];
    let is_fixed = !usage.has_indexed_store
        && !usage.is_rewritten
        && (!usage.shows_initial || variable.initial.is_empty());
    let is_covered = variable.initial.is_empty()
        || usage.contents.len() == variable.rows as usize * usize::from(variable.lanes);
    if !usage.is_used {
        Fate::Memory
    } else if !usage.has_indexed_load && !usage.has_indexed_store {
        Fate::Values
    } else if is_fixed
        && variable.ty != Type::Handle
        && usage
            .contents
            .values()
            .all(|&value| function.constant(value).is_some())
    {
        if usage.contents.is_empty() && variable.initial.is_empty() {
            Fate::Memory
        } else {
            Fate::Table
        }
    } else if let Some(alias) = (is_fixed && is_covered)
        .then(|| alias(function, usage))
        .flatten()
    {
        alias
    } else if let Some(origins) = (is_fixed && is_covered)
        .then(|| origins(program, function, id, usage))
        .flatten()
    {
        usage.origins = origins;
        Fate::Uniforms
    } else if by_select && variable.rows <= MOST_SELECTED {
        Fate::Values
    } else {
        Fate::Memory
    }
}

fn alias(function: &Function, usage: &Usage) -> Option<Fate> {
    let mut origins = usage.contents.iter().map(|(&(row, lane), &value)| {
        let op =
            Some(function.op(value)).filter(|op| matches!(op, Op::Input(_) | Op::Resource(_)))?;
        let is_in_place =
            function.constant(function.args(value.inst())[0]) == Some(row) && value.lane() == lane;
        is_in_place.then_some(Fate::Alias(op, function.ty(value)))
    });
    let first = origins.next()??;
    origins.all(|origin| origin == Some(first)).then_some(first)
}

fn origins(
    program: &Program,
    function: &Function,
    id: VariableId,
    usage: &Usage,
) -> Option<FxHashMap<Rows, Origin>> {
    // A target that cannot index uniforms selects among the copies, so the rows that it never reads take no registers.
    Target::of(program.profile)
        .indexable_constants
        .then_some(())?;
    let find = |&rows: &Rows| {
        Some((
            rows,
            Origin::find(
                program,
                function,
                &program.variables[id],
                &usage.contents,
                rows,
            )?,
        ))
    };
    usage.loads.iter().map(find).collect()
}
