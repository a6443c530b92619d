//! Checks an instruction against its row of the [`table`].

use hlslc_common::reflection::Shape;
use hlslc_common::signature::Precision;
use hlslc_common::{Profile, ShaderKind};
use hlslc_dxbc::Features;
use smallvec::SmallVec;

use super::bindings::Binding;
use super::table::{self, Modifiers, Number, Slot};
use super::{Checked, Rule, Scope, require};
use crate::limits::BIASES;
use crate::token::{Category, File, Instruction, Opcode, Operand, Selection, codes};

/// Checks that the model and the stage have an instruction or declaration.
pub(super) fn check_profile(profile: Profile, instruction: &Instruction) -> Checked {
    let (major, minor) = instruction.opcode.model();
    require(profile.at_least(major, minor), Rule::Model(major, minor))?;
    require(
        table::stages(instruction.opcode).is_none_or(|stages| stages.contains(&profile.kind)),
        Rule::Stage,
    )
}

/// What each operand of `instruction` is for.
pub(super) fn slots(instruction: &Instruction) -> SmallVec<[Slot; 8]> {
    if instruction.is_message() {
        let slot = |operand: &Operand| match operand.selection {
            Selection::Swizzle(_) | Selection::Mask(_) => {
                Slot::Vector(2, Modifiers::NegateAndAbsolute)
            }
            _ => Slot::Scalar(Modifiers::NegateAndAbsolute),
        };
        return instruction.operands.iter().map(slot).collect();
    }
    let mut slots = SmallVec::from_slice(table::form(instruction.opcode).slots);
    if instruction.opcode.without_status().is_some() {
        slots.insert(1, Slot::OneResult);
        slots.resize(instruction.operands.len(), Slot::Scalar(Modifiers::None));
    }
    slots
}

impl Slot {
    pub fn is_result(self) -> bool {
        matches!(
            self,
            Self::Result | Self::OneResult | Self::DoubleResult | Self::PerDouble
        )
    }

    fn modifiers(self) -> Modifiers {
        match self {
            Self::Lanes(it)
            | Self::Vector(_, it)
            | Self::Scalar(it)
            | Self::Double(it)
            | Self::ForDouble(it) => it,
            _ => Modifiers::None,
        }
    }

    /// Whether the operand may be in `file`.
    fn takes(self, file: File) -> bool {
        use File::*;
        match self {
            _ if self.is_result() => {
                matches!(file, Temp | IndexableTemp | Output | Null) || file.is_special_output()
            }
            Self::Attribute => file == Input,
            Self::Literal => file == Immediate32,
            Self::Texture(_) => file == Resource,
            Self::View(_) => matches!(file, Resource | Unordered),
            Self::Samples => matches!(file, Resource | Rasterizer),
            Self::Memory(table::Shapes::Texels) => file == Unordered,
            Self::Memory(_) => matches!(file, Resource | Unordered | Shared),
            Self::Stored(_) | Self::Atomic(_) => matches!(file, Unordered | Shared),
            Self::Sampler | Self::ComparisonSampler => file == Sampler,
            Self::Stream => file == Stream,
            Self::Label => file == Label,
            Self::Interface => file == Interface,
            Self::Double(_) | Self::Vector(..) if file == Immediate64 => true,
            Self::Double(_) if file == Immediate32 => false,
            _ => {
                matches!(
                    file,
                    Temp | IndexableTemp | Immediate32 | ConstantBuffer | ImmediateBuffer | This
                ) || file.is_input()
            }
        }
    }

    /// Whether the operand may name its components as it does.
    fn selects(self, operand: &Operand, profile: Profile) -> bool {
        use Selection::*;
        let is_scalar = matches!(operand.selection, Scalar | Select(_));
        match (self, operand.selection) {
            (_, selection) if operand.file == File::Null => selection == None,
            (Self::Result | Self::OneResult | Self::PerDouble, Scalar) => {
                operand.file.is_special_output()
            }
            (Self::Result, Mask(mask)) => mask != 0,
            (Self::OneResult, Mask(mask)) => mask.count_ones() == 1,
            (Self::PerDouble, Mask(mask)) => matches!(mask.count_ones(), 1 | 2),
            (Self::DoubleResult, Mask(mask)) => matches!(mask, 0b0011 | 0b1100 | 0b1111),
            _ if self.is_result() => false,
            (Self::Stored(table::Shapes::Texels), selection) => selection == Mask(0xf),
            (Self::Stored(_), selection) => matches!(selection, Mask(0b1 | 0b11 | 0b111 | 0b1111)),
            (Self::Atomic(_) | Self::Stream | Self::Label | Self::Interface, selection) => {
                selection == None
            }
            // A gather names the component that it reads.
            (Self::Sampler | Self::ComparisonSampler, selection) => {
                matches!(selection, None | Select(_))
            }
            (Self::Scalar(_) | Self::Literal, _) => is_scalar,
            (Self::Count, _) if profile.major < 5 => is_scalar,
            (Self::Double(_), Swizzle(swizzle)) => swizzle
                .as_chunks()
                .0
                .iter()
                .all(|pair| matches!(pair, [0, 1] | [2, 3])),
            (Self::Double(_), _) => operand.file == File::Immediate64,
            // A literal of four components is encoded with an empty mask.
            (_, Mask(_)) => operand.file.is_immediate(),
            (_, selection) => selection != None,
        }
    }
}

/// The mask of the first `count` components.
fn low_mask(count: usize) -> u8 {
    (1 << count) - 1
}

impl Scope<'_> {
    pub fn check_instruction(self, instruction: &Instruction) -> Checked {
        check_profile(self.profile, instruction)?;
        self.globals
            .require_features(instruction.opcode.features())?;
        require(
            !instruction.has(codes::SATURATE) || can_have_saturate_bit(instruction),
            Rule::Saturation,
        )?;
        for (position, (slot, operand)) in slots(instruction)
            .into_iter()
            .zip(&instruction.operands)
            .enumerate()
        {
            self.check_operand(instruction, position, slot, operand)?;
        }
        self.check_access(instruction)?;
        self.check_special_cases(instruction)
    }

    fn check_operand(
        self,
        instruction: &Instruction,
        position: usize,
        slot: Slot,
        operand: &Operand,
    ) -> Checked {
        require(slot.takes(operand.file), Rule::File(position))?;
        require(
            slot.selects(operand, self.profile),
            Rule::Selection(position),
        )?;
        let modifiers_fit = match slot.modifiers() {
            Modifiers::None => !operand.negate && !operand.absolute,
            Modifiers::Negate => !operand.absolute,
            Modifiers::NegateAndAbsolute => true,
        };
        require(modifiers_fit, Rule::Modifier(position))?;
        if operand.precision != Precision::Full {
            let fits = can_be_narrow(instruction.opcode, slot, operand.precision);
            require(fits, Rule::Precision(position))?;
            self.globals.require_features(Features::MINIMUM_PRECISION)?;
        }
        self.check_register(operand, self.components(instruction, slot, operand))?;

        let Some(binding) = self.globals.binding(operand) else {
            return Ok(());
        };
        let fits = match slot {
            Slot::Texture(shapes)
            | Slot::View(shapes)
            | Slot::Memory(shapes)
            | Slot::Stored(shapes)
            | Slot::Atomic(shapes) => shapes.contains(binding.shape),
            Slot::Samples => binding.shape.is_multisampled(),
            Slot::Sampler => !binding.compares || instruction.opcode == Opcode::Lod,
            Slot::ComparisonSampler => binding.compares,
            _ => true,
        };
        require(fits, Rule::Resource(position))
    }

    /// The texture, UAV or shared memory that an instruction reaches, unless a class instance
    /// chooses it.
    fn subject(self, instruction: &Instruction) -> Option<(&Operand, Binding)> {
        let is_subject = |operand: &&Operand| {
            matches!(
                operand.file,
                File::Resource | File::Unordered | File::Shared
            )
        };
        let operand = instruction.operands.iter().find(is_subject)?;
        Some((operand, self.globals.binding(operand)?))
    }

    /// The components of its register that an operand reads or writes.
    pub fn components(self, instruction: &Instruction, slot: Slot, operand: &Operand) -> u8 {
        let destinations = instruction
            .operands
            .iter()
            .take(instruction.opcode.info().destinations.into());
        let written = destinations
            .filter(|it| it.file != File::Null)
            .fold(0, |all, it| all | it.selection.mask());
        let shape = || {
            self.subject(instruction)
                .map_or(Shape::None, |(_, binding)| binding.shape)
        };
        let positions = match slot {
            _ if slot.is_result() => return operand.selection.mask(),
            Slot::Lanes(_) | Slot::Count | Slot::Attribute => written,
            Slot::Vector(count, _) => low_mask(count.into()),
            Slot::Double(_) if slots(instruction)[0] == Slot::PerDouble => {
                low_mask(2 * written.count_ones().min(2) as usize)
            }
            Slot::Double(_) => written,
            Slot::ForDouble(_) => low_mask(written.count_ones() as usize / 2),
            Slot::Gradient => low_mask(shape().dimensions()),
            Slot::Address => match (instruction.opcode, shape()) {
                (_, Shape::Structured) => low_mask(2),
                (Opcode::Lod, shape) => low_mask(shape.dimensions()),
                (Opcode::Ld | Opcode::LdS, shape)
                    if !matches!(shape, Shape::Buffer | Shape::None) =>
                {
                    low_mask(shape.coordinates()) | 0b1000
                }
                (_, shape) => low_mask(shape.coordinates()),
            },
            _ => 1,
        };
        let read = (0..4).filter(|position| positions >> position & 1 != 0);
        read.fold(0, |mask, position| {
            mask | 1 << operand.selection.component(position)
        })
    }

    /// Checks what an instruction says of its resource.
    fn check_access(self, instruction: &Instruction) -> Checked {
        use Opcode::*;
        let Some((operand, binding)) = self.subject(instruction) else {
            return Ok(());
        };
        let opcode = instruction
            .opcode
            .without_status()
            .unwrap_or(instruction.opcode);
        if instruction
            .texel_offset
            .is_some_and(|offset| offset != [0; 3])
        {
            let takes_offset = matches!(
                opcode,
                Sample
                    | SampleB
                    | SampleC
                    | SampleCLz
                    | SampleD
                    | SampleL
                    | Gather4
                    | Gather4C
                    | Ld
                    | LdMs
            );
            require(
                takes_offset && !matches!(binding.shape, Shape::Cube | Shape::CubeArray),
                Rule::TexelOffset,
            )?;
        }
        let stated = instruction.resource_type;
        let agrees = stated.dimension.is_none_or(|dimension| {
            dimension == codes::dimension(binding.shape)
                && u32::from(stated.stride) == binding.stride
        });
        require(agrees, Rule::Mismatch(operand.file.name()))?;
        if matches!(opcode, SampleC | SampleCLz) {
            // The texture follows the destinations and the address.
            let position = usize::from(instruction.opcode.info().destinations) + 1;
            require(operand.selection.mask() == 1, Rule::Selection(position))?;
        }
        Ok(())
    }

    fn check_special_cases(self, instruction: &Instruction) -> Checked {
        use Opcode::*;
        let operands = &instruction.operands;
        let profile = self.profile;
        // The specification always asks for a topology, but FXC declares none for a shader without
        // a stream.
        let emits = matches!(
            instruction.opcode.info().category,
            Category::Emit | Category::Cut
        );
        require(
            !emits || self.globals.has_topology(),
            Rule::Missing(DclOutputTopology.info().name),
        )?;
        match instruction.opcode {
            SampleB | SampleBClS => {
                let bias = &instruction.sources()[3];
                let literal = f32::from_bits(bias.values[0]);
                let is_in_range = literal.is_nan() || BIASES.contains(&literal);
                require(!bias.file.is_immediate() || is_in_range, Rule::Bias)
            }
            Gather4 => require(
                profile.major >= 5 || operands[3].selection.mask() == 1,
                Rule::Model(5, 0),
            ),
            StoreStructured if profile.major < 5 && operands[0].file == File::Shared => require(
                operands[1].file == File::GroupIndex && operands[2].file.is_immediate(),
                Rule::SharedStore,
            ),
            Sync => {
                let is_for_group = instruction.controls != codes::SYNC_UAV_GLOBAL;
                require(
                    profile.kind == ShaderKind::Compute || (!is_for_group && profile.major >= 5),
                    Rule::Stage,
                )?;
                let both_scopes = instruction.has(codes::SYNC_UAV_GLOBAL)
                    && instruction.has(codes::SYNC_UAV_GROUP);
                require(
                    instruction.has(!codes::SYNC_THREADS) && !both_scopes,
                    Rule::Controls,
                )
            }
            Emit | Cut | EmitThenCut => require(
                self.globals.streams == 0,
                Rule::Mismatch(File::Stream.name()),
            ),
            SampleInfo | SamplePos if operands[1].file == File::Rasterizer => {
                require(profile.kind == ShaderKind::Pixel, Rule::Stage)
            }
            _ => Ok(()),
        }
    }
}

/// Barriers and custom data use the same bit for something else.
fn can_have_saturate_bit(instruction: &Instruction) -> bool {
    matches!(instruction.opcode, Opcode::Sync | Opcode::CustomData)
        || table::form(instruction.opcode).saturates
}

/// Whether the operand in `slot` may have the minimum precision `precision`.
fn can_be_narrow(opcode: Opcode, slot: Slot, precision: Precision) -> bool {
    if matches!(slot, Slot::Double(_) | Slot::DoubleResult)
        || opcode.info().category == Category::Atomic
    {
        return false;
    }
    let held = match precision {
        Precision::Min16Float | Precision::Min10Float => Number::Float,
        _ => Number::Integer,
    };
    match table::numbers(opcode) {
        Some([_, gives]) if slot.is_result() => gives == held,
        Some([takes, _]) => takes == held,
        None => true,
    }
}
