//! What can be wrong with an FXC command line.

use std::io;

use super::words::{DEEPEST_RESPONSE_FILE, MOST_WORDS};

#[derive(Debug, thiserror::Error)]
pub enum OptionError {
    #[error("unknown option '{0}'")]
    Unknown(String),
    #[error("the option -{0} is not supported")]
    Unsupported(&'static str),
    #[error("{0} needs its value")]
    MissingValue(String),
    #[error("'{value}' is not {expected}")]
    BadValue {
        value: String,
        expected: &'static str,
    },
    #[error("-D {0} names no macro")]
    NoMacro(String),
    #[error("no input file is named")]
    NoInput,
    #[error("there is more than one input: '{0}' and '{1}'")]
    TwoInputs(String, String),
    #[error("{0} and {1} contradict each other")]
    Contradiction(&'static str, &'static str),
    #[error("-extractrootsignature needs a file to write")]
    NoRootSignatureFile,
    #[error("-MD needs an output to name the depfile after")]
    NoDepfileName,
    #[error("a depfile needs an output or -MT")]
    NoDepfileTarget,
    #[error("-P and --emit write only text, to one file")]
    NotForText,
    #[error("GLSL and Metal have no listing: use -Fo")]
    NotForSource,
    #[error("{option} does not apply to SPIR-V, which {reason}")]
    NotForSpirv {
        option: &'static str,
        reason: &'static str,
    },
    #[error("cannot read the response file {name}: {error}")]
    ResponseFile { name: String, error: io::Error },
    #[error(
        "{0}: response files pass the limit of {DEEPEST_RESPONSE_FILE} levels or {MOST_WORDS} words"
    )]
    ResponseFileLimit(String),
}

/// A command line that makes no sense, and its input if it names one.
#[derive(Debug)]
pub struct Refusal<E = OptionError> {
    pub input: Option<String>,
    pub error: E,
}

impl<E> Refusal<E> {
    pub fn new(input: Option<&str>, error: impl Into<E>) -> Self {
        Self {
            input: input.map(String::from),
            error: error.into(),
        }
    }

    pub fn convert<F: From<E>>(self) -> Refusal<F> {
        Refusal {
            input: self.input,
            error: self.error.into(),
        }
    }
}
