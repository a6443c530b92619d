//! Runs `spirv-val`. No module goes to a driver without it.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

pub fn version() -> Result<String> {
    let output = Command::new("spirv-val")
        .arg("--version")
        .output()
        .context("cannot run spirv-val (Debian: spirv-tools)")?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub fn run(module: &Path, environment: &str, options: &[&str]) -> Result<()> {
    let output = Command::new("spirv-val")
        .args(["--target-env", environment])
        .args(options)
        .arg(module)
        .output()?;
    ensure!(
        output.status.success(),
        "spirv-val: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(())
}
