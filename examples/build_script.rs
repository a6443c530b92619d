//! A `build.rs` that compiles a crate's shaders.
//!
//! Copy this file, and add `hlslc = { version = "0.1", default-features = false }` to `[build-dependencies]`. The crate
//! then takes each binary with `include_bytes!(concat!(env!("OUT_DIR"), "/Pixel.dxbc"))`.

use std::error::Error;
use std::path::Path;
use std::{env, fs};

use hlslc::{FileIncludes, Options, Profile, Source};

const SOURCE: &str = "examples/permutations/material.hlsl";
const SHADERS: [(&str, &str); 2] = [("Vertex", "vs_5_0"), ("Pixel", "ps_5_0")];

/// Gives the lines that Cargo reads.
fn build(out: &Path) -> Result<Vec<String>, Box<dyn Error>> {
    let text = fs::read(SOURCE)?;
    let mut includes = FileIncludes::new();
    let mut lines = vec![format!("cargo::rerun-if-changed={SOURCE}")];
    for (entry, profile) in SHADERS {
        let options = Options::new(Profile::parse(profile).ok_or("no such profile")?)
            .entry(entry)
            .define("LIGHTS", "2");
        let output = hlslc::compile(Source::new(SOURCE, &text), &options, &mut includes)?;
        fs::write(out.join(entry).with_extension("dxbc"), output.bytes)?;
        lines.extend(
            output
                .warnings
                .iter()
                .map(|warning| format!("cargo::warning={warning}").replace('\n', " ")),
        );
    }
    lines.extend(
        includes
            .dependencies()
            .iter()
            .map(|path| format!("cargo::rerun-if-changed={}", path.display())),
    );
    Ok(lines)
}

fn main() {
    let out = env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR for a build script");
    match build(out.as_ref()) {
        Ok(lines) => lines.iter().for_each(|line| println!("{line}")),
        Err(error) => error
            .to_string()
            .lines()
            .for_each(|line| println!("cargo::error={line}")),
    }
}

#[test]
fn it_writes_the_shaders_and_names_their_sources() {
    let out = tempfile::tempdir().unwrap();
    let names = ["material.hlsl", "lighting.hlsli"];
    assert_eq!(
        build(out.path()).unwrap(),
        names.map(|name| format!("cargo::rerun-if-changed=examples/permutations/{name}"))
    );
    let pixel = hlslc::reflect(&fs::read(out.path().join("Pixel.dxbc")).unwrap()).unwrap();
    assert_eq!(pixel.profile.to_string(), "ps_5_0");
}
