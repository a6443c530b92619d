//! What a batch gives back.

use std::io;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use crate::{Compression, Error, Output, PackWriter};

/// Where a job's result came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// The compiler made it.
    Compiled,
    /// Another job of the batch came to the same tokens, and so to the same result. Which of the
    /// two counts as compiled is chance.
    Shared,
    /// The cache had it.
    Cached,
    /// The job has an error.
    Failed,
    /// The batch was cancelled before the job started.
    Cancelled,
}

/// How one job ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The job's position among those that were given.
    pub index: usize,
    /// [`Job::name`](super::Job::name), and then ` #2`, ` #3` and so on if earlier jobs have that
    /// name. So no two outcomes of a run have the same one.
    pub name: String,
    /// Where the result came from, or why there is none.
    pub status: Status,
    /// What [`compile`](crate::compile) gives for the job, whatever the status.
    pub result: Result<Output, Error>,
}

/// How all the jobs of a run ended.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[must_use = "a job may have failed"]
pub struct Results {
    /// One for each job, in the order of the jobs.
    pub outcomes: Vec<Outcome>,
    /// The sources and includes that the run read from disk, each once.
    pub dependencies: Vec<PathBuf>,
}

impl Results {
    /// The number of jobs with this status.
    pub fn count(&self, status: Status) -> usize {
        let outcomes = self.outcomes.iter();
        outcomes.filter(|outcome| outcome.status == status).count()
    }

    /// The name and the output of each job that succeeded, in order.
    pub fn outputs(&self) -> impl Iterator<Item = (&str, &Output)> {
        self.outcomes
            .iter()
            .filter_map(|outcome| Some((outcome.name.as_str(), outcome.result.as_ref().ok()?)))
    }

    /// Fails if any job failed or was cancelled. A diagnostic that several jobs share comes once.
    pub fn check(&self) -> Result<(), Error> {
        let mut diagnostics = IndexSet::new();
        for outcome in &self.outcomes {
            if let Err(error) = &outcome.result {
                diagnostics.extend(&error.diagnostics);
            }
        }
        if diagnostics.is_empty() {
            return Ok(());
        }
        Err(Error {
            diagnostics: diagnostics.into_iter().cloned().collect(),
        })
    }

    /// Writes each binary into one pack, under its job's name. If [`check`](Self::check) fails,
    /// this gives that error and writes nothing.
    pub fn write_pack(&self, path: impl AsRef<Path>, compression: Compression) -> io::Result<()> {
        self.check().map_err(io::Error::other)?;
        let mut writer = PackWriter::new();
        for (name, output) in self.outputs() {
            writer.add(name, &output.bytes)?;
        }
        writer.write(path, compression)
    }
}
