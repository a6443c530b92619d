//! Declares the resources that the code uses.

use hlslc_common::reflection::{RegisterClass, Resource, ResourceFlags, Shape, TexelType};
use hlslc_common::{Diagnostics, Span};
use hlslc_dxbc::root_signature::RootSignature;
use hlslc_vsir::{Program, ResourceId};
use smallvec::SmallVec;

use super::Stream;
use super::operands::{first_register, resource_file};
use super::usage::{ResourceUse, Usage};
use crate::token::{Instruction, Opcode, Operand, Selection, codes};

/// The return types of a resource's four components.
pub(super) fn return_types(resource: &Resource) -> u16 {
    let double = TexelType::Double as u16 | (TexelType::Continued as u16) << 4;
    match (resource.shape, resource.texel) {
        (Shape::Constants | Shape::Raw | Shape::Structured, _) => TexelType::Mixed as u16 * 0x1111,
        (_, TexelType::Double) if resource.components > 1 => double * 0x101,
        (_, TexelType::Double) => double | (codes::RETURN_UNUSED * 0x1100),
        (_, texel) => texel as u16 * 0x1111,
    }
}

/// The rows that a constant buffer's declaration covers. A computed index may reach the end of any variable in use.
pub(super) fn declared_rows(resource: &Resource, used: &ResourceUse) -> u32 {
    if !used.has_dynamic_rows {
        return used.rows;
    }
    let ends = resource
        .constants
        .iter()
        .filter(|constant| constant.used)
        .map(|constant| constant.offset + constant.size);
    ends.max()
        .unwrap_or(resource.size)
        .div_ceil(16)
        .max(used.rows)
}

/// The banks that applications bind, in the order of their declarations.
pub(super) const BOUND: [RegisterClass; 4] = [
    RegisterClass::ConstantBuffer,
    RegisterClass::Sampler,
    RegisterClass::View,
    RegisterClass::Unordered,
];

pub(super) fn declare(
    program: &Program,
    usage: &Usage,
    banks: &[RegisterClass],
    stream: &mut Stream,
) {
    for_each_declaration(program, usage, banks, |_, declaration| {
        stream.push(&declaration)
    });
}

/// Reports each resource that `signature` does not serve.
pub(super) fn check_against(
    signature: &RootSignature,
    program: &Program,
    usage: &Usage,
    diagnostics: &mut Diagnostics,
) {
    let span = program
        .attributes
        .root_signature
        .as_ref()
        .map_or_else(Span::default, |attribute| attribute.1);
    for_each_declaration(program, usage, &BOUND, |resource, declaration| {
        let binding = crate::root_signature::binding(&declaration);
        if let Some(Err(refusal)) =
            binding.map(|binding| signature.check_binding(program.profile.kind, &binding))
        {
            diagnostics.error(
                span,
                refusal.code,
                format!("for '{}', {refusal}", resource.name),
            );
        }
    });
}

/// Goes through the resources of `banks`, bank by bank and in the order of their registers, except that FXC keeps
/// constant buffers in the order of the source.
fn for_each_declaration(
    program: &Program,
    usage: &Usage,
    banks: &[RegisterClass],
    mut visit: impl FnMut(&Resource, Instruction),
) {
    let has_ranges = program.profile.at_least(5, 1);
    let mut declared = SmallVec::<[(usize, u32, u32, ResourceId); 16]>::new();
    for (id, resource) in program.resources.iter() {
        let Some(rank) = banks.iter().position(|&bank| bank == resource.class) else {
            continue;
        };
        for &element in &usage.resources[id.index()].elements {
            let is_range = has_ranges && resource.class != RegisterClass::Shared;
            let number = if is_range {
                resource.range_id
            } else {
                first_register(program, id).wrapping_add(element)
            };
            let order = if resource.class == RegisterClass::ConstantBuffer && !is_range {
                id.index() as u32
            } else {
                number
            };
            declared.push((rank, order, number, id));
        }
    }
    declared.sort_unstable();
    for (.., number, id) in declared {
        let resource = &program.resources[id];
        let is_range = has_ranges && resource.class != RegisterClass::Shared;
        visit(
            resource,
            declaration(resource, &usage.resources[id.index()], number, is_range),
        );
    }
}

fn declaration(
    resource: &Resource,
    used: &ResourceUse,
    number: u32,
    is_range: bool,
) -> Instruction {
    let mut register = Operand::new(resource_file(resource.class), &[number], Selection::None);
    if is_range {
        let first = resource.register.unwrap_or(0);
        register.push_index(first, None);
        register.push_index(
            resource
                .count
                .checked_sub(1)
                .map_or(u32::MAX, |more| first.saturating_add(more)),
            None,
        );
        register.selection = Selection::IDENTITY;
    }
    let flag = |flag, bit| {
        if resource.flags.contains(flag) {
            bit
        } else {
            0
        }
    };
    let typed = |opcode| {
        let dimension = codes::dimension(resource.shape).into();
        Instruction::new(opcode)
            .controls(dimension)
            .words(&[return_types(resource).into()])
    };
    let mut instruction = match (resource.class, resource.shape) {
        (RegisterClass::Sampler, _) => Instruction::new(Opcode::DclSampler)
            .controls(flag(ResourceFlags::COMPARISON, codes::SAMPLER_COMPARISON)),
        (RegisterClass::View, Shape::Raw) => Instruction::new(Opcode::DclResourceRaw),
        (RegisterClass::View, Shape::Structured) => {
            Instruction::new(Opcode::DclResourceStructured).words(&[resource.stride])
        }
        (RegisterClass::View, _) => typed(Opcode::DclResource)
            .controls((resource.samples & 0x7f) << codes::SAMPLE_COUNT_SHIFT),
        (RegisterClass::Unordered, Shape::Raw) => Instruction::new(Opcode::DclUavRaw),
        (RegisterClass::Unordered, Shape::Structured) => {
            Instruction::new(Opcode::DclUavStructured).words(&[resource.stride])
        }
        (RegisterClass::Unordered, _) => typed(Opcode::DclUavTyped),
        (RegisterClass::Shared, Shape::Structured) => Instruction::new(Opcode::DclTgsmStructured)
            .words(&[resource.stride, resource.size / resource.stride.max(1)]),
        (RegisterClass::Shared, _) => Instruction::new(Opcode::DclTgsmRaw).words(&[resource.size]),
        _ => {
            let mut instruction =
                Instruction::new(Opcode::DclConstantBuffer).controls(used.has_dynamic_rows.into());
            register.selection = Selection::IDENTITY;
            if is_range {
                instruction.words.push(declared_rows(resource, used));
            } else {
                register.push_index(declared_rows(resource, used), None);
            }
            instruction
        }
    };
    if resource.class == RegisterClass::Unordered {
        instruction.controls |= flag(
            ResourceFlags::GLOBALLY_COHERENT,
            codes::UAV_GLOBALLY_COHERENT,
        ) | flag(
            ResourceFlags::RASTERIZER_ORDERED,
            codes::UAV_RASTERIZER_ORDERED,
        ) | flag(ResourceFlags::COUNTER, codes::UAV_COUNTER);
    }
    instruction.words.extend(is_range.then_some(resource.space));
    instruction.operand(register)
}
