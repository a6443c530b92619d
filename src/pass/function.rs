//! The view that a pass has of a function, and all that it can ask.

use std::cell::OnceCell;
use std::fmt;

use hlslc_common::{Diag, Diagnostics};
use hlslc_passes::analysis::Nesting;
use hlslc_vsir::{self as vsir, BlockId, Cfg, Effect, FunctionId, InstFlags, InstId, Op, Program};
use rustc_hash::FxHashMap;

use crate::Profile;

/// A basic block: parameters, instructions and an end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(pub(super) BlockId);

/// An instruction, with up to four results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Instruction(pub(super) InstId);

/// One result of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(pub(super) vsir::Value);

/// The type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    Bool,
    /// 32 bits, signed or unsigned: the operation decides.
    Int,
    /// 32 bits.
    Float,
    /// A texture, buffer or sampler.
    Handle,
    /// A float of 64 bits. It takes the same operations as [`Self::Float`].
    Double,
    /// A float of 16 bits, which only VSIR text has. HLSL's `half` is a [`Self::Float`].
    Half,
    /// An integer of 16 bits, which only VSIR text has.
    Int16,
    /// An integer of 64 bits, which only VSIR text has.
    Int64,
}

/// A value that is known when compiling.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Constant {
    Bool(bool),
    Int(u32),
    Float(f32),
    Double(f64),
}

/// What reads a value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reader {
    Instruction(InstId),
    End(BlockId),
}

/// One function of a shader, lent to a pass.
///
/// A [`Block`], [`Instruction`] or [`Value`] holds for the call of the pass in which it was found, through any edits.
/// Lists are copies, so a pass may edit while it walks one. A pass cannot add or remove blocks.
pub struct Function<'a> {
    program: &'a mut Program,
    id: FunctionId,
    diagnostics: &'a mut Diagnostics,
    /// The block of each instruction that stands in one.
    pub(super) homes: FxHashMap<InstId, BlockId>,
    /// Once for each operand.
    pub(super) readers: FxHashMap<vsir::Value, Vec<Reader>>,
    flow: OnceCell<Flow>,
    pub(super) changed: bool,
}

struct Flow {
    cfg: Cfg,
    dominators: Vec<Option<BlockId>>,
    nesting: Nesting,
}

impl<'a> Function<'a> {
    pub(super) fn new(
        program: &'a mut Program,
        id: FunctionId,
        diagnostics: &'a mut Diagnostics,
    ) -> Self {
        let (mut homes, mut readers) = (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default());
        let code = &program.functions[id];
        for (block, content) in code.blocks.iter() {
            for &inst in content.params.iter().chain(&content.insts) {
                homes.insert(inst, block);
                code.args(inst).iter().for_each(|&arg| {
                    readers
                        .entry(arg)
                        .or_default()
                        .push(Reader::Instruction(inst))
                });
            }
            content
                .terminator
                .args()
                .iter()
                .for_each(|&arg| readers.entry(arg).or_default().push(Reader::End(block)));
        }
        readers.remove(&vsir::Value::NONE);
        Self {
            program,
            id,
            diagnostics,
            homes,
            readers,
            flow: OnceCell::new(),
            changed: false,
        }
    }

    pub(super) fn code(&self) -> &vsir::Function {
        &self.program.functions[self.id]
    }

    pub(super) fn code_mut(&mut self) -> &mut vsir::Function {
        &mut self.program.functions[self.id]
    }

    fn flow(&self) -> &Flow {
        self.flow.get_or_init(|| {
            let cfg = Cfg::new(self.code());
            Flow {
                dominators: cfg.immediate_dominators(),
                cfg,
                nesting: Nesting::new(self.code()),
            }
        })
    }
}

/// # The function
impl Function<'_> {
    /// Its name in the source.
    pub fn name(&self) -> &str {
        &self.code().name
    }

    /// The profile of its shader.
    pub fn profile(&self) -> Profile {
        self.program.profile
    }

    /// Its blocks in source order, the entry first.
    pub fn blocks(&self) -> Vec<Block> {
        self.code()
            .blocks
            .iter()
            .map(|(block, _)| Block(block))
            .collect()
    }

    /// The instructions of all blocks, in order. Constants, and inputs, uniforms and resources at fixed places, stand in
    /// no block: they are found as the [`definition`](Self::definition) of an operand.
    pub fn instructions(&self) -> Vec<Instruction> {
        self.code().placed().map(Instruction).collect()
    }

    /// Tells the shader's author about the source of `at`.
    pub fn warning(&mut self, at: Instruction, message: impl Into<String>) {
        self.diagnostics
            .warning(self.code()[at.0].span, Diag::FromPass, message);
    }

    /// The same, and the compile fails when the pass has ended.
    pub fn error(&mut self, at: Instruction, message: impl Into<String>) {
        self.diagnostics
            .error(self.code()[at.0].span, Diag::FromPass, message);
    }
}

/// # Instructions and values
impl Function<'_> {
    /// The operation's name, such as `imul`, `texture` or `const`. A block's parameter is a `param`.
    pub fn operation(&self, instruction: Instruction) -> &str {
        self.code()[instruction.0].op.name()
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
        self.homes.get(&instruction.0).copied().map(Block)
    }

    /// The instruction that makes `value`.
    pub fn definition(&self, value: Value) -> Instruction {
        Instruction(value.0.inst())
    }

    /// The type of `value`.
    pub fn type_of(&self, value: Value) -> Type {
        match self.code().ty(value.0) {
            vsir::Type::Bool => Type::Bool,
            vsir::Type::Int => Type::Int,
            vsir::Type::Float => Type::Float,
            vsir::Type::Handle => Type::Handle,
            vsir::Type::Double => Type::Double,
            vsir::Type::Half => Type::Half,
            vsir::Type::Int16 => Type::Int16,
            vsir::Type::Int64 => Type::Int64,
        }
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
            Reader::End(_) => None,
        };
        self.readers
            .get(&value.0)
            .into_iter()
            .flatten()
            .filter_map(instruction)
            .collect()
    }

    /// How many operands read `value`, those of ends included.
    pub fn use_count(&self, value: Value) -> usize {
        self.readers.get(&value.0).map_or(0, Vec::len)
    }
}

/// # Control flow
///
/// An end that is an `if`, `loop`, `switch` or `call` opens a construct, after which control goes on in its
/// [`merge`](Self::merge) block. A value made inside a construct is visible only there; it leaves as an operand of a jump,
/// into a parameter.
impl Function<'_> {
    /// The values that jumps hand to the block. Those of the entry block are the function's parameters.
    pub fn parameters(&self, block: Block) -> Vec<Value> {
        self.code()[block.0]
            .params
            .iter()
            .map(|param| Value(param.lane(0)))
            .collect()
    }

    /// The block's instructions, in order.
    pub fn instructions_in(&self, block: Block) -> Vec<Instruction> {
        self.code()[block.0]
            .insts
            .iter()
            .copied()
            .map(Instruction)
            .collect()
    }

    /// How it ends: `if`, `loop`, `switch`, `call`, `jump`, `break`, `continue`, `return` or `unreachable`.
    pub fn end(&self, block: Block) -> &str {
        self.code()[block.0].terminator.name()
    }

    /// The end's condition, selector or arguments.
    pub fn end_operands(&self, block: Block) -> Vec<Value> {
        self.code()[block.0]
            .terminator
            .args()
            .iter()
            .copied()
            .map(Value)
            .collect()
    }

    /// The block after the construct that `block` opens.
    pub fn merge(&self, block: Block) -> Option<Block> {
        self.code()[block.0].terminator.merge().map(Block)
    }

    /// The block that opens the innermost construct around `block`.
    pub fn enclosing(&self, block: Block) -> Option<Block> {
        self.flow().nesting.parent(block.0).map(Block)
    }

    /// The blocks that may run next: the true arm and then the false one, a switch's cases in order, or the one target.
    pub fn successors(&self, block: Block) -> Vec<Block> {
        self.code()[block.0]
            .terminator
            .successors()
            .into_iter()
            .map(Block)
            .collect()
    }

    /// The blocks that may run just before, in source order.
    pub fn predecessors(&self, block: Block) -> Vec<Block> {
        let mut blocks: Vec<_> = self.flow().cfg.predecessors(block.0).map(Block).collect();
        blocks.sort_unstable();
        blocks
    }

    /// The nearest other block that every path to `block` goes through; `None` for the entry and for unreachable blocks.
    pub fn immediate_dominator(&self, block: Block) -> Option<Block> {
        self.flow().dominators[block.0.index()].map(Block)
    }
}

impl fmt::Debug for Function<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Function").field(&self.name()).finish()
    }
}
