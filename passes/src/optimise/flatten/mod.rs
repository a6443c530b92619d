//! If-conversion: runs both arms of an `if` and selects, where the source or the target asks for that, or where the
//! arms are cheaper than a branch. Switches that cannot stay become `if`s first.

mod depth;

use std::cell::LazyCell;

use hlslc_common::arithmetic::Alu;
use hlslc_common::{Diag, Diagnostics, Flags, OptimisationLevel};
use hlslc_vsir::{BlockId, Effect, Function, Hint, JumpKind, Op, Program, Terminator, Type};

use super::rebuild::{Plan, Plans};
use super::replace_functions;
use crate::analysis::{Among, Nesting, Uniformity};
use crate::d3d9::tested_boolean;
use crate::target::Target;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "flatten",
    "Replaces branches by selects where that is asked for, needed or cheaper.",
    run,
)
.required();

/// The most lanes of arithmetic that are computed in vain rather than branched over.
const MOST_SPECULATED: u32 = 40;

/// What the blocks of a construct hold.
#[derive(Clone, Copy, Default)]
struct Contents {
    cost: u32,
    /// A jump, loop or write that no select can undo.
    is_stuck: bool,
    has_derivatives: bool,
}

impl Contents {
    fn add(&mut self, other: Self) {
        self.cost = self.cost.saturating_add(other.cost);
        self.is_stuck |= other.is_stuck;
        self.has_derivatives |= other.has_derivatives;
    }
}

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let changed = replace_functions(program, |program, function| {
        (function.blocks.len() > 1).then(|| flatten(program, function, context.diagnostics))?
    });
    context.diagnostics.check().map(|()| changed)
}

/// Decides from the innermost constructs outwards.
fn flatten(
    program: &Program,
    function: &Function,
    diagnostics: &mut Diagnostics,
) -> Option<Function> {
    let (target, nesting) = (Target::of(program.profile), Nesting::new(function));
    let is_old = program.profile.is_d3d9() || program.profile.is_level9();
    let uniformity = LazyCell::new(|| Uniformity::new(program, function, &nesting, Among::Quad));
    let budget = if program.flags.contains(Flags::AVOID_FLOW_CONTROL) {
        u32::MAX
    } else if program.flags.contains(Flags::PREFER_FLOW_CONTROL)
        || program.flags.level() == OptimisationLevel::Disabled
    {
        0
    } else {
        MOST_SPECULATED
    };
    let mut contents = vec![Contents::default(); function.blocks.len()];
    let mut plans = Plans::new(function);
    for (id, block) in function.blocks.iter().rev() {
        let mut inside = contents[id.index()];
        match block.terminator {
            Terminator::If {
                condition,
                merge,
                hint,
                ..
            } => {
                let is_static = target.static_branches
                    && is_old
                    && tested_boolean(program, function, condition).is_some();

                let picks_resource = function[merge]
                    .params
                    .iter()
                    .any(|&param| function[param].ty == Type::Handle);
                let must = hint == Hint::Flatten
                    || !(target.branches || is_static)
                    || (is_old
                        && inside.has_derivatives
                        && hint != Hint::Keep
                        && uniformity.varies(condition));
                let selects = function[merge].params.iter();
                let selects = selects.map(|&param| select_cost(function[param].ty));
                inside.cost = inside.cost.saturating_add(selects.sum());
                if hint == Hint::Keep && !(target.branches || is_static) {
                    let message = format!(
                        "the if is marked [branch], but {} cannot branch on this",
                        program.profile
                    );
                    diagnostics.error(block.span, Diag::CannotBranch, message);
                }
                if hint == Hint::Flatten && inside.is_stuck && has_side_effects(function, id) {
                    diagnostics.error(
                        block.span,
                        Diag::CannotFlatten,
                        "an if with side effects cannot be flattened",
                    );
                }
                let is_cheap =
                    hint != Hint::Keep && !picks_resource && !is_static && inside.cost <= budget;
                if !inside.is_stuck && (must || is_cheap) {
                    plans[id] = Plan::Flatten;
                } else {
                    if is_static && program.profile.is_d3d9() {
                        plans[id] = Plan::Stay;
                    }
                    inside.cost = u32::MAX;
                    inside.is_stuck |= hint == Hint::Keep && target.branches;
                }
            }
            Terminator::Switch { hint, .. }
                if !target.switches || matches!(hint, Hint::Flatten | Hint::IfChain) =>
            {
                plans[id] = Plan::Chain;
                inside.is_stuck = true;
            }
            Terminator::Jump {
                kind: JumpKind::Merge,
                ..
            } => {}
            _ => inside.is_stuck = true,
        }
        if let Some(parent) = nesting.parent(id) {
            inside.add(measure(function, id));
            contents[parent.index()].add(inside);
        }
    }
    plans
        .carry_out(function, &nesting)
        .or_else(|| depth::limit(function, &nesting, target.nesting))
}

fn is_stuck(op: Op) -> bool {
    !op.effect().can_speculate() && !matches!(op, Op::Discard | Op::Store { .. })
}

/// A selection is one instruction for each word.
fn select_cost(ty: Type) -> u32 {
    ty.width().bits().div_ceil(u32::BITS)
}

fn has_side_effects(function: &Function, head: BlockId) -> bool {
    let mut insts = Nesting::blocks_inside(function, head).flat_map(|block| &function[block].insts);
    insts.any(|&id| {
        is_stuck(function[id].op)
            && function[id].op.effect() == Effect::Writes
            && !matches!(function[id].op, Op::Output(_) | Op::Emit(_) | Op::Cut(_))
    })
}

fn measure(function: &Function, block: BlockId) -> Contents {
    let mut contents = Contents::default();
    for &id in &function[block].insts {
        let op = function[id].op;
        let cost = match op {
            Op::Discard | Op::Alu(Alu::Pack | Alu::LowHalf | Alu::HighHalf) => 0,
            Op::Alu(Alu::Select | Alu::Mov) => select_cost(function[id].ty),
            Op::Alu(_) if function.involves(id, Type::Double) => 3,
            Op::Alu(_)
            | Op::Derivative(_)
            | Op::Uniform { .. }
            | Op::Table { .. }
            | Op::Input(_) => 1,
            Op::Dot | Op::Double(_) => 3,
            _ => MOST_SPECULATED + 1,
        };
        contents.add(Contents {
            cost,
            is_stuck: is_stuck(op),
            has_derivatives: op.effect() == Effect::Convergent,
        });
    }
    contents
}
