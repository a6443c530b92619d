//! Simplifies by the ranges of integers: decides comparisons, drops clamps and masks that change
//! nothing, makes divisions unsigned, and drops the cases that a switch cannot take. These ranges
//! hold for every input, so no result changes.
//!
//! They are sharper than FXC's in places. There `narrow` must not remove code before binding, or a
//! resource would lose the register that FXC gives it. `prune` removes what FXC does see, and
//! `narrow-after-binding` the rest.

mod arithmetic;
pub(super) mod single_trips;

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{BlockId, Case, Function, InstId, Op, Program, Terminator, Value};

pub(super) use self::arithmetic::Simpler;
use super::dce::{Removable, sweep};
use super::rebuild::{Folding, rebuild};
use super::{function_ids, incoming_values, only_breaks};
use crate::analysis::{FunctionAnalyses, Nesting};
use crate::target::Target;
use crate::{Context, Log, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "narrow",
    "Simplifies what the ranges of integers decide.",
    before_binding,
);

pub(super) const AFTER_BINDING: Pass = Pass::new(
    "narrow-after-binding",
    "Does the part of `narrow` that would have freed registers which FXC keeps.",
    after_binding,
)
.after(&["bind-resources"]);

fn before_binding(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    // Where integers are floats, FXC bounds a counter by its loop's test as well.
    let holds_back = Target::of(program.profile).integers;
    let mut changed = false;
    for id in function_ids(program) {
        let function = &program.functions[id];
        let analyses = context.analyses.of(id);
        let mut edits = Edits::find(program, function, analyses);
        if holds_back && !edits.is_empty() {
            edits.hold_back(function, analyses);
        }
        changed |= edits.apply(&mut program.functions[id], context.log);
    }
    Ok(changed)
}

fn after_binding(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut changed = false;
    for id in function_ids(program) {
        let function = &program.functions[id];
        let has_hidden_range = |inst: InstId| hides_range(function[inst].op);
        if !Nesting::has_loops(function) && !function.placed().any(has_hidden_range) {
            continue;
        }
        let edits = Edits::find(program, function, context.analyses.of(id));
        let function = &mut program.functions[id];
        if edits.apply(function, context.log) {
            // No `simplify` or `dce` follows this pass.
            *function = rebuild(function, Folding::Relaxed, &mut ());
            let removable = Removable {
                stores: true,
                shared_memory: &[],
                constructs: true,
            };
            sweep(function, &FunctionAnalyses::default(), removable);
            changed = true;
        }
    }
    Ok(changed)
}

/// Whether FXC may lack the range that an operation's result has here.
fn hides_range(op: Op) -> bool {
    matches!(op, Op::Size | Op::SampleCount | Op::Alu(Alu::IShr))
}

/// By instruction: whether its range may rest on one that FXC lacks, or on a loop's counter.
fn find_hidden(function: &Function, analyses: &FunctionAnalyses) -> Vec<bool> {
    let mut is_hidden = vec![false; function.insts.len()];
    let reads =
        |is_hidden: &[bool], value: Value| value.is_some() && is_hidden[value.inst().index()];
    for (id, block) in function.blocks.iter() {
        if let Terminator::Loop { header, .. } = block.terminator {
            for param in &function[header].params {
                is_hidden[param.index()] = true;
            }
        }
        for &param in &block.params {
            let mut incoming = incoming_values(function, analyses.cfg(function), id, param);
            is_hidden[param.index()] |= incoming.any(|value| reads(&is_hidden, value));
        }
        for &inst in &block.insts {
            let mut operands = function.args(inst).iter();
            is_hidden[inst.index()] =
                hides_range(function[inst].op) || operands.any(|&value| reads(&is_hidden, value));
        }
    }
    is_hidden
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
                    |it| range.contains(it),
                    range.value_count(),
                );
                edits.cases.extend(dead.into_iter().map(|it| (head, it)));
            }
        }
        edits
    }

    fn is_empty(&self) -> bool {
        self.insts.is_empty() && self.cases.is_empty()
    }

    /// Drops the edits that may remove code which FXC keeps.
    fn hold_back(&mut self, function: &Function, analyses: &FunctionAnalyses) {
        let is_hidden = find_hidden(function, analyses);
        self.insts.retain(|&(id, simpler)| {
            let keeps_operands = match simpler {
                Simpler::Constant(_) => false,
                Simpler::Value(kept) => {
                    let mut operands = function.args(id).iter();
                    operands.all(|&it| it == kept || function.constant(it).is_some())
                }
                Simpler::Unsigned(_) => true,
            };
            keeps_operands || !is_hidden[id.index()]
        });
        self.cases.retain(|&(head, _)| {
            let selector = function[head].terminator.args()[0];
            !is_hidden[selector.inst().index()]
        });
    }

    /// Returns whether there were any.
    fn apply(self, function: &mut Function, log: Log<'_>) -> bool {
        if self.is_empty() {
            return false;
        }
        log.count("instructions-simplified", self.insts.len());
        log.count("cases-removed", self.cases.len());
        for &(id, simpler) in &self.insts {
            simpler.apply(function, id);
        }
        if !self.cases.is_empty() {
            close_cases(function, &self.cases);
            *function = rebuild(function, Folding::Relaxed, &mut ());
        }
        true
    }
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
