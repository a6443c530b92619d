//! Many compiles at once: entry points, profiles and permutations, on rayon's threads.
//!
//! A [`Job`] is a source with its options, and [`Permutations`] makes many from one. A [`Batch`]
//! runs them, and each gives just what [`compile`](crate::compile) would. But each file is read
//! once, jobs that differ only in entry point or profile are preprocessed and checked together,
//! permutations that come to the same tokens are compiled once, and a [`Cache`] keeps results for
//! the next run.
//!
//! ```
//! use hlslc::batch::{Batch, Job, Permutations};
//! use hlslc::{Options, Profile};
//!
//! let source = "float4 main(float4 c : COLOR) : SV_Target { return c * SCALE; }";
//! let job = Job::memory("scale.hlsl", source, Options::new(Profile::parse("ps_5_0").unwrap()));
//! let jobs = Permutations::of(job).define("SCALE", [2, 3, 4]).into_jobs();
//!
//! let results = Batch::new().run(&jobs);
//! results.check()?;
//! let (name, output) = results.outputs().next().unwrap();
//! assert_eq!(name, "scale.hlsl ps_5_0 main SCALE=2");
//! assert!(output.bytes.starts_with(b"DXBC"));
//! # Ok::<(), hlslc::Error>(())
//! ```
//!
//! This module needs the feature `batch`. `hlslc batch` is built on it.

// A `Schedule` orders the jobs and groups those that preprocess alike. A `Worker` takes a group and
// gets each result from the cache, from another job (`share`), or from the compiler.

pub(crate) mod cache;
mod includes;
mod job;
mod moved;
mod permutations;
mod results;
mod schedule;
mod share;
mod worker;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

pub use self::cache::Cache;
pub use self::job::Job;
pub(crate) use self::job::{Names, numbered};
pub use self::permutations::Permutations;
pub use self::results::{Outcome, Results, Status};
pub(crate) use self::schedule::Schedule;
#[cfg(feature = "cli")]
pub(crate) use self::worker::Built;
use self::worker::Shared;
pub(crate) use self::worker::Worker;
use crate::files::Files;
use crate::naming::job_span;
use crate::outcome::guarded;
use crate::{Error, Includes};

/// How far a run has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The number of jobs that have ended.
    pub done: usize,
    /// The number of jobs in the run.
    pub total: usize,
}

type MakeIncludes<'a> = dyn Fn() -> Box<dyn Includes + 'a> + Send + Sync + 'a;

/// Runs jobs. It borrows its cache and its callbacks, and may run any number of times.
///
/// The work is done on the rayon pool that the caller is in, or else on rayon's global pool. To
/// choose the threads, call it inside `ThreadPool::install`. It does not wait for a thread that is
/// busy.
#[derive(Default)]
pub struct Batch<'a> {
    base: PathBuf,
    cache: Option<&'a Cache>,
    includes: Option<Box<MakeIncludes<'a>>>,
    progress: Option<Box<dyn Fn(Progress) + Send + Sync + 'a>>,
    cancel: Option<&'a AtomicBool>,
}

impl<'a> Batch<'a> {
    /// One that reads files from the current folder, and has no cache.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets where the relative paths of sources and includes start. Outputs, diagnostics and the
    /// cache see only the relative paths, so they are the same in every checkout.
    #[must_use]
    pub fn base_folder(mut self, path: impl AsRef<Path>) -> Self {
        self.base = path.as_ref().into();
        self
    }

    /// Resolves `#include`s through what `make` gives, in place of the file system and the jobs'
    /// folders. Each value serves one pass over one source, on the thread that called `make`.
    ///
    /// Within a run, all values must give the same answers. The cache asks them too, to see whether
    /// a file has changed.
    #[must_use]
    pub fn includes<I: Includes + 'a>(mut self, make: impl Fn() -> I + Send + Sync + 'a) -> Self {
        self.includes = Some(Box::new(move || Box::new(make())));
        self
    }

    /// Takes results from `cache`, and keeps new ones there.
    #[must_use]
    pub fn cache(mut self, cache: &'a Cache) -> Self {
        self.cache = Some(cache);
        self
    }

    /// Calls `report` after each job, on the thread that ran it.
    #[must_use]
    pub fn progress(mut self, report: impl Fn(Progress) + Send + Sync + 'a) -> Self {
        self.progress = Some(Box::new(report));
        self
    }

    /// Starts no further job once `flag` is set. Those that have started run to their end.
    #[must_use]
    pub fn cancel_on(mut self, flag: &'a AtomicBool) -> Self {
        self.cancel = Some(flag);
        self
    }

    /// Runs `jobs`, and gives all their results. A job that fails does not stop the others.
    pub fn run(&self, jobs: &[Job]) -> Results {
        let slots = vec![OnceLock::new(); jobs.len()];
        let dependencies = self.run_each(jobs, |outcome| {
            slots[outcome.index].get_or_init(|| outcome);
        });
        let outcomes = slots.into_iter().filter_map(OnceLock::into_inner);
        Results {
            outcomes: outcomes.collect(),
            dependencies,
        }
    }

    /// Runs `jobs`, and hands each outcome to `take` as soon as it is known, so that none need stay
    /// in memory. `take` is called once for each job, on any thread and in any order.
    ///
    /// Gives the [dependencies](Results::dependencies).
    pub fn run_each(&self, jobs: &[Job], take: impl Fn(Outcome) + Sync) -> Vec<PathBuf> {
        let files = Arc::new(Files::new(self.base.clone()));
        let mut schedule = Schedule::default();
        let mut names = Names::default();
        let mut numbers = Vec::with_capacity(jobs.len());
        for job in jobs {
            schedule.push(job, &files);
            numbers.push(names.take(&job.name()));
        }
        let name_of = |index: usize| numbered(jobs[index].name(), numbers[index]);

        let started: Vec<AtomicBool> = jobs.iter().map(|_| AtomicBool::new(false)).collect();
        self.dispatch(&schedule, &files, |index, worker| {
            started[index].store(true, Ordering::Relaxed);
            let job = &jobs[index];
            let name = name_of(index);
            // The guard is for a host's `Includes`, which the cache calls outside any compile.
            let built = job_span(|| name.clone())
                .in_scope(|| guarded(job.source(), |_| Ok(worker.compile(job))))
                .and_then(|(built, _)| built);
            take(Outcome {
                index,
                name,
                status: built.as_ref().map_or(Status::Failed, |built| built.status),
                result: built.map(|built| built.output),
            });
        });
        for (index, job) in jobs.iter().enumerate() {
            if !started[index].load(Ordering::Relaxed) {
                take(Outcome {
                    index,
                    name: name_of(index),
                    status: Status::Cancelled,
                    result: Err(Error::about(job.source(), "the batch was cancelled")),
                });
            }
        }
        files.loaded_paths()
    }

    fn is_cancelled(&self) -> bool {
        self.cancel.is_some_and(|flag| flag.load(Ordering::Relaxed))
    }

    /// Calls `work` with the index of each job of `schedule`, and a worker to compile it with.
    ///
    /// The jobs themselves stay with the caller, so a list of millions can make each when it is
    /// due.
    pub(crate) fn dispatch(
        &self,
        schedule: &Schedule,
        files: &Arc<Files>,
        work: impl Fn(usize, &mut Worker<'_, 'a>) + Sync,
    ) {
        let shared = Shared::new(self, files);
        let order = schedule.order();
        let done = AtomicUsize::new(0);
        let outer_span = tracing::Span::current();
        let run_group = |worker: &mut Worker<'_, 'a>, group: &[u32]| {
            let _span = outer_span.enter();
            for &index in group {
                if self.is_cancelled() {
                    return None;
                }
                worker.may_have_twin = schedule.is_permuted(index);
                work(index as usize, worker);
                if let Some(report) = &self.progress {
                    report(Progress {
                        done: done.fetch_add(1, Ordering::Relaxed) + 1,
                        total: order.len(),
                    });
                }
            }
            Some(())
        };
        // Unlike a split of the slice, a bridge hands out the groups in order: the longest first.
        schedule
            .groups(&order, rayon::current_num_threads())
            .par_bridge()
            .try_for_each_init(|| Worker::new(&shared), run_group);
        if let Some(cache) = self.cache {
            cache.obey_limit();
        }
    }
}

impl fmt::Debug for Batch<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Batch")
            .field("base", &self.base)
            .field("cache", &self.cache)
            .finish_non_exhaustive()
    }
}
