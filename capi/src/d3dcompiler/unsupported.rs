//! The exports that do no work. A program that imports one would not load without it.

use std::ffi::c_void;
use std::ptr;

use super::{FAIL, NOT_IMPLEMENTED, Status};
use crate::abi::{apply, export};
use crate::com::ObjectOut;
use crate::ffi::put;

/// An argument that is never read.
type Ignored = *const c_void;

fn not_implemented(out: ObjectOut<'_>) -> Status {
    put(out, ptr::null_mut());
    NOT_IMPLEMENTED
}

#[apply(export)]
pub fn D3DCreateLinker(out: ObjectOut<'_>) -> Status {
    not_implemented(out)
}

#[apply(export)]
pub fn D3DCreateFunctionLinkingGraph(_flags: u32, out: ObjectOut<'_>) -> Status {
    not_implemented(out)
}

#[apply(export)]
pub fn D3DLoadModule(_code: Ignored, _size: usize, out: ObjectOut<'_>) -> Status {
    not_implemented(out)
}

#[apply(export)]
pub fn D3DReflectLibrary(
    _code: Ignored,
    _size: usize,
    _interface: Ignored,
    out: ObjectOut<'_>,
) -> Status {
    not_implemented(out)
}

#[apply(export)]
pub fn D3DDisassemble11Trace(
    _code: Ignored,
    _size: usize,
    _trace: Ignored,
    _first_step: u32,
    _steps: u32,
    _flags: u32,
    out: ObjectOut<'_>,
) -> Status {
    not_implemented(out)
}

/// No header declares it. It stands in for functions of three arguments that have been withdrawn.
#[apply(export)]
pub fn D3DReturnFailure1(_: Ignored, _: Ignored, _: Ignored) -> Status {
    FAIL
}

/// The library prints nothing, so there is nothing to mute.
#[apply(export)]
pub fn DebugSetMute(_mute: i32) {}

/// The library logs nothing, so the function is never called.
#[unsafe(no_mangle)]
pub extern "C" fn vkd3d_utils_set_log_callback(_callback: Ignored) {}
