//! Which pipeline a program gets, and running it under the caller's workbench if there is one.

use std::borrow::Cow;

use hlslc_common::{Diag, Diagnostics, OptimisationLevel, Reported, Span};
use hlslc_passes::manager::{BuiltIn, Manager, Pipeline, PipelineError};
use hlslc_vsir::{Program, Stage};

use super::Progress;
use crate::{Options, Profile, ShaderKind, Workbench};

pub(super) static SM4: BuiltIn = BuiltIn::new("sm4");
static DXIL: BuiltIn = BuiltIn::new("dxil");
static D3D9: BuiltIn = BuiltIn::new("d3d9");
static PS1: BuiltIn = BuiltIn::new("ps1");
pub(super) static LEVEL9: BuiltIn = BuiltIn::new("level9");
static SPIRV: BuiltIn = BuiltIn::new("spirv, spirv-legalise");
static SPIRV_6: BuiltIn = BuiltIn::new("spirv-sm6, spirv-legalise");
static SPIRV_D3D9: BuiltIn = BuiltIn::new("spirv-d3d9, spirv-legalise");
pub(super) static SPIRV_TRANSLATE: BuiltIn = BuiltIn::new("spirv-translate, spirv-legalise");
static GENERIC: BuiltIn = BuiltIn::new("generic");

/// The default pipeline of a shader.
pub(super) fn default_pipeline(profile: Profile, options: &Options) -> &'static BuiltIn {
    let wants_spirv = options.target.spirv.is_some();
    match (wants_spirv, profile.is_d3d9()) {
        (true, true) => &SPIRV_D3D9,
        (true, false) if profile.at_least(6, 0) => &SPIRV_6,
        (true, false) => &SPIRV,
        (false, true) if profile.is_early_pixel() => &PS1,
        (false, true) => &D3D9,
        (false, false) if profile.at_least(6, 0) => &DXIL,
        (false, false) => &SM4,
    }
}

/// Runs `pipeline` with the workbench's edits. A list of the workbench's own does not replace it.
pub(crate) fn run(
    pipeline: &Pipeline,
    options: &Options,
    program: &mut Program,
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let Some(workbench) = &options.workbench else {
        return run_exactly(pipeline, options, program, diagnostics);
    };
    let edited = workbench.edited(pipeline, program.flags.level());
    run_exactly(&edited, options, program, diagnostics)
}

/// Takes `program`, after its `progress` so far, to what the writer after `default` takes. Gives
/// the pipeline that has done so.
pub(super) fn run_main(
    default: &'static BuiltIn,
    progress: &Progress,
    options: &Options,
    program: &mut Program,
    diagnostics: &mut Diagnostics,
) -> Result<Cow<'static, Pipeline>, Reported> {
    let default = default.at(program.flags.level());
    let is_fresh = program.stage == Stage::Generic && progress.passes().is_empty();
    let pipeline = if is_fresh && changing_workbench(options).is_none() {
        Cow::Borrowed(default)
    } else {
        let planned = plan(default, progress, options, program);
        Cow::Owned(planned.map_err(|error| refuse(&error, diagnostics))?)
    };
    run_exactly(&pipeline, options, program, diagnostics)?;
    Ok(pipeline)
}

fn plan(
    default: &Pipeline,
    progress: &Progress,
    options: &Options,
    program: &Program,
) -> Result<Pipeline, PipelineError> {
    let stage = program.stage;
    let rest = match progress.passes() {
        // Unless something has run, the names of pipelines are kept for edits to refer to.
        [] if stage == Stage::Generic => default.clone(),
        done => default.resumed(done, stage)?,
    };
    let pipeline = match &options.workbench {
        Some(workbench) => workbench.in_place_of(&rest, program.flags.level(), stage)?,
        None => rest,
    };
    pipeline.ending_like(default, stage)
}

/// Runs the pipeline of the Direct3D 9 half of a `level_9` shader.
pub(super) fn run_level9(
    options: &Options,
    program: &mut Program,
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let level = program.flags.level();
    run_companion(&LEVEL9, &SM4, level, options, program, diagnostics)
}

/// Prepares code for the machine of an effect's loader. That has no control flow, so the pipeline
/// is the same at every level.
pub(super) fn run_for_loader(
    options: &Options,
    program: &mut Program,
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    program.profile = Profile::new(ShaderKind::Texture, 1, 0);
    let level = OptimisationLevel::O1;
    run_companion(&GENERIC, &GENERIC, level, options, program, diagnostics)
}

/// Runs `companion` on code that must agree with what `main` compiles. So it also gets the passes
/// that the workbench adds to `main`.
fn run_companion(
    companion: &BuiltIn,
    main: &BuiltIn,
    level: OptimisationLevel,
    options: &Options,
    program: &mut Program,
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let companion = companion.at(level);
    let Some(workbench) = changing_workbench(options) else {
        return run_exactly(companion, options, program, diagnostics);
    };
    let main = workbench
        .in_place_of(main.at(level), level, Stage::Generic)
        .map_err(|error| refuse(&error, diagnostics))?;
    let pipeline = workbench.edited(companion, level).with_additions_of(&main);
    run_exactly(&pipeline, options, program, diagnostics)
}

/// The workbench, unless it only watches.
fn changing_workbench(options: &Options) -> Option<&Workbench> {
    let workbench = options.workbench.as_deref();
    workbench.filter(|workbench| workbench.changes_pipelines())
}

fn run_exactly(
    pipeline: &Pipeline,
    options: &Options,
    program: &mut Program,
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    if program.is_library() {
        for unit in &mut program.units {
            run_exactly(pipeline, options, unit, diagnostics)?;
            program.stage = unit.stage;
        }
        return Ok(());
    }
    let mut manager = Manager::default();
    manager.fixed_function = options.fixed_function.as_deref();
    match &options.workbench {
        Some(workbench) => workbench.run(&manager, pipeline, program, diagnostics),
        None => manager.run(pipeline, program, diagnostics),
    }
}

fn refuse(error: &PipelineError, diagnostics: &mut Diagnostics) -> Reported {
    diagnostics.error(Span::default(), Diag::InvalidOption, error.to_string())
}
