//! Tokens to instructions.

use hlslc_common::Profile;
use hlslc_common::signature::Precision;
use hlslc_dxbc::{Chunk, Damage};

use super::codes::{CUSTOM_MESSAGE, PROGRAM_TYPES};
use super::layout::{EXTENDED, extension, modifiers, opcode, operand, version};
use super::{File, Instruction, Message, Opcode, Operand, Selection};

/// How deep the indices of indices may nest.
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

/// The instructions of a chunk, cut apart by their lengths. Nothing that follows an error makes
/// sense.
pub struct Stream<'a>(Tokens<'a>);

impl<'a> Stream<'a> {
    pub fn new(chunk: Chunk<'a>) -> Result<(Profile, Self), Damage> {
        let [first, length] = chunk.words(0)?;
        let kind = *PROGRAM_TYPES
            .get(version::PROGRAM_TYPE.get(first) as usize)
            .ok_or_else(|| chunk.damage(0, "unknown kind of shader"))?;
        let profile = Profile::new(
            kind,
            version::MAJOR.get(first) as u8,
            version::MINOR.get(first) as u8,
        );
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
        let number = opcode::NUMBER.get(token);
        let Some(opcode) = Opcode::from_number(number) else {
            return Err(start.damage(format!("unknown opcode {number}")));
        };
        let (length, least) = if is_long(opcode, token) {
            (self.0.next()?, 2)
        } else {
            (opcode::LENGTH.get(token), 1)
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
        let mut tokens = self.tokens;
        let mut is_message = || {
            tokens
                .next()
                .is_ok_and(|token| opcode::DATA_CLASS.get(token) == CUSTOM_MESSAGE)
        };
        self.opcode.runs() || (self.opcode == Opcode::CustomData && is_message())
    }

    /// Overwrites `instruction`, which is too large to return cheaply.
    pub fn decode(&self, instruction: &mut Instruction) -> Result<(), Damage> {
        let opcode = self.opcode;
        let start = self.tokens;
        let mut body = self.tokens;
        let mut token = body.next()?;
        instruction.opcode = opcode;
        instruction.offset = start.offset();
        instruction.controls = match opcode {
            Opcode::CustomData => opcode::DATA_CLASS.get(token),
            _ => opcode::CONTROLS.get(token),
        };
        instruction.texel_offset = None;
        instruction.resource_type = Default::default();
        instruction.words.clear();

        if is_long(opcode, token) {
            let _length = body.next()?;
        } else {
            while token & EXTENDED != 0 {
                token = body.next()?;
                if !extend(instruction, token) {
                    return Err(start.damage("unknown extension of an opcode"));
                }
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

/// Adds what an extension token says. Returns whether it is of a known kind.
#[inline]
fn extend(instruction: &mut Instruction, token: u32) -> bool {
    let resource = &mut instruction.resource_type;
    match extension::KIND.get(token) {
        extension::EMPTY => {}
        extension::SAMPLE_CONTROLS => {
            let sign_extend = |nibble: u32| (nibble as i8) << 4 >> 4;
            let offsets = extension::TEXEL_OFFSETS.map(|field| sign_extend(field.get(token)));
            instruction.texel_offset = Some(offsets);
        }
        extension::RESOURCE_DIMENSION => {
            resource.dimension = Some(extension::DIMENSION.get(token) as u8);
            resource.stride = extension::STRIDE.get(token) as u16;
        }
        extension::RESOURCE_RETURNS => {
            resource.returns = Some(extension::RETURNS.get(token) as u16)
        }
        _ => return false,
    }
    true
}

#[inline(always)]
fn decode_selection(token: u32) -> Option<Selection> {
    let bits = operand::SELECTION.get(token);
    Some(
        match (
            operand::COMPONENT_COUNT.get(token),
            operand::SELECTION_MODE.get(token),
        ) {
            (operand::FOUR_COMPONENTS, operand::SWIZZLE) => {
                // Each pair of bits moves to a byte of its own.
                let spread = bits | bits << 6 | bits << 12 | bits << 18;
                Selection::Swizzle((spread & 0x0303_0303).to_le_bytes())
            }
            (operand::FOUR_COMPONENTS, operand::MASK) => Selection::Mask(bits as u8 & 0xf),
            (operand::FOUR_COMPONENTS, operand::SELECT) => Selection::Select(bits as u8 & 3),
            (operand::NO_COMPONENTS, _) => Selection::None,
            (operand::ONE_COMPONENT, _) => Selection::Scalar,
            _ => return None,
        },
    )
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
        operand.selection = decode_selection(token).ok_or_else(|| bad("choice of components"))?;
        operand.file =
            File::from_number(operand::FILE.get(token)).ok_or_else(|| bad("register type"))?;
        operand.precision = Precision::Full;
        operand.negate = false;
        operand.absolute = false;
        operand.non_uniform = false;
        operand.dimensions = 0;
        operand.values = [0; 4];
        if !operand.relative.is_empty() {
            operand.relative.clear();
        }
        let mut extension = token;
        while extension & EXTENDED != 0 {
            extension = self.next()?;
            operand.negate |= modifiers::NEGATE.get(extension) != 0;
            operand.absolute |= modifiers::ABSOLUTE.get(extension) != 0;
            operand.non_uniform |= modifiers::NON_UNIFORM.get(extension) != 0;
            let precision = Precision::from_repr(modifiers::PRECISION.get(extension) as u8);
            operand.precision = precision.ok_or_else(|| bad("precision"))?;
        }
        // Up to two literal indices are by far the most common, so they are read here.
        match operand::INDICES.get(token) {
            0 => {
                for position in 0..operand.literal_words() {
                    operand.values[position] = self.next()?;
                }
            }
            _ if operand.file.is_immediate() || depth > DEEPEST_INDEX => return Err(bad("index")),
            1 => {
                operand.dimensions = 1;
                operand.values[0] = self.next()?;
            }
            2 => {
                operand.dimensions = 2;
                operand.values = [self.next()?, self.next()?, 0, 0];
            }
            _ => *self = self.after_indices(operand, token, start, depth)?,
        }
        Ok(())
    }

    /// Adds indices of any form to an operand that begins at `start`, and gives the tokens that
    /// follow them.
    #[inline(never)]
    fn after_indices(
        mut self,
        operand: &mut Operand,
        token: u32,
        start: Self,
        depth: usize,
    ) -> Result<Self, Damage> {
        let count = operand::INDEX_COUNT.get(token) as usize;
        for form in &operand::INDEX_FORMS[..count] {
            match form.get(token) {
                operand::LITERAL => operand.push_index(self.next()?, None),
                operand::REGISTER => operand.push_index(0, Some(self.operand(depth + 1)?)),
                operand::LITERAL_PLUS_REGISTER => {
                    operand.push_index(self.next()?, Some(self.operand(depth + 1)?))
                }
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
