//! The functions of shader model 5 that work across the components of integer vectors.

use hlslc_common::Diag;
use hlslc_hir::Intrinsic;
use hlslc_vsir::{Builder, Type, Value, formula};

use crate::emit::Emitter;
use crate::{Lanes, Result};

/// `AddUint64` or `msad4`.
pub(super) fn apply(
    code: &mut Emitter<'_>,
    intrinsic: Intrinsic,
    inputs: &[Lanes],
) -> Result<Lanes> {
    let has_it = code.cx.rules.has_model_5_intrinsics();
    code.require(has_it, Diag::OperationNotInProfile, intrinsic.name())?;
    if intrinsic == Intrinsic::Msad4 {
        return Ok(masked_differences(code, inputs));
    }
    let mut sums = Lanes::new();
    for (&x, &y) in inputs[0].as_chunks().0.iter().zip(inputs[1].as_chunks().0) {
        sums.extend(add_with_carry(code, x, y));
    }
    Ok(sums)
}

/// The sum of two 64-bit numbers, each with its low word first.
fn add_with_carry(b: &mut Builder, x: [Value; 2], y: [Value; 2]) -> [Value; 2] {
    let [x_low, x_high] = x;
    let [y_low, y_high] = y;
    let low = formula!(b, (IAdd x_low y_low));
    let high = formula!(b, (IAdd x_high y_high));
    // A comparison that holds has all its bits set, so subtracting it adds the carry.
    let has_wrapped = formula!(b, (ULt low x_low));
    let minus_carry = b.bitcast(has_wrapped, Type::Int);
    [low, b.subtract(high, minus_carry)]
}

/// Compares a reference word with the four windows of four bytes that start in the first word of
/// a source, and adds each difference to its own sum.
fn masked_differences(b: &mut Builder, inputs: &[Lanes]) -> Lanes {
    let reference = inputs[0][0];
    let low = inputs[1][0];
    let high = inputs[1][1];
    let mut sums = Lanes::new();
    for (byte, &sum) in (0..).zip(&inputs[2]) {
        let dropped = b.int(u8::BITS * byte);
        let kept = b.int(u32::BITS - u8::BITS * byte);
        let window = match byte {
            0 => low,
            _ => formula!(b, (BitInsert dropped kept high (UShr low dropped))),
        };
        sums.push(formula!(b, (Msad reference window sum)));
    }
    sums
}
