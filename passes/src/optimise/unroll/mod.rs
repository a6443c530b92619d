//! Unrolling: where the source asks for it, where a legal program needs it, and where the loop is cheaper that way.

mod bounds;
mod needs;
mod worth;

use std::cell::OnceCell;

use hlslc_common::abilities::Abilities;
use hlslc_common::signature::Port;
use hlslc_common::{Diag, Diagnostics, Flags, OptimisationLevel};
use hlslc_vsir::{BlockId, Effect, Function, Hint, JumpKind, Op, Program, Terminator, Value};

use self::needs::{Need, needs};
use self::worth::{MOST_CHOSEN, beats_selecting, is_worth_it};
use super::rebuild::{Plan, Rewrite, Site, rebuild};
use super::{MOST_INSTRUCTIONS, replace_functions};
use crate::analysis::{Exit, Interval, Loop, Nesting, Ranges, Trips, count_trips};
use crate::d3d9::{Fate, fate, predicate_loops};
use crate::target::Target;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "unroll",
    "Unrolls loops that are marked, that the target cannot run, or that are small.",
    run,
)
.required();

/// The most iterations of a loop that has to be unrolled.
const MOST_FORCED: u32 = 65536;
/// The values that may be computed to find the lengths of loops.
const MOST_STEPS: usize = 1 << 23;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut steps = MOST_STEPS;
    bounds::find_bad_indices(program);
    predicate_loops(program, &mut steps);
    let changed = replace_functions(program, |program, function| {
        if !Nesting::has_loops(function) {
            return None;
        }
        let nesting = Nesting::new(function);
        let needs = needs(program, function, &nesting, context.diagnostics);
        let diagnostics = &mut *context.diagnostics;
        let ranges = OnceCell::new();
        let mut unroller = Unroller {
            program,
            function,
            nesting,
            needs,
            ranges,
            diagnostics,
            size: 0,
            steps,
        };
        // Loops whose bounds depend on an outer counter get their turn while the outer one is copied.
        let is_wanted = |head| {
            unroller
                .decide(head, &|value| function.constant_bits(value))
                .is_some()
        };
        let mut heads = function
            .blocks
            .iter()
            .filter(|(_, block)| matches!(block.terminator, Terminator::Loop { .. }))
            .map(|(id, _)| id);
        let mut unrolled = heads
            .any(is_wanted)
            .then(|| rebuild(function, true, &mut unroller))?;
        bounds::confine_accesses(program, &mut unrolled);
        Some(unrolled)
    });
    context.diagnostics.check().map(|()| changed)
}

/// Reports the loops that had to be unrolled and could not be.
pub(super) fn report_remaining(
    program: &Program,
    function: &Function,
    diagnostics: &mut Diagnostics,
) {
    if !Nesting::has_loops(function) {
        return;
    }
    let needs = needs(program, function, &Nesting::new(function), diagnostics);
    for (id, block) in function.blocks.iter() {
        match block.terminator {
            Terminator::Loop {
                hint: Hint::Keep, ..
            } if needs[id.index()] == Need::Forced => {
                diagnostics.error(
                    block.span,
                    Diag::CannotKeepLoop,
                    format!(
                        "the loop is marked [loop], but {} needs it unrolled",
                        program.profile
                    ),
                );
            }
            Terminator::Loop { .. } if needs[id.index()] == Need::Forced => {
                diagnostics.error(
                    block.span,
                    Diag::CannotUnroll,
                    "the loop must be unrolled, but its length is not known; give one with [unroll(n)]",
                );
            }
            Terminator::Loop { merge, .. }
                if function[merge].terminator == Terminator::Unreachable
                    && !Nesting::blocks_inside(function, id).any(|inner| {
                        matches!(function[inner].terminator, Terminator::Return(_))
                    }) =>
            {
                // FXC finds nothing wrong in a shader that has no results to wait for.
                if program
                    .elements
                    .iter()
                    .any(|(_, element)| element.port != Port::Input)
                    || writes_memory(function)
                {
                    diagnostics.error(block.span, Diag::InfiniteLoop, "the loop never ends");
                } else {
                    diagnostics.warning(block.span, Diag::InfiniteLoop, "the loop never ends");
                }
            }
            _ => {}
        }
    }
}

fn writes_memory(function: &Function) -> bool {
    function
        .placed()
        .any(|id| function[id].op.effect() == Effect::Writes && function[id].op != Op::Discard)
}

/// How a loop is unrolled: see [`Plan::Unroll`].
#[derive(Clone, Copy)]
struct Length {
    copies: u32,
    forced_exit: Option<Exit>,
}

/// Gives the bits of a value from before a loop, if it is a constant.
type Constants<'a> = &'a dyn Fn(Value) -> Option<u64>;

struct Unroller<'a> {
    program: &'a Program,
    function: &'a Function,
    nesting: Nesting,
    needs: Vec<Need>,
    ranges: OnceCell<Ranges<'a>>,
    diagnostics: &'a mut Diagnostics,
    /// The instructions copied so far, folded ones included.
    size: usize,
    /// What is left of [`MOST_STEPS`].
    steps: usize,
}

impl<'a> Rewrite<'a> for Unroller<'_> {
    fn plan(&mut self, site: &Site<'_>) -> Plan<'a> {
        match self.decide(site.head, &|value| site.constant(value)) {
            Some(Length {
                copies,
                forced_exit,
            }) if self.make_room(site.head, copies) => Plan::Unroll {
                copies,
                forced_exit,
            },
            _ => Plan::Copy,
        }
    }
}

impl Unroller<'_> {
    /// How to unroll the construct that `head` opens, if it is a loop that should be.
    fn decide(&mut self, head: BlockId, outside: Constants<'_>) -> Option<Length> {
        let Terminator::Loop { hint, .. } = self.function[head].terminator else {
            return None;
        };
        let flags = self.program.flags;
        let need = self.needs[head.index()];
        let is_eager = need > Need::None || flags.contains(Flags::AVOID_FLOW_CONTROL);
        let keeps_loops = flags.contains(Flags::PREFER_FLOW_CONTROL)
            || flags.level() == OptimisationLevel::Disabled;
        if (hint == Hint::Keep && Target::of(self.program.profile).static_loops)
            || self.size > MOST_INSTRUCTIONS
            || self.diagnostics.error_count() > 0
        {
            return None;
        }
        let fate = fate(self.program, self.function, head).filter(|_| need < Need::Literal);
        let most = match (hint, fate) {
            (Hint::Unroll(Some(count)), _) => count.min(MOST_FORCED),
            (Hint::SingleTrip, _) => 1,
            _ if is_eager => MOST_FORCED,
            // Only a loop that ends in its first iteration goes.
            _ if keeps_loops => 0,
            (_, Some(Fate::Arithmetic)) => Abilities::ITERATIONS + 1,
            _ => MOST_CHOSEN,
        };
        let length = self.measure(head, most, outside);
        if self.steps == 0 {
            let message =
                format!("counting the iterations of loops passes the limit of {MOST_STEPS} steps");
            self.diagnostics
                .error(self.function[head].span, Diag::CannotUnroll, message);
            return None;
        }
        let length = length?;

        let function = self.function;
        let insts =
            || Nesting::blocks_inside(function, head).flat_map(|block| &function[block].insts);
        let growth = insts().count() * length.copies as usize;
        let is_known = |value| outside(value).is_some();
        let derives = || insts().any(|&id| function[id].op.effect() == Effect::Convergent);
        let is_better = match (fate, need) {
            // FXC keeps such a loop unless it takes derivatives, and the choice shows in the sizes of uniforms.
            (Some(Fate::Kept), Need::Convenient)
                if !flags.contains(Flags::AVOID_FLOW_CONTROL) && !derives() =>
            {
                beats_selecting(function, head, length.copies, &is_known)
            }
            // Few devices have more than the 512 slots that model 3 promises.
            (Some(Fate::Kept), Need::Convenient | Need::Preferred) => growth <= Fate::ROOM,
            // Where there are only static loops there are few slots too, and a sine takes ten of them.
            (Some(Fate::Kept), Need::None)
                if !is_eager && !Target::of(self.program.profile).loops =>
            {
                length.copies <= 2
            }
            (Some(Fate::Arithmetic), _)
                if self.size + function.placed().count() + growth <= Fate::ROOM =>
            {
                true
            }
            _ => is_eager || is_worth_it(function, head, length.copies, &is_known),
        };
        is_better.then_some(length)
    }

    /// The fewest copies that do the work of a loop of at most `most` iterations.
    ///
    /// Constants give an exact count. A loop that has to go may also be bounded by the arrays that it indexes, by the
    /// count in its attribute, and by the ranges of values.
    fn measure(&mut self, head: BlockId, most: u32, outside: Constants<'_>) -> Option<Length> {
        let (program, function) = (self.program, self.function);
        let Terminator::Loop { hint, header, .. } = function[head].terminator else {
            return None;
        };
        let need = self.needs[head.index()];
        let given = if let Hint::Unroll(count) = hint {
            count
        } else {
            (hint == Hint::SingleTrip).then_some(1)
        };
        let uses_bounds =
            need == Need::Forced || (need == Need::Literal && Target::of(program.profile).loops);
        let trips = count_trips(
            program,
            function,
            &self.nesting,
            head,
            (most, uses_bounds),
            outside,
            &mut self.steps,
        );
        let counted = match (trips, given) {
            (Trips::Known(copies), _) if given.is_none_or(|given| copies <= given) => {
                Some(Length {
                    copies,
                    forced_exit: None,
                })
            }
            (Trips::Bounded(whole), _) => {
                cut_short(function, header, hint, whole.min(given.unwrap_or(whole)))
            }
            (_, Some(whole)) => cut_short(function, header, hint, whole),
            _ => None,
        };
        let subject = Loop {
            program,
            function,
            nesting: &self.nesting,
            head,
        };
        if !uses_bounds || (matches!(trips, Trips::Known(_)) && subject.has_one_plain_exit()) {
            return counted;
        }
        let interval = |value| match outside(value) {
            Some(bits) => Interval::constant(function.ty(value), bits),
            None => self
                .ranges
                .get_or_init(|| Ranges::with_floats(program, function))
                .interval_within(value, head),
        };
        let most_entries = counted.map_or(most + 1, |counted| counted.copies - 1);
        let ranged = subject.most_entries(most_entries, &interval, &mut self.steps);
        ranged
            .map(|(copies, forced_exit)| Length {
                copies,
                forced_exit,
            })
            .or(counted)
    }

    /// Counts the copies of a loop against the limit, and says whether they fit.
    fn make_room(&mut self, head: BlockId, copies: u32) -> bool {
        let blocks = Nesting::blocks_inside(self.function, head).map(|id| &self.function[id]);
        let size: usize = blocks
            .map(|block| 1 + block.insts.len() + block.terminator.args().len() / 4)
            .sum();
        self.size += size * copies as usize;
        if self.size > MOST_INSTRUCTIONS {
            let message = format!("unrolling passes the limit of {MOST_INSTRUCTIONS} instructions");
            self.diagnostics
                .error(self.function[head].span, Diag::CannotUnroll, message);
        }
        self.size <= MOST_INSTRUCTIONS
    }
}

/// How to stop a loop after `whole` iterations, at its first exit.
fn cut_short(function: &Function, header: BlockId, hint: Hint, whole: u32) -> Option<Length> {
    let is_break = |arm: BlockId| {
        matches!(
            function[arm].terminator,
            Terminator::Jump {
                kind: JumpKind::Break,
                ..
            }
        )
    };
    let is_exit = |&block: &BlockId| matches!(function[block].terminator, Terminator::If { then, otherwise, .. } if is_break(then) || is_break(otherwise));
    let first = std::iter::successors(Some(header), |&block| function[block].terminator.merge())
        .find(is_exit)?;
    // A `do` loop tests at its end; the others, before their body. A later exit is a `break`, whose arm must not be forced.
    let rest = &function[function[first].terminator.merge()?];
    let tests_last = rest.insts.is_empty()
        && rest.terminator.merge().is_none()
        && hint != Hint::SingleTrip
        && whole > 0;
    let exit = Exit {
        block: first,
        truth: is_break(function[first].terminator.successors()[0]),
        passed: 0,
    };
    Some(Length {
        copies: whole.saturating_add(if tests_last { 0 } else { 1 }),
        forced_exit: Some(exit),
    })
}
