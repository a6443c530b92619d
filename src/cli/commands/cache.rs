//! `hlslc cache`, and the options that choose a cache.

use std::io;
use std::path::PathBuf;

use crate::batch::Cache;
use crate::batch::cache::folder::Inventory;
use crate::cli::error::{CommandError, CommandResult, IoContext};
use crate::cli::{render, status};
use crate::files::path_of;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    cache: CacheFolder,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Clone, Copy, clap::Subcommand)]
enum Action {
    /// Print the cache's folder and the disk that it takes (the default)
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

#[derive(clap::Args)]
struct CacheFolder {
    /// The cache (default: HLSLC_CACHE_DIR, or the platform's cache folder)
    #[arg(long, value_name = "DIR", global = true)]
    cache_dir: Option<String>,
}

impl CacheFolder {
    fn path(&self) -> Option<PathBuf> {
        if let Some(folder) = &self.cache_dir {
            return Some(path_of(folder));
        }
        match std::env::var_os("HLSLC_CACHE_DIR") {
            Some(folder) if !folder.is_empty() => Some(folder.into()),
            _ => Some(dirs::cache_dir()?.join("hlslc")),
        }
    }
}

/// The options of a batch that concern the cache.
#[derive(clap::Args)]
pub struct CacheOptions {
    #[command(flatten)]
    folder: CacheFolder,
    /// The disk that the cache may take (default: HLSLC_CACHE_SIZE, or 2G)
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    cache_size: Option<u64>,
    /// Neither read nor write the cache
    #[arg(long)]
    no_cache: bool,
}

impl CacheOptions {
    pub fn size_limit(&self) -> CommandResult<u64> {
        if let Some(limit) = self.cache_size {
            return Ok(limit);
        }
        match std::env::var_os("HLSLC_CACHE_SIZE") {
            Some(text) if !text.is_empty() => parse_size(&text.to_string_lossy())
                .map_err(|_| CommandError::Usage("HLSLC_CACHE_SIZE is not a size, such as 500M")),
            _ => Ok(Cache::DEFAULT_SIZE_LIMIT),
        }
    }

    /// None if no cache is wanted, or if the platform has no folder for one and none is given.
    pub fn open(&self, size_limit: u64) -> io::Result<Option<Cache>> {
        match self.folder.path() {
            Some(folder) if !self.no_cache => Ok(Some(Cache::open(folder)?.size_limit(size_limit))),
            _ => Ok(None),
        }
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("a size is a number, with K, M or G if you like")]
struct BadSize;

fn parse_size(text: &str) -> Result<u64, BadSize> {
    let text = text.to_ascii_uppercase();
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit_bytes: u64 = match unit.trim_end_matches(['I', 'B']) {
        "" => 1,
        "K" => 1 << 10,
        "M" => 1 << 20,
        "G" => 1 << 30,
        "T" => 1 << 40,
        _ => return Err(BadSize),
    };
    match number.trim().parse::<f64>() {
        Ok(number) if number >= 0.0 => Ok((number * unit_bytes as f64) as u64),
        _ => Err(BadSize),
    }
}

pub fn run(arguments: &Arguments) -> CommandResult {
    let folder = arguments.cache.path().ok_or(CommandError::Usage(
        "this platform has no cache folder: give --cache-dir",
    ))?;
    let name = folder.display();
    let mut inventory = Inventory::take(&folder).cannot("read", &name)?;
    let mut damaged = 0;
    let mut text = match arguments.action.unwrap_or(Action::Size) {
        Action::Size => String::new(),
        Action::Prune { limit } => {
            let removed = inventory.prune(limit).cannot("prune", &name)?;
            format!("removed {removed} entries\n")
        }
        Action::Verify => {
            damaged = inventory.remove_damaged().cannot("mend", &name)?;
            format!("removed {damaged} damaged entries\n")
        }
    };
    let count = inventory.entry_count();
    let bytes = inventory.disk_bytes;
    let mebibytes = bytes as f64 / f64::from(1 << 20);
    text += &format!("{name}: {count} entries, {bytes} bytes ({mebibytes:.1} MiB) of disk\n");
    for other in inventory.unknown_versions() {
        text += &format!(
            "{}: this build does not read that version of the cache, and leaves it alone\n",
            other.display()
        );
    }
    render::to_stdout(text.as_bytes())?;
    Ok(status(damaged == 0))
}

#[cfg(test)]
mod tests {
    use super::{BadSize, parse_size};

    #[test]
    fn sizes_take_units() {
        assert_eq!(
            ["0", "10k", "1.5 GiB", "2MB"].map(parse_size),
            [Ok(0), Ok(10240), Ok(3 << 29), Ok(2 << 20)]
        );
        for text in ["", "-1", "1x", "G"] {
            assert_eq!(parse_size(text), Err(BadSize));
        }
    }
}
