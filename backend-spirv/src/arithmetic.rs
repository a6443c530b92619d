//! Arithmetic on 32-bit lanes, with the results of `common::arithmetic` where SPIR-V leaves them open.

use hlslc_common::arithmetic::Alu;
use hlslc_common::{Flags, ShaderKind};
use hlslc_vsir::{Derivative, Inst, InstFlags, InstId, Value};
use spirv::{Capability, Decoration, GlslStd450Op as Glsl, Op};

use crate::encoder::Id;
use crate::encoder::Scalar::{Bool, Float, Uint};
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
        let second = if left == right {
            first
        } else {
            self.vector(right, Float)
        };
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
        Alu::FMad | Alu::Fma => Glsl::Fma,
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
