//! Sees copies, sums and products of floats as multiply-adds, so that unlike ones can be one instruction.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Function, InstFlags, InstId, Op, Type, Value};

/// An operand; a constant need not be in the function yet.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Term {
    Value(Value),
    Constant(f32),
}

/// `[a, b, c]` for `a * b + c`. A constant factor is `b`, and has taken the sign of `a`.
pub(super) type Affine = [Term; 3];

/// The form of `id`. If `turned`, a sum's second operand is the factor.
pub(super) fn affine(function: &Function, id: InstId, turned: bool) -> Option<Affine> {
    let (inst, args) = (&function[id], function.args(id));
    let term = |at: usize| {
        function
            .constant(args[at])
            .map_or(Term::Value(args[at]), |bits| {
                Term::Constant(f32::from_bits(bits))
            })
    };
    let (one, zero) = (Term::Constant(1.0), Term::Constant(0.0));
    let form = match inst.op {
        _ if inst.flags.contains(InstFlags::PRECISE) => return None,
        Op::Alu(Alu::Mov) if inst.ty == Type::Float => [term(0), one, zero],
        Op::Alu(Alu::FAdd) if turned => [term(1), one, term(0)],
        Op::Alu(Alu::FAdd) => [term(0), one, term(1)],
        Op::Alu(Alu::FMul) => [term(0), term(1), zero],
        Op::Alu(Alu::FMad) => [term(0), term(1), term(2)],
        _ => return None,
    };
    match form {
        [Term::Value(a), Term::Constant(b), c] if a.is_negated() => {
            Some([Term::Value(a.negated()), Term::Constant(-b), c])
        }
        [Term::Value(_), ..] => Some(form),
        _ => None,
    }
}

/// The simplest operation that computes all of `forms`, and the terms that it takes.
pub(super) fn operation(forms: &[Affine]) -> (Alu, &'static [usize]) {
    if forms.iter().all(|form| form[2] == Term::Constant(0.0)) {
        (Alu::FMul, &[0, 1])
    } else if forms.iter().all(|form| form[1] == Term::Constant(1.0)) {
        (Alu::FAdd, &[0, 2])
    } else {
        (Alu::FMad, &[0, 1, 2])
    }
}
