//! The stages of a compile, in order: preprocess, check, lower, run a pipeline, write.
//!
//! This file has the entry points for HLSL. Bytecode joins the line in [`translate`](mod@translate)
//! and VSIR text in [`vsir`], both before the pipeline.

mod calls;
mod debug;
mod dxil;
mod job;
mod lowering;
mod passes;
mod progress;
mod translate;
mod vsir;
mod write;

use hlslc_common::{Diagnostic, Diagnostics, Reported};
use hlslc_frontend::Tokens;

pub(crate) use self::job::Job;
#[cfg(feature = "cli")]
pub(crate) use self::passes::run;
pub(crate) use self::progress::Progress;
pub use self::translate::translate;
pub(crate) use self::translate::translate_named;
pub(crate) use self::translate::{BYTECODE_NAME, decode, read, translate_decoded};
pub use self::vsir::compile_vsir;
#[cfg(feature = "cli")]
pub(crate) use self::vsir::with_vsir;
#[cfg(feature = "batch")]
pub(crate) use self::vsir::{compile_vsir_file, is_vsir};
use crate::naming::{default_name, job_span};
use crate::outcome::guarded;
use crate::source::Includer;
use crate::{Error, Flags, Includes, Options, Output, ShaderKind, Source, SourceFile};

/// `D3DCOMPILE_FLAGS2_FORCE_ROOT_SIGNATURE_1_0`
pub(crate) const FORCE_ROOT_SIGNATURE_1_0: Flags = Flags::from_bits_retain(1 << 36);

/// Compiles HLSL to what the profile names: DXBC, Direct3D 9 bytecode, an effect or a root
/// signature. With [`Options::spirv`] the output is SPIR-V.
pub fn compile(
    source: Source<'_>,
    options: &Options,
    includes: &mut dyn Includes,
) -> Result<Output, Error> {
    let _span = job_span(|| default_name(source.name, options)).entered();
    compile_file(&source.decode(), options, includes)
}

/// Runs only the preprocessor. The output is text in the encoding of the source, or UTF-8 for
/// UTF-16.
pub fn preprocess(
    source: Source<'_>,
    defines: &[(&str, &str)],
    includes: &mut dyn Includes,
) -> Result<Output, Error> {
    let define = |options: Options, &(name, text): &(&str, &str)| options.define(name, text);
    let options = defines.iter().fold(Options::for_bytecode(), define);
    preprocess_for(source, &options, includes)
}

/// As [`preprocess`], with the macros that a compile with `options` has. At shader model 6 the
/// preprocessor is C's.
pub fn preprocess_for(
    source: Source<'_>,
    options: &Options,
    includes: &mut dyn Includes,
) -> Result<Output, Error> {
    preprocess_file(&source.decode(), options, includes)
}

pub(crate) fn compile_file(
    file: &SourceFile,
    options: &Options,
    includes: &mut dyn Includes,
) -> Result<Output, Error> {
    with_warnings(guarded(file.name(), |diagnostics| {
        let job = Job::new(options, diagnostics)?;
        if job.profile.kind == ShaderKind::RootSignature {
            return job.root_signature(file, includes, diagnostics);
        }
        let tokens = tokens(file, options, includes, diagnostics)?;
        let job = job.with_sources(&tokens);
        let module = job.check(&tokens, diagnostics);
        let output = module
            .as_ref()
            .map_err(|it| *it)
            .and_then(|it| job.generate(it, diagnostics));
        if diagnostics.error_count() > 0 {
            tokens.explain(diagnostics);
        }
        tracing::info_span!("free-source").in_scope(|| drop((module, tokens)));
        output
    }))
}

pub(crate) fn preprocess_file(
    file: &SourceFile,
    options: &Options,
    includes: &mut dyn Includes,
) -> Result<Output, Error> {
    let (output, _) = guarded(file.name(), |diagnostics| {
        let text = tokens(file, options, includes, diagnostics)?.to_bytes();
        // As in FXC, the errors that the preprocessor recovers from do not withhold its text.
        let warnings = std::mem::replace(diagnostics, Diagnostics::new(file.name())).into_items();
        Ok(Output {
            warnings,
            ..text.into()
        })
    })?;
    Ok(output)
}

/// Puts the warnings that [`guarded`] gives into the output.
pub(crate) fn with_warnings(
    result: Result<(Output, Vec<Diagnostic>), Error>,
) -> Result<Output, Error> {
    result.map(|(output, warnings)| Output { warnings, ..output })
}

pub(crate) fn tokens(
    file: &SourceFile,
    options: &Options,
    includes: &mut dyn Includes,
    diagnostics: &mut Diagnostics,
) -> Result<Tokens, Reported> {
    options.target.configure(diagnostics);
    let defines = borrow_defines(&options.defines);
    let rules = options.target.preprocess_options();
    hlslc_frontend::preprocess(
        &file.0,
        &defines,
        rules,
        &mut Includer(includes),
        diagnostics,
    )
}

fn borrow_defines(defines: &[(String, String)]) -> Vec<(&str, &str)> {
    defines
        .iter()
        .map(|(name, text)| (name.as_str(), text.as_str()))
        .collect()
}
