//! Root signatures: compiled from a macro or from an entry point's attribute, and checked against a
//! finished shader.

use hlslc_common::{Diag, Diagnostics, Reported, Span};
use hlslc_dxbc::root_signature::{RootSignature, Version};
use hlslc_vsir::Program;

use crate::compile::FORCE_ROOT_SIGNATURE_1_0;

fn parse(
    text: &str,
    version: Version,
    span: Span,
    diagnostics: &mut Diagnostics,
) -> Result<RootSignature, Reported> {
    RootSignature::parse(text, version)
        .map_err(|refusal| diagnostics.error(span, refusal.kind, refusal.message))
}

/// The output of the profile `rootsig_1_<minor>`.
pub(crate) fn compile(
    text: &str,
    minor: u8,
    diagnostics: &mut Diagnostics,
) -> Result<Vec<u8>, Reported> {
    let version = match minor {
        0 => Version::V1_0,
        _ => Version::V1_1,
    };
    Ok(parse(text, version, Span::default(), diagnostics)?.to_container())
}

/// The root signature that the entry point's attribute gives.
pub(crate) fn of_attribute(
    program: &Program,
    diagnostics: &mut Diagnostics,
) -> Result<Option<RootSignature>, Reported> {
    let Some((text, span)) = &program.attributes.root_signature else {
        return Ok(None);
    };
    let profile = program.profile;
    if profile.major < 5 {
        let message =
            format!("a root signature needs shader model 5, and the profile is {profile}");
        return Err(diagnostics.error(*span, Diag::RootSignatureNotInProfile, message));
    }
    let version = if program.flags.contains(FORCE_ROOT_SIGNATURE_1_0) {
        Version::V1_0
    } else {
        Version::V1_1
    };
    if profile.at_least(6, 0) {
        let parsed = RootSignature::parse_for_model_6(text, version);
        return parsed
            .map(Some)
            .map_err(|refusal| diagnostics.error(*span, refusal.kind, refusal.message));
    }
    parse(text, version, *span, diagnostics).map(Some)
}

/// Checks that the root signature in `container` is valid, and binds all that `shader` declares.
pub(crate) fn verify(
    shader: &[u8],
    container: &[u8],
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let mut report_damage = |damage: hlslc_dxbc::Damage| {
        diagnostics.error(Span::default(), Diag::InvalidBinary, damage.to_string())
    };
    let signature = RootSignature::from_container(container).map_err(&mut report_damage)?;
    let refusals = match signature.validate() {
        Ok(()) if hlslc_backend_dxil::is_dxil(shader) => {
            hlslc_backend_dxil::verify_root_signature(shader, &signature).map_err(report_damage)?
        }
        Ok(()) => {
            hlslc_backend_tpf::verify_root_signature(shader, &signature).map_err(report_damage)?
        }
        Err(refusal) => vec![refusal],
    };
    for refusal in refusals {
        diagnostics.error(Span::default(), refusal.kind, refusal.message);
    }
    diagnostics.check()
}
