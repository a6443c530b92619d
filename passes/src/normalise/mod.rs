//! Passes for programs read from DXBC.
//!
//! The reader leaves temporary registers in a variable, inputs and outputs as whole registers,
//! subroutines as functions, and code that cannot run in place. Blocks are its own work, since VSIR
//! has no form without them.

mod phases;
mod registers;
mod signatures;
mod subroutines;
mod unreachable;

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Function, Inst, InstFlags, InstId, Op, Type, Value};

use crate::Pass;

/// The passes of this folder.
pub const PASSES: &[Pass] = &[
    signatures::PASS,
    subroutines::PASS,
    registers::PASS,
    phases::PASS,
    unreachable::PASS,
];

// Subroutines share their caller's registers. Instance numbers and constant conditions show only in
// SSA.
const DXBC_READ: &str =
    "match-signatures, inline-subroutines, registers-to-ssa, expand-phases, remove-unreachable";

/// The pipelines of this folder.
pub const PIPELINES: &[(&str, &str)] = &[("dxbc-read", DXBC_READ)];

/// The value whose bits `value` merely holds under another type.
#[inline]
fn recast_from(function: &Function, value: Value) -> Option<Value> {
    let inst = &function[value.inst()];
    (matches!(inst.op, Op::Alu(Alu::Mov)) && !inst.flags.contains(InstFlags::PRECISE))
        .then(|| function.args(value.inst())[0])
}

/// The bits of `value` as a `ty`, which is a boolean only if `value` is one or a leaf. A `mov` that
/// this takes is given to `place`.
fn recast(function: &mut Function, value: Value, ty: Type, place: impl FnOnce(InstId)) -> Value {
    let Inst {
        op,
        span,
        ty: found,
        ..
    } = function[value.inst()];
    match op {
        _ if found == ty => value,
        Op::Const(_) | Op::Undef => function.add(Inst::new(op, ty, 1, span), &[]).lane(0),
        _ => {
            let cast = function.add(Inst::new(Op::Alu(Alu::Mov), ty, 1, span), &[value]);
            place(cast);
            cast.lane(0)
        }
    }
}
