//! Chooses registers as FXC does, since applications depend on the numbers: each resource in use that has none goes
//! into the lowest gap that holds it.

use std::cmp::Reverse;
use std::ops::Range;

use hlslc_common::id_arena::Arena;
use hlslc_common::reflection::{RegisterClass, Resource, ResourceFlags, Shape};
use hlslc_common::signature::SystemValue;
use hlslc_common::{Diag, Diagnostics, Flags, Profile, Reported};
use hlslc_vsir::{Program, ResourceId};
use smallvec::{SmallVec, smallvec};

use super::range_order;
use super::usage::Usage;

type Resources = Arena<Resource, ResourceId>;

/// The resources of one variable in one bank, which take consecutive registers.
#[derive(Default)]
struct Run {
    members: SmallVec<[ResourceId; 1]>,
    /// The registers of them all; `u32::MAX` if it is unbounded.
    declared: u32,
    /// The registers that it is given.
    length: u32,
}

pub(super) fn assign(
    program: &mut Program,
    usages: &[Usage],
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    for bank in [
        RegisterClass::ConstantBuffer,
        RegisterClass::Sampler,
        RegisterClass::View,
        RegisterClass::Unordered,
        RegisterClass::Shared,
    ] {
        let members: SmallVec<[ResourceId; 16]> = program
            .resources
            .iter()
            .filter(|(_, resource)| resource.class == bank)
            .map(|(id, _)| id)
            .collect();
        if members.is_empty() {
            continue;
        }
        let first = if bank == RegisterClass::Unordered && !program.profile.at_least(5, 1) {
            render_targets(program)
        } else {
            0
        };
        place(program, &members, usages, first);
        if program.profile.at_least(5, 1) {
            number_ranges(program, &members, usages, diagnostics)?;
        } else if bank != RegisterClass::Shared {
            check_slots(program, &members, usages, first, diagnostics)?;
        }
    }
    Ok(())
}

/// Before shader model 5.1 a pixel shader's UAVs follow its render targets.
fn render_targets(program: &Program) -> u32 {
    let targets = program
        .elements
        .iter()
        .filter(|(_, element)| element.system_value == SystemValue::Target);
    targets
        .map(|(_, element)| element.index + 1)
        .max()
        .unwrap_or(0)
}

fn length(resource: &Resource) -> u32 {
    if resource.count == 0 {
        u32::MAX
    } else {
        resource.count
    }
}

fn range(resource: &Resource) -> Option<Range<u32>> {
    resource
        .register
        .map(|first| first..first.saturating_add(length(resource)))
}

/// Gives a register, from `first` on, to each of `members` that needs one.
fn place(program: &mut Program, members: &[ResourceId], usages: &[Usage], first: u32) {
    let (resources, has_ranges) = (&mut program.resources, program.profile.at_least(5, 1));
    let is_used = |id: &ResourceId| !usages[id.index()].is_empty();
    // Before shader model 5.1, a register that the source names stays reserved even if it is not used.
    let reserving = members
        .iter()
        .filter(|id| !has_ranges || (is_used(id) && resources[**id].space == 0));
    let mut taken: SmallVec<[Range<u32>; 16]> =
        reserving.filter_map(|&id| range(&resources[id])).collect();
    taken.sort_by_key(|range| range.start);

    let mut runs = if has_ranges {
        ranges(resources, members, usages)
    } else {
        runs(resources, members, usages)
    };
    runs.sort_by_key(|run| {
        resources[run.members[0]]
            .flags
            .contains(ResourceFlags::PATCH_ONLY)
    });
    for run in runs {
        let (mut start, mut before) = (first, 0);
        while let Some(next) = taken
            .get(before)
            .filter(|next| next.start < start.saturating_add(run.length))
        {
            (start, before) = (start.max(next.end), before + 1);
        }
        taken.insert(before, start..start.saturating_add(run.length));
        for id in run.members {
            resources[id].register = Some(start);
            start = start.saturating_add(length(&resources[id]));
        }
    }
}

/// What needs registers in shader model 5.1, in the order of binding. Each resource is a run of its own.
fn ranges(resources: &Resources, members: &[ResourceId], usages: &[Usage]) -> SmallVec<[Run; 8]> {
    let mut used: SmallVec<[ResourceId; 16]> = members
        .iter()
        .copied()
        .filter(|id| !usages[id.index()].is_empty())
        .collect();
    range_order::sort(&mut used, resources, usages);
    used.retain(|id| resources[*id].register.is_none());
    // Nothing fits after an unbounded range.
    used.sort_by_key(|&id| resources[id].count == 0);
    let run = |id| Run {
        members: smallvec![id],
        declared: length(&resources[id]),
        length: length(&resources[id]),
    };
    used.into_iter().map(run).collect()
}

/// What needs registers before shader model 5.1, in the order of binding.
fn runs(resources: &Resources, members: &[ResourceId], usages: &[Usage]) -> SmallVec<[Run; 8]> {
    let mut runs = SmallVec::<[Run; 8]>::new();
    for &id in members
        .iter()
        .filter(|&&id| resources[id].register.is_none())
    {
        let resource = &resources[id];
        // The comparison samplers of a struct make a run apart from its other samplers.
        let is_alike = |run: &Run| {
            !(resources[run.members[0]].flags ^ resource.flags).contains(ResourceFlags::COMPARISON)
        };
        let joined = resource
            .flags
            .contains(ResourceFlags::FOLLOWS)
            .then(|| runs.iter().rposition(is_alike))
            .flatten();
        let position = joined.unwrap_or_else(|| {
            runs.push(Run::default());
            runs.len() - 1
        });
        let run = &mut runs[position];
        if let Some(&last) = usages[id.index()].last() {
            run.length = run.declared.saturating_add(last).saturating_add(1);
        }
        run.declared = run.declared.saturating_add(length(resource));
        run.members.push(id);
    }
    runs.retain(|run| run.length != 0);
    for run in runs
        .iter_mut()
        .filter(|run| !is_trimmed(&resources[run.members[0]]))
    {
        run.length = run.declared;
    }
    runs.sort_by_key(|run| match &resources[run.members[0]] {
        resource if resource.class == RegisterClass::Sampler => (0, Reverse(run.declared)),
        resource if is_trimmed(resource) => (0, Reverse(run.length)),
        resource if resource.shape == Shape::Constants => (1, Reverse(0)),
        _ => (2, Reverse(0)),
    });
    runs
}

/// Samplers are bound as in Direct3D 9: the longest first, and only up to the last element in use.
fn is_trimmed(resource: &Resource) -> bool {
    resource.class == RegisterClass::Sampler || resource.flags.contains(ResourceFlags::COMBINED)
}

/// Shader model 5.1 numbers the ranges of a bank in the order of their spaces and registers.
fn number_ranges(
    program: &mut Program,
    members: &[ResourceId],
    usages: &[Usage],
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let (resources, may_be_unbounded) = (
        &mut program.resources,
        program.flags.contains(Flags::UNBOUNDED_DESCRIPTOR_TABLES),
    );
    let mut used: SmallVec<[ResourceId; 16]> = members
        .iter()
        .copied()
        .filter(|id| !usages[id.index()].is_empty())
        .collect();
    if let Some(array) = used
        .iter()
        .map(|&id| &resources[id])
        .find(|resource| resource.count == 0 && !may_be_unbounded)
    {
        let message = format!(
            "'{}' is unbounded, which needs /enable_unbounded_descriptor_tables",
            array.name
        );
        return Err(diagnostics.error(array.span, Diag::UnboundedArray, message));
    }
    let overflows = |it: &&Resource| {
        it.register
            .is_some_and(|first| first.checked_add(it.count.saturating_sub(1)).is_none())
    };
    if let Some(array) = used.iter().map(|&id| &resources[id]).find(overflows) {
        return Err(diagnostics.error(
            array.span,
            Diag::RangePastLastRegister,
            format!("'{}' goes past the last register", array.name),
        ));
    }
    used.sort_by_key(|&id| (resources[id].space, resources[id].register));
    for pair in used.windows(2) {
        let (lower, upper) = (&resources[pair[0]], &resources[pair[1]]);
        if lower.space == upper.space
            && range(lower)
                .is_some_and(|lower| Some(lower.end) > upper.register || lower.end == u32::MAX)
        {
            return Err(diagnostics.error(
                upper.span,
                Diag::OverlappingRanges,
                format!(
                    "the registers of '{}' overlap those of '{}'",
                    upper.name, lower.name
                ),
            ));
        }
    }
    (0..)
        .zip(used)
        .for_each(|(number, id)| resources[id].range_id = number);
    Ok(())
}

/// The registers of a bank, with FXC's codes for a named one past the last and for running out.
fn limit(bank: RegisterClass, profile: Profile) -> (u32, Diag, Diag) {
    match bank {
        RegisterClass::ConstantBuffer => (
            14,
            Diag::TooManyConstantBuffers,
            Diag::TooManyConstantBuffers,
        ),
        RegisterClass::Sampler => (16, Diag::RegisterOutOfRange, Diag::TooManySamplers),
        RegisterClass::Unordered if profile.major < 5 => {
            (1, Diag::RegisterOutOfRange, Diag::TooManyUavs)
        }
        RegisterClass::Unordered => (64, Diag::RegisterOutOfRange, Diag::TooManyUavs),
        _ => (128, Diag::RegisterOutOfRange, Diag::TooManyTextures),
    }
}

fn check_slots(
    program: &Program,
    members: &[ResourceId],
    usages: &[Usage],
    first: u32,
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let (profile, mut taken) = (program.profile, 0u128);
    for (resource, usage) in members
        .iter()
        .map(|&id| (&program.resources[id], &usages[id.index()]))
    {
        let (Some(register), bank) = (resource.register, resource.class) else {
            continue;
        };
        let ((slots, named, exhausted), prefix): (_, &str) = (limit(bank, profile), bank.into());
        // A constant buffer's register has to exist even if it is not used.
        let checked = if usage.is_empty() && bank == RegisterClass::ConstantBuffer {
            &[0][..]
        } else {
            usage
        };
        // An array that gets its registers here has to fit whole.
        let is_whole = !usage.is_empty()
            && !is_trimmed(resource)
            && !resource.flags.contains(ResourceFlags::USER_BOUND);
        let last = resource.count.saturating_sub(1);
        let excess = (is_whole && register.saturating_add(last) >= slots).then_some(&last);
        for slot in checked
            .iter()
            .chain(excess)
            .map(|&element| register.saturating_add(element))
        {
            let (code, fault) = match resource.flags.contains(ResourceFlags::USER_BOUND) {
                // The writer says that the profile has no UAVs at all.
                _ if bank == RegisterClass::Unordered && profile.major < 5 && first != 0 => {
                    continue;
                }
                is_named if slot >= slots => (
                    if is_named { named } else { exhausted },
                    format!("but {profile} has {slots}"),
                ),
                _ if slot < first => (
                    Diag::RegisterOutOfRange,
                    "which a render target takes".into(),
                ),
                _ if usage.is_empty() => continue,
                _ if taken >> slot & 1 == 0 => {
                    taken |= 1 << slot;
                    continue;
                }
                _ => (
                    if bank == RegisterClass::ConstantBuffer {
                        Diag::OverlappingConstantBuffers
                    } else {
                        Diag::OverlappingRegisters
                    },
                    "which another resource takes".into(),
                ),
            };
            return Err(diagnostics.error(
                resource.span,
                code,
                format!(
                    "'{}' needs the register {prefix}{slot}, {fault}",
                    resource.name
                ),
            ));
        }
    }
    Ok(())
}
