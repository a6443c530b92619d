//! Checks the registers of one class against each other and against the profile.

use hlslc_common::reflection::{RegisterClass, Resource, ResourceFlags};
use hlslc_common::{Diag, Diagnostics, Flags, Profile, Reported};
use hlslc_vsir::{Program, ResourceId};

use super::registers::{Resources, UNBOUNDED, is_trimmed, range};
use super::usage::Usages;

/// For the ranges in use of shader model 5.1.
pub(super) fn check_range_sizes(
    program: &Program,
    used: &[ResourceId],
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let arrays = || used.iter().map(|&id| &program.resources[id]);
    if !program.flags.contains(Flags::UNBOUNDED_DESCRIPTOR_TABLES)
        && let Some(Resource { name, span, .. }) = arrays().find(|array| array.count == 0)
    {
        let message =
            format!("'{name}' is unbounded, which needs /enable_unbounded_descriptor_tables");
        return Err(diagnostics.error(*span, Diag::UnboundedArray, message));
    }
    let overflows = |array: &&Resource| {
        let first = array.register.unwrap_or(0);
        first.checked_add(array.count.saturating_sub(1)).is_none()
    };
    if let Some(Resource { name, span, .. }) = arrays().find(overflows) {
        let message = format!("'{name}' goes past the last register");
        return Err(diagnostics.error(*span, Diag::RangePastLastRegister, message));
    }
    Ok(())
}

/// For the same, in the order of their spaces and registers.
pub(super) fn check_overlaps(
    resources: &Resources,
    sorted: &[ResourceId],
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    for pair in sorted.windows(2) {
        let lower = &resources[pair[0]];
        let upper = &resources[pair[1]];
        let reaches_upper = |end: u32| end == UNBOUNDED || Some(end) > upper.register;
        if lower.space == upper.space && range(lower).is_some_and(|it| reaches_upper(it.end)) {
            let [upper_name, lower_name] = [&upper.name, &lower.name];
            let message =
                format!("the registers of '{upper_name}' overlap those of '{lower_name}'");
            return Err(diagnostics.error(upper.span, Diag::OverlappingRanges, message));
        }
    }
    Ok(())
}

/// For shader models 4 and 5.0. The registers below `first` belong to render targets.
pub(super) fn check_slots(
    program: &Program,
    members: &[ResourceId],
    usages: &Usages,
    first: u32,
    diagnostics: &mut Diagnostics,
) -> Result<(), Reported> {
    let profile = program.profile;
    // A bit for each register. No class has more than 128.
    let mut taken = 0u128;
    for &id in members {
        let resource = &program.resources[id];
        let Some(register) = resource.register else {
            continue;
        };
        // The writer says that the profile has no UAVs at all.
        if resource.class == RegisterClass::Unordered && profile.major < 5 && first != 0 {
            continue;
        }
        let limit = Limit::of(resource, profile);
        for element in checked_elements(resource, &usages[id], limit.slots) {
            let slot = register.saturating_add(element);
            let (kind, fault) = if slot >= limit.slots {
                (limit.exceeded, format!("but {profile} has {}", limit.slots))
            } else if slot < first {
                (
                    Diag::RegisterOutOfRange,
                    "which a render target takes".into(),
                )
            } else if !usages.is_used(id) {
                continue;
            } else if taken >> slot & 1 != 0 {
                (limit.overlapped, "which another resource takes".into())
            } else {
                taken |= 1 << slot;
                continue;
            };
            let name = &resource.name;
            let prefix: &str = resource.class.into();
            let message = format!("'{name}' needs the register {prefix}{slot}, {fault}");
            let reported = diagnostics.error(resource.span, kind, message);
            let others = members.iter().filter(|&&it| it != id && usages.is_used(it));
            let others = others.map(|&it| &program.resources[it]);
            let is_there = |it: &&Resource| {
                it.register
                    .is_some_and(|first| slot.wrapping_sub(first) < it.count)
            };
            if let Some(other) = others.clone().find(is_there) {
                diagnostics.note(other.span, format!("'{}' takes it", other.name));
            } else if let Some(largest) = others.max_by_key(|it| it.count).filter(|it| it.count > 1)
            {
                diagnostics.note(
                    largest.span,
                    format!("'{}' takes {} registers", largest.name, largest.count),
                );
            }
            return Err(reported);
        }
    }
    Ok(())
}

/// The elements of a resource whose registers have to exist.
fn checked_elements(resource: &Resource, used: &[u32], slots: u32) -> impl Iterator<Item = u32> {
    let last = resource.count.saturating_sub(1);
    let further = if used.is_empty() {
        // A constant buffer's register has to exist even if it is not used.
        (resource.class == RegisterClass::ConstantBuffer).then_some(0)
    } else if is_trimmed(resource) || resource.flags.contains(ResourceFlags::USER_BOUND) {
        None
    } else {
        // An array that gets its registers here has to fit whole.
        let end = resource.register.unwrap_or(0).saturating_add(last);
        (end >= slots).then_some(last)
    };
    used.iter().copied().chain(further)
}

/// The registers of a class, and FXC's errors for one resource in it.
struct Limit {
    slots: u32,
    exceeded: Diag,
    overlapped: Diag,
}

impl Limit {
    fn of(resource: &Resource, profile: Profile) -> Self {
        let (slots, exhausted) = match resource.class {
            RegisterClass::ConstantBuffer => {
                return Self {
                    slots: 14,
                    exceeded: Diag::TooManyConstantBuffers,
                    overlapped: Diag::OverlappingConstantBuffers,
                };
            }
            RegisterClass::Sampler => (16, Diag::TooManySamplers),
            RegisterClass::Unordered if profile.major < 5 => (1, Diag::TooManyUavs),
            RegisterClass::Unordered => (64, Diag::TooManyUavs),
            _ => (128, Diag::TooManyTextures),
        };
        let is_named = resource.flags.contains(ResourceFlags::USER_BOUND);
        Self {
            slots,
            exceeded: if is_named {
                Diag::RegisterOutOfRange
            } else {
                exhausted
            },
            overlapped: Diag::OverlappingRegisters,
        }
    }
}
