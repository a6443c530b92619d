//! What can be wrong with a list, or with one of its lines.

use super::condition::ConditionError;
use super::template::{MOST_PERMUTATIONS, TemplateError};
use crate::cli::claims::Clash;
use crate::invocation::OptionError;
use crate::stored::VersionError;

/// Why a combination is no job. It fails, and the others go on.
#[derive(Debug, thiserror::Error)]
pub enum LineError {
    #[error(transparent)]
    Template(#[from] TemplateError),
    #[error(transparent)]
    Option(#[from] OptionError),
    #[error("in the condition '{condition}': {error}")]
    Condition {
        condition: String,
        error: ConditionError,
    },
    #[error("{{{name}}} in {text} is not a macro of this line, profile, entry or source")]
    UnknownName { name: String, text: String },
    #[error("'{0}' has no meaning in a config")]
    NotForConfig(String),
    #[error("-T is missing")]
    NoStage,
    #[error("-O takes a number from 0 to 3")]
    BadLevel,
}

/// Why no job of a list runs.
#[derive(Debug)]
pub struct ListError {
    line: Option<usize>,
    fault: ListFault,
}

/// Jobs are described as in `line 3 FOG=1`.
#[derive(Debug, thiserror::Error)]
pub enum ListFault {
    #[error(transparent)]
    Version(#[from] VersionError),
    #[error("a config has only #ifdef NAME, #if 0, #if 1, #else and #endif")]
    Directive,
    #[error("the list passes the limit of {MOST_PERMUTATIONS} permutations")]
    TooManyPermutations,
    #[error(transparent)]
    Clash(#[from] Clash),
    #[error("{output} is an output of [{job}] and of the command itself")]
    OutputOfCommand { output: String, job: String },
    #[error("{output} is named for two outputs [{job}]")]
    OutputTwiceInJob { output: String, job: String },
    #[error("two jobs write {output}: [{job}] and [{earlier}]")]
    OutputOfTwoJobs {
        output: String,
        job: String,
        earlier: String,
    },
    #[error("the jobs of {0} cannot be kept in one shard")]
    BlobAcrossShards(String),
}

impl ListFault {
    pub fn at_line(self, number: usize) -> ListError {
        ListError {
            line: Some(number),
            fault: self,
        }
    }
}

impl From<Clash> for ListError {
    fn from(clash: Clash) -> Self {
        Self {
            line: None,
            fault: clash.into(),
        }
    }
}

impl ListError {
    /// The error as a diagnostic about the list called `name`.
    pub fn in_list(&self, name: &str) -> String {
        match self.line {
            Some(line) => format!("{name}({line},1): error: {}", self.fault),
            None => format!("{name}: error: {}", self.fault),
        }
    }
}
