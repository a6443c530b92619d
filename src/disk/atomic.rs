//! Files that appear whole or not at all.
//!
//! Each is written under a temporary name in its folder, and then renamed. A process that is told
//! to stop removes its temporary files ([`abandon_writes`]). One that is killed cannot, so a writer
//! holds a lock on its file, and [`sweep`] removes those that nobody has locked.

use std::fs::{self, File, Metadata};
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError, RwLock, RwLockReadGuard};

use tempfile::NamedTempFile;

use crate::destination::{Destination, folder};
use crate::sync::lock;

const PREFIX: &str = ".hlslc-";
const SUFFIX: &str = ".tmp";

/// The paths of this process's temporary files.
static TEMPORARY_PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
/// Shared by the steps that must not be cut in two, and taken for good by [`abandon_writes`].
static RUNNING: RwLock<()> = RwLock::new(());

/// While the guard lives, [`abandon_writes`] waits. Its holder must not block, or make a
/// [`Staged`].
pub fn delay_stop() -> RwLockReadGuard<'static, ()> {
    RUNNING.read().unwrap_or_else(PoisonError::into_inner)
}

/// Removes every temporary file, and lets no thread make another. The process must end next.
#[cfg(all(unix, feature = "cli"))]
pub fn abandon_writes() {
    std::mem::forget(RUNNING.write());
    for path in lock(&TEMPORARY_PATHS).iter() {
        // Its writer may just have renamed it.
        fs::remove_file(path).ok();
    }
}

/// What to do when an output's folder is missing.
#[derive(Clone, Copy, PartialEq)]
pub enum Folders {
    #[cfg(any(feature = "cli", test))]
    MustExist,
    Make,
}

/// A file being written. Dropping it leaves the destination as it was.
pub enum Staged {
    Temporary(Temporary),
    /// A stream or a device, which cannot be replaced.
    Direct(Box<dyn Write>),
}

pub struct Temporary {
    file: NamedTempFile,
    destination: PathBuf,
    /// Comes after `file`, so that it is dropped when the file has gone.
    _listed: ListedPath,
}

/// An item of [`TEMPORARY_PATHS`].
struct ListedPath(PathBuf);

impl Drop for ListedPath {
    fn drop(&mut self) {
        lock(&TEMPORARY_PATHS).retain(|path| *path != self.0);
    }
}

impl Temporary {
    fn create(destination: &Path) -> io::Result<Self> {
        let mut options = File::options();
        options.read(true).write(true).create_new(true);
        let _listing = delay_stop();
        // `make_in` gives the file the usual mode, where `tempfile_in` would make it private.
        let file = tempfile::Builder::new()
            .prefix(PREFIX)
            .suffix(SUFFIX)
            .make_in(folder(destination), |path| options.open(path))?;
        lock(&TEMPORARY_PATHS).push(file.path().into());
        Ok(Self {
            _listed: ListedPath(file.path().into()),
            destination: destination.into(),
            file,
        })
    }

    fn create_locked(destination: &Path, folders: Folders) -> io::Result<Self> {
        loop {
            let temporary = match Self::create(destination) {
                Err(error) if error.kind() == ErrorKind::NotFound && folders == Folders::Make => {
                    fs::create_dir_all(folder(destination))?;
                    Self::create(destination)?
                }
                created => created?,
            };
            // A sweep may take the file before the lock does. Where there are no locks, none
            // sweeps.
            if temporary.file.as_file().lock().is_err() || temporary.file.path().exists() {
                return Ok(temporary);
            }
        }
    }
}

impl Staged {
    pub fn create(path: &Path, folders: Folders) -> io::Result<Self> {
        Self::at(Destination::of(path), folders)
    }

    pub fn at(destination: Destination, folders: Folders) -> io::Result<Self> {
        let stream: Box<dyn Write> = match destination {
            Destination::File { path, existing } => {
                let temporary = Temporary::create_locked(&path, folders)?;
                if let Some(existing) = &existing {
                    inherit(temporary.file.as_file(), existing);
                }
                return Ok(Self::Temporary(temporary));
            }
            Destination::Null => Box::new(io::sink()),
            Destination::Stdout => Box::new(io::stdout()),
            Destination::Stderr => Box::new(io::stderr()),
            Destination::Device(path) => Box::new(File::options().append(true).open(path)?),
        };
        Ok(Self::Direct(stream))
    }

    pub fn file(&mut self) -> &mut dyn Write {
        match self {
            Self::Temporary(temporary) => temporary.file.as_file_mut(),
            Self::Direct(stream) => stream,
        }
    }

    pub fn commit(self) -> io::Result<()> {
        match self {
            Self::Temporary(temporary) => {
                temporary.file.persist(&temporary.destination)?;
                Ok(())
            }
            Self::Direct(mut stream) => stream.flush(),
        }
    }

    /// Keeps the destination, and its time, if it already has this content.
    fn commit_if_changed(mut self) -> io::Result<()> {
        if let Self::Temporary(temporary) = &mut self {
            let size = temporary.file.stream_position()?;
            temporary.file.rewind()?;
            let content = BufReader::new(temporary.file.as_file());
            if has_content(&temporary.destination, size, content) {
                return Ok(());
            }
        }
        self.commit()
    }
}

/// Gives a new file the owner and the mode of the one that it replaces, as far as this user and
/// this file system may.
fn inherit(file: &File, old: &Metadata) {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        if fchown(file, Some(old.uid()), Some(old.gid())).is_err() {
            fchown(file, None, Some(old.gid())).ok();
        }
    }
    file.set_permissions(old.permissions()).ok();
}

/// Whether the file at `path` is the `size` bytes of `content`.
pub fn has_content(path: &Path, size: u64, content: impl Read) -> bool {
    compare(path, size, content).unwrap_or(false)
}

fn compare(path: &Path, size: u64, mut content: impl Read) -> io::Result<bool> {
    const STEP: usize = 8192;
    let found = fs::metadata(path)?;
    if !found.is_file() || found.len() != size {
        return Ok(false);
    }
    let mut file = File::open(path)?;
    let mut old = [0; STEP];
    let mut new = [0; STEP];
    let mut left = size;
    while left != 0 {
        let step = left.min(STEP as u64) as usize;
        file.read_exact(&mut old[..step])?;
        content.read_exact(&mut new[..step])?;
        if old[..step] != new[..step] {
            return Ok(false);
        }
        left -= step as u64;
    }
    Ok(true)
}

pub fn write(path: &Path, bytes: &[u8], folders: Folders) -> io::Result<()> {
    let mut staged = Staged::create(path, folders)?;
    staged.file().write_all(bytes)?;
    staged.commit()
}

/// Writes a large file piece by piece, with any folders that it needs. A file that has this content
/// already keeps its time.
pub fn write_if_changed(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut staged = Staged::create(path, Folders::Make)?;
    let mut file = BufWriter::with_capacity(1 << 16, staged.file());
    fill(&mut file)?;
    file.flush()?;
    drop(file);
    staged.commit_if_changed()
}

/// Removes the temporary files that killed processes left in `folder`.
pub fn sweep(folder: &Path) {
    let Ok(entries) = fs::read_dir(folder) else {
        return;
    };
    for entry in entries.flatten() {
        if let Some(name) = entry.file_name().to_str()
            && name.starts_with(PREFIX)
            && name.ends_with(SUFFIX)
            && let Ok(file) = File::open(entry.path())
            && file.try_lock().is_ok()
        {
            // Another sweep may have come first.
            fs::remove_file(entry.path()).ok();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sweep_spares_a_live_writer() {
        let folder = tempfile::tempdir().unwrap();
        let orphan = folder.path().join(".hlslc-dead.tmp");
        let output = folder.path().join("a.bin");
        fs::write(&orphan, "half").unwrap();
        let mut staged = Staged::create(&output, Folders::MustExist).unwrap();
        staged.file().write_all(b"whole").unwrap();
        sweep(folder.path());
        assert!(!orphan.exists() && !output.exists());
        staged.commit().unwrap();
        assert_eq!(fs::read(&output).unwrap(), b"whole");
    }
}
