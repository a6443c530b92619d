//! Splits aggregates: takes variables out of memory wherever that is possible.
//!
//! - With only constant indices, a variable becomes SSA values.
//! - One that only ever holds one constant in each lane becomes a table.
//! - One that only ever holds a copy of consecutive uniforms or vertices is read from those.
//! - On a target with no indexable memory, the rest become SSA values too, with a select for each row.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Builder, End, Function, FunctionId, Inst, Op, Program, Slot, Type, Value, VariableId};
use rustc_hash::FxHashMap;

use super::rebuild::{Rewrite, rebuild};
use crate::target::Target;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass =
    Pass::new("promote-variables", "Turns arrays and static variables into SSA values or constant tables.", promote)
        .required();

pub(super) const SELECT_PASS: Pass = Pass::new(
    "index-by-select",
    "Replaces computed indices into arrays by selects where a target cannot index them.",
    select,
)
.required();

/// The longest array that is indexed by selects.
const MOST_SELECTED: u32 = 1024;

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Memory,
    Values,
    Table,
    /// Row `r` is row `r` after this uniform, or vertex `r` of this input.
    Alias(Op, Type),
}

/// What the code does with one variable.
#[derive(Clone, Default)]
struct Usage {
    is_used: bool,
    has_indexed_load: bool,
    has_indexed_store: bool,
    /// Some lane is given two different values, or a computed one.
    is_rewritten: bool,
    has_load: bool,
    /// A load may run before one of the stores, and see what the variable starts with.
    shows_initial: bool,
    /// The leaf that is stored in each row and lane.
    contents: FxHashMap<(u32, usize), Value>,
}

fn promote(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    Ok(run(program, false))
}

fn select(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    Ok(!Target::of(program.profile).indexable_temps && run(program, true))
}

fn run(program: &mut Program, by_select: bool) -> bool {
    let has_calls =
        |function: &Function| function.blocks.iter().any(|(_, block)| matches!(block.end, End::Call { .. }));
    if program.variables.len() == 0 || program.functions.iter().any(|(_, function)| has_calls(function)) {
        return false;
    }
    let mut changed = false;
    for id in (0..program.functions.len()).map(FunctionId::new) {
        let usages = survey(program, &program.functions[id]);
        let decide = |(index, usage)| fate(program, &program.functions[id], VariableId::new(index), usage, by_select);
        let fates: Vec<Fate> = usages.iter().enumerate().map(decide).collect();
        let is_fixed_row = |value: Value| {
            let function = &program.functions[id];
            matches!(function.op(value), Op::Table { variable, row } if row < program.variables[variable].rows && function.is_leaf(value.inst()))
        };
        if fates.iter().all(|&fate| fate == Fate::Memory) && !program.functions[id].uses().any(is_fixed_row) {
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
        let function = &program.functions[id];
        let mut promoter = Promoter { program, function, fates, tables, rows: FxHashMap::default() };
        program.functions[id] = rebuild(function, true, &mut promoter);
        changed = true;
    }
    changed
}

fn survey(program: &Program, function: &Function) -> Vec<Usage> {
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

fn fate(program: &Program, function: &Function, id: VariableId, usage: &Usage, by_select: bool) -> Fate {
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
    let mut origins = usage.contents.iter().map(|(&(row, lane), &value)| {
        let args = function.args(value.inst());
        let (origin, uniform) = match function.op(value) {
            Op::Uniform { resource, row: from } if args[1].is_none() => (
                Op::Uniform { resource, row: from.checked_sub(row)? },
                program.resources[resource].constant_at(16 * from + 4 * lane as u32),
            ),
            op @ (Op::Input(_) | Op::Resource(_)) if function.constant(args[0]) == Some(row) => (op, None),
            _ => return None,
        };
        (value.lane() == lane).then_some((Fate::Alias(origin, function.ty(value)), uniform))
    });
    let first = origins.next()??;
    origins.all(|origin| origin == Some(first)).then_some(first.0)
}

/// Makes a new variable of the constants that a function stores, since another function may store others.
fn fill_table(program: &mut Program, function: FunctionId, id: VariableId, usage: &Usage) -> VariableId {
    let mut table = program.variables[id].clone();
    table.initial.resize(table.rows as usize, [0; 4]);
    for (&(row, lane), &value) in &usage.contents {
        if let Some(row) = table.initial.get_mut(row as usize) {
            row[lane] = program.functions[function].constant(value).unwrap_or(0);
        }
    }
    program.variables.alloc(table)
}

struct Promoter<'a> {
    program: &'a Program,
    function: &'a Function,
    /// By variable.
    fates: Vec<Fate>,
    tables: Vec<VariableId>,
    /// The first slot of each row that has become values.
    rows: FxHashMap<(VariableId, u32), Slot>,
}

impl Promoter<'_> {
    /// The rows that an access may touch, each with the condition under which it does.
    fn reach(&self, builder: &mut Builder, variable: VariableId, row: u32, index: Value) -> Vec<(Slot, Value)> {
        if index.is_none() {
            return self.rows.get(&(variable, row)).map(|&slot| (slot, builder.boolean(true))).into_iter().collect();
        }
        let rows = 0..self.program.variables[variable].rows;
        let test = |candidate: u32| {
            let distance = builder.int(candidate.wrapping_sub(row));
            (self.rows[&(variable, candidate)], builder.alu(Alu::IEq, &[index, distance]))
        };
        rows.map(test).collect()
    }
}

impl Rewrite<'_> for Promoter<'_> {
    fn begin(&mut self, builder: &mut Builder) {
        for id in self.function.placed() {
            let (Op::Load { variable: key, row } | Op::Store { variable: key, row }) = self.function[id].op else {
                continue;
            };
            let variable = &self.program.variables[key];
            if self.fates[key.index()] != Fate::Values {
                continue;
            }
            let rows = if self.function.args(id)[0].is_some() {
                0..variable.rows
            } else {
                row..variable.rows.min(row.saturating_add(1))
            };
            for row in rows {
                self.rows.entry((key, row)).or_insert_with(|| {
                    let first = builder.next_slot();
                    for lane in 0..usize::from(variable.lanes) {
                        let slot = builder.new_slot(variable.ty);
                        if let Some(initial) = variable.initial.get(row as usize) {
                            let value = builder.constant(variable.ty, initial[lane]);
                            builder.set(slot, value);
                        }
                    }
                    first
                });
            }
        }
    }

    fn inst(&mut self, builder: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        let (Op::Load { variable, row } | Op::Store { variable, row } | Op::Table { variable, row }) = inst.op else {
            return None;
        };
        let (index, mut results) = (args[0], [Value::NONE; 4]);
        let fate = if let Op::Table { .. } = inst.op { Fate::Memory } else { self.fates[variable.index()] };
        let held = &self.program.variables[variable];
        match fate {
            Fate::Memory => {
                let words = held
                    .initial
                    .get(row as usize)
                    .filter(|_| matches!(inst.op, Op::Table { .. }) && index.is_none())?;
                return Some(words.map(|bits| builder.constant(inst.ty, bits)));
            }
            Fate::Table | Fate::Alias(..) if args.len() > 1 => {}
            Fate::Table => {
                return Some(builder.emit(
                    Op::Table { variable: self.tables[variable.index()], row },
                    inst.ty,
                    inst.lanes(),
                    args,
                ));
            }
            Fate::Alias(Op::Uniform { resource, row: first }, ty) => {
                results =
                    builder.emit(Op::Uniform { resource, row: first.wrapping_add(row) }, ty, 4, &[index, Value::NONE]);
            }
            Fate::Alias(op, ty) => {
                let row = builder.int(row);
                let position = if index.is_some() { builder.alu(Alu::IAdd, &[index, row]) } else { row };
                let lanes = if let Op::Input(element) = op { self.program.elements[element].lanes.into() } else { 1 };
                results = builder.emit(op, ty, lanes, &[position]);
            }
            Fate::Values => {
                let reach = self.reach(builder, variable, row, index);
                // An access out of bounds stays, to be reported if it survives.
                reach.first()?;
                for (slots, is_chosen) in reach {
                    for (lane, result) in results.iter_mut().enumerate().take(held.lanes.into()) {
                        let slot = slots.offset(lane);
                        match args.get(1 + lane) {
                            None if result.is_none() => *result = builder.get(slot),
                            None => {
                                let here = builder.get(slot);
                                *result = builder.alu(Alu::Select, &[is_chosen, here, *result]);
                            }
                            Some(&new) if new.is_some() => {
                                let new = builder.bitcast(new, held.ty);
                                let old = if index.is_some() { builder.get(slot) } else { new };
                                let kept = builder.alu(Alu::Select, &[is_chosen, new, old]);
                                builder.set(slot, kept);
                            }
                            Some(_) => {}
                        }
                    }
                }
            }
        }
        let lanes = inst.lanes();
        Some(std::array::from_fn(|lane| {
            if lane < lanes && results[lane].is_some() { builder.bitcast(results[lane], inst.ty) } else { Value::NONE }
        }))
    }
}
