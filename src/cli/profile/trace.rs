//! A tracing layer that keeps every span, for a Chrome trace. Its times are the wall clock's.

use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use serde_json::json;
use tracing::Subscriber;
use tracing::span::{Attributes, Id};
use tracing_subscriber::layer::{Context, Layer};
use tracing_subscriber::registry::LookupSpan;

use super::collect::{kind_of_span, name_of_span};
use crate::sync::lock;

struct Slice {
    name: String,
    category: &'static str,
    /// The position in [`Trace::threads`] of the thread that made the span.
    thread: usize,
    start: Duration,
    end: Duration,
}

pub struct Trace {
    origin: Instant,
    slices: Vec<Slice>,
    /// The name of each thread.
    threads: IndexMap<ThreadId, String>,
}

impl Trace {
    pub fn new() -> Self {
        Self {
            origin: Instant::now(),
            slices: Vec::new(),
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
            json!({
                "ph": "X", "name": slice.name, "cat": slice.category,
                "pid": 1, "tid": slice.thread + 1,
                "ts": microseconds(slice.start), "dur": microseconds(slice.end - slice.start),
            })
        });
        let events: Vec<String> = names.chain(slices).map(|it| it.to_string()).collect();
        format!("{{\"traceEvents\":[\n{}\n]}}\n", events.join(",\n"))
    }
}

pub struct Tracer(pub Arc<Mutex<Trace>>);

/// A span's position in [`Trace::slices`].
struct Position(usize);

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Tracer {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let Some(span) = context.span(id) else { return };
        let mut trace = lock(&self.0);
        let current = thread::current();
        let entry = trace.threads.entry(current.id());
        let thread = entry.index();
        entry.or_insert_with(|| current.name().unwrap_or("worker").to_owned());
        let start = trace.origin.elapsed();
        span.extensions_mut().insert(Position(trace.slices.len()));
        trace.slices.push(Slice {
            name: name_of_span(attributes),
            category: kind_of_span(attributes.metadata()).map_or("job", |kind| kind.name()),
            thread,
            start,
            end: start,
        });
    }

    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        if let Some(span) = context.span(id)
            && let Some(&Position(position)) = span.extensions().get()
        {
            let mut trace = lock(&self.0);
            trace.slices[position].end = trace.origin.elapsed();
        }
    }
}
