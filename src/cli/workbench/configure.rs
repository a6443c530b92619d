//! Making a [`Workbench`] of the options that change or watch the passes.

use std::sync::Arc;

use hlslc_passes::manager;

use super::options::Insertion;
use super::watch::{Selection, Watching};
use super::{Scope, WorkbenchOptions};
use crate::Workbench;
use crate::cli::Context;
use crate::cli::error::{CommandError, CommandResult, IoContext};
use crate::files::path_of;

/// What the options ask to be done around the passes.
pub fn watching(
    options: &WorkbenchOptions,
    context: &Context<'_>,
    scope: Scope,
) -> CommandResult<Watching> {
    let select = |option, names| select(option, names, context);
    let reports_changes = options.profile.wants_report() && scope == Scope::OneSource;
    Ok(Watching {
        print_before: select("--print-before", &options.print_before)?,
        print_after: select("--print-after", &options.print_after)?,
        print_changed: options.print_changed,
        print_bisection: options.opt_bisect.is_some(),
        remarks: select("--remarks", &options.remarks)?,
        check: select("--check-passes", &options.check_passes)?,
        reproducers: options.reproducers.as_deref().map(path_of),
        histories: reports_changes.then(Arc::default),
        passes_run: Default::default(),
    })
}

/// The passes that `option` has been given the `names` of.
fn select(
    option: &'static str,
    names: &[String],
    context: &Context<'_>,
) -> CommandResult<Selection> {
    let mut selected = Vec::new();
    for name in names {
        let name = manager::resolve_alias(name).to_owned();
        let outside = context.passes.iter().map(|pass| &pass.listed);
        let is_known = name == Selection::ALL
            || (name == Selection::LOWERING && option == "--check-passes")
            || manager::passes()
                .chain(outside)
                .any(|pass| pass.name == name);
        if is_known {
            selected.push(name);
        } else if manager::pipelines().any(|(pipeline, _)| pipeline == name) {
            return Err(CommandError::NotAPass { option, name });
        } else {
            return Err(CommandError::UnknownPass { option, name });
        }
    }
    Ok(Selection(selected))
}

/// `None` if the passes are neither changed nor watched. `fallback` is the pipeline if the options
/// name none.
pub fn workbench(
    options: &WorkbenchOptions,
    context: &Context<'_>,
    scope: Scope,
    watching: &Arc<Watching>,
    fallback: Option<&str>,
) -> CommandResult<Option<Arc<Workbench>>> {
    let file = match &options.pipeline {
        Some(name) => Some(context.files.load(name).cannot("read", name)?),
        None => None,
    };
    let in_file = file.as_ref().map(|file| file.source().text());
    let pipeline = in_file.or(options.passes.as_deref()).or(fallback);
    let is_changed = pipeline.is_some() || options.edits_pipelines() || options.plain_lowering;
    let is_watched = watching.is_wanted() || options.verify;
    if !is_changed && !is_watched {
        return Ok(None);
    }

    let mut workbench = Workbench::new();
    for pass in context.passes.iter() {
        workbench = workbench.pass(pass.clone());
    }
    if let Some(text) = pipeline {
        workbench = workbench.pipeline(text)?;
    }
    workbench = with_edits(workbench, options)?;
    if options.plain_lowering {
        workbench = workbench.plain_lowering();
    }
    if let Some(count) = options.opt_bisect {
        workbench = workbench.bisect(count);
    }
    if options.verify || watching.check.has(Selection::ALL) {
        workbench = workbench.verify(true);
    }
    // Being ready to leave a reproducer would cost a batch its cache, and a copy after each change.
    if is_watched || scope == Scope::OneSource {
        workbench = watching.clone().attach(workbench);
    }
    Ok(Some(Arc::new(workbench)))
}

/// Passes are disabled last, so that one can be replaced by what is inserted beside it.
fn with_edits(mut workbench: Workbench, options: &WorkbenchOptions) -> CommandResult<Workbench> {
    for insertion in &options.insert_before {
        workbench = workbench.insert_before(&insertion.anchor, &insertion.list)?;
    }
    for insertion in joined_by_anchor(&options.insert_after) {
        workbench = workbench.insert_after(&insertion.anchor, &insertion.list)?;
    }
    for name in &options.disable_pass {
        workbench = workbench.disable_pass(name)?;
    }
    Ok(workbench)
}

/// Several insertions after one pass are to run in the order of the command line. Made one by one,
/// each would go directly after the pass, and so before the earlier ones.
fn joined_by_anchor(insertions: &[Insertion]) -> Vec<Insertion> {
    let mut joined: Vec<Insertion> = Vec::new();
    for insertion in insertions {
        match joined.iter_mut().find(|it| it.anchor == insertion.anchor) {
            Some(earlier) => earlier.list += &format!("\n{}", insertion.list),
            None => joined.push(insertion.clone()),
        }
    }
    joined
}
