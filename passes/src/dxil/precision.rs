//! Computes arithmetic on floats of minimum precision in 16 bits. In DXIL that type is the only way
//! to tell a device that it may use less precision.
//!
//! Each such instruction converts its operands down and its result up again. An operand that has
//! just been converted up is taken as it was, so a chain of them stays in 16 bits.

use hlslc_common::arithmetic::{Alu, OperandType, WidthRule};
use hlslc_common::signature::Precision;
use hlslc_vsir::{Builder, Inst, InstFlags, Op, Program, Type, Value, Values};

use crate::optimise::rebuild::{Folding, Rewrite, rebuild};
use crate::optimise::{remove_dead_code, replace_functions};
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "narrow-precision",
    "Computes arithmetic on min16float in 16 bits.",
    run,
)
.changes_results();

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    Ok(replace_functions(program, |_, function| {
        function.placed().find_map(|id| narrowable(&function[id]))?;
        let mut narrowed = rebuild(function, Folding::Exact, &mut Narrower);
        remove_dead_code(&mut narrowed);
        Some(narrowed)
    }))
}

fn narrowable(inst: &Inst) -> Option<Alu> {
    let Op::Alu(op) = inst.op else {
        return None;
    };
    let info = op.info();
    let is_minimum = matches!(
        inst.precision,
        Precision::Min16Float | Precision::Min10Float
    ) && !inst.flags.contains(InstFlags::PRECISE);
    let is_on_floats = info.result == OperandType::Float && info.widths == WidthRule::Uniform;
    (is_minimum && is_on_floats).then_some(op)
}

struct Narrower;

impl Rewrite<'_> for Narrower {
    fn inst(&mut self, builder: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        let op = narrowable(inst).filter(|_| inst.ty == Type::Float)?;
        builder.precision = Precision::Full;
        let narrow = args
            .iter()
            .map(|&wide| match builder.function().alu_args(wide, Alu::FToF) {
                Some(&[source]) if builder.function().ty(source) == Type::Half => source,
                _ => builder.alu_as(Alu::FToF, Type::Half, &[wide]),
            });
        let narrow: Values = narrow.collect();
        let result = builder.alu(op, &narrow);
        Some([builder.alu_as(Alu::FToF, Type::Float, &[result]); 4])
    }
}
