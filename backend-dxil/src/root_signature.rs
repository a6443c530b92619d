//! Whether a root signature gives a shader all that it uses.

use hlslc_common::ShaderKind;
use hlslc_dxbc::root_signature::{self, DescriptorKind, Refusal, RootSignature};
use hlslc_dxbc::{Container, Damage};

use crate::interface::Binding;
use crate::parts;

/// Why `signature` does not serve these bindings of a stage; nothing if it does.
pub(crate) fn refusals(
    stage: ShaderKind,
    bindings: &[Binding],
    signature: &RootSignature,
) -> Vec<Refusal> {
    let check = |binding: &Binding| {
        let needed = root_signature::Binding {
            kind: DescriptorKind::ALL[binding.ty.class as usize],
            space: binding.space,
            first: binding.first,
            last: binding.last(),
            needs_table: binding.ty.kind.is_typed() || binding.ty.has_counter,
        };
        signature.check_binding(stage, &needed).err()
    };
    bindings.iter().filter_map(check).collect()
}

/// The same for the shader in a container.
pub fn verify_root_signature(
    shader: &[u8],
    signature: &RootSignature,
) -> Result<Vec<Refusal>, Damage> {
    let code = Container::parse_unchecked(shader)?.find(parts::DXIL);
    let code = code.ok_or_else(|| Damage::new(0, "the container holds no DXIL"))?;
    let (_, interface) = parts::read_program(code)?;
    Ok(refusals(
        interface.stage.kind(),
        &interface.bindings,
        signature,
    ))
}
