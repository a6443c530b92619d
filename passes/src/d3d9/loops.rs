//! Which loops Direct3D 9 can run, for the unroller. The choice shows in the interface: an `int` uniform that counts a
//! loop is in an `i` register, and one that an unrolled loop compares with is in a `c` register.

use hlslc_common::abilities::{Abilities, Flow};
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Access, BlockId, Effect, End, Function, Hint, InstId, JumpKind, Op, Program, Type, Value};

use super::operands::operands;
use super::uniforms::place_of;
use crate::analysis::Nesting;

/// What a profile with loops can do with one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    /// It cannot run it.
    Unrolled,
    /// It reads textures or has more than one exit, so it stays unless it is small.
    Kept,
    /// FXC unrolls it if its length is known.
    Arithmetic,
}

impl Fate {
    /// The lanes of arithmetic that a shader may grow to by following FXC, which has no limit.
    pub const ROOM: usize = 1280;
}

/// What the first test of a loop compares its counter with.
#[derive(PartialEq, Eq)]
pub(super) enum Bound {
    Constant,
    /// A constant that it takes more iterations to reach than `rep` can run.
    Distant,
    Uniform,
}

/// Whether an instruction takes derivatives of something computed, which dynamic control flow forbids.
pub(super) fn derives_from_temporary(function: &Function, id: InstId) -> bool {
    let args = function.args(id);
    let operand = if matches!(function[id].op, Op::Texture(_)) { &args[Access::COORDINATES..] } else { args };
    let mut lanes = operand.iter().filter(|lane| lane.is_some());
    function[id].op.effect() == Effect::Convergent && !lanes.all(|&lane| function.same_place(lane, operand[0]))
}

pub(super) fn bound(program: &Program, function: &Function, head: BlockId) -> Option<Bound> {
    let End::Loop { header, ref args, .. } = function[head].end else { return None };
    let End::If { condition, .. } = function[header].end else { return None };
    let test = operands(function, condition, Alu::Not).map_or(condition, |[inverse]| inverse);
    let &[a, b] = function.args(test.inst()) else { return None };
    let position = |value: Value| function[header].params.iter().position(|param| param.lane(0) == value);
    let (at, counter, limit) = position(a).map(|at| (at, a, b)).or_else(|| Some((position(b)?, b, a)))?;
    let mut back =
        Nesting::blocks_inside(function, head).filter(|&block| function[block].end.receiver() == Some(header));
    let next = back.next().map(|block| function[block].end.args()[at])?;
    let [stepped, step] = operands(function, next, Alu::IAdd).or(operands(function, next, Alu::FAdd))?;
    let (start, step) = (function.constant(args[at])?, function.constant(step).filter(|_| stepped == counter)?);
    if let Some(end) = function.constant(limit) {
        let [start, step, end] = [start, step, end].map(|bits| match function.ty(counter) {
            Type::Float => f32::from_bits(bits),
            _ => bits as i32 as f32,
        });
        return Some(if (end - start) / step < Abilities::ITERATIONS as f32 {
            Bound::Constant
        } else {
            Bound::Distant
        });
    }
    let stored = operands(function, limit, Alu::FToI).or(operands(function, limit, Alu::FToU)).map_or(limit, |[it]| it);
    let counts_up = matches!(function.op(test), Op::Alu(Alu::ILt | Alu::IGe | Alu::ULt | Alu::UGe)) && counter == a;
    let is_integer = place_of(program, function, stored).is_some_and(|place| place.scalar.is_integer());
    (counts_up && is_integer && (start, step) == (0, 1)).then_some(Bound::Uniform)
}

/// The fate of the loop that `head` opens, if the profile is one of Direct3D 9 that has loops.
pub(crate) fn fate(program: &Program, function: &Function, head: BlockId) -> Option<Fate> {
    let End::Loop { hint, merge, .. } = function[head].end else { return None };
    let flow = program.profile.is_d3d9().then(|| Abilities::of(program.profile).flow).filter(|&it| it > Flow::None)?;
    let blocks = || Nesting::blocks_inside(function, head).map(|id| (id, &function[id]));
    let insts = || blocks().flat_map(|(_, block)| block.insts.iter().copied());
    let is_exit = |end: &End| matches!(*end, End::Jump { kind: JumpKind::Break, target, .. } if target == merge);
    let bound = bound(program, function, head);
    let is_plain = bound.is_some() && blocks().filter(|(_, block)| is_exit(&block.end)).count() == 1;
    let stays = |(id, block): (BlockId, &hlslc_vsir::Block)| match block.end {
        End::Loop { hint, .. } => hint == Hint::Keep || self::bound(program, function, id) == Some(Bound::Uniform),
        _ => false,
    };
    let is_counted = bound == Some(Bound::Uniform);
    let is_possible = match flow {
        Flow::Dynamic if is_plain && bound == Some(Bound::Distant) && hint != Hint::Keep => false,
        Flow::Dynamic => is_plain || !insts().any(|id| derives_from_temporary(function, id)),
        _ => is_plain && (is_counted || hint == Hint::Keep) && !blocks().any(stays),
    };
    Some(if !is_possible {
        Fate::Unrolled
    } else if !is_plain || insts().any(|id| matches!(function[id].op, Op::Texture(_))) {
        Fate::Kept
    } else {
        Fate::Arithmetic
    })
}
