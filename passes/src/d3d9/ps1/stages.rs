//! Up to `ps_1_3`, the number of a texture stage names both a sampler and a set of coordinates. So
//! a sampler that the source gives no register takes the one that its coordinates demand.

use hlslc_vsir::ps1::coordinate_set;
use hlslc_vsir::{Function, Op, Program, TextureOperands, Value};

use super::is_ps_1_4;
use crate::d3d9::KEEPS_CODE;
use crate::{Context, Outcome, Pass};

pub(in crate::d3d9) const PASS: Pass = Pass::new(
    "bind-texture-stages",
    "Gives each sampler of `ps_1_1` to `ps_1_3` the stage of its coordinates.",
    run,
)
.required()
.preserves(KEEPS_CODE);

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let (Some(entry), false) = (program.entry, is_ps_1_4(program.profile)) else {
        return Ok(false);
    };
    let function = &program.functions[entry];
    let sets = function
        .uses()
        .filter_map(|value| coordinate_set(program, function, value));
    let mut taken: Vec<u32> = sets.collect();
    let mut changed = false;
    for id in function.placed() {
        let Op::Texture(_) = function[id].op else {
            continue;
        };
        let operands = TextureOperands::from_args(function.args(id));
        let Op::Resource(sampler) = function.op(operands.sampler) else {
            continue;
        };
        if program.resources[sampler].register.is_none()
            && let Some(&last) = operands.coordinates.iter().rfind(|it| it.is_some())
            && let Some(stage) = stage_for(program, function, last, &taken)
        {
            let index = function.args(operands.sampler.inst())[0];
            let position = function.constant(index).unwrap_or(0);
            program.resources[sampler].register = stage.checked_sub(position);
            changed = true;
        }
        taken.extend(program.resources[sampler].register);
    }
    Ok(changed)
}

/// The stage of a read whose last coordinate is `last`.
fn stage_for(program: &Program, function: &Function, last: Value, taken: &[u32]) -> Option<u32> {
    let input_index = |&value: &Value| match function.op(value) {
        Op::Input(element) => Some(program.elements[element].index),
        _ => None,
    };
    let args = function.args(last.inst());
    match function.op(last) {
        // A matrix is read at the stage of its last row.
        Op::Dot => args.iter().find_map(input_index),
        // A texel can address any free stage after its own.
        Op::Texture(_) => {
            let own = match function.op(TextureOperands::from_args(args).sampler) {
                Op::Resource(sampler) => program.resources[sampler].register,
                _ => None,
            };
            (own.unwrap_or(0) + 1..).find(|stage| !taken.contains(stage))
        }
        _ => input_index(&last),
    }
}
