//! Register allocation under Direct3D 9's rules: results in fixed components, few swizzles or none, results that must
//! not share a register with an operand, and the limit on dependent texture reads.
//!
//! Lanes that are read together are joined into *banks*, and *pinned* to components where a rule asks for that. What
//! still does not suit an instruction is copied, or, if the instruction is lanewise, computed in pieces.

mod components;
mod outputs;
mod pieces;
mod pins;
mod registers;

use hlslc_common::abilities::Abilities;
use hlslc_vsir::{Home, Program, Stage};

use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "place-registers",
    "Gives each lane a register and a component that Direct3D 9's swizzles can reach.",
    run,
)
.stages(Stage::Legal, Stage::Allocated)
.after(&["limit-read-ports"])
.required();

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let Some(entry) = program.entry else { return Ok(false) };
    let mut function = std::mem::take(&mut program.functions[entry]);
    let abilities = Abilities::of(program.profile);
    outputs::widen_repeated(program, &abilities, &mut function);
    let written = outputs::write_directly(program, &abilities, &mut function);
    let mut banks = pins::first_banks(&abilities, &function);
    components::arrange(program, &abilities, &mut function, &mut banks);
    function.homes = vec![Home::None; function.value_count()];
    registers::assign(&abilities, &mut function, &banks);
    for (value, home) in written {
        function.homes[value.index()] = home;
    }
    pieces::split(program, &abilities, &mut function);
    program.functions[entry] = function;
    Ok(true)
}
