//! What a compile is called in traces, results and packs.

use crate::Options;
use crate::files::tidy;

/// Ends the name of a job that makes SPIR-V, so that no comparison takes it for one that makes
/// bytecode. Other options stay out of names, so that two runs that differ in one can be compared.
pub(crate) const SPIRV_MARK: &str = " -spirv";

/// `SOURCE PROFILE ENTRY DEFINITIONS`, with the definitions sorted.
pub(crate) fn describe(
    source: &str,
    profile: &str,
    entry: &str,
    defines: &[(String, String)],
) -> String {
    let mut definitions: Vec<String> = defines
        .iter()
        .map(|(name, text)| format!("{name}={text}"))
        .collect();
    definitions.sort();
    let mut name = format!(
        "{} {profile} {entry} {}",
        tidy(source),
        definitions.join(" ")
    );
    name.truncate(name.trim_end().len());
    name
}

/// The name of a compile of `source` with `options`.
pub(crate) fn default_name(source: &str, options: &Options) -> String {
    let target = &options.target;
    let profile = target.profile.map(|profile| profile.to_string());
    let name = describe(
        source,
        &profile.unwrap_or_default(),
        &target.entry,
        &options.defines,
    );
    match target.spirv {
        Some(_) => name + SPIRV_MARK,
        None => name,
    }
}

/// The span that all the work of one job runs in. `name` is called only if someone listens.
pub(crate) fn job_span(name: impl FnOnce() -> String) -> tracing::Span {
    tracing::info_span!("job", name = name())
}
