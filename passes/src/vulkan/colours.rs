//! Clamps the outputs that Direct3D 9's early hardware clamps between 0 and 1.
//!
//! Before shader model 3 those are the colours and the fog of a vertex shader. In model 1 the
//! colour of a pixel is clamped too.

use hlslc_common::ShaderKind;
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Builder, Inst, Op, Program, Value};

use crate::optimise::rebuild::{Folding, Rewrite, rebuild};
use crate::optimise::replace_functions;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "clamp-colours",
    "Clamps colours and fog where the hardware of models 1 and 2 does.",
    run,
)
.required()
.changes_results();

const CLAMPED_SEMANTICS: [&str; 3] = ["color", "sv_target", "fog"];

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let hardware_clamps = match program.profile.kind {
        ShaderKind::Vertex => program.profile.major < 3,
        ShaderKind::Pixel => program.profile.major == 1,
        _ => false,
    };
    if !hardware_clamps {
        return Ok(false);
    }
    Ok(replace_functions(program, |program, function| {
        let mut clamper = Clamper(program);
        let has_any = function.placed().any(|id| clamper.clamps(function[id].op));
        has_any.then(|| rebuild(function, Folding::Exact, &mut clamper))
    }))
}

struct Clamper<'a>(&'a Program);

impl Clamper<'_> {
    fn clamps(&self, op: Op) -> bool {
        let Op::Output(element) = op else {
            return false;
        };
        let semantic = &self.0.elements[element].semantic;
        CLAMPED_SEMANTICS
            .iter()
            .any(|it| semantic.eq_ignore_ascii_case(it))
    }
}

impl Rewrite<'_> for Clamper<'_> {
    fn inst(&mut self, b: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        if !self.clamps(inst.op) {
            return None;
        }
        let mut clamped = [Value::NONE; 4];
        for (lane, &value) in args.iter().enumerate() {
            if value.is_some() {
                clamped[lane] = b.alu(Alu::Saturate, &[value]);
            }
        }
        Some(b.emit(inst.op, inst.ty, 0, &clamped))
    }
}
