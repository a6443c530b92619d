//! Control flow and subroutines.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Hint, Slot, Type, Value};

use super::Reader;
use crate::Damage;
use crate::instruction::{File, Instruction, Source};
use crate::opcode::{Comparison, Opcode};

const DEEPEST_NESTING: usize = 128;
const DEEPEST_CALL: usize = 16;
/// Calls are inlined, so a short binary could stand for a huge program.
const MOST_INSTRUCTIONS: usize = 1 << 18;

/// Passing over this many instructions counts as translating one.
const SEARCHED_PER_STEP: usize = 64;

/// A construct that has begun and not ended.
enum Open {
    Then,
    Else,
    /// `counter` holds the iterations that are left, and the next slot `aL`. A `rep` has no `aL`,
    /// and so no step.
    Loop {
        counter: Slot,
        step: Option<Value>,
    },
}

#[derive(Default)]
pub(super) struct State {
    open: Vec<Open>,
    calls: usize,
    /// The work so far, in instructions.
    translated: usize,
}

impl Reader<'_> {
    /// Translates from the instruction at `start` to the end of its routine.
    pub(super) fn routine(&mut self, start: usize) -> Result<(), Damage> {
        // The constructs that callers have open are not this routine's to end.
        let outer = self.flow.open.len();
        let mut rest = self.code[start..].iter().peekable();
        while let Some(instruction) = rest.next() {
            self.offset = instruction.position as usize;
            self.flow.translated += 1;
            if self.flow.translated > MOST_INSTRUCTIONS || self.flow.open.len() > DEEPEST_NESTING {
                return Err(self.error(
                    "the code nests too deeply, or is too long once its calls are inlined",
                ));
            }
            if matches!(instruction.opcode, Opcode::Ret | Opcode::Label) {
                break;
            }
            self.out.builder.span.line += u32::from(instruction.opcode.slots(self.version) != 0);
            if !instruction.opcode.has_destination() {
                self.control(instruction, outer)?;
                continue;
            }
            let partner = rest.next_if(|next| next.coissue && next.opcode.has_destination());
            self.slot(instruction, partner)?;
        }
        if self.flow.open.len() > outer {
            Err(self.error("a routine ends inside an `if` or a loop"))
        } else {
            Ok(())
        }
    }

    /// Translates an instruction, or a pair. Both halves of a pair read before either writes.
    fn slot(&mut self, first: &Instruction, second: Option<&Instruction>) -> Result<(), Damage> {
        let first_lanes = self.operation(first)?;
        let second_lanes = match second {
            Some(second) => self.operation(second)?,
            None => None,
        };
        if let Some(lanes) = first_lanes {
            self.write(first, lanes)?;
        }
        if let (Some(second), Some(lanes)) = (second, second_lanes) {
            self.write(second, lanes)?;
        }
        Ok(())
    }

    /// The value of `aL`.
    pub(super) fn loop_counter(&mut self) -> Result<Value, Damage> {
        let slot = self.flow.open.iter().rev().find_map(|open| match open {
            Open::Loop {
                counter,
                step: Some(_),
            } => Some(counter.offset(1)),
            _ => None,
        });
        slot.map(|slot| self.out.builder.get(slot))
            .ok_or_else(|| self.error("aL is used outside a loop"))
    }

    fn control(&mut self, instruction: &Instruction, outer: usize) -> Result<(), Damage> {
        use Opcode::*;
        let in_loop = self.flow.open[outer..]
            .iter()
            .any(|open| matches!(open, Open::Loop { .. }));
        match (instruction.opcode, self.flow.open[outer..].last()) {
            (Nop | Phase, _) => {}
            (If | IfCompare, _) => {
                let condition = self.test(instruction)?;
                self.out.builder.begin_if(condition, Hint::Keep);
                self.flow.open.push(Open::Then);
            }
            (Else, Some(Open::Then)) => {
                self.flow.open.pop();
                self.flow.open.push(Open::Else);
                self.out.builder.begin_else();
            }
            (EndIf, Some(Open::Then | Open::Else)) => {
                self.flow.open.pop();
                self.out.builder.end_if();
            }
            (Rep | Loop, _) => self.begin_loop(instruction)?,
            (EndRep | EndLoop, Some(&Open::Loop { counter, step })) => {
                self.flow.open.pop();
                let minus_one = self.out.builder.int(u32::MAX);
                for (offset, change) in [minus_one].into_iter().chain(step).enumerate() {
                    let old = self.out.builder.get(counter.offset(offset));
                    let new = self.alu(Alu::IAdd, &[old, change]);
                    self.out.builder.set(counter.offset(offset), new);
                }
                self.out.builder.end_loop();
            }
            (Break, _) if in_loop => self.out.builder.break_out(),
            (BreakCompare | BreakP, _) if in_loop => {
                let condition = self.test(instruction)?;
                self.break_if(condition);
            }
            (Call, _) => self.call(instruction.sources[0])?,
            (CallNz, _) => {
                let condition = self.condition(instruction.sources[1])?[0];
                self.out.builder.begin_if(condition, Hint::Keep);
                self.call(instruction.sources[0])?;
                self.out.builder.end_if();
            }
            _ => {
                return Err(self.error("the instruction does not match the control flow around it"));
            }
        }
        Ok(())
    }

    fn test(&mut self, instruction: &Instruction) -> Result<Value, Damage> {
        let [a, b] = instruction.sources[..] else {
            return Ok(self.condition(instruction.sources[0])?[0]);
        };
        let a = self.source(a)?[0];
        let b = self.source(b)?[0];
        Ok(self.compare(instruction.control, a, b))
    }

    /// The comparison that an instruction's control bits name; decoding has checked them.
    pub(super) fn compare(&mut self, control: u8, a: Value, b: Value) -> Value {
        match Comparison::from_repr(control) {
            Some(Comparison::Gt) => self.alu(Alu::FLt, &[b, a]),
            Some(Comparison::Eq) => self.alu(Alu::FEq, &[a, b]),
            Some(Comparison::Ge) => self.alu(Alu::FGe, &[a, b]),
            Some(Comparison::Lt) => self.alu(Alu::FLt, &[a, b]),
            Some(Comparison::Le) => self.alu(Alu::FGe, &[b, a]),
            Some(Comparison::Ne) | None => self.alu(Alu::FNe, &[a, b]),
        }
    }

    fn break_if(&mut self, condition: Value) {
        self.out.builder.begin_if(condition, Hint::None);
        self.out.builder.break_out();
        self.out.builder.end_if();
    }

    fn begin_loop(&mut self, instruction: &Instruction) -> Result<(), Damage> {
        let (register, has_al) = match instruction.opcode {
            Opcode::Loop => (instruction.sources[1].register, true),
            _ => (instruction.sources[0].register, false),
        };
        let [count, start, step, _] = match (register.file, self.definitions.get(&register)) {
            (File::Integer, Some(words)) => words.map(|word| self.out.builder.int(word)),
            (File::Integer, None) => self
                .interface
                .integer(&mut self.out, register.number)
                .ok_or_else(|| self.bad_register())?,
            _ => return Err(self.bad_register()),
        };
        let builder = &mut self.out.builder;
        let counter = builder.new_slot(Type::Int);
        let index = builder.new_slot(Type::Int);
        let zero = builder.int(0);
        builder.set(counter, count);
        builder.set(index, start);
        builder.begin_loop(Hint::Keep);
        let left = builder.get(counter);
        let done = builder.alu(Alu::IGe, &[zero, left]);
        self.break_if(done);
        self.flow.open.push(Open::Loop {
            counter,
            step: has_al.then_some(step),
        });
        Ok(())
    }

    fn call(&mut self, label: Source) -> Result<(), Damage> {
        let marks = |it: &Instruction| {
            it.opcode == Opcode::Label && it.sources[0].register == label.register
        };
        let position = self
            .code
            .iter()
            .position(marks)
            .ok_or_else(|| self.error("the label does not exist"))?;
        if self.flow.calls == DEEPEST_CALL {
            return Err(self.error("calls nest too deeply"));
        }
        // The search for the label is work too.
        self.flow.translated += position / SEARCHED_PER_STEP;
        self.flow.calls += 1;
        self.routine(position + 1)?;
        self.flow.calls -= 1;
        Ok(())
    }
}
