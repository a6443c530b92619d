//! Depfiles, in the form that both Make and Ninja read, and the times that those tools compare.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

use indexmap::IndexSet;

use crate::destination::Destination;

/// The step of the coarsest file times in use, which are FAT's.
const TIME_STEP: Duration = Duration::from_secs(2);

/// A rule for `target`, then an empty rule for each dependency, so that Make rebuilds when one is
/// deleted and does not stop.
pub fn text(target: &str, dependencies: impl IntoIterator<Item = String>) -> String {
    let target = escape(target);
    let dependencies: IndexSet<String> =
        dependencies.into_iter().map(|path| escape(&path)).collect();
    let mut out = format!("{target}:");
    for dependency in &dependencies {
        out.extend([" \\\n  ", dependency]);
    }
    out.push('\n');
    for dependency in dependencies
        .iter()
        .filter(|dependency| **dependency != target)
    {
        out.extend(["\n", dependency, ":\n"]);
    }
    out
}

/// Some characters have no escape that both tools read. They become `?`: Make matches that as a
/// wildcard, and Ninja finds no such file and runs the command again, so neither misses a change.
fn escape(path: &str) -> String {
    let mut out = String::with_capacity(path.len());
    for (at, character) in path.char_indices() {
        let is_last = at + character.len_utf8() == path.len();
        match character {
            '\\' => out.push('/'),
            '$' => out.push_str("$$"),
            ':' if cfg!(windows) => out.push(':'),
            ':' if is_last => out.push('?'),
            ' ' | '#' | ':' => out.extend(['\\', character]),
            '=' | '%' | ';' | '|' => out.push('?'),
            // A home folder, a member of an archive and a group of targets.
            '~' if at == 0 => out.push('?'),
            ')' | '&' if is_last => out.push('?'),
            _ if character.is_ascii_control() => out.push('?'),
            _ => out.push(character),
        }
    }
    out
}

/// Dates `output` before an edit that it does not reflect, so that a build system makes it again.
pub fn backdate(output: &Path, edited: SystemTime) -> io::Result<()> {
    let Destination::File {
        path,
        existing: Some(_),
    } = Destination::of(output)
    else {
        return Ok(());
    };
    // Windows sets times only through a handle that may write. Unix needs none, and the file may be
    // read-only.
    let file = File::options().read(true).write(cfg!(windows)).open(path)?;
    file.set_modified(edited.checked_sub(TIME_STEP).unwrap_or(edited))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_dependency_comes_once_and_has_an_empty_rule() {
        let written = text("a b.cso", ["$x#.h".into(), "k.h".into(), "k.h".into()]);
        assert_eq!(
            written,
            "a\\ b.cso: \\\n  $$x\\#.h \\\n  k.h\n\n$$x\\#.h:\n\nk.h:\n"
        );
    }

    #[test]
    fn what_make_would_misread_becomes_a_wildcard() {
        assert_eq!(
            ["a=1%;|\t.h", "~/a~", "a (1)", "a(1).h"].map(escape),
            ["a?1????.h", "?/a~", "a\\ (1?", "a(1).h"]
        );
    }
}
