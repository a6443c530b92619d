//! Chooses registers by first fit: each resource in use that has none goes into the lowest gap of
//! its class that holds it. What makes the numbers FXC's is the order in which they are taken.

use std::cmp::Reverse;
use std::ops::Range;

use hlslc_common::id_arena::Arena;
use hlslc_common::reflection::{RegisterClass, Resource, ResourceFlags, Shape};
use hlslc_common::signature::SystemValue;
use hlslc_common::{Diagnostics, Reported};
use hlslc_vsir::{Program, ResourceId};
use smallvec::{SmallVec, smallvec};

use super::usage::Usages;
use super::{limits, range_order};

pub(super) type Resources = Arena<Resource, ResourceId>;
pub(super) type ResourceIds = SmallVec<[ResourceId; 16]>;

/// The length of an unbounded array.
pub(super) const UNBOUNDED: u32 = u32::MAX;

/// The resources of one variable in one class, which take consecutive registers.
#[derive(Default)]
struct Run {
    members: SmallVec<[ResourceId; 1]>,
    /// The registers of them all.
    declared: u32,
    /// The registers that it is given.
    length: u32,
}

type Runs = SmallVec<[Run; 8]>;

pub(super) fn assign(
    program: &mut Program,
    usages: &Usages,
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    use RegisterClass::*;
    for class in [ConstantBuffer, Sampler, View, Unordered, Shared] {
        let resources = program.resources.iter();
        let of_class = resources.filter(|(_, resource)| {
            let declaration = resource.declaration.as_ref();
            resource.class == class && !declaration.is_some_and(|it| it.lacks_descriptor())
        });
        let members: ResourceIds = of_class.map(|(id, _)| id).collect();
        if members.is_empty() {
            continue;
        }
        if program.profile.at_least(5, 1) {
            assign_ranges(program, members, usages, diagnostics)?;
            continue;
        }
        // A pixel shader's UAVs follow its render targets.
        let first = match class {
            Unordered => render_target_count(program),
            _ => 0,
        };
        // A register that the source names stays reserved even if it is not used.
        let runs = runs_in_order(&program.resources, &members, usages);
        fit(&mut program.resources, runs, members.iter().copied(), first);
        if class != Shared {
            limits::check_slots(program, &members, usages, first, diagnostics)?;
        }
    }
    Ok(())
}

/// Binds one class in shader model 5.1, where each resource in use is a range of its own.
fn assign_ranges(
    program: &mut Program,
    mut members: ResourceIds,
    usages: &Usages,
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let resources = &mut program.resources;
    members.retain(|id| usages.is_used(*id));

    let mut unplaced = members.clone();
    range_order::sort(&mut unplaced, resources, usages);
    unplaced.retain(|id| resources[*id].register.is_none());
    // Nothing fits after an unbounded range.
    unplaced.sort_by_key(|&id| length(&resources[id]) == UNBOUNDED);
    let runs = unplaced.into_iter().map(|id| Run {
        members: smallvec![id],
        declared: length(&resources[id]),
        length: length(&resources[id]),
    });
    let runs = runs.collect();
    // New registers are all in space 0.
    let mut reserving = members.clone();
    reserving.retain(|id| resources[*id].space == 0);
    fit(resources, runs, reserving.into_iter(), 0);

    limits::check_range_sizes(program, &members, diagnostics)?;
    let resources = &mut program.resources;
    members.sort_by_key(|&id| (resources[id].space, resources[id].register));
    limits::check_overlaps(resources, &members, diagnostics)?;
    for (number, id) in (0..).zip(members) {
        resources[id].range_id = number;
    }
    Ok(())
}

fn render_target_count(program: &Program) -> u32 {
    let elements = program.elements.iter().map(|(_, element)| element);
    let targets = elements.filter(|element| element.system_value == SystemValue::Target);
    targets.map(|target| target.index + 1).max().unwrap_or(0)
}

pub(super) fn length(resource: &Resource) -> u32 {
    match resource.count {
        0 => UNBOUNDED,
        count => count,
    }
}

/// The registers of a resource that has any.
pub(super) fn range(resource: &Resource) -> Option<Range<u32>> {
    let first = resource.register?;
    Some(first..first.saturating_add(length(resource)))
}

/// Puts each run into the lowest gap, from `first` on, among the registers of `reserving`.
fn fit(
    resources: &mut Resources,
    runs: Runs,
    reserving: impl Iterator<Item = ResourceId>,
    first: u32,
) {
    let mut taken: SmallVec<[Range<u32>; 16]> =
        reserving.filter_map(|id| range(&resources[id])).collect();
    taken.sort_by_key(|range| range.start);
    for run in runs {
        let mut start = first;
        let mut position = 0;
        while let Some(next) = taken.get(position)
            && next.start < start.saturating_add(run.length)
        {
            start = start.max(next.end);
            position += 1;
        }
        taken.insert(position, start..start.saturating_add(run.length));
        for id in run.members {
            resources[id].register = Some(start);
            start = start.saturating_add(length(&resources[id]));
        }
    }
}

/// What needs registers before shader model 5.1, in the order of binding.
fn runs_in_order(resources: &Resources, members: &[ResourceId], usages: &Usages) -> Runs {
    let mut runs = Runs::new();
    for &id in members {
        let resource = &resources[id];
        if resource.register.is_some() {
            continue;
        }
        let run = run_for(resource, &mut runs, resources);
        if let Some(&last) = usages[id].last() {
            run.length = run.declared.saturating_add(last).saturating_add(1);
        }
        run.declared = run.declared.saturating_add(length(resource));
        run.members.push(id);
    }
    runs.retain(|run| run.length != 0);
    for run in &mut runs {
        if !is_trimmed(&resources[run.members[0]]) {
            run.length = run.declared;
        }
    }
    // The sort is stable, so equal keys keep the order of the source.
    runs.sort_by_key(|run| {
        let first = &resources[run.members[0]];
        (
            first.class == RegisterClass::ConstantBuffer
                && first.flags.contains(ResourceFlags::PATCH_ONLY),
            rank(first, run),
        )
    });
    runs
}

/// The run that a resource joins: that of the member of its struct before it, or a new one.
fn run_for<'a>(resource: &Resource, runs: &'a mut Runs, resources: &Resources) -> &'a mut Run {
    // The comparison samplers of a struct make a run apart from its other samplers.
    let is_alike = |run: &Run| {
        !(resources[run.members[0]].flags ^ resource.flags).contains(ResourceFlags::COMPARISON)
    };
    if resource.flags.contains(ResourceFlags::FOLLOWS)
        && let Some(position) = runs.iter().rposition(is_alike)
    {
        return &mut runs[position];
    }
    runs.push(Run::default());
    runs.last_mut().expect("one has just been added")
}

/// The order of binding within a class.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// Samplers, and the textures that stand for them: the longest first.
    Sampler(Reverse<u32>),
    /// Constant and texture buffers.
    Constants,
    Other,
}

fn rank(first: &Resource, run: &Run) -> Rank {
    if first.class == RegisterClass::Sampler {
        Rank::Sampler(Reverse(run.declared))
    } else if is_trimmed(first) {
        Rank::Sampler(Reverse(run.length))
    } else if first.shape == Shape::Constants {
        Rank::Constants
    } else {
        Rank::Other
    }
}

/// Whether an array takes registers only up to its last element in use, as in Direct3D 9.
pub(super) fn is_trimmed(resource: &Resource) -> bool {
    resource.class == RegisterClass::Sampler || resource.flags.contains(ResourceFlags::COMBINED)
}
