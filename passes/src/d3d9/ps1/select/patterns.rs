//! What one value is to the machine: a modified source, or an instruction with its result's scale
//! and clamp. Nothing here adds a node.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::ps1::Modifier;
use hlslc_vsir::{Function, Op, Program, Value};

use super::Opcode;
use crate::analysis::Uses;
use crate::d3d9::operands::operands;
use crate::d3d9::ps1::is_ps_1_4;

/// One lane of an operand.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Term {
    Value(Value),
    Number(f32),
    /// Nothing depends on it.
    Any,
}

/// What the three lanes of a colour instruction have to agree on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Operation {
    pub opcode: Opcode,
    /// The power of two that scales the result.
    pub shift: i8,
    pub saturates: bool,
}

impl Operation {
    pub const fn plain(opcode: Opcode) -> Self {
        Self {
            opcode,
            shift: 0,
            saturates: false,
        }
    }

    /// The number of operands of an arithmetic instruction.
    pub fn arity(self) -> usize {
        match self.opcode {
            Opcode::Mad | Opcode::Lrp | Opcode::Cmp | Opcode::Cnd => 3,
            Opcode::Add | Opcode::Sub | Opcode::Mul | Opcode::Dp3 => 2,
            _ => 1,
        }
    }
}

/// One lane of an instruction.
#[derive(Clone, Copy)]
pub(super) struct Match {
    pub operation: Operation,
    /// Those past the instruction's operands are [`Term::Any`]. The only one of a `dp3` is the dot
    /// product itself.
    pub terms: [Term; 3],
}

impl Match {
    fn new(opcode: Opcode, given: &[Term]) -> Self {
        Self {
            operation: Operation::plain(opcode),
            terms: std::array::from_fn(|at| given.get(at).copied().unwrap_or(Term::Any)),
        }
    }
}

pub(super) struct Patterns<'a> {
    pub program: &'a Program,
    pub function: &'a Function,
    pub uses: &'a Uses,
}

impl Patterns<'_> {
    pub fn term(&self, value: Value) -> Term {
        if value.is_none() {
            return Term::Any;
        }
        match self.function.op(value) {
            Op::Undef => Term::Any,
            Op::Const(bits) => Term::Number(f32::from_bits(bits.word())),
            _ => Term::Value(value),
        }
    }

    /// The operands of `term` if `op` makes it.
    fn parts<const N: usize>(&self, term: Term, op: Alu) -> Option<[Term; N]> {
        let Term::Value(value) = term else {
            return None;
        };
        Some(operands(self.function, value, op)?.map(|arg| self.term(arg)))
    }

    /// Absorbing a value that has other readers would compute it twice.
    fn has_one_reader(&self, term: Term) -> bool {
        matches!(term, Term::Value(value) if self.uses.of(value) == 1)
    }

    fn absorbed_parts<const N: usize>(&self, term: Term, op: Alu) -> Option<[Term; N]> {
        self.parts(term, op).filter(|_| self.has_one_reader(term))
    }

    /// Whether a value is between 0 and 1, as modifiers and the weight of `lrp` need.
    fn is_unit(&self, term: Term) -> bool {
        let Term::Value(value) = term else {
            return false;
        };
        match self.function.op(value) {
            Op::Input(element) => self.program.elements[element]
                .semantic
                .eq_ignore_ascii_case("color"),
            op => matches!(op, Op::Texture(_) | Op::Alu(Alu::Saturate)),
        }
    }

    /// `term` as a source and a constant factor.
    fn scaled(&self, term: Term) -> (Term, f32) {
        match (self.parts(term, Alu::FMul), self.parts(term, Alu::FNeg)) {
            (Some([source, Term::Number(factor)]), _) => (source, factor),
            (_, Some([source])) => (source, -1.0),
            _ => (term, 1.0),
        }
    }

    /// `term` as a source with a modifier.
    pub fn modified(&self, term: Term) -> (Term, Modifier) {
        if let Some([inner]) = self.parts(term, Alu::FNeg) {
            return match self.modified(inner) {
                // The machine cannot negate a complement.
                (
                    _,
                    Modifier {
                        remap: Some(LegacyOp::Complement),
                        ..
                    },
                ) => (inner, Modifier::NEGATE),
                (source, modifier) => (
                    source,
                    Modifier {
                        is_negated: !modifier.is_negated,
                        ..modifier
                    },
                ),
            };
        }
        // The other modifiers are all `source * factor + offset`.
        let (source, factor, offset);
        if let Some([product, Term::Number(added)]) = self.parts(term, Alu::FAdd) {
            (source, factor) = self.scaled(product);
            offset = added;
        } else if let (sum, by) = self.scaled(term)
            && let Some([inner, Term::Number(added)]) = self.parts(sum, Alu::FAdd)
        {
            source = inner;
            factor = by;
            offset = added * by;
        } else {
            return (term, Modifier::NONE);
        }
        let remap = match (factor, offset) {
            _ if !self.is_unit(source) => return (term, Modifier::NONE),
            (1.0, -0.5) | (-1.0, 0.5) => LegacyOp::Bias,
            (2.0, -1.0) | (-2.0, 1.0) => LegacyOp::Expand,
            (-1.0, 1.0) => LegacyOp::Complement,
            _ => return (term, Modifier::NONE),
        };
        let is_negated = factor < 0.0 && remap != LegacyOp::Complement;
        (
            source,
            Modifier {
                remap: Some(remap),
                is_negated,
            },
        )
    }

    /// The instruction that computes `term`, unless it is a source or the profile has none.
    pub fn instruction(&self, term: Term) -> Option<Match> {
        let Term::Value(value) = term else {
            return None;
        };
        let with_operands = |opcode| {
            let mut found = Match::new(opcode, &[]);
            for (term, &arg) in found.terms.iter_mut().zip(self.function.args(value.inst())) {
                *term = self.term(arg);
            }
            found
        };
        Some(match self.function.op(value) {
            Op::Alu(Alu::Saturate) => {
                let [source] = self.parts(term, Alu::Saturate)?;
                let mut found = self.absorbed_or_copied(source, |inner| !inner.saturates);
                found.operation.saturates = true;
                found
            }
            Op::Alu(Alu::FAdd) => self.sum(self.parts(term, Alu::FAdd)?),
            Op::Alu(Alu::FMul) => self
                .shifted(term)
                .unwrap_or_else(|| with_operands(Opcode::Mul)),
            Op::Alu(Alu::Cmp) => with_operands(Opcode::Cmp),
            Op::Alu(Alu::Cnd) => with_operands(Opcode::Cnd),
            Op::Dot if self.function.args(value.inst()).len() == 6 => {
                Match::new(Opcode::Dp3, &[term])
            }
            _ => return None,
        })
    }

    /// An instruction that gives `term` and can take a further result modifier: its own, if that
    /// `has_room`, or else a `mov`.
    fn absorbed_or_copied(&self, term: Term, has_room: impl Fn(Operation) -> bool) -> Match {
        if self.has_one_reader(term)
            && self.modified(term).1 == Modifier::NONE
            && let Some(own) = self.instruction(term)
            && has_room(own.operation)
        {
            return own;
        }
        Match::new(Opcode::Mov, &[term])
    }

    /// A product with a constant that is a scale of the result, or that needs one because a
    /// constant is at most 1.
    fn shifted(&self, product: Term) -> Option<Match> {
        let [source, Term::Number(factor)] = self.parts(product, Alu::FMul)? else {
            return None;
        };
        let mut shifts: std::ops::RangeInclusive<i8> = if is_ps_1_4(self.program.profile) {
            -3..=3
        } else {
            -1..=2
        };
        let greatest = *shifts.end();
        let shift = shifts
            .find(|&shift| factor.abs() <= scale(shift))
            .unwrap_or(greatest);
        let rest = factor / scale(shift);
        let mut found = if rest == 1.0 {
            // The machine scales before it clamps.
            self.absorbed_or_copied(source, |inner| inner.shift == 0 && !inner.saturates)
        } else if shift > 0 {
            Match::new(Opcode::Mul, &[source, Term::Number(rest)])
        } else {
            return None;
        };
        found.operation.shift = shift;
        Some(found)
    }

    fn sum(&self, [a, b]: [Term; 2]) -> Match {
        for (product, addend) in [(a, b), (b, a)] {
            let Some([x, y]) = self.absorbed_parts(product, Alu::FMul) else {
                continue;
            };
            for (weight, distance) in [(x, y), (y, x)] {
                if self.is_unit(weight)
                    && let Some(end) = self.minuend(distance, addend)
                {
                    return Match::new(Opcode::Lrp, &[weight, end, addend]);
                }
            }
            let needs_scale = matches!(y, Term::Number(factor) if factor.abs() > 1.0);
            if !needs_scale {
                return Match::new(Opcode::Mad, &[x, y, addend]);
            }
        }
        Match::new(Opcode::Add, &[a, b])
    }

    /// Gives `end` if `distance` is `end - start`.
    fn minuend(&self, distance: Term, start: Term) -> Option<Term> {
        let is_opposite = |term| match start {
            Term::Number(number) => term == Term::Number(-number),
            _ => self.parts(term, Alu::FNeg) == Some([start]),
        };
        match self.absorbed_parts(distance, Alu::FAdd)? {
            [end, subtracted] | [subtracted, end] if is_opposite(subtracted) => Some(end),
            _ => None,
        }
    }

    /// `term` as `a * b + c`, so that it can share an instruction with lanes that are something
    /// else.
    pub fn as_multiply_add(&self, term: Term) -> [Term; 3] {
        const ZERO: Term = Term::Number(0.0);
        const ONE: Term = Term::Number(1.0);
        let found = match term {
            Term::Any => return [Term::Any; 3],
            Term::Number(_) => return [Term::Any, ZERO, term],
            Term::Value(_) => self.instruction(term).filter(|it| !it.operation.saturates),
        };
        let Some(Match {
            operation,
            terms: [a, b, c],
        }) = found
        else {
            return [term, ONE, ZERO];
        };
        match (operation.opcode, operation.shift) {
            (Opcode::Mad, 0) => [a, b, c],
            (Opcode::Mul, 0) => [a, b, ZERO],
            (Opcode::Add, 0) => [a, ONE, b],
            (Opcode::Mov, ..0) => [a, Term::Number(scale(operation.shift)), ZERO],
            _ => [term, ONE, ZERO],
        }
    }
}

fn scale(shift: i8) -> f32 {
    2f32.powi(shift.into())
}
