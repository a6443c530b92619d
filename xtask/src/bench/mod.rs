//! `cargo xtask bench`: the figures in the docs, measured on the release build of the command.

mod batch;
mod peers;
mod process;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;

use self::batch::Workload;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Measure {
    /// Two threads against one
    Threads,
    /// A warm cache against a cold one
    Cache,
    /// Ten times the permutations
    Growth,
    /// Random kills, and two processes on one cache
    Kills,
    /// The same bytes for any threads, shards or folder
    Determinism,
    /// Other compilers on the same jobs
    Peers,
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
    /// A job list without outputs, to measure beside the built-in permutations. Several are run as one
    #[arg(long)]
    list: Vec<PathBuf>,
    /// Holds each list's sources, in a folder named as the list is (default: beside the list)
    #[arg(long)]
    root: Option<PathBuf>,
    /// NAME=COMMAND. `COMMAND --jobs LIST --runs N` prints a row a job: line, ok or fail, microseconds. Ratios are
    /// against the first
    #[arg(long)]
    peer: Vec<String>,
    /// Two job lists with the same jobs at two sizes
    #[arg(long, num_args = 2, value_names = ["SMALL", "LARGE"])]
    scaling: Vec<PathBuf>,
    /// vkd3d's command, to start beside ours
    #[arg(long)]
    vkd3d_compiler: Option<PathBuf>,
    /// Each time is the best of this many
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// The larger count of permutations
    #[arg(long, default_value_t = 100_000)]
    permutations: u32,
    #[arg(long, default_value_t = 200)]
    kills: u32,
}

/// The command under test, and a folder to work in.
struct Bench {
    hlslc: PathBuf,
    scratch: tempfile::TempDir,
    runs: u32,
}

fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the workspace")
}

fn build_release() -> Result<PathBuf> {
    let built =
        Command::new(env!("CARGO")).args(["build", "--release", "--bin", "hlslc"]).current_dir(workspace()).status()?;
    if !built.success() {
        return Err("the release build failed".into());
    }
    let target = std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| workspace().join("target"), PathBuf::from);
    Ok(target.join("release/hlslc").with_extension(std::env::consts::EXE_EXTENSION))
}

/// Fails if any bytes differ that should not. A slow time is only printed.
pub fn run(args: &Args) -> Result {
    let hlslc = std::path::absolute(args.hlslc.clone().map_or_else(build_release, Ok)?)?;
    let bench = Bench { hlslc, scratch: tempfile::tempdir()?, runs: args.runs };
    let wants = |measure| args.measures.is_empty() || args.measures.contains(&measure);
    let lists = args.list.iter().map(|list| {
        let beside = list.parent().unwrap_or(Path::new("")).join(".");
        let folder = args.root.as_ref().zip(list.file_stem()).map_or(beside, |(root, name)| root.join(name));
        Ok((std::path::absolute(list)?, std::path::absolute(folder)?))
    });
    let lists: Vec<(PathBuf, PathBuf)> = lists.collect::<Result<_>>()?;

    let mut workloads = vec![Workload::permutations(&bench, 4000)?];
    if !lists.is_empty() {
        workloads.push(Workload::of_lists(&bench, &lists)?);
    }
    for workload in &workloads {
        if wants(Measure::Threads) {
            batch::threads(&bench, workload)?;
        }
        if wants(Measure::Cache) {
            batch::cache(&bench, workload)?;
        }
        if wants(Measure::Determinism) {
            batch::determinism(&bench, workload)?;
        }
    }
    if wants(Measure::Growth) {
        batch::growth(&bench, args.permutations)?;
    }
    if wants(Measure::Kills) {
        batch::kills(&bench, args.kills)?;
    }
    if wants(Measure::Startup) {
        peers::startup(&bench, args.vkd3d_compiler.as_deref())?;
    }
    match &args.scaling[..] {
        [small, large] if wants(Measure::Scaling) => peers::scaling(&bench, small, large)?,
        _ if args.measures.contains(&Measure::Scaling) => return Err("scaling needs --scaling".into()),
        _ => {}
    }
    if wants(Measure::Peers) && !args.peer.is_empty() && !lists.is_empty() {
        peers::compare(&bench, &args.peer, &lists)?;
    } else if args.measures.contains(&Measure::Peers) {
        return Err("peers needs --peer and --list".into());
    }
    Ok(())
}
