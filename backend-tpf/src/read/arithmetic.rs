//! Arithmetic instructions.

use hlslc_common::ShaderKind;
use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::Port;
use hlslc_vsir::{DoubleOp, InterpolateAt, Op, Type, Value};
use smallvec::SmallVec;

use super::operands::{Lanes, components, low_mask, written};
use super::{Reader, Result};
use crate::operations::{DERIVATIVES, alu_of, double_of};
use crate::token::{File, Instruction, Opcode, Operand, codes};

impl Reader<'_> {
    /// Reads any instruction that is not control flow.
    pub(super) fn operation(&mut self, instruction: &Instruction) -> Result {
        let opcode = instruction.opcode;
        if let Some(op) = alu_of(opcode) {
            let lanes = self.alu(op, instruction.sources(), written(&instruction.operands[0]))?;
            return self.write(instruction, 0, lanes);
        }
        match opcode {
            Opcode::SinCos => self.two_results(instruction, [Alu::Sin, Alu::Cos]),
            Opcode::Udiv => self.two_results(instruction, [Alu::UDiv, Alu::URem]),
            Opcode::Imul => self.two_results(instruction, [Alu::IMulHigh, Alu::IMul]),
            Opcode::Umul => self.two_results(instruction, [Alu::UMulHigh, Alu::IMul]),
            Opcode::Uaddc | Opcode::Usubb => self.with_carry(instruction),
            Opcode::Swapc => self.swap(instruction),
            Opcode::Dmov | Opcode::Dmovc => self.double(instruction, None),
            _ if double_of(opcode).is_some() => self.double(instruction, double_of(opcode)),
            _ => match self.one_result(instruction)? {
                Some(lanes) => self.write(instruction, 0, lanes),
                None => self.memory(instruction),
            },
        }
    }

    /// Gives `None` if the instruction is no arithmetic.
    fn one_result(&mut self, instruction: &Instruction) -> Result<Option<Lanes>> {
        let opcode = instruction.opcode;
        let sources = instruction.sources();
        let mask = instruction.operands.first().map_or(0, written);
        Ok(Some(match opcode {
            Opcode::Mov => self.untyped(&sources[0], mask)?,
            Opcode::Movc => {
                let conditions = self.source(&sources[0], mask, Type::Bool)?;
                let a = self.untyped(&sources[1], mask)?;
                let b = self.untyped(&sources[2], mask)?;
                self.per_component(mask, |this, at| this.select(conditions[at], a[at], b[at]))
            }
            Opcode::Umad => self.alu(Alu::IMad, sources, mask)?,
            Opcode::Dp2 | Opcode::Dp3 | Opcode::Dp4 => {
                let count = opcode as usize - Opcode::Dp2 as usize + 2;
                let left = self.source(&sources[0], low_mask(count), Type::Float)?;
                let right = self.source(&sources[1], low_mask(count), Type::Float)?;
                let mut args = [Value::NONE; 8];
                args[..4].copy_from_slice(&left);
                args[count..][..4].copy_from_slice(&right);
                [self.out
                    .place(Op::Dot, Type::Float, 1, &args[..2 * count])
                    .lane(0); 4]
            }
            Opcode::CheckAccessFullyMapped => {
                let status = self.scalar(&sources[0], Type::Int)?;
                [self.out.emit(Op::IsMapped, Type::Bool, 1, &[status])[0]; 4]
            }
            Opcode::EvalCentroid | Opcode::EvalSampleIndex | Opcode::EvalSnapped => {
                self.evaluate(instruction, mask)?
            }
            _ => {
                let Some(&(kind, _)) = DERIVATIVES.iter().find(|row| row.1 == opcode) else {
                    return Ok(None);
                };
                self.require(ShaderKind::Pixel, instruction)?;
                let lanes = self.source(&sources[0], mask, Type::Float)?;
                self.per_component(mask, |this, at| {
                    this.out
                        .emit(Op::Derivative(kind), Type::Float, 1, &[lanes[at]])[0]
                })
            }
        }))
    }

    pub(super) fn require(&self, kind: ShaderKind, instruction: &Instruction) -> Result {
        let profile = self.interface.program.profile;
        if profile.kind == kind {
            Ok(())
        } else {
            Err(self.damage(format!(
                "{profile} has no {}",
                instruction.opcode.info().name
            )))
        }
    }

    fn alu(&mut self, op: Alu, sources: &[Operand], mask: u8) -> Result<Lanes> {
        // With the number of operands fixed, copying them is a few moves and not a call.
        match sources.len() {
            1 => self.alu_with::<1>(op, sources, mask),
            2 => self.alu_with::<2>(op, sources, mask),
            3 => self.alu_with::<3>(op, sources, mask),
            _ => self.alu_with::<4>(op, sources, mask),
        }
    }

    fn alu_with<const N: usize>(
        &mut self,
        op: Alu,
        sources: &[Operand],
        mask: u8,
    ) -> Result<Lanes> {
        let info = op.info();
        let mut rows = [[Value::NONE; 4]; N];
        for (position, row) in rows.iter_mut().enumerate() {
            *row = match Type::of(info.operands[position]) {
                Some(ty) => self.source(&sources[position], mask, ty)?,
                None => self.untyped(&sources[position], mask)?,
            };
        }
        let result = Type::of(info.result);
        Ok(self.per_component(mask, |this, at| {
            let mut args: [Value; N] = std::array::from_fn(|position| rows[position][at]);
            let ty = result.unwrap_or_else(|| this.type_logic(&mut args));
            this.out.place(Op::Alu(op), ty, 1, &args).lane(0)
        }))
    }

    /// Logic on booleans stays boolean; any other is on integers.
    fn type_logic(&mut self, args: &mut [Value]) -> Type {
        if args
            .iter()
            .all(|&arg| self.out.function.ty(arg) == Type::Bool)
        {
            return Type::Bool;
        }
        for arg in args {
            *arg = self.out.recast(*arg, Type::Int);
        }
        Type::Int
    }

    /// Both results are computed before either is written, since one may overwrite a source.
    fn two_results(&mut self, instruction: &Instruction, ops: [Alu; 2]) -> Result {
        let [one, other] = [0, 1].map(|at| {
            self.alu(
                ops[at],
                instruction.sources(),
                written(&instruction.operands[at]),
            )
        });
        self.write(instruction, 0, one?)?;
        self.write(instruction, 1, other?)
    }

    /// `uaddc` and `usubb`.
    fn with_carry(&mut self, instruction: &Instruction) -> Result {
        let mask = written(&instruction.operands[0]) | written(&instruction.operands[1]);
        let a = self.source(&instruction.operands[2], mask, Type::Int)?;
        let b = self.source(&instruction.operands[3], mask, Type::Int)?;
        let adds = instruction.opcode == Opcode::Uaddc;
        let results = self.per_component(mask, |this, at| {
            let term = if adds {
                b[at]
            } else {
                this.out.alu(Alu::INeg, &[b[at]])
            };
            this.out.alu(Alu::IAdd, &[a[at], term])
        });
        let carries = self.per_component(mask, |this, at| {
            let compared = if adds {
                [results[at], a[at]]
            } else {
                [a[at], b[at]]
            };
            let wraps = this.out.alu(Alu::ULt, &compared);
            let args = [wraps, this.out.int(1), this.out.int(0)];
            this.out.alu(Alu::Select, &args)
        });
        self.store(&instruction.operands[0], results)?;
        self.store(&instruction.operands[1], carries)
    }

    fn swap(&mut self, instruction: &Instruction) -> Result {
        let operands = &instruction.operands;
        let mask = written(&operands[0]) | written(&operands[1]);
        let swaps = self.source(&operands[2], mask, Type::Bool)?;
        let a = self.untyped(&operands[3], mask)?;
        let b = self.untyped(&operands[4], mask)?;
        let one = self.per_component(mask, |this, at| this.select(swaps[at], b[at], a[at]));
        let other = self.per_component(mask, |this, at| this.select(swaps[at], a[at], b[at]));
        self.store(&operands[0], one)?;
        self.store(&operands[1], other)
    }

    /// An instruction on one or two doubles. With no `op`, it is a move or a conditional move.
    fn double(&mut self, instruction: &Instruction, op: Option<DoubleOp>) -> Result {
        let sources = instruction.sources();
        let mask = written(&instruction.operands[0]);
        let gives_double = op.is_none_or(|op| op.result_type() == Type::Double);
        // Each result's component, and the half of the sources that it comes from.
        let results: SmallVec<[(usize, usize); 2]> = match (gives_double, mask) {
            (true, 0 | 0b0011 | 0b1100 | 0b1111) => {
                components(mask & 0b0101).map(|at| (at, at / 2)).collect()
            }
            (false, _) if mask.count_ones() <= 2 => components(mask).zip(0..).collect(),
            _ => return Err(self.damage("invalid write mask for double arithmetic")),
        };
        let mut lanes = [Value::NONE; 4];
        for (component, half) in results {
            let mut args = SmallVec::<[Value; 3]>::new();
            for (position, source) in sources.iter().enumerate() {
                let ty = match op {
                    Some(op) => op.operand_type(),
                    None if sources.len() == 3 && position == 0 => Type::Bool,
                    None => Type::Double,
                };
                args.push(match ty {
                    Type::Double => self.double_source(source, half)?,
                    _ => self.source(source, 1 << half, ty)?[half],
                });
            }
            let mut result = match op {
                Some(op) => self.out.alu_as(op.alu(), op.result_type(), &args),
                None if sources.len() == 3 => self.out.alu(Alu::Select, &args),
                None => args[0],
            };
            if !gives_double {
                lanes[component] = result;
                continue;
            }
            if instruction.has(codes::SATURATE) {
                result = self.out.alu(Alu::Saturate, &[result]);
            }
            lanes[component..][..2].copy_from_slice(&self.out.words_of(result));
        }
        if gives_double {
            self.store(&instruction.operands[0], lanes)
        } else {
            self.write(instruction, 0, lanes)
        }
    }

    fn double_source(&mut self, operand: &Operand, half: usize) -> Result<Value> {
        let as_integer = |this: &mut Self, value| this.out.recast(value, Type::Int);
        let lanes = self.swizzled(operand, 3 << (2 * half), Some(Type::Int), as_integer)?;
        let mut double = self.out.pack([lanes[2 * half], lanes[2 * half + 1]]);
        if operand.absolute {
            double = self.out.alu(Alu::FAbs, &[double]);
        }
        if operand.negate {
            double = self.out.alu(Alu::FNeg, &[double]);
        }
        Ok(double)
    }

    /// Evaluates an input elsewhere in the pixel.
    fn evaluate(&mut self, instruction: &Instruction, mask: u8) -> Result<Lanes> {
        self.require(ShaderKind::Pixel, instruction)?;
        let input = &instruction.operands[1];
        let position = instruction.operands.get(2);
        if input.file != File::Input {
            return Err(self.damage("only an input can be evaluated"));
        }
        let (at, count) = match instruction.opcode {
            Opcode::EvalCentroid => (InterpolateAt::Centroid, 0),
            Opcode::EvalSampleIndex => (InterpolateAt::Sample, 1),
            _ => (InterpolateAt::Snapped, 2),
        };
        let args = position.map_or(Ok([Value::NONE; 4]), |position| {
            self.source(position, low_mask(count), Type::Int)
        })?;
        let lanes = self.read_register(Port::Input, input, 0, 0xf, |this, id, ty| {
            this.out.emit(Op::Interpolate(id, at), ty, 4, &args[..2])
        })?;
        Ok(self.per_component(mask, |this, component| {
            this.modify(
                input,
                lanes[usize::from(input.selection.component(component))],
                Type::Float,
            )
        }))
    }
}
