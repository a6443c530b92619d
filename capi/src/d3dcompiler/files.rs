//! Reading and writing whole files, with Windows' error codes on every system.

use std::fs::{self, OpenOptions};
use std::io::Write;
use std::path::{MAIN_SEPARATOR_STR, PathBuf};

use super::blob::{BlobArgument, BlobOut, answer};
use super::{FAIL, INVALID_ARGUMENT, OK, Status};
use crate::abi::{apply, export};
use crate::com::status_of;
use crate::ffi::{guard, items_until};

/// An `LPCWSTR`: null, or UTF-16 that ends with a NUL.
#[repr(transparent)]
pub struct WidePath(*const u16);

impl WidePath {
    pub(super) fn text(&self) -> String {
        // SAFETY: Only C makes this type, and the header asks for such a string.
        String::from_utf16_lossy(unsafe { items_until(self.0, |&unit| unit == 0) })
    }

    /// A backslash separates folders on every system.
    fn path(&self) -> Result<PathBuf, Status> {
        if self.0.is_null() {
            return Err(INVALID_ARGUMENT);
        }
        Ok(self.text().replace('\\', MAIN_SEPARATOR_STR).into())
    }

    pub(super) fn read_file(&self) -> Result<Vec<u8>, Status> {
        let path = self.path()?;
        fs::read(&path).map_err(|error| status_of(&error, &path))
    }
}

#[apply(export)]
pub fn D3DReadFileToBlob(path: WidePath, out: BlobOut<'_>) -> Status {
    // A file that cannot be read is reported even if there is no place for a blob.
    match guard(Err(FAIL), || path.read_file()) {
        Ok(bytes) => answer(out, || Ok(bytes)),
        Err(status) => status,
    }
}

#[apply(export)]
pub fn D3DWriteBlobToFile(blob: BlobArgument, path: WidePath, overwrite: i32) -> Status {
    let written = guard(Err(FAIL), || {
        let bytes = blob.bytes().ok_or(INVALID_ARGUMENT)?;
        let path = path.path()?;
        OpenOptions::new()
            .write(true)
            .create(true)
            .truncate(true)
            .create_new(overwrite == 0)
            .open(&path)
            .and_then(|mut file| file.write_all(bytes))
            .map_err(|error| status_of(&error, &path))
    });
    written.err().unwrap_or(OK)
}
