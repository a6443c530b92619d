//! Textures and typed buffers. VSIR moves their channels as 32 bits, whatever the shader asks for.

use hlslc_common::reflection::{RegisterClass, Resource, Shape, TexelType};
use hlslc_vsir::{self as vsir, FeedbackOp, Kind, Op, TextureOp, TextureOperands, Type};
use smallvec::smallvec;

use super::buffers::is_writable;
use super::calls::Call;
use super::handles::Handle;
use super::{Lanes, Reader, Sign, WRONG_TYPE};
use crate::llvm::Value;
use crate::operations::Opcode;
use crate::read::Result;

const NONE: vsir::Value = vsir::Value::NONE;
const GATHERS: [TextureOp; 4] = [
    TextureOp::GatherRed,
    TextureOp::GatherGreen,
    TextureOp::GatherBlue,
    TextureOp::GatherAlpha,
];

fn has_texels(resource: &Resource) -> bool {
    resource.texel != TexelType::None && resource.shape.coordinates() > 0
}

fn is_sampled(resource: &Resource) -> bool {
    has_texels(resource)
        && !is_writable(resource)
        && resource.shape != Shape::Buffer
        && !resource.shape.is_multisampled()
}

fn is_sampler(resource: &Resource) -> bool {
    resource.class == RegisterClass::Sampler
}

fn channel_type(ty: Type) -> Type {
    if ty.kind() == Kind::Float {
        Type::Float
    } else {
        Type::Int
    }
}

impl Reader<'_, '_> {
    /// The first `count` of `values`, and absent operands after them.
    fn first<const N: usize>(
        &mut self,
        values: &[Value],
        count: usize,
    ) -> Result<[vsir::Value; N]> {
        let mut lanes = [NONE; N];
        for (lane, &value) in lanes.iter_mut().zip(values).take(count) {
            *lane = self.scalar(value)?;
        }
        Ok(lanes)
    }

    /// Absent if all are zero or undefined.
    fn offsets(&mut self, values: &[Value], shape: Shape) -> Result<[vsir::Value; 3]> {
        let is_zero =
            |&value: &Value| self.module.is_undef(value) || self.module.number(value) == Some(0);
        if values.iter().all(is_zero) || matches!(shape, Shape::Cube | Shape::CubeArray) {
            return Ok([NONE; 3]);
        }
        self.first(values, shape.dimensions())
    }

    /// DXC passes zero where the source gives no lowest level, and no level is below that.
    fn clamp(&mut self, value: Value) -> Result<vsir::Value> {
        match self.module.number(value) {
            Some(0) => Ok(NONE),
            _ => self.optional(value),
        }
    }

    pub(super) fn sample(&mut self, call: Call<'_>) -> Result<Lanes> {
        let texture = self.handle(call.args[0])?;
        let sampler = self.handle(call.args[1])?;
        let shape = self.described(texture).shape;
        let mut operands = TextureOperands {
            resource: self.handle_value(texture, is_sampled)?,
            sampler: self.handle_value(sampler, is_sampler)?,
            ..TextureOperands::default()
        };
        if call.opcode == Opcode::CalculateLOD {
            operands.coordinates = self.first(&call.args[2..5], shape.dimensions())?;
            let op = match self.literal(call.args[5])? {
                0 => TextureOp::LodUnclamped,
                _ => TextureOp::LodClamped,
            };
            return Ok(smallvec![self.b.texture(op, Type::Float, &operands)[0]]);
        }
        operands.coordinates = self.first(&call.args[2..6], shape.coordinates())?;
        let is_gather = matches!(
            call.opcode,
            Opcode::TextureGather | Opcode::TextureGatherCmp | Opcode::TextureGatherRaw
        );
        let (offsets, rest) = call.args[6..].split_at(if is_gather { 2 } else { 3 });
        operands.offset = self.offsets(offsets, shape)?;
        let op = self.sampling(call.opcode, rest, shape, &mut operands)?;
        let ty = match op {
            TextureOp::GatherRaw => call.ty()?,
            _ => channel_type(call.ty()?),
        };
        let values = self.b.texture(op, ty, &operands);
        // A comparison gives its one result in every channel.
        let values = if op.lanes() == 1 {
            [values[0]; 4]
        } else {
            values
        };
        self.with_status(call, &values)
    }

    /// Adds the operands that follow the offsets.
    fn sampling(
        &mut self,
        opcode: Opcode,
        mut rest: &[Value],
        shape: Shape,
        operands: &mut TextureOperands,
    ) -> Result<TextureOp> {
        let op = match opcode {
            Opcode::Sample => TextureOp::Sample,
            Opcode::SampleBias => TextureOp::SampleBias,
            Opcode::SampleLevel => TextureOp::SampleLevel,
            Opcode::SampleGrad => TextureOp::SampleGrad,
            Opcode::SampleCmp => TextureOp::SampleCompare,
            Opcode::SampleCmpLevelZero => TextureOp::SampleCompareLevelZero,
            Opcode::SampleCmpLevel => TextureOp::SampleCompareLevel,
            Opcode::SampleCmpGrad => TextureOp::SampleCompareGrad,
            Opcode::SampleCmpBias => TextureOp::SampleCompareBias,
            Opcode::TextureGatherRaw => return Ok(TextureOp::GatherRaw),
            _ => {
                [operands.compare] = self.first(&rest[1..], 1)?;
                return GATHERS
                    .get(self.literal(rest[0])? as usize)
                    .copied()
                    .ok_or(WRONG_TYPE);
            }
        };
        // They come in this order: what to compare with, the level or the gradients, and the clamp.
        if op.lanes() == 1 {
            operands.compare = self.scalar(rest[0])?;
            rest = &rest[1..];
        }
        match op.without_comparison() {
            TextureOp::SampleBias | TextureOp::SampleLevel => {
                operands.level = self.scalar(rest[0])?;
                rest = &rest[1..];
            }
            TextureOp::SampleGrad => {
                operands.ddx = self.first(&rest[..3], shape.dimensions())?;
                operands.ddy = self.first(&rest[3..6], shape.dimensions())?;
                rest = &rest[6..];
            }
            _ => {}
        }
        if let [clamp] = *rest {
            operands.clamp = self.clamp(clamp)?;
        }
        Ok(op)
    }

    pub(super) fn feedback(&mut self, call: Call<'_>) -> Result<Lanes> {
        let [feedback, texture, sampler] = [0, 1, 2].map(|it| self.handle(call.args[it]));
        let (feedback, texture, sampler) = (feedback?, texture?, sampler?);
        let count = self.described(texture).shape.coordinates();
        let rest = &call.args[7..];
        let (op, level) = match call.opcode {
            Opcode::WriteSamplerFeedback => (FeedbackOp::Sample, NONE),
            Opcode::WriteSamplerFeedbackBias => (FeedbackOp::SampleBias, self.scalar(rest[0])?),
            Opcode::WriteSamplerFeedbackLevel => (FeedbackOp::SampleLevel, self.scalar(rest[0])?),
            _ => (FeedbackOp::SampleGrad, NONE),
        };
        let mut args = vec![
            self.handle_value(feedback, is_writable)?,
            self.handle_value(texture, is_sampled)?,
            self.handle_value(sampler, is_sampler)?,
        ];
        args.extend(self.first::<3>(&call.args[3..], count)?);
        args.push(level);
        if op != FeedbackOp::SampleLevel {
            args.push(self.clamp(rest[rest.len() - 1])?);
        }
        if op == FeedbackOp::SampleGrad {
            args.extend(self.scalars(&[rest[0], rest[1], rest[3], rest[4]])?);
        }
        Ok(self.effect(Op::Feedback(op), &args))
    }

    pub(super) fn load_typed_buffer(&mut self, handle: Handle, call: Call<'_>) -> Result<Lanes> {
        self.load_texel(handle, call, &call.args[1..2], NONE, [NONE; 3])
    }

    pub(super) fn load_texture(&mut self, call: Call<'_>) -> Result<Lanes> {
        let handle = self.handle(call.args[0])?;
        let level = match self.optional(call.args[1])? {
            NONE => self.b.int(0),
            level => level,
        };
        let offset = self.offsets(&call.args[5..], self.described(handle).shape)?;
        self.load_texel(handle, call, &call.args[2..5], level, offset)
    }

    /// `level` is the sample of a multisampled texture.
    fn load_texel(
        &mut self,
        handle: Handle,
        call: Call<'_>,
        coordinates: &[Value],
        level: vsir::Value,
        offset: [vsir::Value; 3],
    ) -> Result<Lanes> {
        let resource = self.handle_value(handle, has_texels)?;
        let shape = self.described(handle).shape;
        let coordinates @ [x, y, z, _] = self.first(coordinates, shape.coordinates())?;
        let ty = channel_type(call.ty()?);
        let values = if is_writable(self.described(handle)) {
            let op = if shape.is_multisampled() {
                Op::LoadTexelSample
            } else {
                Op::LoadTexel
            };
            self.emit(op, ty, 4, &[resource, x, y, z, level])
        } else {
            let op = if shape.is_multisampled() {
                TextureOp::FetchSample
            } else {
                TextureOp::Fetch
            };
            let operands = TextureOperands {
                resource,
                coordinates,
                offset,
                level,
                ..TextureOperands::default()
            };
            self.b.texture(op, ty, &operands)[..].into()
        };
        self.with_status(call, &values)
    }

    pub(super) fn store_texture(&mut self, call: Call<'_>) -> Result<Lanes> {
        let handle = self.handle(call.args[0])?;
        self.store_texel(
            handle,
            &call.args[1..4],
            &call.args[4..8],
            call.args.get(9).copied(),
        )
    }

    pub(super) fn store_texel(
        &mut self,
        handle: Handle,
        coordinates: &[Value],
        channels: &[Value],
        sample: Option<Value>,
    ) -> Result<Lanes> {
        let mut args: Lanes =
            smallvec![self.handle_value(handle, |it| has_texels(it) && is_writable(it))?];
        let resource = self.described(handle);
        let shape = resource.shape;
        let sign = if resource.texel == TexelType::Sint {
            Sign::Signed
        } else {
            Sign::Unsigned
        };
        args.extend(self.first::<3>(coordinates, shape.coordinates())?);
        let op = if shape.is_multisampled() {
            let first = self.b.int(0);
            args.push(sample.map_or(Ok(first), |it| self.word(it))?);
            Op::StoreTexelSample
        } else {
            Op::StoreTexel
        };
        for channel in self.scalars(channels)? {
            args.push(self.resize(channel, channel_type(self.ty(channel)), sign)?);
        }
        Ok(self.effect(op, &args))
    }

    /// Questions about a resource, the render target or a status.
    pub(super) fn query(&mut self, call: Call<'_>) -> Result<Lanes> {
        Ok(match call.opcode {
            Opcode::RenderTargetGetSampleCount => self.emit(Op::SampleCount, Type::Int, 1, &[]),
            Opcode::CheckAccessFullyMapped => {
                let status = self.word(call.args[0])?;
                self.emit(Op::IsMapped, Type::Bool, 1, &[status])
            }
            Opcode::RenderTargetGetSamplePosition => {
                let sample = self.word(call.args[0])?;
                self.emit(Op::SamplePosition, Type::Float, 2, &[NONE, sample])
            }
            Opcode::Texture2DMSGetSamplePosition => {
                let handle = self.handle(call.args[0])?;
                let resource = self.handle_value(handle, |it| it.shape.is_multisampled())?;
                let sample = self.word(call.args[1])?;
                self.emit(Op::SamplePosition, Type::Float, 2, &[resource, sample])
            }
            _ => self.dimensions(call)?,
        })
    }

    fn dimensions(&mut self, call: Call<'_>) -> Result<Lanes> {
        const LEVELS_OR_SAMPLES: usize = 3;
        let handle = self.handle(call.args[0])?;
        let resource = self.handle_value(handle, |it| {
            it.shape.coordinates() > 0 && it.shape != Shape::Constants
        })?;
        let shape = self.described(handle).shape;
        if matches!(shape, Shape::Buffer | Shape::Raw | Shape::Structured) {
            let mut sizes = self.emit(Op::BufferSize, Type::Int, 1, &[resource]);
            sizes.resize(4, self.b.int(0));
            return Ok(sizes);
        }
        let has_levels = !shape.is_multisampled() && !is_writable(self.described(handle));
        let level = if has_levels {
            self.optional(call.args[1])?
        } else {
            NONE
        };
        let mut sizes = self.emit(Op::Size, Type::Int, 4, &[resource, level]);
        if shape.is_multisampled() {
            sizes[LEVELS_OR_SAMPLES] = self.emit(Op::SampleCount, Type::Int, 1, &[resource])[0];
        }
        Ok(sizes)
    }
}
