//! `cargo xtask agree`: `hlslc diff` over two folders of binaries, with the ratio of the
//! instructions executed.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use hlslc::diff::{Options, Report, Verdict, diff};
use rayon::prelude::*;

use crate::workspace;

#[derive(clap::Args)]
pub struct Args {
    /// A folder of binaries from the reference compiler.
    reference: PathBuf,
    /// A folder with a binary of the same name for each.
    other: PathBuf,
    /// The most sets of inputs to try on each pair.
    #[arg(long, default_value_t = 64, value_parser = clap::value_parser!(u32).range(1..))]
    trials: u32,
}

/// Fails unless every pair computes the same.
pub fn run(args: &Args) -> anyhow::Result<()> {
    let entries = fs::read_dir(&args.reference)
        .with_context(|| format!("cannot read {}", args.reference.display()))?;
    let mut names = Vec::new();
    for entry in entries {
        names.push(entry?.file_name());
    }
    ensure!(!names.is_empty(), "{} is empty", args.reference.display());
    names.sort();

    let options = Options::default().trials(args.trials);
    let compare = |name: &OsString| {
        let reference = workspace::read(args.reference.join(name))?;
        let other = workspace::read(args.other.join(name))?;
        Ok(diff(&reference, &other, &options))
    };
    let reports = names
        .par_iter()
        .map(compare)
        .collect::<anyhow::Result<Vec<_>>>()?;
    for (name, report) in names.iter().zip(&reports) {
        print_disagreement(name, report);
    }

    let count = |verdict| {
        reports
            .iter()
            .filter(|report| report.verdict() == verdict)
            .count()
    };
    let same = count(Verdict::Same);
    let different = count(Verdict::Different);
    let incomparable = count(Verdict::Incomparable);
    println!("{same} same, {different} different, {incomparable} not compared");
    print_executed(&reports);
    ensure!(same == names.len(), "not all are the same");
    Ok(())
}

/// Prints a line on the part that decided the verdict, unless the two are the same.
fn print_disagreement(name: &OsString, report: &Report) {
    let verdict = report.verdict();
    if verdict == Verdict::Same {
        return;
    }
    if let Some(part) = report.parts.iter().find(|part| part.verdict == verdict) {
        let subject = format!("{} {}", name.display(), part.name);
        let summary = part.detail.lines().next().unwrap_or_default();
        println!("{}: {summary}", subject.trim_end());
    }
}

/// Prints the ratio of the instructions executed, over the pairs that are the same.
fn print_executed(reports: &[Report]) {
    let mut logarithms = Vec::new();
    for report in reports {
        let [reference, other] = report.executed();
        if report.verdict() == Verdict::Same && reference != 0 && other != 0 {
            logarithms.push((other as f64 / reference as f64).ln());
        }
    }
    if logarithms.is_empty() {
        return;
    }
    let count = logarithms.len();
    let ratio = (logarithms.iter().sum::<f64>() / count as f64).exp();
    println!(
        "instructions executed, as a geometric mean over {count} that are the same: {ratio:.3}"
    );
}
