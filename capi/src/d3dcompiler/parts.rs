//! Taking parts out of a container, and putting them in.

use std::ops::RangeInclusive;

use hlslc::Strip;
use hlslc_common::signature::Port;
use hlslc_dxbc::{Container, Tag, signature};

use super::blob::{BlobOut, answer};
use super::{FAIL, INVALID_CALL, Status};
use crate::abi::{apply, export};
use crate::ffi::items;

// `D3D_BLOB_PART`
const INPUT_SIGNATURE: u32 = 0;
const OUTPUT_SIGNATURE: u32 = 1;
const BOTH_SIGNATURES: u32 = 2;
const PATCH_SIGNATURE: u32 = 3;
const ALL_SIGNATURES: u32 = 4;
const DEBUG_INFO: u32 = 5;
const LEGACY_SHADER: u32 = 6;
const XNA_PREPASS_SHADER: u32 = 7;
const XNA_SHADER: u32 = 8;
const PDB: u32 = 9;
const PRIVATE_DATA: u32 = 10;
const ROOT_SIGNATURE: u32 = 11;
const DEBUG_NAME: u32 = 12;
/// Parts that only Microsoft's own test builds write.
const TEST_PARTS: RangeInclusive<u32> = 0x8000..=0x8003;

/// Where a container states its size.
const SIZE_FIELD: std::ops::Range<usize> = 24..28;

/// Reads a container that fills `bytes`. A wrong checksum has a status of its own.
pub(super) fn parse(bytes: &[u8]) -> Result<Container<'_>, Status> {
    let size = u32::try_from(bytes.len()).map_err(|_| INVALID_CALL)?;
    if !Container::is_container(bytes) || bytes.get(SIZE_FIELD) != Some(&size.to_le_bytes()) {
        return Err(INVALID_CALL);
    }
    Container::parse(bytes).map_err(|_| FAIL)
}

/// A container of these signatures.
fn signatures(container: &Container<'_>, ports: &[Port]) -> Result<Vec<u8>, Status> {
    let chunks = ports
        .iter()
        .map(|&port| container.find_any(signature::tags(port)).ok_or(FAIL))
        .collect::<Result<_, _>>()?;
    Ok(Container { chunks }.to_bytes())
}

fn get_part(container: &Container<'_>, part: u32) -> Result<Vec<u8>, Status> {
    use Port::*;
    let chunk = |tag| container.find(tag).ok_or(FAIL);
    let data = |tag| Ok(chunk(tag)?.data.to_vec());
    match part {
        INPUT_SIGNATURE => signatures(container, &[Input]),
        OUTPUT_SIGNATURE => signatures(container, &[Output]),
        BOTH_SIGNATURES => signatures(container, &[Input, Output]),
        PATCH_SIGNATURE => signatures(container, &[PatchConstant]),
        ALL_SIGNATURES => signatures(container, &[Input, Output, PatchConstant]),
        DEBUG_INFO => data(Tag::SDBG),
        LEGACY_SHADER => data(Tag::AON9),
        XNA_PREPASS_SHADER => data(Tag(*b"XNAP")),
        XNA_SHADER => data(Tag(*b"XNAS")),
        PDB => data(Tag::SPDB),
        PRIVATE_DATA => data(Tag::PRIV),
        DEBUG_NAME => data(Tag::ILDN),
        ROOT_SIGNATURE => {
            let chunks = vec![chunk(Tag::RTS0)?];
            Ok(Container { chunks }.to_bytes())
        }
        _ if TEST_PARTS.contains(&part) => Err(FAIL),
        _ => Err(INVALID_CALL),
    }
}

fn set_part<'a>(container: &mut Container<'a>, part: u32, data: &'a [u8]) -> Result<(), Status> {
    match part {
        _ if data.is_empty() => return Err(INVALID_CALL),
        PRIVATE_DATA => container.set(Tag::PRIV, data),
        DEBUG_NAME => container.set(Tag::ILDN, data),
        // A root signature comes in a container, as `get_part` gives it.
        ROOT_SIGNATURE => {
            let chunk = parse(data)?.find(Tag::RTS0).ok_or(INVALID_CALL)?;
            container.set(Tag::RTS0, chunk.data);
        }
        _ => return Err(INVALID_CALL),
    }
    Ok(())
}

/// # Safety
/// `code` is null, or leads to `size` bytes.
#[apply(export)]
pub unsafe fn D3DGetBlobPart(
    code: *const u8,
    size: usize,
    part: u32,
    flags: u32,
    out: BlobOut<'_>,
) -> Status {
    // SAFETY: This is the function's contract.
    let code = unsafe { items(code, size) };
    if flags != 0 {
        return INVALID_CALL;
    }
    answer(out, || get_part(&parse(code)?, part))
}

/// # Safety
/// `code` and `data` are each null, or lead to as many bytes as their sizes say.
#[apply(export)]
pub unsafe fn D3DSetBlobPart(
    code: *const u8,
    size: usize,
    part: u32,
    flags: u32,
    data: *const u8,
    data_size: usize,
    out: BlobOut<'_>,
) -> Status {
    // SAFETY: This is the function's contract.
    let (code, data) = unsafe { (items(code, size), items(data, data_size)) };
    if flags != 0 {
        return INVALID_CALL;
    }
    answer(out, || {
        let mut container = parse(code)?;
        set_part(&mut container, part, data)?;
        Ok(container.to_bytes())
    })
}

/// # Safety
/// `code` is null, or leads to `size` bytes.
#[apply(export)]
pub unsafe fn D3DStripShader(code: *const u8, size: usize, flags: u32, out: BlobOut<'_>) -> Status {
    // SAFETY: This is the function's contract.
    let code = unsafe { items(code, size) };
    if out.is_none() {
        return FAIL;
    }
    answer(out, || {
        let mut container = parse(code)?;
        container.strip(Strip::from_bits_truncate(flags));
        Ok(container.to_bytes())
    })
}

/// Declares the exports that are [`D3DGetBlobPart`] for one part.
macro_rules! getters {
    ($($name:ident = $part:ident,)*) => {$(
        /// # Safety
        /// As for [`D3DGetBlobPart`].
        #[apply(export)]
        pub unsafe fn $name(code: *const u8, size: usize, out: BlobOut<'_>) -> Status {
            // SAFETY: The contract is the same.
            unsafe { D3DGetBlobPart(code, size, $part, 0, out) }
        }
    )*};
}

getters! {
    D3DGetInputSignatureBlob = INPUT_SIGNATURE,
    D3DGetOutputSignatureBlob = OUTPUT_SIGNATURE,
    D3DGetInputAndOutputSignatureBlob = BOTH_SIGNATURES,
    D3DGetDebugInfo = DEBUG_INFO,
}
