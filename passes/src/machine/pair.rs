//! Joins a sine with the cosine, and a quotient with the remainder, of the same operands: DXBC computes both at once.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Function, InstId, Op, Program, Stage, Value};

use super::{block_ids, substitute};
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "pair",
    "Joins scalar sines with cosines and quotients with remainders.",
    run,
)
.stages(Stage::Legal, Stage::Legal);

/// How many earlier halves are searched.
const WINDOW: usize = 8;

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    Ok(program
        .functions
        .iter_mut()
        .fold(false, |changed, (_, function)| pair(function) | changed))
}

/// The joint operation that `id` is half of, and the lane of that half.
fn half(function: &Function, id: InstId) -> Option<(Op, usize)> {
    let joint = match function[id].op {
        Op::Alu(Alu::Sin) => (Op::SinCos, 0),
        Op::Alu(Alu::Cos) => (Op::SinCos, 1),
        Op::Alu(Alu::UDiv) => (Op::DivRem, 0),
        Op::Alu(Alu::URem) => (Op::DivRem, 1),
        _ => return None,
    };
    (function[id].lanes() == 1).then_some(joint)
}

fn pair(function: &mut Function) -> bool {
    let mut moved = Vec::new();
    for block in block_ids(function) {
        let mut insts = std::mem::take(&mut function[block].insts);
        let mut singles: Vec<(InstId, Op, usize)> = Vec::new();
        insts.retain(|&id| {
            let Some((joint, lane)) = half(function, id) else {
                return true;
            };
            let is_same = |a: &Value, b: &Value| {
                a == b
                    || function
                        .constant(*a)
                        .is_some_and(|bits| function.constant(*b) == Some(bits))
            };
            let is_mate = |&(other, op, other_lane): &(InstId, Op, usize)| {
                (
                    op,
                    1 - other_lane,
                    function[other].flags,
                    function[other].precision,
                ) == (joint, lane, function[id].flags, function[id].precision)
                    && function
                        .args(other)
                        .iter()
                        .zip(function.args(id))
                        .all(|(a, b)| is_same(a, b))
            };
            let Some(found) = singles.iter().position(is_mate) else {
                singles.drain(..singles.len().saturating_sub(WINDOW));
                singles.push((id, joint, lane));
                return true;
            };
            let (mate, ..) = singles.remove(found);
            function[mate].op = joint;
            function[mate].set_lanes(2);
            moved.resize(function.value_count(), Value::NONE);
            moved[mate.lane(0).index()] = mate.lane(1 - lane);
            moved[id.lane(0).index()] = mate.lane(lane);
            false
        });
        function[block].insts = insts;
    }
    if !moved.is_empty() {
        substitute(function, &moved);
    }
    !moved.is_empty()
}
