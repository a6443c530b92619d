//! The values of a loop, one iteration at a time. This is abstract interpretation (Cousot and
//! Cousot, 1977) on constants or on intervals, but iterations are never joined, so there is no
//! widening and no loss from it.
//!
//! The invariant: in its `n`th state the simulation's interval for a value holds whatever that
//! value is in the `n`th iteration of any real run that gets so far. It is true at first because
//! `outside` is true of the initial arguments, and [`Simulation::advance`] keeps it by taking the
//! union over every latch that may be reached.
//!
//! Values are computed on demand, so an iteration costs only what its exits and counters depend on.
//! Giving up on a value is always sound: it is then anything of its type.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{BlockId, Function, Op, Terminator, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Loop;
use super::paths::Paths;
use crate::analysis::ranges::Assume;
use crate::analysis::{Interval, Nesting};

/// How deep a chain of operations a counter or condition may be.
pub(super) const DEEPEST: u32 = 48;

/// What following the paths of an iteration costs, in values computed.
const STEPS_TO_FOLLOW: usize = 4;

/// What a simulation keeps of a value that is not a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Domain {
    /// Nothing. What it decides, the builder also folds in a copy of the loop.
    Constants,
    Intervals,
}

impl Domain {
    fn keeps(self, known: &Known) -> bool {
        self == Self::Intervals || known.interval.constant_bits().is_some()
    }
}

/// What is known of a value in one iteration.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Known {
    pub interval: Interval,
    /// It is this integer from before the loop, plus this constant.
    relative: Option<(Value, i32)>,
}

impl Known {
    fn within(interval: Interval) -> Self {
        Self {
            interval,
            relative: None,
        }
    }

    fn nothing(ty: Type) -> Self {
        Self::within(Interval::any(ty))
    }

    /// What is known of a value that is one of the two.
    fn or(self, other: Self) -> Self {
        Self {
            interval: self.interval.or(other.interval),
            relative: self.relative.filter(|_| self.relative == other.relative),
        }
    }
}

/// A parameter of the header of which something is known in this iteration.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Counter {
    /// Among the header's parameters.
    pub position: usize,
    pub known: Known,
}

pub(super) struct Simulation<'a> {
    pub subject: Loop<'a>,
    domain: Domain,
    outside: &'a dyn Fn(Value) -> Interval,
    /// The blocks of the loop that end in a jump, by its target.
    jumps_to: FxHashMap<BlockId, SmallVec<[BlockId; 2]>>,
    /// By block, from the header on: see [`Self::holds_jump`].
    holds_jump: Vec<bool>,
    /// A parameter that has once been unknown never comes back into this list.
    pub counters: Vec<Counter>,
    /// The values of this iteration that have been asked for.
    known: FxHashMap<Value, Known>,
    /// Some comparison has been decided by [`Self::relate`].
    pub assumes_no_wrap: bool,
}

impl<'a> Simulation<'a> {
    /// Stands at the start of the first iteration. `outside` gives the values from before the loop.
    pub fn new(subject: Loop<'a>, domain: Domain, outside: &'a dyn Fn(Value) -> Interval) -> Self {
        let function = subject.function;
        let mut simulation = Self {
            subject,
            domain,
            outside,
            jumps_to: FxHashMap::default(),
            holds_jump: vec![false; Nesting::inside(function, subject.head).len()],
            counters: Vec::new(),
            known: FxHashMap::default(),
            assumes_no_wrap: false,
        };
        for block in subject.blocks() {
            if let Terminator::Jump { target, .. } = function[block].terminator {
                simulation.jumps_to.entry(target).or_default().push(block);
            }
            if subject.is_left_from(block) || subject.is_continued_from(block) {
                for head in subject.constructs_around(block) {
                    simulation.holds_jump[head.index() - subject.header().index()] = true;
                }
            }
        }
        let initials = function[subject.head].terminator.args().iter().enumerate();
        let counters = initials.map(|(position, &initial)| Counter {
            position,
            known: simulation.before_loop(initial),
        });
        simulation.start_iteration(counters.collect());
        simulation
    }

    /// Whether `head` opens a construct that holds a return, or a break or continue of this loop.
    pub(super) fn holds_jump(&self, head: BlockId) -> bool {
        self.holds_jump[head.index() - self.subject.header().index()]
    }

    fn start_iteration(&mut self, mut counters: Vec<Counter>) {
        let function = self.subject.function;
        let params = &function[self.subject.header()].params;
        counters.retain(|it| it.known != Known::nothing(function[params[it.position]].ty));
        self.known.clear();
        for counter in &counters {
            let param = params[counter.position].lane(0);
            self.known.insert(param, counter.known);
        }
        self.counters = counters;
    }

    /// Goes on to the iteration after the one that has these `paths`, and takes the values computed
    /// from `steps`. Returns false if going on is in vain: the steps have run out, or no counter
    /// has changed, so that every later iteration would look like this one.
    pub fn advance(&mut self, paths: &Paths, steps: &mut usize) -> bool {
        let before = std::mem::take(&mut self.counters);
        let mut next = Vec::with_capacity(before.len());
        for &Counter { position, .. } in &before {
            if let Some(known) = self.passed_by(&paths.latches, position, 0) {
                next.push(Counter { position, known });
            }
        }
        *steps = steps.saturating_sub(STEPS_TO_FOLLOW + self.known.len());
        self.start_iteration(next);
        *steps > 0 && self.counters != before
    }

    /// The interval of a value in this iteration.
    pub fn interval(&mut self, value: Value) -> Interval {
        self.value(value, 0).interval
    }

    /// `depth` is how many operations lie between this value and the one that was first asked for.
    pub(super) fn value(&mut self, value: Value, depth: u32) -> Known {
        let function = self.subject.function;
        let inside = Nesting::inside(function, self.subject.head);
        let block = self.subject.nesting.block_of(value.inst());
        let Some(block) = block.filter(|block| inside.contains(&block.index())) else {
            return self.before_loop(value);
        };
        if let Some(&known) = self.known.get(&value) {
            return known;
        }
        let computed = match function.op(value) {
            _ if depth >= DEEPEST => None,
            Op::Param => self.merged_param(value, block, depth + 1),
            _ => self.result(value, depth + 1),
        };
        let known = computed
            .filter(|known| self.domain.keeps(known))
            .unwrap_or(Known::nothing(function.ty(value)));
        self.known.insert(value, known);
        known
    }

    fn before_loop(&self, value: Value) -> Known {
        let function = self.subject.function;
        let interval = (self.outside)(value);
        let can_be_a_base = self.domain == Domain::Intervals
            && function.ty(value) == Type::Int
            && interval.bits().is_none();
        Known {
            interval,
            relative: can_be_a_base.then(|| split_offset(function, value)),
        }
    }

    /// A parameter of `block` is the union of what the arms that may run pass to it.
    fn merged_param(&mut self, param: Value, block: BlockId, depth: u32) -> Option<Known> {
        let function = self.subject.function;
        let head = self.subject.nesting.owner(block)?;
        // A parameter of this loop that is not yet known is no counter, and those of an inner loop
        // change within one iteration of this one.
        if !matches!(
            function[head].terminator,
            Terminator::If { .. } | Terminator::Switch { .. }
        ) {
            return None;
        }
        let params = &function[block].params;
        let position = params.iter().position(|&it| it == param.inst())?;
        let mut jumps = self.jumps_to.get(&block)?.clone();
        jumps.retain(|&mut from| self.is_entered_from(head, from, depth) != Some(false));
        self.passed_by(&jumps, position, depth)
    }

    /// What the jumps that end `blocks` give to one parameter of their target.
    fn passed_by(&mut self, blocks: &[BlockId], position: usize, depth: u32) -> Option<Known> {
        let function = self.subject.function;
        let mut union: Option<Known> = None;
        for &block in blocks {
            let argument = function[block].terminator.args()[position];
            // An undefined value may be taken to be one of the others.
            if function.op(argument) != Op::Undef {
                let known = self.value(argument, depth);
                union = Some(union.map_or(known, |union| union.or(known)));
            }
        }
        union.filter(|union| self.domain.keeps(union))
    }

    /// The result of an instruction.
    fn result(&mut self, value: Value, depth: u32) -> Option<Known> {
        let Loop {
            program, function, ..
        } = self.subject;
        if self.domain == Domain::Constants && !self.may_be_constant(value, depth) {
            return None;
        }
        let mut operand = |operand| self.value(operand, depth).interval;
        let interval = Interval::of_result(program, function, value, Assume::AsFxc, &mut operand);
        match (self.domain, function.op(value), function.args(value.inst())) {
            (Domain::Intervals, Op::Alu(op), &[left, right]) if function.ty(left) == Type::Int => {
                let operands = [self.value(left, depth), self.value(right, depth)];
                Some(self.relate(op, operands, interval))
            }
            _ => Some(Known::within(interval)),
        }
    }

    /// Stopping at the first unknown operand keeps the search out of the loop's real work.
    fn may_be_constant(&mut self, value: Value, depth: u32) -> bool {
        let function = self.subject.function;
        match function.op(value) {
            // One known operand may decide these.
            Op::Alu(Alu::Select | Alu::And | Alu::Or) => true,
            Op::Alu(_) | Op::Dot | Op::Double(_) | Op::Table { .. } => {
                let mut present = function.args(value.inst()).iter().filter(|it| it.is_some());
                present.all(|&it| self.value(it, depth).interval.constant_bits().is_some())
            }
            _ => false,
        }
    }

    /// Adds to `interval`, the result of `op`, what follows from its operands being one number plus
    /// constants. This bounds `for (i = n; i < n + 4; i++)`. As in FXC, such sums are taken not to
    /// wrap between the start and the limit.
    fn relate(&mut self, op: Alu, [left, right]: [Known; 2], interval: Interval) -> Known {
        match (op, left.relative, right.relative) {
            (Alu::IAdd, Some((base, offset)), None) if let Some(step) = right.interval.bits() => {
                Known {
                    interval,
                    relative: Some((base, offset.wrapping_add(step.cast_signed()))),
                }
            }
            (_, Some((base, left)), Some((other_base, right)))
                if base == other_base && interval.bits().is_none() =>
            {
                let truth = match op {
                    Alu::ILt | Alu::ULt => left < right,
                    Alu::IGe | Alu::UGe => left >= right,
                    Alu::IEq => left == right,
                    Alu::INe => left != right,
                    _ => return Known::within(interval),
                };
                self.assumes_no_wrap = true;
                Known::within(Interval::from_truth(Some(truth)))
            }
            _ => Known::within(interval),
        }
    }
}

/// An integer as the sum of another and a constant.
pub fn split_offset(function: &Function, value: Value) -> (Value, i32) {
    match (function.op(value), function.args(value.inst())) {
        (Op::Alu(Alu::IAdd), &[base, offset]) if let Some(bits) = function.constant(offset) => {
            (base, bits.cast_signed())
        }
        _ => (value, 0),
    }
}
