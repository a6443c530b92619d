//! Results of earlier runs, on disk.
//!
//! Each job has an *entry*, named by a hash of this build of the compiler, the options and the name
//! of the source. A result in it can be found in two ways:
//!
//! 1. By the *sources*: the main file has the same content, and each `#include`, searched for
//!    afresh, leads to the same content as before. That needs no preprocessing, and it notices a
//!    new file that shadows an old one.
//! 2. By the *tokens*: the preprocessor gives the same as before, wherever in the files it stands.
//!
//! Processes may share a cache. Whatever is wrong with an entry, it is only a miss.

mod build;
mod entry;
pub(crate) mod folder;
mod records;

use std::hash::Hash;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

pub(super) use self::entry::{Entry, Sources};
use crate::digest::{Digest, digest};
use crate::sync::lock;

/// A folder in which batches keep their results. Threads and processes may share one.
///
/// A result is used only by the program that made it, and only if the options and the tokens are
/// the same. File times play no part.
#[derive(Debug)]
pub struct Cache {
    folder: PathBuf,
    build: Digest,
    size_limit: u64,
    /// Bytes that the folder's count includes, and that have not been written yet.
    reserved: Mutex<u64>,
    write_error: OnceLock<io::Error>,
}

impl Cache {
    /// The disk that a cache may take unless it is told otherwise: 2 GiB.
    pub const DEFAULT_SIZE_LIMIT: u64 = 2 << 30;

    /// Uses `folder`, which is made when the first result is stored.
    ///
    /// This reads the program or library that holds the compiler, to tell its results from those of
    /// other builds, and fails if it cannot.
    pub fn open(folder: impl AsRef<Path>) -> io::Result<Self> {
        Ok(Self {
            folder: folder.as_ref().into(),
            build: build::identity()?,
            size_limit: Self::DEFAULT_SIZE_LIMIT,
            reserved: Mutex::default(),
            write_error: OnceLock::new(),
        })
    }

    /// Sets the bytes of disk that the folder may take. To stay under them, the results that have
    /// gone unused for longest are removed.
    #[must_use]
    pub fn size_limit(mut self, bytes: u64) -> Self {
        self.size_limit = bytes;
        self
    }

    /// The first failure to store a result. It costs only time, so no job fails for it.
    pub fn write_error(&self) -> Option<&io::Error> {
        self.write_error.get()
    }

    /// `job` is all that decides the result, but for the content of files.
    pub(super) fn entry(&self, job: &impl Hash) -> Entry<'_> {
        Entry::read(self, digest(&(self.build, job)))
    }

    /// Prunes a folder that is over the limit, which a run that stores nothing would not notice.
    pub(super) fn obey_limit(&self) {
        if self.folder.is_dir() {
            // A folder that cannot be written still serves its results.
            folder::add_to_count(&self.folder, 0, self.size_limit).ok();
        }
    }

    /// Makes room for `bytes` more on disk. Says whether there is any.
    ///
    /// The count that processes share is raised in steps, and before the bytes are written. So it
    /// is seldom locked, and a process that is killed leaves it too high, which the next pruning
    /// mends.
    fn reserve(&self, bytes: u64) -> io::Result<bool> {
        const STEPS_IN_LIMIT: u64 = 1024;
        let mut reserved = lock(&self.reserved);
        if *reserved < bytes {
            let step = bytes.max(self.size_limit / STEPS_IN_LIMIT);
            if !folder::add_to_count(&self.folder, step, self.size_limit)? {
                return Ok(false);
            }
            *reserved += step;
        }
        *reserved -= bytes;
        Ok(true)
    }
}
