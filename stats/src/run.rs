//! The model, and reading it from JSON.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

/// The version of the JSON.
pub(crate) const VERSION: u32 = 1;

/// What one run of the command measured.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Run {
    /// No two have one name.
    pub jobs: Vec<Job>,
    /// The work that belongs to no one job, such as reading the list.
    #[serde(default)]
    pub outside_jobs: Vec<Step>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Job {
    pub name: String,
    /// None if the job failed.
    pub size: Option<Size>,
    #[serde(default)]
    pub steps: Vec<Step>,
}

/// How large a job's output is. A figure is absent where the format has no such thing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub instructions: Option<u32>,
    /// Temporary registers.
    pub registers: Option<u32>,
    pub bytes: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Pass,
    /// An analysis that a pass asked for.
    Analysis,
    /// Any other part of a compile.
    Stage,
}

/// The sums for all the runs of one pass, analysis or stage.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Step {
    pub name: Cow<'static, str>,
    pub kind: Kind,
    /// CPU time in nanoseconds, without that of the steps inside this one.
    pub ns: u64,
    pub runs: u64,
    /// The runs that changed the program.
    #[serde(default)]
    pub changed: u64,
    /// Instructions of VSIR, less those that were added.
    #[serde(default)]
    pub removed: i64,
    #[serde(default)]
    pub counters: BTreeMap<Cow<'static, str>, u64>,
}

#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    #[error("this is not what --stats writes: {0}")]
    Json(#[from] serde_json::Error),
    #[error("the figures are of version {0}, and this program reads version {VERSION}")]
    Version(u32),
    #[error("two jobs are called '{0}'")]
    RepeatedJob(String),
}

pub fn milliseconds(ns: u64) -> f64 {
    ns as f64 / 1e6
}

/// The time of all `steps`. Sums saturate, here and below, because a file may hold any numbers.
pub(crate) fn total_ns(steps: &[Step]) -> u64 {
    steps
        .iter()
        .map(|step| step.ns)
        .fold(0, u64::saturating_add)
}

impl Run {
    pub fn from_json(text: &str) -> Result<Self, ReadError> {
        #[derive(Deserialize)]
        struct Header {
            version: u32,
        }
        let Header { version } = serde_json::from_str(text)?;
        if version != VERSION {
            return Err(ReadError::Version(version));
        }
        let mut run: Self = serde_json::from_str(text)?;
        // The file has them in the order in which they ended, which varies.
        run.jobs.sort_by(|a, b| a.name.cmp(&b.name));
        match run.jobs.array_windows().find(|[a, b]| a.name == b.name) {
            Some([job, _]) => Err(ReadError::RepeatedJob(job.name.clone())),
            None => Ok(run),
        }
    }

    /// Each step, summed over the whole run. The slowest comes first.
    pub fn totals(&self) -> Vec<Step> {
        let in_jobs = self.jobs.iter().flat_map(|job| &job.steps);
        Step::sums(in_jobs.chain(&self.outside_jobs))
    }

    /// All jobs, the slowest first.
    pub fn slowest_jobs(&self) -> Vec<&Job> {
        let mut jobs: Vec<&Job> = self.jobs.iter().collect();
        jobs.sort_by_cached_key(|job| Reverse(job.ns()));
        jobs
    }
}

impl Job {
    pub fn ns(&self) -> u64 {
        total_ns(&self.steps)
    }

    /// Takes from another measurement of the same work each time that is shorter. Noise only ever
    /// adds time, so the least is the best estimate.
    pub fn keep_best(&mut self, again: Job) {
        self.size = again.size.or(self.size);
        for step in again.steps {
            match self.steps.iter_mut().find(|it| it.key() == step.key()) {
                Some(known) => known.ns = known.ns.min(step.ns),
                None => self.steps.push(step),
            }
        }
    }
}

impl Size {
    /// Each figure, with its name.
    pub(crate) fn figures(self) -> [(&'static str, Option<u32>); 3] {
        [
            ("instructions", self.instructions),
            ("registers", self.registers),
            ("bytes", self.bytes),
        ]
    }
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Analysis => "analysis",
            Self::Stage => "stage",
        }
    }
}

impl Step {
    /// A step that has not run yet.
    pub fn new(name: impl Into<Cow<'static, str>>, kind: Kind) -> Self {
        Self {
            name: name.into(),
            kind,
            ns: 0,
            runs: 0,
            changed: 0,
            removed: 0,
            counters: BTreeMap::new(),
        }
    }

    /// What tells this step from the others: an outside pass may have the name of a stage.
    pub(crate) fn key(&self) -> (Kind, &str) {
        (self.kind, &self.name)
    }

    /// The name as a table shows it.
    pub(crate) fn label(&self) -> String {
        match self.kind {
            Kind::Analysis => format!("{} (analysis)", self.name),
            Kind::Pass | Kind::Stage => self.name.to_string(),
        }
    }

    /// Adds up the steps of each name. The slowest sum comes first.
    pub fn sums<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Vec<Step> {
        let mut sums = IndexMap::new();
        for step in steps {
            let sum = sums.entry(step.key());
            sum.or_insert_with(|| Step::new(step.name.clone(), step.kind))
                .add(step);
        }
        let mut sums: Vec<Step> = sums.into_values().collect();
        sums.sort_by_key(|step| Reverse(step.ns));
        sums
    }

    fn add(&mut self, other: &Step) {
        self.ns = self.ns.saturating_add(other.ns);
        self.runs = self.runs.saturating_add(other.runs);
        self.changed = self.changed.saturating_add(other.changed);
        self.removed = self.removed.saturating_add(other.removed);
        for (name, &amount) in &other.counters {
            let sum = self.counters.entry(name.clone()).or_default();
            *sum = sum.saturating_add(amount);
        }
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::{Job, Kind, Run, Size, Step};

    /// A job with this many instructions, whose passes take these many milliseconds.
    pub fn job(name: &str, instructions: u32, passes: &[(&'static str, u64)]) -> Job {
        let step = |&(name, ms): &(&'static str, u64)| Step {
            ns: ms * 1_000_000,
            runs: 1,
            ..Step::new(name, Kind::Pass)
        };
        Job {
            name: name.to_owned(),
            size: Some(Size {
                instructions: Some(instructions),
                ..Size::default()
            }),
            steps: passes.iter().map(step).collect(),
        }
    }

    pub fn run(jobs: impl Into<Vec<Job>>) -> Run {
        Run {
            jobs: jobs.into(),
            outside_jobs: Vec::new(),
        }
    }

    fn read(run: &Run) -> Result<Run, String> {
        let mut json = Vec::new();
        run.write_json(&mut json).unwrap();
        Run::from_json(str::from_utf8(&json).unwrap()).map_err(|error| error.to_string())
    }

    #[test]
    fn a_run_reads_back_as_it_was_written() {
        let mut written = run([job("a \"b\"", 3, &[("dce", 2)])]);
        written.jobs[0].steps[0].counters.insert("blocks".into(), 4);
        assert_eq!(read(&written), Ok(written));
    }

    #[test]
    fn a_later_version_and_a_repeated_name_are_refused() {
        let later = Run::from_json(r#"{"version": 2, "jobs": 0}"#).unwrap_err();
        assert!(later.to_string().contains("version 2"), "{later}");
        let twice = run([job("a", 1, &[]), job("a", 2, &[])]);
        assert_eq!(read(&twice), Err("two jobs are called 'a'".into()));
    }

    #[test]
    fn each_pass_keeps_its_own_best_time() {
        let mut best = job("a", 1, &[("dce", 2), ("pack", 9)]);
        best.keep_best(job("a", 1, &[("dce", 5), ("pack", 3)]));
        assert_eq!(best, job("a", 1, &[("dce", 2), ("pack", 3)]));
    }
}
