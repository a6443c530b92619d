//! Checked reads from a chunk, and the appends that writers share.

use std::ffi::CStr;

use hlslc_common::Name;

use crate::Chunk;

/// Why a binary cannot be read, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message} at offset {offset:#x}")]
pub struct Damage {
    /// In bytes, from the start of the file.
    pub offset: usize,
    pub message: String,
}

impl Damage {
    /// Damage at `offset` bytes from the start of the file.
    #[cold]
    pub fn new(offset: usize, message: impl Into<String>) -> Self {
        Self {
            offset,
            message: message.into(),
        }
    }
}

impl<'a> Chunk<'a> {
    /// Damage at `at` bytes into this chunk.
    #[cold]
    pub fn damage(&self, at: usize, message: impl std::fmt::Display) -> Damage {
        Damage::new(
            self.offset + at.min(self.data.len()),
            format!("{} chunk: {message}", self.tag),
        )
    }

    /// The `length` bytes at `at`.
    pub fn bytes(&self, at: usize, length: usize) -> Result<&'a [u8], Damage> {
        let bytes = self.data.get(at..).and_then(|rest| rest.get(..length));
        bytes.ok_or_else(|| self.damage(at, "data runs past the end"))
    }

    /// The `N` little-endian words at `at`.
    pub fn words<const N: usize>(&self, at: usize) -> Result<[u32; N], Damage> {
        let (words, _) = self.bytes(at, N * 4)?.as_chunks::<4>();
        Ok(std::array::from_fn(|index| {
            u32::from_le_bytes(words[index])
        }))
    }

    /// The little-endian word at `at`.
    pub fn word(&self, at: usize) -> Result<u32, Damage> {
        self.words(at).map(|[word]| word)
    }

    /// The positions of `count` records of `size` bytes that start at `at`, all of them inside the
    /// chunk.
    pub fn records(
        &self,
        at: u32,
        count: u32,
        size: usize,
    ) -> Result<impl Iterator<Item = usize> + use<>, Damage> {
        let at = at as usize;
        let count = count as usize;
        if count != 0 {
            self.bytes(at, count.saturating_mul(size))?;
        }
        Ok((0..count).map(move |index| at + index * size))
    }

    /// The bytes from `at` up to the next NUL.
    pub fn c_string(&self, at: u32) -> Result<&'a [u8], Damage> {
        const LONGEST: usize = 1 << 16;
        let rest = self.data.get(at as usize..).unwrap_or_default();
        match CStr::from_bytes_until_nul(&rest[..rest.len().min(LONGEST)]) {
            Ok(string) => Ok(string.to_bytes()),
            Err(_) => Err(self.damage(at as usize, "a name has no end")),
        }
    }

    /// The NUL-terminated name at `at`.
    pub fn string(&self, at: u32) -> Result<Name, Damage> {
        Ok(Name::new(String::from_utf8_lossy(self.c_string(at)?)))
    }
}

/// The low and the high half of a word.
pub(crate) fn halves(word: u32) -> (u16, u16) {
    (word as u16, (word >> 16) as u16)
}

/// The word that holds two halves.
pub(crate) fn pair(low: u16, high: u16) -> u32 {
    u32::from(low) | u32::from(high) << 16
}

/// Appends to a chunk whose data starts at `start` in `out`. Positions count from there, and each
/// method that appends returns the position of what it wrote.
pub(crate) struct ChunkWriter<'a> {
    out: &'a mut Vec<u8>,
    start: usize,
}

impl<'a> ChunkWriter<'a> {
    pub fn new(out: &'a mut Vec<u8>) -> Self {
        Self {
            start: out.len(),
            out,
        }
    }

    pub fn position(&self) -> u32 {
        (self.out.len() - self.start) as u32
    }

    /// Pads to a whole word with FXC's filler.
    pub fn align(&mut self) -> u32 {
        const FILLER: u8 = 0xab;
        let length = self.position().next_multiple_of(4) as usize;
        self.out.resize(self.start + length, FILLER);
        self.position()
    }

    pub fn words(&mut self, words: &[u32]) -> u32 {
        let at = self.align();
        self.out
            .extend(words.iter().flat_map(|word| word.to_le_bytes()));
        at
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> u32 {
        let at = self.align();
        self.out.extend_from_slice(bytes);
        at
    }

    pub fn string(&mut self, text: &str) -> u32 {
        self.c_string(text.as_bytes())
    }

    pub fn c_string(&mut self, bytes: &[u8]) -> u32 {
        let at = self.position();
        self.out.extend_from_slice(bytes);
        self.out.push(0);
        at
    }

    /// Makes room for `words` words that [`Self::fill`] will write.
    pub fn reserve(&mut self, words: usize) -> u32 {
        let at = self.align();
        self.out.resize(self.out.len() + words * 4, 0);
        at
    }

    pub fn fill(&mut self, at: u32, words: &[u32]) {
        let (slots, _) = self.out[self.start + at as usize..].as_chunks_mut::<4>();
        for (slot, word) in slots.iter_mut().zip(words) {
            *slot = word.to_le_bytes();
        }
    }
}
