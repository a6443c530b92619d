//! The built-in passes and pipelines, by name.

use std::sync::OnceLock;

use hlslc_common::OptimisationLevel;

use super::{Pipeline, PipelineError};
use crate::Pass;

/// Every level, in the order of their numbers.
pub const LEVELS: [OptimisationLevel; 5] = {
    use OptimisationLevel::*;
    [Disabled, O0, O1, O2, O3]
};

/// What ends the name of a pipeline for one of [`LEVELS`].
const LEVEL_SUFFIXES: [&str; LEVELS.len()] = ["-Od", "-O0", "-O1", "-O2", "-O3"];

/// Every built-in pass.
pub fn passes<'a>() -> impl Iterator<Item = &'a Pass> {
    crate::BUILT_IN.iter().copied().flatten()
}

/// The name and text of every built-in pipeline.
pub fn pipelines() -> impl Iterator<Item = (&'static str, &'static str)> {
    crate::PIPELINES.iter().copied().flatten().copied()
}

/// The pass that `name` is another name for, or else `name`. In pipeline text, `fold` is a pipeline
/// of that one pass.
pub fn resolve_alias(name: &str) -> &str {
    if name == "fold" { "simplify" } else { name }
}

/// The pass called `name`. An `outside` one takes the place of a built-in one.
pub(super) fn find_pass<'a>(name: &str, outside: &'a [Pass]) -> Option<&'a Pass> {
    outside
        .iter()
        .chain(passes())
        .find(|pass| pass.name == name)
}

/// The pipeline that `name` stands for at `level`: its name without a level, and its text.
pub(super) fn find_pipeline(
    name: &str,
    level: OptimisationLevel,
) -> Option<(&'static str, &'static str)> {
    let suffix = LEVEL_SUFFIXES[level as usize];
    let (found, text) = pipelines()
        .find(|(known, _)| known.strip_prefix(name) == Some(suffix))
        .or_else(|| pipelines().find(|&(known, _)| known == name))?;
    let stem = LEVEL_SUFFIXES
        .iter()
        .find_map(|suffix| found.strip_suffix(suffix));
    Some((stem.unwrap_or(found), text))
}

/// Whether a built-in pipeline names the pass. Any other pass runs only where a user adds it.
pub(super) fn is_in_a_pipeline(pass: &str) -> bool {
    let ends_name = |letter: char| !letter.is_alphanumeric() && letter != '-';
    pipelines().any(|(_, text)| text.split(ends_name).any(|name| name == pass))
}

/// The error for a name that is neither a pass nor a pipeline.
pub(super) fn unknown(name: &str, outside: &[Pass]) -> PipelineError {
    let start = name.get(..3).unwrap_or(name);
    let names = outside.iter().chain(passes()).map(|pass| pass.name);
    PipelineError::Unknown {
        name: name.into(),
        similar: names.filter(|known| known.contains(start)).collect(),
    }
}

/// Built-in pipeline text, for a `static`. It is parsed once for each level, when first used.
#[derive(Debug)]
pub struct BuiltIn {
    text: &'static str,
    by_level: [OnceLock<Pipeline>; LEVELS.len()],
}

impl BuiltIn {
    /// `text` is most often the name of a pipeline.
    pub const fn new(text: &'static str) -> Self {
        Self {
            text,
            by_level: [const { OnceLock::new() }; LEVELS.len()],
        }
    }

    /// # Panics
    /// If the text is no pipeline.
    #[inline]
    pub fn at(&self, level: OptimisationLevel) -> &Pipeline {
        self.by_level[level as usize].get_or_init(|| {
            let _span = tracing::info_span!("parse-pipeline").entered();
            Pipeline::parse(self.text, level, &[])
                .unwrap_or_else(|error| panic!("in the built-in pipeline '{}': {error}", self.text))
        })
    }
}
