//! The rules on the operands and results of Direct3D 9's instructions, and helpers to match and
//! make instructions.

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
    function.alu_args(value, op)?.try_into().ok()
}

/// A constant's bits as a float.
pub(super) fn number(function: &Function, value: Value) -> Option<f32> {
    function.constant(value).map(f32::from_bits)
}

/// A new float constant.
pub(super) fn literal(function: &mut Function, number: f32) -> Value {
    function.add_constant(Type::Float, number.to_bits())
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

/// A new copy of `sources` for `reader`, in no block yet. It has full precision, so it rounds
/// nothing.
pub(super) fn add_copy(function: &mut Function, reader: InstId, sources: &[Value]) -> InstId {
    let span = function[reader].span;
    let copy = Inst::new(Op::Alu(Alu::Mov), Type::Float, sources.len(), span);
    function.add(copy, sources)
}

/// Whether the machine counts `op` as a texture instruction.
pub(super) fn is_texture_instruction(op: Op) -> bool {
    matches!(op, Op::Texture(_) | Op::Legacy(LegacyOp::Kill))
}

/// The component that holds a lane of an input, a uniform or a table.
pub(super) fn fixed_component(program: &Program, function: &Function, value: Value) -> Option<u8> {
    let lane = value.lane() as u8;
    match function.op(value) {
        Op::Input(element) => Some(component_of(&program.elements[element], lane)),
        Op::Uniform { .. } | Op::Table { .. } => Some(lane),
        _ => None,
    }
}

/// Whether `op` takes no swizzle, so that lane `n` of an operand must be in component `n`.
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

/// Where an instruction that takes no free write mask puts its results.
#[derive(Clone, Copy)]
pub(super) struct FixedResults {
    /// By lane.
    pub components: &'static [u8],
    /// The mask of the components that it overwrites even if nothing reads them.
    pub clobbered: u8,
}

/// Gives `None` if the results of `op` may go to any components.
pub(super) fn fixed_results(abilities: &Abilities, op: Op) -> Option<FixedResults> {
    // Before model 3, `sincos` uses `xyz` of its destination as scratch space.
    let has_clean_sincos = abilities.can(Can::CLEAN_SINCOS);
    let scratch = if has_clean_sincos { 0 } else { 0b111 };
    let (components, clobbered): (&[u8], u8) = match op {
        Op::Texture(_) => (&[0, 1, 2, 3], 0b1111),
        Op::Legacy(LegacyOp::Normalise) => (&[0, 1, 2], 0b111),
        Op::Legacy(LegacyOp::Fraction) => (&[1], 0),
        Op::Legacy(LegacyOp::Lit) => (&[2], 0),
        Op::Alu(Alu::Cos) => (&[0], scratch),
        Op::Alu(Alu::Sin) => (&[1], scratch),
        Op::SinCos => (&[1, 0], scratch),
        _ => return None,
    };
    Some(FixedResults {
        components,
        clobbered,
    })
}

/// The operands that must not be in the register of the result, by their number among the operand
/// groups. These instructions are macros, which write their destination before their last read.
pub(super) fn early_clobbered(op: Op) -> &'static [usize] {
    match op {
        Op::Legacy(LegacyOp::Normalise) | Op::Alu(Alu::Sin | Alu::Cos) | Op::SinCos => &[0],
        Op::Alu(Alu::Pow) => &[1],
        Op::Alu(Alu::Lrp) => &[0, 2],
        _ => &[],
    }
}
