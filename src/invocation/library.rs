//! The options of the command line that say what a library offers, and how a shader is bound. They have DXC's names.

use hlslc_common::library::Export;

use super::table::{Effect, Row, bad_value, row};
use super::{Invocation, OptionError};
use crate::Flags;

pub static OPTIONS: &[Row] = &[
    row(
        "exports",
        Effect::Word("f;new=g", add_exports),
        "Offer only these functions, under these names",
    ),
    row(
        "default-linkage",
        Effect::Word("internal|external", set_linkage),
        "Whether a function is offered without the keyword export",
    ),
    row(
        "export-shaders-only",
        Effect::Switch(|job| job.linking.shaders_only = true),
        "Offer only the functions with the attribute shader",
    ),
    row(
        "rootsig-define",
        Effect::Word("macro", set_root_signature),
        "Model 6: take the shader's root signature from this macro",
    ),
    row(
        "flegacy-macro-expansion",
        Effect::Flag(Flags::LEGACY_MACRO_EXPANSION),
        "Model 6: expand a macro's arguments before ## pastes them, as FXC does",
    ),
    row(
        "flegacy-resource-reservation",
        Effect::Flag(Flags::RESERVE_UNUSED_REGISTERS),
        "DXIL: give no resource the registers that an unused one names",
    ),
    row(
        "denorm",
        Effect::Word("any|ftz|preserve", set_denormals),
        "DXIL, from 6.2 on: what arithmetic does with denormal floats",
    ),
];

fn set_denormals(job: &mut Invocation, mode: &str) -> Result<(), OptionError> {
    if !matches!(mode, "any" | "ftz" | "preserve") {
        return Err(bad_value(mode, "any, ftz or preserve"));
    }
    job.flags.set(Flags::FLUSH_DENORMALS, mode == "ftz");
    job.flags.set(Flags::KEEP_DENORMALS, mode == "preserve");
    Ok(())
}

fn set_root_signature(job: &mut Invocation, name: &str) -> Result<(), OptionError> {
    job.defines
        .push((hlslc_frontend::ROOT_SIGNATURE_MACRO.into(), name.into()));
    Ok(())
}

fn add_exports(job: &mut Invocation, list: &str) -> Result<(), OptionError> {
    let exports =
        Export::parse_list(list).ok_or_else(|| bad_value(list, "names such as f;new=g"))?;
    job.linking.exports.extend(exports);
    Ok(())
}

fn set_linkage(job: &mut Invocation, name: &str) -> Result<(), OptionError> {
    let linkage = name
        .parse()
        .map_err(|_| bad_value(name, "internal or external"))?;
    job.linking.default_linkage = Some(linkage);
    Ok(())
}
