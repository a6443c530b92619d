//! Both sides of every rule, evaluated at every width that it applies to. The bytecode readers fold
//! too, so `hlslc diff` cannot see a wrong rule.

use hlslc_common::arithmetic::{Alu, NAN, OperandType, TRUE, Width, Widths};

use super::pattern::{Fidelity, Matched, NAMES, Name, Pattern, Rule};
use super::rules::rules_for;
use crate::{Kind, Type};

const ORDINARY_FLOATS: [f64; 8] = [0.0, 1.0, -1.0, 0.5, 2.0, -0.3, 3.7, -12.5];
const EXTREME_FLOATS: [f64; 4] = [3e9, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];

/// The bits of each name.
type Assignment = [u64; NAMES];

/// A rule for `op`, with the type of its result and the width of its numbers.
#[derive(Clone, Copy)]
struct Instance<'a> {
    op: Alu,
    rule: &'a Rule,
    ty: Type,
    width: Width,
}

impl Instance<'_> {
    fn left(self) -> Pattern {
        Pattern::Apply(self.op, self.rule.operands)
    }

    fn operand_type(self, wanted: OperandType, result: Type) -> Type {
        Type::of_width(wanted, self.width).unwrap_or(result)
    }

    /// The type of each name that is used. `None` if one would have two, so that nothing matches.
    fn name_types(self) -> Option<[Option<Type>; NAMES]> {
        let mut types = [None; NAMES];
        let mut pending = vec![(self.op, self.rule.operands, self.ty)];
        while let Some((op, operands, result)) = pending.pop() {
            for (operand, &wanted) in operands.iter().zip(op.info().operands) {
                let ty = self.operand_type(wanted, result);
                match *operand {
                    Pattern::Any(name) | Pattern::Constant(name)
                        if *types[name as usize].get_or_insert(ty) != ty =>
                    {
                        return None;
                    }
                    Pattern::Apply(op, operands) => pending.push((op, operands, ty)),
                    _ => {}
                }
            }
        }
        Some(types)
    }

    /// `None` for what is undefined.
    fn evaluate(self, pattern: &Pattern, ty: Type, names: &Assignment) -> Option<u64> {
        Some(match *pattern {
            Pattern::Any(name) | Pattern::Constant(name) => names[name as usize],
            Pattern::Bits(bits) => bits & ty.width().mask(),
            Pattern::Float(value) => ty.width().float_bits(value),
            Pattern::Undefined => return None,
            Pattern::Apply(op, operands) => {
                let mut bits = [0; 4];
                let mut widths = Widths::uniform(ty.width());
                for (position, operand) in operands.iter().enumerate() {
                    let operand_ty = self.operand_type(op.info().operands[position], ty);
                    bits[position] = self.evaluate(operand, operand_ty, names)?;
                    widths.operands = operand_ty.width();
                }
                op.evaluate_at(widths, &bits)
            }
        })
    }

    fn samples(self, ty: Option<Type>) -> Vec<u64> {
        let width = self.width;
        match ty.map(Type::kind) {
            None => vec![0],
            Some(Kind::Bool) => vec![0, TRUE.into()],
            Some(Kind::Float) => {
                let mut floats = ORDINARY_FLOATS.to_vec();
                if self.rule.fidelity == Fidelity::Exact {
                    floats.extend(EXTREME_FLOATS);
                }
                floats.into_iter().map(|it| width.float_bits(it)).collect()
            }
            Some(Kind::Int | Kind::Handle) => {
                let bits = u64::from(width.bits());
                let large = [0xff00, width.sign_bit() - 1, width.sign_bit(), width.mask()];
                [&[0, 1, 2, 3, 4, 8, bits - 1, bits + 1], &large[..]].concat()
            }
        }
    }

    fn sides_agree(self, names: &Assignment) -> bool {
        let sides = [&self.left(), &self.rule.result].map(|it| self.evaluate(it, self.ty, names));
        let [Some(left), Some(right)] = sides else {
            return true;
        };
        if self.ty.kind() != Kind::Float {
            return left == right;
        }
        let [left, right] = [left, right].map(|bits| self.width.to_float(bits));
        let is_near = !left.is_finite() || (left - right).abs() <= 1e-5 * left.abs().max(1.0);
        left == right
            || (left.is_nan() && right.is_nan())
            || (is_near && self.rule.fidelity == Fidelity::Relaxed)
    }

    /// Values of the names for which the guard holds and the two sides differ.
    fn counterexample(self) -> Option<Assignment> {
        let choices = self.name_types()?.map(|ty| self.samples(ty));
        // Counts through all combinations, with one digit for each name.
        let assignment = |mut number: usize| {
            choices.each_ref().map(|samples| {
                let digit = number % samples.len();
                number /= samples.len();
                samples[digit]
            })
        };
        let passes_guard = |names: &Assignment| {
            let matched = Matched {
                ty: self.ty,
                width: self.width,
                k: names[Name::K as usize],
                l: names[Name::L as usize],
            };
            self.rule.guard.is_none_or(|guard| guard(matched))
        };
        (0..choices.iter().map(Vec::len).product())
            .map(assignment)
            .find(|names| passes_guard(names) && !self.sides_agree(names))
    }
}

/// The types and widths at which the builder may apply `rule`.
fn instances(op: Alu, rule: &Rule) -> Vec<Instance<'_>> {
    let widths = match rule.fidelity {
        Fidelity::Exact | Fidelity::Finite => &Width::ALL[..],
        Fidelity::Relaxed => &[Width::W32],
    };
    let kinds = match Type::of(op.info().result) {
        Some(ty) => vec![ty.kind()],
        None if op == Alu::Select => vec![Kind::Float, Kind::Int, Kind::Bool],
        None => vec![Kind::Int, Kind::Bool],
    };
    let mut found = Vec::new();
    for &width in widths {
        for &kind in &kinds {
            let ty = Type::new(kind, width);
            found.push(Instance {
                op,
                rule,
                ty,
                width,
            });
        }
    }
    found.retain(|instance| instance.name_types().is_some());
    found
}

#[test]
fn every_rule_keeps_the_value() {
    let mut faults = Vec::new();
    for &op in Alu::ALL {
        for (number, rule) in rules_for(op).iter().enumerate() {
            let instances = instances(op, rule);
            assert!(
                !instances.is_empty(),
                "rule {number} of {op:?} fits no type"
            );
            for instance @ Instance { ty, width, .. } in instances {
                if let Some(names) = instance.counterexample() {
                    faults.push(format!(
                        "rule {number} of {op:?}, {ty}, {width:?}: {names:x?}"
                    ));
                }
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_comparison_in_a_result_starts_with_a_name() {
    let rules = Alu::ALL.iter().flat_map(|&op| rules_for(op));
    let mut pending: Vec<_> = rules.map(|rule| &rule.result).collect();
    while let Some(pattern) = pending.pop() {
        if let Pattern::Apply(op, operands) = *pattern {
            let starts_with_name = matches!(operands[0], Pattern::Any(_) | Pattern::Constant(_));
            assert!(
                starts_with_name || op.info().result != OperandType::Bool,
                "{op:?}"
            );
            pending.extend(operands);
        }
    }
}

#[test]
fn a_rule_that_forgets_nan_is_caught() {
    const A: Pattern = Pattern::Any(Name::A);
    let always_true = Rule {
        operands: &[A, A],
        needs: 0,
        result: Pattern::Bits(u64::MAX),
        fidelity: Fidelity::Exact,
        guard: None,
    };
    let instance = Instance {
        op: Alu::FGe,
        rule: &always_true,
        ty: Type::Bool,
        width: Width::W32,
    };
    assert_eq!(instance.counterexample(), Some([NAN.into(), 0, 0, 0, 0]));
}
