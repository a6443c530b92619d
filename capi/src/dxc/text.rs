//! Wide strings, and the encodings that a blob may have.

use std::borrow::Cow;
use std::ffi::c_void;
use std::ptr;

use hlslc::SourceFile;
pub use widestring::WideChar;
use widestring::{U16Str, U32Str, WideCString, WideStr};

use crate::ffi::{items, items_until};

// Code pages.
pub const UNKNOWN: u32 = 0;
pub const UTF_8: u32 = 65001;
const UTF_16: u32 = 1200;
const UTF_32: u32 = 12000;
/// That of `wchar_t`.
pub const WIDE: u32 = if cfg!(windows) { UTF_16 } else { UTF_32 };

const UTF_32_MARK: [u8; 4] = 0xfeff_u32.to_le_bytes();

/// An `LPCWSTR`: null, or a string that lasts through the call. Only C makes this type.
#[repr(transparent)]
pub struct WideText(*const WideChar);

impl WideText {
    pub const NULL: Self = Self(ptr::null());

    pub fn read(&self) -> Option<String> {
        // SAFETY: This is the type's invariant.
        let units = unsafe { items_until(self.0, |&unit| unit == 0) };
        (!self.0.is_null()).then(|| WideStr::from_slice(units).to_string_lossy())
    }
}

/// `DxcBuffer`. Only C makes this type.
#[repr(C)]
pub struct Buffer {
    data: *const u8,
    size: usize,
    code_page: u32,
}

impl Buffer {
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: The header asks for a pointer to that many bytes.
        unsafe { items(self.data, self.size) }
    }

    pub fn to_utf8(&self) -> Cow<'_, [u8]> {
        to_utf8(self.bytes(), self.code_page)
    }
}

/// `text` for C, which ends it at its first NUL.
pub fn wide(text: &str) -> WideCString {
    WideCString::from_str_truncate(text)
}

/// Text without its byte order mark and its final NULs. Wide text becomes UTF-8, and that of any
/// other code page keeps its bytes.
pub fn to_utf8(bytes: &[u8], code_page: u32) -> Cow<'_, [u8]> {
    let decoded = if code_page == UTF_32 || bytes.starts_with(&UTF_32_MARK) {
        let units: Vec<_> = bytes
            .as_chunks()
            .0
            .iter()
            .map(|&it| u32::from_le_bytes(it))
            .collect();
        U32Str::from_slice(&units).to_string_lossy()
    } else if code_page == UTF_16 {
        let units: Vec<_> = bytes
            .as_chunks()
            .0
            .iter()
            .map(|&it| u16::from_le_bytes(it))
            .collect();
        U16Str::from_slice(&units).to_string_lossy()
    } else if matches!(bytes, [0xef | 0xfe | 0xff, ..]) {
        // This may be the mark of UTF-8 or UTF-16.
        SourceFile::new("", bytes).text().to_owned()
    } else {
        let end = bytes.iter().rposition(|&byte| byte != 0);
        return bytes[..end.map_or(0, |last| last + 1)].into();
    };
    let text = decoded
        .trim_start_matches('\u{feff}')
        .trim_end_matches('\0');
    SourceFile::bytes_of(text).into_owned().into()
}

/// A copy of `text` that the caller frees, as it does DXC's strings. It is null if memory is short.
pub fn task_string<Unit: Copy + Default>(text: &[Unit]) -> *mut Unit {
    #[cfg(windows)]
    #[link(name = "ole32")]
    unsafe extern "system" {
        #[link_name = "CoTaskMemAlloc"]
        safe fn allocate(size: usize) -> *mut c_void;
    }
    #[cfg(not(windows))]
    unsafe extern "C" {
        #[link_name = "malloc"]
        safe fn allocate(size: usize) -> *mut c_void;
    }
    let copy = allocate(size_of_val(text) + size_of::<Unit>()).cast::<Unit>();
    if !copy.is_null() {
        // SAFETY: The block has room for the text and its NUL.
        unsafe {
            ptr::copy_nonoverlapping(text.as_ptr(), copy, text.len());
            copy.add(text.len()).write(Unit::default());
        }
    }
    copy
}
