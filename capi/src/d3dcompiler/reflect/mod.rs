//! `D3DReflect`, and the reflection of the DXC interface. One object has the interfaces of Direct3D 11 and 12.
//!
//! The objects are built when the binary is read, and never change. They own their strings, so a
//! description's pointers last until the shader's object is released. As in Microsoft's library, a
//! search that fails gives an object whose `GetDesc` fails, and not null.

mod buffers;
mod descriptions;
mod dxil;
mod library;
mod shader;
mod types;

use std::ffi::c_void;

use hlslc_backend_dxil::interface::Stage;

use self::library::{LIBRARY_REFLECTION, Library};
use self::shader::Shader;
use super::{FAIL, INVALID_ARGUMENT, OK, Status, parts};
use crate::abi::{Convention, apply, export};
use crate::com::{Guid, NO_INTERFACE, hand_over};
use crate::ffi::{Out, guard, items};

/// The version of `ID3D1xShaderReflection` that a caller asked for. It decides how long two of the
/// descriptions are.
#[derive(Clone, Copy, PartialEq)]
enum Interface {
    /// That of `d3dcompiler_43`, without the precision of signature elements.
    Direct3D11Old,
    Direct3D11,
    /// With the space and the identifier of a binding.
    Direct3D12,
}

impl Interface {
    fn of(guid: Guid) -> Option<Self> {
        const DIRECT3D_11_OLD: Guid = Guid::new(0x0a233719_3960_4578_9d7c_203b8b1d9cc1);
        const DIRECT3D_11: Guid = Guid::new(0x8d536ca1_0cca_4956_a837_786963755584);
        const DIRECT3D_12: Guid = Guid::new(0x5a58797d_a72c_478d_8ba2_efc6b0efe88e);
        match guid {
            DIRECT3D_11_OLD => Some(Self::Direct3D11Old),
            DIRECT3D_11 => Some(Self::Direct3D11),
            DIRECT3D_12 => Some(Self::Direct3D12),
            _ => None,
        }
    }
}

/// The first version of the compiler that refuses [`Interface::Direct3D11Old`].
const CURRENT_VERSION: u32 = 47;

/// Writes a description, unless the object is the result of a failed search.
fn give<T>(description: Option<T>, out: Out<'_, T>) -> Status {
    let (Some(description), Some(out)) = (description, out) else {
        return FAIL;
    };
    out.write(description);
    OK
}

/// An object in the system's convention, for a container of DXIL or for its reflection alone.
pub(crate) fn reflect_dxil(bytes: &[u8], interface: Guid) -> Result<*mut c_void, Status> {
    let reflection = hlslc_backend_dxil::reflect(bytes).map_err(|_| INVALID_ARGUMENT)?;
    if reflection.interface.stage == Stage::Library {
        let is_wanted = [LIBRARY_REFLECTION, Guid::UNKNOWN].contains(&interface);
        return is_wanted
            .then(|| hand_over(Library::new(&reflection)))
            .ok_or(NO_INTERFACE);
    }
    let interface = match interface {
        Guid::UNKNOWN => Interface::Direct3D12,
        other => Interface::of(other).ok_or(NO_INTERFACE)?,
    };
    Ok(hand_over(Shader::of_dxil(
        &reflection,
        interface,
        Convention::System,
    )))
}

/// A failure leaves `out` alone.
///
/// # Safety
/// `code` is null, or leads to `size` bytes.
#[apply(export)]
pub unsafe fn D3DReflect(
    code: *const u8,
    size: usize,
    interface: Option<&Guid>,
    out: Out<'_, *mut c_void>,
) -> Status {
    // SAFETY: The contract is the same.
    unsafe { D3DReflectVKD3D(code, size, interface, out, CURRENT_VERSION) }
}

/// vkd3d's headers call this for `D3DReflect`, with the version of the compiler that they mean.
///
/// # Safety
/// As for [`D3DReflect`].
#[apply(export)]
pub unsafe fn D3DReflectVKD3D(
    code: *const u8,
    size: usize,
    interface: Option<&Guid>,
    out: Out<'_, *mut c_void>,
    version: u32,
) -> Status {
    // SAFETY: This is the function's contract.
    let code = unsafe { items(code, size) };
    let result = guard(Err(FAIL), || {
        let container = parts::parse(code)?;
        let out = out.ok_or(FAIL)?;
        let interface = interface
            .and_then(|&guid| Interface::of(guid))
            .filter(|&it| it != Interface::Direct3D11Old || version < CURRENT_VERSION)
            .ok_or(INVALID_ARGUMENT)?;
        if hlslc_backend_dxil::is_dxil(code) {
            let reflection = hlslc_backend_dxil::reflect(code).map_err(|_| FAIL)?;
            out.write(hand_over(Shader::of_dxil(
                &reflection,
                interface,
                Convention::Windows,
            )));
            return Ok(());
        }
        let token = container.code().ok_or(INVALID_ARGUMENT)?.word(0);
        let shader = token
            .and_then(|token| Shader::read(code, &container, token, interface, Convention::Windows))
            .map_err(|_| FAIL)?;
        out.write(hand_over(shader));
        Ok(())
    });
    result.err().unwrap_or(OK)
}
