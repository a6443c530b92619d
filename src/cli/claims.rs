//! The check that no output of a run is one of its inputs or another of its outputs.
//!
//! Every subcommand claims all its outputs, then checks all its inputs against the claims, and only
//! then replaces a file. Files are compared, not names: each has a key for its location, with all
//! symbolic links followed, and if it exists another for its identity, which hard links share.
//! Streams and devices are never replaced, so they are not claimed.

use std::fs;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::destination::{self, Destination};
use crate::digest::digest;
use crate::files::{Files, path_of};

/// A hash stands for a location or an identity, since a batch may have millions.
type Key = [u8; 16];

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Clash {
    #[error("the output {} is also a source", .0.display())]
    Input(PathBuf),
    #[error("{} is named for two outputs", .0.display())]
    Output(PathBuf),
}

/// The files that a run writes, each with the `Owner` that asked for it.
pub struct Claims<Owner = ()> {
    owners: FxHashMap<Key, Owner>,
    /// Binaries that are edited in place, and so are rightly inputs too.
    edited: FxHashSet<Key>,
    /// What [`destination::real_folder`] has given, since outputs share a few folders.
    real_folders: FxHashMap<PathBuf, PathBuf>,
}

impl<Owner> Default for Claims<Owner> {
    fn default() -> Self {
        Self {
            owners: FxHashMap::default(),
            edited: FxHashSet::default(),
            real_folders: FxHashMap::default(),
        }
    }
}

impl<Owner: Copy> Claims<Owner> {
    /// Gives the earlier owner if the file has one.
    pub fn claim_for(&mut self, path: &Path, owner: Owner) -> Result<(), Owner> {
        let Destination::File { path, existing } = Destination::of(path) else {
            return Ok(());
        };
        let location = self.location_key(&path);
        self.take(location, owner)?;
        match existing.as_ref().and_then(identity_key) {
            Some(key) => self.take(key, owner),
            None => Ok(()),
        }
    }

    /// Claims one entry of an output that many owners share.
    pub fn claim_entry(&mut self, output: &str, entry: &str, owner: Owner) -> Result<(), Owner> {
        self.take(key(&("entry", output, entry)), owner)
    }

    fn take(&mut self, key: Key, owner: Owner) -> Result<(), Owner> {
        match self.owners.insert(key, owner) {
            Some(earlier) => Err(earlier),
            None => Ok(()),
        }
    }

    /// Lets `output` replace `input` if the two are one file.
    pub fn allow_edit(&mut self, input: &Path, output: &Path) {
        let output_keys = self.keys(output);
        for key in self.keys(input).into_iter().flatten() {
            if output_keys.contains(&Some(key)) {
                self.edited.insert(key);
            }
        }
    }

    /// The file need not exist: a source that a run lacks must not be made by it either.
    pub fn check_input(&mut self, path: &Path) -> Result<(), Clash> {
        if self.owners.is_empty() {
            return Ok(());
        }
        let mut keys = self.keys(path).into_iter().flatten();
        if keys.any(|key| self.owners.contains_key(&key) && !self.edited.contains(&key)) {
            return Err(Clash::Input(path.into()));
        }
        Ok(())
    }

    /// Checks all that has been read through `files`.
    pub fn check_inputs(&mut self, files: &Files) -> Result<(), Clash> {
        for name in files.found_names() {
            self.check_input(&files.path(&name))?;
        }
        Ok(())
    }

    /// The keys of a file's location and of its identity, as far as it has them.
    fn keys(&mut self, path: &Path) -> [Option<Key>; 2] {
        match Destination::of(path) {
            Destination::File { path, existing } => [
                Some(self.location_key(&path)),
                existing.as_ref().and_then(identity_key),
            ],
            // `/dev/stdin` may be open on a file.
            _ => [
                None,
                fs::metadata(path).ok().as_ref().and_then(identity_key),
            ],
        }
    }

    fn location_key(&mut self, path: &Path) -> Key {
        let folder = destination::folder(path);
        let real = self
            .real_folders
            .entry(folder.into())
            .or_insert_with(|| destination::real_folder(folder));
        let location = real.join(path.file_name().unwrap_or_default());
        // Their usual file systems ignore letter case.
        if cfg!(any(windows, target_os = "macos")) {
            return key(&("location", location.to_string_lossy().to_lowercase()));
        }
        key(&("location", location.as_os_str()))
    }
}

impl Claims {
    pub fn claim(&mut self, path: &Path) -> Result<(), Clash> {
        self.claim_for(path, ())
            .map_err(|()| Clash::Output(path.into()))
    }

    /// Claims the values of options such as `--trace`, for which `-` is standard output.
    pub fn of_options<'a>(outputs: impl IntoIterator<Item = &'a str>) -> Result<Self, Clash> {
        let mut claims = Self::default();
        for name in outputs {
            if name != "-" {
                claims.claim(&path_of(name))?;
            }
        }
        Ok(claims)
    }
}

fn identity_key(file: &fs::Metadata) -> Option<Key> {
    destination::identity(file).map(|identity| key(&("identity", identity)))
}

fn key(value: &impl std::hash::Hash) -> Key {
    *digest(value).first_chunk().expect("a hash has 32 bytes")
}
