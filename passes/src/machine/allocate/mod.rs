//! Register allocation, lane by lane.
//!
//! Lanes that an operand reads together, and a jump's arguments with their parameters, are gathered into *banks*: sets
//! of lanes that share one register. So a constructor costs nothing when its parts can be written in place. What cannot
//! be gathered is copied. The banks then go into the first register that has room, in any order of components.

mod copies;
mod gather;
mod outputs;
mod prepare;
mod seating;

use hlslc_vsir::{Allocation, Program, Stage};

use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "allocate-registers",
    "Gives each lane a register and component, and adds the copies that this needs.",
    run,
)
.stages(Stage::Legal, Stage::Allocated)
.required();

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    for (_, function) in program.functions.iter_mut() {
        prepare::prepare(function);
        let direct = outputs::write_directly(function, &program.elements);
        let mut banks = seating::first_banks(function);
        let gathered = gather::gather(function, &mut banks);
        function.allocations = vec![Allocation::None; function.value_count()];
        function.temps = seating::assign(&banks, &mut function.allocations);
        for (value, home) in direct {
            function.allocations[value.index()] = home;
        }
        copies::write_copies(function, &program.elements, gathered);
    }
    Ok(true)
}
