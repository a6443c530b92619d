//! Booleans as *indicators*: floats that are 0 or 1. A pixel shader makes and uses them with `cmp`.
//! A vertex shader makes them with `slt` and `sge`, and selects by multiplying.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{Op, Value, Values};

use super::Emitter;
use crate::machine::COMPONENTS;

/// How many additions below the top one are searched for the other arm of a select.
const DEEPEST_SUM: u32 = 1;

/// How many values of one condition are tested apart: those of a matrix.
const MOST_KILLED: usize = 16;

/// A comparison of two floats.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Test {
    Less,
    AtLeast,
    Equal,
    Unequal,
}

/// An indicator that is a `cmp` between 0 and 1. Its readers can test the same value themselves.
#[derive(Clone, Copy)]
pub(super) enum SignTest {
    /// It is 1 where this is zero or more.
    NonNegative(Value),
    /// It is 1 where this is below zero.
    Negative(Value),
}

impl Emitter<'_> {
    /// 1 if the comparison holds, else 0.
    pub(super) fn indicator(&mut self, test: Test, a: Value, b: Value) -> Value {
        let zero = self.float(0.0);
        let one = self.float(1.0);
        let [a, b] = match test {
            Test::Less | Test::AtLeast => [a, b],
            // Two floats are equal exactly if the negative of their distance is not below zero. A
            // vertex shader compares that with the distance itself, which needs no constant.
            Test::Equal | Test::Unequal => {
                let distance = self.distance(a, b);
                [
                    self.negate(distance),
                    if self.is_pixel { zero } else { distance },
                ]
            }
        };
        let (comparison, at_least, less) = match test {
            Test::AtLeast | Test::Equal => (Alu::Sge, one, zero),
            Test::Less | Test::Unequal => (Alu::Slt, zero, one),
        };
        if !self.is_pixel {
            return self.builder.alu(comparison, &[a, b]);
        }
        let difference = self.subtract(a, b);
        self.cmp(difference, at_least, less)
    }

    /// A value that is zero if `a` equals `b`, and otherwise positive.
    fn distance(&mut self, a: Value, b: Value) -> Value {
        let difference = self.subtract(a, b);
        if self.is_non_negative(difference) {
            difference
        } else if self.has_abs {
            self.unary(Alu::FAbs, difference)
        } else {
            self.multiply(difference, difference)
        }
    }

    /// `at_least` if `test` is zero or more, else `less`.
    pub(super) fn cmp(&mut self, test: Value, mut at_least: Value, mut less: Value) -> Value {
        if let Some(known) = self.number(test) {
            return if known < 0.0 { less } else { at_least };
        }
        if at_least == less {
            return less;
        }
        // In an arm, the outcome of the same test is known.
        if let Some([inner, chosen, _]) = self.operands(at_least, Alu::Cmp)
            && inner == test
        {
            at_least = chosen;
        }
        if let Some([inner, _, chosen]) = self.operands(less, Alu::Cmp)
            && inner == test
        {
            less = chosen;
        }
        if at_least == less {
            return less;
        }
        self.builder.alu(Alu::Cmp, &[test, at_least, less])
    }

    pub(super) fn as_sign_test(&self, condition: Value) -> Option<SignTest> {
        let [tested, at_least, less] = self.operands(condition, Alu::Cmp)?;
        match (self.number(at_least)?, self.number(less)?) {
            (1.0, 0.0) => Some(SignTest::NonNegative(tested)),
            (0.0, 1.0) => Some(SignTest::Negative(tested)),
            _ => None,
        }
    }

    pub(super) fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        let is_undefined = |value| self.function().op(value) == Op::Undef;
        match (self.number(condition), self.number(yes), self.number(no)) {
            (Some(0.0), ..) => no,
            (Some(_), ..) => yes,
            (_, Some(1.0), Some(0.0)) => condition,
            _ if yes == no || is_undefined(no) => yes,
            _ if is_undefined(yes) => no,
            _ if self.is_pixel => self.select_by_cmp(condition, yes, no),
            _ => self.select_by_product(condition, yes, no),
        }
    }

    fn select_by_cmp(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        match self.as_sign_test(condition) {
            Some(SignTest::NonNegative(tested)) => self.cmp(tested, yes, no),
            Some(SignTest::Negative(tested)) => self.cmp(tested, no, yes),
            None => {
                let negative = self.negate(condition);
                self.cmp(negative, no, yes)
            }
        }
    }

    /// `condition * (yes - no) + no`
    fn select_by_product(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        if self.number(yes) == Some(0.0)
            && let Some(inverse) = self.inverse_comparison(condition)
        {
            return self.multiply(inverse, no);
        }
        let change = match self.other_terms(yes, no, DEEPEST_SUM) {
            Some(change) => change,
            None => self.subtract(yes, no),
        };
        let weighted = self.multiply(condition, change);
        self.add(weighted, no)
    }

    /// What `sum` adds to `base`, if that is one of its terms.
    fn other_terms(&mut self, sum: Value, base: Value, depth: u32) -> Option<Value> {
        let [a, b] = self.operands(sum, Alu::FAdd)?;
        if a == base {
            return Some(b);
        }
        if b == base {
            return Some(a);
        }
        let depth = depth.checked_sub(1)?;
        for (inner_sum, term) in [(a, b), (b, a)] {
            if let Some(inner_terms) = self.other_terms(inner_sum, base, depth) {
                return Some(self.add(inner_terms, term));
            }
        }
        None
    }

    /// The `sge` for an `slt`, and the reverse. It costs no more than the comparison itself.
    fn inverse_comparison(&mut self, condition: Value) -> Option<Value> {
        for (op, inverse) in [(Alu::Slt, Alu::Sge), (Alu::Sge, Alu::Slt)] {
            if let Some(sides) = self.operands::<2>(condition, op) {
                return Some(self.builder.alu(inverse, &sides));
            }
        }
        None
    }

    pub(super) fn not(&mut self, condition: Value) -> Value {
        if self.as_sign_test(condition).is_some() {
            let zero = self.float(0.0);
            let one = self.float(1.0);
            return self.select(condition, zero, one);
        }
        self.inverse_comparison(condition).unwrap_or_else(|| {
            let negative = self.negate(condition);
            self.offset(negative, 1.0)
        })
    }

    /// The two operands, with a sign test first, if either is one. A `cmp` that selects by that one
    /// replaces it, so the logic costs no instruction.
    fn sign_test_first(&self, a: Value, b: Value) -> Option<[Value; 2]> {
        let mut orders = [[b, a], [a, b]].into_iter();
        orders.find(|&[first, _]| self.as_sign_test(first).is_some())
    }

    pub(super) fn and(&mut self, a: Value, b: Value) -> Value {
        let zero = self.float(0.0);
        match self.sign_test_first(a, b) {
            Some([test, other]) => self.select(test, other, zero),
            None => self.multiply(a, b),
        }
    }

    pub(super) fn or(&mut self, a: Value, b: Value) -> Value {
        let one = self.float(1.0);
        match self.sign_test_first(a, b) {
            Some([test, other]) => self.select(test, one, other),
            None => self.builder.alu(Alu::FMax, &[a, b]),
        }
    }

    /// Discards the pixel if `condition` is 1.
    pub(super) fn kill(&mut self, condition: Value) {
        let mut terms = self.negative_where(condition);
        terms.sort_unstable();
        terms.dedup();
        for group in terms.chunks(COMPONENTS) {
            let mut lanes = [Value::NONE; COMPONENTS];
            lanes[..group.len()].copy_from_slice(group);
            self.builder.effect(Op::Legacy(LegacyOp::Kill), &lanes);
        }
    }

    /// Values of which one is negative exactly where `condition` is 1, which is what `texkill`
    /// tests. Each `x < 0` in a chain of `or`s gives one.
    fn negative_where(&mut self, condition: Value) -> Values {
        let mut terms = Values::new();
        let mut conditions = vec![condition];
        while let Some(condition) = conditions.pop() {
            if let Some([test, at_least, less]) = self.operands(condition, Alu::Cmp) {
                if self.number(less) == Some(1.0) {
                    // This is `test < 0 || at_least`.
                    terms.push(test);
                    conditions.push(at_least);
                } else {
                    // The instruction takes no modifier, so the sign goes into the arms, which are
                    // often constants.
                    let [at_least, less] = [at_least, less].map(|arm| self.negate(arm));
                    terms.push(self.cmp(test, at_least, less));
                }
            } else if let Some(either) = self.operands::<2>(condition, Alu::FMax)
                && terms.len() + conditions.len() < MOST_KILLED
            {
                conditions.extend(either);
            } else if self.number(condition) != Some(0.0) {
                let zero = self.float(0.0);
                let minus_one = self.float(-1.0);
                terms.push(self.select(condition, minus_one, zero));
            }
        }
        terms
    }
}
