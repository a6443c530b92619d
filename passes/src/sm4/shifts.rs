//! Multiplications by powers of two become shifts. It runs after packing, which does better with
//! one operation.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Function, InstId, Op, Program, Stage, Type, Value};

use crate::analysis::Preserved;
use crate::machine::Machine;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "shift",
    "Makes shifts of multiplications by powers of two.",
    run,
)
.stages(Stage::Legal, Stage::Legal)
.preserves(Preserved::CFG.union(Preserved::NESTING));

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let machine = Machine::of(program.profile);
    let mut shifts = 0;
    for (_, function) in program.functions.iter_mut() {
        for block in function.block_ids() {
            for position in 0..function[block].insts.len() {
                let id = function[block].insts[position];
                if can_be_shift(function, machine, id) {
                    make_shift(function, id);
                    shifts += 1;
                }
            }
        }
    }
    context.count("shifts-made", shifts);
    Ok(shifts > 0)
}

fn can_be_shift(function: &Function, machine: Machine, id: InstId) -> bool {
    if !matches!(function[id].op, Op::Alu(Alu::IMul)) {
        return false;
    }
    let (values, factors) = function.args(id).split_at(function[id].lanes());
    let is_power = |&factor: &Value| function.constant(factor).is_some_and(u32::is_power_of_two);
    let is_like_first =
        |&factor: &Value| function.constant(factor) == function.constant(factors[0]);
    // A shift cannot negate its operand.
    !values[0].has_modifiers()
        && factors.iter().all(is_power)
        && (machine.has_vector_shifts || factors.iter().all(is_like_first))
}

fn make_shift(function: &mut Function, id: InstId) {
    let lanes = function[id].lanes();
    for position in lanes..2 * lanes {
        let factor = function.constant(function.args(id)[position]);
        let count = factor.map_or(0, u32::trailing_zeros);
        function.args_mut(id)[position] = function.add_constant(Type::Int, count);
    }
    function[id].op = Op::Alu(Alu::Shl);
}
