//! Gives interface variables their slots, and keeps bound whatever a method may read of an instance.

use hlslc_common::reflection::{RegisterClass, Resource};
use hlslc_common::{Diag, Diagnostics, Reported, Span};
use hlslc_vsir::linkage::Linkage;
use hlslc_vsir::{Function, Op, Program, ResourceId};

use super::usage::Usage;
use crate::analysis::{Among, Nesting, Uniformity};

const MOST_SLOTS: u32 = 253;

/// Runs before registers are chosen. Afterwards the linkage's own resources count as unused, so that they get none.
pub(super) fn reach(
    program: &mut Program,
    usages: &mut [Usage],
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let Some(mut linkage) = program.linkage.take() else {
        return Ok(());
    };
    let mut slots = 0;
    for id in program.roots() {
        number_slots(
            program,
            &program.functions[id],
            &mut linkage,
            &mut slots,
            diagnostics,
        )?;
    }
    let pointers = &mut program.resources[linkage.pointers].constants;
    if slots == 0 {
        pointers.clear();
        return Ok(());
    } else if slots > MOST_SLOTS {
        let message = format!("interfaces take {slots} slots; the limit is {MOST_SLOTS}");
        return Err(diagnostics.error(Span::default(), Diag::FailsValidation, message));
    }
    for (constant, interface) in pointers.iter_mut().zip(&linkage.interfaces) {
        if let Some(slot) = interface.slot {
            (constant.offset, constant.size, constant.used) =
                (slot, interface.rows.len() as u32, true);
        }
    }
    program.resources[linkage.pointers].size = slots.next_multiple_of(16);
    reach_instances(program, &mut linkage, usages);
    for own in linkage
        .classes
        .iter()
        .flat_map(|class| &class.members)
        .chain([&linkage.pointers, &linkage.selectors])
    {
        usages[own.index()].clear();
    }
    program.linkage = Some(linkage);
    Ok(())
}

/// Slots go in the order of first use, from `next` on.
fn number_slots(
    program: &Program,
    function: &Function,
    linkage: &mut Linkage,
    next: &mut u32,
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let mut uniformity = None;
    for (_, block) in function.blocks.iter() {
        let operands = block
            .insts
            .iter()
            .flat_map(|&id| function.args(id))
            .chain(block.terminator.args());
        for value in operands.filter(|value| value.is_some()) {
            let Op::Uniform { resource, row } = function.op(*value) else {
                continue;
            };
            let is_ours = [linkage.pointers, linkage.selectors].contains(&resource);
            let Some(position) = linkage.interface_at(row).filter(|_| is_ours) else {
                continue;
            };
            let index = function.args(value.inst())[0];
            let find = || Uniformity::new(program, function, &Nesting::new(function), Among::Any);
            if index.is_some() && uniformity.get_or_insert_with(find).varies(index) {
                let message =
                    "an index into an array of interfaces must be the same for all invocations";
                return Err(diagnostics.error(
                    function[value.inst()].span,
                    Diag::VaryingInterfaceIndex,
                    message,
                ));
            }
            let interface = &mut linkage.interfaces[position];
            if interface.slot.is_none() {
                interface.slot = Some(*next);
                *next += interface.rows.len() as u32;
            }
        }
    }
    Ok(())
}

/// The position of a bank among a class's extents.
fn kind(resource: &Resource) -> usize {
    match resource.class {
        RegisterClass::ConstantBuffer => 0,
        RegisterClass::Sampler => 2,
        _ => 1,
    }
}

/// As in FXC, an instance is bound if a method of its class or of a base reads that kind of data, and a class reports
/// an extent if its own methods read that kind or it has such an instance.
fn reach_instances(program: &mut Program, linkage: &mut Linkage, usages: &mut [Usage]) {
    let mut reads = vec![[false; 3]; linkage.classes.len()];
    for (class, reads) in linkage.classes.iter().zip(&mut reads) {
        let in_use = class
            .members
            .iter()
            .filter(|member| !usages[member.index()].is_empty());
        in_use.for_each(|&member| reads[kind(&program.resources[member])] = true);
    }
    let (listed, mut reported) = (linkage.listed_classes(), reads.clone());
    linkage
        .instances
        .retain(|instance| listed.contains(&instance.class));
    for instance in &mut linkage.instances {
        let lineage =
            || std::iter::successors(Some(instance.class), |&class| linkage.classes[class].base);
        let buffer = instance.constants.map(|(buffer, _)| buffer);
        for id in buffer.into_iter().chain(instance.objects.iter().copied()) {
            let resource = &mut program.resources[id];
            let kind = kind(resource);
            if lineage().any(|class| reads[class][kind]) {
                (reported[instance.class][kind], instance.registers[kind]) = (true, Some(0));
                usages[id.index()] = (0..resource.count).collect();
                let own = instance
                    .constants
                    .filter(|_| kind == 0)
                    .map(|(_, offset)| offset);
                resource
                    .constants
                    .iter_mut()
                    .filter(|it| Some(it.offset) == own)
                    .for_each(|it| it.used = true);
            }
        }
    }
    for (class, reported) in linkage.classes.iter_mut().zip(reported) {
        class.extents = std::array::from_fn(|kind| {
            if reported[kind] {
                class.extents[kind]
            } else {
                0
            }
        });
    }
    // Those with objects come first, then the others buffer by buffer.
    let buffer_of = |constants: Option<(ResourceId, u32)>| constants.map(|(buffer, _)| buffer);
    let is_bound = |buffer: ResourceId| !usages[buffer.index()].is_empty();
    linkage
        .instances
        .retain(|it| !it.objects.is_empty() || buffer_of(it.constants).is_some_and(is_bound));
    linkage
        .instances
        .sort_by_key(|it| buffer_of(it.constants).filter(|_| it.objects.is_empty()));
}

/// Runs once registers are chosen.
pub(super) fn place_instances(program: &mut Program) {
    for instance in program
        .linkage
        .iter_mut()
        .flat_map(|linkage| &mut linkage.instances)
    {
        let ids = instance
            .constants
            .iter()
            .map(|(buffer, _)| buffer)
            .chain(&instance.objects);
        let resources = ids.map(|&id| &program.resources[id]);
        for (wanted, register) in instance.registers.iter_mut().enumerate() {
            *register = register.and(
                resources
                    .clone()
                    .find(|resource| kind(resource) == wanted)
                    .and_then(|it| it.register),
            );
        }
    }
}
