//! Writing packs. The bytes depend on the names and the binaries alone, not on their order of
//! arrival.

use std::collections::HashMap;
use std::collections::btree_map::{BTreeMap, Entry};
use std::io::{self, Write};
use std::path::Path;

use lzma_rust2::{Lzma2Options, Lzma2Writer};
use rayon::prelude::*;

use super::compressed::{DICTIONARY_BYTES, MOST_BLOCK_BYTES};
use super::{HEADER_BYTES, MAGIC, compressed, plain};
use crate::disk::atomic;
use crate::disk::spool::{Extent, Spool};

/// Larger blocks compress better, and make reading one binary slower.
const BLOCK_BYTES: u32 = DICTIONARY_BYTES;
/// The strongest of LZMA's fast presets.
const LZMA_PRESET: u32 = 3;

/// How a pack stores its binaries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Compression {
    /// As they are, so that [`Pack`](crate::Pack) can read them in place.
    #[default]
    None,
    /// In blocks of LZMA2, which [`PackReader`](crate::PackReader) reads.
    Lzma2,
}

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
    pub fn write(mut self, path: impl AsRef<Path>, compression: Compression) -> io::Result<()> {
        atomic::write_if_changed(path.as_ref(), |file| {
            let mut out = Checksummed {
                file,
                hasher: blake3::Hasher::new(),
            };
            match compression {
                Compression::None => self.write_plain(&mut out)?,
                Compression::Lzma2 => self.write_compressed(&mut out)?,
            }
            out.file.write_all(out.hasher.finalize().as_bytes())
        })
    }

    fn write_header(&self, version: u32, out: &mut Checksummed<'_>) -> io::Result<()> {
        out.put(MAGIC)?;
        out.put(&version.to_le_bytes())?;
        out.put(&(self.entries.len() as u32).to_le_bytes())
    }

    fn write_plain(&mut self, out: &mut Checksummed<'_>) -> io::Result<()> {
        self.write_header(plain::VERSION, out)?;
        let name_bytes: usize = self.entries.keys().map(String::len).sum();
        let mut name_offset = HEADER_BYTES as u64 + self.entries.len() as u64 * plain::ENTRY_BYTES;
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

    fn write_compressed(&mut self, out: &mut Checksummed<'_>) -> io::Result<()> {
        self.write_header(compressed::VERSION, out)?;
        let (index, blocks) = self.lay_out_blocks();
        out.put(&compress(&index)?)?;
        // Only as many blocks are in memory as there are threads to compress them.
        for group in blocks.chunks(rayon::current_num_threads()) {
            let mut unpacked = Vec::new();
            for binaries in group {
                let mut block = Vec::new();
                for &extent in binaries {
                    block.extend(self.spool.read(extent)?);
                }
                unpacked.push(block);
            }
            let packed: Vec<_> = unpacked.par_iter().map(|block| compress(block)).collect();
            for block in packed {
                out.put(&block?)?;
            }
        }
        Ok(())
    }

    /// Gives the index, and the binaries of each block. They are in the order of their names, which
    /// puts the permutations of a shader side by side.
    fn lay_out_blocks(&self) -> (Vec<u8>, Vec<Vec<Extent>>) {
        let mut index = Vec::new();
        let mut blocks: Vec<Vec<Extent>> = Vec::new();
        let mut filled: u32 = 0;
        let mut positions = HashMap::new();
        for (name, &extent) in &self.entries {
            let (block, offset) = *positions.entry(extent).or_insert_with(|| {
                if blocks.is_empty() || filled.saturating_add(extent.size) > BLOCK_BYTES {
                    blocks.push(Vec::new());
                    filled = 0;
                }
                let block = blocks.len() - 1;
                blocks[block].push(extent);
                let offset = filled;
                filled += extent.size;
                (block as u32, offset)
            });
            for field in [block, offset, extent.size, name.len() as u32] {
                index.extend(field.to_le_bytes());
            }
        }
        for name in self.entries.keys() {
            index.extend(name.as_bytes());
        }
        (index, blocks)
    }
}

/// A block of a compressed pack, with its two sizes.
fn compress(bytes: &[u8]) -> io::Result<Vec<u8>> {
    if bytes.len() > MOST_BLOCK_BYTES as usize {
        return Err(io::Error::other(
            "the index or a binary is over the limit of 512 MiB for a compressed pack",
        ));
    }
    let size = bytes.len() as u32;
    let mut options = Lzma2Options::with_preset(LZMA_PRESET);
    options.lzma_options.dict_size = size.clamp(lzma_rust2::DICT_SIZE_MIN, DICTIONARY_BYTES);
    let mut writer = Lzma2Writer::new(Vec::new(), options);
    writer.write_all(bytes)?;
    let stream = writer.finish()?;
    let sizes = [stream.len() as u32, size].map(u32::to_le_bytes);
    Ok([sizes.as_flattened(), &stream].concat())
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
