//! The cache's folder as a whole: its layout, its size and its pruning.
//!
//! | Path | What |
//! |---|---|
//! | `v2/XX/REST` | An entry. `XXREST` is its key in hexadecimal, and the folder `XX` is a *shelf* |
//! | `v2/size` | An upper bound on the disk that the cache takes, in decimal |
//! | `v1/XX/REST` | An entry of the first release. It is counted, verified and pruned, but never used |
//!
//! Files with other names are not the cache's to touch.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::digest::Digest;
use crate::disk::atomic;

/// A larger file is taken for damage, and not read.
pub(super) const MOST_ENTRY_BYTES: u64 = 1 << 30;
/// The unit in which most file systems give out space.
const BLOCK_BYTES: u64 = 4096;
/// A generous guess at what a name adds to its shelf.
const NAME_BYTES: u64 = 256;
const COUNT_FILE: &str = "size";

#[derive(Clone, Copy, PartialEq)]
enum Version {
    First,
    Current,
}

impl Version {
    const ALL: [Self; 2] = [Self::First, Self::Current];

    fn folder_name(self) -> &'static str {
        match self {
            Self::First => "v1",
            Self::Current => "v2",
        }
    }

    fn entry_path(self, folder: &Path, key: &Digest) -> PathBuf {
        let name = blake3::Hash::from(*key).to_hex();
        let (shelf, rest) = name.split_at(2);
        folder.join(self.folder_name()).join(shelf).join(rest)
    }
}

pub(super) fn entry_path(folder: &Path, key: &Digest) -> PathBuf {
    Version::Current.entry_path(folder, key)
}

pub(super) fn whole_blocks(bytes: usize) -> u64 {
    (bytes as u64).next_multiple_of(BLOCK_BYTES)
}

/// The disk that a new entry of `bytes` will take, with its shelf if that is missing.
pub(super) fn room_for_new(entry: &Path, bytes: usize) -> u64 {
    let has_shelf = entry.parent().is_some_and(Path::is_dir);
    whole_blocks(bytes) + if has_shelf { NAME_BYTES } else { BLOCK_BYTES }
}

/// The disk that a file or a folder takes. Most entries are far smaller than the block they occupy.
#[cfg(unix)]
fn disk_bytes(metadata: &Metadata) -> u64 {
    std::os::unix::fs::MetadataExt::blocks(metadata) * 512
}

#[cfg(not(unix))]
fn disk_bytes(metadata: &Metadata) -> u64 {
    metadata.len().next_multiple_of(BLOCK_BYTES)
}

/// Adds `bytes` to the count in `v2/size`, and prunes if that comes near `limit`. Says whether
/// there is room for them.
///
/// Pruning looks at every entry, so it frees an eighth of the limit at a time. That comes to a few
/// looks for each entry that is stored.
pub(super) fn add_to_count(folder: &Path, bytes: u64, limit: u64) -> io::Result<bool> {
    // The last sixteenth is for what others have reserved but not written, which a look misses.
    let high_mark = limit / 16 * 15;
    let low_mark = limit / 16 * 13;

    let current = folder.join(Version::Current.folder_name());
    fs::create_dir_all(&current)?;
    let mut options = File::options();
    options.read(true).write(true).create(true);
    let mut file = options.open(current.join(COUNT_FILE))?;
    // On a file system without locks, a lost update only delays the next pruning.
    file.lock().ok();
    let mut text = Vec::new();
    file.read_to_end(&mut text)?;
    let known = str::from_utf8(&text)
        .ok()
        .and_then(|text| text.trim().parse::<u64>().ok());

    let mut count = known.unwrap_or(u64::MAX);
    if count.saturating_add(bytes) > high_mark {
        // An entry that could never fit is no reason to remove the others.
        let room = if bytes <= low_mark { bytes } else { 0 };
        let mut inventory = Inventory::take(folder)?;
        inventory.prune(low_mark - room)?;
        count = inventory.disk_bytes;
    }
    let has_room = count + bytes <= high_mark;
    if has_room {
        count += bytes;
    }
    // The text has a fixed width, so one write replaces it.
    let line = format!("{count:20}\n");
    file.rewind()?;
    file.write_all(line.as_bytes())?;
    file.set_len(line.len() as u64)?;
    Ok(has_room)
}

/// An entry on disk.
struct Listed {
    version: Version,
    key: Digest,
    disk_bytes: u64,
    used: SystemTime,
}

/// What a cache's folder holds.
pub(crate) struct Inventory<'a> {
    folder: &'a Path,
    /// The least recently used first.
    entries: Vec<Listed>,
    shelves: Vec<PathBuf>,
    /// Of the entries, and of the folders that hold them.
    pub disk_bytes: u64,
}

impl<'a> Inventory<'a> {
    pub fn take(folder: &'a Path) -> io::Result<Self> {
        let mut inventory = Self {
            folder,
            entries: Vec::new(),
            shelves: Vec::new(),
            disk_bytes: 0,
        };
        inventory.count(folder);
        for version in Version::ALL {
            let path = folder.join(version.folder_name());
            let shelves = match fs::read_dir(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                listed => listed?,
            };
            inventory.count(&path);
            inventory.count(&path.join(COUNT_FILE));
            for shelf in shelves {
                inventory.add_shelf(version, &shelf?);
            }
        }
        inventory
            .entries
            .sort_by_key(|entry| (entry.used, entry.key));
        Ok(inventory)
    }

    fn count(&mut self, path: &Path) {
        self.disk_bytes += fs::metadata(path).map_or(0, |found| disk_bytes(&found));
    }

    /// Another process may remove any of this meanwhile, so what cannot be read is passed over.
    fn add_shelf(&mut self, version: Version, shelf: &fs::DirEntry) {
        let prefix = shelf.file_name().to_string_lossy().into_owned();
        let is_shelf = prefix.len() == 2 && u8::from_str_radix(&prefix, 16).is_ok();
        let Some(files) = fs::read_dir(shelf.path()).ok().filter(|_| is_shelf) else {
            return;
        };
        self.count(&shelf.path());
        self.shelves.push(shelf.path());
        for file in files.flatten() {
            let name = format!("{prefix}{}", file.file_name().display());
            if let Ok(key) = blake3::Hash::from_hex(name)
                && let Ok(metadata) = file.metadata()
                && let Ok(used) = metadata.modified()
            {
                let entry = Listed {
                    version,
                    key: key.into(),
                    disk_bytes: disk_bytes(&metadata),
                    used,
                };
                self.disk_bytes += entry.disk_bytes;
                self.entries.push(entry);
            }
        }
    }

    /// Removes the least recently used entries until the cache takes at most `limit` bytes, and
    /// gives their number.
    pub fn prune(&mut self, limit: u64) -> io::Result<usize> {
        self.remove_where(|inventory, _| inventory.disk_bytes > limit)
    }

    fn remove_where(&mut self, should_go: impl Fn(&Self, &Listed) -> bool) -> io::Result<usize> {
        for shelf in &self.shelves {
            atomic::sweep(shelf);
        }
        let mut removed = 0;
        for entry in std::mem::take(&mut self.entries) {
            if should_go(self, &entry) {
                self.remove(&entry)?;
                removed += 1;
            } else {
                self.entries.push(entry);
            }
        }
        Ok(removed)
    }

    fn remove(&mut self, entry: &Listed) -> io::Result<()> {
        let mut path = entry.version.entry_path(self.folder, &entry.key);
        match fs::remove_file(&path) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => self.disk_bytes = self.disk_bytes.saturating_sub(entry.disk_bytes),
        }
        // The shelf goes with its last entry. While it has any file, this fails.
        path.pop();
        if let Ok(shelf) = fs::metadata(&path)
            && fs::remove_dir(&path).is_ok()
        {
            self.disk_bytes = self.disk_bytes.saturating_sub(disk_bytes(&shelf));
        }
        Ok(())
    }
}

/// What only `hlslc cache` asks.
#[cfg(feature = "cli")]
impl Inventory<'_> {
    pub fn entry_count(&self) -> usize {
        self.entries.len()
    }

    /// Removes the entries whose checksums are wrong, and gives their number.
    pub fn remove_damaged(&mut self) -> io::Result<usize> {
        self.remove_where(|inventory, entry| !inventory.is_sound(entry))
    }

    fn is_sound(&self, entry: &Listed) -> bool {
        let path = entry.version.entry_path(self.folder, &entry.key);
        let bytes = match fs::read(path) {
            Ok(bytes) => bytes,
            // Another process has pruned it.
            Err(error) => return error.kind() == ErrorKind::NotFound,
        };
        match entry.version {
            // The file ends in a keyed hash of the rest.
            Version::First => bytes
                .split_last_chunk::<32>()
                .is_some_and(|(body, sum)| blake3::keyed_hash(&entry.key, body) == *sum),
            Version::Current => {
                !bytes.is_empty() && super::records::sound_length(&entry.key, &bytes) == bytes.len()
            }
        }
    }

    /// The subfolders in which later releases keep entries of another layout.
    pub fn unknown_versions(&self) -> Vec<PathBuf> {
        let mut unknown = Vec::new();
        for subfolder in fs::read_dir(self.folder).into_iter().flatten().flatten() {
            if let Some(name) = subfolder.file_name().to_str()
                && let Some(number) = name.strip_prefix('v')
                && number.parse::<u32>().is_ok()
                && !Version::ALL.map(Version::folder_name).contains(&name)
            {
                unknown.push(subfolder.path());
            }
        }
        unknown.sort();
        unknown
    }
}
