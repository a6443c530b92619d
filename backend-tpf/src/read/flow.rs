//! Control flow into the builder's constructs, with subroutines inlined.

use std::ops::Range;

use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::Precision;
use hlslc_common::{ShaderKind, Span};
use hlslc_vsir::{Hint, InstFlags, Slot, Type, Value};
use smallvec::SmallVec;

use super::classes::This;
use super::{Reader, Result, ports};
use crate::token::{File, Instruction, Opcode, codes};

const DEEPEST_NESTING: usize = 256;
const DEEPEST_CALL: usize = 32;

/// The subroutine that is being inlined.
#[derive(Clone, Copy, Default)]
pub(super) struct Frame {
    /// 0 for the phase itself.
    depth: usize,
    /// How many constructs were open at the call.
    base: usize,
    /// If it returns from inside a construct, it stands in a loop that runs once, and this says that it has returned.
    returned: Option<Slot>,
    /// Present in a method.
    pub this: Option<This>,
}

impl Reader<'_> {
    /// Reads the code of a phase.
    pub(super) fn body(&mut self, range: Range<usize>) -> Result {
        if self.interface.program.profile.kind == ShaderKind::Geometry {
            self.registers.reserve(&mut self.builder, self.registers.temps + ports::REGISTERS);
        }
        self.instructions(range)
    }

    fn instructions(&mut self, range: Range<usize>) -> Result {
        let source = self.source;
        self.spend(range.len())?;
        let mut pending = PendingCase::default();
        for (instruction, &line) in source.instructions[range.clone()].iter().zip(&source.lines[range]) {
            if !instruction.opcode.runs() {
                continue;
            }
            self.offset = instruction.offset;
            self.builder.span = Span { line, ..Span::default() };
            if matches!(instruction.opcode, Opcode::Case | Opcode::Default) {
                self.label_case(instruction, &mut pending)?;
                continue;
            }
            if pending.is_default || !pending.labels.is_empty() {
                self.builder.begin_case(&pending.labels, pending.is_default);
                pending = PendingCase::default();
            }
            if !self.control(instruction)? {
                let is_precise = instruction.has(0xf << codes::PRECISE_SHIFT);
                self.builder.flags = if is_precise { InstFlags::PRECISE } else { InstFlags::empty() };
                self.builder.precision =
                    instruction.operands.first().map_or(Precision::Full, |operand| operand.precision);
                self.for_each_register(instruction)?;
                (self.builder.flags, self.builder.precision) = Default::default();
            }
        }
        match self.open.get(self.frame.base..).and_then(<[_]>::last) {
            Some(open) => Err(self.damage(format!("the code ends inside {}", open.opcode.info().name))),
            None => Ok(()),
        }
    }

    fn label_case(&mut self, instruction: &Instruction, pending: &mut PendingCase) -> Result {
        self.expect_open(instruction, &[Opcode::Switch])?;
        self.registers.flush(&mut self.builder);
        if self.builder.is_reachable() {
            return Err(self.damage("a case runs on into the next"));
        }
        let label = instruction.operands.first().map(|label| label.values[0]);
        if !self.open.last_mut().is_some_and(|switch| switch.labels.insert(label)) {
            return Err(self.damage("a switch has the same case twice"));
        }
        pending.labels.extend(label);
        pending.is_default |= label.is_none();
        Ok(())
    }

    /// The test of a conditional instruction.
    pub(super) fn condition(&mut self, instruction: &Instruction) -> Result<Value> {
        let is_set = self.scalar(&instruction.operands[0], Type::Bool)?;
        Ok(if instruction.has(codes::TEST_NONZERO) { is_set } else { self.builder.alu(Alu::Not, &[is_set]) })
    }

    /// Reads `instruction` if it is control flow, and says whether it was.
    fn control(&mut self, instruction: &Instruction) -> Result<bool> {
        use Opcode::*;
        let opcode = instruction.opcode;
        let tested = match opcode {
            If | Breakc | Continuec | Retc | Callc => self.condition(instruction)?,
            Switch => self.scalar(&instruction.operands[0], Type::Int)?,
            Else | EndIf | Loop | EndLoop | EndSwitch | Break | Continue | Ret | Call => Value::NONE,
            Fcall => return self.call_method(instruction).map(|()| true),
            _ => return Ok(false),
        };
        // Nothing is read after the shader's own end.
        if opcode != Ret || self.frame.depth != 0 || !self.open.is_empty() {
            self.registers.flush(&mut self.builder);
        }
        match opcode {
            If | Loop | Switch => self.open_construct(opcode, tested)?,
            Else => {
                self.expect_open(instruction, &[If])?;
                self.open.last_mut().into_iter().for_each(|open| open.opcode = Else);
                self.builder.begin_else();
            }
            EndIf | EndLoop | EndSwitch => self.close_construct(instruction)?,
            Breakc | Continuec | Retc | Callc => {
                self.open_construct(If, tested)?;
                self.jump(instruction)?;
                self.open.pop();
                self.builder.end_if();
            }
            _ => self.jump(instruction)?,
        }
        Ok(true)
    }

    fn open_construct(&mut self, opcode: Opcode, tested: Value) -> Result {
        if self.open.len() == DEEPEST_NESTING {
            return Err(self.damage(format!("control flow nests more than {DEEPEST_NESTING} deep")));
        }
        self.open.push(Open { opcode, labels: Default::default() });
        match opcode {
            Opcode::If => self.builder.begin_if(tested, Hint::Keep),
            Opcode::Loop => self.builder.begin_loop(Hint::Keep),
            _ => self.builder.begin_switch(tested, Hint::Keep),
        }
        Ok(())
    }

    fn close_construct(&mut self, instruction: &Instruction) -> Result {
        match instruction.opcode {
            Opcode::EndIf => {
                self.expect_open(instruction, &[Opcode::If, Opcode::Else]).map(|()| self.builder.end_if())?
            }
            Opcode::EndLoop => self.expect_open(instruction, &[Opcode::Loop]).map(|()| self.builder.end_loop())?,
            _ => self.expect_open(instruction, &[Opcode::Switch]).map(|()| self.builder.end_switch())?,
        }
        self.open.pop();
        if let Some(returned) = self.frame.returned.filter(|_| instruction.opcode != Opcode::EndIf) {
            let returned = self.builder.get(returned);
            self.builder.begin_if(returned, Hint::Keep);
            self.builder.break_out();
            self.builder.end_if();
        }
        Ok(())
    }

    fn expect_open(&self, instruction: &Instruction, openers: &[Opcode]) -> Result {
        match self.open[self.frame.base..].last() {
            Some(open) if openers.contains(&open.opcode) => Ok(()),
            _ => Err(self.damage(format!(
                "{} has no {} before it",
                instruction.opcode.info().name,
                openers[0].info().name
            ))),
        }
    }

    fn jump(&mut self, instruction: &Instruction) -> Result {
        let is_inside = |opcode| self.open[self.frame.base..].iter().any(|open| open.opcode == opcode);
        match instruction.opcode {
            Opcode::Break | Opcode::Breakc if is_inside(Opcode::Loop) || is_inside(Opcode::Switch) => {
                self.builder.break_out()
            }
            Opcode::Continue | Opcode::Continuec if is_inside(Opcode::Loop) => self.builder.continue_loop(),
            Opcode::Ret | Opcode::Retc if self.frame.depth == 0 => self.builder.return_values(&[]),
            Opcode::Ret | Opcode::Retc => {
                if let Some(returned) = self.frame.returned {
                    let truth = self.builder.boolean(true);
                    self.builder.set(returned, truth);
                    self.builder.break_out();
                }
            }
            Opcode::Call | Opcode::Callc => {
                let label = &instruction.operands[instruction.operands.len() - 1];
                self.call(label.file, label.values[0], self.frame.this)?;
            }
            opcode => return Err(self.damage(format!("{} stands outside any loop", opcode.info().name))),
        }
        Ok(())
    }

    /// Inlines the subroutine after a label. The registers must have been flushed, and are so afterwards.
    pub(super) fn call(&mut self, file: File, number: u32, this: Option<This>) -> Result {
        let range = self.source.labels.get(&(file, number)).cloned();
        let range = range.ok_or_else(|| self.damage(format!("there is no label {}{number}", file.name())))?;
        if self.frame.depth == DEEPEST_CALL {
            return Err(self.damage(format!("calls nest more than {DEEPEST_CALL} deep")));
        }
        let but_last = &self.source.instructions[range.start..range.end.max(range.start + 1) - 1];
        let last_is_conditional =
            range.end > range.start && self.source.instructions[range.end - 1].opcode == Opcode::Retc;
        let returns_early =
            last_is_conditional || but_last.iter().any(|found| matches!(found.opcode, Opcode::Ret | Opcode::Retc));
        let returned = returns_early.then(|| {
            let (returned, falsehood) = (self.builder.new_slot(Type::Bool), self.builder.boolean(false));
            self.builder.set(returned, falsehood);
            self.builder.begin_loop(Hint::Keep);
            returned
        });

        let frame = Frame { depth: self.frame.depth + 1, base: self.open.len(), returned, this };
        let caller = std::mem::replace(&mut self.frame, frame);
        self.instructions(range)?;
        self.frame = caller;
        self.registers.flush(&mut self.builder);
        if returns_early {
            self.builder.break_out();
            self.builder.end_loop();
        }
        Ok(())
    }
}

/// A construct that has not ended.
pub(super) struct Open {
    opcode: Opcode,
    /// The cases that a switch has had; the default has no label.
    labels: rustc_hash::FxHashSet<Option<u32>>,
}

/// The labels in a row that will start one case.
#[derive(Default)]
struct PendingCase {
    labels: SmallVec<[u32; 4]>,
    is_default: bool,
}
