//! The range of a loop's induction variable, from the test at the top of the loop.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{BlockId, Function, JumpKind, Op, Terminator, Value};

use super::{Range, Ranges};
use crate::analysis::Nesting;

/// A header's parameter that rises by constants while it is below a limit.
pub(super) struct Counter {
    pub value: Value,
    /// Its range at the header, where it may already have passed the limit.
    pub at_header: Range,
    /// The blocks that run only once it has passed the test.
    pub body: std::ops::Range<BlockId>,
    pub in_body: Range,
    /// The test ends the loop before a second iteration.
    pub is_single_trip: bool,
}

/// A header's test, as the condition for staying in the loop: `counter < limit` or
/// `counter <= limit`.
struct Test {
    counter: Value,
    limit: Value,
    is_strict: bool,
    is_signed: bool,
    /// The first block after the test.
    body: BlockId,
}

impl Counter {
    /// The counter of the loop that `head` opens, if it has one. `ranges` has to have those of the
    /// values from before the loop.
    pub fn find(ranges: &Ranges<'_>, head: BlockId, header: BlockId) -> Option<Self> {
        let function = ranges.function;
        let test = Test::find(function, header)?;
        let params = &function[header].params;
        let position = params.iter().position(|&it| it == test.counter.inst())?;
        let initial = ranges.of(function[head].terminator.args()[position]);
        // What the loop computes has no range yet, so a limit that changes counts as anything.
        let limit = ranges.of(test.limit);
        // Ranges are signed, so they order unsigned numbers only while those are not negative.
        let are_natural = initial.is_natural() && limit.is_natural();
        if !test.is_signed && !are_natural {
            return None;
        }
        let steps = steps(function, head, header, position)?;

        // In the body the test has just held, so the counter is at most `last`. If no step from
        // there can wrap, then the counter only ever rises, and never falls below its start.
        let last = limit.high - i64::from(test.is_strict);
        if steps.low <= 0 || last + steps.high > Range::ANY.high {
            return None;
        }
        Some(Self {
            value: test.counter,
            at_header: Range::new(initial.low, initial.high.max(last + steps.high)),
            body: test.body..function[head].terminator.merge()?,
            in_body: Range::new(initial.low, last),
            is_single_trip: initial.low + steps.low > last,
        })
    }
}

impl Test {
    fn find(function: &Function, header: BlockId) -> Option<Self> {
        let Terminator::If {
            mut condition,
            then,
            otherwise,
            merge,
            ..
        } = function[header].terminator
        else {
            return None;
        };
        let breaks = |arm: BlockId| {
            let terminator = &function[arm].terminator;
            matches!(
                terminator,
                Terminator::Jump {
                    kind: JumpKind::Break,
                    ..
                }
            )
        };
        if breaks(then) == breaks(otherwise) {
            return None;
        }
        let mut stays_if_true = breaks(otherwise);
        if function.op(condition) == Op::Alu(Alu::Not) {
            condition = function.args(condition.inst())[0];
            stays_if_true = !stays_if_true;
        }
        let Op::Alu(comparison @ (Alu::ILt | Alu::ULt | Alu::IGe | Alu::UGe)) =
            function.op(condition)
        else {
            return None;
        };
        let &[left, right] = function.args(condition.inst()) else {
            return None;
        };
        // The loop stays either while `left < right`, or while `right <= left`.
        let is_strict = matches!(comparison, Alu::ILt | Alu::ULt) == stays_if_true;
        Some(Self {
            counter: if is_strict { left } else { right },
            limit: if is_strict { right } else { left },
            is_strict,
            is_signed: matches!(comparison, Alu::ILt | Alu::IGe),
            body: merge,
        })
    }
}

/// The range of the constants that the loop's latches add to the header's parameter at `position`.
/// `None` if one of them passes anything else.
fn steps(function: &Function, head: BlockId, header: BlockId, position: usize) -> Option<Range> {
    let counter = function[header].params[position].lane(0);
    let mut all: Option<Range> = None;
    for block in Nesting::blocks_inside(function, head) {
        let terminator = &function[block].terminator;
        if terminator.receiver() != Some(header) {
            continue;
        }
        let next = terminator.args()[position];
        let step = match (function.op(next), function.args(next.inst())) {
            (Op::Alu(Alu::IAdd), &[old, step]) if old == counter => function.constant(step)?,
            _ => return None,
        };
        let step = Range::exactly(step);
        all = Some(all.map_or(step, |all| all.or(step)));
    }
    all
}
