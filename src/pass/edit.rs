//! The changes that a pass can make to instructions. Each keeps the function's tables true.

use hlslc_vsir::{self as vsir, Bits, Inst, InstFlags, InstId, Op};

use super::function::Reader;
use super::opcode::makeable;
use super::{Block, Constant, Function, Instruction, Type, Value};

/// Where a new instruction goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Place {
    Before(Instruction),
    After(Instruction),
    StartOf(Block),
    /// After the block's last instruction, and before its end.
    EndOf(Block),
}

/// # Edits
///
/// An `operation` is an [`Opcode`](super::Opcode) or its name, as in `fadd` or `texture sample_bias`.
/// Those that name a variable, a barrier or a stream can only be [copied](Self::copy), and inputs,
/// outputs, uniforms and resources have [methods of their own](Self::add_resource). `operands` are
/// [`Value`]s, or `Option`s of them where some are absent.
///
/// An edit panics on an unknown operation, or on an instruction that stands in no block. Other mistakes are left to the
/// verifier.
impl Function<'_> {
    /// A constant, which is visible everywhere.
    pub fn literal(&mut self, constant: Constant) -> Value {
        let (ty, bits) = match constant {
            Constant::Bool(true) => (vsir::Type::Bool, Bits::TRUE),
            Constant::Bool(false) => (vsir::Type::Bool, Bits::ZERO),
            Constant::Int(value) => (vsir::Type::Int, value.into()),
            Constant::Float(value) => (vsir::Type::Float, value.to_bits().into()),
            Constant::Double(value) => (vsir::Type::Double, Bits::new(value.to_bits())),
        };
        Value(self.code_mut().add_constant(ty, bits))
    }

    /// A value that nothing may depend on, for a path that does not read it.
    pub fn undefined(&mut self, ty: Type) -> Value {
        let mut inst = Inst::new(Op::Undef, ty.internal(), 1, Default::default());
        inst.flags = InstFlags::UNREAD;
        Value(self.code_mut().add(inst, &[]).lane(0))
    }

    /// Adds an instruction whose results have the types `results`: none, or up to four of one type. Beside another
    /// instruction, it takes that one's source position and is precise if that one is.
    pub fn insert(
        &mut self,
        place: Place,
        operation: impl AsRef<str>,
        results: &[Type],
        operands: impl IntoIterator<Item = impl Into<Option<Value>>>,
    ) -> Instruction {
        let first = results.first().copied().unwrap_or(Type::Int);
        assert!(
            results.len() <= 4 && results.iter().all(|&ty| ty == first),
            "no instruction gives {results:?}"
        );
        let op = makeable(operation.as_ref());
        let inst = self.new_inst(place, op, first.internal(), results.len());
        self.add(place, inst, &lanes(operands))
    }

    /// [`insert`](Self::insert) for an operation with one result, which it gives.
    pub fn compute(
        &mut self,
        place: Place,
        operation: impl AsRef<str>,
        ty: Type,
        operands: impl IntoIterator<Item = impl Into<Option<Value>>>,
    ) -> Value {
        Value(self.insert(place, operation, &[ty], operands).0.lane(0))
    }

    /// Adds a copy of an instruction. To move one, copy it, replace the uses of its results, and remove it.
    pub fn copy(&mut self, instruction: Instruction, place: Place) -> Instruction {
        self.placed_in(instruction);
        let args = self.code().args(instruction.0).to_vec();
        self.add(place, self.code()[instruction.0], &args)
    }

    /// Changes an instruction's operation and operands. Its results and their users stay.
    pub fn rewrite(
        &mut self,
        instruction: Instruction,
        operation: impl AsRef<str>,
        operands: impl IntoIterator<Item = impl Into<Option<Value>>>,
    ) {
        self.restate(instruction, makeable(operation.as_ref()), &lanes(operands));
    }

    /// Changes the operand at `position` in [`operands`](Self::operands).
    pub fn set_operand(
        &mut self,
        instruction: Instruction,
        position: usize,
        operand: impl Into<Option<Value>>,
    ) {
        let mut operands = self.operands(instruction);
        operands[position] = operand.into();
        self.restate(instruction, self.code()[instruction.0].op, &lanes(operands));
    }

    /// Keeps later passes from changing how an instruction rounds, or assuming that it meets no NaN.
    pub fn make_precise(&mut self, instruction: Instruction) {
        self.changed |= !self.is_precise(instruction);
        self.code_mut()[instruction.0].flags |= InstFlags::PRECISE;
    }

    /// Clamps an instruction's results between 0 and 1. Only from the legal stage on.
    pub fn saturate(&mut self, instruction: Instruction) {
        self.changed |= !self.is_saturated(instruction);
        self.code_mut()[instruction.0].flags |= InstFlags::SATURATE;
    }

    /// Makes all that reads `old` read `new`, except the instruction that makes `new`.
    pub fn replace_uses(&mut self, old: Value, new: Value) {
        if old == new {
            return;
        }
        let maker = Reader::Instruction(new.0.inst());
        let readers = self.readers.remove(&old.0).unwrap_or_default();
        let (kept, moved): (Vec<_>, Vec<_>) = readers.into_iter().partition(|&it| it == maker);
        for &reader in &moved {
            let args = match reader {
                Reader::Instruction(inst) => self.code_mut().args_mut(inst),
                Reader::Terminator(block) => {
                    let id = self.id_of(block);
                    self.code_mut()[id].terminator.args_mut()
                }
            };
            for arg in args
                .iter_mut()
                .filter(|arg| arg.is_some() && arg.plain() == old.0)
            {
                *arg = new.0.modified_like(*arg);
            }
            self.changed = true;
        }
        self.readers.insert(old.0, kept);
        self.readers.entry(new.0.plain()).or_default().extend(moved);
    }

    /// Takes an instruction out of its block. Nothing may read its results once the pass ends.
    pub fn remove(&mut self, instruction: Instruction) {
        let (block, position) = self.position(Place::Before(instruction));
        let id = self.id_of(block);
        self.forget_reads(instruction.0);
        self.code_mut()[id].insts.remove(position);
        self.blocks_of_instructions.remove(&instruction.0);
        self.changed = true;
    }

    fn placed_in(&self, instruction: Instruction) -> Block {
        let is_parameter = self.code()[instruction.0].op == Op::Param;
        let block = self.block_of(instruction).filter(|_| !is_parameter);
        let operation = self.operation(instruction);
        block.unwrap_or_else(|| panic!("this `{operation}` is not among a block's instructions"))
    }

    /// The block of `place`, and the number of its instructions that come before.
    pub(super) fn position(&self, place: Place) -> (Block, usize) {
        let beside = match place {
            Place::StartOf(block) => return (block, 0),
            Place::EndOf(block) => return (block, self.content(block).insts.len()),
            Place::Before(beside) | Place::After(beside) => beside,
        };
        let block = self.placed_in(beside);
        let insts = &self.content(block).insts;
        let position = insts.iter().position(|&inst| inst == beside.0);
        let mut position = position.expect("an instruction stands in its block");
        if let Place::After(_) = place {
            // Nothing may part an access from its status.
            let is_status = |inst: &&InstId| self.code()[**inst].op == Op::Residency;
            position += 1 + insts[position + 1..].iter().take_while(is_status).count();
        }
        (block, position)
    }

    /// An instruction with the source position of `place`, and precise if its neighbour is.
    pub(super) fn new_inst(&self, place: Place, op: Op, ty: vsir::Type, lanes: usize) -> Inst {
        let (span, flags) = match place {
            Place::Before(other) | Place::After(other) => {
                (self.code()[other.0].span, self.code()[other.0].flags)
            }
            Place::StartOf(block) | Place::EndOf(block) => {
                (self.content(block).span, InstFlags::empty())
            }
        };
        let mut inst = Inst::new(op, ty, lanes, span);
        inst.flags = flags & InstFlags::PRECISE;
        inst
    }

    pub(super) fn add(&mut self, place: Place, inst: Inst, args: &[vsir::Value]) -> Instruction {
        let (block, position) = self.position(place);
        let block_id = self.id_of(block);
        let code = self.code_mut();
        let id = code.add(inst, args);
        code[block_id].insts.insert(position, id);
        self.blocks_of_instructions.insert(id, block);
        self.note_reads(id);
        self.changed = true;
        Instruction(id)
    }

    fn restate(&mut self, instruction: Instruction, op: Op, args: &[vsir::Value]) {
        self.placed_in(instruction);
        if (
            self.code()[instruction.0].op,
            self.code().args(instruction.0),
        ) != (op, args)
        {
            self.forget_reads(instruction.0);
            self.code_mut().rewrite(instruction.0, op, args);
            self.note_reads(instruction.0);
            self.changed = true;
        }
    }

    fn note_reads(&mut self, inst: InstId) {
        for value in self.operands(Instruction(inst)).into_iter().flatten() {
            self.readers
                .entry(value.0.plain())
                .or_default()
                .push(Reader::Instruction(inst));
        }
    }

    fn forget_reads(&mut self, inst: InstId) {
        for value in self.operands(Instruction(inst)).into_iter().flatten() {
            self.readers
                .entry(value.0.plain())
                .or_default()
                .retain(|&reader| reader != Reader::Instruction(inst));
        }
    }
}

pub(super) fn lanes(
    operands: impl IntoIterator<Item = impl Into<Option<Value>>>,
) -> Vec<vsir::Value> {
    let lanes: Vec<_> = operands
        .into_iter()
        .map(|it| it.into().map_or(vsir::Value::NONE, |value| value.0))
        .collect();
    assert!(
        lanes.len() <= vsir::TextureOperands::LEN,
        "no operation has {} operands",
        lanes.len()
    );
    lanes
}
