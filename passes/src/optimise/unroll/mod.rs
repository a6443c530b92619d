//! Unrolling: where the source asks for it, where a legal program needs it, and where the loop is cheaper that way.

mod needs;
mod worth;

use hlslc_common::abilities::Abilities;
use hlslc_common::{Diagnostics, Flags, OptimisationLevel};
use hlslc_vsir::{BlockId, Effect, End, Function, Hint, JumpKind, Program, Value};

use self::needs::{Need, needs};
use self::worth::{MOST_CHOSEN, beats_selecting, is_worth_it};
use super::rebuild::{Plan, Rewrite, Site, rebuild};
use super::{MOST_INSTRUCTIONS, replace_functions};
use crate::analysis::{Nesting, Trips, count_trips};
use crate::d3d9::{Fate, fate, predicate_loops};
use crate::target::Target;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass =
    Pass::new("unroll", "Unrolls loops that are marked, that the target cannot run, or that are small.", run)
        .required();

/// The most iterations of a loop that has to be unrolled.
const MOST_FORCED: u32 = 65536;
/// The values that may be computed to find the lengths of loops.
const MOST_STEPS: usize = 1 << 23;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut steps = MOST_STEPS;
    predicate_loops(program, &mut steps);
    let changed = replace_functions(program, |program, function| {
        if !Nesting::has_loops(function) {
            return None;
        }
        let nesting = Nesting::new(function);
        let needs = needs(program, function, &nesting, context.diagnostics);
        let diagnostics = &mut *context.diagnostics;
        let mut unroller = Unroller { program, function, nesting, needs, diagnostics, size: 0, steps };
        // Loops whose bounds depend on an outer counter get their turn while the outer one is copied.
        let is_wanted = |head| unroller.decide(head, &|value| function.constant(value), false).is_some();
        let mut heads =
            function.blocks.iter().filter(|(_, block)| matches!(block.end, End::Loop { .. })).map(|(id, _)| id);
        heads.any(is_wanted).then(|| rebuild(function, true, &mut unroller))
    });
    context.diagnostics.check().map(|()| changed)
}

/// Reports the loops that had to be unrolled and could not be.
pub(super) fn report_remaining(program: &Program, function: &Function, diagnostics: &mut Diagnostics) {
    if !Nesting::has_loops(function) {
        return;
    }
    let needs = needs(program, function, &Nesting::new(function), diagnostics);
    for (id, block) in function.blocks.iter() {
        match block.end {
            End::Loop { hint: Hint::Keep, .. } if needs[id.index()] == Need::Forced => {
                diagnostics.error(
                    block.span,
                    3531,
                    format!("the loop is marked [loop], but {} needs it unrolled", program.profile),
                );
            }
            End::Loop { .. } if needs[id.index()] == Need::Forced => {
                diagnostics.error(
                    block.span,
                    3511,
                    "the loop must be unrolled, but its length is not known; give one with [unroll(n)]",
                );
            }
            End::Loop { merge, .. }
                if function[merge].end == End::Unreachable
                    && !Nesting::blocks_inside(function, id)
                        .any(|inner| matches!(function[inner].end, End::Return(_))) =>
            {
                diagnostics.error(block.span, 3696, "the loop never ends");
            }
            _ => {}
        }
    }
}

struct Unroller<'a> {
    program: &'a Program,
    function: &'a Function,
    nesting: Nesting,
    needs: Vec<Need>,
    diagnostics: &'a mut Diagnostics,
    /// The instructions copied so far, folded ones included.
    size: usize,
    /// What is left of [`MOST_STEPS`].
    steps: usize,
}

impl<'a> Rewrite<'a> for Unroller<'_> {
    fn plan(&mut self, site: &Site<'_>) -> Plan<'a> {
        self.decide(site.head, &|value| site.constant(value), true).unwrap_or(Plan::Copy)
    }
}

impl Unroller<'_> {
    fn decide(
        &mut self,
        head: BlockId,
        outside: &dyn Fn(Value) -> Option<u32>,
        commits: bool,
    ) -> Option<Plan<'static>> {
        let (function, flags, need) = (self.function, self.program.flags, self.needs[head.index()]);
        let End::Loop { hint, header, .. } = function[head].end else { return None };
        let is_eager = need > Need::None || flags.contains(Flags::AVOID_FLOW_CONTROL);
        let is_shy = flags.contains(Flags::PREFER_FLOW_CONTROL) || flags.level() == OptimisationLevel::Disabled;
        if (hint == Hint::Keep && Target::of(self.program.profile).static_loops)
            || (is_shy && !is_eager)
            || self.size > MOST_INSTRUCTIONS
            || self.diagnostics.error_count() > 0
        {
            return None;
        }
        let given = if let Hint::Unroll(count) = hint { count } else { (hint == Hint::Once).then_some(1) };
        let fate = fate(self.program, function, head).filter(|_| need < Need::Literal);
        let most = match fate {
            _ if is_eager => given.unwrap_or(MOST_FORCED).min(MOST_FORCED),
            Some(Fate::Arithmetic) => Abilities::ITERATIONS + 1,
            _ => MOST_CHOSEN,
        };
        let uses_bounds = need >= Need::Literal && (need == Need::Forced || Target::of(self.program.profile).loops);
        let repeats =
            Nesting::blocks_inside(function, head).any(|block| function[block].end.receiver() == Some(header));
        let trips = if repeats {
            count_trips(self.program, function, &self.nesting, head, (most, uses_bounds), outside, &mut self.steps)
        } else {
            Trips::Known(1)
        };
        if self.steps == 0 {
            let message = format!("counting the iterations of loops passes the limit of {MOST_STEPS} steps");
            self.diagnostics.error(function[head].span, 3511, message);
            return None;
        }
        let (copies, forced_exit) = match (trips, given) {
            (Trips::Known(copies), _) if given.is_none_or(|given| copies <= given) => (copies, None),
            (Trips::Bounded(whole), _) => {
                cut_short(function, header, hint, given.map_or(whole, |given| given.min(whole)))?
            }
            (_, Some(whole)) => cut_short(function, header, hint, whole)?,
            _ => return None,
        };
        let insts = || Nesting::blocks_inside(function, head).flat_map(|block| &function[block].insts);
        let is_usual = fate == Some(Fate::Arithmetic)
            && self.size + function.placed().count() + insts().count() * copies as usize <= Fate::ROOM;
        let is_known = |value| outside(value).is_some();
        let derives = || insts().any(|&id| function[id].op.effect() == Effect::Convergent);
        let is_better = match (fate, need) {
            // FXC keeps such a loop unless it takes derivatives, and the choice shows in the sizes of uniforms.
            (Some(Fate::Kept), Need::Convenient) if !flags.contains(Flags::AVOID_FLOW_CONTROL) && !derives() => {
                beats_selecting(function, head, copies, &is_known)
            }
            // Few devices have more than the 512 slots that model 3 promises.
            (Some(Fate::Kept), Need::Convenient | Need::Preferred) => insts().count() * copies as usize <= Fate::ROOM,
            _ => is_eager || is_usual || is_worth_it(function, head, copies, &is_known),
        };
        if !is_better {
            return None;
        }
        (!commits || self.make_room(head, copies)).then_some(Plan::Unroll { copies, forced_exit })
    }

    /// Counts the copies of a loop against the limit, and says whether they fit.
    fn make_room(&mut self, head: BlockId, copies: u32) -> bool {
        let blocks = Nesting::blocks_inside(self.function, head).map(|id| &self.function[id]);
        let size: usize = blocks.map(|block| 1 + block.insts.len() + block.end.args().len() / 4).sum();
        self.size += size * copies as usize;
        if self.size > MOST_INSTRUCTIONS {
            let message = format!("unrolling passes the limit of {MOST_INSTRUCTIONS} instructions");
            self.diagnostics.error(self.function[head].span, 3511, message);
        }
        self.size <= MOST_INSTRUCTIONS
    }
}

/// How to stop a loop after `whole` iterations: the copies to make, and the exit that the last one takes.
fn cut_short(function: &Function, header: BlockId, hint: Hint, whole: u32) -> Option<(u32, Option<BlockId>)> {
    let is_break = |arm: BlockId| matches!(function[arm].end, End::Jump { kind: JumpKind::Break, .. });
    let is_exit = |&block: &BlockId| matches!(function[block].end, End::If { then, otherwise, .. } if is_break(then) || is_break(otherwise));
    let first = std::iter::successors(Some(header), |&block| function[block].end.merge()).find(is_exit)?;
    // A `do` loop tests at its end; the others, before their body. A later exit is a `break`, whose arm must not be forced.
    let rest = &function[function[first].end.merge()?];
    let tests_last = rest.insts.is_empty() && rest.end.merge().is_none() && hint != Hint::Once && whole > 0;
    Some((whole.saturating_add(if tests_last { 0 } else { 1 }), Some(first)))
}
