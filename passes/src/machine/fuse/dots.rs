//! Chooses between a dot product and a chain of multiply-adds.
//!
//! A dot product wants each side in one register. Where a side runs down a column of a matrix whose rows are in
//! registers, chains are better: those of neighbouring columns pack into vectors. A `precise` product makes the same
//! choice, as in FXC, and its chain rounds each product and each sum.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Function, Inst, InstFlags, InstId, Op, Value};
use smallvec::SmallVec;

use crate::machine::{block_ids, insert_before};

type Lanes = SmallVec<[Value; 4]>;

pub(super) fn expand(function: &mut Function) {
    let (mut steps, mut dots) = (Vec::new(), Vec::<InstId>::new());
    for block in block_ids(function) {
        dots.clear();
        dots.extend(
            function[block]
                .insts
                .iter()
                .filter(|&&id| matches!(function[id].op, Op::Dot)),
        );
        // The dots of one `mul` decide together, and the next then sees how their results lie.
        let mut first = 0;
        while let Some(&dot) = dots.get(first) {
            let end = first
                + dots[first..]
                    .iter()
                    .take(16)
                    .take_while(|&&other| function[other].span == function[dot].span)
                    .count();
            let chosen: SmallVec<[usize; 16]> = (first..end)
                .filter(|&at| prefers_chain(function, &dots, at))
                .collect();
            for dot in chosen.into_iter().map(|at| dots[at]) {
                if function[dot].flags.contains(InstFlags::PRECISE) {
                    write_precise_chain(function, dot, &mut steps);
                } else {
                    write_chain(function, dot, &mut steps);
                }
            }
            first = end;
        }
    }
    insert_before(function, steps);
}

fn sides(function: &Function, dot: InstId) -> [&[Value]; 2] {
    let args = function.args(dot);
    args.split_at(args.len() / 2).into()
}

/// How far away the dots of the same row or column of a product can be.
const NEAR: usize = 4;

fn prefers_chain(function: &Function, dots: &[InstId], at: usize) -> bool {
    let own = sides(function, dots[at]);
    let is_precise = function[dots[at]].flags.contains(InstFlags::PRECISE);
    // Two shaders must round one precise product alike, even if one of them reads a single lane of it.
    if is_precise && own.iter().any(|side| is_uniform_column(function, side)) {
        return true;
    }
    let near = &dots[at.saturating_sub(NEAR)..dots.len().min(at + NEAR + 1)];
    // The dots that differ from this one only in `side`.
    let siblings_by = |side: usize| {
        near.iter().filter(move |&&other| {
            other != dots[at]
                && function[other].op == Op::Dot
                && sides(function, other)[1 - side] == own[1 - side]
        })
    };
    let mut has_siblings = false;
    for side in [0, 1] {
        let mut siblings = siblings_by(side).peekable();
        // Separate dots of a few vectors with the rows of one matrix gather each vector once.
        let is_outnumbered = || {
            siblings_by(side).all(|&other| function[other].span != function[dots[at]].span)
                && siblings_by(side).count() < siblings_by(1 - side).count()
        };
        if siblings.peek().is_some() && !is_outnumbered() {
            // The shared side is gathered once for all of them.
            let is_across = |&other: &InstId| {
                let rows = own[side].iter().zip(sides(function, other)[side]);
                rows.filter(|&(&a, &b)| {
                    function.constant(a).is_some() || is_vector(function, &[a, b])
                })
                .count()
                    * 2
                    > own[side].len()
            };
            if copies(function, own[side]) > 1
                || (!are_together(function, own[side], DEEPEST) && siblings.any(is_across))
            {
                return true;
            }
            has_siblings = true;
        }
    }
    if has_siblings || is_precise {
        return false;
    }
    let copies = copies(function, own[0]) + copies(function, own[1]);
    1 + copies >= own[0].len() + usize::from(own[0].len() > 2 || copies == 0)
}

/// Whether `lanes` are the same component of different rows of uniforms.
fn is_uniform_column(function: &Function, lanes: &[Value]) -> bool {
    let is_below =
        |pair: &[Value]| pair[0].lane() == pair[1].lane() && pair[0].inst() != pair[1].inst();
    lanes
        .iter()
        .all(|&lane| matches!(function.op(lane), Op::Uniform { .. }))
        && lanes.windows(2).all(is_below)
}

/// The copies that it takes to bring `lanes` into one register, given that arithmetic can write anywhere.
fn copies(function: &Function, lanes: &[Value]) -> usize {
    let is_fixed = |value: Value| function.op(value).is_machine_operand();
    let is_same = |a: Value, b: Value| {
        function.are_in_one_row(a, b)
            || (function.constant(a).is_some() && function.constant(b).is_some())
    };
    if lanes.iter().all(|lane| lane.inst() == lanes[0].inst()) {
        return 0;
    }
    let is_first = |&(position, &lane): &(usize, &Value)| {
        is_fixed(lane)
            && !lanes[..position]
                .iter()
                .any(|&earlier| is_same(earlier, lane))
    };
    let places = lanes.iter().enumerate().filter(is_first).count();
    if places == 1 && lanes.iter().all(|&lane| is_fixed(lane)) {
        0
    } else {
        places
    }
}

const DEEPEST: u32 = 8;

/// Whether `lanes` are constants, or different components of one vector of the source.
pub(super) fn is_vector(function: &Function, lanes: &[Value]) -> bool {
    (function.constant(lanes[0]).is_some() || lanes[0] != lanes[1])
        && are_together(function, lanes, DEEPEST)
}

/// Whether `lanes` look like components of one vector of the source.
fn are_together(function: &Function, lanes: &[Value], depth: u32) -> bool {
    if lanes.iter().all(|lane| lane.inst() == lanes[0].inst()) {
        return true;
    }
    let first = &function[lanes[0].inst()];
    let is_alike = |lane: &Value| {
        function[lane.inst()].op == first.op && function[lane.inst()].span == first.span
    };
    match first.op {
        Op::Const(_) => lanes.iter().all(|&lane| function.constant(lane).is_some()),
        Op::Alu(op) if lanes.iter().all(is_alike) => (0..op.arity()).all(|position| {
            let operands: Lanes = lanes
                .iter()
                .map(|lane| function.args(lane.inst())[position])
                .collect();
            // Following one operand that differs is enough, and keeps this linear.
            depth == 0
                || position > 0 && differs(function, lanes, position - 1)
                || are_together(function, &operands, depth - 1)
        }),
        Op::Dot | Op::Param | Op::Derivative(_) => lanes.iter().all(is_alike),
        _ => lanes
            .iter()
            .all(|&lane| lane.inst() == lanes[0].inst() || function.are_in_one_row(lane, lanes[0])),
    }
}

fn differs(function: &Function, lanes: &[Value], position: usize) -> bool {
    lanes.iter().any(|lane| {
        function.args(lane.inst())[position] != function.args(lanes[0].inst())[position]
    })
}

/// Makes `dot` the last step of the chain, and appends the others to `steps`.
fn write_chain(function: &mut Function, dot: InstId, steps: &mut Vec<(InstId, InstId)>) {
    let [left, right] = sides(function, dot);
    let is_one = |value| function.constant(value) == Some(1f32.to_bits());
    // A term that needs no multiplication comes first, as the addend of the first multiply-add.
    let mut terms: SmallVec<[[Value; 2]; 4]> = left
        .iter()
        .zip(right)
        .map(|(&a, &b)| {
            if function.constant(a).is_some() {
                [b, a]
            } else {
                [a, b]
            }
        })
        .collect();
    let addend = terms
        .iter()
        .position(|term| is_one(term[1]))
        .map(|position| terms.remove(position)[0]);
    let (mut sum, last) = (addend, terms.len() - 1);
    for (position, [a, b]) in terms.into_iter().enumerate() {
        let (op, args): (_, Lanes) = sum.map_or_else(
            || (Alu::FMul, [a, b][..].into()),
            |sum| (Alu::FMad, [a, b, sum][..].into()),
        );
        if position == last {
            function.rewrite(dot, Op::Alu(op), &args);
        } else {
            sum = Some(add_step(function, dot, op, &args, steps));
        }
    }
}

/// As [`write_chain`], with a multiplication and an addition for each term, from first to last.
fn write_precise_chain(function: &mut Function, dot: InstId, steps: &mut Vec<(InstId, InstId)>) {
    let [left, right] = sides(function, dot).map(Lanes::from_slice);
    let mut sum = Value::NONE;
    for (position, (&a, &b)) in left.iter().zip(&right).enumerate() {
        let term = add_step(function, dot, Alu::FMul, &[a, b], steps);
        if position == 0 {
            sum = term;
        } else if position + 1 < left.len() {
            sum = add_step(function, dot, Alu::FAdd, &[sum, term], steps);
        } else {
            function.rewrite(dot, Op::Alu(Alu::FAdd), &[sum, term]);
        }
    }
}

/// Makes an instruction to go before `dot`, with its flags and precision.
fn add_step(
    function: &mut Function,
    dot: InstId,
    op: Alu,
    args: &[Value],
    steps: &mut Vec<(InstId, InstId)>,
) -> Value {
    let mut step: Inst = function[dot];
    step.op = Op::Alu(op);
    let id = function.add(step, args);
    steps.push((dot, id));
    id.lane(0)
}
