//! `#include` from the file system, or from a host's own files.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::files::{Files, Loaded, folder_of, join, name_of, not_found, tidy};
use crate::{IncludeKind, Includes, SourceFile};

/// Finds includes as FXC does on Windows: with backslashes, and in any letter case.
///
/// It looks beside the file with the directive, beside the main file, in each
/// [`folder`](Self::folder), beside the other files being read, and last in the current folder. A
/// value reads each file once, so it may serve many compiles, but it does not see later changes.
#[derive(Debug, Default)]
pub struct FileIncludes {
    files: Arc<Files>,
    search: Search,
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
            search: Search::new(folders),
            ..Self::default()
        }
    }

    /// Adds a folder to search, as `/I` does.
    #[must_use]
    pub fn folder(mut self, path: impl AsRef<Path>) -> Self {
        self.search.folders.push(name_of(path.as_ref()));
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
        let file = (self.search).find(name, parent, |path| self.files.load(path))?;
        self.included.push(file.clone());
        Ok(file)
    }
}

impl Includes for FileIncludes {
    fn open(&mut self, name: &str, _: IncludeKind, parent: &str) -> io::Result<Arc<SourceFile>> {
        Ok(self.find(name, parent)?.source().clone())
    }
}

/// Searches the places that [`FileIncludes`] does, but asks a function for each.
pub(crate) struct HostIncludes<'a> {
    read_file: &'a mut dyn FnMut(&str) -> Option<Vec<u8>>,
    answers: FxHashMap<String, Option<Arc<Loaded>>>,
    search: Search,
}

impl<'a> HostIncludes<'a> {
    pub fn new(folders: &[String], read_file: &'a mut dyn FnMut(&str) -> Option<Vec<u8>>) -> Self {
        Self {
            read_file,
            answers: FxHashMap::default(),
            search: Search::new(folders),
        }
    }

    pub fn load(&mut self, name: &str) -> io::Result<Arc<Loaded>> {
        let answer = self.answers.entry(tidy(name)).or_insert_with_key(|path| {
            let bytes = (self.read_file)(path)?;
            Some(Arc::new(Loaded::in_memory(path, bytes)))
        });
        answer.clone().ok_or_else(not_found)
    }
}

impl Includes for HostIncludes<'_> {
    fn open(&mut self, name: &str, _: IncludeKind, parent: &str) -> io::Result<Arc<SourceFile>> {
        let mut search = std::mem::take(&mut self.search);
        let file = search.find(name, parent, |path| self.load(path));
        self.search = search;
        Ok(file?.source().clone())
    }
}

/// The places where an included file may be.
#[derive(Debug, Default)]
struct Search {
    folders: Vec<String>,
    /// The names of the files being read, from the main one.
    stack: Vec<String>,
}

impl Search {
    fn new(folders: &[String]) -> Self {
        Self {
            folders: folders.to_vec(),
            stack: Vec::new(),
        }
    }

    /// Gives the first answer of `load` that is not "not found".
    fn find(
        &mut self,
        name: &str,
        parent: &str,
        mut load: impl FnMut(&str) -> io::Result<Arc<Loaded>>,
    ) -> io::Result<Arc<Loaded>> {
        // Nothing says when a file ends, but those above the parent must have.
        match self.stack.iter().rposition(|open| open == parent) {
            Some(depth) => self.stack.truncate(depth + 1),
            None => self.stack = vec![parent.into()],
        }
        let folders = [folder_of(parent), folder_of(&self.stack[0])]
            .into_iter()
            .chain(self.folders.iter().map(String::as_str))
            .chain(self.stack.iter().rev().map(|open| folder_of(open)))
            .chain([""]);
        let file = folders
            .clone()
            .map(|folder| load(&join(folder, name)))
            .find(|answer| !matches!(answer, Err(error) if error.kind() == ErrorKind::NotFound))
            .unwrap_or_else(|| Err(not_found_in(folders)))?;
        self.stack.push(file.name.clone());
        Ok(file)
    }
}

/// The second line of the message becomes a note under the error.
#[cold]
fn not_found_in<'a>(folders: impl Iterator<Item = &'a str>) -> io::Error {
    let shown = |folder: &str| match tidy(folder) {
        name if name.is_empty() => "'.'".into(),
        name => format!("'{name}'"),
    };
    let folders: indexmap::IndexSet<String> = folders.map(shown).collect();
    let folders = Vec::from_iter(folders).join(", ");
    let message = format!("{}\nit is not in {folders}; -I adds a folder", not_found());
    io::Error::new(ErrorKind::NotFound, message)
}
