//! If-conversion for Direct3D 9: keeps only the branches that the profile can run and that FXC
//! would keep. The choice decides whether a `bool` uniform is in a `b` or a `c` register, so the
//! costs here are estimates of FXC's, and not those of `flatten`.
//!
//! The machine has no `continue` either, so each loop is left with one, at the end of its body.
//! That makes new `if`s, which is why pipelines run the pass twice.
//!
//! One sweep from the last block to the first sums up what each construct holds, so every `if` is
//! decided after those inside it. [`Plans`] then carries out the decisions.

use hlslc_common::abilities::{Abilities, Flow};
use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::RegisterClass;
use hlslc_common::{Diag, Diagnostics, Flags, ShaderKind, Span};
use hlslc_vsir::{
    BlockId, Effect, Function, Hint, InstId, JumpKind, Op, Program, Terminator, Value,
};
use rustc_hash::FxHashMap;

use super::loops::{bound, derives_from_temporary, loops_inside};
use super::uniforms::{UniformScalar, tested_boolean};
use crate::analysis::Nesting;
use crate::machine::COMPONENTS;
use crate::optimise::rebuild::{Folding, Plan, Plans};
use crate::optimise::replace_analysed_functions;
use crate::{Context, Log, Outcome, Parameter, ParameterKind, Pass};

pub(super) const PASS: Pass = Pass::new(
    "shape-legacy-flow",
    "Flattens short branches, and leaves each loop one `continue`, at its end.",
    run,
)
.partly_required()
.parameters(&[COST]);

const COST: Parameter = Parameter::new(
    "cost",
    ParameterKind::Integer,
    "The cost from which an `if` on a `bool` uniform is not flattened by choice; 25 by default. \
     Any other `if` may cost twice as much.",
);
const DEFAULT_COST: u32 = 25;

/// The cost of a texture read, a loop or a branch that stays. Only `/Gfa` flattens that by choice.
const PROHIBITIVE: u32 = u32::MAX;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let folding = Folding::of(context);
    let mut budget = context.arguments.integer(COST.name).unwrap_or(DEFAULT_COST);
    if context.only_required() || program.flags.contains(Flags::PREFER_FLOW_CONTROL) {
        budget = 0;
    } else if budget > 0 && program.flags.contains(Flags::AVOID_FLOW_CONTROL) {
        budget = PROHIBITIVE;
    }
    let changed =
        replace_analysed_functions(program, context.analyses, |program, function, analyses| {
            if function.blocks.len() == 1 {
                return None;
            }
            let mut planner = Planner {
                program,
                function,
                nesting: analyses.nesting(function),
                flow: Abilities::of(program.profile).flow,
                budget,
                plans: Plans::new(function),
                diagnostics: context.diagnostics,
                log: context.log,
            };
            planner.plans.folding = folding;
            planner.plan_function();
            planner.plans.carry_out(function, planner.nesting)
        });
    context.diagnostics.check()?;
    Ok(changed)
}

/// What the blocks of a construct hold.
#[derive(Clone, Copy, Default)]
struct Contents {
    /// In vector instructions, by the [`weight`] of each.
    cost: u32,
    /// A write that no select can undo.
    writes: bool,
    /// A jump that leaves the construct.
    jumps_out: bool,
    /// A derivative that dynamic control flow forbids.
    derives: bool,
    /// A vertex shader's read through `a0`.
    indexes_constants: bool,
    /// A `continue` that this run removes, so that the next run sees other constructs.
    will_change: bool,
}

impl Contents {
    fn add(&mut self, other: Self) {
        self.cost = self.cost.saturating_add(other.cost);
        self.writes |= other.writes;
        self.jumps_out |= other.jumps_out;
        self.derives |= other.derives;
        self.indexes_constants |= other.indexes_constants;
        self.will_change |= other.will_change;
    }

    fn can_flatten(self) -> bool {
        !(self.writes || self.jumps_out || self.will_change)
    }
}

struct Planner<'a> {
    program: &'a Program,
    function: &'a Function,
    nesting: &'a Nesting,
    flow: Flow,
    /// The cost from which a static branch is not flattened by choice.
    budget: u32,
    plans: Plans,
    diagnostics: &'a mut Diagnostics,
    log: Log<'a>,
}

impl Planner<'_> {
    fn plan_function(&mut self) {
        // By head. An entry is whole when the sweep reaches its block.
        let mut contents = vec![Contents::default(); self.function.blocks.len()];
        for (id, block) in self.function.blocks.iter().rev() {
            let mut inside = contents[id.index()];
            match block.terminator {
                Terminator::If {
                    condition, hint, ..
                } => {
                    inside.cost = self.plan_if(id, condition, hint, inside);
                }
                Terminator::Loop { .. } => {
                    inside.cost = PROHIBITIVE;
                    // The jumps in a loop go no further than that loop.
                    inside.jumps_out = false;
                }
                Terminator::Jump {
                    kind: JumpKind::Merge,
                    ..
                } => {}
                Terminator::Jump {
                    kind: JumpKind::Continue,
                    target,
                    ..
                } => {
                    inside.jumps_out = true;
                    if let Some(head) = self.nesting.owner(target)
                        && self.nesting.parent(id) != Some(head)
                    {
                        self.plans[head] = Plan::SingleContinue;
                        inside.will_change = true;
                    }
                }
                _ => inside.jumps_out = true,
            }
            if let Some(parent) = self.nesting.parent(id) {
                inside.add(self.measure(id));
                contents[parent.index()].add(inside);
            }
        }
    }

    /// Decides on the `if` that ends `head`, and returns what it costs the construct around it.
    fn plan_if(&mut self, head: BlockId, condition: Value, hint: Hint, arms: Contents) -> u32 {
        let span = self.function[head].span;
        let flag = tested_boolean(self.program, self.function, condition)
            .filter(|flag| flag.has_boolean_register(self.program));
        let must_flatten = flag.is_none() && (self.flow < Flow::Dynamic || arms.derives);
        let has_to_stay = hint == Hint::Keep || !arms.can_flatten();
        if must_flatten && has_to_stay && arms.derives && !arms.will_change {
            let profile = self.program.profile;
            let message =
                format!("{profile} cannot branch around a derivative of a computed value");
            self.diagnostics.error(span, Diag::CannotBranch, message);
        }

        let reason = if !arms.can_flatten() {
            None
        } else if must_flatten {
            Some("the profile cannot branch here")
        } else if hint == Hint::Flatten {
            Some("it is marked [flatten]")
        } else if hint != Hint::Keep && self.is_cheap(flag, arms) {
            Some("it is short")
        } else {
            None
        };
        if let Some(reason) = reason {
            self.log.remark(span, format_args!("flattened: {reason}"));
            self.log.count("branches-flattened", 1);
            self.plans[head] = Plan::Flatten;
            if arms.cost == PROHIBITIVE && self.flow == Flow::Dynamic {
                self.guard_unbounded_loops(head);
            }
            arms.cost.saturating_add(1)
        } else if flag.is_some() {
            self.log.remark(span, "kept, as a branch on a `b` register");
            self.plans[head] = Plan::Stay;
            // FXC decides on the `if` around this one as if this were flattened.
            arms.cost
        } else {
            PROHIBITIVE
        }
    }

    /// `flag` is the uniform in a `b` register that the `if` would test.
    fn is_cheap(&self, flag: Option<UniformScalar>, arms: Contents) -> bool {
        let is_below = |cost: u32, limit: u32| cost < limit || cost == 0 || limit == PROHIBITIVE;
        let Some(flag) = flag else {
            return is_below(arms.cost, self.budget.saturating_mul(2));
        };
        // FXC keeps a static branch around a read through `a0`, however short it is.
        let cost = if arms.indexes_constants {
            PROHIBITIVE
        } else {
            arms.cost
        };
        if flag.names_register(self.program, RegisterClass::LegacyBool) {
            cost == 0
        } else {
            is_below(cost, self.budget)
        }
    }

    /// A loop that no counter bounds might never end where the flattened `if` at `head` would have
    /// skipped it.
    fn guard_unbounded_loops(&mut self, head: BlockId) {
        for inner in loops_inside(self.function, head) {
            if bound(self.program, self.function, inner).is_none() {
                self.plans[inner] = Plan::Guarded;
            }
        }
    }

    /// What the instructions of one block hold.
    fn measure(&self, block: BlockId) -> Contents {
        let is_vertex = self.program.profile.kind == ShaderKind::Vertex;
        let mut contents = Contents::default();
        let mut lanes_seen = FxHashMap::default();
        for &id in &self.function[block].insts {
            let op = self.function[id].op;
            contents.add(Contents {
                cost: self.cost_of(id, block, &mut lanes_seen),
                writes: op.effect() == Effect::Writes && op != Op::Discard,
                derives: derives_from_temporary(self.program, self.function, id),
                indexes_constants: is_vertex && matches!(op, Op::Uniform { .. } | Op::Table { .. }),
                ..Contents::default()
            });
        }
        contents
    }

    /// The lanes of one expression share an operation and a span, and will be packed. So
    /// `lanes_seen` counts by those two, and only each fourth lane costs an instruction.
    fn cost_of(
        &self,
        id: InstId,
        block: BlockId,
        lanes_seen: &mut FxHashMap<(Op, Span), usize>,
    ) -> u32 {
        let function = self.function;
        let args = function.args(id);
        let is_product_here = |&arg: &Value| {
            let term = function
                .alu_args(arg, Alu::FNeg)
                .map_or(arg, |negated| negated[0]);
            matches!(function.op(term), Op::Alu(Alu::FMul | Alu::FDiv))
                && self.nesting.block_of(term.inst()) == Some(block)
        };
        let is_own_difference = |&arg: &Value| {
            function.op(arg) == Op::Alu(Alu::FAdd) && function[arg.inst()].span == function[id].span
        };
        let is_constant = |&arg: &Value| function.constant(arg).is_some();
        match function[id].op {
            Op::Texture(_) => PROHIBITIVE,
            // This becomes part of a `mad`.
            Op::Alu(Alu::FAdd) if args.iter().any(is_product_here) => 0,
            // This one of an `lrp`.
            Op::Alu(Alu::FMul) if args.iter().any(is_own_difference) => 0,
            // And this one of the comparison.
            Op::Alu(Alu::Select) if args[1..].iter().all(is_constant) => 0,
            op if op.is_machine_operand() => 0,
            op if op.is_lanewise() => {
                let seen = lanes_seen.entry((op, function[id].span)).or_default();
                let cost = weight(op) * u32::from(seen.is_multiple_of(COMPONENTS));
                *seen += 1;
                cost
            }
            _ => 1,
        }
    }
}

/// What FXC counts for one vector instruction. Each was found by repeating the operation in an `if`
/// until FXC kept the branch.
fn weight(op: Op) -> u32 {
    use Alu::*;
    match op {
        Op::Alu(FNeg | Mov) => 0,
        Op::Alu(Saturate | Sqrt | FDiv | Select) => 2,
        Op::Alu(Log2) => 3,
        Op::Alu(Exp2) => 5,
        Op::Alu(Sin | Cos) => 7,
        _ => 1,
    }
}
