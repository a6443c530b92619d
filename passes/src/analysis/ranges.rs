//! The least and greatest value of each integer, from constants, thread numbers and loop counters.

use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::SystemValue;
use hlslc_vsir::{BlockId, End, Function, JumpKind, Op, Program, Type, Value};
use rustc_hash::FxHashMap;

use super::Nesting;

/// The values from `low` to `high`, read as signed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: i64,
    pub high: i64,
}

impl Range {
    const ANY: Self = Self { low: i32::MIN as i64, high: i32::MAX as i64 };
    /// What a union starts from.
    const EMPTY: Self = Self { low: i64::MAX, high: i64::MIN };

    /// A result that may wrap could be anything.
    fn new(low: i64, high: i64) -> Self {
        if Self::ANY.low <= low && low <= high && high <= Self::ANY.high { Self { low, high } } else { Self::ANY }
    }

    fn or(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// Whether signed and unsigned operations agree on it.
    pub fn is_natural(self) -> bool {
        self.low >= 0
    }

    fn times(self, other: Self) -> Self {
        let corners = [self.low * other.low, self.low * other.high, self.high * other.low, self.high * other.high];
        let all = corners.into_iter().fold(Self::EMPTY, |all, corner| all.or(Self { low: corner, high: corner }));
        Self::new(all.low, all.high)
    }
}

/// The most thread groups of a dispatch, along each axis.
const MOST_GROUPS: i64 = 65535;

/// The ranges of one function in the generic stage.
pub struct Ranges<'a> {
    program: &'a Program,
    function: &'a Function,
    /// By instruction; for one with several lanes, of all of them.
    ranges: Vec<Range>,
    /// The blocks that run only once a loop's counter has passed its test, and its range there.
    tested: FxHashMap<Value, (std::ops::Range<BlockId>, Range)>,
    /// The heads of the loops whose counter ends them before a second iteration.
    pub single_trips: Vec<BlockId>,
}

impl<'a> Ranges<'a> {
    pub fn new(program: &'a Program, function: &'a Function) -> Self {
        let ranges = vec![Range::ANY; function.insts.len()];
        let mut found = Self { program, function, ranges, tested: FxHashMap::default(), single_trips: Vec::new() };
        for (id, block) in function.blocks.iter() {
            for &inst in block.insts.iter().filter(|&&inst| function[inst].ty == Type::Int) {
                found.ranges[inst.index()] = found.result(function[inst].op, function.args(inst), id);
            }
            match block.end {
                End::Jump { kind: JumpKind::Merge | JumpKind::Break, target, ref args } => {
                    for (param, &arg) in function[target].params.iter().zip(args) {
                        found.ranges[param.index()] = found.ranges[param.index()].or(found.of(arg));
                    }
                }
                End::Loop { header, ref args, .. } => drop(found.bound_counter(id, header, args)),
                _ => {}
            }
            if let (Some(merge), false) = (block.end.merge(), matches!(block.end, End::Call { .. })) {
                function[merge].params.iter().for_each(|param| found.ranges[param.index()] = Range::EMPTY);
            }
        }
        found
    }

    pub fn of(&self, value: Value) -> Range {
        let size = self.program.attributes.thread_group.map(i64::from);
        let along = size[value.lane().min(2)];
        match self.function.op(value) {
            Op::Const(bits) => Range::new((bits as i32).into(), (bits as i32).into()),
            Op::Input(element) => match self.program.elements[element].system_value {
                SystemValue::GroupThreadId => Range::new(0, along - 1),
                SystemValue::GroupIndex => {
                    Range::new(0, size.iter().fold(1, |all: i64, &side| all.saturating_mul(side)) - 1)
                }
                SystemValue::GroupId => Range::new(0, MOST_GROUPS - 1),
                SystemValue::DispatchThreadId => Range::new(0, MOST_GROUPS * along - 1),
                _ => Range::ANY,
            },
            _ => Some(self.ranges[value.inst().index()]).filter(|&range| range != Range::EMPTY).unwrap_or(Range::ANY),
        }
    }

    /// The range of `value` where `block` reads it.
    pub fn within(&self, value: Value, block: BlockId) -> Range {
        let tested = self.tested.get(&value).filter(|(body, _)| body.contains(&block));
        tested.map_or_else(|| self.of(value), |&(_, range)| range)
    }

    fn result(&self, op: Op, args: &[Value], block: BlockId) -> Range {
        use Alu::*;
        let op = match op {
            Op::Alu(op) => op,
            Op::Size | Op::SampleCount => return Range::new(0, Range::ANY.high),
            _ => return Range::ANY,
        };
        let [a, b, c] = [0, 1, 2].map(|at| args.get(at).map_or(Range::ANY, |&arg| self.within(arg, block)));
        let (are_natural, count) = (a.is_natural() && b.is_natural(), (b.low == b.high).then_some(b.low & 31));
        let least_natural = || [a, b].into_iter().filter(|side| side.is_natural()).map(|side| side.high).min();
        match (op, count) {
            (Select, _) => b.or(c),
            (INeg, _) => Range::new(-a.high, -a.low),
            (IAdd, _) => Range::new(a.low + b.low, a.high + b.high),
            (IMul, _) => a.times(b),
            (Shl, Some(count)) => Range::new(a.low << count, a.high << count),
            (IShr, Some(count)) => Range::new(a.low >> count, a.high >> count),
            (UShr, Some(count)) if a.is_natural() => Range::new(a.low >> count, a.high >> count),
            (UShr, Some(count)) => Range::new(0, i64::from(u32::MAX) >> count),
            (UDiv | IDiv, _) if are_natural && b.low > 0 => Range::new(a.low / b.high, a.high / b.low),
            (URem, _) if b.low > 0 => Range::new(0, b.high - 1),
            (IRem, _) if are_natural && b.low > 0 => Range::new(0, b.high - 1),
            (And | UMin, _) => least_natural().map_or(Range::ANY, |high| Range::new(0, high)),
            (Or | Xor, _) if are_natural => {
                Range::new(0, (a.high.max(b.high) as u64 + 1).next_power_of_two() as i64 - 1)
            }
            (IMin, _) => Range::new(a.low.min(b.low), a.high.min(b.high)),
            (IMax, _) => Range::new(a.low.max(b.low), a.high.max(b.high)),
            (UMax, _) if are_natural => Range::new(a.low.max(b.low), a.high.max(b.high)),
            (CountBits, _) => Range::new(0, 32),
            (F32ToF16, _) => Range::new(0, 0xffff),
            _ => Range::ANY,
        }
    }

    /// Bounds a counter that rises by a constant while it is below a limit, tested first thing in the loop.
    fn bound_counter(&mut self, head: BlockId, header: BlockId, initials: &[Value]) -> Option<()> {
        let function = self.function;
        let End::If { mut condition, then, otherwise, merge: body, .. } = function[header].end else { return None };
        let breaks = |arm: BlockId| matches!(function[arm].end, End::Jump { kind: JumpKind::Break, .. });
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
        let position = function[header].params.iter().position(|&param| param == counter.inst())?;
        // What the loop computes has no range yet, so a limit that changes counts as anything.
        let (initial, limit) = (self.of(initials[position]), self.of(limit));
        (matches!(test, Alu::ILt | Alu::IGe) || (initial.is_natural() && limit.is_natural())).then_some(())?;

        let mut steps = Range::EMPTY;
        for end in Nesting::blocks_inside(function, head)
            .map(|block| &function[block].end)
            .filter(|end| end.receiver() == Some(header))
        {
            let next = end.args()[position];
            let &[old, step] = function.args(next.inst()) else { return None };
            let step = function.constant(step).filter(|_| function.op(next) == Op::Alu(Alu::IAdd) && old == counter)?;
            steps = steps.or(Range::new((step as i32).into(), (step as i32).into()));
        }
        (steps != Range::EMPTY && steps.low > 0).then_some(())?;
        let last = limit.high - i64::from(is_strict);
        (last + steps.high <= Range::ANY.high).then_some(())?;
        self.ranges[counter.inst().index()] = Range::new(initial.low, initial.high.max(last + steps.high));
        self.tested.insert(counter, (body..function[head].end.merge()?, Range::new(initial.low, last)));
        self.single_trips.extend((initial.low + steps.low > last).then_some(head));
        Some(())
    }
}
