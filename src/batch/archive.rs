//! Outputs that wait for the end of a run: packs, ShaderMake's blobs, and files that replace others.
//!
//! Binaries wait in a nameless file, so memory holds only an index. What is written from it depends on the names and
//! contents alone, not on the order in which jobs ended.

use std::collections::hash_map::{Entry, HashMap};
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::Path;

use hlslc_common::text::to_bytes;

use super::shadermake::Header;
use crate::cli::atomic::{Folders, Staged};
use crate::pack::{ENTRY_BYTES, HEADER_BYTES, MAGIC, VERSION};

/// A binary in a [`Spool`]. Equal binaries have equal places.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    offset: u64,
    size: u32,
}

#[derive(Default)]
pub struct Spool {
    file: Option<File>,
    size: u64,
    places: HashMap<blake3::Hash, Place>,
}

impl Spool {
    pub fn add(&mut self, hash: blake3::Hash, bytes: &[u8]) -> io::Result<Place> {
        let vacant = match self.places.entry(hash) {
            Entry::Occupied(known) => return Ok(*known.get()),
            Entry::Vacant(vacant) => vacant,
        };
        let place = Place {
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
        self.size += u64::from(place.size);
        Ok(*vacant.insert(place))
    }

    pub fn read(&self, place: Place) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; place.size as usize];
        if let Some(mut file) = self.file.as_ref() {
            file.seek(SeekFrom::Start(place.offset))?;
            file.read_exact(&mut bytes)?;
        }
        Ok(bytes)
    }

    /// The names must differ.
    pub fn write_pack(&self, path: &Path, mut entries: Vec<(String, Place)>) -> io::Result<()> {
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        let mut name_at = (HEADER_BYTES + entries.len() * ENTRY_BYTES) as u64;
        let names_end = name_at
            + entries
                .iter()
                .map(|entry| entry.0.len() as u64)
                .sum::<u64>();
        write_file(path, |file| {
            let mut hasher = blake3::Hasher::new();
            let mut put = |bytes: &[u8]| {
                hasher.update(bytes);
                file.write_all(bytes)
            };
            put(&[
                &MAGIC[..],
                &VERSION.to_le_bytes(),
                &(entries.len() as u32).to_le_bytes(),
            ]
            .concat())?;
            let (mut offsets, mut binaries, mut end) = (HashMap::new(), Vec::new(), names_end);
            for (name, place) in &entries {
                let offset = *offsets.entry(place).or_insert_with(|| {
                    let offset = end.next_multiple_of(4);
                    binaries.push(((offset - end) as usize, *place));
                    end = offset + u64::from(place.size);
                    offset
                });
                put([name_at, offset].map(u64::to_le_bytes).as_flattened())?;
                put([name.len() as u32, place.size]
                    .map(u32::to_le_bytes)
                    .as_flattened())?;
                name_at += name.len() as u64;
            }
            entries
                .iter()
                .try_for_each(|(name, _)| put(name.as_bytes()))?;
            for (padding, place) in binaries {
                put(&[0; 3][..padding])?;
                put(&self.read(place)?)?;
            }
            file.write_all(hasher.finalize().as_bytes())
        })
    }

    /// `NVSP`, then for each permutation the sizes of its key and its binary, the key, and the binary. With `variable`,
    /// all that as a C array.
    pub fn write_blob(
        &self,
        path: &Path,
        variable: Option<&str>,
        entries: &[(&str, Place)],
    ) -> io::Result<()> {
        write_file(path, |file| {
            let mut header = variable.map(|variable| Header::new("", variable));
            let mut put = |bytes: &[u8]| match &mut header {
                Some(header) => file.write_all(header.push(bytes).as_bytes()),
                None => file.write_all(bytes),
            };
            put(b"NVSP")?;
            for (key, place) in entries {
                let key = to_bytes(key);
                let sizes = [key.len() as u32, place.size].map(u32::to_le_bytes);
                put(&[sizes.as_flattened(), &key, &self.read(*place)?].concat())?;
            }
            file.write_all(variable.map_or("", |_| Header::END).as_bytes())
        })
    }
}

fn write_file(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut staged = Staged::create(path, Folders::Make)?;
    let mut file = BufWriter::with_capacity(1 << 16, staged.file());
    fill(&mut file)?;
    file.flush()?;
    drop(file);
    staged.commit_if_changed()
}
