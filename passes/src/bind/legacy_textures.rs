//! Finds the texture that `tex2D` and its kin read, once optimisation has shown which sampler each call names.
//!
//! Until then a call reads a stand-in, which only gives the shape. In Direct3D 9 the sampler is the texture too, and
//! takes on that shape. Shader model 4 gives each such sampler a texture of the same name.

use hlslc_common::id_arena::Arena;
use hlslc_common::reflection::{Resource, ResourceFlags, Shape, TexelType};
use hlslc_vsir::{Access, Inst, InstId, Op, Program, ResourceId, Type, Value};

use crate::lower::reflection::legacy_sampler_base;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass =
    Pass::new("find-legacy-textures", "Gives each `tex` function the texture of its sampler.", run)
        .required()
        .keeps_cfg();

/// What a `tex` function of this shape reads until this pass has run.
pub(crate) fn stand_in(shape: Shape) -> Resource {
    Resource {
        shape,
        flags: ResourceFlags::COMBINED,
        texel: TexelType::Float,
        components: 4,
        count: 1,
        ..Resource::default()
    }
}

pub(crate) fn is_stand_in(resource: &Resource) -> bool {
    resource.flags.contains(ResourceFlags::COMBINED) && resource.name.is_empty()
}

/// Direct3D 9 keeps a texture of one dimension as one of two.
fn stored(shape: Shape) -> Shape {
    if shape == Shape::Texture1D { Shape::Texture2D } else { shape }
}

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let (resources, is_legacy) = (&mut program.resources, program.profile.is_d3d9() && !program.profile.is_level9());
    if !resources.iter().any(|(_, resource)| is_stand_in(resource)) {
        return Ok(false);
    }
    for (_, function) in program.functions.iter_mut() {
        let reads: Vec<InstId> = function.placed().filter(|&id| matches!(function[id].op, Op::Texture(_))).collect();
        for id in reads {
            let [texture, sampler] = [0, 1].map(|at| function.args(id)[at]);
            if texture.is_none() || sampler.is_none() || !function.is_leaf(sampler.inst()) {
                continue;
            }
            let (Op::Resource(given), Op::Resource(owner)) = (function.op(texture), function.op(sampler)) else {
                continue;
            };
            if !is_stand_in(&resources[given]) {
                continue;
            }
            let (shape, span) = (resources[given].shape, function[id].span);
            let shaped = if is_legacy {
                give_shape(resources, owner, stored(shape))
            } else {
                texture_of(resources, owner, shape)
            };
            if stored(resources[shaped].shape) != stored(shape) {
                let message = format!("'{}' is sampled as two kinds of texture", resources[owner].name);
                return Err(context.diagnostics.error(span, 4539, message));
            }
            if is_legacy && resources[shaped].shape != shape && shape == Shape::Texture1D {
                let args = function.args_mut(id);
                [Access::COORDINATES, Access::DDX, Access::DDY]
                    .into_iter()
                    .for_each(|first| args[first + 1] = args[first]);
            }
            let index = function.args(sampler.inst())[0];
            let handle =
                (!is_legacy).then(|| function.add(Inst::new(Op::Resource(shaped), Type::Handle, 1, span), &[index]));
            function.args_mut(id)[0] = handle.map_or(Value::NONE, |handle| handle.lane(0));
        }
    }
    Ok(true)
}

/// A sampler that the source gives no shape has that of its first use.
fn give_shape(resources: &mut Arena<Resource, ResourceId>, id: ResourceId, shape: Shape) -> ResourceId {
    let sampler = &mut resources[id];
    if sampler.shape == Shape::None {
        sampler.shape = shape;
        sampler.constants.iter_mut().for_each(|constant| constant.ty.base = legacy_sampler_base(shape));
    }
    id
}

fn texture_of(resources: &mut Arena<Resource, ResourceId>, sampler: ResourceId, shape: Shape) -> ResourceId {
    let is_it = |resource: &Resource| {
        resource.flags.contains(ResourceFlags::COMBINED) && resource.name == resources[sampler].name
    };
    if let Some((id, _)) = resources.iter().find(|(_, resource)| is_it(resource)) {
        return id;
    }
    let Resource { name, count, dimensions, span, other_registers, .. } = resources[sampler].clone();
    let register = other_registers.first().map(|&(_, register)| register);
    let mut texture = Resource { name, count, dimensions, register, span, ..stand_in(stored(shape)) };
    texture.flags.set(ResourceFlags::USER_BOUND, register.is_some());
    resources.alloc(texture)
}
