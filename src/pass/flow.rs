//! What a pass can ask about control flow, and of the manager's analyses.

use std::ops::RangeInclusive;

use hlslc_passes::analysis::{Among, Interval, Nesting};

use super::{Block, Function, Instruction, Value};

/// # Control flow
///
/// An end that is an `if`, `loop`, `switch` or `call` opens a construct, after which control goes on
/// in its [`merge`](Self::merge) block. A value made inside a construct is visible only there; it
/// leaves as an operand of a jump, into a parameter.
impl Function<'_> {
    /// The values that jumps hand to the block. Those of the entry block are the function's parameters.
    pub fn parameters(&self, block: Block) -> Vec<Value> {
        let params = self.content(block).params.iter();
        params.map(|param| Value(param.lane(0))).collect()
    }

    /// The block's instructions, in order.
    pub fn instructions_in(&self, block: Block) -> Vec<Instruction> {
        self.content(block)
            .insts
            .iter()
            .copied()
            .map(Instruction)
            .collect()
    }

    /// How it ends: `if`, `loop`, `switch`, `call`, `jump`, `break`, `continue`, `return` or `unreachable`.
    pub fn end(&self, block: Block) -> &str {
        self.content(block).terminator.name()
    }

    /// The end's condition, selector or arguments.
    pub fn end_operands(&self, block: Block) -> Vec<Value> {
        self.content(block)
            .terminator
            .args()
            .iter()
            .copied()
            .map(Value)
            .collect()
    }

    /// The block after the construct that `block` opens.
    pub fn merge(&self, block: Block) -> Option<Block> {
        let merge = self.content(block).terminator.merge()?;
        Some(self.block_at(merge))
    }

    /// The blocks inside the construct that `block` opens, at any depth and in source order.
    pub fn blocks_in(&self, block: Block) -> Vec<Block> {
        self.blocks_in_order[Nesting::inside(self.code(), self.id_of(block))].to_vec()
    }

    /// The block that opens the innermost construct around `block`.
    pub fn enclosing(&self, block: Block) -> Option<Block> {
        let head = self
            .analyses()
            .nesting(self.code())
            .parent(self.id_of(block))?;
        Some(self.block_at(head))
    }

    /// The blocks that may run next: the true arm and then the false one, a switch's cases in order,
    /// or the one target.
    pub fn successors(&self, block: Block) -> Vec<Block> {
        let successors = self.content(block).terminator.successors().into_iter();
        successors.map(|id| self.block_at(id)).collect()
    }

    /// The blocks that may run just before, in source order.
    pub fn predecessors(&self, block: Block) -> Vec<Block> {
        let cfg = self.analyses().cfg(self.code());
        let mut ids: Vec<_> = cfg.predecessors(self.id_of(block)).collect();
        ids.sort_unstable();
        ids.into_iter().map(|id| self.block_at(id)).collect()
    }
}

/// # Analyses
///
/// These come from the pass manager, which computes each when it is first asked for and keeps it,
/// from pass to pass, until an edit changes what it describes. So ask first and edit afterwards,
/// where a function is large.
impl Function<'_> {
    /// The nearest other block that every path to `block` goes through; `None` for the entry and for
    /// unreachable blocks.
    pub fn immediate_dominator(&self, block: Block) -> Option<Block> {
        let dominator = self
            .analyses()
            .dominators(self.code())
            .immediate(self.id_of(block))?;
        Some(self.block_at(dominator))
    }

    /// Whether every path to `block` goes through `dominator`. A block dominates itself.
    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        let dominators = self.analyses().dominators(self.code());
        dominators.dominates(self.id_of(dominator), self.id_of(block))
    }

    /// Whether `value` is sure to be the same in all invocations that run together.
    pub fn is_uniform(&self, value: Value) -> bool {
        let uniformity = self
            .analyses()
            .uniformity(self.program, self.code(), Among::Any);
        !uniformity.varies(value.0)
    }

    /// Bounds for an integer, if it is one of 32 bits. They are numbers that its bits may stand for,
    /// whether they are read as signed or as unsigned.
    pub fn integer_range(&self, value: Value) -> Option<RangeInclusive<i64>> {
        match self
            .analyses()
            .ranges(self.program, self.code())
            .interval(value.0)
        {
            Interval::Int(range) => Some(range.low..=range.high),
            _ => None,
        }
    }

    /// Bounds for a float, if it is one of 32 bits. They assume that no input is NaN.
    pub fn float_range(&self, value: Value) -> Option<RangeInclusive<f32>> {
        let ranges = self
            .analyses()
            .ranges_with_floats(self.program, self.code());
        match ranges.interval(value.0) {
            Interval::Float(range) => Some(range.low..=range.high),
            _ => None,
        }
    }
}
