//! The paths that one iteration may take.
//!
//! A branch whose condition is known is followed into one arm, and any other into all. So every
//! path that a real iteration can take is among those found: if none of them continues, the loop
//! surely ends. Constructs that hold no exit and no `continue` cannot change that, and are skipped.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{BlockId, Function, Op, Terminator, Value};
use smallvec::SmallVec;

use super::simulation::{DEEPEST, Simulation};

/// Blocks that end in an `if`, each with the truth of its condition.
pub(super) type Decisions = SmallVec<[(BlockId, bool); 2]>;

/// The paths that one iteration may take.
#[derive(Default)]
pub(super) struct Paths {
    /// The blocks that may go on to the next iteration.
    pub latches: SmallVec<[BlockId; 2]>,
    /// Some path leaves the loop.
    pub may_leave: bool,
    /// The tests that lead to jumps, and whose outcome is known.
    pub decided: Decisions,
    /// The first of them to take an arm from which no path comes back.
    pub exit: Option<(BlockId, bool)>,
    /// Every path gets as far as this block, in source order.
    pub surely_reached: BlockId,
    /// The conditions of the tests that lead to jumps, known or not.
    conditions: SmallVec<[Value; 4]>,
    /// More than one arm of some branch has been followed.
    has_forked: bool,
}

impl Paths {
    pub fn may_repeat(&self) -> bool {
        !self.latches.is_empty()
    }
}

impl Simulation<'_> {
    /// Follows this iteration from its start.
    pub fn paths(&mut self) -> Paths {
        let mut paths = Paths::default();
        self.follow(self.subject.header(), &mut paths);
        paths
    }

    /// Follows `block` and those after it at its depth. Says whether control may reach the merge
    /// block of the construct around them.
    fn follow(&mut self, mut block: BlockId, paths: &mut Paths) -> bool {
        let function = self.subject.function;
        loop {
            if !paths.has_forked {
                paths.surely_reached = block;
            }
            let Some(merge) = function[block].terminator.merge() else {
                break;
            };
            if self.holds_jump(block) && !self.follow_construct(block, paths) {
                return false;
            }
            block = merge;
        }
        if self.subject.is_left_from(block) {
            paths.may_leave = true;
            false
        } else if self.subject.is_continued_from(block) {
            paths.latches.push(block);
            false
        } else {
            function[block].terminator != Terminator::Unreachable
        }
    }

    /// Says whether control may reach the merge block of the construct that `head` opens.
    fn follow_construct(&mut self, head: BlockId, paths: &mut Paths) -> bool {
        let terminator = &self.subject.function[head].terminator;
        let chosen = self.chosen_arm(head, 0);
        paths.has_forked |= chosen.is_none();
        let mut reaches_merge = false;
        for arm in terminator.successors() {
            if chosen.is_none_or(|chosen| chosen == arm) {
                reaches_merge |= self.follow(arm, paths);
            }
        }
        // A break of an inner loop or switch may come from any depth in it, so those are always
        // taken to reach their merge block.
        let Terminator::If {
            condition, then, ..
        } = *terminator
        else {
            return true;
        };
        paths.conditions.push(condition);
        if let Some(arm) = chosen {
            let decision = (head, arm == then);
            paths.decided.push(decision);
            if !reaches_merge {
                paths.exit.get_or_insert(decision);
            }
        }
        reaches_merge
    }

    /// The arm or case that the construct at `head` takes in this iteration, if that is known.
    fn chosen_arm(&mut self, head: BlockId, depth: u32) -> Option<BlockId> {
        match self.subject.function[head].terminator {
            Terminator::If {
                condition,
                then,
                otherwise,
                ..
            } => {
                let holds = self.value(condition, depth).interval.truth()?;
                Some(if holds { then } else { otherwise })
            }
            Terminator::Switch {
                selector,
                ref cases,
                ..
            } => {
                let label = self.value(selector, depth).interval.bits()?;
                let labelled = cases.iter().find(|case| case.labels.contains(&label));
                let case = labelled.or_else(|| cases.iter().find(|case| case.is_default))?;
                Some(case.block)
            }
            _ => None,
        }
    }

    /// Whether the branches around `block`, within the loop, let it run in this iteration; `None`
    /// if they may. Earlier jumps are not considered.
    pub fn is_entered(&mut self, block: BlockId) -> Option<bool> {
        self.is_entered_from(self.subject.head, block, 0)
    }

    /// The same, for the branches from `outermost` inwards.
    pub(super) fn is_entered_from(
        &mut self,
        outermost: BlockId,
        block: BlockId,
        depth: u32,
    ) -> Option<bool> {
        let subject = self.subject;
        let function = subject.function;
        let around = subject.constructs_around(block);
        let mut is_sure = true;
        for head in around.take_while(|&head| head >= outermost) {
            if matches!(function[head].terminator, Terminator::Loop { .. }) {
                continue;
            }
            match self.chosen_arm(head, depth) {
                Some(chosen) if Some(chosen) == arm_holding(function, head, block) => {}
                Some(_) => return Some(false),
                None => is_sure = false,
            }
        }
        is_sure.then_some(true)
    }

    /// Whether it is worth going on to later iterations, because one of them may be decided: the
    /// condition of some jump, or a side of its `and` or `or`, is known in this one.
    pub fn is_decidable(&mut self, paths: &Paths) -> bool {
        let function = self.subject.function;
        let mut parts = paths.conditions.clone();
        for _ in 0..DEEPEST as usize + parts.len() {
            let Some(part) = parts.pop() else { break };
            if self.interval(part).truth().is_some() {
                return true;
            }
            if let Op::Alu(Alu::And | Alu::Or | Alu::Not) = function.op(part) {
                parts.extend_from_slice(function.args(part.inst()));
            }
        }
        !paths.has_forked
    }
}

/// The first block of the arm or case of `head` that `block` is in. Blocks stand in source order.
fn arm_holding(function: &Function, head: BlockId, block: BlockId) -> Option<BlockId> {
    let arms = function[head].terminator.successors();
    arms.into_iter().filter(|&arm| arm <= block).max()
}
