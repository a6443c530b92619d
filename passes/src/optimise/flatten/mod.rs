//! If-conversion: runs both arms of an `if` and selects, where the source or the target asks for
//! that, or where the arms are cheaper than a branch.
//!
//! One walk from the last block to the first sums up what each construct holds, so an `if` is
//! decided after all that is inside it. Then the function is rebuilt once. An arm may be run in
//! vain if it is *speculatable*: it holds no jump, no loop, and no write that a select cannot undo.

pub(super) mod nesting;
pub(super) mod switches;

use hlslc_common::arithmetic::Alu;
use hlslc_common::{Diag, Diagnostics, Flags};
use hlslc_vsir::{
    BlockId, Effect, Function, Hint, InstId, JumpKind, Op, Program, Terminator, Type,
};

use super::rebuild::{Folding, Plan, Plans};
use super::{only_breaks, replace_analysed_functions};
use crate::analysis::{Among, FunctionAnalyses, Nesting};
use crate::target::Target;
use crate::{Context, Log, Outcome, Parameter, ParameterKind, Pass};

pub(super) const PASS: Pass = Pass::new(
    "flatten",
    "Replaces branches by selects where that is asked for, needed or cheaper.",
    run,
)
.partly_required()
.parameters(&[COST]);

const COST: Parameter = Parameter::new(
    "cost",
    ParameterKind::Integer,
    "The most lanes of arithmetic that are computed in vain to save a branch; 40 by default.",
);
const DEFAULT_BUDGET: u32 = 40;

/// Of a dot product, or of arithmetic on doubles.
const COST_OF_WIDE: u32 = 3;
/// Of a sample or a load. One is enough to be worth a branch.
const COST_OF_ACCESS: u32 = DEFAULT_BUDGET + 1;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let folding = Folding::of(context);
    let budget = if program.flags.contains(Flags::AVOID_FLOW_CONTROL) {
        u32::MAX
    } else if program.flags.contains(Flags::PREFER_FLOW_CONTROL) || context.only_required() {
        0
    } else {
        let given = context.arguments.integer(COST.name);
        given.unwrap_or(DEFAULT_BUDGET)
    };
    let changed =
        replace_analysed_functions(program, context.analyses, |program, function, analyses| {
            if function.blocks.len() == 1 {
                return None;
            }
            let mut flattener = Flattener {
                program,
                function,
                analyses,
                target: Target::of(program.profile),
                budget,
                diagnostics: context.diagnostics,
                log: context.log,
            };
            flattener.flatten_function(folding)
        });
    context.diagnostics.check()?;
    Ok(changed)
}

/// What the blocks of a construct hold.
#[derive(Clone, Copy, Default)]
struct Contents {
    /// In lanes of arithmetic.
    cost: u32,
    /// Something is not speculatable.
    is_pinned: bool,
    has_derivatives: bool,
}

impl Contents {
    fn add(&mut self, other: Self) {
        self.cost = self.cost.saturating_add(other.cost);
        self.is_pinned |= other.is_pinned;
        self.has_derivatives |= other.has_derivatives;
    }

    fn of(function: &Function, id: InstId) -> Self {
        let op = function[id].op;
        let cost = match op {
            Op::Discard | Op::Alu(Alu::Pack | Alu::LowHalf | Alu::HighHalf) => 0,
            Op::Alu(Alu::Select | Alu::Mov) => cost_of_select(function[id].ty),
            Op::Alu(_) if function.involves(id, Type::Double) => COST_OF_WIDE,
            Op::Alu(_)
            | Op::Derivative(_)
            | Op::Uniform { .. }
            | Op::Table { .. }
            | Op::Input(_) => 1,
            Op::Dot => COST_OF_WIDE,
            _ => COST_OF_ACCESS,
        };
        Self {
            cost,
            is_pinned: !is_speculatable(op),
            has_derivatives: op.effect() == Effect::Convergent,
        }
    }
}

/// What becomes of an `if`, with the reason for a remark.
#[derive(Clone, Copy)]
enum Decision {
    Flatten(&'static str),
    Keep(&'static str),
}

struct Flattener<'a> {
    program: &'a Program,
    function: &'a Function,
    analyses: &'a FunctionAnalyses,
    target: Target,
    /// The highest cost of an `if` that is flattened by choice.
    budget: u32,
    diagnostics: &'a mut Diagnostics,
    log: Log<'a>,
}

impl Flattener<'_> {
    fn flatten_function(&mut self, folding: Folding) -> Option<Function> {
        let function = self.function;
        let nesting = self.analyses.nesting(function);
        // By head.
        let mut contents = vec![Contents::default(); function.blocks.len()];
        let mut plans = Plans::new(function);
        plans.folding = folding;
        let mut decisions = Vec::new();
        for (id, block) in function.blocks.iter().rev() {
            let mut inside = contents[id.index()];
            match block.terminator {
                Terminator::If { .. } => {
                    let decision = self.plan_if(id, &mut inside, &mut plans[id]);
                    if self.log.wants_remarks() {
                        decisions.push((id, decision));
                    }
                }
                Terminator::Jump {
                    kind: JumpKind::Merge,
                    ..
                } => {}
                _ => inside.is_pinned = true,
            }
            if let Some(parent) = nesting.parent(id) {
                for &inst in &block.insts {
                    inside.add(Contents::of(function, inst));
                }
                contents[parent.index()].add(inside);
            }
        }
        self.remark_on(&decisions);
        plans.carry_out(function, nesting)
    }

    /// Plans the `if` that `head` opens, and turns `inside` into what the `if` around it sees.
    fn plan_if(&mut self, head: BlockId, inside: &mut Contents, plan: &mut Plan<'_>) -> Decision {
        let function = self.function;
        let branch = Branch::at(self.program, function, self.target, head);
        for &result in &function[branch.merge].params {
            let select = cost_of_select(function[result].ty);
            inside.cost = inside.cost.saturating_add(select);
        }
        self.check_attribute(branch, *inside);

        let decision = self.decide(branch, *inside);
        if let Decision::Flatten(_) = decision {
            *plan = Plan::Flatten;
            self.log.count("branches-flattened", 1);
            return decision;
        }
        // A static branch decides whether its uniform gets a `b` register, so it stays even inside
        // a flattened arm.
        if branch.is_static && self.program.profile.is_d3d9() {
            *plan = Plan::Stay;
        }
        // The `if` around this one is not flattened by choice, nor at all against `[branch]`.
        inside.cost = u32::MAX;
        inside.is_pinned |= branch.hint == Hint::Keep && self.target.branches;
        decision
    }

    fn decide(&self, branch: Branch, inside: Contents) -> Decision {
        let function = self.function;
        let picks_resource = || {
            let mut results = function[branch.merge].params.iter();
            results.any(|&result| function[result].ty == Type::Handle)
        };
        if inside.is_pinned {
            Decision::Keep("it holds a jump, a loop, a write to a resource or a [branch]")
        } else if branch.hint == Hint::Flatten {
            Decision::Flatten("it is marked [flatten]")
        } else if !branch.is_supported {
            Decision::Flatten("the profile cannot branch on this condition")
        } else if branch.hint == Hint::Keep {
            Decision::Keep("it is marked [branch]")
        } else if inside.has_derivatives && self.spoils_derivatives(branch.head) {
            Decision::Flatten("it takes a derivative, and its condition varies between pixels")
        } else if branch.is_static {
            Decision::Keep("it tests a boolean uniform, which costs nothing")
        } else if picks_resource() {
            Decision::Keep("it chooses between resources")
        } else if inside.cost <= self.budget {
            Decision::Flatten("its arms are cheaper than a branch")
        } else {
            Decision::Keep("its arms cost more than a branch")
        }
    }

    fn spoils_derivatives(&self, head: BlockId) -> bool {
        let function = self.function;
        let condition = function[head].terminator.args()[0];
        !self.target.divergent_derivatives
            && (self.analyses)
                .uniformity(self.program, function, Among::Quad)
                .varies(condition)
    }

    /// Reports an attribute that cannot be followed.
    fn check_attribute(&mut self, branch: Branch, inside: Contents) {
        let span = self.function[branch.head].span;
        if branch.hint == Hint::Keep && !branch.is_supported {
            let profile = self.program.profile;
            let message = format!("the if is marked [branch], but {profile} cannot branch on this");
            self.diagnostics.error(span, Diag::CannotBranch, message);
        }
        if branch.hint == Hint::Flatten
            && inside.is_pinned
            && self.target.refuses_doubtful_code
            && has_side_effects(self.function, branch.head)
        {
            let message = "an if with side effects cannot be flattened";
            self.diagnostics.error(span, Diag::CannotFlatten, message);
        }
    }

    fn remark_on(&self, decisions: &[(BlockId, Decision)]) {
        let function = self.function;
        // After a change the pass runs again, so only without one is a kept branch final.
        let mut all = decisions.iter();
        let is_final = all.all(|(_, decision)| matches!(decision, Decision::Keep(_)));
        for &(head, decision) in decisions.iter().rev() {
            let block = &function[head];
            let arms = block.terminator.successors();
            let is_exit = arms.iter().any(|&arm| only_breaks(function, arm));
            match decision {
                Decision::Flatten(reason) => {
                    self.log
                        .remark(block.span, format_args!("flattened: {reason}"));
                }
                Decision::Keep(reason) if is_final && !is_exit => {
                    self.log
                        .remark(block.span, format_args!("not flattened: {reason}"));
                }
                Decision::Keep(_) => {}
            }
        }
    }
}

/// One `if`, as the target sees it.
#[derive(Clone, Copy)]
struct Branch {
    head: BlockId,
    merge: BlockId,
    hint: Hint,
    /// It tests a boolean uniform, for which the target has a special branch.
    is_static: bool,
    /// The target can run it.
    is_supported: bool,
}

impl Branch {
    fn at(program: &Program, function: &Function, target: Target, head: BlockId) -> Self {
        let Terminator::If {
            condition,
            merge,
            hint,
            ..
        } = function[head].terminator
        else {
            unreachable!("the caller has matched it");
        };
        let is_static = target
            .flow
            .is_static_condition(program, function, condition);
        Self {
            head,
            merge,
            hint,
            is_static,
            is_supported: target.branches || is_static,
        }
    }
}

/// A select takes one instruction for each word.
fn cost_of_select(ty: Type) -> u32 {
    ty.width().bits().div_ceil(u32::BITS)
}

/// A discard and a store to a variable can be predicated. No other write can.
fn is_speculatable(op: Op) -> bool {
    (op.effect().can_speculate() && !op.has(hlslc_vsir::Traits::GUARDED))
        || matches!(op, Op::Discard | Op::Store { .. })
}

/// Whether an `if` writes to a resource or synchronises. Outputs and streams do not count: FXC
/// accepts `[flatten]` around those, and then the attribute is ignored.
fn has_side_effects(function: &Function, head: BlockId) -> bool {
    let mut insts = Nesting::blocks_inside(function, head).flat_map(|block| &function[block].insts);
    insts.any(|&id| {
        let op = function[id].op;
        op.effect() == Effect::Writes
            && !is_speculatable(op)
            && !matches!(op, Op::Output(_) | Op::Emit(_) | Op::Cut(_))
    })
}
