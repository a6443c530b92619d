//! From the runtime's objects to the model of an effect, with as much of each type as a listing shows.

use hlslc_backend_fx::fx4::{
    self, Annotation, AnnotationValue, Buffer, Constant, Contents, Declaration, Group, Kind,
    Layout, Number, ObjectType, Scalar, Shader, Source, State, Type, Variables, Version,
};

use super::runtime::{Effect, Pass, ShaderCode, Technique, TypeDescription, Variable, owned};
use crate::d3dcompiler::Status;

// `D3D10_EFFECT_VARIABLE_*`
const POOLED: u32 = 1;
const EXPLICIT_BIND_POINT: u32 = 4;

/// By `D3D10_SHADER_VARIABLE_CLASS`. Objects and structs follow.
const LAYOUTS: [Layout; 4] = [
    Layout::Scalar,
    Layout::Vector,
    Layout::RowMajor,
    Layout::ColumnMajor,
];
const STRUCT_CLASS: u32 = 5;

// By `D3D10_SHADER_VARIABLE_TYPE`.
const SCALARS: [(u32, Scalar); 3] = [(1, Scalar::Bool), (2, Scalar::Int), (19, Scalar::Uint)];
const OBJECTS: [(u32, ObjectType); 8] = [
    (4, ObjectType::STRING),
    (10, ObjectType::SAMPLER),
    (15, ObjectType::PIXEL_SHADER),
    (16, ObjectType::VERTEX_SHADER),
    (21, ObjectType::GEOMETRY_SHADER),
    (22, ObjectType::RASTERIZER),
    (23, ObjectType::DEPTH_STENCIL),
    (24, ObjectType::BLEND),
];
const TEXTURE_BUFFER: u32 = 27;

/// The bytecode of the shaders that have been read, which [`Shader::code`] numbers.
type Shaders = Vec<Vec<u8>>;

pub fn read(effect: &Effect) -> Result<fx4::Effect, Status> {
    let mut shaders = Shaders::new();
    let mut scopes: [Variables; 2] = Default::default();
    let scope_of = |variable: &Variable| -> Result<usize, Status> {
        Ok(usize::from(variable.description()?.flags & POOLED != 0))
    };
    for variable in effect.buffers()? {
        let scope = &mut scopes[scope_of(&variable)?];
        scope.buffers.push(buffer(&variable)?);
    }
    for variable in effect.variables()? {
        let declaration = declaration(&variable)?;
        if let Kind::Object(object) = declaration.ty.kind {
            let contents = contents(&variable, object, &declaration.ty, &mut shaders)?;
            scopes[scope_of(&variable)?].objects.push(fx4::Object {
                declaration,
                contents,
            });
        }
    }
    let techniques = effect.techniques()?;
    let techniques = techniques.iter().map(|it| technique(it, &mut shaders));
    let group = Group {
        techniques: techniques.collect::<Result<_, _>>()?,
        ..Group::default()
    };
    let [local, shared] = scopes;
    Ok(fx4::Effect {
        version: Version::Fx40,
        local,
        shared,
        interfaces: Vec::new(),
        groups: vec![group],
        shaders,
    })
}

fn kind(ty: &TypeDescription) -> Kind {
    match LAYOUTS.get(ty.class as usize) {
        Some(&layout) => {
            let scalar = SCALARS.iter().find(|row| row.0 == ty.base);
            Kind::Numeric {
                scalar: scalar.map_or(Scalar::Float, |row| row.1),
                layout,
                rows: ty.rows as u8,
                columns: ty.columns as u8,
            }
        }
        None if ty.class == STRUCT_CLASS => Kind::Struct {
            members: Vec::new(),
            base: None,
            interfaces: Vec::new(),
        },
        None => {
            let object = OBJECTS.iter().find(|row| row.0 == ty.base);
            Kind::Object(object.map_or(ObjectType::TEXTURE, |row| row.1))
        }
    }
}

fn type_of(variable: &Variable) -> Result<Type, Status> {
    let ty = variable.ty()?;
    Ok(Type {
        name: owned(&ty.name).into(),
        kind: kind(&ty),
        elements: ty.elements,
        size: ty.size,
        stride: ty.stride,
        packed_size: ty.packed_size,
    })
}

fn declaration(variable: &Variable) -> Result<Declaration, Status> {
    let description = variable.description()?;
    Ok(Declaration {
        name: owned(&description.name).into(),
        ty: type_of(variable)?,
        semantic: owned(&description.semantic).into(),
        annotations: annotations(&variable.annotations()?)?,
    })
}

fn annotations(variables: &[Variable]) -> Result<Vec<Annotation>, Status> {
    let annotation = |variable: &Variable| {
        let ty = type_of(variable)?;
        let value = match ty.kind {
            Kind::Object(_) => AnnotationValue::Strings(strings(variable, &ty)?),
            _ => AnnotationValue::Numbers(numbers(variable)?),
        };
        let name = owned(&variable.description()?.name).into();
        Ok(Annotation { name, ty, value })
    };
    variables.iter().map(annotation).collect()
}

fn strings(variable: &Variable, ty: &Type) -> Result<Vec<String>, Status> {
    match ty.elements {
        0 => Ok(vec![variable.string()?]),
        count => variable
            .elements(count)?
            .iter()
            .map(Variable::string)
            .collect(),
    }
}

/// The value with no padding, and with matrices row by row.
fn numbers(variable: &Variable) -> Result<Vec<u32>, Status> {
    let ty = variable.ty()?;
    let parts = match kind(&ty) {
        _ if ty.elements != 0 => variable.elements(ty.elements)?,
        Kind::Numeric { scalar, layout, .. } => {
            let rows = variable.rows(scalar, layout)?;
            let rows = rows.into_iter().take(ty.rows as usize);
            let columns = |row: [u32; 4]| row.into_iter().take(ty.columns as usize);
            return Ok(rows.flat_map(columns).collect());
        }
        _ => variable.members()?,
    };
    let parts: Result<Vec<_>, _> = parts.iter().map(numbers).collect();
    Ok(parts?.concat())
}

fn buffer(variable: &Variable) -> Result<Buffer, Status> {
    let description = variable.description()?;
    let ty = variable.ty()?;
    let constant = |member: &Variable| {
        let description = member.description()?;
        // A variable with no initialiser is all zeros.
        let value = Some(numbers(member)?).filter(|value| value.iter().any(|&bits| bits != 0));
        Ok(Constant {
            declaration: declaration(member)?,
            offset: description.offset,
            user_packed: description.flags & EXPLICIT_BIND_POINT != 0,
            default: value,
        })
    };
    let members = variable.members()?;
    Ok(Buffer {
        name: owned(&description.name).into(),
        size: ty.size,
        is_texture: ty.base == TEXTURE_BUFFER,
        single: false,
        register: (description.flags & EXPLICIT_BIND_POINT != 0).then_some(description.register),
        annotations: annotations(&variable.annotations()?)?,
        constants: members
            .iter()
            .map(constant)
            .collect::<Result<_, Status>>()?,
    })
}

fn contents(
    variable: &Variable,
    object: ObjectType,
    ty: &Type,
    shaders: &mut Shaders,
) -> Result<Contents, Status> {
    let indices = 0..ty.elements.max(1);
    Ok(match object {
        ObjectType::TEXTURE => Contents::None,
        ObjectType::STRING => Contents::Strings(strings(variable, ty)?),
        ObjectType::PIXEL_SHADER | ObjectType::VERTEX_SHADER | ObjectType::GEOMETRY_SHADER => {
            let element = |index| Ok(shader(variable.shader(index)?, shaders));
            Contents::Shaders(indices.map(element).collect::<Result<_, Status>>()?)
        }
        _ => {
            let block = |index| Ok(object.described_states(&variable.block(object, index)?));
            Contents::Blocks(indices.map(block).collect::<Result<_, Status>>()?)
        }
    })
}

fn shader(found: ShaderCode, shaders: &mut Shaders) -> Shader {
    if found.code.is_empty() {
        return Shader::default();
    }
    shaders.push(found.code);
    Shader {
        code: Some(shaders.len() - 1),
        streams: found.stream_output.into_iter().map(Some).collect(),
        ..Shader::default()
    }
}

fn technique(technique: &Technique, shaders: &mut Shaders) -> Result<fx4::Technique, Status> {
    let passes = technique.passes()?;
    let passes = passes.iter().map(|it| pass(it, shaders));
    Ok(fx4::Technique {
        name: owned(&technique.description()?.name).into(),
        annotations: annotations(&technique.annotations()?)?,
        passes: passes.collect::<Result<_, _>>()?,
    })
}

fn pass(pass: &Pass, shaders: &mut Shaders) -> Result<fx4::Pass, Status> {
    let description = pass.description()?;
    let mut states = Vec::new();
    for stage in pass.stages() {
        let source = if stage.shader.is_inline || stage.shader.code.is_empty() {
            Source::Shader(shader(stage.shader, shaders))
        } else {
            let array = owned(&stage.variable.description()?.name).into();
            let index = stage.index;
            match stage.variable.ty()?.elements {
                0 => Source::Variable(array),
                _ => Source::Element { array, index },
            }
        };
        states.extend(State::named(stage.name, source));
    }
    // A pass that does not set one of these has zeros for it.
    let numbers: [(_, _, &[u32]); 3] = [
        ("AB_BlendFactor", Scalar::Float, &description.blend_factor),
        ("AB_SampleMask", Scalar::Uint, &[description.sample_mask]),
        (
            "DS_StencilRef",
            Scalar::Uint,
            &[description.stencil_reference],
        ),
    ];
    for (name, scalar, value) in numbers {
        if value.iter().any(|&bits| bits != 0) {
            let value = value.iter().map(|&bits| Number { scalar, bits });
            states.extend(State::named(name, Source::Constant(value.collect())));
        }
    }
    Ok(fx4::Pass {
        name: owned(&description.name).into(),
        annotations: annotations(&pass.annotations()?)?,
        states,
    })
}
