//! Predication of loops whose first exit is not known until run time, but whose trip count has an
//! upper bound. It prepares them for `unroll`.
//!
//! Copies of such an exit would nest, and leave two chains of selects once flattened. If it is the
//! only exit and the body has no side effects, the loop runs to its bound instead. A predicate says
//! whether the source's loop would still be running, and each result keeps its value once the
//! predicate is false.
//!
//! The loop is then marked `[unroll]`, and so is one that FXC unrolls but that cannot be
//! predicated.

use hlslc_common::Flags;
use hlslc_common::abilities::{Abilities, Flow};
use hlslc_common::arithmetic::Alu;
use hlslc_vsir::{
    Bits, BlockId, Function, Hint, Inst, JumpKind, Op, Program, Terminator, Type, Value,
};

use super::{
    Bound, MOST_STEPS, SHORT_ARRAY, add_param, bound, flow_of, has_side_effects,
    instructions_inside, is_heavy, jumps_to, loop_support, param_position, pass_on,
};
use crate::analysis::{ArrayBounds, FunctionAnalyses, Loop, Nesting, Preserved, Trips};
use crate::d3d9::operands::operands;
use crate::optimise::{function_ids, loop_heads};
use crate::target::LoopSupport;
use crate::{Context, Outcome, Pass};

pub(in crate::d3d9) const PASS: Pass = Pass::new(
    "predicate-loops",
    "Lets a Direct3D 9 loop whose length has a bound run to that bound, so that it can be unrolled.",
    run,
)
.partly_required()
.implied_before("unroll")
.preserves(Preserved::CFG);

/// The most iterations that are simulated, whatever `[unroll(n)]` says.
const MOST_SIMULATED: u32 = 1 << 16;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let Some(flow) = flow_of(program.profile) else {
        return Ok(false);
    };
    let keeps_short_loops =
        context.only_required() || program.flags.contains(Flags::PREFER_FLOW_CONTROL);
    let mut steps_left = MOST_STEPS;
    let mut changed = false;
    for id in function_ids(program) {
        let function = &program.functions[id];
        let finder = Finder {
            program,
            function,
            analyses: context.analyses.of(id),
            flow,
            keeps_short_loops,
        };
        let found: Vec<BoundedLoop> = loop_heads(function)
            .filter_map(|head| finder.find(head, &mut steps_left))
            .collect();
        let function = &mut program.functions[id];
        for bounded in found {
            if bounded.can_predicate {
                let span = function[bounded.head].span;
                context.remark(
                    span,
                    format_args!("predicated: at most {} iterations", bounded.trips),
                );
                context.count("loops-predicated", 1);
                bounded.predicate(function);
            }
            bounded.mark_for_unrolling(function);
            changed = true;
        }
    }
    Ok(changed)
}

/// A loop that is to be unrolled, though its first exit is not known.
struct BoundedLoop {
    head: BlockId,
    header: BlockId,
    /// The arm of the header's `if` that leaves.
    exit: BlockId,
    /// The first block that continues.
    latch: BlockId,
    /// The upper bound on its trip count.
    trips: u32,
    /// The body can run in vain: it has no side effects, and no other `break` or `continue`.
    can_predicate: bool,
}

struct Finder<'a> {
    program: &'a Program,
    function: &'a Function,
    analyses: &'a FunctionAnalyses,
    flow: Flow,
    /// A loop that the profile can run is not unrolled just for indexing a short array.
    keeps_short_loops: bool,
}

impl Finder<'_> {
    fn find(&self, head: BlockId, steps_left: &mut usize) -> Option<BoundedLoop> {
        let function = self.function;
        let Terminator::Loop {
            header,
            hint,
            merge,
            ..
        } = function[head].terminator
        else {
            return None;
        };
        let exit = super::first_exit(function, header)?;
        let latch = jumps_to(function, head, header).next()?;
        // The unroller can count these by itself.
        let condition = function[header].terminator.args()[0];
        if function.constant(condition).is_some()
            || matches!(
                bound(self.program, function, head),
                Some(Bound::Constant | Bound::Distant)
            )
        {
            return None;
        }

        let returns = |block: BlockId| matches!(function[block].terminator, Terminator::Return(_));
        let is_param = |&result: &Value| param_position(function, header, result).is_some();
        let can_predicate = jumps_to(function, head, header).count() == 1
            && jumps_to(function, head, merge).count() == 1
            && !Nesting::blocks_inside(function, head).any(returns)
            && !has_side_effects(function, head)
            && function[exit].terminator.args().iter().all(is_param);
        let is_unsupported = self.flow == Flow::None
            || loop_support(self.program, function, head) == Some(LoopSupport::Unsupported);
        // The unroller needs no hint for these.
        if !can_predicate && (is_unsupported || hint != Hint::None) {
            return None;
        }

        let avoids_flow = self.program.flags.contains(Flags::AVOID_FLOW_CONTROL);
        let most = match hint {
            Hint::Unroll(given) => given.unwrap_or(Abilities::ITERATIONS),
            Hint::None if is_unsupported || avoids_flow || self.indexes_variable(head) => {
                Abilities::ITERATIONS
            }
            Hint::None
                if !self.keeps_short_loops
                    && !is_heavy(self.program, function, head)
                    && !self.indexes_after_jump(head, header) =>
            {
                SHORT_ARRAY
            }
            _ => return None,
        };
        let trips = match (self.most_trips(head, most, steps_left), hint) {
            (Some(trips), _) => trips,
            // Had the steps run out, a smaller count than the given one might have been missed.
            (None, Hint::Unroll(Some(given))) if *steps_left > 0 => given,
            (None, _) => return None,
        };
        Some(BoundedLoop {
            head,
            header,
            exit,
            latch,
            trips,
            can_predicate,
        })
    }

    /// FXC never selects the element that a loop writes, nor one that a static loop reads.
    fn indexes_variable(&self, head: BlockId) -> bool {
        let function = self.function;
        instructions_inside(function, head).any(|id| match function[id].op {
            Op::Store { .. } => function.args(id)[0].is_some(),
            Op::Load { .. } => self.flow == Flow::Static && function.args(id)[0].is_some(),
            _ => false,
        })
    }

    /// Whether code after a `break` or `continue` of the source reads constants at a computed index.
    /// FXC then keeps the loop, if the profile can jump.
    fn indexes_after_jump(&self, head: BlockId, header: BlockId) -> bool {
        let function = self.function;
        let own_exit = super::first_exit(function, header);
        let jumps = |&block: &BlockId| {
            let kind = function[block].terminator.jump_kind();
            matches!(kind, Some(JumpKind::Break | JumpKind::Continue)) && Some(block) != own_exit
        };
        let is_indexed = |&value: &Value| {
            value.is_some()
                && matches!(function.op(value), Op::Uniform { .. })
                && !function.is_leaf(value.inst())
        };
        let later = Nesting::blocks_inside(function, head).skip_while(|it| !jumps(it));
        let mut insts = later.skip(1).flat_map(|block| &function[block].insts);
        self.flow == Flow::Dynamic && insts.any(|&id| function.args(id).iter().any(is_indexed))
    }

    /// An upper bound on the trip count that is at most `most`. It is sought by constants and the
    /// lengths of arrays, and then by the ranges of values.
    fn most_trips(&self, head: BlockId, most: u32, steps_left: &mut usize) -> Option<u32> {
        let subject = Loop {
            program: self.program,
            function: self.function,
            nesting: self.analyses.nesting(self.function),
            head,
        };
        let constants = |value| self.function.constant_bits(value);
        // The header is entered once more than the body runs, for the test that ends the loop.
        match subject.trip_count(
            most.min(MOST_SIMULATED),
            ArrayBounds::Use,
            &constants,
            steps_left,
        ) {
            Trips::Known(entries) => Some(entries - 1),
            Trips::Bounded(trips) => Some(trips),
            Trips::Unknown => {
                let ranges = self
                    .analyses
                    .ranges_with_floats(self.program, self.function);
                let intervals = |value| ranges.interval_within(value, head);
                let (entries, _) =
                    subject.most_entries(most.saturating_add(1), &intervals, steps_left)?;
                Some(entries - 1)
            }
        }
    }
}

impl BoundedLoop {
    fn mark_for_unrolling(&self, function: &mut Function) {
        if let Terminator::Loop { hint, .. } = &mut function[self.head].terminator {
            // The unroller counts a loop that keeps its exit again: if it tests last, it runs once
            // more than it repeats.
            *hint = Hint::Unroll(self.can_predicate.then_some(self.trips));
        }
    }

    fn predicate(&self, function: &mut Function) {
        let Terminator::If {
            condition, then, ..
        } = function[self.header].terminator
        else {
            return;
        };
        let exits_if_true = then == self.exit;
        let always = function.add_constant(Type::Bool, Bits::TRUE);
        let was_active = self.add_param(function, Type::Bool);
        let goes_on = if exits_if_true {
            self.append(function, Alu::Not, Type::Bool, &[condition])
        } else {
            condition
        };
        let is_active = self.append(function, Alu::And, Type::Bool, &[was_active, goes_on]);
        pass_on(function, self.head, always);
        pass_on(function, self.latch, is_active);

        for result in 0..function[self.exit].terminator.args().len() {
            self.hold_result(function, result, is_active);
        }

        // A new counter now decides when the exit is taken.
        let counter = self.add_param(function, Type::Int);
        let [zero, one, trips] = [0, 1, self.trips].map(|it| function.add_constant(Type::Int, it));
        let next = self.append(function, Alu::IAdd, Type::Int, &[counter, one]);
        pass_on(function, self.head, zero);
        pass_on(function, self.latch, next);
        let op = if exits_if_true { Alu::IGe } else { Alu::ILt };
        let test = Inst::new(Op::Alu(op), Type::Bool, 1, function[self.head].span);
        let test = function.add(test, &[counter, trips]);
        function[self.header].insts.push(test);
        function[self.header].terminator.args_mut()[0] = test.lane(0);
    }

    /// Makes the exit's argument at position `result` change only while the loop `is_active`.
    fn hold_result(&self, function: &mut Function, result: usize, is_active: Value) {
        let param = function[self.exit].terminator.args()[result];
        let Some(position) = param_position(function, self.header, param) else {
            return;
        };
        let ty = function.ty(param);
        let first = function[self.head].terminator.args()[position];
        let next = function[self.latch].terminator.args()[position];
        let is_counter = operands(function, next, Alu::IAdd)
            .is_some_and(|[_, step]| function.constant(step).is_some());
        if is_counter {
            // A counter must go on, so that indices become constants. A new parameter holds it.
            let holder = self.add_param(function, ty);
            let held = self.append(function, Alu::Select, ty, &[is_active, next, holder]);
            pass_on(function, self.head, first);
            pass_on(function, self.latch, held);
            function[self.exit].terminator.args_mut()[result] = holder;
        } else {
            let held = self.append(function, Alu::Select, ty, &[is_active, next, param]);
            function[self.latch].terminator.args_mut()[position] = held;
        }
    }

    fn add_param(&self, function: &mut Function, ty: Type) -> Value {
        let param = Inst::new(Op::Param, ty, 1, function[self.head].span);
        add_param(function, self.header, param)
    }

    /// Adds an operation at the end of the body.
    fn append(&self, function: &mut Function, op: Alu, ty: Type, args: &[Value]) -> Value {
        let id = function.add(
            Inst::new(Op::Alu(op), ty, 1, function[self.head].span),
            args,
        );
        function[self.latch].insts.push(id);
        id.lane(0)
    }
}
