//! `--print-before`, `--print-after`, `--print-changed`, and the numbers of `--opt-bisect`.

use std::sync::Arc;
use std::time::Duration;

use hlslc_passes::manager::{Bisection, Instance, Objection, Observer};
use hlslc_vsir::Program;
use similar::TextDiff;

use super::Watching;
use crate::cli::render;
use crate::compile::Progress;

pub struct Printer {
    watching: Arc<Watching>,
    title: String,
    progress: Progress,
    /// The text after the latest change, if changes are printed.
    latest: Option<String>,
}

impl Printer {
    pub fn new(watching: &Arc<Watching>, title: &str, program: &Program) -> Self {
        let printer = Self {
            watching: watching.clone(),
            title: title.to_owned(),
            progress: Progress::default(),
            latest: watching.print_changed.then(|| program.to_string()),
        };
        if let Some(text) = &printer.latest {
            printer.print("at the start", text);
        }
        printer
    }

    /// The heading is a comment, so a printed program can be read back.
    fn print(&self, heading: &str, text: &str) {
        render::to_stderr(&format!("// {}: {heading}\n{text}\n", self.title));
    }
}

impl Observer for Printer {
    fn bisected(&mut self, instance: &Instance, bisection: Bisection) {
        let verb = if bisection.skips { "skips" } else { "runs" };
        render::to_stderr(&format!(
            "// {}: bisection {verb} pass {}, {instance}\n",
            self.title, bisection.number
        ));
    }

    fn before(&mut self, instance: &Instance, program: &Program) {
        if self.watching.print_before.has(instance.pass.name) {
            let text = format!("{}{program}", self.progress);
            self.print(&format!("before {instance}"), &text);
        }
    }

    fn after(&mut self, instance: &Instance, program: &Program, _: bool) -> Result<(), Objection> {
        self.progress.push(instance.pass.name);
        let heading = format!("after {instance}");
        if self.watching.print_after.has(instance.pass.name) {
            self.print(&heading, &format!("{}{program}", self.progress));
        }
        if let Some(old) = &self.latest {
            // The text decides, since a pass may be wrong about whether it changed anything.
            let new = program.to_string();
            if *old != new {
                self.print(&heading, &difference(old, &new));
                self.latest = Some(new);
            }
        }
        Ok(())
    }
}

/// A unified diff.
pub fn difference(old: &str, new: &str) -> String {
    // Past the deadline the diff is still right, only longer than it need be.
    TextDiff::configure()
        .timeout(Duration::from_secs(1))
        .diff_lines(old, new)
        .unified_diff()
        .to_string()
}
