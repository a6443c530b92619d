//! Makes Direct3D 9's `tex` functions fit shader model 4, which `/Gec` lets a source call there.
//!
//! Model 4 has no projected sample, so the coordinates are divided first. It also sees a texture of
//! one dimension as a single row of one of two, and reads the middle of that row.

use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::Shape;
use hlslc_vsir::{Builder, Function, Inst, InstId, Op, Program, TextureOp, TextureOperands, Value};

use crate::optimise::rebuild::{Folding, Rewrite, rebuild};
use crate::optimise::replace_functions;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "expand-tex-functions",
    "Expresses projected and one-dimensional `tex` functions as shader model 4 samples.",
    run,
)
.required()
.implied_before("inline");

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let mut resources = program.resources.iter();
    // The Direct3D 9 half of a `level_9` shader has to read what the other half reads.
    let has_tex_functions = program.profile.is_d3d9() && !program.profile.is_level9();
    if has_tex_functions || !resources.any(|(_, it)| it.is_placeholder()) {
        return Ok(false);
    }
    Ok(replace_functions(program, |program, function| {
        let needs_expansion = |id: InstId| match function[id].op {
            Op::Texture(TextureOp::SampleProjected) => true,
            Op::Texture(_) => lacks_row(
                program,
                function,
                &TextureOperands::from_args(function.args(id)),
            ),
            _ => false,
        };
        if !function.placed().any(needs_expansion) {
            return None;
        }
        Some(rebuild(function, Folding::Exact, &mut Expander { program }))
    }))
}

/// Whether a sample is that of `tex1D` or one of its kin, with only one coordinate.
fn lacks_row(program: &Program, function: &Function, operands: &TextureOperands) -> bool {
    if operands.resource.is_none() || operands.coordinates[1].is_some() {
        return false;
    }
    let Op::Resource(id) = function.op(operands.resource) else {
        return false;
    };
    let texture = &program.resources[id];
    texture.is_placeholder() && texture.shape == Shape::Texture1D
}

struct Expander<'p> {
    program: &'p Program,
}

impl Rewrite<'_> for Expander<'_> {
    fn inst(&mut self, b: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        let Op::Texture(mut op) = inst.op else {
            return None;
        };
        let mut operands = TextureOperands::from_args(args);
        if op == TextureOp::SampleProjected {
            let divisor = std::mem::take(&mut operands.level);
            for coordinate in operands.coordinates.iter_mut().filter(|it| it.is_some()) {
                *coordinate = b.alu(Alu::FDiv, &[*coordinate, divisor]);
            }
            op = TextureOp::Sample;
        }
        if lacks_row(self.program, b.function(), &operands) {
            operands.coordinates[1] = b.float(0.5);
            if op == TextureOp::SampleGrad {
                operands.ddx[1] = b.float(0.0);
                operands.ddy[1] = b.float(0.0);
            }
        }
        Some(b.texture(op, inst.ty, &operands))
    }
}
