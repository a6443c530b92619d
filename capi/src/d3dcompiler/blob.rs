//! `ID3DBlob`: bytes that the caller owns.

use std::sync::atomic::AtomicU32;

use super::{Counted, Guid, INVALID_CALL, OK, OUT_OF_MEMORY, Status, Unknown};
use crate::ffi::{Out, put};

#[repr(C)]
pub struct Blob {
    methods: &'static Methods,
    references: AtomicU32,
    /// Into `bytes`, which the caller may write to.
    data: *mut u8,
    bytes: Vec<u8>,
}

#[repr(C)]
struct Methods {
    unknown: Unknown<Blob>,
    data: extern "efiapi" fn(&Blob) -> *mut u8,
    size: extern "efiapi" fn(&Blob) -> usize,
}

static METHODS: Methods = Methods {
    unknown: Unknown::METHODS,
    data,
    size,
};

pub(super) extern "efiapi" fn data(this: &Blob) -> *mut u8 {
    this.data
}

pub(super) extern "efiapi" fn size(this: &Blob) -> usize {
    this.bytes.len()
}

impl Counted for Blob {
    fn references(&self) -> &AtomicU32 {
        &self.references
    }

    fn implements(&self, interface: Guid) -> bool {
        interface == Guid::new(0x8ba5fb08_5195_40e2_ac58_0d989c3a0102)
    }
}

/// Gives the caller a blob of `bytes` if it wants one, or null if there are none.
pub(super) fn give(out: Out<'_, *mut Blob>, bytes: Option<Vec<u8>>) {
    let blob = bytes.filter(|_| out.is_some()).map(|mut bytes| {
        Box::into_raw(Box::new(Blob {
            methods: &METHODS,
            references: AtomicU32::new(1),
            data: bytes.as_mut_ptr(),
            bytes,
        }))
    });
    put(out, blob.unwrap_or_default());
}

/// Gives the caller a blob of the result, and gives back its status.
pub(super) fn answer(out: Out<'_, *mut Blob>, result: Result<Vec<u8>, Status>) -> Status {
    let status = if out.is_none() {
        INVALID_CALL
    } else {
        *result.as_ref().err().unwrap_or(&OK)
    };
    give(out, result.ok());
    status
}

/// The bytes of a text blob, whose size counts a final NUL.
pub(super) fn terminated(text: impl Into<Vec<u8>>) -> Vec<u8> {
    let mut bytes = text.into();
    bytes.push(0);
    bytes
}

#[unsafe(no_mangle)]
pub extern "efiapi" fn D3DCreateBlob(size: usize, out: Out<'_, *mut Blob>) -> Status {
    let mut bytes = Vec::new();
    let reserved = bytes.try_reserve_exact(size).map_err(|_| OUT_OF_MEMORY);
    answer(
        out,
        reserved.map(|()| {
            bytes.resize(size, 0);
            bytes
        }),
    )
}
