//! Full loop unrolling: where the source asks for it, where legal code needs it, and where the
//! copies are cheaper than the loop.
//!
//! # Algorithm
//! 1. `needs.rs` finds each loop's [`Need`]: the strongest reason to unroll it, if there is one.
//! 2. The function is [rebuilt](super::rebuild). As the walk meets a loop, `decide.rs` says whether
//!    to unroll it. It takes the number of copies from `copies.rs`, and their cost from `cost.rs`.
//! 3. `../confine.rs` makes legal the accesses whose index has become a literal out of bounds.
//!
//! Deciding during the walk goes from the outside in. An inner loop is met once for each copy of
//! the outer one, when the outer counter is a constant. So `for (j = 0; j < i; j++)` gets a trip
//! count of its own each time.
//!
//! # Terms
//! - The *trip count* is how often the whole body runs.
//! - A *copy* is one entry into the loop's header. A loop that tests first needs one more copy than
//!   its trip count, of which only the test is left. So `for (i = 0; i < 3; i++)` has four copies,
//!   and a `do` loop that runs three times has three.
//! - A *counter* is a parameter of the header that is a constant in every copy.
//! - A *forced exit* is a test whose condition the last copy replaces by a constant, so that it
//!   leaves. It is needed where the number of copies does not come from folding.
//!
//! # Invariants
//! - No loop is peeled or unrolled in part: the last copy never continues.
//! - Apart from a forced exit, each copy keeps every exit whose outcome is not known. So an upper
//!   bound on the trip count is as safe as an exact one: surplus copies are skipped at run time.
//! - Nothing fails for want of a trip count here, since a later round of the optimiser may find it.
//!   `check-loops` reports the loops that had to go and are still there.

mod copies;
mod cost;
mod decide;
pub(super) mod needs;

use hlslc_common::{Diag, Diagnostics, Flags};
use hlslc_vsir::{BlockId, Function, Hint, Program, Terminator, Value};

use self::decide::{Decision, Obstacle};
use self::needs::{Need, find_needs};
use super::rebuild::{Folding, Plan, Rewrite, Site, rebuild};
use super::{MOST_INSTRUCTIONS, loop_heads, replace_analysed_functions, size_of_terminator};
use crate::analysis::{FunctionAnalyses, Nesting};
use crate::target::Target;
use crate::{Context, Log, Outcome, Parameter, ParameterKind, Pass};

pub(super) const PASS: Pass = Pass::new(
    "unroll",
    "Unrolls loops that are marked, that the target cannot run, or that are small.",
    run,
)
.partly_required()
.parameters(&[TRIPS]);

const TRIPS: Parameter = Parameter::new(
    "trips",
    ParameterKind::Integer,
    "The highest trip count of a loop that is unrolled by choice; 32 by default.",
);
const DEFAULT_TRIPS: u32 = 32;

/// The values that may be computed to find the trip counts of one function's loops.
const MOST_STEPS: usize = 1 << 23;

/// Gives the bits of a value from before a loop, if it is a constant.
type Constants<'a> = &'a dyn Fn(Value) -> Option<u64>;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let folding = Folding::of(context);
    let mut most_chosen_trips = context
        .arguments
        .integer(TRIPS.name)
        .unwrap_or(DEFAULT_TRIPS);
    if context.only_required() || program.flags.contains(Flags::PREFER_FLOW_CONTROL) {
        most_chosen_trips = 0;
    }
    let changed =
        replace_analysed_functions(program, context.analyses, |program, function, analyses| {
            if !Nesting::has_loops(function) {
                return None;
            }
            let unroller = Unroller {
                program,
                function,
                analyses,
                target: Target::of(program.profile),
                needs: find_needs(program, function, analyses, context.diagnostics),
                most_chosen_trips,
                diagnostics: context.diagnostics,
                log: context.log,
                copied: 0,
                steps_left: MOST_STEPS,
            };
            unroller.unroll_function(folding)
        });
    context.diagnostics.check()?;
    Ok(changed)
}

/// The state of unrolling one function.
struct Unroller<'a> {
    program: &'a Program,
    function: &'a Function,
    analyses: &'a FunctionAnalyses,
    target: Target,
    /// By head.
    needs: Vec<Need>,
    /// The highest trip count of a loop that has no need to go.
    most_chosen_trips: u32,
    diagnostics: &'a mut Diagnostics,
    log: Log<'a>,
    /// The instructions that unrolling has copied so far, folded ones included.
    copied: usize,
    /// What is left of [`MOST_STEPS`].
    steps_left: usize,
}

impl Unroller<'_> {
    /// The function with loops unrolled, or `None` if all of them stay.
    fn unroll_function(mut self, folding: Folding) -> Option<Function> {
        // Most runs unroll nothing, so the function is only rebuilt once one loop is known to go.
        let function = self.function;
        let mut kept = Vec::new();
        for head in loop_heads(function) {
            match self.decide(head, &|value| function.constant_bits(value)) {
                Decision::Keep(obstacle) if self.log.wants_remarks() => kept.push((head, obstacle)),
                Decision::Keep(_) => {}
                Decision::Unroll(..) => {
                    let mut unrolled = rebuild(function, folding, &mut self);
                    super::confine::confine_accesses(self.program, &mut unrolled);
                    return Some(unrolled);
                }
            }
        }
        // After a change the pass runs again, so only now is the verdict on these loops final.
        for (head, obstacle) in kept {
            let remark = format_args!("not unrolled: {obstacle}");
            self.log.remark(function[head].span, remark);
        }
        None
    }

    /// Counts the copies of a loop against [`MOST_INSTRUCTIONS`].
    fn reserve_room(&mut self, head: BlockId, copies: u32) -> Result<(), Obstacle> {
        let blocks = Nesting::blocks_inside(self.function, head).map(|id| &self.function[id]);
        let size: usize = blocks
            .map(|block| block.insts.len() + size_of_terminator(&block.terminator))
            .sum();
        self.copied += size * copies as usize;
        if self.copied <= MOST_INSTRUCTIONS {
            return Ok(());
        }
        let message = format!("unrolling passes the limit of {MOST_INSTRUCTIONS} instructions");
        Err(self.report_limit(head, message))
    }

    /// Warns of an unmarked loop that has one copy wherever it stands, and not just in some copy of
    /// an outer loop.
    fn check_repeats(&mut self, head: BlockId) {
        let function = self.function;
        let block = &function[head];
        if matches!(block.terminator.hint(), Some(Hint::None | Hint::SingleTrip))
            && self.target.loops
            && block.span.line != 0
            && let Some(unrolling) = self.count_copies(head, 0, &|it| function.constant_bits(it))
            && unrolling.copies == 1
        {
            let message = "the loop never comes to a second iteration";
            self.diagnostics
                .warning(block.span, Diag::LoopNeverRepeats, message);
        }
    }

    fn report_limit(&mut self, head: BlockId, message: String) -> Obstacle {
        let span = self.function[head].span;
        self.diagnostics.error(span, Diag::CannotUnroll, message);
        Obstacle::Error
    }
}

impl<'a> Rewrite<'a> for Unroller<'_> {
    fn plan(&mut self, site: &Site<'_>) -> Plan<'a> {
        let block = &self.function[site.head];
        if !matches!(block.terminator, Terminator::Loop { .. }) {
            return Plan::Copy;
        }
        let decision = self.decide(site.head, &|value| site.constant(value));
        let Decision::Unroll(unrolling, motive) = decision else {
            return Plan::Copy;
        };
        if self.reserve_room(site.head, unrolling.copies).is_err() {
            return Plan::Copy;
        }
        if unrolling.copies == 1 {
            self.check_repeats(site.head);
        }
        self.log
            .remark(block.span, format_args!("unrolled: {motive}"));
        self.log.count("loops-unrolled", 1);
        self.log.count("bodies-copied", unrolling.copies as usize);
        Plan::Unroll(unrolling)
    }
}
