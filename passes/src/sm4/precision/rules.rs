//! Which operations can read and write registers of minimum precision, or *narrow* ones.
//!
//! Such a register holds a number, not bits: hardware converts it on every read and write. So
//! masks, recast values and all that goes to untyped memory must be at full precision.

use hlslc_common::arithmetic::{Alu, OperandType};
use hlslc_common::signature::Precision;
use hlslc_vsir::{Function, InstId, Op, TextureOp, TextureOperands, Type};

/// Hardware may flush 16-bit floats below this to zero.
const SMALLEST_NORMAL_HALF: f32 = 1.0 / 16384.0;

/// The narrow registers that an operand or a result may be in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Narrow {
    Never,
    Floats,
    Integers,
    /// The operation only moves numbers.
    Either,
}

impl Narrow {
    fn of_type(ty: OperandType) -> Self {
        match ty {
            OperandType::Float => Self::Floats,
            OperandType::Int => Self::Integers,
            OperandType::Any => Self::Either,
            _ => Self::Never,
        }
    }

    /// Full precision is always allowed.
    pub(super) fn allows(self, precision: Precision) -> bool {
        match precision {
            Precision::Min16Float | Precision::Min10Float => {
                matches!(self, Self::Floats | Self::Either)
            }
            _ if precision.is_minimum() => matches!(self, Self::Integers | Self::Either),
            _ => true,
        }
    }
}

/// What `op` allows for its operands, and for its result.
fn narrow_forms(op: Op) -> (Narrow, Narrow) {
    use Alu::*;
    use Narrow::{Either, Floats, Integers, Never};
    match op {
        Op::Alu(F32ToF16) => (Floats, Never),
        Op::Alu(IMulHigh | UMulHigh | Shl | IShr | UShr | F16ToF32 | Msad | ReverseBits)
        | Op::Alu(CountBits | FirstBitHigh | FirstBitSigned | FirstBitLow)
        | Op::Alu(UBitExtract | IBitExtract | BitInsert)
        | Op::LoadBuffer { .. } => (Integers, Never),
        Op::Alu(Mov | Select) | Op::Param => (Either, Either),
        Op::Alu(And | Or | Xor | Not) | Op::DivRem => (Integers, Integers),
        Op::Alu(op) => {
            let info = op.info();
            (
                Narrow::of_type(info.operands[0]),
                Narrow::of_type(info.result),
            )
        }
        Op::Texture(TextureOp::Fetch | TextureOp::FetchSample) | Op::LoadTexel => {
            (Integers, Either)
        }
        Op::Texture(TextureOp::SampleCompare | TextureOp::SampleCompareLevelZero) => {
            (Floats, Never)
        }
        Op::Texture(_) => (Floats, Either),
        Op::Dot | Op::SinCos | Op::Derivative(_) => (Floats, Floats),
        Op::Interpolate(..) | Op::IndexedInterpolate { .. } => (Either, Never),
        _ => (Never, Never),
    }
}

/// Whether `op` can read a register of `precision`.
pub(crate) fn can_read(op: Op, precision: Precision) -> bool {
    let (operands, _) = narrow_forms(op);
    operands.allows(precision)
}

/// The precision that the source gives an instruction, if the machine can compute it in that.
pub(super) fn wanted_precision(function: &Function, id: InstId) -> Precision {
    let inst = &function[id];
    let (_, mut result) = narrow_forms(inst.op);
    // A gather that compares gives the results of comparisons, whatever the texels are.
    if matches!(inst.op, Op::Texture(_)) && function.args(id)[TextureOperands::COMPARE].is_some() {
        result = Narrow::Never;
    }
    let of_result_type = match inst.ty {
        Type::Float => Narrow::Floats,
        Type::Int => Narrow::Integers,
        _ => Narrow::Never,
    };
    if inst.precision.is_minimum()
        && of_result_type.allows(inst.precision)
        && result.allows(inst.precision)
    {
        inst.precision
    } else {
        Precision::Full
    }
}

/// Whether a register of `precision` is sure to hold a constant as it is (section 7.20.2 of the
/// Direct3D 11.3 specification).
pub(super) fn holds_exactly(precision: Precision, bits: u32) -> bool {
    let float = f32::from_bits(bits);
    match precision {
        Precision::Min16Float => {
            let half = Alu::F32ToF16.evaluate(&[bits]);
            Alu::F16ToF32.evaluate(&[half]) == bits
                && (float == 0.0 || float.abs() >= SMALLEST_NORMAL_HALF)
        }
        // Fixed point, with two bits before the point and eight after it.
        Precision::Min10Float => float.abs() < 2.0 && (float * 256.0).fract() == 0.0,
        Precision::Min16Int => i16::try_from(bits.cast_signed()).is_ok(),
        Precision::Min16Uint => u16::try_from(bits).is_ok(),
        _ => true,
    }
}
