//! The options of the command line that say what a library offers, and how a shader is bound. They have DXC's names.

use hlslc_common::library::Export;

use super::table::{Effect, Row, bad_value, row};
use super::{Invocation, OptionError};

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
];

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
