//! Measures of `hlslc batch`. Each prints one line, and those that compare outputs fail if they
//! differ.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, ensure};

use super::process::{self, Cost, best};
use super::{Bench, JobList, Result};
use crate::workspace;

/// The example material has four macros with two values each. `GLOSS` makes up the rest of a count.
pub const SWITCH_COMBINATIONS: u32 = 16;
/// The fractional parts of this number's multiples spread evenly from 0 to 1.
const GOLDEN_RATIO_CONJUGATE: f64 = 0.618_033_988_75;
/// The size of the batch that [`kills`] interrupts.
const KILLED_JOBS: u32 = 96;

/// A job list in a folder of its own. Its outputs go to `out` there, and its cache is `cache`.
pub struct Workload {
    pub name: String,
    pub folder: PathBuf,
}

/// The contents of files, by name.
type Outputs = BTreeMap<OsString, Vec<u8>>;

impl Workload {
    /// At least `count` permutations of the example material, no two with the same tokens.
    pub fn permutations(bench: &Bench, count: u32) -> Result<Self> {
        let folder = tempfile::tempdir_in(&bench.scratch)?.keep();
        for name in ["material.hlsl", "lighting.hlsli"] {
            fs::copy(
                workspace::root().join("examples/permutations").join(name),
                folder.join(name),
            )?;
        }
        let glosses = count.div_ceil(SWITCH_COMBINATIONS);
        let sets = format!(
            "-D GLOSS={{1..{glosses}}} -D LIGHTS={{1,2}} -D FOG={{0,1}} -D SHADOWS={{0,1}} -D NORMAL_MAP={{0,1}}"
        );
        let output = "out/{GLOSS}_{LIGHTS}{FOG}{SHADOWS}{NORMAL_MAP}.dxbc";
        fs::write(
            folder.join("all.jobs"),
            format!("-T ps_5_0 -E Pixel {sets} material.hlsl -Fo {output}\n"),
        )?;
        Ok(Self {
            name: format!("{} permutations", glosses * SWITCH_COMBINATIONS),
            folder,
        })
    }

    /// The lists' jobs as one list, on a copy of their sources.
    pub fn of_lists(bench: &Bench, lists: &[JobList]) -> Result<Self> {
        let folder = tempfile::tempdir_in(&bench.scratch)?.keep();
        let mut jobs = Vec::new();
        for (number, list) in lists.iter().enumerate() {
            let subfolder = number.to_string();
            copy(&list.sources, &folder.join(&subfolder))?;
            for line in job_lines(&list.path)? {
                let line = with_paths_under(&subfolder, &line, &list.sources);
                jobs.push(format!("{line} -Fo out/{}.bin\n", jobs.len()));
            }
        }
        fs::write(folder.join("all.jobs"), jobs.concat())?;
        Ok(Self {
            name: format!("{} listed jobs", jobs.len()),
            folder,
        })
    }

    fn command(&self, bench: &Bench, options: &str) -> Command {
        let mut command = Command::new(&bench.hlslc);
        command
            .current_dir(&self.folder)
            .args(["batch", "all.jobs", "--cache-dir", "cache"])
            .args(options.split_whitespace());
        command
    }

    fn remove(&self, name: &str) -> Result {
        match fs::remove_dir_all(self.folder.join(name)) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// A run with no outputs or cache to start from.
    pub fn cold(&self, bench: &Bench, runs: u32, options: &str) -> Result<Cost> {
        best(runs, || {
            self.remove("out")?;
            self.remove("cache")?;
            Ok(self.command(bench, options))
        })
    }

    /// Fails unless `out` holds exactly `expected`. `when` ends the message.
    fn expect_outputs(&self, expected: &Outputs, when: &str) -> Result {
        ensure!(
            self.outputs()? == *expected,
            "the outputs differ from a clean build's {when}"
        );
        Ok(())
    }

    /// Every file in `out`, hidden ones too.
    fn outputs(&self) -> Result<Outputs> {
        let read = |entry: std::io::Result<fs::DirEntry>| {
            let entry = entry?;
            Ok((entry.file_name(), fs::read(entry.path())?))
        };
        fs::read_dir(self.folder.join("out"))?.map(read).collect()
    }
}

/// A job's line, with `subfolder` in front of each word that names something in `sources`.
fn with_paths_under(subfolder: &str, line: &str, sources: &Path) -> String {
    let mut words = Vec::new();
    let mut previous = "";
    for word in line.split_whitespace() {
        let is_path = !matches!(previous, "-T" | "-E" | "-D") && sources.join(word).exists();
        if is_path {
            words.push(format!("{subfolder}/{word}"));
        } else {
            words.push(word.to_owned());
        }
        previous = word;
    }
    words.join(" ")
}

/// The lines of a job list, without blank ones and comments.
pub fn job_lines(list: &Path) -> Result<Vec<String>> {
    let text =
        fs::read_to_string(list).with_context(|| format!("cannot read {}", list.display()))?;
    Ok(text
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(String::from)
        .collect())
}

fn copy(from: &Path, to: &Path) -> Result {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let target = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            copy(&entry.path(), &target)?;
        } else {
            fs::copy(entry.path(), target)?;
        }
    }
    Ok(())
}

fn ratio(slow: Cost, quick: Cost) -> String {
    format!("{:.2} times", slow.time.div_duration_f64(quick.time))
}

pub fn threads(bench: &Bench, work: &Workload) -> Result {
    let one = work.cold(bench, bench.runs, "--no-cache -j 1")?;
    let two = work.cold(bench, bench.runs, "--no-cache -j 2")?;
    println!(
        "{}: one thread {one}, two {two}: {}",
        work.name,
        ratio(one, two)
    );
    Ok(())
}

pub fn cache(bench: &Bench, work: &Workload) -> Result {
    let cold = work.cold(bench, bench.runs, "-j 1")?;
    let warm = best(bench.runs, || Ok(work.command(bench, "-j 1")))?;
    println!(
        "{}: cold {cold}, warm {warm}: {}",
        work.name,
        ratio(cold, warm)
    );
    Ok(())
}

/// Fails if the edited sources give other bytes from the cache than from a clean build.
pub fn comment(bench: &Bench, work: &Workload) -> Result {
    let uncached = work.cold(bench, bench.runs, "-j 1 --no-cache")?;
    let cold = work.cold(bench, bench.runs, "-j 1")?;
    let edited = best(bench.runs, || {
        add_comments(&work.folder)?;
        Ok(work.command(bench, "-j 1"))
    })?;
    add_comments(&work.folder)?;
    let summary = work.command(bench, "").output()?.stdout;
    let cached = work.outputs()?;
    work.cold(bench, 1, "--no-cache")?;
    work.expect_outputs(&cached, "after a comment")?;
    println!(
        "{}: no cache {uncached}, cold {cold}, after a comment {edited}: {} as quick as cold; {}",
        work.name,
        ratio(cold, edited),
        String::from_utf8_lossy(&summary).trim_end()
    );
    Ok(())
}

/// Puts a line of comment at the top of every source and include under `folder`, but those in
/// UTF-16.
fn add_comments(folder: &Path) -> Result {
    const EXTENSIONS: [&str; 5] = ["h", "hlsl", "hlsli", "fx", "fxh"];
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let extension = path.extension().unwrap_or_default();
        if path.is_dir() {
            add_comments(&path)?;
        } else if EXTENSIONS.iter().any(|known| extension == *known) {
            let bytes = fs::read(&path)?;
            let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
            if !text.contains(&0) {
                fs::write(&path, [b"// A comment.\n", text].concat())?;
            }
        }
    }
    Ok(())
}

/// Times `count` permutations against a tenth as many.
pub fn growth(bench: &Bench, count: u32) -> Result {
    let few = Workload::permutations(bench, count / 10)?;
    let many = Workload::permutations(bench, count)?;
    let options = "--no-cache --pack out/all.pack";
    let small = few.cold(bench, 1, options)?;
    let large = many.cold(bench, 1, options)?;
    println!(
        "into a pack: {} {small}, {} {large}: {}",
        few.name,
        many.name,
        ratio(large, small)
    );
    Ok(())
}

pub fn determinism(bench: &Bench, work: &Workload) -> Result {
    work.cold(bench, 1, "--no-cache -j 1 --pack out/all.pack")?;
    let clean = work.outputs()?;
    work.cold(bench, 1, "--no-cache -j 7 --pack out/all.pack")?;
    work.expect_outputs(&clean, "on 7 threads")?;

    work.remove("out")?;
    let moved = Workload {
        name: work.name.clone(),
        folder: tempfile::tempdir_in(&bench.scratch)?.keep().join("ünd ere"),
    };
    copy(&work.folder, &moved.folder)?;
    let mut parts = Vec::new();
    for shard in 1..=3 {
        let options = format!("--no-cache --shard {shard}/3 --pack {shard}.pack");
        process::succeed(&mut moved.command(bench, &options))?;
        parts.push(format!("{shard}.pack"));
    }
    let mut merge = Command::new(&bench.hlslc);
    merge
        .current_dir(&moved.folder)
        .args(["pack", "merge", "-o", "out/all.pack"])
        .args(&parts);
    process::succeed(&mut merge)?;
    moved.expect_outputs(&clean, "as 3 shards in another folder")?;
    println!(
        "{}: the same bytes on 1 and 7 threads, and as 3 shards in another folder",
        work.name
    );
    Ok(())
}

/// Kills a batch `count` times, at moments spread evenly over its run, and checks what the next
/// batches write.
pub fn kills(bench: &Bench, count: u32) -> Result {
    let work = Workload::permutations(bench, KILLED_JOBS)?;
    let whole = work.cold(bench, 1, "")?.time;
    let clean = work.outputs()?;
    let mut interrupted = 0;
    for round in 0..count {
        work.remove("out")?;
        work.remove("cache")?;
        let mut victim = process::start(&mut work.command(bench, ""))?;
        let fraction = (f64::from(round) * GOLDEN_RATIO_CONJUGATE).fract();
        std::thread::sleep(whole.mul_f64(fraction));
        victim.kill()?;
        if !victim.wait()?.success() {
            interrupted += 1;
        }

        // Two batches at once, on whatever the killed one left.
        let mut first = process::start(&mut work.command(bench, ""))?;
        let second = process::measure(&mut work.command(bench, ""));
        ensure!(
            first.wait()?.success() && second?.succeeded,
            "a batch failed after a kill"
        );
        work.expect_outputs(&clean, "after a kill")?;
    }
    println!(
        "{count} kills, {interrupted} before the run had ended: two processes on that cache gave a clean build's bytes"
    );
    Ok(())
}
