//! `IUnknown`: result codes, interface identifiers, and objects that count their references.

use std::ffi::c_void;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::ptr;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::ffi::{Out, put};

/// `HRESULT`
pub type Status = i32;

pub const OK: Status = 0;
pub const FALSE: Status = 1;
pub const NOT_IMPLEMENTED: Status = failure(0x8000_4001);
pub const NO_INTERFACE: Status = failure(0x8000_4002);
pub const FAIL: Status = failure(0x8000_4005);
pub const OUT_OF_MEMORY: Status = failure(0x8007_000e);
pub const INVALID_ARGUMENT: Status = failure(0x8007_0057);
pub const NOT_FOUND: Status = failure(0x8007_0490);
const FILE_NOT_FOUND: Status = failure(0x8007_0002);
const PATH_NOT_FOUND: Status = failure(0x8007_0003);
const ACCESS_DENIED: Status = failure(0x8007_0005);
const FILE_EXISTS: Status = failure(0x8007_0050);
const DISK_FULL: Status = failure(0x8007_0070);

pub const fn failure(bits: u32) -> Status {
    bits.cast_signed()
}

/// Windows' code for an error about the file at `path`.
pub fn status_of(error: &io::Error, path: &Path) -> Status {
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty());
    match error.kind() {
        ErrorKind::NotFound if folder.is_none_or(Path::is_dir) => FILE_NOT_FOUND,
        ErrorKind::NotFound | ErrorKind::NotADirectory => PATH_NOT_FOUND,
        ErrorKind::PermissionDenied | ErrorKind::IsADirectory => ACCESS_DENIED,
        ErrorKind::AlreadyExists => FILE_EXISTS,
        ErrorKind::StorageFull => DISK_FULL,
        ErrorKind::OutOfMemory => OUT_OF_MEMORY,
        _ => FAIL,
    }
}

/// Where the caller wants an object.
pub type ObjectOut<'a> = Out<'a, *mut c_void>;

/// The name of a COM interface or class.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Guid(u32, u16, u16, [u8; 8]);

impl Guid {
    pub const UNKNOWN: Self = Self::new(0x00000000_0000_0000_c000_000000000046);
    /// `ID3DBlob`, which is also `IDxcBlob`.
    pub const BLOB: Self = Self::new(0x8ba5fb08_5195_40e2_ac58_0d989c3a0102);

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

/// A `#[repr(C)]` object that starts with its table, and that the caller gets from [`hand_over`].
pub trait Counted: Sized {
    /// It starts at 1.
    fn references(&self) -> &AtomicU32;

    /// Whether the object's own table serves `interface`.
    fn implements(&self, interface: Guid) -> bool;

    /// A new object for an interface that needs another table: in COM's terms, a tear-off.
    fn tear_off(&self, _interface: Guid) -> Option<*mut c_void> {
        None
    }
}

/// Gives the caller an object, and its one reference.
pub fn hand_over(object: impl Counted) -> *mut c_void {
    Box::into_raw(Box::new(object)).cast()
}

/// The object of a method that may free it, or give out a reference that may. Only C makes this
/// type, from an object to which it holds a reference.
#[repr(transparent)]
pub struct This<T>(*mut T);

pub fn query<T: Counted>(this: This<T>, interface: Option<&Guid>, out: ObjectOut<'_>) -> Status {
    // SAFETY: The caller's reference keeps the object alive.
    let object = unsafe { &*this.0 };
    let found = match interface {
        Some(&wanted) if out.is_some() => {
            if wanted == Guid::UNKNOWN || object.implements(wanted) {
                add_reference(object);
                Some(this.0.cast())
            } else {
                object.tear_off(wanted)
            }
        }
        _ => None,
    };
    put(out, found.unwrap_or(ptr::null_mut()));
    found.map_or(NO_INTERFACE, |_| OK)
}

pub fn add_reference<T: Counted>(this: &T) -> u32 {
    this.references().fetch_add(1, Ordering::Relaxed) + 1
}

pub fn release<T: Counted>(this: This<T>) -> u32 {
    // SAFETY: The caller's reference keeps the object alive until the count falls.
    let references = unsafe { &*this.0 }.references();
    let left = references.fetch_sub(1, Ordering::AcqRel) - 1;
    if left == 0 {
        // SAFETY: The object came from `hand_over`, and this was its last reference.
        drop(unsafe { Box::from_raw(this.0) });
    }
    left
}

/// [`methods!`](crate::abi::methods) for a [`Counted`] type: those of `IUnknown`, and then these.
macro_rules! interface {
    ($object:ty, $($method:expr),* $(,)?) => {
        $crate::abi::methods![
            $crate::com::query::<$object>,
            $crate::com::add_reference::<$object>,
            $crate::com::release::<$object>,
            $($method),*
        ]
    };
}
pub(crate) use interface;
