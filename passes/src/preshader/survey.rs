//! Finds the values that depend on uniforms alone, and those of them that are worth a register.

use hlslc_common::ShaderKind;
use hlslc_common::arithmetic::{Alu, Width, Widths};
use hlslc_vsir::{Function, Inst, InstId, Op, Program, Type, Value};

use super::copy::rows;

/// The most rows that a preshader chooses among for one computed index.
const MOST_CHOICES: u32 = 256;

/// An instruction is of the highest kind among its own and those of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// A uniform or constant, or what the shader gets from one for nothing.
    Free,
    /// The loader can compute it, and the shader would need an instruction.
    Computed,
    /// Only the shader can compute it.
    Varying,
}

/// What the pass knows of each instruction.
pub(super) struct Survey<'a> {
    function: &'a Function,
    kinds: Vec<Kind>,
    /// The instructions that stay in the shader, in order.
    pub kept: Vec<InstId>,
}

/// Whether the loader's machine can do what `id` does.
fn runs_on_cpu(program: &Program, function: &Function, id: InstId) -> bool {
    use Alu::*;
    match function[id].op {
        Op::Alu(_) if function.widths(id) != Widths::uniform(Width::W32) => false,
        Op::Alu(Fma) => false,
        Op::Alu(And | Or | Xor | Not) => function[id].ty == Type::Bool,
        Op::Alu(Mov) => [function[id].ty, Type::Bool].contains(&function.ty(function.args(id)[0])),
        Op::Alu(
            INeg | IAdd | IMul | IMad | IDiv | IRem | UDiv | URem | IMin | IMax | UMin | UMax,
        ) => true,
        Op::Alu(FToI | FToU | IToF | UToF) | Op::Dot => true,
        // The table starts with the operations on floats and the comparisons.
        Op::Alu(op) => op <= UGe,
        // A vertex shader indexes for nothing.
        op @ (Op::Uniform { .. } | Op::Table { .. }) => {
            program.profile.kind == ShaderKind::Pixel
                && rows(program, op) <= MOST_CHOICES
                && is_known_to_loader(program, op)
        }
        _ => false,
    }
}

/// An application may set a register that the source names without going through the effect.
fn is_known_to_loader(program: &Program, read: Op) -> bool {
    let Op::Uniform { resource, .. } = read else {
        return true;
    };
    program.resources[resource].register.is_none()
        && program.resources[resource].other_registers.is_empty()
}

/// Whether an instruction usually becomes a modifier, a part of its user, or nothing.
fn is_free(function: &Function, id: InstId) -> bool {
    use Alu::*;
    let args = function.args(id);
    match function[id].op {
        Op::Alu(Mov | FNeg | INeg | Not | IToF | UToF) => true,
        // This is how an integer uniform is read.
        Op::Alu(FToI | FToU) => function.is_leaf(args[0].inst()),
        Op::Alu(FEq | FNe | FLt | FGe | IEq | INe) => {
            args.iter().any(|&arg| function.constant(arg) == Some(0))
        }
        _ => false,
    }
}

impl<'a> Survey<'a> {
    pub fn of(program: &Program, function: &'a Function) -> Self {
        let kind_of_leaf = |(id, inst): (InstId, &Inst)| match inst.op {
            Op::Const(_) | Op::Undef => Kind::Free,
            op @ Op::Uniform { .. } if function.is_leaf(id) && is_known_to_loader(program, op) => {
                Kind::Free
            }
            _ => Kind::Varying,
        };
        let mut survey = Self {
            function,
            kinds: function.insts.iter().map(kind_of_leaf).collect(),
            kept: Vec::new(),
        };
        // Parameters stay varying, so one sweep in the order of the code is enough.
        for id in function
            .placed()
            .filter(|&id| runs_on_cpu(program, function, id))
        {
            let mut kind = if is_free(function, id) {
                Kind::Free
            } else {
                Kind::Computed
            };
            for &arg in function.args(id).iter().filter(|arg| arg.is_some()) {
                kind = kind.max(survey.kind(arg));
            }
            survey.kinds[id.index()] = kind;
        }
        survey.kept = survey.find_kept();
        survey
    }

    /// What varies stays, and so does what it reads, back to the values that move.
    fn find_kept(&self) -> Vec<InstId> {
        let function = self.function;
        let mut is_read = vec![false; function.insts.len()];
        let mark = |is_read: &mut [bool], args: &[Value]| {
            for arg in args.iter().filter(|arg| arg.is_some()) {
                is_read[arg.inst().index()] = true;
            }
        };
        for (_, block) in function.blocks.iter() {
            mark(&mut is_read, block.terminator.args());
        }
        let mut kept = Vec::new();
        for id in function.placed().rev() {
            let result = id.lane(0);
            if !self.is_uniform(result) || (is_read[id.index()] && !self.moves(result)) {
                mark(&mut is_read, function.args(id));
                kept.push(id);
            }
        }
        kept.reverse();
        kept
    }

    fn kind(&self, value: Value) -> Kind {
        if value.is_some() {
            self.kinds[value.inst().index()]
        } else {
            Kind::Varying
        }
    }

    /// The divisions that stay in the shader, though the loader can compute their divisors.
    pub fn divisions_by_uniforms(&self) -> Vec<InstId> {
        let divides_by_uniform = |&id: &InstId| match self.function.alu_args(id.lane(0), Alu::FDiv)
        {
            Some(&[_, divisor]) => {
                self.is_uniform(divisor) && self.function.constant(divisor).is_none()
            }
            _ => false,
        };
        self.kept
            .iter()
            .copied()
            .filter(divides_by_uniform)
            .collect()
    }

    /// Whether the loader can compute `value`.
    pub fn is_uniform(&self, value: Value) -> bool {
        self.kind(value) != Kind::Varying
    }

    /// Whether the shader should read `value` from a register.
    ///
    /// A negation stays, since it is free and what it negates may be needed too.
    pub fn moves(&self, value: Value) -> bool {
        self.kind(value) == Kind::Computed
            && !matches!(
                self.function.op(value),
                Op::Alu(Alu::FNeg | Alu::Not | Alu::Mov)
            )
    }
}
