//! The PDB of a binary, and the name by which the binary asks for it.

#![cfg_attr(
    not(feature = "cli"),
    allow(dead_code, reason = "only the command extracts")
)]

use hlslc_common::text;
use hlslc_dxbc::{Container, Tag, debug_name};

use super::BinaryError;

pub fn has_debug_data(bytes: &[u8]) -> bool {
    let container = Container::parse(bytes);
    container.is_ok_and(|it| it.find(Tag::SPDB).or(it.find(Tag::ILDB)).is_some())
}

/// The PDB in DXBC, if it has one.
pub fn pdb(bytes: &[u8]) -> Option<Vec<u8>> {
    let container = Container::parse(bytes).ok()?;
    Some(container.find(Tag::SPDB)?.data.into())
}

/// The name of its PDB.
pub fn debug_name(bytes: &[u8]) -> Option<String> {
    let name = debug_name::read(Container::parse(bytes).ok()?.find(Tag::ILDN)?).ok()?;
    Some(text::from_bytes(name).into())
}

/// The last part of that. The binary may be anyone's, so this is never a path.
pub fn pdb_file_name(bytes: &[u8]) -> Option<String> {
    let name = debug_name(bytes)?;
    let last = name.rsplit(['/', '\\', ':']).next()?;
    last.ends_with(".pdb").then(|| last.into())
}

pub fn with_debug_name(bytes: &[u8], name: &str) -> Result<Vec<u8>, BinaryError> {
    let data = debug_name::to_bytes(&text::to_bytes(name));
    let mut container = Container::parse(bytes)?;
    container.set(Tag::ILDN, &data);
    Ok(container.to_bytes())
}
