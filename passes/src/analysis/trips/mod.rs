//! What running a loop's iterations at compile time shows: its trip count, the ranges of its parameters, and the
//! indices that pass the end of an array.

mod simulation;

use std::cell::RefCell;

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{BlockId, Function, Hint, IndexCheck, InstId, Op, Program, Terminator, Value};

pub use self::simulation::split_offset;
use self::simulation::{Domain, Simulation, Tests};
use super::{Interval, Nesting};

/// What constants show of a loop's length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trips {
    /// The body is entered at most this often; the last entry surely leaves.
    Known(u32),
    /// After this many whole iterations, the next would index outside an array.
    Bounded(u32),
    Unknown,
}

/// A way out of a loop: the `if` that ends `block`, when its condition is `truth`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit {
    pub block: BlockId,
    pub truth: bool,
    /// In how many of the first iterations it is surely not taken.
    pub passed: u32,
}

/// The most iterations that are followed on intervals or in search of a bad index. FXC follows as many.
const MOST_FOLLOWED: u32 = 1024;

/// The iterations after which a loop whose exits are still open gives its counters no range. Most such loops run up to
/// a number that can be anything.
const MOST_UNDECIDED: u32 = 256;

/// The loop that `head` opens.
///
/// Each method takes `outside`, which gives what is known of the values from before the loop, and `steps`, from which
/// it takes one for each value that it computes. Once those run out it finds nothing.
#[derive(Clone, Copy)]
pub struct Loop<'a> {
    pub program: &'a Program,
    pub function: &'a Function,
    pub nesting: &'a Nesting,
    pub head: BlockId,
}

/// Counts the iterations, up to `most`, of the loop that `head` opens, by constants alone. `outside` gives the bits of
/// those from before the loop. Array bounds are considered only if `use_bounds`.
pub fn count_trips(
    program: &Program,
    function: &Function,
    nesting: &Nesting,
    head: BlockId,
    (most, use_bounds): (u32, bool),
    outside: &dyn Fn(Value) -> Option<u64>,
    steps: &mut usize,
) -> Trips {
    let subject = Loop {
        program,
        function,
        nesting,
        head,
    };
    let indices = if use_bounds {
        subject.indices()
    } else {
        Vec::new()
    };
    let outside = |value| subject.constant_or_any(value, outside(value));
    let mut run = Simulation::new(subject, Domain::Constants, &outside);
    let mut bound = None;
    for done in 0..=most {
        let paths = run.paths();
        if !paths.may_repeat() {
            return Trips::Known(done + 1);
        }
        let is_outside = |check: &IndexCheck| {
            run.interval(check.index)
                .bits()
                .is_some_and(|index| index >= check.length)
                && run.is_entered(check.block) == Some(true)
        };
        if bound.is_none() && done > 0 && indices.iter().any(is_outside) {
            bound = Some(done);
        }
        let seeks_bound = bound.is_none() && !indices.is_empty();
        if !(seeks_bound || run.is_decidable(&paths)) || !run.advance(&paths, steps) {
            break;
        }
    }
    bound
        .filter(|_| *steps > 0)
        .map_or(Trips::Unknown, Trips::Bounded)
}

impl Loop<'_> {
    /// How often, if at most `most` times, the body can be entered by the intervals of values; and the exit that the
    /// last entry takes.
    pub fn most_entries(
        self,
        most: u32,
        outside: &dyn Fn(Value) -> Interval,
        steps: &mut usize,
    ) -> Option<(u32, Option<Exit>)> {
        let mut run = Simulation::new(self, Domain::Intervals, outside);
        let mut earlier = Vec::new();
        for entries in 1..=most.min(MOST_FOLLOWED) {
            let paths = run.paths();
            if !paths.may_repeat() {
                let exit = paths.exit.map(|(block, truth)| {
                    let passing = earlier
                        .iter()
                        .take_while(|tests: &&Tests| tests.contains(&(block, !truth)));
                    // A sum that wraps may end the loop at once, so that test stays.
                    Exit {
                        block,
                        truth,
                        passed: if run.assumes_no_wrap {
                            0
                        } else {
                            passing.count() as u32
                        },
                    }
                });
                return Some((entries, exit));
            }
            earlier.push(paths.decided.clone());
            run.advance(&paths, steps).then_some(())?;
        }
        None
    }

    /// The intervals, over all iterations, of those of the header's parameters that stay bounded.
    pub(super) fn param_intervals(
        self,
        outside: &dyn Fn(Value) -> Interval,
        steps: &mut usize,
    ) -> Vec<(InstId, Interval)> {
        let Terminator::Loop { header, .. } = self.function[self.head].terminator else {
            return Vec::new();
        };
        let params = &self.function[header].params;
        let mut run = Simulation::new(self, Domain::Intervals, outside);
        let mut all: Vec<_> = run
            .counters
            .iter()
            .map(|&(position, known)| (params[position], known.interval))
            .collect();
        for done in 0..MOST_FOLLOWED {
            let paths = run.paths();
            if !paths.may_repeat() {
                return all;
            }
            let is_in_vain = done == MOST_UNDECIDED && !run.is_decidable(&paths);
            if all.is_empty() || is_in_vain || !run.advance(&paths, steps) {
                break;
            }
            for (param, interval) in &mut all {
                *interval = interval.or(run.interval(param.lane(0)));
            }
        }
        Vec::new()
    }

    /// An index that is outside its array in an iteration that surely gets to it once the loop starts, and its value.
    pub fn bad_index(
        self,
        outside: &dyn Fn(Value) -> Option<u64>,
        steps: &mut usize,
    ) -> Option<(IndexCheck, u32)> {
        let Self {
            function,
            nesting,
            head,
            ..
        } = self;
        let checks = function.index_checks_in(Nesting::inside(function, head));
        checks.first()?;
        // Like FXC, this gives the counter to an inner loop only if unrolling is going to.
        let is_unrolled = matches!(
            function[head].terminator,
            Terminator::Loop {
                hint: Hint::Unroll(_),
                ..
            }
        );
        let is_loop =
            |block: &BlockId| matches!(function[*block].terminator, Terminator::Loop { .. });
        let is_child = |&block: &BlockId| nesting.ancestors(block).find(is_loop) == Some(head);
        let inner: Vec<BlockId> = Nesting::blocks_inside(function, head)
            .filter(|block| is_unrolled && is_loop(block) && is_child(block))
            .collect();
        let most = match function[head].terminator {
            Terminator::Loop {
                hint: Hint::Unroll(Some(count)),
                ..
            } => count.min(MOST_FOLLOWED),
            _ => MOST_FOLLOWED,
        };
        let outside = |value| self.constant_or_any(value, outside(value));
        let run = RefCell::new(Simulation::new(self, Domain::Constants, &outside));
        let constant = |value| run.borrow_mut().interval(value).constant_bits();
        for _ in 0..most {
            let paths = run.borrow_mut().paths();
            let is_sure = |block| {
                block <= paths.surely_reached && run.borrow_mut().is_entered(block) == Some(true)
            };
            let direct = checks.iter().find_map(|check| {
                let index = constant(check.index)
                    .map(|index| index as u32)
                    .filter(|&index| index >= check.length && is_sure(check.block))?;
                Some((*check, index))
            });
            let mut entered = inner.iter().filter(|&&head| is_sure(head));
            let found = direct.or_else(|| {
                entered.find_map(|&head| Self { head, ..self }.bad_index(&constant, steps))
            });
            let has_known_index =
                !inner.is_empty() || checks.iter().any(|check| constant(check.index).is_some());
            if found.is_some()
                || paths.may_leave
                || !has_known_index
                || !run.borrow_mut().advance(&paths, steps)
            {
                return found;
            }
        }
        None
    }

    /// Whether the loop has one exit, under one comparison. A count by constants is then its exact length.
    pub fn has_one_plain_exit(self) -> bool {
        let Self {
            function,
            nesting,
            head,
            ..
        } = self;
        let mut exits = Nesting::blocks_inside(function, head)
            .filter(|&block| self.is_left_by(&function[block].terminator));
        let (Some(exit), None) = (exits.next(), exits.next()) else {
            return false;
        };
        let is_compound = |mut condition: Value| {
            if function.op(condition) == Op::Alu(Alu::Not) {
                condition = function.args(condition.inst())[0];
            }
            matches!(function.op(condition), Op::Alu(Alu::And | Alu::Or))
        };
        let mut tests = nesting.ancestors(exit).take_while(|&around| around != head);
        !tests.any(|test| matches!(function[test].terminator, Terminator::If { condition, .. } if is_compound(condition)))
    }

    fn is_left_by(self, end: &Terminator) -> bool {
        matches!(end, Terminator::Return(_))
            || end.receiver() == self.function[self.head].terminator.merge()
    }

    fn constant_or_any(self, value: Value, bits: Option<u64>) -> Interval {
        let ty = self.function.ty(value);
        bits.map_or(Interval::any(ty), |bits| Interval::constant(ty, bits))
    }

    /// The computed indices in the loop: those that the source applies, and those of rows and resources.
    fn indices(self) -> Vec<IndexCheck> {
        let Self {
            program,
            function,
            head,
            ..
        } = self;
        let room = |id: InstId| match function[id].op {
            Op::Load { variable, row }
            | Op::Store { variable, row }
            | Op::Table { variable, row } => program.variables[variable].rows.checked_sub(row),
            Op::Uniform { resource, row } => {
                let constants = program.resources[resource].constants.iter();
                let ends = constants.map(|constant| (constant.offset + constant.size).div_ceil(16));
                ends.filter(|&end| end > row).min().map(|end| end - row)
            }
            Op::Resource(resource) => {
                Some(program.resources[resource].count).filter(|&count| count > 0)
            }
            _ => None,
        };
        let mut found = function
            .index_checks_in(Nesting::inside(function, head))
            .to_vec();
        for block in Nesting::blocks_inside(function, head) {
            found.extend(function[block].insts.iter().filter_map(|&id| {
                let index = *function.args(id).first().filter(|index| index.is_some())?;
                Some(IndexCheck {
                    block,
                    index,
                    length: room(id)?,
                    span: function[id].span,
                })
            }));
        }
        found
    }
}
