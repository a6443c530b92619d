//! Reads and writes of textures and typed buffers, and questions about them.

use hlslc_common::reflection::Shape;
use hlslc_vsir::{self as vsir, FeedbackOp, InstId, Op, TextureOp, TextureOperands};
use smallvec::smallvec;

use super::{Arg, Emitter, Lanes, args};
use crate::interface::Component;
use crate::llvm::{CastOp, TypeId, Value};
use crate::operations::Opcode;
use crate::write::builder::Sign;
use crate::write::resources::type_of;

/// The field of what `getDimensions` gives that holds the levels or the samples.
const LEVELS_OR_SAMPLES: usize = 3;
/// The field of what a read gives that holds its status.
const STATUS: usize = 4;
/// A typed store always writes four channels.
const ALL_CHANNELS: u32 = 0xf;

impl Emitter<'_, '_> {
    /// An unsigned integer as a number of type `ty`.
    pub(super) fn count_as(&mut self, count: Value, ty: TypeId) -> Value {
        if self.b.module[ty].is_float() {
            self.b.cast(CastOp::UiToFp, count, ty)
        } else {
            count
        }
    }

    pub(super) fn image(&mut self, id: InstId) -> Lanes {
        let inst = self.function[id];
        let args = self.function.args(id);
        let ty = self.b.types.of(inst.ty);
        match inst.op {
            Op::IsMapped => {
                return smallvec![self.call(
                    Opcode::CheckAccessFullyMapped,
                    self.b.types.i32,
                    &args![args[0]]
                )];
            }
            Op::Residency => {
                return match self.results.get(&args[0].inst()) {
                    Some(&whole) => smallvec![self.b.extract(whole, STATUS)],
                    None => self.refuse("the status of this operation"),
                };
            }
            Op::SampleCount if args[0].is_none() => {
                let count = self.call_plain(Opcode::RenderTargetGetSampleCount, &[]);
                return smallvec![self.count_as(count, ty)];
            }
            Op::SamplePosition if args[0].is_none() => {
                let position =
                    self.call_plain(Opcode::RenderTargetGetSamplePosition, &args![args[1]]);
                return self.fields(position, inst.lanes());
            }
            _ => {}
        }
        let Some((_, resource)) = self.resource_of(args[0]) else {
            return Lanes::new();
        };
        let shape = resource.shape;
        // VSIR converts 16-bit channels from and to words. Those conversions cancel against these.
        let (narrow, sign) = match type_of(resource).component {
            Component::F16 => (Some(self.b.types.f16), Sign::Signed),
            Component::I16 => (Some(self.b.types.i16), Sign::Signed),
            Component::U16 => (Some(self.b.types.i16), Sign::Unsigned),
            _ => (None, Sign::Unsigned),
        };
        let types = self.b.types;
        let channel_type = |ty| {
            narrow
                .filter(|&it| {
                    ty == if it == types.f16 {
                        types.f32
                    } else {
                        types.i32
                    }
                })
                .unwrap_or(ty)
        };
        let result_type = ty;
        let ty = match inst.op {
            Op::Texture(TextureOp::LodClamped | TextureOp::LodUnclamped | TextureOp::GatherRaw)
            | Op::SamplePosition => ty,
            _ => channel_type(ty),
        };
        let channels = |this: &mut Self, values: &[vsir::Value]| {
            let ty = channel_type(this.ty(values[0]));
            let lanes = values.iter().map(|&value| {
                let value = this.value_as(value, this.ty(values[0]));
                this.b.resize(value, ty, sign)
            });
            (ty, lanes.collect::<Lanes>())
        };
        let whole = match inst.op {
            Op::Texture(op @ (TextureOp::LodClamped | TextureOp::LodUnclamped)) => {
                let operands = TextureOperands::from_args(args);
                let coordinates =
                    first(&operands.coordinates[..3], shape.dimensions(), Arg::Source);
                let is_clamped = u32::from(op == TextureOp::LodClamped);
                return smallvec![self.call(
                    Opcode::CalculateLOD,
                    ty,
                    &args![args[0], args[1], ..coordinates, is_clamped]
                )];
            }
            Op::Texture(op) => match self.texture(op, shape, ty, &TextureOperands::from_args(args))
            {
                Some(whole) => whole,
                None => return Lanes::new(),
            },
            Op::LoadTexel if shape == Shape::Buffer => {
                self.call(Opcode::BufferLoad, ty, &args![args[0], args[1], Arg::UNDEF])
            }
            Op::LoadTexel => self.call(
                Opcode::TextureLoad,
                ty,
                &args![args[0], Arg::UNDEF, ..args[1..4], ..[Arg::UNDEF; 3]],
            ),
            Op::StoreTexel => {
                let (opcode, count) = if shape == Shape::Buffer {
                    (Opcode::BufferStore, 2)
                } else {
                    (Opcode::TextureStore, 3)
                };
                let (ty, values) = channels(self, &args[4..]);
                return smallvec![self.call(
                    opcode,
                    ty,
                    &args![..args[..=count], ..values, ALL_CHANNELS]
                )];
            }
            Op::LoadTexelSample => self.call(
                Opcode::TextureLoad,
                ty,
                &args![args[0], args[4], ..args[1..4], ..[Arg::UNDEF; 3]],
            ),
            Op::StoreTexelSample => {
                let (ty, values) = channels(self, &args[5..]);
                let operands = args![..args[..4], ..values, ALL_CHANNELS, args[4]];
                return smallvec![self.call(Opcode::TextureStoreSample, ty, &operands)];
            }
            Op::SamplePosition => {
                self.call_plain(Opcode::Texture2DMSGetSamplePosition, &args![..args])
            }
            _ => return self.extents(id, shape),
        };
        self.results.insert(id, whole);
        let lanes = self.fields(whole, inst.lanes()).into_iter();
        lanes
            .map(|lane| self.b.resize(lane, result_type, sign))
            .collect()
    }

    pub(super) fn feedback(&mut self, op: FeedbackOp, args: &[vsir::Value]) -> Lanes {
        let &[ref leading @ .., level, clamp, ddx_u, ddx_v, ddy_u, ddy_v] = args else {
            return Lanes::new();
        };
        let (opcode, rest) = match op {
            FeedbackOp::Sample => (Opcode::WriteSamplerFeedback, args![clamp]),
            FeedbackOp::SampleBias => (Opcode::WriteSamplerFeedbackBias, args![level, clamp]),
            FeedbackOp::SampleLevel => (Opcode::WriteSamplerFeedbackLevel, args![level]),
            FeedbackOp::SampleGrad => (
                Opcode::WriteSamplerFeedbackGrad,
                args![ddx_u, ddx_v, Arg::UNDEF, ddy_u, ddy_v, Arg::UNDEF, clamp],
            ),
        };
        smallvec![self.call_plain(opcode, &args![..leading, Arg::UNDEF, ..rest])]
    }

    /// `Size` or `SampleCount`.
    fn extents(&mut self, id: InstId, shape: Shape) -> Lanes {
        let inst = self.function[id];
        let args = self.function.args(id);
        let ty = self.b.types.of(inst.ty);
        let level = if shape.is_multisampled() {
            Arg::UNDEF
        } else {
            Arg::or_zero(args.get(1).copied().unwrap_or_default())
        };
        let sizes = self.call_plain(Opcode::GetDimensions, &args![args[0], level]);
        let count = shape
            .dimensions()
            .min(if shape == Shape::Texture3D { 3 } else { 2 })
            + usize::from(shape.is_array());
        let fields = if inst.op == Op::SampleCount {
            LEVELS_OR_SAMPLES..STATUS
        } else {
            0..inst.lanes()
        };
        let lanes = fields.map(|field| {
            if (count..LEVELS_OR_SAMPLES).contains(&field) {
                return self.b.number(ty, 0);
            }
            let size = self.b.extract(sizes, field);
            self.count_as(size, ty)
        });
        lanes.collect()
    }

    /// Gives the struct of four channels and a status.
    fn texture(
        &mut self,
        op: TextureOp,
        shape: Shape,
        ty: TypeId,
        operands: &TextureOperands,
    ) -> Option<Value> {
        let &TextureOperands {
            resource,
            sampler,
            coordinates,
            offset,
            level,
            compare,
            clamp,
            ddx,
            ddy,
        } = operands;
        let offset_count = if matches!(shape, Shape::Cube | Shape::CubeArray) {
            0
        } else {
            shape.dimensions()
        };
        let offsets = first(&offset, offset_count, Arg::or_zero);
        let (opcode, rest) = match op {
            TextureOp::Fetch if shape == Shape::Buffer => {
                return Some(self.call(
                    Opcode::BufferLoad,
                    ty,
                    &args![resource, coordinates[0], Arg::UNDEF],
                ));
            }
            TextureOp::Fetch | TextureOp::FetchSample => {
                let offsets = if offset[0].is_some() {
                    offsets
                } else {
                    [Arg::UNDEF; 3]
                };
                return Some(self.call(
                    Opcode::TextureLoad,
                    ty,
                    &args![resource, Arg::or_zero(level), ..coordinates[..3], ..offsets],
                ));
            }
            TextureOp::Sample => (Opcode::Sample, args![..offsets, clamp]),
            TextureOp::SampleBias => (Opcode::SampleBias, args![..offsets, level, clamp]),
            TextureOp::SampleLevel => (Opcode::SampleLevel, args![..offsets, level]),
            TextureOp::SampleGrad => (Opcode::SampleGrad, args![..offsets, ..ddx, ..ddy, clamp]),
            TextureOp::SampleCompare => (Opcode::SampleCmp, args![..offsets, compare, clamp]),
            TextureOp::SampleCompareLevelZero => {
                (Opcode::SampleCmpLevelZero, args![..offsets, compare])
            }
            TextureOp::SampleCompareLevel => {
                (Opcode::SampleCmpLevel, args![..offsets, compare, level])
            }
            TextureOp::SampleCompareBias => (
                Opcode::SampleCmpBias,
                args![..offsets, compare, level, clamp],
            ),
            TextureOp::SampleCompareGrad => (
                Opcode::SampleCmpGrad,
                args![..offsets, compare, ..ddx, ..ddy, clamp],
            ),
            TextureOp::GatherRaw => (Opcode::TextureGatherRaw, args![..offsets[..2]]),
            _ => match op.gathered() {
                Some(channel) if compare.is_some() => (
                    Opcode::TextureGatherCmp,
                    args![..offsets[..2], channel as u32, compare],
                ),
                Some(channel) => (Opcode::TextureGather, args![..offsets[..2], channel as u32]),
                None => {
                    return self
                        .refuse(format_args!("the texture operation '{}'", <&str>::from(op)))
                        .pop();
                }
            },
        };
        Some(self.call(opcode, ty, &args![resource, sampler, ..coordinates, ..rest]))
    }
}

/// The first `count` of three operands. The validator wants the others undefined.
fn first(values: &[vsir::Value], count: usize, arg: fn(vsir::Value) -> Arg) -> [Arg; 3] {
    std::array::from_fn(|lane| {
        if lane < count {
            arg(values[lane])
        } else {
            Arg::UNDEF
        }
    })
}
