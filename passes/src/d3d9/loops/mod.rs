//! Which loops Direct3D 9 can run, which of those FXC keeps, and the two passes that reshape loops
//! for the unroller.
//!
//! The choice shows in the interface. An `int` uniform that counts a loop is in an `i` register,
//! but one that an unrolled loop compares with is in a `c` register.
//!
//! A loop is named by its *head*, the block whose terminator opens it. Its *header* is the first
//! block of its body. A *counter* is a parameter of the header that starts at a constant and grows
//! by a constant.

pub(super) mod breaks;
pub(super) mod predicate;

use hlslc_common::abilities::{Abilities, Flow};
use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::SystemValue;
use hlslc_common::{Profile, ShaderKind};
use hlslc_vsir::{
    BlockId, Effect, Function, Hint, Inst, InstId, Op, Program, Terminator, TextureOperands, Type,
    Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::operands::operands;
use super::uniforms::UniformScalar;
use crate::analysis::{ArrayBounds, FunctionAnalyses, Loop, Nesting, Trips};
use crate::optimise::{loop_heads, only_breaks};
use crate::target::LoopSupport;

/// FXC unrolls a loop that it could run if the loop indexes an array of at most this length, and is
/// not [heavy](is_heavy).
const SHORT_ARRAY: u32 = 4;

/// The values that one run of a pass may compute to find trip counts.
const MOST_STEPS: usize = 1 << 23;

/// What the first test of a loop compares a counter with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bound {
    Constant,
    /// A constant that it takes more iterations to reach than `rep` can run.
    Distant,
    /// An integer uniform, which the counter goes up to from 0, in steps of 1.
    Uniform,
}

/// The control flow of a vertex or pixel profile of Direct3D 9; `None` for any other profile.
fn flow_of(profile: Profile) -> Option<Flow> {
    let is_shader = matches!(profile.kind, ShaderKind::Vertex | ShaderKind::Pixel);
    (profile.is_d3d9() && is_shader).then(|| Abilities::of(profile).flow)
}

/// Whether an instruction takes derivatives of what will be in a temporary register, which dynamic
/// control flow forbids.
pub(super) fn derives_from_temporary(program: &Program, function: &Function, id: InstId) -> bool {
    if function[id].op.effect() != Effect::Convergent {
        return false;
    }
    let lanes = match function[id].op {
        Op::Texture(_) => &function.args(id)[TextureOperands::COORDINATES..],
        _ => function.args(id),
    };
    let first = lanes[0];
    let is_read_in_place = match function.op(first) {
        Op::Input(element) => program.elements[element].system_value == SystemValue::None,
        _ => function.is_leaf(first.inst()),
    };
    let is_beside_first = |&lane: &Value| lane.is_none() || function.are_in_one_row(lane, first);
    !(is_read_in_place && lanes.iter().all(is_beside_first))
}

/// Whether any instruction of a loop does.
pub(super) fn takes_derivatives(program: &Program, function: &Function, head: BlockId) -> bool {
    instructions_inside(function, head).any(|id| derives_from_temporary(program, function, id))
}

/// The instructions inside the construct that `head` opens.
fn instructions_inside(function: &Function, head: BlockId) -> impl Iterator<Item = InstId> {
    Nesting::blocks_inside(function, head).flat_map(|block| function[block].insts.iter().copied())
}

fn has_side_effects(function: &Function, head: BlockId) -> bool {
    instructions_inside(function, head).any(|id| function[id].op.effect() == Effect::Writes)
}

/// The heads of the loops inside the construct that `head` opens.
pub(super) fn loops_inside(function: &Function, head: BlockId) -> impl Iterator<Item = BlockId> {
    Nesting::blocks_inside(function, head)
        .filter(|&block| matches!(function[block].terminator, Terminator::Loop { .. }))
}

/// The blocks of a loop that jump to `target`, which is its header or its merge block.
pub(super) fn jumps_to(
    function: &Function,
    head: BlockId,
    target: BlockId,
) -> impl Iterator<Item = BlockId> {
    Nesting::blocks_inside(function, head)
        .filter(move |&block| function[block].terminator.receiver() == Some(target))
}

/// The position of `value` among the parameters of `block`.
pub(super) fn param_position(function: &Function, block: BlockId, value: Value) -> Option<usize> {
    let mut params = function[block].params.iter();
    params.position(|param| param.lane(0) == value)
}

/// Adds a parameter to a loop's header. The caller has to [`pass_on`] a value from each of the
/// header's predecessors.
pub(super) fn add_param(function: &mut Function, header: BlockId, inst: Inst) -> Value {
    let param = function.add(inst, &[]);
    function[header].params.push(param);
    param.lane(0)
}

/// Adds an argument to the jump or loop that ends `block`.
pub(super) fn pass_on(function: &mut Function, block: BlockId, value: Value) {
    if let Some(args) = function[block].terminator.passed_values_mut() {
        args.push(value);
    }
}

/// If a header ends in an `if` with an arm that only breaks: that arm.
pub(super) fn first_exit(function: &Function, header: BlockId) -> Option<BlockId> {
    let Terminator::If {
        then, otherwise, ..
    } = function[header].terminator
    else {
        return None;
    };
    [then, otherwise]
        .into_iter()
        .find(|&arm| only_breaks(function, arm))
}

/// The values that a counter takes.
struct Counter {
    start: f32,
    step: f32,
}

/// The counter that is the header's parameter at `position`, if that is one.
fn counter(function: &Function, head: BlockId, position: usize) -> Option<Counter> {
    let entry = &function[head].terminator;
    let header = entry.receiver()?;
    let latch = jumps_to(function, head, header).next()?;
    let next = function[latch].terminator.args()[position];
    let [stepped, step] =
        operands(function, next, Alu::IAdd).or(operands(function, next, Alu::FAdd))?;
    if stepped != function[header].params[position].lane(0) {
        return None;
    }
    Some(Counter {
        start: as_number(function, entry.args()[position])?,
        step: as_number(function, step)?,
    })
}

/// A constant float or integer.
fn as_number(function: &Function, value: Value) -> Option<f32> {
    let bits = function.constant(value)?;
    Some(match function.ty(value) {
        Type::Float => f32::from_bits(bits),
        _ => bits as i32 as f32,
    })
}

/// Gives `None` unless `head` opens a loop whose first test is of a counter.
pub(super) fn bound(program: &Program, function: &Function, head: BlockId) -> Option<Bound> {
    let Terminator::Loop { header, .. } = function[head].terminator else {
        return None;
    };
    let Terminator::If { condition, .. } = function[header].terminator else {
        return None;
    };
    let test = operands(function, condition, Alu::Not).map_or(condition, |[inverse]| inverse);
    let &[left, right] = function.args(test.inst()) else {
        return None;
    };
    let on_left = param_position(function, header, left);
    let (position, limit) = match on_left {
        Some(position) => (position, right),
        None => (param_position(function, header, right)?, left),
    };
    let Counter { start, step } = counter(function, head, position)?;
    if let Some(end) = as_number(function, limit) {
        let is_near = (end - start) / step < Abilities::ITERATIONS as f32;
        return Some(if is_near {
            Bound::Constant
        } else {
            Bound::Distant
        });
    }

    let is_order = matches!(
        function.op(test),
        Op::Alu(Alu::ILt | Alu::IGe | Alu::ULt | Alu::UGe | Alu::FLt | Alu::FGe)
    );
    let counts_up_to_limit = is_order && on_left.is_some() && start == 0.0 && step == 1.0;
    let uniform = UniformScalar::of(program, function, unconverted(function, limit))?;
    (counts_up_to_limit && uniform.is_integer()).then_some(Bound::Uniform)
}

/// The rising counters of the loops that end before they index past an array, each with the greatest
/// value that FXC allows for. A longer array that the same counter indexes is cut to that.
pub(super) fn counters_bounded_by_arrays(
    program: &Program,
    function: &Function,
    analyses: &FunctionAnalyses,
) -> Vec<(Value, i64)> {
    let mut found = Vec::new();
    let mut steps_left = MOST_STEPS;
    for head in loop_heads(function) {
        let subject = Loop {
            program,
            function,
            nesting: analyses.nesting(function),
            head,
        };
        let constants = |value| function.constant_bits(value);
        let trips = subject.trip_count(
            Abilities::ITERATIONS,
            ArrayBounds::Use,
            &constants,
            &mut steps_left,
        );
        let (Trips::Bounded(trips), Some(header)) = (trips, function[head].terminator.receiver())
        else {
            continue;
        };
        // If FXC keeps the loop too, it allows for the value with which the last test fails.
        let stays = surely_stays(program, function, head) || is_heavy(program, function, head);
        let steps = trips - u32::from(!stays);
        for (position, param) in function[header].params.iter().enumerate() {
            if let Some(Counter { start, step }) = counter(function, head, position)
                && step > 0.0
            {
                found.push((param.lane(0), (start + step * steps as f32) as i64));
            }
        }
    }
    found
}

/// `value` before its conversions between integers and floats.
fn unconverted(function: &Function, mut value: Value) -> Value {
    use Alu::{FToI, FToU, IToF, Trunc, UToF};
    while let Op::Alu(FToI | FToU | IToF | UToF | Trunc) = function.op(value) {
        value = function.args(value.inst())[0];
    }
    value
}

/// Whether the body has something for which FXC keeps a loop, however short: a texture read,
/// `clip`, a `[branch]`, a loop that stays, or an exponential, logarithm or sine that unrolling
/// would not fold. The sines of a vector are a polynomial, which does not count.
fn is_heavy(program: &Program, function: &Function, head: BlockId) -> bool {
    let Terminator::Loop { header, .. } = function[head].terminator else {
        return false;
    };
    // What would be a constant in each copy of the body.
    let mut folded = FxHashSet::default();
    for (position, &param) in function[header].params.iter().enumerate() {
        if counter(function, head, position).is_some() {
            folded.insert(param);
        }
    }
    let mut sines = FxHashMap::<_, u32>::default();
    for id in instructions_inside(function, head) {
        let is_known = |&arg: &Value| {
            arg.is_none() || function.constant(arg).is_some() || folded.contains(&arg.inst())
        };
        match function[id].op {
            Op::Alu(_) | Op::Dot | Op::Table { .. } if function.args(id).iter().all(is_known) => {
                folded.insert(id);
            }
            Op::Alu(Alu::Exp2 | Alu::Log2) | Op::Texture(_) | Op::Discard => return true,
            op @ Op::Alu(Alu::Sin | Alu::Cos) => {
                *sines.entry((op, function[id].span)).or_default() += 1
            }
            _ => {}
        }
    }
    if sines.values().any(|&lanes| lanes == 1) {
        return true;
    }
    let can_nest = Abilities::of(program.profile).flow == Flow::Dynamic;
    Nesting::blocks_inside(function, head).any(|block| match function[block].terminator {
        Terminator::If { hint, .. } => hint == Hint::Keep,
        _ => can_nest && surely_stays(program, function, block),
    })
}

/// Whether `head` opens a loop that is marked `[loop]`, or counted by a uniform.
fn surely_stays(program: &Program, function: &Function, head: BlockId) -> bool {
    let Terminator::Loop { hint, .. } = function[head].terminator else {
        return false;
    };
    hint == Hint::Keep || bound(program, function, head) == Some(Bound::Uniform)
}

/// Whether a header computes nothing but a test that may leave the loop, so that `rep` can take its
/// place.
fn is_only_a_test(function: &Function, header: BlockId) -> bool {
    let mut insts = function[header].insts.iter();
    first_exit(function, header).is_some() && insts.all(|&id| function[id].ty == Type::Bool)
}

/// How many loops are around `block`.
fn loop_depth(function: &Function, block: BlockId) -> u32 {
    let earlier = loop_heads(function).take_while(|&head| head < block);
    let around = earlier.filter(|&head| function[head].terminator.merge() > Some(block));
    around.count() as u32
}

/// What the profile makes of the loop that `head` opens. Gives `None` if it has no loops.
pub(super) fn loop_support(
    program: &Program,
    function: &Function,
    head: BlockId,
) -> Option<LoopSupport> {
    let Terminator::Loop {
        header,
        hint,
        merge,
        ..
    } = function[head].terminator
    else {
        return None;
    };
    let flow = flow_of(program.profile).filter(|&flow| flow > Flow::None)?;
    let bound = bound(program, function, head);
    // `rep` alone ends such a loop, so it needs no `break`.
    let is_counted = bound.is_some() && jumps_to(function, head, merge).count() == 1;

    let can_run = if flow == Flow::Dynamic {
        match bound {
            Some(Bound::Distant) if is_counted && hint != Hint::Keep => false,
            Some(Bound::Constant) if loop_depth(function, head) >= Abilities::LOOP_DEPTH => false,
            _ => is_counted || !takes_derivatives(program, function, head),
        }
    } else {
        // Static loops do not nest. One that has to stay wins, and otherwise the outermost.
        let may_stay = || {
            bound == Some(Bound::Constant)
                && is_only_a_test(function, header)
                && loop_depth(function, head) == 0
        };
        is_counted
            && (surely_stays(program, function, head) || may_stay())
            && !loops_inside(function, head).any(|inner| surely_stays(program, function, inner))
    };
    Some(if !can_run {
        LoopSupport::Unsupported
    } else if !is_counted || is_heavy(program, function, head) {
        LoopSupport::PreferKept
    } else {
        LoopSupport::PreferUnrolled
    })
}
