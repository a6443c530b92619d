//! Block structure: constructs nest in source order, and each jump goes where its kind says.
//!
//! One walk over the blocks keeps a stack of the open constructs. Each terminator decides which
//! block has to come next: a construct's first arm, its next arm, or its merge block.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Checked, Fault, Subject, Violation, require};
use crate::{BlockId, Case, Function, JumpKind, Terminator};

/// Where each kind of jump goes from some block; `None` where it is not allowed.
#[derive(Clone, Copy, Default)]
struct JumpTargets {
    merge: Option<BlockId>,
    breaks_to: Option<BlockId>,
    continues_at: Option<BlockId>,
}

/// An open `if`, loop or switch.
struct Construct {
    merge: BlockId,
    /// The arms still to come, last first.
    arms: SmallVec<[BlockId; 2]>,
    /// The first block of the current arm.
    region: BlockId,
    targets: JumpTargets,
}

/// A *region* is an arm of a construct, or the function's body. Its first block names it.
pub(super) struct Regions {
    /// By block: the innermost region.
    innermost: Vec<BlockId>,
    /// By region: its last block.
    last: Vec<BlockId>,
}

impl Regions {
    /// Whether the block `user` lies within every construct that the earlier block `maker` does.
    pub fn sees(&self, user: BlockId, maker: BlockId) -> bool {
        user <= self.last[self.innermost[maker.index()].index()]
    }
}

struct Walk<'a> {
    subject: Subject<'a>,
    open: Vec<Construct>,
    regions: Regions,
}

pub(super) fn check(subject: Subject<'_>) -> Result<Regions, Fault> {
    let blocks = &subject.function.blocks;
    let Some(last) = blocks.len().checked_sub(1).map(BlockId::new) else {
        return subject.at(Function::ENTRY, None, Err(Violation::NoBlocks));
    };
    let mut walk = Walk {
        subject,
        open: Vec::new(),
        regions: Regions {
            innermost: Vec::with_capacity(blocks.len()),
            last: vec![last; blocks.len()],
        },
    };
    for (id, block) in blocks.iter() {
        subject.at(id, None, walk.block(id, &block.terminator))?;
    }
    Ok(walk.regions)
}

impl Walk<'_> {
    fn block(&mut self, id: BlockId, terminator: &Terminator) -> Checked {
        let innermost = self.open.last();
        let region = innermost.map_or(Function::ENTRY, |construct| construct.region);
        let outer = innermost.map_or(JumpTargets::default(), |construct| construct.targets);
        self.regions.innermost.push(region);

        let block_count = self.subject.function.blocks.len();
        for named in terminator
            .successors()
            .into_iter()
            .chain(terminator.merge())
        {
            require!(named.index() < block_count, Violation::Undeclared("block"));
        }
        let (merge, targets) = match *terminator {
            Terminator::If { merge, .. } => (
                merge,
                JumpTargets {
                    merge: Some(merge),
                    ..outer
                },
            ),
            Terminator::Loop { header, merge, .. } => {
                let targets = JumpTargets {
                    merge: None,
                    breaks_to: Some(merge),
                    continues_at: Some(header),
                };
                (merge, targets)
            }
            Terminator::Switch {
                ref cases, merge, ..
            } => {
                check_cases(cases)?;
                (
                    merge,
                    JumpTargets {
                        merge: None,
                        breaks_to: Some(merge),
                        ..outer
                    },
                )
            }
            Terminator::Call {
                function, merge, ..
            } => {
                let callee = self.subject.program.functions.get(function);
                require!(callee.is_some(), Violation::Undeclared("callee"));
                return require_next(id, merge);
            }
            Terminator::Jump { kind, target, .. } => {
                let expected = match kind {
                    JumpKind::Merge => outer.merge,
                    JumpKind::Break => outer.breaks_to,
                    JumpKind::Continue => outer.continues_at,
                };
                require!(expected == Some(target), Violation::WrongTarget(kind));
                return self.end_region(region, id);
            }
            Terminator::Return(_) | Terminator::Unreachable => return self.end_region(region, id),
        };
        self.open.push(Construct {
            merge,
            arms: terminator.successors().into_iter().rev().collect(),
            region: id,
            targets,
        });
        self.advance(id)
    }

    fn end_region(&mut self, region: BlockId, last: BlockId) -> Checked {
        self.regions.last[region.index()] = last;
        self.advance(last)
    }

    /// Goes on, after the block `id`, to the innermost construct's next arm or out of it.
    fn advance(&mut self, id: BlockId) -> Checked {
        let Some(construct) = self.open.last_mut() else {
            let is_last = id.index() + 1 == self.subject.function.blocks.len();
            require!(is_last, Violation::BlocksAfterEnd);
            return Ok(());
        };
        if let Some(arm) = construct.arms.pop() {
            construct.region = arm;
            return require_next(id, arm);
        }
        let merge = construct.merge;
        self.open.pop();
        require_next(id, merge)
    }
}

fn require_next(id: BlockId, next: BlockId) -> Checked {
    require!(next.index() == id.index() + 1, Violation::OutOfOrder(next));
    Ok(())
}

fn check_cases(cases: &[Case]) -> Checked {
    let defaults = cases.iter().filter(|case| case.is_default).count();
    require!(defaults == 1, Violation::NotOneDefault);
    let mut labels = FxHashSet::default();
    for label in cases.iter().flat_map(|case| &case.labels) {
        require!(labels.insert(label), Violation::RepeatedLabel);
    }
    Ok(())
}
