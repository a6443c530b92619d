//! Finds the reads of shared memory in which the threads of a group may see different values,
//! though the address is the same: those that a write may precede with no barrier in between.
//!
//! An error rests on the answer, so it errs towards no race. As in FXC, any barrier that stands
//! between the two in the source counts, even one under a condition.

use hlslc_vsir::{Barrier, BlockId, Function, InstId, Op, Program, Terminator, Traits, Value};
use smallvec::SmallVec;

use crate::analysis::{FunctionAnalyses, Nesting};
use crate::optimise::is_shared_memory;

/// How many writes since the last barrier are remembered.
const MOST_REMEMBERED: usize = 64;

/// The racing loads, in order of their ids.
pub(super) fn find_racing_loads(
    program: &Program,
    function: &Function,
    analyses: &FunctionAnalyses,
) -> Vec<InstId> {
    let mut finder = Finder {
        program,
        function,
        analyses,
        writes: Vec::new(),
        racing: Vec::new(),
    };
    // The loops that are open, innermost last.
    let mut loops: Vec<BlockId> = Vec::new();
    for (id, block) in function.blocks.iter() {
        if let Some(&head) = loops.last()
            && function[head].terminator.merge() == Some(id)
        {
            // The next iteration starts with the writes that this one has left.
            loops.pop();
            let left = finder.writes.clone();
            let inside = Nesting::blocks_inside(function, head);
            let insts = inside.flat_map(|inner| &function[inner].insts);
            for &inst in insts.take_while(|&&inst| !synchronises(function[inst].op)) {
                finder.visit_load(inst, &left);
            }
        }
        for &inst in &block.insts {
            finder.visit(inst);
        }
        if let Terminator::Loop { .. } = block.terminator {
            loops.push(id);
        }
    }
    finder.racing.sort_unstable();
    finder.racing
}

fn synchronises(op: Op) -> bool {
    matches!(op, Op::Barrier(kind) if kind.contains(Barrier::THREADS | Barrier::SHARED_MEMORY))
}

struct Finder<'a> {
    program: &'a Program,
    function: &'a Function,
    analyses: &'a FunctionAnalyses,
    /// To shared memory, since the last barrier.
    writes: Vec<InstId>,
    racing: Vec<InstId>,
}

impl Finder<'_> {
    fn visit(&mut self, id: InstId) {
        let function = self.function;
        let op = function[id].op;
        if synchronises(op) {
            self.writes.clear();
        } else if op.has(Traits::WRITES_RESOURCE) {
            if is_shared_memory(self.program, function, function.args(id)[0])
                && self.writes.len() < MOST_REMEMBERED
            {
                self.writes.push(id);
            }
        } else {
            let writes = std::mem::take(&mut self.writes);
            self.visit_load(id, &writes);
            self.writes = writes;
        }
    }

    fn visit_load(&mut self, id: InstId, writes: &[InstId]) {
        if matches!(self.function[id].op, Op::LoadBuffer { .. })
            && writes.iter().any(|&write| self.overlaps(write, id))
        {
            self.racing.push(id);
        }
    }

    /// Whether some thread's `write` is likely to hit the first word that `load` reads.
    fn overlaps(&self, write: InstId, load: InstId) -> bool {
        let function = self.function;
        let nesting = self.analyses.nesting(function);
        let [written, read] = [write, load].map(|id| function.args(id));
        // Both have the handle, then an element and a byte offset, or just the offset.
        let address = |args: &[_]| -> SmallVec<[Value; 2]> {
            args[1..3]
                .iter()
                .copied()
                .filter(|it: &Value| it.is_some())
                .collect()
        };
        if written[0] != read[0] {
            return false;
        }
        // A condition may keep a computed address away from the one that is read.
        let block = nesting.block_of(write).expect("it has been found in one");
        let is_branch =
            |head: BlockId| !matches!(function[head].terminator, Terminator::Loop { .. });
        let is_conditional = nesting.ancestors(block).any(is_branch);
        // A thread that has surely stored to that very address reads its own value.
        let mut around_load = nesting
            .block_of(load)
            .into_iter()
            .flat_map(|it| nesting.ancestors(it));
        let dominates = nesting
            .parent(block)
            .is_none_or(|parent| around_load.any(|it| it == parent));
        if dominates && function[write].op == Op::StoreBuffer && written[1..3] == read[1..3] {
            return false;
        }
        let ranges = self.analyses.ranges(self.program, function);
        let mut parts = address(written).into_iter().zip(address(read));
        parts.all(|(a, b)| a == b || (!is_conditional && ranges.of(a).overlaps(ranges.of(b))))
    }
}
