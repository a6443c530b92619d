//! Register allocation under Direct3D 9's rules: results in fixed components, few swizzles or none, results that must
//! not share a register with an operand, and the limit on dependent texture reads.
//!
//! Lanes that are read together are joined into *banks*, and *pinned* to components where a rule asks for that. What
//! still does not suit an instruction is copied, or, if the instruction is lanewise, computed in pieces.
//!
//! There is no memory to spill to. Code that needs more registers than the profile has is rearranged and tried again.

mod components;
mod outputs;
mod pieces;
mod pins;
mod registers;
mod reorder;
mod sink;

use std::cmp::min_by_key;

use hlslc_common::abilities::{Abilities, Can};
use hlslc_vsir::{Allocation, Function, Program, Stage};

use self::components::Precedence;
use self::reorder::reorder;
use self::sink::{Loops, sink};
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "place-registers",
    "Gives each lane a register and a component that Direct3D 9's swizzles can reach.",
    run,
)
.stages(Stage::Legal, Stage::Allocated)
.after(&["limit-read-ports"])
.required();

/// The ways to need fewer registers, the least harmful first. Each starts from what the one before it left.
const REMEDIES: [fn(&mut Function); 3] = [
    reorder,
    |function| {
        sink(function, Loops::Avoid);
        reorder(function);
    },
    |function| {
        sink(function, Loops::Enter);
        reorder(function);
    },
];

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let Some(entry) = program.entry else {
        return Ok(false);
    };
    let mut source = std::mem::take(&mut program.functions[entry]);
    let abilities = Abilities::of(program.profile);
    let mut best = shortest_allocation(program, &abilities, &source);
    for remedy in REMEDIES {
        if best.temps <= abilities.temps {
            break;
        }
        remedy(&mut source);
        let attempt = shortest_allocation(program, &abilities, &source);
        best = min_by_key(best, attempt, |function| function.temps);
    }
    program.functions[entry] = best;
    Ok(true)
}

/// Without swizzles, one awkward reader can split a whole chain of vector instructions. If much was split, the other
/// [`Precedence`] is tried too.
fn shortest_allocation(program: &Program, abilities: &Abilities, source: &Function) -> Function {
    /// The share of instructions that may be added before that.
    const TOLERATED: usize = 12;
    let length = |function: &Function| function.placed().count();
    let first = allocate(program, abilities, source.clone(), Precedence::Readers);
    if abilities.can(Can::SWIZZLE)
        || length(&first) <= length(source) + length(source) / TOLERATED + 1
    {
        return first;
    }
    let second = allocate(program, abilities, source.clone(), Precedence::Operands);
    min_by_key(first, second, |function| {
        (function.temps.max(abilities.temps), length(function))
    })
}

fn allocate(
    program: &Program,
    abilities: &Abilities,
    mut allocated: Function,
    precedence: Precedence,
) -> Function {
    let function = &mut allocated;
    outputs::widen_repeated(program, abilities, function);
    let written = outputs::write_directly(program, abilities, function);
    let mut banks = pins::first_banks(abilities, function);
    components::arrange(program, abilities, function, &mut banks, precedence);
    function.allocations = vec![Allocation::None; function.value_count()];
    registers::assign(abilities, function, &banks);
    for (value, home) in written {
        function.allocations[value.index()] = home;
    }
    pieces::split(program, abilities, function);
    allocated
}
