//! Version 1 of the pack format, whose binaries are read where they lie. Its contents:
//!
//! | Bytes | What |
//! |---|---|
//! | 24 each | Entries: the offsets of name and binary in the file (8 each), then their sizes (4 each) |
//! | | The names, then the binaries, each at a multiple of 4 |

use super::{Fields, Frame, NOT_UTF8, OUT_OF_ORDER, OUTSIDE, PackError};

pub(super) const VERSION: u32 = 1;
pub(super) const ENTRY_BYTES: u64 = 24;

/// A pack that is not compressed, read in place. [`PackReader`](super::PackReader) reads any pack.
#[derive(Clone, Debug)]
pub struct Pack<'a> {
    entries: Vec<(&'a str, &'a [u8])>,
}

impl<'a> Pack<'a> {
    /// Checks the whole file, so that no later call can fail.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, PackError> {
        let frame = Frame::parse(bytes)?;
        if frame.version != VERSION {
            return Err(PackError::Compressed);
        }
        Self::from_frame(&frame)
    }

    pub(super) fn from_frame(frame: &Frame<'a>) -> Result<Self, PackError> {
        let slice = |offset: u64, size: u32| {
            let rest = frame.body.get(usize::try_from(offset).ok()?..)?;
            rest.get(..size as usize)
        };
        let index_bytes = u64::from(frame.entry_count) * ENTRY_BYTES;
        let mut index = Fields(frame.contents()?.bytes(index_bytes)?);
        let mut entries: Vec<(&str, &[u8])> = Vec::with_capacity(frame.entry_count as usize);
        let mut name_bytes = 0;
        for _ in 0..frame.entry_count {
            let name_offset = index.u64()?;
            let binary_offset = index.u64()?;
            let name = slice(name_offset, index.u32()?).ok_or(OUTSIDE)?;
            let binary = slice(binary_offset, index.u32()?).ok_or(OUTSIDE)?;
            // This bounds the time that checking the names takes.
            name_bytes += name.len();
            if name_bytes > frame.body.len() {
                return Err(PackError::Damaged("names overlap"));
            }
            let name = str::from_utf8(name).map_err(|_| NOT_UTF8)?;
            if entries.last().is_some_and(|(last, _)| *last >= name) {
                return Err(OUT_OF_ORDER);
            }
            entries.push((name, binary));
        }
        Ok(Self { entries })
    }

    /// The binary called `name`.
    pub fn get(&self, name: &str) -> Option<&'a [u8]> {
        let found = self.entries.binary_search_by_key(&name, |(name, _)| name);
        let (_, binary) = self.entries[found.ok()?];
        Some(binary)
    }

    /// Every name with its binary, in the order of the names.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (&'a str, &'a [u8])> + '_ {
        self.entries.iter().copied()
    }
}
