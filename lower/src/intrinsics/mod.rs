//! Built-in functions. This file sends each to its family, and holds those that move or reinterpret values.

mod components;
mod effects;
mod geometry;
mod loader;
mod tessellation;

use hlslc_common::arithmetic::Alu;
use hlslc_common::{Diag, ShaderKind};
use hlslc_hir::{BinaryOp, Expr, ExprId, Intrinsic, Scalar, TypeId};
use hlslc_vsir::formula;
use hlslc_vsir::{self as vsir, Builder, Op, Value};
use smallvec::SmallVec;

pub(super) use self::effects::{atomic_op, is_barrier};
use super::evaluate::evaluates_input;
use super::lanes::{lane_type, scalar_of};
use super::{Lanes, Lowerer, Result};

/// The values of a call's inputs.
pub(super) type Inputs = SmallVec<[Lanes; 3]>;

/// How many of a call's `count` arguments are inputs. The rest are places.
pub(super) fn input_count(intrinsic: Intrinsic, count: usize) -> usize {
    match intrinsic {
        Intrinsic::InterlockedCompareExchange | Intrinsic::InterlockedCompareStore => 3,
        _ if atomic_op(intrinsic).is_some() => 2,
        Intrinsic::Frexp | Intrinsic::Modf | Intrinsic::SinCos | Intrinsic::AsUint => 1,
        _ if tessellation::processes_factors(intrinsic) => 2,
        _ => count,
    }
}

/// Combines lanes half with half, so that each round packs into one instruction.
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

/// The sum of two 64-bit numbers, each with its low word first.
fn add_with_carry(b: &mut Builder, x: &[Value], y: &[Value]) -> [Value; 2] {
    let low = b.alu(Alu::IAdd, &[x[0], y[0]]);
    let high = b.alu(Alu::IAdd, &[x[1], y[1]]);
    // A comparison that holds has all its bits set, so subtracting it adds the carry.
    let has_wrapped = b.alu(Alu::ULt, &[low, x[0]]);
    let minus_carry = b.bitcast(has_wrapped, vsir::Type::Int);
    [low, b.subtract(high, minus_carry)]
}

impl Lowerer<'_> {
    pub(super) fn inputs(&mut self, arguments: &[ExprId]) -> Result<Inputs> {
        arguments
            .iter()
            .map(|&argument| self.value(argument))
            .collect()
    }

    #[inline(never)]
    pub(super) fn intrinsic(
        &mut self,
        intrinsic: Intrinsic,
        arguments: &[ExprId],
        call: &Expr,
    ) -> Result<Lanes> {
        if let Some(op) = atomic_op(intrinsic) {
            return self
                .interlocked(op, arguments, call.span)
                .map(|()| Lanes::new());
        }
        if matches!(intrinsic, Intrinsic::Printf | Intrinsic::Errorf) {
            return self
                .message(intrinsic, arguments, call.span)
                .map(|()| Lanes::new());
        }
        let (sources, places) = arguments.split_at(input_count(intrinsic, arguments.len()));
        let inputs = self.inputs(sources)?;
        self.b.span = call.span;
        let types: [TypeId; 2] = std::array::from_fn(|at| {
            sources
                .get(at)
                .map_or(TypeId::VOID, |&id| self.module[id].ty)
        });
        if tessellation::processes_factors(intrinsic) {
            return self
                .process_factors(intrinsic, &inputs, places)
                .map(|()| Lanes::new());
        }
        if !places.is_empty() {
            return self.split(intrinsic, &inputs[0], types[0], places);
        }
        self.computing_in(scalar_of(types[0]), |this| {
            this.apply(intrinsic, &inputs, types, call.ty)
        })
    }

    /// A function with no output arguments. `types` are those of its first two inputs.
    #[inline(never)]
    fn apply(
        &mut self,
        intrinsic: Intrinsic,
        inputs: &[Lanes],
        types: [TypeId; 2],
        result: TypeId,
    ) -> Result<Lanes> {
        use Intrinsic::*;
        let scalar = scalar_of(types[0]);
        if let Some(texel) = self.legacy_sample(intrinsic, inputs)? {
            return Ok(Lanes::from_slice(&texel));
        }
        if self.statement_like(intrinsic, inputs)? {
            return Ok(Lanes::new());
        }
        Ok(match intrinsic {
            All | Any => Lanes::from_elem(
                reduce(
                    &mut self.b,
                    if intrinsic == All { Alu::And } else { Alu::Or },
                    &inputs[0],
                ),
                1,
            ),
            AsFloat | AsInt | AsUint | AsDouble => {
                self.require(
                    !self.profile.is_d3d9() || types[0] == result,
                    Diag::InvalidReinterpretation,
                    intrinsic.name(),
                )?;
                match inputs {
                    [low, high] => low
                        .iter()
                        .zip(high)
                        .map(|(&low, &high)| {
                            self.b.alu_as(Alu::Pack, vsir::Type::Double, &[low, high])
                        })
                        .collect(),
                    _ => inputs[0]
                        .iter()
                        .map(|&lane| self.b.bitcast(lane, lane_type(scalar_of(result))))
                        .collect(),
                }
            }
            NonUniformResourceIndex => inputs[0].clone(),
            CheckAccessFullyMapped => {
                Lanes::from_elem(self.b.bitcast(inputs[0][0], vsir::Type::Bool), 1)
            }
            GetRenderTargetSampleCount => Lanes::from_elem(
                self.b
                    .emit(Op::SampleCount, vsir::Type::Int, 1, &[Value::NONE])[0],
                1,
            ),
            GetRenderTargetSamplePosition => self.sample_position(Value::NONE, inputs[0][0]),
            _ if evaluates_input(intrinsic) => self.evaluate_input(intrinsic, inputs)?,
            Noise | Asin | Acos | Atan | Atan2
                if matches!(self.profile.kind, ShaderKind::Effect | ShaderKind::Texture) =>
            {
                loader::function(&mut self.b, intrinsic, inputs)
            }
            Noise => return self.fail(Diag::CannotExpress, "only a texture shader has 'noise'"),
            AddUint64 => {
                self.require(
                    self.profile.major >= 5,
                    Diag::OperationNotInProfile,
                    intrinsic.name(),
                )?;
                let pairs = inputs[0].chunks(2).zip(inputs[1].chunks(2));
                pairs
                    .flat_map(|(x, y)| add_with_carry(&mut self.b, x, y))
                    .collect()
            }
            Msad4 => self.masked_differences(inputs)?,
            Mul => self.product(inputs, types)?,
            Dot => self.inner_product(scalar, &inputs[0], &inputs[1])?,
            Transpose => geometry::transposed(&inputs[0], types[0]),
            Dst => self.distance_vector(scalar, inputs)?,
            ColorToUbyte4
                if self.profile.is_d3d9()
                    && matches!(self.profile.kind, ShaderKind::Vertex | ShaderKind::Pixel) =>
            {
                geometry::whole_bytes(&mut self.b, &inputs[0])
            }
            Lit if self.profile.is_d3d9() => geometry::legacy_lighting(&mut self.b, inputs),
            _ if scalar == Scalar::Double => self.double_function(intrinsic, inputs)?,
            _ => match geometry::function(&mut self.b, intrinsic, inputs) {
                Some(lanes) => lanes,
                None => self.each_component(intrinsic, scalar, inputs)?,
            },
        })
    }

    /// The functions that take a value apart.
    #[inline(never)]
    fn split(
        &mut self,
        intrinsic: Intrinsic,
        lanes: &[Value],
        ty: TypeId,
        places: &[ExprId],
    ) -> Result<Lanes> {
        let (scalar, is_legacy) = (scalar_of(ty), self.profile.is_d3d9());
        let (first, second): (Lanes, Lanes) = self.computing_in(scalar, |this| {
            let parts =
                |&component| components::parts(&mut this.b, intrinsic, component, is_legacy);
            lanes.iter().map(parts).unzip()
        });
        let ty = if intrinsic == Intrinsic::AsUint {
            ty.with_scalar(Scalar::Uint)
        } else {
            ty
        };
        if let [only] = *places {
            return self.output(only, &second, ty).map(|()| first);
        }
        self.output(places[0], &first, ty)?;
        self.output(places[1], &second, ty).map(|()| Lanes::new())
    }

    fn double_function(&mut self, intrinsic: Intrinsic, inputs: &[Lanes]) -> Result<Lanes> {
        let operands: SmallVec<[&[Value]; 3]> = inputs.iter().map(|lanes| &lanes[..]).collect();
        let op = match intrinsic {
            Intrinsic::Abs => Alu::FAbs,
            Intrinsic::Fma => Alu::Fma,
            Intrinsic::Max => Alu::FMax,
            Intrinsic::Min => Alu::FMin,
            Intrinsic::Rcp => Alu::Rcp,
            Intrinsic::Saturate => Alu::Saturate,
            Intrinsic::Clamp => {
                let raised = self.lanewise(Alu::FMax, &operands[..2]);
                return Ok(self.lanewise(Alu::FMin, &[&raised, operands[2]]));
            }
            Intrinsic::Mad => {
                let product = self.lanewise(Alu::FMul, &operands[..2]);
                return Ok(self.lanewise(Alu::FAdd, &[&product, operands[2]]));
            }
            Intrinsic::Sign => {
                let zeros =
                    Lanes::from_elem(self.b.constant(vsir::Type::Double, 0), operands[0].len());
                let above = self.binary(BinaryOp::Greater, Scalar::Double, operands[0], &zeros)?;
                let below = self.binary(BinaryOp::Less, Scalar::Double, operands[0], &zeros)?;
                let sign = |(above, below)| components::sign(&mut self.b, above, below);
                return Ok(above.into_iter().zip(below).map(sign).collect());
            }
            _ => {
                return self.fail(
                    Diag::DoublesNotAllowed,
                    format!(
                        "'{}' does not take doubles: cast them to float",
                        intrinsic.name()
                    ),
                );
            }
        };
        Ok(self.lanewise(op, &operands))
    }

    /// Applies `op` to each component of `operands`.
    fn lanewise(&mut self, op: Alu, operands: &[&[Value]]) -> Lanes {
        let component = |at: usize| {
            let args: Lanes = operands.iter().map(|operand| operand[at]).collect();
            self.b.alu(op, &args)
        };
        (0..operands[0].len()).map(component).collect()
    }

    /// Compares the reference with the four windows of four bytes that start in the first word of the source.
    fn masked_differences(&mut self, inputs: &[Lanes]) -> Result<Lanes> {
        self.require(
            self.profile.major >= 5,
            Diag::OperationNotInProfile,
            "msad4",
        )?;
        let (b, low, high) = (&mut self.b, inputs[1][0], inputs[1][1]);
        let compare = |(byte, &sum): (u32, &Value)| {
            let (dropped, kept) = (b.int(8 * byte), b.int(32 - 8 * byte));
            let shifted = b.alu(Alu::UShr, &[low, dropped]);
            let window = if byte == 0 {
                low
            } else {
                b.alu(Alu::BitInsert, &[dropped, kept, high, shifted])
            };
            b.alu(Alu::Msad, &[inputs[0][0], window, sum])
        };
        Ok((0..).zip(&inputs[2]).map(compare).collect())
    }
}
