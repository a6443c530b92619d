//! What a C caller passes, as types that are safe to read, and the guard on every export.
//!
//! [`Text`] and [`Memory`] hide their pointers, and cannot be copied. So a value either came from
//! C, where the header's promise holds for the length of the call, or from an `unsafe` constructor.
//! No export keeps one after it returns.

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char};
use std::mem::MaybeUninit;
use std::panic::{self, AssertUnwindSafe};
use std::ptr;

use hlslc::{Diagnostic, Error, Includes, Output, Source, SourceFile};

use crate::float_state::DefaultFloatState;

/// A place for a result, which the caller may leave null or uninitialised.
pub type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

/// What diagnostics call a source that has no name.
pub const UNNAMED: &str = "memory";

/// Stores a result if the caller wants it.
pub fn put<T>(out: Out<'_, T>, value: T) {
    if let Some(out) = out {
        out.write(value);
    }
}

/// The `count` items at `first`; none if that is null.
///
/// # Safety
/// Unless it is null, `first` leads to `count` items that do not change during `'a`.
pub unsafe fn items<'a, T>(first: *const T, count: usize) -> &'a [T] {
    if first.is_null() {
        return &[];
    }
    // SAFETY: This is the function's contract.
    unsafe { std::slice::from_raw_parts(first, count) }
}

/// The places for `count` results at `first`; none if that is null.
///
/// # Safety
/// Unless it is null, `first` has room for `count` items, which nothing else uses during `'a`.
pub unsafe fn room<'a, T>(first: *mut MaybeUninit<T>, count: usize) -> &'a mut [MaybeUninit<T>] {
    if first.is_null() {
        return &mut [];
    }
    // SAFETY: This is the function's contract.
    unsafe { std::slice::from_raw_parts_mut(first, count) }
}

/// The items at `first` before the one that ends the list; none if `first` is null.
///
/// # Safety
/// Unless it is null, `first` leads to a list that has an end, and does not change during `'a`.
pub unsafe fn items_until<'a, T>(first: *const T, is_end: impl Fn(&T) -> bool) -> &'a [T] {
    let mut count = 0;
    // SAFETY: No earlier item was the end, so this one is in the list.
    while !first.is_null() && !is_end(unsafe { &*first.add(count) }) {
        count += 1;
    }
    // SAFETY: Each of these has just been read.
    unsafe { items(first, count) }
}

/// A `const char *` that is null or leads to a string.
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    /// # Safety
    /// `first` leads to a string that outlives the result.
    pub unsafe fn new(first: *const c_char) -> Self {
        Self(first)
    }

    pub fn as_c_str(&self) -> Option<&CStr> {
        if self.0.is_null() {
            return None;
        }
        // SAFETY: This is the type's invariant.
        Some(unsafe { CStr::from_ptr(self.0) })
    }

    /// The string in any encoding. [`c_string`] gives back the same bytes.
    pub fn read(&self) -> Option<Cow<'_, str>> {
        Some(SourceFile::text_of(self.as_c_str()?.to_bytes()))
    }
}

/// A pointer and a size that lead to bytes: `struct vkd3d_shader_code`, or `D3D_SHADER_DATA`.
#[repr(C)]
pub struct Memory {
    data: *const u8,
    size: usize,
}

impl Memory {
    pub const EMPTY: Self = Self {
        data: ptr::null(),
        size: 0,
    };

    /// # Safety
    /// `data` is null, or leads to `size` bytes that outlive the result.
    pub unsafe fn new(data: *const u8, size: usize) -> Self {
        Self { data, size }
    }

    pub fn data(&self) -> *const u8 {
        self.data
    }

    /// Whether the size is `~0`, with which Direct3D 9's callers say that they do not know it.
    pub fn is_unsized(&self) -> bool {
        self.size == usize::MAX
    }

    /// The bytes; none if the size is not known.
    pub fn bytes(&self) -> &[u8] {
        if self.is_unsized() {
            return &[];
        }
        // SAFETY: This is the type's invariant.
        unsafe { items(self.data, self.size) }
    }
}

/// A macro, as both interfaces pass one.
#[repr(C)]
pub struct Macro {
    pub name: Text,
    pub value: Text,
}

/// A macro's name and value.
pub type Define<'a> = (Cow<'a, str>, Cow<'a, str>);

impl Macro {
    /// A null value is an empty one. Both libraries ignore a macro whose name is not an identifier,
    /// such as `F(x)`.
    pub fn read(&self) -> Option<Define<'_>> {
        let name = self.name.read().unwrap_or_default();
        let value = self.value.read().unwrap_or_default();
        let is_identifier = name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        is_identifier.then_some((name, value))
    }
}

/// [`hlslc::preprocess`] with a caller's macros.
pub fn preprocess(
    source: Source<'_>,
    defines: &[Define<'_>],
    includes: &mut dyn Includes,
) -> Result<Output, Error> {
    let defines: Vec<_> = defines
        .iter()
        .map(|(name, value)| (&**name, &**value))
        .collect();
    hlslc::preprocess(source, &defines, includes)
}

/// `text` for C, which ends it at its first NUL.
pub fn c_string(text: &str) -> CString {
    let before_nul = text.split('\0').next().unwrap_or_default();
    CString::new(SourceFile::bytes_of(before_nul)).unwrap_or_default()
}

/// One diagnostic a line.
pub fn lines<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>) -> String {
    diagnostics
        .into_iter()
        .map(|diagnostic| diagnostic.to_string() + "\n")
        .collect()
}

/// Runs an export's work on a deep stack and in the default floating-point state. Gives `failure`
/// in place of a panic.
pub fn guard<T>(failure: T, work: impl FnOnce() -> T) -> T {
    // The library has its own copy of `std`, so this silences no one else.
    static SILENCE: std::sync::Once = std::sync::Once::new();
    if !cfg!(test) {
        SILENCE.call_once(|| panic::set_hook(Box::new(|_| {})));
    }
    let _state = DefaultFloatState::enter();
    hlslc::internal::on_deep_stack(|| panic::catch_unwind(AssertUnwindSafe(work)))
        .unwrap_or(failure)
}
