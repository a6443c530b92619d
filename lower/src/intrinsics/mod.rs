//! Built-in functions, given the values of their arguments.
//!
//! Each becomes plain arithmetic that gives FXC's results. This file sends a function to its
//! family, and holds those that only move or reinterpret values. The few that need more than the
//! emitter are elsewhere: the `tex` functions in `methods`, and input evaluation in `storage`.

mod components;
mod doubles;
mod effects;
mod geometry;
mod integers;
mod loader;
mod negative;
mod packed;
mod tessellation;
mod waves;

use hlslc_common::Diag;
use hlslc_common::arithmetic::Alu;
use hlslc_hir::{Intrinsic, Scalar, TypeId};
use hlslc_vsir::{self as vsir, Builder, Op, Value};
use smallvec::smallvec;

pub(crate) use self::components::split;
pub(crate) use self::effects::{atomic_op, barrier_of, with_sign_of};
pub(crate) use self::tessellation::{process_factors, processes_factors};
pub(crate) use self::waves::wave_op;
use crate::emit::Emitter;
use crate::types::{lane_type, scalar_of};
use crate::{Lanes, Result};

/// A call of a function that has no output arguments.
#[derive(Clone, Copy)]
pub(crate) struct Application<'i> {
    pub intrinsic: Intrinsic,
    pub inputs: &'i [Lanes],
    /// The types of the first two inputs. One that is missing is `void`.
    pub types: [TypeId; 2],
    pub result: TypeId,
}

impl Application<'_> {
    /// The scalar type in which the function computes.
    pub fn scalar(self) -> Scalar {
        scalar_of(self.types[0])
    }
}

/// How many of a call's `count` arguments come before its output arguments.
pub(crate) fn input_count(intrinsic: Intrinsic, count: usize) -> usize {
    use Intrinsic::*;
    match intrinsic {
        Frexp | Modf | SinCos | AsUint => 1,
        TraceRay | CallShader => count - 1,
        InterlockedCompareExchange | InterlockedCompareStore => 3,
        _ if atomic_op(intrinsic).is_some() || processes_factors(intrinsic) => 2,
        _ => count,
    }
}

/// Combines the first half of `lanes` with the second until one is left, so that each round can be
/// packed into one instruction.
fn reduce(b: &mut Builder, op: Alu, lanes: &[Value]) -> Value {
    let mut lanes = Lanes::from_slice(lanes);
    while lanes.len() > 1 {
        let kept = lanes.len().div_ceil(2);
        for at in kept..lanes.len() {
            lanes[at - kept] = b.alu(op, &[lanes[at - kept], lanes[at]]);
        }
        lanes.truncate(kept);
    }
    lanes[0]
}

/// Applies `op` to each component of `operands`.
fn lanewise(b: &mut Builder, op: Alu, operands: &[Lanes]) -> Lanes {
    let mut results = Lanes::new();
    for lane in 0..operands[0].len() {
        let args: Lanes = operands.iter().map(|operand| operand[lane]).collect();
        results.push(b.alu(op, &args));
    }
    results
}

/// Emits a call, and returns its result.
#[inline(never)]
pub(crate) fn apply(code: &mut Emitter<'_>, call: Application<'_>) -> Result<Lanes> {
    use Intrinsic::*;
    let Application {
        intrinsic, inputs, ..
    } = call;
    let rules = code.cx.rules;
    if let Some(kind) = barrier_of(intrinsic) {
        effects::barrier(code, kind)?;
        return Ok(Lanes::new());
    }
    if intrinsic.needs_model_6() {
        if let Some(op) = wave_op(intrinsic) {
            return Ok(waves::apply(code, op, call));
        }
        if let Some(lanes) = packed::apply(code, call) {
            return Ok(lanes);
        }
    }
    Ok(match intrinsic {
        SourceMark => Lanes::new(),
        Barrier => {
            effects::described_barrier(code, call)?;
            Lanes::new()
        }
        Clip => {
            effects::clip(code, &inputs[0]);
            Lanes::new()
        }
        ReadClock => {
            let [low, high, ..] = code.emit(Op::Clock, hlslc_vsir::Type::Int, 2, &inputs[0]);
            smallvec![code.alu_as(Alu::Pack, hlslc_vsir::Type::Int64, &[low, high])]
        }
        Abort => {
            code.require(rules.has_debug_messages(), Diag::AbortNotInProfile, "abort")?;
            code.effect(Op::Abort, &[]);
            Lanes::new()
        }
        All => smallvec![reduce(code, Alu::And, &inputs[0])],
        Any => smallvec![reduce(code, Alu::Or, &inputs[0])],
        And => lanewise(code, Alu::And, inputs),
        Or => lanewise(code, Alu::Or, inputs),
        AsFloat | AsInt | AsUint | AsDouble | AsFloat16 | AsInt16 | AsUint16 => {
            reinterpret(code, call)?
        }
        // `Emitter::emit_indexed` marks the accesses.
        NonUniformResourceIndex => inputs[0].clone(),
        CheckAccessFullyMapped => smallvec![crate::methods::check_status(code, inputs[0][0])],
        // An absent resource stands for the render target.
        GetRenderTargetSampleCount => {
            smallvec![code.emit_scalar(Op::SampleCount, vsir::Type::Int, &[Value::NONE])]
        }
        GetRenderTargetSamplePosition => {
            let args = [Value::NONE, inputs[0][0]];
            code.emit(Op::SamplePosition, vsir::Type::Float, 2, &args)[..2].into()
        }
        Noise | Asin | Acos | Atan | Atan2 if rules.runs_in_loader() => {
            loader::apply(code, intrinsic, inputs)
        }
        Noise => return code.fail(Diag::CannotExpress, "only a texture shader has 'noise'"),
        AddUint64 | Msad4 => integers::apply(code, intrinsic, inputs)?,
        Mul => geometry::matrix_product(code, call)?,
        Dot => {
            let product = geometry::inner_product(code, call.scalar(), &inputs[0], &inputs[1])?;
            smallvec![product]
        }
        Transpose => geometry::transposed(&inputs[0], call.types[0]),
        Dst => geometry::distance_vector(code, call)?,
        _ if call.scalar() == Scalar::Double => doubles::apply(code, intrinsic, inputs)?,
        _ => match geometry::of_float_vectors(code, intrinsic, inputs) {
            Some(lanes) => lanes,
            None => components::apply(code, call)?,
        },
    })
}

/// `asfloat`, `asint`, `asuint` with one argument, their 16-bit forms, and `asdouble`.
fn reinterpret(code: &mut Emitter<'_>, call: Application<'_>) -> Result<Lanes> {
    let is_possible = !code.cx.rules.numbers_are_floats() || call.types[0] == call.result;
    let name = call.intrinsic.name();
    code.require(is_possible, Diag::InvalidReinterpretation, name)?;
    let ty = lane_type(scalar_of(call.result));
    Ok(match call.inputs {
        [low, high] => {
            let pack = |(&low, &high)| code.alu_as(Alu::Pack, ty, &[low, high]);
            low.iter().zip(high).map(pack).collect()
        }
        inputs => inputs[0].iter().map(|&x| code.bitcast(x, ty)).collect(),
    })
}
