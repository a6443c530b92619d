//! The state of one invocation.

use hlslc_vsir::{BlockId, ElementId, FunctionId, InstId, VariableId};
use rustc_hash::FxHashMap;

/// What tells the invocations of a run apart.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Identity {
    /// The pixel of the quad, thread of the group, control point, or instance of the phase or
    /// geometry shader.
    pub index: u32,
    /// It only feeds its neighbours' derivatives: what it writes is dropped.
    pub is_helper: bool,
}

/// A call in progress.
pub(super) struct Frame {
    pub function: FunctionId,
    pub block: BlockId,
    /// The position in the block of the instruction to run next.
    pub next: usize,
    /// By [`hlslc_vsir::Value::index`], followed by the temporary registers.
    pub values: Vec<u64>,
    /// The residency status that each read last gave.
    pub statuses: FxHashMap<InstId, u32>,
    /// The length of [`Thread::nesting`] when the function was entered.
    pub nesting: usize,
}

/// A loop or call in progress.
#[derive(Clone, Copy)]
pub(super) struct Level {
    /// The block that opened it.
    pub opener: BlockId,
    pub iteration: u32,
    pub merge: BlockId,
}

/// One invocation.
#[derive(Default)]
pub(super) struct Thread {
    pub identity: Identity,
    /// Empty once the thread has ended.
    pub frames: Vec<Frame>,
    /// The open loops and calls, outermost first.
    pub nesting: Vec<Level>,
    /// The rows that were stored to.
    pub rows: FxHashMap<(VariableId, u32), [u32; 4]>,
    /// By element and lane.
    pub outputs: FxHashMap<(ElementId, u8), u32>,
    /// The results of an instruction of `ps_1_x` whose partner has not run yet.
    pub unwritten: Option<(InstId, [u64; 4])>,
    pub is_discarded: bool,
    /// The debugging messages that it has sent.
    pub messages: u32,
    pub records: super::records::Contents,
    /// By handle.
    pub queries: FxHashMap<u64, super::rays::Query>,
    /// How many queries it has made.
    pub new_queries: u64,
    /// The rays and calls that it has sent out, and the steps of its queries.
    pub calls: u32,
    /// An instruction has ended it, wherever it is.
    pub has_ended: bool,
    /// The instructions and terminators that it has run.
    pub steps: u64,
}

impl Thread {
    /// The innermost call.
    pub fn top(&mut self) -> &mut Frame {
        self.frames
            .last_mut()
            .expect("only a running thread executes instructions")
    }

    /// How far the thread has come: less for one that is behind, and equal for two that are in
    /// step. Blocks stand in source order, so it is a block and a position in it for each open
    /// level.
    pub fn progress(&self) -> Option<Vec<(usize, usize)>> {
        let frame = self.frames.last()?;
        // A level stands for its block's terminator, which comes after every instruction there.
        const AFTER_INSTRUCTIONS: usize = u32::MAX as usize / 2;
        let mut positions = Vec::with_capacity(self.nesting.len() + 1);
        for level in &self.nesting {
            let trip = AFTER_INSTRUCTIONS + level.iteration as usize;
            positions.push((level.opener.index(), trip));
        }
        positions.push((frame.block.index(), frame.next));
        Some(positions)
    }
}
