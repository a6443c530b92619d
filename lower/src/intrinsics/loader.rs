//! The functions that an effect's loader has, for the expressions of states and for texture shaders.

use hlslc_hir::Intrinsic;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{Builder, Op, Type, Value, Values};

use crate::Lanes;
use crate::lanes::padded;

/// `noise`, `asin`, `acos`, `atan` or `atan2`.
pub(super) fn function(b: &mut Builder, intrinsic: Intrinsic, inputs: &[Lanes]) -> Lanes {
    let mut emit = |op, args: &[Value]| b.emit(Op::Legacy(op), Type::Float, 1, args)[0];
    let op = match intrinsic {
        Intrinsic::Asin => LegacyOp::Asin,
        Intrinsic::Acos => LegacyOp::Acos,
        Intrinsic::Atan => LegacyOp::Atan,
        Intrinsic::Atan2 => LegacyOp::Atan2,
        _ => {
            let position: [Value; 4] = padded(&inputs[0]);
            return Lanes::from_elem(emit(LegacyOp::Noise, &position), 1);
        }
    };
    (0..inputs[0].len())
        .map(|lane| {
            emit(
                op,
                &inputs.iter().map(|input| input[lane]).collect::<Values>(),
            )
        })
        .collect()
}
