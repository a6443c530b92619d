//! Other ways to compute the same that are shorter on Direct3D 9 alone.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{InstFlags, Value};

use super::Emitter;

/// The slots of `log`, `mul` and `exp` in `vs_1_1`.
const POWER_SLOTS: u32 = 21;

impl Emitter<'_> {
    /// `a + b` as `t * (end - start) + start`, which is one `lrp`, if it is `start * (1 - t) + end * t`.
    pub(super) fn blend(&mut self, a: Value, b: Value) -> Option<Value> {
        let orders = |value| self.operands(value, Alu::FMul).into_iter().flat_map(|[x, y]| [(x, y), (y, x)]);
        let complemented = |value| {
            let [negative, one] = self.operands(value, Alu::FAdd)?;
            self.operands(negative, Alu::FNeg).filter(|_| self.number(one) == Some(1.0)).map(|[weight]| weight)
        };
        let (weight, start, end) = [(a, b), (b, a)].into_iter().find_map(|(first, second)| {
            let (weight, start) = orders(first).find_map(|(factor, start)| Some((complemented(factor)?, start)))?;
            orders(second).find(|&(factor, _)| factor == weight).map(|(_, end)| (weight, start, end))
        })?;
        (!self.b.flags.contains(InstFlags::PRECISE)).then(|| {
            let distance = self.subtract(end, start);
            let step = self.multiply(weight, distance);
            self.add(step, start)
        })
    }

    /// Two to the `exponent` by multiplication, if that is a whole multiple of a logarithm.
    pub(super) fn whole_power(&mut self, exponent: Value) -> Option<Value> {
        let [logarithm, factor] = self.operands(exponent, Alu::FMul)?;
        let [base] = self.operands(logarithm, Alu::Log2)?;
        let times = self.number(factor).filter(|&it| it >= 1.0 && it.fract() == 0.0)? as u32;
        (times.ilog2() + times.count_ones() <= POWER_SLOTS).then(|| {
            (0..times.ilog2()).rev().fold(base, |product, bit| {
                let square = self.multiply(product, product);
                if times >> bit & 1 != 0 { self.multiply(square, base) } else { square }
            })
        })
    }
}
