//! The rules on the operands and results of Direct3D 9's instructions, and ways to edit them.

use hlslc_common::Span;
use hlslc_common::abilities::{Abilities, Can, component_of};
use hlslc_common::arithmetic::Alu;
use hlslc_common::signature::SystemValue;
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{Function, Inst, InstId, Op, Program, Type, Value};

/// The operands of `value` if `op` makes it.
pub(super) fn operands<const N: usize>(
    function: &Function,
    value: Value,
    op: Alu,
) -> Option<[Value; N]> {
    matches!(function.op(value), Op::Alu(own) if own == op)
        .then(|| function.args(value.inst()).try_into().ok())
        .flatten()
}

/// A new constant.
pub(super) fn literal(function: &mut Function, number: f32) -> Value {
    function
        .add(
            Inst::new(
                Op::Const(number.to_bits().into()),
                Type::Float,
                1,
                Span::default(),
            ),
            &[],
        )
        .lane(0)
}

/// A new instruction with the span and precision of `like`, in no block yet.
pub(super) fn add_like(
    function: &mut Function,
    like: InstId,
    op: Op,
    lanes: usize,
    args: &[Value],
) -> InstId {
    let mut inst = Inst::new(op, Type::Float, lanes, function[like].span);
    inst.precision = function[like].precision;
    function.add(inst, args)
}

/// The component that holds a lane of an input, uniform or table.
pub(super) fn fixed_component(program: &Program, function: &Function, value: Value) -> Option<u8> {
    match function.op(value) {
        Op::Input(element) => Some(component_of(&program.elements[element], value.lane() as u8)),
        Op::Uniform { .. } | Op::Table { .. } => Some(value.lane() as u8),
        _ => None,
    }
}

/// Whether each lane of the operands of `id` must be in the component of its own number: it takes no swizzles.
pub(super) fn takes_no_swizzle(program: &Program, abilities: &Abilities, op: Op) -> bool {
    match op {
        Op::Legacy(LegacyOp::Kill) => true,
        Op::Texture(_) => !abilities.can(Can::FREE_TEXTURE_OPERANDS),
        Op::Output(element) => {
            !abilities.can(Can::WRITE_OUTPUTS)
                && program.elements[element].system_value == SystemValue::Target
        }
        _ => false,
    }
}

/// For an operation whose results land in components of its own choosing: those, and all that it overwrites.
pub(super) fn fixed_results(abilities: &Abilities, op: Op) -> Option<(&'static [u8], u8)> {
    let scratch = if abilities.can(Can::CLEAN_SINCOS) {
        0
    } else {
        0b111
    };
    Some(match op {
        Op::Texture(_) => (&[0, 1, 2, 3], 0b1111),
        Op::Legacy(LegacyOp::Normalise) => (&[0, 1, 2], 0b111),
        Op::Legacy(LegacyOp::Fraction) => (&[1], 0),
        Op::Legacy(LegacyOp::Lit) => (&[2], 0),
        Op::Alu(Alu::Cos) => (&[0], scratch),
        Op::Alu(Alu::Sin) => (&[1], scratch),
        Op::SinCos => (&[1, 0], scratch),
        _ => return None,
    })
}

/// The operands that must not be in the register of the result, by their number among the operand groups.
pub(super) fn kept_apart(op: Op) -> &'static [usize] {
    match op {
        Op::Legacy(LegacyOp::Normalise) | Op::Alu(Alu::Sin | Alu::Cos) | Op::SinCos => &[0],
        Op::Alu(Alu::Pow) => &[1],
        Op::Alu(Alu::Lrp) => &[0, 2],
        _ => &[],
    }
}
