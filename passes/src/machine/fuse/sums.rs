//! Finds dot products that the source spells out, as in `c.r * 0.3 + c.g * 0.6 + c.b * 0.1`.
//!
//! A sum of two products becomes a dot product of two lanes, and a sum of that and a further
//! product one of three. So one forward sweep finds the whole.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Function, InstFlags, InstId, Op, Value};
use smallvec::SmallVec;

use super::dots::{is_vector, sides};
use crate::analysis::FunctionAnalyses;
use crate::machine::COMPONENTS;

/// How far before their sum the products may stand. Their operands stay live until the sum.
const WINDOW: usize = 32;

/// Returns the number of sums that became dot products.
pub(super) fn find_dots(function: &mut Function, analyses: &FunctionAnalyses) -> usize {
    let mut found = 0;
    for block in function.block_ids() {
        for position in 0..function[block].insts.len() {
            let sum = function[block].insts[position];
            if !is_sum_of_products(function, sum) {
                continue;
            }
            let Some(args) = dot_operands(function, sum) else {
                continue;
            };
            // The counts date from before the first rewrite, which changes none of a product's.
            let uses = analyses.uses(function);
            let nearby = &function[block].insts[position.saturating_sub(WINDOW)..position];
            let disappears = |&term: &Value| uses.of(term) == 1 && nearby.contains(&term.inst());
            if function.args(sum).iter().all(disappears) {
                function.rewrite(sum, Op::Dot, &args);
                found += 1;
            }
        }
    }
    found
}

fn is_sum_of_products(function: &Function, id: InstId) -> bool {
    let is_product = |&term: &Value| matches!(function.op(term), Op::Alu(Alu::FMul) | Op::Dot);
    matches!(function[id].op, Op::Alu(Alu::FAdd)) && function.args(id).iter().all(is_product)
}

/// The operands of one dot product for a sum of two products, if each side is then one vector.
fn dot_operands(function: &Function, sum: InstId) -> Option<SmallVec<[Value; 8]>> {
    let [first, second] = [0, 1].map(|position| function.args(sum)[position].inst());
    let may_round_differently = |id: InstId| {
        !function[id].flags.contains(InstFlags::PRECISE)
            && function[id].precision == function[sum].precision
    };
    let [a, b] = sides(function, first);
    let [c, d] = sides(function, second);
    let lanes = a.len() + c.len();
    if lanes > COMPONENTS || ![sum, first, second].into_iter().all(may_round_differently) {
        return None;
    }
    // Products commute, so either side of the second may continue the left side of the first.
    for order in [[a, c, b, d], [a, d, b, c]] {
        let args: SmallVec<[Value; 8]> = order.into_iter().flatten().copied().collect();
        if args.chunks(lanes).all(|side| is_vector(function, side)) {
            return Some(args);
        }
    }
    None
}
