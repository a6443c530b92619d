//! Adds resources, uniforms, inputs and outputs to a program, without moving those that it has.

use hlslc_common::reflection::{
    BaseType, Constant, RegisterClass, Resource, ResourceFlags, Shape, TexelType, TypeClass,
    TypeInfo,
};
use hlslc_common::signature::{ComponentType, Element, Interpolation, Port, SystemValue};
use hlslc_common::{Profile, ShaderKind};
use hlslc_vsir::{ElementId, Op, Program, ResourceId};

use crate::optimise::ROW_BYTES;

/// A kind of resource that a pass can add, named as in HLSL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum NewResource {
    ByteAddressBuffer,
    RwByteAddressBuffer,
    /// Of `float4`.
    Texture2D,
    /// Of `float4`.
    RwTexture2D,
    SamplerState,
}

/// Why something cannot be added to a shader.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    #[error("{0} has no such resource, input or output")]
    NotInProfile(Profile),
    #[error("an effect has no variable for a resource or a uniform that a pass adds")]
    InEffect,
    #[error("the shader has something else called '{0}'")]
    NameTaken(String),
    #[error("'{0}' has that register")]
    RegisterTaken(String),
    #[error("an input or an output has from one to four floats or integers")]
    InvalidType,
}

/// Adds a resource, or finds the one that an earlier call added. Without a `register` it gets a
/// free one.
pub fn resource(
    program: &mut Program,
    name: &str,
    kind: NewResource,
    register: Option<u32>,
) -> Result<ResourceId, Refusal> {
    let (class, shape, least_model) = match kind {
        NewResource::ByteAddressBuffer => (RegisterClass::View, Shape::Raw, 5),
        NewResource::RwByteAddressBuffer => (RegisterClass::Unordered, Shape::Raw, 5),
        NewResource::Texture2D => (RegisterClass::View, Shape::Texture2D, 4),
        NewResource::RwTexture2D => (RegisterClass::Unordered, Shape::Texture2D, 5),
        NewResource::SamplerState => (RegisterClass::Sampler, Shape::None, 4),
    };
    if program.profile.major < least_model {
        return Err(Refusal::NotInProfile(program.profile));
    }
    let mut resource = Resource {
        name: name.into(),
        class,
        shape,
        count: 1,
        register,
        ..Resource::default()
    };
    if shape == Shape::Texture2D {
        resource.texel = TexelType::Float;
        resource.components = 4;
    }
    add(program, resource)
}

/// Adds a `float4` uniform in a constant buffer of the same name or, before shader model 4, in a
/// `c` register.
pub fn uniform(program: &mut Program, name: &str) -> Result<ResourceId, Refusal> {
    let is_legacy = program.profile.is_d3d9() && !program.profile.is_level9();
    let constant = Constant {
        name: name.into(),
        size: ROW_BYTES,
        ty: TypeInfo {
            name: if is_legacy { "" } else { "float4" }.into(),
            class: TypeClass::Vector,
            base: BaseType::FLOAT,
            rows: 1,
            columns: 4,
            ..TypeInfo::default()
        },
        used: true,
        ..Constant::default()
    };
    let resource = Resource {
        name: name.into(),
        class: match is_legacy {
            true => RegisterClass::LegacyFloat,
            false => RegisterClass::ConstantBuffer,
        },
        shape: Shape::Constants,
        size: ROW_BYTES,
        count: 1,
        constants: vec![constant],
        ..Resource::default()
    };
    add(program, resource)
}

fn add(program: &mut Program, mut new: Resource) -> Result<ResourceId, Refusal> {
    if program.is_in_effect {
        return Err(Refusal::InEffect);
    }
    let is_namesake = |it: &Resource| {
        it.name == new.name
            || it
                .constants
                .iter()
                .any(|constant| constant.name == new.name)
    };
    if let Some((id, known)) = program.resources.iter().find(|(_, it)| is_namesake(it)) {
        // What the source declares has a position, and is never a pass's to take over.
        let is_ours = known.span.line == 0 && (known.class, known.shape) == (new.class, new.shape);
        return if is_ours {
            Ok(id)
        } else {
            Err(Refusal::NameTaken(new.name.to_string()))
        };
    }
    let bound: Vec<&Resource> = (program.resources.iter().map(|(_, it)| it))
        .filter(|it| it.class == new.class && it.register.is_some())
        .collect();
    // An unbounded array has a count of zero, and takes all registers from its first on.
    let registers = |it: &Resource| {
        let first = it.register.unwrap_or(0);
        first..if it.count == 0 {
            u32::MAX
        } else {
            first.saturating_add(it.count)
        }
    };
    let owner = |register| {
        bound
            .iter()
            .find(|it| it.space == 0 && registers(it).contains(&register))
    };
    if let Some(owner) = new.register.and_then(owner) {
        return Err(Refusal::RegisterTaken(owner.name.to_string()));
    }
    if new.register.is_some() {
        new.flags |= ResourceFlags::USER_BOUND;
    } else if is_class_bound(program, new.class) {
        // Binding may be over, and then nothing else would choose. If it is not, choosing now
        // still moves no other resource, since all that are in use have their registers.
        let mut register = render_targets_before(program, new.class);
        while let Some(owner) = owner(register).filter(|_| register < u32::MAX) {
            register = registers(owner).end;
        }
        new.register = Some(register);
    }
    new.range_id = bound.len() as u32;
    Ok(program.resources.alloc(new))
}

/// Whether every resource of `class` that the code names has a register.
fn is_class_bound(program: &Program, class: RegisterClass) -> bool {
    program.functions.iter().all(|(_, function)| {
        function
            .uses()
            .filter(|value| value.is_some())
            .all(|value| match function.op(value) {
                Op::Resource(resource) | Op::Uniform { resource, .. } => {
                    let resource = &program.resources[resource];
                    resource.class != class || resource.register.is_some()
                }
                _ => true,
            })
    })
}

/// Before model 5.1, a pixel shader's UAVs are numbered after its render targets.
fn render_targets_before(program: &Program, class: RegisterClass) -> u32 {
    if class != RegisterClass::Unordered || program.profile.at_least(5, 1) {
        return 0;
    }
    let elements = program.elements.iter().map(|(_, element)| element);
    let targets = elements.filter(|element| element.system_value == SystemValue::Target);
    targets.map(|target| target.index + 1).max().unwrap_or(0)
}

/// Adds an input or an output of a vertex or pixel shader, in a register after all the others, or
/// finds the one that has this semantic and type already.
///
/// `semantic` is the user's own, a pixel shader's `SV_Target` or `COLOR` output or, from model 4 on,
/// its `SV_Position` input.
pub fn element(
    program: &mut Program,
    port: Port,
    semantic: &str,
    component_type: ComponentType,
    lanes: usize,
) -> Result<ElementId, Refusal> {
    let lanes = u8::try_from(lanes)
        .ok()
        .filter(|lanes| (1..=4).contains(lanes));
    let lanes = lanes.ok_or(Refusal::InvalidType)?;
    let name = semantic.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let index = semantic[name.len()..].parse().unwrap_or(0);
    let neighbours = || program.elements.iter().filter(|(_, it)| it.port == port);
    let is_namesake = |it: &Element| it.semantic.eq_ignore_ascii_case(name) && it.index == index;
    if let Some((id, known)) = neighbours().find(|(_, it)| is_namesake(it)) {
        let is_alike = known.component_type == component_type && known.lanes >= lanes;
        return if is_alike {
            Ok(id)
        } else {
            Err(Refusal::NameTaken(semantic.to_owned()))
        };
    }

    let profile = program.profile;
    let is_legacy = profile.is_d3d9() && !profile.is_level9();
    let is_pixel = profile.kind == ShaderKind::Pixel;
    let upper_case = name.to_ascii_uppercase();
    let system_value = match (profile.kind, port, upper_case.as_str()) {
        _ if profile.is_d3d9() && component_type != ComponentType::Float => None,
        (ShaderKind::Pixel, Port::Output, "SV_TARGET") => Some(SystemValue::Target),
        (ShaderKind::Pixel, Port::Output, "COLOR") if is_legacy => Some(SystemValue::Target),
        (ShaderKind::Pixel, Port::Input, "SV_POSITION") if !profile.is_d3d9() => {
            Some(SystemValue::Position)
        }
        (ShaderKind::Pixel, Port::Input, _) | (ShaderKind::Vertex, _, _) => {
            (!upper_case.starts_with("SV_")).then(SystemValue::default)
        }
        _ => None,
    };
    let system_value = system_value.ok_or(Refusal::NotInProfile(profile))?;
    let next_register = neighbours()
        .filter_map(|(_, it)| it.register)
        .max()
        .map_or(0, |it| it + 1);
    let register = match system_value {
        // Direct3D 9's registers follow from the semantics, in a pass of their own.
        _ if is_legacy => None,
        SystemValue::Target => Some(index),
        _ => Some(next_register),
    };
    let is_interpolated = is_pixel == (port == Port::Input);
    let interpolation = match (system_value, component_type) {
        _ if !is_interpolated => Interpolation::default(),
        (SystemValue::Position, _) => Interpolation::NoPerspective,
        (_, ComponentType::Float) => Interpolation::Linear,
        _ => Interpolation::Constant,
    };
    Ok(program.elements.alloc(Element {
        port,
        semantic: name.into(),
        index,
        system_value,
        component_type,
        interpolation,
        register,
        lanes,
        name: semantic.into(),
        ..Element::default()
    }))
}
