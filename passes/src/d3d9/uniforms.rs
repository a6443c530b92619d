//! What the declarations say about the uniforms and inputs that code reads.

use std::ops::Range;

use hlslc_common::abilities::{Abilities, Flow, PRESHADER_RESULT};
use hlslc_common::arithmetic::Alu;
use hlslc_common::reflection::{BaseType, RegisterClass, Resource};
use hlslc_common::scalars::Scalar;
use hlslc_common::signature::ComponentType;
use hlslc_vsir::{Function, Op, Program, ResourceId, Value};

use crate::optimise::{ROW_BYTES, WORD_BYTES};

/// One scalar of a uniform, at a fixed offset. Only such a scalar can be in a `b` or `i` register.
#[derive(Clone, Copy)]
pub(super) struct UniformScalar {
    pub resource: ResourceId,
    /// In bytes.
    pub offset: u32,
    pub scalar: Scalar,
}

impl UniformScalar {
    /// The scalar that `value` reads, if it is a uniform with no computed index.
    pub fn of(program: &Program, function: &Function, value: Value) -> Option<Self> {
        let Op::Uniform { resource, row } = function.op(value) else {
            return None;
        };
        let declaration = &program.resources[resource];
        // MojoShader's preshaders cannot write `b` and `i` registers.
        if declaration.name.starts_with(PRESHADER_RESULT) || !function.is_leaf(value.inst()) {
            return None;
        }
        Some(Self {
            resource,
            scalar: declaration.scalar_at(row, value.lane())?,
            offset: row * ROW_BYTES + value.lane() as u32 * WORD_BYTES,
        })
    }

    pub fn is_boolean(&self) -> bool {
        self.scalar.base == BaseType::BOOL
    }

    pub fn is_integer(&self) -> bool {
        self.scalar.is_integer()
    }

    /// Whether the source gives the uniform a register of `class` beside its `c` register.
    pub fn names_register(self, program: &Program, class: RegisterClass) -> bool {
        other_register(&program.resources[self.resource], class).is_some()
    }

    /// Whether a branch on this `bool` reads a `b` register. A profile that can compare avoids one
    /// if the source names only a `c` register.
    pub fn has_boolean_register(self, program: &Program) -> bool {
        let resource = &program.resources[self.resource];
        let names_float =
            resource.class == RegisterClass::LegacyFloat && resource.register.is_some();
        match Abilities::of(program.profile).flow {
            Flow::None => false,
            Flow::Static => true,
            Flow::Dynamic => {
                !names_float || self.names_register(program, RegisterClass::LegacyBool)
            }
        }
    }
}

/// The register of `class` that a resource has beside its own.
pub(super) fn other_register(resource: &Resource, class: RegisterClass) -> Option<u32> {
    let mut registers = resource.other_registers.iter();
    let &(_, number) = registers.find(|&&(own, _)| own == class)?;
    Some(number)
}

/// The rows of the variable that holds the start of `row`, or else those of the whole resource.
pub(super) fn array_rows(resource: &Resource, row: u32) -> Range<u32> {
    let bytes = match resource.constant_at(row.saturating_mul(ROW_BYTES)) {
        Some(constant) => constant.offset..constant.offset + constant.size,
        None => 0..resource.size,
    };
    bytes.start / ROW_BYTES..bytes.end.div_ceil(ROW_BYTES)
}

/// The declared type of what `value` reads, if it is a uniform.
fn declared_type(program: &Program, function: &Function, value: Value) -> Option<Scalar> {
    let Op::Uniform { resource, row } = function.op(value) else {
        return None;
    };
    program.resources[resource].scalar_at(row, value.lane())
}

/// Whether `value` is a `bool` uniform, which the runtime stores as 0 or 1.
pub(super) fn is_boolean(program: &Program, function: &Function, value: Value) -> bool {
    declared_type(program, function, value).is_some_and(|scalar| scalar.base == BaseType::BOOL)
}

/// Whether `value` is a uniform or input of an integer type, so that the float in its register is
/// whole.
pub(super) fn is_whole(program: &Program, function: &Function, value: Value) -> bool {
    match function.op(value) {
        Op::Input(element) => matches!(
            program.elements[element].component_type,
            ComponentType::Sint | ComponentType::Uint
        ),
        _ => declared_type(program, function, value).is_some_and(Scalar::is_integer),
    }
}

/// The `bool` uniform that a condition tests, or tests the inverse of.
pub(super) fn tested_boolean(
    program: &Program,
    function: &Function,
    condition: Value,
) -> Option<UniformScalar> {
    let tested = match (function.op(condition), function.args(condition.inst())) {
        (Op::Alu(Alu::Not), &[inverse]) => return tested_boolean(program, function, inverse),
        (Op::Alu(Alu::FNe | Alu::INe | Alu::FEq | Alu::IEq), &[tested, zero])
            if function.constant(zero) == Some(0) =>
        {
            tested
        }
        _ => condition,
    };
    UniformScalar::of(program, function, tested).filter(UniformScalar::is_boolean)
}
