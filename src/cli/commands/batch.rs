//! `hlslc batch`.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use clap::{Arg, ArgMatches, Command, value_parser};
use hlslc_common::text::to_bytes;
use signal_hook::consts::{SIGINT, SIGTERM};

use super::{flag, given, option, positional, text};
use crate::batch::cache::Cache;
use crate::batch::{self, Dialect, Plan, Settings};
use crate::cli::atomic::{Folders, Staged};
use crate::cli::workbench::{self, Scope, Session};
use crate::cli::{Context, Ending, depfile, render, status, write_output};
use crate::files::{Files, name_of, path_of};
use crate::source::decode;

const INTERRUPTED: u8 = 130;

pub fn define(command: Command) -> Command {
    command
        .arg(positional("LIST", "The job list"))
        .arg(option(
            "base-dir",
            "DIR",
            "Where the list's paths start (default: the list's folder)",
        ))
        .arg(option(
            "pack",
            "FILE",
            "Put the binaries in one pack, under their -Fo names",
        ))
        .args(shared_arguments())
}

/// Those that `hlslc shadermake` has too.
pub fn shared_arguments() -> impl Iterator<Item = Arg> {
    let own = [
        option("jobs", "N", "Threads (default: one a core)")
            .short('j')
            .value_parser(value_parser!(u16).range(..=1024)),
        option(
            "cache-dir",
            "DIR",
            "The cache (default: HLSLC_CACHE_DIR, or the platform's cache folder)",
        ),
        flag("no-cache", "Neither read nor write the cache"),
        option("shard", "K/N", "Run only the Kth of N equal parts, from 1")
            .value_parser(parse_shard),
        flag("dry-run", "List and count the jobs, and run none"),
        option(
            "json",
            "FILE",
            "Write each job's result as JSON (- for standard output)",
        ),
        option(
            "depfile",
            "FILE",
            "Write a depfile with all that the run read",
        ),
        option(
            "stamp",
            "FILE",
            "Touch this file on success; it is the depfile's target",
        ),
        flag("watch", "Run again whenever a file that was read changes"),
        flag("quiet", "No progress bar or summary").short('q'),
    ];
    own.into_iter().chain(workbench::arguments())
}

fn parse_shard(text: &str) -> Result<(usize, usize), &'static str> {
    let numbers = text
        .split_once('/')
        .and_then(|(shard, shards)| shard.parse().ok().zip(shards.parse().ok()));
    let numbers = numbers.filter(|(shard, shards)| (1..=*shards).contains(shard));
    numbers
        .map(|(shard, shards): (usize, usize)| (shard - 1, shards))
        .ok_or("a shard is K/N, with K from 1 to N")
}

pub fn run(matches: &ArgMatches, context: &Context<'_>) -> Ending {
    let list = path_of(given(matches, "LIST"));
    let base = text(matches, "base-dir").map_or_else(
        || list.parent().unwrap_or(Path::new("")).to_owned(),
        path_of,
    );
    if !base.join(".").is_dir() && list.exists() {
        return Err(format!("{} is not a folder", base.display()));
    }
    build(
        matches,
        context,
        list,
        base,
        Dialect::Jobs,
        text(matches, "pack").map(path_of),
    )
}

/// `matches` holds the [`shared_arguments`].
pub fn build(
    matches: &ArgMatches,
    context: &Context<'_>,
    list: PathBuf,
    base: PathBuf,
    dialect: Dialect,
    pack: Option<PathBuf>,
) -> Ending {
    if matches.contains_id("depfile") && !matches.contains_id("stamp") && pack.is_none() {
        return Err("--depfile needs --stamp or --pack for its target".into());
    }
    // Each run reads the pipeline again, and it is that reading which counts among its inputs.
    let mut session = Session::start(
        matches,
        &Context {
            files: Arc::default(),
            ..*context
        },
        Scope::Batch,
    )?;
    let outputs = ["json", "depfile", "stamp"]
        .into_iter()
        .filter_map(|name| text(matches, name))
        .chain(session.outputs());
    let outputs = outputs.filter(|name| *name != "-").map(path_of).collect();
    let cache = text(matches, "cache-dir")
        .map(path_of)
        .or_else(Cache::default_folder);
    let mut settings = Settings {
        list,
        dialect,
        shard: matches.get_one("shard").copied().unwrap_or((0, 1)),
        cache: cache.filter(|_| !matches.get_flag("no-cache")),
        pack,
        outputs,
        json: matches.contains_id("json"),
        workbench: session.workbench.clone(),
    };
    let threads = matches
        .get_one::<u16>("jobs")
        .map_or(0, |count| usize::from(*count));
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .thread_name(|index| format!("worker {index}"));
    let pool = pool
        .stack_size(crate::outcome::STACK_BYTES)
        .build()
        .map_err(|error| format!("cannot start threads: {error}"))?;
    let stop = catch_signals()?;
    let stopped = || stop.load(Ordering::Relaxed);
    let verdict = loop {
        let inputs = Inputs {
            command: &context.files,
            lists: Arc::default(),
            jobs: Arc::new(Files::new(base.clone())),
        };
        let reloaded = session.reload(
            matches,
            &Context {
                files: inputs.lists.clone(),
                ..*context
            },
        );
        settings.workbench.clone_from(&session.workbench);
        let ending = reloaded.and_then(|()| run_list(matches, &settings, &inputs, &pool, &stop));
        if !matches.get_flag("watch") {
            break ending?;
        }
        let verdict = ending.unwrap_or_else(|message| {
            render::to_stderr(&format!("hlslc: error: {message}\n"));
            Verdict::Refused
        });
        while !stopped() && !inputs.lists.have_changed() && !inputs.jobs.have_changed() {
            std::thread::sleep(Duration::from_millis(200));
        }
        // An editor may save in several steps.
        std::thread::sleep(Duration::from_millis(50));
        if stopped() {
            break verdict;
        }
    };
    if verdict != Verdict::Refused && !matches.get_flag("dry-run") {
        session.finish(&name_of(&settings.list))?;
    }
    Ok(if stopped() {
        ExitCode::from(INTERRUPTED)
    } else {
        status(verdict == Verdict::Succeeded)
    })
}

/// All that one run of a list reads.
struct Inputs<'a> {
    /// The command's response files, which are read once.
    command: &'a Files,
    /// The list and the pipeline.
    lists: Arc<Files>,
    jobs: Arc<Files>,
}

impl Inputs<'_> {
    fn all(&self) -> [&Files; 3] {
        [&self.lists, self.command, &self.jobs]
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Succeeded,
    Failed,
    /// The outputs are not known to be safe, so none may be written.
    Refused,
}

fn run_list(
    matches: &ArgMatches,
    settings: &Settings,
    inputs: &Inputs<'_>,
    pool: &rayon::ThreadPool,
    stop: &AtomicBool,
) -> Result<Verdict, String> {
    let list = inputs.lists.load(&name_of(&settings.list));
    let list = list.map_err(|error| format!("cannot read {}: {error}", settings.list.display()))?;
    match Plan::new(
        settings,
        &decode(&list.bytes),
        inputs.jobs.clone(),
        &[inputs.command, &inputs.lists],
    ) {
        Ok(plan) if matches.get_flag("dry-run") => list_jobs(&plan),
        Ok(plan) => run_plan(matches, settings, &plan, inputs, pool, stop),
        Err(fault) => {
            render::to_stderr(&format!("{fault}\n"));
            Ok(Verdict::Refused)
        }
    }
}

/// A flag that an interrupt sets.
fn catch_signals() -> Result<Arc<AtomicBool>, String> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        // The first signal lets the running jobs end. A second does not wait.
        signal_hook::flag::register_conditional_shutdown(signal, INTERRUPTED.into(), stop.clone())
            .and_then(|_| signal_hook::flag::register(signal, stop.clone()))
            .map_err(|error| format!("cannot catch signals: {error}"))?;
    }
    Ok(stop)
}

fn list_jobs(plan: &Plan<'_>) -> Result<Verdict, String> {
    let mut verdict = Verdict::Succeeded;
    for (line, job) in plan.jobs() {
        match job {
            Ok(job) => {
                let invocation = &job.invocation;
                let profile = invocation
                    .profile
                    .as_ref()
                    .map(|name| format!(" -T {name}"))
                    .unwrap_or_default();
                let mut text = format!(
                    "line {line}: {}{profile} -E {}",
                    invocation.input,
                    invocation.entry()
                );
                text.extend(
                    invocation
                        .defines
                        .iter()
                        .map(|(name, text)| format!(" -D {name}={text}")),
                );
                text.extend(job.outputs().map(|name| format!(" -> {name}")));
                render::to_stdout(&to_bytes(&(text + "\n")))?;
            }
            Err(refusal) => {
                verdict = Verdict::Failed;
                render::to_stderr(&format!(
                    "{}: error: {} [line {line}]\n",
                    refusal.input.as_deref().unwrap_or("hlslc"),
                    refusal.message
                ));
            }
        }
    }
    render::to_stdout(format!("{} jobs; {} skipped\n", plan.len(), plan.skipped).as_bytes())
        .map(|()| verdict)
}

fn run_plan(
    matches: &ArgMatches,
    settings: &Settings,
    plan: &Plan<'_>,
    inputs: &Inputs<'_>,
    pool: &rayon::ThreadPool,
    stop: &AtomicBool,
) -> Result<Verdict, String> {
    let start = Instant::now();
    let quiet = matches.get_flag("quiet");
    let report = batch::run(plan, pool, stop, !quiet && io::stderr().is_terminal());
    report.print(plan)?;
    if report.has_clash {
        return Ok(Verdict::Refused);
    }

    let json = text(matches, "json");
    if let Some(path) = json {
        let write = |out: &mut dyn Write| {
            let mut out = BufWriter::new(out);
            report.write_json(&mut out).and_then(|()| out.flush())
        };
        let written = match path {
            "-" => write(&mut io::stdout().lock()),
            _ => Staged::create(&path_of(path), Folders::Make)
                .and_then(|mut file| write(file.file()).and_then(|()| file.commit())),
        };
        written.map_err(|error| format!("cannot write {path}: {error}"))?;
    }
    if report.succeeded() {
        write_stamp(matches, settings, inputs)?;
    }
    if !quiet && json != Some("-") {
        // The time would make two runs' logs differ.
        let time = io::stdout()
            .is_terminal()
            .then(|| format!(" in {:.2} s", start.elapsed().as_secs_f64()));
        render::to_stdout(
            format!("{}{}\n", report.summary(), time.unwrap_or_default()).as_bytes(),
        )?;
    }
    Ok(if report.succeeded() {
        Verdict::Succeeded
    } else {
        Verdict::Failed
    })
}

/// Writes what a build system judges the run by: the depfile, and its target, which is the stamp or else the pack.
fn write_stamp(
    matches: &ArgMatches,
    settings: &Settings,
    inputs: &Inputs<'_>,
) -> Result<(), String> {
    let stamp = text(matches, "stamp");
    let Some(target) = stamp.map(path_of).or_else(|| settings.pack.clone()) else {
        return Ok(());
    };
    if let Some(path) = text(matches, "depfile") {
        let paths = |files: &Files| {
            files
                .loaded()
                .iter()
                .map(|file| files.path(&file.name))
                .collect::<Vec<_>>()
        };
        let sources = inputs.all().into_iter().flat_map(paths).map(name_of);
        write_output(
            path,
            &to_bytes(&depfile::text(&name_of(&target), sources)),
            Folders::Make,
        )?;
    }
    if let Some(path) = stamp {
        write_output(path, b"", Folders::Make)?;
    }
    // The target comes first, so that an edit is either seen here or newer than the target.
    if let Some(edited) = inputs.all().into_iter().filter_map(Files::first_edit).min() {
        let name = target.display();
        depfile::backdate(&target, edited)
            .map_err(|error| format!("cannot set the time of {name}: {error}"))?;
        render::to_stderr(&format!(
            "hlslc: note: a file changed during the run, so {name} is left out of date\n"
        ));
    }
    Ok(())
}
