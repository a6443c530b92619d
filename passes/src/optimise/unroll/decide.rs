//! Whether one loop is unrolled.
//!
//! The decision has three inputs: the source's attribute, the loop's [`Need`], and on a target with
//! restricted loops its [`LoopSupport`]. It takes four steps, which [`Unroller::decide`] lists.
//! Any choice gives right code, as long as `copies.rs` gives enough copies. The rules only serve
//! legality and size, and give uniforms the same sizes and registers as FXC does.

use std::fmt;

use hlslc_common::Flags;
use hlslc_vsir::{BlockId, Effect, Hint, InstId};

use super::copies::tests_last;
use super::cost::Body;
use super::needs::Need;
use super::{Constants, MOST_STEPS, Unroller};
use crate::analysis::Nesting;
use crate::optimise::rebuild::Unrolling;
use crate::target::LoopSupport;

/// The highest trip count of any loop that is unrolled.
const MOST_FORCED_TRIPS: u32 = 65536;

/// The copies of a loop that tests first and runs once: the body, and the test that ends it. So few
/// copies are made without asking their cost. That includes a `do` loop that runs twice.
const FEW_COPIES: u32 = 2;

/// What becomes of a loop, and why.
pub(super) enum Decision {
    Unroll(Unrolling, Motive),
    Keep(Obstacle),
}

/// Why a loop is unrolled.
#[derive(Clone, Copy)]
pub(super) enum Motive {
    Needed(Need),
    AvoidFlowControl,
    FewCopies,
    TargetPrefersCopies,
    Cheaper,
}

/// Why a loop stays.
#[derive(Clone, Copy)]
pub(super) enum Obstacle {
    Marked,
    NoTripCount {
        most_trips: u32,
    },
    TooLarge,
    TargetPrefersLoop,
    /// An error has been reported.
    Error,
}

impl Unroller<'_> {
    /// Decides on the loop that `head` opens. `outside` gives the constants from before it.
    pub(super) fn decide(&mut self, head: BlockId, outside: Constants<'_>) -> Decision {
        let hint = self.function[head].terminator.hint().unwrap_or_default();
        let need = self.needs[head.index()];

        // Step 1: `[loop]` wins over every need, unless the target has no loops at all (one with
        // dynamic loops has `static_loops` too). If the code is illegal with the loop in it,
        // `check-loops` or the check of the operand reports that.
        if hint == Hint::Keep && self.target.static_loops {
            return Decision::Keep(Obstacle::Marked);
        }
        if self.diagnostics.error_count() > 0 {
            return Decision::Keep(Obstacle::Error);
        }

        // Step 2: the highest trip count that could lead to unrolling. Counting runs the loop at
        // compile time, so it stops there. The target has a say only if the loop may stay.
        let support = self
            .target
            .flow
            .loop_support(self.program, self.function, head)
            .filter(|_| need.is_optional());
        let most_trips = self.most_trips(hint, need, support);

        // Step 3: the number of copies that do all of the loop's work.
        let unrolling = self.count_copies(head, most_trips, outside);
        if self.steps_left == 0 {
            let message =
                format!("counting the iterations of loops passes the limit of {MOST_STEPS} steps");
            return Decision::Keep(self.report_limit(head, message));
        }
        let Some(unrolling) = unrolling else {
            return Decision::Keep(Obstacle::NoTripCount { most_trips });
        };

        // Step 4: whether so many copies are better than the loop.
        match self.weigh(head, unrolling.copies, support, outside) {
            Ok(motive) => Decision::Unroll(unrolling, motive),
            Err(obstacle) => Decision::Keep(obstacle),
        }
    }

    fn most_trips(&self, hint: Hint, need: Need, support: Option<LoopSupport>) -> u32 {
        match hint {
            Hint::Unroll(Some(count)) => count.min(MOST_FORCED_TRIPS),
            Hint::SingleTrip => 1,
            _ if need != Need::None || self.avoids_flow_control() => MOST_FORCED_TRIPS,
            // Nothing is unrolled by choice. A loop that ends at its first test still goes.
            _ if self.most_chosen_trips == 0 => 0,
            _ if support == Some(LoopSupport::PreferUnrolled) => {
                self.target.flow.most_iterations().saturating_add(1)
            }
            _ => self.most_chosen_trips,
        }
    }

    /// The target's preference comes first where it has one. Then any need wins, and last the cost.
    fn weigh(
        &self,
        head: BlockId,
        copies: u32,
        support: Option<LoopSupport>,
        outside: Constants<'_>,
    ) -> Result<Motive, Obstacle> {
        let need = self.needs[head.index()];
        let body = || Body::estimate(self.function, head, outside);
        // The last copy of a loop that tests first is only that test.
        let trips = copies - u32::from(!tests_last(self.function, head));
        let growth = self.insts_inside(head).count() * copies as usize;
        // Direct3D 9 has few instruction slots, so its preferences hold only while the code fits.
        let room = self.target.flow.room_for_unrolling();

        match (support, need) {
            // A loop that stays selects among all rows of the array, so all of them count as used.
            // FXC keeps it unless it takes derivatives, and that shows in the sizes of uniforms.
            (Some(LoopSupport::PreferKept), Need::IndexesUniforms)
                if !self.avoids_flow_control() && !self.takes_derivatives(head) =>
            {
                return if body().beats_selecting(trips) {
                    Ok(Motive::Needed(need))
                } else {
                    Err(Obstacle::TargetPrefersLoop)
                };
            }
            (Some(LoopSupport::PreferKept), Need::IndexesUniforms | Need::IndexesVariable)
                if growth > room =>
            {
                return Err(Obstacle::TooLarge);
            }
            // A target with only static loops has the fewest slots, and one sine takes ten of them.
            (Some(LoopSupport::PreferKept), Need::None)
                if !self.target.loops && !self.avoids_flow_control() && copies > FEW_COPIES =>
            {
                return Err(Obstacle::TargetPrefersLoop);
            }
            (Some(LoopSupport::PreferUnrolled), _)
                if self.copied + self.function.placed().count() + growth <= room =>
            {
                return Ok(Motive::TargetPrefersCopies);
            }
            _ => {}
        }

        if need != Need::None {
            Ok(Motive::Needed(need))
        } else if self.avoids_flow_control() {
            Ok(Motive::AvoidFlowControl)
        } else if copies <= FEW_COPIES {
            Ok(Motive::FewCopies)
        } else if body().is_cheaper_unrolled(trips) {
            Ok(Motive::Cheaper)
        } else {
            Err(Obstacle::TooLarge)
        }
    }

    /// `/Gfa`.
    fn avoids_flow_control(&self) -> bool {
        self.program.flags.contains(Flags::AVOID_FLOW_CONTROL)
    }

    fn insts_inside(&self, head: BlockId) -> impl Iterator<Item = InstId> {
        Nesting::blocks_inside(self.function, head)
            .flat_map(|block| self.function[block].insts.iter().copied())
    }

    fn takes_derivatives(&self, head: BlockId) -> bool {
        self.insts_inside(head)
            .any(|id| self.function[id].op.effect() == Effect::Convergent)
    }
}

impl fmt::Display for Motive {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Needed(need) => need.reason(),
            Self::AvoidFlowControl => "/Gfa is given",
            Self::FewCopies => "it takes at most two copies",
            Self::TargetPrefersCopies => "it holds little but arithmetic, and the copies fit",
            Self::Cheaper => "the copies are cheaper than the loop",
        })
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Marked => "it is marked [loop]",
            Self::NoTripCount { most_trips: 0 } => "nothing requires it, and loops are to be kept",
            Self::NoTripCount { most_trips } => {
                return write!(out, "its trip count is unknown or above {most_trips}");
            }
            Self::TooLarge => "the copies would be too large",
            Self::TargetPrefersLoop => "the loop takes fewer of the profile's instruction slots",
            Self::Error => "there has been an error",
        })
    }
}
