//! One module for each thing that the command does.

mod batch;
mod cache;
pub mod compile;
mod diff;
mod opt;
mod pack;
mod reflect;
mod shadermake;
mod vkd3d;

use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgMatches, Command};

use super::{Context, Ending, render};

enum Body {
    Parsed(
        fn(Command) -> Command,
        fn(&ArgMatches, &Context<'_>) -> Ending,
    ),
    /// The same, but status 1 is an answer, so errors have another.
    Comparing(
        fn(Command) -> Command,
        fn(&ArgMatches, &Context<'_>) -> Ending,
    ),
    /// It parses the words after its name itself.
    Raw(fn(Vec<String>, &Context<'_>) -> Ending),
}

pub struct Subcommand {
    pub name: &'static str,
    about: &'static str,
    body: Body,
}

const fn subcommand(name: &'static str, about: &'static str, body: Body) -> Subcommand {
    Subcommand { name, about, body }
}

/// Leads to the file that standard input is redirected from.
const STDIN: &str = "/dev/stdin";

pub const VKD3D: &str = "vkd3d-compiler";

pub static ALL: &[Subcommand] = &[
    subcommand(
        "batch",
        "Run a list of jobs, one command line a line",
        Body::Parsed(batch::define, batch::run),
    ),
    subcommand(
        "shadermake",
        "Build a config of NVIDIA's ShaderMake",
        Body::Parsed(shadermake::define, shadermake::run),
    ),
    subcommand(
        "cache",
        "Show, prune or verify the cache",
        Body::Parsed(cache::define, cache::run),
    ),
    subcommand(
        "pack",
        "List, extract or merge packs",
        Body::Parsed(pack::define, pack::run),
    ),
    subcommand(
        "reflect",
        "Print a shader's buffers, bindings and signatures",
        Body::Raw(reflect::run),
    ),
    subcommand(
        "diff",
        "Find out whether two binaries compute the same",
        Body::Comparing(diff::define, diff::run),
    ),
    subcommand(
        VKD3D,
        "Take the command line of vkd3d's compiler",
        Body::Parsed(vkd3d::define, vkd3d::run),
    ),
    subcommand(
        "passes",
        "List the passes and pipelines",
        Body::Parsed(|command| command, opt::list),
    ),
    subcommand(
        "opt",
        "Run passes on a file of VSIR",
        Body::Parsed(opt::define, opt::run),
    ),
];

impl Subcommand {
    pub fn definition(&self) -> Command {
        let command = Command::new(self.name)
            .about(self.about)
            .args_override_self(true);
        match self.body {
            Body::Parsed(define, _) | Body::Comparing(define, _) => define(command),
            Body::Raw(_) => command,
        }
    }

    /// The first word is the subcommand's name.
    pub fn run(&self, words: Vec<String>, context: &Context<'_>) -> Ending {
        let ending = self.start(words, context);
        match (&self.body, ending) {
            (Body::Comparing(..), Err(message)) => {
                render::to_stderr(&format!(
                    "hlslc: error: {}\n",
                    message.trim_start_matches("error: ").trim_end()
                ));
                Ok(ExitCode::from(diff::TROUBLE))
            }
            (_, ending) => ending,
        }
    }

    fn start(&self, words: Vec<String>, context: &Context<'_>) -> Ending {
        let mut words = context.expand(words)?;
        match self.body {
            Body::Raw(run) => run(words.split_off(1), context),
            Body::Parsed(_, run) | Body::Comparing(_, run) => {
                let definition = self.definition().bin_name(format!("hlslc {}", self.name));
                match definition.try_get_matches_from(words) {
                    Err(error)
                        if error.use_stderr() && matches!(self.body, Body::Comparing(..)) =>
                    {
                        Err(error.to_string())
                    }
                    parsed => parsed.map_or_else(usage, |matches| run(&matches, context)),
                }
            }
        }
    }
}

/// Prints what clap has to say, which may be the help that was asked for.
pub fn usage(error: clap::Error) -> Ending {
    if error.use_stderr() {
        render::to_stderr(&error.to_string());
        return Ok(ExitCode::FAILURE);
    }
    render::to_stdout(error.to_string().as_bytes()).map(|()| ExitCode::SUCCESS)
}

pub fn flag(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name)
        .long(name)
        .help(help)
        .action(ArgAction::SetTrue)
}

pub fn option(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).value_name(value).help(help)
}

pub fn positional(name: &'static str, help: &'static str) -> Arg {
    Arg::new(name).help(help).required(true)
}

pub fn text<'a>(matches: &'a ArgMatches, name: &str) -> Option<&'a str> {
    matches.get_one::<String>(name).map(String::as_str)
}

pub fn texts<'a>(matches: &'a ArgMatches, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    matches
        .get_many::<String>(name)
        .into_iter()
        .flatten()
        .map(String::as_str)
}

/// The value of an argument that is required or has a default.
pub fn given<'a>(matches: &'a ArgMatches, name: &str) -> &'a str {
    text(matches, name).expect("clap supplies the value")
}
