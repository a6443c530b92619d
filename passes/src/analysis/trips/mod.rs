//! Trip counts, found by running a loop's iterations at compile time. The same runs give the ranges
//! of a loop's parameters, and the indices that pass the end of an array.
//!
//! There is no closed form, as there is in LLVM's scalar evolution. HLSL must unroll whatever FXC
//! unrolls, and that includes loops whose counters are floats, are multiplied, or come from tables.
//! [`simulation`] computes the values of one iteration, and [`paths`] follows its branches.
//!
//! An *entry* is one arrival at the loop's header. `for (i = 0; i < 4; i++)` has five, since the
//! last one only tests and leaves.

mod indices;
mod paths;
mod simulation;

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{BlockId, Function, IndexCheck, InstId, Op, Program, Terminator, Value};

use self::paths::Decisions;
pub use self::simulation::split_offset;
use self::simulation::{Domain, Simulation};
use super::{Interval, Nesting};

/// The most iterations that are followed on intervals or in search of a bad index. FXC follows as
/// many.
const MOST_FOLLOWED: u32 = 1024;

/// The iterations after which a loop whose exits are still undecided gives its counters no range.
/// Most such loops run up to a number that can be anything.
const MOST_UNDECIDED: u32 = 256;

/// What constants show of a loop's trip count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trips {
    /// There are at most this many entries; the last one surely leaves.
    Known(u32),
    /// After this many whole iterations, the next would index outside an array.
    Bounded(u32),
    Unknown,
}

/// Whether a loop may be taken to end before it indexes outside an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArrayBounds {
    Ignore,
    Use,
}

/// A way out of a loop: the `if` that ends `block`, when its condition is `truth`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit {
    pub block: BlockId,
    pub truth: bool,
    /// In how many of the first iterations it is surely not taken.
    pub passed: u32,
}

/// The loop that `head` opens.
///
/// The methods take `outside`, which gives what is known of the values from before the loop, and
/// `steps`, from which they take one for each value that they compute. Once the steps have run out
/// they find nothing.
#[derive(Clone, Copy)]
pub struct Loop<'a> {
    pub program: &'a Program,
    pub function: &'a Function,
    pub nesting: &'a Nesting,
    pub head: BlockId,
}

impl Loop<'_> {
    /// Follows up to `most` whole iterations, by constants alone. So a copy of the loop that has
    /// been unrolled this often folds to straight code.
    pub fn trip_count(
        self,
        most: u32,
        bounds: ArrayBounds,
        outside: &dyn Fn(Value) -> Option<u64>,
        steps: &mut usize,
    ) -> Trips {
        let indices = match bounds {
            ArrayBounds::Use => self.computed_indices(),
            ArrayBounds::Ignore => Vec::new(),
        };
        let outside = |value| self.constant_or_any(value, outside(value));
        let mut run = Simulation::new(self, Domain::Constants, &outside);
        let mut bound = None;
        for done in 0..=most {
            let paths = run.paths();
            if !paths.may_repeat() {
                return Trips::Known(done + 1);
            }
            // A bound is only noted, since an exact count that comes later is the better answer. An
            // index that is outside from the start is a fault of the source, and bounds nothing.
            let is_outside = |check: &IndexCheck| {
                let index = run.interval(check.index).bits();
                index.is_some_and(|index| index >= check.length)
                    && run.is_entered(check.block) == Some(true)
            };
            if bound.is_none() && done > 0 && indices.iter().any(is_outside) {
                bound = Some(done);
            }
            let seeks_bound = bound.is_none() && !indices.is_empty();
            let may_learn_more = seeks_bound || run.is_decidable(&paths);
            if !may_learn_more || !run.advance(&paths, steps) {
                break;
            }
        }
        match bound {
            Some(done) if *steps > 0 => Trips::Bounded(done),
            _ => Trips::Unknown,
        }
    }

    /// How many entries the intervals of values allow, if that is at most `most`; and the exit that
    /// the last entry takes. Folding will not find that exit, so the unroller has to force it.
    pub fn most_entries(
        self,
        most: u32,
        outside: &dyn Fn(Value) -> Interval,
        steps: &mut usize,
    ) -> Option<(u32, Option<Exit>)> {
        let mut run = Simulation::new(self, Domain::Intervals, outside);
        let mut earlier: Vec<Decisions> = Vec::new();
        for entries in 1..=most.min(MOST_FOLLOWED) {
            let paths = run.paths();
            if !paths.may_repeat() {
                // A sum that wraps may end the loop at once, so then no test is surely passed.
                if run.assumes_no_wrap {
                    earlier.clear();
                }
                let exit = paths.exit.map(|(block, truth)| {
                    let is_passed = |decided: &&Decisions| decided.contains(&(block, !truth));
                    let passed = earlier.iter().take_while(is_passed).count() as u32;
                    Exit {
                        block,
                        truth,
                        passed,
                    }
                });
                return Some((entries, exit));
            }
            earlier.push(paths.decided.clone());
            if !run.advance(&paths, steps) {
                break;
            }
        }
        None
    }

    /// For each entry, the bits of those of the `watched` values that are constants in it. `None`
    /// unless constants decide every exit in every iteration, and end the loop within `most` trips.
    pub fn trace(
        self,
        watched: &[Value],
        most: u32,
        steps: &mut usize,
    ) -> Option<Vec<Vec<Option<u32>>>> {
        let outside = |value| self.constant_or_any(value, self.function.constant_bits(value));
        let mut run = Simulation::new(self, Domain::Constants, &outside);
        let mut entries = Vec::new();
        for _ in 0..=most {
            let paths = run.paths();
            if paths.may_repeat() && paths.may_leave {
                break;
            }
            entries.push(watched.iter().map(|&it| run.interval(it).bits()).collect());
            if !paths.may_repeat() {
                return Some(entries);
            }
            if !run.advance(&paths, steps) {
                break;
            }
        }
        None
    }

    /// The intervals, over all iterations, of those of the header's parameters that stay bounded.
    pub(super) fn param_intervals(
        self,
        outside: &dyn Fn(Value) -> Interval,
        steps: &mut usize,
    ) -> Vec<(InstId, Interval)> {
        let params = &self.function[self.header()].params;
        let mut run = Simulation::new(self, Domain::Intervals, outside);
        let counters = run.counters.iter();
        let mut unions: Vec<(InstId, Interval)> = counters
            .map(|counter| (params[counter.position], counter.known.interval))
            .collect();
        for done in 0..MOST_FOLLOWED {
            let paths = run.paths();
            // The unions hold for every iteration only once the last one has been seen.
            if !paths.may_repeat() {
                return unions;
            }
            let is_in_vain = done == MOST_UNDECIDED && !run.is_decidable(&paths);
            if unions.is_empty() || is_in_vain || !run.advance(&paths, steps) {
                break;
            }
            for (param, union) in &mut unions {
                *union = union.or(run.interval(param.lane(0)));
            }
        }
        Vec::new()
    }

    /// Whether the loop has one exit, under one comparison. A count by constants is then exact.
    pub fn has_one_plain_exit(self) -> bool {
        let function = self.function;
        let mut exits = self.blocks().filter(|&block| self.is_left_from(block));
        let (Some(exit), None) = (exits.next(), exits.next()) else {
            return false;
        };
        let mut tests = self.constructs_around(exit);
        !tests.any(|test| match function[test].terminator {
            Terminator::If { condition, .. } => is_compound(function, condition),
            _ => false,
        })
    }

    /// The first block of the loop. Blocks stand in source order.
    fn header(self) -> BlockId {
        BlockId::new(self.head.index() + 1)
    }

    fn blocks(self) -> impl Iterator<Item = BlockId> {
        Nesting::blocks_inside(self.function, self.head)
    }

    /// The constructs inside the loop that hold `block`, innermost first.
    fn constructs_around(self, block: BlockId) -> impl Iterator<Item = BlockId> {
        let around = self.nesting.ancestors(block);
        around.take_while(move |&head| head != self.head)
    }

    /// Whether `block` ends in a return, or in a break from this loop.
    fn is_left_from(self, block: BlockId) -> bool {
        let terminator = &self.function[block].terminator;
        matches!(terminator, Terminator::Return(_))
            || terminator.receiver() == self.function[self.head].terminator.merge()
    }

    /// Whether `block` ends by going on to the next iteration of this loop.
    fn is_continued_from(self, block: BlockId) -> bool {
        self.function[block].terminator.receiver() == Some(self.header())
    }

    fn constant_or_any(self, value: Value, bits: Option<u64>) -> Interval {
        let ty = self.function.ty(value);
        bits.map_or(Interval::any(ty), |bits| Interval::constant(ty, bits))
    }
}

/// Whether a condition is an `and` or an `or`, or the inverse of one.
fn is_compound(function: &Function, mut condition: Value) -> bool {
    if function.op(condition) == Op::Alu(Alu::Not) {
        condition = function.args(condition.inst())[0];
    }
    matches!(function.op(condition), Op::Alu(Alu::And | Alu::Or))
}
