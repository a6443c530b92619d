//! The view that a pass has of a function: its state, and what concerns the function as a whole.
//!
//! The compiler keeps blocks in source order, so an edit of control flow renumbers them. A [`Block`]
//! is therefore a position in a table here, and stays the same through such edits.

use std::fmt;

use hlslc_common::{Diag, Diagnostics};
use hlslc_passes::analysis::{Analyses, FunctionAnalyses, Preserved};
use hlslc_passes::{Arguments, Context, Log};
use hlslc_vsir::{self as vsir, BlockId, FunctionId, InstId, Program};
use rustc_hash::FxHashMap;

use super::{Block, Instruction};
use crate::Profile;

/// What reads a value.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Reader {
    Instruction(InstId),
    Terminator(Block),
}

/// One function of a shader, lent to a pass.
///
/// A [`Block`], [`Instruction`] or [`Value`](super::Value) holds for the call of the pass in which it
/// was found, through any edits that do not remove it. Lists are copies, so a pass may edit while it
/// walks one.
pub struct Function<'a> {
    pub(super) program: &'a mut Program,
    id: FunctionId,
    diagnostics: &'a mut Diagnostics,
    analyses: &'a mut Analyses,
    arguments: &'a Arguments,
    log: Log<'a>,
    /// By [`Block`]; `None` once it is removed.
    pub(super) block_ids: Vec<Option<BlockId>>,
    /// By [`BlockId`].
    pub(super) blocks_in_order: Vec<Block>,
    /// For each instruction and parameter that stands in a block.
    pub(super) blocks_of_instructions: FxHashMap<InstId, Block>,
    /// By the value without its modifiers, and once for each operand.
    pub(super) readers: FxHashMap<vsir::Value, Vec<Reader>>,
    pub(super) changed: bool,
}

impl<'a> Function<'a> {
    pub(super) fn new(
        program: &'a mut Program,
        id: FunctionId,
        context: &'a mut Context<'_>,
    ) -> Self {
        let blocks = program.functions[id].block_ids();
        let mut function = Self {
            blocks_in_order: (0..program.functions[id].blocks.len()).map(Block).collect(),
            block_ids: blocks.map(Some).collect(),
            program,
            id,
            diagnostics: context.diagnostics,
            analyses: context.analyses,
            arguments: context.arguments,
            log: context.log,
            blocks_of_instructions: FxHashMap::default(),
            readers: FxHashMap::default(),
            changed: false,
        };
        function.index();
        function
    }

    /// Fills the tables of instructions and readers from the code.
    pub(super) fn index(&mut self) {
        self.blocks_of_instructions.clear();
        self.readers.clear();
        let code = &self.program.functions[self.id];
        for ((_, content), &block) in code.blocks.iter().zip(&self.blocks_in_order) {
            let mut note = |args: &[vsir::Value], reader| {
                for arg in args.iter().filter(|arg| arg.is_some()) {
                    self.readers.entry(arg.plain()).or_default().push(reader);
                }
            };
            for &inst in content.params.iter().chain(&content.insts) {
                self.blocks_of_instructions.insert(inst, block);
                note(code.args(inst), Reader::Instruction(inst));
            }
            note(content.terminator.args(), Reader::Terminator(block));
        }
    }

    pub(super) fn code(&self) -> &vsir::Function {
        &self.program.functions[self.id]
    }

    /// For an edit that leaves the blocks and their edges as they are.
    pub(super) fn code_mut(&mut self) -> &mut vsir::Function {
        self.analyses.invalidate(self.id, Preserved::CFG);
        &mut self.program.functions[self.id]
    }

    /// For any other edit.
    pub(super) fn flow_mut(&mut self) -> &mut vsir::Function {
        self.changed = true;
        self.analyses.invalidate(self.id, Preserved::empty());
        &mut self.program.functions[self.id]
    }

    pub(super) fn analyses(&self) -> &FunctionAnalyses {
        self.analyses.of(self.id)
    }

    pub(super) fn id_of(&self, block: Block) -> BlockId {
        self.block_ids[block.0].expect("this block has been removed")
    }

    pub(super) fn block_at(&self, id: BlockId) -> Block {
        self.blocks_in_order[id.index()]
    }

    pub(super) fn content(&self, block: Block) -> &vsir::Block {
        &self.code()[self.id_of(block)]
    }

    /// Says whether the pass changed anything.
    pub(super) fn finish(mut self) -> bool {
        if self.changed {
            let code = self.code_mut();
            code.is_simplified = false;
            // An index that has become a constant makes a leaf of its instruction.
            for block in code.block_ids() {
                let mut insts = std::mem::take(&mut code[block].insts);
                insts.retain(|&inst| !code.is_leaf(inst));
                code[block].insts = insts;
            }
        }
        self.changed
    }
}

/// # The function
impl<'a> Function<'a> {
    /// Its name in the source.
    pub fn name(&self) -> &str {
        &self.code().name
    }

    /// The profile of its shader.
    pub fn profile(&self) -> Profile {
        self.program.profile
    }

    /// What the pipeline's text gives the pass's [parameters](super::Pass::parameters).
    pub fn arguments(&self) -> &'a Arguments {
        self.arguments
    }

    /// Its blocks in source order, the entry first.
    pub fn blocks(&self) -> Vec<Block> {
        self.blocks_in_order.clone()
    }

    /// The instructions of all blocks, in order. Constants, and inputs, uniforms and resources at
    /// fixed places, stand in no block: they are found as the [`definition`](Self::definition) of an
    /// operand.
    pub fn instructions(&self) -> Vec<Instruction> {
        self.code().placed().map(Instruction).collect()
    }

    /// Tells the shader's author about the source of `at`.
    pub fn warning(&mut self, at: Instruction, message: impl Into<String>) {
        let span = self.code()[at.0].span;
        self.diagnostics.warning(span, Diag::FromPass, message);
    }

    /// The same, and the compile fails when the pass has ended.
    pub fn error(&mut self, at: Instruction, message: impl Into<String>) {
        let span = self.code()[at.0].span;
        self.diagnostics.error(span, Diag::FromPass, message);
    }

    /// Tells the user of `--remarks` about a decision, at the line where the block ends.
    pub fn remark(&self, at: Block, message: impl fmt::Display) {
        self.log.remark(self.content(at).span, message);
    }

    /// Adds to one of the pass's counters, which `--time-passes` and `--stats` show.
    pub fn count(&self, counter: &'static str, amount: usize) {
        self.log.count(counter, amount);
    }
}

impl fmt::Debug for Function<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_tuple("Function").field(&self.name()).finish()
    }
}
