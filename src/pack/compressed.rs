//! Version 2 of the pack format, which is compressed.
//!
//! One shader alone compresses about fourfold, but its permutations are nearly copies of each
//! other. So binaries are compressed together, in blocks that are unpacked one at a time. The
//! contents are a row of blocks, each of which is:
//!
//! | Bytes | What |
//! |---|---|
//! | 4, 4 | The size of the stream, and the size of what it unpacks to |
//! | | A raw LZMA2 stream, with a dictionary of at most 4 MiB |
//!
//! The first block is the index. The others hold binaries end to end, and are numbered from 0. The
//! index is:
//!
//! | Bytes | What |
//! |---|---|
//! | 16 each | Entries: the binary's block, its offset there, its size, and the size of the name |
//! | | The names, end to end |

use std::io::Read;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use lzma_rust2::Lzma2Reader;

use super::{Fields, Frame, NOT_UTF8, OUT_OF_ORDER, OUTSIDE, PackError};
use crate::sync::lock;

pub(super) const VERSION: u32 = 2;
pub(super) const DICTIONARY_BYTES: u32 = 4 << 20;
/// The most that a block may unpack to. It bounds the memory that a small file can ask for.
pub(super) const MOST_BLOCK_BYTES: u32 = 512 << 20;
const ENTRY_BYTES: u64 = 16;

#[derive(Debug)]
pub(super) struct CompressedPack<'a> {
    /// All the names, end to end.
    names: String,
    entries: Vec<Entry>,
    blocks: Vec<Block<'a>>,
    last_unpacked: Mutex<Option<Unpacked>>,
}

#[derive(Debug)]
struct Entry {
    /// In [`CompressedPack::names`].
    name: Range<u32>,
    block: u32,
    /// In the unpacked block.
    binary: Range<u32>,
}

#[derive(Debug)]
struct Block<'a> {
    stream: &'a [u8],
    size: u32,
}

#[derive(Clone, Debug)]
struct Unpacked {
    block: u32,
    bytes: Arc<Vec<u8>>,
}

impl<'a> CompressedPack<'a> {
    pub fn from_frame(frame: &Frame<'a>) -> Result<Self, PackError> {
        let mut contents = frame.contents()?;
        let index = Block::parse(&mut contents)?;
        let mut blocks = Vec::new();
        while !contents.0.is_empty() {
            blocks.push(Block::parse(&mut contents)?);
        }

        let index = index.unpack()?;
        let mut index = Fields(&index);
        let mut rows = Fields(index.bytes(u64::from(frame.entry_count) * ENTRY_BYTES)?);
        let mut pack = Self {
            names: str::from_utf8(index.0).map_err(|_| NOT_UTF8)?.into(),
            entries: Vec::new(),
            blocks,
            last_unpacked: Mutex::default(),
        };
        for _ in 0..frame.entry_count {
            let entry = pack.next_entry(&mut rows)?;
            pack.entries.push(entry);
        }
        Ok(pack)
    }

    /// Reads the entry that follows those known so far, and checks all its ranges.
    fn next_entry(&self, rows: &mut Fields<'_>) -> Result<Entry, PackError> {
        let range = |start: u32, size| Ok(start..start.checked_add(size).ok_or(OUTSIDE)?);
        let previous = self.entries.last();
        let entry = Entry {
            block: rows.u32()?,
            binary: range(rows.u32()?, rows.u32()?)?,
            name: range(previous.map_or(0, |entry| entry.name.end), rows.u32()?)?,
        };
        let block = self.blocks.get(entry.block as usize).ok_or(OUTSIDE)?;
        let name = self.names.get(widen(&entry.name)).ok_or(OUTSIDE)?;
        if entry.binary.end > block.size {
            return Err(OUTSIDE);
        }
        if previous.is_some_and(|previous| self.name(previous) >= name) {
            return Err(OUT_OF_ORDER);
        }
        Ok(entry)
    }

    fn name(&self, entry: &Entry) -> &str {
        &self.names[widen(&entry.name)]
    }

    pub fn names_by_block(&self) -> Vec<&str> {
        let mut entries: Vec<&Entry> = self.entries.iter().collect();
        entries.sort_by_key(|entry| entry.block);
        entries.into_iter().map(|entry| self.name(entry)).collect()
    }

    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>, PackError> {
        let found = self
            .entries
            .binary_search_by_key(&name, |entry| self.name(entry));
        let Ok(index) = found else { return Ok(None) };
        let entry = &self.entries[index];
        let block = self.unpacked(entry.block)?;
        Ok(Some(block[widen(&entry.binary)].into()))
    }

    fn unpacked(&self, block: u32) -> Result<Arc<Vec<u8>>, PackError> {
        let last = lock(&self.last_unpacked).clone();
        if let Some(last) = last.filter(|last| last.block == block) {
            return Ok(last.bytes);
        }
        let bytes = Arc::new(self.blocks[block as usize].unpack()?);
        *lock(&self.last_unpacked) = Some(Unpacked {
            block,
            bytes: bytes.clone(),
        });
        Ok(bytes)
    }
}

fn widen(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

impl<'a> Block<'a> {
    fn parse(contents: &mut Fields<'a>) -> Result<Self, PackError> {
        let stream_size = contents.u32()?;
        let size = contents.u32()?;
        if size > MOST_BLOCK_BYTES {
            return Err(PackError::Damaged("a block is over the limit of 512 MiB"));
        }
        let stream = contents.bytes(stream_size.into())?;
        Ok(Self { stream, size })
    }

    fn unpack(&self) -> Result<Vec<u8>, PackError> {
        // A stream cannot refer further back than its own start.
        let dictionary = self.size.clamp(lzma_rust2::DICT_SIZE_MIN, DICTIONARY_BYTES);
        // The stated size is not believed until the stream has given that much.
        let mut bytes = Vec::new();
        let read = Lzma2Reader::new(self.stream, dictionary, None)
            .take(u64::from(self.size) + 1)
            .read_to_end(&mut bytes);
        if read.is_err() || bytes.len() != self.size as usize {
            return Err(PackError::Damaged("a block does not unpack"));
        }
        Ok(bytes)
    }
}
