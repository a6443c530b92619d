//! A tracing layer that adds up the spans of stages, passes and jobs.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::SetGlobalDefaultError;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::Registry;

const JSON_VERSION: u32 = 1;
const SLOWEST_KEPT: usize = 20;

/// The sums for one stage or pass.
#[derive(Clone, Debug, Default)]
pub struct Row {
    pub name: String,
    pub is_pass: bool,
    /// Without the spans inside it.
    pub own: Duration,
    pub runs: u64,
    pub changes: u64,
    pub removed: i64,
}

struct Event {
    name: String,
    kind: &'static str,
    thread: u32,
    start: Duration,
    length: Duration,
}

#[derive(Default)]
pub struct Totals {
    rows: BTreeMap<(String, bool), Row>,
    /// The slowest first.
    pub jobs: Vec<(Duration, String)>,
    pub job_count: u64,
    events: Option<Vec<Event>>,
    threads: BTreeMap<u32, String>,
}

pub struct Timings {
    origin: Instant,
    totals: Mutex<Totals>,
}

/// What one span has gathered.
#[derive(Default)]
struct Open {
    row: Row,
    start: Option<Instant>,
    length: Duration,
}

impl Visit for Open {
    fn record_str(&mut self, field: &Field, value: &str) {
        if field.name() == "name" {
            value.clone_into(&mut self.row.name);
        }
    }

    fn record_bool(&mut self, _: &Field, changed: bool) {
        self.row.changes = changed.into();
    }

    fn record_i64(&mut self, _: &Field, removed: i64) {
        self.row.removed = removed;
    }

    fn record_debug(&mut self, _: &Field, _: &dyn fmt::Debug) {}
}

static THREADS: AtomicU32 = AtomicU32::new(1);

thread_local! {
    static THREAD: u32 = THREADS.fetch_add(1, Ordering::Relaxed);
    /// For each span that this thread is in, when it was entered and the time of the spans that have ended inside it.
    static INNER: RefCell<Vec<(Instant, Duration)>> = const { RefCell::new(Vec::new()) };
}

struct Collector(Arc<Timings>);

fn with_open(id: &Id, context: &Context<'_, Registry>, change: impl FnOnce(&mut Open)) {
    if let Some(span) = context.span(id) {
        span.extensions_mut().get_mut().map(change);
    }
}

impl Layer<Registry> for Collector {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, Registry>) {
        let kind = attributes.metadata().name();
        let mut open = Open {
            row: Row {
                name: kind.into(),
                is_pass: kind == "pass",
                ..Row::default()
            },
            ..Open::default()
        };
        attributes.record(&mut open);
        if let Some(span) = context.span(id) {
            span.extensions_mut().insert(open);
        }
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, Registry>) {
        with_open(id, &context, |open| values.record(open));
    }

    fn on_enter(&self, id: &Id, context: Context<'_, Registry>) {
        // The shaders of an effect enter their job's span again.
        with_open(id, &context, |open| {
            _ = open.start.get_or_insert_with(Instant::now)
        });
        INNER.with_borrow_mut(|inner| inner.push((Instant::now(), Duration::ZERO)));
    }

    fn on_exit(&self, id: &Id, context: Context<'_, Registry>) {
        let now = Instant::now();
        with_open(id, &context, |open| {
            open.length = open.start.map_or(Duration::ZERO, |start| now - start);
            INNER.with_borrow_mut(|inner| {
                let Some((entered, inside)) = inner.pop() else {
                    return;
                };
                open.row.own += (now - entered).saturating_sub(inside);
                inner
                    .last_mut()
                    .into_iter()
                    .for_each(|outer| outer.1 += now - entered);
            });
        });
    }

    fn on_close(&self, id: Id, context: Context<'_, Registry>) {
        let Some(span) = context.span(&id) else {
            return;
        };
        let Some(Open {
            mut row,
            start: Some(start),
            length,
        }) = span.extensions_mut().remove()
        else {
            return;
        };
        let mut totals = self.0.totals.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(events) = &mut totals.events {
            let thread = THREAD.with(|number| *number);
            let kind = if row.is_pass || span.name() == "job" {
                span.name()
            } else {
                "stage"
            };
            events.push(Event {
                name: row.name.clone(),
                kind,
                thread,
                start: start - self.0.origin,
                length,
            });
            totals
                .threads
                .entry(thread)
                .or_insert_with(|| std::thread::current().name().unwrap_or("worker").into());
        }
        if span.name() == "job" {
            totals.job_count += 1;
            let rank = totals.jobs.partition_point(|job| job.0 >= length);
            totals.jobs.insert(
                rank,
                (
                    length,
                    std::mem::replace(&mut row.name, "files and the rest".into()),
                ),
            );
            totals.jobs.truncate(SLOWEST_KEPT);
        }
        let Row {
            name,
            is_pass,
            own,
            changes,
            removed,
            ..
        } = row;
        let sum = totals.rows.entry((name.clone(), is_pass)).or_insert(Row {
            name,
            is_pass,
            ..Row::default()
        });
        (sum.own, sum.runs) = (sum.own + own, sum.runs + 1);
        (sum.changes, sum.removed) = (sum.changes + changes, sum.removed + removed);
    }
}

impl Timings {
    /// Starts to measure, for the rest of the process. A trace keeps every span.
    pub fn install(trace: bool) -> Result<Arc<Self>, SetGlobalDefaultError> {
        let totals = Totals {
            events: trace.then(Vec::new),
            ..Totals::default()
        };
        let timings = Arc::new(Self {
            origin: Instant::now(),
            totals: totals.into(),
        });
        let subscriber = Registry::default().with(Collector(timings.clone()));
        tracing::subscriber::set_global_default(subscriber)?;
        Ok(timings)
    }

    pub fn take(&self) -> Totals {
        std::mem::take(&mut self.totals.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

impl Totals {
    /// The slowest first.
    pub fn rows(&self) -> Vec<&Row> {
        let mut rows: Vec<&Row> = self.rows.values().collect();
        rows.sort_by_key(|row| std::cmp::Reverse(row.own));
        rows
    }

    pub fn time(&self) -> Duration {
        self.rows.values().map(|row| row.own).sum()
    }

    pub fn to_table(&self) -> String {
        let mut out = format!(
            "{:>11} {:>6} {:>8} {:>8} {:>9}  stage or pass\n",
            "own ms", "%", "runs", "changed", "removed"
        );
        for row in self.rows() {
            let (time, share) = (
                milliseconds(row.own),
                100.0 * row.own.div_duration_f64(self.time()),
            );
            let [changes, removed] = if row.is_pass {
                [row.changes.to_string(), row.removed.to_string()]
            } else {
                Default::default()
            };
            let _ = writeln!(
                out,
                "{time:11.3} {share:6.1} {:8} {changes:>8} {removed:>9}  {}",
                row.runs, row.name
            );
        }
        out + &format!(
            "{:11.3} {:6.1} {:29}total\n",
            milliseconds(self.time()),
            100.0,
            ""
        )
    }

    pub fn to_json(&self) -> Value {
        let row = |row: &Row| {
            json!({
                "name": row.name, "kind": if row.is_pass { "pass" } else { "stage" }, "own_ms": milliseconds(row.own),
                "runs": row.runs, "changed": row.changes, "removed": row.removed,
            })
        };
        json!({
            "version": JSON_VERSION,
            "total_ms": milliseconds(self.time()),
            "rows": self.rows().into_iter().map(row).collect::<Value>(),
            "slowest_jobs": self.jobs.iter().map(|(time, name)| json!({"name": name, "ms": milliseconds(*time)})).collect::<Value>(),
        })
    }

    /// For `chrome://tracing` and Perfetto.
    pub fn to_chrome_trace(&self) -> String {
        let microseconds = |time: Duration| time.as_nanos() as f64 / 1e3;
        let names = self.threads.iter().map(
            |(thread, name)| json!({"ph": "M", "name": "thread_name", "pid": 1, "tid": thread, "args": {"name": name}}),
        );
        let spans = self.events.iter().flatten().map(|event| {
            json!({
                "ph": "X", "name": event.name, "cat": event.kind, "pid": 1, "tid": event.thread,
                "ts": microseconds(event.start), "dur": microseconds(event.length),
            })
        });
        let events: Vec<String> = names.chain(spans).map(|event| event.to_string()).collect();
        format!("{{\"traceEvents\":[\n{}\n]}}\n", events.join(",\n"))
    }
}
