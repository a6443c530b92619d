//! The HLIN chunk, which says where each instruction comes from. It is hlslc's own, in place of FXC's PDB.
//!
//! In words: the version, 1; the number of files and where their table is; the number of runs and where theirs is.
//! A file is the position of its NUL-terminated name. A run is the three fields of [`Run`].

use hlslc_common::Name;

use crate::bytes::ChunkWriter;
use crate::{Chunk, Damage};

const VERSION: u32 = 1;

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
        let read_file = |at| {
            let name = chunk.string(chunk.word(at)?)?;
            room = room
                .checked_sub(name.len())
                .ok_or_else(|| chunk.damage(at, "names overlap"))?;
            Ok(name)
        };
        let files = chunk
            .records(file_table, file_count, 4)?
            .map(read_file)
            .collect::<Result<_, _>>()?;
        let read_run = |at| match chunk.words(at)? {
            [first, file, line] if file < file_count => Ok(Run { first, file, line }),
            _ => Err(chunk.damage(at, "a line is in no file")),
        };
        Ok(Self {
            files,
            runs: chunk
                .records(run_table, run_count, 12)?
                .map(read_run)
                .collect::<Result<_, _>>()?,
        })
    }

    /// Appends the data of an HLIN chunk.
    pub fn write(&self, out: &mut Vec<u8>) {
        let mut out = ChunkWriter::new(out);
        out.reserve(5);
        let names: Vec<u32> = self.files.iter().map(|name| out.string(name)).collect();
        let file_table = out.words(&names);
        let run_table = out.position();
        for run in &self.runs {
            out.words(&[run.first, run.file, run.line]);
        }
        out.fill(
            0,
            &[
                VERSION,
                names.len() as u32,
                file_table,
                self.runs.len() as u32,
                run_table,
            ],
        );
    }
}
