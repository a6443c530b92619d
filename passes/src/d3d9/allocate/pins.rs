//! Direct3D 9's rules for banks: columns that are pinned to components, and values that must be kept apart.

use hlslc_common::abilities::Abilities;
use hlslc_vsir::{Function, Type, Value};
use smallvec::SmallVec;

use crate::d3d9::operands::{fixed_results, kept_apart};
use crate::machine::is_temporary;
use crate::machine::registers::{
    self, BankId, Columns, Liveness, Range, Rules, Seating, overlap, tick,
};

#[derive(Default)]
pub(super) struct Pins {
    /// The columns that must end up in the component of their own number, as a mask.
    pinned: u8,
    /// The values that must be in another register.
    pub enemies: SmallVec<[Value; 2]>,
}

pub(super) type Bank = registers::Bank<Pins>;
pub(super) type Banks = registers::Banks<Pins>;

/// The orders of four columns, the unchanged one first.
pub(super) const PERMUTATIONS: [Seating; 24] = {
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
fn first_fitting(choices: [u8; 4], mut orders: impl Iterator<Item = Seating>) -> Option<Seating> {
    let choices = choices.map(|mask| if mask == 0 { 15 } else { mask });
    orders.find(|order| (0..4).all(|from| choices[from] >> order[from] & 1 != 0))
}

/// Finds components of `register` for `bank`. Lone lanes go last, which leaves `xyz` to vectors.
pub(super) fn seat_in_register(register: &Columns, bank: &Bank) -> Option<Seating> {
    let choices = register.choices(&bank.columns, bank.rules.fixed(), true)?;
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

impl Rules for Pins {
    fn join(
        banks: &mut Banks,
        a: BankId,
        b: BankId,
        same: &[(Value, Value)],
        reuses: bool,
    ) -> bool {
        let (large, small) = if banks[a].members.len() < banks[b].members.len() {
            (b, a)
        } else {
            (a, b)
        };
        if banks[small]
            .rules
            .enemies
            .iter()
            .any(|&enemy| banks.bank(enemy) == Some(large))
        {
            return false;
        }
        // Only a guest's columns move, so with pins on one side or both the smaller bank may have to be the host.
        let has_pins = banks[small].rules.pinned != 0;
        banks.move_into(large, small, same, reuses)
            || (has_pins && banks.move_into(small, large, same, reuses))
    }
}

/// One bank for each instruction that needs a register.
pub(super) fn first_banks(abilities: &Abilities, function: &Function) -> Banks {
    let (liveness, mut banks, mut now) =
        (Liveness::new(function), Banks::with_room_for(function), 0);
    for (_, block) in function.blocks.iter() {
        // The machine keeps the only integers, which count loops.
        for param in block
            .params
            .iter()
            .filter(|&&param| function[param].ty != Type::Int)
        {
            let bank = banks.add_empty();
            banks.put(param.lane(0), bank, 0, liveness.of(param.lane(0)));
        }
        for &id in &block.insts {
            let written = Range {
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
                banks.put(value, bank, column, liveness.of(value));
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
fn pin_results(bank: &mut Bank, overwritten: u8, written: Range) {
    for column in 0..4 {
        if bank.columns.get(column).is_empty() && overwritten >> column & 1 != 0 {
            bank.columns.take(column, &[written]);
        }
        if !bank.columns.get(column).is_empty() {
            bank.rules.pinned |= 1 << column;
        }
    }
}

impl Banks {
    pub(super) fn keep_apart(&mut self, a: Value, b: Value) {
        for (value, enemy) in [(a, b), (b, a)] {
            if let Some(bank) = self.bank(value) {
                self[bank].rules.enemies.push(enemy);
            }
        }
    }

    /// The component of a value that is pinned.
    pub(super) fn pinned(&self, value: Value) -> Option<u8> {
        self.seat_of(value)
            .filter(|&(bank, column)| self.is_pinned(bank, column))
            .map(|seat| seat.1)
    }

    pub(super) fn is_pinned(&self, bank: BankId, column: u8) -> bool {
        self[bank].rules.pinned >> column & 1 != 0
    }

    /// Moves the column of `value` to `component` and pins it there, unless it is pinned elsewhere, or what is there can
    /// neither move nor share.
    pub(super) fn pin(&mut self, value: Value, component: u8) -> bool {
        let Some((id, column)) = self.seat_of(value) else {
            return false;
        };
        if column != component {
            let (mut seating, columns) = ([0, 1, 2, 3], &self[id].columns);
            match (self.is_pinned(id, column), self.is_pinned(id, component)) {
                (false, false) => seating.swap(column.into(), component.into()),
                (false, true) if !overlap(columns.get(column), columns.get(component)) => {
                    seating[usize::from(column)] = component;
                }
                _ => return false,
            }
            self[id].rules = self.transfer(id, id, seating);
        }
        self[id].rules.pinned |= 1 << component;
        true
    }

    fn move_into(
        &mut self,
        host: BankId,
        guest: BankId,
        same: &[(Value, Value)],
        reuses: bool,
    ) -> bool {
        let mut fixed = self[guest].rules.fixed();
        for (position, &(a, b)) in same.iter().enumerate() {
            let (of_host, of_guest) = if self.bank(a) == Some(host) {
                (a, b)
            } else {
                (b, a)
            };
            let (Some((_, to)), Some((_, from))) = (self.seat_of(of_host), self.seat_of(of_guest))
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
            .columns
            .choices(&self[guest].columns, fixed, reuses);
        let Some(seating) = choices.and_then(|it| first_fitting(it, PERMUTATIONS.iter().copied()))
        else {
            return false;
        };
        let Pins { pinned, enemies } = self.transfer(guest, host, seating);
        self[host].rules.pinned |= pinned;
        self[host].rules.enemies.extend_from_slice(&enemies);
        true
    }
}
