//! Noticing that a file is no longer what was read.
//!
//! A new size or time is a change. Neither proves the opposite: a tool may put back the old time, and two writes within
//! one step of the file system's clock get the same one. In those cases the content is compared.

use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::sync::PoisonError;
use std::time::{Duration, SystemTime};

use super::{Files, Loaded};

/// A file that was written this shortly before it was read may be written again at the same file time.
const RECENT: Duration = Duration::from_secs(2);

/// What the file system said about a file just before it was read.
#[derive(Debug)]
pub struct State {
    is_plain: bool,
    size: u64,
    modified: Option<SystemTime>,
    generation: Generation,
    is_recent: bool,
}

impl State {
    pub fn before_reading(file: &Metadata) -> Self {
        let modified = file.modified().ok();
        let is_settled = modified
            .and_then(|time| time.elapsed().ok())
            .is_some_and(|age| age > RECENT);
        let generation = generation(file);
        Self {
            is_plain: file.is_file(),
            size: file.len(),
            modified,
            generation,
            is_recent: !is_settled,
        }
    }
}

/// What a replaced or rewritten file cannot keep: its inode and the time of that inode's last change.
#[cfg(unix)]
type Generation = (u64, i64, i64);

#[cfg(unix)]
fn generation(file: &Metadata) -> Generation {
    use std::os::unix::fs::MetadataExt;
    (file.ino(), file.ctime(), file.ctime_nsec())
}

#[cfg(not(unix))]
type Generation = Option<SystemTime>;

#[cfg(not(unix))]
fn generation(file: &Metadata) -> Generation {
    file.created().ok()
}

impl Files {
    /// Whether any name that was asked for would now give another answer.
    pub fn have_changed(&self) -> bool {
        let by_name = self.by_name.read().unwrap_or_else(PoisonError::into_inner);
        by_name.iter().any(|(name, slot)| {
            let found = self.locate(name);
            match slot.get() {
                Some(Ok(file)) => {
                    found.as_ref() != Some(&file.name) || self.edit_time(file).is_some()
                }
                Some(Err((kind, _))) => found.is_some() == (*kind == ErrorKind::NotFound),
                None => false,
            }
        })
    }

    /// The oldest time among the files that have changed since they were read.
    pub fn first_edit(&self) -> Option<SystemTime> {
        self.loaded()
            .iter()
            .filter_map(|file| self.edit_time(file))
            .min()
    }

    /// The time that `file` has now, if it has changed.
    fn edit_time(&self, file: &Loaded) -> Option<SystemTime> {
        let old = &file.state;
        // A pipe cannot be read twice.
        if !old.is_plain {
            return None;
        }
        let path = self.path(&file.name);
        let Ok(new) = fs::metadata(&path) else {
            return Some(SystemTime::now());
        };
        let modified = new.modified().ok();
        let is_doubtful = old.is_recent || generation(&new) != old.generation;
        let has_changed = (new.len(), modified) != (old.size, old.modified)
            || (is_doubtful && !fs::read(&path).is_ok_and(|bytes| bytes == file.bytes));
        has_changed.then(|| modified.unwrap_or_else(SystemTime::now))
    }
}
