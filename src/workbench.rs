//! Changing the passes of a compile, and watching them.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use hlslc_common::{Diag, Diagnostics, OptimisationLevel, Reported, Span};
use hlslc_passes::Context;
use hlslc_passes::manager::{self, Edit, LEVELS, Manager, Objection, Observer, Pipeline};
use hlslc_vsir::{Program, Stage};

use crate::pass::Pass;
use crate::stored::check_version;

type MakeObserver = Box<dyn Fn(&Program) -> Box<dyn Observer> + Send + Sync>;

/// Compares a program from plain lowering, if that gives one, with the one from the usual lowering.
type LoweringCheck = fn(Option<&Program>, &Program) -> Result<(), Objection>;

/// Why text is no pipeline, or an edit is impossible.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct PipelineError(String);

/// One `T` for each optimisation level, since the level chooses among pipelines of one name.
struct ByLevel<T>(Vec<T>);

impl<T> ByLevel<T> {
    fn new(
        make: impl Fn(OptimisationLevel) -> Result<T, manager::PipelineError>,
    ) -> Result<Self, PipelineError> {
        let all: Result<_, _> = LEVELS.into_iter().map(make).collect();
        all.map(Self)
            .map_err(|error| PipelineError(error.to_string()))
    }

    fn at(&self, level: OptimisationLevel) -> &T {
        &self.0[level as usize]
    }
}

struct TrackedEdit {
    edit: ByLevel<Edit>,
    /// Some pipeline has had the pass that it refers to.
    was_applied: AtomicBool,
}

/// Passes of your own, changes to the default pipelines, and checks on both. Give it to
/// [`Options::workbench`](crate::Options::workbench).
///
/// ```
/// # use hlslc::Workbench;
/// # use hlslc::pass::Pass;
/// let workbench = Workbench::new()
///     .pass(Pass::new("mine", "Does nothing yet.", |_| {}))
///     .insert_after("generic", "mine, fold")?
///     .disable_pass("hoist")?;
/// # Ok::<(), hlslc::PipelineError>(())
/// ```
#[derive(Default)]
pub struct Workbench {
    passes: Vec<Pass>,
    list: Option<ByLevel<Pipeline>>,
    edits: Vec<TrackedEdit>,
    /// The edits have been tried on some pipeline.
    has_edited: AtomicBool,
    verify: Option<bool>,
    bisect: Option<usize>,
    plain_lowering: bool,
    /// See [`Self::cache_key`]. Each line stands for one call that changed the pipelines.
    changes: String,
    pub(crate) observer: Option<MakeObserver>,
    pub(crate) lowering_check: Option<LoweringCheck>,
}

impl Workbench {
    /// One that changes nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes a pass known to the calls that follow, which can then name it.
    #[must_use]
    pub fn pass(mut self, pass: Pass) -> Self {
        self.passes.push(pass);
        self
    }

    /// Runs the passes of `text` in place of the default pipeline. If they stop short of what the
    /// target needs, the rest of the default follows them.
    pub fn pipeline(mut self, text: &str) -> Result<Self, PipelineError> {
        check_version(text, "pipeline").map_err(|error| PipelineError(error.to_string()))?;
        let outside = self.declarations();
        self.list = Some(ByLevel::new(|level| {
            Pipeline::parse(text, level, &outside)
        })?);
        self.note_change(("pipeline", text));
        Ok(self)
    }

    /// Runs the pipeline text `list` before each mention of `anchor`, which is a pass or a built-in
    /// pipeline such as `generic`. A pipeline that does not name the anchor stays as it is, so one
    /// workbench serves all targets. Edits apply in the order of the calls.
    pub fn insert_before(mut self, anchor: &str, list: &str) -> Result<Self, PipelineError> {
        self.note_change(("before", anchor, list));
        self.edit(|level, outside| {
            Edit::insert_before(anchor, Pipeline::parse(list, level, outside)?, outside)
        })
    }

    /// The same as [`insert_before`](Self::insert_before), but directly after each mention.
    pub fn insert_after(mut self, anchor: &str, list: &str) -> Result<Self, PipelineError> {
        self.note_change(("after", anchor, list));
        self.edit(|level, outside| {
            Edit::insert_after(anchor, Pipeline::parse(list, level, outside)?, outside)
        })
    }

    /// Leaves out an optional pass, or the optional part of one that legal code partly depends on.
    /// For a built-in pipeline it does so to each pass.
    pub fn disable_pass(mut self, name: &str) -> Result<Self, PipelineError> {
        self.note_change(("disable", name));
        self.edit(|_, outside| Edit::disable(name, outside))
    }

    /// Whether the verifier runs after every built-in pass, and the validator on DXBC that is
    /// written. By default they do in debug builds.
    #[must_use]
    pub fn verify(mut self, wanted: bool) -> Self {
        self.verify = Some(wanted);
        self
    }

    /// Skips the optional work of each shader's passes after the first `count` that have any.
    /// A count of 0 also brings [`plain_lowering`](Self::plain_lowering).
    #[must_use]
    pub fn bisect(mut self, count: usize) -> Self {
        self.bisect = Some(count);
        self
    }

    /// Lowering usually folds constants and inlines simple calls as it goes. This leaves both to the
    /// passes, where they can be watched.
    #[must_use]
    pub fn plain_lowering(mut self) -> Self {
        self.note_change("plain lowering");
        self.plain_lowering = true;
        self
    }

    fn declarations(&self) -> Vec<hlslc_passes::Pass> {
        self.passes.iter().map(|pass| pass.listed).collect()
    }

    fn note_change(&mut self, change: impl fmt::Debug) {
        writeln!(self.changes, "{change:?}").expect("a string takes any text");
    }

    fn edit(
        mut self,
        make: impl Fn(OptimisationLevel, &[hlslc_passes::Pass]) -> Result<Edit, manager::PipelineError>,
    ) -> Result<Self, PipelineError> {
        let outside = self.declarations();
        self.edits.push(TrackedEdit {
            edit: ByLevel::new(|level| make(level, &outside))?,
            was_applied: AtomicBool::new(false),
        });
        Ok(self)
    }
}

/// What a compile asks of its workbench.
impl Workbench {
    /// Text that is equal for two workbenches only if they give the same outputs. `None` if a cache
    /// must not stand in for a compile: it is watched or verified, or may run code that is not part
    /// of this compiler.
    #[cfg(feature = "batch")]
    pub(crate) fn cache_key(&self) -> Option<String> {
        let is_named = |pass: &Pass| self.changes.contains(pass.listed.name);
        // A pass that takes a built-in one's name also runs where a built-in pipeline is named.
        let overrides = |pass: &Pass| manager::passes().any(|it| it.name == pass.listed.name);
        let runs_outside_code = self.passes.iter().any(|it| is_named(it) || overrides(it));
        if runs_outside_code || self.observer.is_some() || self.verify == Some(true) {
            return None;
        }
        Some(format!("{}{:?}", self.changes, self.bisect))
    }

    /// The anchors of the edits that no pipeline so far has named; none before the first pipeline.
    #[cfg(feature = "cli")]
    pub(crate) fn unused_anchors(&self) -> impl Iterator<Item = &'static str> {
        let has_edited = self.has_edited.load(Ordering::Relaxed);
        self.edits
            .iter()
            .filter(move |tracked| has_edited && !tracked.was_applied.load(Ordering::Relaxed))
            .map(|tracked| tracked.edit.at(OptimisationLevel::O1).anchor())
    }

    pub(crate) fn changes_pipelines(&self) -> bool {
        self.list.is_some() || !self.edits.is_empty()
    }

    pub(crate) fn lowers_plainly(&self) -> bool {
        self.plain_lowering || self.bisect == Some(0)
    }

    pub(crate) fn verifies(&self) -> bool {
        self.verify.unwrap_or(Manager::default().verify)
    }

    /// The pipeline that was given, as it was given.
    pub(crate) fn own_pipeline(&self, level: OptimisationLevel) -> Option<&Pipeline> {
        Some(self.list.as_ref()?.at(level))
    }

    /// `pipeline` after all insertions and with the disabled passes left out.
    pub(crate) fn edited<'a>(
        &self,
        pipeline: &'a Pipeline,
        level: OptimisationLevel,
    ) -> Cow<'a, Pipeline> {
        self.has_edited.store(true, Ordering::Relaxed);
        let mut pipeline = Cow::Borrowed(pipeline);
        for tracked in &self.edits {
            if tracked.edit.at(level).apply(pipeline.to_mut()) {
                tracked.was_applied.store(true, Ordering::Relaxed);
            }
        }
        pipeline
    }

    /// What runs in place of `default` on a program in `stage`.
    pub(crate) fn in_place_of(
        &self,
        default: &Pipeline,
        level: OptimisationLevel,
        stage: Stage,
    ) -> Result<Pipeline, manager::PipelineError> {
        let default = self.edited(default, level);
        match self.own_pipeline(level) {
            Some(list) => self.edited(list, level).completed(&default, stage),
            None => Ok(default.into_owned()),
        }
    }

    /// Runs exactly `pipeline`. `usual` is the manager that would run it without a workbench.
    pub(crate) fn run(
        &self,
        usual: &Manager<'_>,
        pipeline: &Pipeline,
        program: &mut Program,
        diagnostics: &mut Diagnostics,
    ) -> Result<(), Reported> {
        // A test checks the order of the built-in pipelines.
        if (self.changes_pipelines() || !self.passes.is_empty())
            && let Err(error) = pipeline.check(program.stage)
        {
            return Err(diagnostics.error(Span::default(), Diag::InvalidOption, error.to_string()));
        }
        let mut observer = self.observer.as_ref().map(|make| make(program));
        let run_outside =
            |listed: &hlslc_passes::Pass, program: &mut Program, context: &mut Context<'_>| {
                let pass = self.passes.iter().find(|it| it.listed.name == listed.name);
                let pass = pass.expect("pipelines are parsed with the workbench's passes");
                Ok(pass.run(program, context))
            };
        let mut manager = Manager::default();
        manager.outside = &run_outside;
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
