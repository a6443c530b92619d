//! Rematerialises the coordinates of a grid of texture samples, such as a box filter's. Each sample
//! of the grid is a *tap*.
//!
//! Value numbering computes each column's `x` and each row's `y` once. A tap needs the two side by
//! side in one register, which then takes two copies. Computing `centre + step * (i, j)` again for
//! each tap takes one instruction.
//!
//! The result is exact: a factor of 1 or -1 does not round, and in Direct3D 9 a factor of 0 gives 0
//! for any step.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Function, Inst, InstId, Op, Program, Stage, TextureOperands, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};

use super::operands::{literal, number};
use crate::analysis::{FunctionAnalyses, Preserved};
use crate::machine::insert_before;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "recompute-taps",
    "Gives each sample of a grid an instruction for its coordinates.",
    run,
)
.stages(Stage::Legal, Stage::Legal)
.preserves(Preserved::CFG);

/// The taps of the smallest grid.
const FEWEST_TAPS: usize = 4;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut recomputed = 0;
    for (id, function) in program.functions.iter_mut() {
        recomputed += recompute(function, context.analyses.of_mut(id));
    }
    context.count("taps-recomputed", recomputed);
    Ok(recomputed > 0)
}

struct Tap {
    inst: InstId,
    coordinates: [Value; 2],
}

impl Tap {
    fn of(function: &Function, inst: InstId) -> Option<Self> {
        let Op::Texture(_) = function[inst].op else {
            return None;
        };
        let coordinates =
            [0, 1].map(|axis| function.args(inst)[TextureOperands::COORDINATES + axis]);
        let is_plain = |lane: &Value| lane.is_some() && !lane.has_modifiers();
        coordinates
            .iter()
            .all(is_plain)
            .then_some(Self { inst, coordinates })
    }
}

/// One coordinate as `centre + step * factor`. Without a step the factor is the offset itself.
#[derive(Clone, Copy)]
struct Offset {
    centre: Value,
    step: Option<Value>,
    factor: f32,
}

/// What the taps of a function have in common.
struct Grid {
    /// By coordinate: in how many different pairs it stands.
    pairs: FxHashMap<Value, usize>,
    /// By value: how many coordinates can be seen as an offset from it.
    votes: FxHashMap<Value, usize>,
}

impl Grid {
    fn of(function: &Function, taps: &[Tap]) -> Self {
        let different: FxHashSet<[Value; 2]> = taps.iter().map(|tap| tap.coordinates).collect();
        let mut pairs = FxHashMap::<Value, usize>::default();
        for coordinate in different.into_iter().flatten() {
            *pairs.entry(coordinate).or_default() += 1;
        }
        let mut votes = FxHashMap::<Value, usize>::default();
        for offset in pairs
            .keys()
            .flat_map(|&coordinate| offsets(function, coordinate))
        {
            *votes.entry(offset.centre).or_default() += 1;
        }
        Self { pairs, votes }
    }

    /// A coordinate that several taps share, as an offset from the centre that has the most votes.
    fn offset_of(&self, function: &Function, coordinate: Value) -> Option<Offset> {
        if self.pairs[&coordinate] < 2 {
            return None;
        }
        let votes = |offset: &Offset| self.votes[&offset.centre];
        let best = offsets(function, coordinate)
            .into_iter()
            .max_by_key(votes)?;
        (votes(&best) >= 2).then_some(best)
    }
}

/// Returns the number of taps that get coordinates of their own.
fn recompute(function: &mut Function, analyses: &mut FunctionAnalyses) -> usize {
    let taps: Vec<Tap> = function
        .placed()
        .filter_map(|id| Tap::of(function, id))
        .collect();
    if taps.len() < FEWEST_TAPS {
        return 0;
    }
    let grid = Grid::of(function, &taps);
    let mut added = Vec::new();
    let mut replaced = FxHashSet::default();
    for tap in taps {
        let [Some(x), Some(y)] = tap.coordinates.map(|it| grid.offset_of(function, it)) else {
            continue;
        };
        let Some(formula) = Formula::for_both(function, x, y) else {
            continue;
        };
        // `pack` will join the two lanes, since they have one operation and one span.
        let inst = Inst::new(Op::Alu(formula.op), Type::Float, 1, function[tap.inst].span);
        for (axis, args) in formula.args.iter().enumerate() {
            let id = function.add(inst, args);
            function.args_mut(tap.inst)[TextureOperands::COORDINATES + axis] = id.lane(0);
            added.push((tap.inst, id));
        }
        for old in tap.coordinates {
            if let Op::Alu(_) = function.op(old) {
                replaced.insert(old.inst());
            }
        }
    }
    let recomputed = added.len() / 2;
    if recomputed > 0 {
        insert_before(function, added);
        analyses.invalidate(Preserved::CFG);
        let uses = analyses.uses(function);
        for (_, block) in function.blocks.iter_mut() {
            block
                .insts
                .retain(|id| !replaced.contains(id) || uses.of(id.lane(0)) > 0);
        }
    }
    recomputed
}

/// The ways to see `coordinate` as an offset from another value, and as none from itself.
fn offsets(function: &Function, coordinate: Value) -> SmallVec<[Offset; 3]> {
    let mut found = smallvec![Offset {
        centre: coordinate,
        step: None,
        factor: 0.0
    }];
    let inst = &function[coordinate.inst()];
    if !inst.flags.is_empty() || inst.lanes() != 1 {
        return found;
    }
    match (inst.op, function.args(coordinate.inst())) {
        (Op::Alu(Alu::FAdd), &[left, right]) => {
            found.extend(Offset::new(function, left, right, 1.0));
            found.extend(Offset::new(function, right, left, 1.0));
        }
        (Op::Alu(Alu::FMad), &[step, factor, centre]) => {
            if let Some(factor) = number(function, factor) {
                found.extend(Offset::new(function, centre, step, factor));
            }
        }
        _ => {}
    }
    found
}

impl Offset {
    /// The normal form, in which the step is neither a constant nor negated.
    fn new(function: &Function, centre: Value, step: Value, factor: f32) -> Option<Self> {
        if centre.has_modifiers() || number(function, centre).is_some() {
            return None;
        }
        let (step, factor) = match number(function, step) {
            Some(_) if factor != 1.0 => return None,
            Some(offset) => (None, offset),
            None if step.is_negated() => (Some(step.negated()), -factor),
            None => (Some(step), factor),
        };
        Some(Self {
            centre,
            step,
            factor,
        })
    }
}

/// One operation that computes both coordinates.
struct Formula {
    op: Alu,
    /// By axis.
    args: [SmallVec<[Value; 3]>; 2],
}

impl Formula {
    /// Gives `None` if the tap is the centre, or if no one operation serves.
    fn for_both(function: &mut Function, x: Offset, y: Offset) -> Option<Self> {
        let Some(any_step) = x.step.or(y.step) else {
            if x.factor == 0.0 && y.factor == 0.0 {
                return None;
            }
            let args = [x, y].map(|it| smallvec![it.centre, literal(function, it.factor)]);
            return Some(Self {
                op: Alu::FAdd,
                args,
            });
        };
        // An axis with no offset can take the other's step, with a factor of 0.
        if [x, y]
            .iter()
            .any(|it| it.step.is_none() && it.factor != 0.0)
        {
            return None;
        }
        let step = |offset: Offset| offset.step.unwrap_or(any_step);
        let (op, args) = match (x.factor, y.factor) {
            (1.0, 1.0) => (Alu::FAdd, [x, y].map(|it| smallvec![it.centre, step(it)])),
            (-1.0, -1.0) => (
                Alu::FAdd,
                [x, y].map(|it| smallvec![it.centre, step(it).negated()]),
            ),
            _ => {
                let args =
                    [x, y].map(|it| smallvec![step(it), literal(function, it.factor), it.centre]);
                (Alu::FMad, args)
            }
        };
        Some(Self { op, args })
    }
}
