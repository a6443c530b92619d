//! Gives zero to the uninitialised arguments of jumps, where garbage would show.
//!
//! FXC starts a variable at zero if a loop carries it before it has a value, and real shaders
//! depend on that. Direct3D 9 computes logic, and in vertex shaders every select, with arithmetic.
//! There garbage in the side that is not chosen would spoil the result.

use hlslc_common::{Profile, ShaderKind};
use hlslc_vsir::{Function, Inst, Op, Program, Terminator, Type};

use crate::analysis::Preserved;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "zero-undefined",
    "Makes zero of uninitialised values that a loop carries or Direct3D 9 merges.",
    run,
)
.required()
.preserves(Preserved::CFG.union(Preserved::NESTING));

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut zeroed = 0;
    for (_, function) in program.functions.iter_mut() {
        zeroed += zero_arguments(function, program.profile);
    }
    context.count("values-zeroed", zeroed);
    Ok(zeroed > 0)
}

/// Returns how many there were.
fn zero_arguments(function: &mut Function, profile: Profile) -> usize {
    // By block: it is the header or the merge block of a loop.
    let mut belongs_to_loop = vec![false; function.blocks.len()];
    let mut zeroed = 0;
    for block in function.block_ids() {
        if let Terminator::Loop { header, merge, .. } = function[block].terminator {
            belongs_to_loop[header.index()] = true;
            belongs_to_loop[merge.index()] = true;
        }
        let Some(target) = function[block].terminator.receiver() else {
            continue;
        };
        for position in 0..function[block].terminator.args().len() {
            let arg = function[block].terminator.args()[position];
            let Inst { op, ty, span, .. } = function[arg.inst()];
            if op == Op::Undef
                && (belongs_to_loop[target.index()] || merges_by_arithmetic(profile, ty))
            {
                let zero = function.add_constant(ty, 0u32);
                function[zero.inst()].span = span;
                function[block].terminator.args_mut()[position] = zero;
                zeroed += 1;
            }
        }
    }
    zeroed
}

fn merges_by_arithmetic(profile: Profile, ty: Type) -> bool {
    profile.is_d3d9() && (ty == Type::Bool || profile.kind == ShaderKind::Vertex)
}
