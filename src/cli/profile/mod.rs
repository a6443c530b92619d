//! The command's options for those who profile passes.
//!
//! The compiler only opens tracing spans. `collect` sums them into a [`Run`], `trace` keeps them for a
//! Chrome trace, and the crate `stats` makes the tables, the JSON and the page.

mod clock;
mod collect;
mod jobs;
mod names;
mod size;
mod sums;
mod trace;

use std::fs::File;
use std::io::{self, BufReader};
use std::sync::{Arc, Mutex};

use hlslc_stats::{Run, page};
use tracing::subscriber::set_global_default;
use tracing_subscriber::layer::SubscriberExt;

use self::collect::Collector;
use self::jobs::{Collected, Detail};
pub use self::size::record_size;
use self::trace::{Trace, Tracer};
use super::error::{CommandResult, IoContext};
use super::{render, write_output};
use crate::destination::Destination;
use crate::disk::atomic::{Folders, Staged};
use crate::files::path_of;
use crate::sync::lock;

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Profiling")]
pub struct ProfileOptions {
    /// Print the time of each stage and pass
    #[arg(long, value_name = "FORM", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "table")]
    time_passes: Option<TimeForm>,
    /// Write each job's size, times and counters as JSON, for `hlslc compare`
    #[arg(long, value_name = "FILE")]
    stats: Option<String>,
    /// Compile each job N times, and keep the best time of each pass
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    repeat: Option<u16>,
    /// Write a Chrome trace
    #[arg(long, value_name = "FILE")]
    trace: Option<String>,
    /// Write an HTML page of times and, for one shader, each pass's changes
    #[arg(long, value_name = "FILE")]
    report: Option<String>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum TimeForm {
    Table,
    Json,
}

impl ProfileOptions {
    pub fn wants_report(&self) -> bool {
        self.report.is_some()
    }

    /// Whether every job must really be compiled, since a cached one runs no pass.
    pub fn forbids_cache(&self) -> bool {
        self.stats.is_some() || self.repeat.is_some()
    }

    /// What has to be kept of each job. None if nothing is to be measured.
    fn detail(&self) -> Option<Detail> {
        let wants_totals = self.time_passes.is_some();
        if self.repeat.is_some() || self.wants_report() || (self.stats.is_some() && wants_totals) {
            Some(Detail::EveryJob)
        } else if self.stats.is_some() {
            Some(Detail::Spooled)
        } else {
            (wants_totals || self.trace.is_some()).then_some(Detail::Totals)
        }
    }

    /// How many times to compile each job before the run that writes its outputs.
    pub fn rehearsals(&self) -> u16 {
        self.repeat.map_or(0, |count| count - 1)
    }

    /// The files that [`Profiler::finish`] writes. The caller claims them.
    pub fn outputs(&self) -> impl Iterator<Item = &str> {
        let names = [&self.stats, &self.trace, &self.report];
        names.into_iter().filter_map(Option::as_deref)
    }
}

/// Measures what the options ask for, from its start to the end of the process.
#[derive(Default)]
pub struct Profiler {
    pub options: ProfileOptions,
    collected: Option<Arc<Mutex<Collected>>>,
    trace: Option<Arc<Mutex<Trace>>>,
    /// With `--time-passes=json`, all else that would go to standard error goes into the JSON.
    messages: Option<render::Capture>,
}

impl Profiler {
    pub fn start(options: &ProfileOptions) -> CommandResult<Self> {
        let wants_trace = options.trace.is_some();
        let detail = options.detail();
        let collected = detail.map(|detail| Arc::new(Mutex::new(Collected::new(detail))));
        let trace = wants_trace.then(|| Arc::new(Mutex::new(Trace::new())));
        match (collected.clone().map(Collector), trace.clone().map(Tracer)) {
            (Some(collector), Some(tracer)) => set_global_default(collector.with(tracer))?,
            (Some(collector), None) => set_global_default(collector)?,
            (None, _) => {}
        }
        let wants_json = options.time_passes == Some(TimeForm::Json);
        Ok(Self {
            options: options.clone(),
            collected,
            trace,
            messages: wants_json.then(render::Capture::start),
        })
    }

    /// For a command that does not end: prints each message when it comes.
    pub fn release_messages(&mut self) {
        self.messages = None;
    }

    /// Forgets the jobs so far, which are about to run again with other sources.
    pub fn restart(&self) {
        self.take_run();
    }

    fn take_run(&self) -> Run {
        let collected = self.collected.as_ref();
        collected.map_or_else(Run::default, |collected| lock(collected).take())
    }

    /// Writes and prints what has been measured. `title` names the source or the list, and `history`
    /// is HTML for the end of the report.
    pub fn finish(self, title: &str, history: &str) -> CommandResult<()> {
        let spool = self.collected.as_ref().map(|all| lock(all).take_spool());
        let mut run = self.take_run();
        let write = |name, bytes: &[u8]| write_output(name, bytes, Folders::MustExist);
        if let Some(name) = &self.options.stats {
            write_stats(name, spool.unwrap_or(Ok(None)), &run).cannot("write", name)?;
        }
        if let Some((name, trace)) = self.options.trace.as_ref().zip(self.trace.as_ref()) {
            write(name, lock(trace).to_json().as_bytes())?;
        }
        match self.options.time_passes {
            Some(TimeForm::Table) => render::to_stderr(&run.table()),
            Some(TimeForm::Json) => {
                let mut summary = run.summary();
                let messages = self.messages.map(render::Capture::end).unwrap_or_default();
                summary["messages"] = messages.lines().collect();
                render::to_stderr(&format!("{summary:#}\n"));
            }
            None => {}
        }
        if let Some(name) = &self.options.report {
            // Watching the passes for the history is no part of the compiler's time.
            for job in &mut run.jobs {
                job.steps.retain(|step| step.name != "observe");
            }
            write(name, page::of_run(title, &run, history).as_bytes())?;
        }
        Ok(())
    }
}

/// Writes the JSON that is in `spool`, or if there is none, that of `run`.
fn write_stats(name: &str, spool: io::Result<Option<File>>, run: &Run) -> io::Result<()> {
    let destination = match name {
        "-" => Destination::Stdout,
        _ => Destination::of(&path_of(name)),
    };
    let mut staged = Staged::at(destination, Folders::MustExist)?;
    match spool? {
        Some(file) => {
            io::copy(&mut BufReader::with_capacity(1 << 16, file), staged.file())?;
        }
        None => run.write_json(staged.file())?,
    }
    staged.commit()
}
