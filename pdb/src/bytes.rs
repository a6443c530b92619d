//! Little-endian fields: appends for the writer, and checked reads for the reader.

use hlslc_common::text;

/// Why a PDB cannot be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    #[error("it is not a PDB")]
    NoSignature,
    #[error("data runs past the end")]
    Truncated,
    #[error("its blocks are not laid out as a PDB's")]
    Blocks,
    #[error("it refers to a stream, a file or a function that it lacks")]
    Missing,
    #[error("it holds more than a shader's PDB can")]
    TooLarge,
}

/// Longer names are cut, so that a record with one fits its length field.
const LONGEST_NAME: usize = 4096;

pub(crate) trait Append {
    fn half(&mut self, value: u16) -> &mut Self;
    fn words(&mut self, values: &[u32]) -> &mut Self;
    /// With a zero after it.
    fn name(&mut self, name: &str) -> &mut Self;
    /// Adds zeros up to a whole word.
    fn align(&mut self) -> &mut Self;
    fn set_word(&mut self, at: usize, value: u32);

    fn word(&mut self, value: u32) -> &mut Self {
        self.words(&[value])
    }

    fn halves(&mut self, values: &[u16]) -> &mut Self {
        values.iter().fold(self, |out, &value| out.half(value))
    }
}

/// The bytes that stand for `name` in any table.
pub(crate) fn name_bytes(name: &str) -> Vec<u8> {
    let name = &name[..name.floor_char_boundary(LONGEST_NAME)];
    let mut bytes = text::to_bytes(name).into_owned();
    bytes.retain(|&byte| byte != 0);
    bytes
}

impl Append for Vec<u8> {
    fn half(&mut self, value: u16) -> &mut Self {
        self.extend(value.to_le_bytes());
        self
    }

    fn words(&mut self, values: &[u32]) -> &mut Self {
        self.extend(values.iter().flat_map(|value| value.to_le_bytes()));
        self
    }

    fn name(&mut self, name: &str) -> &mut Self {
        self.extend(name_bytes(name));
        self.push(0);
        self
    }

    fn align(&mut self) -> &mut Self {
        self.resize(self.len().next_multiple_of(4), 0);
        self
    }

    fn set_word(&mut self, at: usize, value: u32) {
        self[at..at + 4].copy_from_slice(&value.to_le_bytes());
    }
}

/// The bytes that are still to be read.
#[derive(Clone, Copy)]
pub(crate) struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    pub fn take(&mut self, length: usize) -> Result<&'a [u8], Malformed> {
        self.0.split_off(..length).ok_or(Malformed::Truncated)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], Malformed> {
        self.take(N)?.try_into().map_err(|_| Malformed::Truncated)
    }

    pub fn byte(&mut self) -> Result<u8, Malformed> {
        self.array().map(u8::from_le_bytes)
    }

    pub fn half(&mut self) -> Result<u16, Malformed> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn word(&mut self) -> Result<u32, Malformed> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn words<const N: usize>(&mut self) -> Result<[u32; N], Malformed> {
        let (words, _) = self.take(4 * N)?.as_chunks();
        Ok(std::array::from_fn(|at| u32::from_le_bytes(words[at])))
    }

    /// As many bytes as the next word says.
    pub fn sized(&mut self) -> Result<&'a [u8], Malformed> {
        let length = self.word()?;
        self.take(length as usize)
    }

    pub fn name(&mut self) -> Result<String, Malformed> {
        let mut bytes = self.0.iter().take(LONGEST_NAME + 1);
        let length = bytes.position(|&byte| byte == 0);
        let name = self.take(length.ok_or(Malformed::Truncated)?)?;
        self.take(1)?;
        Ok(text::from_bytes(name).into())
    }

    /// The kind and the contents of a CodeView record.
    pub fn record(&mut self) -> Result<(u16, Self), Malformed> {
        let length = self.half()?;
        let mut record = Self(self.take(length.into())?);
        Ok((record.half()?, record))
    }
}
