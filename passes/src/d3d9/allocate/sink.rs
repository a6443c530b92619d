//! Moves instructions to the latest block that comes before all their readers, so that their results take no register
//! in the control flow that lies between.
//!
//! A value is visible in the rest of its own region and in the constructs there. So the blocks form a dominator tree in
//! which the parent of an arm, a header or a merge block is the head of its construct, and an instruction may go to any
//! block on the way from its own to the common ancestor of its readers.

use hlslc_vsir::{BlockId, Effect, Function, InstId, Op, Terminator, Value};
use smallvec::SmallVec;

use crate::analysis::Nesting;
use crate::machine::block_ids;

/// Whether an instruction may enter a loop, where it runs in every iteration.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Loops {
    Avoid,
    Enter,
}

/// How many operands deep the cost of a move is followed.
const DEEPEST: u32 = 6;

pub(super) fn sink(function: &mut Function, loops: Loops) {
    let nesting = Nesting::new(function);
    let mut last_reads = vec![Function::ENTRY; function.insts.len()];
    for (id, block) in function.blocks.iter() {
        let reads = block
            .insts
            .iter()
            .flat_map(|&inst| function.args(inst))
            .chain(block.terminator.args());
        reads
            .filter(|arg| arg.is_some())
            .for_each(|arg| last_reads[arg.inst().index()] = id);
    }
    let sinker = Sinker {
        function,
        nesting,
        last_reads,
        loops,
    };
    // By instruction: the common ancestor of the readers that have been placed. All come later in the function.
    let mut readers: Vec<Option<BlockId>> = vec![None; function.insts.len()];
    let mut reversed: Vec<Vec<InstId>> = vec![Vec::new(); function.blocks.len()];
    for block in block_ids(function).rev() {
        let read_in = |readers: &mut [Option<BlockId>], args: &[Value], place: BlockId| {
            for arg in args.iter().filter(|arg| arg.is_some()) {
                let known = &mut readers[arg.inst().index()];
                *known = Some(known.map_or(place, |other| sinker.common_ancestor(other, place)));
            }
        };
        read_in(&mut readers, function[block].terminator.args(), block);
        for &id in function[block].insts.iter().rev() {
            let target =
                readers[id.index()].map_or(block, |latest| sinker.target(id, block, latest));
            reversed[target.index()].push(id);
            read_in(&mut readers, function.args(id), target);
        }
    }
    for ((_, block), mut insts) in function.blocks.iter_mut().zip(reversed) {
        insts.reverse();
        block.insts = insts;
    }
}

struct Sinker<'a> {
    function: &'a Function,
    nesting: Nesting,
    /// By instruction: the last block that reads it, before anything has moved.
    last_reads: Vec<BlockId>,
    loops: Loops,
}

impl Sinker<'_> {
    fn common_ancestor(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        while a != b {
            let later = if a > b { &mut a } else { &mut b };
            *later = self.nesting.owner(*later).unwrap_or(Function::ENTRY);
        }
        a
    }

    /// Where `id` goes from `home`, if `latest` is as far as its readers allow.
    fn target(&self, id: InstId, home: BlockId, latest: BlockId) -> BlockId {
        let mut path = std::iter::successors(Some(latest), |&block| self.nesting.owner(block));
        let width = self.function[id].lanes() as u32;
        let suits = |block| {
            self.may_move(id, home, block) && self.kept_lanes(id, home, block, DEEPEST) <= width
        };
        path.find(|&block| block <= home || suits(block))
            .map_or(home, |block| block.max(home))
    }

    fn may_move(&self, id: InstId, home: BlockId, to: BlockId) -> bool {
        let is_loop =
            |head: BlockId| matches!(self.function[head].terminator, Terminator::Loop { .. });
        // The header of a counted loop holds only its test, and its exit has no code.
        let is_header = |block| matches!(self.nesting.owner(block), Some(head) if self.function[head].terminator.receiver() == Some(block));
        let is_first_exit = self.nesting.parent(to).is_some_and(is_header);
        let enters_loop = self
            .nesting
            .ancestors(to)
            .take_while(|&head| head >= home)
            .any(is_loop);
        let op = self.function[id].op;
        let is_movable = match op.effect() {
            Effect::Writes | Effect::Wave => false,
            // Only outside all constructs is every pixel of a quad sure to run.
            Effect::Convergent => self.nesting.parent(to).is_none(),
            _ => !matches!(op, Op::Legacy(legacy) if legacy.counts()),
        };
        is_movable
            && !is_header(to)
            && !is_first_exit
            && (self.loops == Loops::Enter || !enters_loop)
    }

    /// The lanes that would stay live until `to` only so that `id` can be computed there.
    fn kept_lanes(&self, id: InstId, home: BlockId, to: BlockId, depth: u32) -> u32 {
        let args = self
            .function
            .args(id)
            .iter()
            .filter(|arg| arg.is_some() && !self.function.is_leaf(arg.inst()));
        let mut lanes: SmallVec<[_; 12]> = args.map(|arg| arg.plain()).collect();
        lanes.sort_unstable();
        lanes.dedup();
        let cost = |of_source: &[Value]| {
            let source = of_source[0].inst();
            let follows = depth > 0
                && self.function[source].op != Op::Param
                && self.nesting.block_of(source) == Some(home)
                && self.may_move(source, home, to);
            match of_source.len() as u32 {
                _ if self.last_reads[source.index()] >= to => 0,
                held if follows => held.min(self.kept_lanes(source, home, to, depth - 1)),
                held => held,
            }
        };
        lanes.chunk_by(|a, b| a.inst() == b.inst()).map(cost).sum()
    }
}
