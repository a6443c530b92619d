//! The ILDN chunk, by which a debugger finds the PDB of a binary that was stripped of it.
//!
//! It has a half word of flags, which are zero, a half word with the length of the name, and the name
//! with a zero after it.

use crate::bytes::{halves, pair};
use crate::{Chunk, Damage};

/// The name of the PDB that has this hash.
pub fn of_hash(hash: [u8; 16]) -> String {
    format!("{:032x}.pdb", u128::from_be_bytes(hash))
}

/// The data of the chunk. A name that its length field cannot describe is cut.
pub fn to_bytes(name: &[u8]) -> Vec<u8> {
    let name = &name[..name.len().min(u16::MAX.into())];
    let mut out = pair(0, name.len() as u16).to_le_bytes().to_vec();
    out.extend_from_slice(name);
    out.resize((out.len() + 1).next_multiple_of(4), 0);
    out
}

/// The name in a chunk.
pub fn read(chunk: Chunk<'_>) -> Result<&[u8], Damage> {
    let (_, length) = halves(chunk.word(0)?);
    chunk.bytes(4, length.into())
}
