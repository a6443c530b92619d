//! Direct3D 9's rules for banks: columns that are pinned to components, and values that must be kept apart.

use hlslc_common::abilities::Abilities;
use hlslc_vsir::{Function, Type, Value};
use smallvec::SmallVec;

use crate::analysis::FunctionAnalyses;
use crate::d3d9::operands::{fixed_results, kept_apart};
use crate::machine::is_temporary;
use crate::machine::registers::{
    self, ComponentMap, Constraints, LiveRange, Location, Occupancy, Sharing, VirtualId, interfere,
    tick,
};

#[derive(Default)]
pub(super) struct Pins {
    /// The columns that must end up in the component of their own number, as a mask.
    pinned: u8,
    /// The values that must be in another register.
    pub enemies: SmallVec<[Value; 2]>,
}

pub(super) type VirtualRegister = registers::VirtualRegister<Pins>;
pub(super) type VirtualRegisters = registers::VirtualRegisters<Pins>;

/// The orders of four columns, the unchanged one first.
pub(super) const PERMUTATIONS: [ComponentMap; 24] = {
    let (mut all, mut found, mut code) = ([[0; 4]; 24], 0, 0u8);
    while found < all.len() {
        let [a, b, c, d] = [code >> 6, code >> 4 & 3, code >> 2 & 3, code & 3];
        if 1 << a | 1 << b | 1 << c | 1 << d == 15 {
            all[found] = [a, b, c, d];
            found += 1;
        }
        code += 1;
    }
    all
};

/// The first order that gives each column one of its `choices`, if it has any.
fn first_fitting(
    choices: [u8; 4],
    mut orders: impl Iterator<Item = ComponentMap>,
) -> Option<ComponentMap> {
    let choices = choices.map(|mask| if mask == 0 { 15 } else { mask });
    orders.find(|order| (0..4).all(|from| choices[from] >> order[from] & 1 != 0))
}

/// Finds components of `register` for `bank`. Lone lanes go last, which leaves `xyz` to vectors.
pub(super) fn seat_in_register(
    register: &Occupancy,
    bank: &VirtualRegister,
) -> Option<ComponentMap> {
    let choices =
        register.candidates(&bank.occupancy, bank.constraints.fixed(), Sharing::OverTime)?;
    if bank.members.len() == 1 {
        first_fitting(choices, PERMUTATIONS.iter().copied().rev())
    } else {
        first_fitting(choices, PERMUTATIONS.iter().copied())
    }
}

impl Pins {
    /// The choices that they make.
    fn fixed(&self) -> [Option<u8>; 4] {
        [0, 1, 2, 3].map(|column| (self.pinned >> column & 1 != 0).then_some(column))
    }
}

impl Constraints for Pins {
    fn coalesce(
        banks: &mut VirtualRegisters,
        a: VirtualId,
        b: VirtualId,
        same: &[(Value, Value)],
        sharing: Sharing,
    ) -> bool {
        let (large, small) = if banks[a].members.len() < banks[b].members.len() {
            (b, a)
        } else {
            (a, b)
        };
        if banks[small]
            .constraints
            .enemies
            .iter()
            .any(|&enemy| banks.containing(enemy) == Some(large))
        {
            return false;
        }
        // Only a guest's columns move, so with pins on one side or both the smaller bank may have to be the host.
        let has_pins = banks[small].constraints.pinned != 0;
        banks.move_into(large, small, same, sharing)
            || (has_pins && banks.move_into(small, large, same, sharing))
    }
}

/// One bank for each instruction that needs a register.
pub(super) fn first_banks(abilities: &Abilities, function: &Function) -> VirtualRegisters {
    let analyses = FunctionAnalyses::default();
    let liveness = analyses.liveness(function);
    let mut banks = VirtualRegisters::with_room_for(function);
    let mut now = 0;
    for (_, block) in function.blocks.iter() {
        // The machine keeps the only integers, which count loops.
        for param in block
            .params
            .iter()
            .filter(|&&param| function[param].ty != Type::Int)
        {
            let bank = banks.add_empty();
            banks.insert(param.lane(0), bank, 0, liveness.of(param.lane(0)));
        }
        for &id in &block.insts {
            let written = LiveRange {
                start: now + tick::WRITE,
                end: now + tick::STEP,
            };
            now += tick::STEP;
            let live = || {
                id.lanes()
                    .into_iter()
                    .filter(|&value| !liveness.of(value).is_empty())
            };
            let Some(result) = live().next() else {
                continue;
            };
            let (bank, fixed) = (banks.add_empty(), fixed_results(abilities, function[id].op));
            for value in live() {
                let column = fixed.map_or(value.lane() as u8, |(components, _)| {
                    components[value.lane()]
                });
                banks.insert(value, bank, column, liveness.of(value));
            }
            if let Some((_, overwritten)) = fixed {
                pin_results(&mut banks[bank], overwritten, written);
            }
            for &group in kept_apart(function[id].op) {
                let sources = function.operand_groups(id)[group].values(function.args(id));
                for source in sources
                    .into_iter()
                    .filter(|&source| is_temporary(function, source))
                {
                    banks.keep_apart(result, source.plain());
                }
            }
        }
        now += tick::STEP;
    }
    banks
}

/// Pins the columns of a new bank, and takes those in the mask `overwritten` for a moment though nothing reads them.
fn pin_results(bank: &mut VirtualRegister, overwritten: u8, written: LiveRange) {
    for column in 0..4 {
        if bank.occupancy.ranges(column).is_empty() && overwritten >> column & 1 != 0 {
            bank.occupancy.occupy(column, &[written]);
        }
        if !bank.occupancy.ranges(column).is_empty() {
            bank.constraints.pinned |= 1 << column;
        }
    }
}

impl VirtualRegisters {
    pub(super) fn keep_apart(&mut self, a: Value, b: Value) {
        for (value, enemy) in [(a, b), (b, a)] {
            if let Some(bank) = self.containing(value) {
                self[bank].constraints.enemies.push(enemy);
            }
        }
    }

    /// The component of a value that is pinned.
    pub(super) fn pinned(&self, value: Value) -> Option<u8> {
        self.location(value)
            .filter(|at| self.is_pinned(at.register, at.component))
            .map(|at| at.component)
    }

    pub(super) fn is_pinned(&self, bank: VirtualId, column: u8) -> bool {
        self[bank].constraints.pinned >> column & 1 != 0
    }

    /// Moves the column of `value` to `component` and pins it there, unless it is pinned elsewhere, or what is there can
    /// neither move nor share.
    pub(super) fn pin(&mut self, value: Value, component: u8) -> bool {
        let Some(Location {
            register: id,
            component: column,
        }) = self.location(value)
        else {
            return false;
        };
        if column != component {
            let (mut seating, columns) = ([0, 1, 2, 3], &self[id].occupancy);
            match (self.is_pinned(id, column), self.is_pinned(id, component)) {
                (false, false) => seating.swap(column.into(), component.into()),
                (false, true) if !interfere(columns.ranges(column), columns.ranges(component)) => {
                    seating[usize::from(column)] = component;
                }
                _ => return false,
            }
            self[id].constraints = self.merge(id, id, seating);
        }
        self[id].constraints.pinned |= 1 << component;
        true
    }

    fn move_into(
        &mut self,
        host: VirtualId,
        guest: VirtualId,
        same: &[(Value, Value)],
        sharing: Sharing,
    ) -> bool {
        let mut fixed = self[guest].constraints.fixed();
        for (position, &(a, b)) in same.iter().enumerate() {
            let (of_host, of_guest) = if self.containing(a) == Some(host) {
                (a, b)
            } else {
                (b, a)
            };
            let (
                Some(Location { component: to, .. }),
                Some(Location {
                    component: from, ..
                }),
            ) = (self.location(of_host), self.location(of_guest))
            else {
                continue;
            };
            match fixed[usize::from(from)] {
                None if !fixed.contains(&Some(to)) => fixed[usize::from(from)] = Some(to),
                other if position == 0 && other != Some(to) => return false,
                _ => {}
            }
        }
        let choices = self[host]
            .occupancy
            .candidates(&self[guest].occupancy, fixed, sharing);
        let Some(seating) = choices.and_then(|it| first_fitting(it, PERMUTATIONS.iter().copied()))
        else {
            return false;
        };
        let Pins { pinned, enemies } = self.merge(guest, host, seating);
        self[host].constraints.pinned |= pinned;
        self[host].constraints.enemies.extend_from_slice(&enemies);
        true
    }
}
