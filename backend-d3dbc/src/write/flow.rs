//! Control flow.

use hlslc_common::abilities::Abilities;
use hlslc_common::reflection::RegisterClass;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{BlockId, JumpKind, Op, Terminator, Value};

use super::operands::Swizzling;
use super::{Fault, Writer, uniform_registers};
use crate::instruction::{File, Instruction, Register};
use crate::opcode::{Comparison, Opcode};

/// An `i` register that the code defines.
pub(super) struct FixedCount {
    register: Register,
    count: u32,
}

impl FixedCount {
    pub fn definition(&self) -> Instruction {
        // `aL` starts at 0, and its step is 1.
        Instruction::define(Opcode::DefI, self.register, [self.count, 0, 1, 0])
    }
}

/// What an arm of an `if` does.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Arm {
    Nothing,
    OnlyBreaks,
    More,
}

impl Writer<'_> {
    /// Writes `block` and those that follow it at the same depth.
    pub(super) fn region(&mut self, mut block: BlockId) -> Result<(), Fault> {
        let function = self.function;
        loop {
            for (position, &id) in function[block].insts.iter().enumerate() {
                self.rest_of_block = &function[block].insts[position..];
                self.origins
                    .note(self.code.len(), function[id].span, Some(id));
                self.instruction(id)?;
            }
            self.rest_of_block = &[];
            self.origins
                .note(self.code.len(), function[block].span, None);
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
                } => self.marker(Opcode::Break),
                Terminator::Switch { .. } | Terminator::Call { .. } => {
                    return Err(Fault::ControlFlow);
                }
                // These stand at the ends of their constructs, where control goes on by itself.
                Terminator::Jump { .. } | Terminator::Return(_) | Terminator::Unreachable => {}
            }
            let Some(merge) = function[block].terminator.merge() else {
                return Ok(());
            };
            block = merge;
        }
    }

    /// Writes an instruction with no operands. Other paths join after it, so `a0` may hold
    /// anything.
    fn marker(&mut self, opcode: Opcode) {
        self.code.push(Instruction::new(opcode, None, &[]));
        self.addresses = [None; 4];
    }

    fn classify(&self, arm: BlockId) -> Arm {
        let block = &self.function[arm];
        let has_code = block
            .insts
            .iter()
            .any(|&id| !self.function[id].op.is_machine_operand());
        match block.terminator.jump_kind() {
            Some(JumpKind::Break) if !has_code => Arm::OnlyBreaks,
            Some(_) if !has_code => Arm::Nothing,
            _ => Arm::More,
        }
    }

    fn branch(&mut self, condition: Value, then: BlockId, otherwise: BlockId) -> Result<(), Fault> {
        use Comparison::{Eq, Ge, Lt, Ne};
        let mut arms = [then, otherwise];
        if condition.is_negated() {
            arms.reverse();
        }
        let [mut comparison, inverse] = match self.function.op(condition) {
            // `rep` makes the test of a counted loop, so only the arm that goes on is written.
            Op::Legacy(LegacyOp::Exhausted) => return self.region(otherwise),
            Op::Legacy(LegacyOp::Running) => return self.region(then),
            Op::Legacy(LegacyOp::Less) => [Lt, Ge],
            Op::Legacy(LegacyOp::AtLeast) => [Ge, Lt],
            Op::Legacy(LegacyOp::Equal) => [Eq, Ne],
            Op::Legacy(LegacyOp::Unequal) => [Ne, Eq],
            _ => {
                let test = self.flow_register(condition, File::Boolean)?;
                self.code
                    .push(Instruction::new(Opcode::If, None, &[test.into()]));
                return self.arms(arms);
            }
        };
        // The inverse test lets a lone `break` come first, or an empty arm last.
        if let [Arm::Nothing, _] | [Arm::More, Arm::OnlyBreaks] = arms.map(|arm| self.classify(arm))
        {
            arms.reverse();
            comparison = inverse;
        }
        let sides = self.function.args(condition.inst());
        let sources = self.sources([[sides[0]; 4], [sides[1]; 4]], Swizzling::Allowed)?;
        let test = |opcode| Instruction {
            control: comparison as u8,
            ..Instruction::new(opcode, None, &sources)
        };
        if self.classify(arms[0]) == Arm::OnlyBreaks {
            self.code.push(test(Opcode::BreakCompare));
            self.region(arms[1])
        } else {
            self.code.push(test(Opcode::IfCompare));
            self.arms(arms)
        }
    }

    fn arms(&mut self, [first, second]: [BlockId; 2]) -> Result<(), Fault> {
        self.region(first)?;
        if self.classify(second) != Arm::Nothing {
            self.marker(Opcode::Else);
            self.region(second)?;
        }
        self.marker(Opcode::EndIf);
        Ok(())
    }

    /// The `b` or `i` register that `uniform` reads.
    fn flow_register(&self, uniform: Value, file: File) -> Result<Register, Fault> {
        let Op::Uniform { resource, row } = self.function.op(uniform) else {
            return Err(Fault::NoRegister);
        };
        let first = self.program.resources[resource]
            .register
            .ok_or(Fault::NoRegister)?;
        Ok(Register::numbered(file, first + row))
    }

    /// The counter and the count of a counted loop.
    fn counted_test(&self, header: BlockId) -> Option<[Value; 2]> {
        let Terminator::If { condition, .. } = self.function[header].terminator else {
            return None;
        };
        match (
            self.function.op(condition),
            self.function.args(condition.inst()),
        ) {
            (Op::Legacy(op), &[counter, count]) if op.counts() => Some([counter, count]),
            _ => None,
        }
    }

    /// Whether `counter` indexes constants in the blocks from `header` up to `merge`.
    fn is_index(&self, counter: Value, header: BlockId, merge: BlockId) -> bool {
        let function = self.function;
        let blocks = (header.index()..merge.index()).map(BlockId::new);
        blocks.flat_map(|block| &function[block].insts).any(|&id| {
            matches!(function[id].op, Op::Uniform { .. } | Op::Table { .. })
                && function.args(id)[0] == counter
        })
    }

    fn repeat(&mut self, header: BlockId, merge: BlockId) -> Result<(), Fault> {
        let test = self.counted_test(header);
        let count = match test {
            None => self.fixed_count(Abilities::ITERATIONS),
            Some([_, count]) => match self.function.constant(count) {
                Some(count) => self.fixed_count(count),
                None => self.flow_register(count, File::Integer)?,
            },
        };
        // The back edge joins here.
        self.addresses = [None; 4];
        let end = if test.is_some_and(|[counter, _]| self.is_index(counter, header, merge)) {
            let counter = Register::new(File::LoopCounter, 0);
            self.code.push(Instruction::new(
                Opcode::Loop,
                None,
                &[counter.into(), count.into()],
            ));
            Opcode::EndLoop
        } else {
            self.code
                .push(Instruction::new(Opcode::Rep, None, &[count.into()]));
            Opcode::EndRep
        };
        self.region(header)?;
        self.marker(end);
        Ok(())
    }

    /// An `i` register that the code defines as `count`.
    fn fixed_count(&mut self, count: u32) -> Register {
        if let Some(known) = self.counts.iter().find(|known| known.count == count) {
            return known.register;
        }
        let is_free = |&number: &u16| {
            let mut uniforms = uniform_registers(self.program, RegisterClass::LegacyInt);
            !uniforms.any(|registers| registers.contains(&number.into()))
        };
        let after = self
            .counts
            .last()
            .map_or(0, |last| last.register.number + 1);
        let number = (after..u16::MAX).find(is_free).unwrap_or(after);
        let register = Register::new(File::Integer, number);
        self.counts.push(FixedCount { register, count });
        register
    }
}
