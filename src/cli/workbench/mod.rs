//! The command's options for those who write passes.

pub mod graph;
mod options;
mod report;
mod timing;
mod watch;

use std::sync::Arc;

use hlslc_passes::manager;

use self::options::TimeForm;
pub use self::options::{WorkbenchOptions, take_options};
use self::timing::Timings;
use self::watch::Wishes;
use super::error::{CommandError, CommandResult, IoContext};
use super::{Context, render, write_output};
use crate::disk::atomic::Folders;
use crate::files::path_of;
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
    Arc::new(Arc::new(Wishes::default()).attach(Workbench::new()))
}

/// How much a command compiles. A report shows each pass's changes only for one source.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    OneSource,
    Batch,
}

/// What the options ask of one run of the command.
#[derive(Default)]
pub struct Session {
    /// None if the passes are neither changed nor watched.
    pub workbench: Option<Arc<Workbench>>,
    wishes: Arc<Wishes>,
    timings: Option<Arc<Timings>>,
    time_form: Option<TimeForm>,
    trace: Option<String>,
    report: Option<String>,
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
        let time_form = options.time_passes;
        let trace = options.trace.clone();
        let report = options.report.clone();
        let wishes = Arc::new(Wishes {
            print_after: options.print_after.clone(),
            print_changed: options.print_changed,
            print_numbers: options.opt_bisect.is_some(),
            check: options.check_passes,
            reproducers: options.reproducers.as_deref().map(path_of),
            snapshots: (report.is_some() && scope == Scope::OneSource).then(Default::default),
        });
        let known = || manager::passes().chain(context.passes.iter().map(|pass| &pass.listed));
        let is_known = |name: &String| name == "all" || known().any(|pass| pass.name == name);
        if let Some(name) = wishes.print_after.iter().find(|name| !is_known(name)) {
            return Err(CommandError::UnknownPass {
                option: "--print-after",
                name: name.clone(),
            });
        }

        let workbench = configure(options, context, &wishes, fallback)?;
        let timings = (time_form.is_some() || trace.is_some() || report.is_some())
            .then(|| Timings::install(trace.is_some()));
        Ok(Self {
            workbench,
            wishes,
            timings: timings.transpose()?,
            time_form,
            trace,
            report,
        })
    }

    /// Reads the file of `--pipeline` again.
    pub fn reload(
        &mut self,
        options: &WorkbenchOptions,
        context: &Context<'_>,
    ) -> CommandResult<()> {
        self.workbench = configure(options, context, &self.wishes, None)?;
        Ok(())
    }

    /// The files that [`finish`](Self::finish) writes. The caller claims them.
    pub fn outputs(&self) -> impl Iterator<Item = &str> {
        self.trace.iter().chain(&self.report).map(String::as_str)
    }

    /// Prints and writes what has been measured. `title` names the source or the list.
    pub fn finish(self, title: &str) -> CommandResult<()> {
        let Some(timings) = self.timings else {
            return Ok(());
        };
        let totals = timings.take();
        match self.time_form {
            Some(TimeForm::Json) => render::to_stderr(&format!("{:#}\n", totals.to_json())),
            Some(TimeForm::Table) => render::to_stderr(&totals.to_table()),
            None => {}
        }
        if let Some(path) = &self.trace {
            write_output(
                path,
                totals.to_chrome_trace().as_bytes(),
                Folders::MustExist,
            )?;
        }
        if let Some(path) = &self.report {
            write_output(
                path,
                report::page(title, &totals, &self.wishes.take_snapshots()).as_bytes(),
                Folders::MustExist,
            )?;
        }
        Ok(())
    }
}

/// None if the passes are neither changed nor watched.
fn configure(
    options: &WorkbenchOptions,
    context: &Context<'_>,
    wishes: &Arc<Wishes>,
    fallback: Option<&str>,
) -> CommandResult<Option<Arc<Workbench>>> {
    let read = |name: &str| context.files.load(name).cannot("read", name);
    let file = options.pipeline.as_deref().map(read).transpose()?;
    let pipeline = file
        .as_ref()
        .map(|file| file.source().text())
        .or(options.passes.as_deref())
        .or(fallback);
    let mut workbench = context
        .passes
        .iter()
        .cloned()
        .fold(Workbench::new(), Workbench::pass);
    if let Some(text) = pipeline {
        workbench = workbench.pipeline(text)?;
    }
    if let Some(count) = options.opt_bisect {
        workbench = workbench.bisect(count);
    }
    let verify = options.verify || wishes.check;
    if verify {
        workbench = workbench.verify(true);
    }
    Ok((pipeline.is_some() || verify || wishes.any())
        .then(|| Arc::new(wishes.clone().attach(workbench))))
}
