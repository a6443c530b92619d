//! The functions that an effect's loader has as single operations, for the expressions of states
//! and for texture shaders.

use hlslc_hir::Intrinsic;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{Op, Type, Value, Values};
use smallvec::smallvec;

use crate::Lanes;
use crate::emit::Emitter;
use crate::types::padded;

/// `asin`, `acos`, `atan`, `atan2` or `noise`.
pub(super) fn apply(code: &mut Emitter<'_>, intrinsic: Intrinsic, inputs: &[Lanes]) -> Lanes {
    let op = match intrinsic {
        Intrinsic::Asin => LegacyOp::Asin,
        Intrinsic::Acos => LegacyOp::Acos,
        Intrinsic::Atan => LegacyOp::Atan,
        Intrinsic::Atan2 => LegacyOp::Atan2,
        _ => {
            let position: [Value; 4] = padded(&inputs[0]);
            let noise = code.emit_scalar(Op::Legacy(LegacyOp::Noise), Type::Float, &position);
            return smallvec![noise];
        }
    };
    let mut results = Lanes::new();
    for lane in 0..inputs[0].len() {
        let args: Values = inputs.iter().map(|input| input[lane]).collect();
        results.push(code.emit_scalar(Op::Legacy(op), Type::Float, &args));
    }
    results
}
