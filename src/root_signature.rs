//! Root signatures: from a macro, from an entry point's attribute, and held against a finished shader.

use hlslc_common::{Diag, Diagnostics, Reported, Span};
use hlslc_dxbc::root_signature::{RootSignature, Version};
use hlslc_vsir::Program;

use crate::compile::FORCE_ROOT_SIGNATURE_1_0;

fn parse(
    text: &str,
    is_1_0: bool,
    span: Span,
    diagnostics: &mut Diagnostics,
) -> Result<RootSignature, Reported> {
    let version = if is_1_0 { Version::V1_0 } else { Version::V1_1 };
    RootSignature::parse(text, version)
        .map_err(|refusal| diagnostics.error(span, refusal.code, refusal.message))
}

/// The output of the profile `rootsig_1_<minor>`.
pub(crate) fn compile(
    text: &str,
    minor: u8,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<u8>, Reported> {
    Ok(parse(text, minor == 0, Span::default(), diagnostics)?.to_container())
}

/// The root signature that the entry point's attribute gives.
pub(crate) fn of_attribute(
    program: &Program,
    diagnostics: &mut Diagnostics,
) -> Result<Option<RootSignature>, Reported> {
    let Some((text, span)) = &program.attributes.root_signature else {
        return Ok(None);
    };
    if program.profile.major < 5 {
        let message = format!(
            "a root signature needs shader model 5, and the profile is {}",
            program.profile
        );
        return Err(diagnostics.error(*span, Diag::RootSignatureNotInProfile, message));
    }
    parse(
        text,
        program.flags.contains(FORCE_ROOT_SIGNATURE_1_0),
        *span,
        diagnostics,
    )
    .map(Some)
}

/// Checks that the root signature in the container `signature` is valid, and binds all that `shader` declares.
#[cfg(feature = "cli")]
pub(crate) fn verify(
    shader: &[u8],
    signature: &[u8],
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let refusals =
        RootSignature::from_container(signature).and_then(|signature| match signature.validate() {
            Ok(()) => hlslc_backend_tpf::verify_root_signature(shader, &signature),
            Err(refusal) => Ok(vec![refusal]),
        });
    for refusal in refusals.map_err(|damage| {
        diagnostics.error(Span::default(), Diag::InvalidBinary, damage.to_string())
    })? {
        diagnostics.error(Span::default(), refusal.code, refusal.message);
    }
    diagnostics.check()
}
