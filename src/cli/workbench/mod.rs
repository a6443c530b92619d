//! The command's options for those who write passes.

mod configure;
pub mod graph;
mod options;
mod report;
mod watch;

use std::sync::Arc;

pub use self::options::{WorkbenchOptions, take_options};
use self::watch::Watching;
use super::error::CommandResult;
use super::profile::Profiler;
use super::{Context, render};
use crate::{Error, Workbench};

/// Starts the line of a `.vsir` file that says what `hlslc opt` runs on it.
pub const PASSES_COMMENT: &str = "// passes:";

/// Whether a second compile under [`reproducing`] would leave a reproducer.
pub fn is_fault_of_a_pass(error: &Error) -> bool {
    error.diagnostics.iter().any(|diagnostic| {
        diagnostic
            .message
            .starts_with("internal error: in the pass")
    })
}

/// A workbench that only writes reproducers.
pub fn reproducing() -> Arc<Workbench> {
    Arc::new(Arc::new(Watching::default()).attach(Workbench::new()))
}

/// How much a command compiles. A report shows each pass's changes only for one source.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Scope {
    #[default]
    OneSource,
    Batch,
}

/// What the options ask of one run of the command.
#[derive(Default)]
pub struct Session {
    /// None if the passes are neither changed nor watched.
    pub workbench: Option<Arc<Workbench>>,
    scope: Scope,
    watching: Arc<Watching>,
    pub profiler: Profiler,
}

impl Session {
    pub fn start(
        options: &WorkbenchOptions,
        context: &Context<'_>,
        scope: Scope,
    ) -> CommandResult<Self> {
        Self::with_pipeline(options, context, scope, None)
    }

    /// `fallback` runs if the options name no passes.
    pub fn with_pipeline(
        options: &WorkbenchOptions,
        context: &Context<'_>,
        scope: Scope,
        fallback: Option<&str>,
    ) -> CommandResult<Self> {
        crate::cli::render::choose_form(options.diagnostics.unwrap_or_default());
        let watching = Arc::new(configure::watching(options, context, scope)?);
        let workbench = configure::workbench(options, context, scope, &watching, fallback)?;
        Ok(Self {
            workbench,
            scope,
            watching,
            profiler: Profiler::start(&options.profile)?,
        })
    }

    /// Starts a run of a list: reads the file of `--pipeline` again, and forgets the last run's times.
    pub fn reload(
        &mut self,
        options: &WorkbenchOptions,
        context: &Context<'_>,
    ) -> CommandResult<()> {
        self.workbench = configure::workbench(options, context, self.scope, &self.watching, None)?;
        self.profiler.restart();
        Ok(())
    }

    /// The files that [`finish`](Self::finish) writes. The caller claims them.
    pub fn outputs(&self) -> impl Iterator<Item = &str> {
        self.profiler.options.outputs()
    }

    /// Prints and writes what has been measured. `title` names the source or the list.
    pub fn finish(self, title: &str) -> CommandResult<()> {
        self.warn_of_idle_options();
        let histories = self.watching.histories.as_ref();
        let histories = histories.map(|all| all.take()).unwrap_or_default();
        self.profiler.finish(title, &report::html(&histories))
    }

    /// Names the edits and checks that have reached no job.
    fn warn_of_idle_options(&self) {
        let warn = |name: &str, consequence: &str| {
            render::to_stderr(&format!(
                "hlslc: warning: no pipeline that ran has '{name}', so {consequence}\n"
            ));
        };
        if let Some(workbench) = &self.workbench {
            for anchor in workbench.unused_anchors() {
                warn(anchor, "its edit did nothing");
            }
        }
        for pass in self.watching.checks_without_a_run() {
            warn(pass, "it was not checked");
        }
    }
}
