//! The version line of the text files that people keep: job lists and pipelines.

const VERSION: &str = "1";

/// Refuses text whose first line is `# hlslc FORMAT N` for an `N` that this build does not read. Text without such a
/// line is of version 1, for ever.
pub(crate) fn check_version(text: &str, format: &str) -> Result<(), String> {
    let first = text
        .trim_start_matches('\u{feff}')
        .split(['\n', '\r'])
        .next()
        .and_then(|line| line.strip_prefix('#'));
    match first
        .unwrap_or_default()
        .split_whitespace()
        .collect::<Vec<_>>()[..]
    {
        ["hlslc", named, version]
            if named == format && version != VERSION && version.parse::<u32>().is_ok() =>
        {
            Err(format!(
                "this is version {version} of the {format} format, and this build reads version {VERSION}"
            ))
        }
        _ => Ok(()),
    }
}
