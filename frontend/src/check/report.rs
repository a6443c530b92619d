//! Errors and warnings, and the limits that end checking early.

use std::cell::Cell;

use hlslc_common::{Diag, Diagnostics, Reported, Span, WarningLevel, WarningPragma};

use crate::limits::{self, Limit};

/// Counts the work that can outgrow the source, against [`limits::STEPS`].
///
/// All parts of the checker share one. They only add to it, even in queries. The parser looks at it
/// before each construct, so no query has to return an error for it.
#[derive(Default)]
pub struct Budget(Cell<u64>);

impl Budget {
    #[inline]
    pub fn spend(&self, steps: usize) {
        self.0.set(self.0.get() + steps as u64);
    }

    #[inline]
    pub fn is_exhausted(&self) -> bool {
        self.0.get() > limits::STEPS.max as u64
    }
}

/// The diagnostics of one check.
pub struct Reporter<'a> {
    diagnostics: &'a mut Diagnostics,
    /// The error for the first limit that was passed.
    stopped: Option<Reported>,
}

impl<'a> Reporter<'a> {
    pub(super) fn new(diagnostics: &'a mut Diagnostics) -> Self {
        Self {
            diagnostics,
            stopped: None,
        }
    }

    #[cold]
    pub fn error(&mut self, span: Span, kind: Diag, message: impl Into<String>) -> Reported {
        self.diagnostics.error(span, kind, message)
    }

    #[cold]
    pub fn warning(&mut self, span: Span, kind: Diag, message: impl Into<String>) {
        self.diagnostics.warning(span, kind, message);
    }

    /// Obeys a `#pragma warning`.
    pub fn set_warning_level(&mut self, code: u16, level: WarningLevel) {
        self.diagnostics.set_warning_level(code, level);
    }

    /// Obeys a `#pragma dxc diagnostic`.
    pub fn obey(&mut self, pragma: &WarningPragma) {
        self.diagnostics.obey(pragma);
    }

    /// Reports a limit, unless one has been passed before. Parsing stops at the next construct.
    #[cold]
    pub fn stop(&mut self, span: Span, limit: Limit) -> Reported {
        *self
            .stopped
            .get_or_insert_with(|| limit.report(self.diagnostics, span))
    }

    /// The error that [`Self::stop`] has given, if it has been called.
    #[inline]
    pub fn stopped(&self) -> Option<Reported> {
        self.stopped
    }

    #[inline]
    pub fn error_count(&self) -> usize {
        self.diagnostics.error_count()
    }

    /// Fails if there has been an error.
    pub fn check(&self) -> Result<(), Reported> {
        self.diagnostics.check()
    }
}
