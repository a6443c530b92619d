//! Removes the code that FXC finds dead, so that the same resources and uniforms are bound.
//!
//! What FXC knows is in [`Knowledge`]. It ignores NaN, where hlslc otherwise computes what the
//! language says. So this pass works on a copy of the function, and keeps that copy only if it
//! reads less of the interface. There a register is at stake for every input, and a result only for
//! NaN.

use hlslc_common::arithmetic::{Alu, TRUE};
use hlslc_vsir::{BlockId, Function, InstFlags, InstId, Op, Program, Terminator, Type, Value};
use rustc_hash::FxHashSet;

use super::dce::{Removable, shared_memory, sweep};
use super::inline::has_calls;
use super::knowledge::{Effort, Knowledge, LoopResult};
use super::narrow::{Simpler, close_cases, dead_cases};
use super::rebuild::{Folding, rebuild};
use super::{ROW_BYTES, WORD_BYTES, replace_analysed_functions};
use crate::analysis::FunctionAnalyses;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "prune",
    "Removes the code that FXC finds dead by ranges, bits and conditions, if that frees a resource.",
    run,
)
.partly_required()
.implied_before("index-by-select");

/// How often the search starts over on what is left.
const MOST_ROUNDS: usize = 4;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    if program.resources.len() == 0 || has_calls(program) {
        return Ok(false);
    }
    let effort = if context.only_required() {
        Effort::Unoptimised
    } else {
        Effort::Optimised
    };
    let log = context.log;
    let changed =
        replace_analysed_functions(program, context.analyses, |program, function, analyses| {
            let mut pruned = prune(program, function, analyses, effort)?;
            for _ in 1..MOST_ROUNDS {
                match prune(program, &pruned, &FunctionAnalyses::default(), effort) {
                    Some(smaller) => pruned = smaller,
                    None => break,
                }
            }
            let freed = reads(program, function)
                .difference(&reads(program, &pruned))
                .count();
            log.count("reads-removed", freed);
            (freed > 0).then_some(pruned)
        });
    Ok(changed)
}

/// One round. `None` if nothing is found.
fn prune(
    program: &Program,
    function: &Function,
    analyses: &FunctionAnalyses,
    effort: Effort,
) -> Option<Function> {
    let mut finder = Finder {
        function,
        knowledge: Knowledge::new(program, function, analyses, effort),
        effort,
        edits: Vec::new(),
    };
    for block in function.block_ids() {
        finder.visit_block(block);
    }
    if finder.edits.is_empty() {
        return None;
    }
    let mut edited = function.clone();
    for edit in finder.edits {
        edit.apply(&mut edited);
    }
    let mut pruned = rebuild(&edited, Folding::Relaxed, &mut ());
    let removable = Removable {
        stores: true,
        shared_memory: &shared_memory(program),
        constructs: true,
    };
    sweep(&mut pruned, &FunctionAnalyses::default(), removable);
    Some(pruned)
}

/// What a function takes from the application or the device.
#[derive(PartialEq, Eq, Hash)]
enum Read {
    /// One element of a resource, or the part of one uniform that lies in one row.
    Resource {
        op: Op,
        /// In an array of resources, if it is a constant.
        element: Option<u32>,
        /// The offset of the uniform.
        uniform: Option<u32>,
    },
    /// The optional feature.
    Doubles,
}

fn reads(program: &Program, function: &Function) -> FxHashSet<Read> {
    let as_read = |value: Value| {
        let op = function.op(value);
        let uniform = match op {
            Op::Resource(_) => None,
            Op::Uniform { resource, row } => {
                let offset = row.saturating_mul(ROW_BYTES) | (WORD_BYTES * value.lane() as u32);
                program.resources[resource].constant_at(offset)
            }
            _ => return (function.ty(value) == Type::Double).then_some(Read::Doubles),
        };
        Some(Read::Resource {
            op,
            element: function.constant(*function.args(value.inst()).last()?),
            uniform: uniform.map(|uniform| uniform.offset),
        })
    };
    function.uses().filter_map(as_read).collect()
}

/// What reads an operand.
#[derive(Clone, Copy)]
enum User {
    Inst(InstId),
    Terminator(BlockId),
}

enum Edit {
    /// An instruction of one lane becomes something simpler.
    Inst(InstId, Simpler),
    /// The operand at a position becomes a constant.
    Constant(User, usize, u32),
    /// It becomes another value.
    Operand(User, usize, Value),
    /// A switch loses the case at a position.
    Case(BlockId, usize),
    /// A block loses a store.
    Store(BlockId, InstId),
}

impl Edit {
    fn apply(self, function: &mut Function) {
        fn operands(function: &mut Function, user: User) -> &mut [Value] {
            match user {
                User::Inst(id) => function.args_mut(id),
                User::Terminator(block) => function[block].terminator.args_mut(),
            }
        }
        match self {
            Self::Inst(id, simpler) => simpler.apply(function, id),
            Self::Constant(user, position, bits) => {
                let old = operands(function, user)[position];
                let constant = function.add_constant(function.ty(old), bits);
                operands(function, user)[position] = constant;
            }
            Self::Operand(user, position, value) => operands(function, user)[position] = value,
            Self::Case(head, position) => close_cases(function, &[(head, position)]),
            Self::Store(block, id) => function[block].insts.retain(|&it| it != id),
        }
    }
}

struct Finder<'a> {
    function: &'a Function,
    knowledge: Knowledge<'a>,
    effort: Effort,
    edits: Vec<Edit>,
}

impl Finder<'_> {
    fn visit_block(&mut self, block: BlockId) {
        let function = self.function;
        let equalities: Vec<(Value, Value)> = self.knowledge.equalities(block).collect();
        let has_facts = self.knowledge.has_facts(block);
        for &id in &function[block].insts {
            if function[id].flags.contains(InstFlags::DISTINCT) {
                continue;
            }
            if let Op::Store { variable, .. } = function[id].op
                && self.effort == Effort::Optimised
                && self.knowledge.is_never_loaded(id, variable)
            {
                self.edits.push(Edit::Store(block, id));
            } else if let Some(simpler) = self.simpler(id) {
                self.edits.push(Edit::Inst(id, simpler));
            } else if has_facts || !function[id].op.is_lanewise() || self.reads_array(id) {
                self.visit_operands(User::Inst(id), function.args(id), block, &equalities);
            }
        }
        let terminator = &function[block].terminator;
        // Passing a constant where paths meet would only make a parameter of an unchanged value.
        if terminator.merge().is_some() {
            self.visit_operands(
                User::Terminator(block),
                terminator.args(),
                block,
                &equalities,
            );
        }
        match terminator {
            Terminator::Switch { .. } => self.visit_switch(block),
            Terminator::Loop { merge, .. } => self.visit_loop_results(block, *merge),
            _ => {}
        }
    }

    fn simpler(&self, id: InstId) -> Option<Simpler> {
        use Alu::*;
        let function = self.function;
        let Op::Alu(op) = function[id].op else {
            return None;
        };
        // Only these can give a constant when their operands are none. A division by zero stays, to
        // be reported.
        let can_be_decided = match function[id].ty {
            Type::Bool => true,
            _ if self.effort == Effort::Unoptimised => false,
            Type::Float => matches!(
                op,
                FMin | FMax | Saturate | Frac | Floor | Ceil | Trunc | RoundEven
            ),
            Type::Int if matches!(op, IDiv | IRem | UDiv | URem) => {
                self.knowledge.constant(function.args(id)[1]) != Some(0)
            }
            Type::Int => matches!(
                op,
                And | Or | Shl | UShr | IShr | FToI | FToU | IMin | IMax | UMin | UMax
            ),
            _ => false,
        };
        if !can_be_decided {
            return None;
        }
        if let Some(bits) = self.knowledge.constant(id.lane(0)) {
            return Some(Simpler::Constant(bits));
        }
        // Dropping a clamp to a constant frees nothing.
        let are_computed =
            || (function.args(id).iter()).all(|&arg| function.constant(arg).is_none());
        if matches!(op, FMin | FMax | IMin | IMax | UMin | UMax) && are_computed() {
            return self.knowledge.chosen_operand(id).map(Simpler::Value);
        }
        None
    }

    fn reads_array(&self, id: InstId) -> bool {
        let mut operands = self.function.args(id).iter();
        operands.any(|&operand| self.is_from_array(operand))
    }

    fn is_from_array(&self, value: Value) -> bool {
        value.is_some() && matches!(self.function.op(value), Op::Load { .. } | Op::Table { .. })
    }

    /// Finds the operands that are constants just here, and those from an array of one constant.
    fn visit_operands(
        &mut self,
        user: User,
        operands: &[Value],
        block: BlockId,
        equalities: &[(Value, Value)],
    ) {
        let function = self.function;
        for (position, &operand) in operands.iter().enumerate() {
            if operand.is_none() || function.constant(operand).is_some() {
                continue;
            }
            if let Some(&(_, constant)) = equalities.iter().find(|(value, _)| *value == operand) {
                self.edits.push(Edit::Operand(user, position, constant));
            } else if function.ty(operand) == Type::Bool && self.knowledge.has_facts(block) {
                if let Some(truth) = self.knowledge.truth_at(operand, block) {
                    let bits = if truth { TRUE } else { 0 };
                    self.edits.push(Edit::Constant(user, position, bits));
                }
            } else if self.is_from_array(operand)
                && self.effort == Effort::Optimised
                && let Some(bits) = self.knowledge.constant(operand)
            {
                self.edits.push(Edit::Constant(user, position, bits));
            }
        }
    }

    fn visit_switch(&mut self, head: BlockId) {
        let Terminator::Switch {
            selector, cases, ..
        } = &self.function[head].terminator
        else {
            return;
        };
        // With one case, any selector does.
        if cases.len() == 1 && self.effort == Effort::Optimised {
            self.edits
                .push(Edit::Constant(User::Terminator(head), 0, 0));
            return;
        }
        let known = self.knowledge.at(*selector, head);
        let value_count = known.interval.integers().value_count();
        for position in dead_cases(self.function, cases, |it| known.admits(it), value_count) {
            self.edits.push(Edit::Case(head, position));
        }
    }

    /// A loop that surely runs may overwrite what a result entered with, which is then dead.
    fn visit_loop_results(&mut self, head: BlockId, merge: BlockId) {
        let function = self.function;
        if function[merge].params.is_empty() {
            return;
        }
        let Some(exit) = self.knowledge.only_break(head) else {
            return;
        };
        for (position, &result) in function[exit].terminator.args().iter().enumerate() {
            let user = User::Terminator(exit);
            // Running the loop is costly, so it waits for a result that has one of two forms.
            if self.effort == Effort::Optimised
                && self.knowledge.is_product(head, result)
                && let Some(bits) =
                    (self.knowledge).constant(function[merge].params[position].lane(0))
            {
                self.edits.push(Edit::Constant(user, position, bits));
                continue;
            }
            if self
                .knowledge
                .value_after_first_trip(head, result)
                .is_none()
            {
                continue;
            }
            self.edits
                .extend(match self.knowledge.loop_result(head, position) {
                    Some(LoopResult::Constant(bits)) => Some(Edit::Constant(user, position, bits)),
                    Some(LoopResult::Invariant(value)) => {
                        Some(Edit::Operand(user, position, value))
                    }
                    None => None,
                });
        }
    }
}
