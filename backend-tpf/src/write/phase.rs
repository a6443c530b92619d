//! What each phase of a shader has to itself: its registers, and the inputs and outputs that it
//! touches.

use std::ops::Range;

use hlslc_vsir::{Function, PatchPhase, Program, VariableId};
use smallvec::SmallVec;

use super::classes::Bodies;
use super::usage::Usage;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PhaseKind {
    /// The entry point. In a hull shader that is the control point phase.
    Entry,
    Fork,
    Join,
}

/// A function that the pipeline starts, and what it alone must declare.
pub(super) struct Phase {
    /// Absent for the entry function.
    pub patch: Option<PatchPhase>,
    /// Where its code is among the tokens.
    pub tokens: Range<usize>,
    /// By element: the lanes that it reads.
    pub read: SmallVec<[u8; 32]>,
    /// By element: the lanes that it writes.
    pub written: SmallVec<[u8; 32]>,
    /// The runs of elements that it reads with a computed index. They do not overlap.
    pub indexed: Vec<Range<usize>>,
    /// The number of temporary registers.
    pub temps: u32,
    /// Its indexable temporaries, by number.
    pub arrays: Vec<VariableId>,
    /// By variable.
    pub array_numbers: Vec<Option<u32>>,
    pub bodies: Bodies,
    /// How deep its control flow nests.
    pub nesting: usize,
}

impl Phase {
    pub fn new(
        program: &Program,
        function: &Function,
        patch: Option<PatchPhase>,
        nesting: usize,
    ) -> Self {
        let unused = SmallVec::from_elem(0, program.elements.len());
        Self {
            patch,
            tokens: 0..0,
            read: unused.clone(),
            written: unused,
            indexed: Vec::new(),
            temps: function.temps,
            arrays: Vec::new(),
            array_numbers: vec![None; program.variables.len()],
            bodies: Bodies::new(),
            nesting,
        }
    }

    pub fn kind(&self) -> PhaseKind {
        match self.patch {
            None => PhaseKind::Entry,
            Some(patch) if patch.joins => PhaseKind::Join,
            Some(_) => PhaseKind::Fork,
        }
    }

    /// Records that a computed index reaches `elements`. Runs that overlap become one.
    pub fn add_indexed_run(&mut self, mut elements: Range<usize>) {
        self.indexed.retain(|other| {
            let is_apart = other.end <= elements.start || elements.end <= other.start;
            if !is_apart {
                elements = elements.start.min(other.start)..elements.end.max(other.end);
            }
            is_apart
        });
        self.indexed.insert(
            self.indexed
                .partition_point(|other| other.start < elements.start),
            elements,
        );
    }

    /// A lane that is read of one element of an indexed run counts as read of all.
    pub fn widen_indexed_reads(&mut self, usage: &mut Usage) {
        for run in &self.indexed {
            let lanes = self.read[run.clone()]
                .iter()
                .fold(0, |all, lanes| all | lanes);
            self.read[run.clone()].fill(lanes);
            usage.elements[run.clone()].fill(lanes);
        }
    }
}
