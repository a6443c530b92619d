//! Control flow.

use hlslc_common::abilities::Abilities;
use hlslc_common::reflection::RegisterClass;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{BlockId, JumpKind, Op, Terminator, Value};

use super::{Fault, Writer, uniform_registers};
use crate::instruction::{File, Instruction, Register};
use crate::opcode::{Comparison, Opcode};

impl Writer<'_> {
    /// Writes `block` and those that follow it at the same depth.
    pub(super) fn region(&mut self, mut block: BlockId) -> Result<(), Fault> {
        let function = self.function;
        loop {
            for (position, &id) in function[block].insts.iter().enumerate() {
                self.rest = &function[block].insts[position..];
                self.instruction(id)?;
            }
            self.rest = &[];
            match function[block].terminator {
                Terminator::If {
                    condition,
                    then,
                    otherwise,
                    ..
                } => self.branch(condition, then, otherwise)?,
                Terminator::Loop { header, merge, .. } => self.repeat(header, merge)?,
                Terminator::Jump {
                    kind: JumpKind::Break,
                    ..
                } => self.mark(Opcode::Break),
                Terminator::Switch { .. } | Terminator::Call { .. } => {
                    return Err("a switch or a call is left");
                }
                Terminator::Jump { .. } | Terminator::Return(_) | Terminator::Unreachable => {}
            }
            let Some(merge) = function[block].terminator.merge() else {
                return Ok(());
            };
            block = merge;
        }
    }

    /// Writes an instruction with no operands, after which `a0` may hold anything.
    fn mark(&mut self, opcode: Opcode) {
        self.code.push(Instruction::new(opcode, None, &[]));
        self.addresses = [None; 4];
    }

    /// The jump that is all the code of an arm.
    fn lone_jump(&self, arm: BlockId) -> Option<JumpKind> {
        let Terminator::Jump { kind, .. } = self.function[arm].terminator else {
            return None;
        };
        self.function[arm]
            .insts
            .iter()
            .all(|&id| self.function[id].op.is_machine_operand())
            .then_some(kind)
    }

    fn branch(&mut self, condition: Value, then: BlockId, otherwise: BlockId) -> Result<(), Fault> {
        let is_empty = |writer: &Self, arm| {
            writer
                .lone_jump(arm)
                .is_some_and(|kind| kind != JumpKind::Break)
        };
        let breaks = |writer: &Self, arm| writer.lone_jump(arm) == Some(JumpKind::Break);
        let mut arms = if condition.is_negated() {
            [otherwise, then]
        } else {
            [then, otherwise]
        };
        let comparisons = match self.function.op(condition) {
            Op::Legacy(LegacyOp::Exhausted) => return self.region(otherwise),
            Op::Legacy(LegacyOp::Running) => return self.region(then),
            Op::Legacy(LegacyOp::Less) => [Comparison::Lt, Comparison::Ge],
            Op::Legacy(LegacyOp::AtLeast) => [Comparison::Ge, Comparison::Lt],
            Op::Legacy(LegacyOp::Equal) => [Comparison::Eq, Comparison::Ne],
            Op::Legacy(LegacyOp::Unequal) => [Comparison::Ne, Comparison::Eq],
            _ => {
                let test = self.flow_register(condition, File::Boolean)?;
                self.code
                    .push(Instruction::new(Opcode::If, None, &[test.into()]));
                return self.arms(arms, is_empty(self, arms[1]));
            }
        };
        let inverts = !breaks(self, arms[0]) && (breaks(self, arms[1]) || is_empty(self, arms[0]));
        arms.rotate_left(inverts.into());
        let sides = self.function.args(condition.inst());
        let sources = self.sources([[sides[0]; 4], [sides[1]; 4]], false)?;
        let opcode = if breaks(self, arms[0]) {
            Opcode::BreakCompare
        } else {
            Opcode::IfCompare
        };
        let control = comparisons[usize::from(inverts)] as u8;
        self.code.push(Instruction {
            control,
            ..Instruction::new(opcode, None, &sources)
        });
        if opcode == Opcode::BreakCompare {
            self.region(arms[1])
        } else {
            self.arms(arms, is_empty(self, arms[1]))
        }
    }

    fn arms(&mut self, [first, second]: [BlockId; 2], is_second_empty: bool) -> Result<(), Fault> {
        self.region(first)?;
        if !is_second_empty {
            self.mark(Opcode::Else);
            self.region(second)?;
        }
        self.mark(Opcode::EndIf);
        Ok(())
    }

    fn flow_register(&self, uniform: Value, file: File) -> Result<Register, Fault> {
        let Op::Uniform { resource, row } = self.function.op(uniform) else {
            return Err("a test is no uniform");
        };
        let first = self.program.resources[resource]
            .register
            .ok_or("a uniform has no register")?;
        Ok(Register::new(file, (first + row) as u16))
    }

    fn repeat(&mut self, header: BlockId, merge: BlockId) -> Result<(), Fault> {
        let function = self.function;
        let test = match function[header].terminator {
            Terminator::If { condition, .. } if matches!(function.op(condition), Op::Legacy(op) if op.counts()) => {
                Some(function.args(condition.inst()))
            }
            _ => None,
        };
        let count = match test.map(|args| (args[1], function.constant(args[1]))) {
            None => self.fixed_count(Abilities::ITERATIONS),
            Some((_, Some(count))) => self.fixed_count(count),
            Some((uniform, None)) => self.flow_register(uniform, File::Integer)?,
        };
        let mut inside =
            (header.index()..merge.index()).flat_map(|block| &function[BlockId::new(block)].insts);
        let is_index = test.is_some_and(|test| {
            inside.any(|&id| {
                matches!(function[id].op, Op::Uniform { .. } | Op::Table { .. })
                    && function.args(id)[0] == test[0]
            })
        });
        self.addresses = [None; 4];
        self.code.push(match is_index {
            true => Instruction::new(
                Opcode::Loop,
                None,
                &[Register::new(File::LoopCounter, 0).into(), count.into()],
            ),
            false => Instruction::new(Opcode::Rep, None, &[count.into()]),
        });
        self.region(header)?;
        self.mark(if is_index {
            Opcode::EndLoop
        } else {
            Opcode::EndRep
        });
        Ok(())
    }

    /// An `i` register that the code defines as `count`.
    fn fixed_count(&mut self, count: u32) -> Register {
        let known = self
            .counts
            .iter()
            .find(|known| known.1 == count)
            .map(|known| known.0);
        let number = known.unwrap_or_else(|| {
            let is_bound = |number: u32| {
                uniform_registers(self.program, RegisterClass::LegacyInt)
                    .any(|it| it.contains(&number))
            };
            let after = self.counts.last().map_or(0, |last| last.0 + 1);
            let number = (after..u16::MAX)
                .find(|&number| !is_bound(number.into()))
                .unwrap_or(after);
            self.counts.push((number, count));
            number
        });
        Register::new(File::Integer, number)
    }

    pub(super) fn define_counts(&self) -> impl Iterator<Item = Instruction> {
        self.counts.iter().map(|&(number, count)| {
            Instruction::define(
                Opcode::DefI,
                Register::new(File::Integer, number),
                [count, 0, 1, 0],
            )
        })
    }
}
