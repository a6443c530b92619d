//! Compiles every permutation of a material into one compressed pack, as a `build.rs` or an
//! engine's asset tool would.
//!
//!     cargo run --example batch -- target/material
//!
//! It needs only `hlslc = { version = "0.1", default-features = false, features = ["batch"] }`.

use std::error::Error;
use std::path::{Path, PathBuf};

use hlslc::batch::{Batch, Cache, Job, Permutations, Results, Status};
use hlslc::{Compression, Options, Profile};

fn jobs() -> Option<Vec<Job>> {
    let vertex = Profile::parse("vs_5_0")?;
    let pixel = Profile::parse("ps_5_0")?;
    let jobs = Permutations::of(Job::file("material.hlsl", Options::new(pixel)))
        .entries([("Vertex", vertex), ("Pixel", pixel)])
        .define("LIGHTS", 1..=2)
        .define("FOG", [0, 1])
        .define("SHADOWS", [0, 1])
        .into_jobs();
    Some(jobs)
}

/// Keeps its cache in `out`, and writes `material.pack` there.
fn build(out: &Path) -> Result<Results, Box<dyn Error>> {
    let cache = Cache::open(out.join("cache"))?;
    let results = Batch::new()
        .base_folder("examples/permutations")
        .cache(&cache)
        .progress(|progress| eprint!("{} of {}\r", progress.done, progress.total))
        .run(&jobs().ok_or("no such profile")?);
    results.check()?;
    results.write_pack(out.join("material.pack"), Compression::Lzma2)?;
    Ok(results)
}

fn main() -> Result<(), Box<dyn Error>> {
    let out = std::env::args_os()
        .nth(1)
        .ok_or("name a folder for the pack")?;
    let results = build(&PathBuf::from(out))?;
    let cached = results.count(Status::Cached);
    println!("{} jobs, {cached} from the cache", results.outcomes.len());
    for path in &results.dependencies {
        println!("cargo::rerun-if-changed={}", path.display());
    }
    Ok(())
}

#[test]
fn it_packs_every_permutation_and_compiles_none_twice() {
    let out = tempfile::tempdir().unwrap();
    assert_eq!(build(out.path()).unwrap().count(Status::Cached), 0);
    let again = build(out.path()).unwrap();
    assert_eq!(again.count(Status::Cached), 16);
    let sources = ["lighting.hlsli", "material.hlsl"];
    let folder = Path::new("examples/permutations");
    assert_eq!(again.dependencies, sources.map(|name| folder.join(name)));

    let bytes = std::fs::read(out.path().join("material.pack")).unwrap();
    let pack = hlslc::PackReader::new(&bytes).unwrap();
    let name = "material.hlsl vs_5_0 Vertex FOG=1 LIGHTS=2 SHADOWS=0";
    let shader = hlslc::reflect(&pack.read(name).unwrap().unwrap()).unwrap();
    assert_eq!(shader.profile.to_string(), "vs_5_0");
}
