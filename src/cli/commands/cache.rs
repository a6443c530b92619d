//! `hlslc cache`.

use std::io::{self, ErrorKind};
use std::path::PathBuf;

use crate::batch::cache::{self, Cache, Stored};
use crate::cli::error::{CommandError, CommandResult, IoContext};
use crate::cli::{render, status};
use crate::files::path_of;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    cache: CacheOptions,
    #[command(subcommand)]
    action: Option<Action>,
}

/// The options of every subcommand that uses the cache.
#[derive(clap::Args)]
pub struct CacheOptions {
    /// The cache (default: HLSLC_CACHE_DIR, or the platform's cache folder)
    #[arg(long, value_name = "DIR", global = true)]
    cache_dir: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::Subcommand)]
enum Action {
    /// Print the cache's folder and size (the default)
    Size,
    /// Remove the least recently used entries, down to a size
    Prune {
        /// Bytes, or a number with K, M or G
        #[arg(value_parser = parse_size)]
        limit: u64,
    },
    /// Check every entry and remove the damaged ones; fails if there were any
    Verify,
}

impl CacheOptions {
    fn folder(&self) -> Option<PathBuf> {
        if let Some(folder) = &self.cache_dir {
            return Some(path_of(folder));
        }
        match std::env::var_os("HLSLC_CACHE_DIR") {
            Some(folder) if !folder.is_empty() => Some(folder.into()),
            _ => Some(dirs::cache_dir()?.join("hlslc")),
        }
    }

    /// None if the platform has no cache folder, and none is given.
    pub fn open(&self) -> Option<io::Result<Cache>> {
        Some(Cache::open(&self.folder()?))
    }
}

fn parse_size(text: &str) -> Result<u64, &'static str> {
    let text = text.to_ascii_uppercase();
    let (number, unit) = text.split_at(
        text.find(|letter: char| letter.is_alphabetic())
            .unwrap_or(text.len()),
    );
    let power = ["", "K", "M", "G", "T"]
        .iter()
        .position(|known| *known == unit.trim_end_matches(['I', 'B']));
    let number = number
        .trim()
        .parse::<f64>()
        .ok()
        .filter(|number| *number >= 0.0);
    let bytes = number
        .zip(power)
        .map(|(number, power)| (number * 1024f64.powi(power as i32)) as u64);
    bytes.ok_or("a size is a number, with K, M or G if you like")
}

pub fn run(arguments: &Arguments) -> CommandResult {
    let folder = arguments.cache.folder().ok_or(CommandError::Usage(
        "this platform has no cache folder: give --cache-dir",
    ))?;
    let action = arguments.action.filter(|action| *action != Action::Size);
    let entries = cache::stored(&folder, action.is_some()).cannot("read", folder.display())?;
    let size = |entries: &[Stored]| entries.iter().map(|entry| entry.bytes).sum::<u64>();

    let mut left = size(&entries);
    let (removed, kept): (Vec<Stored>, Vec<Stored>) =
        entries.into_iter().partition(|entry| match action {
            Some(Action::Prune { limit }) => {
                let is_over = left > limit;
                left -= entry.bytes;
                is_over
            }
            Some(_) => !entry.is_sound(),
            None => false,
        });
    for entry in &removed {
        match std::fs::remove_file(&entry.path) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                return Err(error).cannot("remove", entry.path.display());
            }
            _ => {}
        }
    }
    let is_verify = action == Some(Action::Verify);
    let mut report = String::new();
    if action.is_some() {
        report = format!(
            "removed {} {}entries\n",
            removed.len(),
            if is_verify { "damaged " } else { "" }
        );
    }
    let (count, bytes) = (kept.len(), size(&kept));
    report += &format!(
        "{}: {count} entries, {bytes} bytes ({:.1} MiB)\n",
        folder.display(),
        bytes as f64 / 1048576.0
    );
    for other in cache::other_versions(&folder) {
        report += &format!(
            "{}: this build does not read that version of the cache, and leaves it alone\n",
            other.display()
        );
    }
    render::to_stdout(report.as_bytes())?;
    Ok(status(!is_verify || removed.is_empty()))
}

#[cfg(test)]
mod tests {
    use super::parse_size;

    #[test]
    fn sizes_take_units() {
        assert_eq!(
            ["0", "10k", "1.5 GiB", "2MB"].map(parse_size),
            [Ok(0), Ok(10240), Ok(3 << 29), Ok(2 << 20)]
        );
        assert!(
            ["", "-1", "1x", "G"]
                .iter()
                .all(|text| parse_size(text).is_err())
        );
    }
}
