//! `#include` from the file system.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::files::{Files, Loaded, folder_of, join, name_of, not_found};
use crate::{IncludeKind, Includes, SourceFile};

/// Finds includes as FXC does on Windows: with backslashes, and in any letter case.
///
/// It looks beside the file with the directive, beside the main file, in each
/// [`folder`](Self::folder), beside the other files being read, and last in the current folder. A
/// value reads each file once, so it may serve many compiles, but it does not see later changes.
#[derive(Debug, Default)]
pub struct FileIncludes {
    files: Arc<Files>,
    folders: Vec<String>,
    /// The names of the files being read, from the main one.
    stack: Vec<String>,
    /// What each `#include` has led to, in order.
    included: Vec<Arc<Loaded>>,
}

impl FileIncludes {
    /// Starts with no further folders.
    pub fn new() -> Self {
        Self::default()
    }

    #[cfg(feature = "batch")]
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
        self.folders.push(name_of(path.as_ref()));
        self
    }

    /// The files that have been included, each once.
    pub fn dependencies(&self) -> Vec<PathBuf> {
        let mut paths: Vec<PathBuf> = self.names().map(|name| self.files.path(name)).collect();
        paths.sort();
        paths.dedup();
        paths
    }

    /// The name of the file that each `#include` has led to, in order.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.included.iter().map(|file| file.name.as_str())
    }

    pub(crate) fn find(&mut self, name: &str, parent: &str) -> io::Result<Arc<Loaded>> {
        // Nothing says when a file ends, but those above the parent must have.
        match self.stack.iter().rposition(|open| open == parent) {
            Some(depth) => self.stack.truncate(depth + 1),
            None => self.stack = vec![parent.into()],
        }
        let file = self.search(name, parent)?;
        self.stack.push(file.name.clone());
        self.included.push(file.clone());
        Ok(file)
    }

    fn search(&self, name: &str, parent: &str) -> io::Result<Arc<Loaded>> {
        let folders = [folder_of(parent), folder_of(&self.stack[0])]
            .into_iter()
            .chain(self.folders.iter().map(String::as_str))
            .chain(self.stack.iter().rev().map(|open| folder_of(open)))
            .chain([""]);
        for folder in folders {
            match self.files.load(&join(folder, name)) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                found => return found,
            }
        }
        Err(not_found())
    }
}

impl Includes for FileIncludes {
    fn open(&mut self, name: &str, _: IncludeKind, parent: &str) -> io::Result<Arc<SourceFile>> {
        Ok(self.find(name, parent)?.source().clone())
    }
}
