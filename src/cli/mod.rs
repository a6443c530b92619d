//! The `hlslc`, `fxc`, `dxc` and `vkd3d-compiler` commands.
//!
//! The status is 0 for success, 1 for any error and 130 after an interrupt. `hlslc diff` has its
//! own.

mod claims;
mod commands;
mod depfile;
mod emit;
mod error;
mod formats;
mod job;
mod list;
#[doc(hidden)]
pub mod manual;
mod profile;
mod render;
mod signals;
mod watch;
mod workbench;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use self::commands::compile::Manner;
use self::error::{CommandResult, IoContext};
use crate::disk::atomic::{self, Folders};
use crate::files::{Files, name_of, path_of};
use crate::invocation::words::expand_response_files;
use crate::outcome::{PANIC_LOCATION, guarded};
use crate::pass::Pass;

/// What every subcommand is given besides its arguments.
struct Context<'a> {
    /// The passes that the program adds to the built-in ones.
    passes: &'a [Pass],
    /// Reads the files that the command line names, so that outputs can be checked against them.
    files: Arc<Files>,
}

impl Context<'_> {
    /// Replaces each `@file` by the words in that file.
    fn expand(&self, words: Vec<String>) -> CommandResult<Vec<String>> {
        Ok(expand_response_files(words, &self.files)?.words)
    }
}

/// Runs `hlslc` on this process's arguments. Pipelines may name `passes` beside the built-in ones.
///
/// A program whose file is called `fxc`, `dxc` or `vkd3d-compiler` takes only that program's
/// command line.
pub fn main(passes: &[Pass]) -> ExitCode {
    install_panic_hook();
    match guarded("hlslc", |_| Ok(run(passes))) {
        Ok((Ok(status), _)) => return status,
        Ok((Err(error), _)) => render::command_error(&error),
        Err(internal) => render::to_stderr(&format!("{internal}\n")),
    }
    ExitCode::FAILURE
}

fn run(passes: &[Pass]) -> CommandResult {
    let mut arguments = std::env::args_os();
    let program = PathBuf::from(arguments.next().unwrap_or_default());
    let is_called = |name: &str| {
        let stem = program.file_stem();
        stem.is_some_and(|stem| stem.eq_ignore_ascii_case(name))
    };
    let mut words: Vec<String> = arguments.map(name_of).collect();
    if is_called(commands::VKD3D) {
        words.insert(0, commands::VKD3D.into());
    }
    let context = Context {
        passes,
        files: Arc::default(),
    };
    if is_called("dxc") {
        commands::compile::run(words, Manner::Dxc, &context)
    } else if !is_called("fxc") && commands::starts_with_subcommand(&words) {
        commands::run(words, &context)
    } else {
        commands::compile::run(words, Manner::Fxc, &context)
    }
}

/// A panic in a job becomes that job's diagnostic. Rust's own report is for those who ask for a
/// backtrace.
fn install_panic_hook() {
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        PANIC_LOCATION.set(panic.location().map(ToString::to_string));
        if std::env::var_os("RUST_BACKTRACE").is_some_and(|value| value != "0") {
            usual(panic);
        }
    }));
}

fn status(succeeded: bool) -> ExitCode {
    if succeeded {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

/// Writes `bytes` to the file called `name`, or to standard output if that is `-`.
fn write_output(name: &str, bytes: &[u8], folders: Folders) -> CommandResult<()> {
    if name == "-" {
        return render::to_stdout(bytes);
    }
    atomic::write(&path_of(name), bytes, folders).cannot("write", name)
}
