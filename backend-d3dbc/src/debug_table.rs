//! The debug comment (`DBUG`): the source line of each instruction, and the variables that
//! instructions write.
//!
//! The header has ten words: its size, the creator, a zero, a count and an offset for each of the
//! files, the instructions and the variables, and the entry point. Offsets count from the header,
//! but that of an instruction counts from the shader's first token. Types are the constant table's.

use hlslc_common::reflection::TypeInfo;
use hlslc_common::{Name, text};

use crate::constant_table::Writer;
use crate::decode::{halves_at, word_at};
use crate::{Comment, ConstantTable, Damage, Shader};

const HEADER_SIZE: usize = 40;
const FILES_FIELD: usize = 12;
const LINES_FIELD: usize = 20;
const VARIABLES_FIELD: usize = 28;
const ENTRY_FIELD: usize = 36;
const LINE_SIZE: usize = 8;
const VARIABLE_SIZE: usize = 20;
const WRITE_SIZE: usize = 12;
/// In place of a file, or of a variable's component.
const NONE: u16 = u16::MAX;
/// Records may be shared, so a small table could describe far more than it holds.
const MOST_BYTES_READ: usize = 1 << 22;

/// Where an instruction comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceLine {
    /// An index into the files of the comment.
    pub file: u16,
    pub line: u32,
}

/// An instruction gives a variable some of its components.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Write {
    pub instruction: u32,
    /// By component of the destination.
    pub components: [Option<u16>; 4],
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct DebugVariable {
    /// The function, if it is a parameter of one.
    pub scope: Option<Name>,
    pub name: Name,
    /// The reader leaves it empty, since listings do not show it.
    pub ty: TypeInfo,
    pub writes: Vec<Write>,
}

/// All that the comment holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct DebugTable {
    pub files: Vec<Name>,
    pub entry: Name,
    /// By instruction. Declarations have none.
    pub lines: Vec<Option<SourceLine>>,
    pub variables: Vec<DebugVariable>,
}

fn halves(low: u16, high: u16) -> u32 {
    u32::from(low) | u32::from(high) << 16
}

impl DebugTable {
    pub const TAG: [u8; 4] = *b"DBUG";

    /// The comment, for a shader whose instructions are at `offsets` without it. It comes first, and
    /// so moves them all. If a comment has no room for the variables they are left out, and if it has
    /// none for the lines there is no comment.
    pub fn encode(&self, offsets: &[usize]) -> Option<Comment> {
        let mut choices = [&self.variables[..], &[]].into_iter();
        let data = choices.find_map(|variables| {
            Some(self.encode_with(offsets, variables)).filter(|it| it.len() <= Comment::CAPACITY)
        })?;
        Some(Comment {
            tag: Self::TAG,
            data,
        })
    }

    fn encode_with(&self, offsets: &[usize], variables: &[DebugVariable]) -> Vec<u8> {
        let mut out = Writer {
            data: vec![0; HEADER_SIZE],
        };
        let words = |out: &mut Writer, words: &[u32]| {
            out.aligned(words.iter().flat_map(|word| word.to_le_bytes()))
        };
        let mut names = Vec::new();
        for name in &self.files {
            names.push(out.data.len() as u32);
            out.data.extend(text::to_bytes(name).iter().chain(&[0]));
        }
        let files = words(&mut out, &names);
        let lines = words(&mut out, &vec![0; 2 * self.lines.len()]);
        let mut records = Vec::new();
        for variable in variables {
            let scope = variable.scope.as_ref().map_or(0, |name| out.text(name));
            let name = out.text(&variable.name);
            let ty = out.ty(&variable.ty);
            let writes = variable.writes.iter().flat_map(|write| {
                let [x, y, z, w] = write.components.map(|it| it.unwrap_or(NONE));
                [write.instruction, halves(x, y), halves(z, w)]
            });
            let writes = words(&mut out, &writes.collect::<Vec<_>>());
            records.extend([scope, name, ty, variable.writes.len() as u32, writes]);
        }
        let records = words(&mut out, &records);
        let entry = out.text(&self.entry);
        let creator = out.text(&ConstantTable::CREATOR);
        let [file_count, line_count, variable_count] =
            [names.len(), self.lines.len(), variables.len()].map(|count| count as u32);
        out.fill(0, &[HEADER_SIZE as u32, creator, 0, file_count, files]);
        out.fill(
            LINES_FIELD,
            &[line_count, lines, variable_count, records, entry],
        );

        // The comment's own length and tag are a token each.
        let shift = 8 + out.data.len().next_multiple_of(4);
        for (index, (line, offset)) in self.lines.iter().zip(offsets).enumerate() {
            let position = match line {
                Some(it) => halves(it.line.min(u16::MAX.into()) as u16, it.file),
                None => halves(0, NONE),
            };
            let record = [position, (offset + shift) as u32];
            out.fill(lines as usize + index * LINE_SIZE, &record);
        }
        out.data
    }

    /// Reads the data of the comment. Each line's file is among the files.
    fn decode(data: &[u8]) -> Result<Self, Damage> {
        let mut reader = Reader {
            data,
            budget: MOST_BYTES_READ,
        };
        let mut table = Self::default();
        if word_at(data, ENTRY_FIELD)? != 0 {
            table.entry = reader.text(ENTRY_FIELD)?;
        }
        for at in reader.records(FILES_FIELD, 4)? {
            table.files.push(reader.text(at)?);
        }
        for at in reader.records(LINES_FIELD, LINE_SIZE)? {
            let [line, file] = halves_at(data, at)?;
            let is_known = usize::from(file) < table.files.len();
            let line = line.into();
            table
                .lines
                .push(is_known.then_some(SourceLine { file, line }));
        }
        for at in reader.records(VARIABLES_FIELD, VARIABLE_SIZE)? {
            let has_scope = word_at(data, at)? != 0;
            let mut variable = DebugVariable {
                scope: has_scope.then(|| reader.text(at)).transpose()?,
                name: reader.text(at + 4)?,
                ..DebugVariable::default()
            };
            // A listing repeats the names at each write.
            let names = variable.name.len() + variable.scope.as_ref().map_or(0, |it| it.len());
            for at in reader.records(at + 12, WRITE_SIZE)? {
                reader.spend(at, names)?;
                variable.writes.push(Write {
                    instruction: word_at(data, at)?,
                    components: halves_at(data, at + 4)?.map(|it| (it != NONE).then_some(it)),
                });
            }
            table.variables.push(variable);
        }
        for line in table.lines.iter().flatten() {
            reader.spend(LINES_FIELD, table.files[usize::from(line.file)].len() / 8)?;
        }
        Ok(table)
    }
}

struct Reader<'a> {
    data: &'a [u8],
    /// What is left of [`MOST_BYTES_READ`].
    budget: usize,
}

impl Reader<'_> {
    fn spend(&mut self, at: usize, bytes: usize) -> Result<(), Damage> {
        let left = self.budget.checked_sub(bytes);
        self.budget = left.ok_or_else(|| Damage::new(at, "there is too much data"))?;
        Ok(())
    }

    /// The offsets of the records whose count and first offset stand at `field`.
    fn records(
        &mut self,
        field: usize,
        size: usize,
    ) -> Result<impl Iterator<Item = usize> + use<>, Damage> {
        let count = word_at(self.data, field)? as usize;
        let first = (word_at(self.data, field + 4)? as usize).min(self.data.len());
        self.spend(field, count.saturating_mul(size))?;
        Ok((0..count).map(move |index| first + index * size))
    }

    /// The text that the word at `pointer` points to.
    fn text(&mut self, pointer: usize) -> Result<Name, Damage> {
        let rest = self.data.get(word_at(self.data, pointer)? as usize..);
        let name = rest.and_then(|rest| std::ffi::CStr::from_bytes_until_nul(rest).ok());
        let name = name.ok_or_else(|| Damage::new(pointer, "a name has no end"))?;
        self.spend(pointer, name.count_bytes())?;
        Ok(text::from_bytes(name.to_bytes()).into())
    }
}

impl Shader {
    /// Gives an assembled shader a debug comment. `place` says which of `files`, and which line of
    /// it, a line of the assembled text is.
    pub fn add_debug_lines(&mut self, files: Vec<Name>, place: impl Fn(u32) -> SourceLine) {
        let lines = self.instructions.iter().map(|it| Some(place(it.position)));
        self.debug = Some(Box::new(DebugTable {
            files,
            lines: lines.collect(),
            ..DebugTable::default()
        }));
    }

    /// What the debug comment of a binary says, if it has one.
    pub(crate) fn debug_table(&self) -> Result<DebugTable, Damage> {
        let Some(data) = self.comment(&DebugTable::TAG) else {
            return Ok(self.debug.as_deref().cloned().unwrap_or_default());
        };
        DebugTable::decode(data).map_err(|error| {
            let message = format!("in the debug comment, {}", error.message);
            Damage::new(error.offset, message)
        })
    }
}
