//! `hlslc diff`: its status is 0 for the same, 1 for different, and 2 for any failure to compare.

use std::process::ExitCode;

use clap::{ArgMatches, Command, value_parser};

use super::{given, option, positional};
use crate::cli::{Context, Ending, render};
use crate::diff::{Options, Verdict, diff};
use crate::files::path_of;

/// The status when nothing was compared.
pub const TROUBLE: u8 = 2;

pub fn define(command: Command) -> Command {
    command
        .arg(positional(
            "first",
            "The reference: DXBC, Direct3D 9 bytecode, a texture shader or an effect",
        ))
        .arg(positional("second", "The binary to compare with it"))
        .arg(
            option("seed", "N", "Chooses the inputs [default: 0]").value_parser(value_parser!(u64)),
        )
        .arg(
            option(
                "trials",
                "N",
                "The most sets of inputs to try [default: 256]",
            )
            .value_parser(value_parser!(u32).range(1..)),
        )
}

pub fn run(matches: &ArgMatches, _: &Context<'_>) -> Ending {
    let read = |name| {
        let path = given(matches, name);
        std::fs::read(path_of(path)).map_err(|error| format!("cannot read {path}: {error}"))
    };
    let options = matches
        .get_one("seed")
        .into_iter()
        .copied()
        .fold(Options::default(), Options::seed);
    let options = matches
        .get_one("trials")
        .into_iter()
        .copied()
        .fold(options, Options::trials);
    let report = diff(&read("first")?, &read("second")?, &options);
    render::to_stdout(report.to_string().as_bytes())?;
    Ok(match report.verdict() {
        Verdict::Same => ExitCode::SUCCESS,
        Verdict::Different => ExitCode::FAILURE,
        Verdict::Incomparable => ExitCode::from(TROUBLE),
    })
}
