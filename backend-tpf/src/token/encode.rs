//! Instructions to tokens.

use hlslc_common::Profile;

use super::codes::PROGRAM_TYPES;
use super::{Instruction, Opcode, Operand, Selection};

const EXTENDED: u32 = 1 << 31;
const LONGEST_SHORT_FORM: usize = 127;

/// The first token of a program.
pub fn version_token(profile: Profile) -> u32 {
    let program_type = PROGRAM_TYPES
        .iter()
        .position(|&kind| kind == profile.kind)
        .unwrap_or(0) as u32;
    program_type << 16 | u32::from(profile.major) << 4 | u32::from(profile.minor)
}

impl Instruction {
    /// Appends the instruction's tokens.
    pub fn encode(&self, out: &mut Vec<u32>) {
        let start = out.len();
        out.push(self.opcode as u32 | self.controls << 11);
        if self.opcode == Opcode::CustomData {
            out.push(self.words.len() as u32 + 2);
            out.extend_from_slice(&self.words);
            return;
        }

        let mut extend = |token: u32| {
            let last = out.len() - 1;
            out[last] |= EXTENDED;
            out.push(token);
        };
        if let Some(offsets) = self.texel_offset {
            let [u, v, w] = offsets.map(|offset| offset as u32 & 0xf);
            extend(1 | u << 9 | v << 13 | w << 17);
        }
        if let Some(dimension) = self.resource_type.dimension {
            extend(
                2 | u32::from(dimension) << 6 | u32::from(self.resource_type.stride & 0xfff) << 11,
            );
        }
        if let Some(returns) = self.resource_type.returns {
            extend(3 | u32::from(returns) << 6);
        }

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
            out[start] |= (length as u32) << 24;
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
        let selection = match self.selection {
            Selection::None => 0,
            Selection::Scalar => 1,
            Selection::Mask(mask) => 2 | u32::from(mask) << 4,
            Selection::Swizzle([x, y, z, w]) => {
                2 | 1 << 2 | u32::from(x | y << 2 | z << 4 | w << 6) << 4
            }
            Selection::Select(component) => 2 | 2 << 2 | u32::from(component) << 4,
        };
        let modifiers = u32::from(self.negate) << 6
            | u32::from(self.absolute) << 7
            | (self.precision as u32 & 7) << 14
            | u32::from(self.non_uniform) << 17;
        let start = out.len();
        out.push(selection | (self.file as u32) << 12 | u32::from(self.dimensions) << 20);
        if modifiers != 0 {
            out[start] |= EXTENDED;
            out.push(1 | modifiers);
        }
        out.extend_from_slice(&self.values[..self.literal_words()]);
        for (dimension, &offset) in self.indices().iter().enumerate() {
            let Some(register) = self.relative(dimension) else {
                out.push(offset);
                continue;
            };
            out[start] |= (2 + u32::from(offset != 0)) << (22 + 3 * dimension);
            out.extend((offset != 0).then_some(offset));
            register.encode(out);
        }
    }
}
