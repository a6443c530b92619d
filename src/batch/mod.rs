//! Many compiles at once: entry points, profiles and permutations, on rayon's threads.

// A `Schedule` orders the jobs and groups those that preprocess alike. A `Worker` takes a group and
// gets each result from the cache, from another job (`share`), or from the compiler.

pub(crate) mod cache;
mod includes;
mod job;
mod moved;
mod schedule;
mod share;
mod worker;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use rayon::prelude::*;

pub use self::cache::Cache;
pub use self::job::Job;
pub(crate) use self::job::{Names, describe, numbered, span};
pub(crate) use self::schedule::Schedule;
use self::worker::Shared;
pub(crate) use self::worker::{Built, Worker};
use crate::Includes;
use crate::files::Files;

/// Where a job's result came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Status {
    /// The compiler made it.
    Compiled,
    /// Another job of the batch came to the same tokens, and it is that job's result.
    Shared,
    /// The cache had it.
    Cached,
    /// The job has an error.
    Failed,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The number of jobs that have ended.
    pub done: usize,
    /// The number of jobs in the run.
    pub total: usize,
}

type MakeIncludes<'a> = dyn Fn() -> Box<dyn Includes + 'a> + Sync + 'a;

/// The settings that a set of jobs is run with.
#[derive(Default)]
pub struct Batch<'a> {
    cache: Option<&'a Cache>,
    includes: Option<Box<MakeIncludes<'a>>>,
    progress: Option<Box<dyn Fn(Progress) + Sync + 'a>>,
    cancel: Option<&'a AtomicBool>,
}

impl<'a> Batch<'a> {
    /// One that reads files from the current folder, and has no cache.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes results from `cache`, and keeps new ones there.
    #[must_use]
    pub fn cache(mut self, cache: &'a Cache) -> Self {
        self.cache = Some(cache);
        self
    }

    /// Calls `report` after each job, on the thread that ran it.
    #[must_use]
    pub fn progress(mut self, report: impl Fn(Progress) + Sync + 'a) -> Self {
        self.progress = Some(Box::new(report));
        self
    }

    /// Starts no further job once `flag` is set. Those that have started run to their end.
    #[must_use]
    pub fn cancel_on(mut self, flag: &'a AtomicBool) -> Self {
        self.cancel = Some(flag);
        self
    }

    fn is_cancelled(&self) -> bool {
        self.cancel.is_some_and(|flag| flag.load(Ordering::Relaxed))
    }

    /// Calls `work` with the index of each job of `schedule`, and a worker to compile it with.
    ///
    /// The jobs themselves stay with the caller, so a list of millions can make each when it is due.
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
    }
}
