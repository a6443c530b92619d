//! How many copies do all of a loop's work.
//!
//! There are four sources, and the least number wins, except that an array's bound is ignored if
//! constants give a count. The last three are upper bounds, for which the copies keep their tests.
//! That is poor code, so they are used only for a loop that must be unrolled.
//!
//! | Source | Why the last copy may leave |
//! |---|---|
//! | Running the loop on constants | Its exit folds |
//! | The count in `[unroll(n)]` | The attribute is defined to cut the loop short |
//! | An array that every iteration indexes | A further iteration would be out of bounds, which is undefined |
//! | Running the loop on the ranges of values | Its exit is taken for every value in those ranges |

use hlslc_vsir::{BlockId, Function, Hint, JumpKind, Terminator};

use super::needs::Need;
use super::{Constants, Unroller};
use crate::analysis::{ArrayBounds, Exit, Interval, Loop, Trips};
use crate::optimise::rebuild::Unrolling;

impl<'a> Unroller<'a> {
    /// How to unroll the loop that `head` opens, if its trip count is at most `most_trips`.
    pub(super) fn count_copies(
        &mut self,
        head: BlockId,
        most_trips: u32,
        outside: Constants<'_>,
    ) -> Option<Unrolling> {
        let function = self.function;
        let subject = Loop {
            program: self.program,
            function,
            nesting: self.analyses.nesting(function),
            head,
        };
        let need = self.needs[head.index()];
        // On a target with only static loops, a loop of unknown length is left for it to run.
        let takes_upper_bound = need.is_forced() || (need == Need::Literal && self.target.loops);
        let array_bounds = if takes_upper_bound {
            ArrayBounds::Use
        } else {
            ArrayBounds::Ignore
        };
        let trips = subject.trip_count(most_trips, array_bounds, outside, &mut self.steps_left);
        let by_constants = combine_with_attribute(function, head, trips);

        // With one plain exit, a count by constants is exact. With more, another may come sooner.
        let is_exact = matches!(trips, Trips::Known(_)) && subject.has_one_plain_exit();
        if !takes_upper_bound || is_exact {
            return by_constants;
        }
        let most_copies = match by_constants {
            Some(known) => known.copies - 1,
            None => most_trips + 1,
        };
        self.length_by_ranges(subject, most_copies, outside)
            .or(by_constants)
    }

    fn length_by_ranges(
        &mut self,
        subject: Loop<'a>,
        most_copies: u32,
        outside: Constants<'_>,
    ) -> Option<Unrolling> {
        let analyses = self.analyses;
        let function = subject.function;
        // The ranges are those of the source. In a copy of an outer loop a constant says more.
        let interval_of = |value| match outside(value) {
            Some(bits) => Interval::constant(function.ty(value), bits),
            None => analyses
                .ranges_with_floats(subject.program, function)
                .interval_within(value, subject.head),
        };
        // The builder knows no ranges and would not fold the last exit, so it is forced.
        let (copies, forced_exit) =
            subject.most_entries(most_copies, &interval_of, &mut self.steps_left)?;
        Some(Unrolling {
            copies,
            forced_exit,
        })
    }
}

/// The shorter of what constants and arrays show, and what the loop's attribute gives.
fn combine_with_attribute(function: &Function, head: BlockId, trips: Trips) -> Option<Unrolling> {
    let given = match function[head].terminator.hint().unwrap_or_default() {
        Hint::Unroll(count) => count,
        Hint::SingleTrip => Some(1),
        _ => None,
    };
    match (trips, given) {
        (Trips::Known(copies), _) if given.is_none_or(|given| copies <= given) => Some(Unrolling {
            copies,
            forced_exit: None,
        }),
        (Trips::Bounded(bound), _) => cut_short(function, head, bound.min(given.unwrap_or(bound))),
        (_, Some(given)) => cut_short(function, head, given),
        (_, None) => None,
    }
}

/// Stops a loop after `trips` whole iterations, by forcing its own test in the last copy.
fn cut_short(function: &Function, head: BlockId, trips: u32) -> Option<Unrolling> {
    let exit = own_test(function, head)?;
    // A `do` loop tests at its end, so its last copy is a whole iteration. Any other loop needs a
    // further copy, which leaves before it does anything.
    let runs_once = function[head].terminator.hint() == Some(Hint::SingleTrip);
    let copies = if tests_last(function, head) && !runs_once && trips > 0 {
        trips
    } else {
        trips.saturating_add(1)
    };
    Some(Unrolling {
        copies,
        forced_exit: Some(exit),
    })
}

/// A loop's own test is its first exit. A later one is a `break` of the source, whose arm may do
/// work that must not be forced to happen.
fn own_test(function: &Function, head: BlockId) -> Option<Exit> {
    let Terminator::Loop { header, .. } = function[head].terminator else {
        return None;
    };
    let mut top_level = std::iter::successors(Some(header), |&it| function[it].terminator.merge());
    top_level.find_map(|block| exit_at(function, block))
}

/// Whether nothing follows the loop's own test, as in a `do` loop.
pub(super) fn tests_last(function: &Function, head: BlockId) -> bool {
    let rest = own_test(function, head).and_then(|exit| function[exit.block].terminator.merge());
    rest.is_some_and(|it| {
        function[it].insts.is_empty() && function[it].terminator.merge().is_none()
    })
}

/// The exit at the end of `block`, if that is an `if` with an arm that breaks.
fn exit_at(function: &Function, block: BlockId) -> Option<Exit> {
    let Terminator::If {
        then, otherwise, ..
    } = function[block].terminator
    else {
        return None;
    };
    let breaks = |arm: BlockId| function[arm].terminator.jump_kind() == Some(JumpKind::Break);
    (breaks(then) || breaks(otherwise)).then_some(Exit {
        block,
        truth: breaks(then),
        passed: 0,
    })
}
