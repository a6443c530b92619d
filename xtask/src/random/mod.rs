//! `cargo xtask random`: compiles random shaders, and reports those whose builds differ from one
//! another or from FXC's.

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

use self::build::{Build, Route};
use self::compare::Compilers;
use self::finding::Finding;
use self::fxc::Fxc;
use self::judge::Baseline;

/// The shaders that are compiled between two reports of progress.
const BATCH_SIZE: usize = 500;
/// In a mixed run one seed in this many gives a shader of the computation family. Those take far
/// longer to compile.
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
    /// Also lists and writes the shaders of each kind whose name has this text, though they are no
    /// fault.
    #[arg(long, value_name = "KIND")]
    show: Vec<String>,
    /// Builds each shader once, and compares it with FXC's. PROGRAM runs FXC, as docs/diff.md
    /// describes.
    #[arg(long, value_name = "PROGRAM")]
    fxc: Option<PathBuf>,
    /// Asks DXC where FXC computes other values, or refuses a shader for its control flow. PROGRAM
    /// runs DXC as the other runs FXC.
    #[arg(long, value_name = "PROGRAM", requires = "fxc")]
    dxc: Option<PathBuf>,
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
    /// Arithmetic and control flow at shader model 6: with 16- and 64-bit numbers, and waves.
    #[value(name = "model6")]
    Model6,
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
const FXC_BUILD: usize = 1;

impl Family {
    fn shader(self, seed: u64) -> Shader {
        match self {
            Self::Computation => computation::shader(seed),
            Self::Model6 => computation::model_6_shader(seed),
            Self::Mixed if seed.is_multiple_of(COMPUTATION_EVERY) => computation::shader(seed),
            Self::Declarations | Self::Mixed => declarations::shader(seed),
        }
    }
}

/// One build of one shader.
struct Case {
    seed: u64,
    /// The position in [`Shader::builds`].
    build: usize,
    finding: Finding,
}

/// What the builds are compared with.
enum Reference {
    /// The same shader before any pass.
    Itself,
    /// Each thread takes one of the `idle` processes, or starts another.
    Fxc {
        program: PathBuf,
        dxc: Option<PathBuf>,
        idle: Mutex<Vec<Compilers>>,
    },
}

impl Reference {
    /// Judges the builds at `positions`. If the baseline does not compile, its finding is the only
    /// one.
    fn judge(
        &self,
        seed: u64,
        tree: &Node,
        builds: &[Build],
        positions: &[usize],
    ) -> anyhow::Result<Vec<Case>> {
        let case = |build, finding| Case {
            seed,
            build,
            finding,
        };
        let mut cases = Vec::new();
        match self {
            Self::Itself => {
                let text = tree.indented();
                let baseline = match Baseline::new(&text, &builds[0]) {
                    Ok(baseline) => baseline,
                    Err(finding) => return Ok(vec![case(0, finding)]),
                };
                for &position in positions {
                    let finding = if position == 0 && builds[0].route == Route::Direct {
                        baseline.judge_itself()
                    } else {
                        let (Ok(finding) | Err(finding)) = baseline.judge(&text, &builds[position]);
                        finding
                    };
                    cases.push(case(position, finding));
                }
            }
            Self::Fxc { program, dxc, idle } => {
                let spare = idle.lock().unwrap().pop();
                let mut compilers = spare.unwrap_or_else(|| Compilers {
                    fxc: Fxc::new(program),
                    dxc: dxc.as_deref().map(Fxc::dxc),
                });
                for &position in positions {
                    let finding = compare::compare(&mut compilers, tree, &builds[position])?;
                    cases.push(case(position, finding));
                }
                idle.lock().unwrap().push(compilers);
            }
        }
        Ok(cases)
    }

    /// Generates the shader of `seed`, and judges it.
    fn cases(&self, family: Family, seed: u64) -> anyhow::Result<Vec<Case>> {
        let Shader { tree, builds } = family.shader(seed);
        let positions = match self {
            Self::Itself => (0..builds.len()).collect(),
            Self::Fxc { .. } => vec![FXC_BUILD],
        };
        self.judge(seed, &tree, &builds, &positions)
    }

    /// The case's shader, cut down, under a comment that says what is wrong.
    fn reproducer(&self, family: Family, case: &Case) -> String {
        let Shader { mut tree, builds } = family.shader(case.seed);
        let mut finding = case.finding.clone();
        // A smaller shader is kept if the same build gives the same kind of finding.
        tree.shrink(|smaller| {
            let cases = self.judge(case.seed, smaller, &builds, &[case.build]);
            for found in cases.unwrap_or_default() {
                if found.build == case.build && found.finding.kind() == case.finding.kind() {
                    finding = found.finding;
                    return true;
                }
            }
            false
        });
        let account = format!("{}: {}", finding.kind(), finding.detail().trim());
        let comment: String = account.lines().map(|line| format!("// {line}\n")).collect();
        let options = builds[case.build].command_line();
        format!("// {options}\n{comment}{}", tree.indented())
    }
}

/// The counts of a run so far.
#[derive(Default)]
struct Tally {
    shaders: usize,
    faulty_shaders: usize,
    /// The builds, by the kind of their finding.
    findings: BTreeMap<String, usize>,
    /// The shaders that have been listed, by kind.
    listed: BTreeMap<String, usize>,
}

impl Tally {
    /// Counts the builds of one shader. Lists the first fault, or else the first finding that
    /// `--show` asks for, and writes a reproducer for the first few of each kind.
    fn add(&mut self, args: &Args, reference: &Reference, cases: &[Case]) -> anyhow::Result<()> {
        self.shaders += 1;
        for case in cases {
            *self.findings.entry(case.finding.kind()).or_default() += 1;
        }
        let fault = cases.iter().find(|case| case.finding.is_fault(&args.deny));
        if fault.is_some() {
            self.faulty_shaders += 1;
        }
        let is_shown = |case: &&Case| {
            let kind = case.finding.kind();
            args.show.iter().any(|text| kind.contains(text))
        };
        if let Some(case) = fault.or_else(|| cases.iter().find(is_shown)) {
            list(args, case);
            let listed = self.listed.entry(case.finding.kind()).or_default();
            if *listed < args.keep {
                write_reproducer(args, reference, case)?;
            }
            *listed += 1;
        }
        Ok(())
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
                builds[FXC_BUILD].command_line(),
                tree.indented()
            )?;
        }
        return Ok(());
    }
    let reference = match &args.fxc {
        Some(program) => Reference::Fxc {
            program: program.clone(),
            dxc: args.dxc.clone(),
            idle: Mutex::default(),
        },
        None => Reference::Itself,
    };
    let mut tally = Tally::default();
    loop {
        let batch: Vec<u64> = seeds.by_ref().take(BATCH_SIZE).collect();
        if batch.is_empty() {
            break;
        }
        let shaders = batch
            .into_par_iter()
            .map(|seed| reference.cases(args.family, seed));
        for cases in shaders.collect::<anyhow::Result<Vec<_>>>()? {
            tally.add(args, &reference, &cases)?;
        }
        println!(
            "{} shaders, {} with a fault",
            tally.shaders, tally.faulty_shaders
        );
    }
    for (kind, count) in &tally.findings {
        println!("{count:8} {kind}");
    }
    ensure!(
        tally.faulty_shaders == 0,
        "{} shaders show a fault: see {}",
        tally.faulty_shaders,
        args.out.display()
    );
    ensure!(
        tally.findings.contains_key(&Finding::Same.kind()),
        "no build could be compared"
    );
    Ok(())
}

/// Prints one line on a case.
fn list(args: &Args, case: &Case) {
    let Case {
        seed,
        build,
        finding,
    } = case;
    let options = args.family.shader(*seed).builds[*build].command_line();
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
    fn random_shaders_of_model_6_give_the_same_in_every_build() {
        let same = agreeing_builds(Family::Model6, 40);
        assert!(same > 40 * 2, "only {same} builds were compared");
    }

    #[test]
    fn random_declarations_give_the_same_in_every_build() {
        let same = agreeing_builds(Family::Declarations, 200);
        assert!(same > 200 * 2, "only {same} builds were compared");
    }
}
