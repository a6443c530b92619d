//! The HLIN chunk, which says where each instruction comes from. It is hlslc's own, in place of
//! FXC's PDB.
//!
//! The header has five words: the version, which is 1; the number of files; the position of their
//! table; the number of runs; and the position of theirs. A file is the position of its
//! NUL-terminated name, in the bytes that the file system has for it. A run is the three fields of
//! [`Run`].

use hlslc_common::{Name, text};

use crate::bytes::ChunkWriter;
use crate::{Chunk, Damage};

const VERSION: u32 = 1;
const HEADER_WORDS: usize = 5;
const RUN_BYTES: usize = 12;

/// Instructions in a row that come from one line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    /// The position of the first among the instructions, leaving out declarations and labels.
    pub first: u32,
    /// A position in [`SourceLines::files`].
    pub file: u32,
    pub line: u32,
}

/// All that an HLIN chunk holds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourceLines {
    pub files: Vec<Name>,
    /// In the order of the code.
    pub runs: Vec<Run>,
}

impl SourceLines {
    /// Reads an HLIN chunk. Every run's file is in the list.
    pub fn read(chunk: Chunk<'_>) -> Result<Self, Damage> {
        let [version, file_count, file_table, run_count, run_table] = chunk.words(0)?;
        if version != VERSION {
            return Err(chunk.damage(0, format_args!("version {version} is not known")));
        }
        // Names that overlap could take far more memory than the chunk does.
        let mut room = 3 * chunk.data.len();
        let mut lines = Self::default();
        for at in chunk.records(file_table, file_count, 4)? {
            let name = Name::new(text::from_bytes(chunk.c_string(chunk.word(at)?)?));
            let Some(left) = room.checked_sub(name.len()) else {
                return Err(chunk.damage(at, "names overlap"));
            };
            room = left;
            lines.files.push(name);
        }
        for at in chunk.records(run_table, run_count, RUN_BYTES)? {
            let [first, file, line] = chunk.words(at)?;
            if file >= file_count {
                return Err(chunk.damage(at, "a line is in no file"));
            }
            lines.runs.push(Run { first, file, line });
        }
        Ok(lines)
    }

    /// Appends the data of an HLIN chunk.
    pub fn write(&self, out: &mut Vec<u8>) {
        let mut out = ChunkWriter::new(out);
        out.reserve(HEADER_WORDS);
        let names: Vec<u32> = self
            .files
            .iter()
            .map(|name| out.c_string(&text::to_bytes(name)))
            .collect();
        let file_table = out.words(&names);
        let run_table = out.position();
        for run in &self.runs {
            out.words(&[run.first, run.file, run.line]);
        }
        let file_count = names.len() as u32;
        let run_count = self.runs.len() as u32;
        out.fill(0, &[VERSION, file_count, file_table, run_count, run_table]);
    }
}
