//! Chooses the instruction for each `if` and loop: `if b#`, `if_lt` and its kin, or `rep i#`.
//!
//! A loop that is not counted here becomes `rep` with the greatest count, and leaves by its own `break`s.

use hlslc_common::abilities::{Abilities, Flow};
use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::{Bank, BaseType, Constant, Resource, Shape};
use hlslc_common::{Diagnostics, Span};
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{BlockId, End, Function, Inst, InstId, JumpKind, Op, Program, Type, Value};

use super::operands::operands;
use super::uniforms::{Place, has_boolean_register, place_of};
use crate::analysis::Nesting;
use crate::optimise::remove_dead_code;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "select-legacy-flow",
    "Turns conditions into Direct3D 9's tests, and counts loops through `i` registers.",
    run,
)
.required()
.after(&["lower-to-floats"]);

/// How far a loop is simulated to find that it runs too often.
const MOST_SIMULATED: u32 = 1 << 16;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let Some(entry) = program.entry.filter(|&entry| program.functions[entry].blocks.len() > 1) else {
        return Ok(false);
    };
    let function = std::mem::take(&mut program.functions[entry]);
    let (nesting, abilities) = (Nesting::new(&function), Abilities::of(program.profile));
    let mut selector = Selector { program, function, nesting, abilities, diagnostics: context.diagnostics };
    for block in (0..selector.function.blocks.len()).map(BlockId::new) {
        match selector.function[block].end {
            End::Loop { header, .. } => selector.count(block, header),
            End::If { condition, .. } => {
                if let Some([float, _]) = operands(&selector.function, condition, Alu::FNe) {
                    selector.branch(block, float);
                }
            }
            _ => {}
        }
    }
    let mut function = selector.function;
    remove_dead_code(&mut function);
    program.functions[entry] = function;
    context.diagnostics.check().map(|()| true)
}

/// If `header` starts a counted loop, the arm that leaves it when the count is reached.
pub(super) fn exhausted_exit(function: &Function, header: BlockId) -> Option<BlockId> {
    let End::If { condition, then, otherwise, .. } = function[header].end else { return None };
    match function.op(condition) {
        Op::Legacy(LegacyOp::Exhausted) => Some(then),
        Op::Legacy(LegacyOp::Running) => Some(otherwise),
        _ => None,
    }
}

/// A comparison of two floats.
#[derive(Clone, Copy)]
struct Comparison {
    op: LegacyOp,
    sides: [Side; 2],
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Value(Value),
    Number(f32),
}

impl Comparison {
    fn inverted(self) -> Self {
        use LegacyOp::*;
        let pairs = [(Less, AtLeast), (AtLeast, Less), (Equal, Unequal)];
        Self { op: pairs.iter().find(|pair| pair.0 == self.op).map_or(Equal, |pair| pair.1), ..self }
    }

    fn holds(self, a: f32, b: f32) -> bool {
        Op::Legacy(self.op).evaluate(1, &[a.to_bits(), b.to_bits()]).is_some_and(|result| result[0] != 0)
    }
}

struct Selector<'a> {
    program: &'a mut Program,
    function: Function,
    nesting: Nesting,
    abilities: Abilities,
    diagnostics: &'a mut Diagnostics,
}

impl Selector<'_> {
    fn number(&self, value: Value) -> Option<f32> {
        self.function.constant(value).map(f32::from_bits)
    }

    fn side(&self, value: Value) -> Side {
        self.number(value).map_or(Side::Value(value), Side::Number)
    }

    /// Two sides whose difference is `value`.
    fn difference(&self, value: Value) -> [Side; 2] {
        let negated = |value| operands(&self.function, value, Alu::FNeg).map(|[inner]| Side::Value(inner));
        let negated = |value| negated(value).or(self.number(value).map(|number| Side::Number(-number)));
        let sum = operands(&self.function, value, Alu::FAdd);
        let split = sum.and_then(|[a, b]| match (negated(a), negated(b)) {
            (Some(a @ Side::Value(_)), _) => Some([self.side(b), a]),
            (_, b) => Some([self.side(a), b?]),
        });
        split
            .or(negated(value).map(|inner| [Side::Number(0.0), inner]))
            .unwrap_or([Side::Value(value), Side::Number(0.0)])
    }

    /// The comparison that makes a float of 0 or 1.
    fn comparison(&self, condition: Value) -> Comparison {
        let function = &self.function;
        let ordered = match (function.op(condition), function.args(condition.inst())) {
            (Op::Alu(Alu::Slt), &[a, b]) => Some((LegacyOp::Less, [self.side(a), self.side(b)], a)),
            (Op::Alu(Alu::Sge), &[a, b]) => Some((LegacyOp::AtLeast, [self.side(a), self.side(b)], a)),
            (Op::Alu(Alu::Cmp), &[test, yes, no]) => match (self.number(yes), self.number(no)) {
                (Some(1.0), Some(0.0)) => Some((LegacyOp::AtLeast, self.difference(test), test)),
                (Some(0.0), Some(1.0)) => Some((LegacyOp::Less, self.difference(test), test)),
                _ => None,
            },
            (Op::Alu(Alu::FAdd), &[negative, one]) if self.number(one) == Some(1.0) => {
                match operands(function, negative, Alu::FNeg) {
                    Some([inner]) => return self.comparison(inner).inverted(),
                    None => None,
                }
            }
            _ => None,
        };
        let Some((op, sides, first)) = ordered else {
            return Comparison { op: LegacyOp::Unequal, sides: [Side::Value(condition), Side::Number(0.0)] };
        };
        // `-|x|` and `-x²` are below zero, and below their own negatives, unless `x` is zero.
        let magnitude = operands(function, first, Alu::FNeg)
            .filter(|&[it]| sides[1] == Side::Value(it) || function.op(condition) == Op::Alu(Alu::Cmp));
        let square = |it| operands(function, it, Alu::FMul).filter(|[a, b]| a == b).map(|[a, _]| [a]);
        match magnitude.and_then(|[it]| operands(function, it, Alu::FAbs).or(square(it))) {
            Some([inner]) => {
                let op = if op == LegacyOp::Less { LegacyOp::Unequal } else { LegacyOp::Equal };
                Comparison { op, sides: self.difference(inner) }
            }
            None => Comparison { op, sides },
        }
    }

    fn add(&mut self, op: Op, ty: Type, args: &[Value], span: Span) -> InstId {
        self.function.add(Inst::new(op, ty, if matches!(op, Op::Uniform { .. }) { 4 } else { 1 }, span), args)
    }

    fn append(&mut self, block: BlockId, op: Op, ty: Type, args: &[Value]) -> Value {
        let id = self.add(op, ty, args, self.function[block].span);
        self.function[block].insts.push(id);
        id.lane(0)
    }

    fn branch(&mut self, block: BlockId, condition: Value) {
        let (comparison, span) = (self.comparison(condition), self.function[block].span);
        let test = self.static_test(block, comparison).unwrap_or_else(|| {
            if self.abilities.flow < Flow::Dynamic {
                self.diagnostics.error(
                    span,
                    3528,
                    format!("{} cannot branch here, and this cannot be flattened", self.program.profile),
                );
            }
            let args = match (comparison.op, comparison.sides) {
                // This needs no constant.
                (LegacyOp::Equal | LegacyOp::Unequal, [Side::Value(value), Side::Number(0.0)]) => {
                    [value, self.append(block, Op::Alu(Alu::FNeg), Type::Float, &[value])]
                }
                (_, sides) => sides.map(|side| match side {
                    Side::Value(value) => value,
                    Side::Number(number) => self.add(Op::Const(number.to_bits()), Type::Float, &[], span).lane(0),
                }),
            };
            self.append(block, Op::Legacy(comparison.op), Type::Bool, &args)
        });
        self.function[block].end.args_mut()[0] = test;
    }

    /// The read of a `b` register that does what `comparison` does.
    fn static_test(&mut self, block: BlockId, comparison: Comparison) -> Option<Value> {
        let (value, inverts) = match (comparison.op, comparison.sides) {
            (LegacyOp::Unequal, [Side::Value(value), Side::Number(0.0)]) => (value, false),
            (LegacyOp::Equal, [Side::Value(value), Side::Number(0.0)]) => (value, true),
            _ => return None,
        };
        let place =
            place_of(self.program, &self.function, value).filter(|place| place.scalar.base == BaseType::BOOL)?;
        has_boolean_register(self.program, place).then_some(())?;
        let read = self.flow_register(place, Bank::LegacyBool, Type::Bool);
        Some(if inverts { self.append(block, Op::Alu(Alu::Not), Type::Bool, &[read]) } else { read })
    }

    /// Reads a scalar uniform from the `b` or `i` bank, where each scalar has a register of its own.
    fn flow_register(&mut self, place: Place, bank: Bank, ty: Type) -> Value {
        let original = &self.program.resources[place.resource];
        let mut twin = Resource { bank, shape: Shape::Constants, span: original.span, ..Resource::default() };
        let row = if self.program.profile.is_level9() {
            twin.other_registers.extend(original.register.map(|register| (Bank::ConstantBuffer, register)));
            twin.constants.push(Constant { offset: place.offset, size: 4, ..Constant::default() });
            twin.count = 1;
            0
        } else {
            (twin.name, twin.constants) = (original.name.clone(), original.constants.clone());
            twin.register = original.other_registers.iter().find(|it| it.0 == bank).map(|it| it.1);
            twin.count = original.count * 4;
            place.scalar.position
        };
        twin.size = twin.count * 16;
        let known = self.program.resources.iter().find(|(_, it)| **it == twin).map(|(id, _)| id);
        let resource = known.unwrap_or_else(|| self.program.resources.alloc(twin));
        self.add(Op::Uniform { resource, row }, ty, &[Value::NONE; 2], Span::default()).lane(0)
    }

    fn count(&mut self, head: BlockId, header: BlockId) {
        let is_counted = self.abilities.flow > Flow::None && self.try_count(head, header).is_some();
        if !is_counted && self.abilities.flow < Flow::Dynamic {
            let message = format!(
                "{} cannot run this loop, and its length is not known, so it cannot be unrolled",
                self.program.profile
            );
            self.diagnostics.error(self.function[head].span, 3511, message);
        }
    }

    /// Gives a counter of its own to a loop that starts with a test of a parameter which grows by a constant.
    fn try_count(&mut self, head: BlockId, header: BlockId) -> Option<()> {
        let function = &self.function;
        let End::If { condition, then, otherwise, .. } = function[header].end else { return None };
        let only_breaks = |arm: BlockId| {
            function[arm].insts.is_empty() && matches!(function[arm].end, End::Jump { kind: JumpKind::Break, .. })
        };
        let exit = [then, otherwise].into_iter().find(|&arm| only_breaks(arm))?;
        let is_computed_here = |arg: &Value| function[header].insts.contains(&arg.inst());
        if function[exit].end.args().iter().any(is_computed_here)
            || function[header].insts.iter().any(|&id| function[id].lanes() == 0)
        {
            return None;
        }
        let comparison = self.comparison(operands::<2>(function, condition, Alu::FNe)?[0]);
        let leaves = if exit == then { comparison } else { comparison.inverted() };
        let position_of = |side| function[header].params.iter().position(|param| Side::Value(param.lane(0)) == side);
        let (side, position) = (0..2).find_map(|side| Some((side, position_of(leaves.sides[side])?)))?;
        let param = function[header].params[position].lane(0);
        let last =
            Nesting::blocks_inside(function, head).find(|&block| function[block].end.receiver() == Some(header))?;
        let [stepped, step] = operands(function, function[last].end.args()[position], Alu::FAdd)?;
        let (start, step) =
            (self.number(function[head].end.args()[position])?, self.number(step).filter(|_| stepped == param)?);

        let count = match leaves.sides[1 - side] {
            Side::Number(bound) => {
                let values =
                    std::iter::successors(Some(start), |value| Some(value + step)).take(MOST_SIMULATED as usize);
                let mut pairs = values.map(|value| if side == 0 { (value, bound) } else { (bound, value) });
                let count = pairs.position(|(a, b)| leaves.holds(a, b))? as u32;
                let leaves_to = |block: &BlockId| function[*block].end.receiver() == function[head].end.merge();
                if count > Abilities::ITERATIONS && Nesting::blocks_inside(function, head).filter(leaves_to).count() > 1
                {
                    let message =
                        format!("{} stops this loop after {} iterations", self.program.profile, Abilities::ITERATIONS);
                    self.diagnostics.warning(function[head].span, 3569, message);
                    return None;
                } else if count > Abilities::ITERATIONS {
                    let message = format!(
                        "the loop runs {count} times, but {} allows {}; mark it [unroll] or nest two loops",
                        self.program.profile,
                        Abilities::ITERATIONS
                    );
                    self.diagnostics.error(function[head].span, 3531, message);
                }
                self.add(Op::Const(count), Type::Int, &[], Span::default()).lane(0)
            }
            Side::Value(bound) if (start, step, side, leaves.op) == (0.0, 1.0, 0, LegacyOp::AtLeast) => {
                let place = place_of(self.program, function, bound).filter(|place| place.scalar.is_integer())?;
                self.flow_register(place, Bank::LegacyInt, Type::Int)
            }
            Side::Value(_) => return None,
        };
        self.carry_results(head, header, last, exit);
        let counter = self.add(Op::Param, Type::Int, &[], Span::default());
        self.function[header].params.push(counter);
        let (counter, zero) = (counter.lane(0), self.add(Op::Const(0), Type::Int, &[], Span::default()).lane(0));
        let next = self.append(last, Op::Legacy(LegacyOp::Step), Type::Int, &[counter]);
        self.pass_on([(head, zero), (last, next)]);
        let op = if exit == then { LegacyOp::Exhausted } else { LegacyOp::Running };
        self.function[header].end.args_mut()[0] = self.append(header, Op::Legacy(op), Type::Bool, &[counter, count]);
        if (start, step) == (0.0, 1.0) {
            self.index_by_counter(head, param, counter);
        }
        Some(())
    }

    fn pass_on(&mut self, values: [(BlockId, Value); 2]) {
        for (block, value) in values {
            if let End::Loop { args, .. } | End::Jump { args, .. } = &mut self.function[block].end {
                args.push(value);
            }
        }
    }

    /// Makes each value that `exit` passes a parameter of its own, so that it can be in its place all along.
    fn carry_results(&mut self, head: BlockId, header: BlockId, last: BlockId, exit: BlockId) {
        for position in 0..self.function[exit].end.args().len() {
            let (function, results) = (&self.function, self.function[exit].end.args());
            let result = results[position];
            let known = function[header].params.iter().position(|param| param.lane(0) == result);
            if known.is_some() && !results[..position].contains(&result) {
                continue;
            }
            let passed = known.map(|at| [head, last].map(|block| function[block].end.args()[at]));
            let param = self.add(Op::Param, Type::Float, &[], Span::default());
            let [first, next] = passed.unwrap_or([result, param.lane(0)]);
            self.function[header].params.push(param);
            self.pass_on([(head, first), (last, next)]);
            self.function[exit].end.args_mut()[position] = param.lane(0);
        }
    }

    /// Makes the reads that `param` indexes use `aL`. That names the innermost loop, so inner loops keep `a0`.
    fn index_by_counter(&mut self, head: BlockId, param: Value, counter: Value) {
        let function = &mut self.function;
        for block in Nesting::blocks_inside(function, head) {
            if self.nesting.ancestors(block).find(|&it| matches!(function[it].end, End::Loop { .. })) != Some(head) {
                continue;
            }
            for position in 0..function[block].insts.len() {
                let id = function[block].insts[position];
                if let (Op::Uniform { .. } | Op::Table { .. }, &[index, ..]) = (function[id].op, function.args(id))
                    && index.is_some()
                    && function.args(index.inst()) == [param]
                {
                    function.args_mut(id)[0] = counter;
                }
            }
        }
    }
}
