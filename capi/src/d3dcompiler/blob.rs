//! `ID3DBlob`: bytes that the caller owns. Also the ways in which an export hands blobs over.

use std::ptr;
use std::sync::atomic::AtomicU32;

use hlslc::{Output, SourceFile};

use super::com::{Counted, Guid, Unknown};
use super::{FAIL, Failure, INVALID_CALL, OK, OUT_OF_MEMORY, Status};
use crate::ffi::{Out, guard, items, lines, put};

/// An `ID3DBlob **`.
pub(super) type BlobOut<'a> = Out<'a, *mut Blob>;

#[repr(C)]
pub struct Blob {
    methods: &'static Methods<Blob>,
    references: AtomicU32,
    /// Into `bytes`, which the caller may write to.
    data: *mut u8,
    bytes: Vec<u8>,
}

#[repr(C)]
struct Methods<T> {
    unknown: Unknown<T>,
    data: extern "efiapi" fn(&T) -> *mut u8,
    size: extern "efiapi" fn(&T) -> usize,
}

static METHODS: Methods<Blob> = Methods {
    unknown: Unknown::METHODS,
    data: Blob::data,
    size: Blob::size,
};

impl Blob {
    /// A blob with one reference, which is the caller's.
    pub(super) fn hand_over(mut bytes: Vec<u8>) -> *mut Self {
        Box::into_raw(Box::new(Self {
            methods: &METHODS,
            references: AtomicU32::new(1),
            data: bytes.as_mut_ptr(),
            bytes,
        }))
    }

    extern "efiapi" fn data(&self) -> *mut u8 {
        self.data
    }

    extern "efiapi" fn size(&self) -> usize {
        self.bytes.len()
    }
}

impl Counted for Blob {
    fn references(&self) -> &AtomicU32 {
        &self.references
    }

    fn implements(&self, interface: Guid) -> bool {
        interface == Guid::new(0x8ba5fb08_5195_40e2_ac58_0d989c3a0102)
    }
}

/// The start of an `ID3DBlob` that the caller passes, which another library may have made.
#[repr(C)]
struct ForeignBlob {
    methods: &'static Methods<()>,
}

/// An `ID3DBlob *` from the caller, which may be null.
#[repr(transparent)]
pub struct BlobArgument(*const ForeignBlob);

impl BlobArgument {
    pub(super) fn bytes(&self) -> Option<&[u8]> {
        // SAFETY: Only C makes this type, from null or from a blob that lasts through the call. The
        // second reference covers no bytes, and only carries the object's address to its methods.
        let (blob, this) = unsafe { (self.0.as_ref()?, &*self.0.cast::<()>()) };
        let data = (blob.methods.data)(this);
        let size = (blob.methods.size)(this);
        // SAFETY: A blob's methods describe its bytes.
        Some(unsafe { items(data, size) })
    }
}

/// Gives the caller a blob of `bytes` if it wants one, or null if there are none.
pub(super) fn give(out: BlobOut<'_>, bytes: Option<Vec<u8>>) {
    if out.is_some() {
        put(out, bytes.map_or(ptr::null_mut(), Blob::hand_over));
    }
}

/// Gives the caller a blob of `messages`, or null if there are none.
pub(super) fn give_messages(out: BlobOut<'_>, messages: &str) {
    let bytes = (!messages.is_empty()).then(|| terminated(SourceFile::bytes_of(messages)));
    give(out, bytes);
}

/// The bytes of a text blob, whose size counts a final NUL.
pub(super) fn terminated(text: impl Into<Vec<u8>>) -> Vec<u8> {
    let mut bytes = text.into();
    bytes.push(0);
    bytes
}

/// Runs an export that makes one blob. A failure leaves `out` alone.
pub(super) fn answer(out: BlobOut<'_>, work: impl FnOnce() -> Result<Vec<u8>, Status>) -> Status {
    if out.is_none() {
        return INVALID_CALL;
    }
    match guard(Err(FAIL), work) {
        Ok(bytes) => {
            give(out, Some(bytes));
            OK
        }
        Err(status) => status,
    }
}

/// Runs an export that makes code and messages. Each output becomes a blob or null.
pub(super) fn answer_with_messages(
    code: BlobOut<'_>,
    messages: BlobOut<'_>,
    work: impl FnOnce() -> Result<Output, Failure>,
) -> Status {
    match guard(Err(FAIL.into()), work) {
        Ok(output) => {
            give_messages(messages, &lines(&output.warnings));
            give(code, Some(output.bytes));
            OK
        }
        Err(failure) => {
            give_messages(messages, &failure.messages);
            give(code, None);
            failure.status
        }
    }
}

#[unsafe(no_mangle)]
pub extern "efiapi" fn D3DCreateBlob(size: usize, out: BlobOut<'_>) -> Status {
    answer(out, || {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size).map_err(|_| OUT_OF_MEMORY)?;
        bytes.resize(size, 0);
        Ok(bytes)
    })
}
