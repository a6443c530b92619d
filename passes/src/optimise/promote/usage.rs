//! Finds what a function does with each variable.

use hlslc_vsir::{Function, Op, Program, Value, Variable};
use rustc_hash::{FxHashMap, FxHashSet};

use super::origins::Rows;

/// One lane of one row of a variable.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Cell {
    pub row: u32,
    pub lane: usize,
}

/// What a function does with one variable.
#[derive(Clone, Default)]
pub(super) struct Usage {
    /// Some access may be inside the variable.
    pub is_used: bool,
    has_load: bool,
    pub has_indexed_load: bool,
    pub has_indexed_store: bool,
    /// Some cell is given two different values, or one that is not a leaf.
    is_rewritten: bool,
    /// A load may run before one of the stores, and see what the variable starts with.
    may_load_before_store: bool,
    /// The leaf that is stored in each cell. It is incomplete once the variable is rewritten.
    pub contents: FxHashMap<Cell, Value>,
    /// The rows that each load may read. The same holds for these.
    pub loads: FxHashSet<Rows>,
    /// For a variable with initial values: the cells that the entry block stores before any load.
    first_stores: FxHashSet<Cell>,
}

impl Usage {
    /// Whether all that the variable starts with is overwritten before it can be read.
    pub fn hides_initial_values(&self, variable: &Variable) -> bool {
        let is_hidden = |row| {
            let mut lanes = 0..usize::from(variable.lanes);
            lanes.all(|lane| self.first_stores.contains(&Cell { row, lane }))
        };
        !variable.initial.is_empty() && (0..variable.rows).all(is_hidden)
    }

    /// Whether every load can be given [`Self::contents`], wherever it stands. A load that comes
    /// before its store would read an undefined value, so it may as well read the stored one. That
    /// fails if the variable has initial values.
    pub fn has_fixed_contents(&self, variable: &Variable) -> bool {
        !self.has_indexed_store
            && !self.is_rewritten
            && (!self.may_load_before_store || variable.initial.is_empty())
    }

    /// Whether [`Self::contents`] leaves no cell with its initial value.
    pub fn covers(&self, variable: &Variable) -> bool {
        let cells = variable.rows as usize * usize::from(variable.lanes);
        variable.initial.is_empty() || self.contents.len() == cells
    }

    fn note_load(&mut self, function: &Function, row: u32, index: Value) {
        self.has_load = true;
        self.has_indexed_load |= index.is_some();
        if !self.is_rewritten {
            self.loads.insert(Rows::of(function, row, index));
        }
    }

    fn note_stored(&mut self, function: &Function, cell: Cell, value: Value) {
        if self.is_rewritten || function.op(value) == Op::Undef {
            return;
        }
        self.is_rewritten = !function.is_leaf(value.inst())
            || (self.contents.insert(cell, value)).is_some_and(|earlier| earlier != value);
    }
}

/// By variable.
pub(super) fn find_usages(program: &Program, function: &Function) -> Vec<Usage> {
    let mut usages = vec![Usage::default(); program.variables.len()];
    for (block_id, block) in function.blocks.iter() {
        for &id in &block.insts {
            let op = function[id].op;
            let (Op::Load { variable, row } | Op::Store { variable, row }) = op else {
                continue;
            };
            let usage = &mut usages[variable.index()];
            let variable = &program.variables[variable];
            let args = function.args(id);
            let index = args[0];
            usage.is_used |= index.is_some() || row < variable.rows;
            if let Op::Load { .. } = op {
                usage.note_load(function, row, index);
                continue;
            }

            let precedes_loads = block_id == Function::ENTRY && !usage.has_load;
            usage.may_load_before_store |= !precedes_loads;
            usage.has_indexed_store |= index.is_some();
            for (lane, &value) in args[1..].iter().enumerate() {
                if value.is_none() {
                    continue;
                }
                let cell = Cell { row, lane };
                if precedes_loads && index.is_none() && !variable.initial.is_empty() {
                    usage.first_stores.insert(cell);
                }
                usage.note_stored(function, cell, value);
            }
        }
    }
    usages
}
