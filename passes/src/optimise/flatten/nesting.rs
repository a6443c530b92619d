//! Brings control flow within a target's limit on nesting, which a long chain of `else if` passes.
//!
//! Outer levels stay as they are for as long as what is inside them can still be made to fit. From
//! there on an `if` is flattened, as in FXC. If it has writes or jumps, which FXC refuses, it is
//! [unnested](Plan::Unnest).
//!
//! A walk from the last block to the first finds how shallow each region could be made. A walk from
//! the first to the last then knows the depth of each `if`, and plans it.

use hlslc_vsir::{BlockId, Function, JumpKind, Program, Terminator};

use super::is_speculatable;
use crate::analysis::Nesting;
use crate::optimise::rebuild::{Plan, Plans};
use crate::optimise::replace_analysed_functions;
use crate::target::Target;
use crate::{Context, Log, Outcome, Parameter, ParameterKind, Pass};

pub(in crate::optimise) const PASS: Pass = Pass::new(
    "limit-nesting",
    "Flattens or unnests the `if`s that lie deeper than the target allows.",
    run,
)
.required()
.implied_before("zero-undefined")
.parameters(&[DEPTH]);

const DEPTH: Parameter = Parameter::new(
    "depth",
    ParameterKind::Integer,
    "A lower limit than the target's.",
);

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut deepest = Target::of(program.profile).nesting;
    if let Some(given) = context.arguments.integer(DEPTH.name) {
        deepest = deepest.min(given as usize);
    }
    let changed = replace_analysed_functions(program, context.analyses, |_, function, analyses| {
        // Each level takes at least two blocks.
        if function.blocks.len() <= 2 * deepest {
            return None;
        }
        let nesting = analyses.nesting(function);
        plan(function, nesting, deepest, context.log).carry_out(function, nesting)
    });
    Ok(changed)
}

/// An arm, a case or a loop's body; or the rest of one, from some block on.
#[derive(Clone, Copy)]
struct Region {
    /// How deep its constructs nest.
    height: usize,
    /// The same, once all that can be flattened or unnested is.
    least_height: usize,
    /// It can run on every path, once its `if`s are flattened or unnested.
    can_speculate: bool,
    /// It can with all its `if`s flattened.
    can_flatten: bool,
}

impl Region {
    const EMPTY: Self = Self {
        height: 0,
        least_height: 0,
        can_speculate: true,
        can_flatten: true,
    };
}

fn plan(function: &Function, nesting: &Nesting, deepest: usize, log: Log<'_>) -> Plans {
    let regions = measure_regions(function);
    let mut plans = Plans::new(function);
    // By head: the levels that are open in those of its arms that are not speculated.
    let mut depths = vec![0; function.blocks.len()];
    // By block: it stands directly in a speculated arm.
    let mut is_speculated = vec![false; function.blocks.len()];
    for (id, block) in function.blocks.iter() {
        let Some(merge) = block.terminator.merge() else {
            continue;
        };
        let in_speculated_arm = is_speculated[id.index()];
        let depth = match nesting.parent(id) {
            Some(parent) if in_speculated_arm => depths[parent.index()] - 1,
            Some(parent) => depths[parent.index()],
            None => 0,
        };
        depths[id.index()] = depth + 1;
        is_speculated[merge.index()] = in_speculated_arm;
        let Terminator::If {
            then, otherwise, ..
        } = block.terminator
        else {
            continue;
        };

        // An `if` in a speculated arm cannot stay: it would run where that arm should not have.
        let arms = [then, otherwise].map(|arm| regions[arm.index()]);
        let least_height = 1 + arms[0].least_height.max(arms[1].least_height);
        if !in_speculated_arm && depth + least_height <= deepest {
            continue;
        }
        if arms.iter().all(|arm| arm.can_flatten) {
            plans[id] = Plan::Flatten;
            log.count("branches-flattened", 1);
            log.remark(block.span, "flattened: control flow nests too deeply");
            continue;
        }
        let speculated = arm_to_speculate(&regions, [then, otherwise]);
        if let Some(arm) = speculated {
            is_speculated[arm.index()] = true;
        }
        if speculated.is_some() || in_speculated_arm {
            plans[id] = Plan::Unnest(speculated);
            log.count("branches-unnested", 1);
        }
    }
    plans
}

/// The deeper arm, if it can be speculated. Nothing is gained by the other.
fn arm_to_speculate(regions: &[Region], arms: [BlockId; 2]) -> Option<BlockId> {
    let deeper = std::cmp::max_by_key(arms[0], arms[1], |arm| regions[arm.index()].height);
    regions[deeper.index()].can_speculate.then_some(deeper)
}

/// By block: the region that starts there.
fn measure_regions(function: &Function) -> Vec<Region> {
    let mut regions = vec![Region::EMPTY; function.blocks.len()];
    for (id, block) in function.blocks.iter().rev() {
        let mut region = match block.terminator {
            Terminator::Jump {
                kind: JumpKind::Merge,
                ..
            }
            | Terminator::Unreachable => Region::EMPTY,
            ref other => from_terminator(&regions, other),
        };
        if !(block.insts.iter()).all(|&inst| is_speculatable(function[inst].op)) {
            region.can_speculate = false;
            region.can_flatten = false;
        }
        regions[id.index()] = region;
    }
    regions
}

/// The region that starts with a construct, or that is only a break, a continue or a return.
fn from_terminator(regions: &[Region], terminator: &Terminator) -> Region {
    let Some(merge) = terminator.merge() else {
        return Region {
            can_speculate: false,
            can_flatten: false,
            ..Region::EMPTY
        };
    };
    let arms = terminator.successors();
    let is_if = matches!(terminator, Terminator::If { .. });
    let can_flatten = is_if && arms.iter().all(|arm| regions[arm.index()].can_flatten);
    let mut speculated = None;
    if is_if {
        speculated = arm_to_speculate(regions, [arms[0], arms[1]]);
    }

    let mut region = regions[merge.index()];
    region.can_speculate &= is_if;
    region.can_flatten &= can_flatten;
    for arm in arms {
        let inner = regions[arm.index()];
        let keeps_level = !can_flatten && speculated != Some(arm);
        let least_height = inner.least_height + usize::from(keeps_level);
        region.height = region.height.max(1 + inner.height);
        region.least_height = region.least_height.max(least_height);
    }
    region
}
