//! Finds the texture that `tex2D` and its kin read, once optimisation has shown which sampler each call names.
//!
//! Until then a call reads a stand-in, which only gives the shape. In Direct3D 9 the sampler is the texture too, and
//! takes on that shape; the elements of an array may take different ones. Shader model 4 gives each such sampler a texture of the same name.

use hlslc_common::Diag;
use hlslc_common::id_arena::Arena;
use hlslc_common::reflection::{BaseType, RegisterClass, Resource, ResourceFlags, Shape};
use hlslc_vsir::{Function, Inst, InstId, Op, Program, ResourceId, TextureOperands, Type, Value};

use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "find-legacy-textures",
    "Gives each `tex` function the texture of its sampler.",
    run,
)
.required()
.keeps_cfg();

/// Direct3D 9 keeps a texture of one dimension as one of two.
fn stored(shape: Shape) -> Shape {
    if shape == Shape::Texture1D {
        Shape::Texture2D
    } else {
        shape
    }
}

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let (resources, is_legacy) = (
        &mut program.resources,
        program.profile.is_d3d9() && !program.profile.is_level9(),
    );
    if !resources
        .iter()
        .any(|(_, resource)| resource.is_placeholder())
    {
        return Ok(false);
    }
    for (_, function) in program.functions.iter_mut() {
        let reads: Vec<InstId> = function
            .placed()
            .filter(|&id| matches!(function[id].op, Op::Texture(_)))
            .collect();
        if is_legacy {
            split_mixed_arrays(resources, function, &reads);
        }
        for id in reads {
            let [texture, sampler] = [0, 1].map(|at| function.args(id)[at]);
            if texture.is_none() || sampler.is_none() || !function.is_leaf(sampler.inst()) {
                continue;
            }
            let (Op::Resource(given), Op::Resource(owner)) =
                (function.op(texture), function.op(sampler))
            else {
                continue;
            };
            if !resources[given].is_placeholder() {
                continue;
            }
            let (shape, span) = (resources[given].shape, function[id].span);
            let shaped = if is_legacy {
                give_shape(resources, owner, stored(shape))
            } else {
                texture_of(resources, owner, shape)
            };
            if stored(resources[shaped].shape) != stored(shape) {
                let message = format!(
                    "'{}' is sampled as two kinds of texture",
                    resources[owner].name
                );
                return Err(context
                    .diagnostics
                    .error(span, Diag::InvalidTextureKind, message));
            }
            if is_legacy && resources[shaped].shape != shape && shape == Shape::Texture1D {
                let args = function.args_mut(id);
                [
                    TextureOperands::COORDINATES,
                    TextureOperands::DDX,
                    TextureOperands::DDY,
                ]
                .into_iter()
                .for_each(|first| args[first + 1] = args[first]);
            }
            let index = function.args(sampler.inst())[0];
            let handle = (!is_legacy).then(|| {
                function.add(
                    Inst::new(Op::Resource(shaped), Type::Handle, 1, span),
                    &[index],
                )
            });
            function.args_mut(id)[0] = handle.map_or(Value::NONE, |handle| handle.lane(0));
        }
    }
    Ok(true)
}

/// Gives each element of an array that is read as several kinds of texture a resource of its own, which has
/// the array's name, no constant, and its position among its other registers. The array stays, for
/// the constant table, with the kind of the first element that is read.
fn split_mixed_arrays(
    resources: &mut Arena<Resource, ResourceId>,
    function: &mut Function,
    reads: &[InstId],
) {
    let element = |&id: &InstId| {
        let [texture, sampler] =
            [0, 1].map(|at| Some(function.args(id)[at]).filter(|it| it.is_some()));
        let (Op::Resource(given), Op::Resource(array)) =
            (function.op(texture?), function.op(sampler?))
        else {
            return None;
        };
        let position = function.constant(function.args(sampler?.inst())[0])?;
        let is_open = resources[given].is_placeholder() && resources[array].shape == Shape::None;
        is_open.then_some((array, position, resources[given].shape, id))
    };
    let mut elements: Vec<_> = reads.iter().filter_map(element).collect();
    elements.sort_by_key(|&(array, position, ..)| (array, position));
    for of_array in elements.chunk_by(|a, b| a.0 == b.0) {
        let (array, _, first_shape, _) = of_array[0];
        if of_array
            .iter()
            .all(|&(_, _, shape, _)| stored(shape) == stored(first_shape))
        {
            continue;
        }
        give_shape(resources, array, stored(first_shape));
        for of_element in of_array.chunk_by(|a, b| a.1 == b.1) {
            let span = resources[array].span;
            let element = resources.alloc(Resource {
                name: resources[array].name.clone(),
                other_registers: vec![(RegisterClass::Sampler, of_element[0].1)],
                class: RegisterClass::Sampler,
                count: 1,
                span,
                ..Resource::default()
            });
            let handle = function.add(
                Inst::new(Op::Resource(element), Type::Handle, 1, span),
                &[Value::NONE],
            );
            of_element
                .iter()
                .for_each(|&(.., read)| function.args_mut(read)[1] = handle.lane(0));
        }
    }
}

/// For a sampler that stands for one element of an array of several kinds: that array, and the position in it.
pub(crate) fn array_of(program: &Program, id: ResourceId) -> Option<(ResourceId, u32)> {
    let element = &program.resources[id];
    let (&[(RegisterClass::Sampler, position)], []) =
        (&element.other_registers[..], &element.constants[..])
    else {
        return None;
    };
    let (array, _) = program
        .resources
        .iter()
        .find(|(_, it)| it.class == RegisterClass::Sampler && it.name == element.name)?;
    Some((array, position))
}

/// A sampler that the source gives no shape has that of its first use.
fn give_shape(
    resources: &mut Arena<Resource, ResourceId>,
    id: ResourceId,
    shape: Shape,
) -> ResourceId {
    let sampler = &mut resources[id];
    if sampler.shape == Shape::None {
        sampler.shape = shape;
        sampler
            .constants
            .iter_mut()
            .for_each(|constant| constant.ty.base = BaseType::legacy_sampler(shape));
    }
    id
}

fn texture_of(
    resources: &mut Arena<Resource, ResourceId>,
    sampler: ResourceId,
    shape: Shape,
) -> ResourceId {
    let is_it = |resource: &Resource| {
        resource.flags.contains(ResourceFlags::COMBINED) && resource.name == resources[sampler].name
    };
    let known = resources
        .iter()
        .find(|(_, resource)| is_it(resource))
        .map(|(id, _)| id);
    let texture = known.unwrap_or_else(|| add_textures(resources, sampler));
    if resources[texture].shape == Shape::None {
        resources[texture].shape = stored(shape);
    }
    texture
}

/// Gives every sampler of the variable that holds `sampler` a texture with no shape yet, and returns its own. The
/// textures of a struct then take a run of registers, as its samplers do.
fn add_textures(resources: &mut Arena<Resource, ResourceId>, sampler: ResourceId) -> ResourceId {
    let is_alike = |it: &Resource| {
        it.class == RegisterClass::Sampler
            && !(it.flags ^ resources[sampler].flags).contains(ResourceFlags::COMPARISON)
    };
    let samplers: Vec<ResourceId> = resources
        .iter()
        .filter(|(_, it)| is_alike(it))
        .map(|(id, _)| id)
        .collect();
    let mut variables =
        samplers.chunk_by(|_, &next| resources[next].flags.contains(ResourceFlags::FOLLOWS));
    let siblings = variables
        .find(|variable| variable.contains(&sampler))
        .unwrap_or(std::slice::from_ref(&sampler));
    let mut own = sampler;
    for &sibling in siblings {
        let Resource {
            name,
            count,
            dimensions,
            span,
            other_registers,
            flags,
            ..
        } = resources[sibling].clone();
        let register = other_registers.first().map(|&(_, register)| register);
        let mut texture = Resource {
            name,
            count,
            dimensions,
            register,
            span,
            ..Resource::placeholder(Shape::None)
        };
        texture
            .flags
            .set(ResourceFlags::USER_BOUND, register.is_some());
        texture.flags |= flags & ResourceFlags::FOLLOWS;
        let id = resources.alloc(texture);
        if sibling == sampler {
            own = id;
        }
    }
    own
}
