//! The program after each change, for `--report`.

use std::sync::{Arc, Mutex, PoisonError};

use hlslc_passes::manager::{Instance, Objection, Observer};
use hlslc_vsir::Program;

use crate::cli::workbench::graph;

/// A program as one pass left it.
pub struct Snapshot {
    /// `None` before the first pass.
    pub pass: Option<&'static str>,
    pub text: String,
    pub instructions: usize,
    /// The CFGs, as SVG.
    pub picture: String,
}

impl Snapshot {
    fn new(pass: Option<&'static str>, program: &Program) -> Self {
        Self {
            pass,
            text: program.to_string(),
            instructions: program.instruction_count(),
            picture: graph::svg(program),
        }
    }
}

/// One run of a pipeline: what it ran on, and the program at its start and after each change.
pub type History = (String, Vec<Snapshot>);

/// The histories of all the pipelines that have ended.
#[derive(Default)]
pub struct Histories(Mutex<Vec<History>>);

impl Histories {
    /// Sorted by title.
    pub fn take(&self) -> Vec<History> {
        let mut all = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        all.sort_by(|a, b| a.0.cmp(&b.0));
        all
    }
}

/// Records one history, and adds it to the others when it is dropped.
pub struct Recorder {
    all: Arc<Histories>,
    history: History,
}

impl Recorder {
    pub fn new(all: &Arc<Histories>, title: &str, program: &Program) -> Self {
        Self {
            all: all.clone(),
            history: (title.to_owned(), vec![Snapshot::new(None, program)]),
        }
    }
}

impl Observer for Recorder {
    fn after(&mut self, instance: &Instance, program: &Program, _: bool) -> Result<(), Objection> {
        let snapshot = Snapshot::new(Some(instance.pass.name), program);
        let (_, snapshots) = &mut self.history;
        if snapshots
            .last()
            .is_none_or(|last| last.text != snapshot.text)
        {
            snapshots.push(snapshot);
        }
        Ok(())
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        let mut all = self.all.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.push(std::mem::take(&mut self.history));
    }
}
