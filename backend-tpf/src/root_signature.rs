//! Checks that a root signature binds the resources that a shader declares.

use hlslc_dxbc::root_signature::{Binding, DescriptorKind, Refusal, RootSignature};
use hlslc_dxbc::{Container, Damage};

use crate::token::{File, Instruction, Opcode, codes};

/// One refusal for each declaration in the container `shader` that `signature` does not serve.
pub fn verify_root_signature(
    shader: &[u8],
    signature: &RootSignature,
) -> Result<Vec<Refusal>, Damage> {
    let code = crate::decode_container(&Container::parse(shader)?)?;
    let bindings = code.instructions.iter().filter_map(binding);
    Ok(bindings
        .filter_map(|binding| signature.check_binding(code.profile.kind, &binding).err())
        .collect())
}

/// The registers that `instruction` declares, if an application has to bind them.
pub(crate) fn binding(instruction: &Instruction) -> Option<Binding> {
    let operand = instruction
        .operands
        .first()
        .filter(|_| instruction.opcode.is_declaration())?;
    let kind = match operand.file {
        File::Resource => DescriptorKind::Srv,
        File::Unordered => DescriptorKind::Uav,
        File::ConstantBuffer => DescriptorKind::Cbv,
        File::Sampler => DescriptorKind::Sampler,
        _ => return None,
    };
    let (first, last, space) = match *operand.indices() {
        [_, first, last] => (first, last, instruction.words.last().copied().unwrap_or(0)),
        _ => (operand.values[0], operand.values[0], 0),
    };
    let needs_table = match instruction.opcode {
        Opcode::DclResource | Opcode::DclUavTyped => true,
        opcode => opcode == Opcode::DclUavStructured && instruction.has(codes::UAV_COUNTER),
    };
    Some(Binding {
        kind,
        space,
        first,
        last,
        needs_table,
    })
}
