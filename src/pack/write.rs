//! Writing packs. The bytes depend on the names and the binaries alone, not on their order of
//! arrival.

use std::collections::HashMap;
use std::collections::btree_map::{BTreeMap, Entry};
use std::io::{self, Write};
use std::path::Path;

use super::{ENTRY_BYTES, HEADER_BYTES, MAGIC, VERSION};
use crate::disk::atomic;
use crate::disk::spool::{Extent, Spool};

/// Gathers binaries and writes them as one pack. They wait in a temporary file, not in memory.
#[derive(Debug, Default)]
pub struct PackWriter {
    spool: Spool,
    entries: BTreeMap<String, Extent>,
}

impl PackWriter {
    /// One with no entries.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an entry. A name may come again with the same binary; with another, the error's kind
    /// is [`AlreadyExists`](io::ErrorKind::AlreadyExists).
    pub fn add(&mut self, name: &str, binary: &[u8]) -> io::Result<()> {
        let extent = self.spool.add(blake3::hash(binary), binary)?;
        match self.entries.entry(name.into()) {
            Entry::Vacant(vacant) => {
                vacant.insert(extent);
                Ok(())
            }
            Entry::Occupied(known) if *known.get() == extent => Ok(()),
            Entry::Occupied(_) => Err(io::Error::new(
                io::ErrorKind::AlreadyExists,
                format!("two different binaries are called '{name}'"),
            )),
        }
    }

    /// Writes the pack, and any folders that it needs. The file appears whole or not at all, and
    /// one that already has these bytes keeps its time.
    pub fn write(mut self, path: impl AsRef<Path>) -> io::Result<()> {
        atomic::write_if_changed(path.as_ref(), |file| {
            let mut out = Checksummed {
                file,
                hasher: blake3::Hasher::new(),
            };
            self.write_plain(&mut out)?;
            out.file.write_all(out.hasher.finalize().as_bytes())
        })
    }

    fn write_plain(&mut self, out: &mut Checksummed<'_>) -> io::Result<()> {
        out.put(MAGIC)?;
        out.put(&VERSION.to_le_bytes())?;
        out.put(&(self.entries.len() as u32).to_le_bytes())?;

        let name_bytes: usize = self.entries.keys().map(String::len).sum();
        let mut name_offset = (HEADER_BYTES + self.entries.len() * ENTRY_BYTES) as u64;
        let mut end = name_offset + name_bytes as u64;
        let mut offsets = HashMap::new();
        // Each distinct binary, after the number of bytes that align it.
        let mut binaries = Vec::new();
        for (name, extent) in &self.entries {
            let offset = *offsets.entry(extent).or_insert_with(|| {
                let offset = end.next_multiple_of(4);
                binaries.push(((offset - end) as usize, *extent));
                end = offset + u64::from(extent.size);
                offset
            });
            out.put(&name_offset.to_le_bytes())?;
            out.put(&offset.to_le_bytes())?;
            out.put(&(name.len() as u32).to_le_bytes())?;
            out.put(&extent.size.to_le_bytes())?;
            name_offset += name.len() as u64;
        }
        for name in self.entries.keys() {
            out.put(name.as_bytes())?;
        }
        for (padding, extent) in binaries {
            out.put(&[0; 3][..padding])?;
            out.put(&self.spool.read(extent)?)?;
        }
        Ok(())
    }
}

/// A file, and the hash of what has been written to it.
struct Checksummed<'a> {
    file: &'a mut dyn Write,
    hasher: blake3::Hasher,
}

impl Checksummed<'_> {
    fn put(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.hasher.update(bytes);
        self.file.write_all(bytes)
    }
}
