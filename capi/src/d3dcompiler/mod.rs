//! The functions and COM interfaces of `d3dcompiler_47.dll`.
//!
//! They use Microsoft's calling convention on every system, as vkd3d's do. Rust's name for "Microsoft's on x86-64, and
//! C's on AArch64" is `efiapi`.

mod blob;
mod compile;
mod parts;
mod reflect;
mod root_signature;
#[cfg(test)]
mod tests;

use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::ffi::{Out, put};

/// `HRESULT`
type Status = i32;

const OK: Status = 0;
const FALSE: Status = 1;
const NOT_IMPLEMENTED: Status = 0x8000_4001_u32 as i32;
const NO_INTERFACE: Status = 0x8000_4002_u32 as i32;
const FAIL: Status = 0x8000_4005_u32 as i32;
const FILE_NOT_FOUND: Status = 0x8007_0002_u32 as i32;
const OUT_OF_MEMORY: Status = 0x8007_000e_u32 as i32;
const INVALID_ARGUMENT: Status = 0x8007_0057_u32 as i32;
const INVALID_CALL: Status = 0x8876_086c_u32 as i32;

/// The name of a COM interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Guid(u32, u16, u16, [u8; 8]);

impl Guid {
    const UNKNOWN: Self = Self::new(0x00000000_0000_0000_c000_000000000046);

    const fn new(digits: u128) -> Self {
        Self(
            (digits >> 96) as u32,
            (digits >> 80) as u16,
            (digits >> 64) as u16,
            (digits as u64).to_be_bytes(),
        )
    }
}

/// An object that lives in a `Box` and counts its references.
trait Counted: Sized {
    fn references(&self) -> &AtomicU32;

    fn implements(&self, interface: Guid) -> bool;
}

/// The methods of `IUnknown`.
#[repr(C)]
struct Unknown<T> {
    query: unsafe extern "efiapi" fn(*mut T, Option<&Guid>, Out<'_, *mut c_void>) -> Status,
    add_reference: extern "efiapi" fn(&T) -> u32,
    release: unsafe extern "efiapi" fn(*mut T) -> u32,
}

impl<T: Counted> Unknown<T> {
    const METHODS: Self = Self {
        query: query::<T>,
        add_reference: add_reference::<T>,
        release: release::<T>,
    };
}

unsafe extern "efiapi" fn query<T: Counted>(
    this: *mut T,
    interface: Option<&Guid>,
    out: Out<'_, *mut c_void>,
) -> Status {
    let object = unsafe { &*this };
    if out.is_none()
        || !interface.is_some_and(|&wanted| wanted == Guid::UNKNOWN || object.implements(wanted))
    {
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

unsafe extern "efiapi" fn release<T: Counted>(this: *mut T) -> u32 {
    let left = unsafe { &*this }
        .references()
        .fetch_sub(1, Ordering::AcqRel)
        - 1;
    if left == 0 {
        drop(unsafe { Box::from_raw(this) });
    }
    left
}
