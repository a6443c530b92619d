//! Deliberately different rounding, to tell a rounding difference from a wrong result.
//!
//! If a result moves as far when each inexact operation is off by a few units in the last place as
//! it differs between two programs, the inputs are ill-conditioned and the difference shows
//! nothing.

use hlslc_common::arithmetic::{Alu, OperandType, Width, Widths};

use super::seeded::mix;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{Inst, Op};

/// The most units in the last place by which a result is moved.
const REACH: u64 = 4;

/// A sine or cosine comes from a polynomial, whose error does not shrink with the result. It is
/// moved by this much for each unit in the last place that another result would be: up to 1.2e-4.
const SINE_ERROR_UNIT: f32 = 1.0 / 32768.0;

/// Whether the results are floats that come from arithmetic, and not from choosing among the
/// operands.
pub(super) fn computes_floats(op: Op) -> bool {
    match op {
        Op::Alu(op) => op.info().result == OperandType::Float && !matches!(op, Alu::Cmp | Alu::Cnd),
        _ => matches!(
            op,
            Op::Dot | Op::SinCos | Op::Legacy(LegacyOp::Dot2Add | LegacyOp::Normalise)
        ),
    }
}

/// Whether the result of `op` may be nearest to the exact one, and not that.
fn rounds(op: Alu) -> bool {
    use Alu::*;
    computes_floats(Op::Alu(op))
        && !matches!(
            op,
            FNeg | FAbs | FMin | FMax | Saturate | Floor | Ceil | Trunc | RoundEven
        )
}

/// A seeded source of rounding errors.
pub(super) struct Jitter(pub u64);

impl Jitter {
    /// The next error, from `-REACH` to `REACH`.
    fn next_error(&mut self) -> i32 {
        self.0 = mix(self.0, 1);
        (self.0 % (2 * REACH + 1)) as i32 - REACH as i32
    }

    /// `result` moved a little, if it is a normal number.
    pub fn moved(&mut self, result: u32) -> u32 {
        let moved = result.wrapping_add_signed(self.next_error());
        if f32::from_bits(result).is_normal() && f32::from_bits(moved).is_normal() {
            moved
        } else {
            result
        }
    }

    fn moved_sine(&mut self, result: u32) -> u32 {
        let error = self.next_error() as f32 * SINE_ERROR_UNIT;
        (f32::from_bits(result) + error).to_bits()
    }

    /// Moves the results of an arithmetic instruction.
    pub fn instruction(&mut self, inst: &Inst, args: &[u32], results: &mut [u32; 4]) {
        let lanes = inst.lanes();
        match inst.op {
            Op::Alu(op) if computes_floats(inst.op) => {
                for (lane, result) in results.iter_mut().enumerate().take(lanes) {
                    let operands: [u32; 4] =
                        std::array::from_fn(|k| args.get(k * lanes + lane).copied().unwrap_or(0));
                    *result = self.alu(op, &operands, *result);
                }
            }
            Op::Dot => results[0] = self.dot(&args[..args.len() / 2], &args[args.len() / 2..], 0),
            Op::Legacy(LegacyOp::Dot2Add) => {
                results[0] = self.dot(&args[..2], &args[2..4], args[4])
            }
            Op::SinCos => *results = results.map(|result| self.moved_sine(result)),
            Op::Legacy(LegacyOp::Normalise) => *results = results.map(|result| self.moved(result)),
            _ => {}
        }
    }

    /// `result` of `op`, which has 16 or 64 bits, moved unless it is exact.
    pub fn at_width(&mut self, op: Alu, widths: Widths, operands: &[u64; 4], result: u64) -> u64 {
        /// A double that ends in this many zeros has almost surely not been rounded.
        const SPARE_BITS: u32 = 12;
        let width = widths.result;
        let is_exact = match (width, op) {
            _ if !rounds(op) => true,
            (Width::W64, _) => result.trailing_zeros() >= SPARE_BITS,
            (_, Alu::IToF | Alu::UToF) => false,
            _ => {
                let wide = operands.map(|bits| widths.operands.to_float(bits).to_bits());
                op.evaluate_at(Widths::uniform(Width::W64), &wide)
                    == width.to_float(result).to_bits()
            }
        };
        // Halves have few bits to spare.
        let error = match width {
            Width::W16 => self.next_error().signum(),
            _ => self.next_error(),
        };
        let moved = result.wrapping_add_signed(error.into()) & width.mask();
        if is_exact || !width.is_normal(result) || !width.is_normal(moved) {
            result
        } else {
            moved
        }
    }

    /// `result` moved as far as 16 bits would round it, unless they hold it.
    pub fn at_minimum_precision(&mut self, result: u32) -> u32 {
        const HALF_UNIT: f32 = 1.0 / 1024.0;
        let value = f32::from_bits(result);
        if Width::W16.to_float(Width::W16.float_bits(value.into())) == value.into() {
            return result;
        }
        (value * (1.0 + self.next_error() as f32 / REACH as f32 * HALF_UNIT)).to_bits()
    }

    /// What `op` might give on another machine, or after reassociation.
    fn alu(&mut self, op: Alu, operands: &[u32], result: u32) -> u32 {
        let at = |index: usize| f64::from(f32::from_bits(operands[index]));
        let value = f64::from(f32::from_bits(result));
        // An exact result is the same on every machine. Floats are wide enough as `f64` to tell.
        let is_exact = match op {
            Alu::FAdd => value - at(0) == at(1) && value - at(1) == at(0),
            Alu::FMul => at(0) * at(1) == value,
            Alu::FDiv => value * at(1) == at(0),
            Alu::Rcp => value * at(0) == 1.0,
            Alu::Sqrt => value * value == at(0),
            Alu::Rsq => value * value * at(0) == 1.0,
            Alu::Exp2 => at(0).fract() == 0.0,
            Alu::Log2 => value.fract() == 0.0,
            Alu::Sin | Alu::Cos => return self.moved_sine(result),
            Alu::Pow => value == 1.0,
            Alu::Tan | Alu::ArcSin | Alu::ArcCos | Alu::ArcTan => false,
            Alu::Sinh | Alu::Cosh | Alu::Tanh => false,
            Alu::Frac => value - at(0) == -at(0).floor(),
            Alu::FMad => return self.multiply_add(operands[0], operands[1], operands[2]),
            Alu::Lrp => {
                let span = self.rounded(Alu::FAdd, operands[1], Alu::FNeg.evaluate(&operands[2..]));
                return self.multiply_add(operands[0], span, operands[2]);
            }
            _ => true,
        };
        if is_exact { result } else { self.moved(result) }
    }

    fn dot(&mut self, left: &[u32], right: &[u32], addend: u32) -> u32 {
        left.iter()
            .zip(right)
            .fold(addend, |sum, (&a, &b)| self.multiply_add(a, b, sum))
    }

    fn multiply_add(&mut self, a: u32, b: u32, addend: u32) -> u32 {
        let product = self.rounded(Alu::FMul, a, b);
        self.rounded(Alu::FAdd, product, addend)
    }

    fn rounded(&mut self, op: Alu, a: u32, b: u32) -> u32 {
        self.alu(op, &[a, b], op.evaluate(&[a, b]))
    }
}

#[cfg(test)]
mod tests {
    use super::{Alu, Jitter};

    #[test]
    fn only_inexact_results_move() {
        let mut jitter = Jitter(1);
        let mut moves = |op: Alu, a: f32, b: f32| {
            (0..16).any(|_| {
                jitter.rounded(op, a.to_bits(), b.to_bits())
                    != op.evaluate(&[a.to_bits(), b.to_bits()])
            })
        };
        assert!(moves(Alu::FDiv, 1.0, 3.0) && moves(Alu::FAdd, 1e20, 1.0));
        assert!(!moves(Alu::FDiv, 3.0, 4.0) && !moves(Alu::FAdd, 5.0, 0.25));
    }
}
