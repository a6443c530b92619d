//! The arithmetic that takes several instructions to keep Direct3D's meaning.

use hlslc_common::arithmetic::Alu;
use spirv::{GlslStd450Op as Glsl, Op};

use crate::encoder::Scalar::{self, Bool, Float, Uint};
use crate::encoder::{Encoder, Id};

impl Encoder {
    pub fn expansion(&mut self, op: Alu, [a, b, c, d]: [Id; 4]) -> Id {
        match op {
            Alu::Saturate => {
                let operands = [a, self.float(0.0), self.float(1.0)];
                self.glsl(Glsl::NClamp, Float, &operands)
            }
            Alu::Rcp => {
                let one = self.float(1.0);
                self.op(Op::FDiv, Float, &[one, a])
            }
            Alu::IMad => {
                let product = self.op(Op::IMul, Uint, &[a, b]);
                self.op(Op::IAdd, Uint, &[product, c])
            }
            Alu::IMulHigh | Alu::UMulHigh => {
                let word = self.scalar(Uint);
                let pair = self.shared_type(Op::TypeStruct, &[word, word]);
                let both = self.typed(
                    if op == Alu::IMulHigh {
                        Op::SMulExtended
                    } else {
                        Op::UMulExtended
                    },
                    pair,
                    &[a, b],
                );
                self.extract(Uint, both, 2, 1)
            }
            Alu::UDiv => self.divide(Op::UDiv, a, b),
            Alu::URem => self.divide(Op::UMod, a, b),
            Alu::IDiv => {
                let sign = self.op(Op::BitwiseXor, Uint, &[a, b]);
                self.divide_signed(Op::UDiv, a, b, sign)
            }
            Alu::IRem => self.divide_signed(Op::UMod, a, b, a),
            Alu::FirstBitHigh | Alu::FirstBitSigned => {
                let found = self.glsl(
                    if op == Alu::FirstBitHigh {
                        Glsl::FindUMsb
                    } else {
                        Glsl::FindSMsb
                    },
                    Uint,
                    &[a],
                );
                // Counting from the other end flips five bits; where none was found, the sign sets them again.
                let flipped = self.with_constant(Op::BitwiseXor, found, 31);
                let none = self.with_constant(Op::ShiftRightArithmetic, found, 31);
                self.op(Op::BitwiseOr, Uint, &[flipped, none])
            }
            Alu::UBitExtract | Alu::IBitExtract => {
                let [offset, width] = self.bit_field(a, b);
                let extract = if op == Alu::UBitExtract {
                    Op::BitFieldUExtract
                } else {
                    Op::BitFieldSExtract
                };
                self.op(extract, Uint, &[c, offset, width])
            }
            Alu::BitInsert => {
                let [offset, width] = self.bit_field(a, b);
                self.op(Op::BitFieldInsert, Uint, &[d, c, offset, width])
            }
            Alu::Msad => (0..4).fold(c, |sum, byte| self.add_masked_difference(sum, a, b, byte)),
            Alu::FToI | Alu::FToU => self.truncate(a, Float, op == Alu::FToI),
            Alu::F32ToF16 => self.pack_half(a),
            Alu::F16ToF32 => {
                let pair = self.vector(Float, 2);
                let both = self.glsl_typed(Glsl::UnpackHalf2x16, pair, &[a]);
                self.extract(Float, both, 2, 0)
            }
            Alu::Cmp | Alu::Cnd => {
                let (test, limit) = if op == Alu::Cmp {
                    (Op::FOrdGreaterThanEqual, 0.0)
                } else {
                    (Op::FOrdGreaterThan, 0.5)
                };
                let holds = self.compare(test, a, limit);
                self.select(Float, holds, b, c)
            }
            Alu::Slt | Alu::Sge => {
                let holds = self.op(
                    if op == Alu::Slt {
                        Op::FOrdLessThan
                    } else {
                        Op::FOrdGreaterThanEqual
                    },
                    Bool,
                    &[a, b],
                );
                let (one, zero) = (self.float(1.0), self.float(0.0));
                self.select(Float, holds, one, zero)
            }
            Alu::Lrp => {
                let difference = self.op(Op::FSub, Float, &[b, c]);
                self.glsl(Glsl::Fma, Float, &[a, difference, c])
            }
            Alu::Pow => {
                let magnitude = self.glsl(Glsl::FAbs, Float, &[a]);
                let power = self.glsl(Glsl::Pow, Float, &[magnitude, b]);
                let (is_zeroth, one) = (self.compare(Op::FOrdEqual, b, 0.0), self.float(1.0));
                self.select(Float, is_zeroth, one, power)
            }
            _ => unreachable!("{op:?} is one instruction"),
        }
    }

    fn compare(&mut self, test: Op, left: Id, right: f32) -> Id {
        let right = self.float(right);
        self.op(test, Bool, &[left, right])
    }

    fn divide(&mut self, op: Op, a: Id, b: Id) -> Id {
        let (zero, ones) = (self.uint(0), self.uint(u32::MAX));
        let by_zero = self.op(Op::IEqual, Bool, &[b, zero]);
        let divisor = self.select(Uint, by_zero, ones, b);
        let result = self.op(op, Uint, &[a, divisor]);
        self.select(Uint, by_zero, ones, result)
    }

    fn divide_signed(&mut self, op: Op, a: Id, b: Id, sign: Id) -> Id {
        let [a, b] = [a, b].map(|operand| self.glsl(Glsl::SAbs, Uint, &[operand]));
        let (magnitude, zero) = (self.divide(op, a, b), self.uint(0));
        let is_negative = self.op(Op::SLessThan, Bool, &[sign, zero]);
        let negated = self.op(Op::SNegate, Uint, &[magnitude]);
        self.select(Uint, is_negative, negated, magnitude)
    }

    /// The offset and width of a field, cut off at the top of the word.
    fn bit_field(&mut self, width: Id, offset: Id) -> [Id; 2] {
        let [width, offset] =
            [width, offset].map(|count| self.with_constant(Op::BitwiseAnd, count, 31));
        let all = self.uint(32);
        let room = self.op(Op::ISub, Uint, &[all, offset]);
        [offset, self.glsl(Glsl::UMin, Uint, &[width, room])]
    }

    fn add_masked_difference(&mut self, sum: Id, reference: Id, source: Id, byte: u32) -> Id {
        let (offset, width, zero) = (self.uint(8 * byte), self.uint(8), self.uint(0));
        let [wanted, got] = [reference, source]
            .map(|word| self.op(Op::BitFieldUExtract, Uint, &[word, offset, width]));
        let difference = self.op(Op::ISub, Uint, &[wanted, got]);
        let distance = self.glsl(Glsl::SAbs, Uint, &[difference]);
        let is_masked = self.op(Op::IEqual, Bool, &[wanted, zero]);
        let term = self.select(Uint, is_masked, zero, distance);
        self.op(Op::IAdd, Uint, &[sum, term])
    }

    /// Converts a float or double to an integer, clamping, with zero for NaN.
    pub fn truncate(&mut self, value: Id, from: Scalar, signed: bool) -> Id {
        let (least, limit, greatest) = if signed {
            (-2f64.powi(31), 2f64.powi(31), !0 >> 1)
        } else {
            (0.0, 2f64.powi(32), !0)
        };
        let [least, limit] = [least, limit].map(|bound| {
            if from == Float {
                self.float(bound as f32)
            } else {
                self.double(bound)
            }
        });
        let raised = self.glsl(Glsl::NMax, from, &[value, least]);
        let too_large = self.op(Op::FOrdGreaterThanEqual, Bool, &[value, limit]);
        let in_range = self.select(from, too_large, least, raised);
        let converted = self.op(
            if signed {
                Op::ConvertFToS
            } else {
                Op::ConvertFToU
            },
            Uint,
            &[in_range],
        );
        let greatest = self.uint(greatest);
        let clamped = self.select(Uint, too_large, greatest, converted);
        if !signed {
            return clamped;
        }
        let (is_nan, zero) = (self.op(Op::IsNan, Bool, &[value]), self.uint(0));
        self.select(Uint, is_nan, zero, clamped)
    }

    /// Vulkan leaves the rounding open, so the value is first cut to one that a half holds exactly.
    fn pack_half(&mut self, value: Id) -> Id {
        const SUBNORMAL_STEPS: f32 = 16_777_216.0;
        const LEAST_NORMAL: f32 = 1.0 / 16384.0;
        let (steps, step) = (
            self.float(SUBNORMAL_STEPS),
            self.float(1.0 / SUBNORMAL_STEPS),
        );
        let scaled = self.op(Op::FMul, Float, &[value, steps]);
        let whole = self.glsl(Glsl::Trunc, Float, &[scaled]);
        let subnormal = self.op(Op::FMul, Float, &[whole, step]);

        let bits = self.cast(value, Float, Uint);
        let cut = self.with_constant(Op::BitwiseAnd, bits, !0x1fff);
        let operands = [
            self.cast(cut, Uint, Float),
            self.float(-65504.0),
            self.float(65504.0),
        ];
        let normal = self.glsl(Glsl::FClamp, Float, &operands);

        let magnitude = self.glsl(Glsl::FAbs, Float, &[value]);
        let is_small = self.compare(Op::FOrdLessThan, magnitude, LEAST_NORMAL);
        let is_finite = self.compare(Op::FOrdLessThanEqual, magnitude, f32::MAX);
        let finite = self.select(Float, is_small, subnormal, normal);
        let pair = [
            self.select(Float, is_finite, finite, value),
            self.float(0.0),
        ];
        let pair = self.construct(Float, &pair);
        self.glsl(Glsl::PackHalf2x16, Uint, &[pair])
    }
}
