//! Files found as Windows finds them, with backslashes and in any letter case, and each read only once.
//!
//! A file's name is its path from the base folder, with `/` between the parts. Only names reach diagnostics and
//! outputs, so results do not depend on where the base folder is. Like a source, a name may hold bytes that are not UTF-8
//! ([`hlslc_common::text`]), so [`path_of`] and [`name_of`] are the only ways between names and paths.

#[cfg(feature = "cli")]
mod changes;

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use rustc_hash::FxHashMap;

#[cfg(feature = "cli")]
use self::changes::State;
use crate::SourceFile;

const MOST_FILE_BYTES: u64 = 256 << 20;

/// A file as it was when it was read.
#[derive(Debug)]
pub(crate) struct Loaded {
    pub name: String,
    pub bytes: Vec<u8>,
    #[cfg(feature = "cli")]
    state: State,
    source: OnceLock<Arc<SourceFile>>,
    #[cfg(feature = "cli")]
    digest: OnceLock<blake3::Hash>,
}

impl Loaded {
    pub fn source(&self) -> &Arc<SourceFile> {
        self.source
            .get_or_init(|| Arc::new(SourceFile::new(&self.name, &self.bytes)))
    }

    #[cfg(feature = "cli")]
    pub fn digest(&self) -> blake3::Hash {
        *self.digest.get_or_init(|| blake3::hash(&self.bytes))
    }
}

type Outcome = Result<Arc<Loaded>, (io::ErrorKind, String)>;

/// The files under one base folder. Misses are remembered too, so a run sees one state of each path.
#[derive(Debug, Default)]
pub(crate) struct Files {
    base: PathBuf,
    #[cfg(feature = "cli")]
    absolute_base: OnceLock<String>,
    by_name: RwLock<FxHashMap<String, Arc<OnceLock<Outcome>>>>,
}

impl Files {
    #[cfg(feature = "cli")]
    pub fn new(base: PathBuf) -> Self {
        Self {
            base,
            ..Self::default()
        }
    }

    /// Where the file called `name` is.
    pub fn path(&self, name: &str) -> PathBuf {
        self.base.join(path_of(name))
    }

    /// One spelling for each place, whether or not a file is there.
    #[cfg(feature = "cli")]
    pub fn absolute(&self, name: &str) -> String {
        let base = self
            .absolute_base
            .get_or_init(|| name_of(std::path::absolute(self.base.join(".")).unwrap_or_default()));
        tidy(&join(base, name))
    }

    pub fn load(&self, name: &str) -> io::Result<Arc<Loaded>> {
        let known = self
            .by_name
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(name)
            .cloned();
        let slot = known.unwrap_or_else(|| {
            self.by_name
                .write()
                .unwrap_or_else(PoisonError::into_inner)
                .entry(name.into())
                .or_default()
                .clone()
        });
        let outcome = slot.get_or_init(|| {
            let loaded = match self.locate(name) {
                Some(found) if found == name => self.read(found).map(Arc::new),
                Some(found) => self.load(&found),
                None => Err(io::Error::new(
                    io::ErrorKind::NotFound,
                    "there is no such file",
                )),
            };
            loaded.map_err(|error| (error.kind(), error.to_string()))
        });
        outcome
            .clone()
            .map_err(|(kind, message)| io::Error::new(kind, message))
    }

    /// The one name of the file that `name` leads to.
    fn locate(&self, name: &str) -> Option<String> {
        let is_file = |name: &str| fs::metadata(self.path(name)).is_ok_and(|found| !found.is_dir());
        let tidy = tidy(name);
        if is_file(&tidy) {
            return Some(tidy);
        }
        // `link/..` is not `.` where `link` is a symbolic link.
        if tidy != name && is_file(name) {
            return Some(name.into());
        }
        let (root, parts) = tidy
            .strip_prefix('/')
            .map_or(("", tidy.as_str()), |rest| ("/", rest));
        self.match_case(root.into(), parts)
            .filter(|found| is_file(found))
    }

    /// Follows `rest` from `folder`, which is empty or ends in `/`. Two folders may differ only in case: try each.
    fn match_case(&self, folder: String, rest: &str) -> Option<String> {
        let (part, rest) = rest
            .split_once('/')
            .map_or((rest, None), |(part, rest)| (part, Some(rest)));
        let enter = |part: &str| match rest {
            Some(rest) => self.match_case(format!("{folder}{part}/"), rest),
            None => Some(format!("{folder}{part}")),
        };
        let here = self.path(if folder.is_empty() { "." } else { &folder });
        if let Some(found) = here
            .join(path_of(part))
            .exists()
            .then(|| enter(part))
            .flatten()
        {
            return Some(found);
        }
        let wanted = part.to_lowercase();
        let names = fs::read_dir(here)
            .ok()?
            .filter_map(|entry| Some(name_of(entry.ok()?.file_name())));
        let mut others: Vec<String> = names
            .filter(|name| name != part && name.to_lowercase() == wanted)
            .collect();
        others.sort();
        others.iter().find_map(|name| enter(name))
    }

    fn read(&self, name: String) -> io::Result<Loaded> {
        let file = File::open(self.path(&name))?;
        let metadata = file.metadata()?;
        #[cfg(feature = "cli")]
        let state = State::before_reading(&metadata);
        let mut bytes = Vec::new();
        if metadata.len() <= MOST_FILE_BYTES {
            bytes.reserve(metadata.len() as usize + 1);
            file.take(MOST_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        }
        if metadata.len().max(bytes.len() as u64) > MOST_FILE_BYTES {
            return Err(io::Error::other(format!(
                "the file is over the size limit of {} MiB",
                MOST_FILE_BYTES >> 20
            )));
        }
        Ok(Loaded {
            name,
            bytes,
            #[cfg(feature = "cli")]
            state,
            source: OnceLock::new(),
            #[cfg(feature = "cli")]
            digest: OnceLock::new(),
        })
    }

    /// Every file that has been read, by name.
    #[cfg(feature = "cli")]
    pub fn loaded(&self) -> Vec<Arc<Loaded>> {
        let by_name = self.by_name.read().unwrap_or_else(PoisonError::into_inner);
        let mut files: Vec<_> = by_name
            .values()
            .filter_map(|slot| slot.get()?.as_ref().ok().cloned())
            .collect();
        files.sort_by(|a, b| a.name.cmp(&b.name));
        files.dedup_by(|a, b| a.name == b.name);
        files
    }

    /// Every name that has led to a file, sorted: as it was asked for, and as the file is called.
    #[cfg(feature = "cli")]
    pub fn found_names(&self) -> Vec<String> {
        let by_name = self.by_name.read().unwrap_or_else(PoisonError::into_inner);
        let found = by_name
            .iter()
            .filter(|(_, slot)| slot.get().is_some_and(Result::is_ok));
        let mut names: Vec<String> = found.map(|(name, _)| name.clone()).collect();
        names.sort();
        names
    }
}

#[cfg(unix)]
pub(crate) fn path_of(name: &str) -> PathBuf {
    use std::os::unix::ffi::OsStrExt;
    OsStr::from_bytes(&hlslc_common::text::to_bytes(name)).into()
}

/// Elsewhere paths are Unicode, and nothing says which code page other bytes are in.
#[cfg(not(unix))]
pub(crate) fn path_of(name: &str) -> PathBuf {
    name.into()
}

pub(crate) fn name_of(path: impl AsRef<OsStr>) -> String {
    hlslc_common::text::from_bytes(path.as_ref().as_encoded_bytes()).into_owned()
}

/// Spells a path with `/`, and without the `.` and `..` that can go.
pub(crate) fn tidy(name: &str) -> String {
    let root = match name.as_bytes() {
        [b'/' | b'\\', b'/' | b'\\', ..] if cfg!(windows) => "//",
        [b'/' | b'\\', ..] => "/",
        _ => "",
    };
    let mut parts: Vec<&str> = Vec::new();
    for part in name.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    root.to_owned() + &parts.join("/")
}

/// The folder of the file called `name`, empty or with its final separator.
pub(crate) fn folder_of(name: &str) -> &str {
    name.rfind(['/', '\\']).map_or("", |end| &name[..=end])
}

pub(crate) fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() || name.starts_with(['/', '\\']) || Path::new(name).is_absolute() {
        name.into()
    } else if folder.ends_with(['/', '\\']) {
        format!("{folder}{name}")
    } else {
        format!("{folder}/{name}")
    }
}

#[cfg(test)]
mod tests {
    use super::tidy;

    #[test]
    fn paths_get_one_spelling() {
        assert_eq!(tidy(r".\a\..\b//c.h"), "b/c.h");
        assert_eq!(tidy("../../a/./b/../c.h"), "../../a/c.h");
        assert_eq!(tidy("/a/../b"), "/b");
    }
}
