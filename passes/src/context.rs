//! What a running pass is given besides the program.

use std::cell::RefCell;
use std::fmt;

use hlslc_common::fixed_function::FixedFunction;
use hlslc_common::{Diagnostics, Span};

use crate::analysis::Analyses;
use crate::{Arguments, Parameter};

/// What a pass may use besides the program. The fields can be borrowed one by one.
#[non_exhaustive]
pub struct Context<'a> {
    pub diagnostics: &'a mut Diagnostics,
    pub analyses: &'a mut Analyses,
    /// What the pipeline's text gives this run of the pass.
    pub arguments: &'a Arguments,
    pub log: Log<'a>,
    /// The Direct3D 9 render state that the shader has to stand in for.
    pub fixed_function: Option<&'a FixedFunction>,
}

impl Context<'_> {
    /// Whether a [partly required](crate::Necessity::PartlyRequired) pass is to leave out what is
    /// only profitable.
    pub fn only_required(&self) -> bool {
        self.arguments.is_on(Parameter::REQUIRED.name)
    }

    /// See [`Log::remark`].
    #[inline]
    pub fn remark(&self, span: Span, message: impl fmt::Display) {
        self.log.remark(span, message);
    }

    /// See [`Log::count`].
    #[inline]
    pub fn count(&self, counter: &'static str, amount: usize) {
        self.log.count(counter, amount);
    }
}

/// Why a pass did or did not do something at one place in the source.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Remark {
    pub span: Span,
    pub message: String,
}

/// Where a pass's remarks and counters go. It is `Copy`, so any helper of the pass can hold one.
/// While nobody listens, as with the default, each call costs one test.
#[derive(Clone, Copy, Debug, Default)]
pub struct Log<'a> {
    pub(crate) remarks: Option<&'a RefCell<Vec<Remark>>>,
    pub(crate) counters: Option<&'a RefCell<Vec<(&'static str, u64)>>>,
}

impl Log<'_> {
    /// Whether remarks are kept. Ask before doing work that only a remark needs.
    #[inline]
    pub fn wants_remarks(self) -> bool {
        self.remarks.is_some()
    }

    /// Tells the user of `--remarks` about a decision at `span`. Give it `format_args!(..)`, which
    /// is formatted only if remarks are kept.
    #[inline]
    pub fn remark(self, span: Span, message: impl fmt::Display) {
        if let Some(remarks) = self.remarks {
            let message = message.to_string();
            remarks.borrow_mut().push(Remark { span, message });
        }
    }

    /// Adds to one of the pass's counters, such as `loops-unrolled`.
    #[inline]
    pub fn count(self, counter: &'static str, amount: usize) {
        let Some(counters) = self.counters else {
            return;
        };
        let mut counters = counters.borrow_mut();
        match counters.iter_mut().find(|(name, _)| *name == counter) {
            Some((_, total)) => *total += amount as u64,
            None => counters.push((counter, amount as u64)),
        }
    }
}
