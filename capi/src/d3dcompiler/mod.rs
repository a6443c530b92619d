//! The functions and COM interfaces of `d3dcompiler_47.dll`.
//!
//! Results follow Microsoft's library, down to whether a failure clears an output or leaves it
//! alone. Where that library crashes on a null pointer, this one gives an error.
//!
//! Calls use Microsoft's convention on every system, as vkd3d's do.

#![allow(clippy::too_many_arguments, reason = "the signatures are Microsoft's")]

mod assemble;
mod blob;
mod compile;
mod compress;
mod disassemble;
mod effect;
mod files;
mod parts;
pub(crate) mod reflect;
mod root_signature;
mod source;
mod template;
mod unsupported;

use hlslc_common::Diag;

use crate::com::{FAIL, INVALID_ARGUMENT, NOT_IMPLEMENTED, OK, OUT_OF_MEMORY, Status, failure};

const INVALID_CALL: Status = failure(0x8876_086c);
/// `D3DXERR_INVALIDDATA`
const INVALID_DATA: Status = failure(0x8876_0b59);

/// A status, and the lines that explain it.
struct Failure {
    status: Status,
    messages: String,
}

impl Failure {
    /// A failure with one error that has no place in a source.
    fn new(status: Status, message: impl std::fmt::Display) -> Self {
        Self {
            status,
            messages: format!("error: {message}\n"),
        }
    }
}

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        Self {
            status,
            messages: String::new(),
        }
    }
}

impl From<hlslc::Error> for Failure {
    fn from(error: hlslc::Error) -> Self {
        let is_inexpressible = hlslc::internal::is_inexpressible(&error);
        let is_of_wx = |it: &hlslc::Diagnostic| Diag::WarningsAreErrors.code() == Some(it.code);
        Self {
            status: if is_inexpressible {
                NOT_IMPLEMENTED
            } else if error.diagnostics.iter().any(is_of_wx) {
                INVALID_DATA
            } else {
                FAIL
            },
            messages: crate::ffi::lines(&error.diagnostics),
        }
    }
}
