//! `--emit`: a compile that stops early and prints its IR.

use hlslc_common::{Diag, Diagnostics, Reported, Span};
use hlslc_vsir::Program;

use super::workbench::graph;
use crate::compile::{self, Job};
use crate::outcome::guarded;
use crate::{Error, Flags, Includes, Options, Output, ShaderKind, SourceFile};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Emit {
    Hir,
    /// VSIR before any pass.
    Lowered,
    /// VSIR after the pipeline.
    Vsir,
    /// The same as Graphviz.
    Cfg,
}

pub fn from_source(
    file: &SourceFile,
    options: &Options,
    includes: &mut dyn Includes,
    form: Emit,
) -> Result<Output, Error> {
    compile::with_warnings(guarded(file.name(), |diagnostics| {
        let job = Job::new(options, diagnostics)?;
        let module = job.check(
            &compile::tokens(file, &options.defines, includes, diagnostics)?,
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
        let mut program = job.lower(&module, diagnostics)?;
        if form != Emit::Lowered && !run_own_pipeline(&mut program, options, diagnostics)? {
            job.run_pipeline(&mut program, diagnostics)?;
        }
        Ok(print(&program, form).into_bytes().into())
    }))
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
        Ok(print(&program, form).into_bytes().into())
    }))
}

/// No writer follows, so `--passes` runs just as it was given. Says whether it was.
pub fn run_own_pipeline(
    program: &mut Program,
    options: &Options,
    diagnostics: &mut Diagnostics,
) -> Result<bool, Reported> {
    let own = options
        .workbench
        .as_ref()
        .and_then(|workbench| workbench.own_pipeline(program.flags.level()));
    own.map_or(Ok(false), |pipeline| {
        compile::run(pipeline, options, program, diagnostics).map(|()| true)
    })
}

pub fn print(program: &Program, form: Emit) -> String {
    match form {
        Emit::Cfg => graph::graphviz(&program.to_string()),
        _ if program.flags.contains(Flags::DEBUG) => format!("{program:#}"),
        _ => program.to_string(),
    }
}
