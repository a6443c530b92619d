//! `--remarks`: what the passes say about their decisions, in the order of the source.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;

use hlslc_passes::Remark;
use hlslc_passes::manager::{Instance, Observer};

use super::Selection;
use crate::cli::render;

/// Gathers the remarks of one pipeline, and prints them when it is dropped.
pub struct Collector {
    passes: Selection,
    title: String,
    /// By file, line and column: the lines to print, in the order in which they were made.
    lines: BTreeMap<(u16, u32, u16), String>,
    /// Repeats, inlining and unrolling bring a pass to one place many times.
    seen: HashSet<String>,
}

impl Collector {
    pub fn new(passes: &Selection, title: &str) -> Self {
        Self {
            passes: passes.clone(),
            title: title.to_owned(),
            lines: BTreeMap::new(),
            seen: HashSet::new(),
        }
    }
}

impl Observer for Collector {
    fn wants_remarks(&self) -> bool {
        true
    }

    fn remarked(&mut self, instance: &Instance, remark: &Remark, file: &str) {
        let pass = instance.pass.name;
        if !self.passes.has(pass) {
            return;
        }
        let span = remark.span;
        let mut line = file.to_owned();
        if span.line != 0 {
            let _ = write!(line, "({},{})", span.line, span.column);
        }
        let _ = writeln!(line, ": remark: {pass}: {}", remark.message);
        if self.seen.insert(line.clone()) {
            let position = (span.file, span.line, span.column);
            self.lines.entry(position).or_default().push_str(&line);
        }
    }
}

impl Drop for Collector {
    fn drop(&mut self) {
        if !self.lines.is_empty() {
            let lines: String = self.lines.values().map(String::as_str).collect();
            render::to_stderr(&format!("// {}\n{lines}", self.title));
        }
    }
}
