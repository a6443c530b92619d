//! Batches in the Rust API, and compressed packs. These run in this process, so it must be
//! optimised.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use hlslc::batch::{Batch, Job, Permutations};
use hlslc::{Compression, Options, PackReader, Profile};

use super::batch::{SWITCH_COMBINATIONS, Workload};
use super::{Bench, PERMUTATIONS, Result};

/// The jobs of [`Workload::permutations`], under the names of their outputs.
fn jobs() -> Result<Vec<Job>> {
    let options = Options::new(Profile::parse("ps_5_0").context("no such profile")?).entry("Pixel");
    let name = |job: &Job| {
        let value = |name| job.macro_text(name).unwrap_or_default();
        let switches = ["LIGHTS", "FOG", "SHADOWS", "NORMAL_MAP"]
            .map(value)
            .concat();
        format!("out/{}_{switches}.dxbc", value("GLOSS"))
    };
    let permutations = Permutations::of(Job::file("material.hlsl", options))
        .define("GLOSS", 1..=PERMUTATIONS.div_ceil(SWITCH_COMBINATIONS))
        .define("LIGHTS", [1, 2])
        .define("FOG", [0, 1])
        .define("SHADOWS", [0, 1])
        .define("NORMAL_MAP", [0, 1]);
    Ok(permutations.named(name).into_jobs())
}

fn best_time(runs: u32, mut work: impl FnMut() -> Result) -> Result<Duration> {
    let mut best = Duration::MAX;
    for _ in 0..runs {
        let start = Instant::now();
        work()?;
        best = best.min(start.elapsed());
    }
    Ok(best)
}

/// Times one batch through the command and through the API. Fails if their packs differ.
pub fn against_command(bench: &Bench) -> Result {
    let work = Workload::permutations(bench, PERMUTATIONS)?;
    let command = work.cold(bench, bench.runs, "--no-cache -j 1 --pack out/all.pack")?;
    let pack = work.folder.join("api.pack");
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let api = best_time(bench.runs, || {
        let jobs = jobs()?;
        let results = pool.install(|| Batch::new().base_folder(&work.folder).run(&jobs));
        Ok(results.write_pack(&pack, Compression::None)?)
    })?;
    let is_same = fs::read(pack)? == fs::read(work.folder.join("out/all.pack"))?;
    ensure!(is_same, "the API's pack differs from the command's");
    println!(
        "{}: the command {command}, the API {api:.1?}: {:.2} times as long, with the same pack",
        work.name,
        api.div_duration_f64(command.time)
    );
    Ok(())
}

/// Compares a compressed pack with a plain one. Fails if their contents differ.
pub fn compression(bench: &Bench, work: &Workload) -> Result {
    let pack = work.folder.join("out/all.pack");
    let plain_cost = work.cold(bench, 1, "--no-cache --pack out/all.pack")?;
    let plain = fs::read(&pack)?;
    let cost = work.cold(bench, 1, "--no-cache --pack out/all.pack --compress")?;
    let compressed = fs::read(&pack)?;

    let expected = PackReader::new(&plain)?;
    let reader = PackReader::new(&compressed)?;
    let names = reader.names();
    ensure!(
        names.len() == expected.names().len(),
        "the compressed pack has other entries"
    );
    for name in &names {
        ensure!(
            reader.read(name)? == expected.read(name)?,
            "{name} differs when compressed"
        );
    }
    let first = names.first().context("the pack is empty")?;
    let read_one = best_time(bench.runs, || {
        PackReader::new(&compressed)?.read(first)?;
        Ok(())
    })?;
    println!(
        "{}: a pack of {} bytes in {plain_cost}, compressed {} bytes in {cost}: {:.1} times \
         smaller; opening it and reading one binary takes {read_one:.1?}",
        work.name,
        plain.len(),
        compressed.len(),
        plain.len() as f64 / compressed.len() as f64
    );
    Ok(())
}
