//! The workspace's folders, and how tasks build its packages, run programs and read files.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("xtask is in the workspace")
}

/// Cargo's target folder.
pub fn target() -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()))
}

/// Reads a file, with its name in the error.
pub fn read(path: impl AsRef<Path>) -> Result<Vec<u8>> {
    let path = path.as_ref();
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Runs a command, which must succeed.
pub fn run(command: &mut Command) -> Result<()> {
    let status = command
        .status()
        .with_context(|| format!("cannot run {}", command.get_program().display()))?;
    ensure!(status.success(), "this failed: {command:?}");
    Ok(())
}

/// Runs Cargo with `words`, and gives the folder that holds what it built.
pub fn build(profile: &str, words: &str) -> Result<PathBuf> {
    build_for(None, profile, words)
}

/// The folder for what is built for a target triple, or for this machine.
pub fn target_for(triple: Option<&str>) -> PathBuf {
    triple.map_or_else(target, |triple| target().join(triple))
}

/// [`build`] for a target triple, or for this machine.
pub fn build_for(triple: Option<&str>, profile: &str, words: &str) -> Result<PathBuf> {
    let mut cargo = Command::new(env!("CARGO"));
    // Windows has no DLL of MinGW's C++ library, which SPIRV-Cross needs.
    if let Some(triple) = triple.filter(|triple| triple.ends_with("windows-gnu")) {
        cargo.env(format!("CXXSTDLIB_{triple}"), "static:-bundle=stdc++");
    }
    run(cargo
        .current_dir(root())
        .args(words.split(' '))
        .args(triple.map(|triple| format!("--target={triple}")))
        .args(["--profile", profile]))?;
    Ok(target_for(triple).join(if profile == "dev" { "debug" } else { profile }))
}

/// Builds the `hlslc` program, and gives its path.
pub fn build_command(profile: &str) -> Result<PathBuf> {
    Ok(build(profile, "build --bin hlslc")?
        .join("hlslc")
        .with_extension(std::env::consts::EXE_EXTENSION))
}

/// Builds the shared C library, and gives its path.
pub fn build_library(profile: &str) -> Result<PathBuf> {
    Ok(build(profile, "build --package hlslc-capi")?
        .join(libloading::library_filename("hlslc_capi")))
}
