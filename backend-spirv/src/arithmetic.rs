//! Arithmetic. The pass `expand-arithmetic` has left only what SPIR-V has an instruction for.

use hlslc_common::Flags;
use hlslc_common::arithmetic::{Alu, Width};
use hlslc_vsir::{Derivative, InstFlags, InstId, SpirvOp, Type, Value};
use spirv::{Capability, Decoration, GlslStd450Op as Glsl, Op};

use crate::encoder::Id;
use crate::encoder::Scalar::{self, Double, Float, Uint};
use crate::values::scalar_of;
use crate::writer::Writer;

/// One instruction that takes an operation's operands as they are.
#[derive(Clone, Copy)]
enum Encoding {
    Core(Op),
    Extended(Glsl),
}

/// The halves of the number that was last taken apart, which are mostly read together.
#[derive(Clone, Copy, Default)]
pub struct Unpacked {
    block: Id,
    whole: Id,
    halves: Id,
}

/// How to encode `op` with a result of type `ty`, if one instruction does it.
#[inline]
fn encoding(op: Alu, ty: Type) -> Option<Encoding> {
    use Encoding::{Core, Extended};
    Some(match op {
        Alu::And if ty == Type::Bool => Core(Op::LogicalAnd),
        Alu::Or if ty == Type::Bool => Core(Op::LogicalOr),
        Alu::Xor if ty == Type::Bool => Core(Op::LogicalNotEqual),
        Alu::Not if ty == Type::Bool => Core(Op::LogicalNot),
        Alu::And => Core(Op::BitwiseAnd),
        Alu::Or => Core(Op::BitwiseOr),
        Alu::Xor => Core(Op::BitwiseXor),
        Alu::Not => Core(Op::Not),
        Alu::Select => Core(Op::Select),
        Alu::FNeg => Core(Op::FNegate),
        Alu::FAdd => Core(Op::FAdd),
        Alu::FMul => Core(Op::FMul),
        Alu::FDiv => Core(Op::FDiv),
        Alu::FEq => Core(Op::FOrdEqual),
        Alu::FNe => Core(Op::FUnordNotEqual),
        Alu::FLt => Core(Op::FOrdLessThan),
        Alu::FGe => Core(Op::FOrdGreaterThanEqual),
        Alu::IEq => Core(Op::IEqual),
        Alu::INe => Core(Op::INotEqual),
        Alu::ILt => Core(Op::SLessThan),
        Alu::IGe => Core(Op::SGreaterThanEqual),
        Alu::ULt => Core(Op::ULessThan),
        Alu::UGe => Core(Op::UGreaterThanEqual),
        Alu::INeg => Core(Op::SNegate),
        Alu::IAdd => Core(Op::IAdd),
        Alu::IMul | Alu::Stride => Core(Op::IMul),
        Alu::CountBits => Core(Op::BitCount),
        Alu::ReverseBits => Core(Op::BitReverse),
        Alu::IToF => Core(Op::ConvertSToF),
        Alu::UToF => Core(Op::ConvertUToF),
        Alu::FToF => Core(Op::FConvert),
        Alu::IToI => Core(Op::SConvert),
        Alu::UToU => Core(Op::UConvert),
        Alu::FRem => Core(Op::FRem),
        Alu::FAbs => Extended(Glsl::FAbs),
        Alu::FMin => Extended(Glsl::NMin),
        Alu::FMax => Extended(Glsl::NMax),
        Alu::Rsq => Extended(Glsl::InverseSqrt),
        Alu::Sqrt => Extended(Glsl::Sqrt),
        Alu::Frac => Extended(Glsl::Fract),
        Alu::Floor => Extended(Glsl::Floor),
        Alu::Ceil => Extended(Glsl::Ceil),
        Alu::Trunc => Extended(Glsl::Trunc),
        Alu::RoundEven => Extended(Glsl::RoundEven),
        Alu::IMin => Extended(Glsl::SMin),
        Alu::IMax => Extended(Glsl::SMax),
        Alu::UMin => Extended(Glsl::UMin),
        Alu::UMax => Extended(Glsl::UMax),
        Alu::FirstBitLow => Extended(Glsl::FindILsb),
        Alu::FMad | Alu::Fma => Extended(Glsl::Fma),
        Alu::Exp2 if ty != Type::Double => Extended(Glsl::Exp2),
        Alu::Log2 if ty != Type::Double => Extended(Glsl::Log2),
        Alu::Sin if ty != Type::Double => Extended(Glsl::Sin),
        Alu::Cos if ty != Type::Double => Extended(Glsl::Cos),
        Alu::Tan if ty != Type::Double => Extended(Glsl::Tan),
        Alu::ArcSin if ty != Type::Double => Extended(Glsl::Asin),
        Alu::ArcCos if ty != Type::Double => Extended(Glsl::Acos),
        Alu::ArcTan if ty != Type::Double => Extended(Glsl::Atan),
        Alu::Sinh if ty != Type::Double => Extended(Glsl::Sinh),
        Alu::Cosh if ty != Type::Double => Extended(Glsl::Cosh),
        Alu::Tanh if ty != Type::Double => Extended(Glsl::Tanh),
        _ => return None,
    })
}

fn native_encoding(op: SpirvOp) -> Encoding {
    use Encoding::{Core, Extended};
    match op {
        SpirvOp::ISub => Core(Op::ISub),
        SpirvOp::FSub => Core(Op::FSub),
        SpirvOp::IsNan => Core(Op::IsNan),
        SpirvOp::UDiv => Core(Op::UDiv),
        SpirvOp::UMod => Core(Op::UMod),
        SpirvOp::Shl => Core(Op::ShiftLeftLogical),
        SpirvOp::IShr => Core(Op::ShiftRightArithmetic),
        SpirvOp::UShr => Core(Op::ShiftRightLogical),
        SpirvOp::UExtract => Core(Op::BitFieldUExtract),
        SpirvOp::SExtract => Core(Op::BitFieldSExtract),
        SpirvOp::Insert => Core(Op::BitFieldInsert),
        SpirvOp::FToS => Core(Op::ConvertFToS),
        SpirvOp::FToU => Core(Op::ConvertFToU),
        SpirvOp::SAbs => Extended(Glsl::SAbs),
        SpirvOp::FClamp => Extended(Glsl::FClamp),
        SpirvOp::Pow => Extended(Glsl::Pow),
        SpirvOp::FindUMsb => Extended(Glsl::FindUMsb),
        SpirvOp::FindSMsb => Extended(Glsl::FindSMsb),
        SpirvOp::PackHalf => Extended(Glsl::PackHalf2x16),
    }
}

/// The type of each half of a number of 32 or 64 bits.
fn half_type(whole: Scalar) -> Scalar {
    match whole.width() {
        Width::W64 => Uint,
        _ => Scalar::Uint16,
    }
}

impl Writer<'_> {
    pub fn arithmetic(&mut self, id: InstId, op: Alu, args: &[Value]) -> Id {
        let ty = self.function[id].ty;
        let scalar = scalar_of(ty);
        if op == Alu::Mov {
            return self.value_as(args[0], scalar);
        }
        let operands = self.operands(args);
        let Some(encoding) = encoding(op, ty) else {
            let given = scalar_of(self.function.ty(args[0]));
            return self.irregular_arithmetic(op, [given, scalar], operands);
        };
        let result = self.encode(encoding, scalar, &operands[..args.len()]);
        if matches!(op, Alu::FAdd | Alu::FMul | Alu::FDiv | Alu::Fma) {
            self.mark_if_precise(id, result);
        }
        result
    }

    pub fn native_arithmetic(&mut self, id: InstId, op: SpirvOp, args: &[Value]) -> Id {
        let mut operands = self.operands(args);
        if op == SpirvOp::PackHalf {
            // The instruction packs two floats.
            let pair = [operands[0], self.out.float(0.0)];
            operands[0] = self.out.construct(Float, &pair);
        }
        let scalar = scalar_of(self.function[id].ty);
        self.encode(native_encoding(op), scalar, &operands[..args.len()])
    }

    #[inline]
    fn operands(&mut self, args: &[Value]) -> [Id; 4] {
        let mut ids = [0; 4];
        for (id, &arg) in ids.iter_mut().zip(args) {
            *id = self.value(arg);
        }
        ids
    }

    #[inline]
    fn encode(&mut self, encoding: Encoding, scalar: Scalar, operands: &[Id]) -> Id {
        match encoding {
            Encoding::Core(op) => self.out.op(op, scalar, operands),
            Encoding::Extended(op) => self.out.glsl(op, scalar, operands),
        }
    }

    /// The operations whose instruction has constant operands too, or takes or gives a pair.
    /// `given` is the type of the first operand, and `scalar` that of the result.
    fn irregular_arithmetic(
        &mut self,
        op: Alu,
        [given, scalar]: [Scalar; 2],
        [a, b, c, _]: [Id; 4],
    ) -> Id {
        match op {
            Alu::Saturate => {
                let operands = [a, self.number(scalar, 0.0), self.number(scalar, 1.0)];
                self.out.glsl(Glsl::NClamp, scalar, &operands)
            }
            Alu::Rcp => {
                let one = self.number(scalar, 1.0);
                self.out.op(Op::FDiv, scalar, &[one, a])
            }
            Alu::IMulHigh => self.high_product(Op::SMulExtended, scalar, [a, b]),
            Alu::UMulHigh => self.high_product(Op::UMulExtended, scalar, [a, b]),
            Alu::IDot4Add => self.add_dot_of_bytes(Op::SDot, [a, b, c]),
            Alu::UDot4Add => self.add_dot_of_bytes(Op::UDot, [a, b, c]),
            Alu::F16ToF32 => {
                let pair = self.out.vector(Float, 2);
                let both = self.out.glsl_typed(Glsl::UnpackHalf2x16, pair, &[a]);
                self.out.extract(Float, both, 2, 0)
            }
            Alu::Pack => self.join_halves(scalar, [a, b]),
            Alu::LowHalf => self.half_of(a, given, 0),
            Alu::HighHalf => self.half_of(a, given, 1),
            _ => {
                let name = op.info().name;
                self.refuse(format!("SPIR-V has no instruction for this '{name}'"));
                a
            }
        }
    }

    /// A constant float of any width.
    fn number(&mut self, scalar: Scalar, value: f64) -> Id {
        let bits = scalar.width().float_bits(value);
        self.out.constant_bits(scalar, bits)
    }

    fn add_dot_of_bytes(&mut self, op: Op, [a, b, sum]: [Id; 3]) -> Id {
        let extension = "SPV_KHR_integer_dot_product";
        self.out
            .extension(Capability::DotProduct, extension, Some(crate::Vulkan::V1_3));
        self.out.capability(Capability::DotProductInput4x8BitPacked);
        let format = spirv::PackedVectorFormat::PackedVectorFormat4x8Bit as u32;
        let product = self.out.op(op, Scalar::Uint, &[a, b, format]);
        self.out.op(Op::IAdd, Scalar::Uint, &[product, sum])
    }

    fn high_product(&mut self, op: Op, scalar: Scalar, factors: [Id; 2]) -> Id {
        let part = self.out.scalar(scalar);
        let pair = self.out.shared_type(Op::TypeStruct, &[part, part]);
        let both = self.out.typed(op, pair, &factors);
        self.out.extract(scalar, both, 2, 1)
    }

    /// The number of type `scalar` whose bits are two unsigned integers, the low half first.
    pub fn join_halves(&mut self, scalar: Scalar, halves: [Id; 2]) -> Id {
        let pair = self.out.construct(half_type(scalar), &halves);
        if scalar == Double {
            self.out.glsl(Glsl::PackDouble2x32, Double, &[pair])
        } else {
            self.out.op(Op::Bitcast, scalar, &[pair])
        }
    }

    /// One half of the bits of `whole`, which has the type `scalar`, as an unsigned integer.
    pub fn half_of(&mut self, whole: Id, scalar: Scalar, position: usize) -> Id {
        let block = self.out.label;
        let half = half_type(scalar);
        let last = &mut self.values.last_unpacked;
        if last.block != block || last.whole != whole {
            let pair = self.out.vector(half, 2);
            let halves = if scalar == Double {
                self.out.glsl_typed(Glsl::UnpackDouble2x32, pair, &[whole])
            } else {
                self.out.typed(Op::Bitcast, pair, &[whole])
            };
            *last = Unpacked {
                block,
                whole,
                halves,
            };
        }
        self.out.extract(half, last.halves, 2, position)
    }

    /// Forbids fusing or reordering the operation that made `result`, if `id` is precise.
    #[inline]
    fn mark_if_precise(&mut self, id: InstId, result: Id) {
        if self.function[id].flags.contains(InstFlags::PRECISE)
            || self.program.flags.contains(Flags::IEEE_STRICT)
        {
            self.out.decorate(result, Decoration::NoContraction, &[]);
        }
    }

    pub fn dot(&mut self, id: InstId, args: &[Value]) {
        let (left, right) = args.split_at(args.len() / 2);
        let first = self.vector(left, Float);
        let second = if left == right {
            first
        } else {
            self.vector(right, Float)
        };
        let result = self.out.op(Op::Dot, Float, &[first, second]);
        self.mark_if_precise(id, result);
        self.set(id, result, Float);
    }

    pub fn derivative(&mut self, id: InstId, kind: Derivative, of: Value) {
        if !self.has_derivatives() {
            return self.refuse("this stage has no derivatives");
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
