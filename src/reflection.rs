//! What an application can ask about a compiled shader.
//!
//! The structs are the part of the compiler's own model that is promised to stay.

use hlslc_backend_d3dbc::{RegisterSet, Shader, TableEntry};
use hlslc_common::Span;
pub use hlslc_common::reflection::{
    BaseType, RegisterClass as Bank, ResourceFlags, Shape, TexelType, TypeClass,
};
pub use hlslc_common::signature::{
    ComponentType, Partitioning, Port, Precision, SystemValue, TessellatorOutput,
};
use hlslc_common::{Diag, reflection as model, signature as ports};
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
    /// A compute shader's `numthreads`; zeros for other stages.
    pub thread_group: [u32; 3],
    /// Whether a pixel shader has `earlydepthstencil`.
    pub early_depth_stencil: bool,
}

/// What is bound to a register: a buffer of uniforms, a texture, a sampler or a UAV.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resource {
    pub name: String,
    pub bank: Bank,
    pub shape: Shape,
    pub flags: ResourceFlags,
    pub texel: TexelType,
    /// The components of a texel; 0 where there are no typed texels.
    pub components: u8,
    /// The declared sample count of a multisampled texture, or 0.
    pub samples: u32,
    /// The bytes of a structured element.
    pub stride: u32,
    /// The bytes of a buffer of constants.
    pub size: u32,
    /// The registers that it takes; 0 for an unbounded array.
    pub count: u32,
    pub space: u32,
    /// The first register. The list of interface variables has none.
    pub register: Option<u32>,
    /// The variables of a buffer of constants, or the `$Element` of a structured buffer.
    pub constants: Vec<Constant>,
}

/// A variable in a buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Constant {
    pub name: String,
    /// In bytes, from the start of the buffer.
    pub offset: u32,
    /// In bytes.
    pub size: u32,
    pub ty: TypeInfo,
    /// The default value, laid out as in the buffer.
    pub default: Option<Vec<u8>>,
    /// Whether the code reads it.
    pub used: bool,
    /// For a struct that also holds textures: the first one's register, and how many there are.
    pub textures: Option<(u32, u32)>,
    /// The same for samplers.
    pub samplers: Option<(u32, u32)>,
}

/// The type of a variable or a member.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TypeInfo {
    /// As in `float4` or `Light`. Empty before shader model 5.
    pub name: String,
    pub class: TypeClass,
    pub base: BaseType,
    pub rows: u16,
    pub columns: u16,
    /// The product of the array dimensions; 0 if this is not an array.
    pub elements: u32,
    pub members: Vec<Member>,
}

/// A member of a struct.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Member {
    pub name: String,
    /// In bytes, from the start of the struct.
    pub offset: u32,
    pub ty: TypeInfo,
}

/// One input or output, within one register.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Element {
    pub port: Port,
    /// Without its trailing number, which is [`Self::index`].
    pub semantic: String,
    pub index: u32,
    pub system_value: SystemValue,
    pub component_type: ComponentType,
    pub precision: Precision,
    /// `None` for what has a register of its own, such as depth.
    pub register: Option<u32>,
    /// The first of the register's components that it takes.
    pub first_component: u8,
    /// How many it takes.
    pub lanes: u8,
    /// Those that are read of an input or written of an output, the first in bit 0. Always 0 before shader model 4.
    pub used: u8,
    /// The geometry shader's output stream.
    pub stream: u8,
}

/// Reads the interface of a shader in DXBC or Direct3D 9 bytecode.
pub fn reflect(bytecode: &[u8]) -> Result<Reflection, Error> {
    reflect_named(BYTECODE_NAME, bytecode)
}

pub(crate) fn reflect_named(name: &str, bytes: &[u8]) -> Result<Reflection, Error> {
    let found = guarded(name, |diagnostics| {
        read(bytes)
            .map_err(|message| diagnostics.error(Span::default(), Diag::InvalidBinary, message))
    });
    found.map(|(reflection, _)| reflection)
}

fn read(bytes: &[u8]) -> Result<Reflection, String> {
    let program = bytecode::to_vsir(bytes, &Default::default())?;
    let (resources, elements) = if Container::is_container(bytes) {
        let container = Container::parse(bytes).map_err(text)?;
        let definitions = container
            .find(Tag::RDEF)
            .map(rdef::read)
            .transpose()
            .map_err(text)?;
        let mut elements = Vec::new();
        for port in [Port::Input, Port::Output, Port::PatchConstant] {
            elements.extend(
                signature::read(&container, port, program.profile.kind)
                    .map_err(text)?
                    .unwrap_or_default(),
            );
        }
        let mut resources = definitions
            .map(|definitions| definitions.resources)
            .unwrap_or_default();
        // What describes an element of an array is in the array's own entry too.
        resources.retain(|it| it.register.is_some() || it.shape != Shape::Structured);
        (resources, elements)
    } else {
        let table = Shader::decode(bytes)
            .and_then(|shader| shader.constant_table())
            .map_err(text)?;
        let uniforms = table
            .into_iter()
            .flat_map(|table| table.entries)
            .map(uniform);
        (
            uniforms.collect(),
            program
                .elements
                .iter()
                .map(|(_, element)| element.clone())
                .collect(),
        )
    };
    Ok(Reflection {
        profile: program.profile,
        resources: resources.into_iter().map(resource).collect(),
        elements: elements.into_iter().map(element).collect(),
        thread_group: program.attributes.thread_group,
        early_depth_stencil: program.attributes.early_depth_stencil,
    })
}

fn resource(it: model::Resource) -> Resource {
    let model::Resource {
        class: bank,
        shape,
        flags,
        texel,
        components,
        samples,
        stride,
        size,
        count,
        space,
        register,
        ..
    } = it;
    let (name, constants) = (
        it.name.into(),
        it.constants.into_iter().map(constant).collect(),
    );
    // A binary has two ways to say that a range is unbounded.
    let count = if count == u32::MAX { 0 } else { count };
    Resource {
        name,
        bank,
        shape,
        flags,
        texel,
        components,
        samples,
        stride,
        size,
        count,
        space,
        register,
        constants,
    }
}

fn constant(it: model::Constant) -> Constant {
    let model::Constant {
        name,
        offset,
        size,
        ty,
        default,
        used,
        textures,
        samplers,
        ..
    } = it;
    Constant {
        name: name.into(),
        offset,
        size,
        ty: type_info(ty),
        default,
        used,
        textures,
        samplers,
    }
}

fn type_info(
    model::TypeInfo {
        name,
        class,
        base,
        rows,
        columns,
        elements,
        members,
        ..
    }: model::TypeInfo,
) -> TypeInfo {
    let member = |it: model::Member| Member {
        name: it.name.into(),
        offset: it.offset,
        ty: type_info(it.ty),
    };
    TypeInfo {
        name: name.into(),
        class,
        base,
        rows,
        columns,
        elements,
        members: members.into_iter().map(member).collect(),
    }
}

fn element(it: ports::Element) -> Element {
    let ports::Element {
        port,
        index,
        system_value,
        component_type,
        precision,
        register,
        ..
    } = it;
    let ports::Element {
        semantic,
        first_component,
        lanes,
        used,
        stream,
        ..
    } = it;
    let semantic = semantic.into();
    Element {
        port,
        semantic,
        index,
        system_value,
        component_type,
        precision,
        register,
        first_component,
        lanes,
        used,
        stream,
    }
}

fn uniform(entry: TableEntry) -> model::Resource {
    let (bank, shape) = match entry.set {
        RegisterSet::Bool => (Bank::LegacyBool, Shape::Constants),
        RegisterSet::Int => (Bank::LegacyInt, Shape::Constants),
        RegisterSet::Float => (Bank::LegacyFloat, Shape::Constants),
        RegisterSet::Sampler => (Bank::Sampler, Shape::None),
    };
    let (name, count) = (entry.name, u32::from(entry.count));
    let size = if shape == Shape::None {
        0
    } else {
        count * entry.set.register_size() as u32
    };
    let constant = model::Constant {
        name: name.clone(),
        size,
        ty: entry.ty,
        default: entry.default,
        used: true,
        ..model::Constant::default()
    };
    let register = Some(entry.register.into());
    model::Resource {
        name,
        class: bank,
        shape,
        size,
        count,
        register,
        constants: vec![constant],
        ..model::Resource::default()
    }
}
