//! VSIR text as the input: the rest of the pipeline, and the writer.

use hlslc_common::{Diag, Diagnostics, Reported, Span};
use hlslc_vsir::{Program, Stage, text};

use super::passes::LEVEL9;
use super::{Job, Progress, with_warnings, write};
use crate::naming::job_span;
use crate::outcome::guarded;
use crate::{Error, Options, Output, ShaderKind, Source, SourceFile};

/// Takes [VSIR text](crate::pass) through the rest of its target's pipeline, from the stage that it
/// is in, and writes the binary. The text gives the profile, so [`Options::for_bytecode`] will do.
/// With [`Options::spirv`] the output is SPIR-V.
pub fn compile_vsir(source: Source<'_>, options: &Options) -> Result<Output, Error> {
    let _span = job_span(|| source.name.into()).entered();
    compile_vsir_file(&source.decode(), options)
}

pub(crate) fn compile_vsir_file(file: &SourceFile, options: &Options) -> Result<Output, Error> {
    with_vsir(file, options, |job, program, diagnostics| {
        check_can_finish(job, &program, diagnostics)?;
        let output = job.finish(program, diagnostics)?;
        // Text may be written by hand, and the verifier does not know all of Direct3D's rules.
        if output.bytes.starts_with(b"DXBC") && !job.profile.at_least(6, 0) && !job.verifies() {
            write::validate_dxbc(&output.bytes, diagnostics)?;
        }
        job.deliver(output, diagnostics)
    })
}

/// Whether the first line that is neither blank nor a comment starts as VSIR's header does. No
/// HLSL starts so.
#[cfg(feature = "batch")]
pub(crate) fn is_vsir(text: &str) -> bool {
    let mut lines = text.lines().map(str::trim_start);
    let first = lines.find(|line| !line.is_empty() && !line.starts_with("//"));
    let mut words = first.unwrap_or_default().split_whitespace();
    words.next() == Some("vsir") && words.next().is_some_and(|it| it.parse::<u32>().is_ok())
}

/// Parses `file`, and calls `work` under the guard of a compile.
pub(crate) fn with_vsir(
    file: &SourceFile,
    options: &Options,
    work: impl FnOnce(&Job<'_>, Program, &mut Diagnostics) -> Result<Output, Reported>,
) -> Result<Output, Error> {
    let (mut program, _) = guarded(file.name(), |diagnostics| {
        text::parse(file.text()).map_err(|error| {
            let span = Span::at(0, error.line as u32, 1);
            diagnostics.error(span, Diag::InvalidText, error.problem.to_string())
        })
    })?;
    program.flags |= options.target.flags;

    // Source positions in the text refer to the files of the HLSL that it came from.
    let sources = program.files.clone();
    let main_file = sources.first().map_or(file.name(), |name| name);
    with_warnings(guarded(main_file, |diagnostics| {
        for name in &sources {
            diagnostics.file_id(name);
        }
        if let Some(given) = options.target.profile
            && given != program.profile
        {
            let message = format!("the VSIR is for {}, not for {given}", program.profile);
            return Err(diagnostics.error(Span::default(), Diag::InvalidOption, message));
        }
        let job = Job {
            progress: &Progress::of_text(file.text()),
            ..Job::for_profile(program.profile, options, diagnostics)?
        };
        work(&job, program, diagnostics)
    }))
}

fn check_can_finish(
    job: &Job<'_>,
    program: &Program,
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let profile = job.profile;
    let is_past_the_fork = || {
        let half = LEVEL9.at(program.flags.level());
        program.stage != Stage::Generic || half.check_is_on_the_way(job.progress.passes()).is_err()
    };
    let message = if matches!(profile.kind, ShaderKind::Effect | ShaderKind::RootSignature) {
        format!("{profile} is not one shader, so it cannot be made from VSIR")
    } else if profile.is_level9() && job.options.target.spirv.is_none() && is_past_the_fork() {
        format!("both halves of {profile} are made from VSIR that is not yet fitted to either")
    } else {
        return Ok(());
    };
    Err(diagnostics.error(Span::default(), Diag::InvalidOption, message))
}
