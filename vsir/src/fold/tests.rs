//! Both sides of every rule, evaluated. The bytecode readers fold too, so `hlslc diff` cannot see a wrong rule.

use hlslc_common::arithmetic::{Alu, NAN, TRUE};

use super::pattern::{Pattern, Rule};
use super::rules::rules_for;
use crate::Type;

const INTEGERS: [u32; 12] = [
    0,
    1,
    2,
    3,
    4,
    8,
    31,
    33,
    0xff00,
    0x7fff_ffff,
    0x8000_0000,
    u32::MAX,
];
const ORDINARY: [f32; 8] = [0.0, 1.0, -1.0, 0.5, 2.0, -0.3, 3.7, -12.5];
const EXTREME: [f32; 4] = [3e9, f32::INFINITY, f32::NEG_INFINITY, f32::from_bits(NAN)];

/// Notes the type of each name. Fails if one would have two, so that the rule cannot match with this result type.
fn find_types(op: Alu, operands: &[Pattern], ty: Type, types: &mut [Option<Type>]) -> bool {
    operands
        .iter()
        .zip(op.info().operands)
        .all(|(operand, &class)| {
            let ty = Type::of(class).unwrap_or(ty);
            match *operand {
                Pattern::Any(name) | Pattern::Constant(name) => {
                    *types[name].get_or_insert(ty) == ty
                }
                Pattern::Apply(op, operands) => find_types(op, operands, ty, types),
                _ => true,
            }
        })
}

/// `None` for what is undefined.
fn evaluate(pattern: &Pattern, values: &[u32]) -> Option<u32> {
    Some(match *pattern {
        Pattern::Any(name) | Pattern::Constant(name) => values[name],
        Pattern::Bits(bits) => bits,
        Pattern::Float(value) => value.to_bits(),
        Pattern::Undefined => return None,
        Pattern::Apply(op, operands) => op.evaluate(
            &operands
                .iter()
                .map(|it| evaluate(it, values))
                .collect::<Option<Vec<_>>>()?,
        ),
    })
}

fn samples(ty: Option<Type>, with_extremes: bool) -> Vec<u32> {
    let extremes = if with_extremes { &EXTREME[..] } else { &[] };
    match ty {
        None => vec![0],
        Some(Type::Bool) => vec![0, TRUE],
        Some(Type::Float) => ORDINARY
            .iter()
            .chain(extremes)
            .map(|it| it.to_bits())
            .collect(),
        Some(_) => INTEGERS.into(),
    }
}

/// Values of the names for which the two sides differ.
fn counterexample(op: Alu, rule: &Rule, ty: Type) -> Option<Vec<u32>> {
    let mut types = [None; 5];
    find_types(op, rule.operands, ty, &mut types);
    let choices = types.map(|ty| samples(ty, rule.exact));
    let combination = |mut number: usize| {
        let mut take = |among: &Vec<u32>| {
            let chosen = among[number % among.len()];
            number /= among.len();
            chosen
        };
        choices.iter().map(&mut take).collect::<Vec<_>>()
    };
    let combinations = (0..choices.iter().map(Vec::len).product()).map(combination);
    combinations
        .filter(|values| {
            rule.guard
                .is_none_or(|guard| guard(ty, values[3], values[4]))
        })
        .find(|values| {
            let sides = [&Pattern::Apply(op, rule.operands), &rule.result]
                .map(|side| evaluate(side, values));
            let [Some(left), Some(right)] = sides else {
                return false;
            };
            let (a, b) = (f32::from_bits(left), f32::from_bits(right));
            let is_near = !a.is_finite() || (a - b).abs() <= 1e-5 * a.abs().max(1.0);
            left != right
                && !(ty == Type::Float
                    && (a == b || a.is_nan() && b.is_nan() || is_near && !rule.exact))
        })
}

#[test]
fn every_rule_keeps_the_value() {
    let mut faults = Vec::new();
    for &op in Alu::ALL {
        let types = match Type::of(op.info().result) {
            Some(ty) => vec![ty],
            None if op == Alu::Select => vec![Type::Float, Type::Int, Type::Bool],
            None => vec![Type::Int, Type::Bool],
        };
        for (number, rule) in rules_for(op).iter().enumerate() {
            let mut fitting = types
                .iter()
                .filter(|&&ty| find_types(op, rule.operands, ty, &mut [None; 5]))
                .peekable();
            assert!(
                fitting.peek().is_some(),
                "rule {number} of {op:?} fits no type"
            );
            let found =
                fitting.find_map(|&ty| counterexample(op, rule, ty).map(|values| (ty, values)));
            faults.extend(found.map(|(ty, values)| {
                format!("rule {number} of {op:?}, as {ty:?}, with {values:x?}")
            }));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_rule_that_forgets_nan_is_caught() {
    const A: Pattern = Pattern::Any(0);
    let rule = Rule {
        operands: &[A, A],
        needs: 0,
        result: Pattern::Bits(TRUE),
        exact: true,
        guard: None,
    };
    assert_eq!(
        counterexample(Alu::FGe, &rule, Type::Bool),
        Some(vec![NAN, 0, 0, 0, 0])
    );
}
