//! A nameless file in which binaries wait for the end of a run, so that memory holds only an index.

use std::collections::hash_map::{Entry, HashMap};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

/// Where a binary is in a [`Spool`]. Equal binaries have equal extents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Extent {
    offset: u64,
    pub size: u32,
}

#[derive(Debug, Default)]
pub struct Spool {
    file: Option<File>,
    size: u64,
    extents: HashMap<blake3::Hash, Extent>,
}

impl Spool {
    /// Stores `bytes` unless they are there already. The caller hashes them, so that it can do so
    /// before it takes a lock.
    pub fn add(&mut self, hash: blake3::Hash, bytes: &[u8]) -> io::Result<Extent> {
        let vacant = match self.extents.entry(hash) {
            Entry::Occupied(known) => return Ok(*known.get()),
            Entry::Vacant(vacant) => vacant,
        };
        let extent = Extent {
            offset: self.size,
            size: u32::try_from(bytes.len()).map_err(io::Error::other)?,
        };
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile()?),
        };
        // An earlier write may have failed half way.
        file.seek(SeekFrom::Start(self.size))?;
        file.write_all(bytes)?;
        self.size += u64::from(extent.size);
        Ok(*vacant.insert(extent))
    }

    pub fn read(&mut self, extent: Extent) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; extent.size as usize];
        if let Some(file) = &mut self.file {
            file.seek(SeekFrom::Start(extent.offset))?;
            file.read_exact(&mut bytes)?;
        }
        Ok(bytes)
    }
}
