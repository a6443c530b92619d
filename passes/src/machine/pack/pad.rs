//! Gives lanes that folding has left with nothing to do, as in `v * float2(2, 1)`, the operation of their neighbours
//! again. The vector instruction then moves them too, and no copy is needed.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Function, InstFlags, InstId, Op, Type, Value};
use smallvec::SmallVec;

use crate::analysis::Uses;
use crate::machine::{block_ids, constant, insert_before, matters};

/// The constant operands with which `op` gives back its first.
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

/// Returns whether it added any instruction.
pub(super) fn pad(function: &mut Function, uses: &Uses) -> bool {
    let mut added = Vec::new();
    for block in block_ids(function) {
        for position in 0..function[block].insts.len() {
            let user = function[block].insts[position];
            let is_model = |arg: &Value| {
                arg.is_some()
                    && identity(function.op(*arg)).is_some()
                    && uses.of(*arg) == 1
                    && function.constant(function.args(arg.inst())[1]).is_some()
            };
            if function[user].op.is_lanewise() || !function.args(user).iter().any(is_model) {
                continue;
            }
            for group in function
                .operand_groups(user)
                .into_iter()
                .filter(|group| group.positions().len() > 1)
            {
                let values = group.values(function.args(user));
                for (at, &value) in group.positions().zip(&values) {
                    if let Some(padding) = padding_for(function, uses, user, value, &values) {
                        function.args_mut(user)[at] = padding.lane(0).modified_like(value);
                        added.push((user, padding));
                    }
                }
            }
        }
    }
    let changed = !added.is_empty();
    insert_before(function, added);
    changed
}

/// A new instruction that gives `value`, if `user` would need a copy of it and one of its `neighbours` can do that.
fn padding_for(
    function: &mut Function,
    uses: &Uses,
    user: InstId,
    value: Value,
    neighbours: &[Value],
) -> Option<InstId> {
    let is_copied = matters(function, value)
        && function.constant(value).is_none()
        && (function.op(value).is_machine_operand()
            || (matches!(function[user].op, Op::Output(_)) && function[value.inst()].lanes() > 1));
    let suits = |neighbour: &&Value| {
        let (inst, args) = (&function[neighbour.inst()], function.args(neighbour.inst()));
        // Float arithmetic flushes denormals, so it must not carry integers.
        identity(inst.op).is_some()
            && inst
                .flags
                .intersection(InstFlags::PRECISE | InstFlags::SATURATE)
                .is_empty()
            && (inst.ty != Type::Float || function.ty(value) == Type::Float)
            && uses.of(**neighbour) == 1
            && args[0].inst() == value.inst()
            && !args[0].has_modifiers()
            && args[1..]
                .iter()
                .all(|&arg| function.constant(arg).is_some())
    };
    let model = function[neighbours
        .iter()
        .filter(|neighbour| is_copied && neighbour.is_some())
        .find(suits)?
        .inst()];
    let mut args: SmallVec<[Value; 3]> = smallvec::smallvec![value.plain()];
    args.extend(
        identity(model.op)?
            .iter()
            .map(|&bits| constant(function, model.ty, bits)),
    );
    Some(function.add(model, &args))
}
