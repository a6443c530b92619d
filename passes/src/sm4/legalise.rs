//! Replaces what shader models 4 and 5 have no instruction for.

use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::RegisterClass;
use hlslc_common::signature::Precision;
use hlslc_vsir::{Builder, Inst, Op, Program, TextureOp, TextureOperands, Type, Value};

use super::{bits, levels};
use crate::optimise::rebuild::{Folding, Rewrite, rebuild};
use crate::optimise::{remove_dead_code, replace_functions};
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "legalise-sm4",
    "Expands signed division, reads of texture buffers and, before 5.0, operations on bits. \
     Limits biases.",
    run,
)
.required();

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let mut changed = false;
    for (_, function) in program.functions.iter_mut() {
        changed |= levels::legalise(function, context.diagnostics);
    }
    changed |= replace_functions(program, |program, function| {
        let mut legaliser = Legaliser { program };
        let mut insts = function.insts.iter();
        if !insts.any(|(_, inst)| legaliser.is_missing(inst.op)) {
            return None;
        }
        let mut legal = rebuild(function, Folding::Relaxed, &mut legaliser);
        remove_dead_code(&mut legal);
        Some(legal)
    });
    Ok(changed)
}

struct Legaliser<'a> {
    program: &'a Program,
}

impl Legaliser<'_> {
    fn is_missing(&self, op: Op) -> bool {
        match op {
            Op::Alu(Alu::IDiv | Alu::IRem) => true,
            Op::Alu(op) => self.program.profile.major < 5 && bits::needs_model_5(op),
            Op::Uniform { resource, .. } => {
                self.program.resources[resource].class == RegisterClass::View
            }
            _ => false,
        }
    }
}

impl Rewrite<'_> for Legaliser<'_> {
    fn inst(&mut self, builder: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        if !self.is_missing(inst.op) {
            return None;
        }
        let value = match inst.op {
            Op::Alu(Alu::IDiv) => divide(builder, Alu::UDiv, args),
            Op::Alu(Alu::IRem) => divide(builder, Alu::URem, args),
            Op::Alu(op) => {
                // The expansions work on all 32 bits, whatever the type of the operand.
                builder.precision = Precision::Full;
                bits::expand(builder, op, args[0])
            }
            Op::Uniform { resource, row } => {
                let handle = builder.emit(Op::Resource(resource), Type::Handle, 1, &args[1..])[0];
                let mut access = TextureOperands {
                    resource: handle,
                    ..TextureOperands::default()
                };
                let row = builder.int(row);
                access.coordinates[0] = if args[0].is_some() {
                    builder.alu(Alu::IAdd, &[args[0], row])
                } else {
                    row
                };
                return Some(
                    builder
                        .texture(TextureOp::Fetch, Type::Int, &access)
                        .map(|word| builder.bitcast(word, inst.ty)),
                );
            }
            _ => return None,
        };
        Some([value; 4])
    }
}

/// Divides the magnitudes with `unsigned`, and gives the result its sign.
fn divide(builder: &mut Builder, unsigned: Alu, args: &[Value]) -> Value {
    let dividend = args[0];
    let divisor = args[1];
    let magnitudes = [dividend, divisor].map(|operand| {
        let negated = builder.alu(Alu::INeg, &[operand]);
        if may_be_negative(builder, operand) {
            builder.alu(Alu::IMax, &[operand, negated])
        } else {
            operand
        }
    });
    let magnitude = builder.alu(unsigned, &magnitudes);

    // A remainder has the sign of the dividend alone.
    let divisor_counts = unsigned == Alu::UDiv && may_be_negative(builder, divisor);
    let sign = match (may_be_negative(builder, dividend), divisor_counts) {
        (false, false) => return magnitude,
        (true, false) => dividend,
        (false, true) => divisor,
        (true, true) => builder.alu(Alu::Xor, args),
    };
    let zero = builder.int(0);
    let is_negative = builder.alu(Alu::ILt, &[sign, zero]);
    let negated = builder.alu(Alu::INeg, &[magnitude]);
    builder.alu(Alu::Select, &[is_negative, negated, magnitude])
}

fn may_be_negative(builder: &Builder, value: Value) -> bool {
    let bits = builder.function().constant(value);
    bits.is_none_or(|bits| bits.cast_signed() < 0)
}
