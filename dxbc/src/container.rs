//! The container: a header with a checksum, a table of offsets, and tagged chunks.

use std::fmt;

use crate::Damage;
use crate::checksum::{Runtime, checksum};

const MAGIC: &[u8; 4] = b"DXBC";
const CHECKSUM: std::ops::Range<usize> = 4..20;
const VERSION_AT: usize = 20;
const SIZE_AT: usize = 24;
const CHUNK_COUNT_AT: usize = 28;
/// The table of the chunks' offsets follows the header.
const HEADER_SIZE: usize = 32;
/// A chunk starts with its tag and its length.
const CHUNK_HEADER_SIZE: usize = 8;
const VERSION: usize = 1;

/// The four letters that name a chunk.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Tag(pub [u8; 4]);

impl Tag {
    /// Reflection.
    pub const RDEF: Self = Self(*b"RDEF");
    /// The input signature.
    pub const ISGN: Self = Self(*b"ISGN");
    /// The input signature, with precisions.
    pub const ISG1: Self = Self(*b"ISG1");
    /// The output signature.
    pub const OSGN: Self = Self(*b"OSGN");
    /// The output signature, with streams.
    pub const OSG5: Self = Self(*b"OSG5");
    /// The output signature, with streams and precisions.
    pub const OSG1: Self = Self(*b"OSG1");
    /// The patch constant signature.
    pub const PCSG: Self = Self(*b"PCSG");
    /// The patch constant signature, with precisions.
    pub const PSG1: Self = Self(*b"PSG1");
    /// Code that Direct3D 10 can run.
    pub const SHDR: Self = Self(*b"SHDR");
    /// Code that needs Direct3D 11.
    pub const SHEX: Self = Self(*b"SHEX");
    /// Instruction counts.
    pub const STAT: Self = Self(*b"STAT");
    /// The optional features that the code needs.
    pub const SFI0: Self = Self(*b"SFI0");
    /// Classes and interface slots.
    pub const IFCE: Self = Self(*b"IFCE");
    /// A root signature.
    pub const RTS0: Self = Self(*b"RTS0");
    /// Direct3D 9 code for feature level 9.
    pub const AON9: Self = Self(*b"Aon9");
    /// An effect.
    pub const FX10: Self = Self(*b"FX10");
    /// The application's own data.
    pub const PRIV: Self = Self(*b"PRIV");
    /// Debug data in the older form.
    pub const SDBG: Self = Self(*b"SDBG");
    /// Debug data as a PDB.
    pub const SPDB: Self = Self(*b"SPDB");
    /// Source lines, as release 0.1 of hlslc wrote them. They are only ever stripped.
    pub const HLIN: Self = Self(*b"HLIN");
    /// DXIL with its debug metadata.
    pub const ILDB: Self = Self(*b"ILDB");
    /// The name of a separate debug file.
    pub const ILDN: Self = Self(*b"ILDN");
}

impl fmt::Display for Tag {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.escape_ascii().fmt(out)
    }
}

impl fmt::Debug for Tag {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, out)
    }
}

/// One chunk, without its tag and length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chunk<'a> {
    pub tag: Tag,
    /// Where `data` starts in the file that it was read from, for errors.
    pub offset: usize,
    pub data: &'a [u8],
}

bitflags::bitflags! {
    /// What [`Container::strip`] removes, with the values of `D3DCOMPILER_STRIP_FLAGS`.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Strip: u32 {
        const REFLECTION = 1 << 0;
        const DEBUG = 1 << 1;
        const TEST = 1 << 2;
        const PRIVATE = 1 << 3;
        const ROOT_SIGNATURE = 1 << 4;
    }
}

/// The chunks of a container, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Container<'a> {
    pub chunks: Vec<Chunk<'a>>,
}

impl<'a> Container<'a> {
    /// Whether `bytes` start as a container does.
    pub fn is_container(bytes: &[u8]) -> bool {
        bytes.starts_with(MAGIC)
    }

    /// Reads a container and checks its checksum. Bytes past its stated size are ignored.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Damage> {
        let container = Self::parse_unchecked(bytes)?;
        let signed = bytes
            .get(CHECKSUM.end..word(bytes, SIZE_AT)?)
            .unwrap_or_default();
        let is_signed_for = |runtime| bytes[CHECKSUM] == checksum(signed, runtime);
        if !is_signed_for(Runtime::Retail) && !is_signed_for(Runtime::Debug) {
            return Err(Damage::new(
                CHECKSUM.start,
                "the container's checksum is wrong",
            ));
        }
        Ok(container)
    }

    /// Reads a container whatever its checksum.
    pub fn parse_unchecked(bytes: &'a [u8]) -> Result<Self, Damage> {
        if !Self::is_container(bytes) {
            return Err(Damage::new(0, "not a DXBC container"));
        }
        if word(bytes, VERSION_AT)? != VERSION {
            return Err(Damage::new(VERSION_AT, "unknown container version"));
        }
        let size = word(bytes, SIZE_AT)?;
        let Some(bytes) = bytes.get(..size) else {
            return Err(Damage::new(
                SIZE_AT,
                format!("the container states {size} bytes but has {}", bytes.len()),
            ));
        };
        let mut chunks = Vec::with_capacity(8);
        for index in 0..word(bytes, CHUNK_COUNT_AT)? {
            chunks.push(read_chunk(bytes, word(bytes, HEADER_SIZE + index * 4)?)?);
        }
        // Chunks that overlap could make a small file very large when it is written again.
        let take =
            |left: usize, chunk: &Chunk<'_>| left.checked_sub(CHUNK_HEADER_SIZE + chunk.data.len());
        if chunks.iter().try_fold(size, take).is_none() {
            return Err(Damage::new(HEADER_SIZE, "chunks overlap"));
        }
        Ok(Self { chunks })
    }

    /// The first chunk called `tag`.
    pub fn find(&self, tag: Tag) -> Option<Chunk<'a>> {
        self.find_any(&[tag])
    }

    /// The first chunk that has one of `tags`.
    pub fn find_any(&self, tags: &[Tag]) -> Option<Chunk<'a>> {
        self.chunks
            .iter()
            .find(|chunk| tags.contains(&chunk.tag))
            .copied()
    }

    /// What `read` makes of the chunk called `tag`, or the default if there is no such chunk.
    pub fn read_or_default<T: Default>(
        &self,
        tag: Tag,
        read: impl FnOnce(Chunk<'a>) -> Result<T, Damage>,
    ) -> Result<T, Damage> {
        self.find(tag).map_or_else(|| Ok(T::default()), read)
    }

    /// The code of shader model 4 or later.
    pub fn code(&self) -> Option<Chunk<'a>> {
        self.find_any(&[Tag::SHEX, Tag::SHDR])
    }

    /// Drops any chunk called `tag`, and adds one at the end.
    pub fn set(&mut self, tag: Tag, data: &'a [u8]) {
        self.remove(tag);
        self.chunks.push(Chunk {
            tag,
            offset: 0,
            data,
        });
    }

    /// Drops any chunk called `tag`.
    pub fn remove(&mut self, tag: Tag) {
        self.chunks.retain(|chunk| chunk.tag != tag);
    }

    /// Drops the chunks that `what` names.
    pub fn strip(&mut self, what: Strip) {
        self.chunks.retain(|chunk| {
            !what.intersects(match chunk.tag {
                Tag::RDEF | Tag::STAT => Strip::REFLECTION,
                Tag::SDBG | Tag::SPDB | Tag::ILDB | Tag::HLIN => Strip::DEBUG,
                Tag::PRIV => Strip::PRIVATE,
                Tag::RTS0 => Strip::ROOT_SIGNATURE,
                Tag(name) if [b"XNAS", b"XNAP", b"PERF", b"CLIT"].contains(&&name) => Strip::TEST,
                _ => Strip::empty(),
            })
        });
    }

    /// The container's bytes, with a fresh checksum.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut writer = ContainerWriter::new(self.chunks.len());
        for chunk in &self.chunks {
            writer.add(chunk.tag, chunk.data);
        }
        writer.finish()
    }
}

fn read_chunk(bytes: &[u8], at: usize) -> Result<Chunk<'_>, Damage> {
    let tag = Tag((word(bytes, at)? as u32).to_le_bytes());
    let length = word(bytes, at + 4)?;
    let offset = at + CHUNK_HEADER_SIZE;
    match bytes[offset..].get(..length) {
        Some(data) => Ok(Chunk { tag, offset, data }),
        None => Err(Damage::new(
            at + 4,
            format!("the {tag} chunk runs past the end"),
        )),
    }
}

fn word(bytes: &[u8], at: usize) -> Result<usize, Damage> {
    let word = bytes.get(at..).and_then(<[u8]>::first_chunk);
    let word =
        word.ok_or_else(|| Damage::new(at.min(bytes.len()), "the container ends too soon"))?;
    Ok(u32::from_le_bytes(*word) as usize)
}

/// Writes a container's chunks straight into one buffer.
#[derive(Debug)]
pub struct ContainerWriter {
    out: Vec<u8>,
    written: usize,
    count: usize,
    runtime: Runtime,
}

impl ContainerWriter {
    /// Starts a container of exactly `count` chunks.
    pub fn new(count: usize) -> Self {
        let mut out = Vec::with_capacity(4096);
        out.extend_from_slice(MAGIC);
        out.resize(HEADER_SIZE + count * 4, 0);
        let mut writer = Self {
            out,
            written: 0,
            count,
            runtime: Runtime::Retail,
        };
        writer.set(VERSION_AT, VERSION);
        writer.set(CHUNK_COUNT_AT, count);
        writer
    }

    /// Adds a chunk that holds `data`.
    pub fn add(&mut self, tag: Tag, data: &[u8]) {
        self.add_with(tag, |out| out.extend_from_slice(data));
    }

    /// Adds a chunk that holds what `write` appends.
    pub fn add_with(&mut self, tag: Tag, write: impl FnOnce(&mut Vec<u8>)) {
        let at = self.out.len();
        self.set(HEADER_SIZE + self.written * 4, at);
        self.written += 1;
        self.out.extend_from_slice(&tag.0);
        self.out.extend_from_slice(&[0; 4]);
        write(&mut self.out);
        let data = at + CHUNK_HEADER_SIZE;
        self.set(at + 4, self.out.len() - data);
        if [Tag::SHDR, Tag::SHEX].contains(&tag) {
            self.runtime = Runtime::for_code(&self.out[data..]);
        }
    }

    /// Fills in the size and the checksum.
    ///
    /// # Panics
    /// If the number of chunks is not the one given to [`Self::new`].
    pub fn finish(mut self) -> Vec<u8> {
        assert_eq!(
            self.written, self.count,
            "the number of chunks was fixed at the start"
        );
        self.set(SIZE_AT, self.out.len());
        let sum = checksum(&self.out[CHECKSUM.end..], self.runtime);
        self.out[CHECKSUM].copy_from_slice(&sum);
        self.out
    }

    fn set(&mut self, at: usize, value: usize) {
        self.out[at..at + 4].copy_from_slice(&(value as u32).to_le_bytes());
    }
}
