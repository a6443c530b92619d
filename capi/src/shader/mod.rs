//! The functions of `libvkd3d-shader`. `include/vkd3d_shader.h` names every structure and number.
//!
//! What is handed to the caller comes from C's `malloc`, so that a `free` function needs only the
//! pointer.

mod chain;
mod compile;
mod containers;
mod environment;
mod heap;
mod interface;
mod parameters;
mod request;
pub(crate) mod root_signature;
mod scan;
mod signatures;

use std::ffi::{c_char, c_int, c_void};
use std::ptr;

use hlslc::internal::vkd3d::{Failure, Fault, SourceType, TargetType, VERSION};
use hlslc::{Diagnostic, Severity};

use crate::ffi::{Memory, Out, UNNAMED, guard, lines, put};

const OK: c_int = 0;

// `enum vkd3d_shader_log_level`
const LOG_NONE: u32 = 0;
const LOG_ERRORS: u32 = 1;
const LOG_WARNINGS: u32 = 2;

/// A `char **messages`.
type Messages<'a> = Out<'a, *const c_char>;

/// What an export's work gives: its warnings, or why it failed.
type Outcome = Result<Vec<Diagnostic>, Failure>;

fn invalid(message: impl std::fmt::Display) -> Failure {
    Failure::new(Fault::InvalidArgument, UNNAMED, message)
}

/// Runs an export's work, and hands over the messages that `level` asks for.
fn answer(messages: Messages<'_>, level: u32, work: impl FnOnce() -> Outcome) -> c_int {
    let level = if messages.is_some() { level } else { LOG_NONE };
    let is_wanted = |diagnostic: &&Diagnostic| match diagnostic.severity {
        Severity::Error => level >= LOG_ERRORS,
        _ => level >= LOG_WARNINGS,
    };
    let (status, text) = guard((Fault::Internal as c_int, ptr::null()), || {
        let (status, diagnostics) = match work() {
            Ok(warnings) => (OK, warnings),
            Err(failure) => (failure.fault as c_int, failure.error.diagnostics),
        };
        match lines(diagnostics.iter().filter(is_wanted)) {
            text if text.is_empty() => (status, ptr::null()),
            text => (status, heap::code(text.into()).data()),
        }
    });
    put(messages, text.cast());
    status
}

/// Hands over code if the caller wants it.
fn give_code(out: Out<'_, Memory>, bytes: Vec<u8>) {
    if let Some(out) = out {
        out.write(heap::code(bytes));
    }
}

fn source_type(number: u32) -> Option<SourceType> {
    let mut all = SourceType::ALL.iter().copied();
    all.find(|&known| known as u32 == number)
}

#[unsafe(no_mangle)]
pub extern "C" fn vkd3d_shader_get_version(
    major: Out<'_, u32>,
    minor: Out<'_, u32>,
) -> *const c_char {
    const TEXT: &str = concat!("vkd3d-shader 2.1 (hlslc ", env!("CARGO_PKG_VERSION"), ")\0");
    put(major, VERSION.0);
    put(minor, VERSION.1);
    TEXT.as_ptr().cast()
}

#[unsafe(no_mangle)]
pub extern "C" fn vkd3d_shader_get_supported_source_types(
    count: Out<'_, u32>,
) -> *const SourceType {
    put(count, SourceType::ALL.len() as u32);
    SourceType::ALL.as_ptr()
}

#[unsafe(no_mangle)]
pub extern "C" fn vkd3d_shader_get_supported_target_types(
    source: u32,
    count: Out<'_, u32>,
) -> *const TargetType {
    let targets = source_type(source).map(SourceType::targets);
    put(count, targets.map_or(0, |targets| targets.len() as u32));
    targets.map_or(ptr::null(), <[_]>::as_ptr)
}

/// The library logs nothing, so the function is never called.
#[unsafe(no_mangle)]
pub extern "C" fn vkd3d_shader_set_log_callback(_callback: *const c_void) {}

/// # Safety
/// `messages` is null, or came from this library and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_free_messages(messages: *mut c_char) {
    // SAFETY: This is the function's contract.
    unsafe { heap::free(messages) }
}

/// # Safety
/// The code came from this library, and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_free_shader_code(code: Option<&Memory>) {
    if let Some(code) = code {
        // SAFETY: This is the function's contract.
        unsafe { heap::free(code.data()) }
    }
}
