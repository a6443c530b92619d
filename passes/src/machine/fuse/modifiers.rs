//! Absorbs copies, negations, absolute values and tests against zero into the operands that read
//! them.
//!
//! The sweep goes forwards. So by the time that an operand is seen, a negation or absolute value
//! behind it has become a copy with a modifier, and only copies have to be looked through.

use hlslc_common::arithmetic::{Alu, OperandType};
use hlslc_vsir::{Function, InstId, Op, Terminator, Type, Value};
use smallvec::SmallVec;

use crate::machine::{COMPONENTS, Machine};

/// What an operand can absorb, besides a plain copy.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Absorbs {
    Nothing,
    FloatModifiers,
    IntegerNegation,
    /// The condition of a select, which is true if any bit is set.
    Test,
    /// The condition of an `if` or a discard, which can be inverted too.
    InvertibleTest,
}

/// Returns whether any operand changed.
pub(super) fn absorb(function: &mut Function, machine: Machine) -> bool {
    let mut changed = false;
    for block in function.block_ids() {
        for position in 0..function[block].insts.len() {
            let id = function[block].insts[position];
            changed |= absorb_into_operands(function, machine, id);
            select_sign_modifier(function, machine, id);
        }
        let absorbs = match function[block].terminator {
            Terminator::If { .. } => Absorbs::InvertibleTest,
            _ => Absorbs::Nothing,
        };
        for position in 0..function[block].terminator.args().len() {
            let old = function[block].terminator.args()[position];
            let new = look_through(function, machine, old, absorbs);
            function[block].terminator.args_mut()[position] = new;
            changed |= new != old;
        }
    }
    function.rebind(|function, value| look_through(function, machine, value, Absorbs::Nothing));
    changed
}

/// Makes a negation or an absolute value a copy with a modifier.
#[inline]
pub(super) fn select_sign_modifier(function: &mut Function, machine: Machine, id: InstId) {
    let modified = match function[id].op {
        Op::Alu(Alu::FNeg) => function.args(id)[0].negated(),
        Op::Alu(Alu::FAbs) if machine.has_abs_modifier => function.args(id)[0].absolute(),
        _ => return,
    };
    function.rewrite(id, Op::Alu(Alu::Mov), &[modified]);
}

fn absorb_into_operands(function: &mut Function, machine: Machine, id: InstId) -> bool {
    let op = function[id].op;
    // The operand of a status names its access, and must stay as it is.
    if matches!(op, Op::Residency)
        || !function
            .args(id)
            .iter()
            .any(|&arg| may_be_absorbed(function, arg))
    {
        return false;
    }
    let mut changed = false;
    for position in 0..function.args(id).len() {
        let old = function.args(id)[position];
        if may_be_absorbed(function, old) {
            let absorbs = what_operand_absorbs(function, id, position);
            let new = look_through(function, machine, old, absorbs);
            function.args_mut(id)[position] = new;
            changed |= new != old;
        }
    }
    if matches!(op, Op::Dot) {
        changed |= absorb_into_sides(function, machine, id);
    }
    changed
}

/// A side of a dot product is one machine operand, so all its lanes must agree on their modifiers.
fn absorb_into_sides(function: &mut Function, machine: Machine, dot: InstId) -> bool {
    let length = function.args(dot).len() / 2;
    let mut changed = false;
    for side in [0..length, length..2 * length] {
        let new: SmallVec<[Value; COMPONENTS]> = function.args(dot)[side.clone()]
            .iter()
            .map(|&lane| look_through(function, machine, lane, Absorbs::FloatModifiers))
            .collect();
        let is_like_first = |&lane: &Value| lane.plain().modified_like(new[0]) == lane;
        if new[0].has_modifiers() && new.iter().all(is_like_first) {
            function.args_mut(dot)[side].copy_from_slice(&new);
            changed = true;
        }
    }
    changed
}

fn what_operand_absorbs(function: &Function, user: InstId, position: usize) -> Absorbs {
    use Alu::*;
    let moves_floats = || {
        let operand = function.args(user)[position];
        function[user].ty == Type::Float && function.ty(operand) == Type::Float
    };
    match function[user].op {
        Op::Alu(IAdd | IMul | IMad | IMin | IMax | IToF) => Absorbs::IntegerNegation,
        Op::Alu(Select) if position == 0 => Absorbs::Test,
        Op::Alu(Select | Mov) if moves_floats() => Absorbs::FloatModifiers,
        Op::Alu(op) if op.info().operands[position] == OperandType::Float => {
            Absorbs::FloatModifiers
        }
        Op::Derivative(_) => Absorbs::FloatModifiers,
        Op::Discard => Absorbs::InvertibleTest,
        _ => Absorbs::Nothing,
    }
}

/// A quick test of whether [`look_through`] can do anything with `value`.
fn may_be_absorbed(function: &Function, value: Value) -> bool {
    value.is_some()
        && matches!(
            function.op(value),
            Op::Alu(Alu::Mov | Alu::INeg | Alu::INe | Alu::IEq | Alu::Not)
        )
}

/// The operand that gives the same as `value`, without the instructions that its user absorbs.
fn look_through(
    function: &Function,
    machine: Machine,
    mut value: Value,
    absorbs: Absorbs,
) -> Value {
    let tests_bits =
        machine.has_integers && matches!(absorbs, Absorbs::Test | Absorbs::InvertibleTest);
    while let Op::Alu(op) = function.op(value) {
        let args = function.args(value.inst());
        let is_zero_test = || tests_bits && function.constant(args[1]) == Some(0);
        // On a condition, the negation modifier means "is zero".
        let inner = match (op, absorbs) {
            (Alu::Mov, Absorbs::FloatModifiers) => args[0],
            (Alu::Mov, _) if !args[0].has_modifiers() => args[0],
            (Alu::INeg, Absorbs::IntegerNegation) => args[0].negated(),
            (Alu::INe, _) if is_zero_test() => args[0].plain(),
            (Alu::IEq, Absorbs::InvertibleTest) if is_zero_test() => args[0].plain().negated(),
            (Alu::Not, Absorbs::InvertibleTest)
                if tests_bits && function.ty(value) == Type::Bool =>
            {
                args[0].negated()
            }
            _ => break,
        };
        let inner = inner.modified_like(value);
        // Constants never have modifiers.
        if inner.has_modifiers() && function.constant(inner).is_some() {
            break;
        }
        value = inner;
    }
    value
}
