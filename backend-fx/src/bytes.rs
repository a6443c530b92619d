//! Checked sequential reads, and the appends that the writers share.

use std::cell::Cell;

use hlslc_common::text;
use hlslc_dxbc::Damage;

/// How deeply a reader follows structs within structs.
pub(crate) const DEEPEST_TYPE: u32 = 64;

/// How many more bytes a reader may take. A small file can point to one record many times, so
/// without a limit it could take any amount of time and memory.
#[derive(Debug)]
pub(crate) struct Budget(Cell<usize>);

impl Budget {
    /// Enough to read any well-formed file of `size` bytes.
    pub fn for_size(size: usize) -> Self {
        const READS_OF_EACH_BYTE: usize = 64;
        const LEAST: usize = 1 << 16;
        Self(Cell::new(
            size.saturating_mul(READS_OF_EACH_BYTE)
                .saturating_add(LEAST),
        ))
    }
}

/// A position in a part of a file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cursor<'a> {
    data: &'a [u8],
    /// Where `data` starts in the file.
    origin: usize,
    at: usize,
    budget: &'a Budget,
}

impl<'a> Cursor<'a> {
    pub fn new(data: &'a [u8], origin: usize, budget: &'a Budget) -> Self {
        Self {
            data,
            origin,
            at: 0,
            budget,
        }
    }

    /// A second cursor, `offset` bytes into the same part.
    pub fn at(&self, offset: u32) -> Self {
        Self {
            at: offset as usize,
            ..*self
        }
    }

    /// The position in the file.
    pub fn position(&self) -> usize {
        self.origin + self.at.min(self.data.len())
    }

    pub fn rest(&self) -> &'a [u8] {
        self.data.get(self.at..).unwrap_or_default()
    }

    #[cold]
    pub fn damage(&self, message: impl Into<String>) -> Damage {
        Damage::new(self.position(), message)
    }

    pub fn bytes(&mut self, length: usize) -> Result<&'a [u8], Damage> {
        let Some(bytes) = self.rest().get(..length) else {
            return Err(self.damage("data runs past the end"));
        };
        let Some(left) = self.budget.0.get().checked_sub(length) else {
            return Err(self.damage("records refer to each other too often"));
        };
        self.budget.0.set(left);
        self.at += length;
        Ok(bytes)
    }

    /// The next `length` bytes, as a part of their own.
    pub fn part(&mut self, length: usize) -> Result<Self, Damage> {
        let origin = self.position();
        Ok(Self::new(self.bytes(length)?, origin, self.budget))
    }

    /// A part that starts with its length.
    pub fn sized_part(&mut self) -> Result<Self, Damage> {
        let length = self.word()?;
        self.part(length as usize)
    }

    pub fn align(&mut self) {
        self.at = self.at.next_multiple_of(4);
    }

    pub fn words<const N: usize>(&mut self) -> Result<[u32; N], Damage> {
        let (words, _) = self.bytes(N * 4)?.as_chunks::<4>();
        Ok(std::array::from_fn(|index| {
            u32::from_le_bytes(words[index])
        }))
    }

    pub fn word(&mut self) -> Result<u32, Damage> {
        self.words().map(|[word]| word)
    }

    pub fn word_list(&mut self, count: u32) -> Result<Vec<u32>, Damage> {
        let (words, _) = self
            .bytes((count as usize).saturating_mul(4))?
            .as_chunks::<4>();
        Ok(words.iter().map(|word| u32::from_le_bytes(*word)).collect())
    }

    /// Reads `count` records, each of which must take at least a word.
    pub fn list<T>(
        &mut self,
        count: u32,
        mut read: impl FnMut(&mut Self) -> Result<T, Damage>,
    ) -> Result<Vec<T>, Damage> {
        if count as usize > self.rest().len() / 4 {
            return Err(self.damage(format!("{count} records do not fit")));
        }
        (0..count).map(|_| read(self)).collect()
    }

    /// Reads a count, and then that many records.
    pub fn counted_list<T>(
        &mut self,
        read: impl FnMut(&mut Self) -> Result<T, Damage>,
    ) -> Result<Vec<T>, Damage> {
        let count = self.word()?;
        self.list(count, read)
    }

    /// The text up to the next NUL, or to the end of the part.
    pub fn text(&mut self) -> Result<String, Damage> {
        let rest = self.rest();
        let length = rest
            .iter()
            .position(|&byte| byte == 0)
            .unwrap_or(rest.len());
        Ok(text::from_bytes(self.bytes(length)?).into_owned())
    }
}

/// A growing part of a file. Each append returns where it starts.
#[derive(Debug, Default)]
pub(crate) struct Section(pub Vec<u8>);

impl Section {
    pub fn position(&self) -> u32 {
        self.0.len() as u32
    }

    pub fn words(&mut self, words: &[u32]) -> u32 {
        let at = self.position();
        self.0
            .extend(words.iter().flat_map(|word| word.to_le_bytes()));
        at
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> u32 {
        let at = self.position();
        self.0.extend_from_slice(bytes);
        at
    }

    /// Appends what `write` does, after its length.
    pub fn sized(&mut self, write: impl FnOnce(&mut Self)) -> u32 {
        let at = self.words(&[0]);
        write(self);
        self.set(at, self.position() - at - 4);
        at
    }

    /// Appends `bytes`, after their length.
    pub fn sized_bytes(&mut self, bytes: &[u8]) -> u32 {
        let at = self.words(&[bytes.len() as u32]);
        self.bytes(bytes);
        at
    }

    /// Appends `text` and a NUL.
    pub fn text(&mut self, text: &str) -> u32 {
        let at = self.bytes(&text::to_bytes(text));
        self.0.push(0);
        at
    }

    /// Pads with zeros to a whole number of words.
    pub fn align(&mut self) {
        self.0.resize(self.0.len().next_multiple_of(4), 0);
    }

    /// Overwrites the word at `at`.
    pub fn set(&mut self, at: u32, word: u32) {
        self.0[at as usize..][..4].copy_from_slice(&word.to_le_bytes());
    }
}
