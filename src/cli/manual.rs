//! The whole command line, for `--help`, manual pages and completions.

use clap::Command;

use super::invocation::table::OPTIONS;
use super::{commands, workbench};

/// The subcommands and the long options. [`fxc_options`] has the rest.
pub fn definition() -> Command {
    let rows: String = fxc_options()
        .map(|(usage, help)| format!("\n  {usage:38} {help}"))
        .collect();
    Command::new("hlslc")
        .version(env!("CARGO_PKG_VERSION"))
        .about("Compiles HLSL to DXBC, Direct3D 9 bytecode, effects and SPIR-V")
        .override_usage("hlslc -T <profile> [-E <entry>] [options] <file> [-Fo <binary>]\n       hlslc <command> ...")
        .disable_help_subcommand(true)
        .subcommands(commands::ALL.iter().map(commands::Subcommand::definition))
        .args(workbench::arguments())
        .after_help(format!(
            "FXC's options start with / or -, and a value may be joined. @<file> reads more from a file.{rows}"
        ))
}

/// Each FXC option, as in `-Fo <file>`, with its line of help.
pub fn fxc_options() -> impl Iterator<Item = (String, &'static str)> {
    OPTIONS.iter().map(|row| (row.usage(), row.help))
}
