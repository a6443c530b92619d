//! Finished binaries of any format: telling them apart, listing them, and editing their chunks.

pub(crate) mod debug;
pub(crate) mod parts;

use hlslc_backend_d3dbc as d3dbc;
use hlslc_backend_dxil::Exports;
use hlslc_backend_fx::Effect;
use hlslc_backend_fx::expression::Code;
use hlslc_common::{Diag, Span};
use hlslc_dxbc::{Chunk, Container, Damage};
use hlslc_vsir::Program;

pub(crate) use self::debug::*;
pub(crate) use self::parts::*;
use crate::outcome::guarded;
use crate::{Error, ListingOptions, Strip};

/// Why a binary cannot be used.
#[derive(Clone, Debug, thiserror::Error)]
pub enum BinaryError {
    #[error("this is not DXIL, DXBC or Direct3D 9 bytecode")]
    NotBytecode,
    #[error("this is an effect, not one shader")]
    NotOneShader,
    #[error("the binary has no {0}")]
    MissingPart(&'static str),
    #[error(transparent)]
    Damaged(#[from] Damage),
}

/// So that it can be the message of a diagnostic.
impl From<BinaryError> for String {
    fn from(error: BinaryError) -> Self {
        error.to_string()
    }
}

/// The listing of any binary that [`compile`](crate::compile) writes but SPIR-V, in FXC's layout.
pub fn disassemble(bytecode: &[u8], options: ListingOptions) -> Result<String, Error> {
    disassemble_named(crate::compile::BYTECODE_NAME, bytecode, options)
}

pub(crate) fn disassemble_named(
    name: &str,
    bytes: &[u8],
    options: ListingOptions,
) -> Result<String, Error> {
    let (listing, _) = guarded(name, |diagnostics| {
        let _span = tracing::info_span!("disassemble").entered();
        list(bytes, options)
            .map_err(|error| diagnostics.error(Span::default(), Diag::InvalidBinary, error))
    })?;
    Ok(listing)
}

fn list(bytes: &[u8], options: ListingOptions) -> Result<String, BinaryError> {
    if options.instructions_only {
        let mut whole = options;
        whole.instructions_only = false;
        let listing = list(bytes, whole)?;
        let is_code = |line: &&str| !line.trim().is_empty() && !line.trim_start().starts_with("//");
        return Ok(listing.split_inclusive('\n').filter(is_code).collect());
    }
    if Effect::is_effect(bytes) {
        let list_inner =
            |shader: &[u8]| list_shader(shader, options).map_err(|error| Damage::new(0, error));
        return Ok(Effect::read(bytes)?.list(&list_inner)?);
    }
    list_shader(bytes, options)
}

fn list_shader(bytes: &[u8], options: ListingOptions) -> Result<String, BinaryError> {
    if hlslc_backend_dxil::is_dxil(bytes) {
        Ok(hlslc_backend_dxil::disassemble(bytes)?)
    } else if let Some(container) = hlslc_backend_dxil::pdb::container(bytes) {
        Ok(hlslc_backend_dxil::disassemble(&container)?)
    } else if Container::is_container(bytes) {
        Ok(hlslc_backend_tpf::disassemble(
            bytes,
            options,
            &list_level9,
        )?)
    } else if d3dbc::is_bytecode(bytes) {
        let preshader = hlslc_backend_fx::preshader(bytes)?;
        let preshader = preshader.map(|code| code.list()).unwrap_or_default();
        Ok(preshader + &d3dbc::disassemble(bytes, options)?)
    } else if Code::is_texture_shader(bytes) {
        Ok(Code::read(bytes)?.list())
    } else {
        Err(BinaryError::NotBytecode)
    }
}

/// The Direct3D 9 half of a `level_9` shader.
fn list_level9(chunk: Chunk<'_>) -> Result<String, Damage> {
    let half = d3dbc::Level9::decode(chunk.data)
        .map_err(|error| Damage::new(chunk.offset, format!("in the Aon9 chunk: {error}")))?;
    Ok(half.listing())
}

/// Reads one shader. `textures` supplies what Direct3D 9 bytecode does not say.
pub(crate) fn to_vsir(bytes: &[u8], textures: &d3dbc::Textures) -> Result<Program, BinaryError> {
    if Effect::is_effect(bytes) {
        Err(BinaryError::NotOneShader)
    } else if hlslc_backend_dxil::is_dxil(bytes) {
        Ok(hlslc_backend_dxil::read(bytes, Exports::Read)?)
    } else if Container::is_container(bytes) {
        Ok(hlslc_backend_tpf::read(bytes)?)
    } else if d3dbc::is_bytecode(bytes) {
        Ok(d3dbc::read_with_textures(bytes, textures)?)
    } else {
        Err(BinaryError::NotBytecode)
    }
}

/// Whether `bytes` are a binary of any format that can be read, and so not a source.
pub(crate) fn is_bytecode(bytes: &[u8]) -> bool {
    // A source may start with the letters `DXBC`, but only a container has zeros in its header.
    const CONTAINER_HEADER_BYTES: usize = 32;
    let header = &bytes[..bytes.len().min(CONTAINER_HEADER_BYTES)];
    (Container::is_container(bytes) && header.contains(&0))
        || d3dbc::is_bytecode(bytes)
        || Effect::is_effect(bytes)
        || Code::is_texture_shader(bytes)
}

/// As in FXC, Direct3D 9 formats stay as they are.
pub(crate) fn strip(bytes: &[u8], what: Strip) -> Result<Vec<u8>, BinaryError> {
    if !Container::is_container(bytes) {
        return Ok(bytes.into());
    }
    let mut container = Container::parse(bytes)?;
    container.strip(what);
    Ok(container.to_bytes())
}
