//! Banks: sets of lanes that share a register, each with the component that it has for now.

use hlslc_vsir::{Function, Home, InstId, Op, Value};
use smallvec::SmallVec;

use super::liveness::{Range, Ranges};

pub(super) type BankId = u32;

/// For each component of a bank that joins another, the component that it takes there.
type Seating = [Option<u8>; 4];

#[derive(Default)]
struct Bank {
    /// When each component is taken.
    columns: [Ranges; 4],
    members: SmallVec<[Value; 4]>,
    /// It holds doubles, so `xy` and `zw` only move as wholes.
    has_pairs: bool,
}

pub(super) struct Banks {
    banks: Vec<Bank>,
    /// By value: the bank and component.
    seats: Vec<Option<(BankId, u8)>>,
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

impl Bank {
    /// Finds components here for those of `guest`, keeping the choices in `fixed`. Unless `reuses`, only components
    /// that were never taken count as free.
    fn seat(&self, guest: &Bank, fixed: Seating, reuses: bool) -> Option<Seating> {
        let is_free = |from: usize, to: usize| {
            guest.columns[from].is_empty()
                || self.columns[to].is_empty()
                || (reuses && !overlap(&guest.columns[from], &self.columns[to]))
        };
        if guest.has_pairs {
            let fits = |turn: &usize| {
                (0..4).all(|from| {
                    fixed[from].is_none_or(|to| usize::from(to) == from ^ turn) && is_free(from, from ^ turn)
                })
            };
            return [0, 2].into_iter().find(fits).map(|turn| std::array::from_fn(|from| Some((from ^ turn) as u8)));
        }
        let mut choices = [0u8; 4];
        for from in (0..4).filter(|&from| !guest.columns[from].is_empty()) {
            let allowed =
                (0..4).filter(|&to| fixed[from].is_none_or(|only| usize::from(only) == to) && is_free(from, to));
            choices[from] = Some(allowed.fold(0, |mask, to| mask | 1 << to)).filter(|&mask| mask != 0)?;
        }
        let mut seating = [None; 4];
        choose(choices, 0, 0, &mut seating).then_some(seating)
    }

    fn absorb(&mut self, guest: &Bank, seating: Seating) {
        for (column, to) in guest.columns.iter().zip(seating) {
            if let Some(to) = to {
                insert(&mut self.columns[usize::from(to)], column);
            }
        }
    }
}

/// Gives each component from `from` on one of its `choices` that is not `taken`.
fn choose(choices: [u8; 4], from: usize, taken: u8, seating: &mut Seating) -> bool {
    match choices.get(from) {
        None => true,
        Some(0) => choose(choices, from + 1, taken, seating),
        Some(&mask) => (0..4).filter(|to| mask & !taken & 1 << to != 0).any(|to| {
            seating[from] = Some(to);
            choose(choices, from + 1, taken | 1 << to, seating)
        }),
    }
}

impl Banks {
    /// Starts with one bank for each instruction that needs a register.
    pub(super) fn new(function: &Function, mut ranges: Vec<Ranges>) -> Self {
        let mut banks = Self { banks: Vec::new(), seats: vec![None; function.value_count()] };
        for id in function.blocks.iter().flat_map(|(_, block)| block.params.iter().chain(&block.insts)) {
            banks.add_inst(*id, &mut ranges);
        }
        for id in function.placed().filter(|&id| matches!(function[id].op, Op::Double(_))) {
            let results = &id.lanes()[..function[id].lanes()];
            for pair in function.args(id).chunks_exact(2).chain(results.chunks_exact(2)) {
                if let Some(bank) = banks.bank(pair[0]) {
                    banks.banks[bank as usize].has_pairs = true;
                }
            }
        }
        banks
    }

    fn add_inst(&mut self, id: InstId, ranges: &mut [Ranges]) {
        let mut bank = None;
        for value in id.lanes() {
            if !ranges[value.index()].is_empty() {
                let bank = *bank.get_or_insert_with(|| self.add_empty());
                self.put(value, bank, value.lane() as u8, &std::mem::take(&mut ranges[value.index()]));
            }
        }
    }

    pub(super) fn add_empty(&mut self) -> BankId {
        self.banks.push(Bank::default());
        self.banks.len() as BankId - 1
    }

    /// Makes `value` a member of `bank`.
    pub(super) fn put(&mut self, value: Value, bank: BankId, component: u8, ranges: &[Range]) {
        if value.index() >= self.seats.len() {
            self.seats.resize(value.index() + 16, None);
        }
        self.seats[value.index()] = Some((bank, component));
        let bank = &mut self.banks[bank as usize];
        bank.members.push(value);
        insert(&mut bank.columns[usize::from(component)], ranges);
    }

    #[inline]
    pub(super) fn seat_of(&self, value: Value) -> Option<(BankId, u8)> {
        *self.seats.get(value.index())?
    }

    #[inline]
    pub(super) fn bank(&self, value: Value) -> Option<BankId> {
        self.seat_of(value).map(|seat| seat.0)
    }

    /// The components of `bank` that are free throughout `range`, as a mask.
    pub(super) fn free(&self, bank: BankId, range: Range) -> u8 {
        let columns = self.banks[bank as usize].columns.iter().enumerate();
        columns.filter(|(_, column)| !overlap(column, &[range])).fold(0, |mask, (component, _)| mask | 1 << component)
    }

    /// Keeps the component of `value` taken for `range` as well.
    pub(super) fn extend(&mut self, value: Value, range: Range) {
        if let Some((bank, component)) = self.seat_of(value) {
            insert(&mut self.banks[bank as usize].columns[usize::from(component)], &[range]);
        }
    }

    /// Joins the banks `a` and `b` if they fit, so that each pair in `same` (a value of `a`, one of `b`) gets one component.
    pub(super) fn join(&mut self, a: BankId, b: BankId, same: &[(Value, Value)], reuses: bool) -> bool {
        let weight = |bank: BankId| (self.banks[bank as usize].has_pairs, self.banks[bank as usize].members.len());
        let is_turned = weight(b) > weight(a);
        let (host, guest) = if is_turned { (b, a) } else { (a, b) };
        let mut fixed = [None; 4];
        for &(of_a, of_b) in same {
            let (of_host, of_guest) = if is_turned { (of_b, of_a) } else { (of_a, of_b) };
            let (Some((_, to)), Some((_, from))) = (self.seat_of(of_host), self.seat_of(of_guest)) else { continue };
            if !fixed.contains(&Some(to)) {
                fixed[usize::from(from)].get_or_insert(to);
            }
        }
        let Some(seating) = self.banks[host as usize].seat(&self.banks[guest as usize], fixed, reuses) else {
            return false;
        };
        let guest = std::mem::take(&mut self.banks[guest as usize]);
        for member in &guest.members {
            let seat = &mut self.seats[member.index()];
            *seat = seat.and_then(|(_, from)| Some((host, seating[usize::from(from)]?)));
        }
        self.banks[host as usize].absorb(&guest, seating);
        self.banks[host as usize].members.extend(guest.members);
        true
    }

    /// Puts each bank into the first register that has room, writes the homes, and returns the number of registers.
    pub(super) fn assign(&self, homes: &mut [Home]) -> u32 {
        /// Past this many registers only the newest are tried, which keeps the search linear.
        const MOST_TRIED: usize = 256;
        let start =
            |bank: &Bank| bank.columns.iter().filter_map(|column| column.first()).map(|range| range.start).min();
        let mut order: Vec<(u32, &Bank)> = self.banks.iter().filter_map(|bank| Some((start(bank)?, bank))).collect();
        order.sort_by_key(|entry| entry.0);
        let mut registers: Vec<Bank> = Vec::new();
        for (now, bank) in order {
            let tried = (0..registers.len())
                .filter(|&register| register < MOST_TRIED / 2 || register + MOST_TRIED / 2 >= registers.len());
            let found = tried
                .into_iter()
                .find_map(|register| Some((register, registers[register].seat(bank, [None; 4], true)?)));
            let (register, seating) = found.unwrap_or_else(|| {
                registers.push(Bank::default());
                (registers.len() - 1, [0, 1, 2, 3].map(Some))
            });
            for column in &mut registers[register].columns {
                column.drain(..column.partition_point(|range| range.end <= now));
            }
            registers[register].absorb(bank, seating);
            for &member in &bank.members {
                let component = self.seat_of(member).and_then(|(_, from)| seating[usize::from(from)]).unwrap_or(0);
                homes[member.index()] = Home::Temp { register: register as u32, component };
            }
        }
        registers.len() as u32
    }
}
