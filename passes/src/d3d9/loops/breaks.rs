//! Removes the `break`s of loops that an `i` register counts. This is for `vs_2_0`, which has `rep`
//! but no way to leave it early.
//!
//! The loop gets a flag that says that it is done, and a parameter to hold each of its results. A
//! `break` sets the flag and continues instead. Until the flag is set, each back edge gives those
//! parameters what the loop would yield if it ended there. Afterwards they keep their values, and
//! the body runs in vain, which is harmless since it has no side effects.

use hlslc_common::abilities::{Abilities, Flow};
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{
    Bits, BlockId, Function, Hint, Inst, JumpKind, Op, Program, Terminator, Type, Value, Values,
};

use super::{
    Bound, MOST_STEPS, SHORT_ARRAY, add_param, bound, flow_of, has_side_effects, is_heavy,
    jumps_to, param_position, pass_on,
};
use crate::analysis::{ArrayBounds, Loop, Trips};
use crate::d3d9::operands::operands;
use crate::optimise::{function_ids, loop_heads};
use crate::{Context, Outcome, Pass};

pub(in crate::d3d9) const PASS: Pass = Pass::new(
    "remove-breaks",
    "Lets a loop on an `i` register run to its count where the profile has no `break`.",
    run,
)
.required()
.implied_before("predicate-loops");

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    if flow_of(program.profile) != Some(Flow::Static) {
        return Ok(false);
    }
    let mut steps_left = MOST_STEPS;
    let mut changed = false;
    for id in function_ids(program) {
        let function = &program.functions[id];
        let mut found = Vec::new();
        for head in loop_heads(function) {
            let subject = Loop {
                program,
                function,
                nesting: context.analyses.of(id).nesting(function),
                head,
            };
            found.extend(BreakingLoop::find(subject, &mut steps_left));
        }
        let function = &mut program.functions[id];
        for breaking in found {
            context.remark(
                function[breaking.head].span,
                "runs to its count: there is no `break`",
            );
            breaking.remove_breaks(function);
            changed = true;
        }
    }
    Ok(changed)
}

/// A counted loop with further exits.
struct BreakingLoop {
    head: BlockId,
    header: BlockId,
    /// The arm that leaves when the count is reached.
    exit: BlockId,
    /// The other blocks that leave.
    breaks: Vec<BlockId>,
    /// The blocks that continue.
    latches: Vec<BlockId>,
}

/// How a parameter grows in each iteration.
#[derive(Clone, Copy)]
struct Increment {
    op: Alu,
    amount: Value,
}

impl Increment {
    /// The addition of a constant that makes `next` of `param`.
    fn between(function: &Function, param: Value, next: Value) -> Option<Self> {
        [Alu::IAdd, Alu::FAdd].into_iter().find_map(|op| {
            let [old, amount] = operands(function, next, op)?;
            (old == param && function.constant(amount).is_some()).then_some(Self { op, amount })
        })
    }
}

impl BreakingLoop {
    /// Gives `None` unless the loop has breaks that can be removed, and FXC would not unroll it.
    fn find(subject: Loop<'_>, steps_left: &mut usize) -> Option<Self> {
        let Loop {
            program,
            function,
            nesting,
            head,
        } = subject;
        let Terminator::Loop {
            header,
            merge,
            hint: Hint::None | Hint::Keep,
            ..
        } = function[head].terminator
        else {
            return None;
        };
        let Terminator::If {
            then, otherwise, ..
        } = function[header].terminator
        else {
            return None;
        };
        let exits = || jumps_to(function, head, merge);
        let exit = exits().find(|&block| block == then || block == otherwise)?;
        let breaks: Vec<BlockId> = exits().filter(|&block| block != exit).collect();
        // A back edge can tell what the first exit would yield next only if that is a parameter or
        // comes from before the loop.
        let is_known_on_entry = |&result: &Value| {
            param_position(function, header, result).is_some()
                || nesting
                    .block_of(result.inst())
                    .is_none_or(|block| block <= head)
        };
        if breaks.is_empty()
            || bound(program, function, head) != Some(Bound::Uniform)
            || !function[exit]
                .terminator
                .args()
                .iter()
                .all(is_known_on_entry)
            || has_side_effects(function, head)
        {
            return None;
        }

        let constants = |value| function.constant_bits(value);
        let trips = subject.trip_count(
            Abilities::ITERATIONS,
            ArrayBounds::Use,
            &constants,
            steps_left,
        );
        let is_short = match trips {
            Trips::Known(entries) => entries <= SHORT_ARRAY + 1,
            Trips::Bounded(_) => true,
            Trips::Unknown => false,
        };
        if is_short && !is_heavy(program, function, head) {
            return None;
        }
        Some(Self {
            head,
            header,
            exit,
            breaks,
            latches: jumps_to(function, head, header).collect(),
        })
    }

    fn params(&self, function: &Function) -> Values {
        let params = function[self.header].params.iter();
        params.map(|param| param.lane(0)).collect()
    }

    fn remove_breaks(&self, function: &mut Function) {
        let old_params = self.params(function);
        let results = Values::from_slice(function[self.exit].terminator.args());
        let nexts = function[self.latches[0]].terminator.args();
        let mut increments = Vec::new();
        for (&param, &next) in old_params.iter().zip(nexts) {
            increments.push(Increment::between(function, param, next));
        }
        // What the first exit yields when the header is entered with `args`.
        let results_for = |args: &[Value]| -> Values {
            let replaced = |&result: &Value| match old_params.iter().position(|&it| it == result) {
                Some(position) => args[position],
                None => result,
            };
            results.iter().map(replaced).collect()
        };

        let first_results = results_for(function[self.head].terminator.args());
        let is_done = self.add_param(function, Type::Bool);
        let not_yet = function.add_constant(Type::Bool, Bits::ZERO);
        pass_on(function, self.head, not_yet);
        let holders = self.add_holders(function, &results, &first_results, &increments);
        let params = self.params(function);

        for &block in self.latches.iter().chain(&self.breaks) {
            let passed = Values::from_slice(function[block].terminator.args());
            let mut args = params.clone();
            let new_results = if self.breaks.contains(&block) {
                // Counters go on, or the loop would no longer be a counted one.
                for (position, increment) in increments.iter().enumerate() {
                    if let Some(Increment { op, amount }) = *increment {
                        args[position] =
                            self.append(function, block, op, &[params[position], amount]);
                    }
                }
                args[old_params.len()] = function.add_constant(Type::Bool, Bits::TRUE);
                passed
            } else {
                args[..passed.len()].copy_from_slice(&passed);
                results_for(&passed)
            };
            for (&holder, new) in holders.iter().zip(new_results) {
                let choice = [is_done, params[holder], new];
                args[holder] = self.append(function, block, Alu::Select, &choice);
            }
            function[block].terminator = Terminator::Jump {
                kind: JumpKind::Continue,
                target: self.header,
                args,
            };
        }
        for (result, &holder) in function[self.exit]
            .terminator
            .args_mut()
            .iter_mut()
            .zip(&holders)
        {
            *result = params[holder];
        }
    }

    /// Returns, for each result, the position of the parameter that holds it. A result that is a
    /// parameter holds itself, unless it is a counter, which has to go on.
    fn add_holders(
        &self,
        function: &mut Function,
        results: &[Value],
        first_results: &[Value],
        increments: &[Option<Increment>],
    ) -> Vec<usize> {
        let mut holders = Vec::new();
        for (&result, &first) in results.iter().zip(first_results) {
            match param_position(function, self.header, result) {
                Some(own) if increments[own].is_none() && !holders.contains(&own) => {
                    holders.push(own)
                }
                _ => {
                    holders.push(function[self.header].params.len());
                    self.add_param(function, function.ty(result));
                    pass_on(function, self.head, first);
                }
            }
        }
        holders
    }

    fn add_param(&self, function: &mut Function, ty: Type) -> Value {
        let param = Inst::new(Op::Param, ty, 1, function[self.head].span);
        add_param(function, self.header, param)
    }

    /// Adds an operation whose result has the type of its second operand.
    fn append(&self, function: &mut Function, block: BlockId, op: Alu, args: &[Value]) -> Value {
        let inst = Inst::new(
            Op::Alu(op),
            function.ty(args[1]),
            1,
            function[self.head].span,
        );
        let id = function.add(inst, args);
        function[block].insts.push(id);
        id.lane(0)
    }
}
