//! Calls: finds the operation, and reads those that only compute.

use hlslc_common::arithmetic::{Alu, Width};
use hlslc_vsir::{self as vsir, Derivative, Kind, Op, Type};
use smallvec::smallvec;

use super::{Lanes, Reader, Sign, WRONG_TYPE};
use crate::interface::Stage;
use crate::llvm::{CastOp, InstId, Instruction, Value};
use crate::operations::meaning::{Form, form_of};
use crate::operations::{Effect, Opcode, Slot};
use crate::read::{Fault, Result};

/// One call of an operation of DXIL.
#[derive(Clone, Copy)]
pub(super) struct Call<'c> {
    pub id: InstId,
    pub opcode: Opcode,
    /// As many as the operation's row has.
    pub args: &'c [Value],
    /// Those of the lanes of the result.
    pub types: &'c [Type],
}

impl Call<'_> {
    /// The type of the result, or of its first lane.
    pub fn ty(self) -> Result<Type> {
        self.types.first().copied().ok_or(WRONG_TYPE)
    }

    pub fn unsupported(self) -> Fault {
        Fault::unsupported(format_args!("the operation {}", <&str>::from(self.opcode)))
    }
}

impl Reader<'_, '_> {
    pub(super) fn call(&mut self, id: InstId, inst: &Instruction, types: &[Type]) -> Result<Lanes> {
        use Opcode::*;
        let Some((opcode, args)) = Opcode::of(self.module, inst) else {
            return self.other_call(inst);
        };
        let call = Call {
            id,
            opcode,
            args,
            types,
        };
        self.check_operands(call)?;
        match opcode {
            LoadInput
            | LoadOutputControlPoint
            | LoadPatchConstant
            | EvalSnapped
            | EvalSampleIndex
            | EvalCentroid
            | AttributeAtVertex => self.load_element(call),
            StoreOutput | StorePatchConstant | StoreVertexOutput | StorePrimitiveOutput => {
                self.store_element(call)
            }
            CBufferLoadLegacy => self.load_constants(call),
            BufferLoad | RawBufferLoad => self.load_buffer(call),
            BufferStore | RawBufferStore => self.store_buffer(call),
            AtomicBinOp | AtomicCompareExchange => self.resource_atomic(call),
            BufferUpdateCounter => self.update_counter(call),
            Barrier | BarrierByMemoryType | BarrierByMemoryHandle => self.barrier(call),
            Sample | SampleBias | SampleLevel | SampleGrad | SampleCmp | SampleCmpLevelZero
            | SampleCmpLevel | SampleCmpGrad | SampleCmpBias | TextureGather | TextureGatherCmp
            | TextureGatherRaw | CalculateLOD => self.sample(call),
            WriteSamplerFeedback
            | WriteSamplerFeedbackBias
            | WriteSamplerFeedbackLevel
            | WriteSamplerFeedbackGrad => self.feedback(call),
            TextureLoad => self.load_texture(call),
            TextureStore | TextureStoreSample => self.store_texture(call),
            GetDimensions
            | Texture2DMSGetSamplePosition
            | RenderTargetGetSamplePosition
            | RenderTargetGetSampleCount
            | CheckAccessFullyMapped => self.query(call),
            _ if let Some(lanes) = self.system_value(call)? => Ok(lanes),
            _ if let Some(lanes) = self.wave(call)? => Ok(lanes),
            _ if let Some(lanes) = self.ray_value(call)? => Ok(lanes),
            _ if opcode.class().effect == Effect::Pure => self.compute(call),
            _ => self.drive_stage(call),
        }
    }

    /// A call of no operation. LLVM's markers of lifetimes and of variables mean nothing to the code.
    fn other_call(&mut self, inst: &Instruction) -> Result<Lanes> {
        let Some(&Value::Function(callee)) = inst.operands.first() else {
            return Err(Fault::unsupported("a call through an address"));
        };
        let name = &self.module.functions[callee].name;
        if name.starts_with("llvm.lifetime.") || name.starts_with("llvm.dbg.") {
            return Ok(Lanes::new());
        }
        let is_import = self.unit.source.interface.stage == Stage::Library
            && !name.starts_with("dx.")
            && !name.starts_with("llvm.");
        if is_import {
            return self.call_import(callee, &inst.operands[1..], inst.ty);
        }
        Err(Fault::unsupported(format_args!(
            "a call of '{}'",
            name.escape_debug()
        )))
    }

    /// Checks the operands whose type the operation's row fixes.
    fn check_operands(&self, call: Call<'_>) -> Result {
        for (&arg, slot) in call.args.iter().zip(call.opcode.class().parameters) {
            let wanted = match slot {
                Slot::I1 => Type::Bool,
                Slot::I8 | Slot::I32 => Type::Int,
                Slot::Float => Type::Float,
                _ => continue,
            };
            if self.scalar_type(self.type_of(arg))? != wanted {
                return Err(WRONG_TYPE);
            }
        }
        Ok(())
    }

    fn compute(&mut self, call: Call<'_>) -> Result<Lanes> {
        use Opcode::*;
        let ty = call.ty()?;
        let is_it = |&&op: &&Alu| form_of(op) == Some(Form::Call(call.opcode));
        let row = Alu::ALL.iter().find(is_it);
        if row.is_none()
            && call
                .args
                .iter()
                .any(|&it| self.scalar_type(self.type_of(it)).is_err())
        {
            return Err(call.unsupported());
        }
        let args = self.scalars(call.args)?;
        Ok(smallvec![match (call.opcode, &args[..]) {
            (_, args) if let Some(&op) = row => self.alu(op, args)?,
            (UMad, args) => self.alu(Alu::IMad, args)?,
            (DerivCoarseX, &[value]) => self.derivative(Derivative::CoarseX, value)?,
            (DerivCoarseY, &[value]) => self.derivative(Derivative::CoarseY, value)?,
            (DerivFineX, &[value]) => self.derivative(Derivative::FineX, value)?,
            (DerivFineY, &[value]) => self.derivative(Derivative::FineY, value)?,
            (IsNaN | IsInf | IsFinite | IsNormal, &[value]) => self.classify(call.opcode, value)?,
            (Dot2 | Dot3 | Dot4, args) => self.dot(args)?,
            (Dot2AddHalf, [sum, halves @ ..]) => {
                let wide = halves
                    .iter()
                    .map(|&it| self.resize(it, Type::Float, Sign::Signed));
                let wide = wide.collect::<Result<Lanes>>()?;
                let product = self.dot(&wide)?;
                self.alu(Alu::FAdd, &[product, *sum])?
            }
            (Dot4AddI8Packed, &[sum, a, b]) => self.alu(Alu::IDot4Add, &[a, b, sum])?,
            (Dot4AddU8Packed, &[sum, a, b]) => self.alu(Alu::UDot4Add, &[a, b, sum])?,
            (MakeDouble, args) => self.alu_as(Alu::Pack, Type::Double, args)?,
            (LegacyDoubleToFloat, &[value]) => self.cast(CastOp::FpTrunc, value, ty)?,
            (LegacyDoubleToSInt32, &[value]) => self.cast(CastOp::FpToSi, value, ty)?,
            (LegacyDoubleToUInt32, &[value]) => self.cast(CastOp::FpToUi, value, ty)?,
            (
                BitcastI16toF16 | BitcastF16toI16 | BitcastI32toF32 | BitcastF32toI32
                | BitcastI64toF64 | BitcastF64toI64,
                &[value],
            ) => {
                self.reinterpret(value, ty)?
            }
            (Pack4x8, [_, bytes @ ..]) => self.pack_bytes(self.literal(call.args[0])?, bytes)?,
            _ => return self.compute_several(call, &args),
        }])
    }

    /// The operations that give a struct.
    fn compute_several(&mut self, call: Call<'_>, args: &[vsir::Value]) -> Result<Lanes> {
        let mut both = |ops: [Alu; 2]| ops.into_iter().map(|op| self.alu(op, args)).collect();
        match (call.opcode, args) {
            (Opcode::IMul, _) => both([Alu::IMulHigh, Alu::IMul]),
            (Opcode::UMul, _) => both([Alu::UMulHigh, Alu::IMul]),
            (Opcode::UDiv, _) => both([Alu::UDiv, Alu::URem]),
            (Opcode::SplitDouble, &[value]) if self.ty(value) == Type::Double => {
                Ok(self.b.words_of(value)[..].into())
            }
            (Opcode::UAddc, &[a, _]) => {
                let sum = self.alu(Alu::IAdd, args)?;
                Ok(smallvec![sum, self.alu(Alu::ULt, &[sum, a])?])
            }
            (Opcode::USubb, &[a, b]) => {
                let borrow = self.alu(Alu::ULt, args)?;
                Ok(smallvec![self.b.subtract(a, b), borrow])
            }
            (Opcode::Unpack4x8, &[_, word]) => {
                let op = match self.literal(call.args[0])? {
                    0 => Alu::UBitExtract,
                    _ => Alu::IBitExtract,
                };
                let bytes = (0..).zip(call.types).map(|(byte, &ty)| {
                    let field = [self.b.int(u8::BITS), self.b.int(byte * u8::BITS), word];
                    let value = self.alu(op, &field)?;
                    self.resize(value, ty, Sign::Signed)
                });
                bytes.collect()
            }
            _ => Err(call.unsupported()),
        }
    }

    /// VSIR derives only 32-bit floats.
    fn derivative(&mut self, mode: Derivative, value: vsir::Value) -> Result<vsir::Value> {
        let wide = self.resize(value, Type::Float, Sign::Signed)?;
        let [result, ..] = self.b.emit(Op::Derivative(mode), Type::Float, 1, &[wide]);
        self.resize(result, self.ty(value), Sign::Signed)
    }

    /// Looks at the bits, since a driver may take it that no float is NaN or infinite.
    fn classify(&mut self, test: Opcode, value: vsir::Value) -> Result<vsir::Value> {
        let width: Width = self.ty(value).width();
        let bits = self.reinterpret(value, Type::new(Kind::Int, width))?;
        let magnitude = self.with_constant(Alu::And, bits, !width.sign_bit())?;
        let infinity = width.float_bits(f64::INFINITY);
        match test {
            Opcode::IsNaN => self.with_constant(Alu::UGe, magnitude, infinity + 1),
            Opcode::IsInf => self.with_constant(Alu::IEq, magnitude, infinity),
            Opcode::IsFinite => self.with_constant(Alu::ULt, magnitude, infinity),
            _ => {
                // The least normal number has only the lowest bit of the exponent set.
                let least = 1u64 << infinity.trailing_zeros();
                let above = self.with_constant(Alu::IAdd, magnitude, least.wrapping_neg())?;
                self.with_constant(Alu::ULt, above, infinity - least)
            }
        }
    }

    /// `args` are the lanes of one vector, and then those of the other.
    fn dot(&mut self, args: &[vsir::Value]) -> Result<vsir::Value> {
        if args.iter().all(|&it| self.ty(it) == Type::Float) {
            return Ok(self.b.emit(Op::Dot, Type::Float, 1, args)[0]);
        }
        let (left, right) = args.split_at(args.len() / 2);
        let mut sum = self.alu(Alu::FMul, &[left[0], right[0]])?;
        for (&a, &b) in left.iter().zip(right).skip(1) {
            sum = self.alu(Alu::FMad, &[a, b, sum])?;
        }
        Ok(sum)
    }

    fn pack_bytes(&mut self, mode: u32, bytes: &[vsir::Value]) -> Result<vsir::Value> {
        let limits: Option<(i64, i64)> = match mode {
            0 => None,
            1 => Some((0, u8::MAX.into())),
            _ => Some((i8::MIN.into(), i8::MAX.into())),
        };
        let mut word = self.b.int(0);
        for (position, &byte) in (0..).zip(bytes) {
            let mut byte = self.resize(byte, Type::Int, Sign::Signed)?;
            if let Some((least, greatest)) = limits {
                byte = self.with_constant(Alu::IMax, byte, least.cast_unsigned())?;
                byte = self.with_constant(Alu::IMin, byte, greatest.cast_unsigned())?;
            }
            let field = [
                self.b.int(u8::BITS),
                self.b.int(position * u8::BITS),
                byte,
                word,
            ];
            word = self.alu(Alu::BitInsert, &field)?;
        }
        Ok(word)
    }
}
