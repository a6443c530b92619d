//! What one value is to the machine: a modified source, or an instruction with its result's scale and clamp.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Op, Value};

use super::Selector;
use crate::instruction::Modifier;
use crate::opcode::Opcode;

/// One lane of an operand.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Term {
    Value(Value),
    Number(f32),
    Any,
}

#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub opcode: Opcode,
    /// Those past the instruction's operands are [`Term::Any`].
    pub terms: [Term; 3],
    pub shift: i8,
    pub saturate: bool,
}

impl Shape {
    pub fn new(opcode: Opcode, given: &[Term]) -> Self {
        let terms = std::array::from_fn(|at| given.get(at).copied().unwrap_or(Term::Any));
        Self {
            opcode,
            terms,
            shift: 0,
            saturate: false,
        }
    }

    pub fn kind(&self) -> (Opcode, i8, bool) {
        (self.opcode, self.shift, self.saturate)
    }
}

impl Selector<'_> {
    pub(super) fn term(&self, value: Value) -> Term {
        match value.is_some().then(|| self.function.op(value)) {
            None | Some(Op::Undef) => Term::Any,
            Some(Op::Const(bits)) => Term::Number(f32::from_bits(bits.word())),
            Some(_) => Term::Value(value),
        }
    }

    fn parts<const N: usize>(&self, term: Term, op: Alu) -> Option<[Term; N]> {
        let Term::Value(value) = term else {
            return None;
        };
        let args: [Value; N] = self.function.args(value.inst()).try_into().ok()?;
        (self.function.op(value) == Op::Alu(op)).then(|| args.map(|arg| self.term(arg)))
    }

    /// The operands of `term`, if `op` makes it for one reader alone.
    fn sole<const N: usize>(&self, term: Term, op: Alu) -> Option<[Term; N]> {
        self.parts(term, op)
            .filter(|_| matches!(term, Term::Value(value) if self.uses[value.index()] == 1))
    }

    /// Whether a value is between 0 and 1, as modifiers and the weight of `lrp` need.
    fn is_unit(&self, term: Term) -> bool {
        matches!(term, Term::Value(value) if match self.function.op(value) {
            Op::Input(element) => self.program.elements[element].semantic.eq_ignore_ascii_case("color"),
            op => matches!(op, Op::Texture(_) | Op::Alu(Alu::Saturate)),
        })
    }

    /// `term` as a source with a modifier.
    pub(super) fn modified(&self, term: Term) -> (Term, Modifier) {
        if let Some([inner]) = self.parts(term, Alu::FNeg) {
            let (source, modifier) = self.modified(inner);
            return modifier
                .negated()
                .map_or((inner, Modifier::Negate), |negated| (source, negated));
        }
        let scaled = |term| match (self.parts(term, Alu::FMul), self.parts(term, Alu::FNeg)) {
            (Some([source, Term::Number(factor)]), _) => (source, factor),
            (_, Some([source])) => (source, -1.0),
            _ => (term, 1.0),
        };
        let (source, factor, offset) = match (self.parts(term, Alu::FAdd), scaled(term)) {
            (Some([rest, Term::Number(offset)]), _) => (scaled(rest).0, scaled(rest).1, offset),
            (_, (rest, factor)) => match self.parts(rest, Alu::FAdd) {
                Some([source, Term::Number(offset)]) => (source, factor, offset * factor),
                _ => (rest, factor, 0.0),
            },
        };
        match (factor, offset) {
            _ if !self.is_unit(source) => (term, Modifier::None),
            (1.0, -0.5) => (source, Modifier::Bias),
            (-1.0, 0.5) => (source, Modifier::NegateBias),
            (2.0, -1.0) => (source, Modifier::Sign),
            (-2.0, 1.0) => (source, Modifier::NegateSign),
            (-1.0, 1.0) => (source, Modifier::Complement),
            _ => (term, Modifier::None),
        }
    }

    /// The instruction that computes `term`, unless it is a source or the profile has none.
    pub(super) fn shape(&self, term: Term) -> Option<Shape> {
        let inner = |term: Term| {
            let is_sole = matches!(term, Term::Value(value) if self.uses[value.index()] == 1);
            (is_sole && self.modified(term).1 == Modifier::None)
                .then(|| self.shape(term))
                .flatten()
        };
        if let Some([source]) = self.parts(term, Alu::Saturate) {
            let shape = inner(source)
                .filter(|it| !it.saturate)
                .unwrap_or(Shape::new(Opcode::Mov, &[source]));
            return Some(Shape {
                saturate: true,
                ..shape
            });
        }
        if let Some([source, Term::Number(factor)]) = self.parts(term, Alu::FMul) {
            let (least, most) = if self.is_ps_1_4() { (-3, 3) } else { (-1, 2) };
            // A constant is at most 1, so a greater factor needs the result's scale.
            let shift = (least..=most)
                .find(|&shift| factor.abs() <= 2f32.powi(shift.into()))
                .unwrap_or(most);
            let rest = factor / 2f32.powi(shift.into());
            if rest == 1.0 {
                let shape = inner(source).filter(|it| it.shift == 0 && !it.saturate);
                return Some(Shape {
                    shift,
                    ..shape.unwrap_or(Shape::new(Opcode::Mov, &[source]))
                });
            } else if shift > 0 {
                return Some(Shape {
                    shift,
                    ..Shape::new(Opcode::Mul, &[source, Term::Number(rest)])
                });
            }
        }
        let Term::Value(value) = term else {
            return None;
        };
        let opcode = match self.function.op(value) {
            Op::Alu(Alu::FAdd) => return self.parts(term, Alu::FAdd).map(|[a, b]| self.sum(a, b)),
            Op::Dot => return Some(Shape::new(Opcode::Dp3, &[term])),
            Op::Alu(Alu::FMul) => Opcode::Mul,
            Op::Alu(Alu::Cmp) => Opcode::Cmp,
            Op::Alu(Alu::Cnd) => Opcode::Cnd,
            _ => return None,
        };
        let terms: Vec<Term> = self
            .function
            .args(value.inst())
            .iter()
            .map(|&arg| self.term(arg))
            .collect();
        Some(Shape::new(opcode, &terms))
    }

    fn sum(&self, a: Term, b: Term) -> Shape {
        for (product, addend) in [(a, b), (b, a)] {
            let Some([x, y]) = self.sole(product, Alu::FMul) else {
                continue;
            };
            let is_opposite = |term| match addend {
                Term::Number(number) => term == Term::Number(-number),
                _ => self.parts(term, Alu::FNeg) == Some([addend]),
            };
            for (weight, distance) in [(x, y), (y, x)]
                .into_iter()
                .filter(|pair| self.is_unit(pair.0))
            {
                let terms = self
                    .sole(distance, Alu::FAdd)
                    .into_iter()
                    .flat_map(|[p, q]| [(p, q), (q, p)]);
                if let Some((end, _)) = terms.into_iter().find(|pair| is_opposite(pair.1)) {
                    return Shape::new(Opcode::Lrp, &[weight, end, addend]);
                }
            }
            if !matches!(y, Term::Number(factor) if factor.abs() > 1.0) {
                return Shape::new(Opcode::Mad, &[x, y, addend]);
            }
        }
        Shape::new(Opcode::Add, &[a, b])
    }

    /// `term` as `a * b + c`, so that it can share an instruction with lanes that are something else.
    pub(super) fn padded(&self, term: Term) -> [Term; 3] {
        let (zero, one) = (Term::Number(0.0), Term::Number(1.0));
        match (
            term,
            self.shape(term).map(|shape| (shape.kind(), shape.terms)),
        ) {
            (Term::Any, _) => [Term::Any; 3],
            (Term::Number(_), _) => [Term::Any, zero, term],
            (_, Some(((Opcode::Mad, 0, false), terms))) => terms,
            (_, Some(((Opcode::Mul, 0, false), [a, b, _]))) => [a, b, zero],
            (_, Some(((Opcode::Add, 0, false), [a, b, _]))) => [a, one, b],
            (_, Some(((Opcode::Mov, shift @ ..0, false), [a, ..]))) => {
                [a, Term::Number(2f32.powi(shift.into())), zero]
            }
            _ => [term, one, zero],
        }
    }
}
