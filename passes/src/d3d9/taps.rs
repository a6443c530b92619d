//! Rematerialises the coordinates of a grid of samples, such as a box filter's.
//!
//! Value numbering computes each column's `x` and each row's `y` once. A sample needs the two side by side in one
//! register, which then takes two copies. Computing `centre + step * (i, j)` again for each sample takes one instruction.
//!
//! The result is exact: a factor of 1 or -1 does not round, and in Direct3D 9 a factor of 0 gives 0 for any step.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Function, Inst, InstId, Op, Program, Stage, TextureOperands, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use crate::analysis::Uses;
use crate::machine::{constant, insert_before};
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "recompute-taps",
    "Gives each sample of a grid an instruction for its coordinates.",
    run,
)
.stages(Stage::Legal, Stage::Legal)
.keeps_cfg();

/// The samples of the smallest grid.
const FEWEST_TAPS: usize = 4;

/// One coordinate as `centre + step * factor`. Without a step the factor is the offset itself.
#[derive(Clone, Copy)]
struct Offset {
    centre: Value,
    step: Option<Value>,
    factor: f32,
}

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    Ok(program
        .functions
        .iter_mut()
        .fold(false, |changed, (_, function)| {
            recompute(function) | changed
        }))
}

fn recompute(function: &mut Function) -> bool {
    let coordinates = |id: InstId| {
        let Op::Texture(_) = function[id].op else {
            return None;
        };
        let pair = [0, 1].map(|axis| function.args(id)[TextureOperands::COORDINATES + axis]);
        pair.iter()
            .all(|lane| lane.is_some() && !lane.has_modifiers())
            .then_some((id, pair))
    };
    let taps: Vec<(InstId, [Value; 2])> = function.placed().filter_map(coordinates).collect();
    if taps.len() < FEWEST_TAPS {
        return false;
    }
    let mut partners = FxHashMap::<Value, usize>::default();
    for pair in taps.iter().map(|tap| tap.1).collect::<FxHashSet<_>>() {
        pair.into_iter()
            .for_each(|lane| *partners.entry(lane).or_default() += 1);
    }
    // The centre is what most coordinates can be seen as an offset from.
    let mut votes = FxHashMap::<Value, usize>::default();
    for offset in partners.keys().flat_map(|&lane| offsets(function, lane)) {
        *votes.entry(offset.centre).or_default() += 1;
    }

    let mut added = Vec::new();
    let mut replaced = FxHashSet::default();
    for (tap, pair) in taps
        .into_iter()
        .filter(|(_, pair)| pair.iter().all(|lane| partners[lane] > 1))
    {
        let best = |lane| {
            offsets(function, lane)
                .into_iter()
                .max_by_key(|offset| votes[&offset.centre])
        };
        let [Some(x), Some(y)] = pair.map(best) else {
            continue;
        };
        if votes[&x.centre].min(votes[&y.centre]) < 2 {
            continue;
        }
        let Some(lanes) = vector_form(function, [x, y]) else {
            continue;
        };
        for (axis, (op, args)) in lanes.into_iter().enumerate() {
            let id = function.add(
                Inst::new(Op::Alu(op), Type::Float, 1, function[tap].span),
                &args,
            );
            function.args_mut(tap)[TextureOperands::COORDINATES + axis] = id.lane(0);
            added.push((tap, id));
        }
        replaced.extend(
            pair.into_iter()
                .filter(|&lane| matches!(function.op(lane), Op::Alu(_)))
                .map(Value::inst),
        );
    }
    if added.is_empty() {
        return false;
    }
    insert_before(function, added);
    let uses = Uses::new(function);
    for (_, block) in function.blocks.iter_mut() {
        block
            .insts
            .retain(|id| !replaced.contains(id) || uses.of(id.lane(0)) > 0);
    }
    true
}

/// The ways to see `lane` as an offset from another value, and as none from itself.
fn offsets(function: &Function, lane: Value) -> SmallVec<[Offset; 3]> {
    let mut found = smallvec![Offset {
        centre: lane,
        step: None,
        factor: 0.0
    }];
    let inst = &function[lane.inst()];
    if !inst.flags.is_empty() || inst.lanes() != 1 {
        return found;
    }
    let number = |value| function.constant(value).map(f32::from_bits);
    let mut add = |centre: Value, step: Value, factor: f32| {
        if centre.has_modifiers() || number(centre).is_some() {
            return;
        }
        found.push(match number(step) {
            Some(_) if factor != 1.0 => return,
            Some(offset) => Offset {
                centre,
                step: None,
                factor: offset,
            },
            None if step.is_negated() => Offset {
                centre,
                step: Some(step.negated()),
                factor: -factor,
            },
            None => Offset {
                centre,
                step: Some(step),
                factor,
            },
        });
    };
    match (inst.op, function.args(lane.inst())) {
        (Op::Alu(Alu::FAdd), &[a, b]) => {
            add(a, b, 1.0);
            add(b, a, 1.0);
        }
        (Op::Alu(Alu::FMad), &[step, factor, centre]) => {
            number(factor)
                .into_iter()
                .for_each(|factor| add(centre, step, factor));
        }
        _ => {}
    }
    found
}

/// The operation and operands of a lane.
type Lane = (Alu, SmallVec<[Value; 3]>);

/// One operation for both coordinates, if they need any and there is one.
fn vector_form(function: &mut Function, [x, y]: [Offset; 2]) -> Option<[Lane; 2]> {
    let mut number = |factor: f32| constant(function, Type::Float, factor.to_bits());
    let Some(any_step) = x.step.or(y.step) else {
        let is_centre = x.factor == 0.0 && y.factor == 0.0;
        return (!is_centre)
            .then(|| [x, y].map(|it| (Alu::FAdd, smallvec![it.centre, number(it.factor)])));
    };
    if [x, y]
        .iter()
        .any(|it| it.step.is_none() && it.factor != 0.0)
    {
        return None;
    }
    let is_sum = x.factor == y.factor && x.factor.abs() == 1.0;
    Some([x, y].map(|it| {
        let step = it.step.unwrap_or(any_step);
        match is_sum {
            true => (
                Alu::FAdd,
                smallvec![
                    it.centre,
                    if it.factor < 0.0 {
                        step.negated()
                    } else {
                        step
                    }
                ],
            ),
            false => (Alu::FMad, smallvec![step, number(it.factor), it.centre]),
        }
    }))
}
