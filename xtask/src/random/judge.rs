//! Compiles one shader for every back end, at `/Od` and at `/O3`, and compares the results.
//!
//! The yardstick is the program as lowering leaves it, so that a pass which runs at both levels is checked too.

use std::sync::{Arc, Mutex};

use hlslc::diff::{self, Verdict};
use hlslc::{Flags, NoIncludes, Options, Output, Profile, ShaderKind, Source, Workbench};
use hlslc_passes::Pass;
use hlslc_passes::manager::Observer;
use hlslc_vsir::{Program, interpret};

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
    pub route: Route,
}

#[derive(Clone, Copy, Debug)]
pub enum Route {
    Direct,
    /// The interpreter runs what the SPIR-V writer gets.
    Spirv,
    /// The same, by way of DXBC.
    Translated,
    /// With a preshader, against the same effect without one.
    Effect,
}

/// What became of one build.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    Same,
    /// An error with this code, such as a limit of the profile.
    Refused(u16, String),
    /// All that the shader writes is ill-conditioned.
    Incomparable,
    /// An effect differs with preshaders, but not once they compute sines and cosines as the shader does.
    PreshaderSines,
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
            Self::PreshaderSines => "same but for a preshader's exact sines".to_owned(),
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
    let build = |version: &str, switch, route| Build { profile: format!("{}_{version}", kind.prefix()), switch, route };
    let turn = |among: &[&'static str]| among[seed as usize / OTHERS.len() % among.len()];
    let modern = turn(if model == Model::Five { &["5_0", "5_0", "5_1"] } else { &["4_0", "4_1", "5_0"] });
    let own = match (model, kind) {
        (Model::Two, ShaderKind::Pixel) => turn(&["2_0", "2_a", "2_b", "4_0_level_9_1", "4_0_level_9_3"]),
        (Model::Two, _) => turn(&["1_1", "2_0", "2_a", "4_0_level_9_1", "4_0_level_9_3"]),
        (Model::Three, _) => "3_0",
        _ => modern,
    };
    let other = OTHERS[seed as usize % OTHERS.len()];
    let mut builds =
        vec![build(modern, OD, Route::Direct), build(own, O3, Route::Direct), build(own, other, Route::Direct)];
    if own == modern {
        builds.extend([build(own, OD, Route::Spirv), build(own, O3, Route::Spirv), build(own, O3, Route::Translated)]);
    } else {
        builds.push(build(own, OD, Route::Direct));
        builds.extend((!own.contains("level")).then(|| build(own, O3, Route::Effect)));
    }
    builds
}

type Seen = Arc<Mutex<Option<Program>>>;

/// Keeps the program as the last pass to change it left it.
struct Witness(Option<Seen>);

impl Observer for Witness {
    fn before(&mut self, _: &Pass, _: &Program, _: Option<usize>, _: bool) {}

    fn after(&mut self, _: &Pass, program: &Program, changed: bool) -> Result<(), String> {
        if let Some(seen) = self.0.as_ref().filter(|_| changed) {
            *seen.lock().unwrap() = Some(program.clone());
        }
        Ok(())
    }

    fn failed(&mut self, _: &Pass, _: &str) -> String {
        String::new()
    }
}

/// Gives the output of `work`, and the program before its passes or, with `is_last`, after them.
fn watched(
    options: Options,
    is_last: bool,
    work: impl FnOnce(&Options) -> Result<Output, hlslc::Error>,
) -> Result<(Vec<u8>, Program), Finding> {
    let seen = Seen::default();
    let shared = seen.clone();
    let workbench = hlslc::internal::observe(Workbench::new().verify(true), move |program| {
        shared.lock().unwrap().get_or_insert_with(|| program.clone());
        Box::new(Witness(is_last.then(|| shared.clone())))
    });
    let bytes = work(&options.workbench(Arc::new(workbench)))?.bytes;
    let program = seen.lock().unwrap().take().expect("a compile runs a pipeline");
    Ok((bytes, program))
}

fn compile(text: &str, options: &Options) -> Result<Output, hlslc::Error> {
    hlslc::compile(Source::new("random.hlsl", text.as_bytes()), options, &mut NoIncludes)
}

fn verified(profile: &str, flags: Flags) -> Options {
    let profile = Profile::parse(profile).expect("`builds` names only profiles that exist");
    Options::new(profile).flags(flags).workbench(Arc::new(Workbench::new().verify(true)))
}

impl Build {
    /// The options of the `hlslc` command that do the same.
    pub fn line(&self) -> String {
        let route = match self.route {
            Route::Direct => "",
            Route::Spirv => " -spirv",
            Route::Translated => ", then -spirv",
            Route::Effect => ", in an fx_2_0 effect",
        };
        format!("-T {} {}{route}", self.profile, self.switch.0)
    }

    /// The profile's own bytecode.
    pub fn compile(&self, text: &str) -> Result<Vec<u8>, Finding> {
        Ok(compile(text, &verified(&self.profile, self.switch.1))?.bytes)
    }
}

/// What the other builds are compared with.
pub struct Yardstick {
    lowered: Program,
    binary: Vec<u8>,
}

impl Yardstick {
    pub fn new(text: &str, first: &Build) -> Result<Self, Finding> {
        let (binary, lowered) = watched(verified(&first.profile, first.switch.1), false, |it| compile(text, it))?;
        Ok(Self { lowered, binary })
    }

    /// Judges the first build, whose binary stands in for the lowered program from then on.
    pub fn judge_itself(&self) -> Finding {
        hlslc::internal::read(&self.binary)
            .map_or_else(|error| Finding::Crashed(error.to_string()), |it| self.compare(&it))
    }

    pub fn judge(&self, text: &str, build: &Build) -> Result<Finding, Finding> {
        let to_spirv = || verified(&build.profile, build.switch.1).spirv(Default::default());
        Ok(match build.route {
            Route::Direct => compare_binaries(&self.binary, &build.compile(text)?),
            Route::Spirv => self.compare(&watched(to_spirv(), true, |it| compile(text, it))?.1),
            Route::Translated => {
                let binary = build.compile(text)?;
                self.compare(&watched(to_spirv(), true, |it| hlslc::translate(&binary, it))?.1)
            }
            Route::Effect => judge_preshaders(text, build)?,
        })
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

/// Compares an effect with preshaders with the same effect without.
fn judge_preshaders(text: &str, build: &Build) -> Result<Finding, Finding> {
    let state = if build.profile.starts_with('v') { "VertexShader" } else { "PixelShader" };
    let text = format!("{text}technique {{ pass {{ {state} = compile {} main(); }} }}", build.profile);
    let effect = |text: &str, flags| compile(text, &verified("fx_2_0", build.switch.1 | flags)).map(|it| it.bytes);
    let plain = effect(&text, Flags::NO_PRESHADER)?;
    let finding = compare_binaries(&plain, &effect(&text, Flags::empty())?);
    let sines_explain = || {
        let spelt_out = effect(&(polynomial_sines() + &text), Flags::empty());
        spelt_out.is_ok_and(|bytes| compare_binaries(&plain, &bytes) == Finding::Same)
    };
    Ok(if matches!(finding, Finding::Different(_)) && sines_explain() { Finding::PreshaderSines } else { finding })
}

/// HLSL that replaces `sin` and `cos` by the polynomial of Direct3D 9's shaders, which is off by up to 1e-4.
fn polynomial_sines() -> String {
    let overloads = ["float", "float2", "float3", "float4"].map(|ty| {
        format!(
            "{ty} polynomial({ty} angle, float phase) {{
                {ty} x = frac(angle * 0.15915494 + phase) * 6.2831855 - 3.1415927, s = x * x;
                return ((((-2.523985e-7 * s + 2.47609e-5) * s - 0.0013888397) * s + 0.04166664) * s - 0.5) * s + 1;
            }}\n"
        )
    });
    overloads.concat() + "#define sin(x) polynomial(x, 0.25)\n#define cos(x) polynomial(x, 0.5)\n"
}

pub fn compare_binaries(reference: &[u8], other: &[u8]) -> Finding {
    Finding::of(&diff::diff(reference, other, &diff::Options::default().trials(TRIALS)))
}

#[cfg(test)]
mod tests {
    use super::{Build, Finding, O3, Route, judge_preshaders};

    #[test]
    fn the_exact_sines_of_a_preshader_are_counted_apart() {
        let judge = |function: &str| {
            let text = format!(
                "float4 u; float4 main(float4 p : TEXCOORD) : COLOR {{ return p + ({function}(floor(u)) > 0); }}"
            );
            judge_preshaders(&text, &Build { profile: "ps_3_0".to_owned(), switch: O3, route: Route::Effect })
        };
        assert_eq!(judge("sin"), Ok(Finding::PreshaderSines));
        assert_eq!(judge("abs"), Ok(Finding::Same));
    }
}
