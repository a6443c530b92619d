//! The calls of the writers, each under its tracing span.

use hlslc_backend_tpf::WriteOptions;
use hlslc_common::{Diag, Diagnostics, Reported, Span};
use hlslc_vsir::Program;
use tracing::info_span;

use crate::{Flags, Options, Output, Strip};

pub(super) fn spirv(
    program: &Program,
    options: &Options,
    diagnostics: &mut Diagnostics,
) -> Result<Output, Reported> {
    let _span = info_span!("write-spirv").entered();
    let mut spirv = options.target.spirv.clone().unwrap_or_default();
    spirv.source_lines |= options.target.flags.contains(Flags::DEBUG);
    spirv.strip_debug |= options.target.strip.contains(Strip::DEBUG);
    // The older models need nothing of SPIR-V 1.4, and their modules serve all of Vulkan 1.1.
    if spirv.vulkan == crate::spirv::Vulkan::V1_1Spirv1_4 && !program.profile.at_least(6, 0) {
        spirv.vulkan = crate::spirv::Vulkan::V1_1;
    }
    if let Some(language) = options.target.language {
        return crate::cross::write(program, spirv, language, diagnostics);
    }
    let module = hlslc_backend_spirv::write(program, &spirv, diagnostics)?;
    let words: Vec<[u8; 4]> = module.words.into_iter().map(u32::to_le_bytes).collect();
    Ok(Output {
        spirv_interface: Some(module.interface),
        ..words.into_flattened().into()
    })
}

/// Direct3D 9 bytecode, with the program's preshader if it has one.
pub(super) fn d3d9(program: &Program, diagnostics: &mut Diagnostics) -> Result<Vec<u8>, Reported> {
    let _span = info_span!("write-d3dbc").entered();
    let shader = hlslc_backend_d3dbc::write(program, diagnostics)?;
    hlslc_backend_fx::attach_preshader(shader, program, diagnostics)
}

/// The data of the `Aon9` chunk, which holds the Direct3D 9 half of a `level_9` shader.
pub(super) fn level9(half: &Program, diagnostics: &mut Diagnostics) -> Result<Vec<u8>, Reported> {
    let _span = info_span!("write-d3dbc").entered();
    Ok(hlslc_backend_d3dbc::write_level9(half, diagnostics)?.encode())
}

pub(super) fn dxbc(
    program: &Program,
    chunks: &WriteOptions<'_>,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<u8>, Reported> {
    let _span = info_span!("write-tpf").entered();
    hlslc_backend_tpf::write(program, chunks, diagnostics)
}

/// Reports each rule of Direct3D that freshly written DXBC breaks.
pub(super) fn validate_dxbc(bytes: &[u8], diagnostics: &mut Diagnostics) -> Result<(), Reported> {
    let _span = info_span!("validate").entered();
    let faults = match hlslc_backend_tpf::validate(bytes) {
        Ok(violations) => violations.iter().map(ToString::to_string).collect(),
        Err(damage) => vec![damage.to_string()],
    };
    for fault in faults {
        let message = format!("internal error: the output is invalid: {fault}");
        diagnostics.error(Span::default(), Diag::Internal, message);
    }
    diagnostics.check()
}
