//! Chooses the instruction for each `if` and loop: `if b#`, `if_lt` and its kin, or `rep i#`.
//!
//! `lower-to-floats` has left each `if` testing a float of 0 or 1, so the comparison that made the
//! float has to be found again. A loop that is not counted here becomes `rep` with the greatest
//! count, and leaves by its own `break`s.

mod comparisons;
mod counters;

use hlslc_common::abilities::{Abilities, Flow};
use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::{Constant, RegisterClass, Resource, Shape};
use hlslc_common::{Diag, Diagnostics, Span};
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{BlockId, Function, Inst, Op, Program, Terminator, Type, Value};

use self::comparisons::{Comparison, Side};
use super::operands::{literal, operands};
use super::uniforms::{UniformScalar, other_register};
use crate::analysis::Preserved;
use crate::machine::COMPONENTS;
use crate::optimise::{ROW_BYTES, WORD_BYTES, remove_dead_code};
use crate::{Context, Log, Outcome, Parameter, ParameterKind, Pass};

pub(super) const PASS: Pass = Pass::new(
    "select-legacy-flow",
    "Turns conditions into Direct3D 9's tests, and counts loops through `i` registers.",
    run,
)
.partly_required()
.parameters(&[COMPARE_BOUNDS])
.after(&["lower-to-floats"])
.preserves(Preserved::CFG);

const COMPARE_BOUNDS: Parameter = Parameter::new(
    "compare-bounds",
    ParameterKind::Switch,
    "Leaves the uniform that bounds a loop in a `c` register where it can, as FXC does below /O1.",
);

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let Some(entry) = program.entry else {
        return Ok(false);
    };
    if program.functions[entry].blocks.len() == 1 {
        return Ok(false);
    }
    let mut selector = Selector {
        function: std::mem::take(&mut program.functions[entry]),
        flow: Abilities::of(program.profile).flow,
        program,
        compares_bounds: context.arguments.is_on(COMPARE_BOUNDS.name),
        indexes_by_counter: !context.only_required(),
        diagnostics: context.diagnostics,
        log: context.log,
    };
    // A loop comes before its header, whose test it may replace.
    for block in selector.function.block_ids() {
        if let Terminator::Loop { header, .. } = selector.function[block].terminator {
            selector.select_loop(block, header);
        } else if let Some(comparison) = tested_comparison(&selector.function, block) {
            selector.select_branch(block, comparison);
        }
    }
    let mut function = selector.function;
    remove_dead_code(&mut function);
    program.functions[entry] = function;
    context.diagnostics.check()?;
    Ok(true)
}

/// If `block` ends in an `if` whose test is still to be chosen: when it takes its first arm.
fn tested_comparison(function: &Function, block: BlockId) -> Option<Comparison> {
    let Terminator::If { condition, .. } = function[block].terminator else {
        return None;
    };
    let [indicator, _zero] = operands(function, condition, Alu::FNe)?;
    Some(Comparison::behind(function, indicator))
}

/// If `header` starts a counted loop, the arm that leaves it when the count is reached.
pub(super) fn exhausted_exit(function: &Function, header: BlockId) -> Option<BlockId> {
    let Terminator::If {
        condition,
        then,
        otherwise,
        ..
    } = function[header].terminator
    else {
        return None;
    };
    match function.op(condition) {
        Op::Legacy(LegacyOp::Exhausted) => Some(then),
        Op::Legacy(LegacyOp::Running) => Some(otherwise),
        _ => None,
    }
}

struct Selector<'a> {
    program: &'a mut Program,
    function: Function,
    flow: Flow,
    /// See [`COMPARE_BOUNDS`].
    compares_bounds: bool,
    /// Whether constants may be indexed by `aL`.
    indexes_by_counter: bool,
    diagnostics: &'a mut Diagnostics,
    log: Log<'a>,
}

impl Selector<'_> {
    /// Adds a scalar operation at the end of `block`.
    fn append(&mut self, block: BlockId, op: Op, ty: Type, args: &[Value]) -> Value {
        let inst = Inst::new(op, ty, 1, self.function[block].span);
        let id = self.function.add(inst, args);
        self.function[block].insts.push(id);
        id.lane(0)
    }

    fn select_branch(&mut self, block: BlockId, comparison: Comparison) {
        let test = match self.static_test(block, comparison) {
            Some(test) => test,
            None => self.dynamic_test(block, comparison),
        };
        self.function[block].terminator.args_mut()[0] = test;
    }

    /// The read of a `b` register that does what `comparison` does.
    fn static_test(&mut self, block: BlockId, comparison: Comparison) -> Option<Value> {
        let tested = comparison
            .tested_for_zero()
            .filter(|_| comparison.is_direct)?;
        let flag = UniformScalar::of(self.program, &self.function, tested)?;
        if !flag.is_boolean() || !flag.has_boolean_register(self.program) {
            return None;
        }
        let read = self.read_flow_register(flag, RegisterClass::LegacyBool, Type::Bool);
        Some(match comparison.op {
            LegacyOp::Equal => self.append(block, Op::Alu(Alu::Not), Type::Bool, &[read]),
            _ => read,
        })
    }

    fn dynamic_test(&mut self, block: BlockId, comparison: Comparison) -> Value {
        let span = self.function[block].span;
        if self.flow < Flow::Dynamic {
            let profile = self.program.profile;
            let message = format!("{profile} cannot branch here, and this cannot be flattened");
            self.diagnostics.error(span, Diag::CannotBranch, message);
        }
        let sides = match comparison.tested_for_zero() {
            // Only zero equals its own negative, and this needs no constant.
            Some(value) => [
                value,
                self.append(block, Op::Alu(Alu::FNeg), Type::Float, &[value]),
            ],
            None => comparison.sides.map(|side| match side {
                Side::Value(value) => value,
                Side::Number(number) => literal(&mut self.function, number),
            }),
        };
        self.append(block, Op::Legacy(comparison.op), Type::Bool, &sides)
    }

    /// Reads a scalar uniform from a `b` or an `i` register. There each scalar has a register of
    /// its own, so the uniform gets a second resource, of that `class`.
    fn read_flow_register(
        &mut self,
        uniform: UniformScalar,
        class: RegisterClass,
        ty: Type,
    ) -> Value {
        let original = &self.program.resources[uniform.resource];
        let mut twin = Resource {
            class,
            shape: Shape::Constants,
            span: original.span,
            ..Resource::default()
        };
        let row = if self.program.profile.is_level9() {
            // The runtime copies single scalars from a constant buffer.
            if let Some(buffer) = original.register {
                twin.other_registers
                    .push((RegisterClass::ConstantBuffer, buffer));
            }
            twin.constants.push(Constant {
                offset: uniform.offset,
                size: WORD_BYTES,
                ..Constant::default()
            });
            twin.count = 1;
            0
        } else {
            twin.name = original.name.clone();
            twin.constants = original.constants.clone();
            twin.register = other_register(original, class);
            twin.count = original.size.div_ceil(ROW_BYTES) * COMPONENTS as u32;
            uniform.scalar.number
        };
        twin.size = twin.count * ROW_BYTES;

        let resources = &mut self.program.resources;
        let known = resources
            .iter()
            .find(|(_, it)| **it == twin)
            .map(|(id, _)| id);
        let resource = known.unwrap_or_else(|| resources.alloc(twin));
        let read = Inst::new(
            Op::Uniform { resource, row },
            ty,
            COMPONENTS,
            Span::default(),
        );
        self.function.add(read, &[Value::NONE; 2]).lane(0)
    }
}
