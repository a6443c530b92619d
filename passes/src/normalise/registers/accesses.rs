//! Where a function loads and stores registers.

use hlslc_common::id_arena::Arena;
use hlslc_vsir::{BlockId, Function, InstId, Op, Type, Variable, VariableId};
use rustc_hash::FxHashMap;

/// More than DXBC's 4,096 registers take, and few enough for dense tables.
const MOST_ROWS: u32 = 1 << 16;

/// Whether `variable` has the form of a register file: integers, one to a row, that start
/// undefined.
pub(super) fn holds_registers(variable: &Variable) -> bool {
    (variable.ty, variable.lanes) == (Type::Int, 1)
        && variable.initial.is_empty()
        && variable.rows <= MOST_ROWS
}

/// A load or a store.
#[derive(Clone, Copy, Default)]
pub(super) struct Access {
    pub inst: InstId,
    pub block: BlockId,
    /// Its rank among all accesses, in source order.
    pub position: u32,
    /// The row, counted through all the variables.
    pub lane: u32,
}

pub(super) struct Accesses {
    /// In source order.
    pub loads: Vec<Access>,
    /// By lane, then in source order.
    pub stores: Vec<Access>,
    /// By lane: where its stores start. A last entry ends those of the last lane.
    starts: Vec<u32>,
    /// By block: the position after its last access.
    pub block_ends: Vec<u32>,
}

impl Accesses {
    /// `None` if there are none, or if a computed index keeps the registers in memory.
    pub fn new(function: &Function, variables: &Arena<Variable, VariableId>) -> Option<Self> {
        let mut loads = Vec::new();
        let mut stores = Vec::new();
        let mut block_ends = Vec::with_capacity(function.blocks.len());
        let mut first_lanes = FxHashMap::default();
        let mut starts = vec![0];
        for (block, code) in function.blocks.iter() {
            for &inst in &code.insts {
                let (Op::Load { variable, row } | Op::Store { variable, row }) = function[inst].op
                else {
                    continue;
                };
                let args = function.args(inst);
                let file = &variables[variable];
                if !holds_registers(file) {
                    continue;
                } else if args[0].is_some() || row >= file.rows || function[inst].lanes() > 1 {
                    return None;
                }
                let first = *first_lanes.entry(variable).or_insert_with(|| {
                    starts.resize(starts.len() + file.rows as usize, 0);
                    starts.len() as u32 - 1 - file.rows
                });
                let access = Access {
                    inst,
                    block,
                    position: (loads.len() + stores.len()) as u32,
                    lane: first + row,
                };
                match args.get(1) {
                    None => loads.push(access),
                    Some(value) if value.is_some() => stores.push(access),
                    Some(_) => {}
                }
            }
            block_ends.push((loads.len() + stores.len()) as u32);
        }
        if first_lanes.is_empty() {
            return None;
        }
        let stores = by_lane(&stores, &mut starts);
        Some(Self {
            loads,
            stores,
            starts,
            block_ends,
        })
    }

    /// The stores to one lane, in source order.
    pub fn stores_to(&self, lane: u32) -> &[Access] {
        &self.stores[self.starts[lane as usize] as usize..self.starts[lane as usize + 1] as usize]
    }
}

/// A counting sort, which leaves in `starts` where each lane starts.
fn by_lane(stores: &[Access], starts: &mut [u32]) -> Vec<Access> {
    for store in stores {
        starts[store.lane as usize] += 1;
    }
    for lane in 1..starts.len() {
        starts[lane] += starts[lane - 1];
    }
    let mut sorted = vec![Access::default(); stores.len()];
    for store in stores.iter().rev() {
        starts[store.lane as usize] -= 1;
        sorted[starts[store.lane as usize] as usize] = *store;
    }
    sorted
}
