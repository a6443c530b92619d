//! What a local array holds: what it starts with, and what the stores that may have run give it.

use hlslc_vsir::{BlockId, Function, InstId, Op, Terminator, Type, Value, VariableId};
use rustc_hash::FxHashMap;

use super::{Knowledge, Known};
use crate::analysis::Nesting;

/// The longest array whose contents are looked at.
const MOST_ROWS: u32 = 1024;

/// The loads and stores of a function's arrays, in an order in which they can run.
///
/// Each has a *time*: its place in source order, where all that stands in one outermost loop has
/// the same. So one access can run before another only if its time is not greater.
#[derive(Default)]
pub(super) struct Accesses {
    times: FxHashMap<InstId, u32>,
    stores: FxHashMap<VariableId, Vec<InstId>>,
    last_loads: FxHashMap<VariableId, u32>,
}

impl Accesses {
    fn new(function: &Function) -> Self {
        let mut accesses = Self::default();
        let mut time = 0;
        let mut in_loop = 0..0;
        for (id, block) in function.blocks.iter() {
            let is_repeated = in_loop.contains(&id.index());
            for &inst in &block.insts {
                match function[inst].op {
                    Op::Store { variable, .. } => {
                        accesses.stores.entry(variable).or_default().push(inst);
                    }
                    Op::Load { variable, .. } => {
                        accesses.last_loads.insert(variable, time);
                    }
                    _ => continue,
                }
                accesses.times.insert(inst, time);
                time += u32::from(!is_repeated);
            }
            if !is_repeated && matches!(block.terminator, Terminator::Loop { .. }) {
                in_loop = Nesting::inside(function, id);
            } else if id.index() + 1 == in_loop.end {
                time += 1;
            }
        }
        accesses
    }

    fn stores_to(&self, variable: VariableId) -> &[InstId] {
        self.stores.get(&variable).map_or(&[], Vec::as_slice)
    }

    /// A read of a table has no time, and comes after every store.
    fn may_precede(&self, store: InstId, read: InstId) -> bool {
        let read_at = self.times.get(&read);
        read_at.is_none_or(|time| self.times[&store] <= *time)
    }
}

impl Knowledge<'_> {
    fn accesses(&self) -> &Accesses {
        self.accesses.get_or_init(|| Accesses::new(self.function))
    }

    /// Whether no load can follow `store`, which is to `variable`.
    pub fn is_never_loaded(&self, store: InstId, variable: VariableId) -> bool {
        let accesses = self.accesses();
        let last_load = accesses.last_loads.get(&variable);
        last_load.is_some_and(|&time| time < accesses.times[&store])
    }

    /// One lane of a read of an array holds what the rows in reach start with, or what any earlier
    /// store gives that lane. A read out of bounds is undefined, and so adds nothing.
    pub(super) fn of_array(
        &self,
        read: Value,
        id: VariableId,
        first: u32,
        block: BlockId,
    ) -> Option<Known> {
        let function = self.function;
        let variable = &self.program.variables[id];
        let ty = function.ty(read);
        if variable.rows > MOST_ROWS || variable.ty != ty || ty == Type::Handle {
            return None;
        }
        let index = function.args(read.inst())[0];
        let index = index.is_some().then(|| self.at(index, block));
        let is_in_reach = |row: u32| match index {
            Some(index) => index.admits(row.wrapping_sub(first)),
            None => row == first,
        };

        let mut contents: Option<Known> = None;
        let mut add = |known: Known| contents = Some(contents.map_or(known, |it| it.or(known)));
        for (row, words) in (0..).zip(&variable.initial) {
            if is_in_reach(row) {
                add(Known::exactly(ty, words[read.lane()]));
            }
        }
        // What an array holds that only computed indices fill is unknown.
        let stores = self.accesses().stores_to(id);
        let is_indexed = |&store: &InstId| function.args(store)[0].is_some();
        if variable.initial.is_empty() && stores.iter().all(is_indexed) {
            return None;
        }
        for &store in stores {
            let stored = function.args(store)[1 + read.lane()];
            if stored.is_none()
                || function.op(stored) == Op::Undef
                || !self.accesses().may_precede(store, read.inst())
            {
                continue;
            }
            let known = self.of(stored);
            if function.ty(stored) != ty || known.is_unbounded_float() {
                return None;
            }
            add(known);
        }
        contents
    }
}
