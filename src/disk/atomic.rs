//! Files that appear whole or not at all.
//!
//! Each is written under a temporary name in its folder and then renamed. The writer holds a lock on it meanwhile,
//! which is how [`sweep`] tells it from what a killed process left behind.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::destination::{Destination, folder};

const PREFIX: &str = ".hlslc-";
const SUFFIX: &str = ".tmp";

/// A file being written. Dropping it leaves the destination as it was.
pub enum Staged {
    Temporary(NamedTempFile, PathBuf),
    /// A stream or a device, which cannot be replaced.
    Direct(Box<dyn Write>),
}

/// What to do when an output's folder is missing.
#[derive(Clone, Copy, PartialEq)]
pub enum Folders {
    MustExist,
    Make,
}

impl Staged {
    pub fn create(path: &Path, folders: Folders) -> io::Result<Self> {
        Self::at(Destination::of(path), folders)
    }

    pub fn at(destination: Destination, folders: Folders) -> io::Result<Self> {
        let (path, existing) = match destination {
            Destination::File { path, existing } => (path, existing),
            Destination::Null => return Ok(Self::Direct(Box::new(io::sink()))),
            Destination::Stdout => return Ok(Self::Direct(Box::new(io::stdout()))),
            Destination::Stderr => return Ok(Self::Direct(Box::new(io::stderr()))),
            Destination::Device(path) => {
                return Ok(Self::Direct(Box::new(
                    File::options().append(true).open(path)?,
                )));
            }
        };
        let mut builder = tempfile::Builder::new();
        builder.prefix(PREFIX).suffix(SUFFIX);
        let open = |name: &Path| {
            File::options()
                .read(true)
                .write(true)
                .create_new(true)
                .open(name)
        };
        let folder = folder(&path);
        loop {
            let file = match builder.make_in(folder, open) {
                Err(error) if error.kind() == ErrorKind::NotFound && folders == Folders::Make => {
                    fs::create_dir_all(folder)?;
                    builder.make_in(folder, open)?
                }
                other => other?,
            };
            // Where there are no locks, nothing is swept either.
            if file.as_file().lock().is_err() || file.path().exists() {
                existing.inspect(|existing| inherit(file.as_file(), existing));
                return Ok(Self::Temporary(file, path));
            }
        }
    }

    pub fn file(&mut self) -> &mut dyn Write {
        match self {
            Self::Temporary(file, _) => file.as_file_mut(),
            Self::Direct(file) => file,
        }
    }

    pub fn commit(self) -> io::Result<()> {
        match self {
            Self::Temporary(file, path) => {
                file.persist(path).map(drop).map_err(|error| error.error)
            }
            Self::Direct(mut stream) => stream.flush(),
        }
    }

    /// Keeps the destination, and its time, if it already has this content.
    pub fn commit_if_changed(mut self) -> io::Result<()> {
        if let Self::Temporary(file, path) = &mut self {
            let size = file.stream_position()?;
            file.rewind()?;
            if holds(path, size, BufReader::new(file.as_file())) {
                return Ok(());
            }
        }
        self.commit()
    }
}

/// Gives a new file the owner and the mode of the one that it replaces, as far as this user and file system may.
fn inherit(file: &File, old: &fs::Metadata) {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let _ = fchown(file, Some(old.uid()), Some(old.gid()))
            .or_else(|_| fchown(file, None, Some(old.gid())));
    }
    let _ = file.set_permissions(old.permissions());
}

/// Whether the file at `path` is the `size` bytes of `content`.
pub fn holds(path: &Path, size: u64, mut content: impl Read) -> bool {
    let mut compare = || -> io::Result<bool> {
        let found = fs::metadata(path)?;
        if !found.is_file() || found.len() != size {
            return Ok(false);
        }
        let mut file = File::open(path)?;
        let (mut old, mut new) = ([0; 8192], [0; 8192]);
        let mut left = size;
        while left != 0 {
            let step = left.min(old.len() as u64) as usize;
            file.read_exact(&mut old[..step])?;
            content.read_exact(&mut new[..step])?;
            if old[..step] != new[..step] {
                return Ok(false);
            }
            left -= step as u64;
        }
        Ok(true)
    };
    compare().unwrap_or(false)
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
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry
            .file_name()
            .to_str()
            .is_some_and(|name| name.starts_with(PREFIX) && name.ends_with(SUFFIX))
            && let Ok(file) = File::open(entry.path())
            && file.try_lock().is_ok()
        {
            // Another sweep may have come first.
            let _ = fs::remove_file(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sweep_spares_a_live_writer() {
        let folder = tempfile::tempdir().unwrap();
        let (orphan, output) = (
            folder.path().join(".hlslc-dead.tmp"),
            folder.path().join("a.bin"),
        );
        fs::write(&orphan, "half").unwrap();
        let mut staged = Staged::create(&output, Folders::MustExist).unwrap();
        staged.file().write_all(b"whole").unwrap();
        sweep(folder.path());
        assert!(!orphan.exists() && !output.exists());
        staged.commit().unwrap();
        assert_eq!(fs::read(&output).unwrap(), b"whole");
    }
}
