//! `IUnknown`: interface identifiers, and objects that count their references.

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicU32, Ordering};

use super::{NO_INTERFACE, OK, Status};
use crate::ffi::{Out, put};

/// The name of a COM interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Guid(u32, u16, u16, [u8; 8]);

impl Guid {
    const UNKNOWN: Self = Self::new(0x00000000_0000_0000_c000_000000000046);

    /// `digits` are in the order in which a GUID is written.
    pub const fn new(digits: u128) -> Self {
        Self(
            (digits >> 96) as u32,
            (digits >> 80) as u16,
            (digits >> 64) as u16,
            (digits as u64).to_be_bytes(),
        )
    }
}

/// An object that the caller gets from `Box::into_raw`, with one reference.
pub(super) trait Counted: Sized {
    fn references(&self) -> &AtomicU32;

    fn implements(&self, interface: Guid) -> bool;
}

/// The methods of `IUnknown`, with which the table of a [`Counted`] object starts.
#[repr(C)]
pub(super) struct Unknown<T> {
    query: unsafe extern "efiapi" fn(*mut T, Option<&Guid>, Out<'_, *mut c_void>) -> Status,
    add_reference: extern "efiapi" fn(&T) -> u32,
    release: unsafe extern "efiapi" fn(*mut T) -> u32,
}

impl<T: Counted> Unknown<T> {
    pub const METHODS: Self = Self {
        query: query::<T>,
        add_reference: add_reference::<T>,
        release: release::<T>,
    };
}

/// `this` is a raw pointer because the new reference may be the one that frees the object.
///
/// # Safety
/// The caller holds a reference to `this`.
unsafe extern "efiapi" fn query<T: Counted>(
    this: *mut T,
    interface: Option<&Guid>,
    out: Out<'_, *mut c_void>,
) -> Status {
    // SAFETY: The caller's reference keeps the object alive.
    let object = unsafe { &*this };
    let is_known =
        interface.is_some_and(|&wanted| wanted == Guid::UNKNOWN || object.implements(wanted));
    if out.is_none() || !is_known {
        put(out, ptr::null_mut());
        return NO_INTERFACE;
    }
    add_reference(object);
    put(out, this.cast());
    OK
}

extern "efiapi" fn add_reference<T: Counted>(this: &T) -> u32 {
    this.references().fetch_add(1, Ordering::Relaxed) + 1
}

/// # Safety
/// The caller holds a reference to `this`, and gives it up.
unsafe extern "efiapi" fn release<T: Counted>(this: *mut T) -> u32 {
    // SAFETY: The caller's reference keeps the object alive until the count falls.
    let references = unsafe { &*this }.references();
    let left = references.fetch_sub(1, Ordering::AcqRel) - 1;
    if left == 0 {
        // SAFETY: The object came from `Box::into_raw`, and this was its last reference.
        drop(unsafe { Box::from_raw(this) });
    }
    left
}
