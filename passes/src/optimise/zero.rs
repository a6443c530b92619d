//! Gives zero to the uninitialised arguments of jumps, where garbage would show.
//!
//! FXC starts a variable at zero if a loop carries it before it has a value, and shaders in the wild depend on that.
//! Direct3D 9 computes logic, and in vertex shaders every choice, with arithmetic, which garbage in the side that is
//! not chosen would spoil.

use hlslc_common::ShaderKind;
use hlslc_vsir::{Bits, BlockId, Function, Inst, Op, Program, Terminator, Type};

use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "zero-undefined",
    "Makes zero of uninitialised values that a loop carries or Direct3D 9 merges.",
    run,
)
.required();

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let profile = program.profile;
    let spreads =
        |ty| profile.is_d3d9() && (ty == Type::Bool || profile.kind == ShaderKind::Vertex);
    Ok(program
        .functions
        .iter_mut()
        .fold(false, |changed, (_, function)| {
            zero(function, spreads) | changed
        }))
}

fn zero(function: &mut Function, spreads: impl Fn(Type) -> bool) -> bool {
    let mut borders_loop = vec![false; function.blocks.len()];
    let mut changed = false;
    for block in (0..function.blocks.len()).map(BlockId::new) {
        if let Terminator::Loop { header, merge, .. } = function[block].terminator {
            (borders_loop[header.index()], borders_loop[merge.index()]) = (true, true);
        }
        let Some(target) = function[block].terminator.receiver() else {
            continue;
        };
        for position in 0..function[block].terminator.args().len() {
            let Inst { op, ty, span, .. } =
                function[function[block].terminator.args()[position].inst()];
            if op == Op::Undef && (borders_loop[target.index()] || spreads(ty)) {
                let zero = function.add(Inst::new(Op::Const(Bits::ZERO), ty, 1, span), &[]);
                function[block].terminator.args_mut()[position] = zero.lane(0);
                changed = true;
            }
        }
    }
    changed
}
