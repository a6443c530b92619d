//! Declares the resources that the code uses.

use hlslc_common::reflection::{RegisterClass, Resource, ResourceFlags, Shape, TexelType};
use hlslc_common::{Diagnostics, Span};
use hlslc_dxbc::root_signature::RootSignature;
use hlslc_vsir::{Program, ResourceId};
use smallvec::SmallVec;

use super::Stream;
use super::resources::{first_register, is_range, resource_file};
use super::usage::{ResourceUse, Usage};
use crate::limits::ROW_BYTES;
use crate::token::{Instruction, Opcode, Operand, Selection, codes};

/// The return types of a resource's four components, in four bits each. A double takes two.
pub(super) fn return_types(resource: &Resource) -> u16 {
    const DOUBLE: u16 = TexelType::Double as u16;
    const CONTINUED: u16 = TexelType::Continued as u16;
    let [x, y, z, w] = match (resource.shape, resource.texel) {
        (Shape::Constants | Shape::Raw | Shape::Structured, _) => [TexelType::Mixed as u16; 4],
        (_, TexelType::Double) if resource.components > 1 => [DOUBLE, CONTINUED, DOUBLE, CONTINUED],
        (_, TexelType::Double) => [
            DOUBLE,
            CONTINUED,
            codes::RETURN_UNUSED,
            codes::RETURN_UNUSED,
        ],
        (_, texel) => [texel as u16; 4],
    };
    x | y << 4 | z << 8 | w << 12
}

/// The rows of a constant buffer up to the end of the last variable in use, if there is one.
pub(super) fn rows_in_use(resource: &Resource) -> Option<u32> {
    let used = resource.constants.iter().filter(|constant| constant.used);
    let end = used.map(|constant| constant.offset + constant.size).max()?;
    Some(end.div_ceil(ROW_BYTES))
}

/// The rows that a constant buffer's declaration covers. A computed index may reach the end of any
/// variable in use.
pub(super) fn declared_rows(resource: &Resource, used: &ResourceUse) -> u32 {
    if !used.has_dynamic_rows {
        return used.rows;
    }
    let reachable = rows_in_use(resource).unwrap_or(resource.size.div_ceil(ROW_BYTES));
    reachable.max(used.rows)
}

/// The classes of register that applications bind, in the order of their declarations.
pub(super) const BOUND: [RegisterClass; 4] = [
    RegisterClass::ConstantBuffer,
    RegisterClass::Sampler,
    RegisterClass::View,
    RegisterClass::Unordered,
];

pub(super) fn declare(
    program: &Program,
    usage: &Usage,
    classes: &[RegisterClass],
    stream: &mut Stream,
) {
    for_each_declaration(program, usage, classes, |_, declaration| {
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
                refusal.kind,
                format!("for '{}', {refusal}", resource.name),
            );
        }
    });
}

/// One declaration. The fields are in the order in which declarations are sorted.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Declared {
    class_rank: usize,
    rank_in_class: u32,
    /// The register, or in shader model 5.1 the range.
    number: u32,
    id: ResourceId,
}

/// Goes through the resources of `classes`, class by class and in the order of their registers,
/// except that FXC keeps constant buffers in the order of the source.
fn for_each_declaration(
    program: &Program,
    usage: &Usage,
    classes: &[RegisterClass],
    mut visit: impl FnMut(&Resource, Instruction),
) {
    let mut all = SmallVec::<[Declared; 16]>::new();
    for (id, resource) in program.resources.iter() {
        let Some(class_rank) = classes.iter().position(|&class| class == resource.class) else {
            continue;
        };
        for &element in &usage.resources[id.index()].elements {
            let mut number = resource.range_id;
            let mut rank_in_class = number;
            if !is_range(program, id) {
                number = first_register(program, id).wrapping_add(element);
                rank_in_class = match resource.class {
                    RegisterClass::ConstantBuffer => id.index() as u32,
                    _ => number,
                };
            }
            all.push(Declared {
                class_rank,
                rank_in_class,
                number,
                id,
            });
        }
    }
    all.sort_unstable();
    for Declared { number, id, .. } in all {
        let used = &usage.resources[id.index()];
        visit(
            &program.resources[id],
            declaration(program, id, used, number),
        );
    }
}

fn declaration(program: &Program, id: ResourceId, used: &ResourceUse, number: u32) -> Instruction {
    let resource = &program.resources[id];
    let mut register = Operand::new(resource_file(resource.class), &[number], Selection::None);
    let mut instruction = without_register(resource, used);
    let is_constant_buffer = instruction.opcode == Opcode::DclConstantBuffer;
    if is_range(program, id) {
        let first = resource.register.unwrap_or(0);
        // A count of 0 stands for a range with no end.
        let last = match resource.count {
            0 => u32::MAX,
            count => first.saturating_add(count - 1),
        };
        register.push_index(first, None);
        register.push_index(last, None);
        register.selection = Selection::IDENTITY;
        if is_constant_buffer {
            instruction.words.push(declared_rows(resource, used));
        }
        instruction.words.push(resource.space);
    } else if is_constant_buffer {
        register.push_index(declared_rows(resource, used), None);
        register.selection = Selection::IDENTITY;
    }
    instruction.operand(register)
}

/// The parts of a declaration that are the same in every model.
fn without_register(resource: &Resource, used: &ResourceUse) -> Instruction {
    use RegisterClass::{Sampler, Shared, Unordered, View};
    let bit_for = |flag, bit| {
        if resource.flags.contains(flag) {
            bit
        } else {
            0
        }
    };
    let typed = |opcode| {
        Instruction::new(opcode)
            .controls(codes::dimension(resource.shape).into())
            .words(&[return_types(resource).into()])
    };
    let structured = |opcode| Instruction::new(opcode).words(&[resource.stride]);
    let instruction = match (resource.class, resource.shape) {
        (Sampler, _) => Instruction::new(Opcode::DclSampler).controls(bit_for(
            ResourceFlags::COMPARISON,
            codes::SAMPLER_COMPARISON,
        )),
        (View, Shape::Raw) => Instruction::new(Opcode::DclResourceRaw),
        (View, Shape::Structured) => structured(Opcode::DclResourceStructured),
        (View, _) => {
            let samples = resource.samples & codes::SAMPLE_COUNT_MASK;
            typed(Opcode::DclResource).controls(samples << codes::SAMPLE_COUNT_SHIFT)
        }
        (Unordered, Shape::Raw) => Instruction::new(Opcode::DclUavRaw),
        (Unordered, Shape::Structured) => structured(Opcode::DclUavStructured),
        (Unordered, _) => typed(Opcode::DclUavTyped),
        (Shared, Shape::Structured) => {
            let elements = resource.size / resource.stride.max(1);
            structured(Opcode::DclTgsmStructured).words(&[elements])
        }
        (Shared, _) => Instruction::new(Opcode::DclTgsmRaw).words(&[resource.size]),
        _ => Instruction::new(Opcode::DclConstantBuffer).controls(used.has_dynamic_rows.into()),
    };
    if resource.class != Unordered {
        return instruction;
    }
    let bits = codes::UAV_FLAGS.map(|(flag, bit)| bit_for(flag, bit));
    instruction.controls(bits.into_iter().sum())
}
