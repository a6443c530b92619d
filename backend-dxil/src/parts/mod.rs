//! The parts of a container of DXIL. The container itself, with its hash, is DXBC's.
//!
//! The validator makes most parts again from the module's metadata, and compares them byte for
//! byte. So the order of strings and the padding here are not free choices.

pub(crate) mod pipeline_state;
pub(crate) mod runtime_data;
pub(crate) mod signature;

use hlslc_dxbc::{Chunk, Damage, Tag};

use crate::bitcode;
use crate::interface::Interface;
use crate::llvm::Module;

/// The code.
pub const DXIL: Tag = Tag(*b"DXIL");
/// What the runtime checks when it makes a pipeline.
pub const PSV0: Tag = Tag(*b"PSV0");
/// The same for a library.
pub const RDAT: Tag = Tag(*b"RDAT");
/// The MD5 of the bitcode, by which tools know a shader.
pub const HASH: Tag = Tag(*b"HASH");

/// The words before the bitcode: the shader model, the size of the part, and then from
/// `BITCODE_HEADER_AT` on the tag, DXIL's version, and the offset and size of the bitcode.
const HEADER_BYTES: usize = 24;
const BITCODE_HEADER_AT: usize = 8;

pub(crate) fn push_words(out: &mut Vec<u8>, words: &[u32]) {
    out.extend(words.iter().flat_map(|word| word.to_le_bytes()));
}

/// Appends a string with its NUL, and gives its position.
pub(crate) fn push_string(table: &mut Vec<u8>, text: &str) -> u32 {
    let position = table.len() as u32;
    table.extend(text.bytes().chain([0]));
    position
}

pub(crate) fn pad(bytes: &mut Vec<u8>) {
    bytes.resize(bytes.len().next_multiple_of(4), 0);
}

/// Appends a part that holds a module: the code, or the reflection in STAT.
pub fn write_program(interface: &Interface, bitcode: &[u8], out: &mut Vec<u8>) {
    let header = [
        (interface.stage as u32) << 16 | 6 << 4 | interface.minor,
        (HEADER_BYTES + bitcode.len()) as u32 / 4,
        u32::from_le_bytes(DXIL.0),
        1 << 8 | interface.minor,
        (HEADER_BYTES - BITCODE_HEADER_AT) as u32,
        bitcode.len() as u32,
    ];
    push_words(out, &header);
    out.extend_from_slice(bitcode);
}

/// Reads a part that holds a module.
pub fn read_program(part: Chunk<'_>) -> Result<(Module, Interface), Damage> {
    let [tag, _, offset, size] = part.words(BITCODE_HEADER_AT)?;
    if tag.to_le_bytes() != DXIL.0 {
        return Err(part.damage(BITCODE_HEADER_AT, "it does not hold DXIL"));
    }
    let start = BITCODE_HEADER_AT.saturating_add(offset as usize);
    let module = bitcode::read(part.bytes(start, size as usize)?, part.offset + start)?;
    let interface = Interface::read(&module).map_err(|name| {
        part.damage(
            start,
            format_args!("the metadata {name} is missing or malformed"),
        )
    })?;
    Ok((module, interface))
}
