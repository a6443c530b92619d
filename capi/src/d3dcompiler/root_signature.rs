//! Direct3D 12's functions that serialise a root signature, which `libvkd3d-utils` also has.

use super::blob::{Blob, give, terminated};
use super::{FAIL, INVALID_ARGUMENT, OK, Status};
use crate::ffi::{Out, guard, lines};
use crate::shader::{Description, Versioned, serialise};

unsafe fn deliver(
    signature: Option<(&Description, u32)>,
    code: Out<'_, *mut Blob>,
    messages: Out<'_, *mut Blob>,
) -> Status {
    let result = guard(Err((FAIL, None)), || {
        let (description, version) = signature
            .filter(|_| code.is_some())
            .ok_or((INVALID_ARGUMENT, None))?;
        let bytes = unsafe { serialise(description, version) };
        bytes.map_err(|failure| {
            (
                INVALID_ARGUMENT,
                Some(terminated(lines(&failure.error.diagnostics))),
            )
        })
    });
    let (status, text) = result.as_ref().err().cloned().unwrap_or((OK, None));
    give(code, result.ok());
    give(messages, text);
    status
}

#[unsafe(no_mangle)]
pub unsafe extern "efiapi" fn D3D12SerializeRootSignature(
    description: Option<&Description>,
    version: u32,
    code: Out<'_, *mut Blob>,
    messages: Out<'_, *mut Blob>,
) -> Status {
    unsafe {
        deliver(
            description.zip((version == 1).then_some(version)),
            code,
            messages,
        )
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "efiapi" fn D3D12SerializeVersionedRootSignature(
    signature: Option<&Versioned>,
    code: Out<'_, *mut Blob>,
    messages: Out<'_, *mut Blob>,
) -> Status {
    unsafe {
        deliver(
            signature.map(|signature| (&signature.description, signature.version)),
            code,
            messages,
        )
    }
}
