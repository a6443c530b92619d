//! Packs: many named binaries in one indexed file, with identical ones stored once.
//!
//! All numbers are little-endian. The layout of version 1:
//!
//! | Bytes | What |
//! |---|---|
//! | 8 | `HLSLPACK` |
//! | 4, 4 | The version, and the number of entries |
//! | 24 each | Entries in the byte order of their names: the offsets of name and binary (8 each), then their sizes (4 each) |
//! | | The names in UTF-8, then the binaries, each at a multiple of 4 |
//! | 32 | The BLAKE3 hash of all that comes before |

#[cfg(feature = "batch")]
mod write;

#[cfg(feature = "batch")]
pub use self::write::PackWriter;

const MAGIC: &[u8; 8] = b"HLSLPACK";
const VERSION: u32 = 1;
const HEADER_BYTES: usize = 16;
const ENTRY_BYTES: usize = 24;

/// Why bytes are not a pack.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PackError {
    #[error("this is not a pack")]
    NotAPack,
    #[error("the pack has version {0}, and this build reads version {VERSION}")]
    Version(u32),
    #[error("the pack is damaged: {0}")]
    Damaged(&'static str),
}

/// A pack that `hlslc batch --pack` wrote, read in place.
#[derive(Clone, Debug)]
pub struct Pack<'a> {
    entries: Vec<(&'a str, &'a [u8])>,
}

impl<'a> Pack<'a> {
    /// Checks the whole file, so that no later call can fail.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, PackError> {
        use PackError::Damaged;
        let number = |bytes: &[u8]| {
            bytes
                .iter()
                .rev()
                .fold(0, |sum, byte| sum << 8 | u64::from(*byte))
        };
        let header = bytes
            .get(..HEADER_BYTES)
            .filter(|header| header.starts_with(MAGIC))
            .ok_or(PackError::NotAPack)?;
        let (version, count) = (number(&header[8..12]) as u32, number(&header[12..]));
        if version != VERSION {
            return Err(PackError::Version(version));
        }
        let (body, hash) = bytes
            .split_last_chunk::<32>()
            .ok_or(Damaged("it is cut short"))?;
        let slice = |offset: u64, size: u64| {
            let rest = body.get(usize::try_from(offset).ok()?..)?;
            rest.get(..usize::try_from(size).ok()?)
        };
        let index = slice(HEADER_BYTES as u64, count * ENTRY_BYTES as u64)
            .ok_or(Damaged("it is cut short"))?;
        let mut entries: Vec<(&str, &[u8])> = Vec::with_capacity(count as usize);
        let mut name_bytes = 0;
        for entry in index.chunks_exact(ENTRY_BYTES) {
            let name = slice(number(&entry[..8]), number(&entry[16..20]));
            let binary = slice(number(&entry[8..16]), number(&entry[20..]));
            let (name, binary) = name
                .zip(binary)
                .ok_or(Damaged("an entry points outside the file"))?;
            name_bytes += name.len();
            if name_bytes > body.len() {
                return Err(Damaged("names overlap"));
            }
            let name = str::from_utf8(name).map_err(|_| Damaged("a name is not UTF-8"))?;
            if entries.last().is_some_and(|(last, _)| *last >= name) {
                return Err(Damaged("the names are out of order"));
            }
            entries.push((name, binary));
        }
        if blake3::hash(body) != *hash {
            return Err(Damaged("its checksum is wrong"));
        }
        Ok(Self { entries })
    }

    /// The binary called `name`.
    pub fn get(&self, name: &str) -> Option<&'a [u8]> {
        self.entries
            .binary_search_by_key(&name, |entry| entry.0)
            .ok()
            .map(|index| self.entries[index].1)
    }

    /// Every name with its binary, in the order of the names.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = (&'a str, &'a [u8])> + '_ {
        self.entries.iter().copied()
    }
}
