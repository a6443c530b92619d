//! `--emit`: a compile that stops early and prints its IR.

use std::borrow::Cow;

use hlslc_common::{Diag, Diagnostics, Reported, Span};
use hlslc_passes::manager::Pipeline;
use hlslc_vsir::Program;

use super::workbench::graph;
use crate::compile::{self, Job, Progress};
use crate::invocation::Emit;
use crate::outcome::guarded;
use crate::{Error, Flags, Includes, Options, Output, ShaderKind, SourceFile};

pub fn from_source(
    file: &SourceFile,
    options: &Options,
    includes: &mut dyn Includes,
    form: Emit,
) -> Result<Output, Error> {
    compile::with_warnings(guarded(file.name(), |diagnostics| {
        let job = Job::new(options, diagnostics)?;
        let module = job.check(
            &compile::tokens(file, options, includes, diagnostics)?,
            diagnostics,
        )?;
        if form == Emit::Hir {
            return Ok(module.to_string().into_bytes().into());
        }
        if matches!(
            job.profile.kind,
            ShaderKind::Effect | ShaderKind::RootSignature
        ) {
            let message = format!(
                "{} is not one shader, so it has no one VSIR program",
                job.profile
            );
            return Err(diagnostics.error(Span::default(), Diag::InvalidOption, message));
        }
        let program = job.lower(&module, diagnostics)?;
        after_passes(&job, program, form, diagnostics)
    }))
}

pub fn from_vsir(file: &SourceFile, options: &Options, form: Emit) -> Result<Output, Error> {
    compile::with_vsir(file, options, |job, program, diagnostics| {
        if form == Emit::Hir {
            let message = "VSIR has no HIR";
            return Err(diagnostics.error(Span::default(), Diag::InvalidOption, message));
        }
        after_passes(job, program, form, diagnostics)
    })
}

fn after_passes(
    job: &Job<'_>,
    mut program: Program,
    form: Emit,
    diagnostics: &mut Diagnostics,
) -> Result<Output, Reported> {
    let mut progress = job.progress.clone();
    if form != Emit::Lowered {
        let pipeline = match run_own_pipeline(&mut program, job.options, diagnostics)? {
            Some(own) => own,
            None => job.run_pipeline(&mut program, diagnostics)?,
        };
        progress.extend(&pipeline);
    }
    Ok(print(&program, &progress, form).into_bytes().into())
}

pub fn from_bytecode(
    name: &str,
    bytes: &[u8],
    options: &Options,
    form: Emit,
) -> Result<Output, Error> {
    compile::with_warnings(guarded(name, |diagnostics| {
        let mut program = match form {
            Emit::Hir => {
                return Err(diagnostics.error(
                    Span::default(),
                    Diag::InvalidOption,
                    "bytecode has no HIR",
                ));
            }
            Emit::Lowered => compile::decode(bytes, options, diagnostics)?,
            Emit::Vsir | Emit::Cfg => compile::read(bytes, options, diagnostics)?,
        };
        if form != Emit::Lowered {
            run_own_pipeline(&mut program, options, diagnostics)?;
        }
        Ok(print(&program, Progress::NONE, form).into_bytes().into())
    }))
}

/// No writer follows, so the list of `--passes` runs without the rest of a default pipeline. Gives
/// what has run, or `None` if there is no list.
pub fn run_own_pipeline<'a>(
    program: &mut Program,
    options: &'a Options,
    diagnostics: &mut Diagnostics,
) -> Result<Option<Cow<'a, Pipeline>>, Reported> {
    let level = program.flags.level();
    let Some(workbench) = &options.workbench else {
        return Ok(None);
    };
    let Some(list) = workbench.own_pipeline(level) else {
        return Ok(None);
    };
    compile::run(list, options, program, diagnostics)?;
    Ok(Some(workbench.edited(list, level)))
}

pub fn print(program: &Program, progress: &Progress, form: Emit) -> String {
    match form {
        Emit::Cfg => graph::graphviz(program),
        _ if program.flags.contains(Flags::DEBUG) => format!("{progress}{program:#}"),
        _ => format!("{progress}{program}"),
    }
}
