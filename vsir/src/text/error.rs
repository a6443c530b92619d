//! What can be wrong with VSIR text.

use super::VERSION;
use crate::verify::Violation;

/// Why text is not a program.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct ParseError {
    /// From 1.
    pub line: usize,
    pub problem: Problem,
}

/// What is wrong with one line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    #[error("expected {expected}, found `{found}`")]
    Unexpected { expected: String, found: String },
    #[error("expected {0}, found the end of the line")]
    UnexpectedEnd(String),
    #[error("this is VSIR text of version {0}, and only versions 1 to {VERSION} can be read")]
    Version(u32),
    #[error("brackets nest more than {0} deep")]
    TooDeep(u32),
    #[error("expected a list of {0}")]
    ListLength(usize),
    #[error("`{0}` is defined twice")]
    DefinedTwice(String),
    #[error("the block has no terminator")]
    NoTerminator,
    #[error("the block before this one has no terminator")]
    NoTerminatorBefore,
    #[error("this stands outside any block")]
    OutsideBlock,
    #[error("too many operands")]
    TooManyOperands,
    #[error("too many operands stand before `{0}`")]
    TooManyOperandsBefore(&'static str),
    #[error("expected an operand of one lane")]
    NotOneLane,
    #[error("there are more homes than lanes")]
    TooManyHomes,
    #[error("only a library has units, and each has an entry function")]
    MisplacedUnit,
    #[error(transparent)]
    Invalid(#[from] Violation),
}

pub(super) type Parsed<T> = Result<T, Problem>;

/// `found` is a token, which is empty at the end of the line.
pub(super) fn unexpected(found: &str, expected: &str) -> Problem {
    let expected = expected.to_owned();
    if found.is_empty() {
        return Problem::UnexpectedEnd(expected);
    }
    Problem::Unexpected {
        expected,
        found: found.to_owned(),
    }
}
