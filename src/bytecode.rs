//! Finished binaries of any format: telling them apart, listing them, and editing their chunks.

use hlslc_backend_d3dbc as d3dbc;
use hlslc_backend_fx::Effect;
use hlslc_backend_fx::expression::Code;
use hlslc_common::{Diag, Span};
use hlslc_dxbc::{Chunk, Container, Damage};
use hlslc_vsir::Program;

use crate::outcome::guarded;
use crate::{Error, ListingOptions, Strip};

const NOT_BYTECODE: &str = "this is not DXBC or Direct3D 9 bytecode";

/// The listing of any binary that [`compile`](crate::compile) writes, SPIR-V aside, in FXC's layout.
pub fn disassemble(bytecode: &[u8], options: ListingOptions) -> Result<String, Error> {
    disassemble_named(crate::compile::BYTECODE_NAME, bytecode, options)
}

pub(crate) fn disassemble_named(
    name: &str,
    bytes: &[u8],
    options: ListingOptions,
) -> Result<String, Error> {
    let listing = guarded(name, |diagnostics| {
        let _span = tracing::info_span!("disassemble").entered();
        list(bytes, options)
            .map_err(|message| diagnostics.error(Span::default(), Diag::InvalidBinary, message))
    });
    listing.map(|(text, _)| text)
}

pub(crate) fn list(bytes: &[u8], options: ListingOptions) -> Result<String, String> {
    if options.instructions_only {
        let mut whole = options;
        whole.instructions_only = false;
        let is_code = |line: &&str| !line.trim().is_empty() && !line.trim_start().starts_with("//");
        return Ok(list(bytes, whole)?
            .split_inclusive('\n')
            .filter(is_code)
            .collect());
    }
    if Effect::is_effect(bytes) {
        let list_shader =
            |shader: &[u8]| list_shader(shader, options).map_err(|message| Damage::new(0, message));
        return Effect::read(bytes)
            .and_then(|effect| effect.list(&list_shader))
            .map_err(text);
    }
    list_shader(bytes, options)
}

fn list_shader(bytes: &[u8], options: ListingOptions) -> Result<String, String> {
    if Container::is_container(bytes) {
        let level9 = |chunk: Chunk<'_>| {
            let listing = d3dbc::Level9::decode(chunk.data).map(|half| half.listing());
            listing
                .map_err(|error| Damage::new(chunk.offset, format!("in the Aon9 chunk: {error}")))
        };
        hlslc_backend_tpf::disassemble(bytes, options, &level9).map_err(text)
    } else if d3dbc::is_bytecode(bytes) {
        let preshader = hlslc_backend_fx::preshader(bytes)
            .map_err(text)?
            .map(|code| code.list());
        Ok(preshader.unwrap_or_default() + &d3dbc::disassemble(bytes, options).map_err(text)?)
    } else if Code::is_texture_shader(bytes) {
        Code::read(bytes).map(|code| code.list()).map_err(text)
    } else {
        Err(NOT_BYTECODE.into())
    }
}

/// `shapes` are those of the textures that a pixel shader of model 1 samples.
pub(crate) fn to_vsir(bytes: &[u8], textures: &d3dbc::Textures) -> Result<Program, String> {
    if Effect::is_effect(bytes) {
        Err("this is an effect, not one shader".into())
    } else if Container::is_container(bytes) {
        hlslc_backend_tpf::read(bytes).map_err(text)
    } else if d3dbc::is_bytecode(bytes) {
        d3dbc::read_with_textures(bytes, textures).map_err(text)
    } else {
        Err(NOT_BYTECODE.into())
    }
}

/// Text cannot pass for bytecode: a container has its version, 1, where text would need control characters.
pub(crate) fn is_bytecode(bytes: &[u8]) -> bool {
    (Container::is_container(bytes) && bytes.iter().take(32).any(|byte| *byte == 0))
        || d3dbc::is_bytecode(bytes)
        || Effect::is_effect(bytes)
        || Code::is_texture_shader(bytes)
}

pub(crate) fn text(error: impl std::fmt::Display) -> String {
    error.to_string()
}

/// As in FXC, Direct3D 9 formats stay as they are.
pub(crate) fn strip(bytes: &[u8], what: Strip) -> Result<Vec<u8>, String> {
    if !Container::is_container(bytes) {
        return Ok(bytes.into());
    }
    let mut container = Container::parse(bytes).map_err(text)?;
    container.strip(what);
    Ok(container.to_bytes())
}

#[cfg(feature = "cli")]
pub(crate) use parts::*;

/// The parts that the command attaches and extracts.
#[cfg(feature = "cli")]
mod parts {
    use hlslc_dxbc::Tag;

    use super::*;

    fn chunk<'a>(bytes: &'a [u8], tag: Tag, what: &str) -> Result<&'a [u8], String> {
        let found = Container::parse(bytes).map_err(text)?.find(tag);
        found
            .map(|chunk| chunk.data)
            .ok_or_else(|| format!("the binary has no {what}"))
    }

    fn with_chunk(bytes: &[u8], tag: Tag, data: &[u8]) -> Result<Vec<u8>, String> {
        let mut container = Container::parse(bytes).map_err(text)?;
        container.set(tag, data);
        Ok(container.to_bytes())
    }

    pub fn is_root_signature(bytes: &[u8]) -> bool {
        Container::parse(bytes).is_ok_and(|container| {
            container.code().is_none() && container.find(Tag::RTS0).is_some()
        })
    }

    pub fn private_data(bytes: &[u8]) -> Result<&[u8], String> {
        chunk(bytes, Tag::PRIV, "private data")
    }

    pub fn with_private_data(bytes: &[u8], data: &[u8]) -> Result<Vec<u8>, String> {
        with_chunk(bytes, Tag::PRIV, data)
    }

    /// A container with nothing else in it, as a `rootsig` profile gives.
    pub fn root_signature(bytes: &[u8]) -> Result<Vec<u8>, String> {
        let mut container = Container::default();
        container.set(Tag::RTS0, chunk(bytes, Tag::RTS0, "root signature")?);
        Ok(container.to_bytes())
    }

    pub fn with_root_signature(bytes: &[u8], signature: &[u8]) -> Result<Vec<u8>, String> {
        with_chunk(
            bytes,
            Tag::RTS0,
            chunk(signature, Tag::RTS0, "root signature")?,
        )
    }

    /// Checks that `signature` binds all that `shader` uses.
    pub fn verify_root_signature(name: &str, shader: &[u8], signature: &[u8]) -> Result<(), Error> {
        guarded(name, |diagnostics| {
            crate::root_signature::verify(shader, signature, diagnostics)
        })
        .map(drop)
    }
}
