//! `hlslc batch`, and the part of `hlslc shadermake` that is the same.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use hlslc_common::text::to_bytes;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::cache::CacheOptions;
use super::pack::PackOptions;
use crate::Compression;
use crate::batch::Batch;
use crate::cli::error::{CommandError, CommandResult, IoContext};
use crate::cli::list::{self, Dialect, ListedJob, Plan, Report, Settings, Shard};
use crate::cli::workbench::{Scope, Session, WorkbenchOptions};
use crate::cli::{Context, depfile, render, signals, status, watch, write_output};
use crate::disk::atomic::{Folders, Staged};
use crate::files::{Files, name_of, path_of};
use crate::source::decode;

#[derive(clap::Args)]
pub struct Arguments {
    /// The job list
    list: String,
    /// Where the list's paths start (default: the list's folder)
    #[arg(long, value_name = "DIR")]
    base_dir: Option<String>,
    /// Put the binaries in one pack, under their -Fo names
    #[arg(long, value_name = "FILE")]
    pack: Option<String>,
    #[command(flatten)]
    format: PackOptions,
    #[command(flatten)]
    batch: BatchOptions,
}

/// The options that `hlslc shadermake` has too.
#[derive(clap::Args)]
pub struct BatchOptions {
    /// Threads (default: one a core)
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(..=1024))]
    jobs: Option<u16>,
    #[command(flatten)]
    cache: CacheOptions,
    /// Run only the Kth of N equal parts, from 1
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// List and count the jobs, and run none
    #[arg(long)]
    dry_run: bool,
    /// Write each job's result as JSON (- for standard output)
    #[arg(long, value_name = "FILE")]
    json: Option<String>,
    /// Write a depfile with all that the run read
    #[arg(long, value_name = "FILE")]
    depfile: Option<String>,
    /// Touch this file on success; it is the depfile's target
    #[arg(long, value_name = "FILE")]
    stamp: Option<String>,
    /// Run again whenever a file that was read changes
    #[arg(long)]
    watch: bool,
    /// No progress bar or summary
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    workbench: WorkbenchOptions,
}

/// A list to build.
pub struct List {
    pub path: PathBuf,
    /// Where its paths start.
    pub base: PathBuf,
    pub dialect: Dialect,
    pub pack: Option<PathBuf>,
    pub compression: Compression,
}

pub fn run(arguments: &Arguments, context: &Context<'_>) -> CommandResult {
    if arguments.format.compress && arguments.pack.is_none() {
        return Err(CommandError::Usage("--compress needs --pack"));
    }
    let path = path_of(&arguments.list);
    let base = match &arguments.base_dir {
        Some(folder) => path_of(folder),
        None => path.parent().unwrap_or(Path::new("")).to_owned(),
    };
    if !base.join(".").is_dir() && path.exists() {
        return Err(CommandError::NotAFolder(name_of(base)));
    }
    let list = List {
        path,
        base,
        dialect: Dialect::Jobs,
        pack: arguments.pack.as_deref().map(path_of),
        compression: arguments.format.compression(),
    };
    build(list, &arguments.batch, context)
}

/// Runs a list once, or with `--watch` after each change.
pub fn build(list: List, options: &BatchOptions, context: &Context<'_>) -> CommandResult {
    if options.depfile.is_some() && options.stamp.is_none() && list.pack.is_none() {
        return Err(CommandError::Usage(
            "--depfile needs --stamp or --pack for its target",
        ));
    }
    let cache_size_limit = options.cache.size_limit()?;
    let with_files = |files| Context { files, ..*context };
    // Each run reads the pipeline again, and it is that reading which counts among its inputs.
    let mut session = Session::start(
        &options.workbench,
        &with_files(Arc::default()),
        Scope::Batch,
    )?;
    if options.watch {
        session.profiler.release_messages();
    }
    let mut settings = Settings {
        list: list.path,
        dialect: list.dialect,
        shard: options.shard.unwrap_or(Shard::WHOLE),
        pack: list.pack,
        compression: list.compression,
        outputs: own_outputs(options, &session),
        keeps_records: options.json.is_some(),
        workbench: None,
    };
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(options.jobs.map_or(0, usize::from))
        .thread_name(|index| format!("worker {index}"))
        .stack_size(crate::stack::STACK_BYTES)
        .build()?;
    let stop = signals::catch().cannot("catch", "signals")?;

    let verdict = loop {
        let lists = Arc::<Files>::default();
        let reloaded = session.reload(&options.workbench, &with_files(lists.clone()));
        settings.workbench.clone_from(&session.workbench);
        let round = Round {
            options,
            settings: &settings,
            command_files: &context.files,
            list_files: lists,
            job_files: Arc::new(Files::new(list.base.clone())),
            cache_size_limit,
            stop: &stop,
        };
        let ending = reloaded.and_then(|()| pool.install(|| round.run()));
        if !options.watch {
            break ending?;
        }
        let verdict = ending.unwrap_or_else(|error| {
            render::command_error(&error);
            Verdict::Refused
        });
        watch::wait_for_change(&[&round.list_files, &round.job_files], &stop)?;
        if stop.load(Ordering::Relaxed) {
            break verdict;
        }
    };
    if verdict != Verdict::Refused && !options.dry_run {
        session.finish(&name_of(&settings.list))?;
    }
    if stop.load(Ordering::Relaxed) {
        return Ok(ExitCode::from(signals::INTERRUPTED));
    }
    Ok(status(verdict == Verdict::Succeeded))
}

/// The files that the command writes, as opposed to its jobs.
fn own_outputs(options: &BatchOptions, session: &Session) -> Vec<PathBuf> {
    [&options.json, &options.depfile, &options.stamp]
        .into_iter()
        .filter_map(Option::as_deref)
        .chain(session.outputs())
        .filter(|name| *name != "-")
        .map(path_of)
        .collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Succeeded,
    Failed,
    /// The outputs are not known to be safe, so none may be written.
    Refused,
}

/// One run of a list, with all that it reads.
struct Round<'a> {
    options: &'a BatchOptions,
    settings: &'a Settings,
    /// The command's response files, which are read once.
    command_files: &'a Files,
    /// The list and the pipeline.
    list_files: Arc<Files>,
    job_files: Arc<Files>,
    cache_size_limit: u64,
    stop: &'a AtomicBool,
}

impl Round<'_> {
    fn run(&self) -> CommandResult<Verdict> {
        let name = name_of(&self.settings.list);
        let list = self.list_files.load(&name).cannot("read", &name)?;
        let plan = Plan::new(
            self.settings,
            &decode(&list.bytes),
            self.job_files.clone(),
            &[self.command_files, &self.list_files],
        );
        match plan {
            Ok(plan) if self.options.dry_run => list_jobs(&plan),
            Ok(plan) => self.run_plan(&plan),
            Err(error) => {
                render::to_stderr(&format!("{}\n", error.in_list(&name)));
                Ok(Verdict::Refused)
            }
        }
    }

    fn run_plan(&self, plan: &Plan<'_>) -> CommandResult<Verdict> {
        let start = Instant::now();
        let report = self.run_jobs(plan);
        report.print(plan)?;
        if report.has_clash {
            return Ok(Verdict::Refused);
        }
        let json = self.options.json.as_deref();
        if let Some(name) = json {
            write_json(&report, name).cannot("write", name)?;
        }
        if report.succeeded() {
            self.write_stamp()?;
        }
        if !self.options.quiet && json != Some("-") {
            let mut summary = report.summary();
            // In a log, the time would make two runs differ.
            if io::stdout().is_terminal() {
                summary += &format!(" in {:.2} s", start.elapsed().as_secs_f64());
            }
            render::to_stdout(format!("{summary}\n").as_bytes())?;
        }
        Ok(if report.succeeded() {
            Verdict::Succeeded
        } else {
            Verdict::Failed
        })
    }

    fn run_jobs(&self, plan: &Plan<'_>) -> Report {
        let profile = &self.options.workbench.profile;
        let cache = match profile.forbids_cache() {
            true => Ok(None),
            false => self.options.cache.open(self.cache_size_limit),
        };
        let mut batch = Batch::new().cancel_on(self.stop);
        for _ in 0..profile.rehearsals() {
            list::rehearse(plan, &batch);
        }
        if let Ok(Some(cache)) = &cache {
            batch = batch.cache(cache);
        }
        if !self.options.quiet && io::stderr().is_terminal() {
            let bar = progress_bar(plan.len());
            batch = batch.progress(move |_| bar.inc(1));
        }
        let mut report = list::run(plan, &batch, self.stop);
        match &cache {
            Ok(Some(cache)) => {
                if let Some(error) = cache.write_error() {
                    report.note(format!("some results could not be cached: {error}"));
                }
            }
            Err(error) => report.note(format!(
                "the cache is off, since this program cannot read itself: {error}"
            )),
            Ok(None) => {}
        }
        report
    }

    /// Writes what a build system judges the run by: the depfile, and its target, which is the
    /// stamp or else the pack.
    fn write_stamp(&self) -> CommandResult<()> {
        let stamp = self.options.stamp.as_deref();
        let Some(target) = stamp.map(path_of).or_else(|| self.settings.pack.clone()) else {
            return Ok(());
        };
        let target_name = name_of(&target);
        let inputs = [&*self.list_files, self.command_files, &*self.job_files];
        if let Some(name) = &self.options.depfile {
            let sources = inputs.into_iter().flat_map(Files::loaded_paths);
            let text = depfile::text(&target_name, sources.map(name_of));
            write_output(name, &to_bytes(&text), Folders::Make)?;
        }
        if let Some(name) = stamp {
            write_output(name, b"", Folders::Make)?;
        }
        // The target comes first, so that an edit is either seen here or newer than the target.
        if let Some(edited) = inputs.into_iter().filter_map(Files::first_edit).min() {
            depfile::backdate(&target, edited).cannot("set the time of", &target_name)?;
            render::note(&format!(
                "a file changed during the run, so {target_name} is left out of date"
            ));
        }
        Ok(())
    }
}

/// A bar on standard error, which goes away when it is dropped.
fn progress_bar(jobs: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("[{bar:24}] {pos}/{len} jobs, {eta} left")
        .expect("the template is valid")
        .progress_chars("= ");
    ProgressBar::new(jobs as u64)
        .with_style(style)
        .with_finish(ProgressFinish::AndClear)
}

fn write_json(report: &Report, name: &str) -> io::Result<()> {
    let write = |out: &mut dyn Write| {
        let mut out = BufWriter::new(out);
        report.write_json(&mut out)?;
        out.flush()
    };
    if name == "-" {
        return write(&mut io::stdout().lock());
    }
    let mut staged = Staged::create(&path_of(name), Folders::Make)?;
    write(staged.file())?;
    staged.commit()
}

/// `--dry-run`
fn list_jobs(plan: &Plan<'_>) -> CommandResult<Verdict> {
    let mut verdict = Verdict::Succeeded;
    for index in 0..plan.len() {
        let line = plan.line_number(index);
        match plan.job(index) {
            Ok(job) => render::to_stdout(&to_bytes(&format!("line {line}: {}\n", show(&job))))?,
            Err(refusal) => {
                verdict = Verdict::Failed;
                let source = refusal.input.as_deref().unwrap_or("hlslc");
                let error = refusal.error;
                render::to_stderr(&format!("{source}: error: {error} [line {line}]\n"));
            }
        }
    }
    render::to_stdout(format!("{} jobs; {} skipped\n", plan.len(), plan.skipped).as_bytes())?;
    Ok(verdict)
}

fn show(job: &ListedJob) -> String {
    let invocation = &job.invocation;
    let mut text = invocation.input.clone();
    if let Some(profile) = &invocation.profile {
        text += &format!(" -T {profile}");
    }
    text += &format!(" -E {}", invocation.entry());
    for (name, value) in &invocation.defines {
        text += &format!(" -D {name}={value}");
    }
    for name in job.outputs() {
        text += &format!(" -> {name}");
    }
    text
}
