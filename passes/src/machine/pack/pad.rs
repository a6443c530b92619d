//! Undoes folding where it has broken up a vector.
//!
//! In `v * float2(2, 1)` the second lane folds to `v.y`, which then has to be copied to join the
//! first. This gives such a lane the operation of its neighbour again, with the constants that make
//! it do nothing. The vector instruction then moves the lane, and no copy is needed.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Function, InstFlags, InstId, Op, Type, Value};
use smallvec::SmallVec;

use crate::analysis::Uses;
use crate::machine::{insert_before, is_defined};

/// The constant operands with which `op` gives back its first operand.
fn identity(op: Op) -> Option<&'static [u32]> {
    use Alu::*;
    const ONE: u32 = 1f32.to_bits();
    let Op::Alu(op) = op else { return None };
    Some(match op {
        FMul => &[ONE],
        FMad => &[ONE, 0],
        FAdd | IAdd | Or | Xor | Shl | UShr | IShr => &[0],
        IMul => &[1],
        IMad => &[1, 0],
        And => &[u32::MAX],
        _ => return None,
    })
}

/// Returns the number of instructions that it added.
pub(super) fn pad(function: &mut Function, uses: &Uses) -> usize {
    let mut additions = Vec::new();
    for block in function.block_ids() {
        for position in 0..function[block].insts.len() {
            let user = function[block].insts[position];
            let mut args = function.args(user).iter();
            if !function[user].op.is_lanewise() && args.any(|&arg| is_model(function, uses, arg)) {
                pad_operands(function, uses, user, &mut additions);
            }
        }
    }
    let count = additions.len();
    insert_before(function, additions);
    count
}

fn pad_operands(
    function: &mut Function,
    uses: &Uses,
    user: InstId,
    additions: &mut Vec<(InstId, InstId)>,
) {
    for group in function.operand_groups(user) {
        let lanes = group.values(function.args(user));
        for (position, lane) in group.positions().zip(lanes) {
            if !needs_copy(function, user, lane) {
                continue;
            }
            let suits = |&model: &Value| {
                is_model(function, uses, model) && can_carry(function, model.inst(), lane)
            };
            if let Some(model) = lanes.into_iter().find(suits) {
                let padding = add_identity(function, model.inst(), lane.plain());
                function.args_mut(user)[position] = padding.lane(0).modified_like(lane);
                additions.push((user, padding));
            }
        }
    }
}

/// Whether `value` is made by an operation that has an identity, from one operand and constants,
/// for one user alone.
fn is_model(function: &Function, uses: &Uses, value: Value) -> bool {
    let is_constant = |&arg: &Value| function.constant(arg).is_some();
    value.is_some()
        && identity(function.op(value)).is_some()
        && uses.of(value) == 1
        && function.args(value.inst())[1..].iter().all(is_constant)
}

/// Whether `lane` cannot be computed where `user` wants it: it is a machine operand, or one lane of
/// a vector on its way to an output.
fn needs_copy(function: &Function, user: InstId, lane: Value) -> bool {
    is_defined(function, lane)
        && function.constant(lane).is_none()
        && (function.op(lane).is_machine_operand()
            || (matches!(function[user].op, Op::Output(_)) && function[lane.inst()].lanes() > 1))
}

/// Whether `model` reads the vector that `lane` is in, and would pass `lane` on unharmed. Float
/// arithmetic flushes denormals, so it must not carry integers.
fn can_carry(function: &Function, model: InstId, lane: Value) -> bool {
    let inst = &function[model];
    let operand = function.args(model)[0];
    !inst
        .flags
        .intersects(InstFlags::PRECISE | InstFlags::SATURATE)
        && (inst.ty != Type::Float || function.ty(lane) == Type::Float)
        && operand.inst() == lane.inst()
        && !operand.has_modifiers()
}

/// Makes an instruction like `model` that gives `value`.
fn add_identity(function: &mut Function, model: InstId, value: Value) -> InstId {
    let model = function[model];
    let mut args: SmallVec<[Value; 3]> = smallvec::smallvec![value];
    for &bits in identity(model.op).unwrap_or_default() {
        args.push(function.add_constant(model.ty, bits));
    }
    function.add(model, &args)
}
