//! The includes of a job that failed.
//!
//! The preprocessor stops at an `#error` or a missing file, so it may not have come to them all. A
//! log must not replace one of the others either, so they are found by a rougher search.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::takes_bytecode;
use crate::FileIncludes;
use crate::files::{Files, Loaded};
use crate::invocation::Invocation;
use crate::invocation::words::lines;

/// Reads through `files` whatever any line that looks like an `#include` leads to.
pub fn read_includes(job: &Invocation, files: &Arc<Files>) {
    let Ok(input) = files.load(&job.input) else {
        return;
    };
    if takes_bytecode(job, &input) {
        return;
    }
    let mut includes = FileIncludes::sharing(files, &job.folders);
    let mut seen = FxHashSet::from_iter([input.name.clone()]);
    // Depth first, as the preprocessor goes, since the search for a file depends on those that are
    // open. Each open file has the names that it has yet to include.
    let mut open = vec![(included_names(&input).into_iter(), input)];
    while let Some((names, parent)) = open.last_mut() {
        let Some(name) = names.next() else {
            open.pop();
            continue;
        };
        if let Ok(file) = includes.find(&name, &parent.name)
            && seen.insert(file.name.clone())
        {
            open.push((included_names(&file).into_iter(), file));
        }
    }
}

fn included_names(file: &Loaded) -> Vec<String> {
    lines(file.source().text())
        .filter_map(included_name)
        .collect()
}

fn included_name(line: &str) -> Option<String> {
    let directive = line.trim_start().strip_prefix('#')?;
    let operand = directive.trim_start().strip_prefix("include")?;
    let opened = operand.trim_start().strip_prefix(['"', '<'])?;
    let (name, _) = opened.split_once(['"', '>'])?;
    Some(name.into())
}
