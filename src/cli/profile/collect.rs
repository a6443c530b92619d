//! A tracing subscriber that charges CPU time to the innermost span, and sums it for each job.
//!
//! A typical job opens a hundred spans in a third of a millisecond, so a span must cost next to
//! nothing. Nothing is stored for one: its id holds the numbers of its job and of its step. A thread
//! keeps the sums of the job that it works on to itself, and hands them over when it leaves that job.
//! Jobs can nest on a thread, because one that waits for the shaders of its effect may steal another
//! job. Those shaders enter a span of their job on other threads.

use std::cell::RefCell;
use std::fmt;
use std::sync::{Arc, Mutex};

use hlslc_stats::{Kind, Size};
use tracing::field::{self, Field};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};
use tracing_core::span::Current;

use super::clock::Clock;
use super::jobs::{Collected, JobNumber, NO_JOB};
use super::names::Names;
use super::sums::{Count, Sums};
use crate::sync::lock;

/// The step for the time of a job that is inside no other span.
const REST_OF_JOB: &str = "other";

/// What a span's id holds.
#[derive(Clone, Copy, PartialEq)]
struct SpanKey {
    job: JobNumber,
    /// The number of its name.
    step: usize,
    is_job: bool,
}

impl SpanKey {
    const STEP_BITS: u32 = 24;

    fn id(self) -> Id {
        let key = (self.job << Self::STEP_BITS | self.step as u64) << 1 | u64::from(self.is_job);
        // An id may not be zero.
        Id::from_u64(key + 1)
    }

    fn of(id: &Id) -> Self {
        let key = id.into_u64() - 1;
        Self {
            job: key >> 1 >> Self::STEP_BITS,
            step: (key >> 1) as usize % (1 << Self::STEP_BITS),
            is_job: key % 2 == 1,
        }
    }
}

/// A thread's stay in one job.
#[derive(Default)]
struct Visit {
    job: JobNumber,
    /// The spans that the thread is inside, the innermost last.
    entered: Vec<SpanKey>,
    sums: Sums,
}

struct Thread {
    clock: Clock,
    names: Names,
    /// The jobs that the thread is inside, the innermost last.
    visits: Vec<Visit>,
    /// One that has ended, for its memory.
    spare: Visit,
}

thread_local! {
    static THREAD: RefCell<Thread> = RefCell::new(Thread {
        clock: Clock::new(),
        names: Names::default(),
        visits: Vec::new(),
        spare: Visit::default(),
    });
}

impl Thread {
    /// The sums of the innermost job, if that is the job of `key`.
    fn sums_of(&mut self, key: SpanKey) -> Option<&mut Sums> {
        let visit = self.visits.last_mut()?;
        (visit.job == key.job).then_some(&mut visit.sums)
    }

    /// Charges the time since the last call to the step that the thread is in.
    #[inline]
    fn charge(&mut self) {
        let ns = self.clock.lap();
        if let Some(visit) = self.visits.last_mut()
            && let Some(key) = visit.entered.last()
        {
            visit.sums.tally(key.step).ns += ns;
        }
    }
}

/// The fields of a span or an event.
struct Fields<OnName> {
    /// Takes the name of a job, a pass, an analysis or a counter.
    on_name: OnName,
    changed: bool,
    removed: i64,
    amount: u64,
    size: Option<Size>,
}

impl<OnName: FnMut(&str)> Fields<OnName> {
    fn new(on_name: OnName) -> Self {
        Self {
            on_name,
            changed: false,
            removed: 0,
            amount: 0,
            size: None,
        }
    }
}

impl<OnName: FnMut(&str)> field::Visit for Fields<OnName> {
    fn record_str(&mut self, _: &Field, name: &str) {
        (self.on_name)(name);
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
    let mut name = attributes.metadata().name().to_owned();
    attributes.record(&mut Fields::new(|text: &str| text.clone_into(&mut name)));
    name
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

impl Subscriber for Collector {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }

    fn new_span(&self, attributes: &Attributes<'_>) -> Id {
        let metadata = attributes.metadata();
        THREAD.with_borrow_mut(|thread| {
            let Some(kind) = kind_of_span(metadata) else {
                let job = lock(&self.0).begin(name_of_span(attributes));
                let step = thread
                    .names
                    .number(REST_OF_JOB, Some(Kind::Stage), metadata);
                return SpanKey {
                    job,
                    step,
                    is_job: true,
                }
                .id();
            };
            let mut step = None;
            let on_name = |name: &str| step = Some(thread.names.number(name, Some(kind), metadata));
            if kind != Kind::Stage {
                attributes.record(&mut Fields::new(on_name));
            }
            let key = SpanKey {
                job: thread.visits.last().map_or(NO_JOB, |visit| visit.job),
                step: step
                    .unwrap_or_else(|| thread.names.number(metadata.name(), Some(kind), metadata)),
                is_job: false,
            };
            key.id()
        })
    }

    fn enter(&self, span: &Id) {
        let key = SpanKey::of(span);
        THREAD.with_borrow_mut(|thread| {
            thread.charge();
            let is_new_here = thread.sums_of(key).is_none();
            if is_new_here {
                thread.spare.job = key.job;
                thread.visits.push(std::mem::take(&mut thread.spare));
            }
            if let Some(visit) = thread.visits.last_mut() {
                // A thread that joins a job, or enters its innermost span again, starts no new run.
                let is_joining = is_new_here && !key.is_job && key.job != NO_JOB;
                let is_inside = visit.entered.last() == Some(&key);
                visit.sums.tally(key.step).runs += u64::from(!is_joining && !is_inside);
                visit.entered.push(key);
            }
        });
    }

    fn exit(&self, _: &Id) {
        THREAD.with_borrow_mut(|thread| {
            thread.charge();
            let has_left = |visit: &mut Visit| {
                visit.entered.pop();
                visit.entered.is_empty()
            };
            if let Some(mut visit) = thread.visits.pop_if(has_left) {
                let steps = visit.sums.take_steps(&mut thread.names);
                lock(&self.0).add(visit.job, steps, visit.sums.size.take());
                thread.spare = visit;
            }
        });
    }

    fn record(&self, span: &Id, values: &Record<'_>) {
        let mut fields = Fields::new(|_: &str| {});
        values.record(&mut fields);
        let key = SpanKey::of(span);
        THREAD.with_borrow_mut(|thread| {
            if let Some(sums) = thread.sums_of(key) {
                let tally = sums.tally(key.step);
                tally.changed += u64::from(fields.changed);
                tally.removed += fields.removed;
            }
        });
    }

    fn event(&self, event: &Event<'_>) {
        THREAD.with_borrow_mut(|thread| {
            let mut counter = None;
            let on_name =
                |name: &str| counter = Some(thread.names.number(name, None, event.metadata()));
            let mut fields = Fields::new(on_name);
            event.record(&mut fields);
            let Fields { amount, size, .. } = fields;
            if let Some(visit) = thread.visits.last_mut() {
                visit.sums.size = size.or(visit.sums.size);
            }
            if let Some((counter, pass)) = counter.zip(event.parent().map(SpanKey::of))
                && let Some(sums) = thread.sums_of(pass)
            {
                sums.counts.push(Count {
                    step: pass.step,
                    counter,
                    amount,
                });
            }
        });
    }

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn current_span(&self) -> Current {
        THREAD.with_borrow_mut(|thread| {
            match thread.visits.last().and_then(|visit| visit.entered.last()) {
                Some(&key) => Current::new(key.id(), thread.names.get(key.step).metadata),
                None => Current::none(),
            }
        })
    }

    fn clone_span(&self, span: &Id) -> Id {
        let key = SpanKey::of(span);
        if key.is_job {
            lock(&self.0).share(key.job);
        }
        span.clone()
    }

    fn try_close(&self, span: Id) -> bool {
        let key = SpanKey::of(&span);
        key.is_job && lock(&self.0).release(key.job)
    }
}
