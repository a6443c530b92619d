//! Taking parts out of a container, and putting them in.

use hlslc::Strip;
use hlslc_common::signature::Port;
use hlslc_dxbc::{Container, Tag, signature};

use super::blob::{Blob, answer};
use super::{FAIL, INVALID_CALL, Status};
use crate::ffi::{Out, guard, items};

// `D3D_BLOB_PART`
const INPUT_SIGNATURE: u32 = 0;
const OUTPUT_SIGNATURE: u32 = 1;
const BOTH_SIGNATURES: u32 = 2;
const PATCH_SIGNATURE: u32 = 3;
const ALL_SIGNATURES: u32 = 4;
const DEBUG_INFO: u32 = 5;
const ROOT_SIGNATURE: u32 = 11;

/// The chunk that holds a part which is not a signature.
fn tag(part: u32) -> Result<Tag, Status> {
    Ok(match part {
        DEBUG_INFO => Tag::SDBG,
        6 => Tag::AON9,
        7 => Tag(*b"XNAP"),
        8 => Tag(*b"XNAS"),
        9 => Tag::SPDB,
        10 => Tag::PRIV,
        ROOT_SIGNATURE => Tag::RTS0,
        12 => Tag::ILDN,
        0x8000..=0x8003 => return Err(FAIL),
        _ => return Err(INVALID_CALL),
    })
}

unsafe fn with_container(
    code: *const u8,
    size: usize,
    out: Out<'_, *mut Blob>,
    work: impl FnOnce(Container<'_>) -> Result<Vec<u8>, Status>,
) -> Status {
    let result = guard(Err(FAIL), || {
        work(Container::parse(unsafe { items(code, size) }).map_err(|_| INVALID_CALL)?)
    });
    answer(out, result)
}

fn part_of(container: &Container<'_>, part: u32) -> Result<Vec<u8>, Status> {
    let signatures = |ports: &[Port]| {
        ports
            .iter()
            .map(|&port| container.find_any(signature::tags(port)))
            .collect()
    };
    let chunks: Option<Vec<_>> = match part {
        INPUT_SIGNATURE => signatures(&[Port::Input]),
        OUTPUT_SIGNATURE => signatures(&[Port::Output]),
        BOTH_SIGNATURES => signatures(&[Port::Input, Port::Output]),
        PATCH_SIGNATURE => signatures(&[Port::PatchConstant]),
        ALL_SIGNATURES => signatures(&[Port::Input, Port::Output, Port::PatchConstant]),
        ROOT_SIGNATURE => container.find(Tag::RTS0).map(|chunk| vec![chunk]),
        _ => {
            return container
                .find(tag(part)?)
                .map(|chunk| chunk.data.to_vec())
                .ok_or(FAIL);
        }
    };
    Ok(Container {
        chunks: chunks.ok_or(FAIL)?,
    }
    .to_bytes())
}

#[unsafe(no_mangle)]
pub unsafe extern "efiapi" fn D3DGetBlobPart(
    code: *const u8,
    size: usize,
    part: u32,
    flags: u32,
    out: Out<'_, *mut Blob>,
) -> Status {
    unsafe {
        with_container(code, size, out, |container| {
            if flags == 0 {
                part_of(&container, part)
            } else {
                Err(INVALID_CALL)
            }
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "efiapi" fn D3DSetBlobPart(
    code: *const u8,
    size: usize,
    part: u32,
    flags: u32,
    data: *const u8,
    data_size: usize,
    out: Out<'_, *mut Blob>,
) -> Status {
    let data = unsafe { items(data, data_size) };
    let set = |container: Container<'_>| {
        let settable = |tag: &Tag| {
            flags == 0 && !data.is_empty() && [Tag::PRIV, Tag::RTS0, Tag::ILDN].contains(tag)
        };
        let tag = tag(part).ok().filter(settable).ok_or(INVALID_CALL)?;
        let data = match tag {
            Tag::RTS0 => {
                Container::parse(data)
                    .ok()
                    .and_then(|signature| signature.find(tag))
                    .ok_or(INVALID_CALL)?
                    .data
            }
            _ => data,
        };
        let mut changed = Container {
            chunks: container.chunks,
        };
        changed.set(tag, data);
        Ok(changed.to_bytes())
    };
    unsafe { with_container(code, size, out, set) }
}

#[unsafe(no_mangle)]
pub unsafe extern "efiapi" fn D3DStripShader(
    code: *const u8,
    size: usize,
    flags: u32,
    out: Out<'_, *mut Blob>,
) -> Status {
    let strip = |mut container: Container<'_>| {
        container.strip(Strip::from_bits_truncate(flags));
        Ok(container.to_bytes())
    };
    unsafe { with_container(code, size, out, strip) }
}

#[unsafe(no_mangle)]
pub unsafe extern "efiapi" fn D3DGetInputSignatureBlob(
    code: *const u8,
    size: usize,
    out: Out<'_, *mut Blob>,
) -> Status {
    unsafe { D3DGetBlobPart(code, size, INPUT_SIGNATURE, 0, out) }
}

#[unsafe(no_mangle)]
pub unsafe extern "efiapi" fn D3DGetOutputSignatureBlob(
    code: *const u8,
    size: usize,
    out: Out<'_, *mut Blob>,
) -> Status {
    unsafe { D3DGetBlobPart(code, size, OUTPUT_SIGNATURE, 0, out) }
}

#[unsafe(no_mangle)]
pub unsafe extern "efiapi" fn D3DGetInputAndOutputSignatureBlob(
    code: *const u8,
    size: usize,
    out: Out<'_, *mut Blob>,
) -> Status {
    unsafe { D3DGetBlobPart(code, size, BOTH_SIGNATURES, 0, out) }
}

#[unsafe(no_mangle)]
pub unsafe extern "efiapi" fn D3DGetDebugInfo(
    code: *const u8,
    size: usize,
    out: Out<'_, *mut Blob>,
) -> Status {
    unsafe { D3DGetBlobPart(code, size, DEBUG_INFO, 0, out) }
}
