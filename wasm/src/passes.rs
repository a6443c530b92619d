//! The IR of a compile after each pass.

use std::sync::{Arc, Mutex, PoisonError};

use hlslc::Workbench;
use hlslc_passes::manager::{Instance, Objection, Observer};
use hlslc_vsir::Program;
use serde::Serialize;
use similar::TextDiff;

/// One run of a pass.
#[derive(Serialize)]
pub struct Step {
    name: &'static str,
    /// An effect has many programs, and a `level_9` shader two. Each starts with `lowering`.
    profile: String,
    /// `None` if the pass changed nothing.
    ir: Option<String>,
    /// A unified diff against the text before.
    diff: Option<String>,
}

#[derive(Clone, Default)]
pub struct Recording(Arc<Mutex<Vec<Step>>>);

impl Recording {
    /// A workbench that changes nothing, and records here.
    pub fn workbench(&self) -> Arc<Workbench> {
        let recording = self.clone();
        Arc::new(hlslc::internal::observe(Workbench::new(), move |program| {
            let latest = program.to_string();
            recording.add("lowering", program, Some(latest.clone()), None);
            let recording = recording.clone();
            Box::new(Recorder { recording, latest })
        }))
    }

    fn add(&self, name: &'static str, program: &Program, ir: Option<String>, diff: Option<String>) {
        let mut steps = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        steps.push(Step {
            name,
            profile: program.profile.to_string(),
            ir,
            diff,
        });
    }

    pub fn take(&self) -> Vec<Step> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

struct Recorder {
    recording: Recording,
    /// The text after the latest change.
    latest: String,
}

impl Observer for Recorder {
    fn after(&mut self, instance: &Instance, program: &Program, _: bool) -> Result<(), Objection> {
        let name = instance.pass.name;
        let text = program.to_string();
        if text == self.latest {
            self.recording.add(name, program, None, None);
        } else {
            let diff = TextDiff::from_lines(&self.latest, &text)
                .unified_diff()
                .to_string();
            self.recording
                .add(name, program, Some(text.clone()), Some(diff));
            self.latest = text;
        }
        Ok(())
    }
}
