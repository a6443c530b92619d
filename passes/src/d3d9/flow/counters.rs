//! Counts loops through `i` registers.

use hlslc_common::abilities::{Abilities, Flow};
use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::RegisterClass;
use hlslc_common::{Diag, OptimisationLevel, Span};
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{Bits, BlockId, JumpKind, Op, Terminator, Type, Value};

use super::Selector;
use super::comparisons::Side;
use crate::analysis::Nesting;
use crate::d3d9::loops::{derives_from_temporary, instructions_inside};
use crate::d3d9::operands::operands;
use crate::d3d9::uniforms::{Place, place_of};

/// How far a loop is simulated to find that it runs too often.
const MOST_SIMULATED: u32 = 1 << 16;

impl Selector<'_> {
    pub(super) fn count(&mut self, head: BlockId, header: BlockId) {
        let is_counted = self.abilities.flow > Flow::None && self.try_count(head, header).is_some();
        if !is_counted && self.abilities.flow < Flow::Dynamic {
            let message = format!(
                "{} cannot run this loop, and its length is not known, so it cannot be unrolled",
                self.program.profile
            );
            self.diagnostics
                .error(self.function[head].span, Diag::CannotUnroll, message);
        }
    }

    /// Gives a counter of its own to a loop that starts with a test of a parameter which grows by a constant.
    fn try_count(&mut self, head: BlockId, header: BlockId) -> Option<()> {
        let function = &self.function;
        let Terminator::If {
            condition,
            then,
            otherwise,
            ..
        } = function[header].terminator
        else {
            return None;
        };
        let only_breaks = |arm: BlockId| {
            function[arm].insts.is_empty()
                && matches!(
                    function[arm].terminator,
                    Terminator::Jump {
                        kind: JumpKind::Break,
                        ..
                    }
                )
        };
        let exit = [then, otherwise]
            .into_iter()
            .find(|&arm| only_breaks(arm))?;
        let is_computed_here = |arg: &Value| function[header].insts.contains(&arg.inst());
        if function[exit]
            .terminator
            .args()
            .iter()
            .any(is_computed_here)
            || function[header]
                .insts
                .iter()
                .any(|&id| function[id].lanes() == 0)
        {
            return None;
        }
        let comparison = self.comparison(operands::<2>(function, condition, Alu::FNe)?[0]);
        let leaves = if exit == then {
            comparison
        } else {
            comparison.inverted()
        };
        let position_of = |side| {
            function[header]
                .params
                .iter()
                .position(|param| Side::Value(param.lane(0)) == side)
        };
        let (side, position) =
            (0..2).find_map(|side| Some((side, position_of(leaves.sides[side])?)))?;
        let param = function[header].params[position].lane(0);
        let last = Nesting::blocks_inside(function, head)
            .find(|&block| function[block].terminator.receiver() == Some(header))?;
        let [stepped, step] = operands(
            function,
            function[last].terminator.args()[position],
            Alu::FAdd,
        )?;
        let (start, step) = (
            self.number(function[head].terminator.args()[position])?,
            self.number(step).filter(|_| stepped == param)?,
        );

        let count = match leaves.sides[1 - side] {
            Side::Number(bound) => {
                let values = std::iter::successors(Some(start), |value| Some(value + step))
                    .take(MOST_SIMULATED as usize);
                let mut pairs = values.map(|value| {
                    if side == 0 {
                        (value, bound)
                    } else {
                        (bound, value)
                    }
                });
                let count = pairs.position(|(a, b)| leaves.holds(a, b))? as u32;
                let leaves_to = |block: &BlockId| {
                    function[*block].terminator.receiver() == function[head].terminator.merge()
                };
                let exits = Nesting::blocks_inside(function, head)
                    .filter(leaves_to)
                    .count();
                // As in FXC, this is taken for a search that ends early.
                if count > Abilities::ITERATIONS && exits > 1 {
                    return None;
                } else if count > Abilities::ITERATIONS {
                    let message = format!(
                        "the loop runs {count} times, but {} allows {}; mark it [unroll] or nest two loops",
                        self.program.profile,
                        Abilities::ITERATIONS
                    );
                    self.diagnostics
                        .error(function[head].span, Diag::CannotKeepLoop, message);
                }
                self.add(Op::Const(count.into()), Type::Int, &[], Span::default())
                    .lane(0)
            }
            Side::Value(bound)
                if (start, step, side, leaves.op) == (0.0, 1.0, 0, LegacyOp::AtLeast) =>
            {
                let place = place_of(self.program, function, bound)
                    .filter(|place| place.scalar.is_integer())?;
                self.counts_by_register(head, place).then_some(())?;
                self.flow_register(place, RegisterClass::LegacyInt, Type::Int)
            }
            Side::Value(_) => return None,
        };
        self.carry_results(head, header, last, exit);
        let counter = self.add(Op::Param, Type::Int, &[], Span::default());
        self.function[header].params.push(counter);
        let (counter, zero) = (
            counter.lane(0),
            self.add(Op::Const(Bits::ZERO), Type::Int, &[], Span::default())
                .lane(0),
        );
        let next = self.append(last, Op::Legacy(LegacyOp::Step), Type::Int, &[counter]);
        self.pass_on([(head, zero), (last, next)]);
        let op = if exit == then {
            LegacyOp::Exhausted
        } else {
            LegacyOp::Running
        };
        self.function[header].terminator.args_mut()[0] =
            self.append(header, Op::Legacy(op), Type::Bool, &[counter, count]);
        if (start, step) == (0.0, 1.0) {
            self.index_by_counter(head, param, counter);
        }
        Some(())
    }

    /// Below `/O1` FXC compares with a `c` register where it can. That takes a `break`, which rules out derivatives.
    fn counts_by_register(&self, head: BlockId, bound: Place) -> bool {
        let named = &self.program.resources[bound.resource].other_registers;
        self.abilities.flow == Flow::Static
            || self.program.flags.level() >= OptimisationLevel::O1
            || self.program.profile.is_level9()
            || named
                .iter()
                .any(|&(bank, _)| bank == RegisterClass::LegacyInt)
            || instructions_inside(&self.function, head)
                .any(|id| derives_from_temporary(self.program, &self.function, id))
    }

    fn pass_on(&mut self, values: [(BlockId, Value); 2]) {
        for (block, value) in values {
            if let Terminator::Loop { args, .. } | Terminator::Jump { args, .. } =
                &mut self.function[block].terminator
            {
                args.push(value);
            }
        }
    }

    /// Makes each value that `exit` passes a parameter of its own, so that it can be in its place all along.
    fn carry_results(&mut self, head: BlockId, header: BlockId, last: BlockId, exit: BlockId) {
        for position in 0..self.function[exit].terminator.args().len() {
            let (function, results) = (&self.function, self.function[exit].terminator.args());
            let result = results[position];
            let known = function[header]
                .params
                .iter()
                .position(|param| param.lane(0) == result);
            if known.is_some() && !results[..position].contains(&result) {
                continue;
            }
            let passed =
                known.map(|at| [head, last].map(|block| function[block].terminator.args()[at]));
            let param = self.add(Op::Param, Type::Float, &[], Span::default());
            let [first, next] = passed.unwrap_or([result, param.lane(0)]);
            self.function[header].params.push(param);
            self.pass_on([(head, first), (last, next)]);
            self.function[exit].terminator.args_mut()[position] = param.lane(0);
        }
    }

    /// Makes the reads that `param` indexes use `aL`. That names the innermost loop, and a read is an operand of whatever
    /// uses it, which may be in a loop further in. So a loop that holds another keeps `a0`.
    fn index_by_counter(&mut self, head: BlockId, param: Value, counter: Value) {
        let function = &mut self.function;
        if Nesting::blocks_inside(function, head)
            .any(|block| matches!(function[block].terminator, Terminator::Loop { .. }))
        {
            return;
        }
        for block in Nesting::blocks_inside(function, head) {
            for position in 0..function[block].insts.len() {
                let id = function[block].insts[position];
                if let (Op::Uniform { .. } | Op::Table { .. }, &[index, ..]) =
                    (function[id].op, function.args(id))
                    && index.is_some()
                    && function.args(index.inst()) == [param]
                {
                    function.args_mut(id)[0] = counter;
                }
            }
        }
    }
}
