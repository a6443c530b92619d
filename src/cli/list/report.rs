//! The results of a run, told in the order of the list however the jobs ended.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::{self, Write};

use hlslc_common::text::to_bytes;
use hlslc_common::{Diag, Diagnostics, Span};
use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::{ListedJob, Plan, Refusal};
use crate::batch::Status;
use crate::cli::error::CommandResult;
use crate::cli::render;
use crate::files::{name_of, tidy};
use crate::{Diagnostic, Error, Severity};

const JSON_VERSION: u32 = 1;

/// How a job ended.
pub(super) struct Ended {
    pub index: usize,
    pub status: Status,
    pub diagnostics: Vec<Diagnostic>,
    /// For standard output.
    pub printed: String,
}

impl Ended {
    pub fn new(index: usize) -> Self {
        Self {
            index,
            status: Status::Compiled,
            diagnostics: Vec::new(),
            printed: String::new(),
        }
    }

    pub fn fail(&mut self, error: Error) {
        self.status = Status::Failed;
        self.diagnostics.extend(error.diagnostics);
    }
}

/// The jobs of one source that gave one diagnostic.
struct Occurrences {
    /// The index of the first job, and the diagnostic's position among that job's.
    first: (usize, usize),
    jobs: usize,
}

#[derive(Default)]
pub struct Report {
    total: usize,
    skipped: usize,
    /// Those that were shared count here too.
    compiled: usize,
    shared: usize,
    cached: usize,
    failed: usize,
    /// By the job's source, and the diagnostic.
    diagnostics: FxHashMap<(String, Diagnostic), Occurrences>,
    /// By the job's index.
    printed: BTreeMap<usize, String>,
    /// Each job as JSON, if that is wanted.
    records: Vec<Option<String>>,
    /// Errors that belong to no one job.
    faults: Vec<String>,
    /// Troubles that did no harm.
    notes: Vec<String>,
    /// Whether an output has turned out to be an input, so that nothing more may be written.
    pub has_clash: bool,
}

impl Report {
    pub(super) fn new(plan: &Plan<'_>) -> Self {
        let mut report = Self {
            total: plan.len(),
            skipped: plan.skipped,
            notes: plan.notes.clone(),
            ..Self::default()
        };
        if plan.settings.keeps_records {
            report.records = vec![None; plan.len()];
        }
        report
    }

    /// Notes an error about `file` that belongs to no one job.
    pub(super) fn fault(&mut self, file: &str, error: impl Display) {
        self.faults.push(format!("{file}: error: {error}"));
    }

    pub fn note(&mut self, text: String) {
        self.notes.push(text);
    }

    /// Counts a job whose line makes no sense.
    pub(super) fn refused(&mut self, plan: &Plan<'_>, index: usize, refusal: Refusal) {
        let line = plan.line_number(index);
        let list = name_of(&plan.settings.list);
        let span = Span::at(0, line as u32, 1);
        let mut diagnostics = Diagnostics::new(&list);
        diagnostics.error(span, Diag::InvalidOption, refusal.error.to_string());
        let mut ended = Ended::new(index);
        ended.fail(Error::new(diagnostics));

        let source = refusal.input.unwrap_or(list);
        if let Some(record) = self.records.get_mut(index) {
            let value = json!({
                "line": line,
                "source": source,
                "status": status_name(ended.status),
                "diagnostics": diagnostics_to_json(&ended.diagnostics),
            });
            *record = Some(value.to_string());
        }
        self.count(&source, ended);
    }

    pub(super) fn ended(&mut self, plan: &Plan<'_>, job: &ListedJob, ended: Ended) {
        if let Some(record) = self.records.get_mut(ended.index) {
            *record = Some(job_to_json(plan, job, &ended).to_string());
        }
        self.count(&job.invocation.input, ended);
    }

    fn count(&mut self, source: &str, ended: Ended) {
        match ended.status {
            Status::Compiled => self.compiled += 1,
            Status::Shared => {
                self.compiled += 1;
                self.shared += 1;
            }
            Status::Cached => self.cached += 1,
            _ => self.failed += 1,
        }
        if !ended.printed.is_empty() {
            self.printed.insert(ended.index, ended.printed);
        }
        for (position, diagnostic) in ended.diagnostics.into_iter().enumerate() {
            let first = (ended.index, position);
            let seen = self
                .diagnostics
                .entry((source.into(), diagnostic))
                .or_insert(Occurrences { first, jobs: 0 });
            seen.first = seen.first.min(first);
            seen.jobs += 1;
        }
    }

    fn not_run(&self) -> usize {
        self.total - self.compiled - self.cached - self.failed
    }

    pub fn succeeded(&self) -> bool {
        self.failed == 0 && self.faults.is_empty() && self.not_run() == 0
    }

    /// Prints each diagnostic once, however many permutations share it.
    pub fn print(&self, plan: &Plan<'_>) -> CommandResult<()> {
        let mut diagnostics: Vec<_> = self.diagnostics.iter().collect();
        diagnostics.sort_by_key(|(_, seen)| seen.first);
        for ((source, diagnostic), seen) in diagnostics {
            let is_elsewhere =
                diagnostic.severity == Severity::Message || tidy(source) != tidy(&diagnostic.file);
            let (first_job, _) = seen.first;
            let origin = render::Origin {
                source: is_elsewhere.then_some(source),
                job: plan.describe(first_job).to_string(),
                jobs: seen.jobs,
            };
            render::print(diagnostic, Some(&origin), &plan.files);
        }
        for fault in &self.faults {
            render::to_stderr(&format!("{fault}\n"));
        }
        for note in &self.notes {
            render::note(note);
        }
        for text in self.printed.values() {
            render::to_stdout(&to_bytes(text))?;
        }
        Ok(())
    }

    pub fn summary(&self) -> String {
        let jobs = if self.total == 1 { "job" } else { "jobs" };
        let mut text = format!("{} {jobs}: {} compiled", self.total, self.compiled);
        if self.shared != 0 {
            text += &format!(" ({} of them shared)", self.shared);
        }
        text += &format!(", {} cached, {} failed", self.cached, self.failed);
        if self.not_run() != 0 {
            text += &format!(", {} not run", self.not_run());
        }
        if self.skipped != 0 {
            text += &format!("; {} skipped", self.skipped);
        }
        text
    }

    /// The records are text already, so the outer object is put together here.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let summary = json!({
            "jobs": self.total,
            "compiled": self.compiled,
            "shared": self.shared,
            "cached": self.cached,
            "failed": self.failed,
            "not_run": self.not_run(),
            "skipped": self.skipped,
        });
        let errors = json!(self.faults);
        write!(
            out,
            r#"{{"version":{JSON_VERSION},"summary":{summary},"errors":{errors},"jobs":["#
        )?;
        let mut separator = "";
        for record in self.records.iter().flatten() {
            write!(out, "{separator}\n{record}")?;
            separator = ",";
        }
        writeln!(out, "\n]}}")
    }
}

fn status_name(status: Status) -> &'static str {
    match status {
        // Which of two equal jobs did the work is chance.
        Status::Compiled | Status::Shared => "compiled",
        Status::Cached => "cached",
        _ => "failed",
    }
}

fn job_to_json(plan: &Plan<'_>, job: &ListedJob, ended: &Ended) -> Value {
    let invocation = &job.invocation;
    json!({
        "name": plan.name(ended.index, job),
        "line": plan.line_number(ended.index),
        "source": invocation.input,
        "profile": invocation.profile,
        "entry": invocation.entry(),
        "defines": invocation.defines.iter().cloned().collect::<Value>(),
        "outputs": job.outputs().collect::<Vec<_>>(),
        "status": status_name(ended.status),
        "diagnostics": diagnostics_to_json(&ended.diagnostics),
    })
}

fn diagnostics_to_json(diagnostics: &[Diagnostic]) -> Value {
    diagnostics.iter().map(render::to_json).collect()
}
