//! Reading what a C caller passes, and the guard on every export.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char};
use std::fmt::Write;
use std::mem::MaybeUninit;
use std::panic::{self, AssertUnwindSafe};

use hlslc::{Diagnostic, Error, Includes, Output, Source, SourceFile};

/// A place for a result, which the caller may leave null or uninitialised.
pub type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

/// What diagnostics call a source that has no name.
pub const UNNAMED: &str = "memory";

/// A macro, as both interfaces pass one.
#[repr(C)]
pub struct Macro {
    pub name: *const c_char,
    pub value: *const c_char,
}

impl Macro {
    /// The name and the value; a null value is an empty one.
    pub unsafe fn read(&self) -> (Cow<'_, str>, Cow<'_, str>) {
        unsafe {
            (
                text(self.name).unwrap_or_default(),
                text(self.value).unwrap_or_default(),
            )
        }
    }
}

/// [`hlslc::preprocess`] with a caller's macros.
pub unsafe fn preprocess(
    source: Source<'_>,
    macros: &[Macro],
    includes: &mut dyn Includes,
) -> Result<Output, Error> {
    let defines: Vec<_> = macros
        .iter()
        .map(|define| unsafe { define.read() })
        .collect();
    let defines: Vec<_> = defines
        .iter()
        .map(|(name, value)| (&**name, &**value))
        .collect();
    hlslc::preprocess(source, &defines, includes)
}

/// Stores a result if the caller wants it.
pub fn put<T>(out: Out<'_, T>, value: T) {
    if let Some(out) = out {
        out.write(value);
    }
}

/// The `count` items at `first`; none if that is null.
pub unsafe fn items<'a, T>(first: *const T, count: usize) -> &'a [T] {
    if first.is_null() {
        &[]
    } else {
        unsafe { std::slice::from_raw_parts(first, count) }
    }
}

/// The C string at `first`, unless that is null. [`c_string`] gives back the same bytes, whatever their encoding.
pub unsafe fn text<'a>(first: *const c_char) -> Option<Cow<'a, str>> {
    (!first.is_null()).then(|| SourceFile::text_of(unsafe { CStr::from_ptr(first) }.to_bytes()))
}

/// `text` for C, which ends it at its first NUL.
pub fn c_string(text: &str) -> CString {
    CString::new(SourceFile::bytes_of(
        text.split('\0').next().unwrap_or_default(),
    ))
    .unwrap_or_default()
}

/// One diagnostic a line.
pub fn lines<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>) -> String {
    let mut text = String::new();
    diagnostics
        .into_iter()
        .for_each(|diagnostic| _ = writeln!(text, "{diagnostic}"));
    text
}

/// Runs an export's work on a deep stack, and gives `failure` in place of a panic.
pub fn guard<T>(failure: T, work: impl FnOnce() -> T) -> T {
    // The library has its own copy of `std`, so this silences no one else.
    static SILENCE: std::sync::Once = std::sync::Once::new();
    if !cfg!(test) {
        SILENCE.call_once(|| panic::set_hook(Box::new(|_| {})));
    }
    hlslc::internal::on_deep_stack(|| panic::catch_unwind(AssertUnwindSafe(work)))
        .unwrap_or(failure)
}
