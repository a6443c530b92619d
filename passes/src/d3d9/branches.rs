//! Keeps only the branches that FXC would keep. The choice shows in the interface: a `bool` uniform that a branch
//! tests is in a `b` register, and one that a select reads is in a `c` register.

use hlslc_common::Flags;
use hlslc_common::reflection::Bank;
use hlslc_vsir::{BlockId, Effect, End, Function, Hint, JumpKind, Op, Program, Value};

use super::uniforms::tested_boolean;
use crate::analysis::Nesting;
use crate::optimise::rebuild::{Plan, Rewrite, Site, rebuild};
use crate::optimise::replace_functions;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass =
    Pass::new("shape-legacy-flow", "Flattens short branches, and leaves each loop one `continue`, at its end.", run)
        .required();

/// The most instructions in both arms of a flattened `if` on a `bool` uniform. It is twice that on a computed value.
const MOST_FLATTENED: u32 = 25;

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    Ok(replace_functions(program, |program, function| {
        let plans = (function.blocks.len() > 1).then(|| plan(program, function))?;
        plans.iter().any(|plan| !matches!(plan, Plan::Copy)).then(|| rebuild(function, true, &mut Planned(plans)))
    }))
}

struct Planned(Vec<Plan<'static>>);

impl<'a> Rewrite<'a> for Planned {
    fn plan(&mut self, site: &Site<'_>) -> Plan<'a> {
        self.0[site.head.index()]
    }
}

fn plan(program: &Program, function: &Function) -> Vec<Plan<'static>> {
    let nesting = Nesting::new(function);
    // By head: the instructions inside, or the greatest number if they cannot be flattened.
    let mut costs = vec![0u32; function.blocks.len()];
    let mut plans = vec![Plan::Copy; function.blocks.len()];
    for (id, block) in function.blocks.iter().rev() {
        let inside = match block.end {
            End::If { condition, hint, .. }
                if hint != Hint::Keep && costs[id.index()] <= budget(program, function, condition) =>
            {
                plans[id.index()] = Plan::Flatten;
                costs[id.index()] + 1
            }
            End::Jump { kind: JumpKind::Merge, .. } => 0,
            End::Jump { kind: JumpKind::Continue, target, .. } => {
                if let Some(head) = nesting.owner(target).filter(|&head| nesting.parent(id) != Some(head)) {
                    plans[head.index()] = Plan::SingleContinue;
                }
                u32::MAX
            }
            _ => u32::MAX,
        };
        if let Some(parent) = nesting.parent(id) {
            costs[parent.index()] = costs[parent.index()].saturating_add(inside).saturating_add(estimate(function, id));
        }
    }
    plans
}

fn budget(program: &Program, function: &Function, condition: Value) -> u32 {
    let uniform = tested_boolean(program, function, condition).map(|(place, _)| &program.resources[place.resource]);
    let names_register = uniform.is_some_and(|it| it.other_registers.iter().any(|&(bank, _)| bank == Bank::LegacyBool));
    if names_register || program.flags.intersects(Flags::PREFER_FLOW_CONTROL | Flags::SKIP_OPTIMISATION) {
        0
    } else if program.flags.contains(Flags::AVOID_FLOW_CONTROL) {
        u32::MAX - 1
    } else if uniform.is_some() {
        MOST_FLATTENED
    } else {
        2 * MOST_FLATTENED
    }
}

/// The instructions that a block will have once it is packed: the lanes of one expression share a span and an operation.
fn estimate(function: &Function, block: BlockId) -> u32 {
    let (mut count, mut last) = (0, None);
    for inst in function[block].insts.iter().map(|&id| &function[id]).filter(|inst| !inst.op.is_operand()) {
        if matches!(inst.op, Op::Texture(_)) || (inst.op.effect() == Effect::Writes && inst.op != Op::Discard) {
            return u32::MAX;
        }
        count += u32::from(last.replace((inst.op, inst.span)) != Some((inst.op, inst.span)) || inst.op == Op::Dot);
    }
    count
}
