//! `#include` from the file system.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::files::{Files, Loaded, folder_of, join};
use crate::{IncludeKind, Includes, SourceFile};

/// One `#include` and what it led to.
#[derive(Clone, Debug)]
#[cfg_attr(
    not(feature = "cli"),
    expect(dead_code, reason = "only the cache replays lookups")
)]
pub(crate) struct Lookup {
    pub name: String,
    pub parent: String,
    pub file: Arc<Loaded>,
}

/// Finds includes as FXC does on Windows: with backslashes, and in any letter case.
///
/// It looks beside the file with the directive, beside the main file, in each [`folder`](Self::folder), beside the
/// other files being read, and last in the current folder. A value reads each file once, so it may serve many
/// compiles, but it does not see later changes.
#[derive(Debug, Default)]
pub struct FileIncludes {
    files: Arc<Files>,
    folders: Vec<String>,
    /// The files being read, from the main one.
    stack: Vec<String>,
    pub(crate) lookups: Vec<Lookup>,
}

impl FileIncludes {
    /// Starts with no further folders.
    pub fn new() -> Self {
        Self::default()
    }

    #[cfg(feature = "cli")]
    pub(crate) fn sharing(files: &Arc<Files>, folders: &[String]) -> Self {
        Self {
            files: files.clone(),
            folders: folders.to_vec(),
            ..Self::default()
        }
    }

    /// Adds a folder to search, as `/I` does.
    #[must_use]
    pub fn folder(mut self, path: impl AsRef<Path>) -> Self {
        self.folders
            .push(path.as_ref().to_string_lossy().into_owned());
        self
    }

    /// The files that have been included, each once.
    pub fn dependencies(&self) -> Vec<PathBuf> {
        let mut paths: Vec<PathBuf> = self
            .lookups
            .iter()
            .map(|lookup| self.files.path(&lookup.file.name))
            .collect();
        paths.sort();
        paths.dedup();
        paths
    }

    pub(crate) fn find(&mut self, name: &str, parent: &str) -> io::Result<Arc<Loaded>> {
        match self.stack.iter().rposition(|open| open == parent) {
            Some(depth) => self.stack.truncate(depth + 1),
            None => self.stack = vec![parent.into()],
        }
        let found = [folder_of(parent), folder_of(&self.stack[0])]
            .into_iter()
            .chain(self.folders.iter().map(String::as_str))
            .chain(self.stack.iter().rev().map(|open| folder_of(open)))
            .chain([""])
            .map(|folder| self.files.load(&join(folder, name)))
            .find(|found| {
                !found
                    .as_ref()
                    .is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
            });
        let file = found.unwrap_or_else(|| {
            Err(io::Error::new(
                io::ErrorKind::NotFound,
                "there is no such file",
            ))
        })?;
        self.stack.push(file.name.clone());
        self.lookups.push(Lookup {
            name: name.into(),
            parent: parent.into(),
            file: file.clone(),
        });
        Ok(file)
    }
}

impl Includes for FileIncludes {
    fn open(&mut self, name: &str, _: IncludeKind, parent: &str) -> io::Result<Arc<SourceFile>> {
        Ok(self.find(name, parent)?.source().clone())
    }
}
