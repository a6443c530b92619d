//! Moves instructions to the latest block that comes before all their readers, so that their
//! results take no register in the control flow that lies between.
//!
//! A value is visible in the rest of its own region and in the constructs there. So the blocks form
//! a dominator tree in which the parent of an arm, a header or a merge block is the head of its
//! construct, and an instruction may go to any block on the way from its own to the common ancestor
//! of its readers.

use hlslc_vsir::{BlockId, Effect, Function, InstId, Op, Terminator, Value};
use smallvec::SmallVec;

use crate::analysis::{FunctionAnalyses, Nesting, Preserved};

/// Whether an instruction may enter a loop, where it runs in every iteration.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Loops {
    Avoid,
    Enter,
}

/// How many operands deep the cost of a move is followed.
const DEEPEST: u32 = 6;

pub(super) fn sink(function: &mut Function, analyses: &mut FunctionAnalyses, loops: Loops) {
    let sinker = Sinker {
        function,
        nesting: analyses.nesting(function),
        last_reads: find_last_reads(function),
        loops,
    };
    // The sweep goes backwards, so all readers of an instruction have their new blocks before it.
    // By instruction: the common ancestor of those blocks.
    let mut latest: Vec<Option<BlockId>> = vec![None; function.insts.len()];
    let mut reversed: Vec<Vec<InstId>> = vec![Vec::new(); function.blocks.len()];
    for block in function.block_ids().rev() {
        sinker.note_reads(&mut latest, function[block].terminator.args(), block);
        for &id in function[block].insts.iter().rev() {
            let target = latest[id.index()].map_or(block, |limit| sinker.target(id, block, limit));
            reversed[target.index()].push(id);
            sinker.note_reads(&mut latest, function.args(id), target);
        }
    }
    for ((_, block), mut insts) in function.blocks.iter_mut().zip(reversed) {
        insts.reverse();
        block.insts = insts;
    }
    analyses.invalidate(Preserved::CFG);
}

/// By instruction: the last block that reads it.
fn find_last_reads(function: &Function) -> Vec<BlockId> {
    let mut last_reads = vec![Function::ENTRY; function.insts.len()];
    for (id, block) in function.blocks.iter() {
        let operands = block.insts.iter().flat_map(|&inst| function.args(inst));
        for arg in operands.chain(block.terminator.args()) {
            if arg.is_some() {
                last_reads[arg.inst().index()] = id;
            }
        }
    }
    last_reads
}

struct Sinker<'a> {
    function: &'a Function,
    nesting: &'a Nesting,
    /// By instruction: the last block that reads it, before anything has moved.
    last_reads: Vec<BlockId>,
    loops: Loops,
}

impl Sinker<'_> {
    fn note_reads(&self, latest: &mut [Option<BlockId>], args: &[Value], block: BlockId) {
        for arg in args.iter().filter(|arg| arg.is_some()) {
            let known = &mut latest[arg.inst().index()];
            *known = Some(known.map_or(block, |other| self.common_ancestor(other, block)));
        }
    }

    /// A block's ancestors come before it, so the later of the two is never the answer.
    fn common_ancestor(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        while a != b {
            let later = if a > b { &mut a } else { &mut b };
            *later = self.nesting.owner(*later).unwrap_or(Function::ENTRY);
        }
        a
    }

    /// Where `id` goes `from` its block, if `limit` is as far as its readers allow. A move must not
    /// keep more lanes live than it frees.
    fn target(&self, id: InstId, from: BlockId, limit: BlockId) -> BlockId {
        let width = self.function[id].lanes() as u32;
        let path = std::iter::successors(Some(limit), |&block| self.nesting.owner(block));
        let suits = |&to: &BlockId| {
            self.may_move(id, from, to) && self.kept_lanes(id, from, to, DEEPEST) <= width
        };
        path.take_while(|&block| block > from)
            .find(suits)
            .unwrap_or(from)
    }

    fn is_loop_header(&self, block: BlockId) -> bool {
        let owner = self.nesting.owner(block);
        owner.is_some_and(|head| self.function[head].terminator.receiver() == Some(block))
    }

    fn may_move(&self, id: InstId, from: BlockId, to: BlockId) -> bool {
        let is_loop =
            |head: BlockId| matches!(self.function[head].terminator, Terminator::Loop { .. });
        // The header of a counted loop holds only its test, and its exit has no code.
        if self.is_loop_header(to)
            || self
                .nesting
                .parent(to)
                .is_some_and(|it| self.is_loop_header(it))
        {
            return false;
        }
        let enters_loop = self
            .nesting
            .ancestors(to)
            .take_while(|&head| head >= from)
            .any(is_loop);
        let op = self.function[id].op;
        let is_movable = match op.effect() {
            Effect::Writes | Effect::Wave => false,
            // Only outside all constructs is every pixel of a quad sure to run.
            Effect::Convergent => self.nesting.parent(to).is_none(),
            _ => !matches!(op, Op::Legacy(legacy) if legacy.counts()),
        };
        is_movable && (self.loops == Loops::Enter || !enters_loop)
    }

    /// The lanes that would stay live until `to` only so that `id` can be computed there.
    fn kept_lanes(&self, id: InstId, from: BlockId, to: BlockId, depth: u32) -> u32 {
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
            // A source that can move too may keep fewer lanes live than it has itself.
            let follows = depth > 0
                && self.function[source].op != Op::Param
                && self.nesting.block_of(source) == Some(from)
                && self.may_move(source, from, to);
            match of_source.len() as u32 {
                _ if self.last_reads[source.index()] >= to => 0,
                held if follows => held.min(self.kept_lanes(source, from, to, depth - 1)),
                held => held,
            }
        };
        lanes.chunk_by(|a, b| a.inst() == b.inst()).map(cost).sum()
    }
}
