//! What a pass can ask about instructions and values.

use hlslc_vsir::{Effect, InstFlags, Op};

use super::function::Reader;
use super::{Block, Constant, Function, Instruction, Opcode, Type, Value};

/// # Instructions and values
impl Function<'_> {
    /// The operation's name, such as `imul`, `texture` or `const`. A block's parameter is a `param`.
    pub fn operation(&self, instruction: Instruction) -> &str {
        self.code()[instruction.0].op.name()
    }

    /// The operation with its mode, as a value to match on.
    pub fn opcode(&self, instruction: Instruction) -> Opcode {
        Opcode::of(self.code()[instruction.0].op)
    }

    /// The word after `texture`, `atomic`, `derivative`, `double` or `interpolate`, such as `sample_level`.
    pub fn mode(&self, instruction: Instruction) -> Option<&str> {
        match self.code()[instruction.0].op {
            Op::LoadBuffer { .. } | Op::IndexedInterpolate { .. } => None,
            op => op.mode(),
        }
    }

    /// The resource or variable that the instruction names, or the semantic and index of its input or output.
    pub fn symbol(&self, instruction: Instruction) -> Option<String> {
        Some(match self.code()[instruction.0].op {
            Op::Input(id) | Op::Output(id) | Op::Interpolate(id, _) => {
                let element = &self.program.elements[id];
                format!("{}{}", element.semantic, element.index)
            }
            Op::Resource(resource) | Op::Uniform { resource, .. } => {
                self.program.resources[resource].name.to_string()
            }
            Op::Table { variable, .. } | Op::Load { variable, .. } | Op::Store { variable, .. } => {
                self.program.variables[variable].name.to_string()
            }
            _ => return None,
        })
    }

    /// The sixteen-byte row of its [`symbol`](Self::symbol) that a `uniform`, `table`, `load` or `store` counts from.
    pub fn row(&self, instruction: Instruction) -> Option<u32> {
        self.code()[instruction.0].op.row()
    }

    /// One for each lane of each operand, with `None` for those that are absent.
    pub fn operands(&self, instruction: Instruction) -> Vec<Option<Value>> {
        self.code()
            .args(instruction.0)
            .iter()
            .map(|&arg| arg.is_some().then_some(Value(arg)))
            .collect()
    }

    /// The values that the instruction makes.
    pub fn results(&self, instruction: Instruction) -> Vec<Value> {
        (0..self.code()[instruction.0].lanes())
            .map(|lane| Value(instruction.0.lane(lane)))
            .collect()
    }

    /// Whether rounding must stay as it is. The pass `propagate-precise` marks all that feeds a `precise` value.
    pub fn is_precise(&self, instruction: Instruction) -> bool {
        self.code()[instruction.0]
            .flags
            .contains(InstFlags::PRECISE)
    }

    /// Whether its results are clamped between 0 and 1. Only from the legal stage on.
    pub fn is_saturated(&self, instruction: Instruction) -> bool {
        self.code()[instruction.0]
            .flags
            .contains(InstFlags::SATURATE)
    }

    /// Whether it has to run even if nothing reads its results.
    pub fn has_effects(&self, instruction: Instruction) -> bool {
        self.code()[instruction.0].op.effect() == Effect::Writes
    }

    /// Whether its results depend on its operands alone, not on memory or neighbouring pixels, and it changes nothing.
    pub fn is_pure(&self, instruction: Instruction) -> bool {
        let op = self.code()[instruction.0].op;
        op.effect() == Effect::Pure && op != Op::Param
    }

    /// The block that it stands in, if any.
    pub fn block_of(&self, instruction: Instruction) -> Option<Block> {
        let block = self.blocks_of_instructions.get(&instruction.0)?;
        Some(*block)
    }

    /// The instruction that makes `value`.
    pub fn definition(&self, value: Value) -> Instruction {
        Instruction(value.0.inst())
    }

    /// The type of `value`.
    pub fn type_of(&self, value: Value) -> Type {
        Type::of(self.code().ty(value.0))
    }

    /// What `value` is, if it is a constant. After `simplify`, a constant stands on the right of an operation that
    /// commutes.
    pub fn constant(&self, value: Value) -> Option<Constant> {
        let bits = self.code().constant_bits(value.0)?;
        Some(match self.type_of(value) {
            Type::Bool => Constant::Bool(bits != 0),
            Type::Float => Constant::Float(f32::from_bits(bits as u32)),
            Type::Double => Constant::Double(f64::from_bits(bits)),
            Type::Int | Type::Handle => Constant::Int(bits as u32),
            Type::Half | Type::Int16 | Type::Int64 => return None,
        })
    }

    /// The instructions in blocks that read `value`, once for each operand. The ends of blocks may read it too.
    pub fn users(&self, value: Value) -> Vec<Instruction> {
        let instruction = |reader: &Reader| match *reader {
            Reader::Instruction(inst) => Some(Instruction(inst)),
            Reader::Terminator(_) => None,
        };
        self.readers
            .get(&value.0.plain())
            .into_iter()
            .flatten()
            .filter_map(instruction)
            .collect()
    }

    /// How many operands read `value`, those of ends included.
    pub fn use_count(&self, value: Value) -> usize {
        self.readers.get(&value.0.plain()).map_or(0, Vec::len)
    }
}
