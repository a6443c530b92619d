//! Compiles one shader for every back end, at `/Od` and at `/O3`, and compares the results.
//!
//! The yardstick is the program as lowering leaves it, so that a pass which runs at both levels is checked too.

use std::sync::{Arc, Mutex};

use hlslc::{Flags, Options, Output, Workbench, diff};
use hlslc_interpreter as interpret;
use hlslc_passes::manager::{Instance, Objection, Observer};
use hlslc_vsir::Program;

use super::build::{Build, Route, compile};
use super::finding::Finding;

const TRIALS: u32 = 8;

type Seen = Arc<Mutex<Option<Program>>>;

/// Keeps the program as the last pass to change it left it.
struct Witness(Option<Seen>);

impl Observer for Witness {
    fn after(&mut self, _: &Instance, program: &Program, changed: bool) -> Result<(), Objection> {
        if let Some(seen) = self.0.as_ref().filter(|_| changed) {
            *seen.lock().unwrap() = Some(program.clone());
        }
        Ok(())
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
        shared
            .lock()
            .unwrap()
            .get_or_insert_with(|| program.clone());
        Box::new(Witness(is_last.then(|| shared.clone())))
    });
    let bytes = work(&options.workbench(Arc::new(workbench)))?.bytes;
    let program = seen
        .lock()
        .unwrap()
        .take()
        .expect("a compile runs a pipeline");
    Ok((bytes, program))
}

/// What the other builds are compared with.
pub struct Yardstick {
    lowered: Program,
    binary: Vec<u8>,
}

impl Yardstick {
    pub fn new(text: &str, first: &Build) -> Result<Self, Finding> {
        let (binary, lowered) = watched(first.options(), false, |it| compile(text, it))?;
        Ok(Self { lowered, binary })
    }

    /// Judges the first build, whose binary stands in for the lowered program from then on.
    pub fn judge_itself(&self) -> Finding {
        match hlslc::internal::read(&self.binary) {
            // Direct3D 9's bytecode does not say which inputs are integers, so it would get other inputs.
            Ok(program) if program.profile.is_d3d9() => {
                compare_binaries(&self.binary, &self.binary)
            }
            Ok(program) => self.compare(&program),
            Err(error) => Finding::Crashed(error.to_string()),
        }
    }

    pub fn judge(&self, text: &str, build: &Build) -> Result<Finding, Finding> {
        let to_spirv = || build.options().spirv(Default::default());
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
        let trials = interpret::Trials {
            count: TRIALS,
            step_budget: 2_000_000,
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
        .with(("-Op", Flags::NO_PRESHADER))
        .compile(&text)?;
    let finding = compare_binaries(&plain, &effect.compile(&text)?);
    let sines_explain = || {
        let spelt_out = effect.compile(&(polynomial_sines() + &text));
        spelt_out.is_ok_and(|bytes| compare_binaries(&plain, &bytes) == Finding::Same)
    };
    Ok(
        if matches!(finding, Finding::Different(_)) && sines_explain() {
            Finding::PreshaderSines
        } else {
            finding
        },
    )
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
