//! Runs a loop one iteration at a time, on constants or on intervals: abstract interpretation with no joins between
//! iterations. Values are computed on demand, so an iteration costs only what its exits and counters depend on.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{BlockId, Function, Op, Terminator, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Loop;
use crate::analysis::ranges::Assume;
use crate::analysis::{Interval, Nesting};

/// How deep a chain of operations a counter or condition may be.
const DEEPEST: u32 = 48;

/// What following the paths of an iteration costs, in values computed.
const STEPS_TO_FOLLOW: usize = 4;

/// What a simulation keeps of a value that is not a constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Domain {
    /// Nothing. What it decides, the builder also folds in a copy of the loop.
    Constants,
    Intervals,
}

/// What is known of a value in one iteration.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Known {
    pub interval: Interval,
    /// It is this integer from before the loop, plus this constant.
    relative: Option<(Value, i32)>,
}

impl Known {
    fn from(interval: Interval) -> Self {
        Self {
            interval,
            relative: None,
        }
    }

    fn or(self, other: Self) -> Self {
        let relative = self.relative.filter(|_| self.relative == other.relative);
        Self {
            interval: self.interval.or(other.interval),
            relative,
        }
    }
}

/// Blocks that end in an `if`, each with the truth of its condition.
pub(super) type Tests = SmallVec<[(BlockId, bool); 2]>;

/// The paths that one iteration may take.
#[derive(Default)]
pub(super) struct Paths {
    /// The blocks that may go on to the next iteration.
    continues: SmallVec<[BlockId; 2]>,
    /// Some path leaves the loop.
    pub may_leave: bool,
    /// The tests that lead to jumps, and whose outcome is known.
    pub decided: Tests,
    /// The first of them to take an arm from which no path comes back.
    pub exit: Option<(BlockId, bool)>,
    /// Every path gets as far as this block, in source order.
    pub surely_reached: BlockId,
    /// The conditions that lead to jumps.
    conditions: SmallVec<[Value; 4]>,
    has_forked: bool,
}

impl Paths {
    pub fn may_repeat(&self) -> bool {
        !self.continues.is_empty()
    }
}

pub(super) struct Simulation<'a> {
    subject: Loop<'a>,
    header: BlockId,
    domain: Domain,
    outside: &'a dyn Fn(Value) -> Interval,
    /// The blocks of the loop that end in a jump, by its target.
    incoming: FxHashMap<BlockId, SmallVec<[BlockId; 2]>>,
    /// By block, from the header on: it opens a construct that holds a return, or a break or continue of this loop.
    has_jump: Vec<bool>,
    /// The header's parameters of which something is known, by position.
    pub counters: Vec<(usize, Known)>,
    /// The values of this iteration.
    known: FxHashMap<Value, Known>,
    /// Some comparison was decided by [`Self::relate`].
    pub assumes_no_wrap: bool,
}

impl<'a> Simulation<'a> {
    /// Stands at the start of the first iteration. `outside` gives the values from before the loop.
    pub fn new(subject: Loop<'a>, domain: Domain, outside: &'a dyn Fn(Value) -> Interval) -> Self {
        let Loop {
            function,
            nesting,
            head,
            ..
        } = subject;
        let header = BlockId::new(head.index() + 1);
        let mut incoming: FxHashMap<BlockId, SmallVec<[BlockId; 2]>> = FxHashMap::default();
        let mut has_jump = vec![false; Nesting::inside(function, head).len()];
        for block in Nesting::blocks_inside(function, head) {
            let end = &function[block].terminator;
            if let Terminator::Jump { target, .. } = *end {
                incoming.entry(target).or_default().push(block);
            }
            if subject.is_left_by(end) || end.receiver() == Some(header) {
                for around in nesting
                    .ancestors(block)
                    .take_while(|&around| around != head)
                {
                    has_jump[around.index() - header.index()] = true;
                }
            }
        }
        let known = FxHashMap::default();
        let mut run = Self {
            subject,
            header,
            domain,
            outside,
            incoming,
            has_jump,
            counters: Vec::new(),
            known,
            assumes_no_wrap: false,
        };
        let initials = function[head]
            .terminator
            .args()
            .iter()
            .map(|&arg| run.before_loop(arg));
        let counters = initials.enumerate().collect();
        run.start(counters);
        run
    }

    fn start(&mut self, mut counters: Vec<(usize, Known)>) {
        let function = self.subject.function;
        let params = &function[self.header].params;
        counters.retain(|&(position, known)| {
            known != Known::from(Interval::any(function[params[position]].ty))
        });
        self.known.clear();
        self.known.extend(
            counters
                .iter()
                .map(|&(position, known)| (params[position].lane(0), known)),
        );
        self.counters = counters;
    }

    /// Goes on to the next iteration, and takes the values computed from `steps`. Returns false if that is in vain,
    /// because the steps have run out or no counter has changed.
    pub fn advance(&mut self, paths: &Paths, steps: &mut usize) -> bool {
        let before = std::mem::take(&mut self.counters);
        let next = |&(position, _): &(usize, Known)| {
            Some((position, self.passed(&paths.continues, position, 0)?))
        };
        let counters = before.iter().filter_map(next).collect();
        *steps = steps.saturating_sub(STEPS_TO_FOLLOW + self.known.len());
        self.start(counters);
        *steps > 0 && self.counters != before
    }

    /// Follows this iteration from its start.
    pub fn paths(&mut self) -> Paths {
        let mut paths = Paths::default();
        self.follow(self.header, &mut paths);
        paths
    }

    /// Follows `block` and those after it at its depth. Returns whether control may go on behind them.
    fn follow(&mut self, mut block: BlockId, paths: &mut Paths) -> bool {
        let function = self.subject.function;
        loop {
            if !paths.has_forked {
                paths.surely_reached = block;
            }
            let end = &function[block].terminator;
            let Some(merge) = end.merge() else {
                let leaves = self.subject.is_left_by(end);
                let continues = end.receiver() == Some(self.header);
                paths.may_leave |= leaves;
                paths.continues.extend(continues.then_some(block));
                return !leaves && !continues && *end != Terminator::Unreachable;
            };
            if self.has_jump[block.index() - self.header.index()]
                && !self.follow_construct(block, paths)
            {
                return false;
            }
            block = merge;
        }
    }

    fn follow_construct(&mut self, head: BlockId, paths: &mut Paths) -> bool {
        let end = &self.subject.function[head].terminator;
        let chosen = self.chosen_arm(head, 0);
        paths.has_forked |= chosen.is_none();
        let mut goes_on = false;
        for arm in end
            .successors()
            .into_iter()
            .filter(|&arm| chosen.is_none_or(|chosen| chosen == arm))
        {
            goes_on |= self.follow(arm, paths);
        }
        // A break of an inner loop or switch may come from any depth in it, so those always count as ending.
        let Terminator::If {
            condition, then, ..
        } = *end
        else {
            return true;
        };
        paths.conditions.push(condition);
        if let Some(arm) = chosen {
            paths.decided.push((head, arm == then));
            paths.exit = paths.exit.or((!goes_on).then_some((head, arm == then)));
        }
        goes_on
    }

    /// The arm or case that the construct at `head` takes in this iteration, if that is known.
    fn chosen_arm(&mut self, head: BlockId, depth: u32) -> Option<BlockId> {
        match self.subject.function[head].terminator {
            Terminator::If {
                condition,
                then,
                otherwise,
                ..
            } => Some(if self.value(condition, depth).interval.truth()? {
                then
            } else {
                otherwise
            }),
            Terminator::Switch {
                selector,
                ref cases,
                ..
            } => {
                let label = self.value(selector, depth).interval.bits()?;
                let labelled = cases.iter().find(|case| case.labels.contains(&label));
                labelled
                    .or_else(|| cases.iter().find(|case| case.is_default))
                    .map(|case| case.block)
            }
            _ => None,
        }
    }

    /// Whether the constructs around `block`, within the loop, let it run in this iteration; `None` if they may.
    /// Earlier jumps are not considered.
    pub fn is_entered(&mut self, block: BlockId) -> Option<bool> {
        self.is_entered_from(self.subject.head, block, 0)
    }

    fn is_entered_from(&mut self, outermost: BlockId, block: BlockId, depth: u32) -> Option<bool> {
        let Loop {
            function,
            nesting,
            head,
            ..
        } = self.subject;
        let mut is_sure = true;
        for around in nesting
            .ancestors(block)
            .take_while(|&around| around >= outermost && around != head)
        {
            if matches!(function[around].terminator, Terminator::Loop { .. }) {
                continue;
            }
            match self.chosen_arm(around, depth) {
                Some(chosen) if Some(chosen) != arm_holding(function, around, block) => {
                    return Some(false);
                }
                Some(_) => {}
                None => is_sure = false,
            }
        }
        is_sure.then_some(true)
    }

    /// The interval of a value in this iteration.
    pub fn interval(&mut self, value: Value) -> Interval {
        self.value(value, 0).interval
    }

    /// Whether a later iteration may be decided: a condition of a jump, or a side of its `and` or `or`, is known.
    pub fn is_decidable(&mut self, paths: &Paths) -> bool {
        let function = self.subject.function;
        let mut parts = paths.conditions.clone();
        for _ in 0..DEEPEST as usize + parts.len() {
            let Some(part) = parts.pop() else { break };
            if self.interval(part).truth().is_some() {
                return true;
            }
            if let Op::Alu(Alu::And | Alu::Or | Alu::Not) = function.op(part) {
                parts.extend_from_slice(function.args(part.inst()));
            }
        }
        !paths.has_forked
    }

    fn before_loop(&self, value: Value) -> Known {
        let function = self.subject.function;
        let interval = (self.outside)(value);
        if self.domain == Domain::Constants
            || function.ty(value) != Type::Int
            || interval.bits().is_some()
        {
            return Known::from(interval);
        }
        let (base, offset) = split_offset(function, value);
        Known {
            interval,
            relative: Some((base, offset)),
        }
    }

    fn value(&mut self, value: Value, depth: u32) -> Known {
        let Loop {
            function,
            nesting,
            head,
            ..
        } = self.subject;
        let block = nesting.block_of(value.inst());
        let Some(block) =
            block.filter(|block| Nesting::inside(function, head).contains(&block.index()))
        else {
            return self.before_loop(value);
        };
        if let Some(&known) = self.known.get(&value) {
            return known;
        }
        let computed = if depth < DEEPEST {
            self.compute(value, block, depth + 1)
        } else {
            None
        };
        let known = computed
            .filter(|known| {
                self.domain == Domain::Intervals || known.interval.constant_bits().is_some()
            })
            .unwrap_or(Known::from(Interval::any(function.ty(value))));
        self.known.insert(value, known);
        known
    }

    fn compute(&mut self, value: Value, block: BlockId, depth: u32) -> Option<Known> {
        let Loop {
            program,
            function,
            nesting,
            ..
        } = self.subject;
        let (op, args) = (function.op(value), function.args(value.inst()));
        if op == Op::Param {
            // A header's parameter that is not yet known is no counter, and an inner loop's results may vary.
            let owner = nesting.owner(block)?;
            matches!(
                function[owner].terminator,
                Terminator::If { .. } | Terminator::Switch { .. }
            )
            .then_some(())?;
            let position = function[block]
                .params
                .iter()
                .position(|&param| param == value.inst())?;
            let mut jumps = self.incoming.get(&block)?.clone();
            jumps.retain(|&mut from| self.is_entered_from(owner, from, depth) != Some(false));
            return self.passed(&jumps, position, depth);
        }
        if self.domain == Domain::Constants
            && !matches!(op, Op::Alu(Alu::Select | Alu::And | Alu::Or))
        {
            // Stopping at the first unknown operand keeps the search out of the loop's real work.
            matches!(op, Op::Alu(_) | Op::Dot | Op::Double(_) | Op::Table { .. }).then_some(())?;
            let mut present = args.iter().filter(|arg| arg.is_some());
            present
                .all(|&arg| self.value(arg, depth).interval.constant_bits().is_some())
                .then_some(())?;
        }
        let interval = Interval::of_result(program, function, value, Assume::AsFxc, &mut |arg| {
            self.value(arg, depth).interval
        });
        match (self.domain, op, args) {
            (Domain::Intervals, Op::Alu(op), &[a, b]) if function.ty(a) == Type::Int => {
                let operands = [self.value(a, depth), self.value(b, depth)];
                Some(self.relate(op, operands, interval))
            }
            _ => Some(Known::from(interval)),
        }
    }

    /// Adds to `interval`, the result of `op`, what follows from its operands being one number plus constants. This bounds
    /// `for (i = n; i < n + 4; i++)`. As in FXC, such sums are taken not to wrap between the start and the limit.
    fn relate(&mut self, op: Alu, [a, b]: [Known; 2], interval: Interval) -> Known {
        match (op, a.relative, b.relative) {
            (Alu::IAdd, Some((base, offset)), None) if let Some(step) = b.interval.bits() => {
                Known {
                    interval,
                    relative: Some((base, offset.wrapping_add(step.cast_signed()))),
                }
            }
            (_, Some((base, left)), Some((other, right)))
                if base == other && interval.bits().is_none() =>
            {
                let truth = match op {
                    Alu::ILt | Alu::ULt => left < right,
                    Alu::IGe | Alu::UGe => left >= right,
                    Alu::IEq => left == right,
                    Alu::INe => left != right,
                    _ => return Known::from(interval),
                };
                self.assumes_no_wrap = true;
                Known::from(Interval::from_truth(Some(truth)))
            }
            _ => Known::from(interval),
        }
    }

    /// What the jumps that end `blocks` give to one parameter of their target.
    fn passed(&mut self, blocks: &[BlockId], position: usize, depth: u32) -> Option<Known> {
        let function = self.subject.function;
        let args = blocks
            .iter()
            .map(|&block| function[block].terminator.args()[position]);
        let defined = args.filter(|&arg| function.op(arg) != Op::Undef);
        let all = defined
            .map(|arg| self.value(arg, depth))
            .reduce(Known::or)?;
        (self.domain == Domain::Intervals || all.interval.constant_bits().is_some()).then_some(all)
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

/// The first block of the arm or case of `head` that `block` is in. Blocks stand in source order.
fn arm_holding(function: &Function, head: BlockId, block: BlockId) -> Option<BlockId> {
    function[head]
        .terminator
        .successors()
        .into_iter()
        .filter(|&arm| arm <= block)
        .max()
}
