//! Compares the builds of one shader with each other, with no outside compiler.
//!
//! The baseline is the program as lowering leaves it, so a pass that runs even at `/Od` is checked
//! too.

use std::sync::{Arc, Mutex};

use hlslc::{Flags, Options, Output, Workbench, diff, spirv};
use hlslc_interpreter as interpret;
use hlslc_passes::manager::{Instance, Objection, Observer};
use hlslc_vsir::Program;

use super::build::{Build, Route, Switch, compile};
use super::finding::Finding;

/// The sets of inputs that each comparison tries.
const TRIALS: u32 = 8;
/// A comparison starts no further trial once it has taken this many steps.
const STEP_BUDGET: u64 = 2_000_000;

/// Which state of the program [`compile_and_capture`] gives.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Capture {
    BeforePasses,
    AfterPasses,
}

/// An observer that keeps a copy of the program.
struct Recorder {
    capture: Capture,
    program: Arc<Mutex<Option<Program>>>,
}

impl Observer for Recorder {
    fn after(&mut self, _: &Instance, program: &Program, changed: bool) -> Result<(), Objection> {
        if changed && self.capture == Capture::AfterPasses {
            *self.program.lock().unwrap() = Some(program.clone());
        }
        Ok(())
    }
}

/// Gives the bytes that `work` makes, and its program.
fn compile_and_capture(
    options: Options,
    capture: Capture,
    work: impl FnOnce(&Options) -> Result<Output, hlslc::Error>,
) -> Result<(Vec<u8>, Program), Finding> {
    let captured = Arc::new(Mutex::new(None::<Program>));
    let shared = captured.clone();
    let workbench = hlslc::internal::observe(Workbench::new().verify(true), move |program| {
        // A compile may run several pipelines. The first one gets the lowered program.
        shared
            .lock()
            .unwrap()
            .get_or_insert_with(|| program.clone());
        Box::new(Recorder {
            capture,
            program: shared.clone(),
        })
    });
    let bytes = work(&options.workbench(Arc::new(workbench)))?.bytes;
    let program = captured.lock().unwrap().take();
    Ok((bytes, program.expect("a compile runs a pipeline")))
}

fn to_spirv(build: &Build) -> Options {
    let mut options = spirv::Options::default();
    // Waves need Vulkan 1.1.
    if build.target().at_least(6, 0) {
        options.vulkan = spirv::Vulkan::V1_1;
    }
    build.options().spirv(options)
}

/// What the other builds are compared with.
pub struct Baseline {
    /// The first build before any pass. The VSIR of other builds is compared with this.
    lowered: Program,
    /// The first build's bytecode. The bytecode of other builds is compared with this.
    binary: Vec<u8>,
}

impl Baseline {
    pub fn new(text: &str, first: &Build) -> Result<Self, Finding> {
        let options = match first.route {
            Route::Spirv => to_spirv(first),
            _ => first.options(),
        };
        let (binary, lowered) = compile_and_capture(options, Capture::BeforePasses, |options| {
            compile(text, options)
        })?;
        Ok(Self { lowered, binary })
    }

    /// Judges the first build, whose binary stands in for the lowered program from then on.
    pub fn judge_itself(&self) -> Finding {
        match hlslc::internal::read(&self.binary) {
            // Direct3D 9's bytecode does not say which inputs are integers, so it would get other
            // inputs.
            Ok(program) if program.profile.is_d3d9() => {
                compare_binaries(&self.binary, &self.binary)
            }
            Ok(program) => self.compare(&program),
            Err(error) => Finding::Crashed(error.to_string()),
        }
    }

    /// Judges another build. The error is the finding for a build that does not compile.
    pub fn judge(&self, text: &str, build: &Build) -> Result<Finding, Finding> {
        let to_spirv = to_spirv(build);
        let (_, program) = match build.route {
            Route::Direct => return Ok(compare_binaries(&self.binary, &build.compile(text)?)),
            Route::Effect => return judge_preshaders(text, build),
            Route::Spirv => compile_and_capture(to_spirv, Capture::AfterPasses, |options| {
                compile(text, options)
            })?,
            Route::Translated => {
                let binary = build.compile(text)?;
                compile_and_capture(to_spirv, Capture::AfterPasses, |options| {
                    hlslc::translate(&binary, options)
                })?
            }
        };
        Ok(self.compare(&program))
    }

    fn compare(&self, program: &Program) -> Finding {
        let trials = interpret::Trials {
            count: TRIALS,
            step_budget: STEP_BUDGET,
            allow_extra_outputs: true,
            ..interpret::Trials::default()
        };
        match interpret::compare(&self.lowered, program, &trials).verdict {
            interpret::Verdict::Same => Finding::Same,
            interpret::Verdict::Different(how) => Finding::difference(how),
            interpret::Verdict::Incomparable(_) => Finding::Incomparable,
        }
    }
}

/// Compares an effect with preshaders with the same effect without.
fn judge_preshaders(text: &str, build: &Build) -> Result<Finding, Finding> {
    let state = if build.profile.starts_with('v') {
        "VertexShader"
    } else {
        "PixelShader"
    };
    let text = format!(
        "{text}technique {{ pass {{ {state} = compile {} main(); }} }}",
        build.profile
    );
    let effect = Build {
        profile: "fx_2_0".to_owned(),
        ..build.clone()
    };
    let plain = effect
        .clone()
        .with(Switch::new("-Op", Flags::NO_PRESHADER))
        .compile(&text)?;
    let finding = compare_binaries(&plain, &effect.compile(&text)?);
    if matches!(finding, Finding::Different(_))
        && let Ok(approximated) = effect.compile(&(polynomial_sines() + &text))
        && compare_binaries(&plain, &approximated) == Finding::Same
    {
        return Ok(Finding::PreshaderSines);
    }
    Ok(finding)
}

/// HLSL that replaces `sin` and `cos` by the polynomial of Direct3D 9's shaders, which is off by up
/// to 1e-4.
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
    Finding::of(&diff::diff(
        reference,
        other,
        &diff::Options::default().trials(TRIALS),
    ))
}

#[cfg(test)]
mod tests {
    use super::{Build, Finding, judge_preshaders};

    #[test]
    fn the_exact_sines_of_a_preshader_are_counted_apart() {
        let judge = |function: &str| {
            let text = format!(
                "float4 u; float4 main(float4 p : TEXCOORD) : COLOR {{ return p + ({function}(floor(u)) > 0); }}"
            );
            judge_preshaders(&text, &Build::new(hlslc::ShaderKind::Pixel, "3_0", &[]))
        };
        assert_eq!(judge("sin"), Ok(Finding::PreshaderSines));
        assert_eq!(judge("abs"), Ok(Finding::Same));
    }
}
