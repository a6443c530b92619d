//! The declaration of a pass: what the manager knows of it without running it.

use hlslc_common::Reported;
use hlslc_vsir::{Program, Stage};

use crate::analysis::Preserved;
use crate::{Context, Parameter};

/// Whether the pass changed the program, or that it reported an error.
///
/// `Ok(false)` is a promise: the manager keeps every analysis, and a `repeat` may stop.
pub type Outcome = Result<bool, Reported>;

/// The function that does the work of a built-in pass.
pub type Run = fn(&mut Program, &mut Context<'_>) -> Outcome;

/// How much of a pass's work legal code depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Necessity {
    /// None. Bisection may skip the pass, and a user may disable it.
    Optional,
    /// Some. The pass takes the switch `required`, under which it leaves out what is only
    /// profitable. Bisection and disabling turn that switch on in place of skipping the pass.
    PartlyRequired,
    /// All.
    Required,
}

/// One named step of a pipeline.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Pass {
    pub name: &'static str,
    /// One sentence, for `hlslc passes`.
    pub summary: &'static str,
    /// The stage that the program must be in.
    pub takes: Stage,
    /// The stage that it is in afterwards; the manager records it.
    pub gives: Stage,
    /// Whether a pipeline without the pass may give illegal code.
    pub required: bool,
    has_optional_part: bool,
    /// The passes that must have run before this one.
    pub after: &'static [&'static str],
    /// A user's list that names that pass but not this one gets this one before it.
    pub implied_before: Option<&'static str>,
    /// What pipeline text may give the pass in angle brackets.
    pub parameters: &'static [Parameter],
    /// The analyses that stay true when the pass changes the program.
    pub preserves: Preserved,
    /// The shader is meant to compute something else afterwards, so `--check-passes` does not
    /// compare across the pass.
    pub changes_results: bool,
    /// `None` for a pass from another crate, which
    /// [`Manager::outside`](crate::manager::Manager::outside) runs.
    pub run: Option<Run>,
}

impl Pass {
    /// An optional pass on the generic stage, which preserves no analysis.
    pub const fn new(name: &'static str, summary: &'static str, run: Run) -> Self {
        Self {
            run: Some(run),
            ..Self::outside(name, summary)
        }
    }

    /// The same, from another crate.
    pub const fn outside(name: &'static str, summary: &'static str) -> Self {
        Self {
            name,
            summary,
            takes: Stage::Generic,
            gives: Stage::Generic,
            required: false,
            has_optional_part: false,
            after: &[],
            implied_before: None,
            parameters: &[],
            preserves: Preserved::empty(),
            changes_results: false,
            run: None,
        }
    }

    /// Makes the pass [`Necessity::Required`].
    pub const fn required(mut self) -> Self {
        self.required = true;
        self.has_optional_part = false;
        self
    }

    /// Makes the pass [`Necessity::PartlyRequired`]. It asks [`Context::only_required`].
    pub const fn partly_required(mut self) -> Self {
        self.required = true;
        self.has_optional_part = true;
        self
    }

    /// Sets [`Self::takes`] and [`Self::gives`].
    pub const fn stages(mut self, takes: Stage, gives: Stage) -> Self {
        self.takes = takes;
        self.gives = gives;
        self
    }

    /// Sets [`Self::after`].
    pub const fn after(mut self, names: &'static [&'static str]) -> Self {
        self.after = names;
        self
    }

    /// Sets [`Self::implied_before`]. This is for a pass in the middle of a default pipeline that
    /// stored pipeline files may not name.
    pub const fn implied_before(mut self, name: &'static str) -> Self {
        self.implied_before = Some(name);
        self
    }

    /// Sets [`Self::parameters`].
    pub const fn parameters(mut self, parameters: &'static [Parameter]) -> Self {
        self.parameters = parameters;
        self
    }

    /// Sets [`Self::preserves`].
    pub const fn preserves(mut self, analyses: Preserved) -> Self {
        self.preserves = analyses;
        self
    }

    /// Sets [`Self::changes_results`].
    pub const fn changes_results(mut self) -> Self {
        self.changes_results = true;
        self
    }

    /// A pass that moves the program to another stage is never optional.
    pub fn necessity(&self) -> Necessity {
        if self.has_optional_part {
            Necessity::PartlyRequired
        } else if self.required || self.takes != self.gives {
            Necessity::Required
        } else {
            Necessity::Optional
        }
    }
}
