//! Banks: sets of lanes that share a register. A bank has four columns, each with the times at which it is taken.

use hlslc_common::abilities::Abilities;
use hlslc_vsir::{Function, Type, Value};
use smallvec::SmallVec;

use crate::d3d9::operands::{fixed_results, is_temporary, kept_apart};
use crate::machine::liveness::{self, Range, Ranges, tick};

pub(super) type BankId = u32;

/// For each column of a bank that joins another, the column that it takes there.
pub(super) type Seating = [u8; 4];

#[derive(Default)]
pub(super) struct Bank {
    pub columns: [Ranges; 4],
    /// The columns that must end up in the component of their own number, as a mask.
    pinned: u8,
    pub members: SmallVec<[Value; 4]>,
    /// The values that must be in another register.
    pub enemies: SmallVec<[Value; 2]>,
}

fn overlap(a: &[Range], b: &[Range]) -> bool {
    let (few, many) = if a.len() < b.len() { (a, b) } else { (b, a) };
    few.iter().any(|range| {
        many.get(many.partition_point(|other| other.end <= range.start)).is_some_and(|other| other.start < range.end)
    })
}

fn insert(column: &mut Ranges, ranges: &[Range]) {
    for &range in ranges {
        column.insert(column.partition_point(|other| other.start < range.start), range);
    }
}

/// The orders of four columns, the unchanged one first.
pub(super) fn permutations() -> impl Iterator<Item = Seating> {
    (0..24).map(|number: usize| {
        let mut order = [0, 1, 2, 3];
        order[..=number / 6].rotate_right(1);
        order[1..=1 + number % 6 / 2].rotate_right(1);
        order[2..=2 + number % 2].rotate_right(1);
        order
    })
}

impl Bank {
    /// Finds columns here for those of `guest`. `fixed` holds the choices that are made, and unless `reuses`, only
    /// columns that were never taken count as free. In a register lone lanes go last, which leaves `xyz` to vectors.
    pub fn seat(&self, guest: &Bank, fixed: [Option<u8>; 4], reuses: bool) -> Option<Seating> {
        let mut choices = [15u8; 4];
        for (from, column) in guest.columns.iter().enumerate().filter(|(_, column)| !column.is_empty()) {
            let is_free = |&to: &u8| {
                let host = &self.columns[usize::from(to)];
                fixed[from].is_none_or(|only| only == to) && (host.is_empty() || (reuses && !overlap(column, host)))
            };
            choices[from] =
                Some((0..4).filter(is_free).fold(0, |mask, to| mask | 1 << to)).filter(|&mask| mask != 0)?;
        }
        let fits = |order: &Seating| (0..4).all(|from| choices[from] >> order[from] & 1 != 0);
        if guest.members.len() == 1 && self.members.is_empty() {
            permutations().map(|order| order.map(|to| 3 - to)).find(fits)
        } else {
            permutations().find(fits)
        }
    }

    /// The choices that its pins make.
    pub fn pins(&self) -> [Option<u8>; 4] {
        [0, 1, 2, 3].map(|column| (self.pinned >> column & 1 != 0).then_some(column))
    }

    pub fn absorb(&mut self, guest: &Bank, seating: Seating) {
        for (column, to) in guest.columns.iter().zip(seating) {
            insert(&mut self.columns[usize::from(to)], column);
        }
        self.pinned |= guest.pinned;
    }
}

pub(super) struct Banks {
    pub banks: Vec<Bank>,
    /// By value: the bank and column.
    seats: Vec<Option<(BankId, u8)>>,
}

impl Banks {
    /// Starts with one bank for each instruction that needs a register.
    pub fn new(abilities: &Abilities, function: &Function) -> Self {
        let ranges = liveness::ranges(function);
        let mut banks = Self { banks: Vec::new(), seats: vec![None; function.value_count()] };
        let mut now = 0;
        for (_, block) in function.blocks.iter() {
            // The machine keeps the only integers, which count loops.
            for param in block.params.iter().filter(|&&param| function[param].ty != Type::Int) {
                let bank = banks.add_empty();
                banks.put(param.lane(0), bank, 0, &ranges[param.lane(0).index()]);
            }
            for &id in &block.insts {
                let written = Range { start: now + tick::WRITE, end: now + tick::STEP };
                now += tick::STEP;
                let live = || id.lanes().into_iter().filter(|value| !ranges[value.index()].is_empty());
                if live().next().is_none() {
                    continue;
                }
                let (bank, fixed) = (banks.add_empty(), fixed_results(abilities, function[id].op));
                for value in live() {
                    let column = fixed.map_or(value.lane() as u8, |(components, _)| components[value.lane()]);
                    banks.put(value, bank, column, &ranges[value.index()]);
                }
                let bank = &mut banks.banks[bank as usize];
                for (component, column) in bank.columns.iter_mut().enumerate() {
                    if column.is_empty() && fixed.is_some_and(|(_, overwritten)| overwritten >> component & 1 != 0) {
                        column.push(written);
                    }
                    bank.pinned |= u8::from(fixed.is_some() && !column.is_empty()) << component;
                }
                for &group in kept_apart(function[id].op) {
                    let sources = function.operand_groups(id)[group].values(function.args(id));
                    for (result, source) in live().take(1).flat_map(|result| sources.map(|source| (result, source))) {
                        if is_temporary(function, source) {
                            banks.keep_apart(result, source.plain());
                        }
                    }
                }
            }
            now += tick::STEP;
        }
        banks
    }

    pub fn keep_apart(&mut self, a: Value, b: Value) {
        for (value, enemy) in [(a, b), (b, a)] {
            if let Some(bank) = self.bank(value) {
                self.banks[bank as usize].enemies.push(enemy);
            }
        }
    }

    pub fn add_empty(&mut self) -> BankId {
        self.banks.push(Bank::default());
        self.banks.len() as BankId - 1
    }

    /// Makes `value` a member of `bank`.
    pub fn put(&mut self, value: Value, bank: BankId, column: u8, ranges: &[Range]) {
        if value.index() >= self.seats.len() {
            self.seats.resize(value.index() + 16, None);
        }
        self.seats[value.index()] = Some((bank, column));
        let bank = &mut self.banks[bank as usize];
        bank.members.push(value);
        insert(&mut bank.columns[usize::from(column)], ranges);
    }

    pub fn seat_of(&self, value: Value) -> Option<(BankId, u8)> {
        *self.seats.get(value.index())?
    }

    pub fn bank(&self, value: Value) -> Option<BankId> {
        self.seat_of(value).map(|seat| seat.0)
    }

    /// The component of a value that is pinned.
    pub fn pinned(&self, value: Value) -> Option<u8> {
        self.seat_of(value).filter(|&(bank, column)| self.is_pinned(bank, column)).map(|seat| seat.1)
    }

    pub fn is_pinned(&self, bank: BankId, column: u8) -> bool {
        self.banks[bank as usize].pinned >> column & 1 != 0
    }

    pub fn is_free(&self, bank: BankId, column: u8, range: Range) -> bool {
        !overlap(&self.banks[bank as usize].columns[usize::from(column)], &[range])
    }

    /// Keeps the column of `value` taken for `range` as well.
    pub fn extend(&mut self, value: Value, range: Range) {
        if let Some((bank, column)) = self.seat_of(value) {
            insert(&mut self.banks[bank as usize].columns[usize::from(column)], &[range]);
        }
    }

    /// Moves each column of a bank to its place in `seating`, where it may join another.
    fn reseat(&mut self, id: BankId, seating: Seating) {
        let bank = &mut self.banks[id as usize];
        for (column, to) in std::mem::take(&mut bank.columns).iter().zip(seating) {
            insert(&mut bank.columns[usize::from(to)], column);
        }
        for member in &bank.members {
            if let Some((_, column)) = &mut self.seats[member.index()] {
                *column = seating[usize::from(*column)];
            }
        }
    }

    /// Moves a column that is not pinned to `component` and pins it there, if what is there can move or share.
    pub fn pin_column(&mut self, id: BankId, column: u8, component: u8) -> bool {
        if column != component {
            let mut seating = [0, 1, 2, 3];
            let (from, to, bank) = (usize::from(column), usize::from(component), &self.banks[id as usize]);
            match (self.is_pinned(id, column), self.is_pinned(id, component)) {
                (false, false) => seating.swap(from, to),
                (false, true) if !overlap(&bank.columns[from], &bank.columns[to]) => seating[from] = component,
                _ => return false,
            }
            self.reseat(id, seating);
        }
        self.banks[id as usize].pinned |= 1 << component;
        true
    }

    pub fn pin(&mut self, value: Value, component: u8) -> bool {
        self.seat_of(value).is_some_and(|(bank, column)| self.pin_column(bank, column, component))
    }

    /// Joins the banks of `a` and `b` if they fit, so that each pair in `same` (of `a`'s bank, of `b`'s) gets one column.
    pub fn join(&mut self, a: Value, b: Value, same: &[(Value, Value)], reuses: bool) -> bool {
        let (Some(a), Some(b)) = (self.bank(a), self.bank(b)) else { return false };
        if a == b {
            return true;
        }
        let size = |bank: BankId| self.banks[bank as usize].members.len();
        let (large, small) = if size(a) < size(b) { (b, a) } else { (a, b) };
        if self.banks[small as usize].enemies.iter().any(|&enemy| self.bank(enemy) == Some(large)) {
            return false;
        }
        // Only a guest's columns move, so with pins on one side or both the smaller bank may have to be the host.
        let has_pins = self.banks[small as usize].pinned != 0;
        self.move_into(large, small, same, reuses) || (has_pins && self.move_into(small, large, same, reuses))
    }

    fn move_into(&mut self, host: BankId, guest: BankId, same: &[(Value, Value)], reuses: bool) -> bool {
        let mut fixed = self.banks[guest as usize].pins();
        for (position, &(a, b)) in same.iter().enumerate() {
            let (of_host, of_guest) = if self.bank(a) == Some(host) { (a, b) } else { (b, a) };
            let (Some((_, to)), Some((_, from))) = (self.seat_of(of_host), self.seat_of(of_guest)) else { continue };
            match fixed[usize::from(from)] {
                None if !fixed.contains(&Some(to)) => fixed[usize::from(from)] = Some(to),
                other if position == 0 && other != Some(to) => return false,
                _ => {}
            }
        }
        let Some(seating) = self.banks[host as usize].seat(&self.banks[guest as usize], fixed, reuses) else {
            return false;
        };
        let guest = std::mem::take(&mut self.banks[guest as usize]);
        for member in &guest.members {
            let seat = &mut self.seats[member.index()];
            *seat = seat.map(|(_, from)| (host, seating[usize::from(from)]));
        }
        let host = &mut self.banks[host as usize];
        host.absorb(&guest, seating);
        host.members.extend(guest.members);
        host.enemies.extend(guest.enemies);
        true
    }
}
