//! References to COM objects in the system's convention, whoever made them, and calls to them.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};

use super::NULL_POINTER;
use super::blob::ENCODED_BLOB;
use super::text::{self, WideChar};
use crate::com::{Guid, INVALID_ARGUMENT, NO_INTERFACE, OK, Status};
use crate::ffi::items;

type This = NonNull<c_void>;

/// The table of an interface: `IUnknown`, and then `M`.
#[repr(C)]
struct Methods<M> {
    query: unsafe extern "system" fn(This, &Guid, &mut *mut c_void) -> Status,
    add_reference: unsafe extern "system" fn(This) -> u32,
    release: unsafe extern "system" fn(This) -> u32,
    rest: M,
}

/// `IDxcBlob`
#[repr(C)]
pub struct BlobMethods {
    data: unsafe extern "system" fn(This) -> *mut u8,
    size: unsafe extern "system" fn(This) -> usize,
}

/// `IDxcBlobEncoding`
#[repr(C)]
struct EncodingMethods {
    blob: BlobMethods,
    encoding: unsafe extern "system" fn(This, &mut i32, &mut u32) -> Status,
}

/// `IDxcIncludeHandler`
#[repr(C)]
pub struct IncludeMethods {
    load: unsafe extern "system" fn(This, *const WideChar, &mut Option<BlobReference>) -> Status,
}

/// `IMalloc`
#[repr(C)]
pub struct AllocatorMethods {
    allocate: *const (),
    reallocate: *const (),
    free: unsafe extern "system" fn(This, *mut u8),
}

/// One counted reference to an object whose table has `M` after the methods of `IUnknown`.
#[repr(transparent)]
pub struct Reference<M = ()>(This, PhantomData<M>);

pub type BlobReference = Reference<BlobMethods>;

/// An object that the caller lends for the length of a call, or null. Only C makes this type.
#[repr(transparent)]
pub struct Lent<M>(ManuallyDrop<Option<Reference<M>>>);

pub type LentBlob = Lent<BlobMethods>;

impl<M> Lent<M> {
    pub fn get(&self) -> Option<&Reference<M>> {
        self.0.as_ref()
    }

    pub fn required(&self) -> Result<&Reference<M>, Status> {
        self.get().ok_or(INVALID_ARGUMENT)
    }
}

impl<M> Reference<M> {
    /// # Safety
    /// `object` is not null, has such a table, and comes with a reference.
    pub unsafe fn adopt(object: *mut c_void) -> Self {
        // SAFETY: This is the function's contract.
        Self(unsafe { NonNull::new_unchecked(object) }, PhantomData)
    }

    /// Gives the reference to the caller.
    pub fn into_raw(self) -> *mut c_void {
        ManuallyDrop::new(self).0.as_ptr()
    }

    pub fn into_unknown(self) -> Reference {
        Reference(ManuallyDrop::new(self).0, PhantomData)
    }

    fn methods(&self) -> &Methods<M> {
        // SAFETY: This is the type's invariant.
        unsafe { self.0.cast::<&Methods<M>>().read() }
    }

    pub fn query(&self, interface: Option<&Guid>) -> Result<Reference, Status> {
        let interface = interface.ok_or(NULL_POINTER)?;
        let mut found = ptr::null_mut();
        // SAFETY: The reference keeps the object alive.
        let status = unsafe { (self.methods().query)(self.0, interface, &mut found) };
        let found = NonNull::new(found).filter(|_| status >= OK);
        Ok(Reference(found.ok_or(NO_INTERFACE)?, PhantomData))
    }
}

impl<M> Clone for Reference<M> {
    fn clone(&self) -> Self {
        // SAFETY: The reference keeps the object alive.
        unsafe { (self.methods().add_reference)(self.0) };
        Self(self.0, PhantomData)
    }
}

impl<M> Drop for Reference<M> {
    fn drop(&mut self) {
        // SAFETY: This reference is counted, and is not used again.
        unsafe { (self.methods().release)(self.0) };
    }
}

impl BlobReference {
    /// Where the bytes are. Their owner may write to them.
    pub fn data(&self) -> *mut u8 {
        // SAFETY: The reference keeps the object alive.
        unsafe { (self.methods().rest.data)(self.0) }
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: A blob's methods describe bytes that last as long as it does.
        unsafe { items(self.data(), (self.methods().rest.size)(self.0)) }
    }

    /// The code page of its text, if it knows one.
    pub fn code_page(&self) -> Option<u32> {
        let encoded = self.query(Some(&ENCODED_BLOB)).ok()?;
        let (mut is_known, mut code_page) = (0, 0);
        // SAFETY: The object has just given this interface.
        let status = unsafe {
            let encoded = Reference::<EncodingMethods>::adopt(encoded.into_raw());
            (encoded.methods().rest.encoding)(encoded.0, &mut is_known, &mut code_page)
        };
        (status >= OK && is_known != 0).then_some(code_page)
    }

    /// Its text, as [`text::to_utf8`] gives it.
    pub fn to_utf8(&self) -> Vec<u8> {
        text::to_utf8(self.bytes(), self.code_page().unwrap_or(text::UNKNOWN)).into_owned()
    }
}

impl Reference<IncludeMethods> {
    pub fn load(&self, path: &str) -> Option<BlobReference> {
        let path = text::wide(path);
        let mut blob = None;
        // SAFETY: The reference keeps the object alive. The method gives null, or a reference.
        let status = unsafe { (self.methods().rest.load)(self.0, path.as_ptr(), &mut blob) };
        if status < OK {
            // What a handler leaves in its output when it fails is not ours to release.
            std::mem::forget(blob);
            return None;
        }
        blob
    }
}

impl Reference<AllocatorMethods> {
    /// # Safety
    /// `block` came from this allocator, and is not used again.
    pub unsafe fn free(&self, block: *mut u8) {
        // SAFETY: This is the function's contract.
        unsafe { (self.methods().rest.free)(self.0, block) }
    }
}
