//! Store-to-load forwarding and dead store elimination for variables, within each block.
//!
//! Only accesses at a fixed row take part. One with a computed index may touch any row, so it makes
//! stale all that is known of its variable. That takes no search: each variable counts such
//! accesses, and each remembered store holds the counts of its time.

use hlslc_vsir::{BlockId, Function, InstId, Op, Program, Value, VariableId};
use rustc_hash::FxHashMap;

use crate::analysis::Preserved;
use crate::optimise::remove_dead_code;
use crate::{Context, Outcome, Pass};

pub(in crate::optimise) const PASS: Pass = Pass::new(
    "forward-stores",
    "Reads what an array was just given without loading it, and drops overwritten stores.",
    run,
)
.preserves(Preserved::CFG);

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let variable_count = program.variables.len();
    if variable_count == 0 {
        return Ok(false);
    }
    let mut changed = false;
    for (_, function) in program.functions.iter_mut() {
        let mut forwarder = Forwarder {
            indexed: vec![IndexedAccesses::default(); variable_count],
            ..Forwarder::default()
        };
        for block in function.block_ids() {
            forwarder.visit_block(function, block);
        }
        changed |= forwarder.dropped_lanes > 0;
        if !forwarder.forwarded.is_empty() {
            function.is_simplified = false;
            changed |= remove_dead_code(function);
        }
        changed |= forwarder.replaced_uses > 0;
        context.count("uses-forwarded", forwarder.replaced_uses);
        context.count("lanes-dropped", forwarder.dropped_lanes);
    }
    Ok(changed)
}

/// One lane of a fixed row.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Cell {
    variable: VariableId,
    row: u32,
    lane: usize,
}

/// The last write of a [`Cell`], while no load has really read it.
#[derive(Clone, Copy)]
struct Write {
    block: BlockId,
    store: InstId,
    value: Value,
    /// Those of the variable at that time.
    indexed: IndexedAccesses,
}

/// How many loads and stores with a computed index a variable has had.
#[derive(Clone, Copy, Default)]
struct IndexedAccesses {
    loads: u32,
    stores: u32,
}

#[derive(Default)]
struct Forwarder {
    writes: FxHashMap<Cell, Write>,
    /// By variable.
    indexed: Vec<IndexedAccesses>,
    /// The value that stands for each lane of a load.
    forwarded: FxHashMap<Value, Value>,
    replaced_uses: usize,
    dropped_lanes: usize,
}

impl Forwarder {
    fn visit_block(&mut self, function: &mut Function, block: BlockId) {
        for position in 0..function[block].insts.len() {
            let id = function[block].insts[position];
            if !self.forwarded.is_empty() {
                self.replace_uses(function.args_mut(id));
            }
            let has_index = |function: &Function| function.args(id)[0].is_some();
            match function[id].op {
                Op::Load { variable, .. } if has_index(function) => {
                    self.indexed[variable.index()].loads += 1;
                }
                Op::Store { variable, .. } if has_index(function) => {
                    self.indexed[variable.index()].stores += 1;
                }
                Op::Load { variable, row } => {
                    for lane in 0..function[id].lanes() {
                        self.load(
                            function,
                            block,
                            id,
                            Cell {
                                variable,
                                row,
                                lane,
                            },
                        );
                    }
                }
                Op::Store { variable, row } => {
                    for lane in 0..function.args(id).len() - 1 {
                        self.store(
                            function,
                            block,
                            id,
                            Cell {
                                variable,
                                row,
                                lane,
                            },
                        );
                    }
                }
                _ => {}
            }
        }
        self.replace_uses(function[block].terminator.args_mut());
        if self.dropped_lanes > 0 {
            remove_empty_stores(function, block);
        }
    }

    fn load(&mut self, function: &Function, block: BlockId, load: InstId, cell: Cell) {
        let indexed = self.indexed[cell.variable.index()];
        if let Some(write) = self.writes.get(&cell)
            && write.block == block
            && write.indexed.stores == indexed.stores
            && function.ty(write.value) == function[load].ty
        {
            self.forwarded.insert(load.lane(cell.lane), write.value);
        } else {
            // The load stays and may read that write, which therefore has to stay too.
            self.writes.remove(&cell);
        }
    }

    fn store(&mut self, function: &mut Function, block: BlockId, store: InstId, cell: Cell) {
        let value = function.args(store)[1 + cell.lane];
        if value.is_none() {
            return;
        }
        let indexed = self.indexed[cell.variable.index()];
        let write = Write {
            block,
            store,
            value,
            indexed,
        };
        if let Some(earlier) = self.writes.insert(cell, write)
            && earlier.block == block
            && earlier.indexed.loads == indexed.loads
        {
            function.args_mut(earlier.store)[1 + cell.lane] = Value::NONE;
            self.dropped_lanes += 1;
        }
    }

    fn replace_uses(&mut self, operands: &mut [Value]) {
        for operand in operands {
            if let Some(&stored) = self.forwarded.get(operand) {
                *operand = stored;
                self.replaced_uses += 1;
            }
        }
    }
}

fn remove_empty_stores(function: &mut Function, block: BlockId) {
    let mut insts = std::mem::take(&mut function[block].insts);
    insts.retain(|&id| {
        let is_store = matches!(function[id].op, Op::Store { .. });
        !is_store || function.args(id)[1..].iter().any(|lane| lane.is_some())
    });
    function[block].insts = insts;
}
