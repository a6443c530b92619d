//! A committed list of checks that are known to fail.

use std::collections::HashMap;

use anyhow::{Context, Result};

/// Each check's name, and why it fails.
pub struct Failures(HashMap<&'static str, &'static str>);

impl Failures {
    /// Reads paragraphs that have a reason after `#`, and then one check a line. Only the first
    /// line of a reason is kept.
    pub fn parse(path: &str, text: &'static str) -> Result<Self> {
        let mut failures = HashMap::new();
        let mut reason = None;
        for line in text.lines().map(str::trim) {
            if let Some(comment) = line.strip_prefix('#') {
                reason.get_or_insert(comment.trim());
            } else if line.is_empty() {
                reason = None;
            } else {
                let reason = reason.with_context(|| format!("{path}: {line} has no reason"))?;
                failures.insert(line, reason);
            }
        }
        Ok(Self(failures))
    }

    pub fn reason(&self, check: &str) -> Option<&'static str> {
        self.0.get(check).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::Failures;

    #[test]
    fn every_failure_needs_a_reason() {
        let failures = Failures::parse("list", "# Why.\n# More.\na:1 2-3/direct\n").unwrap();
        assert_eq!(failures.reason("a:1 2-3/direct"), Some("Why."));
        assert!(Failures::parse("list", "# Why.\n\na:1 2-3/direct\n").is_err());
        assert!(Failures::parse("list", include_str!("../known-failures.txt")).is_ok());
    }
}
