//! The wave and quad functions. Each component is an operation of its own.

use hlslc_common::ShaderKind;
use hlslc_common::arithmetic::Alu;
use hlslc_hir::Intrinsic;
use hlslc_vsir::{Op, Type, Value, WaveOp};
use smallvec::smallvec;

use super::Application;
use crate::Lanes;
use crate::emit::Emitter;

/// The first shader model with an instruction for `QuadAny` and `QuadAll`.
const QUAD_VOTES: (u8, u8) = (6, 7);

/// The operation of a wave function, on signed operands.
pub(crate) fn wave_op(intrinsic: Intrinsic) -> Option<WaveOp> {
    use Intrinsic::*;
    Some(match intrinsic {
        WaveGetLaneCount => WaveOp::LaneCount,
        WaveGetLaneIndex => WaveOp::LaneIndex,
        IsHelperLane => WaveOp::IsHelperLane,
        WaveIsFirstLane => WaveOp::IsFirstLane,
        WaveReadLaneFirst => WaveOp::ReadFirstLane,
        WaveReadLaneAt => WaveOp::ReadLaneAt,
        WaveActiveAnyTrue => WaveOp::AnyTrue,
        WaveActiveAllTrue => WaveOp::AllTrue,
        WaveActiveAllEqual => WaveOp::AllEqual,
        WaveActiveBallot => WaveOp::Ballot,
        WaveMatch => WaveOp::Match,
        WaveActiveCountBits => WaveOp::CountBits,
        WaveActiveSum => WaveOp::Sum,
        WaveActiveProduct => WaveOp::Product,
        WaveActiveMin => WaveOp::Min,
        WaveActiveMax => WaveOp::Max,
        WaveActiveBitAnd => WaveOp::And,
        WaveActiveBitOr => WaveOp::Or,
        WaveActiveBitXor => WaveOp::Xor,
        WavePrefixCountBits => WaveOp::PrefixCountBits,
        WavePrefixSum => WaveOp::PrefixSum,
        WavePrefixProduct => WaveOp::PrefixProduct,
        WaveMultiPrefixCountBits => WaveOp::MultiPrefixCountBits,
        WaveMultiPrefixSum => WaveOp::MultiPrefixSum,
        WaveMultiPrefixProduct => WaveOp::MultiPrefixProduct,
        WaveMultiPrefixBitAnd => WaveOp::MultiPrefixAnd,
        WaveMultiPrefixBitOr => WaveOp::MultiPrefixOr,
        WaveMultiPrefixBitXor => WaveOp::MultiPrefixXor,
        QuadReadLaneAt => WaveOp::QuadReadLaneAt,
        QuadReadAcrossX => WaveOp::QuadReadAcrossX,
        QuadReadAcrossY => WaveOp::QuadReadAcrossY,
        QuadReadAcrossDiagonal => WaveOp::QuadReadAcrossDiagonal,
        QuadAny => WaveOp::QuadAny,
        QuadAll => WaveOp::QuadAll,
        _ => return None,
    })
}

/// Emits a call of the function whose [`wave_op`] is `op`.
pub(super) fn apply(code: &mut Emitter<'_>, op: WaveOp, call: Application<'_>) -> Lanes {
    let rules = code.cx.rules;
    let Some((values, rest)) = call.inputs.split_first() else {
        let may_be_pixel = matches!(rules.stage(), ShaderKind::Pixel | ShaderKind::Library);
        return smallvec![match op {
            WaveOp::IsHelperLane if !may_be_pixel => code.boolean(false),
            WaveOp::LaneCount | WaveOp::LaneIndex => code.emit_scalar(Op::Wave(op), Type::Int, &[]),
            _ => code.emit_scalar(Op::Wave(op), Type::Bool, &[]),
        }];
    };
    let op = match op {
        WaveOp::Ballot | WaveOp::Match => return common_mask(code, op, values),
        WaveOp::QuadAny | WaveOp::QuadAll if !rules.is_at_least(QUAD_VOTES) => {
            return smallvec![vote_by_reading(code, op, values[0])];
        }
        WaveOp::Min if call.scalar().is_unsigned() => WaveOp::UMin,
        WaveOp::Max if call.scalar().is_unsigned() => WaveOp::UMax,
        _ => op,
    };
    let of_component = |&value: &Value| {
        let mut args: Lanes = smallvec![value];
        args.extend(rest.iter().flatten().copied());
        let ty = match op {
            WaveOp::AllEqual => Type::Bool,
            WaveOp::CountBits | WaveOp::PrefixCountBits | WaveOp::MultiPrefixCountBits => Type::Int,
            _ => code.function().ty(value),
        };
        code.emit_scalar(Op::Wave(op), ty, &args)
    };
    values.iter().map(of_component).collect()
}

/// The invocations that are in the mask of every component.
fn common_mask(code: &mut Emitter<'_>, op: WaveOp, values: &[Value]) -> Lanes {
    let mut common = code.emit(Op::Wave(op), Type::Int, 4, &values[..1]);
    for &value in &values[1..] {
        let mask = code.emit(Op::Wave(op), Type::Int, 4, &[value]);
        for (all, word) in common.iter_mut().zip(mask) {
            *all = code.alu(Alu::And, &[*all, word]);
        }
    }
    common[..].into()
}

/// `QuadAny` or `QuadAll`, from the conditions of the three neighbours.
fn vote_by_reading(code: &mut Emitter<'_>, op: WaveOp, condition: Value) -> Value {
    let combiner = match op {
        WaveOp::QuadAny => Alu::Or,
        _ => Alu::And,
    };
    let reads = [
        WaveOp::QuadReadAcrossX,
        WaveOp::QuadReadAcrossY,
        WaveOp::QuadReadAcrossDiagonal,
    ];
    reads.into_iter().fold(condition, |vote, read| {
        let other = code.emit_scalar(Op::Wave(read), Type::Bool, &[condition]);
        code.alu(combiner, &[vote, other])
    })
}
