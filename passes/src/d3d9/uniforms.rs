//! What the declarations say about the uniforms and inputs that code reads.

use hlslc_common::abilities::{Abilities, Flow, PRESHADER_RESULT};
use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::{BaseType, RegisterClass};
use hlslc_common::scalars::Scalar;
use hlslc_common::signature::ComponentType;
use hlslc_vsir::{Function, Op, Program, ResourceId, Value};

/// A lane of a uniform at a fixed place.
#[derive(Clone, Copy)]
pub(crate) struct Place {
    pub resource: ResourceId,
    /// In bytes.
    pub offset: u32,
    pub scalar: Scalar,
}

/// The place that `value` reads, if it is a uniform with no computed index.
pub(super) fn place_of(program: &Program, function: &Function, value: Value) -> Option<Place> {
    let Op::Uniform { resource, row } = function.op(value) else {
        return None;
    };
    // MojoShader's preshaders cannot write `b` and `i` registers.
    if program.resources[resource]
        .name
        .starts_with(PRESHADER_RESULT)
    {
        return None;
    }
    let scalar = program.resources[resource]
        .scalar_at(row, value.lane())
        .filter(|_| function.is_leaf(value.inst()))?;
    Some(Place {
        resource,
        offset: row * 16 + 4 * value.lane() as u32,
        scalar,
    })
}

/// The declared type of what `value` reads, if it is a uniform.
fn scalar_of(program: &Program, function: &Function, value: Value) -> Option<Scalar> {
    let Op::Uniform { resource, row } = function.op(value) else {
        return None;
    };
    program.resources[resource].scalar_at(row, value.lane())
}

/// Whether `value` is a `bool` uniform, which the runtime stores as 0 or 1.
pub(super) fn is_boolean(program: &Program, function: &Function, value: Value) -> bool {
    scalar_of(program, function, value).is_some_and(|scalar| scalar.base == BaseType::BOOL)
}

/// Whether `value` is a uniform or input of an integer type, so that the float in its register is whole.
pub(super) fn is_whole(program: &Program, function: &Function, value: Value) -> bool {
    match function.op(value) {
        Op::Input(element) => {
            matches!(
                program.elements[element].component_type,
                ComponentType::Sint | ComponentType::Uint
            )
        }
        _ => scalar_of(program, function, value).is_some_and(Scalar::is_integer),
    }
}

/// The `bool` uniform that a condition tests, and whether the condition is its inverse.
pub(crate) fn tested_boolean(
    program: &Program,
    function: &Function,
    condition: Value,
) -> Option<(Place, bool)> {
    let args = function.args(condition.inst());
    let (tested, inverts) = match function.op(condition) {
        Op::Alu(Alu::Not) => {
            return tested_boolean(program, function, args[0])
                .map(|(place, inverts)| (place, !inverts));
        }
        Op::Alu(op @ (Alu::FNe | Alu::INe | Alu::FEq | Alu::IEq))
            if function.constant(args[1]) == Some(0) =>
        {
            (args[0], matches!(op, Alu::FEq | Alu::IEq))
        }
        _ => (condition, false),
    };
    place_of(program, function, tested)
        .filter(|place| place.scalar.base == BaseType::BOOL)
        .map(|place| (place, inverts))
}

/// Whether the source gives a `bool` uniform a `b` register.
pub(super) fn names_boolean_register(program: &Program, place: Place) -> bool {
    program.resources[place.resource]
        .other_registers
        .iter()
        .any(|&(bank, _)| bank == RegisterClass::LegacyBool)
}

/// Whether a branch on a `bool` uniform reads a `b` register. It avoids one if the source names only a `c` register.
pub(super) fn has_boolean_register(program: &Program, place: Place) -> bool {
    let resource = &program.resources[place.resource];
    let names_float = resource.class == RegisterClass::LegacyFloat && resource.register.is_some();
    match Abilities::of(program.profile).flow {
        Flow::None => false,
        Flow::Static => true,
        Flow::Dynamic => !names_float || names_boolean_register(program, place),
    }
}
