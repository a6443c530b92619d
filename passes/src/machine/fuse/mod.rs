//! Instruction selection: makes use of what the machines do for free or in one step.
//!
//! Legal code needs only one thing of this pass: that negations, absolute values and saturations
//! become copies with a modifier, as the machines have them. The rest saves instructions:
//!
//! | Module | Finds |
//! |---|---|
//! | [`sums`] | Dot products that the source spells out |
//! | [`dots`] | Dot products that are better as chains of multiply-adds |
//! | [`modifiers`] | Copies, negations and tests that an operand can absorb |
//! | [`combine`], [`fields`] | Pairs of instructions that the machine has as one |

mod combine;
mod dots;
mod fields;
mod modifiers;
mod sums;

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Function, InstFlags, Op, Program, Stage, Targets, TypeSet};

use super::Machine;
use crate::analysis::Preserved;
use crate::optimise::remove_dead_code;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "fuse",
    "Selects machine instructions: operand modifiers, saturation, mad, bit fields and dot \
     products.",
    run,
)
.stages(Stage::Generic, Stage::Legal)
.partly_required();

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    program.require_support(
        Targets::all(),
        TypeSet::WORDS,
        &program.profile,
        context.diagnostics,
    )?;
    let machine = Machine::of(program.profile);
    let log = context.log;
    for (id, function) in program.functions.iter_mut() {
        if context.only_required() {
            select_modifiers_only(function, machine);
            continue;
        }
        let analyses = context.analyses.of_mut(id);
        let dots_found = sums::find_dots(function, analyses);
        if dots_found > 0 {
            remove_dead_code(function);
        }
        let dots_expanded = dots::expand(function);
        // `combine` counts uses, so it must not see the instructions that were absorbed.
        if modifiers::absorb(function, machine) {
            remove_dead_code(function);
        }
        analyses.invalidate(Preserved::empty());
        combine::combine(function, &program.resources, machine, analyses, log);
        remove_dead_code(function);

        log.count("dots-found", dots_found);
        log.count("dots-expanded", dots_expanded);
    }
    Ok(true)
}

fn select_modifiers_only(function: &mut Function, machine: Machine) {
    for block in function.block_ids() {
        for position in 0..function[block].insts.len() {
            let id = function[block].insts[position];
            modifiers::select_sign_modifier(function, machine, id);
            if function[id].op == Op::Alu(Alu::Saturate) && machine.has_saturate {
                function[id].op = Op::Alu(Alu::Mov);
                function[id].flags |= InstFlags::SATURATE;
            }
        }
    }
}
