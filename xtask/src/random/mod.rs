//! `cargo xtask random`: compiles random shaders, and reports those whose builds differ from one another or from FXC's.

mod build;
mod compare;
mod computation;
mod declarations;
mod dice;
mod finding;
mod fxc;
mod interface;
mod judge;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::{Context, ensure};
use hlslc_reduce::Node;
use rayon::prelude::*;

use self::build::Build;
use self::finding::Finding;
use self::fxc::Fxc;
use self::judge::Yardstick;

/// The shaders that are compiled between two reports of progress.
const ROUND: usize = 500;
/// In a mixed run one seed in this many gives a shader that computes. Those take far longer to compile.
const COMPUTATION_EVERY: u64 = 25;

#[derive(clap::Args)]
pub struct Args {
    /// The first seed.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The number of shaders.
    #[arg(long, default_value_t = 1000)]
    count: u64,
    /// Takes just these seeds.
    #[arg(long, value_delimiter = ',', value_name = "SEEDS", conflicts_with_all = ["seed", "count"])]
    only: Vec<u64>,
    /// What the shaders vary.
    #[arg(long, value_enum, default_value_t = Family::Mixed)]
    family: Family,
    /// Where to write each shader that shows a fault, cut down.
    #[arg(long, default_value = "target/random")]
    out: PathBuf,
    /// How many faults of each kind to write.
    #[arg(long, default_value_t = 2)]
    keep: usize,
    /// Takes an error with this number for a fault.
    #[arg(long, value_name = "CODE")]
    deny: Vec<u16>,
    /// Also lists and writes the shaders of each kind whose name has this text, though they are no fault.
    #[arg(long, value_name = "KIND")]
    show: Vec<String>,
    /// Builds each shader once, and compares it with FXC's. PROGRAM runs FXC, as docs/diff.md describes.
    #[arg(long, value_name = "PROGRAM")]
    fxc: Option<PathBuf>,
    /// Prints the shaders and does nothing else.
    #[arg(long)]
    print: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Family {
    /// Arithmetic and control flow.
    Computation,
    /// Signatures, uniforms, resources and odd statements.
    Declarations,
    /// Mostly declarations.
    Mixed,
}

/// A source, and the ways to compile it.
struct Shader {
    tree: Node,
    /// The first is at `/Od`, and is what the others are compared with.
    builds: Vec<Build>,
}

/// The position of the build that is compared with FXC's.
const USUAL: usize = 1;

impl Family {
    fn shader(self, seed: u64) -> Shader {
        match self {
            Self::Computation => computation::shader(seed),
            Self::Mixed if seed.is_multiple_of(COMPUTATION_EVERY) => computation::shader(seed),
            Self::Declarations | Self::Mixed => declarations::shader(seed),
        }
    }
}

/// One build of one shader.
struct Case {
    seed: u64,
    /// The position in [`Shader::builds`].
    number: usize,
    finding: Finding,
}

/// What the builds are compared with.
enum Reference {
    /// The same shader before any pass.
    Itself,
    /// Each thread takes one of the `idle` processes, or starts another.
    Fxc {
        program: PathBuf,
        idle: Mutex<Vec<Fxc>>,
    },
}

impl Reference {
    /// The findings for the builds at `numbers`. If there is nothing to compare them with, that for the first build.
    fn judge(
        &self,
        tree: &Node,
        builds: &[Build],
        numbers: &[usize],
    ) -> anyhow::Result<Vec<(usize, Finding)>> {
        let text = &tree.indented();
        match self {
            Self::Itself => Ok(match Yardstick::new(text, &builds[0]) {
                Ok(yardstick) => {
                    let judge = |number| match number {
                        0 => yardstick.judge_itself(),
                        _ => yardstick
                            .judge(text, &builds[number])
                            .unwrap_or_else(|finding| finding),
                    };
                    numbers
                        .iter()
                        .map(|&number| (number, judge(number)))
                        .collect()
                }
                Err(finding) => vec![(0, finding)],
            }),
            Self::Fxc { program, idle } => {
                let mut fxc = idle
                    .lock()
                    .unwrap()
                    .pop()
                    .unwrap_or_else(|| Fxc::new(program));
                let judge = |&number: &usize| {
                    Ok((number, compare::compare(&mut fxc, tree, &builds[number])?))
                };
                let findings = numbers.iter().map(judge).collect();
                idle.lock().unwrap().push(fxc);
                findings
            }
        }
    }

    fn cases(&self, family: Family, seed: u64) -> anyhow::Result<Vec<Case>> {
        let Shader { tree, builds } = family.shader(seed);
        let numbers = match self {
            Self::Itself => (0..builds.len()).collect(),
            Self::Fxc { .. } => vec![USUAL],
        };
        let findings = self.judge(&tree, &builds, &numbers)?;
        Ok(findings
            .into_iter()
            .map(|(number, finding)| Case {
                seed,
                number,
                finding,
            })
            .collect())
    }

    /// The case's shader, cut down, under a comment that says what is wrong.
    fn reproducer(&self, family: Family, case: &Case) -> String {
        let Shader { mut tree, builds } = family.shader(case.seed);
        let mut finding = case.finding.clone();
        tree.shrink(|smaller| {
            let mut found = self
                .judge(smaller, &builds, &[case.number])
                .into_iter()
                .flatten();
            let alike = found.find(|(number, found)| {
                *number == case.number && found.kind() == case.finding.kind()
            });
            alike.map(|(_, found)| finding = found).is_some()
        });
        let account = format!("{}: {}", finding.kind(), finding.detail().trim());
        let comment: String = account.lines().map(|line| format!("// {line}\n")).collect();
        format!(
            "// {}\n{comment}{}",
            builds[case.number].line(),
            tree.indented()
        )
    }
}

pub fn run(args: &Args) -> anyhow::Result<()> {
    let end = args
        .seed
        .checked_add(args.count)
        .context("the seeds run out")?;
    let mut seeds: Box<dyn Iterator<Item = u64>> = if args.only.is_empty() {
        Box::new(args.seed..end)
    } else {
        Box::new(args.only.iter().copied())
    };
    if args.print {
        for Shader { tree, builds } in seeds.map(|seed| args.family.shader(seed)) {
            writeln!(
                std::io::stdout(),
                "// {}\n{}",
                builds[USUAL].line(),
                tree.indented()
            )?;
        }
        return Ok(());
    }
    let reference = match &args.fxc {
        Some(program) => Reference::Fxc {
            program: program.clone(),
            idle: Mutex::default(),
        },
        None => Reference::Itself,
    };
    let mut tally = BTreeMap::<String, usize>::new();
    let mut listed = BTreeMap::<String, usize>::new();
    let mut faulty = 0;
    let mut done = 0;
    while let Some(round) =
        Some(seeds.by_ref().take(ROUND).collect::<Vec<_>>()).filter(|round| !round.is_empty())
    {
        done += round.len();
        let shaders = round
            .into_par_iter()
            .map(|seed| reference.cases(args.family, seed));
        for cases in shaders.collect::<anyhow::Result<Vec<_>>>()? {
            cases
                .iter()
                .for_each(|case| *tally.entry(case.finding.kind()).or_default() += 1);
            let fault = cases.iter().find(|case| case.finding.is_fault(&args.deny));
            faulty += usize::from(fault.is_some());
            let is_shown = |case: &&Case| {
                args.show
                    .iter()
                    .any(|text| case.finding.kind().contains(text))
            };
            if let Some(case) = fault.or_else(|| cases.iter().find(is_shown)) {
                let earlier = listed.entry(case.finding.kind()).or_default();
                list(args, case);
                if *earlier < args.keep {
                    write_reproducer(args, &reference, case)?;
                }
                *earlier += 1;
            }
        }
        println!("{done} shaders, {faulty} with a fault");
    }
    tally
        .iter()
        .for_each(|(kind, count)| println!("{count:8} {kind}"));
    ensure!(
        faulty == 0,
        "{faulty} shaders show a fault: see {}",
        args.out.display()
    );
    ensure!(
        tally.contains_key(&Finding::Same.kind()),
        "no build could be compared"
    );
    Ok(())
}

fn list(
    args: &Args,
    Case {
        seed,
        number,
        finding,
    }: &Case,
) {
    let options = args.family.shader(*seed).builds[*number].line();
    let summary = finding.detail().trim().lines().next().unwrap_or_default();
    println!("seed {seed}, {options}: {}: {summary}", finding.kind());
}

fn write_reproducer(args: &Args, reference: &Reference, case: &Case) -> anyhow::Result<()> {
    let path = args.out.join(format!("{}.hlsl", case.seed));
    let text = reference.reproducer(args.family, case);
    let written = fs::create_dir_all(&args.out).and_then(|()| fs::write(&path, text));
    written.with_context(|| format!("cannot write {}", path.display()))
}

#[cfg(test)]
mod tests {
    use rayon::prelude::*;

    use super::{Family, Finding, Reference};

    /// Gives the number of builds that agreed.
    fn agreeing_builds(family: Family, shaders: u64) -> usize {
        let judge = |seed| Reference::Itself.cases(family, seed).unwrap();
        let cases: Vec<_> = (0..shaders).into_par_iter().flat_map_iter(judge).collect();
        if let Some(case) = cases.iter().find(|case| case.finding.is_fault(&[])) {
            panic!(
                "seed {}:\n{}",
                case.seed,
                Reference::Itself.reproducer(family, case)
            );
        }
        cases
            .iter()
            .filter(|case| case.finding == Finding::Same)
            .count()
    }

    #[test]
    fn random_computations_give_the_same_in_every_build() {
        let same = agreeing_builds(Family::Computation, 60);
        assert!(same > 60 * 4, "only {same} builds were compared");
    }

    #[test]
    fn random_declarations_give_the_same_in_every_build() {
        let same = agreeing_builds(Family::Declarations, 200);
        assert!(same > 200 * 2, "only {same} builds were compared");
    }
}
