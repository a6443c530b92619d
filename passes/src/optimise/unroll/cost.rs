//! What the copies of a loop would cost, in lanes of arithmetic.
//!
//! In a copy the *counters* are constants: the parameters that depend only on constants and on each
//! other. The estimate predicts what folds with them. It is a heuristic, and no result depends on
//! it.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{BlockId, Function, InstId, Op, Terminator, Type, Value};
use rustc_hash::FxHashSet;

use super::Constants;
use crate::analysis::Nesting;

/// What all copies together may cost.
const BUDGET: u32 = 64;
/// The same for a short loop whose counter indexes an array, which may then leave memory.
const BUDGET_FOR_ARRAYS: u32 = 192;
const MOST_TRIPS_FOR_ARRAYS: u32 = 4;
/// Up to this trip count, a body of which half folds is unrolled whatever its size.
const MOST_TRIPS_FOR_FOLDING: u32 = 8;

const COST_OF_DOT: u32 = 4;
/// Of a sample, a write, arithmetic on doubles, or anything else.
const COST_OF_ACCESS: u32 = 12;
const COST_OF_BRANCH: u32 = 8;
/// Of selecting one more row: four lanes of it, and one to compare.
const COST_OF_SELECTING: u32 = 5;

/// How often the search for counters may start over.
const MOST_ROUNDS: u32 = 8;

/// The estimate for one copy of a loop's body.
#[derive(Default)]
pub(super) struct Body {
    /// The cost of what every copy has.
    kept: u32,
    /// The cost of what folds with the counters, or stands in an arm that they decide.
    folded: u32,
    /// The counters decide an index into a variable or a table.
    indexes_array: bool,
    /// The reads of uniforms and tables at an index that the counters decide.
    constant_reads: u32,
}

impl Body {
    /// For the loop that `head` opens.
    pub fn estimate(function: &Function, head: BlockId, outside: Constants<'_>) -> Self {
        let mut body = Self::default();
        let mut constants = find_counters(function, head, outside);
        // The blocks before this one are in an arm that the counters decide.
        let mut decided_until = head;
        for block in Nesting::blocks_inside(function, head) {
            for &id in &function[block].insts {
                let op = function[id].op;
                let args = function.args(id);
                body.note_index(op, args, &constants);
                let folds = matches!(op, Op::Alu(_) | Op::Dot | Op::Table { .. })
                    && constants.has_all(args);
                if folds {
                    constants.insts.insert(id);
                }
                if folds || block < decided_until {
                    body.folded += cost_of(function, id);
                } else {
                    body.kept += cost_of(function, id);
                }
            }
            match function[block].terminator {
                Terminator::If {
                    condition, merge, ..
                } if constants.has(condition) => decided_until = decided_until.max(merge),
                Terminator::If { .. } => body.kept += COST_OF_BRANCH,
                Terminator::Loop { .. } | Terminator::Switch { .. } => body.kept += BUDGET,
                _ => {}
            }
        }
        // A decided arm is still there in some of the copies.
        body.kept += body.folded / 4;
        body
    }

    fn note_index(&mut self, op: Op, args: &[Value], constants: &ConstantsInCopy<'_>) {
        if let Op::Load { .. } | Op::Store { .. } | Op::Table { .. } = op {
            self.indexes_array |= args[0].is_some() && constants.has(args[0]);
        }
        if let Op::Uniform { .. } | Op::Table { .. } = op {
            self.constant_reads += u32::from(constants.has(args[0]));
        }
    }

    /// Whether copies of `trips` whole iterations are better than a loop.
    pub fn is_cheaper_unrolled(&self, trips: u32) -> bool {
        let budget = if self.indexes_array && trips <= MOST_TRIPS_FOR_ARRAYS {
            BUDGET_FOR_ARRAYS
        } else {
            BUDGET
        };
        let is_small = trips.saturating_mul(self.kept.max(1)) <= budget;
        let mostly_folds = trips <= MOST_TRIPS_FOR_FOLDING && self.folded >= self.kept.max(BUDGET);
        is_small || mostly_folds
    }

    /// Whether the copies are little longer than a loop in which each read of constants selects
    /// among as many rows as there are iterations.
    pub fn beats_selecting(&self, trips: u32) -> bool {
        let trips = u64::from(trips);
        let further_bodies = trips.saturating_sub(1) * u64::from(self.kept);
        let reads = u64::from(self.constant_reads.max(1));
        further_bodies <= u64::from(BUDGET) + reads * trips * u64::from(COST_OF_SELECTING)
    }
}

fn cost_of(function: &Function, id: InstId) -> u32 {
    let op = function[id].op;
    match op {
        Op::Alu(Alu::Pack | Alu::LowHalf | Alu::HighHalf) => 0,
        Op::Alu(op) if op != Alu::Select && function.involves(id, Type::Double) => COST_OF_ACCESS,
        Op::Alu(_) | Op::Table { .. } => 1,
        Op::Dot => COST_OF_DOT,
        Op::Load { .. } | Op::Store { .. } => 0,
        _ if op.is_machine_operand() => 0,
        _ => COST_OF_ACCESS,
    }
}

/// The values that are constants in every copy.
struct ConstantsInCopy<'a> {
    /// Those of the loop.
    insts: FxHashSet<InstId>,
    outside: Constants<'a>,
}

impl ConstantsInCopy<'_> {
    fn has(&self, value: Value) -> bool {
        value.is_none() || self.insts.contains(&value.inst()) || (self.outside)(value).is_some()
    }

    fn has_all(&self, values: &[Value]) -> bool {
        values.iter().all(|&value| self.has(value))
    }

    /// Follows the body of the loop once. A parameter goes if any jump gives it something else.
    fn propagate(&mut self, function: &Function, head: BlockId) {
        for block in Nesting::blocks_inside(function, head).map(|id| &function[id]) {
            for &id in &block.insts {
                if matches!(function[id].op, Op::Alu(_)) && self.has_all(function.args(id)) {
                    self.insts.insert(id);
                }
            }
            match &block.terminator {
                &Terminator::If {
                    condition, merge, ..
                } if self.has(condition) => self.insts.extend(&function[merge].params),
                Terminator::Jump { target, args, .. } => {
                    for (param, &arg) in function[*target].params.iter().zip(args) {
                        if !self.has(arg) {
                            self.insts.remove(param);
                        }
                    }
                }
                _ => {}
            }
        }
    }
}

/// The counters, by an optimistic fixed point: every parameter of the header that enters as a
/// constant is taken for one, and those that prove not to be are dropped until none does.
fn find_counters<'a>(
    function: &Function,
    head: BlockId,
    outside: Constants<'a>,
) -> ConstantsInCopy<'a> {
    let mut candidates = FxHashSet::default();
    if let Terminator::Loop { header, args, .. } = &function[head].terminator {
        for (&param, &initial) in function[*header].params.iter().zip(args) {
            if outside(initial).is_some() {
                candidates.insert(param);
            }
        }
    }
    for _ in 0..MOST_ROUNDS {
        let insts = candidates.clone();
        let mut constants = ConstantsInCopy { insts, outside };
        constants.propagate(function, head);
        if candidates.is_subset(&constants.insts) {
            constants.insts.retain(|&id| function[id].op == Op::Param);
            return constants;
        }
        candidates.retain(|param| constants.insts.contains(param));
    }
    let insts = FxHashSet::default();
    ConstantsInCopy { insts, outside }
}
