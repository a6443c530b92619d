//! Replaces the loads and stores of the variables that leave memory.

use hlslc_common::ShaderKind;
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Builder, Function, Inst, InstId, Op, Program, Slot, Type, Value, VariableId};
use rustc_hash::FxHashMap;

use super::origins::Rows;
use super::survey::{Fate, Usage};
use crate::optimise::rebuild::{Rewrite, rebuild};

/// `usages`, `fates` and `tables`, which hold the constants of those that become tables, are by variable.
pub(super) fn replace_accesses(
    program: &Program,
    function: &Function,
    usages: &[Usage],
    fates: Vec<Fate>,
    tables: Vec<VariableId>,
) -> Function {
    let (rows, current) = Default::default();
    rebuild(
        function,
        true,
        &mut Promoter {
            program,
            function,
            usages,
            fates,
            tables,
            rows,
            current,
        },
    )
}

struct Promoter<'a> {
    program: &'a Program,
    function: &'a Function,
    /// By variable.
    usages: &'a [Usage],
    fates: Vec<Fate>,
    tables: Vec<VariableId>,
    /// The first slot of each row that has become values.
    rows: FxHashMap<(VariableId, u32), Slot>,
    /// The instruction of `function` that is being copied.
    current: InstId,
}

impl Promoter<'_> {
    /// The rows that an access may touch, each with the condition under which it does.
    fn reach(
        &self,
        builder: &mut Builder,
        variable: VariableId,
        row: u32,
        index: Value,
    ) -> Vec<(Slot, Value)> {
        if index.is_none() {
            return self
                .rows
                .get(&(variable, row))
                .map(|&slot| (slot, builder.boolean(true)))
                .into_iter()
                .collect();
        }
        let rows = 0..self.program.variables[variable].rows;
        let test = |candidate: u32| {
            let distance = builder.int(candidate.wrapping_sub(row));
            (
                self.rows[&(variable, candidate)],
                builder.alu(Alu::IEq, &[index, distance]),
            )
        };
        rows.map(test).collect()
    }
}

impl Rewrite<'_> for Promoter<'_> {
    fn begin(&mut self, builder: &mut Builder) {
        for id in self.function.placed() {
            let (Op::Load { variable: key, row } | Op::Store { variable: key, row }) =
                self.function[id].op
            else {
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

    fn enter(&mut self, id: InstId) {
        self.current = id;
    }

    fn inst(&mut self, builder: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        let (Op::Load { variable, row }
        | Op::Store { variable, row }
        | Op::Table { variable, row }) = inst.op
        else {
            return None;
        };
        let (index, mut results) = (args[0], [Value::NONE; 4]);
        let fate = if let Op::Table { .. } = inst.op {
            Fate::Memory
        } else {
            self.fates[variable.index()]
        };
        let held = &self.program.variables[variable];
        match fate {
            Fate::Memory => {
                let words = held
                    .initial
                    .get(row as usize)
                    .filter(|_| matches!(inst.op, Op::Table { .. }) && index.is_none())?;
                return Some(words.map(|bits| builder.constant(inst.ty, bits)));
            }
            Fate::Table | Fate::Alias(..) | Fate::Uniforms if args.len() > 1 => {}
            Fate::Table => {
                return Some(builder.emit(
                    Op::Table {
                        variable: self.tables[variable.index()],
                        row,
                    },
                    inst.ty,
                    inst.lanes(),
                    args,
                ));
            }
            Fate::Uniforms => {
                // The copy of the index may have folded further, so the rows are those of the source.
                let rows = Rows::of(self.function, row, self.function.args(self.current)[0]);
                results = self.usages[variable.index()].origins[&rows]
                    .read(builder, rows, row, index, inst.ty);
            }
            Fate::Alias(op, ty) => {
                let row = builder.int(row);
                let position = if index.is_some() {
                    builder.alu(Alu::IAdd, &[index, row])
                } else {
                    row
                };
                let lanes = if let Op::Input(element) = op {
                    self.program.elements[element].lanes.into()
                } else {
                    1
                };
                results = builder.emit(op, ty, lanes, &[position]);
            }
            Fate::Values => {
                let reach = self.reach(builder, variable, row, index);
                let is_pixel = self.program.profile.kind == ShaderKind::Pixel;
                // An access out of bounds stays, to be reported if it survives.
                reach.first()?;
                for (slots, is_chosen) in reach {
                    for (lane, result) in results.iter_mut().enumerate().take(held.lanes.into()) {
                        let slot = slots.offset(lane);
                        match args.get(1 + lane) {
                            // As in FXC, an index that names no row reads zeros, where that takes only one more `cmp`.
                            None if result.is_none()
                                && index.is_some()
                                && held.ty != Type::Handle
                                && is_pixel =>
                            {
                                let args =
                                    [is_chosen, builder.get(slot), builder.constant(held.ty, 0)];
                                *result = builder.alu(Alu::Select, &args);
                            }
                            None if result.is_none() => *result = builder.get(slot),
                            None => {
                                let here = builder.get(slot);
                                *result = builder.alu(Alu::Select, &[is_chosen, here, *result]);
                            }
                            Some(&new) if new.is_some() => {
                                let new = builder.bitcast(new, held.ty);
                                let old = if index.is_some() {
                                    builder.get(slot)
                                } else {
                                    new
                                };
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
            if lane < lanes && results[lane].is_some() {
                builder.bitcast(results[lane], inst.ty)
            } else {
                Value::NONE
            }
        }))
    }
}
