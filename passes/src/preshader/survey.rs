//! Finds the values that depend on uniforms alone, and those of them that are worth a register.

use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{Function, InstId, Op, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// A uniform or constant, or what the shader gets from one for nothing.
    Free,
    Computed,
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
fn runs_on_cpu(function: &Function, id: InstId) -> bool {
    use Alu::*;
    match function[id].op {
        Op::Alu(And | Or | Xor | Not) => function[id].ty == Type::Bool,
        Op::Alu(Mov) => function[id].ty == function.ty(function.args(id)[0]),
        Op::Alu(op) => {
            op <= UGe
                || matches!(
                    op,
                    INeg | IAdd
                        | IMul
                        | IMad
                        | IDiv
                        | IRem
                        | UDiv
                        | URem
                        | IMin
                        | IMax
                        | UMin
                        | UMax
                        | FToI
                        | FToU
                        | IToF
                        | UToF
                        | Pow
                )
        }
        op => op == Op::Dot,
    }
}

/// Whether an instruction usually becomes a modifier, a part of its user, or nothing.
fn is_free(function: &Function, id: InstId) -> bool {
    use Alu::*;
    let args = function.args(id);
    match function[id].op {
        Op::Alu(Mov | FNeg | INeg | Not | IToF | UToF) => true,
        // This is how an integer uniform is read.
        Op::Alu(FToI | FToU) => function.is_leaf(args[0].inst()),
        Op::Alu(FEq | FNe | FLt | FGe | IEq | INe) => args.iter().any(|&arg| function.constant(arg) == Some(0)),
        _ => false,
    }
}

impl<'a> Survey<'a> {
    pub fn of(function: &'a Function) -> Self {
        let leaf = |(id, inst): (InstId, &hlslc_vsir::Inst)| match inst.op {
            Op::Const(_) | Op::Undef => Kind::Free,
            Op::Uniform { .. } if function.args(id).iter().all(|index| index.is_none()) => Kind::Free,
            _ => Kind::Varying,
        };
        let mut survey = Self { function, kinds: function.insts.iter().map(leaf).collect(), kept: Vec::new() };
        for id in function.placed().filter(|&id| runs_on_cpu(function, id)) {
            let own = if is_free(function, id) { Kind::Free } else { Kind::Computed };
            survey.kinds[id.index()] = function.args(id).iter().map(|&arg| survey.kind(arg)).fold(own, Kind::max);
        }

        let mut is_read = vec![false; function.insts.len()];
        let ends = function.blocks.iter().flat_map(|(_, block)| block.end.args());
        ends.filter(|arg| arg.is_some()).for_each(|arg| is_read[arg.inst().index()] = true);
        for id in function.placed().rev() {
            if survey.kinds[id.index()] == Kind::Varying || (is_read[id.index()] && !survey.moves(id.lane(0))) {
                function.args(id).iter().filter(|arg| arg.is_some()).for_each(|arg| is_read[arg.inst().index()] = true);
                survey.kept.push(id);
            }
        }
        survey.kept.reverse();
        survey
    }

    fn kind(&self, value: Value) -> Kind {
        if value.is_some() { self.kinds[value.inst().index()] } else { Kind::Varying }
    }

    /// Whether the loader can compute `value`.
    pub fn is_uniform(&self, value: Value) -> bool {
        self.kind(value) != Kind::Varying
    }

    /// Whether the shader should read `value` from a register.
    ///
    /// Integers stay, since one read from a float would have to be rounded again; so do negations, which are free.
    pub fn moves(&self, value: Value) -> bool {
        self.kind(value) == Kind::Computed
            && self.function.ty(value) != Type::Int
            && !matches!(self.function.op(value), Op::Alu(Alu::FNeg | Alu::Not))
    }
}
