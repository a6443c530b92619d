//! Absorbs copies, negations, absolute values and tests against zero into the operands that read them.

use hlslc_common::arithmetic::{Alu, OperandType};
use hlslc_vsir::{Function, InstId, Op, Terminator, Type, Value};

use super::Machine;
use crate::machine::block_ids;

/// What an operand can absorb.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Takes {
    Nothing,
    FloatModifiers,
    IntegerNegation,
    /// The condition of a select: any bits.
    Test,
    /// The condition of an `if` or a discard, which can be inverted too.
    InvertibleTest,
}

/// Returns whether any operand changed.
pub(super) fn absorb(function: &mut Function, machine: Machine) -> bool {
    let mut changed = false;
    for block in block_ids(function) {
        for position in 0..function[block].insts.len() {
            changed |= absorb_operands(function, machine, function[block].insts[position]);
        }
        let takes = if matches!(function[block].terminator, Terminator::If { .. }) {
            Takes::InvertibleTest
        } else {
            Takes::Nothing
        };
        for position in 0..function[block].terminator.args().len() {
            let old = function[block].terminator.args()[position];
            let new = source(function, machine, old, takes);
            function[block].terminator.args_mut()[position] = new;
            changed |= new != old;
        }
    }
    changed
}

fn absorb_operands(function: &mut Function, machine: Machine, id: InstId) -> bool {
    let (op, ty) = (function[id].op, function[id].ty);
    let mut changed = false;
    let may_absorb = function
        .args(id)
        .iter()
        .any(|&arg| is_absorbable(function, arg));
    for position in
        (0..function.args(id).len()).filter(|_| may_absorb && !matches!(op, Op::Residency))
    {
        let old = function.args(id)[position];
        if is_absorbable(function, old) {
            let new = source(
                function,
                machine,
                old,
                takes(op, ty, position, function.ty(old)),
            );
            function.args_mut(id)[position] = new;
            changed |= new != old;
        }
    }
    let first = function.args(id).first().copied().unwrap_or_default();
    match op {
        Op::Dot if may_absorb => changed |= absorb_by_side(function, machine, id),
        Op::Alu(Alu::FNeg) => function.rewrite(id, Op::Alu(Alu::Mov), &[first.negated()]),
        Op::Alu(Alu::FAbs) if machine.has_abs_modifier => {
            function.rewrite(id, Op::Alu(Alu::Mov), &[first.absolute()])
        }
        _ => {}
    }
    changed
}

/// A side of a dot product is one operand, so all its lanes must agree on their modifiers.
fn absorb_by_side(function: &mut Function, machine: Machine, dot: InstId) -> bool {
    let (len, mut changed) = (function.args(dot).len() / 2, false);
    for side in [0..len, len..2 * len] {
        let old = &function.args(dot)[side.clone()];
        let new: smallvec::SmallVec<[Value; 4]> = old
            .iter()
            .map(|&lane| source(function, machine, lane, Takes::FloatModifiers))
            .collect();
        if new[0].has_modifiers()
            && new
                .iter()
                .all(|lane| lane.plain().modified_like(new[0]) == *lane)
        {
            function.args_mut(dot)[side].copy_from_slice(&new);
            changed = true;
        }
    }
    changed
}

fn takes(op: Op, ty: Type, position: usize, operand: Type) -> Takes {
    use Alu::*;
    match op {
        Op::Alu(IAdd | IMul | IMad | IMin | IMax | IToF) => Takes::IntegerNegation,
        Op::Alu(Select) if position == 0 => Takes::Test,
        Op::Alu(Select | Mov) if ty == Type::Float && operand == Type::Float => {
            Takes::FloatModifiers
        }
        Op::Alu(op) if op.info().operands[position] == OperandType::Float => Takes::FloatModifiers,
        Op::Derivative(_) => Takes::FloatModifiers,
        Op::Discard => Takes::InvertibleTest,
        _ => Takes::Nothing,
    }
}

/// Whether [`source`] may look through `value`.
fn is_absorbable(function: &Function, value: Value) -> bool {
    value.is_some()
        && matches!(
            function.op(value),
            Op::Alu(Alu::Mov | Alu::INeg | Alu::INe | Alu::IEq | Alu::Not)
        )
}

/// The operand that gives the same as `value`, looking through all that the user can absorb.
fn source(function: &Function, machine: Machine, mut value: Value, takes: Takes) -> Value {
    let tests = !machine.is_d3d9 && matches!(takes, Takes::Test | Takes::InvertibleTest);
    while let Op::Alu(op) = function.op(value) {
        let args = function.args(value.inst());
        let is_zero_test = tests && args.len() == 2 && function.constant(args[1]) == Some(0);
        let inner = match (op, takes) {
            (Alu::Mov, Takes::FloatModifiers) => args[0],
            (Alu::Mov, _) if !args[0].has_modifiers() => args[0],
            (Alu::INeg, Takes::IntegerNegation) => args[0].negated(),
            (Alu::INe, _) if is_zero_test => args[0].plain(),
            (Alu::IEq, Takes::InvertibleTest) if is_zero_test => args[0].plain().negated(),
            (Alu::Not, Takes::InvertibleTest) if tests && function.ty(value) == Type::Bool => {
                args[0].negated()
            }
            _ => break,
        };
        // Constants never have modifiers.
        if function.constant(inner).is_some() && inner.modified_like(value).has_modifiers() {
            break;
        }
        value = inner.modified_like(value);
    }
    value
}
