//! ShaderMake's outputs: its blobs of permutations, and its C headers.

use std::io::{self, Write};
use std::path::Path;

use hlslc_common::text::to_bytes;

use crate::disk::atomic;
use crate::disk::spool::{Extent, Spool};

/// The permutations of one shader, as their jobs end.
pub struct Blob {
    /// If there is one, the blob is written as a C array.
    pub variable: Option<String>,
    pub entries: Vec<BlobEntry>,
}

pub struct BlobEntry {
    /// The index of its job.
    pub job: usize,
    pub key: String,
    pub binary: Extent,
}

impl Blob {
    /// Writes `NVSP`, then for each permutation in the order of the list: the sizes of its key and
    /// its binary, the key, and the binary.
    pub fn write(mut self, path: &Path, spool: &mut Spool) -> io::Result<()> {
        self.entries.sort_by_key(|entry| entry.job);
        let mut write_entries = |out: &mut dyn Write| {
            out.write_all(b"NVSP")?;
            for entry in &self.entries {
                let key = to_bytes(&entry.key);
                out.write_all(&(key.len() as u32).to_le_bytes())?;
                out.write_all(&entry.binary.size.to_le_bytes())?;
                out.write_all(&key)?;
                out.write_all(&spool.read(entry.binary)?)?;
            }
            Ok(())
        };
        atomic::write_if_changed(path, |file| match &self.variable {
            Some(variable) => write_header(file, "", variable, write_entries),
            None => write_entries(file),
        })
    }
}

/// The header of one permutation.
pub fn header(key: &str, variable: &str, binary: &[u8]) -> Vec<u8> {
    let mut text = Vec::new();
    write_header(&mut text, key, variable, |array| array.write_all(binary))
        .expect("a vector takes every write");
    text
}

/// Writes a header whose array holds the bytes that `fill` writes.
fn write_header(
    out: &mut dyn Write,
    key: &str,
    variable: &str,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    out.write_all(&to_bytes(&format!(
        "// {{{key}}}\nconst uint8_t {variable}[] = {{"
    )))?;
    fill(&mut ArrayWriter {
        out,
        line_length: usize::MAX,
    })?;
    out.write_all(b"\n};\n")
}

/// Writes bytes as the elements of a C array.
struct ArrayWriter<'a> {
    out: &'a mut dyn Write,
    line_length: usize,
}

impl Write for ArrayWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        /// As in ShaderMake, a line ends once it is longer than this.
        const LINE_LENGTH: usize = 128;
        let mut text = Vec::with_capacity(bytes.len() * 4);
        for byte in bytes {
            if self.line_length > LINE_LENGTH {
                text.extend_from_slice(b"\n    ");
                self.line_length = 0;
            }
            let start = text.len();
            write!(text, "{byte},")?;
            self.line_length += text.len() - start;
        }
        self.out.write_all(&text)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
