//! `ID3DBlob`: bytes that the caller owns. Also the ways in which an export hands blobs over.

use std::ptr;
use std::sync::atomic::AtomicU32;

use hlslc::{Output, SourceFile};

use super::{FAIL, Failure, INVALID_CALL, OK, OUT_OF_MEMORY, Status};
use crate::abi::{Convention, Methods, Table, apply, callback, export};
use crate::com::{self, Counted, Guid, interface};
use crate::ffi::{Out, guard, items, lines, put};

/// An `ID3DBlob **`.
pub(super) type BlobOut<'a> = Out<'a, *mut Blob>;

#[repr(C)]
pub struct Blob {
    table: Table,
    references: AtomicU32,
    /// Into `bytes`, which the caller may write to.
    data: *mut u8,
    bytes: Vec<u8>,
}

static METHODS: Methods = interface![Blob, Blob::data, Blob::size];

impl Blob {
    /// A blob with one reference, which is the caller's.
    pub(super) fn hand_over(mut bytes: Vec<u8>) -> *mut Self {
        com::hand_over(Self {
            table: METHODS.table(Convention::Windows),
            references: AtomicU32::new(1),
            data: bytes.as_mut_ptr(),
            bytes,
        })
        .cast()
    }

    fn data(&self) -> *mut u8 {
        self.data
    }

    fn size(&self) -> usize {
        self.bytes.len()
    }
}

impl Counted for Blob {
    fn references(&self) -> &AtomicU32 {
        &self.references
    }

    fn implements(&self, interface: Guid) -> bool {
        interface == Guid::BLOB
    }
}

/// The start of an `ID3DBlob` that the caller passes, which another library may have made.
#[repr(C)]
struct ForeignBlob {
    methods: &'static ForeignMethods,
}

#[repr(C)]
struct ForeignMethods {
    unknown: [*const (); 3],
    data: callback!(fn(*const ForeignBlob) -> *const u8),
    size: callback!(fn(*const ForeignBlob) -> usize),
}

/// An `ID3DBlob *` from the caller, which may be null.
#[repr(transparent)]
pub struct BlobArgument(*const ForeignBlob);

impl BlobArgument {
    pub(super) fn bytes(&self) -> Option<&[u8]> {
        // SAFETY: Only C makes this type, from null or from a blob that lasts through the call. A
        // blob's methods describe its bytes.
        unsafe {
            let methods = self.0.as_ref()?.methods;
            Some(items((methods.data)(self.0), (methods.size)(self.0)))
        }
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

#[apply(export)]
pub fn D3DCreateBlob(size: usize, out: BlobOut<'_>) -> Status {
    answer(out, || {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size).map_err(|_| OUT_OF_MEMORY)?;
        bytes.resize(size, 0);
        Ok(bytes)
    })
}
