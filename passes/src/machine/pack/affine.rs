//! Sees copies, sums and products of floats as multiply-adds, so that unlike ones can be packed.
//! `x * 2` and `y + 1` become one `mad` by `(2, 1)` and `(0, 1)`.
//!
//! Adding 0 or multiplying by 1 can lose the sign of a zero or flush a denormal, so `precise`
//! instructions are left alone.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Function, InstFlags, InstId, Op, Type, Value};

/// An operand. A constant need not be in the function yet.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Term {
    Value(Value),
    Constant(f32),
}

const ZERO: Term = Term::Constant(0.0);
const ONE: Term = Term::Constant(1.0);

/// Whether the first two operands of an instruction change places.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OperandOrder {
    Kept,
    Swapped,
}

/// `scaled * factor + addend`. A constant factor has taken the sign of `scaled`.
#[derive(Clone, Copy)]
pub(super) struct Affine {
    scaled: Term,
    factor: Term,
    addend: Term,
}

impl Affine {
    /// The form of `id`. Either operand of a sum can be the scaled one, and `order` chooses.
    pub(super) fn of(function: &Function, id: InstId, order: OperandOrder) -> Option<Self> {
        let inst = &function[id];
        let term = |position: usize| {
            let value = function.args(id)[position];
            match function.constant(value) {
                Some(bits) => Term::Constant(f32::from_bits(bits)),
                None => Term::Value(value),
            }
        };
        let [mut scaled, mut factor, addend] = match inst.op {
            _ if inst.flags.contains(InstFlags::PRECISE) => return None,
            Op::Alu(Alu::Mov) if inst.ty == Type::Float => [term(0), ONE, ZERO],
            Op::Alu(Alu::FAdd) if order == OperandOrder::Swapped => [term(1), ONE, term(0)],
            Op::Alu(Alu::FAdd) => [term(0), ONE, term(1)],
            Op::Alu(Alu::FMul) => [term(0), term(1), ZERO],
            Op::Alu(Alu::FMad) => [term(0), term(1), term(2)],
            _ => return None,
        };
        match (scaled, factor) {
            (Term::Constant(_), _) => return None,
            // All lanes of an operand have the same modifiers, but each has its own constant.
            (Term::Value(value), Term::Constant(constant)) if value.is_negated() => {
                scaled = Term::Value(value.negated());
                factor = Term::Constant(-constant);
            }
            _ => {}
        }
        Some(Self {
            scaled,
            factor,
            addend,
        })
    }

    /// The operands of `op`, which is a product, a sum or a multiply-add.
    pub(super) fn operands(self, op: Alu) -> impl Iterator<Item = Term> {
        let second = match op {
            Alu::FAdd => self.addend,
            _ => self.factor,
        };
        [self.scaled, second, self.addend]
            .into_iter()
            .take(op.arity())
    }
}

/// The simplest operation that computes all of `forms`.
pub(super) fn common_operation(forms: &[Affine]) -> Alu {
    if forms.iter().all(|form| form.addend == ZERO) {
        Alu::FMul
    } else if forms.iter().all(|form| form.factor == ONE) {
        Alu::FAdd
    } else {
        Alu::FMad
    }
}
