//! Measures of single compiles: against other compilers, and as shaders grow.

use std::fs;
use std::num::NonZeroUsize;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::Context;

use super::batch::job_lines;
use super::library::Library;
use super::process::{best, succeed};
use super::{Bench, JobList, Result, Speedup, folder_of};

/// A whole process is so quick that `startup` takes this many samples for each of `--runs`.
const STARTUP_SAMPLES: u32 = 100;

fn command_from(line: &str) -> Result<Command> {
    let mut words = line.split_whitespace();
    let program = Path::new(words.next().context("a command is empty")?);
    // The command will run in another folder, where a relative path would not find it.
    let mut command = Command::new(if program.is_file() {
        std::path::absolute(program)?
    } else {
        program.into()
    });
    command.args(words);
    Ok(command)
}

/// A peer's time for each job, or `None` where it does not compile the job.
fn peer_times(
    bench: &Bench,
    command: &str,
    lines: &[String],
    sources: &Path,
) -> Result<Vec<Option<Duration>>> {
    let mut times = Vec::new();
    let list = bench.scratch.path().join("peer.jobs");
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
                times.push(parse_time(time).filter(|_| verdict == "ok"));
            }
        }
        // If rows are missing, the next job is the one that crashed.
        times.resize(lines.len().min(times.len() + 1), None);
    }
    Ok(times)
}

/// Reads a number of microseconds. Less than one counts as one, so that every ratio is finite.
fn parse_time(microseconds: &str) -> Option<Duration> {
    let microseconds: f64 = microseconds.parse().ok()?;
    Duration::try_from_secs_f64(microseconds.max(1.0) / 1e6).ok()
}

/// Times the listed jobs through `library`, and through each of `peers`.
pub fn compare(
    bench: &Bench,
    library: &Path,
    peers: &[String],
    lists: &[JobList],
    every: NonZeroUsize,
) -> Result {
    let peers = peers
        .iter()
        .map(|peer| peer.split_once('=').context("a peer is NAME=COMMAND"))
        .collect::<Result<Vec<_>>>()?;
    let library = Library::open(library)?;
    let mut own = Vec::new();
    let mut others = vec![Vec::new(); peers.len()];
    // The compilers take turns on each list, so that a change in the machine's load affects all.
    for JobList { path, sources } in lists {
        let lines: Vec<String> = job_lines(path)?.into_iter().step_by(every.get()).collect();
        for line in &lines {
            own.push(library.time(line, sources, bench.runs)?);
        }
        for ((_, command), times) in peers.iter().zip(&mut others) {
            times.extend(peer_times(bench, command, &lines, sources)?);
        }
    }
    let mut sorted: Vec<Duration> = own.iter().flatten().copied().collect();
    sorted.sort();
    let median = sorted.get(sorted.len() / 2).context("no job compiled")?;
    let median = median.as_secs_f64() * 1e6;
    let seconds = sorted.iter().sum::<Duration>().as_secs_f64();
    println!(
        "D3DCompile: {} of {} jobs in {seconds:.2} s, median {median:.0} us",
        sorted.len(),
        own.len()
    );
    for ((name, _), times) in peers.iter().zip(&others) {
        let Speedup {
            jobs,
            total,
            geomean,
            slower,
            ..
        } = Speedup::of(&own, times);
        println!(
            "against {name}, on the {jobs} jobs that both compile: {total:.1} times the speed in total, {geomean:.1} as a geometric mean, {slower} slower"
        );
    }
    Ok(())
}

/// The command for one line of a job list.
fn compile_command(bench: &Bench, folder: &Path, line: &str) -> Command {
    let mut command = Command::new(&bench.hlslc);
    command
        .current_dir(folder)
        .args(line.split_whitespace())
        .arg("-Fo")
        .arg(bench.scratch.path().join("one.bin"));
    command
}

/// Times each job of the list `large` against the one in the same position in `small`.
pub fn scaling(bench: &Bench, small: &Path, large: &Path) -> Result {
    for (small_job, large_job) in job_lines(small)?.iter().zip(&job_lines(large)?) {
        let few = best(bench.runs, || {
            Ok(compile_command(bench, &folder_of(small), small_job))
        })?;
        let many = best(bench.runs, || {
            Ok(compile_command(bench, &folder_of(large), large_job))
        })?;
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

/// Times the whole process on a shader of one line.
pub fn startup(bench: &Bench, vkd3d: Option<&str>, loader: Option<&str>) -> Result {
    const SHADER: &str = "Texture2D t; SamplerState s; float4 main(float2 uv : TEXCOORD) : SV_Target { return t.Sample(s, uv); }";
    let folder = bench.scratch.path();
    fs::write(folder.join("small.hlsl"), SHADER)?;
    let mut commands = vec![(
        "hlslc",
        compile_command(bench, folder, "-T ps_5_0 small.hlsl"),
    )];
    if let Some(line) = vkd3d {
        let mut command = command_from(line)?;
        command
            .current_dir(folder)
            .args("-x hlsl -b dxbc-tpf -p ps_5_0 -o other.bin small.hlsl".split(' '));
        commands.push(("vkd3d-compiler", command));
    }
    if let Some(line) = loader {
        let mut command = command_from(line)?;
        let ours = &commands[0].1;
        command
            .current_dir(folder)
            .arg(ours.get_program())
            .args(ours.get_args());
        commands.push(("hlslc under the loader", command));
    }
    // The commands take turns, so that all run under the same load.
    let mut times = vec![Vec::new(); commands.len()];
    for _ in 0..bench.runs * STARTUP_SAMPLES {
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
