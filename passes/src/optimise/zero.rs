//! FXC starts a variable at zero if a loop carries it before it has a value, and shaders in the wild depend on that.

use hlslc_vsir::{BlockId, End, Function, Inst, Op, Program};

use crate::analysis::Nesting;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass =
    Pass::new("zero-loop-values", "Makes zero of what enters or leaves a loop uninitialised.", run).required();

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let functions = program.functions.iter_mut().map(|(_, function)| function);
    Ok(functions.filter(|function| Nesting::has_loops(function)).fold(false, |changed, it| zero(it) | changed))
}

fn zero(function: &mut Function) -> bool {
    let mut borders_loop = vec![false; function.blocks.len()];
    let mut changed = false;
    for block in (0..function.blocks.len()).map(BlockId::new) {
        if let End::Loop { header, merge, .. } = function[block].end {
            (borders_loop[header.index()], borders_loop[merge.index()]) = (true, true);
        }
        if !function[block].end.receiver().is_some_and(|target| borders_loop[target.index()]) {
            continue;
        }
        for position in 0..function[block].end.args().len() {
            let Inst { op, ty, span, .. } = function[function[block].end.args()[position].inst()];
            if op == Op::Undef {
                let zero = function.add(Inst::new(Op::Const(0), ty, 1, span), &[]);
                function[block].end.args_mut()[position] = zero.lane(0);
                changed = true;
            }
        }
    }
    changed
}
