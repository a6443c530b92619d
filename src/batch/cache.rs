//! Results of earlier runs, found by the hash of what made them.
//!
//! An entry's name hashes this build of the compiler, the options and the main source. It holds the latest few
//! results for those, each with every `#include` that its compile met and the hash of what that led to. A result counts
//! only if each of them, searched for afresh, leads to the same content, so a new file that shadows one is noticed.
//!
//! Entries are renamed into place and end in a checksum. Whatever is wrong with one, it is a miss.

use std::fs::{self, File};
use std::hash::Hash;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use hlslc_common::{Diagnostic, Diagnostics, Severity, Span};

use super::includes::{Lookup, Recorder};
use crate::digest::{Digest as Key, digest};
use crate::disk::atomic;
use crate::{IncludeKind, Includes, Output};

/// The version of the layout and of the entries in it.
const VERSION_FOLDER: &str = "v1";
const RESULTS_PER_ENTRY: usize = 4;

pub struct Cache {
    root: PathBuf,
    build: Key,
    /// The first failure to store. A cache that cannot be written only costs time.
    trouble: OnceLock<io::Error>,
}

/// An entry as it was found.
pub(super) struct Entry<'a> {
    cache: &'a Cache,
    key: Key,
    body: Vec<u8>,
}

impl Cache {
    pub fn write_error(&self) -> Option<&io::Error> {
        self.trouble.get()
    }

    pub fn open(folder: &Path) -> io::Result<Self> {
        // Read once: a watch may outlive the file.
        static BUILD: OnceLock<Key> = OnceLock::new();
        let build = match BUILD.get() {
            Some(build) => *build,
            None => {
                let program = if cfg!(target_os = "linux") {
                    "/proc/self/exe".into()
                } else {
                    std::env::current_exe()?
                };
                let build = blake3::Hasher::new()
                    .update_reader(File::open(program)?)?
                    .finalize();
                *BUILD.get_or_init(|| build.into())
            }
        };
        Ok(Self {
            root: folder.join(VERSION_FOLDER),
            build,
            trouble: OnceLock::new(),
        })
    }

    fn path(&self, key: &Key) -> PathBuf {
        let name = blake3::Hash::from(*key).to_hex();
        self.root.join(&name[..2]).join(&name[2..])
    }

    /// `job` is all that decides the result, includes aside.
    pub(super) fn entry(&self, job: &impl Hash) -> Entry<'_> {
        let key = digest(&(self.build, job));
        let read = || {
            let mut file = File::open(self.path(&key)).ok()?;
            let metadata = file.metadata().ok()?;
            let mut bytes = vec![
                0;
                usize::try_from(metadata.len())
                    .ok()
                    .filter(|size| *size < 1 << 30)?
            ];
            file.read_exact(&mut bytes).ok()?;
            // Pruning goes by this time. Failing to set it only makes the entry go sooner.
            if metadata
                .modified()
                .ok()?
                .elapsed()
                .is_ok_and(|age| age > Duration::from_secs(3600))
            {
                let _ = File::options()
                    .write(true)
                    .open(self.path(&key))
                    .map(|file| file.set_modified(SystemTime::now()));
            }
            checked(&key, bytes)
        };
        Entry {
            cache: self,
            key,
            body: read().unwrap_or_default(),
        }
    }

    fn store(&self, entry: Entry<'_>, includes: &[Lookup], output: &Output) {
        let mut result = Vec::with_capacity(output.bytes.len() + 256);
        put_list(&mut result, includes, |out, lookup| {
            let found = lookup.found.as_ref();
            let name = found.map_or("", |found| found.file.name());
            for field in [&lookup.name, &lookup.parent, name] {
                put(out, field.as_bytes());
            }
            put(out, &found.map_or([0; 32], |found| found.digest));
        });
        put_list(&mut result, &output.warnings, |out, warning| {
            put(out, warning.file.as_bytes());
            put(out, warning.message.as_bytes());
            let numbers = [
                warning.line,
                warning.column.into(),
                warning.code.into(),
                warning.severity as u32,
            ];
            out.extend(numbers.map(u32::to_le_bytes).as_flattened());
        });
        put(&mut result, &output.bytes);

        let mut body = Vec::with_capacity(result.len() + entry.body.len() + 36);
        for result in [&result[..]]
            .into_iter()
            .chain(Reader(&entry.body))
            .take(RESULTS_PER_ENTRY)
        {
            put(&mut body, result);
        }
        body.extend(*blake3::keyed_hash(&entry.key, &body).as_bytes());
        if let Err(error) = atomic::write(&self.path(&entry.key), &body, atomic::Folders::Make) {
            self.trouble.get_or_init(|| error);
        }
    }
}

impl Entry<'_> {
    pub fn store(self, includes: &[Lookup], output: &Output) {
        self.cache.store(self, includes, output);
    }

    /// The result whose includes are still what they were, and those includes.
    pub fn find<'a>(
        &self,
        fresh_includes: impl Fn() -> Recorder<'a>,
    ) -> Option<(Output, Vec<Lookup>)> {
        Reader(&self.body).find_map(|result| {
            let (mut reader, mut includes) = (Reader(result), fresh_includes());
            for _ in 0..reader.number()? {
                includes
                    .open(reader.text()?, IncludeKind::Local, reader.text()?)
                    .ok()?;
                let found = includes.lookups.last()?.found.as_ref()?;
                (found.file.name() == reader.text()? && found.digest == *reader.next()?)
                    .then_some(())?;
            }
            let warnings = (0..reader.number()?)
                .map(|_| reader.warning())
                .collect::<Option<_>>()?;
            Some((
                Output {
                    warnings,
                    ..reader.next()?.to_vec().into()
                },
                includes.lookups,
            ))
        })
    }
}

fn checked(key: &Key, mut bytes: Vec<u8>) -> Option<Vec<u8>> {
    let (body, sum) = bytes.split_last_chunk::<32>()?;
    (blake3::keyed_hash(key, body) == *sum).then_some(())?;
    bytes.truncate(body.len());
    Some(bytes)
}

fn put(out: &mut Vec<u8>, field: &[u8]) {
    out.extend((field.len() as u32).to_le_bytes());
    out.extend_from_slice(field);
}

fn put_list<T>(out: &mut Vec<u8>, items: &[T], put_item: impl Fn(&mut Vec<u8>, &T)) {
    out.extend((items.len() as u32).to_le_bytes());
    items.iter().for_each(|item| put_item(out, item));
}

/// Yields the fields that [`put`] wrote.
struct Reader<'a>(&'a [u8]);

impl<'a> Iterator for Reader<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let size = self.number()?;
        self.0.split_off(..size as usize)
    }
}

impl<'a> Reader<'a> {
    fn number(&mut self) -> Option<u32> {
        self.0
            .split_off(..4)?
            .try_into()
            .ok()
            .map(u32::from_le_bytes)
    }

    fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.next()?).ok()
    }

    fn warning(&mut self) -> Option<Diagnostic> {
        let (mut diagnostics, message) = (Diagnostics::new(self.text()?), self.text()?);
        let span = Span {
            line: self.number()?,
            column: self.number()? as u16,
            file: 0,
        };
        diagnostics.message(span, message.to_owned());
        let mut diagnostic = diagnostics.into_items().pop()?;
        diagnostic.code = self.number()? as u16;
        let severity = self.number()?;
        let known = [Severity::Message, Severity::Warning, Severity::Error];
        diagnostic.severity = known.into_iter().find(|known| *known as u32 == severity)?;
        Some(diagnostic)
    }
}

/// An entry on disk.
pub struct Stored {
    pub path: PathBuf,
    pub bytes: u64,
    pub used: SystemTime,
    key: Key,
}

impl Stored {
    pub fn is_sound(&self) -> bool {
        fs::read(&self.path).is_ok_and(|bytes| checked(&self.key, bytes).is_some())
    }
}

/// The entries under `folder`, least recently used first. Files with other names are not the cache's to touch.
pub fn stored(folder: &Path, sweep: bool) -> io::Result<Vec<Stored>> {
    let shelves = match fs::read_dir(folder.join(VERSION_FOLDER)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        other => other?,
    };
    let mut entries = Vec::new();
    for shelf in shelves {
        let shelf = shelf?;
        if sweep {
            atomic::sweep(&shelf.path());
        }
        for file in fs::read_dir(shelf.path()).into_iter().flatten().flatten() {
            let name = format!(
                "{}{}",
                shelf.file_name().display(),
                file.file_name().display()
            );
            if let (Ok(key), Ok(metadata)) = (blake3::Hash::from_hex(name), file.metadata()) {
                entries.push(Stored {
                    path: file.path(),
                    bytes: metadata.len(),
                    used: metadata.modified()?,
                    key: key.into(),
                });
            }
        }
    }
    entries.sort_by_key(|entry| (entry.used, entry.key));
    Ok(entries)
}

/// The subfolders in which other releases keep entries of another layout.
pub fn other_versions(folder: &Path) -> Vec<PathBuf> {
    let names = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|it| it.file_name().into_string().ok());
    let is_version = |name: &String| {
        name.strip_prefix('v')
            .is_some_and(|number| number.parse::<u32>().is_ok())
    };
    names
        .filter(|name| is_version(name) && name != VERSION_FOLDER)
        .map(|name| folder.join(name))
        .collect()
}
