//! What is known of block parameters.
//!
//! In general a parameter is any of its arguments. For a counter that gives nothing, since `i + 1`
//! is unknown if `i` is. FXC knows more only of a *counted* loop, in which constants decide every
//! exit in every iteration: it runs that loop. The test that ends a loop tells it nothing.

use std::rc::Rc;

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{BlockId, InstId, Op, Terminator, Value};
use rustc_hash::FxHashMap;

use super::{Effort, Knowledge, Known};
use crate::analysis::Loop;
use crate::optimise::incoming_values;

/// The highest trip count of a loop that FXC runs.
const MOST_TRIPS: u32 = 253;

/// The values that may be computed to run the loops of one function.
pub(super) const MOST_STEPS: usize = 1 << 18;

/// What running a loop has shown. An absent value was not a constant every time.
pub(super) struct CountedLoop {
    /// Each parameter of the header, over all entries.
    params: FxHashMap<Value, Known>,
    /// The bits of each argument of the loop's only `break`, when that is taken.
    results: FxHashMap<Value, u32>,
    /// How often the header is entered: once more than the body runs through.
    entries: usize,
}

/// What a loop leaves in one parameter of its merge block.
#[derive(Clone, Copy)]
pub enum LoopResult {
    Constant(u32),
    /// This value from before the loop.
    Invariant(Value),
}

impl Knowledge<'_> {
    /// `param` is a parameter of `block`.
    pub(super) fn of_param(&self, param: InstId, block: BlockId) -> Option<Known> {
        let function = self.function;
        let head = self.nesting().owner(block)?;
        match function[head].terminator {
            Terminator::Call { .. } => return None,
            Terminator::Loop { header, .. } if block == header => {
                if let Some(counted) = self.run_loop(head)
                    && let Some(&known) = counted.params.get(&param.lane(0))
                {
                    return Some(known);
                }
            }
            Terminator::Loop { .. } => {
                let position = function[block].params.iter().position(|&it| it == param)?;
                match self.loop_result(head, position) {
                    Some(LoopResult::Constant(bits)) => {
                        return Some(Known::exactly(function[param].ty, bits));
                    }
                    Some(LoopResult::Invariant(value)) => return Some(self.of(value)),
                    None => {}
                }
            }
            _ => {}
        }
        if let Terminator::Loop { header, .. } = function[head].terminator
            && self.effort == Effort::Optimised
            && (block == header || self.only_break(head).is_some())
            && let Some(counted) = self.run_loop(head)
            && let Some(()) =
                self.follow_loop(head, counted.entries, |it| counted.params.get(&it).copied())
        {
            return self.values.borrow().get(&param.lane(0)).copied();
        }
        let mut incoming = incoming_values(function, self.analyses.cfg(function), block, param);
        let first = self.of(incoming.next()?);
        Some(incoming.fold(first, |known, value| known.or(self.of(value))))
    }

    /// The block that ends in the only `break` of a loop, if it has just one.
    pub fn only_break(&self, head: BlockId) -> Option<BlockId> {
        let merge = self.function[head].terminator.merge()?;
        let mut breaks = self.analyses.cfg(self.function).predecessors(merge);
        breaks.next().filter(|_| breaks.next().is_none())
    }

    /// What a counted loop leaves in the parameter at `position` of its merge block.
    pub fn loop_result(&self, head: BlockId, position: usize) -> Option<LoopResult> {
        let function = self.function;
        let result = function[self.only_break(head)?].terminator.args()[position];
        let counted = self.run_loop(head)?;
        if let Some(&bits) = counted.results.get(&result) {
            return Some(LoopResult::Constant(bits));
        }
        // Once the body has run through, what a parameter entered with is gone.
        let value = self.value_after_first_trip(head, result)?;
        (counted.entries > 1).then_some(LoopResult::Invariant(value))
    }

    /// The value from before the loop that every `continue` gives to the header's parameter `param`.
    pub fn value_after_first_trip(&self, head: BlockId, param: Value) -> Option<Value> {
        let next = self.next_value(head, param)?;
        (self.block_of(next.inst()) <= head).then_some(next)
    }

    /// Whether each iteration makes the header's parameter `param` a product, which one factor of
    /// zero decides.
    pub fn is_product(&self, head: BlockId, param: Value) -> bool {
        let next = self.next_value(head, param).map(|it| self.function.op(it));
        matches!(next, Some(Op::Alu(Alu::FMul | Alu::IMul | Alu::And)))
    }

    /// The value that every `continue` gives to `param`, if that is a parameter of the header.
    fn next_value(&self, head: BlockId, param: Value) -> Option<Value> {
        let function = self.function;
        let header = function[head].terminator.receiver()?;
        if function.op(param) != Op::Param {
            return None;
        }
        let position = (function[header].params.iter()).position(|&it| it == param.inst())?;
        let predecessors = self.analyses.cfg(function).predecessors(header);
        let mut passed = predecessors
            .filter(|&from| from != head)
            .map(|from| function[from].terminator.args()[position]);
        let first = passed.next()?;
        passed.all(|it| it == first).then_some(first)
    }

    fn run_loop(&self, head: BlockId) -> Option<Rc<CountedLoop>> {
        let mut loops = self.loops.borrow_mut();
        let counted = loops
            .entry(head)
            .or_insert_with(|| self.count(head).map(Rc::new));
        counted.clone()
    }

    fn count(&self, head: BlockId) -> Option<CountedLoop> {
        let function = self.function;
        let header = function[head].terminator.receiver()?;
        let params = function[header].params.iter().map(|param| param.lane(0));
        let mut watched: Vec<Value> = params.collect();
        let param_count = watched.len();
        if let Some(block) = self.only_break(head) {
            watched.extend_from_slice(function[block].terminator.args());
        }

        let subject = Loop {
            program: self.program,
            function,
            nesting: self.nesting(),
            head,
        };
        let mut steps_left = self.steps_left.get();
        let entries = subject.trace(&watched, MOST_TRIPS, &mut steps_left);
        self.steps_left.set(steps_left);
        let entries = entries?;

        let mut params = FxHashMap::default();
        for (position, &param) in watched[..param_count].iter().enumerate() {
            let in_entry = |entry: &Vec<Option<u32>>| {
                Some(Known::exactly(function.ty(param), entry[position]?))
            };
            let all: Option<Vec<Known>> = entries.iter().map(in_entry).collect();
            if let Some(known) = all.and_then(|all| all.into_iter().reduce(Known::or)) {
                params.insert(param, known);
            }
        }
        let in_last_entry = watched.iter().zip(entries.last()?).skip(param_count);
        let results = in_last_entry.filter_map(|(&value, &bits)| Some((value, bits?)));
        Some(CountedLoop {
            params,
            results: results.collect(),
            entries: entries.len(),
        })
    }
}
