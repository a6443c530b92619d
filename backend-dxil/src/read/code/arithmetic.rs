//! LLVM's own instructions on values. One on vectors is read lane by lane.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{self as vsir, Kind, Type};
use smallvec::{SmallVec, smallvec};

use super::{Lanes, Reader, Sign, WRONG_TYPE};
use crate::llvm::{self, BinaryOp, CastOp, InstId, Instruction, Operation, Predicate, TypeId};
use crate::read::{Fault, Result};

/// Whether an instruction takes its integers as signed.
fn is_signed(inst: &Instruction) -> bool {
    use Predicate::{Sge, Sgt, Sle, Slt};
    match inst.operation {
        Operation::Binary { op, .. } => {
            matches!(op, BinaryOp::SDiv | BinaryOp::SRem | BinaryOp::AShr)
        }
        Operation::Compare { predicate, .. } => matches!(predicate, Sgt | Sge | Slt | Sle),
        Operation::Cast(op) => matches!(op, CastOp::SExt | CastOp::SiToFp),
        _ => false,
    }
}

impl Reader<'_, '_> {
    /// Reads an instruction whose lanes have `types`.
    pub(super) fn instruction(
        &mut self,
        id: InstId,
        inst: &Instruction,
        types: &[Type],
    ) -> Result<Lanes> {
        match (&inst.operation, &inst.operands[..]) {
            (Operation::Call(_), _) => self.call(id, inst, types),
            (Operation::Load { .. }, &[pointer]) => self.load(pointer, types),
            (Operation::Store { .. }, &[pointer, value]) => self.store(pointer, value),
            (&Operation::Atomic(op), &[pointer, value]) => self.atomic_update(op, pointer, value),
            (Operation::CompareExchange, &[pointer, expected, value]) => {
                self.compare_exchange(pointer, expected, value)
            }
            (&Operation::ExtractValue(lane), &[whole]) => Ok(smallvec![
                *self.lanes(whole)?.get(lane as usize).ok_or(WRONG_TYPE)?
            ]),
            (&Operation::InsertValue(lane), &[whole, value]) => {
                let mut lanes = self.lanes(whole)?;
                *lanes.get_mut(lane as usize).ok_or(WRONG_TYPE)? = self.scalar(value)?;
                Ok(lanes)
            }
            (Operation::ExtractElement, &[whole, index]) => {
                let lanes = self.lanes(whole)?;
                let index = self.scalar(index)?;
                Ok(smallvec![self.choose(&lanes, index)?])
            }
            (Operation::InsertElement, &[whole, value, index]) => {
                let value = self.scalar(value)?;
                let index = self.scalar(index)?;
                let lanes = (0..).zip(self.lanes(whole)?).map(|(position, old)| {
                    let is_it = self.with_constant(Alu::IEq, index, position)?;
                    self.alu(Alu::Select, &[is_it, value, old])
                });
                lanes.collect()
            }
            (Operation::ShuffleVector, &[first, second, mask]) => {
                let mut both = self.lanes(first)?;
                both.extend(self.lanes(second)?);
                // An undefined member of the mask may choose any lane.
                let chosen = |lane| self.module.member_number(mask, lane).unwrap_or(0) as usize;
                (0..types.len())
                    .map(|lane| both.get(chosen(lane)).copied().ok_or(WRONG_TYPE))
                    .collect()
            }
            _ => self.lanewise(inst, types),
        }
    }

    fn lanewise(&mut self, inst: &Instruction, types: &[Type]) -> Result<Lanes> {
        // Of what is computed from, only a `select` has an operand of another type: its first.
        let last = inst.operands.last().ok_or(WRONG_TYPE)?;
        let signed_bits = self
            .odd_width(self.type_of(*last))
            .filter(|_| is_signed(inst));
        let operands = inst.operands.iter().map(|&it| self.lanes(it));
        let operands = operands.collect::<Result<SmallVec<[Lanes; 3]>>>()?;
        let lanes = types.iter().enumerate().map(|(lane, &ty)| {
            // The condition of a `select` of vectors may be one boolean.
            let args = operands
                .iter()
                .map(|it| it.get(lane).or(it.first()).copied().ok_or(WRONG_TYPE));
            let mut args = args.collect::<Result<Lanes>>()?;
            if let Some(bits) = signed_bits {
                for arg in &mut args {
                    *arg = self.extend_sign(*arg, bits)?;
                }
            }
            let result = match (&inst.operation, &args[..]) {
                (&Operation::Binary { op, .. }, &[a, b]) => self.binary(op, a, b),
                (&Operation::Compare { predicate, .. }, &[a, b]) => self.compare(predicate, a, b),
                (&Operation::Cast(op), &[value]) => self.cast(op, value, ty),
                (Operation::Select, args) => self.alu(Alu::Select, args),
                _ => Err(Fault::Invalid(
                    "an instruction has the wrong number of operands",
                )),
            }?;
            match self.odd_width(inst.ty) {
                Some(bits) => self.with_constant(Alu::And, result, (1 << bits) - 1),
                None => Ok(result),
            }
        });
        lanes.collect()
    }

    /// The bits of an integer type that VSIR lacks. LLVM makes such types, as when it finds the sum
    /// of a loop in closed form.
    fn odd_width(&self, ty: TypeId) -> Option<u32> {
        match self.module[self.module[ty].member(0).unwrap_or(ty)] {
            llvm::Type::Int(bits) if !matches!(bits, 1 | 16 | 32 | 64) => Some(bits),
            _ => None,
        }
    }

    /// Fills what is above the low `bits` of `value` with their sign.
    fn extend_sign(&mut self, value: vsir::Value, bits: u32) -> Result<vsir::Value> {
        let spare = self.ty(value).width().bits().saturating_sub(bits).into();
        let raised = self.with_constant(Alu::Shl, value, spare)?;
        self.with_constant(Alu::IShr, raised, spare)
    }

    fn binary(&mut self, op: BinaryOp, a: vsir::Value, b: vsir::Value) -> Result<vsir::Value> {
        let op = match (op, self.ty(b).kind()) {
            (BinaryOp::Add | BinaryOp::Sub, Kind::Bool) | (BinaryOp::Xor, _) => Alu::Xor,
            (BinaryOp::Mul, Kind::Bool) | (BinaryOp::And, _) => Alu::And,
            (BinaryOp::Or, _) => Alu::Or,
            (BinaryOp::Sub, kind) => {
                let is_float = kind == Kind::Float;
                let negated = self.alu(if is_float { Alu::FNeg } else { Alu::INeg }, &[b])?;
                // LLVM has no negation. It subtracts from minus zero, which changes no value.
                if is_float
                    && self.b.function().constant_bits(a) == Some(self.ty(b).width().sign_bit())
                {
                    return Ok(negated);
                }
                return self.binary(BinaryOp::Add, a, negated);
            }
            (BinaryOp::Add, Kind::Float) => Alu::FAdd,
            (BinaryOp::Mul, Kind::Float) => Alu::FMul,
            (BinaryOp::SDiv, Kind::Float) => Alu::FDiv,
            (BinaryOp::SRem, Kind::Float) => Alu::FRem,
            (BinaryOp::Add, _) => Alu::IAdd,
            (BinaryOp::Mul, _) => Alu::IMul,
            (BinaryOp::SDiv, _) => Alu::IDiv,
            (BinaryOp::SRem, _) => Alu::IRem,
            (BinaryOp::UDiv, _) => Alu::UDiv,
            (BinaryOp::URem, _) => Alu::URem,
            (BinaryOp::Shl, _) => Alu::Shl,
            (BinaryOp::LShr, _) => Alu::UShr,
            (BinaryOp::AShr, _) => Alu::IShr,
        };
        self.alu(op, &[a, b])
    }

    fn compare(
        &mut self,
        predicate: Predicate,
        a: vsir::Value,
        b: vsir::Value,
    ) -> Result<vsir::Value> {
        use Predicate::*;
        if self.ty(a) == Type::Bool && self.ty(b) == Type::Bool {
            let a = self.resize(a, Type::Int, Sign::Signed)?;
            let b = self.resize(b, Type::Int, Sign::Signed)?;
            return self.compare(predicate, a, b);
        }
        let opposite = match predicate {
            False | True => return Ok(self.b.boolean(predicate == True)),
            Oeq => return self.alu(Alu::FEq, &[a, b]),
            Une => return self.alu(Alu::FNe, &[a, b]),
            Olt => return self.alu(Alu::FLt, &[a, b]),
            Ogt => return self.alu(Alu::FLt, &[b, a]),
            Oge => return self.alu(Alu::FGe, &[a, b]),
            Ole => return self.alu(Alu::FGe, &[b, a]),
            Eq => return self.alu(Alu::IEq, &[a, b]),
            Ne => return self.alu(Alu::INe, &[a, b]),
            Slt => return self.alu(Alu::ILt, &[a, b]),
            Sgt => return self.alu(Alu::ILt, &[b, a]),
            Sge => return self.alu(Alu::IGe, &[a, b]),
            Sle => return self.alu(Alu::IGe, &[b, a]),
            Ult => return self.alu(Alu::ULt, &[a, b]),
            Ugt => return self.alu(Alu::ULt, &[b, a]),
            Uge => return self.alu(Alu::UGe, &[a, b]),
            Ule => return self.alu(Alu::UGe, &[b, a]),
            // Of two numbers, neither of which is NaN, one is less or else at least the other.
            One | Ord => {
                let less = self.compare(Olt, a, b)?;
                let other = self.compare(if predicate == One { Ogt } else { Oge }, a, b)?;
                return self.alu(Alu::Or, &[less, other]);
            }
            // An unordered comparison holds exactly where the opposite ordered one does not.
            Uno => Ord,
            Ueq => One,
            UnorderedGt => Ole,
            UnorderedGe => Olt,
            UnorderedLt => Oge,
            UnorderedLe => Ogt,
        };
        let holds = self.compare(opposite, a, b)?;
        self.alu(Alu::Not, &[holds])
    }

    pub(super) fn cast(&mut self, op: CastOp, value: vsir::Value, ty: Type) -> Result<vsir::Value> {
        let sign = match op {
            CastOp::SExt | CastOp::SiToFp => Sign::Signed,
            _ => Sign::Unsigned,
        };
        match op {
            CastOp::Trunc if ty == Type::Bool => {
                let lowest = self.with_constant(Alu::And, value, 1)?;
                self.resize(lowest, ty, sign)
            }
            CastOp::Trunc | CastOp::ZExt | CastOp::SExt | CastOp::FpTrunc | CastOp::FpExt => {
                self.resize(value, ty, sign)
            }
            CastOp::UiToFp | CastOp::SiToFp if self.ty(value) == Type::Bool => {
                let number = self.resize(value, Type::Int, sign)?;
                self.cast(op, number, ty)
            }
            CastOp::FpToUi | CastOp::FpToSi if ty == Type::Bool => {
                let number = self.cast(op, value, Type::Int)?;
                self.resize(number, ty, sign)
            }
            CastOp::UiToFp => self.alu_as(Alu::UToF, ty, &[value]),
            CastOp::SiToFp => self.alu_as(Alu::IToF, ty, &[value]),
            CastOp::FpToUi => self.alu_as(Alu::FToU, ty, &[value]),
            CastOp::FpToSi => self.alu_as(Alu::FToI, ty, &[value]),
            CastOp::Bitcast => self.reinterpret(value, ty),
            CastOp::PtrToInt | CastOp::IntToPtr | CastOp::AddrSpaceCast => {
                Err(Fault::unsupported("an address as a number"))
            }
        }
    }
}
