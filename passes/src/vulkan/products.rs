//! In Direct3D 9 zero times anything is zero, and shaders rely on it: a zero vector normalises to zero, and `0 / 0` is 0.
//!
//! Guarding every product would triple the code, so only factors that come from an operation with a pole are guarded.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Builder, Function, Inst, Op, Program, Type, Value};

use crate::optimise::rebuild::{Rewrite, rebuild};
use crate::optimise::replace_functions;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass =
    Pass::new("guard-products", "Makes zero times infinity zero, as it is in Direct3D 9.", run).required();

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    if !program.profile.is_d3d9() {
        return Ok(false);
    }
    Ok(replace_functions(program, |_, function| {
        let has_any = function.placed().any(|id| has_pole(function[id].op));
        has_any.then(|| rebuild(function, false, &mut Guard::default()))
    }))
}

fn has_pole(op: Op) -> bool {
    matches!(op, Op::Alu(Alu::Rcp | Alu::Rsq | Alu::Log2 | Alu::Pow | Alu::FDiv))
}

#[derive(Default)]
struct Guard {
    /// By instruction of the new function: whether it may be infinite because of a pole.
    unbounded: Vec<bool>,
}

impl Guard {
    fn is_unbounded(&mut self, function: &Function, value: Value) -> bool {
        for (id, inst) in function.insts.iter().skip(self.unbounded.len()) {
            let follows_operands = || function.args(id).iter().any(|arg| self.unbounded[arg.inst().index()]);
            self.unbounded.push(match inst.op {
                _ if inst.ty != Type::Float => false,
                Op::Alu(Alu::Saturate | Alu::Frac | Alu::Sin | Alu::Cos | Alu::Slt | Alu::Sge) => false,
                Op::Alu(_) | Op::Dot => has_pole(inst.op) || follows_operands(),
                op => op == Op::Param,
            });
        }
        self.unbounded[value.inst().index()]
    }

    /// `factor`, or zero where `other` is zero.
    fn guarded(&mut self, b: &mut Builder, factor: Value, other: Value) -> Value {
        if !self.is_unbounded(b.function(), factor) {
            return factor;
        }
        let zero = b.float(0.0);
        let is_zero = b.alu(Alu::FEq, &[other, zero]);
        b.alu(Alu::Select, &[is_zero, zero, factor])
    }
}

impl Rewrite<'_> for Guard {
    fn inst(&mut self, b: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        let pairs = match inst.op {
            Op::Alu(Alu::FMul | Alu::FMad) => 1,
            Op::Dot => args.len() / 2,
            Op::Alu(Alu::FDiv) => {
                let (zero, quotient) = (b.float(0.0), b.alu(Alu::FDiv, args));
                let is_zero = b.alu(Alu::FEq, &[args[0], zero]);
                return Some([b.alu(Alu::Select, &[is_zero, zero, quotient]); 4]);
            }
            _ => return None,
        };
        let mut guarded: smallvec::SmallVec<[Value; 8]> = args.into();
        for (left, right) in (0..pairs).zip(pairs..) {
            guarded[left] = self.guarded(b, args[left], args[right]);
            guarded[right] = self.guarded(b, args[right], args[left]);
        }
        Some(b.emit(inst.op, inst.ty, inst.lanes(), &guarded))
    }
}
