//! Measures of single compiles: against other compilers, and as shaders grow.

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;

use super::batch::job_lines;
use super::library::Library;
use super::process::{best, succeed};
use super::{Bench, Result};

fn command_from(line: &str) -> Result<Command> {
    let mut words = line.split_whitespace();
    let program = Path::new(words.next().context("a command is empty")?);
    // It will run in another folder.
    let mut command = Command::new(if program.is_file() {
        std::path::absolute(program)?
    } else {
        program.into()
    });
    command.args(words);
    Ok(command)
}

/// Each job's microseconds, if it compiled.
fn peer_times(
    bench: &Bench,
    command: &str,
    lines: &[String],
    sources: &Path,
) -> Result<Vec<Option<f64>>> {
    let (mut times, list) = (Vec::new(), bench.scratch.path().join("peer.jobs"));
    // A peer that crashes is started again after the job that did it.
    while times.len() < lines.len() {
        fs::write(&list, lines[times.len()..].join("\n") + "\n")?;
        let mut run = command_from(command)?;
        run.arg("--jobs")
            .arg(&list)
            .args(["--runs", &bench.runs.to_string()])
            .current_dir(sources);
        let output = run
            .output()
            .with_context(|| format!("cannot run {command}"))?;
        for row in String::from_utf8_lossy(&output.stdout).lines() {
            if let [_, verdict, time, ..] = row.split('\t').collect::<Vec<_>>()[..] {
                times.push(
                    time.parse::<f64>()
                        .ok()
                        .filter(|_| verdict == "ok")
                        .map(|time| time.max(1.0)),
                );
            }
        }
        times.resize(lines.len().min(times.len() + 1), None);
    }
    Ok(times)
}

pub fn compare(
    bench: &Bench,
    library: &Path,
    peers: &[String],
    lists: &[(PathBuf, PathBuf)],
    every: NonZeroUsize,
) -> Result {
    let peers = peers
        .iter()
        .map(|peer| peer.split_once('=').context("a peer is NAME=COMMAND"))
        .collect::<Result<Vec<_>>>()?;
    let library = Library::open(library)?;
    let (mut own, mut others) = (Vec::new(), vec![Vec::new(); peers.len()]);
    // List by list, so that a change in the machine's load meets all alike.
    for (list, sources) in lists {
        let lines: Vec<String> = job_lines(list)?.into_iter().step_by(every.get()).collect();
        for line in &lines {
            own.push(library.time(line, sources, bench.runs)?);
        }
        for ((_, command), times) in peers.iter().zip(&mut others) {
            times.extend(peer_times(bench, command, &lines, sources)?);
        }
    }
    let mut sorted: Vec<f64> = own.iter().flatten().copied().collect();
    sorted.sort_by(f64::total_cmp);
    let median = sorted.get(sorted.len() / 2).context("no job compiled")?;
    let seconds = sorted.iter().sum::<f64>() / 1e6;
    println!(
        "D3DCompile: {} of {} jobs in {seconds:.2} s, median {median:.0} us",
        sorted.len(),
        own.len()
    );
    for ((name, _), times) in peers.iter().zip(&others) {
        let pairs: Vec<(f64, f64)> = times
            .iter()
            .zip(&own)
            .filter_map(|(theirs, ours)| theirs.zip(*ours))
            .collect();
        let (theirs, ours) = pairs
            .iter()
            .fold((0.0, 0.0), |sum, pair| (sum.0 + pair.0, sum.1 + pair.1));
        let geomean = (pairs
            .iter()
            .map(|(theirs, ours)| (theirs / ours).ln())
            .sum::<f64>()
            / pairs.len() as f64)
            .exp();
        let slower = pairs.iter().filter(|(theirs, ours)| ours > theirs).count();
        println!(
            "against {name}, on the {} jobs that both compile: {:.1} times the speed in total, {geomean:.1} as a geometric mean, {slower} slower",
            pairs.len(),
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
        let memory = many
            .megabytes
            .zip(few.megabytes)
            .map(|(many, few)| format!(", {:.1} the memory", many / few));
        let time = many.time.div_duration_f64(few.time);
        println!(
            "{small_job}: {few}, then {many}: {time:.1} times the time{}",
            memory.unwrap_or_default()
        );
    }
    Ok(())
}

pub fn startup(bench: &Bench, vkd3d: Option<&str>, loader: Option<&str>) -> Result {
    const SHADER: &str = "Texture2D t; SamplerState s; float4 main(float2 uv : TEXCOORD) : SV_Target { return t.Sample(s, uv); }";
    let folder = bench.scratch.path();
    fs::write(folder.join("small.hlsl"), SHADER)?;
    let mut commands = vec![("hlslc", single(bench, folder, "-T ps_5_0 small.hlsl"))];
    if let Some(line) = vkd3d {
        let mut command = command_from(line)?;
        command
            .current_dir(folder)
            .args("-x hlsl -b dxbc-tpf -p ps_5_0 -o other.bin small.hlsl".split(' '));
        commands.push(("vkd3d-compiler", command));
    }
    if let Some(line) = loader {
        let (mut command, ours) = (command_from(line)?, &commands[0].1);
        command
            .current_dir(folder)
            .arg(ours.get_program())
            .args(ours.get_args());
        commands.push(("hlslc under the loader", command));
    }
    // In turns, so that all meet the same load.
    let mut times = vec![Vec::new(); commands.len()];
    for _ in 0..bench.runs * 100 {
        for ((_, command), times) in commands.iter_mut().zip(&mut times) {
            times.push(succeed(command)?.time.as_secs_f64() * 1e3);
        }
    }
    for ((name, _), mut times) in commands.into_iter().zip(times) {
        times.sort_by(f64::total_cmp);
        println!(
            "{name} on a small shader: best {:.2} ms, median {:.2} ms",
            times[0],
            times[times.len() / 2]
        );
    }
    Ok(())
}
