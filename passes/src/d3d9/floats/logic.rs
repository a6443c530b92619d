//! Booleans as 0 or 1: `cmp` in pixel shaders, `slt` and `sge` with arithmetic in vertex shaders.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{Op, Value};
use smallvec::SmallVec;

use super::Emitter;

/// How many additions are searched for the other arm of a select.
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

impl Emitter<'_> {
    /// 1 if the comparison holds, else 0.
    pub(super) fn indicator(&mut self, test: Test, a: Value, b: Value) -> Value {
        let (zero, one) = (self.b.float(0.0), self.b.float(1.0));
        let holds_at_zero = matches!(test, Test::AtLeast | Test::Equal);
        let (a, b) = if matches!(test, Test::Equal | Test::Unequal) {
            let difference = self.subtract(a, b);
            let distance = match (self.is_non_negative(difference), self.has_abs) {
                (true, _) => difference,
                (false, true) => self.unary(Alu::FAbs, difference),
                (false, false) => self.multiply(difference, difference),
            };
            // Comparing with itself spares a vertex shader the constant.
            (
                self.negate(distance),
                if self.is_pixel { zero } else { distance },
            )
        } else {
            (a, b)
        };
        if !self.is_pixel {
            return self
                .b
                .alu(if holds_at_zero { Alu::Sge } else { Alu::Slt }, &[a, b]);
        }
        let difference = self.subtract(a, b);
        if holds_at_zero {
            self.cmp(difference, one, zero)
        } else {
            self.cmp(difference, zero, one)
        }
    }

    /// `at_least` if `test` is zero or more, else `less`.
    pub(super) fn cmp(&mut self, test: Value, at_least: Value, less: Value) -> Value {
        match self.number(test) {
            Some(known) if known < 0.0 => less,
            Some(_) => at_least,
            None if at_least == less => less,
            None => {
                let arm = |value, side: usize| {
                    self.operands::<3>(value, Alu::Cmp)
                        .filter(|it| it[0] == test)
                        .map_or(value, |it| it[side])
                };
                let (at_least, less) = (arm(at_least, 1), arm(less, 2));
                if at_least == less {
                    less
                } else {
                    self.b.alu(Alu::Cmp, &[test, at_least, less])
                }
            }
        }
    }

    /// For a `cmp` between 0 and 1: what it tests, and whether it gives 1 at zero and above.
    fn as_test(&self, condition: Value) -> Option<(Value, bool)> {
        let [test, at_least, less] = self.operands(condition, Alu::Cmp)?;
        let (at_least, less) = (self.number(at_least)?, self.number(less)?);
        (at_least + less == 1.0 && at_least * less == 0.0).then_some((test, at_least == 1.0))
    }

    pub(super) fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        let is_undefined = |value| self.function().op(value) == Op::Undef;
        match (self.number(condition), self.number(yes), self.number(no)) {
            (Some(known), ..) => return if known == 0.0 { no } else { yes },
            (_, Some(1.0), Some(0.0)) => return condition,
            _ if yes == no || is_undefined(no) => return yes,
            _ if is_undefined(yes) => return no,
            _ => {}
        }
        if self.is_pixel {
            return match self.as_test(condition) {
                Some((test, true)) => self.cmp(test, yes, no),
                Some((test, false)) => self.cmp(test, no, yes),
                None => {
                    let test = self.negate(condition);
                    self.cmp(test, no, yes)
                }
            };
        }
        if self.number(yes) == Some(0.0)
            && let Some(inverse) = self.inverted(condition)
        {
            return self.multiply(inverse, no);
        }
        let change = self
            .added(yes, no, DEEPEST_SUM)
            .unwrap_or_else(|| self.subtract(yes, no));
        let weighted = self.multiply(condition, change);
        self.add(weighted, no)
    }

    /// What `sum` adds to `base`, if that is one of its terms.
    fn added(&mut self, sum: Value, base: Value, depth: u32) -> Option<Value> {
        let [a, b] = self.operands(sum, Alu::FAdd)?;
        if a == base || b == base {
            return Some(if a == base { b } else { a });
        }
        let (part, rest) = [(a, b), (b, a)]
            .into_iter()
            .find_map(|(x, y)| Some((self.added(x, base, depth.checked_sub(1)?)?, y)))?;
        Some(self.add(part, rest))
    }

    /// The inverse of a plain comparison, which costs what it costs.
    fn inverted(&mut self, condition: Value) -> Option<Value> {
        let less = self
            .operands::<2>(condition, Alu::Slt)
            .map(|args| (Alu::Sge, args));
        let (op, args) = less.or_else(|| Some((Alu::Slt, self.operands(condition, Alu::Sge)?)))?;
        Some(self.b.alu(op, &args))
    }

    pub(super) fn not(&mut self, condition: Value) -> Value {
        if self.as_test(condition).is_some() {
            let (zero, one) = (self.b.float(0.0), self.b.float(1.0));
            return self.select(condition, zero, one);
        }
        self.inverted(condition).unwrap_or_else(|| {
            let negative = self.negate(condition);
            self.offset(negative, 1.0)
        })
    }

    /// The operands, a plain test first if there is one.
    fn test_first(&self, a: Value, b: Value) -> (Value, Value) {
        if self.as_test(b).is_some() {
            (b, a)
        } else {
            (a, b)
        }
    }

    pub(super) fn and(&mut self, a: Value, b: Value) -> Value {
        let ((a, b), zero) = (self.test_first(a, b), self.b.float(0.0));
        if self.as_test(a).is_some() {
            self.select(a, b, zero)
        } else {
            self.multiply(a, b)
        }
    }

    /// For a condition that holds unless something is zero: that, or its square or magnitude.
    fn distance(&self, condition: Value) -> Option<Value> {
        let negative = match self.operands(condition, Alu::Slt) {
            Some([negative, distance]) => {
                Some(negative).filter(|&it| self.operands(it, Alu::FNeg) == Some([distance]))
            }
            None => self
                .as_test(condition)
                .filter(|test| !test.1)
                .map(|test| test.0),
        };
        self.operands(negative?, Alu::FNeg)
            .map(|[it]| it)
            .filter(|&it| self.is_non_negative(it))
    }

    pub(super) fn or(&mut self, a: Value, b: Value) -> Value {
        if let Some((a, b)) = self.distance(a).zip(self.distance(b)) {
            let (sum, zero) = (self.add_distances(a, b), self.b.float(0.0));
            return self.indicator(Test::Unequal, sum, zero);
        }
        let ((a, b), one) = (self.test_first(a, b), self.b.float(1.0));
        if self.as_test(a).is_some() {
            self.select(a, one, b)
        } else {
            self.b.alu(Alu::FMax, &[a, b])
        }
    }

    /// Discards the pixel if `condition` is 1. Each `x < 0` in a chain of `or`s becomes one lane of a `texkill`.
    pub(super) fn kill(&mut self, condition: Value) {
        let (mut terms, mut conditions) = (SmallVec::<[Value; 4]>::new(), vec![condition]);
        while let Some(condition) = conditions.pop() {
            match (
                self.operands(condition, Alu::Cmp),
                self.operands::<2>(condition, Alu::FMax),
            ) {
                (Some([test, rest, one]), _) if self.number(one) == Some(1.0) => {
                    terms.push(test);
                    conditions.push(rest);
                }
                // The instruction takes no modifier, so the sign goes into the constants where it can.
                (Some([test, a, b]), _) => {
                    let (a, b) = (self.negate(a), self.negate(b));
                    terms.push(self.cmp(test, a, b));
                }
                (_, Some(either)) if terms.len() + conditions.len() < MOST_KILLED => {
                    conditions.extend(either)
                }
                _ if self.number(condition) == Some(0.0) => {}
                _ => {
                    let (zero, minus_one) = (self.b.float(0.0), self.b.float(-1.0));
                    terms.push(self.select(condition, minus_one, zero));
                }
            }
        }
        terms.sort_unstable();
        terms.dedup();
        for group in terms.chunks(4) {
            let lanes: [Value; 4] =
                std::array::from_fn(|lane| group.get(lane).copied().unwrap_or_default());
            self.b.effect(Op::Legacy(LegacyOp::Kill), &lanes);
        }
    }
}
