//! Multiplications by powers of two become shifts. It runs after packing, which does better with one operation.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{InstId, Op, Program, Stage, Type, Value};

use crate::machine::constant;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "shift",
    "Makes shifts of multiplications by powers of two.",
    run,
)
.stages(Stage::Legal, Stage::Legal)
.keeps_cfg();

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let has_vector_shifts = program.profile.major >= 5;
    let mut changed = false;
    for (_, function) in program.functions.iter_mut() {
        let is_shift = |&id: &InstId| {
            function[id].op == Op::Alu(Alu::IMul) && {
                let (values, factors) = function.args(id).split_at(function[id].lanes());
                let is_alike =
                    |&factor: &Value| function.constant(factor) == function.constant(factors[0]);
                !values[0].has_modifiers()
                    && (has_vector_shifts || factors.iter().all(is_alike))
                    && factors
                        .iter()
                        .all(|&factor| function.constant(factor).is_some_and(u32::is_power_of_two))
            }
        };
        for id in function.placed().filter(is_shift).collect::<Vec<_>>() {
            for position in function[id].lanes()..2 * function[id].lanes() {
                let count = function
                    .constant(function.args(id)[position])
                    .map_or(0, u32::trailing_zeros);
                function.args_mut(id)[position] = constant(function, Type::Int, count);
            }
            (function[id].op, changed) = (Op::Alu(Alu::Shl), true);
        }
    }
    Ok(changed)
}
