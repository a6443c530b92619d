//! The comment in VSIR text that lists the passes that have run, so that a compile of the text can
//! go on from there. The stage alone does not tell, and some passes must not run twice.

use std::fmt;

use hlslc_passes::Pass;
use hlslc_passes::manager::{self, Pipeline};

const COMMENT: &str = "// ran:";

/// The built-in passes that have run on a program, in order. It prints as a line of VSIR text, or
/// as nothing if there are none.
#[derive(Clone, Debug, Default)]
pub(crate) struct Progress(Vec<&'static Pass>);

impl Progress {
    /// Before any pass.
    pub const NONE: &'static Self = &Self(Vec::new());

    pub fn of_text(text: &str) -> Self {
        let listed = text.lines().find_map(|line| line.strip_prefix(COMMENT));
        let mut progress = Self::default();
        for name in listed.unwrap_or_default().split_whitespace() {
            progress.push(name);
        }
        progress
    }

    /// A pass from another crate is left out, since no default pipeline depends on one.
    pub fn push(&mut self, name: &str) {
        self.0
            .extend(manager::passes().find(|pass| pass.name == name));
    }

    #[cfg_attr(not(feature = "cli"), expect(dead_code))]
    pub fn extend(&mut self, pipeline: &Pipeline) {
        for pass in pipeline.passes() {
            self.push(pass.name);
        }
    }

    pub fn passes(&self) -> &[&'static Pass] {
        &self.0
    }
}

impl fmt::Display for Progress {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return Ok(());
        }
        let names: Vec<&str> = self.0.iter().map(|pass| pass.name).collect();
        writeln!(out, "{COMMENT} {}", names.join(" "))
    }
}
