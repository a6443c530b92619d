//! Which loops Direct3D 9 can run, and which of those FXC keeps, for the unroller. The choice shows in the interface: an
//! `int` uniform that counts a loop is in an `i` register, and one that an unrolled loop compares with is in a `c` one.

use hlslc_common::abilities::{Abilities, Flow};
use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::SystemValue;
use hlslc_vsir::{
    BlockId, Effect, Function, Hint, InstId, JumpKind, Op, Program, Terminator, TextureOperands,
    Type, Value,
};
use rustc_hash::FxHashSet;

use super::operands::operands;
use super::uniforms::place_of;
use crate::analysis::Nesting;
use crate::machine::block_ids;

/// What a profile with loops can do with one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    /// It cannot run it.
    Unrolled,
    /// It [is heavy](is_heavy) or has more than one exit, so it stays unless it is small.
    Kept,
    /// FXC unrolls it if its length is known.
    Arithmetic,
}

impl Fate {
    /// The lanes of arithmetic that a shader may grow to by following FXC, which has no limit.
    pub const ROOM: usize = 1280;
}

/// What the first test of a loop compares its counter with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Bound {
    Constant,
    /// A constant that it takes more iterations to reach than `rep` can run.
    Distant,
    Uniform,
}

/// Whether an instruction takes derivatives of what will be in a temporary, which dynamic control flow forbids.
pub(super) fn derives_from_temporary(program: &Program, function: &Function, id: InstId) -> bool {
    if function[id].op.effect() != Effect::Convergent {
        return false;
    }
    let args = function.args(id);
    let operand = if matches!(function[id].op, Op::Texture(_)) {
        &args[TextureOperands::COORDINATES..]
    } else {
        args
    };
    let is_readable = match function.op(operand[0]) {
        Op::Input(element) => program.elements[element].system_value == SystemValue::None,
        _ => function.is_leaf(operand[0].inst()),
    };
    !(is_readable
        && operand
            .iter()
            .filter(|lane| lane.is_some())
            .all(|&lane| function.are_in_one_row(lane, operand[0])))
}

/// The instructions inside the construct that `head` opens.
pub(super) fn instructions_inside(
    function: &Function,
    head: BlockId,
) -> impl Iterator<Item = InstId> {
    Nesting::blocks_inside(function, head).flat_map(|block| function[block].insts.iter().copied())
}

/// The first value and the step of a parameter of a loop that grows by a constant from a constant.
fn progression(function: &Function, head: BlockId, position: usize) -> Option<[f32; 2]> {
    let Terminator::Loop {
        header, ref args, ..
    } = function[head].terminator
    else {
        return None;
    };
    let counter = function[header].params[position].lane(0);
    let back = Nesting::blocks_inside(function, head)
        .find(|&block| function[block].terminator.receiver() == Some(header))?;
    let next = function[back].terminator.args()[position];
    let [stepped, step] =
        operands(function, next, Alu::IAdd).or(operands(function, next, Alu::FAdd))?;
    (stepped == counter).then_some([number(function, args[position])?, number(function, step)?])
}

fn number(function: &Function, value: Value) -> Option<f32> {
    let bits = function.constant(value)?;
    Some(if function.ty(value) == Type::Float {
        f32::from_bits(bits)
    } else {
        bits as i32 as f32
    })
}

pub(super) fn bound(program: &Program, function: &Function, head: BlockId) -> Option<Bound> {
    let Terminator::Loop { header, .. } = function[head].terminator else {
        return None;
    };
    let Terminator::If { condition, .. } = function[header].terminator else {
        return None;
    };
    let test = operands(function, condition, Alu::Not).map_or(condition, |[inverse]| inverse);
    let &[a, b] = function.args(test.inst()) else {
        return None;
    };
    let position = |value: Value| {
        function[header]
            .params
            .iter()
            .position(|param| param.lane(0) == value)
    };
    let (at, counter, limit) = position(a)
        .map(|at| (at, a, b))
        .or_else(|| Some((position(b)?, b, a)))?;
    let [start, step] = progression(function, head, at)?;
    if let Some(end) = number(function, limit) {
        let is_near = (end - start) / step < Abilities::ITERATIONS as f32;
        return Some(if is_near {
            Bound::Constant
        } else {
            Bound::Distant
        });
    }
    let mut stored = limit;
    while let Op::Alu(Alu::FToI | Alu::FToU | Alu::IToF | Alu::UToF | Alu::Trunc) =
        function.op(stored)
    {
        stored = function.args(stored.inst())[0];
    }
    let is_order = matches!(
        function.op(test),
        Op::Alu(Alu::ILt | Alu::IGe | Alu::ULt | Alu::UGe | Alu::FLt | Alu::FGe)
    );
    let is_integer =
        place_of(program, function, stored).is_some_and(|place| place.scalar.is_integer());
    (is_order && counter == a && is_integer && (start, step) == (0.0, 1.0))
        .then_some(Bound::Uniform)
}

/// Whether the body has something for which FXC keeps a loop, however short: a texture read, `clip`, a `[branch]`, a
/// loop that stays, or an exponential, logarithm or sine that unrolling would not fold.
pub(super) fn is_heavy(program: &Program, function: &Function, head: BlockId) -> bool {
    let Terminator::Loop { header, .. } = function[head].terminator else {
        return false;
    };
    let counters = function[header]
        .params
        .iter()
        .enumerate()
        .filter(|&(at, _)| progression(function, head, at).is_some());
    let mut folded: FxHashSet<InstId> = counters.map(|(_, &param)| param).collect();
    for id in instructions_inside(function, head) {
        let is_known = |arg: &Value| {
            arg.is_none() || function.constant(*arg).is_some() || folded.contains(&arg.inst())
        };
        match function[id].op {
            Op::Alu(_) | Op::Dot | Op::Table { .. } if function.args(id).iter().all(is_known) => {
                _ = folded.insert(id)
            }
            Op::Alu(Alu::Exp2 | Alu::Log2 | Alu::Sin | Alu::Cos) | Op::Texture(_) | Op::Discard => {
                return true;
            }
            _ => {}
        }
    }
    let can_nest = Abilities::of(program.profile).flow == Flow::Dynamic;
    Nesting::blocks_inside(function, head).any(|block| match function[block].terminator {
        Terminator::If { hint, .. } => hint == Hint::Keep,
        _ => can_nest && surely_stays(program, function, block),
    })
}

/// Whether `head` opens a loop that is marked `[loop]`, or counted by a uniform.
fn surely_stays(program: &Program, function: &Function, head: BlockId) -> bool {
    matches!(function[head].terminator, Terminator::Loop { hint, .. }
        if hint == Hint::Keep || bound(program, function, head) == Some(Bound::Uniform))
}

/// Whether `rep` can take the place of the first test of a loop, and leave the results that it does.
fn starts_with_its_test(function: &Function, header: BlockId) -> bool {
    let Terminator::If {
        then, otherwise, ..
    } = function[header].terminator
    else {
        return false;
    };
    let only_breaks = |arm: BlockId| {
        function[arm].insts.is_empty()
            && matches!(
                function[arm].terminator,
                Terminator::Jump {
                    kind: JumpKind::Break,
                    ..
                }
            )
    };
    let is_only_test = |&id: &InstId| function[id].ty == Type::Bool;
    (only_breaks(then) || only_breaks(otherwise)) && function[header].insts.iter().all(is_only_test)
}

/// How many loops are around `block`.
fn loop_depth(function: &Function, block: BlockId) -> u32 {
    let earlier = block_ids(function).take_while(|&head| head < block);
    earlier
        .filter(|&head| matches!(function[head].terminator, Terminator::Loop { merge, .. } if merge > block))
        .count() as u32
}

/// The fate of the loop that `head` opens, if the profile is one of Direct3D 9 that has loops.
pub(crate) fn fate(program: &Program, function: &Function, head: BlockId) -> Option<Fate> {
    let Terminator::Loop {
        header,
        hint,
        merge,
        ..
    } = function[head].terminator
    else {
        return None;
    };
    let flow = program
        .profile
        .is_d3d9()
        .then(|| Abilities::of(program.profile).flow)
        .filter(|&it| it > Flow::None)?;
    let blocks = || Nesting::blocks_inside(function, head);
    let bound = bound(program, function, head);
    let exits = blocks()
        .filter(|&block| function[block].terminator.receiver() == Some(merge))
        .count();
    let is_plain = bound.is_some() && exits == 1;
    let is_possible = match flow {
        Flow::Dynamic if is_plain && bound == Some(Bound::Distant) && hint != Hint::Keep => false,
        Flow::Dynamic
            if bound == Some(Bound::Constant)
                && loop_depth(function, head) >= Abilities::LOOP_DEPTH =>
        {
            false
        }
        Flow::Dynamic => {
            is_plain
                || !instructions_inside(function, head)
                    .any(|id| derives_from_temporary(program, function, id))
        }
        // Static loops do not nest. One that has to stay wins, and otherwise the outermost.
        _ => {
            let may_stay = || {
                bound == Some(Bound::Constant)
                    && starts_with_its_test(function, header)
                    && loop_depth(function, head) == 0
            };
            is_plain
                && (surely_stays(program, function, head) || may_stay())
                && !blocks().any(|block| surely_stays(program, function, block))
        }
    };
    Some(if !is_possible {
        Fate::Unrolled
    } else if !is_plain || is_heavy(program, function, head) {
        Fate::Kept
    } else {
        Fate::Arithmetic
    })
}
