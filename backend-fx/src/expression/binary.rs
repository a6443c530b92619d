//! The stored forms of code: comment blocks after a version token or, in later effects, the chunks
//! of a container.

use hlslc_backend_d3dbc::{Comment, ConstantTable};
use hlslc_dxbc::{Container, ContainerWriter, Damage, Tag};

use super::{Code, File, Instruction, Lane, Op, Operand, Purpose};
use crate::bytes::{Budget, Cursor, Section};

/// The literals of the untyped dialect.
const DOUBLES: [u8; 4] = *b"CLIT";
/// The literals of the typed dialect.
const WORDS: [u8; 4] = *b"CLI4";
const INSTRUCTIONS: [u8; 4] = *b"FXLC";
/// The registers that a preshader writes.
const RANGES: [u8; 4] = *b"PRSI";

/// The low half of the token that starts a comment block. The high half is its length in words.
const COMMENT: u32 = 0xfffe;
const END: u32 = 0xffff;
const END_OF_INSTRUCTIONS: [u32; 2] = [0xf0f0_f0f0, 0x0f0f_0f0f];
/// FXC pads the constant table with this.
const PADDING: u8 = 0xab;

// The fields of an instruction's first token.
const WIDTH_MASK: u32 = 0xffff;
const OPCODE_SHIFT: u32 = 20;
const OPCODE_MASK: u32 = 0x7ff;
const BROADCASTS: u32 = 1 << 31;

/// No operand may lie further into its file, so that running damaged code takes little memory.
const MOST_LANES: u32 = 1 << 20;

/// A comment block or a chunk. `T` holds its data.
struct Part<T> {
    tag: [u8; 4],
    data: T,
}

impl Code {
    /// The tag of the comment block in which a shader carries its preshader.
    pub const TAG: [u8; 4] = *b"PRES";

    /// Whether `bytes` start as a texture shader does.
    pub fn is_texture_shader(bytes: &[u8]) -> bool {
        bytes.starts_with(&(Purpose::Texture as u32).to_le_bytes())
    }

    /// Whether every part is short enough for its length field.
    pub(crate) fn fits(&self) -> bool {
        let fits_comment = |part: &Part<Vec<u8>>| part.data.len() <= Comment::CAPACITY;
        self.purpose.is_typed() || self.parts().iter().all(fits_comment)
    }

    /// The binary.
    pub fn to_bytes(&self) -> Vec<u8> {
        let parts = self.parts();
        if self.purpose.is_typed() {
            let mut container = ContainerWriter::new(parts.len());
            for Part { tag, data } in &parts {
                container.add(Tag(*tag), data);
            }
            return container.finish();
        }
        let mut out = Section::default();
        out.words(&[self.purpose as u32]);
        for Part { tag, data } in &parts {
            let words = (tag.len() + data.len()) as u32 / 4;
            out.words(&[COMMENT | words << 16]);
            out.bytes(tag);
            out.bytes(data);
        }
        out.words(&[END]);
        out.0
    }

    fn parts(&self) -> Vec<Part<Vec<u8>>> {
        let part = |tag, data| Part { tag, data };
        let mut table = self.inputs.encode().data;
        table.resize(table.len().next_multiple_of(4), PADDING);
        let mut parts = vec![part(ConstantTable::TAG, table)];
        if self.purpose == Purpose::Preshader {
            parts.push(part(RANGES, self.encode_ranges()));
        }
        parts.push(part(literals_tag(self.purpose), self.encode_literals()));
        parts.push(part(INSTRUCTIONS, self.encode_instructions()));
        parts
    }

    fn encode_literals(&self) -> Vec<u8> {
        let size = if self.purpose.is_typed() { 4 } else { 8 };
        let mut out = Section::default();
        out.words(&[self.literals.len() as u32]);
        for bits in &self.literals {
            out.bytes(&bits.to_le_bytes()[..size]);
        }
        out.0
    }

    fn encode_instructions(&self) -> Vec<u8> {
        let mut out = Section::default();
        out.words(&[self.instructions.len() as u32]);
        for instruction in &self.instructions {
            let mut token = (instruction.op as u32) << OPCODE_SHIFT | instruction.width;
            if instruction.broadcasts {
                token |= BROADCASTS;
            }
            out.words(&[token, instruction.sources.len() as u32]);
            for operand in instruction.sources.iter().chain([&instruction.target]) {
                out.words(&[operand.index.is_some().into()]);
                for lane in operand.lanes() {
                    out.words(&[lane.file as u32, lane.offset]);
                }
            }
        }
        out.words(&END_OF_INSTRUCTIONS);
        // A container has no token after its last part, so this part holds it.
        if self.purpose.is_typed() {
            out.words(&[END]);
        }
        out.0
    }

    /// The shader's registers that a preshader writes. For each of the three files there is the
    /// first register, then the extent up to the last, and then the runs.
    fn encode_ranges(&self) -> Vec<u8> {
        let files = [File::Output, File::BoolOutput, File::IntOutput];
        let written = files.map(|file| self.registers_written(file));
        let mut out = Section::default();
        for registers in &written {
            out.words(&[registers.first().copied().unwrap_or(0)]);
        }
        for registers in &written {
            let extent = registers.last().map_or(0, |last| last + 1 - registers[0]);
            out.words(&[extent]);
        }
        for registers in &written {
            let runs = || registers.chunk_by(|a, b| a + 1 == *b);
            out.words(&[runs().count() as u32]);
            for run in runs() {
                out.words(&[run[0], run.len() as u32]);
            }
        }
        out.0
    }

    /// The registers of `file` that the code writes, in ascending order.
    fn registers_written(&self, file: File) -> Vec<u32> {
        let targets = self.instructions.iter().map(|it| it.target.lane);
        let in_file = targets.filter(|lane| lane.file == file);
        let mut registers: Vec<_> = in_file.map(Lane::register).collect();
        registers.sort_unstable();
        registers.dedup();
        registers
    }

    /// Reads a binary.
    pub fn read(bytes: &[u8]) -> Result<Self, Damage> {
        Self::read_at(Cursor::new(bytes, 0, &Budget::for_size(bytes.len())))
    }

    pub(crate) fn read_at(mut cursor: Cursor<'_>) -> Result<Self, Damage> {
        let start = cursor;
        let (purpose, parts) = if Container::is_container(cursor.rest()) {
            (Purpose::TypedState, read_chunks(cursor)?)
        } else {
            let Some(purpose) = Purpose::from_repr(cursor.word()?) else {
                return Err(start.damage("unknown kind of code"));
            };
            (purpose, read_comments(cursor)?)
        };
        let part = |tag: [u8; 4]| match parts.iter().find(|part| part.tag == tag) {
            Some(part) => Ok(part.data),
            None => Err(start.damage(format!("the code has no {} part", Tag(tag)))),
        };

        let table = part(ConstantTable::TAG)?;
        let inputs = ConstantTable::decode(table.rest())
            .map_err(|error| Damage::new(table.position() + error.offset, error.message))?;
        let literals = part(literals_tag(purpose))?.counted_list(|data| {
            let low = data.word()?;
            let high = if purpose.is_typed() { 0 } else { data.word()? };
            Ok(u64::from(high) << 32 | u64::from(low))
        })?;
        let instructions = part(INSTRUCTIONS)?.counted_list(read_instruction)?;
        Ok(Self {
            purpose,
            inputs,
            literals,
            instructions,
        })
    }
}

fn literals_tag(purpose: Purpose) -> [u8; 4] {
    if purpose.is_typed() { WORDS } else { DOUBLES }
}

fn read_chunks(mut cursor: Cursor<'_>) -> Result<Vec<Part<Cursor<'_>>>, Damage> {
    let whole = cursor.part(cursor.rest().len())?;
    let container = Container::parse_unchecked(whole.rest())
        .map_err(|damage| Damage::new(whole.position() + damage.offset, damage.message))?;
    let mut parts = Vec::new();
    for chunk in container.chunks {
        let data = whole.at(chunk.offset as u32).part(chunk.data.len())?;
        parts.push(Part {
            tag: chunk.tag.0,
            data,
        });
    }
    Ok(parts)
}

fn read_comments(mut cursor: Cursor<'_>) -> Result<Vec<Part<Cursor<'_>>>, Damage> {
    let mut parts = Vec::new();
    loop {
        let token = cursor.word()?;
        if token & 0xffff != COMMENT {
            return Ok(parts);
        }
        let mut data = cursor.part((token >> 16) as usize * 4)?;
        let tag = data.word()?.to_le_bytes();
        parts.push(Part { tag, data });
    }
}

fn read_instruction(cursor: &mut Cursor<'_>) -> Result<Instruction, Damage> {
    let start = *cursor;
    let [token, count] = cursor.words()?;
    let width = token & WIDTH_MASK;
    let op = match Op::from_repr(token >> OPCODE_SHIFT & OPCODE_MASK) {
        Some(op) if op.takes(count as usize) && (1..=4).contains(&width) => op,
        _ => return Err(start.damage(format!("unknown instruction {token:#010x}"))),
    };
    Ok(Instruction {
        op,
        width,
        broadcasts: token & BROADCASTS != 0,
        sources: cursor.list(count, read_operand)?.into(),
        target: read_operand(cursor)?,
    })
}

fn read_operand(cursor: &mut Cursor<'_>) -> Result<Operand, Damage> {
    let index = match cursor.word()? {
        0 => None,
        1 => Some(read_lane(cursor)?),
        _ => return Err(cursor.damage("an operand has several indices")),
    };
    Ok(Operand {
        index,
        lane: read_lane(cursor)?,
    })
}

fn read_lane(cursor: &mut Cursor<'_>) -> Result<Lane, Damage> {
    let [file, offset] = cursor.words()?;
    match File::from_repr(file) {
        Some(file) if offset < MOST_LANES => Ok(Lane { file, offset }),
        _ => Err(cursor.damage("unknown register")),
    }
}
