//! Turns the operations that only Direct3D 9 has back into common ones.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::legacy::{GREATEST_EXPONENT, LegacyOp};
use hlslc_vsir::{Builder, Inst, Op, Program, Value, formula};

use crate::optimise::rebuild::{Folding, Rewrite, rebuild};
use crate::optimise::replace_functions;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "expand-legacy-operations",
    "Expresses Direct3D 9's own operations in common arithmetic.",
    run,
)
.required();

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    Ok(replace_functions(program, |_, function| {
        let has_any = function
            .placed()
            .any(|id| matches!(function[id].op, Op::Legacy(_)));
        has_any.then(|| rebuild(function, Folding::Exact, &mut Expander))
    }))
}

struct Expander;

impl Rewrite<'_> for Expander {
    fn inst(&mut self, b: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        let Op::Legacy(op) = inst.op else { return None };
        let value = match op {
            LegacyOp::Dot2Add => {
                let product = b.dot(&args[..2], &args[2..4]);
                b.alu(Alu::FAdd, &[product, args[4]])
            }
            LegacyOp::Normalise => {
                let square = b.dot(args, args);
                let scale = b.alu(Alu::Rsq, &[square]);
                return Some([0, 1, 2, 2].map(|lane| b.alu(Alu::FMul, &[args[lane], scale])));
            }
            LegacyOp::Kill => {
                let zero = b.float(0.0);
                let mut any = b.boolean(false);
                for &lane in args.iter().filter(|lane| lane.is_some()) {
                    let is_negative = b.alu(Alu::FLt, &[lane, zero]);
                    any = b.alu(Alu::Or, &[any, is_negative]);
                }
                b.effect(Op::Discard, &[any]);
                Value::NONE
            }
            LegacyOp::Address => {
                let whole = b.alu(Alu::RoundEven, args);
                b.alu(Alu::FToI, &[whole])
            }
            LegacyOp::AddressFloor => {
                let whole = b.alu(Alu::Floor, args);
                b.alu(Alu::FToI, &[whole])
            }
            LegacyOp::Fraction => b.alu(Alu::Frac, args),
            LegacyOp::Lit => {
                let diffuse = args[0];
                let specular = args[1];
                let exponent = args[3];
                let raised = formula!(b, (FMax exponent [-GREATEST_EXPONENT]));
                let limited = formula!(b, (FMin raised [GREATEST_EXPONENT]));
                let is_lit = formula!(b, (And (FLt [0.0] diffuse) (FLt [0.0] specular)));
                let power = formula!(b, (Exp2 (FMul (Log2 specular) limited)));
                formula!(b, (Select is_lit power [0.0]))
            }
            LegacyOp::Less => b.alu(Alu::FLt, args),
            LegacyOp::AtLeast => b.alu(Alu::FGe, args),
            LegacyOp::Equal => b.alu(Alu::FEq, args),
            LegacyOp::Unequal => b.alu(Alu::FNe, args),
            LegacyOp::Exhausted => b.alu(Alu::IGe, args),
            LegacyOp::Running => b.alu(Alu::ILt, args),
            LegacyOp::Step => {
                let one = b.int(1);
                b.alu(Alu::IAdd, &[args[0], one])
            }
            // Only code for an effect's loader has the rest.
            _ => return None,
        };
        Some([value; 4])
    }
}
