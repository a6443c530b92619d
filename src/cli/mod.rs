//! The `hlslc`, `fxc` and `vkd3d-compiler` commands.
//!
//! The status is 0 for success, 1 for any error and 130 after an interrupt. (`hlslc diff` has its own.)

pub(crate) mod atomic;
pub(crate) mod claims;
mod commands;
mod depfile;
pub(crate) mod destination;
mod emit;
mod formats;
pub(crate) mod invocation;
pub(crate) mod job;
pub(crate) mod manual;
pub(crate) mod render;
mod workbench;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use self::atomic::Folders;
use self::invocation::words::expand_response_files;
use crate::files::{Files, name_of, path_of};
use crate::outcome::PANIC_PLACE;
use crate::pass::Pass;

/// A status, or the message of an error that has not been printed yet.
type Ending = Result<ExitCode, String>;

/// What every subcommand is given besides its arguments.
struct Context<'a> {
    /// The passes that the program adds to the built-in ones.
    passes: &'a [Pass],
    /// Reads the files that the command line names, so that outputs can be checked against them.
    files: Arc<Files>,
}

impl Context<'_> {
    fn expand(&self, words: Vec<String>) -> Result<Vec<String>, String> {
        expand_response_files(words, &self.files).map(|expanded| expanded.words)
    }
}

/// Runs `hlslc` on this process's arguments. Pipelines may name `passes` beside the built-in ones.
///
/// A program whose file is called `fxc` or `vkd3d-compiler` takes only that program's command line.
pub fn main(passes: &[Pass]) -> ExitCode {
    let program = PathBuf::from(std::env::args_os().next().unwrap_or_default());
    let is_called = |name: &str| {
        program
            .file_stem()
            .is_some_and(|stem| stem.eq_ignore_ascii_case(name))
    };
    start(|mut words| {
        if is_called(commands::VKD3D) {
            words.insert(0, commands::VKD3D.into());
        }
        let context = Context {
            passes,
            files: Arc::default(),
        };
        let first = words.first().filter(|_| !is_called("fxc"));
        match first.and_then(|first| commands::ALL.iter().find(|command| command.name == first)) {
            Some(command) => command.run(words, &context),
            None => commands::compile::run(words, &context),
        }
    })
}

fn start(run: impl FnOnce(Vec<String>) -> Ending) -> ExitCode {
    // A panic in a job becomes that job's diagnostic. The usual report is for those who ask for a backtrace.
    let usual = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        PANIC_PLACE.set(panic.location().map(ToString::to_string));
        if std::env::var_os("RUST_BACKTRACE").is_some_and(|value| value != "0") {
            usual(panic);
        }
    }));
    let words = std::env::args_os().skip(1).map(name_of).collect();
    let ending = crate::outcome::guarded("hlslc", |_| Ok(run(words)));
    match ending {
        Ok((Ok(status), _)) => return status,
        Ok((Err(message), _)) => render::to_stderr(&format!("hlslc: error: {message}\n")),
        Err(error) => render::to_stderr(&format!("{error}\n")),
    }
    ExitCode::FAILURE
}

fn status(succeeded: bool) -> ExitCode {
    if succeeded {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

/// Writes `bytes` to the file at `path`, or to standard output if that is `-`.
fn write_output(path: &str, bytes: &[u8], folders: Folders) -> Result<(), String> {
    if path == "-" {
        return render::to_stdout(bytes);
    }
    atomic::write(&path_of(path), bytes, folders)
        .map_err(|error| format!("cannot write {path}: {error}"))
}
