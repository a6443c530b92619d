//! Finds dot products that the source spells out, as in `c.r * 0.3 + c.g * 0.6 + c.b * 0.1`.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Function, InstFlags, InstId, Op, Value};
use smallvec::SmallVec;

use super::dots::is_vector;
use crate::analysis::Uses;
use crate::machine::block_ids;

type Lanes = SmallVec<[Value; 4]>;

/// Returns whether there were any.
pub(super) fn find_dots(function: &mut Function) -> bool {
    let (mut uses, mut changed) = (None, false);
    let is_product =
        |function: &Function, value| matches!(function.op(value), Op::Alu(Alu::FMul) | Op::Dot);
    for block in block_ids(function) {
        for position in 0..function[block].insts.len() {
            let id = function[block].insts[position];
            if !matches!(function[id].op, Op::Alu(Alu::FAdd))
                || !function
                    .args(id)
                    .iter()
                    .all(|&term| is_product(function, term))
            {
                continue;
            }
            let Some(args) = as_dot(function, id) else {
                continue;
            };
            let uses = uses.get_or_insert_with(|| Uses::new(function));
            let earlier = &function[block].insts[position.saturating_sub(NEAR)..position];
            if function
                .args(id)
                .iter()
                .all(|&term| uses.of(term) == 1 && earlier.contains(&term.inst()))
            {
                function.rewrite(id, Op::Dot, &args);
                changed = true;
            }
        }
    }
    changed
}

/// How far before their sum the products may stand.
const NEAR: usize = 32;

/// The operands of one dot product for the sum of two products, if each side is one vector.
fn as_dot(function: &Function, sum: InstId) -> Option<SmallVec<[Value; 8]>> {
    let terms = [0, 1].map(|at| function.args(sum)[at].inst());
    let is_loose = |id: InstId| {
        !function[id].flags.contains(InstFlags::PRECISE)
            && function[id].precision == function[sum].precision
    };
    let [first, second] =
        terms.map(|term| function.args(term).split_at(function.args(term).len() / 2));
    (is_loose(sum) && terms.into_iter().all(is_loose) && first.0.len() + second.0.len() <= 4)
        .then_some(())?;
    [second, (second.1, second.0)]
        .into_iter()
        .find_map(|second| {
            let sides = [(first.0, second.0), (first.1, second.1)]
                .map(|(old, new)| old.iter().chain(new).copied().collect::<Lanes>());
            sides
                .iter()
                .all(|side| is_vector(function, side))
                .then(|| sides.into_iter().flatten().collect())
        })
}
