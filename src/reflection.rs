//! What an application can ask about a compiled shader.
//!
//! The structs are copies of part of the compiler's own model, which is then free to change.

use hlslc_backend_d3dbc::{RegisterSet, Shader, TableEntry};
pub use hlslc_common::reflection::{
    BaseType, RegisterClass as Bank, ResourceFlags, Shape, TexelType, TypeClass,
};
pub use hlslc_common::signature::{
    ComponentType, Partitioning, Port, Precision, SystemValue, TessellatorOutput,
};
use hlslc_common::{Diag, Span, reflection as model, signature as ports};
use hlslc_dxbc::{Container, Damage, Tag, rdef, signature};

use crate::bytecode::{self, BinaryError};
use crate::compile::BYTECODE_NAME;
use crate::outcome::guarded;
use crate::{Error, Profile};

/// The interface of one shader.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reflection {
    pub profile: Profile,
    /// Buffers, textures, samplers and UAVs; none if reflection was stripped. Before shader model
    /// 4, each uniform.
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
    /// Those that are read of an input or written of an output, the first in bit 0. Always 0 before
    /// shader model 4.
    pub used: u8,
    /// The geometry shader's output stream.
    pub stream: u8,
}

/// Reads the interface of a shader in DXIL, DXBC or Direct3D 9 bytecode.
pub fn reflect(bytecode: &[u8]) -> Result<Reflection, Error> {
    reflect_named(BYTECODE_NAME, bytecode)
}

pub(crate) fn reflect_named(name: &str, bytes: &[u8]) -> Result<Reflection, Error> {
    let (reflection, _) = guarded(name, |diagnostics| {
        read(bytes).map_err(|error| diagnostics.error(Span::default(), Diag::InvalidBinary, error))
    })?;
    Ok(reflection)
}

fn read(bytes: &[u8]) -> Result<Reflection, BinaryError> {
    let is_dxil = hlslc_backend_dxil::is_dxil(bytes);
    let program = if is_dxil {
        hlslc_backend_dxil::read_interface(bytes)?
    } else {
        bytecode::to_vsir(bytes, &Default::default())?
    };
    let mut reflection = Reflection {
        profile: program.profile,
        resources: Vec::new(),
        elements: Vec::new(),
        thread_group: program.attributes.thread_group,
        early_depth_stencil: program.attributes.early_depth_stencil,
    };
    if is_dxil {
        let resources = program.resources.iter();
        reflection.resources = resources.map(|(_, it)| resource(it.clone())).collect();
    } else if Container::is_container(bytes) {
        reflection.add_chunks(&Container::parse(bytes)?)?;
        return Ok(reflection);
    } else if let Some(table) = Shader::decode(bytes)?.constant_table()? {
        let uniforms = table.entries.into_iter().map(uniform);
        reflection.resources = uniforms.map(resource).collect();
    }
    for (_, declared) in program.elements.iter() {
        reflection.elements.push(element(declared.clone()));
    }
    Ok(reflection)
}

impl Reflection {
    fn add_chunks(&mut self, container: &Container<'_>) -> Result<(), Damage> {
        if let Some(chunk) = container.find(Tag::RDEF) {
            for defined in rdef::read(chunk)?.resources {
                // What describes an element of an array is in the array's own entry too.
                if defined.register.is_some() || defined.shape != Shape::Structured {
                    self.resources.push(resource(defined));
                }
            }
        }
        for port in [Port::Input, Port::Output, Port::PatchConstant] {
            let elements = signature::read(container, port, self.profile.kind)?;
            self.elements
                .extend(elements.into_iter().flatten().map(element));
        }
        Ok(())
    }
}

fn resource(from: model::Resource) -> Resource {
    Resource {
        name: from.name.into(),
        bank: from.class,
        shape: from.shape,
        flags: from.flags,
        texel: from.texel,
        components: from.components,
        samples: from.samples,
        stride: from.stride,
        size: from.size,
        // A binary has two ways to say that a range is unbounded.
        count: if from.count == u32::MAX {
            0
        } else {
            from.count
        },
        space: from.space,
        register: from.register,
        constants: from.constants.into_iter().map(constant).collect(),
    }
}

fn constant(from: model::Constant) -> Constant {
    Constant {
        name: from.name.into(),
        offset: from.offset,
        size: from.size,
        ty: type_info(from.ty),
        default: from.default,
        used: from.used,
        textures: from.textures,
        samplers: from.samplers,
    }
}

fn type_info(from: model::TypeInfo) -> TypeInfo {
    TypeInfo {
        name: from.name.into(),
        class: from.class,
        base: from.base,
        rows: from.rows,
        columns: from.columns,
        elements: from.elements,
        members: from.members.into_iter().map(member).collect(),
    }
}

fn member(from: model::Member) -> Member {
    Member {
        name: from.name.into(),
        offset: from.offset,
        ty: type_info(from.ty),
    }
}

fn element(from: ports::Element) -> Element {
    Element {
        port: from.port,
        semantic: from.semantic.into(),
        index: from.index,
        system_value: from.system_value,
        component_type: from.component_type,
        precision: from.precision,
        register: from.register,
        first_component: from.first_component,
        lanes: from.lanes,
        used: from.used,
        stream: from.stream,
    }
}

/// An entry of Direct3D 9's constant table, as a resource that holds one variable.
fn uniform(entry: TableEntry) -> model::Resource {
    let (class, shape) = match entry.set {
        RegisterSet::Bool => (Bank::LegacyBool, Shape::Constants),
        RegisterSet::Int => (Bank::LegacyInt, Shape::Constants),
        RegisterSet::Float => (Bank::LegacyFloat, Shape::Constants),
        RegisterSet::Sampler => (Bank::Sampler, Shape::None),
    };
    let count = u32::from(entry.count);
    let size = match shape {
        Shape::None => 0,
        _ => count * entry.set.register_size() as u32,
    };
    let variable = model::Constant {
        name: entry.name.clone(),
        size,
        ty: entry.ty,
        default: entry.default,
        used: true,
        ..model::Constant::default()
    };
    model::Resource {
        name: entry.name,
        class,
        shape,
        size,
        count,
        register: Some(entry.register.into()),
        constants: vec![variable],
        ..model::Resource::default()
    }
}
