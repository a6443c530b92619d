//! From bytes to instructions.

use crate::instruction::{
    Destination, File, Index, Instruction, Modifier, REGISTERS_IN_FILE, Register, SECOND_CONSTANTS,
    Source, Swizzle,
};
use crate::opcode::{Comparison, Form, Opcode};
use crate::{Comment, Damage, Shader, Version, token};

/// The last of the three further files of constants.
const LAST_CONSTANTS: u16 = SECOND_CONSTANTS + 2;

/// Whether `bytes` start with the version token of a Direct3D 9 shader.
pub fn is_bytecode(bytes: &[u8]) -> bool {
    bytes
        .first_chunk()
        .is_some_and(|&token| Version::from_token(u32::from_le_bytes(token)).is_some())
}

/// The `N` bytes at `offset`.
pub(crate) fn bytes_at<const N: usize>(bytes: &[u8], offset: usize) -> Result<[u8; N], Damage> {
    let found = bytes.get(offset..).and_then(|rest| rest.first_chunk());
    found
        .copied()
        .ok_or_else(|| Damage::new(offset, "the data ends too early"))
}

/// The 32-bit number at `offset`.
pub(crate) fn word_at(bytes: &[u8], offset: usize) -> Result<u32, Damage> {
    bytes_at(bytes, offset).map(u32::from_le_bytes)
}

/// The `N` 16-bit numbers at `offset`.
pub(crate) fn halves_at<const N: usize>(bytes: &[u8], offset: usize) -> Result<[u16; N], Damage> {
    let mut halves = [0; N];
    for (index, half) in halves.iter_mut().enumerate() {
        *half = u16::from_le_bytes(bytes_at(bytes, offset.saturating_add(2 * index))?);
    }
    Ok(halves)
}

impl Shader {
    /// Reads a binary up to its end token.
    pub fn decode(bytes: &[u8]) -> Result<Self, Damage> {
        let version = Version::from_token(word_at(bytes, 0)?)
            .ok_or_else(|| Damage::new(0, "unknown version"))?;
        let mut decoder = Decoder {
            bytes,
            offset: 4,
            version,
        };
        let mut shader = Self {
            version,
            comments: Vec::new(),
            debug: None,
            instructions: Vec::new(),
        };
        loop {
            let word = decoder.token()?;
            match token::OPCODE.get(word) {
                token::END => return Ok(shader),
                token::COMMENT => {
                    let tokens = token::COMMENT_LENGTH.get(word) as usize;
                    shader.comments.extend(decoder.comment(tokens)?);
                }
                _ => shader.instructions.push(decoder.instruction(word)?),
            }
        }
    }
}

struct Decoder<'a> {
    bytes: &'a [u8],
    offset: usize,
    version: Version,
}

impl Decoder<'_> {
    fn token(&mut self) -> Result<u32, Damage> {
        let token = word_at(self.bytes, self.offset)?;
        self.offset += 4;
        Ok(token)
    }

    /// An error in the token that was read last.
    fn error(&self, message: &str) -> Damage {
        Damage::new(self.offset - 4, message)
    }

    fn comment(&mut self, tokens: usize) -> Result<Option<Comment>, Damage> {
        let block = self.bytes[self.offset..].get(..tokens * 4);
        let block = block.ok_or_else(|| self.error("a comment block runs past the end"))?;
        self.offset += block.len();
        Ok(block.split_first_chunk().map(|(&tag, data)| Comment {
            tag,
            data: data.to_vec(),
        }))
    }

    fn instruction(&mut self, word: u32) -> Result<Instruction, Damage> {
        let start = self.offset - 4;
        let opcode = Opcode::from_repr(word as u16).ok_or_else(|| self.error("unknown opcode"))?;
        let mut instruction = Instruction::new(opcode, None, &[]);
        instruction.position = start as u32;
        instruction.control = token::CONTROL.get(word) as u8;
        instruction.coissue = token::COISSUED.is_set(word);
        if opcode.compares() && Comparison::from_repr(instruction.control).is_none() {
            return Err(self.error("unknown comparison"));
        }
        if opcode == Opcode::Dcl {
            instruction.literal[0] = self.token()?;
        }
        if opcode.has_destination() {
            instruction.destination = Some(self.destination()?);
        }
        if token::PREDICATED.is_set(word) {
            instruction.predicate = Some(self.source()?);
        }
        let length = token::LENGTH.get(word) as usize;
        // Shader model 3 needs no scratch registers for `sgn`, and assemblers differ on whether
        // they name them.
        let sources = match opcode {
            Opcode::Sgn if length < 4 => 1,
            _ => opcode.sources(self.version),
        };
        for _ in 0..sources {
            instruction.sources.push(self.source()?);
        }
        if let Form::Definition(words) = opcode.row().form {
            for literal in &mut instruction.literal[..words] {
                *literal = self.token()?;
            }
        }
        if self.version.major >= 2 && self.offset != start + 4 + length * 4 {
            return Err(Damage::new(
                start,
                "the instruction's length does not match its operands",
            ));
        }
        Ok(instruction)
    }

    fn destination(&mut self) -> Result<Destination, Damage> {
        let word = self.token()?;
        Ok(Destination {
            mask: token::MASK.get(word) as u8,
            saturate: token::SATURATE.is_set(word),
            partial_precision: token::PARTIAL_PRECISION.is_set(word),
            centroid: token::CENTROID.is_set(word),
            // The two shifts extend the sign.
            shift: (token::SHIFT.get(word) << 4) as i8 >> 4,
            precision: token::PRECISION.get(word) as u8,
            register: self.register(word)?,
        })
    }

    fn source(&mut self) -> Result<Source, Damage> {
        let word = self.token()?;
        Ok(Source {
            swizzle: swizzle_of(word),
            modifier: Modifier::from_repr(token::MODIFIER.get(word) as u8)
                .ok_or_else(|| self.error("unknown modifier"))?,
            precision: token::PRECISION.get(word) as u8,
            register: self.register(word)?,
        })
    }

    fn register(&mut self, word: u32) -> Result<Register, Damage> {
        let number = token::NUMBER.get(word) as u16;
        let mut register = match file_number(word) {
            file @ SECOND_CONSTANTS..=LAST_CONSTANTS => Register::new(
                File::Constant,
                number + (file - SECOND_CONSTANTS + 1) * REGISTERS_IN_FILE,
            ),
            file => Register::new(
                File::from_repr(file as u8).ok_or_else(|| self.error("unknown register file"))?,
                number,
            ),
        };
        if token::INDEXED.is_set(word) {
            register.index = Some(if self.version.major < 2 {
                Index::Address(Swizzle::replicate(0))
            } else {
                self.index()?
            });
        }
        Ok(register)
    }

    fn index(&mut self) -> Result<Index, Damage> {
        let word = self.token()?;
        match File::from_repr(file_number(word) as u8) {
            Some(File::ADDRESS) => Ok(Index::Address(swizzle_of(word))),
            Some(File::LoopCounter) => Ok(Index::LoopCounter),
            _ => Err(self.error("only a0 and aL can address a register")),
        }
    }
}

fn file_number(word: u32) -> u16 {
    (token::FILE_LOW.get(word) | token::FILE_HIGH.get(word) << token::FILE_LOW_BITS) as u16
}

fn swizzle_of(word: u32) -> Swizzle {
    Swizzle(token::SWIZZLE.get(word) as u8)
}
