//! Compiling, scanning and preprocessing.

use std::ffi::c_int;

use hlslc::internal::Diag;
use hlslc::internal::vkd3d::{Failure, Request, Scan, SourceType, TargetType};
use hlslc::{Output, Source};

use super::chain::Chain;
use super::parameters::Parameters;
use super::{
    LOG_ERRORS, Messages, Outcome, answer, environment, give_code, interface, invalid, request,
    scan,
};
use crate::ffi::{Memory, Out, UNNAMED, preprocess};

/// Checks the head of a chain, and runs `work` with the source's name.
fn serve(
    chain: Option<&Chain>,
    messages: Messages<'_>,
    work: impl FnOnce(&Chain, &str) -> Outcome,
) -> c_int {
    let level = chain.map_or(LOG_ERRORS, |chain| chain.body.log_level);
    answer(messages, level, || {
        let chain = chain
            .filter(|chain| chain.has_head())
            .ok_or_else(|| invalid("the chain does not start with a vkd3d_shader_compile_info"))?;
        let name = chain.body.source_name.read().unwrap_or(UNNAMED.into());
        let mut warnings = work(chain, &name)?;
        if chain.option(request::WARN_OF_TRUNCATION) == Some(0) {
            warnings.retain(|warning| Some(warning.code) != Diag::ImplicitTruncation.code());
        }
        Ok(warnings)
    })
}

/// Scans a shader as it will be once the render state is built into it.
fn scan_code(chain: &Chain, request: &mut Request<'_>, code: &Output) -> Result<Scan, Failure> {
    let mut scan = request.scan(code)?;
    if Parameters::of(chain).has_fog(scan.profile.kind)? {
        scan.add_fog();
    }
    scan.remove_bump_buffer();
    Ok(scan)
}

fn compile(chain: &Chain, name: &str) -> Result<Output, Failure> {
    let mut request = request::read(chain, name, chain.body.target_type)?;
    let code = request.bytecode(&mut *request::includes(chain))?;
    let is_shader = request.target_type != TargetType::Fx && request.source_type != SourceType::Fx;
    let scanned = if request.target_type.is_made_from_spirv() {
        let scanned = scan_code(chain, &mut request, &code)?;
        environment::apply(chain, &mut request)?;
        interface::apply(chain, &scanned, &mut request.spirv)?;
        scanned.supply_defaults(request.target_type, &mut request.spirv);
        Parameters::of(chain).apply(&scanned, &mut request)?;
        Some(scanned)
    } else if is_shader && scan::is_wanted(chain) {
        Some(scan_code(chain, &mut request, &code)?)
    } else {
        None
    };
    let output = request.finish(code)?;
    scan::fill(chain, scanned.as_ref());
    Ok(output)
}

#[unsafe(no_mangle)]
pub extern "C" fn vkd3d_shader_compile(
    chain: Option<&Chain>,
    out: Out<'_, Memory>,
    messages: Messages<'_>,
) -> c_int {
    serve(chain, messages, |chain, name| {
        let output = compile(chain, name)?;
        give_code(out, output.bytes);
        Ok(output.warnings)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn vkd3d_shader_scan(chain: Option<&Chain>, messages: Messages<'_>) -> c_int {
    serve(chain, messages, |chain, name| {
        // The caller may free the results even after a failure.
        scan::fill(chain, None);
        // A scan has no target, and every source can be listed.
        let mut request = request::read(chain, name, TargetType::Assembly as u32)?;
        if matches!(request.source_type, SourceType::Fx | SourceType::Tx) {
            return Err(invalid("only shaders can be scanned"));
        }
        let code = request.bytecode(&mut *request::includes(chain))?;
        scan::fill(chain, Some(&scan_code(chain, &mut request, &code)?));
        Ok(code.warnings)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn vkd3d_shader_preprocess(
    chain: Option<&Chain>,
    out: Out<'_, Memory>,
    messages: Messages<'_>,
) -> c_int {
    serve(chain, messages, |chain, name| {
        let source = Source::new(name, chain.body.source.bytes());
        let defines = request::defines(chain);
        let output = preprocess(source, &defines, &mut *request::includes(chain))?;
        give_code(out, output.bytes);
        Ok(output.warnings)
    })
}
