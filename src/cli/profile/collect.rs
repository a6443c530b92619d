//! A tracing subscriber that charges CPU time to the innermost span, and sums it for each job.
//!
//! A typical job opens seventy spans in a third of a millisecond, so a span must cost next to
//! nothing. Nothing is stored for one: its id holds the numbers of its job and of its step. A thread
//! keeps the sums of the job that it works on to itself, and hands them over when it leaves that job.
//! Jobs can nest on a thread, because one that waits for the shaders of its effect may steal another
//! job. Those shaders enter a span of their job on other threads.

use std::cell::RefCell;
use std::fmt;
use std::sync::{Arc, Mutex};

use hlslc_stats::{Kind, Size, Step};
use rustc_hash::FxHashMap;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};
use tracing_core::span::Current;

use super::clock::Clock;
use super::jobs::{Collected, JobNumber, NO_JOB};
use crate::sync::lock;

/// The step for the time of a job that is inside no other span.
const REST_OF_JOB: &str = "other";

/// What a span's id holds.
#[derive(Clone, Copy, PartialEq)]
struct SpanKey {
    job: JobNumber,
    /// A position in [`NAMES`].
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

/// A pass, an analysis, a stage or, with no kind, a counter.
#[derive(Clone, Copy)]
struct Name {
    text: &'static str,
    kind: Option<Kind>,
    /// Of the first span or event that had the name.
    metadata: &'static Metadata<'static>,
}

/// Every name so far. tracing only lends a name, but there are as few as there are passes and
/// counters, so each is kept for good and no job has to copy it.
static NAMES: Mutex<Vec<Name>> = Mutex::new(Vec::new());

/// One thread's sums for one job.
#[derive(Default)]
struct Sums {
    job: JobNumber,
    /// By step: one more than its position in `steps`, or zero.
    positions: Vec<usize>,
    steps: Vec<Step>,
    /// The spans that the thread is inside, the innermost last, with the positions of their steps.
    entered: Vec<(SpanKey, usize)>,
    size: Option<Size>,
}

struct Thread {
    clock: Clock,
    /// This thread's copy of the part of [`NAMES`] that it has met, by kind.
    numbers: [FxHashMap<&'static str, usize>; 4],
    names: Vec<Name>,
    /// The jobs that the thread is inside, the innermost last.
    jobs: Vec<Sums>,
}

thread_local! {
    static THREAD: RefCell<Thread> = RefCell::new(Thread {
        clock: Clock::new(),
        numbers: Default::default(),
        names: Vec::new(),
        jobs: Vec::new(),
    });
}

impl Thread {
    fn number(
        &mut self,
        text: &str,
        kind: Option<Kind>,
        metadata: &'static Metadata<'static>,
    ) -> usize {
        let numbers = &mut self.numbers[kind.map_or(0, |kind| 1 + kind as usize)];
        if let Some(&number) = numbers.get(text) {
            return number;
        }
        let mut names = lock(&NAMES);
        let known = names
            .iter()
            .position(|name| (name.kind, name.text) == (kind, text));
        let number = known.unwrap_or_else(|| {
            let text = &*text.to_owned().leak();
            names.push(Name {
                text,
                kind,
                metadata,
            });
            names.len() - 1
        });
        numbers.insert(names[number].text, number);
        number
    }

    fn name(&mut self, number: usize) -> Name {
        if number >= self.names.len() {
            self.names.clone_from(&lock(&NAMES));
        }
        self.names[number]
    }

    /// The position of a step in the sums of the innermost job, if the thread is inside `key`'s job.
    fn position(&mut self, key: SpanKey) -> Option<usize> {
        let name = self.name(key.step);
        let sums = self.jobs.last_mut().filter(|sums| sums.job == key.job)?;
        if sums.positions.len() <= key.step {
            sums.positions.resize(self.names.len(), 0);
        }
        if sums.positions[key.step] == 0 {
            sums.steps.push(Step::new(name.text, name.kind?));
            sums.positions[key.step] = sums.steps.len();
        }
        Some(sums.positions[key.step] - 1)
    }

    fn step(&mut self, span: &Id) -> Option<&mut Step> {
        let position = self.position(SpanKey::of(span))?;
        Some(&mut self.jobs.last_mut()?.steps[position])
    }

    /// Charges the time since the last call to the step that the thread is in.
    fn charge(&mut self) {
        let ns = self.clock.lap();
        if let Some(sums) = self.jobs.last_mut()
            && let Some(&(_, position)) = sums.entered.last()
        {
            sums.steps[position].ns += ns;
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

impl<OnName: FnMut(&str)> Visit for Fields<OnName> {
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
                let step = thread.number(REST_OF_JOB, Some(Kind::Stage), metadata);
                return SpanKey {
                    job,
                    step,
                    is_job: true,
                }
                .id();
            };
            let mut step = None;
            let on_name = |name: &str| step = Some(thread.number(name, Some(kind), metadata));
            attributes.record(&mut Fields::new(on_name));
            let key = SpanKey {
                job: thread.jobs.last().map_or(NO_JOB, |sums| sums.job),
                step: step.unwrap_or_else(|| thread.number(metadata.name(), Some(kind), metadata)),
                is_job: false,
            };
            key.id()
        })
    }

    fn enter(&self, span: &Id) {
        let key = SpanKey::of(span);
        THREAD.with_borrow_mut(|thread| {
            thread.charge();
            let is_new_here = thread.jobs.last().is_none_or(|sums| sums.job != key.job);
            if is_new_here {
                thread.jobs.push(Sums {
                    job: key.job,
                    ..Sums::default()
                });
            }
            if let Some(position) = thread.position(key)
                && let Some(sums) = thread.jobs.last_mut()
            {
                // A thread that joins a job, or enters its innermost span again, starts no new run.
                let is_joining = is_new_here && !key.is_job && key.job != NO_JOB;
                let is_inside = sums.entered.last() == Some(&(key, position));
                sums.steps[position].runs += u64::from(!is_joining && !is_inside);
                sums.entered.push((key, position));
            }
        });
    }

    fn exit(&self, _: &Id) {
        THREAD.with_borrow_mut(|thread| {
            thread.charge();
            let has_left = |sums: &mut Sums| {
                sums.entered.pop();
                sums.entered.is_empty()
            };
            if let Some(sums) = thread.jobs.pop_if(has_left) {
                lock(&self.0).add(sums.job, sums.steps, sums.size);
            }
        });
    }

    fn record(&self, span: &Id, values: &Record<'_>) {
        let mut fields = Fields::new(|_: &str| {});
        values.record(&mut fields);
        if fields.changed || fields.removed != 0 {
            THREAD.with_borrow_mut(|thread| {
                if let Some(step) = thread.step(span) {
                    step.changed += u64::from(fields.changed);
                    step.removed += fields.removed;
                }
            });
        }
    }

    fn event(&self, event: &Event<'_>) {
        THREAD.with_borrow_mut(|thread| {
            let mut counter = None;
            let on_name = |name: &str| counter = Some(thread.number(name, None, event.metadata()));
            let mut fields = Fields::new(on_name);
            event.record(&mut fields);
            let Fields { amount, size, .. } = fields;
            if let Some(sums) = thread.jobs.last_mut() {
                sums.size = size.or(sums.size);
            }
            if let Some(counter) = counter.map(|number| thread.name(number).text)
                && let Some(step) = event.parent().and_then(|pass| thread.step(pass))
            {
                *step.counters.entry(counter.into()).or_default() += amount;
            }
        });
    }

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn current_span(&self) -> Current {
        THREAD.with_borrow_mut(|thread| {
            match thread.jobs.last().and_then(|sums| sums.entered.last()) {
                Some(&(key, _)) => Current::new(key.id(), thread.name(key.step).metadata),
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
