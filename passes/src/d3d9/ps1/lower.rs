//! Replaces the operations that `ps_1_x` lacks. Its only select is `cnd`, which compares with 0.5,
//! or in `ps_1_4` also `cmp`. Its only dot product has three lanes.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Builder, Inst, Op, Program, Value};

use super::is_ps_1_4;
use crate::optimise::rebuild::{Folding, Rewrite, rebuild};
use crate::optimise::remove_dead_code;
use crate::{Context, Outcome, Pass};

pub(in crate::d3d9) const PASS: Pass = Pass::new(
    "lower-to-ps1",
    "Expresses minima, magnitudes and comparisons in the selects of `ps_1_x`.",
    run,
)
.required()
.after(&["lower-to-floats"]);

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let Some(entry) = program.entry else {
        return Ok(false);
    };
    let mut lowering = Lowering {
        has_cmp: is_ps_1_4(program.profile),
    };
    let mut function = rebuild(&program.functions[entry], Folding::Relaxed, &mut lowering);
    remove_dead_code(&mut function);
    program.functions[entry] = function;
    Ok(true)
}

struct Lowering {
    /// `ps_1_2` and `ps_1_3` have a `cmp` too, but it takes two slots and has rules of its own.
    has_cmp: bool,
}

impl Rewrite<'_> for Lowering {
    fn inst(&mut self, builder: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        let [test, at_least, less] = match (inst.op, args) {
            (Op::Alu(Alu::Cmp), &[test, at_least, less]) => [test, at_least, less],
            (Op::Alu(Alu::FMax), &[x, y]) => [builder.subtract(x, y), x, y],
            (Op::Alu(Alu::FMin), &[x, y]) => [builder.subtract(x, y), y, x],
            (Op::Alu(Alu::FAbs), &[x]) => [x, x, builder.alu(Alu::FNeg, &[x])],
            (Op::Dot, _) => return split_dot(builder, args).map(|sum| [sum; 4]),
            _ => return None,
        };
        if self.has_cmp {
            return Some([builder.alu(Alu::Cmp, &[test, at_least, less]); 4]);
        }
        // `0.5 - test` is above 0.5 exactly where `test` is negative.
        let half = builder.float(0.5);
        let condition = builder.subtract(half, test);
        Some([builder.alu(Alu::Cnd, &[condition, less, at_least]); 4])
    }
}

/// Takes the last product out of a dot product of two or four lanes.
fn split_dot(builder: &mut Builder, args: &[Value]) -> Option<Value> {
    let (left, right) = args.split_at(args.len() / 2);
    if left.len() == 3 {
        return None;
    }
    let last = left.len() - 1;
    let rest = builder.dot(&left[..last], &right[..last]);
    let product = builder.alu(Alu::FMul, &[left[last], right[last]]);
    Some(builder.alu(Alu::FAdd, &[rest, product]))
}
