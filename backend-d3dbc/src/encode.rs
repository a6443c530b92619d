//! From instructions to bytes.

use crate::instruction::{
    File, Index, Instruction, REGISTERS_IN_FILE, Register, SECOND_CONSTANTS, Source, Swizzle,
};
use crate::opcode::Form;
use crate::{Comment, Shader, Version};

pub(crate) const END: u32 = 0xffff;
pub(crate) const COMMENT: u32 = 0xfffe;
pub(crate) const INDEXED: u32 = 1 << 13;
pub(crate) const PREDICATED: u32 = 1 << 28;
pub(crate) const COISSUED: u32 = 1 << 30;

impl Shader {
    /// The binary.
    ///
    /// # Panics
    /// If a comment block holds more than [`Comment::CAPACITY`] bytes.
    pub fn encode(&self) -> Vec<u8> {
        let comments: usize = self
            .comments
            .iter()
            .map(|comment| comment.data.len() + 12)
            .sum();
        let bytes = Vec::with_capacity(comments + self.instructions.len() * 24 + 8);
        let mut encoder = Encoder {
            version: self.version,
            bytes,
        };
        encoder.token(self.version.token());
        self.comments
            .iter()
            .for_each(|comment| encoder.comment(comment));
        self.instructions
            .iter()
            .for_each(|instruction| encoder.instruction(instruction));
        encoder.token(END);
        encoder.bytes
    }
}

struct Encoder {
    version: Version,
    bytes: Vec<u8>,
}

impl Encoder {
    fn token(&mut self, token: u32) {
        self.bytes.extend_from_slice(&token.to_le_bytes());
    }

    fn comment(&mut self, comment: &Comment) {
        assert!(
            comment.data.len() <= Comment::CAPACITY,
            "a comment block is too long for its length field"
        );
        self.token((comment.data.len().div_ceil(4) as u32 + 1) << 16 | COMMENT);
        self.bytes.extend_from_slice(&comment.tag);
        self.bytes.extend_from_slice(&comment.data);
        self.bytes
            .resize(self.bytes.len().next_multiple_of(4), 0xab);
    }

    fn instruction(&mut self, instruction: &Instruction) {
        let start = self.bytes.len();
        let flags = (u32::from(instruction.predicate.is_some()) * PREDICATED)
            | (u32::from(instruction.coissue) * COISSUED);
        self.token(instruction.opcode as u32 | u32::from(instruction.control) << 16 | flags);
        let form = instruction.opcode.row().form;
        if form == Form::Declaration {
            self.token(instruction.literal[0]);
        }
        if let Some(to) = instruction.destination {
            let modifiers = u32::from(to.saturate)
                | u32::from(to.partial_precision) << 1
                | u32::from(to.centroid) << 2;
            let fields = u32::from(to.mask) << 16 | modifiers << 20 | (to.shift as u32 & 15) << 24;
            self.operand(to.register, fields | u32::from(to.precision) << 14);
        }
        instruction
            .predicate
            .iter()
            .chain(&instruction.sources)
            .for_each(|&source| self.source(source));
        if let Form::Definition(words) = form {
            instruction.literal[..words]
                .iter()
                .for_each(|&word| self.token(word));
        }
        if self.version.major >= 2 {
            self.bytes[start + 3] |= ((self.bytes.len() - start) / 4 - 1) as u8;
        }
    }

    fn source(&mut self, source: Source) {
        let fields = u32::from(source.swizzle.0) << 16 | (source.modifier as u32) << 24;
        self.operand(source.register, fields | u32::from(source.precision) << 14);
    }

    fn operand(&mut self, register: Register, fields: u32) {
        let file = match register.number / REGISTERS_IN_FILE {
            0 => register.file as u32,
            further => u32::from(SECOND_CONSTANTS + further - 1),
        };
        let name =
            (file & 7) << 28 | (file >> 3) << 11 | u32::from(register.number % REGISTERS_IN_FILE);
        self.token(1 << 31 | name | fields | (u32::from(register.index.is_some()) * INDEXED));
        match register.index.filter(|_| self.version.major >= 2) {
            None => {}
            Some(Index::LoopCounter) => self.source(Register::new(File::LoopCounter, 0).into()),
            Some(Index::Address(component)) => {
                self.source(Source {
                    swizzle: Swizzle::replicate(component),
                    ..Register::new(File::ADDRESS, 0).into()
                });
            }
        }
    }
}
