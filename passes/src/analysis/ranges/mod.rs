//! The least and greatest value of each number, by interval analysis.
//!
//! It is one walk in the order of the blocks, in which a merge block's parameter takes the union of
//! its arguments. That order meets every operand before its user, except the arguments that a loop
//! passes back to its header. So a loop's parameters start as anything, unless the loop's test or a
//! run of its iterations bounds them, and no fixed point is needed.

mod counter;
mod floats;
mod integers;
mod interval;

use std::borrow::Cow;

use hlslc_vsir::{BlockId, Function, InstId, JumpKind, Op, Program, Terminator, Type, Value};
use rustc_hash::FxHashMap;

use self::counter::Counter;
pub use self::integers::Range;
pub(crate) use self::interval::Assume;
pub use self::interval::Interval;
use super::trips::Loop;
use super::{FunctionAnalyses, equal_but_for_padding};

/// How many values may be computed in running the iterations of a function's loops.
const MOST_STEPS: usize = 1 << 18;

/// What the analysis finds. It borrows nothing, so that the cache can keep it.
#[derive(Clone)]
pub(super) struct RangeTable {
    /// By instruction; for one with several lanes, of all of them. `None` if it was not looked at.
    intervals: Vec<Option<Interval>>,
    /// For a loop's counter: the blocks that run only once it has passed its test, and its range
    /// there.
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
        Walk::run(program, function, analyses, assume)
            .table
            .into_owned()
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
    /// Owned while it is being filled, and then borrowed from the cache.
    table: Cow<'a, RangeTable>,
    /// The heads of the loops whose counter ends them before a second iteration.
    pub single_trips: Vec<BlockId>,
}

impl<'a> Ranges<'a> {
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

    /// The interval of a value of any type.
    pub fn interval(&self, value: Value) -> Interval {
        let function = self.function;
        let mut any = |value| Interval::any(function.ty(value));
        // These are leaves, which the walk does not meet.
        if matches!(function.op(value), Op::Const(_) | Op::Input(_)) {
            return Interval::of_result(self.program, function, value, Assume::Nothing, &mut any);
        }
        match self.table.intervals.get(value.inst().index()) {
            Some(&Some(interval)) => interval,
            _ => any(value),
        }
    }

    /// The interval of `value` where `block` reads it.
    pub fn interval_within(&self, value: Value, block: BlockId) -> Interval {
        match self.table.tested.get(&value) {
            Some((body, range)) if body.contains(&block) => Interval::Int(*range),
            _ => self.interval(value),
        }
    }

    /// The range of an integer.
    pub fn of(&self, value: Value) -> Range {
        self.interval(value).integers()
    }

    /// The range of an integer where `block` reads it.
    pub fn within(&self, value: Value, block: BlockId) -> Range {
        self.interval_within(value, block).integers()
    }
}

/// Fills a [`RangeTable`].
struct Walk<'a, 'b> {
    /// Complete for the blocks that have been visited.
    found: Ranges<'a>,
    analyses: &'b FunctionAnalyses,
    assume: Assume,
    /// What is left of [`MOST_STEPS`].
    steps: usize,
}

impl<'a, 'b> Walk<'a, 'b> {
    fn run(
        program: &'a Program,
        function: &'a Function,
        analyses: &'b FunctionAnalyses,
        assume: Assume,
    ) -> Ranges<'a> {
        let table = RangeTable {
            intervals: vec![None; function.insts.len()],
            tested: FxHashMap::default(),
            single_trips: Vec::new(),
        };
        let mut walk = Self {
            found: Ranges {
                program,
                function,
                table: Cow::Owned(table),
                single_trips: Vec::new(),
            },
            analyses,
            assume,
            steps: MOST_STEPS,
        };
        for (id, block) in function.blocks.iter() {
            for &inst in &block.insts {
                walk.visit_instruction(inst, id);
            }
            match block.terminator {
                Terminator::Jump {
                    kind: JumpKind::Merge | JumpKind::Break,
                    target,
                    ref args,
                } => walk.visit_jump(target, args),
                Terminator::Loop { header, .. } => walk.visit_loop(id, header),
                _ => {}
            }
        }
        walk.found.single_trips = walk.found.table.single_trips.clone();
        walk.found
    }

    /// Without assumptions, floats may be NaN and an index may leave its table, so only the
    /// arithmetic of integers has ranges.
    fn can_have_range(&self, id: InstId) -> bool {
        let inst = &self.found.function[id];
        self.assume == Assume::AsFxc
            || (inst.ty == Type::Int && !matches!(inst.op, Op::Table { .. }))
    }

    fn entry(&mut self, id: InstId) -> &mut Option<Interval> {
        &mut self.found.table.to_mut().intervals[id.index()]
    }

    fn visit_instruction(&mut self, id: InstId, block: BlockId) {
        if !self.can_have_range(id) {
            return;
        }
        let Ranges {
            program, function, ..
        } = self.found;
        let mut operand = |value| self.found.interval_within(value, block);
        let of_lane =
            |lane| Interval::of_result(program, function, id.lane(lane), self.assume, &mut operand);
        *self.entry(id) = (0..function[id].lanes()).map(of_lane).reduce(Interval::or);
    }

    /// All jumps to a merge block come before it, so its parameters are complete when it is
    /// reached.
    fn visit_jump(&mut self, target: BlockId, arguments: &[Value]) {
        let function = self.found.function;
        for (&param, &argument) in function[target].params.iter().zip(arguments) {
            if self.can_have_range(param) {
                let passed = self.found.interval(argument);
                let union = self.entry(param);
                *union = Some(union.map_or(passed, |union| union.or(passed)));
            }
        }
    }

    fn visit_loop(&mut self, head: BlockId, header: BlockId) {
        let function = self.found.function;
        if self.assume == Assume::AsFxc {
            let subject = Loop {
                program: self.found.program,
                function,
                nesting: self.analyses.nesting(function),
                head,
            };
            let outside = |value| self.found.interval(value);
            for (param, interval) in subject.param_intervals(&outside, &mut self.steps) {
                *self.entry(param) = Some(interval);
            }
        }
        if let Some(counter) = Counter::find(&self.found, head, header) {
            *self.entry(counter.value.inst()) = Some(Interval::Int(counter.at_header));
            let table = self.found.table.to_mut();
            let in_body = (counter.body, counter.in_body);
            table.tested.insert(counter.value, in_body);
            if counter.is_single_trip {
                table.single_trips.push(head);
            }
        }
    }
}
