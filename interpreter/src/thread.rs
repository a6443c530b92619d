//! The state of one invocation.

use rustc_hash::FxHashMap;

use hlslc_vsir::{BlockId, ElementId, FunctionId, InstId, VariableId};

/// What tells the invocations of a run apart.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Identity {
    /// The pixel of the quad, thread of the group, control point, or instance of the phase or geometry shader.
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

#[derive(Default)]
pub(super) struct Thread {
    pub identity: Identity,
    /// Empty once the thread has ended.
    pub frames: Vec<Frame>,
    pub nesting: Vec<Level>,
    /// The rows that were stored to.
    pub rows: FxHashMap<(VariableId, u32), [u32; 4]>,
    pub outputs: FxHashMap<(ElementId, u8), u32>,
    pub is_discarded: bool,
    /// The debugging messages that it has sent.
    pub messages: u32,
    pub steps: u64,
}

impl Thread {
    /// The innermost call.
    pub fn top(&mut self) -> &mut Frame {
        self.frames
            .last_mut()
            .expect("only a running thread executes instructions")
    }

    /// How far the thread has come: less for one that is behind, and equal for two that are in step.
    pub fn progress(&self) -> Option<Vec<(usize, usize)>> {
        let frame = self.frames.last()?;
        let levels = self.nesting.iter().map(|level| {
            (
                level.opener.index(),
                (u32::MAX / 2 + level.iteration) as usize,
            )
        });
        Some(levels.chain([(frame.block.index(), frame.next)]).collect())
    }
}
