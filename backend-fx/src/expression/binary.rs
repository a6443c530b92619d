//! The stored forms of code: comment blocks after a version token or, in later effects, the chunks of a container.

use hlslc_backend_d3dbc::{Comment, ConstantTable};
use hlslc_dxbc::{Container, ContainerWriter, Damage, Tag};

use super::{Code, File, Instruction, Lane, Op, Operand, Purpose};
use crate::bytes::{Budget, Cursor, Section};

const DOUBLES: [u8; 4] = *b"CLIT";
const WORDS: [u8; 4] = *b"CLI4";
const INSTRUCTIONS: [u8; 4] = *b"FXLC";
const RANGES: [u8; 4] = *b"PRSI";
const COMMENT: u32 = 0xfffe;
const END: u32 = 0xffff;
/// No operand may lie further into its file, so that running damaged code takes little memory.
const MOST_LANES: u32 = 1 << 20;

impl Code {
    /// The tag of the comment block in which a shader carries its preshader.
    pub const TAG: [u8; 4] = *b"PRES";

    /// Whether `bytes` start as a texture shader does.
    pub fn is_texture_shader(bytes: &[u8]) -> bool {
        bytes.starts_with(&(Purpose::Texture as u32).to_le_bytes())
    }

    /// Whether every part is short enough for its length field.
    pub(crate) fn fits(&self) -> bool {
        self.purpose == Purpose::TypedState
            || self
                .parts()
                .iter()
                .all(|(_, data)| data.len() <= Comment::CAPACITY)
    }

    /// The binary.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut parts = self.parts();
        if self.purpose == Purpose::TypedState {
            parts
                .iter_mut()
                .filter(|part| part.0 == INSTRUCTIONS)
                .for_each(|part| part.1.extend(END.to_le_bytes()));
            let mut container = ContainerWriter::new(parts.len());
            parts
                .iter()
                .for_each(|(tag, data)| container.add(Tag(*tag), data));
            return container.finish();
        }
        let mut out = Section::default();
        out.words(&[self.purpose as u32]);
        for (tag, data) in parts {
            out.words(&[COMMENT | (data.len() as u32 / 4 + 1) << 16]);
            out.bytes(&tag);
            out.bytes(&data);
        }
        out.words(&[END]);
        out.0
    }

    fn parts(&self) -> Vec<([u8; 4], Vec<u8>)> {
        let mut table = self.inputs.encode().data;
        table.resize(table.len().next_multiple_of(4), 0xab);
        let mut parts = vec![(ConstantTable::TAG, table)];
        if self.purpose == Purpose::Preshader {
            parts.push((RANGES, self.ranges()));
        }
        let (tag, size) = if self.purpose == Purpose::TypedState {
            (WORDS, 4)
        } else {
            (DOUBLES, 8)
        };
        let mut literals = Section::default();
        literals.words(&[self.literals.len() as u32]);
        self.literals
            .iter()
            .for_each(|bits| _ = literals.bytes(&bits.to_le_bytes()[..size]));

        let mut code = Section::default();
        code.words(&[self.instructions.len() as u32]);
        for instruction in &self.instructions {
            let token = u32::from(instruction.broadcasts) << 31
                | (instruction.op as u32) << 20
                | instruction.width;
            code.words(&[token, instruction.sources.len() as u32]);
            for operand in instruction.sources.iter().chain([&instruction.target]) {
                code.words(&[operand.index.is_some().into()]);
                for lane in operand.index.iter().chain([&operand.lane]) {
                    code.words(&[lane.file as u32, lane.offset]);
                }
            }
        }
        code.words(&[0xf0f0_f0f0, 0x0f0f_0f0f]);
        parts.extend([(tag, literals.0), (INSTRUCTIONS, code.0)]);
        parts
    }

    /// The shader's registers that a preshader writes: for each file their extent, and then each run of them.
    fn ranges(&self) -> Vec<u8> {
        let runs = [File::Output, File::BoolOutput, File::IntOutput].map(|file| {
            let targets = self
                .instructions
                .iter()
                .map(|instruction| instruction.target.lane);
            let mut registers: Vec<_> = targets
                .filter(|lane| lane.file == file)
                .map(|lane| lane.offset / 4)
                .collect();
            registers.sort_unstable();
            registers.dedup();
            registers
                .chunk_by(|a, b| a + 1 == *b)
                .map(|run| [run[0], run.len() as u32])
                .collect::<Vec<_>>()
        });
        let firsts = runs
            .each_ref()
            .map(|runs| runs.first().map_or(0, |run| run[0]));
        let mut out = Section::default();
        out.words(&firsts);
        for (runs, first) in runs.iter().zip(firsts) {
            out.words(&[runs
                .last()
                .map_or(0, |[start, count]| start + count - first)]);
        }
        for runs in &runs {
            out.words(&[runs.len() as u32]);
            out.words(runs.as_flattened());
        }
        out.0
    }

    /// Reads a binary.
    pub fn read(bytes: &[u8]) -> Result<Self, Damage> {
        Self::read_at(Cursor::new(bytes, 0, &Budget::for_size(bytes.len())))
    }

    pub(crate) fn read_at(mut cursor: Cursor<'_>) -> Result<Self, Damage> {
        let (start, mut parts) = (cursor, Vec::new());
        let purpose = if Container::is_container(cursor.rest()) {
            let moved =
                |damage: Damage| Damage::new(start.position() + damage.offset, damage.message);
            let whole = cursor.part(cursor.rest().len())?;
            for chunk in Container::parse_unchecked(whole.rest())
                .map_err(moved)?
                .chunks
            {
                parts.push((
                    chunk.tag.0,
                    whole.at(chunk.offset as u32).part(chunk.data.len())?,
                ));
            }
            Purpose::TypedState
        } else {
            let purpose = Purpose::from_repr(cursor.word()?)
                .ok_or_else(|| start.damage("unknown kind of code"))?;
            while let token = cursor.word()?
                && token & 0xffff == COMMENT
            {
                let mut part = cursor.part((token >> 16) as usize * 4)?;
                parts.push((part.word()?.to_le_bytes(), part));
            }
            purpose
        };
        let part = |tag: [u8; 4]| {
            let found = parts.iter().find(|part| part.0 == tag).map(|part| part.1);
            found.ok_or_else(|| start.damage(format!("the code has no {} part", Tag(tag))))
        };

        let table = part(ConstantTable::TAG)?;
        let inputs = ConstantTable::decode(table.rest());
        let inputs =
            inputs.map_err(|error| Damage::new(table.position() + error.offset, error.message))?;
        let typed = purpose == Purpose::TypedState;
        let mut data = part(if typed { WORDS } else { DOUBLES })?;
        let count = data.word()?;
        let literals = data.list(count, |data| {
            Ok(u64::from(data.word()?)
                | if typed {
                    0
                } else {
                    u64::from(data.word()?) << 32
                })
        })?;
        let mut data = part(INSTRUCTIONS)?;
        let count = data.word()?;
        Ok(Self {
            purpose,
            inputs,
            literals,
            instructions: data.list(count, read_instruction)?,
        })
    }
}

fn read_instruction(cursor: &mut Cursor<'_>) -> Result<Instruction, Damage> {
    let start = *cursor;
    let [token, count] = cursor.words()?;
    let (op, width) = (Op::from_repr(token >> 20 & 0x7ff), token & 0xffff);
    let op = op.filter(|op| op.takes(count as usize) && (1..=4).contains(&width));
    let op = op.ok_or_else(|| start.damage(format!("unknown instruction {token:#010x}")))?;
    let sources = cursor.list(count, read_operand)?.into();
    Ok(Instruction {
        op,
        width,
        broadcasts: token >> 31 != 0,
        sources,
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
    let file = File::from_repr(file).filter(|_| offset < MOST_LANES);
    Ok(Lane {
        file: file.ok_or_else(|| cursor.damage("unknown register"))?,
        offset,
    })
}
