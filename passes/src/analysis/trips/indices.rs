//! The indices that a loop applies to arrays, and those that its counter takes past the end.

use std::cell::RefCell;

use hlslc_vsir::{BlockId, Hint, IndexCheck, InstId, Op, Terminator, Value};

use super::simulation::{Domain, Simulation};
use super::{Loop, MOST_FOLLOWED};
use crate::analysis::Nesting;

const ROW_BYTES: u32 = 16;

impl<'a> Loop<'a> {
    /// An index that is outside its array in an iteration that surely gets to it once the loop
    /// starts, and its value.
    pub fn bad_index(
        self,
        outside: &dyn Fn(Value) -> Option<u64>,
        steps: &mut usize,
    ) -> Option<(IndexCheck, u32)> {
        let checks = self.index_checks();
        if checks.is_empty() {
            return None;
        }
        // Like FXC, this gives the counter to an inner loop only if unrolling is going to.
        let (most, inner_loops) = match self.function[self.head].terminator {
            Terminator::Loop {
                hint: Hint::Unroll(count),
                ..
            } => (count.unwrap_or(MOST_FOLLOWED), self.inner_loops()),
            _ => (MOST_FOLLOWED, Vec::new()),
        };
        let outside = |value| self.constant_or_any(value, outside(value));
        // It is shared with the search in inner loops, for which it is the outside.
        let run = RefCell::new(Simulation::new(self, Domain::Constants, &outside));
        let constant = |value| run.borrow_mut().interval(value).constant_bits();
        for _ in 0..most.min(MOST_FOLLOWED) {
            let paths = run.borrow_mut().paths();
            let surely_runs = |block| {
                block <= paths.surely_reached && run.borrow_mut().is_entered(block) == Some(true)
            };
            for check in checks {
                if let Some(index) = constant(check.index).map(|bits| bits as u32)
                    && index >= check.length
                    && surely_runs(check.block)
                {
                    return Some((*check, index));
                }
            }
            for &head in &inner_loops {
                if surely_runs(head)
                    && let Some(found) = (Self { head, ..self }).bad_index(&constant, steps)
                {
                    return Some(found);
                }
            }
            // After an iteration that may leave, the next is no longer sure to run.
            let may_find_one = !inner_loops.is_empty()
                || checks.iter().any(|check| constant(check.index).is_some());
            if paths.may_leave || !may_find_one || !run.borrow_mut().advance(&paths, steps) {
                break;
            }
        }
        None
    }

    /// The computed indices in the loop: those that the source applies, and those of the rows and
    /// resources that instructions access.
    pub(super) fn computed_indices(self) -> Vec<IndexCheck> {
        let function = self.function;
        let mut found = self.index_checks().to_vec();
        for block in self.blocks() {
            for &id in &function[block].insts {
                if let Some(&index) = function.args(id).first()
                    && index.is_some()
                    && let Some(length) = self.length_indexed_by(id)
                {
                    found.push(IndexCheck {
                        block,
                        index,
                        length,
                        span: function[id].span,
                    });
                }
            }
        }
        found
    }

    fn index_checks(self) -> &'a [IndexCheck] {
        let blocks = Nesting::inside(self.function, self.head);
        self.function.index_checks_in(blocks)
    }

    /// How many rows or resources the first operand of an instruction can choose from.
    fn length_indexed_by(self, id: InstId) -> Option<u32> {
        let program = self.program;
        match self.function[id].op {
            Op::Load { variable, row }
            | Op::Store { variable, row }
            | Op::Table { variable, row } => program.variables[variable].rows.checked_sub(row),
            Op::Uniform { resource, row } => {
                // The array is the first variable of the buffer to end after the row.
                let constants = program.resources[resource].constants.iter();
                let ends = constants.map(|it| (it.offset + it.size).div_ceil(ROW_BYTES));
                Some(ends.filter(|&end| end > row).min()? - row)
            }
            // An unbounded array has a count of zero.
            Op::Resource(resource) => Some(program.resources[resource].count).filter(|&n| n > 0),
            _ => None,
        }
    }

    /// The heads of the loops that are in this one, and in no loop between.
    fn inner_loops(self) -> Vec<BlockId> {
        let is_loop =
            |block: BlockId| matches!(self.function[block].terminator, Terminator::Loop { .. });
        let loops = self.blocks().filter(|&block| is_loop(block));
        loops
            .filter(|&head| !self.constructs_around(head).any(is_loop))
            .collect()
    }
}
