//! Files found as Windows finds them, with backslashes and in any letter case, and each read once.
//!
//! A file's *name* is its path from the base folder, with `/` between the parts. Only names reach
//! diagnostics and outputs, so results do not depend on where the base folder is. Like a source, a
//! name may hold bytes that are not UTF-8 ([`hlslc_common::text`]), so [`path_of`] and [`name_of`]
//! are the only ways between names and paths.

#![cfg_attr(
    not(feature = "cli"),
    allow(dead_code, reason = "one compile needs less than the command")
)]

mod changes;

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use self::changes::State;
use crate::SourceFile;
use crate::sync::lock;

const MOST_FILE_BYTES: u64 = 256 << 20;

/// A file as it was when it was read.
#[derive(Debug)]
pub(crate) struct Loaded {
    pub name: String,
    pub bytes: Vec<u8>,
    /// None for a pipe, or for bytes from memory, which cannot be read again.
    state: Option<State>,
    /// None for bytes from memory.
    path: Option<PathBuf>,
    source: OnceLock<Arc<SourceFile>>,
    digest: OnceLock<[u8; 32]>,
}

impl Loaded {
    pub fn in_memory(name: &str, bytes: Vec<u8>) -> Self {
        Self {
            name: name.into(),
            bytes,
            state: None,
            path: None,
            source: OnceLock::new(),
            digest: OnceLock::new(),
        }
    }

    /// The file decoded as text.
    pub fn source(&self) -> &Arc<SourceFile> {
        self.source.get_or_init(|| {
            Arc::new(match &self.path {
                Some(path) => SourceFile::on_disk(&self.name, &self.bytes, path),
                None => SourceFile::new(&self.name, &self.bytes),
            })
        })
    }

    #[cfg(feature = "batch")]
    pub fn digest(&self) -> [u8; 32] {
        *self.digest.get_or_init(|| blake3::hash(&self.bytes).into())
    }
}

/// What a name led to. An `io::Error` cannot be cloned, so it is shared.
type Answer = Result<Arc<Loaded>, Arc<io::Error>>;

/// The files under one base folder. Misses are remembered too, so a run sees one state of each
/// path.
#[derive(Debug, Default)]
pub(crate) struct Files {
    base: PathBuf,
    absolute_base: OnceLock<String>,
    /// An answer is empty while the first thread that asked is reading.
    answers: Mutex<FxHashMap<String, Arc<OnceLock<Answer>>>>,
}

impl Files {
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

    /// One spelling for each path, whether or not a file is there.
    pub fn absolute(&self, name: &str) -> String {
        let base = self
            .absolute_base
            .get_or_init(|| name_of(std::path::absolute(self.base.join(".")).unwrap_or_default()));
        tidy(&join(base, name))
    }

    pub fn load(&self, name: &str) -> io::Result<Arc<Loaded>> {
        let mut answers = lock(&self.answers);
        let slot = match answers.get(name) {
            Some(slot) => slot.clone(),
            None => answers.entry(name.into()).or_default().clone(),
        };
        drop(answers);
        let answer = slot.get_or_init(|| {
            let _span = tracing::info_span!("read-files").entered();
            let loaded = match self.locate(name) {
                Some(found) if found == name => self.read(name).map(Arc::new),
                Some(found) => self.load(&found),
                None => Err(not_found()),
            };
            loaded.map_err(Arc::new)
        });
        answer
            .clone()
            .map_err(|error| io::Error::new(error.kind(), error))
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
        let found = match tidy.strip_prefix('/') {
            Some(rest) => self.match_case("/", rest),
            None => self.match_case("", &tidy),
        };
        found.filter(|found| is_file(found))
    }

    /// Follows `rest` from `folder`, which is empty or ends in `/`, in any letter case.
    fn match_case(&self, folder: &str, rest: &str) -> Option<String> {
        let (part, rest) = match rest.split_once('/') {
            Some((part, rest)) => (part, Some(rest)),
            None => (rest, None),
        };
        let enter = |part: &str| match rest {
            Some(rest) => self.match_case(&format!("{folder}{part}/"), rest),
            None => Some(format!("{folder}{part}")),
        };
        let here = self.path(if folder.is_empty() { "." } else { folder });
        if here.join(path_of(part)).exists()
            && let Some(found) = enter(part)
        {
            return Some(found);
        }
        // Two folders may differ only in case. Try each, in an order that every machine has.
        let wanted = part.to_lowercase();
        let mut others: Vec<String> = fs::read_dir(here)
            .ok()?
            .filter_map(|entry| Some(name_of(entry.ok()?.file_name())))
            .filter(|name| name != part && name.to_lowercase() == wanted)
            .collect();
        others.sort();
        others.iter().find_map(|name| enter(name))
    }

    fn read(&self, name: &str) -> io::Result<Loaded> {
        let too_large = || {
            let limit = MOST_FILE_BYTES >> 20;
            io::Error::other(format!("the file is over the size limit of {limit} MiB"))
        };
        let path = self.path(name);
        let file = File::open(&path)?;
        let metadata = file.metadata()?;
        if metadata.len() > MOST_FILE_BYTES {
            return Err(too_large());
        }
        let state = State::before_reading(&metadata);
        let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
        // A pipe or a device has no size until it has been read.
        file.take(MOST_FILE_BYTES + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MOST_FILE_BYTES {
            return Err(too_large());
        }
        Ok(Loaded {
            state,
            path: Some(path),
            ..Loaded::in_memory(name, bytes)
        })
    }

    /// Every name that has been asked for, with what it led to, sorted.
    fn answered(&self) -> Vec<(String, Answer)> {
        let mut answers: Vec<_> = lock(&self.answers)
            .iter()
            .filter_map(|(name, slot)| Some((name.clone(), slot.get()?.clone())))
            .collect();
        answers.sort_by(|(first, _), (second, _)| first.cmp(second));
        answers
    }

    /// Every file that has been read, in the order of their names.
    pub fn loaded(&self) -> Vec<Arc<Loaded>> {
        // A file is also listed under each other spelling that led to it.
        self.answered()
            .into_iter()
            .filter_map(|(name, answer)| answer.ok().filter(|file| file.name == name))
            .collect()
    }

    /// The paths of [`Self::loaded`].
    pub fn loaded_paths(&self) -> Vec<PathBuf> {
        let files = self.loaded();
        files.iter().map(|file| self.path(&file.name)).collect()
    }

    /// Every name that has led to a file, sorted: as it was asked for, and as the file is called.
    pub fn found_names(&self) -> Vec<String> {
        self.answered()
            .into_iter()
            .filter(|(_, answer)| answer.is_ok())
            .map(|(name, _)| name)
            .collect()
    }
}

pub(crate) fn not_found() -> io::Error {
    io::Error::new(ErrorKind::NotFound, "there is no such file")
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
            ".." if parts.last().is_some_and(|last| *last != "..") => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    root.to_owned() + &parts.join("/")
}

/// The folder of the file called `name`, empty or with its final separator.
pub(crate) fn folder_of(name: &str) -> &str {
    name.rfind(['/', '\\']).map_or("", |end| &name[..=end])
}

/// The name of a file without its folder and its extension.
pub(crate) fn stem_of(name: &str) -> &str {
    let file = &name[folder_of(name).len()..];
    file.rsplit_once('.').map_or(file, |(stem, _)| stem)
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
