//! Where the bytes go when a path is written: links are followed, and files are told from streams
//! and devices.

#![cfg_attr(
    not(feature = "cli"),
    allow(dead_code, reason = "the command asks more than a batch")
)]

use std::fs::{self, Metadata};
use std::path::{Component, Path, PathBuf};

/// As on Linux. A longer chain is a loop, which the system reports when the path is opened.
const MOST_LINKS: usize = 40;

pub const NULL: &str = "/dev/null";

#[cfg_attr(
    not(unix),
    allow(dead_code, reason = "only Unix tells its streams by their files")
)]
pub enum Destination {
    /// `/dev/null`, or `NUL` on any system, since build scripts come from Windows.
    Null,
    /// Whatever this process's standard output is open on. Replacing or reopening it would spoil a
    /// redirected log.
    Stdout,
    /// The same for standard error.
    Stderr,
    /// A device, a pipe or another open descriptor, which can only be appended to.
    Device(PathBuf),
    /// A plain file, or a name that is free. The path's last part is no link.
    File {
        path: PathBuf,
        existing: Option<Metadata>,
    },
}

impl Destination {
    pub fn of(path: &Path) -> Self {
        let mut path = path.to_owned();
        for _ in 0..MOST_LINKS {
            if is_null(&path) {
                return Self::Null;
            }
            let Ok(found) = fs::symlink_metadata(&path) else {
                // `new/../a` is `a` as soon as the folder `new` has been made.
                let climbs = path.components().any(|part| part == Component::ParentDir);
                if climbs && let Some(name) = path.file_name() {
                    path = real_folder(folder(&path)).join(name);
                    continue;
                }
                return Self::File {
                    path,
                    existing: None,
                };
            };
            if !found.is_symlink() {
                return Self::of_existing(path, found);
            }
            // A link under `/proc` stands for an open descriptor, not for the name that it shows.
            let folder = real_folder(folder(&path));
            match fs::read_link(&path) {
                Ok(target) if !folder.starts_with("/proc") => path = folder.join(target),
                _ => break,
            }
        }
        fs::metadata(&path)
            .ok()
            .and_then(|found| standard_stream(&found))
            .unwrap_or(Self::Device(path))
    }

    fn of_existing(path: PathBuf, found: Metadata) -> Self {
        // On macOS and the BSDs, a descriptor under `/dev/fd` looks like the file that it is open
        // on.
        let is_plain = found.is_file() && !path.starts_with("/dev/fd");
        match standard_stream(&found) {
            Some(stream) => stream,
            None if is_plain => Self::File {
                path,
                existing: Some(found),
            },
            None => Self::Device(path),
        }
    }

    pub fn is_file(&self) -> bool {
        matches!(self, Self::File { .. })
    }

    /// Whether writing here can neither destroy anything nor mix with another writer's bytes.
    pub fn is_vacant(&self) -> bool {
        matches!(self, Self::Null | Self::File { existing: None, .. })
    }
}

/// Whether `path` is a name of the null device, whatever is on the disk.
pub fn is_null(path: &Path) -> bool {
    let is_nul = |name: &std::ffi::OsStr| {
        name.eq_ignore_ascii_case("nul") || name.eq_ignore_ascii_case("nul:")
    };
    path == Path::new(NULL) || path.file_name().is_some_and(is_nul)
}

/// The folder that holds `path`, which is `.` for a bare name.
pub fn folder(path: &Path) -> &Path {
    path.parent()
        .filter(|folder| !folder.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}

/// The absolute path of a folder, without links, `.` or `..`. The folder need not exist yet.
pub fn real_folder(path: &Path) -> PathBuf {
    let mut real = PathBuf::new();
    let mut links = 0;
    let mut rest = std::path::absolute(path).unwrap_or_else(|_| path.into());
    loop {
        let mut parts = rest.components();
        let Some(part) = parts.next() else {
            return real;
        };
        let mut after = parts.as_path().to_owned();
        if part == Component::ParentDir {
            real.pop();
        } else if part != Component::CurDir {
            real.push(part);
            if links < MOST_LINKS
                && let Ok(target) = fs::read_link(&real)
            {
                // The link's target takes its place in what is left to follow.
                links += 1;
                real.pop();
                after = target.join(after);
            }
        }
        rest = after;
    }
}

/// What all hard links to a file have in common: its device and its inode.
#[cfg(unix)]
pub fn identity(file: &Metadata) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    Some((file.dev(), file.ino()))
}

/// Elsewhere the standard library has none. An output is renamed into place, which leaves other
/// links as they were.
#[cfg(not(unix))]
pub fn identity(_: &Metadata) -> Option<(u64, u64)> {
    None
}

/// Standard output or standard error, if one of them is open on `file`.
#[cfg(unix)]
fn standard_stream(file: &Metadata) -> Option<Destination> {
    use std::os::fd::{AsFd, BorrowedFd};
    use std::sync::LazyLock;

    fn open_on(stream: BorrowedFd<'_>) -> Option<(u64, u64)> {
        let file = fs::File::from(stream.try_clone_to_owned().ok()?);
        identity(&file.metadata().ok()?)
    }
    static STDOUT: LazyLock<Option<(u64, u64)>> =
        LazyLock::new(|| open_on(std::io::stdout().as_fd()));
    static STDERR: LazyLock<Option<(u64, u64)>> =
        LazyLock::new(|| open_on(std::io::stderr().as_fd()));
    match identity(file) {
        found if found == *STDOUT => Some(Destination::Stdout),
        found if found == *STDERR => Some(Destination::Stderr),
        _ => None,
    }
}

/// Windows refuses to replace a file that the shell has open.
#[cfg(not(unix))]
fn standard_stream(_: &Metadata) -> Option<Destination> {
    None
}
