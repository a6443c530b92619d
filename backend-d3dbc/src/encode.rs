//! From instructions to bytes.

use crate::instruction::{
    Destination, File, Index, Instruction, REGISTERS_IN_FILE, Register, SECOND_CONSTANTS, Source,
};
use crate::opcode::Form;
use crate::{Comment, Shader, Version, token};

impl Shader {
    /// The binary.
    ///
    /// # Panics
    /// If a comment block holds more than [`Comment::CAPACITY`] bytes.
    pub fn encode(&self) -> Vec<u8> {
        // The length, the tag and the padding of a comment, and six tokens for an instruction.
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
        for comment in &self.comments {
            encoder.comment(comment);
        }
        let mut offsets = Vec::new();
        for instruction in &self.instructions {
            if self.debug.is_some() {
                offsets.push(encoder.bytes.len());
            }
            encoder.instruction(instruction);
        }
        encoder.token(token::END);
        if let Some(comment) = self.debug.as_ref().and_then(|it| it.encode(&offsets)) {
            let after_version = encoder.bytes.split_off(4);
            encoder.comment(&comment);
            encoder.bytes.extend(after_version);
        }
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
        // The tag is a token too.
        let tokens = comment.data.len().div_ceil(4) as u32 + 1;
        self.token(token::COMMENT | token::COMMENT_LENGTH.put(tokens));
        self.bytes.extend_from_slice(&comment.tag);
        self.bytes.extend_from_slice(&comment.data);
        self.bytes
            .resize(self.bytes.len().next_multiple_of(4), token::PADDING);
    }

    fn instruction(&mut self, instruction: &Instruction) {
        let start = self.bytes.len();
        let first = token::OPCODE.put(instruction.opcode as u16)
            | token::CONTROL.put(instruction.control)
            | token::PREDICATED.put(instruction.predicate.is_some())
            | token::COISSUED.put(instruction.coissue);
        self.token(first);
        let form = instruction.opcode.row().form;
        if form == Form::Declaration {
            self.token(instruction.literal[0]);
        }
        if let Some(to) = instruction.destination {
            self.destination(to);
        }
        for &source in instruction.predicate.iter().chain(&instruction.sources) {
            self.source(source);
        }
        if let Form::Definition(words) = form {
            for &word in &instruction.literal[..words] {
                self.token(word);
            }
        }
        if self.version.major >= 2 {
            let following = (self.bytes.len() - start) as u32 / 4 - 1;
            let first = first | token::LENGTH.put(following);
            self.bytes[start..start + 4].copy_from_slice(&first.to_le_bytes());
        }
    }

    fn destination(&mut self, to: Destination) {
        let fields = token::MASK.put(to.mask)
            | token::SATURATE.put(to.saturate)
            | token::PARTIAL_PRECISION.put(to.partial_precision)
            | token::CENTROID.put(to.centroid)
            | token::SHIFT.put(to.shift.cast_unsigned())
            | token::PRECISION.put(to.precision);
        self.operand(to.register, fields);
    }

    fn source(&mut self, source: Source) {
        let fields = token::SWIZZLE.put(source.swizzle.0)
            | token::MODIFIER.put(source.modifier as u8)
            | token::PRECISION.put(source.precision);
        self.operand(source.register, fields);
    }

    fn operand(&mut self, register: Register, fields: u32) {
        let file = match register.number / REGISTERS_IN_FILE {
            0 => register.file as u16,
            further => SECOND_CONSTANTS + further - 1,
        };
        let name = token::FILE_LOW.put(file)
            | token::FILE_HIGH.put(file >> token::FILE_LOW_BITS)
            | token::NUMBER.put(register.number)
            | token::INDEXED.put(register.index.is_some());
        self.token(token::IS_OPERAND.put(true) | name | fields);
        // Shader model 1 has only `a0.x`, and no token that names it.
        match register.index.filter(|_| self.version.major >= 2) {
            None => {}
            Some(Index::LoopCounter) => self.source(Register::new(File::LoopCounter, 0).into()),
            Some(Index::Address(swizzle)) => self.source(Source {
                swizzle,
                ..Register::new(File::ADDRESS, 0).into()
            }),
        }
    }
}
