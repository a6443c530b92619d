//! The token stream, as a list of instructions that say exactly what the tokens say.
//!
//! [`decode`] checks the form of each instruction, so that its users can index its operands and
//! words by the opcode table. It does not check that the program makes sense.

pub mod codes;
mod decode;
mod encode;
mod layout;
mod message;
mod opcode;
mod operand;

pub use decode::{Code, Encoded, Stream, decode};
pub use encode::version_token;
pub use message::Message;
pub use opcode::{Category, Literals, Opcode};
pub use operand::{File, Operand, Selection};
use smallvec::SmallVec;

/// What a model 5.0 instruction repeats of its resource's declaration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ResourceType {
    pub dimension: Option<u8>,
    pub stride: u16,
    /// Four bits a component.
    pub returns: Option<u16>,
}

/// One instruction, declaration or block of custom data.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub opcode: Opcode,
    /// Bits 11 to 23 of the opcode token, shifted down; see [`codes`]. For custom data, its class.
    pub controls: u32,
    pub texel_offset: Option<[i8; 3]>,
    pub resource_type: ResourceType,
    /// Destinations, then sources.
    pub operands: SmallVec<[Operand; 4]>,
    /// The plain words, which follow the operands in all but `fcall`.
    pub words: SmallVec<[u32; 4]>,
    /// Where it starts in the file that it was read from.
    pub offset: usize,
}

impl Instruction {
    /// An instruction with no operands yet.
    pub fn new(opcode: Opcode) -> Self {
        Self {
            opcode,
            controls: 0,
            texel_offset: None,
            resource_type: ResourceType::default(),
            operands: SmallVec::new(),
            words: SmallVec::new(),
            offset: 0,
        }
    }

    /// Adds control bits.
    pub fn controls(mut self, bits: u32) -> Self {
        self.controls |= bits;
        self
    }

    /// Adds an operand.
    pub fn operand(mut self, operand: Operand) -> Self {
        self.operands.push(operand);
        self
    }

    /// Adds plain words.
    pub fn words(mut self, words: &[u32]) -> Self {
        self.words.extend_from_slice(words);
        self
    }

    /// Whether any of the control bits `bits` is set.
    pub fn has(&self, bits: u32) -> bool {
        self.controls & bits != 0
    }

    /// Whether this is a `printf` or an `errorf`.
    pub fn is_message(&self) -> bool {
        self.opcode == Opcode::CustomData && self.controls == codes::CUSTOM_MESSAGE
    }

    /// Whether it counts as an instruction, which declarations, labels and data other than messages
    /// do not.
    pub fn runs(&self) -> bool {
        self.opcode.runs() || self.is_message()
    }

    /// The operands that are not destinations.
    pub fn sources(&self) -> &[Operand] {
        &self.operands[usize::from(self.opcode.info().destinations)..]
    }
}

#[cfg(test)]
pub(crate) mod tests;
