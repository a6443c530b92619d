//! `cargo xtask offload`: runs tests in the format of LLVM's offload test suite on Vulkan, and
//! counts the files.
//!
//! A file holds HLSL, a pipeline in YAML and the `RUN` lines that LLVM's `lit` would give to a
//! shell. `script` reads those lines, and `runner` stands in for each tool that they name. The
//! files run in worker processes, so a driver that crashes or hangs costs one file.

mod data;
mod device;
mod dxil;
mod file_check;
mod listing;
mod pipeline;
mod results;
mod runner;
mod script;

use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::gpu::Gpu;
use crate::report::{self, Check, Message, Verdict};
use crate::workers::{self, Worker};
use crate::workspace;
use runner::Runner;

#[derive(clap::Args)]
pub struct Args {
    /// The folder that holds the tests, at any depth.
    folder: PathBuf,
    /// Runs only the files whose paths contain one of these.
    filters: Vec<String>,
    /// Takes the modules from this command, which gets DXC's options after its own words
    /// [default: hlslc, built afresh].
    #[arg(long, value_name = "COMMAND")]
    compiler: Option<String>,
    /// Runs each failing file again with this compiler, and skips it if it fails there too.
    #[arg(long, value_name = "COMMAND")]
    baseline: Option<String>,
    /// Compiles to DXIL, and translates that with hlslc. Only files that Direct3D also runs take
    /// part.
    #[arg(long)]
    via_dxil: bool,
    /// Also runs the files that exclude lavapipe, or that are expected to fail.
    #[arg(long)]
    all: bool,
    /// Leaves each file's sources, modules and output in a folder under this one.
    #[arg(long, value_name = "FOLDER")]
    keep: Option<PathBuf>,
    /// Says why each file is skipped.
    #[arg(short, long)]
    verbose: bool,
    /// A part of the name of the device to run on.
    #[arg(long, default_value = "llvmpipe")]
    device: String,
    /// How many files to run at once [default: one for each processor].
    #[arg(short, long)]
    jobs: Option<std::num::NonZeroUsize>,
    /// Serves the files that standard input names.
    #[arg(long, hide = true)]
    worker: bool,
}

impl Args {
    /// The paths of the files to run, sorted, from the folder and with `/` between their parts.
    fn files(&self) -> Result<Vec<String>> {
        let folder = self.folder.display();
        let mut files = Vec::new();
        for entry in walkdir::WalkDir::new(&self.folder) {
            let entry = entry.with_context(|| format!("cannot read {folder}"))?;
            let path = entry.path().strip_prefix(&self.folder)?;
            let path = path.to_string_lossy().replace('\\', "/");
            let is_test = path.ends_with(".test") || path.ends_with(".yaml");
            let is_wanted =
                self.filters.is_empty() || self.filters.iter().any(|text| path.contains(text));
            if entry.file_type().is_file() && is_test && is_wanted {
                files.push(path);
            }
        }
        ensure!(!files.is_empty(), "there is no test to run in {folder}");
        files.sort();
        Ok(files)
    }
}

/// Runs in a worker. A request is a compiler's command, a tab and a file's path.
fn serve(args: &Args) -> Result<()> {
    let gpu = Gpu::open(&args.device)?;
    let runner = Runner::new(&gpu, args);
    for request in io::stdin().lines() {
        let request = request?;
        let (compiler, file) = request.split_once('\t').context("a request has no file")?;
        let check = Check {
            name: file.to_owned(),
            verdict: runner.run(file, compiler),
        };
        println!("{}", Message::Finished(check));
    }
    Ok(())
}

fn verdict_of(worker: &mut Worker, file: &str, compiler: &str) -> Result<Verdict> {
    worker.send(&format!("{compiler}\t{file}"))?;
    let verdict = match worker.receive() {
        Some(Message::Finished(check)) => check.verdict,
        _ => Verdict::Failed("the driver crashed or hung".to_owned()),
    };
    // A failure may have lost the device, which would fail every later file.
    if matches!(verdict, Verdict::Failed(_)) {
        worker.restart()?;
    }
    Ok(verdict)
}

/// Fails if any file does.
pub fn run(args: &Args) -> Result<()> {
    if args.worker {
        return serve(args);
    }
    let files = args.files()?;
    // Say once what is missing, before each worker would.
    crate::validator::version()?;
    let device = Gpu::open(&args.device)?.name;
    println!("{} files on {device}", files.len());
    let compiler = match &args.compiler {
        Some(command) => command.clone(),
        None => {
            let program = workspace::build_command("dev")?;
            shlex::try_quote(&program.to_string_lossy())?.into_owned()
        }
    };
    let checks = workers::supervise(&files, args.jobs, |worker, file| {
        let mut verdict = verdict_of(worker, file, &compiler)?;
        if matches!(verdict, Verdict::Failed(_))
            && let Some(baseline) = &args.baseline
            && let Verdict::Failed(why) = verdict_of(worker, file, baseline)?
        {
            verdict = Verdict::Skipped(format!("it fails with the baseline too: {why}"));
        }
        let name = file.to_owned();
        Ok(vec![Check { name, verdict }])
    })?;

    let mut any_failed = false;
    for Check { name, verdict } in &checks {
        match verdict {
            Verdict::Failed(why) => {
                any_failed = true;
                println!("FAILED {name}: {why}");
            }
            Verdict::Skipped(why) if args.verbose => println!("skipped {name}: {why}"),
            _ => {}
        }
    }
    println!("{}", report::totals(checks.iter()));
    if any_failed {
        // Returning an error would print a line after the totals.
        std::process::exit(1);
    }
    Ok(())
}
