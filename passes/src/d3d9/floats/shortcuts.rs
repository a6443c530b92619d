//! Other ways to compute the same that are shorter on Direct3D 9 alone. They are the optional part
//! of the pass. Each gives `None`, and emits nothing, if its pattern does not match.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{InstFlags, Op, Type, Value, Values};

use super::Emitter;
use super::logic::{SignTest, Test};
use crate::machine::COMPONENTS;

impl Emitter<'_> {
    /// If `a + b` is `start * (1 - t) + end * t`: the same as `t * (end - start) + start`, which is
    /// one `lrp`.
    pub(super) fn blend(&mut self, a: Value, b: Value) -> Option<Value> {
        if self.builder.flags.contains(InstFlags::PRECISE) {
            return None;
        }
        let [weight, start, end] = self.match_blend(a, b).or_else(|| self.match_blend(b, a))?;
        let distance = self.subtract(end, start);
        let step = self.multiply(weight, distance);
        Some(self.add(step, start))
    }

    /// Gives `[t, start, end]` if `first` is `start * (1 - t)` and `second` is `end * t`.
    fn match_blend(&self, first: Value, second: Value) -> Option<[Value; 3]> {
        let [x, y] = self.operands(first, Alu::FMul)?;
        let (weight, start) = match self.complemented(x) {
            Some(weight) => (weight, y),
            None => (self.complemented(y)?, x),
        };
        match self.operands(second, Alu::FMul)? {
            [factor, end] | [end, factor] if factor == weight => Some([weight, start, end]),
            _ => None,
        }
    }

    /// Gives `t` if `value` is `1 - t`.
    fn complemented(&self, value: Value) -> Option<Value> {
        let [negative, one] = self.operands(value, Alu::FAdd)?;
        self.operand(negative, Alu::FNeg)
            .filter(|_| self.number(one) == Some(1.0))
    }

    /// The `lit` instruction, if `facing ? shine : 0` is what the function of that name computes.
    pub(super) fn highlight(&mut self, facing: Value, shine: Value) -> Option<Value> {
        // The instruction limits the exponent, so it cannot stand for the same formula written out
        // in the source. All that one call expands to has the call's span.
        if self.function()[shine.inst()].span != self.builder.span {
            return None;
        }
        let tested_positive = |test| {
            let [zero, tested] = self.operands(test, Alu::Slt)?;
            (self.number(zero) == Some(0.0)).then_some(tested)
        };
        let [Some(diffuse), Some(specular)] =
            self.operands(facing, Alu::FMul)?.map(tested_positive)
        else {
            return None;
        };
        let [logarithm, exponent] = self.operands(self.operand(shine, Alu::Exp2)?, Alu::FMul)?;
        if self.operand(logarithm, Alu::Log2)? != specular {
            return None;
        }
        let args = [diffuse, specular, Value::NONE, exponent];
        Some(
            self.builder
                .emit(Op::Legacy(LegacyOp::Lit), Type::Float, 1, &args)[0],
        )
    }

    /// `a || b` as one test, if both test that a distance is not zero, as `any` does.
    pub(super) fn either_unequal(&mut self, a: Value, b: Value) -> Option<Value> {
        let a = self.tested_distance(a)?;
        let b = self.tested_distance(b)?;
        let sum = self.add_distances(a, b);
        let zero = self.float(0.0);
        Some(self.indicator(Test::Unequal, sum, zero))
    }

    /// For a condition that holds unless some value is zero: that value, if it is never negative.
    fn tested_distance(&self, condition: Value) -> Option<Value> {
        let distance = match (
            self.operands(condition, Alu::Slt),
            self.as_sign_test(condition),
        ) {
            (Some([negative, distance]), _) if self.operand(negative, Alu::FNeg)? == distance => {
                distance
            }
            (_, Some(SignTest::Negative(negative))) => self.operand(negative, Alu::FNeg)?,
            _ => return None,
        };
        self.is_non_negative(distance).then_some(distance)
    }

    /// A distance that is zero where both `a` and `b` are. It is one dot product if their lanes
    /// fit.
    fn add_distances(&mut self, a: Value, b: Value) -> Value {
        if let (Some(first), Some(second)) = (self.measured_lanes(a), self.measured_lanes(b))
            && first.len() + second.len() <= COMPONENTS
        {
            let mut lanes: Values = first.iter().chain(second).copied().collect();
            lanes.sort_unstable();
            return self.builder.dot(&lanes, &lanes);
        }
        self.add(a, b)
    }

    /// The values that `distance` is the magnitude of, or the sum of the squares of.
    fn measured_lanes(&self, distance: Value) -> Option<&[Value]> {
        let args = self.function().args(distance.inst());
        let (left, right) = args.split_at(args.len() / 2);
        match self.function().op(distance) {
            Op::Dot | Op::Alu(Alu::FMul) if left == right => Some(left),
            Op::Alu(Alu::FAbs) => Some(args),
            _ => None,
        }
    }
}
