//! The detour through GLSL: hlslc writes it for Vulkan, and glslang takes it back to SPIR-V.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use hlslc::ShaderKind;
use hlslc::cross::{Glsl, GlslApi, Language};

pub fn language() -> Language {
    let mut glsl = Glsl::default();
    glsl.api = GlslApi::Vulkan;
    glsl.version = 460;
    Language::Glsl(glsl)
}

/// `environment` is a name such as `vulkan1.2`.
pub fn compile(
    text: &[u8],
    kind: ShaderKind,
    environment: &str,
    scratch: &Path,
) -> Result<Vec<u8>> {
    let stage = match kind {
        ShaderKind::Vertex => "vert",
        ShaderKind::Hull => "tesc",
        ShaderKind::Domain => "tese",
        ShaderKind::Geometry => "geom",
        ShaderKind::Pixel => "frag",
        _ => "comp",
    };
    let input = scratch.join("shader").with_extension(stage);
    let output = scratch.join("glsl.spv");
    fs::write(&input, text)?;
    let result = Command::new("glslangValidator")
        .args(["--target-env", environment, "-o"])
        .args([&output, &input])
        .output()
        .context("cannot run glslangValidator (Debian: glslang-tools)")?;
    let messages = String::from_utf8_lossy(&result.stdout);
    let first_error = messages.lines().find(|line| line.starts_with("ERROR"));
    ensure!(
        result.status.success(),
        "glslang: {}",
        first_error.unwrap_or(&messages)
    );
    Ok(fs::read(output)?)
}
