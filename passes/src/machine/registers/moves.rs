//! Orders moves that are meant to happen at once, so that none overwrites what a later one reads.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hlslc_vsir::{Allocation, Function, Value};
use smallvec::SmallVec;

/// How many of the latest moves are searched for one that a further lane can join.
pub(crate) const MOST_SEARCHED: usize = 128;

/// What waits for the result of one lane of a move.
#[derive(Clone, Copy)]
pub(crate) enum Reader {
    Nobody,
    /// The users of this value.
    Users(Value),
    /// The argument at this position of the block's jump.
    Jump(usize),
}

/// What to do next, with the move at this position.
#[derive(Clone, Copy)]
pub(crate) enum Turn {
    Write(usize),
    /// Breaks a cycle: the move goes to a spare register, and is copied from there when its turn comes.
    SetAside(usize),
}

/// The turns of `count` moves. `writes` and `reads` give the homes and operands, each with the position of its move, in
/// the order of the moves. A move may read what it writes itself.
pub(crate) fn turns(
    function: &Function,
    count: usize,
    writes: impl Iterator<Item = (usize, Allocation)>,
    reads: impl Iterator<Item = (usize, Value)>,
) -> SmallVec<[Turn; 4]> {
    // Each pair is a move, and one that has to wait for it.
    let mut waits = SmallVec::<[(usize, usize); 8]>::new();
    if count > 1 {
        let mut writers = SmallVec::<[(u32, usize); 16]>::new();
        writes.for_each(|(writer, home)| writers.extend(number(home).map(|lane| (lane, writer))));
        writers.sort_unstable();
        reads
            .take_while(|_| !writers.is_empty())
            .for_each(|(reader, value)| {
                for_each_lane_read(function, value, &mut |lane| {
                    let found = writers
                        .binary_search_by_key(&lane, |writer| writer.0)
                        .ok()
                        .map(|at| writers[at].1);
                    waits.extend(
                        found
                            .filter(|&writer| writer != reader)
                            .map(|writer| (reader, writer)),
                    );
                });
            });
    }
    if waits.is_empty() {
        (0..count).map(Turn::Write).collect()
    } else {
        untangle(count, &waits)
    }
}

fn untangle(count: usize, waits: &[(usize, usize)]) -> SmallVec<[Turn; 4]> {
    let (mut awaited, mut waiting) = (vec![0u32; count], vec![&[][..]; count]);
    waits.iter().for_each(|&(_, writer)| awaited[writer] += 1);
    waits
        .chunk_by(|a, b| a.0 == b.0)
        .for_each(|run| waiting[run[0].0] = run);
    let mut ready: BinaryHeap<_> = (0..count)
        .filter(|&at| awaited[at] == 0)
        .map(Reverse)
        .collect();
    let (mut turns, mut unseen) = (SmallVec::new(), 0..count);
    loop {
        let aside = || {
            unseen
                .find(|&at| !waiting[at].is_empty())
                .map(Turn::SetAside)
        };
        let Some(turn) = ready
            .pop()
            .map(|Reverse(at)| Turn::Write(at))
            .or_else(aside)
        else {
            return turns;
        };
        let (Turn::Write(at) | Turn::SetAside(at)) = turn;
        turns.push(turn);
        for &(_, writer) in std::mem::take(&mut waiting[at]) {
            awaited[writer] -= 1;
            if awaited[writer] == 0 {
                ready.push(Reverse(writer));
            }
        }
    }
}

/// Counts the lanes of all temporary registers.
fn number(home: Allocation) -> Option<u32> {
    if let Allocation::Temp {
        register,
        component,
    } = home
    {
        Some(4 * register + u32::from(component))
    } else {
        None
    }
}

/// Visits the lanes that an operand reads, as itself or as indices.
fn for_each_lane_read(function: &Function, value: Value, visit: &mut impl FnMut(u32)) {
    if let Some(lane) = number(function.allocation(value)) {
        visit(lane);
    }
    if value.is_some() && function.op(value).is_machine_operand() {
        function
            .args(value.inst())
            .iter()
            .for_each(|&index| for_each_lane_read(function, index, visit));
    }
}
