//! Counts loops through `i` registers.
//!
//! A loop that starts by testing a counter gets a second, integer counter, which stands for the one
//! that the machine keeps, and its first test becomes [`LegacyOp::Exhausted`] or
//! [`LegacyOp::Running`]. The source's counter stays only if the body reads it.

use hlslc_common::abilities::{Abilities, Flow};
use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::RegisterClass;
use hlslc_common::{Diag, Span};
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{Bits, BlockId, Function, Inst, Op, Terminator, Type, Value};

use super::comparisons::{Comparison, Side};
use super::{Selector, tested_comparison};
use crate::analysis::Nesting;
use crate::d3d9::loops::{
    add_param, first_exit, jumps_to, loops_inside, param_position, pass_on, takes_derivatives,
};
use crate::d3d9::operands::{number, operands};
use crate::d3d9::uniforms::UniformScalar;

/// How far a loop is simulated to find that it runs too often.
const MOST_SIMULATED: u32 = 1 << 16;

/// A loop that starts with a test of a parameter which grows by a constant from a constant.
struct CountedLoop {
    head: BlockId,
    header: BlockId,
    /// The block that continues.
    latch: BlockId,
    /// The arm of the first test that leaves.
    exit: BlockId,
    exits_if_true: bool,
    /// Holds when the loop leaves.
    test: Comparison,
    /// Which side of the test is the counter.
    side: usize,
    counter: Value,
    start: f32,
    step: f32,
}

impl CountedLoop {
    fn find(function: &Function, head: BlockId, header: BlockId) -> Option<Self> {
        let exit = first_exit(function, header)?;
        // The machine leaves before the header runs. So the header may have no side effect, and may
        // compute nothing that the exit passes on.
        let insts = &function[header].insts;
        let mut results = function[exit].terminator.args().iter();
        if results.any(|result| insts.contains(&result.inst()))
            || insts.iter().any(|&id| function[id].lanes() == 0)
        {
            return None;
        }
        let exits_if_true =
            matches!(function[header].terminator, Terminator::If { then, .. } if then == exit);
        let mut test = tested_comparison(function, header)?;
        if !exits_if_true {
            test = test.inverted();
        }
        let (side, position) = (0..2).find_map(|side| match test.sides[side] {
            Side::Value(value) => Some((side, param_position(function, header, value)?)),
            Side::Number(_) => None,
        })?;
        let counter = function[header].params[position].lane(0);
        let latch = jumps_to(function, head, header).next()?;
        let next = function[latch].terminator.args()[position];
        let [stepped, step] = operands(function, next, Alu::FAdd)?;
        if stepped != counter {
            return None;
        }
        Some(Self {
            head,
            header,
            latch,
            exit,
            exits_if_true,
            test,
            side,
            counter,
            start: number(function, function[head].terminator.args()[position])?,
            step: number(function, step)?,
        })
    }

    /// Whether the source's counter takes the values of the machine's.
    fn counts_from_zero(&self) -> bool {
        self.start == 0.0 && self.step == 1.0
    }

    /// The trip count against a constant `bound`. It is simulated, since sums of floats round.
    fn trip_count(&self, bound: f32) -> Option<u32> {
        let mut sides = [bound; 2];
        sides[self.side] = self.start;
        for trips in 0..MOST_SIMULATED {
            if self.test.holds(sides) {
                return Some(trips);
            }
            sides[self.side] += self.step;
        }
        None
    }

    /// Adds a parameter to the header, with no arguments yet.
    fn add_param(&self, function: &mut Function, ty: Type) -> Value {
        add_param(
            function,
            self.header,
            Inst::new(Op::Param, ty, 1, Span::default()),
        )
    }

    /// Makes each value that the exit passes a parameter of its own. No copy can stand on that
    /// edge, so the value has to be in the register of the result all along.
    fn carry_results(&self, function: &mut Function) {
        for position in 0..function[self.exit].terminator.args().len() {
            let results = function[self.exit].terminator.args();
            let result = results[position];
            let existing = param_position(function, self.header, result);
            if existing.is_some() && !results[..position].contains(&result) {
                continue;
            }
            let param = self.add_param(function, Type::Float);
            let [first, next] = match existing {
                Some(at) => {
                    [self.head, self.latch].map(|from| function[from].terminator.args()[at])
                }
                None => [result, param],
            };
            pass_on(function, self.head, first);
            pass_on(function, self.latch, next);
            function[self.exit].terminator.args_mut()[position] = param;
        }
    }

    /// Makes the reads that the source's counter indexes use the machine's, which is `aL`.
    fn index_by(&self, function: &mut Function, machine_counter: Value) {
        // `aL` belongs to the innermost loop, and a read is an operand of whatever uses it, which
        // may be in a loop further in. So a loop that holds another keeps `a0`.
        if loops_inside(function, self.head).next().is_some() {
            return;
        }
        for block in Nesting::blocks_inside(function, self.head) {
            for position in 0..function[block].insts.len() {
                let id = function[block].insts[position];
                if let Op::Uniform { .. } | Op::Table { .. } = function[id].op
                    && let address = function.args(id)[0]
                    && address.is_some()
                    && function.args(address.inst()) == [self.counter]
                {
                    function.args_mut(id)[0] = machine_counter;
                }
            }
        }
    }
}

impl Selector<'_> {
    pub(super) fn select_loop(&mut self, head: BlockId, header: BlockId) {
        let span = self.function[head].span;
        if self.flow > Flow::None
            && let Some(counted) = CountedLoop::find(&self.function, head, header)
            && let Some(count) = self.count_of(&counted)
        {
            self.log.remark(span, "counted by an `i` register");
            self.add_machine_counter(&counted, count);
        } else if self.flow == Flow::Dynamic {
            let most = Abilities::ITERATIONS;
            self.log.remark(
                span,
                format_args!("not counted: it ends by `break`, or after {most} iterations"),
            );
        } else {
            let profile = self.program.profile;
            let message = format!(
                "{profile} cannot run this loop, and its length is not known, so it cannot be unrolled"
            );
            self.diagnostics.error(span, Diag::CannotUnroll, message);
        }
    }

    /// The constant or `i` register that holds the trip count, if the loop is to have one.
    fn count_of(&mut self, counted: &CountedLoop) -> Option<Value> {
        match counted.test.sides[1 - counted.side] {
            Side::Number(bound) => self.constant_count(counted.head, counted.trip_count(bound)?),
            Side::Value(bound) => {
                let leaves_at_bound = counted.side == 0 && counted.test.op == LegacyOp::AtLeast;
                let bound = UniformScalar::of(self.program, &self.function, bound)?;
                let can_count = leaves_at_bound && counted.counts_from_zero() && bound.is_integer();
                if !can_count || self.keeps_comparison(counted.head, bound) {
                    return None;
                }
                Some(self.read_flow_register(bound, RegisterClass::LegacyInt, Type::Int))
            }
        }
    }

    fn constant_count(&mut self, head: BlockId, trips: u32) -> Option<Value> {
        let most = Abilities::ITERATIONS;
        if trips > most {
            // As in FXC, a loop with another exit is taken for a search that ends early.
            let merge = self.function[head].terminator.merge()?;
            if jumps_to(&self.function, head, merge).count() > 1 {
                return None;
            }
            let profile = self.program.profile;
            let message = format!(
                "the loop runs {trips} times, but {profile} allows {most}; mark it [unroll] or nest two loops"
            );
            self.diagnostics
                .error(self.function[head].span, Diag::CannotKeepLoop, message);
        }
        Some(self.function.add_constant(Type::Int, trips))
    }

    /// Whether the loop is to compare its counter with a `c` register. That takes a `break`, which
    /// needs dynamic control flow and rules out derivatives.
    fn keeps_comparison(&self, head: BlockId, bound: UniformScalar) -> bool {
        self.compares_bounds
            && self.flow == Flow::Dynamic
            && !self.program.profile.is_level9()
            && !bound.names_register(self.program, RegisterClass::LegacyInt)
            && !takes_derivatives(self.program, &self.function, head)
    }

    fn add_machine_counter(&mut self, counted: &CountedLoop, count: Value) {
        counted.carry_results(&mut self.function);
        let counter = counted.add_param(&mut self.function, Type::Int);
        let zero = self.function.add_constant(Type::Int, Bits::ZERO);
        let next = self.append(
            counted.latch,
            Op::Legacy(LegacyOp::Step),
            Type::Int,
            &[counter],
        );
        pass_on(&mut self.function, counted.head, zero);
        pass_on(&mut self.function, counted.latch, next);

        let op = if counted.exits_if_true {
            LegacyOp::Exhausted
        } else {
            LegacyOp::Running
        };
        let test = self.append(
            counted.header,
            Op::Legacy(op),
            Type::Bool,
            &[counter, count],
        );
        self.function[counted.header].terminator.args_mut()[0] = test;
        if self.indexes_by_counter && counted.counts_from_zero() {
            counted.index_by(&mut self.function, counter);
        }
    }
}
