//! A tracing layer that charges CPU time to the innermost span, and sums it for each job.
//!
//! A thread keeps the sums of the job that it works on to itself, and hands them over when it leaves
//! the job's span, so a pass costs no lock. Jobs can nest on a thread, because one that waits for the
//! shaders of its effect may steal another job, and those shaders enter a span of their job on
//! other threads. Every span is closed by the thread that made it.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::fmt;
use std::sync::{Arc, Mutex};

use hlslc_stats::{Job, Kind, Run, Size, Step};
use indexmap::IndexMap;
use rustc_hash::{FxHashMap, FxHashSet};
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

use super::clock::Clock;
use crate::sync::lock;

/// The step for the time of a job that is inside no other span.
const REST_OF_JOB: &str = "other";
/// With [`Detail::Totals`], the jobs that may gather before the faster ones are summed away.
const MOST_SEPARATE_JOBS: usize = 1024;

/// What is kept of each job.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    EveryJob,
    /// Only the slowest jobs stay apart, so memory does not grow with the batch.
    Totals,
}

/// What all threads have handed over.
pub struct Collected {
    detail: Detail,
    /// The jobs whose spans are open, by the span's id.
    running: FxHashMap<u64, Job>,
    ended: IndexMap<String, Job>,
    outside_jobs: Vec<Step>,
}

impl Collected {
    pub fn new(detail: Detail) -> Self {
        Self {
            detail,
            running: FxHashMap::default(),
            ended: IndexMap::new(),
            outside_jobs: Vec::new(),
        }
    }

    /// Gives all that has ended, and starts afresh.
    pub fn take(&mut self) -> Run {
        let mut jobs: Vec<Job> = std::mem::take(&mut self.ended).into_values().collect();
        jobs.sort_by(|a, b| a.name.cmp(&b.name));
        let outside_jobs = std::mem::take(&mut self.outside_jobs);
        Run { jobs, outside_jobs }
    }

    /// Takes over one thread's sums for `job`.
    fn add(&mut self, job: Option<Id>, sums: Sums) {
        let steps = match job.and_then(|id| self.running.get_mut(&id.into_u64())) {
            Some(job) => {
                job.size = sums.size.or(job.size);
                &mut job.steps
            }
            None => &mut self.outside_jobs,
        };
        *steps = match steps.is_empty() {
            true => sums.steps,
            false => Step::sums(steps.iter().chain(&sums.steps)),
        };
    }

    fn end(&mut self, job: Job) {
        match self.ended.get_mut(&job.name) {
            // Names are unique within a run, so this is a repetition.
            Some(earlier) => earlier.keep_best(job),
            None => {
                self.ended.insert(job.name.clone(), job);
            }
        }
        if self.detail == Detail::Totals && self.ended.len() > MOST_SEPARATE_JOBS {
            self.ended
                .sort_by_cached_key(|_, job| std::cmp::Reverse(job.ns()));
            let faster = self.ended.split_off(Run::SLOWEST_SHOWN);
            let steps = faster.values().flat_map(|job| &job.steps);
            self.outside_jobs = Step::sums(steps.chain(&self.outside_jobs));
        }
    }
}

/// The fields of a span or an event.
#[derive(Default)]
struct Fields {
    /// Of a pass, an analysis or a counter.
    name: Option<&'static str>,
    changed: bool,
    removed: i64,
    amount: u64,
    size: Option<Size>,
}

impl Visit for Fields {
    fn record_str(&mut self, _: &Field, name: &str) {
        self.name = Some(intern(name));
    }

    fn record_bool(&mut self, _: &Field, changed: bool) {
        self.changed = changed;
    }

    fn record_i64(&mut self, _: &Field, removed: i64) {
        self.removed = removed;
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        let figure = u32::try_from(value).ok();
        match field.name() {
            "instructions" => self.size.get_or_insert_default().instructions = figure,
            "registers" => self.size.get_or_insert_default().registers = figure,
            "bytes" => self.size.get_or_insert_default().bytes = figure,
            _ => self.amount = value,
        }
    }

    fn record_debug(&mut self, _: &Field, _: &dyn fmt::Debug) {}
}

/// The field `name` of a span, or else the span's own name.
pub fn name_of_span(attributes: &Attributes<'_>) -> String {
    struct Name(String);
    impl Visit for Name {
        fn record_str(&mut self, _: &Field, name: &str) {
            name.clone_into(&mut self.0);
        }

        fn record_debug(&mut self, _: &Field, _: &dyn fmt::Debug) {}
    }
    let mut name = Name(attributes.metadata().name().to_owned());
    attributes.record(&mut name);
    name.0
}

/// tracing only lends a name. There are as few as there are passes and counters, so each is kept
/// for good, and no job has to copy it.
fn intern(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    thread_local! {
        static SEEN: RefCell<FxHashSet<&'static str>> = RefCell::default();
    }
    SEEN.with_borrow_mut(|seen| {
        if let Some(&known) = seen.get(name) {
            return known;
        }
        let mut names = lock(&NAMES);
        let kept = names.get(name).copied();
        let kept = kept.unwrap_or_else(|| name.to_owned().leak());
        names.insert(kept);
        seen.insert(kept);
        kept
    })
}

/// One thread's sums for one job, or for the work outside all jobs.
#[derive(Default)]
struct Sums {
    steps: Vec<Step>,
    positions: FxHashMap<(Kind, &'static str), usize>,
    /// The spans that are not closed yet, each with the position of its step.
    open: Vec<(Id, usize)>,
    /// The steps that the thread is inside, the innermost last.
    entered: Vec<usize>,
    size: Option<Size>,
}

impl Sums {
    fn position(&mut self, kind: Kind, name: &'static str) -> usize {
        *self.positions.entry((kind, name)).or_insert_with(|| {
            self.steps.push(Step::new(name, kind));
            self.steps.len() - 1
        })
    }

    /// Counts a run of a step, and gives its position.
    fn begin(&mut self, kind: Kind, name: &'static str) -> usize {
        let position = self.position(kind, name);
        self.steps[position].runs += 1;
        position
    }

    fn position_of(&self, span: &Id) -> Option<usize> {
        let found = self.open.iter().rfind(|(id, _)| id == span);
        found.map(|&(_, position)| position)
    }
}

struct Thread {
    clock: Clock,
    outside_jobs: Sums,
    /// The jobs that the thread is inside, the innermost last.
    jobs: Vec<(Id, Sums)>,
}

impl Thread {
    fn sums(&mut self) -> &mut Sums {
        match self.jobs.last_mut() {
            Some((_, sums)) => sums,
            None => &mut self.outside_jobs,
        }
    }

    /// Charges the time since the last call to the step that the thread is in.
    fn charge(&mut self) {
        let ns = self.clock.lap();
        let sums = self.sums();
        if let Some(&position) = sums.entered.last() {
            sums.steps[position].ns += ns;
        }
    }
}

thread_local! {
    static THREAD: RefCell<Thread> = RefCell::new(Thread {
        clock: Clock::new(),
        outside_jobs: Sums::default(),
        jobs: Vec::new(),
    });
}

/// None for the span of a job.
pub fn kind_of_span(metadata: &Metadata<'_>) -> Option<Kind> {
    match metadata.name() {
        "job" => None,
        "pass" => Some(Kind::Pass),
        "analysis" => Some(Kind::Analysis),
        _ => Some(Kind::Stage),
    }
}

pub struct Collector(pub Arc<Mutex<Collected>>);

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Collector {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, _: Context<'_, S>) {
        let Some(kind) = kind_of_span(attributes.metadata()) else {
            let job = Job {
                name: name_of_span(attributes),
                ..Job::default()
            };
            lock(&self.0).running.insert(id.into_u64(), job);
            return;
        };
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        let name = fields.name.unwrap_or(attributes.metadata().name());
        THREAD.with_borrow_mut(|thread| {
            let sums = thread.sums();
            let position = sums.begin(kind, name);
            sums.open.push((id.clone(), position));
        });
    }

    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        THREAD.with_borrow_mut(|thread| {
            thread.charge();
            if let Some(position) = thread.sums().position_of(id) {
                thread.sums().entered.push(position);
            } else if let Some(span) = context.span(id) {
                // This is a job, or a stage of one that another thread has begun.
                let mut sums = Sums::default();
                let position = match kind_of_span(span.metadata()) {
                    None => sums.begin(Kind::Stage, REST_OF_JOB),
                    Some(kind) => sums.position(kind, span.name()),
                };
                sums.entered.push(position);
                thread.jobs.push((id.clone(), sums));
            }
        });
    }

    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        THREAD.with_borrow_mut(|thread| {
            thread.charge();
            let Some((_, sums)) = thread.jobs.pop_if(|(entered, _)| entered == id) else {
                thread.sums().entered.pop();
                return;
            };
            let mut scope = context.span_scope(id).into_iter().flatten();
            let job = scope.find(|span| kind_of_span(span.metadata()).is_none());
            lock(&self.0).add(job.map(|span| span.id()), sums);
        });
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, _: Context<'_, S>) {
        let mut fields = Fields::default();
        values.record(&mut fields);
        THREAD.with_borrow_mut(|thread| {
            let sums = thread.sums();
            if let Some(position) = sums.position_of(id) {
                sums.steps[position].changed += u64::from(fields.changed);
                sums.steps[position].removed += fields.removed;
            }
        });
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut fields = Fields::default();
        event.record(&mut fields);
        THREAD.with_borrow_mut(|thread| {
            let sums = thread.sums();
            sums.size = fields.size.or(sums.size);
            if let Some(position) = event.parent().and_then(|pass| sums.position_of(pass))
                && let Some(counter) = fields.name
            {
                let counters = &mut sums.steps[position].counters;
                *counters.entry(counter.into()).or_default() += fields.amount;
            }
        });
    }

    fn on_close(&self, id: Id, _: Context<'_, S>) {
        THREAD.with_borrow_mut(|thread| {
            let sums = thread.sums();
            if let Some(at) = sums.open.iter().rposition(|(open, _)| *open == id) {
                sums.open.remove(at);
                if thread.jobs.is_empty() && thread.outside_jobs.open.is_empty() {
                    lock(&self.0).add(None, std::mem::take(&mut thread.outside_jobs));
                }
            } else {
                let mut collected = lock(&self.0);
                if let Some(job) = collected.running.remove(&id.into_u64()) {
                    collected.end(job);
                }
            }
        });
    }
}
