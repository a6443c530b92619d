//! Before shader model 3, the hardware clamps the colours and the fog that a vertex shader writes. In model 1
//! it clamps the colour of a pixel too.

use hlslc_common::ShaderKind;
use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::Element;
use hlslc_vsir::{Builder, Inst, Op, Program, Value};

use crate::optimise::rebuild::{Rewrite, rebuild};
use crate::optimise::replace_functions;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "clamp-colours",
    "Clamps colours and fog where the hardware of models 1 and 2 does.",
    run,
)
.required();

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    if !matches!(
        (program.profile.kind, program.profile.major),
        (ShaderKind::Vertex, 1 | 2) | (ShaderKind::Pixel, 1)
    ) {
        return Ok(false);
    }
    Ok(replace_functions(program, |program, function| {
        let mut clamper = Clamper(program);
        function
            .placed()
            .any(|id| clamper.clamps(function[id].op))
            .then(|| rebuild(function, false, &mut clamper))
    }))
}

struct Clamper<'a>(&'a Program);

impl Clamper<'_> {
    fn clamps(&self, op: Op) -> bool {
        let is_clamped = |element: &Element| {
            ["color", "sv_target", "fog"]
                .iter()
                .any(|it| element.semantic.eq_ignore_ascii_case(it))
        };
        matches!(op, Op::Output(element) if is_clamped(&self.0.elements[element]))
    }
}

impl Rewrite<'_> for Clamper<'_> {
    fn inst(&mut self, b: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        self.clamps(inst.op).then(|| {
            let clamp = |lane: usize| {
                if args[lane].is_some() {
                    b.alu(Alu::Saturate, &[args[lane]])
                } else {
                    Value::NONE
                }
            };
            let clamped = [0, 1, 2, 3].map(clamp);
            b.emit(inst.op, inst.ty, 0, &clamped)
        })
    }
}
