//! What a pass is, and what it is given.

use hlslc_common::fixed_function::FixedFunction;
use hlslc_common::{Diagnostics, Reported};
use hlslc_vsir::{Program, Stage};

use crate::manager::Analyses;

/// Whether the pass changed the program, or that it reported an error.
pub type Outcome = Result<bool, Reported>;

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
    /// A pipeline that leaves the pass out may give illegal code, so bisection never skips it.
    pub required: bool,
    /// The passes that must have run before this one.
    pub after: &'static [&'static str],
    /// It leaves the blocks and their edges as they are, so analyses of the CFG stay true.
    pub keeps_cfg: bool,
    /// `None` for a pass from another crate, which [`Manager::outside`](crate::manager::Manager::outside) runs.
    pub run: Option<fn(&mut Program, &mut Context<'_>) -> Outcome>,
}

impl Pass {
    /// An optional pass on the generic stage.
    pub const fn new(
        name: &'static str,
        summary: &'static str,
        run: fn(&mut Program, &mut Context<'_>) -> Outcome,
    ) -> Self {
        Self {
            run: Some(run),
            ..Self::outside(name, summary)
        }
    }

    /// The same, from another crate.
    pub const fn outside(name: &'static str, summary: &'static str) -> Self {
        let (takes, gives) = (Stage::Generic, Stage::Generic);
        Self {
            name,
            summary,
            takes,
            gives,
            required: false,
            after: &[],
            keeps_cfg: false,
            run: None,
        }
    }

    /// Sets [`Self::required`].
    pub const fn required(self) -> Self {
        Self {
            required: true,
            ..self
        }
    }

    /// Sets [`Self::takes`] and [`Self::gives`].
    pub const fn stages(self, takes: Stage, gives: Stage) -> Self {
        Self {
            takes,
            gives,
            ..self
        }
    }

    /// Sets [`Self::keeps_cfg`].
    pub const fn keeps_cfg(self) -> Self {
        Self {
            keeps_cfg: true,
            ..self
        }
    }

    /// Sets [`Self::after`].
    pub const fn after(self, after: &'static [&'static str]) -> Self {
        Self { after, ..self }
    }
}

/// What a pass may use besides the program.
#[non_exhaustive]
pub struct Context<'a> {
    pub diagnostics: &'a mut Diagnostics,
    pub analyses: Analyses,
    /// The Direct3D 9 render state that the shader has to stand in for.
    pub fixed_function: Option<&'a FixedFunction>,
}

impl<'a> Context<'a> {
    /// A context that reports to `diagnostics`.
    pub fn new(diagnostics: &'a mut Diagnostics) -> Self {
        Self {
            diagnostics,
            analyses: Analyses::default(),
            fixed_function: None,
        }
    }
}
