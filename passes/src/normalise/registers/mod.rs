//! Puts registers into SSA form, editing the function where it stands.
//!
//! `promote-variables` would do, but it builds the function again and folds it, which takes longer
//! than all the rest of a translation, and it would leave every parameter an integer.

mod accesses;
mod definitions;
mod types;

use hlslc_common::arithmetic::Alu;
use hlslc_common::{Diag, Span};
use hlslc_vsir::{Function, InstId, Op, Program, Terminator, Type, Value};

use self::accesses::{Accesses, holds_registers};
use self::definitions::{Argument, Definitions};
use super::{recast, recast_from};
use crate::analysis::Preserved;
use crate::optimise::MOST_INSTRUCTIONS;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "registers-to-ssa",
    "Replaces the loads and stores of temporary registers by values and typed block parameters.",
    run,
)
.preserves(Preserved::CFG);

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    // A subroutine shares its caller's registers.
    let has_calls = program.functions.len() > program.roots().count();
    if has_calls
        || !program
            .variables
            .iter()
            .any(|(_, variable)| holds_registers(variable))
    {
        return Ok(false);
    }
    let mut changed = false;
    for (_, function) in program.functions.iter_mut() {
        let Some(accesses) = Accesses::new(function, &program.variables) else {
            continue;
        };
        let Some((seen, arguments)) = Definitions::new(function, &accesses).find(MOST_INSTRUCTIONS)
        else {
            let message = format!(
                "jumps carry more than the limit of {MOST_INSTRUCTIONS} register components"
            );
            return Err(context
                .diagnostics
                .error(Span::default(), Diag::LimitExceeded, message));
        };
        types::choose(function, seen.len(), &arguments);
        for argument in &arguments {
            add_argument(function, argument);
        }
        let mut sweep = Sweep::new(function, seen);
        for store in &accesses.stores {
            sweep.statuses[store.inst.index()] = Status::Gone;
        }
        sweep.run(function);
        changed = true;
    }
    Ok(changed)
}

/// Appends an argument to a terminator, with a cast if the parameter has another type.
fn add_argument(function: &mut Function, &Argument { from, param, value }: &Argument) {
    let mut cast = None;
    let value = recast(function, value, function[param].ty, |id| cast = Some(id));
    let block = &mut function[from];
    block.insts.extend(cast);
    if let Terminator::Jump { args, .. } | Terminator::Loop { args, .. } = &mut block.terminator {
        args.push(value);
    }
}

/// What becomes of an instruction.
#[derive(Clone, Copy, PartialEq)]
enum Status {
    Stays,
    /// A cast that nothing has read so far.
    Unread,
    /// Its users read another value instead.
    Replaced,
    Gone,
}

/// Removes the loads and stores, and the casts that were only there for them.
struct Sweep {
    /// By instruction: what a load sees, and later what replaces an instruction.
    values: Vec<Value>,
    statuses: Vec<Status>,
}

impl Sweep {
    fn new(function: &Function, mut seen: Vec<Value>) -> Self {
        seen.resize(function.insts.len(), Value::NONE);
        Self {
            statuses: vec![Status::Stays; seen.len()],
            values: seen,
        }
    }

    fn run(&mut self, function: &mut Function) {
        for block in function.block_ids() {
            let insts = std::mem::take(&mut function[block].insts);
            for &id in &insts {
                if self.statuses[id.index()] != Status::Gone {
                    self.visit(function, id);
                }
            }
            function[block].insts = insts;
            self.read(function[block].terminator.args_mut());
        }
        for (_, block) in function.blocks.iter_mut() {
            block
                .insts
                .retain(|id| self.statuses[id.index()] == Status::Stays);
        }
    }

    fn visit(&mut self, function: &mut Function, id: InstId) {
        let ty = function[id].ty;
        let source = Some(self.values[id.index()]).filter(|seen| seen.is_some());
        if let Some(source) = source.or_else(|| recast_from(function, id.lane(0))) {
            let origin = self.origin(function, source);
            if function.ty(origin) == ty || matches!(function.op(origin), Op::Const(_) | Op::Undef)
            {
                self.replace(id, recast(function, origin, ty, drop));
            } else {
                function.rewrite(id, Op::Alu(Alu::Mov), &[origin]);
                self.statuses[id.index()] = Status::Unread;
            }
        } else if let Some(condition) = self.tested_condition(function, id) {
            self.replace(id, condition);
        } else {
            self.read(function.args_mut(id));
            if function.is_leaf(id) {
                self.statuses[id.index()] = Status::Gone;
            }
        }
    }

    /// The boolean that `id` gives back by testing the bits of one, or of a constant.
    fn tested_condition(&self, function: &mut Function, id: InstId) -> Option<Value> {
        if !matches!(function[id].op, Op::Alu(Alu::INe))
            || function.constant(function.args(id)[1]) != Some(0)
        {
            return None;
        }
        let origin = self.origin(function, function.args(id)[0]);
        let Some(bits) = function.constant(origin) else {
            return Some(origin).filter(|&it| function.ty(it) == Type::Bool);
        };
        function.rewrite(id, Op::Const(Alu::INe.evaluate(&[bits, 0]).into()), &[]);
        Some(id.lane(0))
    }

    /// What holds the bits of a value that has been visited, and is no cast.
    fn origin(&self, function: &Function, mut value: Value) -> Value {
        if self.statuses.get(value.inst().index()) == Some(&Status::Replaced) {
            value = self.values[value.inst().index()];
        }
        recast_from(function, value).unwrap_or(value)
    }

    fn replace(&mut self, id: InstId, value: Value) {
        self.statuses[id.index()] = Status::Replaced;
        self.values[id.index()] = value;
    }

    fn read(&mut self, args: &mut [Value]) {
        for arg in args {
            match self.statuses.get_mut(arg.inst().index()) {
                Some(Status::Replaced) => *arg = self.values[arg.inst().index()],
                Some(status @ Status::Unread) => *status = Status::Stays,
                _ => {}
            }
        }
    }
}
