//! Checks, their verdicts, and the lines in which a worker sends them.

use std::fmt;

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    Failed(String),
    Skipped(String),
}

#[derive(Debug, PartialEq, Eq)]
pub struct Check {
    /// As in `loop:120 4-5/direct`.
    pub name: String,
    pub verdict: Verdict,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Message {
    /// The check with this name has started, and is to blame if the worker dies.
    Started(String),
    Finished(Check),
    FileDone,
}

/// Starts each message, to tell it from whatever a driver prints.
const MARK: &str = "worker";

impl fmt::Display for Message {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Started(name) => write!(out, "{MARK}\tstarted\t{name}"),
            Self::Finished(Check { name, verdict }) => {
                let (word, why) = match verdict {
                    Verdict::Passed => return write!(out, "{MARK}\tpassed\t{name}"),
                    Verdict::Skipped(why) => ("skipped", why),
                    Verdict::Failed(why) => ("failed", why),
                };
                let one_line = why.split_whitespace().collect::<Vec<_>>().join(" ");
                write!(out, "{MARK}\t{word}\t{name}\t{one_line}")
            }
            Self::FileDone => write!(out, "{MARK}\tdone"),
        }
    }
}

impl Message {
    pub fn parse(line: &str) -> Option<Self> {
        let finished = |name: &str, verdict| {
            Self::Finished(Check {
                name: name.to_owned(),
                verdict,
            })
        };
        Some(match line.split('\t').collect::<Vec<_>>()[..] {
            [MARK, "started", name] => Self::Started(name.to_owned()),
            [MARK, "passed", name] => finished(name, Verdict::Passed),
            [MARK, "skipped", name, why] => finished(name, Verdict::Skipped(why.to_owned())),
            [MARK, "failed", name, why] => finished(name, Verdict::Failed(why.to_owned())),
            [MARK, "done"] => Self::FileDone,
            _ => return None,
        })
    }
}

pub fn totals<'a>(checks: impl Iterator<Item = &'a Check>) -> String {
    let mut passed = 0;
    let mut failed = 0;
    let mut skipped = 0;
    for check in checks {
        match check.verdict {
            Verdict::Passed => passed += 1,
            Verdict::Failed(_) => failed += 1,
            Verdict::Skipped(_) => skipped += 1,
        }
    }
    format!("{passed} passed, {failed} failed, {skipped} skipped")
}

#[cfg(test)]
mod tests {
    use super::{Check, Message, Verdict};

    #[test]
    fn a_reason_of_several_lines_stays_one_message() {
        let failed = |why: &str| {
            Message::Finished(Check {
                name: "a:1 2-3/direct".into(),
                verdict: Verdict::Failed(why.into()),
            })
        };
        assert_eq!(
            Message::parse(&failed("one\n\ttwo").to_string()),
            Some(failed("one two"))
        );
        assert_eq!(
            Message::parse("WARNING: lavapipe is not a conformant implementation"),
            None
        );
    }
}
