//! Lists of command lines, run as a batch.
//!
//! A list's lines become jobs (`jobs`, `shadermake`), the jobs are checked against each other
//! (`plan`), a [`Batch`](crate::batch::Batch) compiles them and their files are written (`run`),
//! and the results are told in the list's order (`report`). No output depends on the number of
//! threads.

mod blob;
mod condition;
mod error;
mod jobs;
mod plan;
mod report;
mod run;
pub mod shadermake;
mod shard;
mod template;

use std::path::PathBuf;
use std::sync::Arc;

use self::error::LineError;
pub use self::plan::Plan;
pub use self::report::Report;
pub use self::run::{rehearse, run};
pub use self::shard::Shard;
use self::template::{Template, TemplateError};
use crate::destination::is_null;
use crate::files::{path_of, tidy};
use crate::invocation::Invocation;
use crate::{Compression, Error, Options, Workbench, batch};

/// The language of a list.
#[derive(Debug)]
pub enum Dialect {
    Jobs,
    ShaderMake(Box<shadermake::Settings>),
}

/// What holds for every job of a run.
#[derive(Debug)]
pub struct Settings {
    pub list: PathBuf,
    pub dialect: Dialect,
    pub shard: Shard,
    /// Takes the `/Fo` outputs in place of files.
    pub pack: Option<PathBuf>,
    pub compression: Compression,
    /// The other files that the run as a whole writes, such as its stamp.
    pub outputs: Vec<PathBuf>,
    /// Whether to keep a record of each job, for `--json`.
    pub keeps_records: bool,
    pub workbench: Option<Arc<Workbench>>,
}

/// A line that stands for jobs.
struct Line {
    /// From 1.
    number: usize,
    template: Result<Template, TemplateError>,
}

/// One combination of a line's sets. It is made when it is needed, and not kept.
pub struct ListedJob {
    pub invocation: Invocation,
    headers: Vec<HeaderOutput>,
    blobs: Vec<BlobOutput>,
}

/// A header in ShaderMake's form.
struct HeaderOutput {
    name: String,
    /// The [`permutation_key`].
    key: String,
    variable: String,
}

/// An entry in one of ShaderMake's blobs.
struct BlobOutput {
    name: String,
    /// The [`permutation_key`].
    key: String,
    /// If there is one, the blob is written as a header.
    variable: Option<String>,
}

impl ListedJob {
    /// What the batch compiles.
    fn to_batch_job(&self, settings: &Settings) -> Result<batch::Job, Error> {
        let options = Options {
            workbench: settings.workbench.clone(),
            ..self.invocation.options()?
        };
        let mut job = batch::Job::file(path_of(&self.invocation.input), options);
        for folder in &self.invocation.folders {
            job = job.folder(path_of(folder));
        }
        Ok(job)
    }

    /// The name of its binary in a pack.
    fn name_in_pack(&self) -> String {
        match &self.invocation.outputs.object {
            Some(name) if !is_null(name.as_ref()) => tidy(name),
            _ => self.invocation.name_in_pack(),
        }
    }

    /// Every file that it writes or has a part in.
    pub fn outputs(&self) -> impl Iterator<Item = &String> {
        let headers = self.headers.iter().map(|header| &header.name);
        let blobs = self.blobs.iter().map(|blob| &blob.name);
        self.invocation.outputs.all().chain(headers).chain(blobs)
    }
}

/// What a combination comes to: a job, or none if it is skipped.
type Combination = Result<Option<ListedJob>, Refusal>;

type Refusal = crate::invocation::Refusal<LineError>;

/// How a blob names a permutation: its definitions, sorted.
fn permutation_key(mut definitions: Vec<String>) -> String {
    definitions.sort();
    definitions.join(" ")
}
