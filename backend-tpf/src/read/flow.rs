//! The walk over a stretch of code: its control flow, and the subroutines that it calls.

use std::ops::Range;

use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::Precision;
use hlslc_vsir::{FunctionId, Hint, InstFlags, JumpKind, Type, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::classes::This;
use super::emitter::Emitter;
use super::{Reader, Result};
use crate::token::{File, Instruction, Opcode, codes};

const DEEPEST_NESTING: usize = 256;
const DEEPEST_CALL: usize = 32;

/// The phase or subroutine that is being read.
#[derive(Default)]
pub(super) struct Frame {
    /// The calls that lead here; 0 for the phase itself.
    depth: usize,
    /// The longest chain of calls that starts here.
    height: usize,
    /// The constructs that have not ended, outermost first.
    open: Vec<Open>,
    /// Present in a method.
    pub this: Option<This>,
}

struct Open {
    opcode: Opcode,
    /// The cases that a switch has had; the default has no label.
    labels: FxHashSet<Option<u32>>,
}

/// A subroutine that has been read.
#[derive(Clone, Copy)]
pub(super) struct Subroutine {
    function: FunctionId,
    /// Its instructions, once all that it calls is inlined.
    size: usize,
    height: usize,
}

/// The labels in a row that will start one case.
#[derive(Default)]
struct PendingCase {
    labels: SmallVec<[u32; 4]>,
    is_default: bool,
}

impl Reader<'_> {
    /// Reads the code of a phase or a subroutine.
    pub(super) fn body(&mut self, range: Range<usize>) -> Result {
        use Opcode::*;
        self.spend(range.len())?;
        let source = self.source;
        let mut code = source.statements[range]
            .iter()
            .filter(|statement| statement.runs)
            .peekable();
        let mut instruction = Instruction::new(Nop);
        let mut pending = PendingCase::default();
        while let Some(statement) = code.next() {
            statement.encoded.decode(&mut instruction)?;
            self.offset = instruction.offset;
            self.out.span.line = statement.line;
            if matches!(instruction.opcode, Case | Default) {
                self.label_case(&instruction, &mut pending)?;
                continue;
            }
            if pending.is_default {
                self.out.begin_default(&std::mem::take(&mut pending).labels);
            } else if !pending.labels.is_empty() {
                self.out.begin_case(&std::mem::take(&mut pending).labels);
            }
            let mut ends_arm = || {
                let next = code.peek().map(|next| next.encoded.opcode);
                matches!(
                    next,
                    None | Some(Else | EndIf | EndLoop | Case | Default | EndSwitch)
                )
            };
            match instruction.opcode {
                Switch if !ends_arm() => {
                    return Err(self.damage("code stands before the first case"));
                }
                If | Else | EndIf | Loop | EndLoop | Switch | EndSwitch => {
                    self.construct(&instruction)?
                }
                Breakc | Continuec | Retc | Callc => {
                    let condition = self.condition(&instruction)?;
                    self.jump_if(condition, &instruction)?;
                }
                Break | Continue | Ret if !ends_arm() => {
                    // Code that follows a jump needs a block, and only a construct can give it one.
                    let always = self.out.boolean(true);
                    self.jump_if(always, &instruction)?;
                }
                Break | Continue | Ret | Call => self.jump(&instruction)?,
                CustomData => self.message(&instruction)?,
                Fcall => self.call_method(&instruction)?,
                _ => self.plain_instruction(&instruction)?,
            }
        }
        match self.frame.open.last() {
            Some(open) => {
                Err(self.damage(format!("the code ends inside {}", open.opcode.info().name)))
            }
            None => Ok(()),
        }
    }

    /// Reads an instruction that is no control flow. All that it becomes gets its precision and its
    /// `precise` mark.
    #[inline]
    fn plain_instruction(&mut self, instruction: &Instruction) -> Result {
        let is_precise = instruction.has(0xf << codes::PRECISE_SHIFT);
        self.out.flags.set(InstFlags::PRECISE, is_precise);
        if let Some(destination) = instruction.operands.first() {
            self.out.precision = destination.precision;
        }
        self.operation_with_classes(instruction)?;
        self.out.flags = InstFlags::empty();
        self.out.precision = Precision::Full;
        Ok(())
    }

    fn label_case(&mut self, instruction: &Instruction, pending: &mut PendingCase) -> Result {
        self.expect_open(instruction, &[Opcode::Switch])?;
        self.registers.forget();
        if self.out.blocks.runs_on() {
            return Err(self.damage("a case runs on into the next"));
        }
        let label = instruction.operands.first().map(|label| label.values[0]);
        if let Some(switch) = self.frame.open.last_mut()
            && !switch.labels.insert(label)
        {
            return Err(self.damage("a switch has the same case twice"));
        }
        pending.labels.extend(label);
        pending.is_default |= label.is_none();
        Ok(())
    }

    /// The test of a conditional instruction.
    pub(super) fn condition(&mut self, instruction: &Instruction) -> Result<Value> {
        let is_set = self.scalar(&instruction.operands[0], Type::Bool)?;
        Ok(match self.out.function.constant(is_set) {
            _ if instruction.has(codes::TEST_NONZERO) => is_set,
            Some(bits) => self.out.boolean(bits == 0),
            None => self.out.alu(Alu::Not, &[is_set]),
        })
    }

    /// An instruction that opens, divides or closes a construct.
    fn construct(&mut self, instruction: &Instruction) -> Result {
        use Opcode::*;
        let tested = match instruction.opcode {
            If => self.condition(instruction)?,
            Switch => self.scalar(&instruction.operands[0], Type::Int)?,
            _ => Value::NONE,
        };
        self.flush();
        match instruction.opcode {
            If => {
                self.enter(If)?;
                self.out.begin_if(tested, Hint::Keep);
            }
            Loop => {
                self.enter(Loop)?;
                self.out.begin_loop();
            }
            Switch => {
                self.enter(Switch)?;
                self.out.begin_switch(tested);
            }
            Else => {
                self.exit(instruction, &[If])?;
                self.enter(Else)?;
                self.out.begin_else();
            }
            EndIf => {
                self.exit(instruction, &[If, Else])?;
                self.out.end_if();
            }
            EndLoop => {
                self.exit(instruction, &[Loop])?;
                self.out.end_loop();
            }
            _ => {
                self.exit(instruction, &[Switch])?;
                self.out.end_switch();
            }
        }
        Ok(())
    }

    fn enter(&mut self, opcode: Opcode) -> Result {
        if self.frame.open.len() == DEEPEST_NESTING {
            return Err(self.damage(format!(
                "control flow nests more than {DEEPEST_NESTING} deep"
            )));
        }
        self.frame.open.push(Open {
            opcode,
            labels: FxHashSet::default(),
        });
        Ok(())
    }

    fn exit(&mut self, instruction: &Instruction, openers: &[Opcode]) -> Result {
        self.expect_open(instruction, openers)?;
        self.frame.open.pop();
        Ok(())
    }

    fn expect_open(&self, instruction: &Instruction, openers: &[Opcode]) -> Result {
        if self
            .frame
            .open
            .last()
            .is_some_and(|open| openers.contains(&open.opcode))
        {
            return Ok(());
        }
        Err(self.damage(format!(
            "{} has no {} before it",
            instruction.opcode.info().name,
            openers[0].info().name
        )))
    }

    fn jump_if(&mut self, condition: Value, instruction: &Instruction) -> Result {
        self.flush();
        self.out.begin_if(condition, Hint::Keep);
        self.jump(instruction)?;
        self.out.end_if();
        Ok(())
    }

    fn jump(&mut self, instruction: &Instruction) -> Result {
        use Opcode::*;
        // Nothing reads the registers after the phase has ended.
        if matches!(instruction.opcode, Ret | Retc) && self.frame.depth == 0 {
            self.registers.forget();
        }
        self.flush();
        match instruction.opcode {
            Break | Breakc if self.out.jump(JumpKind::Break) => {}
            Continue | Continuec if self.out.jump(JumpKind::Continue) => {}
            Ret | Retc => self.out.leave(),
            Call | Callc => {
                let label = &instruction.operands[instruction.operands.len() - 1];
                self.call(label.file, label.values[0], self.frame.this)?;
            }
            opcode => {
                return Err(self.damage(format!("{} stands outside any loop", opcode.info().name)));
            }
        }
        Ok(())
    }

    /// Calls the subroutine after a label, which is read once for each object. The registers must
    /// have been flushed.
    pub(super) fn call(&mut self, file: File, number: u32, this: Option<This>) -> Result {
        let known = self.subroutines.get(&(file, number, this)).copied();
        if self.frame.depth + known.map_or(0, |known| known.height) >= DEEPEST_CALL {
            return Err(self.damage(format!("calls nest more than {DEEPEST_CALL} deep")));
        }
        let subroutine = match known {
            Some(known) => {
                self.spend(known.size)?;
                known
            }
            None => self.subroutine(file, number, this)?,
        };
        self.subroutines.insert((file, number, this), subroutine);
        self.frame.height = self.frame.height.max(subroutine.height + 1);
        self.out.call(subroutine.function);
        Ok(())
    }

    fn subroutine(&mut self, file: File, number: u32, this: Option<This>) -> Result<Subroutine> {
        let name = format!("{}{number}", file.name());
        let range = self.source.labels.get(&(file, number)).cloned();
        let range = range.ok_or_else(|| self.damage(format!("there is no label {name}")))?;
        let budget = *self.budget;
        let frame = Frame {
            depth: self.frame.depth + 1,
            this,
            ..Frame::default()
        };
        let caller = std::mem::replace(&mut self.frame, frame);
        let callers_code = std::mem::replace(&mut self.out, Emitter::new(name.into(), range.len()));
        self.body(range)?;
        self.flush();
        let code = std::mem::replace(&mut self.out, callers_code);
        let function = self.interface.program.functions.alloc(code.finish());
        Ok(Subroutine {
            function,
            size: budget - *self.budget,
            height: std::mem::replace(&mut self.frame, caller).height,
        })
    }
}
