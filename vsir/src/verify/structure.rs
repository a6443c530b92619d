//! Block structure: constructs nest in source order, and each jump goes where its kind says.

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Checked, Fault, Subject, require};
use crate::{BlockId, Function, JumpKind, Terminator};

/// An open `if`, loop or switch.
struct Construct {
    is_if: bool,
    merge: BlockId,
    /// The arms still to come, last first.
    arms: SmallVec<[BlockId; 2]>,
    /// The first block of the current arm.
    region: BlockId,
    breaks_to: Option<BlockId>,
    continues_at: Option<BlockId>,
}

/// The arms of constructs, each named by its first block. The function's body is one too.
pub(super) struct Regions {
    /// By block: the innermost region.
    innermost: Vec<BlockId>,
    /// By a region's first block: its last one.
    last: Vec<BlockId>,
}

impl Regions {
    /// Whether the later block `user` lies within every construct that `maker` does.
    pub fn sees(&self, user: BlockId, maker: BlockId) -> bool {
        user <= self.last[self.innermost[maker.index()].index()]
    }
}

pub(super) fn check(subject: Subject<'_>) -> Result<Regions, Fault> {
    let blocks = &subject.function.blocks;
    let Some(last) = blocks.len().checked_sub(1).map(BlockId::new) else {
        return subject.at(
            Function::ENTRY,
            None,
            Err("the function has no blocks".to_owned()),
        );
    };
    let mut regions = Regions {
        innermost: Vec::with_capacity(blocks.len()),
        last: vec![last; blocks.len()],
    };
    let mut open: Vec<Construct> = Vec::new();
    for (id, _) in blocks.iter() {
        regions.innermost.push(
            open.last()
                .map_or(Function::ENTRY, |construct| construct.region),
        );
        subject.at(id, None, end(subject, id, &mut open, &mut regions))?;
    }
    Ok(regions)
}

fn end(
    subject: Subject<'_>,
    id: BlockId,
    open: &mut Vec<Construct>,
    regions: &mut Regions,
) -> Checked {
    let blocks = &subject.function.blocks;
    let end = &blocks[id].terminator;
    let exists = end
        .successors()
        .into_iter()
        .chain(end.merge())
        .all(|block| block.index() < blocks.len());
    require!(exists, "the end names a block that does not exist");
    let outer = open.last();
    let (breaks_to, continues_at) =
        outer.map_or((None, None), |outer| (outer.breaks_to, outer.continues_at));
    let inner = |merge| {
        let arms = end.successors().into_iter().rev().collect();
        Construct {
            is_if: false,
            merge,
            arms,
            region: id,
            breaks_to: Some(merge),
            continues_at,
        }
    };
    match *end {
        Terminator::If { merge, .. } => open.push(Construct {
            is_if: true,
            breaks_to,
            ..inner(merge)
        }),
        Terminator::Loop { header, merge, .. } => open.push(Construct {
            continues_at: Some(header),
            ..inner(merge)
        }),
        Terminator::Switch {
            ref cases, merge, ..
        } => {
            require!(
                cases.iter().filter(|case| case.is_default).count() == 1,
                "a switch needs exactly one default"
            );
            let mut labels = FxHashSet::default();
            require!(
                cases
                    .iter()
                    .flat_map(|case| &case.labels)
                    .all(|label| labels.insert(label)),
                "a label is repeated"
            );
            open.push(inner(merge));
        }
        Terminator::Call {
            function, merge, ..
        } => {
            require!(
                subject.program.functions.get(function).is_some(),
                "the callee does not exist"
            );
            require!(
                merge.index() == id.index() + 1,
                "a call's merge block must follow it"
            );
            return Ok(());
        }
        Terminator::Jump { kind, target, .. } => {
            let (expected, rule) = match kind {
                JumpKind::Merge => (
                    outer.filter(|it| it.is_if).map(|it| it.merge),
                    "merge block of the `if` around it",
                ),
                JumpKind::Break => (breaks_to, "merge block of the innermost loop or switch"),
                JumpKind::Continue => (continues_at, "header of the innermost loop"),
            };
            require!(
                expected == Some(target),
                "the jump does not go to the {rule}"
            );
        }
        Terminator::Return(_) | Terminator::Unreachable => {}
    }

    let Some(construct) = open.last_mut() else {
        require!(
            id.index() + 1 == blocks.len(),
            "blocks follow the end of the function"
        );
        return Ok(());
    };
    if end.merge().is_none() {
        regions.last[construct.region.index()] = id;
    }
    let arm = construct.arms.pop();
    let next = arm.unwrap_or(construct.merge);
    require!(
        next.index() == id.index() + 1,
        "blocks are out of source order: b{} must come next",
        next.index()
    );
    construct.region = next;
    if arm.is_none() {
        open.pop();
    }
    Ok(())
}
