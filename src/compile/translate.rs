//! Bytecode as the input: reading it into VSIR, and translating it to SPIR-V.

use hlslc_backend_dxil::Exports;
use hlslc_common::{Diag, Diagnostics, Reported, Span};
use hlslc_passes::manager::BuiltIn;
use hlslc_vsir::Program;
use tracing::info_span;

use super::passes::{self, SPIRV_TRANSLATE};
use super::{Progress, with_warnings, write};
use crate::naming::job_span;
use crate::outcome::guarded;
use crate::{Error, Options, Output, bytecode};

/// What diagnostics call bytecode that has no file.
pub(crate) const BYTECODE_NAME: &str = "bytecode";

static DXBC_READ: BuiltIn = BuiltIn::new("dxbc-read");
static DXIL_READ: BuiltIn = BuiltIn::new("dce");
static D3D9_READ: BuiltIn = BuiltIn::new("d3d9-read");

/// Translates DXIL, DXBC or Direct3D 9 bytecode to SPIR-V.
pub fn translate(bytecode: &[u8], options: &Options) -> Result<Output, Error> {
    let _span = job_span(|| BYTECODE_NAME.into()).entered();
    translate_named(BYTECODE_NAME, bytecode, options)
}

pub(crate) fn translate_named(
    name: &str,
    bytecode: &[u8],
    options: &Options,
) -> Result<Output, Error> {
    translate_decoded(name, bytecode, None, options)
}

/// `decoded` is what [`decode`] gives for the bytecode, if the caller has it.
pub(crate) fn translate_decoded(
    name: &str,
    bytecode: &[u8],
    decoded: Option<Program>,
    options: &Options,
) -> Result<Output, Error> {
    with_warnings(guarded(name, |diagnostics| {
        let mut program = match decoded {
            Some(program) => program,
            None => decode(bytecode, options, diagnostics)?,
        };
        normalise(&mut program, options, diagnostics)?;
        passes::run_main(
            &SPIRV_TRANSLATE,
            Progress::NONE,
            options,
            &mut program,
            diagnostics,
        )?;
        write::spirv(&program, options, diagnostics)
    }))
}

/// Reads bytecode into VSIR of the form that lowering gives: SSA values in place of registers.
pub(crate) fn read(
    bytes: &[u8],
    options: &Options,
    diagnostics: &mut Diagnostics,
) -> Result<Program, Reported> {
    let mut program = decode(bytes, options, diagnostics)?;
    normalise(&mut program, options, diagnostics)?;
    Ok(program)
}

/// Reads bytecode into VSIR, and runs no pass.
pub(crate) fn decode(
    bytes: &[u8],
    options: &Options,
    diagnostics: &mut Diagnostics,
) -> Result<Program, Reported> {
    let _span = info_span!("read").entered();
    let spirv = options.target.spirv.as_ref();
    let is_for_vulkan = spirv.is_some_and(|it| !it.exports_functions);
    let program = if is_for_vulkan && hlslc_backend_dxil::is_dxil(bytes) {
        hlslc_backend_dxil::read(bytes, Exports::Skip).map_err(Into::into)
    } else {
        bytecode::to_vsir(bytes, &options.textures)
    };
    program.map_err(|message| diagnostics.error(Span::default(), Diag::InvalidBinary, message))
}

fn normalise(
    program: &mut Program,
    options: &Options,
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    program.flags |= options.target.flags;
    let pipeline = if program.profile.is_d3d9() {
        &D3D9_READ
    } else if program.profile.at_least(6, 0) {
        &DXIL_READ
    } else {
        &DXBC_READ
    };
    let level = program.flags.level();
    passes::run(pipeline.at(level), options, program, diagnostics)
}
