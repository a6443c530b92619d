//! Joins a sine with the cosine, and a quotient with the remainder, of the same operands. The
//! machines compute both in one instruction.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Function, InstId, Op, Program, Stage, Value};

use super::substitute;
use crate::analysis::Preserved;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "pair",
    "Joins scalar sines with cosines and quotients with remainders.",
    run,
)
.stages(Stage::Legal, Stage::Legal)
.preserves(Preserved::CFG);

/// How many earlier halves are searched.
const WINDOW: usize = 8;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut pairs = 0;
    for (_, function) in program.functions.iter_mut() {
        pairs += pair(function);
    }
    context.count("pairs-joined", pairs);
    Ok(pairs > 0)
}

/// A scalar instruction that computes one lane of a joint operation.
#[derive(Clone, Copy)]
struct Half {
    id: InstId,
    joint: Op,
    lane: usize,
}

impl Half {
    fn of(function: &Function, id: InstId) -> Option<Self> {
        let (joint, lane) = match function[id].op {
            Op::Alu(Alu::Sin) => (Op::SinCos, 0),
            Op::Alu(Alu::Cos) => (Op::SinCos, 1),
            Op::Alu(Alu::UDiv) => (Op::DivRem, 0),
            Op::Alu(Alu::URem) => (Op::DivRem, 1),
            _ => return None,
        };
        (function[id].lanes() == 1).then_some(Self { id, joint, lane })
    }

    fn completes(self, other: Self, function: &Function) -> bool {
        let is_same = |(&a, &b): (&Value, &Value)| {
            a == b
                || (function.constant(a).is_some() && function.constant(a) == function.constant(b))
        };
        let mut operands = function.args(self.id).iter().zip(function.args(other.id));
        self.joint == other.joint
            && self.lane != other.lane
            && function[self.id].flags == function[other.id].flags
            && function[self.id].precision == function[other.id].precision
            && operands.all(is_same)
    }
}

/// Returns the number of pairs.
fn pair(function: &mut Function) -> usize {
    let mut renamed = Vec::new();
    let mut pairs = 0;
    for block in function.block_ids() {
        let mut unpaired: Vec<Half> = Vec::new();
        let mut insts = std::mem::take(&mut function[block].insts);
        insts.retain(|&id| {
            let Some(later) = Half::of(function, id) else {
                return true;
            };
            let completed = |&earlier: &Half| later.completes(earlier, function);
            let Some(found) = unpaired.iter().position(completed) else {
                unpaired.drain(..unpaired.len().saturating_sub(WINDOW));
                unpaired.push(later);
                return true;
            };
            // The earlier half computes both. It has the same operands, and precedes all users.
            let earlier = unpaired.remove(found);
            function[earlier.id].op = earlier.joint;
            function[earlier.id].set_lanes(2);
            renamed.resize(function.value_count(), Value::NONE);
            for half in [earlier, later] {
                renamed[half.id.lane(0).index()] = earlier.id.lane(half.lane);
            }
            pairs += 1;
            false
        });
        function[block].insts = insts;
    }
    if pairs > 0 {
        substitute(function, &renamed);
    }
    pairs
}
