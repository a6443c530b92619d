//! Makes a texture and a sampler of each of Direct3D 9's samplers, both in the register that it
//! had.

use hlslc_common::id_arena::Arena;
use hlslc_common::reflection::{RegisterClass, Resource, Shape, TexelType};
use hlslc_vsir::{Inst, InstId, Op, Program, ResourceId, TextureOperands, Type, Value};

use crate::analysis::Preserved;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "split-samplers",
    "Makes a texture `tN` and a sampler `sN` of each combined sampler.",
    run,
)
.required()
.preserves(Preserved::CFG.union(Preserved::NESTING));

fn run(program: &mut Program, _: &mut Context<'_>) -> Outcome {
    if !program.profile.is_d3d9() {
        return Ok(false);
    }
    // By sampler.
    let mut textures = vec![None; program.resources.len()];
    for (_, function) in program.functions.iter_mut() {
        let reads: Vec<InstId> = function
            .placed()
            .filter(|&id| matches!(function[id].op, Op::Texture(_)))
            .collect();
        for id in reads {
            let mut operands = TextureOperands::from_args(function.args(id));
            if operands.resource.is_some() || operands.sampler.is_none() {
                continue;
            }
            let Op::Resource(sampler) = function.op(operands.sampler) else {
                continue;
            };
            let texture = *textures[sampler.index()]
                .get_or_insert_with(|| split(&mut program.resources, sampler));
            let index = function.args(operands.sampler.inst())[0];
            let handle = Inst::new(Op::Resource(texture), Type::Handle, 1, function[id].span);
            operands.resource = function.add(handle, &[index]).lane(0);
            widen(&mut operands.coordinates);
            widen(&mut operands.ddx);
            widen(&mut operands.ddy);
            function.rewrite(id, function[id].op, &operands.to_args());
        }
    }
    Ok(textures.iter().any(Option::is_some))
}

/// Direct3D 9 has no textures of one dimension: `sampler1D` reads a flat one, with its coordinate
/// on both axes.
fn widen(lanes: &mut [Value]) {
    if lanes[1].is_none() {
        lanes[1] = lanes[0];
    }
}

/// Moves the shape of the sampler `id` to a new texture, and returns that.
fn split(resources: &mut Arena<Resource, ResourceId>, id: ResourceId) -> ResourceId {
    let sampler = &mut resources[id];
    let shape = match std::mem::take(&mut sampler.shape) {
        Shape::None | Shape::Texture1D => Shape::Texture2D,
        shape => shape,
    };
    let texture = Resource {
        name: format!("{}_texture", sampler.name).into(),
        class: RegisterClass::View,
        shape,
        texel: TexelType::Float,
        components: 4,
        count: sampler.count,
        register: sampler.register,
        // With `[[vk::binding]]` the two make one combined descriptor.
        declaration: sampler.declaration.clone(),
        span: sampler.span,
        ..Resource::default()
    };
    resources.alloc(texture)
}
