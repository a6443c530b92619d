//! Whether a loop that may stay one is better unrolled.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{BlockId, Function, InstId, Op, Terminator, Type, Value};
use rustc_hash::FxHashSet;

use crate::analysis::Nesting;

/// The most iterations of a loop that is unrolled by choice.
pub(super) const MOST_CHOSEN: u32 = 32;
/// The lanes of arithmetic that unrolling may add.
const GROWTH: u32 = 64;
/// The same for a loop of at most [`FEW`] iterations whose counter indexes an array, which may then leave memory.
const GROWTH_FOR_ARRAYS: u32 = 192;
const FEW: u32 = 4;
/// Up to this many iterations, a body that is largely about its own counter is unrolled whatever its size.
const SEVERAL: u32 = 8;
/// The lanes that selecting one more row costs: four of it, and one to compare.
const SELECT: u32 = 5;

/// How often the search for counters may start over.
const MOST_ROUNDS: u32 = 8;

/// The cost of a body in lanes of arithmetic.
#[derive(Default)]
struct Body {
    /// What every copy has.
    kept: u32,
    /// What folds once the counters are constants, or stands in an arm that they decide.
    folded: u32,
    indexes_array: bool,
    /// The reads of constants at an index that the counters decide.
    selections: u32,
}

/// `copies` counts the last test too. `is_known` says which values from before the loop are constants.
pub(super) fn is_worth_it(
    function: &Function,
    head: BlockId,
    copies: u32,
    is_known: &dyn Fn(Value) -> bool,
) -> bool {
    if copies <= 2 {
        return true;
    }
    let (body, trips) = (measure(function, head, is_known), copies - 1);
    let allowed = if body.indexes_array && trips <= FEW {
        GROWTH_FOR_ARRAYS
    } else {
        GROWTH
    };
    trips.saturating_mul(body.kept.max(1)) <= allowed
        || (trips <= SEVERAL && body.folded >= body.kept.max(GROWTH))
}

/// Whether the copies are little longer than a loop that selects a constant with each value of its counter.
pub(super) fn beats_selecting(
    function: &Function,
    head: BlockId,
    copies: u32,
    is_known: &dyn Fn(Value) -> bool,
) -> bool {
    let (body, trips) = (measure(function, head, is_known), u64::from(copies - 1));
    let selecting = trips * u64::from(SELECT) * u64::from(body.selections.max(1));
    trips.saturating_sub(1) * u64::from(body.kept) <= u64::from(GROWTH) + selecting
}

/// The parameters in the loop that are constants in every copy, since they only depend on constants and each other.
///
/// It starts from all of the header's that enter as constants, and drops those that are given anything else, until
/// none is left to drop.
fn counters(
    function: &Function,
    head: BlockId,
    is_known: &dyn Fn(Value) -> bool,
) -> FxHashSet<InstId> {
    let Terminator::Loop {
        header, ref args, ..
    } = function[head].terminator
    else {
        return FxHashSet::default();
    };
    let entering = function[header]
        .params
        .iter()
        .zip(args)
        .filter(|&(_, &initial)| is_known(initial));
    let mut candidates: FxHashSet<InstId> = entering.map(|(&param, _)| param).collect();
    for _ in 0..MOST_ROUNDS {
        let mut constants = candidates.clone();
        for block in Nesting::blocks_inside(function, head).map(|id| &function[id]) {
            let is_constant = |constants: &FxHashSet<InstId>, value: Value| {
                value.is_none() || constants.contains(&value.inst()) || is_known(value)
            };
            for &id in block
                .insts
                .iter()
                .filter(|&&id| matches!(function[id].op, Op::Alu(_)))
            {
                constants.extend(
                    function
                        .args(id)
                        .iter()
                        .all(|&arg| is_constant(&constants, arg))
                        .then_some(id),
                );
            }
            match block.terminator {
                Terminator::If {
                    condition, merge, ..
                } if is_constant(&constants, condition) => {
                    constants.extend(&function[merge].params)
                }
                Terminator::Jump {
                    target, ref args, ..
                } => {
                    for (param, &arg) in function[target].params.iter().zip(args) {
                        if !is_constant(&constants, arg) {
                            constants.remove(param);
                        }
                    }
                }
                _ => {}
            }
        }
        if candidates.iter().all(|param| constants.contains(param)) {
            constants.retain(|&id| function[id].op == Op::Param);
            return constants;
        }
        candidates.retain(|param| constants.contains(param));
    }
    FxHashSet::default()
}

fn measure(function: &Function, head: BlockId, is_known: &dyn Fn(Value) -> bool) -> Body {
    let mut body = Body::default();
    let Terminator::Loop { header, .. } = function[head].terminator else {
        return body;
    };
    let mut constants = counters(function, head, is_known);
    // The blocks before this one are in an arm that the counters decide.
    let mut decided_until = header;
    for block in Nesting::blocks_inside(function, head) {
        let is_constant = |constants: &FxHashSet<InstId>, value: &Value| {
            value.is_none() || constants.contains(&value.inst()) || is_known(*value)
        };
        for &id in &function[block].insts {
            let (op, args) = (function[id].op, function.args(id));
            let folds = matches!(op, Op::Alu(_) | Op::Dot | Op::Table { .. })
                && args.iter().all(|arg| is_constant(&constants, arg));
            let is_access = matches!(op, Op::Load { .. } | Op::Store { .. } | Op::Table { .. });
            body.indexes_array |=
                is_access && args[0].is_some() && is_constant(&constants, &args[0]);
            let reads_constants = matches!(op, Op::Uniform { .. } | Op::Table { .. });
            body.selections += u32::from(reads_constants && is_constant(&constants, &args[0]));
            let cost = match op {
                Op::Alu(Alu::Pack | Alu::LowHalf | Alu::HighHalf) => 0,
                Op::Alu(op) if op != Alu::Select && function.involves(id, Type::Double) => 12,
                Op::Alu(_) | Op::Table { .. } => 1,
                Op::Dot => 4,
                _ if op.is_machine_operand() || is_access => 0,
                _ => 12,
            };
            constants.extend(folds.then_some(id));
            *(if folds || block < decided_until {
                &mut body.folded
            } else {
                &mut body.kept
            }) += cost;
        }
        match function[block].terminator {
            Terminator::If {
                condition, merge, ..
            } if is_constant(&constants, &condition) => decided_until = decided_until.max(merge),
            Terminator::If { .. } => body.kept += 8,
            Terminator::Loop { .. } | Terminator::Switch { .. } => body.kept += GROWTH,
            _ => {}
        }
    }
    // A decided arm runs in some of the copies.
    body.kept += body.folded / 4;
    body
}
