//! The version line of the text files that people keep: job lists and pipelines.

const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this is version {version} of the {format} format, and this build reads version {VERSION}")]
pub(crate) struct VersionError {
    format: &'static str,
    version: u32,
}

/// Refuses text whose first line is `# hlslc FORMAT N` for an `N` that this build does not read.
/// Text without such a line is of version 1, for ever.
pub(crate) fn check_version(text: &str, format: &'static str) -> Result<(), VersionError> {
    let first_line = text
        .trim_start_matches('\u{feff}')
        .split(['\n', '\r'])
        .next();
    let comment = first_line.and_then(|line| line.strip_prefix('#'));
    let words: Vec<&str> = comment.unwrap_or_default().split_whitespace().collect();
    if let ["hlslc", named, version] = words[..]
        && named == format
        && let Ok(version) = version.parse()
        && version != VERSION
    {
        return Err(VersionError { format, version });
    }
    Ok(())
}
