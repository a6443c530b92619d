//! Which descriptor a register is in: by default, by shifts, or by the caller's map.

use std::ops::Range;

use hlslc_common::reflection::{RegisterClass, Resource, ResourceFlags};
use hlslc_vsir::{Program, ResourceId};

use super::attributes::attributes;
use crate::{Descriptor, Offsets, Options, Register, Slot, Usage};

/// The distance between the banks' default bindings, and from a UAV's binding to its counter's.
const BANK_WIDTH: u32 = 128;

/// The classes of register that have descriptors, in the order of their default bindings.
const BANKS: [RegisterClass; 4] = [
    RegisterClass::View,
    RegisterClass::Sampler,
    RegisterClass::ConstantBuffer,
    RegisterClass::Unordered,
];

/// A descriptor, and the registers that it holds.
pub struct Placement {
    pub slot: Slot,
    pub first: Register,
    /// 0 if unbounded.
    pub count: u32,
    pub offsets: Offsets,
}

impl Placement {
    /// The length of the array of descriptors; 0 if it is not known, and `None` if there is only
    /// one descriptor.
    pub fn length(&self) -> Option<u32> {
        if self.count == 0 || self.offsets.pushed_element.is_some() {
            return Some(0);
        }
        let length = self.count.checked_add(self.offsets.element).unwrap_or(0);
        Some(length).filter(|&length| length != 1)
    }
}

/// Places `count` registers from `first` on. Gives nothing if there is a map and it lacks them.
pub fn place(options: &Options, first: Register, count: u32, usage: Usage) -> Option<Placement> {
    let Some(map) = &options.bindings else {
        if !options.register_bindings.is_empty() && usage != Usage::Counter {
            let row = options
                .register_bindings
                .iter()
                .rfind(|row| row.first == first)?;
            return Some(Placement {
                slot: row.slot,
                first,
                count,
                offsets: Offsets::default(),
            });
        }
        let counter = if usage == Usage::Counter {
            BANK_WIDTH
        } else {
            0
        };
        let binding = first
            .index
            .checked_add(shift(options, first))?
            .checked_add(counter)?;
        return Some(Placement {
            slot: Slot {
                set: first.space,
                binding,
            },
            first,
            count,
            offsets: Offsets::default(),
        });
    };
    let row = map.iter().find(|row| {
        let suits = row.usage == usage || (row.usage == Usage::Resource && usage != Usage::Counter);
        let room = first
            .index
            .checked_sub(row.first.index)
            .and_then(|skipped| row.count.checked_sub(skipped));
        suits
            && (row.first.bank, row.first.space) == (first.bank, first.space)
            && room >= Some(count.max(1))
    })?;
    Some(Placement {
        slot: row.slot,
        first: row.first,
        count: if row.count == u32::MAX { 0 } else { row.count },
        offsets: row.offsets,
    })
}

/// The bindings that its attribute or the shifts give a resource in `set`. From model 5.1 on an
/// array has only one.
fn bindings_in(options: &Options, program: &Program, resource: &Resource, set: u32) -> Range<u32> {
    let Some(index) = resource
        .register
        .filter(|_| BANKS.contains(&resource.class))
    else {
        return 0..0;
    };
    let register = Register {
        bank: resource.class,
        space: resource.space,
        index,
    };
    let given = attributes(resource);
    let (own_set, first) = match given.binding {
        Some(binding) => (given.set.unwrap_or(0), binding),
        None => (
            resource.space,
            index.saturating_add(shift(options, register)),
        ),
    };
    let count = match program.profile.at_least(5, 1) {
        _ if own_set != set => 0,
        true => 1,
        false => resource.count.max(1),
    };
    first..first.saturating_add(count)
}

/// Whether the resource `id` has to leave `slot` to another. Only one whose register the compiler
/// chose does: to one that names its register, or else to an earlier one.
pub fn gives_way(options: &Options, program: &Program, id: ResourceId, slot: Slot) -> bool {
    let is_named = |resource: &Resource| {
        resource.flags.contains(ResourceFlags::USER_BOUND) || attributes(resource).binding.is_some()
    };
    let mut rivals = program.resources.iter().filter(|&(other, resource)| {
        other != id && bindings_in(options, program, resource, slot.set).contains(&slot.binding)
    });
    !is_named(&program.resources[id])
        && rivals.any(|(other, resource)| is_named(resource) || other.index() < id.index())
}

/// The lowest binding of a set that nothing else has. DXC chooses the same.
pub fn free_slot(options: &Options, program: &Program, declared: &[Descriptor], set: u32) -> Slot {
    let mut taken = Vec::new();
    for (_, resource) in program.resources.iter() {
        taken.push(bindings_in(options, program, resource, set));
        let given = attributes(resource);
        let own_set = given
            .binding
            .map_or(resource.space, |_| given.set.unwrap_or(0));
        if let Some(counter) = given.counter_binding.filter(|_| own_set == set) {
            taken.push(counter..counter.saturating_add(1));
        }
    }
    for Descriptor { slot, .. } in declared.iter().filter(|it| it.slot.set == set) {
        taken.push(slot.binding..slot.binding.saturating_add(1));
    }
    taken.sort_unstable_by_key(|run| run.start);
    let mut binding = 0;
    for run in taken {
        if run.contains(&binding) {
            binding = run.end;
        }
    }
    Slot { set, binding }
}

/// What is added to a register's number to make its binding.
pub fn shift(options: &Options, register: Register) -> u32 {
    if options.shifts.is_empty() {
        let position = BANKS.iter().position(|&bank| bank == register.bank);
        return BANK_WIDTH * position.unwrap_or(0) as u32;
    }
    chosen_shift(options, register.bank, register.space)
}

/// What the caller's shifts add to the registers of a bank in a space.
pub fn chosen_shift(options: &Options, bank: RegisterClass, space: u32) -> u32 {
    let last_for = |space| {
        let mut shifts = options.shifts.iter();
        shifts.rfind(|shift| shift.bank == bank && shift.space == space)
    };
    let chosen = last_for(Some(space)).or_else(|| last_for(None));
    chosen.map_or(0, |shift| shift.amount)
}

/// A register as HLSL spells it.
pub fn spell(register: Register) -> String {
    let bank = if register.bank == RegisterClass::ConstantBuffer {
        "b"
    } else {
        register.bank.into()
    };
    match register.space {
        0 => format!("{bank}{}", register.index),
        space => format!("{bank}{}, space{space}", register.index),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Binding, Shift};

    fn slot(options: &Options, bank: RegisterClass, space: u32, index: u32) -> Option<(u32, u32)> {
        let placement = place(options, Register { bank, space, index }, 1, Usage::Texture)?;
        Some((placement.slot.set, placement.slot.binding))
    }

    #[test]
    fn the_default_keeps_banks_apart() {
        let slots = BANKS.map(|bank| slot(&Options::default(), bank, 2, 3).unwrap());
        assert_eq!(slots, [(2, 3), (2, 131), (2, 259), (2, 387)]);
    }

    #[test]
    fn a_shift_for_one_space_beats_one_for_all() {
        let shift = |space, amount| Shift {
            bank: RegisterClass::View,
            space,
            amount,
        };
        let options = Options {
            shifts: vec![shift(Some(1), 10), shift(None, 20)],
            ..Options::default()
        };
        assert_eq!(slot(&options, RegisterClass::View, 1, 3), Some((1, 13)));
        assert_eq!(slot(&options, RegisterClass::View, 0, 3), Some((0, 23)));
        assert_eq!(slot(&options, RegisterClass::Sampler, 0, 3), Some((0, 3)));
    }

    #[test]
    fn a_map_covers_only_its_rows() {
        let row = Binding::new(
            Register {
                bank: RegisterClass::View,
                space: 0,
                index: 4,
            },
            Slot { set: 7, binding: 9 },
        );
        let options = Options {
            bindings: Some(vec![Binding { count: 2, ..row }]),
            ..Options::default()
        };
        let slots = [3, 4, 5, 6].map(|index| slot(&options, RegisterClass::View, 0, index));
        assert_eq!(slots, [None, Some((7, 9)), Some((7, 9)), None]);
    }
}
