//! In Direct3D 9 zero times anything is zero, and shaders rely on it: a zero vector normalises to
//! zero, and `0 / 0` is 0.
//!
//! A factor that may be infinite or NaN is replaced by zero where the other factor is zero. Any
//! uniform, input or texel may be, so that is nearly every factor. Under [`Flags::FAST_PRODUCTS`]
//! it is only those that come from an operation with a *pole*: one that makes a finite operand
//! infinite, as the reciprocal does.

use hlslc_common::Flags;
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Builder, Function, Inst, InstId, Op, Program, Type, Value, formula};

use crate::optimise::rebuild::{Folding, Rewrite, rebuild};
use crate::optimise::replace_functions;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "guard-products",
    "Makes zero times infinity zero, as it is in Direct3D 9.",
    run,
)
.required();

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    if !program.profile.is_d3d9() {
        return Ok(false);
    }
    let trusts_inputs = program.flags.contains(Flags::FAST_PRODUCTS);
    Ok(replace_functions(program, |_, function| {
        if trusts_inputs && !function.placed().any(|id| has_pole(function[id].op)) {
            return None;
        }
        let mut guard = Guard {
            trusts_inputs,
            unbounded: Vec::new(),
        };
        Some(rebuild(function, Folding::Exact, &mut guard))
    }))
}

fn has_pole(op: Op) -> bool {
    matches!(
        op,
        Op::Alu(Alu::Rcp | Alu::Rsq | Alu::Log2 | Alu::Pow | Alu::FDiv)
    )
}

struct Guard {
    /// Whether only a pole makes a value infinite: no input is, and no result overflows.
    trusts_inputs: bool,
    /// By instruction of the new function: whether it may be infinite or NaN.
    unbounded: Vec<bool>,
}

impl Guard {
    /// Whether `value`, of the function that is being built, may be infinite or NaN.
    fn is_unbounded(&mut self, function: &Function, value: Value) -> bool {
        // Operands precede their users, so the table is extended in order.
        for index in self.unbounded.len()..function.insts.len() {
            let is_unbounded = self.gives_unbounded(function, InstId::new(index));
            self.unbounded.push(is_unbounded);
        }
        self.unbounded[value.inst().index()]
    }

    fn gives_unbounded(&self, function: &Function, id: InstId) -> bool {
        use Alu::*;
        let is_unbounded = |arg: &Value| arg.is_some() && self.unbounded[arg.inst().index()];
        let has_unbounded_operand = || function.args(id).iter().any(is_unbounded);
        match function[id].op {
            _ if function[id].ty != Type::Float => false,
            Op::Const(bits) => !f32::from_bits(bits.word()).is_finite(),
            Op::Alu(Saturate | Slt | Sge | IToF | UToF) => false,
            Op::Alu(Frac | Sin | Cos) if self.trusts_inputs => false,
            // These cannot overflow.
            Op::Alu(Frac | Sin | Cos | FNeg | FAbs | FMin | FMax | Select) => {
                has_unbounded_operand()
            }
            _ if !self.trusts_inputs => true,
            op @ (Op::Alu(_) | Op::Dot) => has_pole(op) || has_unbounded_operand(),
            // The arguments of a parameter may not have been built yet.
            op => op == Op::Param,
        }
    }

    /// `factor`, or zero where `other` is zero.
    fn guarded(&mut self, b: &mut Builder, factor: Value, other: Value) -> Value {
        // The factors of a square are zero together.
        if factor == other || !self.is_unbounded(b.function(), factor) {
            return factor;
        }
        let zero = b.float(0.0);
        let is_zero = b.alu(Alu::FEq, &[other, zero]);
        b.alu(Alu::Select, &[is_zero, zero, factor])
    }

    /// Direct3D 9 multiplies by the reciprocal, which is zero for an infinite divisor.
    fn quotient(&self, b: &mut Builder, dividend: Value, divisor: Value) -> Value {
        let mut is_zero = formula!(b, (FEq dividend [0.0]));
        if !self.trusts_inputs {
            is_zero = formula!(b, (Or is_zero (FEq (FAbs divisor) [f32::INFINITY])));
        }
        formula!(b, (Select is_zero [0.0] (FDiv dividend divisor)))
    }
}

impl Rewrite<'_> for Guard {
    fn inst(&mut self, b: &mut Builder, inst: &Inst, args: &[Value]) -> Option<[Value; 4]> {
        // The first `pairs` operands are multiplied by the next `pairs`.
        let pairs = match inst.op {
            Op::Alu(Alu::FMul | Alu::FMad) => 1,
            Op::Dot => args.len() / 2,
            Op::Alu(Alu::FDiv) => return Some([self.quotient(b, args[0], args[1]); 4]),
            Op::Alu(Alu::Lrp) => {
                let &[weight, to, from] = args else {
                    return None;
                };
                let distance = formula!(b, (FAdd to (FNeg from)));
                let factors = [
                    self.guarded(b, weight, distance),
                    self.guarded(b, distance, weight),
                ];
                return Some([b.alu(Alu::FMad, &[factors[0], factors[1], from]); 4]);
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
