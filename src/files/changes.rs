//! Noticing that a file is no longer what was read.
//!
//! A new size or time is a change. The old ones do not prove the opposite: a tool may put back the
//! old time, and two writes within one step of the file system's clock get the same one. In those
//! cases the content is compared.

use std::collections::BTreeSet;
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use super::{Files, Loaded, folder_of, tidy};

/// A file that was written this shortly before it was read may be written again at the same time.
const RECENT: Duration = Duration::from_secs(2);

/// What the file system said about a plain file just before it was read.
#[derive(Debug)]
pub struct State {
    size: u64,
    modified: Option<SystemTime>,
    generation: Generation,
    is_recent: bool,
}

impl State {
    pub fn before_reading(file: &Metadata) -> Option<Self> {
        if !file.is_file() {
            return None;
        }
        let modified = file.modified().ok();
        let age = modified.and_then(|time| time.elapsed().ok());
        Some(Self {
            size: file.len(),
            modified,
            generation: generation(file),
            is_recent: age.is_none_or(|age| age <= RECENT),
        })
    }
}

/// What a replaced or rewritten file cannot keep: its inode, and the time of the inode's last
/// change.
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
        self.answered().iter().any(|(name, answer)| {
            let found = self.locate(name);
            match answer {
                Ok(file) => found.as_ref() != Some(&file.name) || self.edit_time(file).is_some(),
                Err(error) if error.kind() == ErrorKind::NotFound => found.is_some(),
                Err(_) => found.is_none(),
            }
        })
    }

    /// The real paths of the folders in which a file can change, or a missing one can appear.
    pub fn folders_to_watch(&self) -> BTreeSet<PathBuf> {
        let mut folders = BTreeSet::new();
        for (name, _) in self.answered() {
            // The file may be a link to one elsewhere.
            if let Ok(real) = fs::canonicalize(self.path(&name)) {
                folders.extend(real.parent().map(PathBuf::from));
            }
            // Its folder may be missing too, and will then appear in the nearest that exists.
            let folder = self.path(folder_of(&tidy(&name)));
            let nearest = folder
                .ancestors()
                .find_map(|folder| fs::canonicalize(folder.join(".")).ok());
            folders.extend(nearest);
        }
        folders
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
        let old = file.state.as_ref()?;
        let path = self.path(&file.name);
        let Ok(new) = fs::metadata(&path) else {
            return Some(SystemTime::now());
        };
        let modified = new.modified().ok();
        let is_doubtful = old.is_recent || generation(&new) != old.generation;
        let has_changed = new.len() != old.size
            || modified != old.modified
            || (is_doubtful && !fs::read(&path).is_ok_and(|bytes| bytes == file.bytes));
        has_changed.then(|| modified.unwrap_or_else(SystemTime::now))
    }
}
