//! Compiles one shader for every back end, at `/Od` and at `/O3`, and compares the results.
//!
//! The yardstick is the program as lowering leaves it, so that a pass which runs at both levels is checked too.

use std::sync::{Arc, OnceLock};

use hlslc::diff::{self, Verdict};
use hlslc::ir::passes::Pass;
use hlslc::ir::passes::manager::Observer;
use hlslc::ir::vsir::{Program, interpret};
use hlslc::{Flags, NoIncludes, Options, Profile, ShaderKind, Source, Workbench};

use super::generate::Model;

const TRIALS: u32 = 8;
pub const OD: (&str, Flags) = ("-Od", Flags::SKIP_OPTIMISATION);
const O3: (&str, Flags) = ("-O3", Flags::LEVEL_3);
/// Each shader is also compiled with one of these.
const OTHERS: [(&str, Flags); 4] = [
    ("-O0", Flags::LEVEL_0),
    ("-Gfa", Flags::AVOID_FLOW_CONTROL),
    ("-Gfp", Flags::PREFER_FLOW_CONTROL),
    ("-Gis", Flags::IEEE_STRICT),
];

/// One way to compile a shader.
#[derive(Clone, Debug)]
pub struct Build {
    pub profile: String,
    pub switch: (&'static str, Flags),
    pub is_spirv: bool,
}

/// What became of one build.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    Same,
    /// An error with this code, such as a limit of the profile.
    Refused(u16, String),
    /// All that the shader writes is ill-conditioned.
    Incomparable,
    Different(String),
    Crashed(String),
    FxcRefuses,
    OnlyWeRefuse(u16, String),
    /// FXC's code at `/Od` computes what ours does, and its optimised code does not.
    FxcDisagreesWithItself,
}

impl Finding {
    /// What went wrong, if anything did. An error is no fault unless its code is `denied`.
    pub fn fault(&self, denied: &[u16]) -> Option<&str> {
        match self {
            Self::Different(what) | Self::Crashed(what) | Self::OnlyWeRefuse(_, what) => Some(what),
            Self::Refused(code, what) if denied.contains(code) => Some(what),
            _ => None,
        }
    }

    /// The kind of finding, as the tally names it.
    pub fn label(&self) -> String {
        match self {
            Self::Same => "same".to_owned(),
            Self::Refused(code, _) => format!("refused with X{code}"),
            Self::Incomparable => "ill-conditioned".to_owned(),
            Self::Different(_) => "different".to_owned(),
            Self::Crashed(_) => "failed".to_owned(),
            Self::FxcRefuses => "refused by FXC".to_owned(),
            Self::OnlyWeRefuse(code, _) => format!("refused with X{code} only by hlslc"),
            Self::FxcDisagreesWithItself => "same only as FXC's /Od".to_owned(),
        }
    }

    fn of(report: &diff::Report) -> Self {
        match report.verdict() {
            Verdict::Same => Self::Same,
            Verdict::Different => Self::Different(report.to_string()),
            Verdict::Incomparable if report.to_string().contains("is undefined") => Self::Incomparable,
            Verdict::Incomparable => Self::Crashed(report.to_string()),
        }
    }
}

impl From<hlslc::Error> for Finding {
    fn from(error: hlslc::Error) -> Self {
        match error.diagnostics.iter().find(|it| it.severity == hlslc::Severity::Error) {
            Some(first) if !first.message.contains("internal error") => Self::Refused(first.code, first.to_string()),
            _ => Self::Crashed(error.to_string()),
        }
    }
}

/// The builds of the shader with this seed. The first is of shader model 4 or 5 at `/Od`.
pub fn builds(kind: ShaderKind, model: Model, seed: u64) -> Vec<Build> {
    let build =
        |version: &str, switch, is_spirv| Build { profile: format!("{}_{version}", kind.prefix()), switch, is_spirv };
    let turn = |among: &[&'static str]| among[seed as usize / OTHERS.len() % among.len()];
    let modern = turn(if model == Model::Five { &["5_0", "5_0", "5_1"] } else { &["4_0", "4_1", "5_0"] });
    let own = match (model, kind) {
        (Model::Two, ShaderKind::Pixel) => turn(&["2_0", "2_a", "2_b", "4_0_level_9_1", "4_0_level_9_3"]),
        (Model::Two, _) => turn(&["1_1", "2_0", "2_a", "4_0_level_9_1", "4_0_level_9_3"]),
        (Model::Three, _) => "3_0",
        _ => modern,
    };
    let mut builds =
        vec![build(modern, OD, false), build(own, O3, false), build(own, OTHERS[seed as usize % OTHERS.len()], false)];
    if own == modern {
        builds.extend([build(modern, OD, true), build(modern, O3, true)]);
    } else {
        builds.extend([build(own, OD, false), build(modern, O3, false)]);
    }
    builds
}

/// Only its making matters: that is when the lowered program can be seen.
struct Witness;

impl Observer for Witness {
    fn before(&mut self, _: &Pass, _: &Program, _: Option<usize>, _: bool) {}

    fn after(&mut self, _: &Pass, _: &Program, _: bool) -> Result<(), String> {
        Ok(())
    }

    fn failed(&mut self, _: &Pass, _: &str) -> String {
        String::new()
    }
}

impl Build {
    /// The options of the `hlslc` command that do the same.
    pub fn line(&self) -> String {
        format!("-T {} {}{}", self.profile, self.switch.0, if self.is_spirv { " -spirv" } else { "" })
    }

    fn options(&self, workbench: Workbench) -> Options {
        let profile = Profile::parse(&self.profile).expect("`builds` names only profiles that exist");
        let options = Options::new(profile).flags(self.switch.1).workbench(Arc::new(workbench));
        if self.is_spirv { options.spirv(Default::default()) } else { options }
    }

    pub fn compile(&self, text: &str) -> Result<Vec<u8>, Finding> {
        Ok(hlslc::compile(source(text), &self.options(Workbench::new().verify()), &mut NoIncludes)?.bytes)
    }
}

fn source(text: &str) -> Source<'_> {
    Source::new("random.hlsl", text.as_bytes())
}

/// What the other builds are compared with.
pub struct Yardstick {
    lowered: Program,
    binary: Vec<u8>,
}

impl Yardstick {
    pub fn new(text: &str, first: &Build) -> Result<Self, Finding> {
        let lowered = Arc::new(OnceLock::new());
        let seen = lowered.clone();
        let workbench = Workbench::new().verify().observer(move |program| {
            seen.get_or_init(|| program.clone());
            Box::new(Witness)
        });
        let binary = hlslc::compile(source(text), &first.options(workbench), &mut NoIncludes)?.bytes;
        Ok(Self { lowered: lowered.get().expect("a compile runs a pipeline").clone(), binary })
    }

    /// Judges the first build, whose binary stands in for the lowered program from then on.
    pub fn judge_itself(&self) -> Finding {
        hlslc::ir::read(&self.binary).map_or_else(|error| Finding::Crashed(error.to_string()), |it| self.compare(&it))
    }

    pub fn judge(&self, text: &str, build: &Build) -> Result<Finding, Finding> {
        let binary = build.compile(text)?;
        if build.is_spirv {
            return Ok(self.compare(&hlslc::ir::build(
                source(text),
                &build.options(Workbench::new()),
                &mut NoIncludes,
            )?));
        }
        Ok(compare_binaries(&self.binary, &binary))
    }

    fn compare(&self, program: &Program) -> Finding {
        let trials = interpret::Trials { count: TRIALS, ..interpret::Trials::between_passes() };
        match interpret::compare(&self.lowered, program, &trials).verdict {
            interpret::Verdict::Same => Finding::Same,
            interpret::Verdict::Different(how) => Finding::Different(how),
            interpret::Verdict::Incomparable(_) => Finding::Incomparable,
        }
    }
}

pub fn compare_binaries(reference: &[u8], other: &[u8]) -> Finding {
    Finding::of(&diff::diff(reference, other, &diff::Options::default().trials(TRIALS)))
}
