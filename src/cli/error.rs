//! The errors that end the command, as opposed to the diagnostics of a compile.

use std::fmt::Display;
use std::io;
use std::process::ExitCode;

use super::claims::Clash;
use crate::invocation::OptionError;
use crate::{PackError, PipelineError};

/// By default, the status of a command that has said all it has to say.
pub type CommandResult<T = ExitCode> = Result<T, CommandError>;

/// An error that has not been printed yet. It prints as what follows `hlslc: error: `.
#[derive(Debug, thiserror::Error)]
pub enum CommandError {
    #[error("cannot {action} {subject}: {error}")]
    Io {
        action: &'static str,
        subject: String,
        error: io::Error,
    },
    /// Options that make no sense together, or one that is missing.
    #[error("{0}")]
    Usage(&'static str),
    #[error(transparent)]
    Option(#[from] OptionError),
    #[error(transparent)]
    Clash(#[from] Clash),
    #[error(transparent)]
    Pipeline(#[from] PipelineError),
    #[error("{option}: no pass is called '{name}'; `hlslc passes` lists them")]
    UnknownPass { option: &'static str, name: String },
    #[error("{option} takes passes, and '{name}' is a pipeline; `hlslc passes` lists its passes")]
    NotAPass { option: &'static str, name: String },
    #[error("{0} is not a folder")]
    NotAFolder(String),
    #[error("{pack}: {error}")]
    Pack { pack: String, error: PackError },
    #[error("the pack has no entry '{0}'")]
    NoSuchEntry(String),
    #[error("the entry '{0}' would land outside the folder")]
    EntryOutsideFolder(String),
    #[error("'{entry}' differs between {first} and {second}")]
    EntryDiffers {
        entry: String,
        first: String,
        second: String,
    },
    #[error("{file}: {error}")]
    Stats {
        file: String,
        error: hlslc_stats::ReadError,
    },
    #[error("cannot start threads: {0}")]
    Threads(#[from] rayon::ThreadPoolBuildError),
    #[error("cannot watch files: {0}")]
    Watch(#[from] notify::Error),
    #[error("cannot measure the passes: {0}")]
    Tracing(#[from] tracing::subscriber::SetGlobalDefaultError),
}

/// Says what was being done when an I/O error came.
pub trait IoContext<T> {
    /// The error reads `cannot ACTION SUBJECT: ...`.
    fn cannot(self, action: &'static str, subject: impl Display) -> CommandResult<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn cannot(self, action: &'static str, subject: impl Display) -> CommandResult<T> {
        self.map_err(|error| CommandError::Io {
            action,
            subject: subject.to_string(),
            error,
        })
    }
}
