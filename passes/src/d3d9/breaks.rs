//! Removes the `break`s of loops that an `i` register counts, for `vs_2_0`, which has `rep` but no way to leave it early.
//!
//! The loop gets a flag that says that it is done, and a parameter for each of its results. A `break` sets the flag and
//! continues instead. Until the flag is set, each jump back gives those parameters what the loop would yield if it ended
//! there; afterwards they keep their values, and the body runs in vain. That is harmless since it has no side effects.

use hlslc_common::abilities::{Abilities, Flow};
use hlslc_common::arithmetic::{Alu, TRUE};
use hlslc_vsir::{
    BlockId, Effect, Function, Hint, Inst, JumpKind, Op, Program, Terminator, Type, Value, Values,
};

use super::loops::{Bound, bound, instructions_inside, is_heavy};
use super::operands::operands;
use super::predicate::SHORT_ARRAY;
use crate::analysis::{Nesting, Trips, count_trips};
use crate::machine::constant;

/// The addition and its constant, if those make `next` of `param`.
fn step(function: &Function, param: Value, next: Value) -> Option<(Alu, Value)> {
    [Alu::IAdd, Alu::FAdd].into_iter().find_map(|op| {
        let [old, amount] = operands(function, next, op)?;
        (old == param && function.constant(amount).is_some()).then_some((op, amount))
    })
}

/// A counted loop with further exits.
pub(super) struct BreakingLoop {
    head: BlockId,
    header: BlockId,
    /// The arm that leaves when the count is reached.
    exit: BlockId,
    breaks: Vec<BlockId>,
    continues: Vec<BlockId>,
}

impl BreakingLoop {
    /// The loop that `head` opens, if it has breaks that its profile cannot run and FXC would not unroll it.
    pub fn find(
        program: &Program,
        function: &Function,
        nesting: &Nesting,
        head: BlockId,
        steps: &mut usize,
    ) -> Option<Self> {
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
        (Abilities::of(program.profile).flow == Flow::Static).then_some(())?;
        let jumps_to = |target| {
            Nesting::blocks_inside(function, head)
                .filter(move |&block| function[block].terminator.receiver() == Some(target))
        };
        let exit = jumps_to(merge).find(|&block| [then, otherwise].contains(&block))?;
        let breaks: Vec<BlockId> = jumps_to(merge).filter(|&block| block != exit).collect();
        let is_carried = |arg: &Value| {
            function[header].params.contains(&arg.inst())
                || nesting.block_of(arg.inst()).is_none_or(|it| it <= head)
        };
        let is_possible = !breaks.is_empty()
            && bound(program, function, head) == Some(Bound::Uniform)
            && function[exit].terminator.args().iter().all(is_carried)
            && instructions_inside(function, head)
                .all(|id| function[id].op.effect() != Effect::Writes);
        is_possible.then_some(())?;
        let limits = (Abilities::ITERATIONS, true);
        let is_unrolled = match count_trips(
            program,
            function,
            nesting,
            head,
            limits,
            &|it| function.constant_bits(it),
            steps,
        ) {
            Trips::Known(entries) => entries <= SHORT_ARRAY + 1,
            Trips::Bounded(_) => true,
            Trips::Unknown => false,
        };
        let stays = !is_unrolled || is_heavy(program, function, head);
        stays.then(|| Self {
            head,
            header,
            exit,
            breaks,
            continues: jumps_to(header).collect(),
        })
    }

    pub fn remove_breaks(&self, function: &mut Function) {
        let params: Values = function[self.header]
            .params
            .iter()
            .map(|param| param.lane(0))
            .collect();
        let results = Values::from_slice(function[self.exit].terminator.args());
        let nexts = function[self.continues[0]].terminator.args();
        let steps: Vec<_> = params
            .iter()
            .zip(nexts)
            .map(|(&param, &next)| step(function, param, next))
            .collect();
        let position = |value: Value| params.iter().position(|&param| param == value);
        // What the first exit yields when the header is entered with `args`.
        let yielded = |args: &[Value]| -> Values {
            results
                .iter()
                .map(|&result| position(result).map_or(result, |at| args[at]))
                .collect()
        };

        let is_done = self.add_param(function, Type::Bool);
        let mut entering = Values::from_slice(function[self.head].terminator.args());
        let first_results = yielded(&entering);
        entering.push(constant(function, Type::Bool, 0));
        // By result: the position of its parameter. It can be one that exists, but a counter has to go on.
        let mut holders = Vec::new();
        for (&result, first) in results.iter().zip(first_results) {
            let existing =
                position(result).filter(|&at| steps[at].is_none() && !holders.contains(&at));
            holders.push(existing.unwrap_or_else(|| {
                self.add_param(function, function.ty(result));
                entering.push(first);
                entering.len() - 1
            }));
        }
        if let Terminator::Loop { args, .. } = &mut function[self.head].terminator {
            *args = entering;
        }

        let all_params: Values = function[self.header]
            .params
            .iter()
            .map(|param| param.lane(0))
            .collect();
        for &block in self.continues.iter().chain(&self.breaks) {
            let passed = Values::from_slice(function[block].terminator.args());
            let mut args = all_params.clone();
            let latest = if self.breaks.contains(&block) {
                for (at, (op, amount)) in steps
                    .iter()
                    .enumerate()
                    .filter_map(|(at, &step)| Some((at, step?)))
                {
                    args[at] = self.append(function, block, op, &[params[at], amount]);
                }
                args[params.len()] = constant(function, Type::Bool, TRUE);
                passed
            } else {
                args[..passed.len()].copy_from_slice(&passed);
                yielded(&passed)
            };
            for (&at, new) in holders.iter().zip(latest) {
                args[at] = self.append(
                    function,
                    block,
                    Alu::Select,
                    &[is_done, all_params[at], new],
                );
            }
            function[block].terminator = Terminator::Jump {
                kind: JumpKind::Continue,
                target: self.header,
                args,
            };
        }
        for (result, &at) in function[self.exit]
            .terminator
            .args_mut()
            .iter_mut()
            .zip(&holders)
        {
            *result = all_params[at];
        }
    }

    fn add_param(&self, function: &mut Function, ty: Type) -> Value {
        let param = function.add(Inst::new(Op::Param, ty, 1, function[self.head].span), &[]);
        function[self.header].params.push(param);
        param.lane(0)
    }

    /// Adds an operation whose result has the type of its second operand.
    fn append(&self, function: &mut Function, block: BlockId, op: Alu, args: &[Value]) -> Value {
        let id = function.add(
            Inst::new(
                Op::Alu(op),
                function.ty(args[1]),
                1,
                function[self.head].span,
            ),
            args,
        );
        function[block].insts.push(id);
        id.lane(0)
    }
}
