//! What an application can ask about a compiled shader.

use hlslc_backend_d3dbc::{RegisterSet, Shader, TableEntry};
use hlslc_common::Span;
pub use hlslc_common::reflection::*;
pub use hlslc_common::signature::*;
use hlslc_dxbc::{Container, Tag, rdef, signature};

use crate::bytecode::{self, text};
use crate::compile::BYTECODE_NAME;
use crate::outcome::guarded;
use crate::{Error, Profile};

/// The interface of one shader.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reflection {
    pub profile: Profile,
    /// Buffers, textures, samplers and UAVs; none if reflection was stripped. Before shader model 4, each uniform.
    pub resources: Vec<Resource>,
    /// Inputs, outputs and patch constants.
    pub elements: Vec<Element>,
    pub attributes: StageAttributes,
}

/// Reads the interface of a shader in DXBC or Direct3D 9 bytecode.
pub fn reflect(bytecode: &[u8]) -> Result<Reflection, Error> {
    reflect_named(BYTECODE_NAME, bytecode)
}

pub(crate) fn reflect_named(name: &str, bytes: &[u8]) -> Result<Reflection, Error> {
    let found =
        guarded(name, |diagnostics| read(bytes).map_err(|message| diagnostics.error(Span::default(), 0, message)));
    found.map(|(reflection, _)| reflection)
}

fn read(bytes: &[u8]) -> Result<Reflection, String> {
    let program = bytecode::to_vsir(bytes, &Default::default())?;
    let (resources, elements) = if Container::is_container(bytes) {
        let container = Container::parse(bytes).map_err(text)?;
        let definitions = container.find(Tag::RDEF).map(rdef::read).transpose().map_err(text)?;
        let mut elements = Vec::new();
        for port in [Port::Input, Port::Output, Port::PatchConstant] {
            elements.extend(signature::read(&container, port, program.profile.kind).map_err(text)?.unwrap_or_default());
        }
        (definitions.map(|definitions| definitions.resources).unwrap_or_default(), elements)
    } else {
        let table = Shader::decode(bytes).and_then(|shader| shader.constant_table()).map_err(text)?;
        let uniforms = table.into_iter().flat_map(|table| table.entries).map(uniform);
        (uniforms.collect(), program.elements.iter().map(|(_, element)| element.clone()).collect())
    };
    Ok(Reflection { profile: program.profile, resources, elements, attributes: program.attributes })
}

fn uniform(entry: TableEntry) -> Resource {
    let (bank, shape) = match entry.set {
        RegisterSet::Bool => (Bank::LegacyBool, Shape::Constants),
        RegisterSet::Int => (Bank::LegacyInt, Shape::Constants),
        RegisterSet::Float => (Bank::LegacyFloat, Shape::Constants),
        RegisterSet::Sampler => (Bank::Sampler, Shape::None),
    };
    let (name, count) = (entry.name, u32::from(entry.count));
    let size = if shape == Shape::None { 0 } else { count * entry.set.register_size() as u32 };
    let constant =
        Constant { name: name.clone(), size, ty: entry.ty, default: entry.default, used: true, ..Constant::default() };
    let register = Some(entry.register.into());
    Resource { name, bank, shape, size, count, register, constants: vec![constant], ..Resource::default() }
}
