//! Instruction selection: makes use of what the machines do for free or in one step.

mod combine;
mod dots;
mod fields;
mod modifiers;
mod sums;

use hlslc_common::Profile;
use hlslc_common::abilities::{Abilities, Can};
use hlslc_vsir::{Program, Stage, Targets, TypeSet};

use crate::optimise::remove_dead_code;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "fuse",
    "Selects machine instructions: operand modifiers, saturation, mad, bit fields and dot products.",
    run,
)
.stages(Stage::Generic, Stage::Legal)
.required();

/// What the machine has.
#[derive(Clone, Copy)]
struct Machine {
    is_d3d9: bool,
    has_abs_modifier: bool,
    has_saturate: bool,
    has_bit_fields: bool,
}

impl Machine {
    fn of(profile: Profile) -> Self {
        let is_d3d9 = profile.is_d3d9();
        let can = |ability| !is_d3d9 || Abilities::of(profile).can(ability);
        Self {
            is_d3d9,
            has_abs_modifier: can(Can::ABS_MODIFIER),
            has_saturate: can(Can::SATURATE),
            has_bit_fields: profile.major >= 5,
        }
    }
}

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    program.require_support(
        Targets::all(),
        TypeSet::WORDS,
        &program.profile,
        context.diagnostics,
    )?;
    let machine = Machine::of(program.profile);
    for (_, function) in program.functions.iter_mut() {
        if sums::find_dots(function) {
            remove_dead_code(function);
        }
        dots::expand(function);
        if modifiers::absorb(function, machine) {
            remove_dead_code(function);
        }
        combine::combine(function, &program.resources, machine);
        remove_dead_code(function);
    }
    Ok(true)
}
