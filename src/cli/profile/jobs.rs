//! The figures that threads have handed over, job by job.

use std::cmp::Reverse;
use std::fs::File;
use std::io::{self, Seek};

use hlslc_stats::{Job, Run, RunWriter, Size, Step};
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

/// Counts the jobs that have begun, from 1.
pub type JobNumber = u64;

/// For work that belongs to no job.
pub const NO_JOB: JobNumber = 0;

/// With [`Detail::Totals`], the jobs that may gather before the faster ones are summed away.
const MOST_SEPARATE_JOBS: usize = 1024;

/// What is kept of each job.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    EveryJob,
    /// Only the slowest jobs stay apart, so memory does not grow with the batch.
    Totals,
    /// Each job goes to a nameless file as JSON when it ends, and is forgotten.
    Spooled,
}

struct Running {
    job: Job,
    /// How many handles its span has.
    handles: usize,
}

pub struct Collected {
    detail: Detail,
    last_number: JobNumber,
    running: FxHashMap<JobNumber, Running>,
    ended: IndexMap<String, Job>,
    /// With [`Detail::Spooled`], the jobs that have ended, or the first error in writing them.
    spool: Option<io::Result<RunWriter<File>>>,
    outside_jobs: Vec<Step>,
}

impl Collected {
    pub fn new(detail: Detail) -> Self {
        Self {
            detail,
            last_number: NO_JOB,
            running: FxHashMap::default(),
            ended: IndexMap::new(),
            spool: None,
            outside_jobs: Vec::new(),
        }
    }

    /// Gives all that has ended, and starts afresh.
    pub fn take(&mut self) -> Run {
        self.spool = None;
        let mut jobs: Vec<Job> = std::mem::take(&mut self.ended).into_values().collect();
        jobs.sort_by(|a, b| a.name.cmp(&b.name));
        let outside_jobs = std::mem::take(&mut self.outside_jobs);
        Run { jobs, outside_jobs }
    }

    /// Gives the JSON of the run in a file, if jobs have been spooled.
    pub fn take_spool(&mut self) -> io::Result<Option<File>> {
        let Some(spool) = self.spool.take() else {
            return Ok(None);
        };
        let mut file = spool?.finish(&self.outside_jobs)?;
        file.rewind()?;
        Ok(Some(file))
    }

    pub fn begin(&mut self, name: String) -> JobNumber {
        self.last_number += 1;
        let job = Job {
            name,
            ..Job::default()
        };
        self.running
            .insert(self.last_number, Running { job, handles: 1 });
        self.last_number
    }

    /// Takes over one thread's sums for a job.
    pub fn add(&mut self, number: JobNumber, steps: Vec<Step>, size: Option<Size>) {
        let sums = match self.running.get_mut(&number) {
            Some(Running { job, .. }) => {
                job.size = size.or(job.size);
                &mut job.steps
            }
            None => &mut self.outside_jobs,
        };
        *sums = match sums.is_empty() {
            true => steps,
            false => Step::sums(sums.iter().chain(&steps)),
        };
    }

    /// Notes one more handle of a job's span.
    pub fn share(&mut self, number: JobNumber) {
        if let Some(running) = self.running.get_mut(&number) {
            running.handles += 1;
        }
    }

    /// Notes one fewer, and says whether that has ended the job.
    pub fn release(&mut self, number: JobNumber) -> bool {
        let Some(mut running) = self.running.remove(&number) else {
            return false;
        };
        running.handles -= 1;
        if running.handles > 0 {
            self.running.insert(number, running);
            return false;
        }
        self.end(running.job);
        true
    }

    fn end(&mut self, job: Job) {
        if self.detail == Detail::Spooled {
            let create = || tempfile::tempfile().map(RunWriter::new);
            if let Ok(spool) = self.spool.get_or_insert_with(create)
                && let Err(error) = spool.add(&job)
            {
                self.spool = Some(Err(error));
            }
            return;
        }
        match self.ended.get_mut(&job.name) {
            // Names are unique within a run, so this is a repetition.
            Some(earlier) => earlier.keep_best(job),
            None => {
                self.ended.insert(job.name.clone(), job);
            }
        }
        if self.detail == Detail::Totals && self.ended.len() > MOST_SEPARATE_JOBS {
            self.ended.sort_by_cached_key(|_, job| Reverse(job.ns()));
            let faster = self.ended.split_off(Run::SLOWEST_SHOWN);
            let steps = faster.values().flat_map(|job| &job.steps);
            self.outside_jobs = Step::sums(steps.chain(&self.outside_jobs));
        }
    }
}
