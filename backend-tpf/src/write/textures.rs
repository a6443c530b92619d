//! Samples, gathers, fetches and queries of resources.

use hlslc_common::Diag;
use hlslc_common::reflection::{Shape, TexelType};
use hlslc_vsir::{InstId, Op, ResourceId, TextureOp, TextureOperands, Type, Value};

use super::bindings::return_types;
use super::code::Emitter;
use super::operands::{Placement, swizzle};
use crate::token::{File, Instruction, Opcode, Operand, ResourceType, Selection, codes};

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
        let offset = self
            .function
            .constant(access.coordinates[0])
            .map(|row| row.wrapping_mul(16));
        self.usage.features |=
            self.features_of_words(resource, offset, placement.into_iter().flatten());

        let literal_offset = self.literal_offset(&access);
        let is_programmable =
            op.gathered().is_some() && literal_offset.is_none() && self.program.profile.major >= 5;
        // A gather that the profile lacks is reported as such.
        let lacks_gather = op.gathered().is_some()
            && (!self.program.profile.at_least(4, 1)
                || access.compare.is_some()
                || status.is_some());
        if literal_offset.is_none() && !is_programmable && !lacks_gather {
            self.error(
                Diag::OffsetNotLiteral,
                "a texel offset must be a literal from -8 to 7",
            );
        }
        let opcode = match op {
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
            _ => match (is_programmable, access.compare.is_some()) {
                (false, false) => Opcode::Gather4,
                (false, true) => Opcode::Gather4C,
                (true, false) => Opcode::Gather4Po,
                (true, true) => Opcode::Gather4PoC,
            },
        };
        texture.selection = match op {
            TextureOp::SampleCompare | TextureOp::SampleCompareLevelZero => {
                Selection::Swizzle([0; 4])
            }
            TextureOp::LodClamped => Selection::Select(0),
            TextureOp::LodUnclamped => Selection::Select(1),
            _ => permutation(placement),
        };

        let [x, y, z, _] = access.coordinates;
        let address = match op {
            TextureOp::Fetch => self.vector([x, y, z, access.level]),
            _ => self.vector(access.coordinates),
        };
        let mut instruction = Instruction::new(opcode)
            .operand(destination)
            .operand(address);
        instruction.texel_offset = literal_offset.filter(|&offset| offset != [0; 3]);
        if is_programmable {
            instruction.operands.push(self.source(&access.offset));
        }
        instruction.operands.push(texture);
        if !matches!(op, TextureOp::Fetch | TextureOp::FetchSample) {
            let mut sampler = self.handle(access.sampler).0;
            sampler.selection = op.gathered().map_or(Selection::None, |component| {
                Selection::Select(component as u8)
            });
            instruction.operands.push(sampler);
        }
        let level = if op == TextureOp::Fetch {
            Value::NONE
        } else {
            access.level
        };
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

    /// The offset, if an instruction can hold it.
    fn literal_offset(&self, access: &TextureOperands) -> Option<[i8; 3]> {
        let mut offset = [0; 3];
        for (texels, &value) in offset
            .iter_mut()
            .zip(&access.offset)
            .filter(|(_, value)| value.is_some())
        {
            *texels = self
                .function
                .constant(value)
                .map(|bits| bits as i32)
                .filter(|bits| (-8..8).contains(bits))? as i8;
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
        let wanted = status.is_some() || clamp.is_some();
        let Some(opcode) = wanted.then(|| instruction.opcode.with_status()).flatten() else {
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
        let (inst, args) = (&self.function[id], self.function.args(id));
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
