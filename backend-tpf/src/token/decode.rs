//! Tokens to instructions.

use hlslc_common::Profile;
use hlslc_common::signature::Precision;
use hlslc_dxbc::{Chunk, Damage};

use super::codes::{CUSTOM_MESSAGE, PROGRAM_TYPES};
use super::{File, Instruction, Message, Opcode, Operand, Selection};

const EXTENDED: u32 = 1 << 31;
const DEEPEST_INDEX: usize = 4;

/// The contents of a code chunk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Code {
    pub profile: Profile,
    pub instructions: Vec<Instruction>,
}

/// Decodes a SHDR or SHEX chunk.
pub fn decode(chunk: Chunk<'_>) -> Result<Code, Damage> {
    let (profile, stream) = Stream::new(chunk)?;
    let mut instructions = Vec::with_capacity(stream.likely_count());
    for encoded in stream {
        encoded?.decode(instructions.push_mut(Instruction::new(Opcode::Nop)))?;
    }
    Ok(Code {
        profile,
        instructions,
    })
}

/// The instructions of a chunk, cut apart by their lengths. Nothing that follows an error makes sense.
pub struct Stream<'a>(Tokens<'a>);

impl<'a> Stream<'a> {
    pub fn new(chunk: Chunk<'a>) -> Result<(Profile, Self), Damage> {
        let [version, length] = chunk.words(0)?;
        let kind = *PROGRAM_TYPES
            .get(version as usize >> 16)
            .ok_or_else(|| chunk.damage(0, "unknown kind of shader"))?;
        let profile = Profile::new(kind, (version >> 4 & 0xf) as u8, (version & 0xf) as u8);
        if !matches!((profile.major, profile.minor), (4..=5, 0..=1)) {
            return Err(chunk.damage(0, format_args!("{profile} is not shader model 4 or 5")));
        }
        let words = chunk.data.as_chunks::<4>().0.get(2..length as usize);
        let words =
            words.ok_or_else(|| chunk.damage(4, "the program's length does not fit the chunk"))?;

        Ok((profile, Self(Tokens::at(chunk.offset + 8, words))))
    }

    /// A capacity for a list of the instructions.
    pub fn likely_count(&self) -> usize {
        self.0.words.len() / 5 + 4
    }

    #[inline]
    fn cut(&mut self) -> Result<Encoded<'a>, Damage> {
        let start = self.0;
        let token = self.0.next()?;
        let opcode = Opcode::from_number(token & 0x7ff);
        let opcode =
            opcode.ok_or_else(|| start.damage(format!("unknown opcode {}", token & 0x7ff)))?;
        let (length, least) = if is_long(opcode, token) {
            (self.0.next()?, 2)
        } else {
            (token >> 24 & 0x7f, 1)
        };
        let parts = start
            .words
            .split_at_checked(length as usize)
            .filter(|_| length >= least);
        let (words, rest) = parts
            .ok_or_else(|| start.damage("an instruction's length does not fit the program"))?;
        self.0.words = rest;
        Ok(Encoded {
            opcode,
            tokens: Tokens::at(start.offset(), words),
        })
    }
}

impl<'a> Iterator for Stream<'a> {
    type Item = Result<Encoded<'a>, Damage>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        (!self.0.words.is_empty()).then(|| self.cut())
    }
}

/// Whether the instruction's length is in a word of its own.
fn is_long(opcode: Opcode, token: u32) -> bool {
    match opcode {
        Opcode::CustomData => true,
        Opcode::DclFunctionBody | Opcode::DclFunctionTable | Opcode::DclInterface => {
            token & EXTENDED != 0
        }
        _ => false,
    }
}

/// The tokens of one instruction.
pub struct Encoded<'a> {
    pub opcode: Opcode,
    tokens: Tokens<'a>,
}

impl Encoded<'_> {
    /// Where it starts in the file.
    pub fn offset(&self) -> usize {
        self.tokens.offset()
    }

    /// As [`Instruction::runs`].
    pub fn runs(&self) -> bool {
        let is_message = || {
            { self.tokens }
                .next()
                .is_ok_and(|token| token >> 11 == CUSTOM_MESSAGE)
        };
        self.opcode.runs() || (self.opcode == Opcode::CustomData && is_message())
    }

    /// Overwrites `instruction`, which is too large to return cheaply.
    pub fn decode(&self, instruction: &mut Instruction) -> Result<(), Damage> {
        let (opcode, start, mut body) = (self.opcode, self.tokens, self.tokens);
        let token = body.next()?;
        (instruction.opcode, instruction.offset) = (opcode, start.offset());
        instruction.controls = if opcode == Opcode::CustomData {
            token >> 11
        } else {
            token >> 11 & 0x1fff
        };
        (instruction.texel_offset, instruction.resource_type) = Default::default();

        instruction.words.clear();
        let mut extension = if is_long(opcode, token) {
            body.next().map(|_length| 0)?
        } else {
            token
        };
        while extension & EXTENDED != 0 {
            extension = body.next()?;
            match extension & 0x3f {
                0 => {}
                1 => {
                    instruction.texel_offset =
                        Some([9, 13, 17].map(|shift| ((extension >> shift) as i8) << 4 >> 4))
                }
                2 => {
                    instruction.resource_type.dimension = Some((extension >> 6 & 0x1f) as u8);
                    instruction.resource_type.stride = (extension >> 11 & 0xfff) as u16;
                }
                3 => instruction.resource_type.returns = Some((extension >> 6) as u16),
                _ => return Err(start.damage("unknown extension of an opcode")),
            }
        }

        let info = opcode.info();
        if opcode == Opcode::Fcall {
            instruction.words.push(body.next()?);
        }
        let count = usize::from(info.destinations + info.sources);
        instruction.operands.truncate(count);
        for _ in instruction.operands.len()..count {
            instruction.operands.push(Operand::null());
        }
        for operand in &mut instruction.operands {
            body.overwrite(operand, 0)?;
        }
        if !body.words.is_empty() {
            instruction
                .words
                .extend(body.words.iter().copied().map(u32::from_le_bytes));
        }
        if instruction.words.len() < usize::from(info.words) {
            return Err(start.damage(format!("{} ends too soon", info.name)));
        }
        Ok(())
    }
}

impl Message {
    /// Decodes custom data of the message class.
    pub fn decode(instruction: &Instruction) -> Result<Self, Damage> {
        let words: Vec<_> = instruction
            .words
            .iter()
            .map(|word| word.to_le_bytes())
            .collect();
        let mut tokens = Tokens::at(instruction.offset + 8, &words);
        let [id, _style, length, count, _operand_words] = [(); 5].map(|()| tokens.next());
        let arguments = (0..count?)
            .map(|_| tokens.operand(0))
            .collect::<Result<_, _>>()?;
        let text = tokens.words.as_flattened().get(..length? as usize);
        let text = text.ok_or_else(|| tokens.damage("a message runs past its block"))?;
        Ok(Self {
            is_error: id? == super::message::ERRORF,
            format: text.into(),
            arguments,
        })
    }
}

#[derive(Clone, Copy)]
struct Tokens<'a> {
    words: &'a [[u8; 4]],
    /// Where the words end in the file.
    end: usize,
}

impl<'a> Tokens<'a> {
    fn at(offset: usize, words: &'a [[u8; 4]]) -> Self {
        Self {
            words,
            end: offset + 4 * words.len(),
        }
    }

    fn offset(self) -> usize {
        self.end - 4 * self.words.len()
    }

    #[cold]
    fn damage(self, message: impl Into<String>) -> Damage {
        Damage::new(self.offset(), message)
    }

    #[inline]
    fn next(&mut self) -> Result<u32, Damage> {
        let Some((first, rest)) = self.words.split_first() else {
            return Err(Damage::new(self.end, "an instruction ends too soon"));
        };
        self.words = rest;
        Ok(u32::from_le_bytes(*first))
    }

    fn operand(&mut self, depth: usize) -> Result<Operand, Damage> {
        let mut operand = Operand::null();
        self.overwrite(&mut operand, depth).map(|()| operand)
    }

    #[inline(always)]
    fn overwrite(&mut self, operand: &mut Operand, depth: usize) -> Result<(), Damage> {
        let start = *self;
        let bad = |what: &str| start.invalid_operand(what);
        let token = self.next()?;
        let components = token >> 4 & 0xff;
        let selection = match (token & 3, token >> 2 & 3) {
            (2, 1) => Selection::Swizzle(
                ((components | components << 6 | components << 12 | components << 18)
                    & 0x0303_0303)
                    .to_le_bytes(),
            ),
            (2, 0) => Selection::Mask(components as u8 & 0xf),
            (2, 2) => Selection::Select(components as u8 & 3),
            (0, _) => Selection::None,
            (1, _) => Selection::Scalar,
            _ => return Err(bad("choice of components")),
        };
        let file = File::from_number(token >> 12 & 0xff).ok_or_else(|| bad("register type"))?;
        (operand.file, operand.selection, operand.precision) = (file, selection, Precision::Full);
        (
            operand.negate,
            operand.absolute,
            operand.non_uniform,
            operand.dimensions,
            operand.values,
        ) = Default::default();
        if !operand.relative.is_empty() {
            operand.relative.clear();
        }
        let mut extension = token;
        while extension & EXTENDED != 0 {
            extension = self.next()?;
            operand.negate |= extension & 1 << 6 != 0;
            operand.absolute |= extension & 1 << 7 != 0;
            operand.non_uniform |= extension & 1 << 17 != 0;
            operand.precision = Precision::from_repr((extension >> 14 & 7) as u8)
                .ok_or_else(|| bad("precision"))?;
        }
        // The number of indices, then the form of each.
        match token >> 20 & 0x7ff {
            0 => {
                for position in 0..operand.literal_words() {
                    operand.values[position] = self.next()?;
                }
            }
            _ if file.is_immediate() || depth > DEEPEST_INDEX => return Err(bad("index")),
            1 => (operand.dimensions, operand.values) = (1, [self.next()?, 0, 0, 0]),
            2 => (operand.dimensions, operand.values) = (2, [self.next()?, self.next()?, 0, 0]),
            forms => *self = self.after_indices(operand, forms, start, depth)?,
        }
        Ok(())
    }

    /// Adds indices of any form to an operand that begins at `start`, and gives the tokens that follow them.
    #[inline(never)]
    fn after_indices(
        mut self,
        operand: &mut Operand,
        forms: u32,
        start: Self,
        depth: usize,
    ) -> Result<Self, Damage> {
        for dimension in 0..forms & 3 {
            match forms >> (2 + 3 * dimension) & 7 {
                0 => operand.push_index(self.next()?, None),
                2 => operand.push_index(0, Some(self.operand(depth + 1)?)),
                3 => operand.push_index(self.next()?, Some(self.operand(depth + 1)?)),
                _ => return Err(start.invalid_operand("index")),
            }
        }
        Ok(self)
    }

    #[cold]
    fn invalid_operand(self, what: &str) -> Damage {
        self.damage(format!("an operand has an invalid {what}"))
    }
}
