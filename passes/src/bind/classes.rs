//! Dynamic linkage: gives interface variables their slots, and keeps bound whatever a method may
//! read of a class instance.

use hlslc_common::reflection::{RegisterClass, Resource};
use hlslc_common::{Diag, Reported, Span};
use hlslc_vsir::linkage::{Instance, Linkage};
use hlslc_vsir::{FunctionId, Op, Program, ResourceId};

use super::usage::Usages;
use crate::Context;
use crate::analysis::Among;
use crate::optimise::ROW_BYTES;

const MOST_SLOTS: u32 = 253;

/// The kinds of data that an object has, as positions among its extents and registers.
const CONSTANTS: usize = 0;
const TEXTURES: usize = 1;
const SAMPLERS: usize = 2;

/// A flag for each kind of data.
type Kinds = [bool; 3];

fn kind_of(resource: &Resource) -> usize {
    match resource.class {
        RegisterClass::ConstantBuffer => CONSTANTS,
        RegisterClass::Sampler => SAMPLERS,
        _ => TEXTURES,
    }
}

/// Runs before registers are chosen, and brings `usages` up to date for that.
pub(super) fn assign_slots(
    program: &mut Program,
    usages: &mut Usages,
    context: &mut Context<'_>,
) -> Result<(), Reported> {
    let Some(mut linkage) = program.linkage.take() else {
        return Ok(());
    };
    let mut slots = 0;
    for root in program.roots() {
        slots = number_slots(program, root, &mut linkage, slots, context)?;
    }
    let pointers = &mut program.resources[linkage.pointers];
    // With no call through an interface left, the program has no linkage.
    if slots == 0 {
        pointers.constants.clear();
        return Ok(());
    }
    if slots > MOST_SLOTS {
        let message = format!("interfaces take {slots} slots; the limit is {MOST_SLOTS}");
        let diagnostics = &mut context.diagnostics;
        return Err(diagnostics.error(Span::default(), Diag::FailsValidation, message));
    }
    for (constant, interface) in pointers.constants.iter_mut().zip(&linkage.interfaces) {
        if let Some(slot) = interface.slot {
            constant.offset = slot;
            constant.size = interface.rows.len() as u32;
            constant.used = true;
        }
    }
    pointers.size = slots.next_multiple_of(ROW_BYTES);

    bind_instances(program, &mut linkage, usages);
    order_instances(&mut linkage, usages);
    // The linkage's own resources only stand for those of an object, and take no registers.
    let members = linkage.classes.iter().flat_map(|class| &class.members);
    for &own in members.chain([&linkage.pointers, &linkage.selectors]) {
        usages[own].clear();
    }
    program.linkage = Some(linkage);
    Ok(())
}

/// Gives out slots in the order of first use, from `next` on. Returns the first that is still free.
fn number_slots(
    program: &Program,
    id: FunctionId,
    linkage: &mut Linkage,
    mut next: u32,
    context: &mut Context<'_>,
) -> Result<u32, Reported> {
    let function = &program.functions[id];
    let analyses = context.analyses.of(id);
    for (_, block) in function.blocks.iter() {
        let of_insts = block.insts.iter().flat_map(|&inst| function.args(inst));
        let operands = of_insts.chain(block.terminator.args());
        for &value in operands.filter(|value| value.is_some()) {
            let Op::Uniform { resource, row } = function.op(value) else {
                continue;
            };
            let is_object = [linkage.pointers, linkage.selectors].contains(&resource);
            let Some(position) = linkage.interface_at(row).filter(|_| is_object) else {
                continue;
            };
            let index = function.args(value.inst())[0];
            let uniformity = || analyses.uniformity(program, function, Among::Any);
            if index.is_some() && uniformity().varies(index) {
                let span = function[value.inst()].span;
                let message =
                    "an index into an array of interfaces must be the same for all invocations";
                let diagnostics = &mut context.diagnostics;
                return Err(diagnostics.error(span, Diag::VaryingInterfaceIndex, message));
            }
            let interface = &mut linkage.interfaces[position];
            if interface.slot.is_none() {
                interface.slot = Some(next);
                next += interface.rows.len() as u32;
            }
        }
    }
    Ok(next)
}

/// As in FXC, a kind of an instance's data is bound if a method of its class or of a base reads
/// that kind. A class reports an extent if its own methods read that kind, or it has such an
/// instance.
fn bind_instances(program: &mut Program, linkage: &mut Linkage, usages: &mut Usages) {
    let mut is_read: Vec<Kinds> = vec![Kinds::default(); linkage.classes.len()];
    for (class, is_read) in linkage.classes.iter().zip(&mut is_read) {
        for &member in class.members.iter().filter(|&&it| usages.is_used(it)) {
            is_read[kind_of(&program.resources[member])] = true;
        }
    }

    let mut is_reported = is_read.clone();
    let listed = linkage.listed_classes();
    linkage.instances.retain(|it| listed.contains(&it.class));
    for instance in &mut linkage.instances {
        for id in resources_of(instance).collect::<Vec<_>>() {
            let resource = &mut program.resources[id];
            let kind = kind_of(resource);
            let base_of = |&class: &usize| linkage.classes[class].base;
            let mut lineage = std::iter::successors(Some(instance.class), base_of);
            if !lineage.any(|class| is_read[class][kind]) {
                continue;
            }
            is_reported[instance.class][kind] = true;
            // `place_instances` fills in the number.
            instance.registers[kind] = Some(0);
            usages[id] = (0..resource.count).collect();
            if let (CONSTANTS, Some((_, offset))) = (kind, instance.constants) {
                for constant in &mut resource.constants {
                    constant.used |= constant.offset == offset;
                }
            }
        }
    }

    for (class, is_reported) in linkage.classes.iter_mut().zip(is_reported) {
        for (extent, is_reported) in class.extents.iter_mut().zip(is_reported) {
            if !is_reported {
                *extent = 0;
            }
        }
    }
}

/// The instances with textures or samplers come first. Of the others, those whose buffer is bound
/// follow, buffer by buffer.
fn order_instances(linkage: &mut Linkage, usages: &Usages) {
    let is_bound = |instance: &Instance| buffer_of(instance).is_some_and(|it| usages.is_used(it));
    let instances = &mut linkage.instances;
    instances.retain(|instance| !instance.objects.is_empty() || is_bound(instance));
    instances.sort_by_key(|instance| buffer_of(instance).filter(|_| instance.objects.is_empty()));
}

/// Tells each instance its registers, once those are chosen.
pub(super) fn place_instances(program: &mut Program) {
    let Some(linkage) = &mut program.linkage else {
        return;
    };
    for instance in &mut linkage.instances {
        for kind in [CONSTANTS, TEXTURES, SAMPLERS] {
            if instance.registers[kind].is_some() {
                let first = resources_of(instance)
                    .map(|id| &program.resources[id])
                    .find(|resource| kind_of(resource) == kind);
                instance.registers[kind] = first.and_then(|resource| resource.register);
            }
        }
    }
}

fn buffer_of(instance: &Instance) -> Option<ResourceId> {
    instance.constants.map(|(buffer, _)| buffer)
}

fn resources_of(instance: &Instance) -> impl Iterator<Item = ResourceId> {
    let objects = instance.objects.iter().copied();
    buffer_of(instance).into_iter().chain(objects)
}
