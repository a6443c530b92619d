//! The functions of `libvkd3d-shader`. `include/vkd3d_shader.h` names every structure and number.
//!
//! What is handed to the caller comes from C's `malloc`, in one block for each `free` function to release.

mod chain;
mod compile;
mod containers;
mod interface;
mod parameters;
mod root_signature;
mod scan;
mod signatures;

use std::ffi::{c_char, c_int, c_void};
use std::ptr;

use hlslc::internal::vkd3d::{Failure, Fault, SourceType, TargetType, VERSION};
use hlslc::{Diagnostic, Severity};
pub(crate) use root_signature::{Description, Versioned, serialise};

use crate::ffi::{Out, UNNAMED, guard, lines, put};
use crate::includes::Memory;

const OK: c_int = 0;

unsafe extern "C" {
    safe fn malloc(size: usize) -> *mut c_void;
    fn free(block: *mut c_void);
}

/// A block of `size` bytes, aligned for any of the interface's structures. Null if `size` is 0.
fn allocate(size: usize) -> *mut u8 {
    if size == 0 {
        return ptr::null_mut();
    }
    let block = malloc(size);
    assert!(!block.is_null(), "out of memory");
    block.cast()
}

/// A copy of `items` that the caller owns.
fn hand_over<T: Copy>(items: &[T]) -> *mut T {
    let block = allocate(size_of_val(items)).cast::<T>();
    if !block.is_null() {
        unsafe { block.copy_from_nonoverlapping(items.as_ptr(), items.len()) };
    }
    block
}

/// Callers print text by its size or as a C string, so a NUL follows that the size leaves out.
fn hand_over_code(mut bytes: Vec<u8>) -> Memory {
    bytes.push(0);
    Memory {
        data: hand_over(&bytes),
        size: bytes.len() - 1,
    }
}

fn refuse<T>(fault: Fault, message: impl std::fmt::Display) -> Result<T, Failure> {
    Err(Failure::new(fault, UNNAMED, message))
}

/// `enum vkd3d_shader_log_level`
const LOG_ERRORS: u32 = 1;
const LOG_WARNINGS: u32 = 2;

/// Runs an export's work, which gives its warnings. Hands over the messages that `level` asks for.
fn answer(
    messages: Out<'_, *mut c_char>,
    level: u32,
    work: impl FnOnce() -> Result<Vec<Diagnostic>, Failure>,
) -> c_int {
    let wanted = messages.is_some();
    let (status, text) = guard((Fault::Internal as c_int, ptr::null_mut()), || {
        let (status, diagnostics) = match work() {
            Ok(warnings) => (OK, warnings),
            Err(failure) => (failure.fault as c_int, failure.error.diagnostics),
        };
        let needed = |diagnostic: &Diagnostic| {
            if diagnostic.severity == Severity::Error {
                LOG_ERRORS
            } else {
                LOG_WARNINGS
            }
        };
        let text = lines(
            diagnostics
                .iter()
                .filter(|diagnostic| wanted && level >= needed(diagnostic)),
        );
        (
            status,
            if text.is_empty() {
                ptr::null_mut()
            } else {
                hand_over_code(text.into()).data.cast_mut()
            },
        )
    });
    put(messages, text.cast());
    status
}

fn source_type(number: u32) -> Option<SourceType> {
    SourceType::ALL
        .iter()
        .copied()
        .find(|&known| known as u32 == number)
}

#[unsafe(no_mangle)]
pub extern "C" fn vkd3d_shader_get_version(
    major: Out<'_, u32>,
    minor: Out<'_, u32>,
) -> *const c_char {
    put(major, VERSION.0);
    put(minor, VERSION.1);
    concat!("vkd3d-shader 2.1 (hlslc ", env!("CARGO_PKG_VERSION"), ")\0")
        .as_ptr()
        .cast()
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
pub extern "C" fn vkd3d_shader_set_log_callback(_: *const c_void) {}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_free_messages(messages: *mut c_char) {
    unsafe { free(messages.cast()) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn vkd3d_shader_free_shader_code(code: Option<&Memory>) {
    unsafe { free(code.map_or(ptr::null_mut(), |code| code.data.cast_mut().cast())) }
}
