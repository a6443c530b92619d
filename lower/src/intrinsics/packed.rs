//! The functions of shader model 6 on bytes and halves that are packed into words.

use hlslc_common::arithmetic::Alu;
use hlslc_hir::{Intrinsic, Scalar};
use hlslc_vsir::{Value, formula};
use smallvec::smallvec;

use super::Application;
use crate::Lanes;
use crate::emit::Emitter;
use crate::types::scalar_of;

/// Gives `None` for any other function.
pub(super) fn apply(code: &mut Emitter<'_>, call: Application<'_>) -> Option<Lanes> {
    use Intrinsic::*;
    let inputs = call.inputs;
    let scalars = || [inputs[0][0], inputs[1][0], inputs[2][0]];
    Some(match call.intrinsic {
        Dot4AddI8Packed => smallvec![code.alu(Alu::IDot4Add, &scalars())],
        Dot4AddU8Packed => smallvec![code.alu(Alu::UDot4Add, &scalars())],
        Dot2Add => smallvec![dot_of_halves(code, inputs)],
        UnpackS8S16 | UnpackS8S32 | UnpackU8U16 | UnpackU8U32 => {
            unpack(code, inputs[0][0], scalar_of(call.result))
        }
        PackS8 | PackU8 => smallvec![pack(code, call, None)],
        PackClampS8 => smallvec![pack(code, call, Some([i8::MIN, i8::MAX].map(i32::from)))],
        PackClampU8 => smallvec![pack(code, call, Some([u8::MIN, u8::MAX].map(i32::from)))],
        _ => return None,
    })
}

/// The products are of floats, where those of halves are exact.
fn dot_of_halves(code: &mut Emitter<'_>, inputs: &[Lanes]) -> Value {
    let [left, right] =
        [0, 1].map(|at| code.convert_each(&inputs[at], Scalar::Float16, Scalar::Float));
    let add_product = |sum, (a, b)| formula!(code, (FAdd (FMul a b) sum));
    left.into_iter().zip(right).fold(inputs[2][0], add_product)
}

fn unpack(code: &mut Emitter<'_>, word: Value, scalar: Scalar) -> Lanes {
    let (shift_right, whole) = match scalar.is_unsigned() {
        true => (Alu::UShr, Scalar::Uint),
        false => (Alu::IShr, Scalar::Int),
    };
    let below_top_byte = code.int(u32::BITS - u8::BITS);
    let byte = |bytes_above: u32| {
        let above = code.int(u8::BITS * bytes_above);
        let at_top = formula!(code, (Shl word above));
        let extended = code.alu(shift_right, &[at_top, below_top_byte]);
        code.convert_scalar(extended, whole, scalar)
    };
    (0..4).rev().map(byte).collect()
}

/// Joins the low bytes of four integers, each first clamped to `range` if there is one.
fn pack(code: &mut Emitter<'_>, call: Application<'_>, range: Option<[i32; 2]>) -> Value {
    let low_byte = code.int(u8::MAX.into());
    let mut word = code.int(0);
    for (position, &value) in (0..).zip(&call.inputs[0]) {
        let mut value = code.convert_scalar(value, call.scalar(), Scalar::Int);
        if let Some(range) = range {
            let [least, most] = range.map(|bound| code.int(bound.cast_unsigned()));
            value = formula!(code, (IMin (IMax value least) most));
        }
        let shift = code.int(u8::BITS * position);
        word = formula!(code, (Or word (Shl (And value low_byte) shift)));
    }
    word
}
