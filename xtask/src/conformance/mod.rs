//! `cargo xtask conformance`: runs `.shader_test` files on Vulkan, and counts their checks.
//!
//! The files run in worker processes, so a driver that crashes or hangs costs one check and not the
//! run.

mod glsl;
mod outside;
mod probe;
mod runner;
mod scene;
mod script;
mod shaders;
mod vulkan;
mod worker;

use std::path::PathBuf;
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use crate::report::{self, Verdict};
use crate::{known, validator, workers};
pub use script::{Condition, Facts};

const KNOWN_FAILURES: &str = "xtask/known-failures.txt";

#[derive(clap::Args)]
pub struct Args {
    /// The folder that holds the .shader_test files.
    folder: PathBuf,
    /// Runs only the files whose names contain one of these.
    filters: Vec<String>,
    /// Runs only these families of shader models.
    #[arg(long, value_delimiter = ',')]
    models: Vec<Family>,
    /// Runs only this way to SPIR-V.
    #[arg(long)]
    route: Option<Route>,
    /// Executes our DXBC through this command, in which {in} and {out} stand for the DXBC and the
    /// SPIR-V. With `--models 6` it gets our DXIL.
    #[arg(long, value_name = "COMMAND", conflicts_with = "route")]
    translator: Option<String>,
    /// Takes the bytecode from this command, to tell a fault of translation from one of compiling.
    /// It gets FXC's options after its own words, in which {in} and {out} stand for the HLSL and
    /// the bytecode.
    #[arg(long, value_name = "COMMAND", conflicts_with = "route")]
    compiler: Option<String>,
    /// The Vulkan version to write SPIR-V for.
    #[arg(long, default_value = "vulkan1.2", value_parser = ["vulkan1.0", "vulkan1.1", "vulkan1.2", "vulkan1.3"])]
    target_env: String,
    /// Takes each shader through GLSL for Vulkan, which glslangValidator compiles. It needs the
    /// feature hlslc/cross.
    #[arg(long, conflicts_with = "translator")]
    glsl: bool,
    /// Gives the SPIR-V of each source its scopes and variables, as -fspv-debug=vulkan-with-source.
    #[arg(long)]
    debug_data: bool,
    /// Compiles with /Od.
    #[arg(long)]
    unoptimised: bool,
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

/// The shader models that one run of a file chooses from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Family {
    #[value(name = "2-3")]
    Legacy,
    #[value(name = "4-5")]
    Modern,
    #[value(name = "6")]
    Six,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum Route {
    /// HLSL to SPIR-V.
    Direct,
    /// HLSL to Direct3D's bytecode, and that to SPIR-V.
    Bytecode,
}

/// One of the ways to run a file.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Run {
    family: Family,
    route: Route,
}

impl Run {
    const MODERN_BYTECODE: Self = Self {
        family: Family::Modern,
        route: Route::Bytecode,
    };
}

/// As in `4-5/direct`, with the names that the options take.
impl fmt::Display for Run {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let family = self.family.to_possible_value().unwrap_or_default();
        let route = self.route.to_possible_value().unwrap_or_default();
        write!(out, "{}/{}", family.get_name(), route.get_name())
    }
}

impl Args {
    /// The runs that each file gets.
    fn runs(&self) -> Vec<Run> {
        if self.translator.is_some() {
            let is_six = self.models.contains(&Family::Six);
            let family = if is_six { Family::Six } else { Family::Modern };
            return vec![Run {
                family,
                route: Route::Bytecode,
            }];
        }
        let only_route = match self.compiler {
            Some(_) => Some(Route::Bytecode),
            None => self.route,
        };
        let mut runs = Vec::new();
        for family in [Family::Legacy, Family::Modern, Family::Six] {
            for route in [Route::Direct, Route::Bytecode] {
                if (self.models.is_empty() || self.models.contains(&family))
                    && only_route.is_none_or(|only| only == route)
                {
                    runs.push(Run { family, route });
                }
            }
        }
        runs
    }

    /// The names of the files to run, sorted and without their extension.
    fn files(&self) -> Result<Vec<String>> {
        let folder = self.folder.display();
        let mut files = Vec::new();
        for entry in fs::read_dir(&self.folder).with_context(|| format!("cannot read {folder}"))? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            let Some(stem) = name.strip_suffix(".shader_test") else {
                continue;
            };
            if self.filters.is_empty() || self.filters.iter().any(|text| stem.contains(text)) {
                files.push(stem.to_owned());
            }
        }
        ensure!(
            !files.is_empty(),
            "there is no .shader_test file to run in {folder}"
        );
        files.sort();
        Ok(files)
    }
}

/// Fails if a check fails that the list of known failures lacks, or if one on that list passes.
pub fn run(args: &Args) -> Result<()> {
    if args.worker {
        return worker::serve(args);
    }
    let files = args.files()?;
    // Say once what is missing, before each worker would.
    validator::version()?;
    println!(
        "{} files on {}",
        files.len(),
        vulkan::Gpu::open(&args.device)?.name
    );
    let checks = workers::supervise(&files, args.jobs, worker::run)?;

    let known = known::Failures::parse(KNOWN_FAILURES, include_str!("../../known-failures.txt"))?;
    // The list describes our own tools on lavapipe.
    let is_usual =
        args.translator.is_none() && args.compiler.is_none() && args.device == "llvmpipe";
    let mut surprises = 0;
    for check in &checks {
        match (&check.verdict, known.reason(&check.name)) {
            (Verdict::Failed(_), Some(reason)) => println!("known {}: {reason}", check.name),
            (Verdict::Failed(why), None) => {
                surprises += 1;
                println!("FAILED {}: {why}", check.name);
            }
            (Verdict::Passed, Some(_)) if is_usual => {
                surprises += 1;
                println!("FIXED {}: remove it from {KNOWN_FAILURES}", check.name);
            }
            _ => {}
        }
    }
    for run in args.runs() {
        let name = run.to_string();
        let of_run = checks.iter().filter(|check| check.name.ends_with(&name));
        println!("{name}: {}", report::totals(of_run));
    }
    println!("{}", report::totals(checks.iter()));
    if surprises != 0 {
        // Returning an error would print a line after the totals.
        std::process::exit(1);
    }
    Ok(())
}
