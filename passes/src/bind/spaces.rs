//! Registers at shader model 6, by DXC's rule. Only resources in use count. Those that the source
//! leaves unbound go, in the order of their declarations, into the lowest gap of their class and
//! space that holds them. A library leaves them to the linker, unless it is given a space.

use std::ops::Range;

use hlslc_common::reflection::{RegisterClass, Resource, ResourceFlags, Shape};
use hlslc_common::{Diagnostics, Flags, Reported};
use hlslc_vsir::{Op, Program};

use super::registers::{ResourceIds, Resources, length, range};
use super::{limits, unbind, usage};
use crate::analysis::Preserved;
use crate::{Context, Outcome, Pass};

pub(super) const PASS: Pass = Pass::new(
    "bind-spaces",
    "Gives the resources in use their registers by the rule of shader model 6.",
    run,
)
.required()
.preserves(Preserved::CFG);

fn run(program: &mut Program, context: &mut Context<'_>) -> Outcome {
    let resources = program.resources.iter().map(|(_, it)| it);
    let reserving = resources.filter(|_| program.flags.contains(Flags::RESERVE_UNUSED_REGISTERS));
    let reserved: Vec<_> = reserving
        .filter_map(|it| Some((it.class, (it.space, range(it)?))))
        .collect();
    if program.is_library() {
        gather_units(program);
    } else {
        let usages = usage::find_usages(program, context.analyses);
        for (id, elements) in usages.iter() {
            if elements.is_empty() {
                unbind(&mut program.resources[id]);
            }
        }
        mark_counters(program);
    }
    let attributes = &program.attributes;
    let is_left_to_linker =
        attributes.is_unit || (program.is_library() && attributes.binding_space.is_none());
    let space = (!is_left_to_linker).then(|| attributes.binding_space.unwrap_or(0));
    for class in [
        RegisterClass::ConstantBuffer,
        RegisterClass::Sampler,
        RegisterClass::View,
        RegisterClass::Unordered,
    ] {
        let taken = reserved
            .iter()
            .filter(|(own, _)| *own == class)
            .map(|(_, it)| it.clone());
        assign(
            &mut program.resources,
            class,
            space,
            taken.collect(),
            context.diagnostics,
        )?;
    }
    Ok(true)
}

/// A buffer has a counter if the code changes that.
fn mark_counters(program: &mut Program) {
    for function in program.functions.iter().map(|(_, it)| it) {
        for id in function.placed() {
            if let Op::IncrementCounter | Op::DecrementCounter = function[id].op
                && let Op::Resource(resource) = function.op(function.args(id)[0])
            {
                program.resources[resource].flags |= ResourceFlags::COUNTER;
            }
        }
    }
}

/// Makes a library's resources what its units, which have been bound, say of them together.
fn gather_units(library: &mut Program) {
    // Those of the globals come first in every unit. The rest are shared memory and heaps.
    if let Some(unit) = library.units.first() {
        library.resources.clone_from(&unit.resources);
    }
    for (id, resource) in library.resources.iter_mut() {
        let is_used =
            |it: &&Resource| !it.flags.contains(ResourceFlags::UNUSED) && it.name == resource.name;
        let users: Vec<_> = library
            .units
            .iter()
            .filter_map(|unit| unit.resources.get(id))
            .filter(is_used)
            .collect();
        let Some(&first) = users.first() else {
            unbind(resource);
            continue;
        };
        resource.clone_from(first);
        for user in users {
            resource.flags |= user.flags;
            for (constant, theirs) in resource.constants.iter_mut().zip(&user.constants) {
                constant.used |= theirs.used;
            }
        }
    }
}

/// Binds one class. `default_space` is absent if nothing is to get a register. `taken` are
/// spaces and registers that no unbound resource may get.
fn assign(
    resources: &mut Resources,
    class: RegisterClass,
    default_space: Option<u32>,
    mut taken: Vec<(u32, Range<u32>)>,
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let is_member = |it: &Resource| {
        it.class == class
            && !it
                .flags
                .intersects(ResourceFlags::UNUSED | ResourceFlags::HEAP)
    };
    let mut members: ResourceIds = resources
        .iter()
        .filter(|(_, it)| is_member(it))
        .map(|(id, _)| id)
        .collect();
    // Texture buffers follow the other views, and nothing fits after an unbounded array.
    members.sort_by_key(|&id| {
        (
            resources[id].count == 0,
            resources[id].shape == Shape::Constants,
        )
    });
    taken.extend(
        members
            .iter()
            .filter_map(|&id| Some((resources[id].space, range(&resources[id])?))),
    );
    taken.sort_by_key(|(space, range)| (*space, range.start));
    for &id in &members {
        let resource = &mut resources[id];
        let (None, Some(default_space)) = (resource.register, default_space) else {
            continue;
        };
        let names_space = resource.space != 0 || resource.flags.contains(ResourceFlags::USER_BOUND);
        if !names_space && resource.name != Resource::GLOBALS {
            resource.space = default_space;
        }
        let mut start = 0u32;
        let mut position = taken.partition_point(|(space, _)| *space < resource.space);
        while let Some((space, next)) = taken.get(position)
            && *space == resource.space
            && next.start < start.saturating_add(length(resource))
        {
            start = start.max(next.end);
            position += 1;
        }
        // With no room left it takes the last register, and is reported as an overlap.
        resource.register = Some(start.min(u32::MAX - 1));
        taken.insert(
            position,
            (
                resource.space,
                start..start.saturating_add(length(resource)),
            ),
        );
    }
    members.retain(|id| resources[*id].register.is_some());
    members.sort_by_key(|&id| (resources[id].space, resources[id].register));
    limits::check_overlaps(resources, &members, diagnostics)
}
