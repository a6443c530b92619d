//! Sequencing of parallel moves.
//!
//! The copies at one point of the code, such as those for the arguments of a jump, must act as if
//! all read before any wrote. A move that reads a component must therefore run before the move that
//! overwrites it. This is a topological sort of that relation. Where it has a cycle, as in a swap,
//! one move does its reading early, into a scratch register.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hlslc_vsir::{Allocation, Function, Value};
use smallvec::SmallVec;

use crate::machine::COMPONENTS;

/// How many of the latest moves are searched for one that a further lane can join.
pub(crate) const MOVES_SEARCHED: usize = 128;

/// The operands that are to read the result of one lane of a move.
#[derive(Clone, Copy)]
pub(crate) enum Reader {
    Nobody,
    /// Those that now read this value.
    Users(Value),
    /// The argument at this position of the block's jump.
    Jump(usize),
}

/// What to do next, with the move at this position.
#[derive(Clone, Copy)]
pub(crate) enum MoveStep {
    Write(usize),
    /// Run the move into a scratch register. Its own [`Self::Write`] comes later, and then copies
    /// from there.
    ToScratch(usize),
}

/// The move `reader` must run before the move `writer`, which overwrites something that it reads.
#[derive(Clone, Copy)]
struct Dependence {
    reader: usize,
    writer: usize,
}

/// Orders `count` parallel moves. `writes` and `reads` give their destinations and operands, each
/// with the position of its move, in the order of the moves. No component is written twice.
pub(crate) fn sequence_moves(
    function: &Function,
    count: usize,
    writes: impl Iterator<Item = (usize, Allocation)>,
    reads: impl Iterator<Item = (usize, Value)>,
) -> SmallVec<[MoveStep; 4]> {
    if count > 1 {
        let dependences = find_dependences(function, writes, reads);
        if !dependences.is_empty() {
            return sort_topologically(count, &dependences);
        }
    }
    (0..count).map(MoveStep::Write).collect()
}

/// In the order of the readers.
fn find_dependences(
    function: &Function,
    writes: impl Iterator<Item = (usize, Allocation)>,
    reads: impl Iterator<Item = (usize, Value)>,
) -> SmallVec<[Dependence; 8]> {
    let mut writers = SmallVec::<[(u32, usize); 16]>::new();
    for (writer, destination) in writes {
        if let Some(component) = component_number(destination) {
            writers.push((component, writer));
        }
    }
    let mut dependences = SmallVec::new();
    if writers.is_empty() {
        return dependences;
    }
    writers.sort_unstable();
    for (reader, value) in reads {
        for_each_component_read(function, value, &mut |component| {
            if let Ok(found) = writers.binary_search_by_key(&component, |&(written, _)| written) {
                let (_, writer) = writers[found];
                // One instruction reads all its operands before it writes.
                if writer != reader {
                    dependences.push(Dependence { reader, writer });
                }
            }
        });
    }
    dependences
}

/// Kahn's algorithm. Of the moves that are ready, the earliest goes first.
fn sort_topologically(count: usize, dependences: &[Dependence]) -> SmallVec<[MoveStep; 4]> {
    // By move: how many reads of its destination are still to happen.
    let mut pending_reads = vec![0u32; count];
    // By move: the moves that it holds back, until it has done its reading.
    let mut held_back: Vec<&[Dependence]> = vec![&[]; count];
    for dependence in dependences {
        pending_reads[dependence.writer] += 1;
    }
    for of_reader in dependences.chunk_by(|a, b| a.reader == b.reader) {
        held_back[of_reader[0].reader] = of_reader;
    }

    let unblocked = (0..count).filter(|&position| pending_reads[position] == 0);
    let mut ready: BinaryHeap<_> = unblocked.map(Reverse).collect();
    let mut cycle_candidates = 0..count;
    let mut steps = SmallVec::new();
    loop {
        let position = if let Some(Reverse(position)) = ready.pop() {
            steps.push(MoveStep::Write(position));
            position
        } else if let Some(position) = cycle_candidates.find(|&at| !held_back[at].is_empty()) {
            // Every move that is left waits for another. Reading into a scratch register
            // overwrites nothing, so it is always allowed.
            steps.push(MoveStep::ToScratch(position));
            position
        } else {
            return steps;
        };
        for dependence in std::mem::take(&mut held_back[position]) {
            pending_reads[dependence.writer] -= 1;
            if pending_reads[dependence.writer] == 0 {
                ready.push(Reverse(dependence.writer));
            }
        }
    }
}

/// Numbers the components of all temporary registers. Outputs are never read, and have no number.
fn component_number(allocation: Allocation) -> Option<u32> {
    match allocation {
        Allocation::Temp {
            register,
            component,
        } => Some(COMPONENTS as u32 * register + u32::from(component)),
        _ => None,
    }
}

/// Visits the components that an operand reads: its own, or those of its indices.
fn for_each_component_read(function: &Function, value: Value, visit: &mut impl FnMut(u32)) {
    if let Some(component) = component_number(function.allocation(value)) {
        visit(component);
    }
    if value.is_some() && function.op(value).is_machine_operand() {
        for &index in function.args(value.inst()) {
            for_each_component_read(function, index, visit);
        }
    }
}
