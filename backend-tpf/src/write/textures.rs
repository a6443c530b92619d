//! Samples, gathers, fetches and queries of resources.

use hlslc_common::Diag;
use hlslc_common::reflection::{Shape, TexelType};
use hlslc_vsir::{InstId, Op, ResourceId, TextureOp, TextureOperands, Type, Value};

use super::bindings::return_types;
use super::code::Emitter;
use super::operands::{Placement, swizzle};
use crate::limits::ROW_BYTES;
use crate::token::{File, Instruction, Opcode, Operand, ResourceType, Selection, codes};

/// Where an instruction has its offset in texels.
#[derive(Clone, Copy)]
enum TexelOffset {
    Literal([i8; 3]),
    /// Only a gather of model 5 has this form.
    Operand,
}

/// A resource's swizzle, with the lanes that are not wanted in the positions that are not written.
pub(super) fn permutation(placement: Placement) -> Selection {
    let mut unused = (0..4).filter(|&lane| !placement.contains(&Some(lane)));
    Selection::Swizzle(placement.map(|lane| lane.or_else(|| unused.next()).unwrap_or(0)))
}

impl Emitter<'_> {
    pub fn texture(&mut self, id: InstId, op: TextureOp, status: Option<InstId>) -> Instruction {
        let access = TextureOperands::from_args(self.function.args(id));
        let (destination, placement) = self.destination(id);
        let (mut texture, resource) = self.handle(access.resource);
        self.check_texture(op, &access, resource);
        // In a texture buffer, the first coordinate is a row of constants.
        let row = self.function.constant(access.coordinates[0]);
        let byte_offset = row.map(|row| row.wrapping_mul(ROW_BYTES));
        let words = placement.into_iter().flatten();
        self.usage.features |= self.features_of_words(resource, byte_offset, words);

        let offset = self.texel_offset(op, &access, status);
        let opcode = self.texture_opcode(op, &access, offset);
        texture.selection = match op {
            TextureOp::SampleCompare | TextureOp::SampleCompareLevelZero => {
                Selection::Swizzle([0; 4])
            }
            TextureOp::LodClamped => Selection::Select(0),
            TextureOp::LodUnclamped => Selection::Select(1),
            _ => permutation(placement),
        };

        // A fetch has its level in the last component of its address.
        let mut address = access.coordinates;
        let mut level = access.level;
        if op == TextureOp::Fetch {
            address[3] = std::mem::replace(&mut level, Value::NONE);
        }
        let mut instruction = Instruction::new(opcode)
            .operand(destination)
            .operand(self.vector(address));
        match offset {
            TexelOffset::Literal([0, 0, 0]) => {}
            TexelOffset::Literal(texels) => instruction.texel_offset = Some(texels),
            TexelOffset::Operand => instruction.operands.push(self.source(&access.offset)),
        }
        instruction.operands.push(texture);
        if !matches!(op, TextureOp::Fetch | TextureOp::FetchSample) {
            let (mut sampler, _) = self.handle(access.sampler);
            if let Some(component) = op.gathered() {
                sampler.selection = Selection::Select(component as u8);
            }
            instruction.operands.push(sampler);
        }
        for values in [&[level][..], &[access.compare], &access.ddx, &access.ddy] {
            if values[0].is_some() {
                instruction.operands.push(self.source(values));
            }
        }
        if opcode != Opcode::Lod {
            instruction.resource_type = self.resource_type(resource);
        }
        self.add_status(instruction, status, access.clamp)
    }

    fn texture_opcode(
        &mut self,
        op: TextureOp,
        access: &TextureOperands,
        offset: TexelOffset,
    ) -> Opcode {
        match op {
            TextureOp::Sample => Opcode::Sample,
            TextureOp::SampleBias => Opcode::SampleB,
            TextureOp::SampleLevel => Opcode::SampleL,
            TextureOp::SampleGrad => Opcode::SampleD,
            TextureOp::SampleCompare => Opcode::SampleC,
            TextureOp::SampleCompareLevelZero => Opcode::SampleCLz,
            TextureOp::Fetch => Opcode::Ld,
            TextureOp::FetchSample => Opcode::LdMs,
            TextureOp::LodClamped | TextureOp::LodUnclamped => Opcode::Lod,
            TextureOp::SampleProjected => {
                self.not_legal("a projected sample");
                Opcode::SampleL
            }
            TextureOp::SampleCompareLevel
            | TextureOp::SampleCompareBias
            | TextureOp::SampleCompareGrad
            | TextureOp::GatherRaw => {
                self.not_legal("a sample of shader model 6");
                Opcode::SampleL
            }
            TextureOp::GatherRed
            | TextureOp::GatherGreen
            | TextureOp::GatherBlue
            | TextureOp::GatherAlpha => match offset {
                TexelOffset::Literal(_) if access.compare.is_some() => Opcode::Gather4C,
                TexelOffset::Literal(_) => Opcode::Gather4,
                TexelOffset::Operand if access.compare.is_some() => Opcode::Gather4PoC,
                TexelOffset::Operand => Opcode::Gather4Po,
            },
        }
    }

    /// Reports an offset that the instruction cannot have.
    fn texel_offset(
        &mut self,
        op: TextureOp,
        access: &TextureOperands,
        status: Option<InstId>,
    ) -> TexelOffset {
        if let Some(texels) = self.literal_offset(access) {
            return TexelOffset::Literal(texels);
        }
        let profile = self.program.profile;
        let is_gather = op.gathered().is_some();
        if is_gather && profile.major >= 5 {
            return TexelOffset::Operand;
        }
        // A gather that the profile lacks is reported as such, when it is written.
        let needs_later_model =
            !profile.at_least(4, 1) || access.compare.is_some() || status.is_some();
        if !(is_gather && needs_later_model) {
            self.error(
                Diag::OffsetNotLiteral,
                "a texel offset must be a literal from -8 to 7",
            );
        }
        TexelOffset::Literal([0; 3])
    }

    /// The offset, if an opcode token can hold it.
    fn literal_offset(&self, access: &TextureOperands) -> Option<[i8; 3]> {
        let mut offset = [0; 3];
        for (texels, value) in offset.iter_mut().zip(access.offset) {
            if value.is_some() {
                let literal = self.function.constant(value)?.cast_signed();
                *texels = (-8..8).contains(&literal).then_some(literal as i8)?;
            }
        }
        Some(offset)
    }

    fn check_texture(
        &mut self,
        op: TextureOp,
        access: &TextureOperands,
        resource: Option<ResourceId>,
    ) {
        let profile = self.program.profile;
        if op.needs_derivatives() {
            self.require_pixel_shader(
                Diag::CannotExpress,
                "choosing a texture's level from derivatives",
            );
        }
        if op.gathered().is_some_and(|component| component != 0) && profile.major < 5 {
            self.error(
                Diag::OperationNotInProfile,
                "gathering a component other than red needs shader model 5",
            );
        }
        let Some(resource) = resource.map(|id| &self.program.resources[id]) else {
            return;
        };
        let filters =
            !matches!(op, TextureOp::Fetch | TextureOp::FetchSample) && op.gathered().is_none();
        let asks_level = matches!(op, TextureOp::LodClamped | TextureOp::LodUnclamped);
        if filters
            && !asks_level
            && matches!(
                resource.texel,
                TexelType::Sint | TexelType::Uint | TexelType::Double
            )
        {
            self.error(
                Diag::SampledIntegerTexture,
                format!(
                    "'{}' cannot be sampled: its texels are not floats",
                    resource.name
                ),
            );
        }
        if !profile.at_least(4, 1) {
            if op == TextureOp::FetchSample
                && resource.samples != 0
                && self.function.constant(access.level).is_none()
            {
                self.error(
                    Diag::OffsetNotLiteral,
                    format!("in {profile} a sample index must be a literal"),
                );
            }
            if access.compare.is_some()
                && matches!(
                    resource.shape,
                    Shape::Texture1DArray | Shape::Texture2DArray
                )
            {
                self.error(
                    Diag::CannotExpress,
                    format!("{profile} cannot compare the texels of a texture array"),
                );
            }
        }
    }

    /// Changes to the form for tiled resources, if the status is wanted or the level is clamped.
    pub fn add_status(
        &mut self,
        mut instruction: Instruction,
        status: Option<InstId>,
        clamp: Value,
    ) -> Instruction {
        if status.is_none() && clamp.is_none() {
            return instruction;
        }
        let Some(opcode) = instruction.opcode.with_status() else {
            return instruction;
        };
        instruction.opcode = opcode;
        instruction.operands.insert(
            1,
            status.map_or_else(Operand::null, |status| self.destination(status).0),
        );
        let info = opcode.info();
        if instruction.operands.len() < usize::from(info.destinations + info.sources) {
            instruction.operands.push(self.scalar(clamp));
        }
        instruction
    }

    /// What an instruction says of its resource. Only shader model 5.0 says anything.
    pub fn resource_type(&self, id: Option<ResourceId>) -> ResourceType {
        let profile = self.program.profile;
        match id.map(|id| &self.program.resources[id]) {
            Some(resource) if (profile.major, profile.minor) == (5, 0) => ResourceType {
                dimension: Some(codes::dimension(resource.shape)),
                stride: if resource.shape == Shape::Structured {
                    resource.stride as u16
                } else {
                    0
                },
                returns: Some(return_types(resource)),
            },
            _ => ResourceType::default(),
        }
    }

    pub fn query(&mut self, id: InstId) -> Instruction {
        let inst = &self.function[id];
        let args = self.function.args(id);
        let (destination, placement) = self.destination(id);
        let (mut subject, resource) = if args[0].is_some() {
            self.handle(args[0])
        } else {
            self.require_pixel_shader(Diag::CannotExpress, "asking about the render target");
            (Operand::new(File::Rasterizer, &[], Selection::None), None)
        };
        let if_integer = |bit| if inst.ty == Type::Float { 0 } else { bit };
        subject.selection = permutation(placement);
        let mut instruction = match inst.op {
            Op::Size => {
                let resinfo =
                    Instruction::new(Opcode::ResInfo).controls(if_integer(codes::RESINFO_UINT));
                resinfo
                    .operand(destination)
                    .operand(self.scalar(args[1]))
                    .operand(subject)
            }
            Op::BufferSize => Instruction::new(Opcode::BufInfo)
                .operand(destination)
                .operand(subject),
            Op::SampleCount => {
                subject.selection = Selection::Select(0);
                let sampleinfo = Instruction::new(Opcode::SampleInfo)
                    .controls(if_integer(codes::SAMPLEINFO_UINT));
                return sampleinfo.operand(destination).operand(subject);
            }
            _ => {
                subject.selection = swizzle(placement);
                let samplepos = Instruction::new(Opcode::SamplePos)
                    .operand(destination)
                    .operand(subject);
                return samplepos.operand(self.scalar(args[1]));
            }
        };
        instruction.resource_type = self.resource_type(resource);
        instruction
    }
}
