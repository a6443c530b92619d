//! Packs: many named binaries in one indexed file, with identical ones stored once.
//!
//! All numbers are little-endian. Every version has this frame:
//!
//! | Bytes | What |
//! |---|---|
//! | 8 | `HLSLPACK` |
//! | 4, 4 | The version, and the number of entries |
//! | | The contents: see `plain` for version 1, and `compressed` for version 2 |
//! | 32 | The BLAKE3 hash of all that comes before |
//!
//! Entries are in the byte order of their names, which are UTF-8 and all differ.

mod compressed;
mod plain;
#[cfg(feature = "batch")]
mod write;

use self::compressed::CompressedPack;
pub use self::plain::Pack;
#[cfg(feature = "batch")]
pub use self::write::{Compression, PackWriter};

const MAGIC: &[u8; 8] = b"HLSLPACK";
const HEADER_BYTES: usize = 16;

/// Why bytes are not a pack.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PackError {
    /// The bytes do not start as a pack does.
    #[error("this is not a pack")]
    NotAPack,
    /// A later release wrote it.
    #[error("the pack has version {0}, and this build reads versions 1 and 2")]
    Version(u32),
    /// It is cut short, changed, or over a limit.
    #[error("the pack is damaged: {0}")]
    Damaged(&'static str),
    /// [`Pack`] was given a compressed pack, which only [`PackReader`] reads.
    #[error("the pack is compressed, so it cannot be read in place: use PackReader")]
    Compressed,
}

const CUT_SHORT: PackError = PackError::Damaged("it is cut short");
const OUTSIDE: PackError = PackError::Damaged("an entry points outside the file");
const NOT_UTF8: PackError = PackError::Damaged("a name is not UTF-8");
const OUT_OF_ORDER: PackError = PackError::Damaged("the names are out of order");

/// Reads any pack, compressed or not. Threads may share one.
///
/// A compressed pack holds its binaries in blocks of about 4 MiB. Reading a binary unpacks only its
/// block, and the last block is kept for the next read.
#[derive(Debug)]
pub struct PackReader<'a>(Contents<'a>);

#[derive(Debug)]
enum Contents<'a> {
    Plain(Pack<'a>),
    Compressed(CompressedPack<'a>),
}

impl<'a> PackReader<'a> {
    /// Checks the checksum of the whole file, and reads its index.
    pub fn new(bytes: &'a [u8]) -> Result<Self, PackError> {
        let frame = Frame::parse(bytes)?;
        Ok(Self(match frame.version {
            plain::VERSION => Contents::Plain(Pack::from_frame(&frame)?),
            _ => Contents::Compressed(CompressedPack::from_frame(&frame)?),
        }))
    }

    /// Every name, in the order that is quickest to read them in. Only a pack that is not
    /// compressed has them sorted.
    pub fn names(&self) -> Vec<&str> {
        match &self.0 {
            Contents::Plain(pack) => pack.entries().map(|(name, _)| name).collect(),
            Contents::Compressed(pack) => pack.names_by_block(),
        }
    }

    /// The binary called `name`, if there is one.
    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>, PackError> {
        match &self.0 {
            Contents::Plain(pack) => Ok(pack.get(name).map(Vec::from)),
            Contents::Compressed(pack) => pack.read(name),
        }
    }
}

/// A pack of a known version, whose checksum is right.
struct Frame<'a> {
    version: u32,
    entry_count: u32,
    /// From the start of the file up to the checksum.
    body: &'a [u8],
}

impl<'a> Frame<'a> {
    fn parse(bytes: &'a [u8]) -> Result<Self, PackError> {
        let mut header = Fields(bytes.strip_prefix(MAGIC).ok_or(PackError::NotAPack)?);
        let version = header.u32()?;
        let entry_count = header.u32()?;
        if ![plain::VERSION, compressed::VERSION].contains(&version) {
            return Err(PackError::Version(version));
        }
        let (body, checksum) = bytes.split_last_chunk::<32>().ok_or(CUT_SHORT)?;
        if blake3::hash(body) != *checksum {
            return Err(PackError::Damaged("its checksum is wrong"));
        }
        Ok(Self {
            version,
            entry_count,
            body,
        })
    }

    /// What follows the header.
    fn contents(&self) -> Result<Fields<'a>, PackError> {
        self.body.get(HEADER_BYTES..).map(Fields).ok_or(CUT_SHORT)
    }
}

/// Bytes that are read from the front.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn bytes(&mut self, count: u64) -> Result<&'a [u8], PackError> {
        let count = usize::try_from(count).map_err(|_| CUT_SHORT)?;
        self.0.split_off(..count).ok_or(CUT_SHORT)
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], PackError> {
        let (first, rest) = self.0.split_first_chunk().ok_or(CUT_SHORT)?;
        self.0 = rest;
        Ok(*first)
    }

    fn u32(&mut self) -> Result<u32, PackError> {
        self.array().map(u32::from_le_bytes)
    }

    fn u64(&mut self) -> Result<u64, PackError> {
        self.array().map(u64::from_le_bytes)
    }
}
