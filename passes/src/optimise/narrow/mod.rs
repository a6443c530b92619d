//! Simplifies by the ranges of integers: decides comparisons, drops clamps and masks that change
//! nothing, makes divisions unsigned, and drops the cases that a switch cannot take. These ranges
//! hold for every input, so no result changes.

mod arithmetic;
pub(super) mod single_trips;

use hlslc_vsir::{BlockId, Case, Function, InstId, Program, Terminator};

use self::arithmetic::Simpler;
use super::rebuild::{Folding, rebuild};
use super::{function_ids, only_breaks};
use crate::analysis::{FunctionAnalyses, Range};
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "narrow",
    "Simplifies what the ranges of integers decide.",
    run,
);

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut changed = false;
    for id in function_ids(program) {
        let edits = Edits::find(program, &program.functions[id], context.analyses.of(id));
        if !edits.is_empty() {
            context.count("instructions-simplified", edits.insts.len());
            context.count("cases-removed", edits.cases.len());
            edits.apply(&mut program.functions[id]);
            changed = true;
        }
    }
    Ok(changed)
}

/// What the ranges of one function allow.
#[derive(Default)]
struct Edits {
    insts: Vec<(InstId, Simpler)>,
    /// The head of a switch, and the position of a case that it never takes.
    cases: Vec<(BlockId, usize)>,
}

impl Edits {
    fn find(program: &Program, function: &Function, analyses: &FunctionAnalyses) -> Self {
        // Most functions have nothing to narrow, and then the ranges are never computed.
        let ranges = || analyses.ranges(program, function);
        let mut edits = Self::default();
        for (head, block) in function.blocks.iter() {
            for &id in &block.insts {
                if arithmetic::can_gain(function[id].op)
                    && function[id].ty.is_word()
                    && let Some(simpler) = arithmetic::simpler(function, &ranges(), id)
                {
                    edits.insts.push((id, simpler));
                }
            }
            if let Terminator::Switch {
                selector, cases, ..
            } = &block.terminator
            {
                let range = ranges().of(*selector);
                let dead = dead_cases(
                    function,
                    cases,
                    |label| contains(range, label),
                    (range.high - range.low + 1) as u64,
                );
                edits.cases.extend(dead.into_iter().map(|it| (head, it)));
            }
        }
        edits
    }

    fn is_empty(&self) -> bool {
        self.insts.is_empty() && self.cases.is_empty()
    }

    fn apply(self, function: &mut Function) {
        for &(id, simpler) in &self.insts {
            simpler.apply(function, id);
        }
        if !self.cases.is_empty() {
            close_cases(function, &self.cases);
            *function = rebuild(function, Folding::Relaxed, &mut ());
        }
    }
}

fn contains(range: Range, bits: u32) -> bool {
    (range.low..=range.high).contains(&bits.cast_signed().into())
}

/// The positions of the cases that are never taken, by a selector that has at most `value_count`
/// values, all of which are `is_possible`.
pub(super) fn dead_cases(
    function: &Function,
    cases: &[Case],
    is_possible: impl Fn(u32) -> bool,
    value_count: u64,
) -> Vec<usize> {
    let possible_labels = |case: &Case| case.labels.iter().filter(|&&it| is_possible(it)).count();
    // Labels are distinct. If there is one for every value, none is left for the default.
    let labelled: usize = cases.iter().map(possible_labels).sum();
    let needs_default = (labelled as u64) < value_count;
    let is_dead = |case: &Case| possible_labels(case) == 0 && !(case.is_default && needs_default);
    let dead: Vec<usize> = (0..cases.len()).filter(|&it| is_dead(&cases[it])).collect();

    // A switch always has a default, so one that only breaks would come back for ever.
    match *dead {
        [only] if cases[only].is_default && only_breaks(function, cases[only].block) => Vec::new(),
        _ => dead,
    }
}

/// Takes every way in from each case, given by its switch and its position. The function is then
/// only fit to be rebuilt, which leaves them out.
pub(super) fn close_cases(function: &mut Function, dead: &[(BlockId, usize)]) {
    for &(head, position) in dead {
        if let Terminator::Switch { cases, .. } = &mut function[head].terminator {
            cases[position].labels.clear();
            cases[position].is_default = false;
        }
    }
}
