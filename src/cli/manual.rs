//! The whole command line, for `--help`, manual pages and completions. It is no part of the API.

use clap::{Args, Command};

use super::commands;
use super::workbench::WorkbenchOptions;
use crate::invocation::table::options;

const ABOUT: &str = "Compiles HLSL to DXBC, Direct3D 9 bytecode, effects and SPIR-V";
const USAGE: &str = "hlslc -T <profile> [-E <entry>] [options] <file> [-Fo <binary>]
       hlslc <command> ...";

/// The subcommands and the long options. [`fxc_options`] has the rest.
pub fn definition() -> Command {
    let mut fxc_help = String::from(
        "FXC's options start with / or -, and a value may be joined. \
         @<file> reads more from a file.",
    );
    for (usage, help) in fxc_options() {
        fxc_help += &format!("\n  {usage:38} {help}");
    }
    WorkbenchOptions::augment_args(commands::definition())
        .version(env!("CARGO_PKG_VERSION"))
        .about(ABOUT)
        .long_about(None)
        .override_usage(USAGE)
        .after_help(fxc_help)
}

/// Each FXC option, as in `-Fo <file>`, with its line of help.
pub fn fxc_options() -> impl Iterator<Item = (String, &'static str)> {
    options().map(|row| (row.usage(), row.help))
}
