//! Errors and warnings, and the limits that end checking early.

use std::cell::Cell;

use hlslc_common::{Diag, Diagnostics, Name, Reported, Span, WarningLevel, WarningPragma};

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
    /// While there is one, it takes all diagnostics but those of limits.
    trial: Trial,
    /// The instances of templates that are being read, each with where it is needed. The innermost
    /// is last.
    pub instances: Vec<(Name, Span)>,
}

/// The diagnostics of something that is only tried, and never shown.
pub type Trial = Option<Box<Diagnostics>>;

impl<'a> Reporter<'a> {
    pub(super) fn new(diagnostics: &'a mut Diagnostics) -> Self {
        Self {
            diagnostics,
            stopped: None,
            trial: None,
            instances: Vec::new(),
        }
    }

    #[cold]
    pub fn error(&mut self, span: Span, kind: Diag, message: impl Into<String>) -> Reported {
        if let Some(trial) = &mut self.trial {
            return trial.error(span, kind, message);
        }
        let reported = self.diagnostics.error(span, kind, message);
        self.note_instances();
        reported
    }

    #[cold]
    pub fn warning(&mut self, span: Span, kind: Diag, message: impl Into<String>) {
        if self.trial.is_none() {
            let count = self.diagnostics.items().len();
            self.diagnostics.warning(span, kind, message);
            if self.diagnostics.items().len() > count {
                self.note_instances();
            }
        }
    }

    /// Adds a note to what has just been reported.
    #[cold]
    pub fn note(&mut self, span: Span, message: impl Into<String>) {
        if self.trial.is_none() {
            self.diagnostics.note(span, message);
        }
    }

    /// Whether a note is worth working out: it would be shown, under one of the first errors.
    pub fn wants_advice(&self, most_errors: usize) -> bool {
        self.trial.is_none() && self.diagnostics.error_count() <= most_errors
    }

    fn note_instances(&mut self) {
        for (name, span) in self.instances.iter().rev() {
            self.diagnostics
                .note(*span, format!("in '{name}', which is instantiated here"));
        }
    }

    /// Hides diagnostics until [`Self::end_trial`], which has to be given the result.
    pub fn begin_trial(&mut self) -> Trial {
        self.trial.replace(Box::new(Diagnostics::new("")))
    }

    /// Shows diagnostics until [`Self::end_trial`], which has to be given the result.
    pub fn suspend_trial(&mut self) -> Trial {
        self.trial.take()
    }

    /// Goes back to the `outer` trial, and says whether no error was hidden.
    pub fn end_trial(&mut self, outer: Trial) -> bool {
        std::mem::replace(&mut self.trial, outer).is_none_or(|own| own.error_count() == 0)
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
        if let Some(earlier) = self.stopped {
            return earlier;
        }
        let reported = limit.report(self.diagnostics, span);
        self.note_instances();
        *self.stopped.insert(reported)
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
