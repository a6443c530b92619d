//! Puts each bank into the first register that has room.
//!
//! `ps_2_0` limits chains of dependent texture reads, and counts them by register: a register's *order* never falls,
//! arithmetic passes it on, and a read raises it by one if its source or its destination has been written before.

use hlslc_common::abilities::{Abilities, Can};
use hlslc_vsir::legacy::LegacyOp;
use hlslc_vsir::{Allocation, Function, InstId, Op, Value};

use super::pins::{VirtualRegisters, seat_in_register};
use crate::machine::is_temporary;
use crate::machine::registers::{Occupancy, VirtualId, tick};

#[derive(Default)]
struct Register {
    taken: Occupancy,
    /// `None` until it is written.
    order: Option<u8>,
    /// For each of its banks: the tick of the last read, and the greatest order that it may have until then.
    ceilings: Vec<(u32, u8)>,
}

fn is_read(op: Op) -> bool {
    matches!(op, Op::Texture(_) | Op::Legacy(LegacyOp::Kill))
}

/// By value: the longest chain of texture reads that starts from it.
fn heights(function: &Function) -> Vec<u8> {
    let mut heights = vec![0u8; function.value_count()];
    for id in function.placed().rev() {
        let own = id
            .lanes()
            .iter()
            .map(|value| heights[value.index()])
            .max()
            .unwrap_or(0);
        for arg in function
            .args(id)
            .iter()
            .filter(|&&arg| is_temporary(function, arg))
        {
            heights[arg.index()] =
                heights[arg.index()].max(own.saturating_add(is_read(function[id].op).into()));
        }
    }
    heights
}

pub(super) fn assign(abilities: &Abilities, function: &mut Function, banks: &VirtualRegisters) {
    let reads = || {
        function
            .placed()
            .filter(|&id| is_read(function[id].op))
            .count()
    };
    let counts_orders =
        !abilities.can(Can::DEPENDENT_READS) && reads() > usize::from(Abilities::READ_DEPTH);
    let heights = if counts_orders {
        heights(function)
    } else {
        Vec::new()
    };
    let homes = std::mem::take(&mut function.allocations);
    let kills = function
        .placed()
        .take_while(|_| counts_orders)
        .filter(|&id| matches!(function[id].op, Op::Legacy(LegacyOp::Kill)));
    let tested = kills.map(|id| function.args(id)[0]).collect();
    let mut assigner = Assigner {
        function,
        banks,
        heights,
        tested,
        homes,
        registers: Vec::new(),
    };
    for (_, block) in function.blocks.iter() {
        for &id in block.params.iter().chain(&block.insts) {
            assigner.write(id);
        }
    }
    (function.temps, function.allocations) = (assigner.registers.len() as u32, assigner.homes);
}

struct Assigner<'a> {
    function: &'a Function,
    banks: &'a VirtualRegisters,
    /// Empty if orders do not matter.
    heights: Vec<u8>,
    /// A lane of each operand of a `texkill`.
    tested: Vec<Value>,
    homes: Vec<Allocation>,
    registers: Vec<Register>,
}

impl Assigner<'_> {
    fn register_of(&self, value: Value) -> Option<usize> {
        match self.homes.get(value.index())? {
            &Allocation::Temp { register, .. } => Some(register as usize),
            _ => None,
        }
    }

    /// The order of a register once `id` has written it.
    fn order_after(&self, id: InstId, before: Option<u8>) -> u8 {
        let sources = self
            .function
            .args(id)
            .iter()
            .filter_map(|&arg| self.registers[self.register_of(arg)?].order);
        let highest = sources.chain(before).max();
        highest.map_or(0, |order| {
            order.saturating_add(is_read(self.function[id].op).into())
        })
    }

    fn write(&mut self, id: InstId) {
        // `texkill` names its operand as a destination.
        if matches!(self.function[id].op, Op::Legacy(LegacyOp::Kill))
            && let Some(register) = self.register_of(self.function.args(id)[0])
        {
            self.registers[register].order = Some(self.order_after(id, None));
        }
        let Some((value, bank)) = id
            .lanes()
            .into_iter()
            .find_map(|it| Some((it, self.banks.containing(it)?)))
        else {
            return;
        };
        let register = self
            .register_of(value)
            .unwrap_or_else(|| self.place(id, bank));
        if !self.heights.is_empty() {
            self.registers[register].order =
                Some(self.order_after(id, self.registers[register].order));
        }
    }

    /// Finds a register for `bank`, which `id` is the first to write.
    fn place(&mut self, id: InstId, bank: VirtualId) -> usize {
        /// Past this many registers, which no profile has, only the newest are tried.
        const MOST_TRIED: usize = 64;
        let bank = &self.banks[bank];
        let start = bank.occupancy.start().unwrap_or(0);
        let height = bank
            .members
            .iter()
            .filter_map(|member| self.heights.get(member.index()))
            .max();
        let ceiling = Abilities::READ_DEPTH.saturating_sub(height.copied().unwrap_or(0));
        let is_tested = bank
            .members
            .iter()
            .any(|member| self.tested.contains(member));
        let keeps_orders = |register: &Register| {
            // Later members of the bank may be reads too, or may bring in the order of registers not yet known.
            let mut makers: Vec<InstId> = bank
                .members
                .iter()
                .map(|member| member.inst())
                .filter(|&it| it != id)
                .collect();
            makers.sort_unstable();
            makers.dedup();
            let first = self.order_after(id, register.order);
            let order = makers
                .iter()
                .fold(first, |order, &maker| self.order_after(maker, Some(order)));
            let may_rise = if makers.is_empty() {
                order
            } else {
                order.max(ceiling)
            }
            .saturating_add(is_tested.into());
            order <= ceiling
                && register
                    .ceilings
                    .iter()
                    .all(|&(until, most)| until + tick::COPY <= start || may_rise <= most)
        };
        let seat = |number: usize| {
            let register = &self.registers[number];
            let is_allowed = bank
                .constraints
                .enemies
                .iter()
                .all(|&enemy| self.register_of(enemy) != Some(number));
            let seating = is_allowed.then(|| seat_in_register(&register.taken, bank))??;
            (self.heights.is_empty() || keeps_orders(register)).then_some((number, seating))
        };
        let found =
            (self.registers.len().saturating_sub(MOST_TRIED)..self.registers.len()).find_map(seat);
        let (number, seating) = found.unwrap_or_else(|| {
            self.registers.push(Register::default());
            (
                self.registers.len() - 1,
                seat_in_register(&Occupancy::default(), bank).unwrap_or([0, 1, 2, 3]),
            )
        });
        let register = &mut self.registers[number];
        register
            .taken
            .forget_until(start.saturating_sub(tick::STEP));
        register.taken.merge(&bank.occupancy, seating);
        if height.is_some() {
            register
                .ceilings
                .push((bank.occupancy.end().unwrap_or(0), ceiling));
        }
        self.banks
            .write_allocations(bank, number, seating, &mut self.homes);
        number
    }
}
