//! Samples, gathers, fetches and queries of resources.

use hlslc_common::ShaderKind;
use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::{RegisterClass, Resource, Shape, TexelType};
use hlslc_vsir::{Op, TextureOp, TextureOperands, Type, Value};

use super::operands::{Lanes, low_mask};
use super::{Reader, Result};
use crate::token::{File, Instruction, Opcode, Operand, codes};

const GATHERS: [TextureOp; 4] = [
    TextureOp::GatherRed,
    TextureOp::GatherGreen,
    TextureOp::GatherBlue,
    TextureOp::GatherAlpha,
];

pub(super) fn texel_type(resource: &Resource) -> Type {
    if matches!(
        resource.texel,
        TexelType::Float | TexelType::Unorm | TexelType::Snorm
    ) {
        Type::Float
    } else {
        Type::Int
    }
}

pub(super) fn is_typed(shape: Shape) -> bool {
    !matches!(
        shape,
        Shape::None | Shape::Constants | Shape::Raw | Shape::Structured
    )
}

fn is_cube(shape: Shape) -> bool {
    matches!(shape, Shape::Cube | Shape::CubeArray)
}

impl Reader<'_> {
    /// Any instruction that has a sampler. `opcode` is its form without a status.
    pub(super) fn sample(&mut self, instruction: &Instruction, opcode: Opcode) -> Result {
        use Opcode::*;
        let has_offset = matches!(opcode, Gather4Po | Gather4PoC);
        let is_gather = has_offset || matches!(opcode, Gather4 | Gather4C);
        let sources = instruction.sources();
        // The address comes first, and then any offset.
        let after_address = if has_offset {
            &sources[2..]
        } else {
            &sources[1..]
        };
        let texture = &after_address[0];
        let sampler = &after_address[1];
        let mut rest = after_address[2..].iter();
        let (resource, id) = self.handle(texture, |class, shape| {
            let has_levels = is_typed(shape) && shape != Shape::Buffer && !shape.is_multisampled();
            class == RegisterClass::View
                && has_levels
                && (!is_gather || shape.dimensions() == 2 || is_cube(shape))
        })?;
        let shape = self.interface.program.resources[id].shape;
        let ty = texel_type(&self.interface.program.resources[id]);
        let count = if opcode == Lod {
            shape.dimensions()
        } else {
            shape.coordinates()
        };
        let mut access = TextureOperands {
            resource,
            sampler: self
                .handle(sampler, |class, _| class == RegisterClass::Sampler)?
                .0,
            coordinates: self.source(&sources[0], low_mask(count), Type::Float)?,
            offset: self.literal_offset(instruction, shape),
            ..TextureOperands::default()
        };
        if has_offset && !is_cube(shape) {
            access.offset[..2]
                .copy_from_slice(&self.source(&sources[1], low_mask(2), Type::Int)?[..2]);
        }

        // The operands that are left are those of the opcode, and then any least level.
        let mut next = |this: &mut Self, count| match rest.next() {
            Some(operand) => this
                .source(operand, low_mask(count), Type::Float)
                .map(|[x, y, z, _]| [x, y, z]),
            None => Ok([Value::NONE; 3]),
        };
        match opcode {
            SampleB | SampleL => access.level = next(self, 1)?[0],
            SampleC | SampleCLz | Gather4C | Gather4PoC => access.compare = next(self, 1)?[0],
            SampleD => {
                (access.ddx, access.ddy) = (
                    next(self, shape.dimensions())?,
                    next(self, shape.dimensions())?,
                )
            }
            _ => {}
        }
        access.clamp = next(self, 1)?[0];

        let op = match opcode {
            Sample => TextureOp::Sample,
            SampleB => TextureOp::SampleBias,
            SampleL => TextureOp::SampleLevel,
            SampleD => TextureOp::SampleGrad,
            SampleC => TextureOp::SampleCompare,
            SampleCLz => TextureOp::SampleCompareLevelZero,
            Lod => TextureOp::LodClamped,
            _ => GATHERS[usize::from(sampler.selection.component(0))],
        };
        if op.needs_derivatives() {
            self.require(ShaderKind::Pixel, instruction)?;
        }
        let is_float = access.compare.is_some() || opcode == Lod;
        let mut lanes = self
            .out
            .texture(op, if is_float { Type::Float } else { ty }, &access);
        if opcode == Lod {
            let zero = self.out.float(0.0);
            let [unclamped, ..] = self
                .out
                .texture(TextureOp::LodUnclamped, Type::Float, &access);
            lanes = [lanes[0], unclamped, zero, zero];
        } else if matches!(opcode, SampleC | SampleCLz) {
            lanes = [lanes[0]; 4];
        }
        self.write_loaded(instruction, texture, lanes)
    }

    fn literal_offset(&mut self, instruction: &Instruction, shape: Shape) -> [Value; 3] {
        let offset = instruction
            .texel_offset
            .filter(|_| !is_cube(shape) && shape != Shape::Buffer);
        std::array::from_fn(|axis| match offset {
            Some(offset) if axis < shape.dimensions() => self.out.int(offset[axis] as u32),
            _ => Value::NONE,
        })
    }

    /// `ld` and `ldms`.
    pub(super) fn fetch(&mut self, instruction: &Instruction, opcode: Opcode) -> Result {
        let sources = instruction.sources();
        let (id, array_index) = self.resource(&sources[1])?;
        let resource = &self.interface.program.resources[id];
        let shape = resource.shape;
        let ty = texel_type(resource);
        // A texture buffer holds uniforms.
        if resource.class == RegisterClass::View
            && shape == Shape::Constants
            && instruction.opcode == Opcode::Ld
        {
            let args = [self.scalar(&sources[0], Type::Int)?, array_index];
            let lanes = self.emit_indexed(
                &sources[1],
                Op::Uniform {
                    resource: id,
                    row: 0,
                },
                Type::Int,
                4,
                &args,
            );
            return self.write_loaded(instruction, &sources[1], lanes);
        }

        let has_samples = opcode == Opcode::LdMs;
        let fits = |class, shape| {
            class == RegisterClass::View
                && is_typed(shape)
                && !is_cube(shape)
                && shape.is_multisampled() == has_samples
        };
        let access = TextureOperands {
            resource: self.handle(&sources[1], fits)?.0,
            coordinates: self.source(&sources[0], low_mask(shape.coordinates()), Type::Int)?,
            offset: self.literal_offset(instruction, shape),
            level: match shape {
                _ if has_samples => self.scalar(&sources[2], Type::Int)?,
                Shape::Buffer => Value::NONE,
                _ => self.source(&sources[0], 0b1000, Type::Int)?[3],
            },
            ..TextureOperands::default()
        };
        let lanes = self.out.texture(
            if has_samples {
                TextureOp::FetchSample
            } else {
                TextureOp::Fetch
            },
            ty,
            &access,
        );
        self.write_loaded(instruction, &sources[1], lanes)
    }

    /// Writes what was just read from `resource`, through that operand's swizzle, and its status if
    /// there is one.
    pub(super) fn write_loaded(
        &mut self,
        instruction: &Instruction,
        resource: &Operand,
        lanes: Lanes,
    ) -> Result {
        if instruction.opcode.without_status().is_some()
            && instruction.operands[1].file != File::Null
        {
            let status = self.out.emit(Op::Residency, Type::Int, 1, &lanes[..1])[0];
            self.store(&instruction.operands[1], [status; 4])?;
        }
        self.write(
            instruction,
            0,
            std::array::from_fn(|position| {
                lanes[usize::from(resource.selection.component(position))]
            }),
        )
    }

    /// `resinfo`, `bufinfo`, `sampleinfo` and `samplepos`.
    pub(super) fn query(&mut self, instruction: &Instruction) -> Result {
        let sources = instruction.sources();
        let subject = &sources[usize::from(instruction.opcode == Opcode::ResInfo)];
        let lanes = match instruction.opcode {
            Opcode::ResInfo => self.size(instruction)?,
            Opcode::BufInfo => {
                let fits = |class, shape| {
                    class != RegisterClass::Shared
                        && matches!(shape, Shape::Buffer | Shape::Raw | Shape::Structured)
                };
                let buffer = self.handle(subject, fits)?.0;
                [self.out.emit(Op::BufferSize, Type::Int, 1, &[buffer])[0]; 4]
            }
            _ => self.sample_query(instruction, subject)?,
        };
        self.write_loaded(instruction, subject, lanes)
    }

    /// `sampleinfo` and `samplepos`, of a multisampled texture or of the render target.
    fn sample_query(&mut self, instruction: &Instruction, subject: &Operand) -> Result<Lanes> {
        let mut texture = Value::NONE;
        if subject.file == File::Rasterizer {
            self.require(ShaderKind::Pixel, instruction)?;
        } else {
            let fits =
                |class, shape: Shape| class == RegisterClass::View && shape.is_multisampled();
            (texture, _) = self.handle(subject, fits)?;
        }
        let zero = self.out.float(0.0);
        if instruction.opcode == Opcode::SamplePos {
            let args = [texture, self.scalar(&instruction.sources()[1], Type::Int)?];
            let [x, y, ..] = self.out.emit(Op::SamplePosition, Type::Float, 2, &args);
            return Ok([x, y, zero, zero]);
        }
        let ty = if instruction.has(codes::SAMPLEINFO_UINT) {
            Type::Int
        } else {
            Type::Float
        };
        let [count, ..] = self.out.emit(Op::SampleCount, ty, 1, &[texture]);
        Ok([count, zero, zero, zero])
    }

    fn size(&mut self, instruction: &Instruction) -> Result<Lanes> {
        let sources = instruction.sources();
        let (texture, id) = self.handle(&sources[1], |_, shape| {
            is_typed(shape) && shape != Shape::Buffer
        })?;
        let resource = &self.interface.program.resources[id];
        let extents = if is_cube(resource.shape) {
            2
        } else {
            resource.shape.dimensions()
        };
        let has_levels = resource.class == RegisterClass::View && !resource.shape.is_multisampled();
        let level = if has_levels {
            self.scalar(&sources[0], Type::Int)?
        } else {
            Value::NONE
        };
        let ty = if instruction.has(codes::RESINFO_UINT) {
            Type::Int
        } else {
            Type::Float
        };
        let mut lanes = self.out.emit(Op::Size, ty, 4, &[texture, level]);
        if instruction.controls & 3 == codes::RESINFO_RECIPROCAL {
            for lane in &mut lanes[..extents] {
                *lane = self.out.alu(Alu::Rcp, &[*lane]);
            }
        }
        Ok(lanes)
    }
}
