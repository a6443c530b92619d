//! Measures of single compiles: against other compilers, and as shaders grow.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::batch::job_lines;
use super::process::best;
use super::{Bench, Result};

/// Each job's microseconds, if it compiled.
fn times(bench: &Bench, command: &str, lists: &[(PathBuf, PathBuf)]) -> Result<Vec<Option<f64>>> {
    let mut words = command.split_whitespace();
    let program = words.next().ok_or("a peer needs a command")?;
    let mut times = Vec::new();
    for (list, sources) in lists {
        let lines = job_lines(list)?;
        let plain = bench.scratch.path().join("peer.jobs");
        let end = times.len() + lines.len();
        // A peer that crashes is started again after the job that did it.
        while times.len() < end {
            fs::write(&plain, lines[lines.len() - (end - times.len())..].join("\n") + "\n")?;
            let mut run = Command::new(program);
            run.args(words.clone()).arg("--jobs").arg(&plain).args(["--runs", &bench.runs.to_string()]);
            let output = run.current_dir(sources).output().map_err(|error| format!("cannot run {program}: {error}"))?;
            for row in String::from_utf8_lossy(&output.stdout).lines() {
                if let [_, verdict, time, ..] = row.split('\t').collect::<Vec<_>>()[..] {
                    times.push(time.parse::<f64>().ok().filter(|_| verdict == "ok").map(|time| time.max(1.0)));
                }
            }
            times.resize(end.min(times.len() + 1), None);
        }
    }
    Ok(times)
}

pub fn compare(bench: &Bench, peers: &[String], lists: &[(PathBuf, PathBuf)]) -> Result {
    let mut baseline: Option<(&str, Vec<Option<f64>>)> = None;
    for peer in peers {
        let (name, command) = peer.split_once('=').ok_or("a peer is NAME=COMMAND")?;
        let own = times(bench, command, lists)?;
        let (first, reference) = &*baseline.get_or_insert_with(|| (name, own.clone()));
        let pairs: Vec<(f64, f64)> = reference.iter().zip(&own).filter_map(|(a, b)| a.zip(*b)).collect();
        let (theirs, ours) = pairs.iter().fold((0.0, 0.0), |sum, pair| (sum.0 + pair.0, sum.1 + pair.1));
        let geomean = (pairs.iter().map(|(a, b)| (a / b).ln()).sum::<f64>() / pairs.len() as f64).exp();
        let slower = pairs.iter().filter(|(a, b)| b > a).count();
        println!(
            "{name}: {} of {} jobs in {:.2} s; against {first}: total {:.2}, geomean {geomean:.2}, {slower} slower",
            pairs.len(),
            own.len(),
            ours / 1e6,
            theirs / ours
        );
    }
    Ok(())
}

fn single(bench: &Bench, folder: &Path, line: &str) -> Command {
    let mut command = Command::new(&bench.hlslc);
    command
        .current_dir(folder.join("."))
        .args(line.split_whitespace())
        .arg("-Fo")
        .arg(bench.scratch.path().join("one.bin"));
    command
}

pub fn scaling(bench: &Bench, small: &Path, large: &Path) -> Result {
    let folder = |list: &Path| list.parent().unwrap_or(Path::new("")).to_owned();
    for (small_job, large_job) in job_lines(small)?.iter().zip(&job_lines(large)?) {
        let few = best(bench.runs, || Ok(single(bench, &folder(small), small_job)))?;
        let many = best(bench.runs, || Ok(single(bench, &folder(large), large_job)))?;
        println!("{small_job}: {few}, then {many}: {:.1} times the time", many.time.div_duration_f64(few.time));
    }
    Ok(())
}

pub fn startup(bench: &Bench, vkd3d: Option<&Path>) -> Result {
    const SHADER: &str =
        "Texture2D t; SamplerState s; float4 main(float2 uv : TEXCOORD) : SV_Target { return t.Sample(s, uv); }";
    let (folder, runs) = (bench.scratch.path(), bench.runs * 20);
    fs::write(folder.join("small.hlsl"), SHADER)?;
    println!("one process on a small shader: {}", best(runs, || Ok(single(bench, folder, "-T ps_5_0 small.hlsl")))?);
    if let Some(program) = vkd3d {
        let cost = best(runs, || {
            let mut command = Command::new(std::path::absolute(program)?);
            command.current_dir(folder).args("-x hlsl -b dxbc-tpf -p ps_5_0 -o one.bin small.hlsl".split(' '));
            Ok(command)
        })?;
        println!("vkd3d-compiler on the same: {cost}");
    }
    Ok(())
}
