//! Finds the texture that `tex2D` and its kin read, once optimisation has shown which sampler each
//! call names. Until then a call reads a placeholder, which only gives the shape.
//!
//! In Direct3D 9 the sampler is the texture too, and takes on that shape. The elements of an array
//! may take different ones. Shader model 4 gives each such sampler a texture of the same name.

use hlslc_common::reflection::{BaseType, RegisterClass, Resource, ResourceFlags, Shape};
use hlslc_common::{Diag, Span};
use hlslc_vsir::{Function, Inst, InstId, Op, Program, ResourceId, TextureOperands, Type, Value};

use super::registers::Resources;
use crate::analysis::Preserved;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "find-legacy-textures",
    "Gives each `tex` function the texture of its sampler.",
    run,
)
.required()
.preserves(Preserved::CFG);

/// The positions of the two handles among a texture instruction's operands.
const TEXTURE: usize = 0;
const SAMPLER: usize = 1;

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let has_combined_samplers = program.profile.is_d3d9() && !program.profile.is_level9();
    let resources = &mut program.resources;
    if !resources.iter().any(|(_, it)| it.is_placeholder()) {
        return Ok(false);
    }
    for (_, function) in program.functions.iter_mut() {
        if has_combined_samplers {
            split_mixed_arrays(resources, function);
        }
        for read in find_reads(resources, function) {
            let shaped = if has_combined_samplers {
                read_through_sampler(resources, function, read)
            } else {
                read_through_texture(resources, function, read)
            };
            if stored_shape(resources[shaped].shape) != stored_shape(read.shape) {
                let name = &resources[read.sampler].name;
                let message = format!("'{name}' is sampled as two kinds of texture");
                let span = function[read.inst].span;
                let diagnostics = &mut context.diagnostics;
                return Err(diagnostics.error(span, Diag::InvalidTextureKind, message));
            }
        }
    }
    Ok(true)
}

/// A call of `tex2D` or its kin whose sampler is known.
#[derive(Clone, Copy)]
struct Read {
    inst: InstId,
    sampler: ResourceId,
    /// Into an array of samplers: absent, or a constant.
    index: Value,
    /// That which the function's name gives.
    shape: Shape,
}

fn find_reads(resources: &Resources, function: &Function) -> Vec<Read> {
    let as_read = |inst: InstId| {
        let (Op::Texture(_), &[texture, sampler, ..]) = (function[inst].op, function.args(inst))
        else {
            return None;
        };
        if texture.is_none() || sampler.is_none() || !function.is_leaf(sampler.inst()) {
            return None;
        }
        let index = *function.args(sampler.inst()).first()?;
        match [texture, sampler].map(|handle| function.op(handle)) {
            [Op::Resource(given), Op::Resource(sampler)] if resources[given].is_placeholder() => {
                Some(Read {
                    inst,
                    sampler,
                    index,
                    shape: resources[given].shape,
                })
            }
            _ => None,
        }
    };
    function.placed().filter_map(as_read).collect()
}

/// Direct3D 9 keeps a texture of one dimension as one of two.
fn stored_shape(shape: Shape) -> Shape {
    match shape {
        Shape::Texture1D => Shape::Texture2D,
        other => other,
    }
}

fn add_handle(function: &mut Function, resource: ResourceId, index: Value, span: Span) -> Value {
    let handle = Inst::new(Op::Resource(resource), Type::Handle, 1, span);
    function.add(handle, &[index]).lane(0)
}

/// Direct3D 9's way. Returns the sampler.
fn read_through_sampler(
    resources: &mut Resources,
    function: &mut Function,
    read: Read,
) -> ResourceId {
    let sampler = &mut resources[read.sampler];
    give_shape(sampler, read.shape);
    let args = function.args_mut(read.inst);
    args[TEXTURE] = Value::NONE;
    if read.shape == Shape::Texture1D && sampler.shape != Shape::Texture1D {
        for first in [
            TextureOperands::COORDINATES,
            TextureOperands::DDX,
            TextureOperands::DDY,
        ] {
            args[first + 1] = args[first];
        }
    }
    read.sampler
}

/// A sampler that the source gives no shape has that of its first use.
fn give_shape(sampler: &mut Resource, shape: Shape) {
    if sampler.shape == Shape::None {
        sampler.shape = stored_shape(shape);
        for constant in &mut sampler.constants {
            constant.ty.base = BaseType::legacy_sampler(sampler.shape);
        }
    }
}

/// Gives each element of an array that is read as several kinds of texture a resource of its own.
/// That has the array's name and no constant, and holds its position as one of its other registers.
/// The array stays for the constant table, with the kind of its first element that is read.
fn split_mixed_arrays(resources: &mut Resources, function: &mut Function) {
    let mut reads = find_reads(resources, function);
    reads.retain(|read| read.index.is_some() && resources[read.sampler].shape == Shape::None);
    let position_of = |read: Read| (function.constant(read.index).unwrap_or(0), read);
    let mut reads: Vec<(u32, Read)> = reads.into_iter().map(position_of).collect();
    reads.sort_by_key(|&(position, read)| (read.sampler, position));

    for of_array in reads.chunk_by(|(_, a), (_, b)| a.sampler == b.sampler) {
        let (_, first) = of_array[0];
        let is_alike =
            |(_, read): &(u32, Read)| stored_shape(read.shape) == stored_shape(first.shape);
        if of_array.iter().all(is_alike) {
            continue;
        }
        give_shape(&mut resources[first.sampler], first.shape);
        let span = resources[first.sampler].span;
        for of_element in of_array.chunk_by(|(a, _), (b, _)| a == b) {
            let (position, _) = of_element[0];
            let element = resources.alloc(Resource {
                name: resources[first.sampler].name.clone(),
                other_registers: vec![(RegisterClass::Sampler, position)],
                class: RegisterClass::Sampler,
                count: 1,
                span,
                ..Resource::default()
            });
            let handle = add_handle(function, element, Value::NONE, span);
            for (_, read) in of_element {
                function.args_mut(read.inst)[SAMPLER] = handle;
            }
        }
    }
}

/// For a sampler that [`split_mixed_arrays`] has made: its array, and its position in that.
pub(crate) fn array_of(program: &Program, id: ResourceId) -> Option<(ResourceId, u32)> {
    let element = &program.resources[id];
    let [(RegisterClass::Sampler, position)] = element.other_registers[..] else {
        return None;
    };
    if !element.constants.is_empty() {
        return None;
    }
    let mut resources = program.resources.iter();
    let (array, _) =
        resources.find(|(_, it)| it.class == RegisterClass::Sampler && it.name == element.name)?;
    Some((array, position))
}

/// Shader model 4's way. Returns the texture.
fn read_through_texture(
    resources: &mut Resources,
    function: &mut Function,
    read: Read,
) -> ResourceId {
    let texture = texture_of(resources, read.sampler).unwrap_or_else(|| {
        add_textures(resources, read.sampler);
        texture_of(resources, read.sampler).expect("it has just been added")
    });
    if resources[texture].shape == Shape::None {
        resources[texture].shape = stored_shape(read.shape);
    }
    let span = function[read.inst].span;
    function.args_mut(read.inst)[TEXTURE] = add_handle(function, texture, read.index, span);
    texture
}

fn texture_of(resources: &Resources, sampler: ResourceId) -> Option<ResourceId> {
    let name = &resources[sampler].name;
    let is_it = |it: &Resource| it.flags.contains(ResourceFlags::COMBINED) && it.name == *name;
    let (texture, _) = resources.iter().find(|(_, it)| is_it(it))?;
    Some(texture)
}

/// Gives a texture with no shape yet to every sampler of the variable that holds `sampler`. The
/// textures of a struct then take a run of registers, as its samplers do.
fn add_textures(resources: &mut Resources, sampler: ResourceId) {
    for sibling in samplers_of_variable(resources, sampler) {
        let sibling = &resources[sibling];
        // `register(tN)` on a sampler places its texture.
        let register = sibling.other_registers.first().map(|&(_, it)| it);
        let mut texture = Resource {
            name: sibling.name.clone(),
            count: sibling.count,
            dimensions: sibling.dimensions.clone(),
            register,
            span: sibling.span,
            ..Resource::placeholder(Shape::None)
        };
        texture.flags |= sibling.flags & ResourceFlags::FOLLOWS;
        (texture.flags).set(ResourceFlags::USER_BOUND, register.is_some());
        resources.alloc(texture);
    }
}

/// Those that compare, or those that do not, as `sampler` does.
fn samplers_of_variable(resources: &Resources, sampler: ResourceId) -> Vec<ResourceId> {
    let is_alike = |it: &Resource| {
        it.class == RegisterClass::Sampler
            && !(it.flags ^ resources[sampler].flags).contains(ResourceFlags::COMPARISON)
    };
    let alike = resources.iter().filter(|(_, it)| is_alike(it));
    let samplers: Vec<ResourceId> = alike.map(|(id, _)| id).collect();
    let follows = |id: ResourceId| resources[id].flags.contains(ResourceFlags::FOLLOWS);
    let mut variables = samplers.chunk_by(|_, &next| follows(next));
    let variable = variables.find(|variable| variable.contains(&sampler));
    variable.unwrap_or(&[sampler]).to_vec()
}
