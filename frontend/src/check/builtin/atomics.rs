//! The `Interlocked` functions and methods in DXC's dialect.
//!
//! The target of a function gives the type, and the name of a method does. Operands are converted
//! to it, where FXC would keep the bits of a float.

use hlslc_common::Diag;
use hlslc_common::arithmetic::Width;
use hlslc_hir::{Intrinsic, Scalar};

use super::Call;
use super::special::Interlocked;
use crate::check::Model;
use crate::check::expr::convert;
use crate::words::{self, Meaning};

/// The first model with atomics of 64 bits.
const WIDE_ATOMICS: Model = Model::Six(6);

/// What an `Interlocked` method of a raw buffer works on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operand {
    Integer(Width),
    Float,
}

/// The function that does the work of one that compares the bits of floats.
pub fn on_integers(intrinsic: Intrinsic) -> Option<Intrinsic> {
    use Intrinsic::*;
    match intrinsic {
        InterlockedCompareExchangeFloatBitwise => Some(InterlockedCompareExchange),
        InterlockedCompareStoreFloatBitwise => Some(InterlockedCompareStore),
        _ => None,
    }
}

/// The `Interlocked` method of a raw buffer that is called `name`.
pub fn method_named(name: &str) -> Option<(Interlocked, Operand)> {
    let (function, operand) = match name.strip_suffix("64") {
        Some(function) => (function, Operand::Integer(Width::W64)),
        None if name == "InterlockedExchangeFloat" => ("InterlockedExchange", Operand::Float),
        None => (name, Operand::Integer(Width::W32)),
    };
    let Meaning::Intrinsic(intrinsic) = words::classify(function).meaning else {
        return None;
    };
    match on_integers(intrinsic) {
        Some(plain) if function == name => Some((Interlocked::of(plain)?, Operand::Float)),
        _ => Some((Interlocked::of(intrinsic)?, operand)),
    }
}

/// Converts the arguments of a method that follow its address.
pub fn bind_method(call: &mut Call, interlocked: Interlocked, operand: Operand) -> Option<()> {
    let Operand::Integer(width) = operand else {
        return bind(call, interlocked, Scalar::Float);
    };
    // The memory has no type, so the operand decides whether a minimum or a maximum is signed.
    let given = call.numeric(1)?.scalar;
    let is_unsigned = match width {
        Width::W64 => given == Scalar::Uint64,
        // The spelling counts, not the value: `-1` and `-0` are signed, and `~0` and `2 - 5` not.
        _ if given == Scalar::LiteralInt => {
            !call.builder.negated_literals.contains(&call.arguments[1])
        }
        _ => given == Scalar::Uint,
    };
    if is_unsigned || !interlocked.has_sign() {
        bind(call, interlocked, Scalar::unsigned(width))
    } else {
        bind(call, interlocked, Scalar::signed(width))
    }
}

/// Converts the arguments of the function `intrinsic` that follow its target.
pub fn bind_function(
    call: &mut Call,
    intrinsic: Intrinsic,
    interlocked: Interlocked,
) -> Option<()> {
    use Scalar::*;
    let compares_floats = on_integers(intrinsic).is_some();
    let scalar = match call.numeric(0)?.scalar {
        Float | Half if compares_floats || intrinsic == Intrinsic::InterlockedExchange => Float,
        _ if compares_floats => return None,
        integer @ (Int | Int64) if interlocked.has_sign() => integer,
        integer @ (Int | Uint | Int64 | Uint64) => Scalar::unsigned(integer.width()),
        _ => return None,
    };
    bind(call, interlocked, scalar)
}

fn bind(call: &mut Call, interlocked: Interlocked, scalar: Scalar) -> Option<()> {
    let options = call.builder.options;
    if scalar.width() == Width::W64 && options.model < WIDE_ATOMICS && !options.is_for_spirv {
        let message = "an interlocked operation on 64 bits needs shader model 6.6";
        call.builder
            .defer_error(call.span, Diag::InterlockedNotInProfile, message);
    }
    // For a minimum or a maximum, a float becomes a signed integer first, whatever the target is.
    if interlocked.has_sign() && call.numeric(1)?.scalar.is_float() {
        let signed = call
            .builder
            .ty(call.arguments[1])
            .with_scalar(Scalar::signed(scalar.width()));
        call.arguments[1] = convert::implicit(call.builder, call.arguments[1], signed);
    }
    interlocked.bind_as(call, scalar)
}
