//! Sets of compressed shaders, in the format of Microsoft's library.
//!
//! A set is a header of eight words (`BSCD`, a version, and in the fourth the number of shaders)
//! and then a Microsoft cabinet. Each chunk of each shader is a file of the cabinet. Its name is
//! `S`, the chunk's tag, and the shader's number in base 64, low digit first, with `!` for zero.
//! What is not a container is one file with the tag `0000`.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Read, Write};
use std::mem::MaybeUninit;
use std::ptr;

use cab::{Cabinet, CabinetBuilder, CompressionType};
use hlslc_dxbc::{Chunk, Container, Tag};

use super::blob::{Blob, BlobOut, answer};
use super::{FAIL, INVALID_ARGUMENT, OK, Status};
use crate::abi::{apply, export};
use crate::ffi::{Memory, Out, guard, items, put, room};

/// `D3D_COMPRESS_SHADER_KEEP_ALL_PARTS`
const KEEP_ALL_PARTS: u32 = 1;
/// The chunks that are left out without that flag.
const OPTIONAL_PARTS: [Tag; 3] = [Tag::RDEF, Tag::STAT, Tag::SDBG];

const MAGIC_AND_VERSION: &[u8] = b"BSCD\x01\0\x01\0";
const COUNT_FIELD: std::ops::Range<usize> = 12..16;
const HEADER_SIZE: usize = 32;

const WHOLE: Tag = Tag(*b"0000");
const DIGIT_ZERO: u8 = b'!';
const BASE: u32 = 64;

/// A folder of a cabinet is compressed as one stream, so reading a file costs all that comes before
/// it there. This size lets similar shaders share, and keeps that cost small.
const FOLDER_SIZE: usize = 64 << 10;
/// The most bytes that one call expands. A small set can claim gigabytes.
const MOST_EXPANDED: u64 = 1 << 30;

/// One file of the cabinet.
struct Part<'a> {
    name: String,
    data: &'a [u8],
}

fn part_name(tag: Tag, mut shader: u32) -> String {
    let mut name = String::from('S');
    name.extend(tag.0.map(char::from));
    loop {
        name.push(char::from(DIGIT_ZERO + (shader % BASE) as u8));
        shader /= BASE;
        if shader == 0 {
            return name;
        }
    }
}

/// The inverse of [`part_name`].
fn parse_name(name: &str) -> Option<(Tag, u32)> {
    let (&tag, digits) = name.strip_prefix('S')?.as_bytes().split_first_chunk()?;
    let mut shader = 0u32;
    for digit in digits.iter().rev() {
        let digit = digit.checked_sub(DIGIT_ZERO)?;
        shader = shader.checked_mul(BASE)?.checked_add(digit.into())?;
    }
    Some((Tag(tag), shader))
}

/// Whether each chunk can be a file: names must be printable, and distinct.
fn has_nameable_chunks(container: &Container<'_>) -> bool {
    let mut tags: Vec<_> = container.chunks.iter().map(|chunk| chunk.tag.0).collect();
    tags.sort_unstable();
    let is_nameable = |tag: &[u8; 4]| *tag != WHOLE.0 && tag.iter().all(u8::is_ascii_graphic);
    !tags.is_empty() && tags.iter().all(is_nameable) && tags.is_sorted_by(|a, b| a < b)
}

fn parts_of(shader: &[u8], number: u32, flags: u32) -> Vec<Part<'_>> {
    let Some(container) = Container::parse(shader).ok().filter(has_nameable_chunks) else {
        return vec![Part {
            name: part_name(WHOLE, number),
            data: shader,
        }];
    };
    let chunks = container.chunks.into_iter();
    chunks
        .filter(|chunk| flags & KEEP_ALL_PARTS != 0 || !OPTIONAL_PARTS.contains(&chunk.tag))
        .map(|chunk| Part {
            name: part_name(chunk.tag, number),
            data: chunk.data,
        })
        .collect()
}

fn compress(shaders: &[&[u8]], flags: u32) -> io::Result<Vec<u8>> {
    let numbered = shaders.iter().zip(0..);
    let parts: Vec<_> = numbered
        .flat_map(|(shader, number)| parts_of(shader, number, flags))
        .collect();

    let mut builder = CabinetBuilder::new();
    let mut remaining = parts.iter().peekable();
    while remaining.peek().is_some() {
        let folder = builder.add_folder(CompressionType::MsZip);
        let mut size = 0;
        while let Some(part) = remaining.next_if(|_| size < FOLDER_SIZE) {
            // The default is the present time, which would make each run's bytes differ.
            let file = folder.add_file(&part.name);
            file.set_datetime(time::PrimitiveDateTime::MIN);
            size += part.data.len();
        }
    }
    let mut writer = builder.build(Cursor::new(Vec::new()))?;
    for part in &parts {
        let mut file = writer.next_file()?.ok_or(io::ErrorKind::InvalidData)?;
        file.write_all(part.data)?;
    }

    let mut set = MAGIC_AND_VERSION.to_vec();
    set.resize(HEADER_SIZE, 0);
    set[COUNT_FIELD].copy_from_slice(&(shaders.len() as u32).to_le_bytes());
    set.extend(writer.finish()?.into_inner());
    Ok(set)
}

/// A set that is being read.
struct Set<'a> {
    count: u32,
    cabinet: Cabinet<Cursor<&'a [u8]>>,
    /// The tag and the file name of each part, by the shader's number.
    parts: BTreeMap<u32, Vec<(Tag, String)>>,
    /// What is left of [`MOST_EXPANDED`].
    allowance: u64,
}

impl<'a> Set<'a> {
    fn open(bytes: &'a [u8]) -> Option<Self> {
        let (header, cabinet) = bytes.split_at_checked(HEADER_SIZE)?;
        if !header.starts_with(MAGIC_AND_VERSION) {
            return None;
        }
        let cabinet = Cabinet::new(Cursor::new(cabinet)).ok()?;
        let mut parts = BTreeMap::<_, Vec<_>>::new();
        for file in cabinet.folder_entries().flat_map(|it| it.file_entries()) {
            let (tag, shader) = parse_name(file.name())?;
            let name = file.name().to_owned();
            parts.entry(shader).or_default().push((tag, name));
        }
        Some(Self {
            count: u32::from_le_bytes(header[COUNT_FIELD].try_into().ok()?),
            cabinet,
            parts,
            allowance: MOST_EXPANDED,
        })
    }

    /// Gives `None` if the set has no shader with this number.
    fn shader(&mut self, number: u32) -> Result<Option<Vec<u8>>, Status> {
        let Some(parts) = self.parts.get(&number) else {
            return Ok(None);
        };
        let mut contents = Vec::new();
        for (tag, name) in parts {
            let entry = self.cabinet.get_file_entry(name).ok_or(FAIL)?;
            let size = u64::from(entry.uncompressed_size());
            self.allowance = self.allowance.checked_sub(size).ok_or(FAIL)?;
            let mut data = Vec::new();
            if size > 0 {
                let mut file = self.cabinet.read_file(name).map_err(|_| FAIL)?;
                file.read_to_end(&mut data).map_err(|_| FAIL)?;
            }
            if data.len() as u64 != size {
                return Err(FAIL);
            }
            if *tag == WHOLE {
                return Ok(Some(data));
            }
            contents.push((*tag, data));
        }
        let chunks = contents.iter().map(|(tag, data)| Chunk {
            tag: *tag,
            offset: 0,
            data,
        });
        let chunks = chunks.collect();
        Ok(Some(Container { chunks }.to_bytes()))
    }
}

/// # Safety
/// `shaders` is null, or leads to `count` descriptions.
#[apply(export)]
pub unsafe fn D3DCompressShaders(
    count: u32,
    shaders: *const Memory,
    flags: u32,
    mut out: BlobOut<'_>,
) -> Status {
    // SAFETY: This is the function's contract.
    let shaders = unsafe { items(shaders, count as usize) };
    put(out.as_deref_mut(), ptr::null_mut());
    answer(out, || {
        if shaders.len() != count as usize {
            return Err(INVALID_ARGUMENT);
        }
        if flags & !KEEP_ALL_PARTS != 0 {
            return Err(FAIL);
        }
        let shaders: Vec<_> = shaders.iter().map(Memory::bytes).collect();
        compress(&shaders, flags).map_err(|_| FAIL)
    })
}

/// Gives `count` shaders: those that `indices` name, or else those from `first` on. One that the
/// set lacks is null. A failure leaves every output alone.
///
/// # Safety
/// `set` is null, or leads to `size` bytes. `indices` and `shaders` are each null, or lead to
/// `count` items.
#[apply(export)]
pub unsafe fn D3DDecompressShaders(
    set: *const u8,
    size: usize,
    count: u32,
    first: u32,
    indices: *const u32,
    _flags: u32,
    shaders: *mut MaybeUninit<*mut Blob>,
    total: Out<'_, u32>,
) -> Status {
    let count = count as usize;
    // SAFETY: This is the function's contract.
    let (set, indices, shaders) = unsafe {
        (
            items(set, size),
            items(indices, count),
            room(shaders, count),
        )
    };
    let result = guard(Err(FAIL), || {
        let mut set = Set::open(set).ok_or(FAIL)?;
        let mut expanded = Vec::new();
        for position in 0..shaders.len() {
            let in_order = first.saturating_add(position as u32);
            expanded.push(set.shader(indices.get(position).copied().unwrap_or(in_order))?);
        }
        for (out, shader) in shaders.iter_mut().zip(expanded) {
            out.write(shader.map_or(ptr::null_mut(), Blob::hand_over));
        }
        put(total, set.count);
        Ok(())
    });
    result.err().unwrap_or(OK)
}
