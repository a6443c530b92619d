//! `IDxcBlob` and `IDxcBlobEncoding`, with `IDxcBlobUtf8` and `IDxcBlobWide` for text that ends in a
//! NUL. One table serves all four.

use std::ptr;

use widestring::WideString;

use super::reference::{AllocatorMethods, BlobReference, Reference};
use super::text::{UTF_8, WIDE, WideChar};
use super::{Class, NULL_POINTER, Object};
use crate::abi::Methods;
use crate::com::{Guid, INVALID_ARGUMENT, OK, Status, interface};
use crate::ffi::{Out, items, put};

pub const ENCODED_BLOB: Guid = Guid::new(0x7241d424_2646_4191_97c0_98e96e42fc68);
const UTF_8_BLOB: Guid = Guid::new(0x3da636c9_ba71_4024_a301_30cbf125305b);
const WIDE_BLOB: Guid = Guid::new(0xa3f84eab_0faa_497e_a39c_ee6ed60b2d84);

pub struct Blob {
    /// The caller may write through it.
    data: *mut u8,
    size: usize,
    code_page: Option<u32>,
    owner: Owner,
}

/// What keeps the bytes of a blob.
#[expect(dead_code, reason = "these fields are kept until they are dropped")]
pub enum Owner {
    /// In words, so that the bytes are aligned for wide text and for SPIR-V.
    Own(Vec<u32>),
    Whole(BlobReference),
    /// The bytes are a block of this allocator, and go with the blob.
    Allocator(Reference<AllocatorMethods>),
    Caller,
}

/// The bytes of a character, for the encodings that have interfaces of their own.
fn unit_of(code_page: Option<u32>) -> Option<usize> {
    match code_page? {
        UTF_8 => Some(1),
        WIDE => Some(size_of::<WideChar>()),
        _ => None,
    }
}

/// Whether text is empty, or has a NUL of `unit` bytes at its end.
fn is_terminated(text: &[u8], unit: usize) -> bool {
    text.len().is_multiple_of(unit) && text.iter().rev().take(unit).all(|&byte| byte == 0)
}

impl Blob {
    /// A copy of `bytes`, and then zeros up to `size`.
    fn padded(bytes: &[u8], size: usize, code_page: Option<u32>) -> Self {
        let mut words = vec![0; size.div_ceil(size_of::<u32>())];
        let data: *mut u8 = words.as_mut_ptr().cast();
        // SAFETY: The words have room for `size` bytes.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), data, bytes.len().min(size)) };
        Self {
            data: if size == 0 { ptr::null_mut() } else { data },
            size,
            code_page,
            owner: Owner::Own(words),
        }
    }

    /// A copy of `bytes`. Text in UTF-8 or wide text gets a NUL if it has none.
    pub fn copy_of(bytes: &[u8], code_page: Option<u32>) -> Self {
        let size = match unit_of(code_page) {
            Some(unit) if !is_terminated(bytes, unit) => bytes.len().next_multiple_of(unit) + unit,
            _ => bytes.len(),
        };
        Self::padded(bytes, size, code_page)
    }

    pub fn binary(bytes: &[u8]) -> Self {
        Self::copy_of(bytes, None)
    }

    /// `code_page` is [`WIDE`], or else the text stays UTF-8.
    pub fn text(utf8: &[u8], code_page: u32) -> Self {
        if code_page != WIDE {
            return Self::copy_of(utf8, Some(UTF_8));
        }
        let units = WideString::from_str(&String::from_utf8_lossy(utf8)).into_vec();
        let bytes: Vec<u8> = units.into_iter().flat_map(WideChar::to_ne_bytes).collect();
        Self::copy_of(&bytes, Some(WIDE))
    }

    /// # Safety
    /// `data` is null, or leads to `size` bytes for as long as `owner` says.
    pub unsafe fn over(data: *mut u8, size: usize, code_page: Option<u32>, owner: Owner) -> Self {
        Self {
            data,
            size: if data.is_null() { 0 } else { size },
            code_page,
            owner,
        }
    }

    /// Some bytes of `whole`, which are not copied.
    pub fn part_of(whole: &BlobReference, offset: usize, size: usize) -> Result<Self, Status> {
        let rest = whole
            .bytes()
            .get(offset..)
            .filter(|rest| size <= rest.len());
        rest.ok_or(INVALID_ARGUMENT)?;
        let data = whole.data().wrapping_add(offset);
        // SAFETY: These bytes are within the whole, which the new reference keeps.
        Ok(unsafe { Self::over(data, size, None, Owner::Whole(whole.clone())) })
    }

    pub fn into_reference(self) -> BlobReference {
        // SAFETY: The table of this class starts with the methods of a blob.
        unsafe { Reference::adopt(self.into_object().into_raw()) }
    }

    fn is_string_in(&self, code_page: u32) -> bool {
        // SAFETY: The owner keeps these bytes.
        let bytes = unsafe { items(self.data, self.size) };
        self.code_page == Some(code_page)
            && unit_of(self.code_page).is_some_and(|unit| is_terminated(bytes, unit))
    }
}

impl Drop for Blob {
    fn drop(&mut self) {
        if let Owner::Allocator(allocator) = &self.owner {
            // SAFETY: The caller gave the block to this blob.
            unsafe { allocator.free(self.data) };
        }
    }
}

impl Class for Blob {
    const METHODS: Methods = interface![
        Object<Self>,
        |this: &Object<Self>| this.state.data,
        |this: &Object<Self>| this.state.size,
        encoding,
        string,
        string_length,
    ];

    fn implements(&self, interface: Guid) -> bool {
        match interface {
            Guid::BLOB | ENCODED_BLOB => true,
            UTF_8_BLOB => self.is_string_in(UTF_8),
            WIDE_BLOB => self.is_string_in(WIDE),
            _ => false,
        }
    }
}

fn encoding(this: &Object<Blob>, is_known: Out<'_, i32>, code_page: Out<'_, u32>) -> Status {
    if is_known.is_none() || code_page.is_none() {
        return NULL_POINTER;
    }
    put(is_known, this.state.code_page.is_some().into());
    put(code_page, this.state.code_page.unwrap_or_default());
    OK
}

/// An empty blob has no bytes, but its string has an end.
fn string(this: &Object<Blob>) -> *const u8 {
    static NUL: WideChar = 0;
    match this.state.size {
        0 => ptr::from_ref(&NUL).cast(),
        _ => this.state.data,
    }
}

fn string_length(this: &Object<Blob>) -> usize {
    let unit = unit_of(this.state.code_page).unwrap_or(1);
    (this.state.size / unit).saturating_sub(1)
}
