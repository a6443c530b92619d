//! Chooses the instruction for each `if` and loop: `if b#`, `if_lt` and its kin, or `rep i#`.
//!
//! A loop that is not counted here becomes `rep` with the greatest count, and leaves by its own `break`s.

mod comparisons;
mod counters;

use hlslc_common::abilities::{Abilities, Flow};
use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::{BaseType, Constant, RegisterClass, Resource, Shape};
use hlslc_common::{Diag, Diagnostics, Span};
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{BlockId, Function, Inst, InstId, Op, Program, Terminator, Type, Value};

use self::comparisons::{Comparison, Side};
use super::operands::operands;
use super::uniforms::{Place, has_boolean_register, place_of};
use crate::optimise::remove_dead_code;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "select-legacy-flow",
    "Turns conditions into Direct3D 9's tests, and counts loops through `i` registers.",
    run,
)
.required()
.after(&["lower-to-floats"]);

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let Some(entry) = program
        .entry
        .filter(|&entry| program.functions[entry].blocks.len() > 1)
    else {
        return Ok(false);
    };
    let function = std::mem::take(&mut program.functions[entry]);
    let abilities = Abilities::of(program.profile);
    let mut selector = Selector {
        program,
        function,
        abilities,
        diagnostics: context.diagnostics,
    };
    for block in (0..selector.function.blocks.len()).map(BlockId::new) {
        match selector.function[block].terminator {
            Terminator::Loop { header, .. } => selector.count(block, header),
            Terminator::If { condition, .. } => {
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
    abilities: Abilities,
    diagnostics: &'a mut Diagnostics,
}

impl Selector<'_> {
    fn add(&mut self, op: Op, ty: Type, args: &[Value], span: Span) -> InstId {
        self.function.add(
            Inst::new(
                op,
                ty,
                if matches!(op, Op::Uniform { .. }) {
                    4
                } else {
                    1
                },
                span,
            ),
            args,
        )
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
                    Diag::CannotBranch,
                    format!(
                        "{} cannot branch here, and this cannot be flattened",
                        self.program.profile
                    ),
                );
            }
            let args = match (comparison.op, comparison.sides) {
                // This needs no constant.
                (LegacyOp::Equal | LegacyOp::Unequal, [Side::Value(value), Side::Number(0.0)]) => [
                    value,
                    self.append(block, Op::Alu(Alu::FNeg), Type::Float, &[value]),
                ],
                (_, sides) => sides.map(|side| match side {
                    Side::Value(value) => value,
                    Side::Number(number) => self
                        .add(Op::Const(number.to_bits().into()), Type::Float, &[], span)
                        .lane(0),
                }),
            };
            self.append(block, Op::Legacy(comparison.op), Type::Bool, &args)
        });
        self.function[block].terminator.args_mut()[0] = test;
    }

    /// The read of a `b` register that does what `comparison` does.
    fn static_test(&mut self, block: BlockId, comparison: Comparison) -> Option<Value> {
        let (value, inverts) = match (comparison.op, comparison.sides) {
            (LegacyOp::Unequal, [Side::Value(value), Side::Number(0.0)]) => (value, false),
            (LegacyOp::Equal, [Side::Value(value), Side::Number(0.0)]) => (value, true),
            _ => return None,
        };
        let place = place_of(self.program, &self.function, value)
            .filter(|place| place.scalar.base == BaseType::BOOL)?;
        (comparison.is_direct && has_boolean_register(self.program, place)).then_some(())?;
        let read = self.flow_register(place, RegisterClass::LegacyBool, Type::Bool);
        Some(if inverts {
            self.append(block, Op::Alu(Alu::Not), Type::Bool, &[read])
        } else {
            read
        })
    }

    /// Reads a scalar uniform from the `b` or `i` bank, where each scalar has a register of its own.
    fn flow_register(&mut self, place: Place, bank: RegisterClass, ty: Type) -> Value {
        let original = &self.program.resources[place.resource];
        let mut twin = Resource {
            class: bank,
            shape: Shape::Constants,
            span: original.span,
            ..Resource::default()
        };
        let row = if self.program.profile.is_level9() {
            twin.other_registers.extend(
                original
                    .register
                    .map(|register| (RegisterClass::ConstantBuffer, register)),
            );
            twin.constants.push(Constant {
                offset: place.offset,
                size: 4,
                ..Constant::default()
            });
            twin.count = 1;
            0
        } else {
            (twin.name, twin.constants) = (original.name.clone(), original.constants.clone());
            twin.register = original
                .other_registers
                .iter()
                .find(|it| it.0 == bank)
                .map(|it| it.1);
            twin.count = original.size.div_ceil(16) * 4;
            place.scalar.number
        };
        twin.size = twin.count * 16;
        let known = self
            .program
            .resources
            .iter()
            .find(|(_, it)| **it == twin)
            .map(|(id, _)| id);
        let resource = known.unwrap_or_else(|| self.program.resources.alloc(twin));
        self.add(
            Op::Uniform { resource, row },
            ty,
            &[Value::NONE; 2],
            Span::default(),
        )
        .lane(0)
    }
}
