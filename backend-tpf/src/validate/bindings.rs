//! Checks the declarations of constant buffers, samplers, textures, UAVs and shared memory.

use hlslc_common::ShaderKind;
use hlslc_common::reflection::Shape;
use hlslc_dxbc::Features;

use super::declarations::Globals;
use super::rule::within;
use super::table::Shapes;
use super::{Checked, Rule, require};
use crate::limits::{LARGEST_STRIDE, MOST_ROWS};
use crate::token::{File, Instruction, Opcode, codes};

/// UAVs in later slots are an optional feature.
const USUAL_UAV_SLOTS: u32 = 8;
/// The modes of a sampler are the default, comparison and monochrome.
const LAST_SAMPLER_MODE: u32 = 2;

/// A constant buffer, sampler, texture, UAV or piece of shared memory.
#[derive(Clone, Copy, Default)]
pub(super) struct Binding {
    pub shape: Shape,
    /// Of a structured one.
    pub stride: u32,
    /// Of a constant buffer.
    pub rows: u32,
    pub is_indexed: bool,
    /// Of a sampler.
    pub compares: bool,
    /// The registers of a range in shader model 5.1.
    pub first: u32,
    pub last: u32,
}

/// A piece of shared memory.
pub(super) struct Shared {
    pub stride: u32,
    pub bytes: u64,
}

/// The number of registers that a file has before shader model 5.1.
fn slot_count(file: File) -> u32 {
    match file {
        // Buffer 14 is the immediate one.
        File::ConstantBuffer => 14,
        File::Sampler => 16,
        File::Resource => 128,
        File::Unordered => 64,
        _ => u32::MAX,
    }
}

impl Globals {
    pub fn declare_binding(&mut self, declaration: &Instruction) -> Checked {
        use Opcode::*;
        let operand = &declaration.operands[0];
        let words = &declaration.words;
        let profile = self.profile;
        let dimension =
            codes::DIMENSIONS.get((declaration.controls & codes::DIMENSION_MASK) as usize);
        let typed = dimension.map_or(Shape::None, |row| row.0);
        let (file, shape) = match declaration.opcode {
            DclConstantBuffer => (File::ConstantBuffer, Shape::Constants),
            DclSampler => (File::Sampler, Shape::None),
            DclResource => (File::Resource, typed),
            DclResourceRaw => (File::Resource, Shape::Raw),
            DclResourceStructured => (File::Resource, Shape::Structured),
            DclUavTyped => (File::Unordered, typed),
            DclUavRaw => (File::Unordered, Shape::Raw),
            DclUavStructured => (File::Unordered, Shape::Structured),
            DclTgsmRaw => (File::Shared, Shape::Raw),
            _ => (File::Shared, Shape::Structured),
        };
        require(operand.file == file, Rule::File(0))?;
        let is_range = profile.at_least(5, 1) && file != File::Shared;
        let dimensions = if is_range {
            3
        } else {
            1 + u8::from(file == File::ConstantBuffer)
        };
        require(
            operand.dimensions == dimensions && operand.relative.is_empty(),
            Rule::Index(file.name()),
        )?;

        let [number, first, last, _] = operand.values;
        let first_word = words.first().copied().unwrap_or(0);
        let binding = Binding {
            shape,
            stride: if shape == Shape::Structured {
                first_word
            } else {
                0
            },
            rows: if is_range { first_word } else { first },
            is_indexed: declaration.has(codes::DYNAMICALLY_INDEXED),
            compares: declaration.controls == codes::SAMPLER_COMPARISON,
            first,
            last,
        };
        require(
            self.bindings.insert((file, number), binding).is_none(),
            Rule::Redeclared,
        )?;
        if is_range {
            within("the start of a range", first, 0..=last)?;
        } else {
            within("the number of a register", number, 0..=slot_count(file) - 1)?;
        }
        if shape == Shape::Structured {
            require(binding.stride.is_multiple_of(4), Rule::Controls)?;
            let largest = if file == File::Shared {
                u32::MAX
            } else {
                LARGEST_STRIDE
            };
            within("the bytes of an element", binding.stride, 4..=largest)?;
        }
        match file {
            File::ConstantBuffer => {
                within("the rows of a constant buffer", binding.rows, 0..=MOST_ROWS)
            }
            File::Resource => self.check_view(declaration, shape),
            File::Unordered => self.check_unordered(declaration, shape),
            File::Shared => {
                let count = if shape == Shape::Structured {
                    words[1]
                } else {
                    1
                };
                self.shared.push(Shared {
                    stride: binding.stride,
                    bytes: u64::from(first_word) * u64::from(count),
                });
                require(
                    profile.major >= 5 || shape == Shape::Structured,
                    Rule::Model(5, 0),
                )
            }
            _ => require(declaration.controls <= LAST_SAMPLER_MODE, Rule::Controls),
        }
    }

    fn check_view(&self, declaration: &Instruction, shape: Shape) -> Checked {
        let profile = self.profile;
        if declaration.opcode != Opcode::DclResource {
            let is_option = profile.major < 5 && profile.kind != ShaderKind::Compute;
            return if is_option {
                self.require_features(Features::RAW_BUFFERS_IN_MODEL_4)
            } else {
                Ok(())
            };
        }
        require(
            shape == Shape::Buffer || Shapes::Textures.contains(shape),
            Rule::Controls,
        )?;
        if profile.at_least(4, 1) {
            return Ok(());
        }
        let has_count = declaration.controls >> codes::SAMPLE_COUNT_SHIFT != 0;
        let is_readable =
            !shape.is_multisampled() || (has_count && profile.kind == ShaderKind::Pixel);
        require(is_readable && shape != Shape::CubeArray, Rule::Model(4, 1))
    }

    fn check_unordered(&self, declaration: &Instruction, shape: Shape) -> Checked {
        let profile = self.profile;
        let number = declaration.operands[0].values[0];
        require(
            declaration.opcode != Opcode::DclUavTyped || Shapes::Texels.contains(shape),
            Rule::Controls,
        )?;
        require(
            !declaration.has(codes::UAV_COUNTER) || shape == Shape::Structured,
            Rule::Controls,
        )?;
        if profile.major < 5 {
            return require(
                profile.kind == ShaderKind::Compute && number == 0,
                Rule::Model(5, 0),
            );
        }
        let mut needed = Features::empty();
        needed.set(
            Features::UAVS_AT_EVERY_STAGE,
            !matches!(profile.kind, ShaderKind::Pixel | ShaderKind::Compute),
        );
        needed.set(Features::UAVS_64, number >= USUAL_UAV_SLOTS);
        require(
            !declaration.has(codes::UAV_RASTERIZER_ORDERED) || profile.kind == ShaderKind::Pixel,
            Rule::Stage,
        )?;
        self.require_features(needed)
    }
}
