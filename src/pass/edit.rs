//! The changes that a pass can make. Each keeps the tables of homes and readers true.

use hlslc_vsir::{self as vsir, Bits, BlockId, Inst, InstFlags, InstId, Op};

use super::function::Reader;
use super::{Block, Constant, Function, Instruction, Type, Value, operations};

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
/// An `operation` is a name, or a name and its mode, as in `fadd` or `texture sample_bias`. It is arithmetic, `dot`,
/// `derivative`, `double`, `discard`, `texture`, `atomic`, `load_texel`, `store_texel` or a query of a resource; the rest
/// can be [copied](Self::copy). `operands` are [`Value`]s, or `Option`s of them where some are absent.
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

    /// Adds an instruction whose results have the types `results`: none, or up to four of one type. Beside another
    /// instruction, it takes that one's source position and is precise if that one is.
    pub fn insert(
        &mut self,
        place: Place,
        operation: &str,
        results: &[Type],
        operands: impl IntoIterator<Item = impl Into<Option<Value>>>,
    ) -> Instruction {
        let first = results.first().copied().unwrap_or(Type::Int);
        assert!(
            results.len() <= 4 && results.iter().all(|&ty| ty == first),
            "no instruction gives {results:?}"
        );
        let ty = match first {
            Type::Bool => vsir::Type::Bool,
            Type::Int => vsir::Type::Int,
            Type::Float => vsir::Type::Float,
            Type::Handle => vsir::Type::Handle,
            Type::Double => vsir::Type::Double,
            Type::Half => vsir::Type::Half,
            Type::Int16 => vsir::Type::Int16,
            Type::Int64 => vsir::Type::Int64,
        };
        let code = self.code();
        let (span, flags) = match place {
            Place::Before(other) | Place::After(other) => (code[other.0].span, code[other.0].flags),
            Place::StartOf(block) | Place::EndOf(block) => (code[block.0].span, InstFlags::empty()),
        };
        let mut inst = Inst::new(named(operation), ty, results.len(), span);
        inst.flags = flags & InstFlags::PRECISE;
        self.add(place, inst, &lanes(operands))
    }

    /// [`insert`](Self::insert) for an operation with one result, which it gives.
    pub fn compute(
        &mut self,
        place: Place,
        operation: &str,
        ty: Type,
        operands: impl IntoIterator<Item = impl Into<Option<Value>>>,
    ) -> Value {
        Value(self.insert(place, operation, &[ty], operands).0.lane(0))
    }

    /// Adds a copy of an instruction. To move one, copy it, replace the uses of its results, and remove it.
    pub fn copy(&mut self, instruction: Instruction, place: Place) -> Instruction {
        self.home(instruction);
        let args = self.code().args(instruction.0).to_vec();
        self.add(place, self.code()[instruction.0], &args)
    }

    /// Changes an instruction's operation and operands. Its results and their users stay.
    pub fn rewrite(
        &mut self,
        instruction: Instruction,
        operation: &str,
        operands: impl IntoIterator<Item = impl Into<Option<Value>>>,
    ) {
        self.restate(instruction, named(operation), &lanes(operands));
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

    /// Makes all that reads `old` read `new`, except the instruction that makes `new`.
    pub fn replace_uses(&mut self, old: Value, new: Value) {
        if old == new {
            return;
        }
        let maker = Reader::Instruction(new.0.inst());
        let readers = self.readers.remove(&old.0).unwrap_or_default();
        let (kept, moved): (Vec<_>, Vec<_>) =
            readers.into_iter().partition(|&reader| reader == maker);
        for &reader in &moved {
            let args = match reader {
                Reader::Instruction(inst) => self.code_mut().args_mut(inst),
                Reader::End(block) => self.code_mut()[block].terminator.args_mut(),
            };
            args.iter_mut()
                .filter(|arg| **arg == old.0)
                .for_each(|arg| *arg = new.0);
            self.changed = true;
        }
        self.readers.insert(old.0, kept);
        self.readers.entry(new.0).or_default().extend(moved);
    }

    /// Takes an instruction out of its block. Nothing may read its results once the pass ends.
    pub fn remove(&mut self, instruction: Instruction) {
        let (block, position) = self.position(instruction);
        self.forget_reads(instruction.0);
        self.code_mut()[block].insts.remove(position);
        self.homes.remove(&instruction.0);
        self.changed = true;
    }

    /// Says whether the pass changed anything.
    pub(super) fn finish(mut self) -> bool {
        if self.changed {
            let code = self.code_mut();
            code.is_simplified = false;
            // An index that has become a constant makes a leaf of its instruction.
            for block in (0..code.blocks.len()).map(BlockId::new) {
                code[block].insts = code[block]
                    .insts
                    .iter()
                    .copied()
                    .filter(|&inst| !code.is_leaf(inst))
                    .collect();
            }
        }
        self.changed
    }

    fn home(&self, instruction: Instruction) -> BlockId {
        let home = self
            .homes
            .get(&instruction.0)
            .filter(|_| self.code()[instruction.0].op != Op::Param);
        *home.unwrap_or_else(|| {
            panic!(
                "this `{}` is not among a block's instructions",
                self.operation(instruction)
            )
        })
    }

    fn position(&self, instruction: Instruction) -> (BlockId, usize) {
        let block = self.home(instruction);
        let position = self.code()[block]
            .insts
            .iter()
            .position(|&inst| inst == instruction.0);
        (block, position.expect("an instruction stands in its home"))
    }

    fn add(&mut self, place: Place, inst: Inst, args: &[vsir::Value]) -> Instruction {
        let (block, mut position) = match place {
            Place::Before(other) | Place::After(other) => self.position(other),
            Place::StartOf(block) => (block.0, 0),
            Place::EndOf(block) => (block.0, self.code()[block.0].insts.len()),
        };
        let code = self.code_mut();
        if let Place::After(_) = place {
            // Nothing may part an access from its status.
            let statuses = code[block].insts[position + 1..]
                .iter()
                .take_while(|&&it| code[it].op == Op::Residency);
            position += 1 + statuses.count();
        }
        let id = code.add(inst, args);
        code[block].insts.insert(position, id);
        self.homes.insert(id, block);
        self.note_reads(id);
        self.changed = true;
        Instruction(id)
    }

    fn restate(&mut self, instruction: Instruction, op: Op, args: &[vsir::Value]) {
        self.home(instruction);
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
                .entry(value.0)
                .or_default()
                .push(Reader::Instruction(inst));
        }
    }

    fn forget_reads(&mut self, inst: InstId) {
        for value in self.operands(Instruction(inst)).into_iter().flatten() {
            self.readers
                .entry(value.0)
                .or_default()
                .retain(|&reader| reader != Reader::Instruction(inst));
        }
    }
}

fn named(operation: &str) -> Op {
    operations::named(operation)
        .unwrap_or_else(|| panic!("`{operation}` is no operation that a pass can make"))
}

fn lanes(operands: impl IntoIterator<Item = impl Into<Option<Value>>>) -> Vec<vsir::Value> {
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
