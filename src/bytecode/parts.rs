//! The parts of a DXBC container that the command attaches and extracts.

#![cfg_attr(
    not(feature = "cli"),
    allow(dead_code, reason = "only the command extracts")
)]

use hlslc_backend_dxil::parts::{HASH, RDAT};
use hlslc_dxbc::{Container, Tag};

use super::BinaryError;
use crate::Error;
use crate::outcome::guarded;

fn chunk<'a>(bytes: &'a [u8], tag: Tag, what: &'static str) -> Result<&'a [u8], BinaryError> {
    let chunk = Container::parse(bytes)?.find(tag);
    Ok(chunk.ok_or(BinaryError::MissingPart(what))?.data)
}

fn with_chunk(bytes: &[u8], tag: Tag, data: &[u8]) -> Result<Vec<u8>, BinaryError> {
    let mut container = Container::parse(bytes)?;
    container.set(tag, data);
    Ok(container.to_bytes())
}

pub fn private_data(bytes: &[u8]) -> Result<&[u8], BinaryError> {
    chunk(bytes, Tag::PRIV, "private data")
}

pub fn with_private_data(bytes: &[u8], data: &[u8]) -> Result<Vec<u8>, BinaryError> {
    with_chunk(bytes, Tag::PRIV, data)
}

/// A word of flags, and the hash by which tools know a shader in DXIL.
pub fn shader_hash(bytes: &[u8]) -> Result<&[u8], BinaryError> {
    chunk(bytes, HASH, "hash of DXIL")
}

/// The reflection of DXIL as DXC keeps it apart: its parts with their tags and sizes, in no container.
pub fn reflection(bytes: &[u8]) -> Result<Vec<u8>, BinaryError> {
    let container = Container::parse(bytes)?;
    let module = container
        .find(Tag::STAT)
        .filter(|_| hlslc_backend_dxil::is_dxil(bytes));
    let module = module.ok_or(BinaryError::MissingPart("reflection of DXIL"))?;
    let mut out = Vec::new();
    for part in [module].into_iter().chain(container.find(RDAT)) {
        out.extend(part.tag.0);
        out.extend((part.data.len() as u32).to_le_bytes());
        out.extend(part.data);
    }
    Ok(out)
}

/// Whether `bytes` hold a root signature and no code.
pub fn is_root_signature(bytes: &[u8]) -> bool {
    let has_no_code =
        |it: &Container<'_>| it.code().is_none() && !hlslc_backend_dxil::is_dxil(bytes);
    Container::parse(bytes).is_ok_and(|it| has_no_code(&it) && it.find(Tag::RTS0).is_some())
}

/// The root signature in a container with nothing else in it, as a `rootsig` profile gives.
pub fn root_signature(bytes: &[u8]) -> Result<Vec<u8>, BinaryError> {
    let mut container = Container::default();
    container.set(Tag::RTS0, chunk(bytes, Tag::RTS0, "root signature")?);
    Ok(container.to_bytes())
}

/// `signature` is a container too.
pub fn with_root_signature(bytes: &[u8], signature: &[u8]) -> Result<Vec<u8>, BinaryError> {
    let data = chunk(signature, Tag::RTS0, "root signature")?;
    with_chunk(bytes, Tag::RTS0, data)
}

/// Checks that `signature` binds all that `shader` uses. Errors are about the file `name`.
pub fn verify_root_signature(name: &str, shader: &[u8], signature: &[u8]) -> Result<(), Error> {
    guarded(name, |diagnostics| {
        crate::root_signature::verify(shader, signature, diagnostics)
    })?;
    Ok(())
}
