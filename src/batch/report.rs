//! The results of a run, told in the order of the list however the jobs ended.

use std::collections::BTreeMap;
use std::io::{self, Write};

use hlslc_common::text::to_bytes;
use hlslc_common::{Diag, Diagnostics, Span};
use rustc_hash::FxHashMap;
use serde_json::json;

use super::{Job, Plan};
use crate::cli::invocation::Refusal;
use crate::cli::render;
use crate::files::{name_of, tidy};
use crate::{Diagnostic, Severity};

const JSON_VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Status {
    Compiled,
    /// Another job of this run had the same tokens.
    Shared,
    Cached,
    Failed,
}

/// The jobs of one source that gave one diagnostic.
struct Occurrences {
    /// The first job, and the diagnostic's place among that job's.
    first: (u32, usize),
    jobs: usize,
}

pub struct Report {
    total: usize,
    skipped: usize,
    by_status: [usize; 4],
    diagnostics: FxHashMap<(String, Diagnostic), Occurrences>,
    printed: BTreeMap<u32, String>,
    /// Each job as JSON, if that is wanted.
    records: Vec<Option<String>>,
    /// Errors that belong to no one job.
    pub(super) faults: Vec<String>,
    /// Troubles that did no harm.
    pub(super) notes: Vec<String>,
    /// Whether an output has turned out to be an input, so that nothing more may be written.
    pub has_clash: bool,
}

impl Report {
    pub(super) fn new(plan: &Plan<'_>) -> Self {
        Self {
            total: plan.len(),
            skipped: plan.skipped,
            by_status: [0; 4],
            diagnostics: FxHashMap::default(),
            printed: BTreeMap::new(),
            records: vec![None; if plan.settings.json { plan.len() } else { 0 }],
            faults: Vec::new(),
            notes: plan.notes.clone(),
            has_clash: false,
        }
    }

    pub(super) fn refused(&mut self, plan: &Plan<'_>, index: u32, refusal: Refusal) {
        let line = plan.line_number(plan.slots[index as usize]);
        let list = name_of(&plan.settings.list);
        let mut diagnostics = Diagnostics::new(&list);
        diagnostics.error(
            Span {
                line: line as u32,
                column: 1,
                file: 0,
            },
            Diag::InvalidOption,
            refusal.message,
        );
        let source = refusal.input.unwrap_or(list);
        if let Some(record) = self.records.get_mut(index as usize) {
            let diagnostics = to_json(diagnostics.items());
            *record = Some(
                json!({"line": line, "source": source, "status": "failed", "diagnostics": diagnostics}).to_string(),
            );
        }
        self.count(index, &source, Status::Failed, diagnostics.into_items());
    }

    pub(super) fn ended(
        &mut self,
        plan: &Plan<'_>,
        index: u32,
        job: &Job,
        status: Status,
        diagnostics: Vec<Diagnostic>,
        printed: String,
    ) {
        let invocation = &job.invocation;
        if let Some(record) = self.records.get_mut(index as usize) {
            let defines: serde_json::Map<_, _> = invocation
                .defines
                .iter()
                .map(|(name, text)| (name.clone(), text.as_str().into()))
                .collect();
            let value = json!({
                "line": plan.line_number(plan.slots[index as usize]),
                "source": invocation.input,
                "profile": invocation.profile,
                "entry": invocation.entry(),
                "defines": defines,
                "outputs": job.outputs().collect::<Vec<_>>(),
                // Which of two equal jobs did the work is chance.
                "status": (["compiled", "compiled", "cached", "failed"][status as usize]),
                "diagnostics": to_json(&diagnostics),
            });
            *record = Some(value.to_string());
        }
        if !printed.is_empty() {
            self.printed.insert(index, printed);
        }
        self.count(index, &invocation.input, status, diagnostics);
    }

    fn count(&mut self, index: u32, source: &str, status: Status, diagnostics: Vec<Diagnostic>) {
        self.by_status[status as usize] += 1;
        for (position, diagnostic) in diagnostics.into_iter().enumerate() {
            let first = (index, position);
            let seen = self
                .diagnostics
                .entry((source.into(), diagnostic))
                .or_insert(Occurrences { first, jobs: 0 });
            *seen = Occurrences {
                first: seen.first.min(first),
                jobs: seen.jobs + 1,
            };
        }
    }

    fn not_run(&self) -> usize {
        self.total - self.by_status.iter().sum::<usize>()
    }

    pub fn succeeded(&self) -> bool {
        self.by_status[Status::Failed as usize] == 0
            && self.faults.is_empty()
            && self.not_run() == 0
    }

    /// Prints each diagnostic once, however many permutations share it.
    pub fn print(&self, plan: &Plan<'_>) -> Result<(), String> {
        let mut diagnostics: Vec<_> = self.diagnostics.iter().collect();
        diagnostics.sort_by_key(|(_, seen)| seen.first);
        for ((source, diagnostic), seen) in diagnostics {
            let names_source =
                diagnostic.severity != Severity::Message && tidy(source) == tidy(&diagnostic.file);
            let within = if names_source {
                String::new()
            } else {
                format!("{source}: ")
            };
            let others = if seen.jobs == 1 {
                String::new()
            } else {
                format!(", and {} more", seen.jobs - 1)
            };
            let job = plan.describe(plan.slots[seen.first.0 as usize]);
            render::print(
                &format!("{within}{diagnostic} [{job}{others}]"),
                diagnostic,
                &plan.files,
            );
        }
        self.faults
            .iter()
            .for_each(|fault| render::to_stderr(&format!("{fault}\n")));
        self.notes
            .iter()
            .for_each(|note| render::to_stderr(&format!("hlslc: note: {note}\n")));
        self.printed
            .values()
            .try_for_each(|text| render::to_stdout(&to_bytes(text)))
    }

    pub fn summary(&self) -> String {
        let [compiled, shared, cached, failed] = self.by_status;
        let unless_zero = |count, text: String| if count == 0 { String::new() } else { text };
        format!(
            "{} job{}: {} compiled{}, {cached} cached, {failed} failed{}{}",
            self.total,
            if self.total == 1 { "" } else { "s" },
            compiled + shared,
            unless_zero(shared, format!(" ({shared} of them shared)")),
            unless_zero(self.not_run(), format!(", {} not run", self.not_run())),
            unless_zero(self.skipped, format!("; {} skipped", self.skipped)),
        )
    }

    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let [compiled, shared, cached, failed] = self.by_status;
        let summary = json!({
            "jobs": self.total, "compiled": compiled + shared, "shared": shared, "cached": cached, "failed": failed,
            "not_run": self.not_run(), "skipped": self.skipped,
        });
        write!(
            out,
            "{{\"version\":{JSON_VERSION},\"summary\":{summary},\"errors\":{},\"jobs\":[",
            json!(self.faults)
        )?;
        for (index, record) in self.records.iter().flatten().enumerate() {
            write!(out, "{}\n{record}", if index == 0 { "" } else { "," })?;
        }
        writeln!(out, "\n]}}")
    }
}

fn to_json(diagnostics: &[Diagnostic]) -> serde_json::Value {
    let one = |item: &Diagnostic| {
        json!({
            "severity": match item.severity {
                Severity::Error => "error",
                Severity::Warning => "warning",
                _ => "message",
            },
            "code": (item.code != 0).then(|| format!("X{}", item.code)),
            "file": item.file.as_str(), "line": item.line, "column": item.column, "message": item.message,
        })
    };
    diagnostics.iter().map(one).collect()
}
