//! Arithmetic on 32-bit lanes, with the results of `common::arithmetic` where SPIR-V leaves them open.

use hlslc_common::arithmetic::Alu;
use hlslc_common::{Flags, ShaderKind};
use hlslc_vsir::{Derivative, Inst, InstFlags, InstId, Value};
use spirv::{Capability, Decoration, GlslStd450Op as Glsl, Op};

use crate::encoder::Scalar::{self, Bool, Float, Uint};
use crate::encoder::{Encoder, Id};
use crate::writer::{Writer, scalar_of};

impl Writer<'_> {
    /// Forbids fusing or reordering the operation that made `result`, if `inst` is precise.
    #[inline]
    pub fn round_as_written(&mut self, inst: &Inst, result: Id) -> Id {
        if self.is_precise(inst) {
            self.out.decorate(result, Decoration::NoContraction, &[]);
        }
        result
    }

    fn is_precise(&self, inst: &Inst) -> bool {
        inst.flags.contains(InstFlags::PRECISE) || self.program.flags.contains(Flags::IEEE_STRICT)
    }

    fn rounded(&mut self, inst: &Inst, op: Op, operands: &[Id]) -> Id {
        let result = self.out.op(op, Float, operands);
        self.round_as_written(inst, result)
    }

    pub fn arithmetic(&mut self, op: Alu, inst: &Inst, args: &[Value]) -> Id {
        let ty = scalar_of(inst.ty);
        if op == Alu::Mov {
            return self.value_as(args[0], ty);
        }
        let mut ids = [0; 4];
        for (id, &arg) in ids.iter_mut().zip(args) {
            *id = self.value(arg);
        }
        let ([a, b, c, d], operands) = (ids, &ids[..args.len()]);
        let second = || self.function.constant(args[1]);
        let either = |on_booleans, on_integers| if ty == Bool { on_booleans } else { on_integers };
        let plain = match op {
            Alu::Select => Op::Select,
            Alu::FNeg => Op::FNegate,
            Alu::FEq => Op::FOrdEqual,
            Alu::FNe => Op::FUnordNotEqual,
            Alu::FLt => Op::FOrdLessThan,
            Alu::FGe => Op::FOrdGreaterThanEqual,
            Alu::IEq => Op::IEqual,
            Alu::INe => Op::INotEqual,
            Alu::ILt => Op::SLessThan,
            Alu::IGe => Op::SGreaterThanEqual,
            Alu::ULt => Op::ULessThan,
            Alu::UGe => Op::UGreaterThanEqual,
            Alu::INeg => Op::SNegate,
            Alu::IAdd => Op::IAdd,
            Alu::IMul => Op::IMul,
            Alu::And => either(Op::LogicalAnd, Op::BitwiseAnd),
            Alu::Or => either(Op::LogicalOr, Op::BitwiseOr),
            Alu::Xor => either(Op::LogicalNotEqual, Op::BitwiseXor),
            Alu::Not => either(Op::LogicalNot, Op::Not),
            Alu::CountBits => Op::BitCount,
            Alu::ReverseBits => Op::BitReverse,
            Alu::IToF => Op::ConvertSToF,
            Alu::UToF => Op::ConvertUToF,
            Alu::UDiv if second().is_some_and(|divisor| divisor != 0) => Op::UDiv,
            Alu::URem if second().is_some_and(|divisor| divisor != 0) => Op::UMod,
            Alu::FAdd => return self.rounded(inst, Op::FAdd, operands),
            Alu::FMul => return self.rounded(inst, Op::FMul, operands),
            Alu::FDiv => return self.rounded(inst, Op::FDiv, operands),
            Alu::FMad if self.is_precise(inst) => {
                let product = self.rounded(inst, Op::FMul, &[a, b]);
                return self.rounded(inst, Op::FAdd, &[product, c]);
            }
            Alu::Shl | Alu::IShr | Alu::UShr => {
                let count = match second() {
                    Some(count) => self.out.uint(count & 31),
                    None => self.out.with_constant(Op::BitwiseAnd, b, 31),
                };
                let shift = match op {
                    Alu::Shl => Op::ShiftLeftLogical,
                    Alu::IShr => Op::ShiftRightArithmetic,
                    _ => Op::ShiftRightLogical,
                };
                return self.out.op(shift, Uint, &[a, count]);
            }
            _ => {
                return match extended(op) {
                    Some(extended) => self.out.glsl(extended, ty, operands),
                    None => self.out.expansion(op, [a, b, c, d]),
                };
            }
        };
        self.out.op(plain, ty, operands)
    }

    pub fn dot(&mut self, id: InstId, args: &[Value]) {
        let (left, right) = args.split_at(args.len() / 2);
        let first = self.vector(left, Float);
        let second = if left == right { first } else { self.vector(right, Float) };
        let result = self.rounded(&self.function[id], Op::Dot, &[first, second]);
        self.set(id, result, Float);
    }

    pub fn derivative(&mut self, id: InstId, kind: Derivative, of: Value) {
        if self.program.profile.kind != ShaderKind::Pixel {
            return self.refuse("only a pixel shader has derivatives");
        }
        let op = match kind {
            Derivative::X => Op::DPdx,
            Derivative::Y => Op::DPdy,
            Derivative::CoarseX => Op::DPdxCoarse,
            Derivative::CoarseY => Op::DPdyCoarse,
            Derivative::FineX => Op::DPdxFine,
            Derivative::FineY => Op::DPdyFine,
        };
        if !matches!(kind, Derivative::X | Derivative::Y) {
            self.out.capability(Capability::DerivativeControl);
        }
        let operand = self.value_as(of, Float);
        let result = self.out.op(op, Float, &[operand]);
        self.set(id, result, Float);
    }
}

/// The GLSL instruction that means the same.
fn extended(op: Alu) -> Option<Glsl> {
    Some(match op {
        Alu::FAbs => Glsl::FAbs,
        Alu::FMad => Glsl::Fma,
        Alu::FMin => Glsl::NMin,
        Alu::FMax => Glsl::NMax,
        Alu::Rsq => Glsl::InverseSqrt,
        Alu::Sqrt => Glsl::Sqrt,
        Alu::Exp2 => Glsl::Exp2,
        Alu::Log2 => Glsl::Log2,
        Alu::Sin => Glsl::Sin,
        Alu::Cos => Glsl::Cos,
        Alu::Frac => Glsl::Fract,
        Alu::Floor => Glsl::Floor,
        Alu::Ceil => Glsl::Ceil,
        Alu::Trunc => Glsl::Trunc,
        Alu::RoundEven => Glsl::RoundEven,
        Alu::IMin => Glsl::SMin,
        Alu::IMax => Glsl::SMax,
        Alu::UMin => Glsl::UMin,
        Alu::UMax => Glsl::UMax,
        Alu::FirstBitLow => Glsl::FindILsb,
        _ => return None,
    })
}

impl Encoder {
    /// The operations that take several instructions.
    fn expansion(&mut self, op: Alu, [a, b, c, d]: [Id; 4]) -> Id {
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
                let both =
                    self.typed(if op == Alu::IMulHigh { Op::SMulExtended } else { Op::UMulExtended }, pair, &[a, b]);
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
                let found =
                    self.glsl(if op == Alu::FirstBitHigh { Glsl::FindUMsb } else { Glsl::FindSMsb }, Uint, &[a]);
                // Counting from the other end flips five bits; where none was found, the sign sets them again.
                let flipped = self.with_constant(Op::BitwiseXor, found, 31);
                let none = self.with_constant(Op::ShiftRightArithmetic, found, 31);
                self.op(Op::BitwiseOr, Uint, &[flipped, none])
            }
            Alu::UBitExtract | Alu::IBitExtract => {
                let [offset, width] = self.bit_field(a, b);
                let extract = if op == Alu::UBitExtract { Op::BitFieldUExtract } else { Op::BitFieldSExtract };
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
                let (test, limit) =
                    if op == Alu::Cmp { (Op::FOrdGreaterThanEqual, 0.0) } else { (Op::FOrdGreaterThan, 0.5) };
                let holds = self.compare(test, a, limit);
                self.select(Float, holds, b, c)
            }
            Alu::Slt | Alu::Sge => {
                let holds =
                    self.op(if op == Alu::Slt { Op::FOrdLessThan } else { Op::FOrdGreaterThanEqual }, Bool, &[a, b]);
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
        let [width, offset] = [width, offset].map(|count| self.with_constant(Op::BitwiseAnd, count, 31));
        let all = self.uint(32);
        let room = self.op(Op::ISub, Uint, &[all, offset]);
        [offset, self.glsl(Glsl::UMin, Uint, &[width, room])]
    }

    fn add_masked_difference(&mut self, sum: Id, reference: Id, source: Id, byte: u32) -> Id {
        let (offset, width, zero) = (self.uint(8 * byte), self.uint(8), self.uint(0));
        let [wanted, got] = [reference, source].map(|word| self.op(Op::BitFieldUExtract, Uint, &[word, offset, width]));
        let difference = self.op(Op::ISub, Uint, &[wanted, got]);
        let distance = self.glsl(Glsl::SAbs, Uint, &[difference]);
        let is_masked = self.op(Op::IEqual, Bool, &[wanted, zero]);
        let term = self.select(Uint, is_masked, zero, distance);
        self.op(Op::IAdd, Uint, &[sum, term])
    }

    /// Converts a float or double to an integer, clamping, with zero for NaN.
    pub fn truncate(&mut self, value: Id, from: Scalar, signed: bool) -> Id {
        let (least, limit, greatest) =
            if signed { (-2f64.powi(31), 2f64.powi(31), !0 >> 1) } else { (0.0, 2f64.powi(32), !0) };
        let [least, limit] =
            [least, limit].map(|bound| if from == Float { self.float(bound as f32) } else { self.double(bound) });
        let raised = self.glsl(Glsl::NMax, from, &[value, least]);
        let too_large = self.op(Op::FOrdGreaterThanEqual, Bool, &[value, limit]);
        let in_range = self.select(from, too_large, least, raised);
        let converted = self.op(if signed { Op::ConvertFToS } else { Op::ConvertFToU }, Uint, &[in_range]);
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
        let (steps, step) = (self.float(SUBNORMAL_STEPS), self.float(1.0 / SUBNORMAL_STEPS));
        let scaled = self.op(Op::FMul, Float, &[value, steps]);
        let whole = self.glsl(Glsl::Trunc, Float, &[scaled]);
        let subnormal = self.op(Op::FMul, Float, &[whole, step]);

        let bits = self.cast(value, Float, Uint);
        let cut = self.with_constant(Op::BitwiseAnd, bits, !0x1fff);
        let operands = [self.cast(cut, Uint, Float), self.float(-65504.0), self.float(65504.0)];
        let normal = self.glsl(Glsl::FClamp, Float, &operands);

        let magnitude = self.glsl(Glsl::FAbs, Float, &[value]);
        let is_small = self.compare(Op::FOrdLessThan, magnitude, LEAST_NORMAL);
        let is_finite = self.compare(Op::FOrdLessThanEqual, magnitude, f32::MAX);
        let finite = self.select(Float, is_small, subnormal, normal);
        let pair = [self.select(Float, is_finite, finite, value), self.float(0.0)];
        let pair = self.construct(Float, &pair);
        self.glsl(Glsl::PackHalf2x16, Uint, &[pair])
    }
}
