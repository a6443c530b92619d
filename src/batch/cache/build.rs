//! Telling this build of the compiler from every other.
//!
//! A version number would not do: it stays the same while someone works on a pass.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::OnceLock;

use findshlibs::{Avma, Segment, SharedLibrary, TargetSharedLibrary};

use crate::digest::{Digest, digest};

/// A hash of the file that this code was loaded from. That is the program, or a library if the
/// compiler is part of a plug-in.
pub(super) fn identity() -> io::Result<Digest> {
    // It is read once, since a watch may outlive the file.
    static IDENTITY: OnceLock<Digest> = OnceLock::new();
    if let Some(known) = IDENTITY.get() {
        return Ok(*known);
    }
    let this_function: fn() -> io::Result<Digest> = identity;
    let address = Avma(this_function as usize);
    let mut found = None;
    TargetSharedLibrary::each(|library| {
        let mut segments = library.segments();
        if segments.any(|segment| segment.is_load() && segment.contains_avma(library, address)) {
            found = Some((PathBuf::from(library.name()), library.id()));
        }
    });
    let (path, linker_id) = found.ok_or(io::ErrorKind::Unsupported)?;
    let content = blake3::Hasher::new()
        .update_reader(File::open(path)?)?
        .finalize();
    // The linker's id is read from memory, so it differs if the file has since been replaced.
    Ok(*IDENTITY.get_or_init(|| digest(&(content.as_bytes(), linker_id))))
}
