//! What a compile is called in traces, results and packs.

use crate::Options;
use crate::files::tidy;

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
    describe(
        source,
        &profile.unwrap_or_default(),
        &target.entry,
        &options.defines,
    )
}

/// The span that all the work of one job runs in. `name` is called only if someone listens.
pub(crate) fn job_span(name: impl FnOnce() -> String) -> tracing::Span {
    tracing::info_span!("job", name = name())
}
