//! The ranges of what a counted loop carries, such as a sum of saturated terms.
//!
//! This is abstract interpretation with no widening, which the trip count makes needless. The
//! header's parameters get what is known of them on entry, the arguments of the `continue`s are
//! evaluated from that, and those are the parameters of the next iteration. What an iteration has
//! remembered of values inside the loop holds for it alone, and is forgotten after it.

use hlslc_vsir::{BlockId, Value};

use super::{Knowledge, Known};
use crate::analysis::Interval;

/// The values that may be evaluated to follow the loops of one function.
pub(super) const MOST_STEPS: usize = 1 << 14;

impl Knowledge<'_> {
    /// Remembers what is known of the parameters of the header and of the merge block of a loop
    /// whose header is entered `entries` times. `known` has those parameters that are counters.
    pub(super) fn follow_loop(
        &self,
        head: BlockId,
        entries: usize,
        known: impl Fn(Value) -> Option<Known>,
    ) -> Option<()> {
        let function = self.function;
        let terminator = &function[head].terminator;
        let header = terminator.receiver()?;
        let params: Vec<Value> = (function[header].params.iter().map(|it| it.lane(0))).collect();
        let on_entry = |(&param, &initial)| known(param).unwrap_or_else(|| self.of(initial));
        let mut current: Vec<Known> = params.iter().zip(terminator.args()).map(on_entry).collect();
        let mut overall = current.clone();
        let cfg = self.analyses.cfg(function);
        let continues: Vec<BlockId> = cfg.predecessors(header).filter(|&it| it != head).collect();

        for _ in 1..entries {
            let is_unknown = |position: usize| {
                current[position].interval == Interval::any(function.ty(params[position]))
            };
            let is_followed =
                |position: usize| known(params[position]).is_none() && !is_unknown(position);
            // With nothing left to follow, further iterations change nothing.
            if !(0..params.len()).any(is_followed) {
                break;
            }
            let next = self.assuming(head, &params, &current, || {
                let after = |position: usize| {
                    let passed = continues.iter().filter(|_| is_followed(position));
                    let passed =
                        passed.map(|&it| self.of(function[it].terminator.args()[position]));
                    passed.reduce(Known::or).unwrap_or(current[position])
                };
                (0..params.len()).map(after).collect::<Vec<_>>()
            })?;
            for (all, &new) in overall.iter_mut().zip(&next) {
                *all = all.or(new);
            }
            current = next;
        }

        // Constants decide every exit, so the loop is left in its last entry and in no other.
        if let Some(exit) = self.only_break(head) {
            let results = self.assuming(head, &params, &current, || {
                let passed = function[exit].terminator.args().iter();
                passed.map(|&it| self.of(it)).collect::<Vec<_>>()
            })?;
            for (param, result) in function[terminator.merge()?].params.iter().zip(results) {
                self.remember(param.lane(0), result);
            }
        }
        for (param, all) in params.into_iter().zip(overall) {
            self.remember(param, all);
        }
        Some(())
    }

    /// Runs `ask` with `state` as what is known of the `params` of a loop's header. `None` once the
    /// steps have run out.
    fn assuming<T>(
        &self,
        head: BlockId,
        params: &[Value],
        state: &[Known],
        ask: impl FnOnce() -> T,
    ) -> Option<T> {
        if self.sum_steps_left.get() == 0 {
            return None;
        }
        let start = self.remembered.borrow().len();
        for (&param, &known) in params.iter().zip(state) {
            self.remember(param, known);
        }
        let answer = ask();
        let mut remembered = self.remembered.borrow_mut();
        let steps = remembered.len() - start;
        (self.sum_steps_left).set(self.sum_steps_left.get().saturating_sub(steps));
        // A value from before the loop does not depend on its parameters.
        let is_inside = |value: &mut Value| self.block_of(value.inst()) > head;
        for value in remembered.extract_if(start.., is_inside) {
            self.values.borrow_mut().remove(&value);
        }
        Some(answer)
    }
}
