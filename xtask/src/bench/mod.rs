//! `cargo xtask bench`: the figures in the docs, measured on the release build of the command.

mod api;
mod batch;
mod library;
mod peers;
mod process;
mod speedup;

use std::path::{Path, PathBuf};

use anyhow::bail;

use self::batch::Workload;
pub use self::speedup::Speedup;
use crate::workspace;

type Result<T = ()> = anyhow::Result<T>;

/// The size of the built-in batch, where a measure does not choose its own.
const PERMUTATIONS: u32 = 2000;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Measure {
    /// Two threads against one
    Threads,
    /// A warm cache against a cold one
    Cache,
    /// A run after a comment in every file, against a cold one
    Comment,
    /// A batch in the Rust API against the command (needs an optimised xtask)
    Api,
    /// A compressed pack against a plain one (needs an optimised xtask)
    Packs,
    /// Ten times the permutations
    Growth,
    /// Random kills, and two processes on one cache
    Kills,
    /// The same bytes for any threads, shards or folder
    Determinism,
    /// Each listed job through D3DCompile, beside any peers
    Jobs,
    /// Large shaders against small ones
    Scaling,
    /// The whole process on a small shader
    Startup,
}

#[derive(clap::Args)]
pub struct Args {
    /// What to measure (default: all that the other options allow)
    #[arg(value_enum)]
    measures: Vec<Measure>,
    /// The command to measure (default: build the release one)
    #[arg(long)]
    hlslc: Option<PathBuf>,
    /// The library to measure (default: build the release one)
    #[arg(long)]
    library: Option<PathBuf>,
    /// Job lists without outputs, to measure beside the built-in permutations. Several are run as
    /// one
    #[arg(long, num_args = 1..)]
    list: Vec<PathBuf>,
    /// Holds each list's sources, in a folder named as the list is (default: beside the list)
    #[arg(long)]
    root: Option<PathBuf>,
    /// NAME=COMMAND. `COMMAND --jobs LIST --runs N` prints a row a job: line, ok or fail,
    /// microseconds
    #[arg(long)]
    peer: Vec<String>,
    /// Time only every Nth job through D3DCompile
    #[arg(long, default_value = "1")]
    every: std::num::NonZeroUsize,
    /// Two job lists with the same jobs at two sizes
    #[arg(long, num_args = 2, value_names = ["SMALL", "LARGE"])]
    scaling: Vec<PathBuf>,
    /// The command line that starts vkd3d-compiler, to time beside ours
    #[arg(long)]
    vkd3d_compiler: Option<String>,
    /// The command line of a dynamic loader that vkd3d-compiler runs under, to time ours under it
    /// too
    #[arg(long)]
    loader: Option<String>,
    /// Each time is the best of this many
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// The larger count of permutations for growth; comment takes a tenth of it
    #[arg(long, default_value_t = 100_000)]
    permutations: u32,
    /// How many batches to kill
    #[arg(long, default_value_t = 200)]
    kills: u32,
}

/// The command under test, and a folder to work in.
struct Bench {
    hlslc: PathBuf,
    scratch: tempfile::TempDir,
    runs: u32,
}

/// A job list, and the folder that its paths start from. Both paths are absolute.
struct JobList {
    path: PathBuf,
    sources: PathBuf,
}

impl Args {
    fn wants(&self, measure: Measure) -> bool {
        self.measures.is_empty() || self.measures.contains(&measure)
    }

    fn job_lists(&self) -> Result<Vec<JobList>> {
        let mut lists = Vec::new();
        for list in &self.list {
            let sources = match (&self.root, list.file_stem()) {
                (Some(root), Some(name)) => root.join(name),
                _ => folder_of(list),
            };
            lists.push(JobList {
                path: std::path::absolute(list)?,
                sources: std::path::absolute(sources)?,
            });
        }
        Ok(lists)
    }
}

/// The folder that holds `file`. It is never the empty path, which names no folder.
fn folder_of(file: &Path) -> PathBuf {
    file.parent().unwrap_or(Path::new("")).join(".")
}

/// Fails if any bytes differ that should not. A slow time is only printed.
pub fn run(args: &Args) -> Result {
    let hlslc = match &args.hlslc {
        Some(path) => path.clone(),
        None => workspace::build_command("release")?,
    };
    let bench = Bench {
        hlslc: std::path::absolute(hlslc)?,
        scratch: tempfile::tempdir()?,
        runs: args.runs,
    };
    let lists = args.job_lists()?;

    if args.wants(Measure::Startup) {
        peers::startup(
            &bench,
            args.vkd3d_compiler.as_deref(),
            args.loader.as_deref(),
        )?;
    }
    match &args.scaling[..] {
        [small, large] if args.wants(Measure::Scaling) => peers::scaling(&bench, small, large)?,
        _ if args.measures.contains(&Measure::Scaling) => bail!("scaling needs --scaling"),
        _ => {}
    }
    measure_batches(args, &bench, &lists)?;
    if args.wants(Measure::Jobs) && !lists.is_empty() {
        let library = match &args.library {
            Some(path) => path.clone(),
            None => workspace::build_library("release")?,
        };
        peers::compare(&bench, &library, &args.peer, &lists, args.every)?;
    } else if args.measures.contains(&Measure::Jobs) {
        bail!("jobs needs --list");
    }
    Ok(())
}

fn measure_batches(args: &Args, bench: &Bench, lists: &[JobList]) -> Result {
    let wants = |measure| args.wants(measure);
    let mut workloads = vec![Workload::permutations(bench, PERMUTATIONS)?];
    let takes_lists = [
        Measure::Threads,
        Measure::Cache,
        Measure::Determinism,
        Measure::Packs,
    ];
    if !lists.is_empty() && takes_lists.into_iter().any(wants) {
        workloads.push(Workload::of_lists(bench, lists)?);
    }
    for workload in &workloads {
        if wants(Measure::Threads) {
            batch::threads(bench, workload)?;
        }
        if wants(Measure::Cache) {
            batch::cache(bench, workload)?;
        }
        if wants(Measure::Determinism) {
            batch::determinism(bench, workload)?;
        }
    }
    if wants(Measure::Comment) {
        // This edits the sources, so it gets copies of its own.
        let permutations = Workload::permutations(bench, args.permutations / 10)?;
        batch::comment(bench, &permutations)?;
        if !lists.is_empty() {
            batch::comment(bench, &Workload::of_lists(bench, lists)?)?;
        }
    }
    if cfg!(debug_assertions) && (wants(Measure::Api) || wants(Measure::Packs)) {
        println!(
            "api and packs time this process too: for true figures use `cargo run --release -p xtask -- bench`"
        );
    }
    if wants(Measure::Api) {
        api::against_command(bench)?;
    }
    if wants(Measure::Packs) {
        for workload in &workloads {
            api::compression(bench, workload)?;
        }
    }
    if wants(Measure::Growth) {
        batch::growth(bench, args.permutations)?;
    }
    if wants(Measure::Kills) {
        batch::kills(bench, args.kills)?;
    }
    Ok(())
}
