//! Other ways to compute the same that are shorter on Direct3D 9 alone.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{InstFlags, Op, Type, Value};

use super::Emitter;

impl Emitter<'_> {
    /// `a + b` as `t * (end - start) + start`, which is one `lrp`, if it is `start * (1 - t) + end * t`.
    pub(super) fn blend(&mut self, a: Value, b: Value) -> Option<Value> {
        let orders = |value| {
            self.operands(value, Alu::FMul)
                .into_iter()
                .flat_map(|[x, y]| [(x, y), (y, x)])
        };
        let complemented = |value| {
            let [negative, one] = self.operands(value, Alu::FAdd)?;
            self.operands(negative, Alu::FNeg)
                .filter(|_| self.number(one) == Some(1.0))
                .map(|[weight]| weight)
        };
        let (weight, start, end) = [(a, b), (b, a)].into_iter().find_map(|(first, second)| {
            let (weight, start) =
                orders(first).find_map(|(factor, start)| Some((complemented(factor)?, start)))?;
            orders(second)
                .find(|&(factor, _)| factor == weight)
                .map(|(_, end)| (weight, start, end))
        })?;
        (!self.b.flags.contains(InstFlags::PRECISE)).then(|| {
            let distance = self.subtract(end, start);
            let step = self.multiply(weight, distance);
            self.add(step, start)
        })
    }

    /// The `lit` instruction, if `shine` where `facing` holds is what the function of that name computes.
    pub(super) fn highlight(&mut self, facing: Value, shine: Value) -> Option<Value> {
        // The instruction limits the exponent, so it cannot stand for the same formula written out in the source.
        (self.function()[shine.inst()].span == self.b.span).then_some(())?;
        let tested = |test| {
            self.operands(test, Alu::Slt)
                .filter(|&[zero, _]| self.number(zero) == Some(0.0))
                .map(|[_, it]| it)
        };
        let [Some(diffuse), Some(specular)] = self.operands(facing, Alu::FMul)?.map(tested) else {
            return None;
        };
        let [logarithm, exponent] =
            self.operands(self.operands::<1>(shine, Alu::Exp2)?[0], Alu::FMul)?;
        let args = [diffuse, specular, Value::NONE, exponent];
        (self.operands(logarithm, Alu::Log2) == Some([specular])).then(|| {
            self.b
                .emit(Op::Legacy(LegacyOp::Lit), Type::Float, 1, &args)[0]
        })
    }

    /// `a + b` for two values that are never negative, as a dot product where both are sums of squares.
    pub(super) fn add_distances(&mut self, a: Value, b: Value) -> Value {
        let roots = |value: Value| {
            let args = self.function().args(value.inst());
            let (left, right) = args.split_at(args.len() / 2);
            (matches!(self.function().op(value), Op::Dot | Op::Alu(Alu::FMul)) && left == right)
                .then(|| left.to_vec())
        };
        let root =
            |value| roots(value).or_else(|| Some(self.operands::<1>(value, Alu::FAbs)?.to_vec()));
        match root(a)
            .zip(root(b))
            .map(|(a, b)| [a, b].concat())
            .filter(|lanes| lanes.len() <= 4)
        {
            Some(mut lanes) => {
                lanes.sort_unstable();
                self.b.dot(&lanes, &lanes)
            }
            None => self.add(a, b),
        }
    }
}
