//! Measures of `hlslc batch`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, ensure};

use super::process::{self, Cost, best};
use super::{Bench, Result};
use crate::workspace;

/// A job list in a folder of its own. Its outputs go to `out` there, and its cache is `cache`.
pub struct Workload {
    pub name: String,
    pub folder: PathBuf,
}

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
        let glosses = count.div_ceil(16);
        let sets = format!(
            "-D GLOSS={{1..{glosses}}} -D LIGHTS={{1,2}} -D FOG={{0,1}} -D SHADOWS={{0,1}} -D NORMAL_MAP={{0,1}}"
        );
        let output = "out/{GLOSS}_{LIGHTS}{FOG}{SHADOWS}{NORMAL_MAP}.dxbc";
        fs::write(
            folder.join("all.jobs"),
            format!("-T ps_5_0 -E Pixel {sets} material.hlsl -Fo {output}\n"),
        )?;
        Ok(Self {
            name: format!("{} permutations", glosses * 16),
            folder,
        })
    }

    /// The lists' jobs as one list, on a copy of their sources.
    pub fn of_lists(bench: &Bench, lists: &[(PathBuf, PathBuf)]) -> Result<Self> {
        let folder = tempfile::tempdir_in(&bench.scratch)?.keep();
        let mut jobs = Vec::new();
        for (number, (list, sources)) in lists.iter().enumerate() {
            copy(sources, &folder.join(number.to_string()))?;
            for line in job_lines(list)? {
                let moved = |word: &str| {
                    if sources.join(word).exists() {
                        format!("{number}/{word}")
                    } else {
                        word.into()
                    }
                };
                let (mut words, mut previous) = (Vec::new(), "");
                for word in line.split_whitespace() {
                    words.push(if matches!(previous, "-T" | "-E" | "-D") {
                        word.into()
                    } else {
                        moved(word)
                    });
                    previous = word;
                }
                jobs.push(format!("{} -Fo out/{}.bin\n", words.join(" "), jobs.len()));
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
            self.remove("out")
                .and_then(|()| self.remove("cache"))
                .map(|()| self.command(bench, options))
        })
    }

    /// Every file in `out`, hidden ones too.
    fn outputs(&self) -> Result<BTreeMap<OsString, Vec<u8>>> {
        let read = |entry: std::io::Result<fs::DirEntry>| {
            let entry = entry?;
            Ok((entry.file_name(), fs::read(entry.path())?))
        };
        fs::read_dir(self.folder.join("out"))?.map(read).collect()
    }
}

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
            copy(&entry.path(), &target)?
        } else {
            _ = fs::copy(entry.path(), target)?
        }
    }
    Ok(())
}

fn ratio(slow: Cost, quick: Cost) -> String {
    format!("{:.2} times", slow.time.div_duration_f64(quick.time))
}

fn require(same: bool, what: &str) -> Result {
    ensure!(same, "the outputs differ from a clean build's {what}");
    Ok(())
}

pub fn threads(bench: &Bench, work: &Workload) -> Result {
    let (one, two) = (
        work.cold(bench, bench.runs, "--no-cache -j 1")?,
        work.cold(bench, bench.runs, "--no-cache -j 2")?,
    );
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
    require(work.outputs()? == cached, "after a comment")?;
    println!(
        "{}: no cache {uncached}, cold {cold}, after a comment {edited}: {} as quick as cold; {}",
        work.name,
        ratio(cold, edited),
        String::from_utf8_lossy(&summary).trim_end()
    );
    Ok(())
}

/// Puts a line of comment at the top of every source and include under `folder`, but those in UTF-16.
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

pub fn growth(bench: &Bench, count: u32) -> Result {
    let (few, many) = (
        Workload::permutations(bench, count / 10)?,
        Workload::permutations(bench, count)?,
    );
    let options = "--no-cache --pack out/all.pack";
    let (small, large) = (few.cold(bench, 1, options)?, many.cold(bench, 1, options)?);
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
    require(work.outputs()? == clean, "on 7 threads")?;

    work.remove("out")?;
    let moved = Workload {
        name: work.name.clone(),
        folder: tempfile::tempdir_in(&bench.scratch)?.keep().join("ünd ere"),
    };
    copy(&work.folder, &moved.folder)?;
    let mut parts = Vec::new();
    for shard in 1..=3 {
        best(1, || {
            Ok(moved.command(
                bench,
                &format!("--no-cache --shard {shard}/3 --pack {shard}.pack"),
            ))
        })?;
        parts.push(format!("{shard}.pack"));
    }
    best(1, || {
        let mut merge = Command::new(&bench.hlslc);
        merge
            .current_dir(&moved.folder)
            .args(["pack", "merge", "-o", "out/all.pack"])
            .args(&parts);
        Ok(merge)
    })?;
    require(moved.outputs()? == clean, "as 3 shards in another folder")?;
    println!(
        "{}: the same bytes on 1 and 7 threads, and as 3 shards in another folder",
        work.name
    );
    Ok(())
}

pub fn kills(bench: &Bench, count: u32) -> Result {
    let work = Workload::permutations(bench, 96)?;
    let whole = work.cold(bench, 1, "")?.time;
    let clean = work.outputs()?;
    let mut interrupted = 0;
    for round in 0..count {
        work.remove("out")?;
        work.remove("cache")?;
        let mut victim = process::start(&mut work.command(bench, ""))?;
        // Multiples of the golden ratio spread evenly over the run, and the scheduler adds its own noise.
        std::thread::sleep(whole.mul_f64((f64::from(round) * 0.618_033_988_75).fract()));
        victim.kill()?;
        interrupted += u32::from(!victim.wait()?.success());

        let mut other = process::start(&mut work.command(bench, ""))?;
        let first = process::measure(&mut work.command(bench, ""));
        require(
            other.wait()?.success() && first?.succeeded && work.outputs()? == clean,
            "after a kill",
        )?;
    }
    println!(
        "{count} kills, {interrupted} before the run had ended: two processes on that cache gave a clean build's bytes"
    );
    Ok(())
}
