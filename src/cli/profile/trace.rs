//! A tracing layer that keeps every span, for a Chrome trace. Its times are the wall clock's.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use serde_json::json;
use tracing::Subscriber;
use tracing::span::{Attributes, Id};
use tracing_subscriber::layer::{Context, Layer};

use super::collect::{kind_of_span, name_of_span};
use crate::sync::lock;

struct Slice {
    span: Id,
    /// The position in [`Trace::threads`] of the thread that entered the span.
    thread: usize,
    start: Duration,
    end: Duration,
}

pub struct Trace {
    origin: Instant,
    slices: Vec<Slice>,
    /// The name and the category of each span.
    labels: FxHashMap<Id, (String, &'static str)>,
    /// The name of each thread.
    threads: IndexMap<ThreadId, String>,
}

impl Trace {
    pub fn new() -> Self {
        Self {
            origin: Instant::now(),
            slices: Vec::new(),
            labels: FxHashMap::default(),
            threads: IndexMap::new(),
        }
    }

    /// For `chrome://tracing` and Perfetto.
    pub fn to_json(&self) -> String {
        let microseconds = |time: Duration| time.as_nanos() as f64 / 1e3;
        let names = self.threads.values().enumerate().map(|(thread, name)| {
            json!({
                "ph": "M", "name": "thread_name", "pid": 1, "tid": thread + 1,
                "args": {"name": name},
            })
        });
        let slices = self.slices.iter().map(|slice| {
            let (name, category) = &self.labels[&slice.span];
            json!({
                "ph": "X", "name": name, "cat": category,
                "pid": 1, "tid": slice.thread + 1,
                "ts": microseconds(slice.start), "dur": microseconds(slice.end - slice.start),
            })
        });
        let events: Vec<String> = names.chain(slices).map(|it| it.to_string()).collect();
        format!("{{\"traceEvents\":[\n{}\n]}}\n", events.join(",\n"))
    }
}

pub struct Tracer(pub Arc<Mutex<Trace>>);

thread_local! {
    /// The positions in [`Trace::slices`] of the spans that this thread is inside.
    static ENTERED: RefCell<Vec<usize>> = RefCell::default();
}

impl<S: Subscriber> Layer<S> for Tracer {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, _: Context<'_, S>) {
        let category = kind_of_span(attributes.metadata()).map_or("job", |kind| kind.name());
        let label = (name_of_span(attributes), category);
        lock(&self.0).labels.insert(id.clone(), label);
    }

    fn on_enter(&self, id: &Id, _: Context<'_, S>) {
        let mut trace = lock(&self.0);
        let current = thread::current();
        let entry = trace.threads.entry(current.id());
        let thread = entry.index();
        entry.or_insert_with(|| current.name().unwrap_or("worker").to_owned());
        let start = trace.origin.elapsed();
        ENTERED.with_borrow_mut(|entered| entered.push(trace.slices.len()));
        trace.slices.push(Slice {
            span: id.clone(),
            thread,
            start,
            end: start,
        });
    }

    fn on_exit(&self, _: &Id, _: Context<'_, S>) {
        if let Some(position) = ENTERED.with_borrow_mut(Vec::pop) {
            let mut trace = lock(&self.0);
            trace.slices[position].end = trace.origin.elapsed();
        }
    }
}
