//! Direct3D 9 has no textures apart from samplers, so each pair that the code uses becomes one sampler.

use hlslc_common::Diag;
use hlslc_common::reflection::{Constant, RegisterClass, Resource, ResourceFlags, Shape};
use hlslc_vsir::{
    Function, Inst, InstId, Op, Program, ResourceId, TextureOp, TextureOperands, Type, Value,
};

use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "combine-samplers",
    "Makes one sampler, `sampler+texture`, of each pair that is used together.",
    run,
)
.required();

/// A resource and the position in its array.
type Element = (ResourceId, u32);

fn element(function: &Function, handle: Value) -> Option<Element> {
    let Op::Resource(resource) = handle.is_some().then(|| function.op(handle))? else {
        return None;
    };
    let index = function.args(handle.inst())[0];
    Some((
        resource,
        if index.is_none() {
            0
        } else {
            function.constant(index)?
        },
    ))
}

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let Some(entry) = program.entry else {
        return Ok(false);
    };
    let (function, is_level9) = (&mut program.functions[entry], program.profile.is_level9());
    let pair = |id: InstId| {
        let args = matches!(function[id].op, Op::Texture(_)).then(|| function.args(id))?;
        Some((
            (element(function, args[1])?, element(function, args[0])?),
            id,
        ))
    };
    let mut reads: Vec<_> = function.placed().filter_map(pair).collect();
    // As in FXC, the objects that name a register come first.
    let rank = |element: Element| {
        (
            !program.resources[element.0]
                .flags
                .contains(ResourceFlags::USER_BOUND),
            element,
        )
    };
    reads.sort_by_key(|&((sampler, texture), _)| (rank(sampler), rank(texture)));
    // A mapping names single registers, where a constant table keeps an array of textures whole.
    let key = |&((sampler, texture), _): &((Element, Element), InstId)| {
        (sampler, texture.0, if is_level9 { texture.1 } else { 0 })
    };
    for group in reads.chunk_by(|a, b| key(a) == key(b)) {
        let ((sampler_id, sampler_position), (texture_id, texture_position)) = group[0].0;
        let (sampler, texture) = (
            &program.resources[sampler_id],
            &program.resources[texture_id],
        );
        let is_rival = |&((other, (it, position)), _): &((Element, Element), InstId)| {
            it == texture_id && position != texture_position && other.0 != sampler_id
        };
        let has_other_sampler = || reads.iter().any(is_rival);
        if !is_level9 && (sampler_position > 0 || (texture.count > 1 && has_other_sampler())) {
            let message = format!(
                "{} cannot pair these elements of arrays of samplers and textures",
                program.profile
            );
            return Err(context.diagnostics.error(
                function[group[0].1].span,
                Diag::SamplerPairing,
                message,
            ));
        }
        if is_level9 && texture.shape == Shape::Texture1D {
            let message = format!("{} has no textures of one dimension", program.profile);
            return Err(context.diagnostics.error(
                texture.span,
                Diag::Texture1DNotInProfile,
                message,
            ));
        }
        let name: hlslc_common::Name = format!("{}+{}", sampler.name, texture.name).into();
        let ty = texture
            .constants
            .first()
            .map(|constant| constant.ty.clone())
            .unwrap_or_default();
        let count = if is_level9 { 1 } else { texture.count };
        let combined = program.resources.alloc(Resource {
            class: RegisterClass::Sampler,
            shape: texture.shape,
            count,
            constants: vec![Constant {
                name: name.clone(),
                ty,
                ..Constant::default()
            }],
            other_registers: vec![
                (
                    RegisterClass::Sampler,
                    sampler
                        .register
                        .unwrap_or(0)
                        .saturating_add(sampler_position),
                ),
                (
                    RegisterClass::View,
                    texture
                        .register
                        .unwrap_or(0)
                        .saturating_add(texture_position),
                ),
            ],
            span: texture.span,
            name,
            ..Resource::default()
        });
        for &((_, (_, position)), id) in group {
            let mut leaf = |op, ty, args: &[Value]| {
                function
                    .add(Inst::new(op, ty, 1, Default::default()), args)
                    .lane(0)
            };
            let index = if count > 1 {
                leaf(Op::Const(position.into()), Type::Int, &[])
            } else {
                Value::NONE
            };
            let sampler = leaf(Op::Resource(combined), Type::Handle, &[index]);
            let mut access = TextureOperands {
                resource: Value::NONE,
                sampler,
                ..TextureOperands::from_args(function.args(id))
            };
            let mut op = function[id].op;
            // Level 9 hardware compares with the third coordinate when the texture has a depth format.
            if is_level9
                && matches!(
                    op,
                    Op::Texture(TextureOp::SampleCompare | TextureOp::SampleCompareLevelZero)
                )
                && access.coordinates[2].is_none()
            {
                (op, access.coordinates[2]) = (
                    Op::Texture(TextureOp::Sample),
                    std::mem::take(&mut access.compare),
                );
                function[id].set_lanes(4);
            }
            function.rewrite(id, op, &access.to_args());
        }
    }
    Ok(!reads.is_empty())
}
