//! `cargo xtask random`: compiles random shaders in every way, and reports those whose results differ.

mod fxc;
mod generate;
mod judge;
mod tree;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use rayon::prelude::*;

use self::fxc::Fxc;
use self::judge::{Build, Finding, Yardstick};

/// The shaders that are compiled between two reports of progress.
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
    /// How many of the faults to write.
    #[arg(long, default_value_t = 8)]
    keep: usize,
    /// Takes an error with this number for a fault.
    #[arg(long, value_name = "CODE")]
    deny: Vec<u16>,
    /// Compares `/O3` with FXC's, in place of the other builds. PROGRAM runs FXC, as docs/diff.md describes.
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

/// The build that is compared with FXC's.
const OPTIMISED: usize = 1;

fn against_fxc(fxc: &mut Fxc, seed: u64) -> anyhow::Result<Case> {
    let (tree, builds) = shader_and_builds(seed);
    Ok(Case { seed, number: OPTIMISED, finding: fxc.judge(&tree.to_string(), &builds[OPTIMISED])? })
}

impl Case {
    /// The shader, cut down, under a comment that says what is wrong.
    fn reproducer(&self, mut fxc: Option<&mut Fxc>, denied: &[u16]) -> String {
        let ((mut tree, builds), mut finding) = (shader_and_builds(self.seed), self.finding.clone());
        tree.shrink(|text| {
            let found = match fxc.as_mut() {
                Some(fxc) => fxc.judge(text, &builds[self.number]).ok(),
                None => match Yardstick::new(text, &builds[0]) {
                    Ok(yardstick) => Some(judge_one(&yardstick, text, &builds, self.number)),
                    Err(found) => Some(found).filter(|_| self.number == 0),
                },
            };
            found.filter(|found| found.label() == self.finding.label()).map(|found| finding = found).is_some()
        });
        let comment: String =
            finding.fault(denied).unwrap_or_default().lines().map(|line| format!("// {line}\n")).collect();
        format!("// {}\n{comment}{tree}", builds[self.number].line())
    }
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let end = args.seed.checked_add(args.count).context("the seeds run out")?;
    if args.print {
        for (tree, builds) in (args.seed..end).map(shader_and_builds) {
            writeln!(std::io::stdout(), "// {}\n{tree}", builds[OPTIMISED].line())?;
        }
        return Ok(());
    }
    let mut fxc = args.fxc.as_deref().map(Fxc::new).transpose()?;
    let (mut tally, mut faulty) = (BTreeMap::<String, u64>::new(), 0);
    for first in (args.seed..end).step_by(ROUND as usize) {
        let seeds = first..end.min(first.saturating_add(ROUND));
        let mut cases: Vec<_> = match &mut fxc {
            Some(fxc) => seeds.clone().map(|seed| against_fxc(fxc, seed)).collect::<anyhow::Result<_>>()?,
            None => seeds.clone().into_par_iter().flat_map_iter(against_itself).collect(),
        };
        cases.iter().for_each(|case| *tally.entry(case.finding.label()).or_default() += 1);
        cases.retain(|case| case.finding.fault(&args.deny).is_some());
        cases.dedup_by_key(|case| case.seed);
        for case in cases {
            let (line, what) = (shader_and_builds(case.seed).1[case.number].line(), case.finding.fault(&args.deny));
            println!("seed {}, {line}: {}", case.seed, what.and_then(|what| what.lines().next()).unwrap_or_default());
            faulty += 1;
            if faulty <= args.keep {
                let path = args.out.join(format!("{}.hlsl", case.seed));
                let written = fs::create_dir_all(&args.out)
                    .and_then(|()| fs::write(&path, case.reproducer(fxc.as_mut(), &args.deny)));
                written.with_context(|| format!("cannot write {}", path.display()))?;
            }
        }
        let counts: Vec<_> = tally.iter().map(|(label, count)| format!("{count} {label}")).collect();
        println!("{} shaders, {faulty} with a fault; builds: {}", seeds.end - args.seed, counts.join(", "));
    }
    ensure!(faulty == 0, "{faulty} shaders show a fault: see {}", args.out.display());
    ensure!(tally.contains_key(&Finding::Same.label()), "no build could be compared");
    Ok(())
}

#[cfg(test)]
mod tests {
    use rayon::prelude::*;

    use super::{Finding, against_itself};

    #[test]
    fn random_shaders_compute_the_same_in_every_build() {
        let cases: Vec<_> = (0..60u64).into_par_iter().flat_map_iter(against_itself).collect();
        if let Some(case) = cases.iter().find(|case| case.finding.fault(&[]).is_some()) {
            panic!("seed {}:\n{}", case.seed, case.reproducer(None, &[]));
        }
        let same = cases.iter().filter(|case| case.finding == Finding::Same).count();
        assert!(same > 60 * 4, "only {same} builds were compared");
    }
}
