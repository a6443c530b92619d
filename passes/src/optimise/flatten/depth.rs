//! Brings control flow within a target's limit on nesting, which a long chain of `else if` passes.
//!
//! Outer levels stay as they are for as long as what is inside them can still be made to fit. From there on an `if`
//! is flattened, as in FXC, or if it has writes or jumps, which FXC refuses, it is unnested ([`Plan::Unnest`]).

use hlslc_vsir::{BlockId, Function, JumpKind, Terminator};

use super::is_stuck;
use crate::analysis::Nesting;
use crate::optimise::rebuild::{Plan, Plans};

/// An arm, case or body; or the rest of one, from some block on.
#[derive(Clone, Copy)]
struct Region {
    /// How deep its constructs nest.
    height: usize,
    /// The same, if all that can be flattened or unnested is.
    least_height: usize,
    /// It can run on every path, once its `if`s are flattened or unnested.
    can_speculate: bool,
    /// It can, with all its `if`s flattened.
    can_flatten: bool,
}

/// The function with less nesting, if it nests deeper than `deepest` and something can be done.
pub(super) fn limit(function: &Function, nesting: &Nesting, deepest: usize) -> Option<Function> {
    if function.blocks.len() <= 2 * deepest {
        return None;
    }
    let regions = survey(function);
    let mut plans = Plans::new(function);
    // By head: the levels that are open in the arms that stay under the construct.
    let mut depths = vec![0; function.blocks.len()];
    // By block: it is in a speculated arm.
    let mut is_speculated = vec![false; function.blocks.len()];
    for (id, block) in function.blocks.iter() {
        let Some(merge) = block.terminator.merge() else {
            continue;
        };
        let depth = nesting.parent(id).map_or(0, |head| {
            depths[head.index()] - usize::from(is_speculated[id.index()])
        });
        depths[id.index()] = depth + 1;
        is_speculated[merge.index()] = is_speculated[id.index()];
        let Terminator::If {
            then, otherwise, ..
        } = block.terminator
        else {
            continue;
        };
        let arms = [then, otherwise].map(|arm| regions[arm.index()]);
        let least_height = 1 + arms[0].least_height.max(arms[1].least_height);
        if !is_speculated[id.index()] && depth + least_height <= deepest {
            continue;
        }
        if arms.iter().all(|arm| arm.can_flatten) {
            plans[id] = Plan::Flatten;
        } else if let arm = arm_to_speculate(&regions, [then, otherwise])
            && (arm.is_some() || is_speculated[id.index()])
        {
            plans[id] = Plan::Unnest(arm);
            arm.inspect(|arm| is_speculated[arm.index()] = true);
        }
    }
    plans.carry_out(function, nesting)
}

/// The deeper arm, if it can be speculated. Nothing is gained by the other.
fn arm_to_speculate(regions: &[Region], arms: [BlockId; 2]) -> Option<BlockId> {
    let deeper = arms
        .into_iter()
        .max_by_key(|arm| regions[arm.index()].height)?;
    regions[deeper.index()].can_speculate.then_some(deeper)
}

/// The region that starts at each block.
fn survey(function: &Function) -> Vec<Region> {
    let empty = Region {
        height: 0,
        least_height: 0,
        can_speculate: true,
        can_flatten: true,
    };
    let mut regions = vec![empty; function.blocks.len()];
    for (id, block) in function.blocks.iter().rev() {
        let is_pure = !block.insts.iter().any(|&inst| is_stuck(function[inst].op));
        let Some(merge) = block.terminator.merge() else {
            let can_speculate = is_pure
                && matches!(
                    block.terminator,
                    Terminator::Jump {
                        kind: JumpKind::Merge,
                        ..
                    } | Terminator::Unreachable
                );
            regions[id.index()] = Region {
                can_speculate,
                can_flatten: can_speculate,
                ..empty
            };
            continue;
        };
        let arms = block.terminator.successors();
        let is_if = matches!(block.terminator, Terminator::If { .. });
        let can_flatten = is_if && arms.iter().all(|arm| regions[arm.index()].can_flatten);
        let speculated = is_if
            .then(|| arm_to_speculate(&regions, [arms[0], arms[1]]))
            .flatten();
        let rest = regions[merge.index()];
        let mut region = Region {
            can_speculate: is_pure && is_if && rest.can_speculate,
            can_flatten: is_pure && can_flatten && rest.can_flatten,
            ..rest
        };
        for arm in arms {
            let inner = regions[arm.index()];
            let level = usize::from(!can_flatten && speculated != Some(arm));
            region.height = region.height.max(1 + inner.height);
            region.least_height = region.least_height.max(level + inner.least_height);
        }
        regions[id.index()] = region;
    }
    regions
}
