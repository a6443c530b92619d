//! Replaces the loads and stores of the variables that leave memory.

use hlslc_common::ShaderKind;
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::debug::{DebugInfo, Held};
use hlslc_vsir::{Builder, Function, Inst, InstId, Op, Program, Slot, Type, Value, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::origins::Rows;
use super::storage::Storage;
use crate::optimise::rebuild::{Folding, Rewrite, rebuild};

/// `storages` is by variable.
pub(super) fn replace_accesses(
    program: &Program,
    function: &Function,
    storages: &[Storage],
    folding: Folding,
) -> Function {
    let mut promoter = Promoter {
        program,
        function,
        storages,
        slots: FxHashMap::default(),
        current: InstId::default(),
    };
    rebuild(function, folding, &mut promoter)
}

/// What a load or a store names: row `row + index` of a variable.
#[derive(Clone, Copy)]
struct Access {
    variable: VariableId,
    row: u32,
    /// A value of the copy. It may be absent.
    index: Value,
}

/// A row that an access may touch.
struct Candidate {
    /// That of its first lane.
    slots: Slot,
    /// The condition under which it does.
    is_chosen: Value,
}

struct Promoter<'a> {
    program: &'a Program,
    function: &'a Function,
    storages: &'a [Storage],
    /// The first slot of each row that has become values.
    slots: FxHashMap<(VariableId, u32), Slot>,
    /// The instruction of `function` that is being copied.
    current: InstId,
}

impl Rewrite<'_> for Promoter<'_> {
    /// Makes slots for the rows that may be touched, which in a large array may be few.
    fn begin(&mut self, builder: &mut Builder) {
        for id in self.function.placed() {
            let (Op::Load { variable, row } | Op::Store { variable, row }) = self.function[id].op
            else {
                continue;
            };
            if !matches!(self.storages[variable.index()], Storage::Values) {
                continue;
            }
            let row_count = self.program.variables[variable].rows;
            if self.function.args(id)[0].is_some() {
                for row in 0..row_count {
                    self.make_slots(builder, variable, row);
                }
            } else if row < row_count {
                self.make_slots(builder, variable, row);
            }
        }
        if let Some(debug) = &self.program.debug {
            self.describe_slots(builder, debug);
        }
    }

    fn enter(&mut self, id: InstId) {
        self.current = id;
    }

    fn inst(&mut self, builder: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        let access = |variable, row| Access {
            variable,
            row,
            index: args[0],
        };
        match inst.op {
            Op::Table { variable, row } if args[0].is_none() => {
                let words = self.program.variables[variable].initial.get(row as usize)?;
                Some(words.map(|bits| builder.constant(inst.ty, bits)))
            }
            Op::Load { variable, row } => self.load(builder, inst, access(variable, row)),
            Op::Store { variable, row } => {
                self.store(builder, access(variable, row), &args[1..])?;
                Some([Value::NONE; 4])
            }
            _ => None,
        }
    }
}

impl Promoter<'_> {
    fn make_slots(&mut self, builder: &mut Builder, id: VariableId, row: u32) {
        let variable = &self.program.variables[id];
        self.slots.entry((id, row)).or_insert_with(|| {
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

    /// Says which variables of the source the slots stand for. A lane that nothing stores to is left
    /// out, since its stores may have been removed as dead.
    fn describe_slots(&self, builder: &mut Builder, debug: &DebugInfo) {
        let mut stored_lanes = FxHashSet::default();
        for id in self.function.placed() {
            if let Op::Store { variable, .. } = self.function[id].op {
                let lanes = self.function.args(id)[1..].iter().enumerate();
                let stored = lanes.filter(|(_, value)| value.is_some());
                stored_lanes.extend(stored.map(|(lane, _)| (variable, lane)));
            }
        }
        for (&id, rows) in &debug.memory {
            for (row, parts) in (0..).zip(rows) {
                let Some(first) = self.slots.get(&(id, row)) else {
                    continue;
                };
                let initial = self.program.variables[id].initial.get(row as usize);
                for (lane, &part) in parts.iter().enumerate() {
                    let Some(part) = part.filter(|_| stored_lanes.contains(&(id, lane))) else {
                        continue;
                    };
                    builder.describe_slot(first.offset(lane), part);
                    if let Some(initial) = initial {
                        let span = debug.variables[part.variable].span;
                        builder.bind_held(part, Held::Constant(initial[lane].into()), span);
                    }
                }
            }
        }
    }

    /// Leaves bindings in place of a store to what becomes a table, so that `keep-variables` gives
    /// the assignment an instruction.
    fn describe_constants(&self, builder: &mut Builder, access: Access, lanes: &[Value]) {
        if !self.function.keeps_variables || access.index.is_some() {
            return;
        }
        let debug = self.program.debug.as_deref();
        let rows = debug.and_then(|debug| debug.memory.get(&access.variable));
        let Some(parts) = rows.and_then(|rows| rows.get(access.row as usize)) else {
            return;
        };
        for (&part, &value) in parts.iter().zip(lanes) {
            if let Some(part) = part.filter(|_| value.is_some())
                && let Some(bits) = builder.function().constant(value)
            {
                builder.bind_held(part, Held::Constant(bits.into()), builder.span);
            }
        }
    }

    /// The results of a load, or `None` if it stays.
    fn load(&self, builder: &mut Builder, inst: &Inst, access: Access) -> Option<[Value; 4]> {
        let Access { row, index, .. } = access;
        let held = match &self.storages[access.variable.index()] {
            Storage::Memory => return None,
            &Storage::Table(variable) => {
                let table = Op::Table { variable, row };
                return Some(builder.emit(table, inst.ty, inst.lanes(), &[index]));
            }
            Storage::Uniforms(origins) => {
                // The copy of the index may have folded further, so the rows are the source's.
                let rows = Rows::of(self.function, row, self.function.args(self.current)[0]);
                origins[&rows].read(builder, rows, row, index, inst.ty)
            }
            &Storage::Alias(op, ty) => self.read_alias(builder, op, ty, access),
            Storage::Values => self.read_values(builder, access)?,
        };
        let mut results = [Value::NONE; 4];
        for (result, value) in results.iter_mut().zip(held).take(inst.lanes()) {
            if value.is_some() {
                *result = builder.bitcast(value, inst.ty);
            }
        }
        Some(results)
    }

    fn read_alias(&self, builder: &mut Builder, op: Op, ty: Type, access: Access) -> [Value; 4] {
        let mut position = builder.int(access.row);
        if access.index.is_some() {
            position = builder.alu(Alu::IAdd, &[access.index, position]);
        }
        let lanes = match op {
            Op::Input(element) => self.program.elements[element].lanes.into(),
            _ => 1,
        };
        builder.emit(op, ty, lanes, &[position])
    }

    fn read_values(&self, builder: &mut Builder, access: Access) -> Option<[Value; 4]> {
        let variable = &self.program.variables[access.variable];
        // As in FXC, an index that names no row reads zeros where that takes only one more `cmp`.
        // Elsewhere it reads the first row.
        let falls_back_to_zero = access.index.is_some()
            && variable.ty != Type::Handle
            && self.program.profile.kind == ShaderKind::Pixel;
        let mut results = [Value::NONE; 4];
        for Candidate { slots, is_chosen } in self.candidates(builder, access)? {
            for (lane, result) in results.iter_mut().enumerate().take(variable.lanes.into()) {
                let here = builder.get(slots.offset(lane));
                if result.is_none() && falls_back_to_zero {
                    *result = builder.constant(variable.ty, 0);
                }
                if result.is_none() {
                    *result = here;
                } else {
                    *result = builder.alu(Alu::Select, &[is_chosen, here, *result]);
                }
            }
        }
        Some(results)
    }

    /// Gives `None` if the store stays.
    fn store(&self, builder: &mut Builder, access: Access, lanes: &[Value]) -> Option<()> {
        match self.storages[access.variable.index()] {
            Storage::Memory => return None,
            // The loads read these contents from elsewhere.
            Storage::Alias(..) | Storage::Uniforms(_) => return Some(()),
            Storage::Table(_) => {
                self.describe_constants(builder, access, lanes);
                return Some(());
            }
            Storage::Values => {}
        }
        let variable = &self.program.variables[access.variable];
        for Candidate { slots, is_chosen } in self.candidates(builder, access)? {
            for (lane, &new) in lanes.iter().enumerate().take(variable.lanes.into()) {
                if new.is_none() {
                    continue;
                }
                let mut value = builder.bitcast(new, variable.ty);
                if access.index.is_some() {
                    let old = builder.get(slots.offset(lane));
                    value = builder.alu(Alu::Select, &[is_chosen, value, old]);
                }
                builder.set(slots.offset(lane), value);
            }
        }
        Some(())
    }

    /// The rows that an access may touch. `None` if it is out of bounds: it then stays, to be
    /// reported if it survives.
    fn candidates(&self, builder: &mut Builder, access: Access) -> Option<Vec<Candidate>> {
        if access.index.is_none() {
            let slots = *self.slots.get(&(access.variable, access.row))?;
            let is_chosen = builder.boolean(true);
            return Some(vec![Candidate { slots, is_chosen }]);
        }
        let mut candidates = Vec::new();
        for row in 0..self.program.variables[access.variable].rows {
            let distance = builder.int(row.wrapping_sub(access.row));
            candidates.push(Candidate {
                slots: self.slots[&(access.variable, row)],
                is_chosen: builder.alu(Alu::IEq, &[access.index, distance]),
            });
        }
        (!candidates.is_empty()).then_some(candidates)
    }
}
