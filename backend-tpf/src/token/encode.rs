//! Instructions to tokens.

use hlslc_common::Profile;

use super::codes::PROGRAM_TYPES;
use super::layout::{EXTENDED, extension, modifiers, opcode, operand, version};
use super::{Instruction, Opcode, Operand, Selection};

const LONGEST_SHORT_FORM: usize = 127;

/// The first token of a program.
pub fn version_token(profile: Profile) -> u32 {
    let program_type = PROGRAM_TYPES
        .iter()
        .position(|&kind| kind == profile.kind)
        .unwrap_or(0) as u32;
    version::PROGRAM_TYPE.with(program_type)
        | version::MAJOR.with(profile.major.into())
        | version::MINOR.with(profile.minor.into())
}

impl Instruction {
    /// Appends the instruction's tokens.
    pub fn encode(&self, out: &mut Vec<u32>) {
        let start = out.len();
        if self.opcode == Opcode::CustomData {
            out.push(self.opcode as u32 | opcode::DATA_CLASS.with(self.controls));
            out.push(self.words.len() as u32 + 2);
            out.extend_from_slice(&self.words);
            return;
        }

        out.push(self.opcode as u32 | opcode::CONTROLS.with(self.controls));
        let mut extend = |token: u32| {
            let last = out.len() - 1;
            out[last] |= EXTENDED;
            out.push(token);
        };
        if let Some(offsets) = self.texel_offset {
            let mut token = extension::SAMPLE_CONTROLS;
            for (field, offset) in extension::TEXEL_OFFSETS.iter().zip(offsets) {
                token |= field.with(offset as u32);
            }
            extend(token);
        }
        if let Some(dimension) = self.resource_type.dimension {
            let stride = extension::STRIDE.with(self.resource_type.stride.into());
            extend(
                extension::RESOURCE_DIMENSION
                    | extension::DIMENSION.with(dimension.into())
                    | stride,
            );
        }
        if let Some(returns) = self.resource_type.returns {
            extend(extension::RESOURCE_RETURNS | extension::RETURNS.with(returns.into()));
        }

        // Only `fcall` has a plain word before its operands.
        let (before, after) = self
            .words
            .split_at(usize::from(self.opcode == Opcode::Fcall));
        out.extend_from_slice(before);
        for operand in &self.operands {
            operand.encode(out);
        }
        out.extend_from_slice(after);

        let length = out.len() - start;
        if length <= LONGEST_SHORT_FORM {
            out[start] |= opcode::LENGTH.with(length as u32);
        } else {
            // Only function tables and interfaces grow this long.
            out[start] |= EXTENDED;
            out.insert(start + 1, length as u32 + 1);
        }
    }
}

impl Operand {
    /// Appends the operand's tokens.
    pub fn encode(&self, out: &mut Vec<u32>) {
        let start = out.len();
        let file = operand::FILE.with(self.file as u32);
        out.push(
            self.selection.encode() | file | operand::INDEX_COUNT.with(self.dimensions.into()),
        );
        let extension = modifiers::NEGATE.with(self.negate.into())
            | modifiers::ABSOLUTE.with(self.absolute.into())
            | modifiers::PRECISION.with(self.precision as u32)
            | modifiers::NON_UNIFORM.with(self.non_uniform.into());
        if extension != 0 {
            out[start] |= EXTENDED;
            out.push(modifiers::KIND | extension);
        }
        out.extend_from_slice(&self.values[..self.literal_words()]);
        for (dimension, &offset) in self.indices().iter().enumerate() {
            let Some(register) = self.relative(dimension) else {
                out.push(offset);
                continue;
            };
            let form = operand::INDEX_FORMS[dimension];
            if offset == 0 {
                out[start] |= form.with(operand::REGISTER);
            } else {
                out[start] |= form.with(operand::LITERAL_PLUS_REGISTER);
                out.push(offset);
            }
            register.encode(out);
        }
    }
}

impl Selection {
    /// Its fields of an operand token.
    fn encode(self) -> u32 {
        let (mode, components) = match self {
            Self::None => return operand::NO_COMPONENTS,
            Self::Scalar => return operand::ONE_COMPONENT,
            Self::Mask(mask) => (operand::MASK, mask),
            Self::Swizzle([x, y, z, w]) => (operand::SWIZZLE, x | y << 2 | z << 4 | w << 6),
            Self::Select(component) => (operand::SELECT, component),
        };
        operand::FOUR_COMPONENTS
            | operand::SELECTION_MODE.with(mode)
            | operand::SELECTION.with(components.into())
    }
}
