//! Prepares for unrolling the loops whose first exit is not known until run time, but whose length has a bound.
//!
//! Copies of such an exit would nest, and leave two chains of selects once flattened. If it is the only exit and the
//! body has no side effects, the loop runs to its bound instead, and each result keeps its value from the iteration in
//! which the exit would have been taken.

use std::cell::OnceCell;

use hlslc_common::abilities::{Abilities, Flow};
use hlslc_common::arithmetic::Alu;
use hlslc_common::{Flags, OptimisationLevel, ShaderKind};
use hlslc_vsir::{
    Bits, BlockId, Effect, Function, Hint, Inst, JumpKind, Op, Program, Terminator, Type, Value,
};

use super::breaks::BreakingLoop;
use super::loops::{Bound, Fate, bound, fate, instructions_inside, is_heavy};
use super::operands::operands;
use crate::analysis::{self, Nesting, Ranges, Trips, count_trips};
use crate::machine::block_ids;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "predicate-loops",
    "Takes the exits out of the Direct3D 9 loops that must be unrolled without a trip count.",
    predicate_loops,
)
.required()
.implied_before("unroll");

/// The values that may be computed to count iterations.
const MOST_STEPS: usize = 1 << 23;

/// FXC unrolls a loop that it could run if the loop indexes an array of at most this length, and is not heavy.
pub(super) const SHORT_ARRAY: u32 = 4;

/// Leaves each such loop marked `[unroll]`, unless it can stay without its `break`s.
fn predicate_loops(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    let steps = &mut { MOST_STEPS };
    let mut changed = false;
    let is_shader = program.profile.is_d3d9()
        && matches!(program.profile.kind, ShaderKind::Vertex | ShaderKind::Pixel);
    for id in (0..program.functions.len()).map(hlslc_vsir::FunctionId::new) {
        let function = &program.functions[id];
        if !is_shader || !Nesting::has_loops(function) {
            continue;
        }
        let nesting = Nesting::new(function);
        let breaking: Vec<BreakingLoop> = block_ids(function)
            .filter_map(|head| BreakingLoop::find(program, function, &nesting, head, steps))
            .collect();
        breaking
            .iter()
            .for_each(|found| found.remove_breaks(&mut program.functions[id]));
        let function = &program.functions[id];
        let nesting = if breaking.is_empty() {
            nesting
        } else {
            Nesting::new(function)
        };
        let ranges = OnceCell::new();
        let found: Vec<Loop> = block_ids(function)
            .filter_map(|head| Loop::find(program, function, &nesting, &ranges, head, steps))
            .collect();
        drop(ranges);
        changed |= !breaking.is_empty() || !found.is_empty();
        let function = &mut program.functions[id];
        for found in found {
            if found.is_straight {
                found.predicate(function);
            }
            if let Terminator::Loop { hint, .. } = &mut function[found.head].terminator {
                // A loop that keeps its exit is counted again: if it tests last, it runs once more than it repeats.
                *hint = Hint::Unroll(found.is_straight.then_some(found.iterations));
            }
        }
    }
    Ok(changed)
}

struct Loop {
    head: BlockId,
    header: BlockId,
    exit: BlockId,
    /// The block that continues.
    last: BlockId,
    iterations: u32,
    /// Whether the body can run in vain: it has no side effects, and no other `break` or `continue`.
    is_straight: bool,
}

impl Loop {
    fn find<'a>(
        program: &'a Program,
        function: &'a Function,
        nesting: &Nesting,
        ranges: &OnceCell<Ranges<'a>>,
        head: BlockId,
        steps: &mut usize,
    ) -> Option<Self> {
        let Terminator::Loop {
            header,
            hint,
            merge,
            ..
        } = function[head].terminator
        else {
            return None;
        };
        let Terminator::If {
            condition,
            then,
            otherwise,
            ..
        } = function[header].terminator
        else {
            return None;
        };
        let blocks = || Nesting::blocks_inside(function, head);
        let breaks = |&block: &BlockId| {
            matches!(
                function[block].terminator,
                Terminator::Jump {
                    kind: JumpKind::Break,
                    ..
                }
            )
        };
        let exit = [then, otherwise]
            .into_iter()
            .find(breaks)
            .filter(|&exit| function[exit].insts.is_empty())?;
        let last = blocks().find(|&block| function[block].terminator.receiver() == Some(header))?;
        let jumps_to = |target| {
            blocks()
                .filter(|&block| function[block].terminator.receiver() == Some(target))
                .count()
        };
        let is_straight = (jumps_to(header), jumps_to(merge)) == (1, 1)
            && blocks().all(|block| !matches!(function[block].terminator, Terminator::Return(_)))
            && instructions_inside(function, head)
                .all(|id| function[id].op.effect() != Effect::Writes)
            && function[exit]
                .terminator
                .args()
                .iter()
                .all(|arg| function[header].params.contains(&arg.inst()));
        let is_open = function.constant(condition).is_none()
            && !matches!(
                bound(program, function, head),
                Some(Bound::Constant | Bound::Distant)
            );
        let is_shy = program.flags.contains(Flags::PREFER_FLOW_CONTROL)
            || program.flags.level() == OptimisationLevel::Disabled;
        let flow = Abilities::of(program.profile).flow;
        let is_forced = flow == Flow::None || fate(program, function, head) == Some(Fate::Unrolled);
        // FXC never selects the element that a loop writes, nor one that a static loop reads.
        let indexes_variable = || {
            instructions_inside(function, head).any(|id| match function[id].op {
                Op::Store { .. } => function.args(id)[0].is_some(),
                Op::Load { .. } => flow == Flow::Static && function.args(id)[0].is_some(),
                _ => false,
            })
        };
        let (given, most) = match hint {
            _ if !is_open => return None,
            // The unroller needs no hint for these.
            _ if !is_straight && (is_forced || hint != Hint::None) => return None,
            Hint::Unroll(given) => (given, given.unwrap_or(Abilities::ITERATIONS)),
            Hint::None
                if is_forced
                    || program.flags.contains(Flags::AVOID_FLOW_CONTROL)
                    || indexes_variable() =>
            {
                (None, Abilities::ITERATIONS)
            }
            Hint::None if !is_shy && !is_heavy(program, function, head) => (None, SHORT_ARRAY),
            _ => return None,
        };
        let iterations = match count_trips(
            program,
            function,
            nesting,
            head,
            (most.min(1 << 16), true),
            &|it| function.constant_bits(it),
            steps,
        ) {
            Trips::Known(entries) => entries - 1,
            Trips::Bounded(whole) => whole,
            Trips::Unknown => {
                let ranges = ranges.get_or_init(|| Ranges::with_floats(program, function));
                let subject = analysis::Loop {
                    program,
                    function,
                    nesting,
                    head,
                };
                let entries = subject.most_entries(
                    most.saturating_add(1),
                    &|it| ranges.interval_within(it, head),
                    steps,
                );
                entries
                    .map(|(entries, _)| entries - 1)
                    .or(given.filter(|_| *steps > 0))?
            }
        };
        Some(Self {
            head,
            header,
            exit,
            last,
            iterations,
            is_straight,
        })
    }

    fn predicate(&self, function: &mut Function) {
        let Terminator::If {
            condition, then, ..
        } = function[self.header].terminator
        else {
            return;
        };
        let span = function[self.head].span;
        let add = |function: &mut Function, op: Op, ty: Type, args: &[Value]| {
            let id = function.add(Inst::new(op, ty, 1, span), args);
            match op {
                Op::Param => function[self.header].params.push(id),
                Op::Alu(_) => function[self.last].insts.push(id),
                _ => {}
            }
            id.lane(0)
        };
        let pass = |function: &mut Function, first: Value, next: Value| {
            for (block, value) in [(self.head, first), (self.last, next)] {
                if let Terminator::Loop { args, .. } | Terminator::Jump { args, .. } =
                    &mut function[block].terminator
                {
                    args.push(value);
                }
            }
        };
        let (yes, was_active) = (
            add(function, Op::Const(Bits::TRUE), Type::Bool, &[]),
            add(function, Op::Param, Type::Bool, &[]),
        );
        let stays = if then == self.exit {
            add(function, Op::Alu(Alu::Not), Type::Bool, &[condition])
        } else {
            condition
        };
        let is_active = add(
            function,
            Op::Alu(Alu::And),
            Type::Bool,
            &[was_active, stays],
        );
        pass(function, yes, is_active);
        for result in 0..function[self.exit].terminator.args().len() {
            let param = function[self.exit].terminator.args()[result];
            let Some(at) = function[self.header]
                .params
                .iter()
                .position(|it| it.lane(0) == param)
            else {
                continue;
            };
            let ([first, next], ty) = (
                [self.head, self.last].map(|block| function[block].terminator.args()[at]),
                function.ty(param),
            );
            // A counter must go on, so that indices become constants.
            let is_counter = operands(function, next, Alu::IAdd)
                .is_some_and(|[_, step]| function.constant(step).is_some());
            let kept = if is_counter {
                add(function, Op::Param, ty, &[])
            } else {
                param
            };
            let chosen = add(function, Op::Alu(Alu::Select), ty, &[is_active, next, kept]);
            if is_counter {
                pass(function, first, chosen);
                function[self.exit].terminator.args_mut()[result] = kept;
            } else {
                function[self.last].terminator.args_mut()[at] = chosen;
            }
        }
        function[self.header].terminator.args_mut()[0] = if then == self.exit {
            add(function, Op::Const(Bits::ZERO), Type::Bool, &[])
        } else {
            yes
        };
    }
}
