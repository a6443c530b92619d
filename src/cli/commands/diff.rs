//! `hlslc diff`: its status is 0 for the same, 1 for different, and 2 for any failure to compare.

use std::process::ExitCode;

use crate::cli::error::{CommandResult, IoContext};
use crate::cli::render;
use crate::diff::{Options, Verdict, diff};
use crate::files::path_of;

/// The status when nothing was compared.
pub const TROUBLE: u8 = 2;

#[derive(clap::Args)]
pub struct Arguments {
    /// The reference: DXIL, DXBC, Direct3D 9 bytecode, a texture shader or an effect
    first: String,
    /// The binary to compare with it
    second: String,
    /// Chooses the inputs (default: 0)
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The most sets of inputs to try (default: 256)
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    trials: Option<u32>,
}

pub fn run(arguments: &Arguments) -> CommandResult {
    let mut options = Options::default();
    if let Some(seed) = arguments.seed {
        options = options.seed(seed);
    }
    if let Some(count) = arguments.trials {
        options = options.trials(count);
    }
    let read = |name: &str| std::fs::read(path_of(name)).cannot("read", name);
    let report = diff(
        &read(&arguments.first)?,
        &read(&arguments.second)?,
        &options,
    );
    render::to_stdout(report.to_string().as_bytes())?;
    Ok(match report.verdict() {
        Verdict::Same => ExitCode::SUCCESS,
        Verdict::Different => ExitCode::FAILURE,
        Verdict::Incomparable => ExitCode::from(TROUBLE),
    })
}
