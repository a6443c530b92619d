//! What `printf` and `errorf` leave in a block of custom data.
//!
//! The block holds five words (the kind, the style, the bytes of the format, the number of operands
//! and their words), then the operands, then the format with a final zero.

use super::{Instruction, Opcode, Operand, codes};

const PRINTF: u32 = 0x0020_0102;
pub(super) const ERRORF: u32 = 0x0020_0103;
/// The style of a format that is read as C's `printf` reads it.
const C_STYLE: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Message {
    pub is_error: bool,
    pub format: Vec<u8>,
    pub arguments: Vec<Operand>,
}

impl Message {
    pub fn to_instruction(&self) -> Instruction {
        let mut operands = Vec::new();
        for argument in &self.arguments {
            argument.encode(&mut operands);
        }
        let kind = if self.is_error { ERRORF } else { PRINTF };
        let header = [
            kind,
            C_STYLE,
            self.format.len() as u32,
            self.arguments.len() as u32,
            operands.len() as u32,
        ];
        let mut instruction = Instruction::new(Opcode::CustomData)
            .controls(codes::CUSTOM_MESSAGE)
            .words(&header)
            .words(&operands);
        let mut text = self.format.clone();
        text.resize((text.len() + 1).next_multiple_of(4), 0);
        instruction.words.extend(
            text.as_chunks::<4>()
                .0
                .iter()
                .copied()
                .map(u32::from_le_bytes),
        );
        instruction
    }
}
