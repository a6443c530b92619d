//! The least and greatest value of each number, by interval analysis: one walk in the order of the blocks, in which a
//! merge block's parameter takes the union of its arguments. A loop's parameters start as anything, unless its test or
//! a count of its iterations bounds them, so no fixed point is needed.

mod floats;
mod integers;
mod interval;

use std::borrow::Cow;

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{BlockId, Function, InstId, JumpKind, Op, Program, Terminator, Type, Value};
use rustc_hash::FxHashMap;

pub use self::integers::Range;
pub(super) use self::interval::Assume;
pub use self::interval::Interval;
use super::trips::Loop;
use super::{FunctionAnalyses, Nesting, equal_but_for_padding};

/// The iterations that are followed to find the ranges of loops' parameters, in values computed.
const MOST_STEPS: usize = 1 << 18;

/// What the analysis finds. It borrows nothing, so that the cache can keep it.
#[derive(Clone)]
pub(super) struct RangeTable {
    /// By instruction; for one with several lanes, of all of them. `None` for what was not looked at.
    intervals: Vec<Option<Interval>>,
    /// The blocks that run only once a loop's counter has passed its test, and its range there.
    tested: FxHashMap<Value, (std::ops::Range<BlockId>, Range)>,
    single_trips: Vec<BlockId>,
}

impl RangeTable {
    pub fn find(
        program: &Program,
        function: &Function,
        analyses: &FunctionAnalyses,
        assume: Assume,
    ) -> Self {
        let nesting = matches!(assume, Assume::AsFxc).then(|| analyses.nesting(function));
        Ranges::find(program, function, nesting).table.into_owned()
    }
}

impl PartialEq for RangeTable {
    fn eq(&self, other: &Self) -> bool {
        equal_but_for_padding(&self.intervals, &other.intervals, &None)
            && self.tested == other.tested
            && self.single_trips == other.single_trips
    }
}

/// The ranges of one function in the generic stage.
pub struct Ranges<'a> {
    program: &'a Program,
    function: &'a Function,
    table: Cow<'a, RangeTable>,
    /// The heads of the loops whose counter ends them before a second iteration.
    pub single_trips: Vec<BlockId>,
}

impl<'a> Ranges<'a> {
    /// The ranges that follow from integers alone. They hold for every input, so code may be simplified by them.
    pub fn new(program: &'a Program, function: &'a Function) -> Self {
        Self::find(program, function, None)
    }

    /// The ranges that FXC bounds loops and indices by: also those that follow from floats, which are assumed not to
    /// be NaN, from tables, and from counting the iterations of loops.
    pub fn with_floats(program: &'a Program, function: &'a Function) -> Self {
        Self::find(program, function, Some(&Nesting::new(function)))
    }

    pub(super) fn of_table(
        program: &'a Program,
        function: &'a Function,
        table: &'a RangeTable,
    ) -> Self {
        Self {
            program,
            function,
            table: Cow::Borrowed(table),
            single_trips: table.single_trips.clone(),
        }
    }

    /// `nesting` is given for [`Self::with_floats`].
    fn find(program: &'a Program, function: &'a Function, nesting: Option<&Nesting>) -> Self {
        let intervals = vec![None; function.insts.len()];
        let mut found = Self {
            program,
            function,
            table: Cow::Owned(RangeTable {
                intervals,
                tested: FxHashMap::default(),
                single_trips: Vec::new(),
            }),
            single_trips: Vec::new(),
        };
        let is_wanted = |&&id: &&InstId| {
            nesting.is_some()
                || (function[id].ty == Type::Int && !matches!(function[id].op, Op::Table { .. }))
        };
        let assume = if nesting.is_some() {
            Assume::AsFxc
        } else {
            Assume::Nothing
        };
        let mut steps = MOST_STEPS;
        for (id, block) in function.blocks.iter() {
            for &inst in block.insts.iter().filter(is_wanted) {
                let of_lane = |lane| {
                    Interval::of_result(program, function, inst.lane(lane), assume, &mut |arg| {
                        found.interval_within(arg, id)
                    })
                };
                let interval = (0..function[inst].lanes())
                    .map(of_lane)
                    .reduce(Interval::or);
                found.table.to_mut().intervals[inst.index()] = interval;
            }
            match block.terminator {
                Terminator::Jump {
                    kind: JumpKind::Merge | JumpKind::Break,
                    target,
                    ref args,
                } => {
                    for (param, &arg) in function[target]
                        .params
                        .iter()
                        .zip(args)
                        .filter(|pair| is_wanted(&pair.0))
                    {
                        let new = found.interval(arg);
                        let known = &mut found.table.to_mut().intervals[param.index()];
                        *known = Some(known.map_or(new, |known| known.or(new)));
                    }
                }
                Terminator::Loop {
                    header, ref args, ..
                } => {
                    if let Some(nesting) = nesting {
                        let this = Loop {
                            program,
                            function,
                            nesting,
                            head: id,
                        };
                        for (param, interval) in
                            this.param_intervals(&|value| found.interval(value), &mut steps)
                        {
                            found.table.to_mut().intervals[param.index()] = Some(interval);
                        }
                    }
                    found.bound_counter(id, header, args);
                }
                _ => {}
            }
        }
        found.table.to_mut().single_trips = found.single_trips.clone();
        found
    }

    /// The interval of a value of any type.
    pub fn interval(&self, value: Value) -> Interval {
        let any = |value| Interval::any(self.function.ty(value));
        match self.function.op(value) {
            Op::Const(_) | Op::Input(_) => {
                Interval::of_result(self.program, self.function, value, Assume::Nothing, &mut {
                    any
                })
            }
            _ => match self.table.intervals.get(value.inst().index()) {
                Some(&Some(interval)) => interval,
                _ => any(value),
            },
        }
    }

    /// The interval of `value` where `block` reads it.
    pub fn interval_within(&self, value: Value, block: BlockId) -> Interval {
        let tested = self
            .table
            .tested
            .get(&value)
            .filter(|(body, _)| body.contains(&block));
        tested.map_or_else(|| self.interval(value), |&(_, range)| Interval::Int(range))
    }

    /// The range of an integer.
    pub fn of(&self, value: Value) -> Range {
        self.interval(value).integers()
    }

    /// The range of an integer where `block` reads it.
    pub fn within(&self, value: Value, block: BlockId) -> Range {
        self.interval_within(value, block).integers()
    }

    /// Bounds a counter that rises by a constant while it is below a limit, tested first thing in the loop.
    fn bound_counter(&mut self, head: BlockId, header: BlockId, initials: &[Value]) -> Option<()> {
        let function = self.function;
        let Terminator::If {
            mut condition,
            then,
            otherwise,
            merge: body,
            ..
        } = function[header].terminator
        else {
            return None;
        };
        let breaks = |arm: BlockId| {
            matches!(
                function[arm].terminator,
                Terminator::Jump {
                    kind: JumpKind::Break,
                    ..
                }
            )
        };
        let mut stays_on = (breaks(then) != breaks(otherwise)).then_some(breaks(otherwise))?;
        if function.op(condition) == Op::Alu(Alu::Not) {
            (condition, stays_on) = (function.args(condition.inst())[0], !stays_on);
        }
        let (Op::Alu(test @ (Alu::ILt | Alu::ULt | Alu::IGe | Alu::UGe)), &[a, b]) =
            (function.op(condition), function.args(condition.inst()))
        else {
            return None;
        };
        let is_strict = matches!(test, Alu::ILt | Alu::ULt) == stays_on;
        let (counter, limit) = if is_strict { (a, b) } else { (b, a) };
        let position = function[header]
            .params
            .iter()
            .position(|&param| param == counter.inst())?;
        // What the loop computes has no range yet, so a limit that changes counts as anything.
        let (initial, limit) = (self.of(initials[position]), self.of(limit));
        (matches!(test, Alu::ILt | Alu::IGe) || (initial.is_natural() && limit.is_natural()))
            .then_some(())?;

        let mut steps: Option<Range> = None;
        for end in Nesting::blocks_inside(function, head)
            .map(|block| &function[block].terminator)
            .filter(|end| end.receiver() == Some(header))
        {
            let next = end.args()[position];
            let &[old, step] = function.args(next.inst()) else {
                return None;
            };
            let step = function
                .constant(step)
                .filter(|_| function.op(next) == Op::Alu(Alu::IAdd) && old == counter)?;
            let step = Range::exactly(step);
            steps = Some(steps.map_or(step, |steps| steps.or(step)));
        }
        let steps = steps.filter(|steps| steps.low > 0)?;
        let last = limit.high - i64::from(is_strict);
        (last + steps.high <= Range::ANY.high).then_some(())?;
        let whole = Range::new(initial.low, initial.high.max(last + steps.high));
        self.table.to_mut().intervals[counter.inst().index()] = Some(Interval::Int(whole));
        self.table.to_mut().tested.insert(
            counter,
            (
                body..function[head].terminator.merge()?,
                Range::new(initial.low, last),
            ),
        );
        self.single_trips
            .extend((initial.low + steps.low > last).then_some(head));
        Some(())
    }
}
