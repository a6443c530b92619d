//! Arithmetic. Most of VSIR's is one instruction of LLVM or one operation of DXIL.
//!
//! DXIL gives LLVM's divisions and conversions Direct3D's results for all operands, so they need no
//! guards. Its shifts do not take their count modulo the width.

use hlslc_common::arithmetic::{Alu, Width};
use hlslc_vsir::{self as vsir, Derivative, Op};
use smallvec::smallvec;

use super::{Emitter, args};
use crate::llvm::{BinaryOp, CastOp, FAST_MATH, Operation, TypeId, Value};
use crate::operations::Opcode;
use crate::operations::meaning::{Form, form_of};
use crate::write::builder::Sign;

/// Whether DXIL has the operation for operands of this width.
fn has_width(op: Alu, width: Width) -> bool {
    use Alu::*;
    match op {
        Fma => width == Width::W64,
        IMulHigh | UMulHigh => width == Width::W32,
        FRem | Rsq | Sqrt | Exp2 | Log2 | Sin | Cos | Tan | ArcSin | ArcCos | ArcTan | Sinh
        | Cosh | Tanh | Frac | Floor | Ceil | Trunc | RoundEven => width != Width::W64,
        _ => true,
    }
}

impl Emitter<'_, '_> {
    fn math_flags(&self, ty: TypeId) -> u8 {
        if self.b.module[ty].is_float() && !self.is_precise {
            FAST_MATH
        } else {
            0
        }
    }

    fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        let ty = self.b.type_of(left);
        self.b.emit(
            Operation::Binary {
                op,
                flags: self.math_flags(ty),
            },
            ty,
            smallvec![left, right],
        )
    }

    /// The operand of the instruction that makes `value`, if that is `op`.
    fn operand_of(&self, value: vsir::Value, op: Alu) -> Option<vsir::Value> {
        Some(self.function.alu_args(value, op)?[0])
    }

    /// A condition without any negation, and whether it had one.
    pub(super) fn condition(&mut self, value: vsir::Value) -> (Value, bool) {
        let inner = self.operand_of(value, Alu::Not);
        (self.value(inner.unwrap_or(value)), inner.is_some())
    }

    pub(super) fn alu(&mut self, op: Alu, ty: TypeId, args: &[vsir::Value]) -> Option<Value> {
        let source = self.function.ty(args[args.len() - 1]);
        let width = source.width();
        if !has_width(op, width) {
            return self
                .refuse(format_args!("'{}' of a {source}", op.info().name))
                .pop();
        }
        if let Some(value) = self.combined(op, ty, args) {
            return Some(value);
        }
        let operand_type = self.b.types.of(source);
        let first = self.value(args[0]);
        Some(match (form_of(op), op) {
            (Some(Form::Binary(op)), _) => {
                let second = self.value(args[1]);
                self.binary(op, first, second)
            }
            (Some(Form::Compare(predicate)), _) => {
                // Fast math would let a driver fold a test for NaN or infinity.
                let is_infinite = |it| {
                    self.function
                        .constant_bits(it)
                        .is_some_and(|bits| !width.to_float(bits).is_finite())
                };
                let is_special = args[0] == args[1] || args.iter().copied().any(is_infinite);
                let flags = if is_special {
                    0
                } else {
                    self.math_flags(operand_type)
                };
                let operands = smallvec![first, self.value(args[1])];
                self.b
                    .emit(Operation::Compare { predicate, flags }, ty, operands)
            }
            (Some(Form::Cast(op)), _) => self.b.cast(op, first, ty),
            (Some(Form::Call(opcode)), _) => self.call(opcode, operand_type, &args![..args]),
            (_, Alu::Mov) if source == vsir::Type::Bool && ty != operand_type => {
                let mask = self.b.cast(CastOp::SExt, first, self.b.types.i32);
                self.b.reinterpret(mask, ty)
            }
            (_, Alu::Mov) => self.b.reinterpret(first, ty),
            (_, Alu::Select) => {
                let (condition, is_inverted) = self.condition(args[0]);
                let [chosen, other] =
                    [1, 2].map(|it| self.value(args[if is_inverted { 3 - it } else { it }]));
                if self.b.type_of(chosen) != ty || self.b.type_of(other) != ty {
                    return self
                        .refuse("a choice between resources that are not elements of one array")
                        .pop();
                }
                self.b
                    .emit(Operation::Select, ty, smallvec![condition, chosen, other])
            }
            (_, Alu::FNeg | Alu::INeg) => {
                let zero = self
                    .b
                    .number(ty, if op == Alu::FNeg { width.sign_bit() } else { 0 });
                self.binary(BinaryOp::Sub, zero, first)
            }
            (_, Alu::Rcp) => {
                let one = self.b.number(ty, width.float_bits(1.0));
                self.binary(BinaryOp::SDiv, one, first)
            }
            (_, Alu::Not) => self.b.with_constant(BinaryOp::Xor, first, u64::MAX),
            (_, Alu::Shl) => self.shift(BinaryOp::Shl, first, args[1]),
            (_, Alu::IShr) => self.shift(BinaryOp::AShr, first, args[1]),
            (_, Alu::UShr) => self.shift(BinaryOp::LShr, first, args[1]),
            (_, Alu::IMulHigh | Alu::UMulHigh) => {
                let opcode = if op == Alu::IMulHigh {
                    Opcode::IMul
                } else {
                    Opcode::UMul
                };
                let halves = self.call(opcode, ty, &args![..args]);
                self.b.extract(halves, 0)
            }
            (_, Alu::IDot4Add) => self.call(
                Opcode::Dot4AddI8Packed,
                ty,
                &args![args[2], args[0], args[1]],
            ),
            (_, Alu::UDot4Add) => self.call(
                Opcode::Dot4AddU8Packed,
                ty,
                &args![args[2], args[0], args[1]],
            ),
            (_, Alu::IToI) => self.b.resize(first, ty, Sign::Signed),
            (_, Alu::FToF | Alu::UToU) => self.b.resize(first, ty, Sign::Unsigned),
            (_, Alu::Pack) => self.pack(ty, args),
            (_, Alu::LowHalf | Alu::HighHalf) => {
                self.half_of(first, ty, usize::from(op == Alu::HighHalf))
            }
            _ => {
                return self
                    .refuse(format_args!("the operation '{}'", op.info().name))
                    .pop();
            }
        })
    }

    /// One instruction that does the work of `op` and of what makes its operands, if there is one.
    fn combined(&mut self, op: Alu, ty: TypeId, args: &[vsir::Value]) -> Option<Value> {
        let function = self.function;
        match (op, args) {
            (Alu::FAdd | Alu::IAdd, &[left, right]) => {
                let negation = if op == Alu::FAdd {
                    Alu::FNeg
                } else {
                    Alu::INeg
                };
                let (minuend, subtrahend) = match self.operand_of(right, negation) {
                    Some(inner) => (left, inner),
                    None => (right, self.operand_of(left, negation)?),
                };
                let [minuend, subtrahend] = [minuend, subtrahend].map(|it| self.value(it));
                Some(self.binary(BinaryOp::Sub, minuend, subtrahend))
            }
            (Alu::FNe, &[left, right])
                if left == right && function.ty(left) == vsir::Type::Float =>
            {
                Some(self.call(Opcode::IsNaN, self.ty(left), &args![left]))
            }
            // The folder writes a choice between a constant and zero as a mask.
            (Alu::And, &[mask, bits]) if function.constant_bits(bits).is_some() => {
                let condition = self
                    .operand_of(mask, Alu::Mov)
                    .filter(|&it| function.ty(it) == vsir::Type::Bool)?;
                let operands = smallvec![
                    self.value(condition),
                    self.value(bits),
                    self.b.number(ty, 0)
                ];
                Some(self.b.emit(Operation::Select, ty, operands))
            }
            (Alu::Pack, &[low, high])
                if low.lane() % 2 == 0
                    && high == low.inst().lane(low.lane() + 1)
                    && function.ty(low).is_word() =>
            {
                self.uniform_part(low.inst(), ty, low.lane() / 2)
            }
            (Alu::LowHalf | Alu::HighHalf, &[word])
                if function.ty(word).is_word()
                    && matches!(function.op(word), Op::Uniform { .. }) =>
            {
                self.uniform_part(
                    word.inst(),
                    ty,
                    2 * word.lane() + usize::from(op == Alu::HighHalf),
                )
            }
            _ => None,
        }
    }

    fn shift(&mut self, op: BinaryOp, value: Value, count: vsir::Value) -> Value {
        let ty = self.b.type_of(value);
        let mask = u64::from(self.b.bits(ty) - 1);
        let masked = self.function.alu_args(count, Alu::And);
        let is_small = masked
            .and_then(|args| self.function.constant_bits(args[1]))
            .is_some_and(|it| it <= mask);
        let count = match self.function.constant_bits(count) {
            Some(bits) => self.b.number(ty, bits & mask),
            None if is_small => self.value(count),
            None => {
                let count = self.value(count);
                self.b.with_constant(BinaryOp::And, count, mask)
            }
        };
        self.binary(op, value, count)
    }

    /// The integer type that is as wide as `ty`.
    pub(super) fn integer_like(&self, ty: TypeId) -> TypeId {
        match self.b.bits(ty) {
            16 => self.b.types.i16,
            64 => self.b.types.i64,
            _ => self.b.types.i32,
        }
    }

    fn pack(&mut self, ty: TypeId, halves: &[vsir::Value]) -> Value {
        if ty == self.b.types.f64 {
            return self.call(Opcode::MakeDouble, ty, &args![..halves]);
        }
        let wide = self.integer_like(ty);
        let [low, high] = [halves[0], halves[1]].map(|half| {
            let half = self.value(half);
            self.b.cast(CastOp::ZExt, half, wide)
        });
        let high = self
            .b
            .with_constant(BinaryOp::Shl, high, (self.b.bits(ty) / 2).into());
        let bits = self.b.binary(BinaryOp::Or, low, high);
        self.b.reinterpret(bits, ty)
    }

    /// `position` is 0 for the low half and 1 for the high one.
    fn half_of(&mut self, whole: Value, ty: TypeId, position: usize) -> Value {
        let whole_type = self.b.type_of(whole);
        if whole_type == self.b.types.f64 {
            let (operands, result) =
                self.call_operands(Opcode::SplitDouble, whole_type, &args![whole]);
            let halves = self.b.emit_once(Operation::Call(None), result, operands);
            return self.b.extract(halves, position);
        }
        let mut bits = self.b.reinterpret(whole, self.integer_like(whole_type));
        if position == 1 {
            bits = self
                .b
                .with_constant(BinaryOp::LShr, bits, self.b.bits(ty).into());
        }
        self.b.cast(CastOp::Trunc, bits, ty)
    }

    pub(super) fn dot(&mut self, ty: TypeId, args: &[vsir::Value]) -> Value {
        let opcode = match args.len() / 2 {
            2 => Opcode::Dot2,
            3 => Opcode::Dot3,
            _ => Opcode::Dot4,
        };
        self.call(opcode, ty, &args![..args])
    }

    pub(super) fn derivative(
        &mut self,
        mode: Derivative,
        ty: TypeId,
        args: &[vsir::Value],
    ) -> Value {
        let opcode = match mode {
            Derivative::X | Derivative::CoarseX => Opcode::DerivCoarseX,
            Derivative::Y | Derivative::CoarseY => Opcode::DerivCoarseY,
            Derivative::FineX => Opcode::DerivFineX,
            Derivative::FineY => Opcode::DerivFineY,
        };
        self.call(opcode, ty, &args![args[0]])
    }
}
