//! `cargo xtask agree`: `hlslc diff` over two folders of binaries, with the ratio of the instructions executed.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use hlslc::diff::{Options, Verdict, diff};
use rayon::prelude::*;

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

pub fn run(args: &Args) -> anyhow::Result<()> {
    let entries = fs::read_dir(&args.reference)
        .with_context(|| format!("cannot read {}", args.reference.display()))?;
    let mut names = entries
        .map(|entry| Ok(entry?.file_name()))
        .collect::<std::io::Result<Vec<_>>>()?;
    ensure!(!names.is_empty(), "{} is empty", args.reference.display());
    names.sort();
    let read =
        |path: PathBuf| fs::read(&path).with_context(|| format!("cannot read {}", path.display()));
    let options = Options::default().trials(args.trials);
    let compare = |name| {
        Ok(diff(
            &read(args.reference.join(name))?,
            &read(args.other.join(name))?,
            &options,
        ))
    };
    let reports = names
        .par_iter()
        .map(compare)
        .collect::<anyhow::Result<Vec<_>>>()?;
    for (name, report) in names.iter().zip(&reports) {
        if let Some(part) = report
            .parts
            .iter()
            .find(|part| part.verdict == report.verdict() && part.verdict != Verdict::Same)
        {
            let subject = format!("{} {}", name.display(), part.name);
            println!(
                "{}: {}",
                subject.trim_end(),
                part.detail.lines().next().unwrap_or_default()
            );
        }
    }
    let with = |verdict| {
        reports
            .iter()
            .filter(move |report| report.verdict() == verdict)
    };
    let counts = with(Verdict::Same)
        .map(|report| report.executed())
        .filter(|counts| !counts.contains(&0));
    let logarithms: Vec<_> = counts
        .map(|[first, second]| (second as f64 / first as f64).ln())
        .collect();
    let ratio = (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp();
    let [same, different, beyond] =
        [Verdict::Same, Verdict::Different, Verdict::Incomparable].map(|it| with(it).count());
    println!("{same} same, {different} different, {beyond} not compared");
    if !logarithms.is_empty() {
        println!(
            "instructions executed, as a geometric mean over {} that are the same: {ratio:.3}",
            logarithms.len()
        );
    }
    ensure!(same == names.len(), "not all are the same");
    Ok(())
}
