//! `hlslc cache`.

use std::io::ErrorKind;

use clap::{ArgMatches, Command};

use super::{option, positional, text};
use crate::batch::cache::{self, Cache, Stored};
use crate::cli::{Context, Ending, render, status};
use crate::files::path_of;

pub fn define(command: Command) -> Command {
    let limit = positional("LIMIT", "Bytes, or a number with K, M or G").value_parser(parse_size);
    command
        .arg(
            option(
                "cache-dir",
                "DIR",
                "The cache (default: HLSLC_CACHE_DIR, or the platform's cache folder)",
            )
            .global(true),
        )
        .subcommand(Command::new("size").about("Print the cache's folder and size (the default)"))
        .subcommand(
            Command::new("prune")
                .about("Remove the least recently used entries, down to a size")
                .arg(limit),
        )
        .subcommand(
            Command::new("verify")
                .about("Check every entry and remove the damaged ones; fails if there were any"),
        )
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

pub fn run(matches: &ArgMatches, _: &Context<'_>) -> Ending {
    let folder = text(matches, "cache-dir")
        .map(path_of)
        .or_else(Cache::default_folder);
    let folder = folder.ok_or("this platform has no cache folder: give --cache-dir")?;
    let action = matches.subcommand().filter(|(name, _)| *name != "size");
    let entries = cache::stored(&folder, action.is_some());
    let entries = entries.map_err(|error| format!("cannot read {}: {error}", folder.display()))?;
    let size = |entries: &[Stored]| entries.iter().map(|entry| entry.bytes).sum::<u64>();

    let mut left = size(&entries);
    let (removed, kept): (Vec<Stored>, Vec<Stored>) =
        entries.into_iter().partition(|entry| match action {
            Some(("prune", arguments)) => {
                let is_over = arguments
                    .get_one::<u64>("LIMIT")
                    .is_some_and(|limit| left > *limit);
                left -= entry.bytes;
                is_over
            }
            Some(_) => !entry.is_sound(),
            None => false,
        });
    for entry in &removed {
        match std::fs::remove_file(&entry.path) {
            Err(error) if error.kind() != ErrorKind::NotFound => {
                return Err(format!("cannot remove {}: {error}", entry.path.display()));
            }
            _ => {}
        }
    }
    let is_verify = matches!(action, Some(("verify", _)));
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
