//! Changing the passes of a compile, and watching them.

use std::borrow::Cow;
use std::fmt;

use hlslc_common::{Diag, Diagnostics, OptimisationLevel, Reported, Span};
use hlslc_passes::manager::{BuiltIn, LEVELS, Manager, Observer, Pipeline};
use hlslc_vsir::{Program, Stage};

use crate::pass::Pass;
use crate::stored::check_version;

type MakeObserver = Box<dyn Fn(&Program) -> Box<dyn Observer> + Send + Sync>;

/// Why text is no pipeline.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct PipelineError(String);

/// Passes of your own, a pipeline in place of the default, and checks on both. Give it to
/// [`Options::workbench`](crate::Options::workbench).
#[derive(Default)]
pub struct Workbench {
    passes: Vec<Pass>,
    /// By level, since a name in it may be that of a pipeline.
    pipelines: Option<Vec<Pipeline>>,
    verify: Option<bool>,
    bisect: Option<usize>,
    pub(crate) observer: Option<MakeObserver>,
}

impl Workbench {
    /// One that changes nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes a pass known to the next [`pipeline`](Self::pipeline).
    #[must_use]
    pub fn pass(mut self, pass: Pass) -> Self {
        self.passes.push(pass);
        self
    }

    /// Replaces the default pipeline, and turns the verifier on. If the text leaves out passes that the target needs,
    /// the rest of the default pipeline follows it.
    pub fn pipeline(mut self, text: &str) -> Result<Self, PipelineError> {
        check_version(text, "pipeline").map_err(PipelineError)?;
        let own: Vec<_> = self.passes.iter().map(|pass| pass.listed).collect();
        let parse = |&level| {
            Pipeline::parse(text, level, &own).map_err(|error| PipelineError(error.to_string()))
        };
        self.pipelines = Some(LEVELS.iter().map(parse).collect::<Result<_, _>>()?);
        Ok(self.verify(true))
    }

    /// Whether the verifier runs after every built-in pass, and the validator on DXBC that is written. By default they
    /// do in debug builds.
    #[must_use]
    pub fn verify(mut self, wanted: bool) -> Self {
        self.verify = Some(wanted);
        self
    }

    /// Skips each shader's optional passes after the first `count`.
    #[must_use]
    pub fn bisect(mut self, count: usize) -> Self {
        self.bisect = Some(count);
        self
    }

    pub(crate) fn verifies(&self) -> bool {
        self.verify.unwrap_or(Manager::default().verify)
    }

    /// The pipeline that was given, as it was given.
    pub(crate) fn own_pipeline(&self, level: OptimisationLevel) -> Option<&Pipeline> {
        Some(&self.pipelines.as_ref()?[level as usize])
    }

    /// What runs in place of `default`.
    pub(crate) fn replace<'a>(
        &self,
        default: &'a BuiltIn,
        level: OptimisationLevel,
        diagnostics: &mut Diagnostics,
    ) -> Result<Cow<'a, Pipeline>, Reported> {
        let Some(own) = self.own_pipeline(level) else {
            return Ok(Cow::Borrowed(default.at(level)));
        };
        let whole = own.completed(default.at(level), Stage::Generic);
        whole.map(Cow::Owned).map_err(|error| {
            diagnostics.error(Span::default(), Diag::InvalidOption, error.to_string())
        })
    }

    pub(crate) fn run(
        &self,
        usual: &Manager<'_>,
        pipeline: &Pipeline,
        program: &mut Program,
        diagnostics: &mut Diagnostics,
    ) -> Result<(), Reported> {
        pipeline.check(program.stage).map_err(|error| {
            diagnostics.error(Span::default(), Diag::InvalidOption, error.to_string())
        })?;
        let mut observer = self.observer.as_ref().map(|make| make(program));
        let outside = |listed: &hlslc_passes::Pass,
                       program: &mut Program,
                       context: &mut hlslc_passes::Context<'_>| {
            let pass = self
                .passes
                .iter()
                .find(|pass| pass.listed.name == listed.name);
            Ok(pass.is_some_and(|pass| pass.run(program, context)))
        };
        let mut manager = Manager::default();
        manager.outside = &outside;
        manager.fixed_function = usual.fixed_function;
        manager.verify = self.verifies();
        manager.bisect = self.bisect;
        manager.observer = observer.as_deref_mut().map(|observer| observer as _);
        manager.run(pipeline, program, diagnostics)
    }
}

impl fmt::Debug for Workbench {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Workbench")
            .field("verify", &self.verify)
            .field("bisect", &self.bisect)
            .finish_non_exhaustive()
    }
}
