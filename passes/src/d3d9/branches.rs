//! Keeps only the branches that FXC would keep. The choice shows in the interface: a `bool` uniform that a branch
//! tests is in a `b` register, and one that a select reads is in a `c` register.

use hlslc_common::abilities::{Abilities, Flow};
use hlslc_common::arithmetic::Alu;
use hlslc_common::{Diag, Diagnostics, Flags, ShaderKind, Span};
use hlslc_vsir::{BlockId, Effect, Function, Hint, JumpKind, Op, Program, Terminator, Value};
use rustc_hash::FxHashMap;

use super::loops::{bound, derives_from_temporary};
use super::uniforms::{Place, has_boolean_register, names_boolean_register, tested_boolean};
use crate::analysis::Nesting;
use crate::optimise::rebuild::{Plan, Plans};
use crate::optimise::replace_functions;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "shape-legacy-flow",
    "Flattens short branches, and leaves each loop one `continue`, at its end.",
    run,
)
.required();

/// The most instructions in both arms of a flattened `if` on a `bool` uniform. It is twice that on a computed value.
const MOST_FLATTENED: u32 = 25;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let changed = replace_functions(program, |program, function| {
        (function.blocks.len() > 1).then(|| shape(program, function, context.diagnostics))?
    });
    context.diagnostics.check().map(|()| changed)
}

/// What the blocks of a construct hold.
#[derive(Clone, Copy, Default)]
struct Contents {
    /// In vector instructions.
    cost: u32,
    /// A write that no select can undo.
    writes: bool,
    /// A jump that leaves the construct.
    jumps_out: bool,
    derives: bool,
    /// A vertex shader's read through `a0`.
    addresses: bool,
    /// A `continue` that the next round removes.
    will_change: bool,
}

impl Contents {
    fn add(&mut self, other: Self) {
        self.cost = self.cost.saturating_add(other.cost);
        self.writes |= other.writes;
        self.jumps_out |= other.jumps_out;
        self.derives |= other.derives;
        self.addresses |= other.addresses;
        self.will_change |= other.will_change;
    }
}

fn shape(
    program: &Program,
    function: &Function,
    diagnostics: &mut Diagnostics,
) -> Option<Function> {
    let (nesting, flow) = (Nesting::new(function), Abilities::of(program.profile).flow);
    let mut contents = vec![Contents::default(); function.blocks.len()];
    let mut plans = Plans::new(function);
    for (id, block) in function.blocks.iter().rev() {
        let mut inside = contents[id.index()];
        match block.terminator {
            Terminator::If {
                condition, hint, ..
            } => {
                let uniform = tested_boolean(program, function, condition)
                    .filter(|it| has_boolean_register(program, it.0));
                let must = uniform.is_none() && (flow < Flow::Dynamic || inside.derives);
                let is_stuck = inside.writes || inside.jumps_out || inside.will_change;
                if must && inside.derives && !inside.will_change && (hint == Hint::Keep || is_stuck)
                {
                    let message = format!(
                        "{} cannot branch around a derivative of a computed value",
                        program.profile
                    );
                    diagnostics.error(block.span, Diag::CannotBranch, message);
                }
                // FXC keeps a branch on a flag around a read through `a0`, however short.
                let cost = if uniform.is_some() && inside.addresses {
                    u32::MAX
                } else {
                    inside.cost
                };
                let is_cheap =
                    hint != Hint::Keep && cost <= budget(program, uniform.map(|it| it.0));
                if !is_stuck && (must || is_cheap || hint == Hint::Flatten) {
                    plans[id] = Plan::Flatten;
                    if inside.cost == u32::MAX && flow == Flow::Dynamic {
                        guard_open_loops(program, function, id, &mut plans);
                    }
                    inside.cost = inside.cost.saturating_add(1);
                } else if uniform.is_some() {
                    // FXC decides on the `if` around this one as if this were flattened.
                    plans[id] = Plan::Stay;
                } else {
                    inside.cost = u32::MAX;
                }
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
                if let Some(head) = nesting
                    .owner(target)
                    .filter(|&head| nesting.parent(id) != Some(head))
                {
                    (plans[head], inside.will_change) = (Plan::SingleContinue, true);
                }
                inside.jumps_out = true;
            }
            // The jumps in a loop go no further than that loop.
            Terminator::Loop { .. } => (inside.cost, inside.jumps_out) = (u32::MAX, false),
            _ => inside.jumps_out = true,
        }
        if let Some(parent) = nesting.parent(id) {
            inside.add(measure(program, function, &nesting, id));
            contents[parent.index()].add(inside);
        }
    }
    plans.carry_out(function, &nesting)
}

/// A loop that no counter bounds might never end where the `if` that `head` opens would have skipped it.
fn guard_open_loops(program: &Program, function: &Function, head: BlockId, plans: &mut Plans) {
    for block in Nesting::blocks_inside(function, head) {
        if matches!(function[block].terminator, Terminator::Loop { .. })
            && bound(program, function, block).is_none()
        {
            plans[block] = Plan::Guarded;
        }
    }
}

fn budget(program: &Program, uniform: Option<Place>) -> u32 {
    let names_register = uniform.is_some_and(|place| names_boolean_register(program, place));
    if names_register
        || program
            .flags
            .intersects(Flags::PREFER_FLOW_CONTROL | Flags::SKIP_OPTIMISATION)
    {
        0
    } else if program.flags.contains(Flags::AVOID_FLOW_CONTROL) {
        u32::MAX
    } else if uniform.is_some() {
        MOST_FLATTENED
    } else {
        2 * MOST_FLATTENED
    }
}

fn measure(program: &Program, function: &Function, nesting: &Nesting, block: BlockId) -> Contents {
    let mut contents = Contents::default();
    // The lanes of one expression share a span and an operation, and will be packed.
    let mut lanes: FxHashMap<(Op, Span), u32> = FxHashMap::default();
    let is_product_here = |arg: &Value| {
        function.op(*arg) == Op::Alu(Alu::FMul) && nesting.block_of(arg.inst()) == Some(block)
    };
    for &id in &function[block].insts {
        let (op, span) = (function[id].op, function[id].span);
        let cost = match op {
            Op::Texture(_) => u32::MAX,
            Op::Alu(Alu::FNeg | Alu::FAbs | Alu::Mov | Alu::Saturate) => 0,
            // This becomes part of a `mad`.
            Op::Alu(Alu::FAdd) if function.args(id).iter().any(is_product_here) => 0,
            _ if op.is_machine_operand() => 0,
            _ if op.is_lanewise() => u32::from(
                lanes
                    .entry((op, span))
                    .and_modify(|count| *count += 1)
                    .or_default()
                    .is_multiple_of(4),
            ),
            _ => 1,
        };
        let writes = op.effect() == Effect::Writes && op != Op::Discard;
        let derives = derives_from_temporary(program, function, id);
        let addresses = program.profile.kind == ShaderKind::Vertex
            && matches!(op, Op::Uniform { .. } | Op::Table { .. });
        contents.add(Contents {
            cost,
            writes,
            derives,
            addresses,
            ..Contents::default()
        });
    }
    contents
}
