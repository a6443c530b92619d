//! `cargo xtask random`: compiles random shaders in every way, and reports those whose results differ.

mod generate;
mod judge;
mod tree;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, ensure};
use rayon::prelude::*;

use self::judge::{Build, Finding, Yardstick};

/// The shaders that are compiled between two reports of progress, and by one run of FXC.
const ROUND: u64 = 500;

#[derive(clap::Args)]
pub struct Args {
    /// The first seed.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The number of shaders.
    #[arg(long, default_value_t = 1000)]
    count: u64,
    /// Where to write each shader that shows a fault, cut down.
    #[arg(long, default_value = "target/random")]
    out: PathBuf,
    /// How many of each round's faults to write.
    #[arg(long, default_value_t = 8)]
    keep: usize,
    /// Takes an error with this number for a fault.
    #[arg(long, value_name = "CODE")]
    deny: Vec<u16>,
    /// Compares `/O3` with this program in place of the other builds. It is run as `PROGRAM --jobs FILE`, with FXC's options for one compile on each line of the file.
    #[arg(long, value_name = "PROGRAM")]
    fxc: Option<PathBuf>,
    /// Prints the shaders and does nothing else.
    #[arg(long)]
    print: bool,
}

/// One build of one shader.
struct Case {
    seed: u64,
    /// The position in [`judge::builds`].
    number: usize,
    finding: Finding,
}

fn shader_and_builds(seed: u64) -> (tree::Node, Vec<Build>) {
    let shader = generate::shader(seed);
    (shader.tree, judge::builds(shader.kind, shader.model, seed))
}

fn judge_one(yardstick: &Yardstick, text: &str, builds: &[Build], number: usize) -> Finding {
    if number == 0 { yardstick.judge_itself() } else { yardstick.judge(text, &builds[number]).unwrap_or_else(|it| it) }
}

fn against_itself(seed: u64) -> Vec<Case> {
    let (tree, builds) = shader_and_builds(seed);
    let text = tree.to_string();
    let findings = match Yardstick::new(&text, &builds[0]) {
        Ok(yardstick) => (0..builds.len()).map(|number| judge_one(&yardstick, &text, &builds, number)).collect(),
        Err(finding) => vec![finding],
    };
    findings.into_iter().enumerate().map(|(number, finding)| Case { seed, number, finding }).collect()
}

/// FXC's binary for each shader that it accepts.
fn run_fxc(fxc: &Path, jobs: &[(String, Build)]) -> anyhow::Result<Vec<Option<Vec<u8>>>> {
    let folder = tempfile::tempdir()?;
    let mut list = String::new();
    for (at, (text, build)) in jobs.iter().enumerate() {
        fs::write(folder.path().join(format!("{at}.hlsl")), text)?;
        list += &format!("{} {at}.hlsl -Fo {at}.bin\n", build.line());
    }
    fs::write(folder.path().join("list.jobs"), list)?;
    let mut command = Command::new(std::path::absolute(fxc)?);
    command
        .args(["--jobs", "list.jobs"])
        .current_dir(&folder)
        .output()
        .with_context(|| format!("cannot run {}", fxc.display()))?;
    Ok((0..jobs.len()).map(|at| fs::read(folder.path().join(format!("{at}.bin"))).ok()).collect())
}

/// `None` if FXC refuses the shader.
fn judge_by_fxc(theirs: Option<&[u8]>, text: &str, build: &Build) -> Option<Finding> {
    let theirs = theirs?;
    Some(match build.compile(text) {
        Ok(ours) => judge::compare_binaries(theirs, &ours),
        Err(Finding::Refused(_, why)) => Finding::Crashed(format!("FXC accepts this: {why}")),
        Err(finding) => finding,
    })
}

fn against_fxc(fxc: &Path, seeds: std::ops::Range<u64>) -> anyhow::Result<Vec<Case>> {
    let job = |(tree, mut builds): (tree::Node, Vec<Build>)| (tree.to_string(), builds.swap_remove(1));
    let jobs: Vec<_> = seeds.clone().map(shader_and_builds).map(job).collect();
    let cases = seeds.zip(&jobs).zip(run_fxc(fxc, &jobs)?).filter_map(|((seed, (text, build)), theirs)| {
        Some(Case { seed, number: 1, finding: judge_by_fxc(theirs.as_deref(), text, build)? })
    });
    Ok(cases.collect())
}

impl Finding {
    fn is_fault(&self, denied: &[u16]) -> bool {
        match self {
            Self::Different(_) | Self::Crashed(_) => true,
            Self::Refused(code, _) => denied.contains(code),
            Self::Same | Self::Incomparable => false,
        }
    }

    fn label(&self) -> String {
        match self {
            Self::Same => "same".to_owned(),
            Self::Refused(code, _) => format!("refused with X{code}"),
            Self::Incomparable => "ill-conditioned".to_owned(),
            Self::Different(_) => "different".to_owned(),
            Self::Crashed(_) => "failed".to_owned(),
        }
    }
}

impl Case {
    /// The shader under a comment that says what is wrong. FXC takes too long to start for shrinking against it.
    fn reproducer(&self, shrinks: bool) -> String {
        let ((mut tree, builds), mut finding) = (shader_and_builds(self.seed), self.finding.clone());
        tree.shrink(|text| {
            let yardstick = shrinks.then(|| Yardstick::new(text, &builds[0]));
            let found = match yardstick {
                Some(Ok(yardstick)) => judge_one(&yardstick, text, &builds, self.number),
                Some(Err(found)) if self.number == 0 => found,
                _ => return false,
            };
            let is_alike = found.label() == finding.label();
            if is_alike {
                finding = found;
            }
            is_alike
        });
        let what = match finding {
            Finding::Different(what) | Finding::Crashed(what) | Finding::Refused(_, what) => what,
            Finding::Same | Finding::Incomparable => String::new(),
        };
        format!(
            "// {}\n{}{tree}",
            builds[self.number].line(),
            what.lines().map(|line| format!("// {line}\n")).collect::<String>()
        )
    }
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let end = args.seed.checked_add(args.count).context("the seeds run out")?;
    if args.print {
        (args.seed..end).map(shader_and_builds).for_each(|(tree, builds)| println!("// {}\n{tree}", builds[1].line()));
        return Ok(());
    }
    let (mut tally, mut faulty) = (BTreeMap::<String, u64>::new(), 0);
    for first in (args.seed..end).step_by(ROUND as usize) {
        let seeds = first..end.min(first.saturating_add(ROUND));
        let mut cases = match &args.fxc {
            Some(fxc) => against_fxc(fxc, seeds.clone())?,
            None => seeds.clone().into_par_iter().flat_map_iter(against_itself).collect(),
        };
        ensure!(!cases.is_empty(), "FXC compiled none of the shaders");
        cases.iter().for_each(|case| *tally.entry(case.finding.label()).or_default() += 1);
        cases.retain(|case| case.finding.is_fault(&args.deny));
        cases.dedup_by_key(|case| case.seed);
        faulty += cases.len();
        for (at, case) in cases.iter().enumerate() {
            let path = args.out.join(format!("{}.hlsl", case.seed));
            println!(
                "seed {}, {}: {}",
                case.seed,
                shader_and_builds(case.seed).1[case.number].line(),
                case.finding.label()
            );
            if at < args.keep {
                fs::create_dir_all(&args.out)?;
                fs::write(&path, case.reproducer(args.fxc.is_none()))
                    .with_context(|| format!("cannot write {}", path.display()))?;
            }
        }
        let counts: Vec<_> = tally.iter().map(|(label, count)| format!("{count} {label}")).collect();
        println!("{} shaders, {faulty} with a fault; builds: {}", seeds.end - args.seed, counts.join(", "));
    }
    ensure!(faulty == 0, "{faulty} shaders show a fault: see {}", args.out.display());
    Ok(())
}

#[cfg(test)]
mod tests {
    use rayon::prelude::*;

    use super::{Finding, against_itself};

    #[test]
    fn random_shaders_compute_the_same_in_every_build() {
        let cases: Vec<_> = (0..60u64).into_par_iter().flat_map_iter(against_itself).collect();
        if let Some(case) = cases.iter().find(|case| case.finding.is_fault(&[])) {
            panic!("seed {}:\n{}", case.seed, case.reproducer(true));
        }
        let same = cases.iter().filter(|case| case.finding == Finding::Same).count();
        assert!(same > 60 * 4, "only {same} builds were compared");
    }
}
