//! One module for each thing that the command does.

mod batch;
mod cache;
mod compare;
pub mod compile;
mod diff;
mod explain;
mod opt;
mod pack;
mod reduce;
mod reflect;
mod shadermake;
mod vkd3d;

use std::process::ExitCode;

use clap::{Command, FromArgMatches, Subcommand as _};

use super::error::CommandResult;
use super::{Context, render};

/// Leads to the file that standard input is redirected from.
const STDIN: &str = "/dev/stdin";

pub const VKD3D: &str = "vkd3d-compiler";

#[derive(clap::Subcommand)]
enum Subcommand {
    /// Run a list of jobs, one command line a line
    Batch(batch::Arguments),
    /// Build a config of NVIDIA's ShaderMake
    Shadermake(Box<shadermake::Arguments>),
    /// Show, prune or verify the cache
    Cache(cache::Arguments),
    /// List, extract or merge packs
    #[command(subcommand)]
    Pack(pack::Action),
    /// Print a shader's buffers, bindings and signatures
    Reflect(reflect::Arguments),
    /// Find out whether two binaries compute the same
    Diff(diff::Arguments),
    /// Take the command line of vkd3d's compiler
    #[command(name = VKD3D)]
    Vkd3d(vkd3d::Arguments),
    /// Say what a code such as X3511 means, with an example
    Explain(explain::Arguments),
    /// List the passes and pipelines
    Passes,
    /// Run passes on a file of VSIR
    Opt(opt::Arguments),
    /// Say what changed between two files of --stats
    Compare(compare::Arguments),
    /// Cut HLSL or VSIR down for as long as a command keeps failing on it
    Reduce(reduce::Arguments),
}

impl Subcommand {
    fn run(self, context: &Context<'_>) -> CommandResult {
        match self {
            Self::Batch(arguments) => batch::run(&arguments, context),
            Self::Shadermake(arguments) => shadermake::run(&arguments, context),
            Self::Cache(arguments) => cache::run(&arguments),
            Self::Pack(action) => pack::run(&action, context),
            Self::Reflect(arguments) => reflect::run(arguments, context),
            Self::Diff(arguments) => diff::run(&arguments),
            Self::Vkd3d(arguments) => vkd3d::run(&arguments, context),
            Self::Explain(arguments) => explain::run(&arguments),
            Self::Passes => opt::list(context),
            Self::Opt(arguments) => opt::run(&arguments, context),
            Self::Compare(arguments) => compare::run(&arguments, context),
            Self::Reduce(arguments) => reduce::run(&arguments, context),
        }
    }
}

pub fn definition() -> Command {
    let command = Command::new("hlslc")
        .args_override_self(true)
        .disable_help_subcommand(true);
    Subcommand::augment_subcommands(command)
}

pub fn starts_with_subcommand(words: &[String]) -> bool {
    words
        .first()
        .is_some_and(|first| Subcommand::has_subcommand(first))
}

/// Runs the subcommand that the first word names.
pub fn run(words: Vec<String>, context: &Context<'_>) -> CommandResult {
    // For `diff`, status 1 is an answer.
    let failure = match words[0].as_str() {
        "diff" => ExitCode::from(diff::TROUBLE),
        _ => ExitCode::FAILURE,
    };
    let ending = context.expand(words).and_then(|words| match parse(words) {
        Ok(subcommand) => subcommand.run(context),
        Err(error) => print_usage(&error, failure),
    });
    Ok(ending.unwrap_or_else(|error| {
        render::command_error(&error);
        failure
    }))
}

fn parse(words: Vec<String>) -> Result<Subcommand, clap::Error> {
    let command = definition().bin_name("hlslc").no_binary_name(true);
    Subcommand::from_arg_matches(&command.try_get_matches_from(words)?)
}

/// Prints what clap has to say: a mistake, which gives the status `failure`, or the help that was
/// asked for.
pub fn print_usage(error: &clap::Error, failure: ExitCode) -> CommandResult {
    if error.use_stderr() {
        render::to_stderr(&error.to_string());
        return Ok(failure);
    }
    render::to_stdout(error.to_string().as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
