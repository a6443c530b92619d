//! The options of the command line that ask for GLSL or Metal.

use super::table::{Effect, Row, bad_value, row};
use super::{Invocation, OptionError};
use crate::cross::{Glsl, Language, Metal};

/// What the options say, in any order.
#[derive(Clone, Debug, Default)]
pub struct Choice {
    language: Option<Language>,
    remap_depth: bool,
    stage_prefix: bool,
}

impl Choice {
    pub fn language(&self) -> Option<Language> {
        let mut language = self.language?;
        if let Language::Glsl(glsl) = &mut language {
            glsl.remap_depth = self.remap_depth;
            glsl.stage_prefix = self.stage_prefix;
        }
        Some(language)
    }
}

pub static OPTIONS: &[Row] = &[
    row(
        "glsl",
        Effect::Word("version", set_glsl),
        "Write GLSL: 330, 400 to 460, 300es to 320es, or vulkan",
    ),
    row(
        "fglsl-remap-depth",
        Effect::Switch(|job| job.cross.remap_depth = true),
        "Take the position's depth from 0..w to -w..w",
    ),
    row(
        "fglsl-lower-left",
        Effect::Switch(|job| job.spirv.lower_left_origin = true),
        "A pixel's SV_Position counts from the lower left",
    ),
    row(
        "fglsl-stage-prefix",
        Effect::Switch(|job| job.cross.stage_prefix = true),
        "Start the names of uniforms with the stage, as in ps_",
    ),
    row(
        "msl",
        Effect::Word("version", set_metal),
        "Write Metal: 2.1 to 3.2, or the likes of 3.1ios",
    ),
];

fn choose(job: &mut Invocation, language: Language) -> Result<(), OptionError> {
    job.wants_spirv = true;
    match job.cross.language.replace(language) {
        Some(other) if other.name() != language.name() => {
            Err(OptionError::Contradiction("-glsl", "-msl"))
        }
        _ => Ok(()),
    }
}

fn set_glsl(job: &mut Invocation, version: &str) -> Result<(), OptionError> {
    let expected = "330, one of 400 to 460, 300es, 310es, 320es or vulkan";
    let glsl = Glsl::parse(version).ok_or_else(|| bad_value(version, expected))?;
    choose(job, Language::Glsl(glsl))
}

fn set_metal(job: &mut Invocation, version: &str) -> Result<(), OptionError> {
    let expected = "one of 2.1 to 2.4 or 3.0 to 3.2, which ios may follow";
    let metal = Metal::parse(version).ok_or_else(|| bad_value(version, expected))?;
    choose(job, Language::Metal(metal))
}
